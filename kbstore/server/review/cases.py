"""A case in a review queue, and the model that it is reviewed for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...answer_log import LoggedAnswer
from ...answer_log.reviews import Reviews
from ...confirmations import items_of
from ...learners.columns.schema import Schema
from ...learners.encoding.dataset import Rows
from ...learners.support.arrays import Flags, Words
from ...learners.support.errors import InputError
from ...learners.tables.column import Cells
from ...learners.tables.table import Table
from ...learners.training.trained import Trained
from ...model import Model

QueueName = Literal["log", "spot", "upload", "suspect"]
GONE = "That case is no longer there. It was erased or removed."


def among(wanted: Words, ascending: Words) -> Flags:
    """As `np.isin`, but several times quicker, since the second array is sorted already."""
    return ascending.searchsorted(wanted, "right") > ascending.searchsorted(wanted)


@dataclass(frozen=True)
class Target:
    """What one request of a review page works on."""

    asked: str
    """The name or tag on the page."""
    ref: str
    """What a decision corrects. It is `asked`, or the model's name where that is a protected tag."""
    model: Model
    """The version that `ref` points to now."""
    trained: Trained
    reviews: Reviews

    @property
    def schema(self) -> Schema:
        return self.trained.classifier.schema

    @property
    def rows(self) -> Rows:
        return self.trained.classifier.learner.data.rows

    @property
    def reading(self) -> object:
        """A value that is equal for versions which read a case alike, and so give it the same hash."""
        return self.schema.columns, self.schema.clean, self.schema.reading_settings

    @cached_property
    def renamed_classes(self) -> dict[str, str]:
        return self.trained.renamed_classes()

    def knows(self, inputs: Sequence[int]) -> Flags:
        """Return which cases, given by the hashes of their inputs, need no review: the model has their class."""
        return among(np.array(inputs, np.uint64), self._known)

    @cached_property
    def _known(self) -> Words:
        # A row that a lesson with its key replaced counts too, or two texts of one ticket would come up in turn.
        known = [self.rows, self.trained.corrections.replaced_rows(self.rows)]
        return np.sort(np.concatenate([rows.keys[~rows.provisional] for rows in known]))

    def items(self, rows: Rows) -> list[str]:
        """Return the key of each instance in the log's holds, skips and confirmations."""
        return items_of(rows, self.schema.label)

    def hashes(self, answers: Sequence[LoggedAnswer]) -> dict[str, int]:
        """Return the hash of each case's inputs, by its id, unless it is empty or no longer fits the model."""
        schema = self.schema
        records = {answer.id: cells for answer in answers if any((cells := self.cells(answer)).values())}
        if not records:
            return {}
        try:
            table = schema.align(Table.of(records.values()))
            rows = Rows.of(schema, table.having(table.columns | {schema.label: Cells.filled("unknown", table.rows)}))
        except InputError:  # The model's columns have changed since some were logged. Bisection finds those.
            half = len(answers) // 2
            return self.hashes(answers[:half]) | self.hashes(answers[half:]) if half else {}
        return dict(zip(records, rows.keys.tolist(), strict=True))

    def cells(self, answer: LoggedAnswer) -> dict[str, str]:
        """Return a logged case under the model's present columns."""
        return {name: answer.cells.get(name, "") for name in self.schema.kinds}


class Entry(NamedTuple):
    """A place in a queue. It holds none of the case's text, so that nothing erased stays in memory."""

    id: str
    item: str
    """What is held and skipped."""
    inputs: int = 0
    suggested: str | None = None
    """For a suspect, the stored form of the label that it looks like."""


@dataclass(frozen=True)
class ReviewCase:
    """Labels are in their stored form."""

    id: str
    item: str
    inputs: int
    cells: dict[str, str]
    key: str | None
    answer: LoggedAnswer | None = None
    """What the log has of it. None for a suspect."""
    instance: int | None = None
    label: str | None = None
    """For a suspect, the label that it has now."""
    suggested: str | None = None
