"""Several labels a row as scikit-learn's `y`: a matrix of zeros and ones, or a collection of labels for each row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .learners.support.arrays import Flags
from .learners.tables.column import Cells
from .learners.tables.label_sets import cell_of, listed_in_value
from .learners.tables.values import spell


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
