"""Inferring one column's kind: from the user's options, else the file, else the last training, else its cells."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, cast

from ..support.errors import InputError
from ..support.options import option
from ..tables.dates import (
    ANY_ORDER,
    DATE_ORDERS,
    DAY_FIRST,
    DAY_ORDERS,
    MONTH_FIRST,
    YEAR_FIRST,
    date_readings,
    may_be_year_first,
    orders_shown,
    time_reading,
)
from ..tables.table import Kind, Table
from ..tables.values import INFINITIES, fold, number, quantity
from .class_evidence import MOSTLY, Classes, ClassEvidence
from .column import KIND_OPTIONS
from .names import TEXT_NAMES
from .profile import FEW_NUMBERS, FEWEST_ID_ROWS, MEASURE, Profile
from .roles import ORDER_OPTIONS, Roles

CODES = "codes: held-out rows follow the numbers and not their order"
QUANTITIES = "whole numbers"


@dataclass(frozen=True)
class InferredKind:
    """A column's kind, with the evidence as a phrase for the user, and where it came from."""

    kind: Kind
    evidence: str = ""
    source: Literal["user", "file", "earlier", "cells"] = "cells"
    is_id: bool = False
    """Set where the column should be left out. `kind` is then what it would be if it were kept."""
    may_be_group: bool = False
    """Whether each value has a few rows that mostly share a class, as a customer's do, but a product's too."""


def infer_kind(column: Profile, table: Table, roles: Roles, classes: Classes) -> InferredKind:
    """Return the kind of a column of `table`. `roles` must be resolved."""
    name, settings = column.name, roles[column.name]
    for kind in KIND_OPTIONS:
        if kind in settings.options:
            return InferredKind("time" if kind == "date" and column.holds_times() else kind, "as asked", "user")
    if name in table.kinds:
        return InferredKind(table.kinds[name], "as the file declares", "file")
    formatted = name in table.decimal_marks and column.whole_numbers is not None  # `$1` is no code and no id.
    found = InferredKind("numeric", "formatted numbers") if formatted else _from_cells(column, classes)
    inferred = _as_before(column, found, settings.previous)
    needs_order = not settings.options.keys().isdisjoint(ORDER_OPTIONS)
    if needs_order and (column.booleans or column.numbers is not None) and inferred.kind != "date":
        return InferredKind("numeric", "as it needs an order", "user")
    is_wanted = needs_order or "use" in settings.options
    return replace(inferred, is_id=False, may_be_group=False) if is_wanted else inferred


def _from_cells(column: Profile, classes: Classes) -> InferredKind:
    if fold(column.name) in TEXT_NAMES:
        return InferredKind("text", "by its name")
    if column.booleans:
        return InferredKind("nominal", "a boolean")
    if column.holds_dates():
        return InferredKind("date")
    if column.durations and not all(map(time_reading, column.values)):
        return InferredKind("numeric", "durations")
    if column.holds_times():
        return InferredKind("time", "of day")
    if column.holds_fractions:
        return InferredKind("numeric", "measurements")
    if column.numbers is None and column.holds_prose():
        return InferredKind("text", "varied phrases")
    if column.numbers is None and not column.hints.id and column.holds_coded_strings():
        return InferredKind("text", "short strings that share parts")
    return _from_held_out_rows(column, classes)


def _from_held_out_rows(column: Profile, classes: Classes) -> InferredKind:
    """Tell codes, quantities and ids apart. A name or a look counts only where held-out rows show nothing."""
    can_tell = column.repeats or (column.numbers is not None and column.distinct > FEW_NUMBERS)
    evidence = classes.evidence(column.ranks) if can_tell else ClassEvidence()
    if column.numbers is None:
        found = InferredKind("nominal", "categories")
    elif evidence.suggests_codes and column.distinct <= 0.6 * column.filled:
        found = InferredKind("nominal", CODES)
    elif evidence.is_ordered and not column.follows_row_order():
        return InferredKind("numeric", QUANTITIES)
    elif column.hints.code:
        found = InferredKind("nominal", "numbers that are named as codes")
    else:
        found = InferredKind("numeric", QUANTITIES)
    if column.filled < FEWEST_ID_ROWS or column.distinct <= FEW_NUMBERS:
        return found
    if not column.repeats:
        return replace(found, is_id=column.looks_like_row_ids())
    # A column that bears on the class is left out only if it names people, each of whom has a class.
    fixes_class = evidence.agreement > MOSTLY and found.kind == "nominal"
    is_id = column.looks_like_group_ids() and (not evidence.agreement or (fixes_class and column.names_people()))
    return replace(found, is_id=is_id, may_be_group=fixes_class and column.has_few_rows_a_value())


