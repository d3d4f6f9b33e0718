"""Records that lack inputs: which columns to flag, and when a column was probably given under another name.

A record that lacks a column is answered, since that may be all that is known. If it also has a name that the model has
never met, the value is likely there, and an answer without it would be confident and wrong.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ..columns.names import GIVEN_NAMES, NAME_SEPARATOR, mistyped, spellings
from ..encoding.dataset import Rows
from ..support.errors import InputError, listing
from ..support.options import option
from ..tables.column import Cells
from ..tables.table import BARE, Table
from ..tables.values import MISSING, fold


def always_filled(rows: Rows, inputs: Iterable[str]) -> list[str]:
    """Return the inputs that have a value in every training row. Lessons, which may be partial, do not count."""
    filled = []
    for name in inputs:
        cells = rows.table.columns[name]
        if not any(cells.may_hold(blank) and (cells.holds(blank) & ~rows.taught).any() for blank in MISSING):
            filled.append(name)
    return filled


class KnownNames(NamedTuple):
    """The names that a record may have."""

    inputs: Collection[str]
    required: Collection[str]
    """The inputs that training always had."""
    others: Collection[str]
    """The other columns of the training data, and those that the caller keeps."""

    def refusal(self, given: Collection[str]) -> str | None:
        """Return why a record with the `given` names gets no answer, or None if it gets one."""
        known = {fold(name.strip()) for name in (*self.inputs, *self.others)}
        unknown = [name for name in given if fold(name) not in known and name != BARE]
        absent = [name for name in self.inputs if not spellings(name, given)]
        if typo := mistyped(unknown, absent):
            return f"has the unknown column {typo.given!r}. Did you mean {typo.meant!r}?"
        lacking = [name for name in absent if name in self.required]
        if unknown and lacking:
            return (
                f"lacks the column {listing(lacking)}, and has the unknown column {listing(unknown)}. "
                f"Rename that, or if it is no input, leave it out or keep it with {option('keep', unknown[0])}."
            )
        return None

    def check(self, given: Collection[str]) -> None:
        """Raise `InputError` if a record with the `given` names gets no answer."""
        if reason := self.refusal(given):
            raise InputError(f"The row {reason}")

    def refusals(self, table: Table) -> dict[int, str]:
        """Return the reason for each record of a table that gets no answer. The reader lists their names."""
        cells, reasons = table.columns[GIVEN_NAMES], {}
        for code, names in enumerate(cells.values):
            if names and (reason := self.refusal(names.split(NAME_SEPARATOR))):
                reasons[code] = reason
        rows = np.flatnonzero(np.isin(cells.codes, list(reasons))).tolist()
        return {row: f"The record at {table.place(row)} {reasons[cells.codes.item(row)]}" for row in rows}


def with_every_input(table: Table, inputs: Iterable[str]) -> Table:
    """Return a table of records with a blank column for each input that none of them has."""
    if table.absent != "" or BARE in table.columns:
        return table
    absent = [name for name in inputs if not spellings(name, table.columns)]
    return table.having(table.columns | dict.fromkeys(absent, Cells.filled("", table.rows))) if absent else table
