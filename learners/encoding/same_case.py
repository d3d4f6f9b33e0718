"""When two rows are the same case. There are two relations, and both compare 64-bit hashes.

*Same inputs*: the model cannot tell the rows apart. Texts have the same words, and numbers the same value. `RowHasher`
defines it. It serves folds, lessons that decide cases, suggestions, the review queues and "was trained on".

*Same instance*: the rows are one record of the user's, although its class, its cells or the columns may have changed.
The key decides, or the key and the inputs where the data repeats that key. A row with no key is recognised by its text
if no other instance had that text, and otherwise by its cells. `instance_hashes` defines it among the rows of one
version, where rows with no key are all separate, and `Fingerprints` for later data. It serves corrections and bans.

The hashes are stored, so how they are computed is part of the store format.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..columns.schema import FORMS, KEY, Schema
from ..support.arrays import Flags, Floats, Ints, Words
from ..support.hashing import hashes, mix
from ..support.stored import Stored, expect, expect_array
from ..tables.column import Cells, NumberCells
from ..tables.table import Table
from ..tables.typed import canonical
from ..tables.values import MISSING, fold, number, quantity, spell
from ..tables.words import spaced_texts
from .cases import Cases
from .features import Features

EMPTY = 0
"""The hash of a missing cell."""
_SENTENCE_MARKS = re.compile(r"[.,;:!?]+(?=\s|$)|[。、]")


class RowHasher:
    """Hashes the inputs of cases in one vocabulary. Cases have the same inputs if their hashes are equal.

    A row's hash is the sum of a hash for each known cell, so the order of the columns does not matter. A number hashes
    alike in a nominal and in a numeric column.
    """

    def __init__(self, features: Features) -> None:
        self.features = features
        # Each column has two places in front of its values, for the codes UNSEEN and ABSENT.
        self.offsets = features.starts[: len(features.nominal)] + 2 * np.arange(1, len(features.nominal) + 1)
        cells = [
            (name, value) for name, values in zip(features.nominal, features.values, strict=True) for value in values
        ]
        numbers = np.array([x if (x := number(v)) is not None and spell(x) == v else None for _, v in cells], float)
        columns, sizes = hashes(features.nominal), np.diff(features.starts[: len(features.nominal) + 1])
        hashed = np.where(
            np.isnan(numbers), hashes(map("\0".join, cells)), _hashes_in_column(numbers, columns.repeat(sizes))
        )
        fronts = np.column_stack([columns, np.zeros_like(columns)]).ravel()
        self.of_value = np.insert(hashed, features.starts[: len(columns)].repeat(2), fronts)
        self.of_column = hashes(features.numeric)
        # A date's parts follow from the date, and which of them a model has depends on its other rows.
        # They count only where the date itself is no input.
        implied = {part for part in features.parts if features.source(part) in features.numeric}
        self.nominal = [column for column, name in enumerate(features.nominal) if name not in implied]
        self.numeric = [column for column, name in enumerate(features.numeric) if name not in implied]

    def __call__(self, cases: Cases) -> Words:
        keys = np.zeros(len(cases), np.uint64)
        for start in range(0, len(cases), 8192):
            block = slice(start, start + 8192)
            keys[block] = self.of_value[cases.codes[block] + self.offsets][:, self.nominal].sum(axis=1)
            if self.features.numeric:
                keys[block] += _hashes_in_column(cases.exact[block], self.of_column)[:, self.numeric].sum(axis=1)
        for name, texts in zip(self.features.texts, cases.texts, strict=True):
            spaced = spaced_texts(texts, signs_are_words=self.features.reading.signs_are_words)
            keys += hashes(f"{name}\0{' '.join(text.split())}" for text in spaced)
        for name in self.features.sets:
            if not name.endswith(FORMS):
                keys += hashes(" ".join([name, *sorted({*cases.record(r)[name].split()})]) for r in range(len(cases)))
        return keys


def _hashes_in_column(numbers: Floats, column: Words) -> Words:
    return np.where(np.isnan(numbers), np.uint64(0), mix(mix(numbers.view(np.uint64)) ^ column))


def occurrence(keys: Words) -> Ints:
    """Return, for each key, how many equal ones come before it.

    >>> occurrence(np.array([7, 3, 7, 7], np.uint64)).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    before = np.empty(len(keys), np.int64)
    before[order] = np.arange(len(keys)) - ordered.searchsorted(ordered)
    return before