def _as_before(column: Profile, found: InferredKind, previous: str | None) -> InferredKind:
    """Return the kind that the last training gave the column, if its cells still fit that; otherwise `found`."""
    if not previous:
        return found
    if previous == "group":
        return replace(found, source="earlier", is_id=True)
    kind = "date" if previous in DATE_ORDERS else previous
    if kind == "boolean":
        kind, fits = "nominal", column.booleans is not None
    elif kind == "numeric":
        fits = column.numbers is not None or column.booleans is not None or bool(column.durations)
    elif kind == "nominal" and (found.kind != "nominal" or (found.is_id and not column.repeats)):
        fits = not column.holds_fractions and column.distinct <= max(FEW_NUMBERS, column.filled / 4)
    else:
        fits = kind in ("text", "set", found.kind)
    if column.filled and not fits:
        return found
    return InferredKind(cast(Kind, kind), found.evidence if kind == found.kind else "as before", "earlier")


def day_order(column: Profile, table: Table, roles: Roles) -> str:
    """Return the order of day and month in a date column. Raises `InputError` if it matters and nothing decides it."""
    name = column.name
    if declared := roles[name].options.get("date") or table.day_orders.get(name):
        return declared
    previous = roles[name].previous
    if previous == YEAR_FIRST:
        return YEAR_FIRST
    if previous not in DAY_ORDERS and may_be_year_first(column.counts):
        raise InputError(
            f"{_cell_location(column, table, max(column.sample))}, whose dates may begin with the year. "
            f"Pass {_date_option(name, YEAR_FIRST)}, or else {DAY_FIRST} or {MONTH_FIRST}."
        )
    readings = {value: date_readings(value) or {} for value in column.counts}
    shown = orders_shown(readings.values())
    if len(shown) == 1:
        return shown.pop()
    if shown:
        day, month = (min(v for v, by_order in readings.items() if list(by_order) == [order]) for order in DAY_ORDERS)
        raise InputError(
            f"{_cell_location(column, table, day)}, with the day first, but "
            f"{table.place(column.cells.first(month))} has {month!r}. Write all its dates one way."
        )
    if previous in DAY_ORDERS:
        return str(previous)
    if doubtful := [value for value, by_order in readings.items() if len(set(by_order.values())) > 1]:
        raise InputError(
            f"{_cell_location(column, table, min(doubtful))}, and no date there shows whether the day or the month "
            f"comes first. Pass {_date_option(name, DAY_FIRST)} or {_date_option(name, MONTH_FIRST)}."
        )
    return ANY_ORDER


def _date_option(name: str, order: str) -> str:
    flag = option("date", f"{name}={order}")
    return flag if flag.startswith("--") else option("date", {name: order})


def check_dates(column: Profile, table: Table, kind: Kind, order: str = ANY_ORDER) -> list[str]:
    """Return a warning about impossible dates. Raises `InputError` for a cell that is no date or time."""
    read = partial(date_readings, order=order) if kind == "date" else time_reading
    invalid = {value: by_order for value in column.values if not (by_order := read(value))}
    if words := [value for value, by_order in invalid.items() if by_order is None]:
        advice = f"Write a {kind}, leave it empty, or pass {option('nominal', column.name)}."
        raise InputError(f"{_cell_location(column, table, min(words))}, among {kind}s. {advice}")
    if not invalid:
        return []
    return [f"{_cell_location(column, table, min(invalid))}. No such day exists, so it counts as missing."]


def check_stray_words(column: Profile, table: Table) -> list[str]:
    """Return a warning where a few cells, or a unit, keep a column from being numeric.

    If the other cells are fractions, which cannot be category codes, it raises `InputError` instead.
    """
    if column.numbers is not None or column.distinct <= FEW_NUMBERS:
        return []
    words = [value for value in column.values if value.lower() not in INFINITIES and number(value) is None]
    if len(set(map(len, column.sample))) == 1 and len(column.sample[0]) > 3 and all(map(str.isalnum, column.sample)):
        return []  # These are codes, such as the zip codes `01002` and `010xx`.
    if not words or not (5 * len(words) <= column.distinct or all(map(MEASURE.fullmatch, words))):
        return []
    problem, keep = _cell_location(column, table, min(words)), option("nominal", column.name)
    fractions = sum(not (quantity(value) or 0.0).is_integer() for value in column.counts)
    if 10 * len(words) <= fractions:
        raise InputError(f"{problem}, among numbers. Write a number, leave it empty, or pass {keep}.")
    return [f"{problem}, so that column is not read as numeric. Correct it, or confirm with {keep}."]


def _cell_location(column: Profile, table: Table, value: str) -> str:
    return f"{table.where(column.cells.first(value))} has {value!r} in the column {column.name!r}"
