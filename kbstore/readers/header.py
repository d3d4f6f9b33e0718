"""Finding where a table starts among a file's first rows, and whether it starts with a header."""

import logging
import re
from typing import Literal

from ..learners.columns.schema import Schema
from ..learners.tables.values import MISSING, NO_NUMBER, fold, number, numbers
from .request import ReadRequest

log = logging.getLogger("kbstore")
MAX_TITLE_ROWS = 30
MIGHT_BE_DATA = "The first row of %s is read as its header. If it is data, pass --no-header."
_BY_POSITION = re.compile(r"c\d+")


def may_start_with_data(request: ReadRequest) -> bool:
    """Whether the first row is expected to be data, and not a header or a title."""
    return request.header is False or (not request.header and bool(request.schema and is_positional(request.schema)))


def is_positional(schema: Schema) -> bool:
    """Whether the model was trained on a file with no header."""
    return all(map(_BY_POSITION.fullmatch, [*schema.kinds, schema.label]))


def first_row_after_titles(rows: list[list[str]], top: int, request: ReadRequest) -> int:
    """Return the first row of the table, at or after the row `top`.

    A title is a lone cell, a comment, or a short row that an empty row sets apart or that a known header follows.
    """

    def count_known_names(row: list[str]) -> int:
        return len(request.known_names.intersection(map(fold, row)))

    def holds_only_the_input_name(row: list[str]) -> bool:
        return bool(request.only_input) and [fold(cell) for cell in row if cell] == [fold(request.only_input or "")]

    widths = [sum(map(bool, row)) for row in rows]  # Empty cells do not count.
    median_width = sorted(filter(None, widths))[sum(map(bool, widths)) // 2]
    for at in range(top, min(top + MAX_TITLE_ROWS, len(rows))):
        row, width, widths_below = rows[at], widths[at], widths[at + 1 : at + MAX_TITLE_ROWS]
        if not width:
            continue
        if count_known_names(row) and (request.only_input or width > 1):
            return at
        # The gap is the next empty row.
        to_gap = widths_below.index(0) if 0 in widths_below else len(widths_below)
        after_gap = next((rows[at + 1 + step] for step in range(to_gap, len(widths_below)) if widths_below[step]), [])
        table_is_wide = median_width > 1 or len(row) > 1 or len(rows) < 4
        is_title = (
            (width == 1 and max(widths_below, default=0) > 1 and table_is_wide)
            or (to_gap < 5 and max([width, *widths_below[:to_gap]]) < sum(map(bool, after_gap)))
            or (to_gap < 5 and count_known_names(after_gap) > 1)
            or (to_gap > 0 and width < widths_below[0] and count_known_names(rows[at + 1]) > 0)
            or any(map(holds_only_the_input_name, rows[at + 1 : at + 3]))
        )
        is_comment = row[0].startswith("#") and width != median_width
        if not (is_title or is_comment):
            return at
    return top


def is_header(first: list[str], below: list[list[str]], source: str, request: ReadRequest) -> tuple[bool, bool]:
    """Whether the first row names the columns, and whether later rows may yet cast doubt on that."""
    if request.header is not None:
        return request.header, False
    if request.schema:
        return not is_positional(request.schema) or all(map(_BY_POSITION.fullmatch, first)), False
    below = [row for row in below if len(row) >= len(first) and row != first]
    looks = [
        _looks_like(cell, [row[at] for row in below], request) for at, cell in enumerate(first) if cell not in MISSING
    ]
    mostly_data = 2 * looks.count("data") > len(looks) or "sentence" in looks
    is_numbering = len(first) > 2 and first == [str(at) for at in range(len(first))]  # As pandas writes an array.
    if mostly_data and "name" not in looks and looks[-1] != "rare" and not is_numbering:
        log.warning(
            "%s seems to have no header, so its first row is data and its columns are c1 to c%d. "
            "Pass --no-header to confirm that, or --header.",
            *(source, len(first)),
        )
        return False, False
    labels_are_distinct = "name" not in looks and 0 < len(below) == len({row[-1] for row in below})
    if mostly_data or labels_are_distinct:
        log.warning(MIGHT_BE_DATA, source)
    return True, not (mostly_data or labels_are_distinct) and "name" not in looks


def _looks_like(
    cell: str, column: list[str], request: ReadRequest
) -> Literal["data", "sentence", "name", "rare", "none"]:
    """Return what a cell of the first row looks like, given the cells below it.

    `rare` is a value that a column of few distinct values never has again. `none` means that nothing can be told.
    """
    values = set(column) - MISSING
    parsed = zip(values, numbers(list(values)), strict=True)
    numeric = bool(values) and all(each is not None or value.lower() in NO_NUMBER for value, each in parsed)
    if cell in values or ((numeric or not values) and number(cell) is not None):
        return "data"
    if fold(cell) in request.known_names and not _BY_POSITION.fullmatch(cell):
        return "name"
    if numeric:
        return "none" if cell.lower() in NO_NUMBER else "name"
    if values and 10 * len(values) <= len(column):
        return "rare"
    sentences = 2 * sum(" " in value for value in values) > len(values)
    return "sentence" if sentences and cell.count(" ") > 1 else "none"
