"""The answers of a model: to one case, and to a batch, with their JSON, columns and data frames."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple, overload

import numpy as np

from ..encoding.cases import Cases
from ..explanation import Explanation
from ..support.arrays import Floats
from ..support.derived import derived
from ..support.errors import KBError
from ..support.text_table import TextTable
from .decisions import Decider, Decisions, class_number
from .extras import Extras
from .frames import label_type_in, with_callers_types
from .reasons import explain, ranked_reasons

SHOWN_ROWS = 20
NO_ANSWER = "(no answer)"
"""How an abstention is written for people."""


class Ranked(NamedTuple):
    """A class in the ranking of an answer."""

    label: str
    confidence: float


class Answers(Decisions, Sequence["Answer"]):
    """The answers to a batch, in order. `labels` and `confidences` give them in bulk."""

    ids: Sequence[str] = ()
    """The id of each answer in the answer log. It is empty where they are not logged."""

    def __init__(
        self,
        classifier: Decider,
        cases: Cases,
        scores: Floats,
        min_confidence: float | None,
        model: str,
        extras: Extras,
        refused: dict[int, str] | None = None,
    ) -> None:
        Decisions.__init__(self, classifier, cases, scores, min_confidence, refused=refused)
        self.model = model
        """The version that answered, as `intents@3`."""
        self.extras = extras
        self.reasons = ranked_reasons(self, extras.reasons, extras.why) if extras.reasons else []
        """For each row, the terms that count most, in words. It is empty unless `reasons` asked for them."""

    @derived
    def points(self) -> list[int | None] | None:
        """Each row's total on a scorecard with scaled points, or None for a refused row. None for any other model."""
        totals = self.classifier.learner.scaled_points(self.cases)
        if totals is None:
            return None
        return [None if row in self.refused else total for row, total in enumerate(totals.tolist())]

    def as_dicts(self, top: int | None = None, rows: slice = slice(None)) -> list[dict[str, Any]]:
        """Return some `rows` as `kb classify --json` prints them, each ranking its first `top` classes, or all."""
        ranks, classes, unseen, missing = self.ranks(top, rows), self.classes, self.unseen, self.missing
        confidences = self.confidences[rows][np.arange(len(ranks))[:, None], ranks].tolist()
        asked = {label: classes.index(label) for label in self.extras.probability}
        records, points = [], self.points
        for row, numbers, shares in zip(range(len(self))[rows], ranks.tolist(), confidences, strict=True):
            best = self.best.item(row)
            record: dict[str, Any] = {
                "label": None if self.abstained.item(row) else classes[best],
                "confidence": self.confidences.item(row, best),
                "ranking": [{"label": classes[c], "confidence": p} for c, p in zip(numbers, shares, strict=True)],
                "model": self.model,
            }
            if self.ids:
                record["id"] = self.ids[row]
            if row in unseen:
                record["unseen"] = dict(unseen[row])
            if row in missing:
                record["missing"] = list(missing[row])
            if row in self.refused:
                record["reason"] = self.refused[row]
            if self.extras.kept:
                record["kept"] = self[row].kept
            if asked:
                record["probabilities"] = {label: self.confidences.item(row, c) for label, c in asked.items()}
            if points is not None:
                record["points"] = points[row]
            if self.reasons:
                record["reasons"] = self.reasons[row]
            records.append(record)
        return records

    def columns(self, top: int | None = 1, rows: slice = slice(None)) -> dict[str, list[Any]]:
        """Return some `rows` as the named columns that `kb classify` prints, with the first `top` classes, or all.

        They are the kept columns, `label`, `confidence`, `label_2`, `confidence_2` and so on, `probability_LABEL`,
        `model`, and `unseen`, which names the `missing` columns too. A kept column with one of those names gets
        `input_` in front. Logged answers have `answer_id` too, a scaled scorecard's have `points`, and
        `reasons` adds `reason_1` and so on.
        """
        ranks, numbers = self.ranks(top, rows), range(len(self))[rows]
        confidences = self.confidences[rows]
        own: dict[str, list[Any]] = {"label": self.labels[rows], "confidence": self.best_confidence[rows].tolist()}
        for place, classes in enumerate(ranks.T[1:], 2):
            own[f"label_{place}"] = list(map(self.classes.__getitem__, classes.tolist()))
            own[f"confidence_{place}"] = confidences[np.arange(len(classes)), classes].tolist()
        for label in self.extras.probability:
            own[f"probability_{label}"] = confidences[:, self.classes.index(label)].tolist()
        if self.points is not None:
            own["points"] = self.points[rows]
        for place in range(self.extras.reasons):
            own[f"reason_{place + 1}"] = [each[place] if place < len(each) else "" for each in self.reasons[rows]]
        own["model"] = [self.model] * len(numbers)
        flags = {row: list(map("=".join, cells.items())) for row, cells in self.unseen.items()}
        for row, names in self.missing.items():
            flags.setdefault(row, []).extend(f"{name} is missing" for name in names)
        own["unseen"] = ["; ".join(flags[row]) if row in flags else "" for row in numbers]
        if self.ids:
            own["answer_id"] = list(self.ids[rows])
        kept = {}
        for name, cells in self.extras.kept.items():
            while name in own or name in kept or name == "explanation":
                name = f"input_{name}"
            kept[name] = cells.take(rows).tolist()
        return kept | own

    def to_pandas(self, top: int | None = 1) -> Any:
        """Return `columns(top)` as a pandas frame, with the index and the types of a pandas input.

        Classes have the type of the input's label column, or else that of the frame that the model was trained on.
        Raises `KBError` without pandas.
        """
        columns, source, schema = self.columns(top), self.extras.pandas_input, self.classifier.schema
        frame = _import_optional("pandas").DataFrame(columns, index=None if source is None else source.index)
        kept = dict(zip(columns, self.extras.kept, strict=False))  # The kept columns come first.
        labels = [name for name in columns if name not in kept and name.partition("_")[0] == "label"]
        if schema.multi_label:
            labels = []
        label_type = label_type_in(source, schema.label)
        return with_callers_types(frame, source, kept, labels, schema.label_type if label_type is None else label_type)

    def to_polars(self, top: int | None = 1) -> Any:
        """Return `columns(top)` as a polars frame, a row for each answer in order. Raises `KBError` without polars."""
        polars = _import_optional("polars")
        label_type = polars.List(polars.String) if self.classifier.schema.multi_label else polars.String
        return polars.DataFrame(self.columns(top), schema_overrides={"label": label_type})

    def at(self, row: int) -> "Answer":
        """Return the answer in a row, which is counted from 0."""
        return Answer(self, row)

    @overload
    def __getitem__(self, row: int) -> "Answer": ...
    @overload
    def __getitem__(self, row: slice) -> list["Answer"]: ...
    def __getitem__(self, row: int | slice) -> "Answer | list[Answer]":
        rows = range(len(self))[row]
        return self.at(rows) if isinstance(rows, int) else list(map(self.at, rows))

    def __iter__(self) -> Iterator["Answer"]:
        return map(self.at, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self):,} answers of {self.model}>"

    def _repr_html_(self) -> str:
        """Return the first rows as a table, for a notebook."""
        columns = self.columns(3, slice(SHOWN_ROWS))
        rows = [
            [f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row]
            for row in zip(*columns.values(), strict=True)
        ]
        title = f"{len(rows)} of {len(self):,} answers"
        return TextTable(list(columns), rows, title).html(with_caption=True)


