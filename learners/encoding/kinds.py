"""Deciding what one column is: by the user's word, the file's, the last training's, or else its cells."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, cast

from ..support.errors import InputError
from ..support.options import option
from ..tables.column import Cells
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
from ..tables.values import INFINITIES, NO_NUMBER, fold, number, quantity
from .column_names import TEXT_NAMES
from .profile import FEW_NUMBERS, MEASURE, Profile
from .roles import Roles


@dataclass(frozen=True)
class Verdict:
    """A column's kind, and the evidence for it, as a phrase."""

    kind: Kind
    evidence: str = ""
    source: Literal["user", "file", "earlier", "cells"] = "cells"
    id_role: Literal["id", "group", None] = None
    """Set where the column should be left out. `kind` is then what it would be if it were kept."""


def judge(column: Profile, table: Table, roles: Roles, labels: Cells) -> Verdict:
    """Return the verdict on a column of `table`. `roles` must be resolved."""
    name = column.name
    told: dict[Kind, bool] = {
        "text": name in roles.text,
        "nominal": name in roles.nominal,
        "numeric": name in roles.numeric,
        "date": name in roles.dates,
    }
    for kind, is_told in told.items():
        if is_told:
            return Verdict("time" if kind == "date" and column.holds_times() else kind, "as asked", "user")
    if name in table.kinds:
        return Verdict(table.kinds[name], "as the file declares", "file")
    formatted = name in table.decimal_marks and column.whole_numbers is not None  # `$1` is no code and no id.
    found = Verdict("numeric", "formatted numbers") if formatted else _from_cells(column, labels)
    verdict = _as_before(column, found, roles.settled.get(name))
    if name in roles.monotone and (column.booleans or column.numbers is not None) and verdict.kind != "date":
        return Verdict("numeric", "as it is monotone", "user")
    return replace(verdict, id_role=None) if name in roles.use or name in roles.monotone else verdict


def _from_cells(column: Profile, labels: Cells) -> Verdict:
    if fold(column.name) in TEXT_NAMES:
        return Verdict("text", "by its name")
    if column.booleans:
        return Verdict("nominal", "a boolean")
    if column.holds_dates():
        return Verdict("date")
    if column.holds_times():
        return Verdict("time", "of day")
    if column.holds_fractions:
        return Verdict("numeric", "measurements")
    repeating = column.is_repeating_id()
    if column.numbers is None:
        if column.holds_prose() and not (repeating and column.is_named_code() and column.holds_names()):
            return Verdict("text", "varied phrases")
        if not column.hints.id and column.holds_coded_strings():
            return Verdict("text", "short strings that share parts")
        verdict = Verdict("nominal", "categories")
    elif column.is_named_code():
        verdict = Verdict("nominal", "numbers that are named as codes")
    else:
        verdict = Verdict("numeric", "whole numbers")
    if column.is_id(labels):
        return replace(verdict, id_role="id")
    return replace(verdict, id_role="group") if repeating else verdict


def _as_before(column: Profile, found: Verdict, settled: str | None) -> Verdict:
    """Return what the last training took the column for, if its cells still fit that; otherwise `found`."""
    if settled == "group" or (settled == "id" and 2 * column.distinct > column.filled and found.kind != "text"):
        return replace(found, source="earlier", id_role="group" if settled == "group" else "id")
    if settled in (None, "id"):
        return found
    kind = "date" if settled in DATE_ORDERS else "nominal" if settled == "boolean" else settled
    if not column.filled:
        fits = True
    elif settled == "boolean":
        fits = column.booleans is not None
    elif kind == "numeric":
        fits = column.numbers is not None or column.booleans is not None
    elif kind == "nominal":
        outgrown = found.kind != "nominal" or found.id_role == "id"
        fits = not (outgrown and (column.holds_fractions or column.distinct > max(FEW_NUMBERS, column.filled / 4)))
    else:
        fits = kind in ("text", "set") or kind == found.kind
    if not fits:
        return found
    return Verdict(cast(Kind, kind), found.evidence if kind == found.kind else "as before", "earlier")


