"""The label column: which it is, suspicious classes, and labels that another file format spells differently."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain

from ..support.options import option
from ..tables.booleans import truth
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.values import composed, fold, loosely, quantity
from .names import LABEL_NAMES
from .profile import FEW_NUMBERS, Profile
from .roles import Roles, label_among

_WRITTEN_BOOLEANS = {"true", "false", "1", "0", "t", "f", "wahr", "falsch"}


def choose_label(table: Table, roles: Roles) -> str | None:
    """Return the label column by `label_among`, unless the table is a few classes followed by their texts."""
    label = label_among(table.columns, roles, table.label, table.unused)
    named = [name for name in table.columns if name not in table.unused]
    by_position = not (roles.label or table.label or fold(label or "") in LABEL_NAMES or any(roles.mentions()))
    if by_position and len(named) == 2 and label == named[1]:
        first, last = (Profile(name, table.columns[name]) for name in named)
        if 1 < first.distinct <= first.filled / 2 and first.distinct < last.distinct / 1.5 and last.holds_prose():
            return first.name
    return label


def respell_labels(labels: Cells, classes: Collection[str]) -> Cells:
    """Return `labels` with each one spelled as the class that another file format would have made of it.

    `True` is `true`, and `1.0` is `1`, unless either side holds both spellings and so means two classes. Where
    both sides hold nothing but booleans, `true` is also `1`, `t` and `WAHR`, as databases and spreadsheets write it.
    """
    if labels.occurring.issubset(classes):
        return labels
    booleans = all(loosely(label) in _WRITTEN_BOOLEANS for label in chain(classes, labels.occurring))
    normal_form = truth if booleans else _normal_form
    known, given = _grouped(classes, normal_form), _grouped(labels.occurring, normal_form)
    renamed = {own[0]: known[key][0] for key, own in given.items() if len(own) == 1 == len(known.get(key, ()))}
    return labels.map(lambda label: renamed.get(label, label))


def _normal_form(label: str) -> str:
    """Formats differ in writing `1.0` or `1`, but none turns `1.1` into `1.10`."""
    value = quantity(label)
    by_format = label.lower() in ("true", "false") or (value is not None and value.is_integer())
    return loosely(label) if by_format else composed(label)


def _grouped(labels: Iterable[str], key: Callable[[str], object]) -> dict[object, list[str]]:
    groups: dict[object, list[str]] = {}
    for label in labels:
        groups.setdefault(key(label), []).append(label)
    return groups


def near_duplicates(name: str, values: Iterable[str]) -> list[str]:
    """Return a warning where a column's values differ only in case or in how a number is written."""
    alike: dict[str, set[str]] = {}
    for value in values:
        alike.setdefault(loosely(value), set()).add(composed(value))
    groups = [sorted(group) for group in alike.values() if len(group) > 1]
    if not groups:
        return []
    return [f"The column {name!r} holds {' and '.join(map(repr, min(groups)[:3]))}, which stay different values."]


def check_labels(table: Table, label: str, *, chosen: bool) -> list[str]:
    """Return warnings about suspicious classes, and about an unlikely column unless the user has `chosen` it."""
    column = Profile(label, table.columns[label])
    classes = set(column.counts)
    warnings = near_duplicates(label, classes)
    if chosen:
        return warnings
    if len(classes) > FEW_NUMBERS and (column.numbers is not None or column.holds_prose()):
        warnings.append(
            f"The label column {label!r} holds {'text' if column.numbers is None else 'numbers'}, and each of its "
            f"{len(classes):,} values is a class. If another column is the label, name it with {option('label')}."
        )
    return warnings
