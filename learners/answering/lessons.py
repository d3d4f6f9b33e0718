"""Recognising the cases that are identical to a taught example."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..columns.schema import Schema
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset, Rows
from ..encoding.features import ABSENT, Features
from ..encoding.same_case import RowHasher


class Lesson(NamedTuple):
    """A taught example: the number of its class and its id. Of several labels, the class is the rarest."""

    class_number: int
    instance_id: int


class LessonIndex:
    """A model's `taught` rows, by the hash of their inputs. They must come oldest first, so that the latest wins.

    A lesson is blank in the columns that the model gained after it was taught, so those are not compared. Lessons are
    therefore grouped by those columns, and cases are hashed once for each group.
    """

    def __init__(self, taught: Rows, schema: Schema, features: Features) -> None:
        self._hasher = RowHasher(features)
        self._by_later_columns: dict[frozenset[str], dict[int, Lesson]] = {}
        classes = Dataset(schema, taught).classes_in(features).tolist()
        for key, class_number, instance_id in zip(taught.keys.tolist(), classes, taught.ids.tolist(), strict=True):
            later = frozenset(schema.added_after(instance_id))
            if not later.issuperset(schema.kinds):
                self._by_later_columns.setdefault(later, {})[key] = Lesson(class_number, instance_id)

    def find(self, cases: Cases) -> dict[int, Lesson]:
        """Return, for each row that is identical to a taught example, the latest such lesson."""
        found: dict[int, Lesson] = {}
        for later, lessons in self._by_later_columns.items():
            keys = self._hasher(_blanked(cases, later) if later else cases).tolist()
            found |= {row: lessons[key] for row, key in enumerate(keys) if key in lessons}
        return found


def _blanked(cases: Cases, columns: Collection[str]) -> Cases:
    """Return the cases with their cells in `columns` missing."""
    features = cases.features
    codes = np.where([name in columns for name in features.nominal], np.int32(ABSENT), cases.codes)
    numbers = np.where([name in columns for name in features.numeric], np.nan, cases.exact)
    named_texts = zip(features.texts, cases.texts, strict=True)
    texts = [[""] * len(cases) if name in columns else cells for name, cells in named_texts]
    blanks = dict.fromkeys(columns, "")
    return Cases(features, codes, numbers, cases.tokens, texts, lambda row: cases.record(row) | blanks)