def pair_up(these: Words, those: Words) -> Ints:
    """For each of `these` hashes, return the position of an equal one in `those`, or -1. Each is used once.

    >>> pair_up(np.array([7, 3, 7, 7], np.uint64), np.array([7, 7, 5], np.uint64)).tolist()
    [0, -1, 1, -1]
    """
    if not len(those):
        return np.full(len(these), -1)
    # The second copy of a hash here can then equal only the second copy there.
    these = these + mix(occurrence(these).astype(np.uint64))
    those = those + mix(occurrence(those).astype(np.uint64))
    order = np.argsort(those)
    found = order[np.minimum(np.searchsorted(those[order], these), len(those) - 1)]
    return np.where(those[found] == these, found, -1)


def cell_hashes(cells: Cells) -> Words:
    """Return a hash of each row's cell. Case, spacing, sentence punctuation and a number's spelling do not count."""
    if isinstance(cells, NumberCells):
        return _number_hashes(cells.per_row)
    texts = [_SENTENCE_MARKS.sub("", text) or text for text in map(canonical, cells.values)]
    numbers = np.array([quantity(text) for text in texts], np.float64)
    is_text = np.isnan(numbers) & np.array(list(map(bool, texts)), bool)
    hashed: Words = np.where(is_text, hashes(texts), _number_hashes(numbers))
    return hashed[cells.codes]


def _number_hashes(numbers: Floats) -> Words:
    return np.where(np.isnan(numbers), np.uint64(EMPTY), mix(numbers.view(np.uint64) + np.uint64(1)))


def key_hashes(cells: Cells) -> Words:
    """Return a hash of each row's key. Keys are compared exactly: `007` is not `7`."""
    keys = list(cells.values)
    hashed: Words = np.where([key in MISSING for key in keys], np.uint64(EMPTY), hashes(keys))
    return hashed[cells.codes]


def repeats_key(keys: Words, from_data: Flags) -> Flags:
    """Return which rows have a key that more than one of the rows `from_data` has."""
    distinct, counts = np.unique(keys[from_data], return_counts=True)
    return np.isin(keys, distinct[(counts > 1) & (distinct != EMPTY)])


def instance_hashes(schema: Schema, table: Table, inputs: Words, from_data: Flags, known_repeated: Words) -> Words:
    """Return a hash that is equal for rows that are the same instance, or `EMPTY` for a row with no key.

    `inputs` are the hashes of `RowHasher`. They count where the rows `from_data` repeat a key, for the keys that are
    `known_repeated`, and for every key if it is also the group.
    """
    if schema.key is None:
        return np.full(table.rows, EMPTY, np.uint64)
    keys = key_hashes(table.columns[KEY].compact())
    repeated = repeats_key(keys, from_data) | np.isin(keys, known_repeated)
    if schema.key == schema.group:
        repeated = keys != EMPTY
    return np.where(repeated, mix(keys + inputs), keys)


def normal_inputs(schema: Schema, name: str, cells: Sequence[str]) -> Sequence[str]:
    """Return the aligned cells of an input column in a form that is equal wherever the inputs are the same.

    It is the relation of `RowHasher` for cases whose values need not be in the model's vocabulary.
    """
    if schema.kinds[name] == "text":
        signs_are_words = schema.reading.signs_are_words
        return [" ".join(spaced.split()) for spaced in spaced_texts(cells, signs_are_words=signs_are_words)]
    if schema.kinds[name] == "set":
        return [" ".join(sorted(set(cell.split()))) for cell in cells]
    return cells


def combined(names: Sequence[str], columns: Sequence[Words]) -> Words:
    """Return one hash for each row from the hashes of its cells, whatever the order of the columns."""
    salted = [mix(column ^ name) for column, name in zip(columns, hashes(names), strict=True)]
    return mix(np.sum(salted, axis=0, dtype=np.uint64))


