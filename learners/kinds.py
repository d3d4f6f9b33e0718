"""Choosing the label column and each column's kind from the training data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .errors import InputError, UsageError, suggest
from .schema import LABEL_NAMES, Schema, spellings
from .table import Kind, Table
from .values import MISSING, NO_NUMBER, fold, quantity

TEXT_NAMES = ("text", "sentence", "utterance")
MOST_NOMINAL_NUMBERS = 12


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. It overrides what the file declares and what the cells suggest."""

    label: str | None = None
    text: Sequence[str] = ()
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()


@dataclass
class Inferred:
    schema: Schema
    ignored: dict[str, str] = field(default_factory=dict)
    """The columns that were left out, each with the reason."""
    undecided: list[str] = field(default_factory=list)
    """Columns of few whole numbers, which nobody declared: they could be nominal or numeric."""
    warnings: list[str] = field(default_factory=list)


def infer(table: Table, roles: Roles) -> Inferred:
    """Make the schema for a training table."""

    def column(name: str) -> str:
        if matches := spellings(name, table.columns):
            return matches[0]
        raise UsageError(f"{table.source} has no column {name!r}.{suggest(name, table.columns)}")

    if not table.rows:
        raise InputError(f"{table.source} has no rows to train on.")
    usual = [name for wanted in LABEL_NAMES for name in spellings(wanted, table.columns)]
    label = column(roles.label) if roles.label else table.label or (usual or [*table.columns][-1:])[0]
    told: dict[str, Kind] = dict(table.kinds)
    told |= {column(name): "text" for name in roles.text}
    told |= {column(name): "nominal" for name in roles.nominal}
    told |= {column(name): "numeric" for name in roles.numeric}
    result = Inferred(Schema({}, label), ignored={column(name): "ignored" for name in roles.ignore})
    for name, cells in table.columns.items():
        if name == label or name in result.ignored:
            continue
        values = [value for value in cells.counts() if value not in MISSING]
        numeric = bool(values) and all(quantity(v) is not None or v.lower() in NO_NUMBER for v in values)
        if name in told:
            kind = told[name]
        elif fold(name) in TEXT_NAMES or sum(" " in value for value in values) > table.rows / 2:
            kind = "text"
        elif numeric and len(values) > MOST_NOMINAL_NUMBERS:
            kind = "numeric"
        else:
            kind = "nominal"
            result.undecided += [name] * (numeric and len(values) > 2)
        result.schema.kinds[name] = kind
    if not result.schema.kinds:
        raise InputError(f"{table.source} has no column to learn from besides the label {label!r}.")
    return result
