"""Finding where a table starts among a file's first rows, and whether it starts with a header."""

import logging
import re
from typing import Literal

from ..learners.encoding.schema import Schema
from ..learners.tables.values import MISSING, NO_NUMBER, fold, number, numbers
from .request import ReadRequest

log = logging.getLogger("kbstore")
MOST_TITLE_ROWS = 30
MIGHT_BE_DATA = "The first row of %s is read as its header. If it is data, pass --no-header."
_BY_POSITION = re.compile(r"c\d+")


def may_start_with_data(request: ReadRequest) -> bool:
    """Whether the first row is expected to be data, and not a header or a title."""
    return request.header is False or (not request.header and bool(request.schema and is_positional(request.schema)))


def is_positional(schema: Schema) -> bool:
    """Whether the model was trained on a file with no header."""
    return all(map(_BY_POSITION.fullmatch, [*schema.kinds, schema.label]))


def below_titles(rows: list[list[str]], top: int, request: ReadRequest) -> int:
    """The first row of the table.

    A title is a lone cell, a comment, or a short row that an empty row sets apart or that a familiar header follows.
    """
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2]
    for at in range(top, min(top + MOST_TITLE_ROWS, len(rows))):
        row, rest = rows[at], filled[at + 1 : at + MOST_TITLE_ROWS]
        familiar = len(request.familiar.intersection(map(fold, row)))
        if not filled[at]:
            continue
        if familiar and (request.sole or filled[at] > 1):
            return at
        lone = filled[at] == 1 and max(rest, default=0) > 1 and (usual > 1 or len(row) > 1 or len(rows) < 4)
        gap = rest.index(0) if 0 in rest else len(rest)
        after = next((rows[at + 1 + step] for step in range(gap, len(rest)) if rest[step]), [])
        apart = gap < 5 and bool(after) and max([filled[at], *rest[:gap]]) < sum(map(bool, after))
        announced = gap < 5 and len(request.familiar.intersection(map(fold, after))) > 1
        spanning = gap > 0 and filled[at] < rest[0] and len(request.familiar.intersection(map(fold, rows[at + 1]))) > 0
        alone = [[fold(request.sole)]] if request.sole else []
        announced |= any([*map(fold, filter(None, each))] in alone for each in rows[at + 1 : at + 3])
        if not (lone or apart or announced or spanning or (row[0].startswith("#") and filled[at] != usual)):
            return at
    return top


def is_header(first: list[str], below: list[list[str]], source: str, request: ReadRequest) -> tuple[bool, bool]:
    """Whether the first row names the columns, and whether later rows may yet cast doubt on that."""
    if request.header is not None:
        return request.header, False
    if request.schema:
        return not is_positional(request.schema) or all(map(_BY_POSITION.fullmatch, first)), False
    below = [row for row in below if len(row) >= len(first) and row != first]
    signs = [_sign(cell, [row[at] for row in below], request) for at, cell in enumerate(first) if cell not in MISSING]
    mostly_data = 2 * signs.count("data") > len(signs) or "sentence" in signs
    counting = len(first) > 2 and first == [str(at) for at in range(len(first))]  # As pandas writes an array.
    if mostly_data and "name" not in signs and signs[-1] != "rare" and not counting:
        log.warning(
            "%s seems to have no header, so its first row is data and its columns are c1 to c%d. "
            "Pass --no-header to confirm that, or --header.",
            *(source, len(first)),
        )
        return False, False
    untested = "name" not in signs and 0 < len(below) == len({row[-1] for row in below})  # No label recurs at all.
    if mostly_data or untested:
        log.warning(MIGHT_BE_DATA, source)
    return True, not (mostly_data or untested) and "name" not in signs


def _sign(cell: str, column: list[str], request: ReadRequest) -> Literal["data", "sentence", "name", "rare", "none"]:
    """What a cell of the first row looks like, given the cells below it."""
    values = set(column) - MISSING
    parsed = zip(values, numbers(list(values)), strict=True)
    numeric = bool(values) and all(each is not None or value.lower() in NO_NUMBER for value, each in parsed)
    if cell in values or ((numeric or not values) and number(cell) is not None):
        return "data"
    if fold(cell) in request.familiar and not _BY_POSITION.fullmatch(cell):
        return "name"
    if numeric:
        return "none" if cell.lower() in NO_NUMBER else "name"
    if values and 10 * len(values) <= len(column):
        return "rare"
    sentences = 2 * sum(" " in value for value in values) > len(values)
    return "sentence" if sentences and cell.count(" ") > 1 else "none"