class HashedRows:
    """The hashes of the cells of an aligned table, computed on first use. Column names are case-folded."""

    def __init__(self, schema: Schema, table: Table, source: Table | None = None, ids: Ints | None = None) -> None:
        """`source` holds the same rows as they were read. It adds the columns that the model does not use.

        `ids` are given where the rows are stored instances.
        """
        self.schema, self.table, self.source, self.ids = schema, table, source, ids
        self.inputs = sorted(map(fold, schema.kinds))
        self.texts = sorted(map(fold, schema.named("text")))
        unused = source.columns.items() if source else ()
        # A reader leaves a column blank where nobody needs it.
        self._cells = {fold(n): cells for n, cells in unused if n not in schema.kinds and not cells.holds("").all()}
        self._cells |= {fold(name): table.columns[name] for name in schema.kinds}
        self._hashes: dict[str, Words] = {}
        self._sorted: dict[tuple[str, ...], tuple[Words, Ints]] = {}

    def has(self, *names: str) -> bool:
        """Return whether all of these columns are there."""
        return all(name in self._cells for name in names)

    def column(self, name: str) -> Words:
        """Return the hash of each cell of a column, or of each key for `KEY`."""
        if name not in self._hashes:
            if name != KEY:
                self._hashes[name] = cell_hashes(self._cells[name])
            elif self.schema.key:
                self._hashes[name] = key_hashes(self.table.columns[KEY])
            else:
                self._hashes[name] = np.full(self.table.rows, EMPTY, np.uint64)
        return self._hashes[name]

    def as_keys(self, name: str) -> Words:
        """Return the hashes that a column's cells would have as keys."""
        return key_hashes(self._cells[name])

    def over(self, names: Sequence[str]) -> Words:
        """Return one hash for each row, of its cells in these columns."""
        return combined(names, [self.column(name) for name in names])

    def ignoring_column_names(self) -> Words:
        """Return one hash for each row of its input cells, which renaming a column does not change."""
        return mix(sum((mix(self.column(name)) for name in self.inputs), np.zeros(self.table.rows, np.uint64)))

    def find(self, names: Sequence[str], cells: Sequence[np.uint64]) -> Ints:
        """Return the rows whose cells in these columns have these hashes, in order."""
        if tuple(names) not in self._sorted:
            hashed = self.over(names)
            order: Ints = np.argsort(hashed, kind="stable")
            self._sorted[tuple(names)] = hashed[order], order
        ordered, order = self._sorted[tuple(names)]
        wanted = combined(names, [np.array([cell], np.uint64) for cell in cells])[0]
        return order[ordered.searchsorted(wanted) : ordered.searchsorted(wanted, "right")]

    def unique_to(self, chosen: Flags, names: Sequence[str]) -> Flags:
        """For each chosen row, return whether it has cells in these columns that no unchosen row has too."""
        if not names:
            return np.zeros(np.count_nonzero(chosen), bool)
        hashed = self.over(names)
        filled = np.any([self.column(name)[chosen] != EMPTY for name in names], axis=0)
        unique: Flags = filled & ~np.isin(hashed[chosen], hashed[~chosen])
        return unique


@dataclass(frozen=True)
class Match:
    """The rows that may be one fingerprinted instance."""

    rows: Ints
    certain: bool
    """Whether all the rows are that instance, having its key or its text. Otherwise at most one of them is."""
    any_class: bool
    """Whether no other instance had its cells, so that a row with another class may be it too."""
    label: int
    """The hash of the class that it had."""
    by_key: bool = False


