"""scikit-learn's `X`, `y` and `sample_weight` as kb's tables and options.

With several labels a row, `y` is a matrix of zeros and ones, or has a collection of labels for each row.
"""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from .learners.columns.names import spellings
from .learners.support.arrays import Flags
from .learners.support.errors import InputError, listing
from .learners.tables.column import Cells, NumberCells
from .learners.tables.label_sets import cell_of, listed_in_value
from .learners.tables.table import Table
from .learners.tables.values import spell, spell_all
from .learners.training.options import Option

SAMPLE_WEIGHT = "sample_weight"
Columns = str | int | Iterable[str | int]


class LabelSets(NamedTuple):
    """Each row's set of labels as a cell, all the `classes`, and whether they came as a matrix."""

    cells: Cells
    classes: NDArray[Any]
    is_matrix: bool


def label_sets_in(y: Any, classes: NDArray[Any] | None = None) -> LabelSets | None:
    """Return the sets in `y`, or None if it has one label a row.

    A matrix's columns stand for `classes` if they are given, else for a frame's column names, else for their numbers.
    """
    if (matrix := _indicator_matrix(y)) is not None:
        if classes is None or len(classes) != matrix.shape[1]:
            classes = np.array(list(y.columns), object) if hasattr(y, "columns") else np.arange(matrix.shape[1])
        names = np.array([spell(each) for each in classes], object)
        return LabelSets(Cells.of(cell_of(names[row]) for row in matrix), classes, is_matrix=True)
    if not isinstance(y, list | tuple) and len(getattr(y, "shape", ())) != 1:
        return None
    rows = list(y)
    if not rows or any(listed_in_value(row) is None for row in rows):
        return None
    if classes is None and isinstance(y, list | tuple) and all(len(row) == 1 for row in rows):
        return None  # A column vector.
    found = sorted({label for row in rows for label in row}, key=lambda label: (isinstance(label, str), label))
    cells = Cells.of(cell_of(listed_in_value(row) or ()) for row in rows)
    return LabelSets(cells, np.array(found, object), is_matrix=False)


def in_form_of_y(chosen: Flags, classes: NDArray[Any], *, is_matrix: bool) -> NDArray[Any]:
    """Return which of `classes` each row has: as a matrix of zeros and ones, or as a list for each row."""
    if is_matrix:
        return chosen.astype(np.int64)
    lists = np.empty(len(chosen), object)
    for row, flags in enumerate(chosen):
        lists[row] = classes[flags].tolist()
    return lists


def _indicator_matrix(y: Any) -> Flags | None:
    try:
        matrix = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    except ValueError:  # Rows of different lengths.
        return None
    is_matrix = matrix.ndim == 2 and matrix.shape[1] > 1 and matrix.dtype.kind in "biuf"
    return matrix.astype(np.bool_) if is_matrix and np.isin(matrix, (0, 1)).all() else None


def names_its_columns(X: Any) -> bool:
    """Whether it is a table with named columns, or a sequence of dicts or texts."""
    if hasattr(X, "columns"):
        return all(isinstance(name, str) for name in getattr(X, "column_names", X.columns))
    flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return flat and any(isinstance(row, str | Mapping) for row in X)


def categorical_columns(X: Any) -> list[str]:
    """Return a pandas frame's columns of unordered categories. They are nominal, even if they are numbers."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame):
        return []
    return [
        spell(name) for name, kind in X.dtypes.items() if isinstance(kind, pandas.CategoricalDtype) and not kind.ordered
    ]


def positional_names(count: int) -> list[str]:
    """Return the names that the columns of an array get."""
    return [f"x{column}" for column in range(count)]


def with_column_names(declaration: Option, value: Any, names: list[str]) -> Any:
    """Return an option's value with the names of the columns in place of their positions."""
    if value is None or not declaration.names_columns:
        return value
    if isinstance(value, Mapping):
        return dict(zip(_named(value.keys(), names), value.values(), strict=True))
    columns = _named(value, names)
    if declaration.takes != "column":
        return columns
    if len(columns) != 1:
        raise InputError(f"An option that takes one column was given {len(columns)}: {listing(columns)}.")
    return columns[0]


def _named(columns: Columns, names: list[str]) -> list[str]:
    """Return the names of columns that are given by name, by position or by a mask, as in scikit-learn."""
    chosen = [columns] if isinstance(columns, str | int | np.integer) else list(columns)
    if chosen and all(isinstance(each, bool | np.bool_) for each in chosen):
        if len(chosen) != len(names):
            raise InputError(f"A mask of columns has {len(chosen)} flags, and X has {len(names)} columns.")
        return [name for name, flag in zip(names, chosen, strict=True) if flag]
    return spell_all(names[c] if not isinstance(c, str) and -len(names) <= c < len(names) else str(c) for c in chosen)


def cells_of(column: NDArray[Any]) -> Cells:
    """Return one column of an array."""
    if column.dtype == object:  # scikit-learn's contract is that an estimator which takes strings takes any object.
        return Cells.of(spell(str(cell) if isinstance(cell, dict) else cell) for cell in column)
    if column.dtype.kind in "iuf":
        return NumberCells.of_array(column)
    values, codes = np.unique(column, return_inverse=True)
    return Cells(codes, [spell(value) for value in values.tolist()])


def unused_name(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name


def weight_name(sample_weight: Any, taken: list[str]) -> str:
    """Return the name of the weights' column. A series keeps its own, so that the recipe suits the series' file."""
    name = getattr(sample_weight, "name", None)
    if isinstance(name, str) and name and not spellings(name, taken):
        return name
    return unused_name(SAMPLE_WEIGHT, taken)


def with_weights(table: Table, name: str, sample_weight: Any) -> Table:
    """Return the table with the weights, or one weight for all rows, as its column `name`."""
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (table.rows,)):
        raise InputError(f"sample_weight has the shape {weights.shape}, and X has {table.rows:,} rows.")
    return table.having({**table.columns, name: NumberCells(np.full(table.rows, weights))})


def with_labels(table: Table, label: str, y: Any, sets: LabelSets | None) -> tuple[Table, NDArray[Any]]:
    """Return the table with `y`, or its `sets` of labels if it has them, as the label column; and the classes."""
    if sets is not None:
        if len(sets.cells) != table.rows:
            raise InputError(f"X and y have inconsistent numbers of samples: {table.rows:,} and {len(sets.cells):,}.")
        return table.having({**table.columns, label: sets.cells}), sets.classes
    if y is None:
        raise InputError("KBClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
    check_classification_targets(y)
    if len(y) != table.rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {table.rows:,} and {len(y):,}.")
    classes, codes = np.unique(y, return_inverse=True)
    spelled = [spell(each) for each in classes]
    if alike := [each for each, text in zip(classes.tolist(), spelled, strict=True) if spelled.count(text) > 1]:
        raise InputError(f"The labels {listing(alike)} differ only in white space. Make them the same, or distinct.")
    return table.having({**table.columns, label: Cells(codes, spelled)}), classes
