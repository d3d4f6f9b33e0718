"""From the user's cells to their stored form, by a column's settings and a model's cleaning `steps`."""

from collections.abc import Callable, Sequence
from functools import partial

from ..tables.booleans import truth
from ..tables.cleaning import cleaner
from ..tables.column import Cells, NumberCells
from ..tables.reading_settings import ReadingSettings
from ..tables.table import Table
from ..tables.typed import day_order_of, read_column, read_date, read_duration, read_number, read_numbers, read_time
from ..tables.values import NO_NUMBER, composed, spell
from .column import Column


def cell_reader(column: Column, reading: ReadingSettings, steps: Sequence[str]) -> Callable[[str], str] | None:
    """Return the function that gives a cell of this column its stored form, or None if it has that already."""
    if column.kind == "date":
        return partial(read_date, day_order=column.date_order, keep_zone=reading.keeps_zones)
    if column.kind == "time":
        return partial(read_time, keep_zone=reading.keeps_zones)
    if column.kind == "numeric" and column.durations:
        return partial(read_duration, short_form=column.durations)
    clean = cleaner(steps, column.kind or "", cautious=reading.cleans_cautiously)
    if column.booleans:
        return partial(_respell_boolean, column.booleans, clean or str)
    if column.kind == "numeric" and column.decimal_mark:
        return lambda cell: spell(read_number(cell, column.decimal_mark))
    if column.kind == "nominal" and reading.composes_accents:
        return (lambda cell: clean(composed(cell))) if clean else composed
    return clean


def read_cells(
    table: Table, cells: Cells, name: str, column: Column, reading: ReadingSettings, steps: Sequence[str]
) -> Cells:
    """Return the stored form of a whole column of `table`. Raises `InputError` for a cell that does not fit."""
    kind = column.kind
    assert kind is not None
    table = table.having({name: cells})
    if column.kind == "numeric" and not column.booleans and not column.durations:
        return NumberCells(read_numbers(table, name, column.decimal_mark))
    if column.kind == "date" and not column.date_order:
        column = column._replace(date_order=day_order_of(cells))
    if read := cell_reader(column, reading, steps):
        cells = read_column(table, name, kind, read)
    return NumberCells(read_numbers(table.having({name: cells}), name)) if column.kind == "numeric" else cells


def _respell_boolean(pair: tuple[str, str], otherwise: Callable[[str], str], cell: str) -> str:
    if cell in pair:
        return cell
    if pair == ("0", "1") and cell.lower() in NO_NUMBER:  # In a 0/1 column, `NA` is missing, as in any numeric one.
        return ""
    said = truth(cell)
    return otherwise(cell) if said is None else pair[said]