@dataclass(eq=False)
class Fingerprints(Stored):
    """The instances that one call forgot or relabelled, each as a hash of its key, its class and each cell."""

    columns: list[str]
    texts: list[str]
    key_column: str | None
    cells: Words
    """Instances by `columns`."""
    keys: Words
    """`EMPTY` where the instance had no key."""
    labels: Words
    unique_key: Flags
    unique_text: Flags
    unique_cells: Flags

    @classmethod
    def of(cls, rows: HashedRows, chosen: Flags, taught: Flags) -> "Fingerprints":
        """Make the fingerprints of the `chosen` ones among all of a model's instances."""
        schema = rows.schema
        labels = rows.table.columns[schema.label]
        unique_cells = rows.unique_to(chosen, rows.inputs)
        keys = rows.column(KEY)
        fingerprints = cls(
            columns=rows.inputs,
            texts=rows.texts,
            key_column=schema.key and fold(schema.key),
            cells=np.column_stack([rows.column(name)[chosen] for name in rows.inputs]),
            keys=keys[chosen],
            labels=labels.hashes()[chosen],
            unique_key=~repeats_key(keys, np.ones(len(keys), bool))[chosen] & (schema.key != schema.group),
            unique_text=rows.unique_to(chosen, rows.texts),
            unique_cells=unique_cells,
        )
        # A lesson that repeats a remaining instance did not come from the file, and must not be taken for that row.
        fingerprints._blank(taught[chosen] & ~unique_cells & (fingerprints.keys == EMPTY))
        return fingerprints

    def match(self, rows: HashedRows, instance: int, is_lesson: Flags | None = None) -> Match:
        """Return the rows that one instance may be: by its key, else its text, else the columns that are left.

        A lesson with a row's key is that instance again, so it does not make the key ambiguous.
        """
        key, label = self.keys[instance], int(self.labels[instance])
        cells = dict(zip(self.columns, self.cells[instance], strict=True))
        shared = [name for name in self.columns if rows.has(name)]
        if key != EMPTY and self.key_column == fold(rows.schema.key or ""):
            found = rows.find([KEY], [key])
            in_data = found if is_lesson is None else found[~is_lesson[found]]
            if len(in_data) > 1 or not self.unique_key[instance]:
                found = rows.find([KEY, *shared], [key, *(cells[name] for name in shared)])
            return Match(found, certain=True, any_class=True, label=label, by_key=True)
        if self.unique_text[instance] and rows.has(*self.texts):
            found = rows.find(self.texts, [cells[name] for name in self.texts])
            return Match(found, certain=True, any_class=True, label=label)
        if any(cells[name] != EMPTY for name in shared):
            found = rows.find(shared, [cells[name] for name in shared])
            any_class = bool(self.unique_cells[instance]) and shared == self.columns
            return Match(found, certain=False, any_class=any_class, label=label)
        return Match(np.empty(0, np.int64), certain=False, any_class=False, label=label)

    def matches(self, rows: HashedRows) -> Iterator[Match]:
        """Yield the `match` of each instance."""
        return (self.match(rows, instance) for instance in range(len(self.keys)))

    def erase(self, erased: HashedRows) -> None:
        """Blank the fingerprints of erased rows, since a short cell can be guessed from its hash.

        This changes the stored object, so that it holds for every version that shares it.
        """
        if (found := np.array([len(match.rows) > 0 for match in self.matches(erased)], bool)).any():
            self._blank(found)

    def _blank(self, instances: Flags) -> None:
        """Make these match nothing. They keep their places, because corrections refer to the others by position."""
        empty = np.uint64(EMPTY)
        self.cells = np.where(instances[:, None], empty, self.cells)
        self.keys, self.labels = np.where(instances, empty, self.keys), np.where(instances, empty, self.labels)
        self.unique_text, self.unique_cells = self.unique_text & ~instances, self.unique_cells & ~instances

    def validate(self) -> None:
        expect(all(type(name) is str for name in self.columns), "column names")
        expect(set(self.texts) <= set(self.columns), "the text columns to be among the columns")
        expect_array(self.cells, np.uint64, (None, len(self.columns)), "the hashes of cells")
        for array in (self.keys, self.labels):
            expect_array(array, np.uint64, (len(self.cells),), "the hashes of keys and classes")
        for flags in (self.unique_key, self.unique_text, self.unique_cells):
            expect_array(flags, np.bool_, (len(self.cells),), "the flags of fingerprints")
