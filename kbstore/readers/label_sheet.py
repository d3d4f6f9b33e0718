"""The sheet that `kb suggest` writes for labelling. It is recognised by its column of guesses when it is read back."""

import re
from collections.abc import Iterable

from ..learners.tables.column import NumberCells
from ..learners.tables.table import Table
from ..learners.tables.values import fold, unescape_formula

_GUESS = re.compile("(kb_)*guess")
GUARDED_COLUMN = "kb_formulas_guarded"
"""An empty column by which any other table that kb wrote says that its formulas have an apostrophe in front."""


def guess_column(others: Iterable[str]) -> str:
    """Return a name for the column of guesses that none of the `others` has."""
    name, taken = "guess", set(map(fold, others))
    while fold(name) in taken:
        name = f"kb_{name}"
    return name


def without_formula_guards(table: Table) -> Table:
    """Return a sheet without the apostrophes that were put before its formulas, and any other table as it is."""
    if GUARDED_COLUMN not in table.columns and not any(map(_GUESS.fullmatch, table.columns)):
        return table
    return table.having(
        {
            name: cells if isinstance(cells, NumberCells) else cells.map(unescape_formula)
            for name, cells in table.columns.items()
            if name != GUARDED_COLUMN
        }
    )
