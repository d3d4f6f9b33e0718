"""How well a model answered labelled rows: the result of `evaluate`. `evaluating` computes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, overload

import numpy as np

from ..columns.labels import respell_labels
from ..columns.schema import is_internal
from ..support.arrays import Flags, Floats, Ints
from ..support.errors import KBError, UsageError, listing
from ..support.json_values import NOT_IN_JSON, Result
from ..support.text_table import TextTable
from ..tables.column import Cells
from ..tables.label_sets import Label
from ..tables.table import Table, case_text
from ..tables.values import spell
from .answers import Answers
from .cut_offs import CutOffs
from .metrics import Point, interval_text, mean
from .segments import Segment


class ClassScore(NamedTuple):
    """One class: its true `rows`, the `answers` that predict it, and how many are `right`. 0/0 counts as 0."""

    label: str
    rows: int
    answers: int
    right: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Separation:
    """How well the confidence in one class separates its `rows` from the rest."""

    label: str
    rows: int
    auc: float
    ks: float
    """The widest gap, at any cut-off, between the shares of this class and of the rest that are flagged."""
    gini: float
    """2 × AUC − 1."""
    average_precision: float
    lift: float
    """How many times as common the class is in the tenth of the rows with the highest confidence as in all."""
    curve: list[Point] = field(metadata=NOT_IN_JSON)


class Confusion(NamedTuple):
    """How many rows of the class `label` got a wrong `answer`. None stands for an abstention."""

    label: str
    answer: str | None
    rows: int


class Bin(NamedTuple):
    """The rows with about the same confidence: its mean, and how often their first class is the true one."""

    rows: int
    confidence: float
    accuracy: float


class Mistake(NamedTuple):
    """A wrong row. `row` counts from 0, and `place` says where it is in its source."""

    row: int
    place: str
    label: Label
    answer: Label | None
    confidence: float
    cells: dict[str, str]

    @property
    def case(self) -> str:
        """The cells on one line."""
        return case_text(self.cells)


class Predictions(NamedTuple):
    """The answers to labelled rows, as arrays. `best` is the index of each row's first class in a list of labels."""

    best: Ints
    confidence: Floats
    abstained: Flags
    in_top3: Flags

    @classmethod
    def of(cls, answers: Answers, truth: Ints) -> Self:
        """`truth` indexes `answers.classes`; any other number is a class that the model lacks."""
        in_top3 = (answers.ranks(3) == truth[:, None]).any(axis=1)
        return cls(answers.best, answers.best_confidence, answers.abstained, in_top3)

    def right(self, truth: Ints) -> Flags:
        right: Flags = (self.best == truth) & ~self.abstained
        return right


class Mistakes(Sequence[Mistake]):
    """The wrong rows, the most confident first. Each is made when it is asked for, since there may be millions."""

    def __init__(
        self,
        table: Table,
        label: str,
        classes: Sequence[str],
        predicted: Predictions,
        wrong: Ints,
        as_answer: Callable[[str], Label] = str,
    ) -> None:
        self._as_answer = as_answer
        self._table, self._label, self._classes, self._predicted = table, label, classes, predicted
        self._rows = wrong[np.argsort(-predicted.confidence[wrong], kind="stable")]

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Mistake: ...
    @overload
    def __getitem__(self, index: slice) -> list[Mistake]: ...
    def __getitem__(self, index: int | slice) -> Mistake | list[Mistake]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row, predicted = int(self._rows[index]), self._predicted
        cells = {name: cell for name, cell in self._table.record(row).items() if not is_internal(name)}
        answer = None if predicted.abstained[row] else self._as_answer(self._classes[predicted.best[row]])
        label = self._as_answer(cells.pop(self._label))
        return Mistake(row, self._table.place(row), label, answer, float(predicted.confidence[row]), cells)


