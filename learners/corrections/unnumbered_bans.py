"""The bans of a store from before bans were numbered. Who asked for them is unknown, so together they are one ban."""

from typing import NamedTuple

import numpy as np

from ..columns.schema import KEY
from ..encoding.same_case import EMPTY, HashedRows, cell_hashes
from ..support.arrays import Flags, Words
from ..support.hashing import hashes, mix
from ..tables.cleaning import cleaner
from ..tables.values import fold

Hashes = tuple[int, ...]


class UnnumberedBans(NamedTuple):
    """Hashes of the keys, the texts and the whole rows of erased instances."""

    keys: Hashes
    """Each is hashed with its model's name."""
    key_columns: tuple[str, ...]
    texts: Hashes
    """They are banned from every text column, and from the `text_columns` that they came from."""
    text_columns: tuple[str, ...]
    cleanings: tuple[tuple[str, ...], ...]
    """The steps that the texts had been cleaned by."""
    cells: dict[str, Hashes]
    """For column names joined by NUL: the hashes of an instance's cells in all of them together."""
    common_cells: dict[str, Hashes]
    """The same, where only a key told the instance from other people's. They ban no row that has a key."""
    unnamed_cells: Hashes
    """The hashes in `cells` again, without the columns' names."""

    def banned(self, model: str, rows: HashedRows) -> Flags:
        """Return which rows of the data for a model they take."""
        found = _among(rows.ignoring_column_names(), self.unnamed_cells)
        for keys in (rows.column(KEY), *map(rows.as_keys, filter(rows.has, self.key_columns))):
            found |= _among(mix(keys ^ hashes([model])), self.keys)
        for texts in self._text_hashes(rows):
            found |= _among(texts, self.texts)
        for by_columns, applies in (self.cells, True), (self.common_cells, rows.column(KEY) == EMPTY):
            for joined, banned in by_columns.items():
                if rows.has(*joined.split("\0")):
                    found |= _among(rows.over(joined.split("\0")), banned) & applies
        return found

    def _text_hashes(self, rows: HashedRows) -> list[Words]:
        """The hashes of each text column, as the model cleans it and as the erased texts were cleaned."""
        names = {*rows.texts, *filter(rows.has, self.text_columns)} if self.texts else set()
        hashed = [rows.column(name) for name in names]
        for name, cells in (rows.source or rows.table).columns.items():
            if fold(name) in names:
                others = (steps for steps in self.cleanings if steps != rows.schema.clean)
                hashed += [cell_hashes(cells.map(cleaner(steps, "text", cautious=False) or str)) for steps in others]
        return hashed


def _among(hashed: Words, banned: Hashes) -> Flags:
    return np.isin(hashed, np.array(banned, np.uint64))
