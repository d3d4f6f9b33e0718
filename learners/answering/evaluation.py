"""Measuring answers against the true labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError
from ..tables.table import Table
from .answers import Answers

BINS = 10
Z = 1.959964
"""The normal deviate of a two-sided 95% interval."""


class ClassScore(NamedTuple):
    """`rows` have this class, and `answers` name it. A share of no rows is 0."""

    label: str
    rows: int
    answers: int
    right: int
    precision: float
    recall: float
    f1: float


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
    label: str
    answer: str | None
    confidence: float
    cells: dict[str, str]

    @property
    def case(self) -> str:
        """The cells on one line."""
        if len(self.cells) == 1:
            return next(iter(self.cells.values()))
        return ", ".join(f"{name}={cell}" for name, cell in self.cells.items())


class Graded(NamedTuple):
    """For each row: its first class, as an index into some list of labels, and how that answer stands."""

    best: Ints
    confidence: Floats
    abstained: Flags
    in_top3: Flags

    @classmethod
    def of(cls, answers: Answers, truth: Ints) -> "Graded":
        """`truth` indexes `answers.classes`; any other number is a class that the model lacks."""
        confidence = answers.confidences[np.arange(len(answers)), answers.best]
        return cls(answers.best, confidence, answers.abstained, (answers.ranks(3) == truth[:, None]).any(axis=1))

    def right(self, truth: Ints) -> Flags:
        right: Flags = (self.best == truth) & ~self.abstained
        return right


class Mistakes(Sequence[Mistake]):
    """The wrong rows, the most confident first. Each is made when it is asked for, since there may be millions."""

    def __init__(self, table: Table, label: str, classes: list[str], graded: Graded, wrong: Ints) -> None:
        self._table, self._label, self._classes, self._graded = table, label, classes, graded
        self._rows = wrong[np.argsort(-graded.confidence[wrong], kind="stable")]

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Mistake: ...
    @overload
    def __getitem__(self, index: slice) -> list[Mistake]: ...
    def __getitem__(self, index: int | slice) -> Mistake | list[Mistake]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row, graded = int(self._rows[index]), self._graded
        cells = self._table.record(row)
        answer = None if graded.abstained[row] else self._classes[graded.best[row]]
        label = cells.pop(self._label)
        return Mistake(row, self._table.place(row), label, answer, float(graded.confidence[row]), cells)


@dataclass(frozen=True)
class Evaluation:
    """How well a model answered labelled rows. Shares are from 0 to 1."""

    model: str
    source: str
    rows: int
    accuracy: float
    """An abstention counts as wrong."""
    interval: tuple[float, float]
    """The 95% interval of the accuracy."""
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

    def as_dict(self, limit: int | None = None) -> dict[str, Any]:
        """As JSON values, with at most `limit` classes, confusions and errors."""
        lists: dict[str, Sequence[Any]] = {
            "classes": self.classes[:limit],
            "confusions": self.confusions[:limit],
            "calibration": self.calibration,
            "errors": self.errors[:limit],
        }
        return vars(self) | {name: [each._asdict() for each in items] for name, items in lists.items()}


def evaluate(answers: Answers, table: Table, label: str) -> Evaluation:
    """`table` holds the rows that were answered, with their true classes in the column `label`."""
    if not table.rows:
        raise InputError(f"{table.source} has no rows to evaluate on.")
    _, truth = numbered(table, label, answers.classes)
    return measure(answers.model, table, label, answers.classes, Graded.of(answers, truth))


def numbered(table: Table, label: str, known: list[str]) -> tuple[list[str], Ints]:
    """The `known` classes followed by the table's others, and each row's index among them."""
    labels = table.columns[label]
    classes = known + sorted(labels.counts().keys() - set(known))
    index = {name: c for c, name in enumerate(classes)}
    return classes, np.array([index.get(value, -1) for value in labels.values])[labels.codes]


def measure(model: str, table: Table, label: str, known: list[str], graded: Graded) -> Evaluation:
    """Sum up the `graded` answers to the rows of `table`. They index `known`, the classes of the model."""
    classes, truth = numbered(table, label, known)
    right, answered = graded.right(truth), ~graded.abstained
    wrong = np.flatnonzero(~right)
    scores = _class_scores(classes, truth, graded.best[answered], truth[right])
    bins = _bins(graded.confidence, graded.best == truth)
    return Evaluation(
        model=model,
        source=table.source,
        rows=table.rows,
        accuracy=float(right.mean()),
        interval=wilson(int(right.sum()), table.rows),
        top3=float(graded.in_top3.mean()),
        macro_f1=sum(each.f1 for each in scores) / len(scores),
        abstained=float(graded.abstained.mean()),
        accuracy_when_answering=float(right[answered].mean()) if answered.any() else None,
        ece=sum(each.rows * abs(each.accuracy - each.confidence) for each in bins) / table.rows,
        unknown_classes=classes[len(known) :],
        classes=scores,
        confusions=_confusions(classes, truth[wrong], np.where(answered, graded.best, len(classes))[wrong]),
        calibration=bins,
        errors=Mistakes(table, label, classes, graded, wrong),
    )


def wilson(right: float, rows: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share. Unlike the usual ±, it stays wide when a few rows are all right."""
    centre = right + Z * Z / 2
    half = Z * (right * (rows - right) / rows + Z * Z / 4) ** 0.5
    return max((centre - half) / (rows + Z * Z), 0.0), min((centre + half) / (rows + Z * Z), 1.0)


def _class_scores(classes: list[str], truth: Ints, answers: Ints, hits: Ints) -> list[ClassScore]:
    counts = (np.bincount(each, minlength=len(classes)).tolist() for each in (truth, answers, hits))
    scores = [
        ClassScore(label, rows, named, right, right / max(named, 1), right / max(rows, 1), 2 * right / (rows + named))
        for label, rows, named, right in zip(classes, *counts, strict=True)
        if rows or named
    ]
    return sorted(scores, key=lambda each: (each.f1, -each.rows, each.label))


def _confusions(classes: list[str], truth: Ints, answers: Ints) -> list[Confusion]:
    names: list[str | None] = [*classes, None]
    pairs, counts = np.unique(truth.astype(np.int64) * len(names) + answers, return_counts=True)
    found = [
        Confusion(classes[pair // len(names)], names[pair % len(names)], count)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    return sorted(found, key=lambda each: (-each.rows, each.label, each.answer or ""))


def _bins(confidence: Floats, hit: Flags) -> list[Bin]:
    place = np.minimum((confidence * BINS).astype(np.int64), BINS - 1)
    sums = (np.bincount(place, weights).tolist() for weights in (None, confidence, hit))
    return [Bin(rows, sure / rows, right / rows) for rows, sure, right in zip(*sums, strict=True) if rows]
