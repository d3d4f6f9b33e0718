"""Answers beside their true classes, row by row."""

from collections.abc import Sequence
from typing import NamedTuple, Self, overload

import numpy as np

from ..encoding.schema import is_internal
from ..support.arrays import Flags, Floats, Ints
from ..tables.table import Table
from .answers import Answers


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
        cells = {name: cell for name, cell in self._table.record(row).items() if not is_internal(name)}
        answer = None if graded.abstained[row] else self._classes[graded.best[row]]
        label = cells.pop(self._label)
        return Mistake(row, self._table.place(row), label, answer, float(graded.confidence[row]), cells)