class Answer:
    """The answer for one row."""

    __slots__ = ("_batch", "_row")

    def __init__(self, batch: Answers, row: int) -> None:
        self._batch, self._row = batch, row

    @property
    def label(self) -> str | None:
        """The best class, or None where the model abstains."""
        batch = self._batch
        return None if batch.abstained.item(self._row) else batch.classes[batch.best.item(self._row)]

    @property
    def confidence(self) -> float:
        """The confidence of the best class, also where the model abstains."""
        return float(self._batch.confidences.item(self._row, self._batch.best.item(self._row)))

    @property
    def ranking(self) -> list[Ranked]:
        """Every class with its confidence: the best, and then the others from the likeliest down."""
        batch, row = self._batch, self._row
        confidences = batch.confidences[row].tolist()
        return [Ranked(batch.classes[c], confidences[c]) for c in batch.ranks(rows=slice(row, row + 1))[0].tolist()]

    @property
    def model(self) -> str:
        """The version that answered, as `intents@3`."""
        return self._batch.model

    @property
    def id(self) -> str | None:
        """Its id in the answer log, by which an outcome can be recorded. None where it is not logged."""
        return self._batch.ids[self._row] if self._batch.ids else None

    @property
    def batch(self) -> Answers:
        """The answers that it was given with."""
        return self._batch

    @property
    def unseen(self) -> dict[str, str]:
        """The cells whose value did not occur in training."""
        return dict(self._batch.unseen.get(self._row, {}))

    @property
    def missing(self) -> list[str]:
        """The columns that the case has no value in, although every training row had one."""
        return list(self._batch.missing.get(self._row, ()))

    @property
    def reason(self) -> str | None:
        """Why the case was refused, if it has no input or a misnamed one."""
        return self._batch.refused.get(self._row)

    @property
    def reasons(self) -> list[str]:
        """The terms that count most towards the answer, or towards `why`, if `reasons` asked for some."""
        return list(self._batch.reasons[self._row]) if self._batch.reasons else []

    @property
    def points(self) -> int | None:
        """Its total on a scorecard with scaled points; otherwise None."""
        return self._batch.points[self._row] if self._batch.points else None

    @property
    def kept(self) -> dict[str, str]:
        """The cells that were carried through from the input: the model's key, and those that `keep` named."""
        return {name: cells[self._row] for name, cells in self._batch.extras.kept.items()}

    def probability(self, label: object) -> float:
        """Return the confidence in the class `label`. Raises `UsageError` if the model has no such class."""
        return float(self._batch.confidences.item(self._row, class_number(self._batch.classes, label)))

    def explain(self, *, why: object = None, content: bool = False) -> Explanation:
        """Return the reason for this answer, from the version that gave it.

        `why` names another class to explain. Stored instances may be other people's records, so they are cited by
        id, unless `content`. Raises `UsageError` if the model has no class `why`.
        """
        return explain(self._batch, self._row, why=why, content=content)

    def as_dict(self, top: int | None = None) -> dict[str, Any]:
        """Return it as `kb classify --json` prints it, ranking the first `top` classes, or all."""
        return self._batch.as_dicts(top, slice(self._row, self._row + 1))[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and self.as_dict() | {"id": None} == other.as_dict() | {"id": None}

    def __repr__(self) -> str:
        return f"Answer(label={self.label!r}, confidence={self.confidence:.3f}, model={self.model!r})"


def _import_optional(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise KBError(f"This needs {name}. Run: pip install {name}") from error