@dataclass(frozen=True)
class Evaluation(Result):
    """How well a model answered labelled rows. Shares are from 0 to 1."""

    model: str
    source: str
    rows: int
    accuracy: float
    """An abstention counts as wrong."""
    interval: tuple[float, float]
    """The 95% interval of the accuracy."""
    cost: float
    """The mean cost of a row. A wrong or missing answer costs what the policy says for the true class, or else 1."""
    costs: dict[str, float]
    """The policy's costs."""
    top3: float
    """The share of rows whose class is among the first three of the ranking, also where the model abstains."""
    macro_f1: float
    """The mean F1 of the classes that occur as a label or as an answer."""
    abstained: float
    accuracy_when_answering: float | None
    ece: float
    """Expected calibration error: the mean gap between confidence and accuracy, over ten bins of equal width."""
    unknown_classes: list[str]
    """The labels that the model has no class for."""
    classes: list[ClassScore] = field(repr=False)
    """The weakest first."""
    confusions: list[Confusion] = field(repr=False)
    """The most frequent first."""
    calibration: list[Bin] = field(repr=False)
    errors: Sequence[Mistake] = field(repr=False, compare=False)
    baseline: float
    """The share of the commonest class among the rows: the accuracy of the best constant answer."""
    auc: float | None
    """The one-vs-rest AUC, averaged over classes. None if the rows have only one of the model's classes."""
    average_precision: float | None
    """Of the rarer class where there are two, and otherwise the mean over classes."""
    lift: float | None
    """In the top tenth of the rows; of the same classes as `average_precision`."""
    log_loss: float
    separations: list[Separation] = field(repr=False)
    """The rarest class first."""
    class_count: int = field(metadata=NOT_IN_JSON)
    """How many classes the model has."""
    rule_class_count: int = field(default=0, metadata=NOT_IN_JSON)
    """How many of those only a rule gives."""
    unlabelled: int = 0
    """How many rows were left out because they had no label."""
    trained_on: int = 0
    """How many of the measured rows are copies of the model's instances, which inflates its figures."""
    weight: str | None = None
    """The column by which the rows were weighed. Every share and mean then allows for it, and counts of rows do not."""
    cut_offs: CutOffs | None = field(default=None, repr=False)
    """For two classes: what each cut-off would do, and the predicted against the observed rates."""
    segments: list[Segment] = field(default_factory=list, repr=False)
    """The figures for each value of each column that the rows were divided `by`."""

    json_properties = ("coverage", "precision", "ks", "gini")

    @property
    def ks(self) -> float | None:
        """For two classes, the Kolmogorov-Smirnov statistic, as `Separation` has it."""
        return self.separations[0].ks if self._has_two_classes else None

    @property
    def gini(self) -> float | None:
        """For two classes, 2 × AUC − 1."""
        return mean([each.gini for each in self.separations]) if self._has_two_classes else None

    @property
    def _has_two_classes(self) -> bool:
        """Whether the learner and the rows have two. A class that only a rule gives does not count."""
        return len(self.separations) == self.class_count - self.rule_class_count == 2

    @property
    def coverage(self) -> float:
        """The share of the rows that got an answer."""
        return 1 - self.abstained

    @property
    def top3_is_informative(self) -> bool:
        """Whether the model has more than three classes. Otherwise each of them is among the first three."""
        return self.class_count > 3

    @property
    def precision(self) -> float | None:
        """The share of the given answers that are right, as `accuracy_when_answering`. None if there is none."""
        return self.accuracy_when_answering

    def require(
        self,
        *,
        min_accuracy: float | None = None,
        min_precision: float | None = None,
        min_coverage: float | None = None,
        min_auc: float | None = None,
        min_recall: Mapping[Any, float] | None = None,
    ) -> None:
        """Raise `KBError` if a figure is below its given minimum. `min_recall` has one for each of some classes.

        A model that answers nothing has a precision of 0. A figure that these rows cannot measure fails too.
        """
        gates: dict[str, tuple[float | None, float | None]] = {
            "accuracy": (self.accuracy, min_accuracy),
            "precision": (self.precision or 0.0, min_precision),
            "coverage": (self.coverage, min_coverage),
            "AUC": (self.auc, min_auc),
        }
        recalls = {score.label: score.recall for score in self.classes if score.rows}
        for given, least in (min_recall or {}).items():
            label = respell_labels(Cells.filled(spell(given), 1), list(recalls))[0]
            if not 0 <= least <= 1:
                raise UsageError(f"The least recall of {label!r} must be from 0 to 1, not {least:g}.")
            gates[f"recall of {label!r}"] = (recalls.get(label), least)
        missed = []
        for name, (measured, minimum) in gates.items():
            if minimum is not None and measured is None:
                missed.append(f"The {name} cannot be measured: the rows of {self.source} have only {listing(recalls)}.")
            elif minimum is not None and measured is not None and not round(measured, 12) >= minimum:
                missed.append(f"The {name} of {self.model} is {measured:.6g}, below the {minimum:g} required.")
        if missed:
            raise KBError(" ".join(missed))

    def as_dict(self, limit: int | None = None) -> dict[str, Any]:
        """Return it as `--json` prints it, with at most `limit` classes, confusions, errors and separations."""
        lists = {name: getattr(self, name)[:limit] for name in ("classes", "confusions", "errors", "separations")}
        from_whole_lists = {name: getattr(self, name) for name in self.json_properties}
        return Result.as_dict(replace(self, **lists)) | from_whole_lists

    def _repr_html_(self) -> str:
        """Return the main figures, and for two classes the cut-offs and the rates, as tables for a notebook."""
        table = TextTable(["figure", "value"], list(self.figures().items()), f"{self.model} on {self.source}")
        tables = [table, *(self.cut_offs.tables() if self.cut_offs else ())]
        return "\n".join(each.html(with_caption=True) for each in tables)

    def figures(self) -> dict[str, str]:
        """Return the main figures as a person reads them, by name."""
        found = {"accuracy": f"{self.accuracy:.1%}", "95% interval": interval_text(self.interval)}
        found["baseline"] = f"{self.baseline:.1%}"
        if self.costs or self.abstained:
            found["cost of a row"] = f"{self.cost:.3f}"
            if self.precision is not None:
                found["accuracy when answering"] = f"{self.precision:.1%}"
            found["coverage"] = f"{self.coverage:.1%}"
        if self.auc is not None:
            found["AUC"] = f"{self.auc:.1%}"
            if self.ks is not None:
                found |= {"Gini": f"{self.gini:.1%}", "KS": f"{self.ks:.1%}"}
            found["average precision"] = f"{self.average_precision:.1%}"
            found["lift in the top tenth"] = f"{self.lift:.1f}"
        found["log loss"] = f"{self.log_loss:.3f}"
        if self.top3_is_informative:
            found["top 3"] = f"{self.top3:.1%}"
        found["macro F1"] = f"{self.macro_f1:.1%}"
        found["calibration error"] = f"{self.ece:.1%}"
        found["abstained"] = f"{self.abstained:.1%}"
        return found
