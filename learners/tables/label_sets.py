"""A set of labels as one cell.

The stored form is a sorted JSON list, so equal sets are equal cells. Whatever hashes, compares or logs a row's label
therefore handles a set of labels too.
"""

import ast
import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ..support.errors import InputError
from .values import composed, spell

NO_LABELS = "[]"
_WHOLE_NUMBERS = re.compile(r"\[[0-9,\s]*\]")
_ARRAY_ITEM = r"""(?:"(?:[^"\\]|\\.)*"|[^\s{},"'][^\s{},"]*)"""
_POSTGRESQL_ARRAY = re.compile(rf"\{{(?:{_ARRAY_ITEM}(?:, ?{_ARRAY_ITEM})*)?\}}")
_as_json = json.JSONEncoder(ensure_ascii=False).encode  # On each text, it is quicker than `json.dumps` on their list.
Label = str | list[str]
"""The label of an answer: a class, or with several labels a row, a sorted list of them."""
GivenLabel = str | tuple[str, ...]
"""A label as a caller gave it: a text, which may join several, or a collection."""


def cell_of(labels: Iterable[str]) -> str:
    """Return the stored form of a set of labels.

    >>> cell_of(["login", "billing", "login"])
    '["billing", "login"]'
    """
    return f"[{', '.join(map(_as_json, sorted(set(labels))))}]"


@lru_cache(maxsize=1 << 16)
def labels_of(cell: str) -> tuple[str, ...]:
    """Return the labels of a cell that is in the stored form. Any other text is one label."""
    listed = listed_in_text(cell)
    return (cell,) if listed is None else tuple(listed)


def listed_in_value(value: object) -> list[str] | None:
    """Return the labels in a list, tuple, set or array, or in Label Studio's `{"choices": [...]}`; otherwise None.

    Raises `InputError` if an item is itself a collection.
    """
    if isinstance(value, Mapping):
        return listed_in_value(value["choices"]) if value.keys() == {"choices"} else None
    if isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", None) == 1:
        assert isinstance(value, Iterable)
        return [composed(label) for label in map(spell, value) if label]
    return None


def listed_in_text(cell: str, *, unquoted: bool = False) -> list[str] | None:
    """Return the labels in a list that is written as JSON, Python or numpy writes it; None for any other text.

    An interval, such as `[10, 20]`, names one class, so the items must be quoted. With `unquoted`, a list of whole
    numbers and a PostgreSQL array, such as `{a,"b c"}`, count too.

    >>> [listed_in_text(cell) for cell in ('["a", "b"]', "['a' 'b']", '{"choices": ["a"]}', "[]", "[10, 20]", "a")]
    [['a', 'b'], ['a', 'b'], ['a'], [], None, None]
    """
    if unquoted and _WHOLE_NUMBERS.fullmatch(cell):
        return cell[1:-1].replace(",", " ").split()
    if unquoted and _POSTGRESQL_ARRAY.fullmatch(cell):
        items = [item for item in re.findall(_ARRAY_ITEM, cell) if item != "NULL"]
        return listed_in_value([re.sub(r'\\(.)|"', r"\1", item) for item in items])
    if not cell.startswith(("[", "{")) or not (cell == NO_LABELS or "'" in cell or '"' in cell):
        return None
    try:
        try:
            value = json.loads(cell)
        except ValueError:
            value = ast.literal_eval(cell.replace("' '", "', '").replace("'\n '", "', '"))
        return listed_in_value(value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, InputError):
        return None


def split_labels(cell: str, separator: str) -> list[str]:
    """Return the labels in a list, or in a cell that joins them by line breaks or by `separator`, if there is one.

    >>> split_labels("billing # login#", "#"), split_labels('["a#b"]', "#"), split_labels("a#b", "")
    (['billing', 'login'], ['a#b'], ['a#b'])
    """
    if (listed := listed_in_text(cell, unquoted=True)) is not None:
        return listed
    parts = (cell.replace(separator, "\n") if separator else cell).splitlines()
    return [composed(label) for part in parts if (label := part.strip())]


def given_label(value: object) -> GivenLabel:
    """Return a label, or a collection of labels, that a caller gave."""
    listed = listed_in_value(value)
    return spell(value) if listed is None else tuple(listed)


def label_text(label: Label | None, otherwise: str = "") -> str:
    """Return an answer's label as text, or `otherwise` for an abstention. A set is written in its stored form."""
    if label is None:
        return otherwise
    return label if isinstance(label, str) else cell_of(label)
