"""What a model answers."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from ..contract import Explanation
from ..encoding.cases import Cases
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived

if TYPE_CHECKING:
    from .classifier import Classifier


class Ranked(NamedTuple):
    label: str
    confidence: float


class Answers(Sequence["Answer"]):
    """The answers to a batch, in order. `labels` and `confidences` give them in bulk."""

    def __init__(
        self,
        classifier: "Classifier",
        model: str,
        cases: Cases,
        scores: Floats,
        abstained: Flags,
        taught: dict[int, tuple[int, int]],
    ) -> None:
        self.classifier, self.model, self.cases, self.scores = classifier, model, cases, scores
        self.classes = cases.features.classes
        self.abstained = abstained
        self.taught = taught
        """For each row that is identical to a taught example: its class and its instance id."""

    @derived
    def best(self) -> Ints:
        """Each row's first class, as an index into `classes`, even where the model abstains."""
        best: Ints = self.scores.argmax(axis=1)
        for row, (winner, _) in self.taught.items():
            best[row] = winner
        return best

    @derived
    def confidences(self) -> Floats:
        """Rows by `classes`. Each row sums to 1."""
        confidences = self.classifier.calibration.confidences(self.scores)
        for row, (winner, _) in self.taught.items():
            confidences[row] = np.arange(len(self.classes)) == winner
        return confidences

    @derived
    def labels(self) -> list[str | None]:
        """Each row's label; None where the model abstains."""
        names: list[str | None] = [*self.classes, None]
        return list(map(names.__getitem__, np.where(self.abstained, -1, self.best).tolist()))

    def ranks(self, top: int | None = None, rows: slice = slice(None)) -> Ints:
        """The first `top` classes of each row, best first."""
        scores = -self.scores[rows]
        scores[np.arange(len(scores)), self.best[rows]] = -np.inf
        return np.argsort(scores, axis=1, kind="stable")[:, :top]

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, row: int) -> "Answer": ...
    @overload
    def __getitem__(self, row: slice) -> list["Answer"]: ...
    def __getitem__(self, row: int | slice) -> "Answer | list[Answer]":
        rows = range(len(self))[row]
        return Answer(self, rows) if isinstance(rows, int) else [Answer(self, each) for each in rows]

    def __iter__(self) -> Iterator["Answer"]:
        return (Answer(self, row) for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self):,} answers of {self.model}>"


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
        """Every class with its confidence, best first."""
        batch, row = self._batch, self._row
        confidences = batch.confidences[row].tolist()
        return [Ranked(batch.classes[c], confidences[c]) for c in batch.ranks(rows=slice(row, row + 1))[0].tolist()]

    @property
    def model(self) -> str:
        """The version that answered, as `intents@3`."""
        return self._batch.model

    @property
    def unseen(self) -> dict[str, str]:
        """The cells whose value training did not hold."""
        return self._batch.cases.unseen(self._row)

    def explain(self) -> Explanation:
        """The reason for this answer, from the version that gave it."""
        return self._batch.classifier.explain(self._batch, self._row)

    def as_dict(self, top: int | None = None) -> dict[str, Any]:
        ranking = [each._asdict() for each in self.ranking[:top]]
        facts = {"label": self.label, "confidence": self.confidence, "ranking": ranking, "model": self.model}
        return facts | ({"unseen": unseen} if (unseen := self.unseen) else {})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and self.as_dict() == other.as_dict()

    def __repr__(self) -> str:
        return f"Answer(label={self.label!r}, confidence={self.confidence:.3f}, model={self.model!r})"
