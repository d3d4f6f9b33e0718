"""A request for erasure, and the stored rows that it names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..columns.schema import FORMS, GROUP, KEY, TIME
from ..encoding.same_case import EMPTY, HashedRows, cell_hashes
from ..support.arrays import Flags
from ..support.derived import derived
from ..tables.column import Cells, NumberCells
from ..tables.phrases import Phrase
from ..tables.typed import canonical
from ..tables.values import fold, quantity
from .log import Correction
from .targets import holding

LONGEST_CODE = 6
"""Up to this length, digits with a leading zero are a code, and not the number without it."""


@dataclass(frozen=True)
class Request:
    """Phrases to erase from every model, and keys to erase from one."""

    phrases: Sequence[str] = ()
    keys: Sequence[str] = ()
    model: str | None = None
    """The model that the keys belong to."""
    keyed: Sequence[HashedRows] = ()
    """The instances with those keys. Versions from before the model had keys hold them too."""

    @derived
    def _phrases(self) -> list[Phrase]:
        return [Phrase(text) for text in self.phrases]

    @derived
    def _numbers(self) -> list[float]:
        """The phrases that are numbers, however they are written. Stored as one, a phone number loses its zero."""
        joined = ["".join(text.split()) for text in self.phrases]
        numbers = (quantity(canonical(text.lstrip("0") if len(text) > LONGEST_CODE else text)) for text in joined)
        return [each for each in numbers if each is not None]

    @derived
    def key_column(self) -> str | None:
        """The folded name of the keys' column. An older version may have stored it as an input."""
        return next((fold(each.schema.key) for each in self.keyed if each.schema.key), None)

    def mentioned_in(self, text: str) -> bool:
        """Return whether a text holds one of the phrases."""
        if self._numbers and quantity(text) in self._numbers:
            return True
        return any(phrase.found_in(text) for phrase in self._phrases)

    def named_by(self, correction: Correction) -> bool:
        """Return whether a correction has one of the phrases in the name of a class."""
        return any(map(self.mentioned_in, filter(None, [correction.label, correction.old_label])))

    def matching(self, model: str, rows: HashedRows) -> Flags:
        """Return which stored rows of a model it names: by their key, or by a phrase in any cell, key or label."""
        table, found = rows.table, np.zeros(rows.table.rows, bool)
        if model == self.model and rows.schema.key:
            found |= holding(table.columns[KEY], self.keys)
        if model == self.model and rows.ids is not None:
            for keyed in self.keyed:
                found |= _same_instances(rows, keyed) & (rows.column(KEY) == EMPTY)
            if self.key_column and rows.has(self.key_column) and not rows.schema.key:
                found |= np.isin(rows.column(self.key_column), cell_hashes(Cells.of(self.keys)))
        for name, cells in table.columns.items() if self.phrases else ():
            if isinstance(cells, NumberCells) and name != TIME:
                found |= np.isin(cells.per_row, self._numbers)
            elif name not in (GROUP, TIME) and not name.endswith(FORMS):
                found |= np.array(list(map(self.mentioned_in, cells.values)), bool)[cells.codes]
        return found


def _same_instances(rows: HashedRows, known: HashedRows) -> Flags:
    """Which rows are among `known`: they have the same text, or the same id and the same cells as far as both go."""
    assert rows.ids is not None and known.ids is not None
    found = np.zeros(rows.table.rows, bool)
    if shared := [name for name in known.inputs if rows.has(name)]:
        ours, theirs = (
            each.over(shared) + ids.astype(np.uint64) for each, ids in ((rows, rows.ids), (known, known.ids))
        )
        found |= np.isin(ours, theirs)
    if known.texts and rows.has(*known.texts):
        filled = np.any([rows.column(name) != EMPTY for name in known.texts], axis=0)
        found |= filled & np.isin(rows.over(known.texts), known.over(known.texts))
    return found