def day_order(column: Profile, table: Table, roles: Roles) -> str:
    """Return the order of day and month in a date column. Raises `InputError` if it matters and nothing settles it."""
    name = column.name
    if told := roles.dates.get(name) or table.day_orders.get(name):
        return told
    settled = roles.settled.get(name)
    if settled == YEAR_FIRST:
        return YEAR_FIRST
    if settled not in DAY_ORDERS and may_be_year_first(column.counts):
        raise InputError(
            f"{_found(column, table, max(column.sample))}, whose dates may begin with the year. "
            f"Pass {_date_option(name, YEAR_FIRST)}, or else {DAY_FIRST} or {MONTH_FIRST}."
        )
    readings = {value: date_readings(value) or {} for value in column.counts}
    shown = orders_shown(readings.values())
    if len(shown) == 1:
        return shown.pop()
    if shown:
        day, month = (min(v for v, ways in readings.items() if list(ways) == [order]) for order in DAY_ORDERS)
        raise InputError(
            f"{table.where(column.cells.first(day))} has {day!r} in the column {name!r}, with the day first, but "
            f"{table.place(column.cells.first(month))} has {month!r}. Write all its dates one way."
        )
    if settled in DAY_ORDERS:
        return str(settled)
    if doubtful := [value for value, ways in readings.items() if len(set(ways.values())) > 1]:
        value = min(doubtful)
        raise InputError(
            f"{table.where(column.cells.first(value))} has {value!r} in the column {name!r}, and no date there shows "
            f"whether the day or the month comes first. Pass {_date_option(name, DAY_FIRST)} or "
            f"{_date_option(name, MONTH_FIRST)}."
        )
    return ANY_ORDER


def _date_option(name: str, order: str) -> str:
    flag = option("date", f"{name}={order}")
    return flag if flag.startswith("--") else option("date", {name: order})


def check_dates(column: Profile, table: Table, kind: Kind, order: str = ANY_ORDER) -> list[str]:
    """Return a warning of days that the calendar lacks. Raises `InputError` for a cell that is no date or time."""
    read = partial(date_readings, order=order) if kind == "date" else time_reading
    odd = {value: ways for value in column.counts if value.lower() not in NO_NUMBER and not (ways := read(value))}
    if words := [value for value, ways in odd.items() if ways is None]:
        advice = f"Write a {kind}, leave it empty, or pass {option('nominal', column.name)}."
        raise InputError(f"{_found(column, table, min(words))}, among {kind}s. {advice}")
    return [f"{_found(column, table, min(odd))}. No such day exists, so it counts as missing."] if odd else []


def check_stray_words(column: Profile, table: Table) -> list[str]:
    """Return a warning where a few cells, or a unit, keep a column from being numeric.

    Among fractions, which cannot be codes, it raises `InputError`.
    """
    if column.numbers is not None or column.distinct <= FEW_NUMBERS:
        return []
    words = [value for value in column.counts if value.lower() not in _NUMBER_WORDS and number(value) is None]
    if not words or not (5 * len(words) <= column.distinct or all(map(MEASURE.fullmatch, words))):
        return []
    fault, keep = _found(column, table, min(words)), option("nominal", column.name)
    fractions = sum(not (quantity(value) or 0.0).is_integer() for value in column.counts)
    if 10 * len(words) <= fractions:
        raise InputError(f"{fault}, among numbers. Write a number, leave it empty, or pass {keep}.")
    return [f"{fault}, so that column is not read as numeric. Correct it, or confirm with {keep}."]


_NUMBER_WORDS = NO_NUMBER.union(INFINITIES)


def _found(column: Profile, table: Table, value: str) -> str:
    return f"{table.where(column.cells.first(value))} has {value!r} in the column {column.name!r}"
