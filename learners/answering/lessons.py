"""Recognising the cases that are identical to a taught example."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..columns.schema import Schema
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset, Rows
from ..encoding.features import ABSENT, Features
from ..encoding.same_case import RowHasher
from ..support.derived import derived
from ..tables.words import read_words

OPENING_WORDS, OPENING_CHARACTERS = 4, 50
MIN_CHARACTERS_TO_SCREEN = 250
"""From this length of a row's texts, it is quicker to read their opening first than to hash them all."""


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
        self._hasher, self._taught, self._features = RowHasher(features), taught, features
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
            rows = self._candidates(cases, later)
            some = cases if len(rows) == len(cases) else cases.take(np.array(rows, np.int64))
            keys = self._hasher(_blanked(some, later) if later else some).tolist() if rows else []
            found |= {row: lessons[key] for row, key in zip(rows, keys, strict=True) if key in lessons}
        return found

    def _candidates(self, cases: Cases, later: Collection[str]) -> Sequence[int]:
        """Return the rows that may equal a lesson. Long texts are first screened by how their first column begins."""
        characters = sum(sum(map(len, cells)) for cells in cases.texts)
        if characters <= MIN_CHARACTERS_TO_SCREEN * len(cases) or self._features.texts[0] in later:
            return range(len(cases))
        return [row for row, text in enumerate(cases.texts[0]) if self._opening(text) in self._taught_openings]

    @derived
    def _taught_openings(self) -> set[tuple[str, ...]]:
        return set(map(self._opening, self._taught.table.columns[self._features.texts[0]].tolist()))

    def _opening(self, text: str) -> tuple[str, ...]:
        """Return a text's first words. Cutting it at a space can change only the last word before the cut."""
        signs_are_words, cut = self._features.reading.signs_are_words, text.find(" ", OPENING_CHARACTERS)
        words = read_words(text[:cut], signs_are_words=signs_are_words) if cut > 0 else []
        if len(words) <= OPENING_WORDS or not any(map(str.isalnum, words)):  # Punctuation alone is read as words.
            words = read_words(text, signs_are_words=signs_are_words)
        return tuple(words[:OPENING_WORDS])


def _blanked(cases: Cases, columns: Collection[str]) -> Cases:
    """Return the cases with their cells in `columns` missing."""
    features = cases.features
    codes = np.where([name in columns for name in features.nominal], np.int32(ABSENT), cases.codes)
    numbers = np.where([name in columns for name in features.numeric], np.nan, cases.exact)
    named_texts = zip(features.texts, cases.texts, strict=True)
    texts = [[""] * len(cases) if name in columns else cells for name, cells in named_texts]
    blanks = dict.fromkeys(columns, "")
    return Cases(features, codes, numbers, cases.tokens, texts, lambda row: cases.record(row) | blanks)
