"""What a store has erased, as hashes: enough to keep each instance out for good, and not enough to read it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..columns.schema import KEY
from ..encoding.same_case import EMPTY, HashedRows, cell_hashes
from ..support.arrays import Flags, Words
from ..support.hashing import hashes, mix
from ..support.stored import Stored
from ..tables.cleaning import cleaner
from ..tables.values import fold

MOSTLY_DISTINCT, FEWEST_DISTINCT = 0.95, 20


@dataclass(eq=False)
class Erasures(Stored):
    """The bans of a whole store. None is ever lifted."""

    keys: tuple[int, ...] = ()
    """Each is hashed with its model's name, since two models may give one key to different things."""
    key_columns: tuple[str, ...] = ()
    """The columns that those came from. A later training may not have them as its key."""
    texts: tuple[int, ...] = ()
    """They are banned from every text column."""
    text_columns: tuple[str, ...] = ()
    """The columns that those came from. A small file may not be recognised as text there."""
    cleanings: tuple[tuple[str, ...], ...] = ()
    """The steps that those had been cleaned by. Another model may clean the same text differently."""
    cells: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For columns joined by NUL: the hashes of an instance's cells in all of them together."""
    common_cells: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The same, where only a key told the instance from other people's. They ban no row that has a key of its own."""
    unnamed_cells: tuple[int, ...] = ()
    """The hashes in `cells` again, without the columns' names."""
    phrase_cells: dict[str, dict[str, tuple[int, ...]]] = field(default_factory=dict)
    """For the same: by column, the cells that held the phrase. They decide where data lacks some of the columns."""

    def banned(self, model: str, rows: HashedRows) -> Flags:
        """Return which rows of the data for a model were erased."""
        found = np.zeros(rows.table.rows, bool)
        if self.keys:
            for keys in (rows.column(KEY), *map(rows.as_keys, filter(rows.has, self.key_columns))):
                found |= _among(_salted(model, keys), self.keys)
        if self.texts:
            found |= self._banned_texts(rows)
        if self.unnamed_cells:
            found |= _among(rows.ignoring_column_names(), self.unnamed_cells)
        for joined, banned in self.common_cells.items():
            if rows.has(*joined.split("\0")):
                found |= _among(rows.over(joined.split("\0")), banned) & (rows.column(KEY) == EMPTY)
        for joined, banned in self.cells.items():
            if rows.has(*joined.split("\0")):
                found |= _among(rows.over(joined.split("\0")), banned)
                continue
            for name, phrase_cells in self.phrase_cells.get(joined, {}).items():
                if rows.has(name):
                    found |= _among(rows.column(name), phrase_cells)
        return found

    def added(self, model: str, rows: HashedRows, erased: Flags, holds_phrase: Callable[[str], bool]) -> "Erasures":
        """Return these bans and those of the `erased` rows. What a remaining row has too is not banned."""
        keys = _salted(model, rows.column(KEY)[erased][rows.unique_to(erased, [KEY])])
        joined = "\0".join(rows.inputs)
        whole_rows, only_theirs = rows.over(rows.inputs), rows.unique_to(erased, rows.inputs)
        # Where hardly any rows are equal, nobody else will come with the same cells.
        distinct = len(np.unique(whole_rows)) >= max(MOSTLY_DISTINCT * len(whole_rows), FEWEST_DISTINCT)
        personal = only_theirs & distinct
        texts, phrase_cells = set(self.texts), dict(self.phrase_cells.get(joined, {}))
        text_names = rows.schema.named("text")
        unshared = {name: rows.unique_to(erased, [fold(name)]) for name in text_names}
        for place, row in enumerate(np.flatnonzero(erased).tolist()):
            record = rows.table.record(row)
            holders = [name for name in rows.schema.kinds if holds_phrase(record[name])]
            personal[place] |= bool(holders)
            longest = sorted(text_names, key=lambda name: -len(record[name]))[:1]
            for name in {*holders, *longest}:
                hashed = int(rows.column(fold(name))[row])
                if name not in text_names:
                    phrase_cells[fold(name)] = _union(phrase_cells.get(fold(name), ()), [hashed])
                elif unshared[name][place]:
                    texts.add(hashed)
        common = whole_rows[erased][only_theirs & ~personal]
        return self.replace(
            keys=_union(self.keys, keys.tolist()),
            key_columns=tuple(sorted({*self.key_columns, *filter(None, [fold(rows.schema.key or "")])})),
            texts=_union(texts, ()),
            text_columns=tuple(sorted({*self.text_columns, *rows.texts})),
            cleanings=tuple(sorted({*self.cleanings, rows.schema.clean})),
            cells=self.cells | {joined: _union(self.cells.get(joined, ()), whole_rows[erased][personal].tolist())},
            common_cells=self.common_cells | {joined: _union(self.common_cells.get(joined, ()), common.tolist())},
            unnamed_cells=_union(self.unnamed_cells, rows.ignoring_column_names()[erased][personal].tolist()),
            phrase_cells=self.phrase_cells | {joined: phrase_cells},
        )

    def _banned_texts(self, rows: HashedRows) -> Flags:
        names = {*rows.texts, *filter(rows.has, self.text_columns)}
        versions = [rows.column(name) for name in names]
        for name, cells in (rows.source or rows.table).columns.items():
            if fold(name) in names:
                others = (steps for steps in self.cleanings if steps != rows.schema.clean)
                versions += [cell_hashes(cells.map(cleaner(steps, "text") or str)) for steps in others]
        found: Flags = np.any([np.zeros(rows.table.rows, bool), *(_among(v, self.texts) for v in versions)], axis=0)
        return found


@dataclass(frozen=True)
class Bans:
    """A store's erasures, as they apply to one of its models."""

    model: str = ""
    erasures: Erasures | None = None

    def banned(self, rows: HashedRows) -> Flags:
        """Return which rows were erased."""
        return self.erasures.banned(self.model, rows) if self.erasures else np.zeros(rows.table.rows, bool)


def _salted(model: str, keys: Words) -> Words:
    return mix(keys ^ hashes([model]))


def _among(hashed: Words, banned: tuple[int, ...]) -> Flags:
    return np.isin(hashed, np.array(banned, np.uint64))


def _union(these: Iterable[int], those: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted({*these, *those} - {EMPTY}))
