"""How much each labelled row counts."""

import numpy as np

from ..support.arrays import Floats
from ..support.errors import InputError
from ..tables.table import Table
from ..tables.typed import read_numbers
from ..tables.values import spell

WEIGHT = "\0weight"
"""The internal column of an aligned table that holds the weights as they were given."""
LEAST_WEIGHT = 1e-9
"""A weight of 0 is raised to this share of the mean, so that no sum of weights is 0."""


def row_weights(table: Table) -> Floats:
    """Return the weight of each labelled row, scaled to a mean of 1. A row that has none, such as a lesson, gets 1."""
    if WEIGHT not in table.columns:
        return np.ones(table.rows)
    given = read_numbers(table, WEIGHT)
    known = np.sort(given[~np.isnan(given)])  # So that the mean does not depend on the order of the rows.
    if not known.any():
        return np.ones(table.rows)
    return np.where(np.isnan(given), 1.0, np.maximum(given / known.mean(), LEAST_WEIGHT))


def require_weights(table: Table, name: str) -> None:
    """Raise `InputError`, naming the line, unless each row has a weight in the column `name`, and some are above 0."""
    weights = given_weights(table, name)
    if np.isnan(weights).any():
        place = table.where(int(np.isnan(weights).argmax()))
        raise InputError(f"{place} has no weight in the column {name!r}. Give it one; 0 leaves the row out.")
    if not weights.any():
        raise InputError(f"Every weight in the column {name!r} of {table.source} is zero. Some must be above 0.")


def given_weights(table: Table, name: str) -> Floats:
    """Return the user's column of weights, NaN where blank. Raises `InputError` for a negative or infinite one."""
    weights = read_numbers(table, name, table.decimal_marks.get(name, ""))
    if (is_wrong := (weights < 0) | np.isinf(weights)).any():
        row = int(is_wrong.argmax())
        raise InputError(
            f"{table.where(row)} has the weight {spell(weights[row])} in the column {name!r}. "
            "A weight must be finite, and not negative."
        )
    return weights
