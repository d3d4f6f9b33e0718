"""Answers as a pandas frame, with the types that the caller's own frames have. kb itself holds every cell as text."""

import sys
from collections.abc import Mapping
from typing import Any

from ..columns.names import spellings
from ..tables.booleans import truth
from ..tables.values import number, spell

LABEL_TYPES = {"i": "integer", "u": "integer", "f": "float", "b": "boolean"}
"""The types that a label keeps, by the `kind` of a numpy or pandas dtype."""


def as_pandas(data: Any) -> Any:
    """Return `data` if it is a pandas frame or series, and otherwise None. It does not import pandas."""
    pandas = sys.modules.get("pandas")
    return data if pandas and isinstance(data, pandas.DataFrame | pandas.Series) else None


def label_type_in(data: Any, label: str) -> str | None:
    """Return which of `LABEL_TYPES` a pandas frame's label column has: "" for another, None with no such column."""
    column = _column_of(as_pandas(data), label)
    if column is None:
        return None
    dtype = getattr(column.dtype, "categories", column).dtype
    return LABEL_TYPES.get(dtype.kind, "")


def with_callers_types(answers: Any, source: Any, kept: Mapping[str, str], labels: list[str], label_type: str) -> Any:
    """Give the frame of `answers` the types of the pandas input `source`, which may be None, and return it.

    `kept` has the name in `source` of each kept column of `answers`, and `labels` are the columns that hold classes.
    """
    for name, given in kept.items():
        if (column := _column_of(source, given)) is not None:
            answers[name] = column.array
    for name in labels if label_type else ():
        typed = {label: _typed(label, label_type) for label in answers[name].dropna().unique()}
        column = answers[name].astype(object).map(typed)
        # Where there is no answer, a plain integer column would turn into floats.
        answers[name] = column.convert_dtypes() if column.hasnans and label_type != "float" else column
    return answers


def _typed(label: str, label_type: str) -> object:
    """Return a class as a value of that type. One that is not, such as a class that only a rule gives, stays text."""
    if label_type == "boolean":
        return label if (said := truth(label)) is None else said
    if label_type == "integer" and label.removeprefix("-").isdecimal():
        return int(label)
    return label if (value := number(label)) is None else value


def _column_of(frame: Any, name: str) -> Any:
    """Return a column of a pandas frame or a level of its index, in whatever case it is spelled; or None."""
    if not hasattr(frame, "columns"):
        return None
    columns = {spell(each): place for place, each in enumerate(frame.columns) if not isinstance(each, tuple)}
    if found := spellings(name, columns):
        return frame.iloc[:, columns[found[0]]]
    levels = {spell(each): each for each in frame.index.names if each is not None}
    found = spellings(name, levels)
    return frame.index.get_level_values(levels[found[0]]) if found else None
