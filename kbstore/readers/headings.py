"""Headers that are more than one row of distinct names, as surveys, reports and issue trackers export them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from ..learners.support.errors import InputError, listing
from ..learners.support.options import option
from ..learners.tables.column import Cells
from ..learners.tables.dates import date_readings
from ..learners.tables.formatted_numbers import number_readings
from ..learners.tables.values import NO_NUMBER, fold, number
from .label_lists import with_lists_as_cells
from .request import ReadRequest

MAX_EXTRA_ROWS = 3
MIN_DATA_ROWS = 3
VALUE_SEPARATOR = ", "
Look = Literal["data", "word among numbers", "gap among numbers", "new value", "unclear"]


def count_extra_header_rows(header: list[str], below: list[list[str]], request: ReadRequest) -> int:
    """Return how many of the rows under a header are more headings, such as a survey's questions or a row of units."""
    width = len(below[0]) if below else 0
    data = [row for row in below[MAX_EXTRA_ROWS:] if len(row) == width and any(row)]
    if len(data) < MIN_DATA_ROWS:
        return 0
    columns = list(zip(*data, strict=True))
    for count, row in enumerate(below[:MAX_EXTRA_ROWS]):
        if count == 0 and _is_row_of_tick_boxes(header, row, columns, request):
            continue
        if len(row) != width or not _holds_headings(row, columns, request):
            return count
    return MAX_EXTRA_ROWS


def _holds_headings(row: list[str], columns: list[tuple[str, ...]], request: ReadRequest) -> bool:
    """Whether two cells or more stand out from their columns, and hardly any looks like data."""
    looks: Counter[str] = Counter()
    for cell, column in zip(row, columns, strict=True):
        looks[_looks_like(cell, column)] += 1
        if 4 * looks["data"] > len(row):
            return False
    if request.to_answer and not looks["word among numbers"]:  # It could be a case, and each must get its answer.
        return False
    words = looks["word among numbers"] + looks["new value"]
    return words >= max(1, 3 * looks["data"]) and words + looks["gap among numbers"] >= 2


def _is_row_of_tick_boxes(
    header: list[str], row: list[str], columns: list[tuple[str, ...]], request: ReadRequest
) -> bool:
    """Whether a row names the header's tick boxes, and is not a respondent who ticked them all."""
    looks = set(map(_looks_like, row, columns))
    if "data" in looks or not _names_tick_boxes(header, row, columns):
        return False
    if request.schema:
        return not request.expected_names.isdisjoint(map(fold, set(with_subheadings(header, row)) - set(header)))
    return "new value" in looks or "word among numbers" in looks


def _names_tick_boxes(header: list[str], second: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether each heading that spans columns is a question, whose cells are empty or repeat those of `second`."""
    used = [at for at, (cell, column) in enumerate(zip(second, columns, strict=False)) if cell or any(column)]
    unnamed = {at for at in used if 0 < at < len(header) and not header[at]}
    boxes = unnamed | {at - 1 for at in unnamed}
    return bool(boxes) and all(second[at] and set(columns[at]) <= {second[at], ""} for at in boxes)


def _looks_like(cell: str, column: tuple[str, ...]) -> Look:
    values = {value for value in column if value.lower() not in NO_NUMBER}
    if values == {cell} and "" in column:  # A survey's tick box repeats its heading where it is ticked.
        return "unclear"
    if cell in values or _is_measurement(cell):
        return "data"
    if not values or (cell and cell.lower() in NO_NUMBER):
        return "unclear"
    if all(map(_is_measurement, values)):
        if cell:
            return "word among numbers"
        return "gap among numbers" if all(column) else "unclear"
    return "new value" if cell and 1 < len(values) <= len(column) / 5 else "unclear"


def _is_measurement(cell: str) -> bool:
    return number(cell) is not None or bool(number_readings(cell) or date_readings(cell))


def names_groups(first: list[str], second: list[str], data: list[list[str]]) -> bool:
    """Whether the first of two header rows only spans groups of columns, which the second names one by one."""
    if _names_tick_boxes(first, second, list(zip(*(row for row in data if len(row) == len(second)), strict=True))):
        return False
    spans = any(not cell or cell == before for before, cell in pairwise(first))
    return spans and len(first) <= len(second) == len(set(filter(None, second)))


def with_subheadings(header: list[str], second: list[str]) -> list[str]:
    """Name each column that has no heading by the last one before it and its own cell in the second row."""
    names, spanning = [], ""
    for heading, subheading in zip(header, second + [""] * len(header), strict=False):
        spanning = heading or spanning
        names.append(heading or (subheading and f"{spanning} {subheading}".strip()))
    return names


class RepeatedHeadings:
    """The columns of a file that share a heading. They become one column of several values, or else are numbered."""

    def __init__(self, names: list[str], sample: list[list[str]], source: str, request: ReadRequest) -> None:
        """Raises `InputError` where it is unclear which of two columns is the label, or a model's input."""
        places = defaultdict(list)
        for at, name in enumerate(names):
            places[name].append(at)
        self.names = list(names)
        """A name of its own for each column."""
        self.joined: dict[str, list[str]] = {}
        """For each column of several values, the `names` of its parts."""
        self.notes: list[str] = []
        self.request = request
        self.label = label = request.label(names)
        for name, repeats in places.items():
            if len(repeats) == 1:
                continue
            numbered = (each for n in range(2, 2 * len(names) + 2) if (each := f"{name} ({n})") not in places)
            for at in repeats[1:]:
                self.names[at] = next(numbered)
            parts = [self.names[at] for at in repeats]
            was_numbered = bool(request.schema) and fold(parts[1]) in request.expected_names
            note = f"{source} has {len(repeats)} columns named {name!r}."
            if name == label and not request.schema and fold(name) not in request.known_names:
                raise InputError(f"{note} Name the label column with {option('label')}.")
            if not was_numbered and (not request.needs(name) or _hold_one_list(repeats, sample, name, request)):
                self.joined[name] = parts
                if request.needs(name):
                    self.notes.append(f"{note} They are read as one column of several values.")
            elif name == label or (request.schema and not was_numbered and all(request.schema.layout)):
                raise InputError(
                    f"{source} has two columns named {name!r}. Rename one. If the first row is data, pass --no-header."
                )
            else:
                self.notes.append(f"{note} They are numbered: {listing(parts)}.")

    def join(self, columns: dict[str, Cells], where: Callable[[int], str]) -> None:
        """Replace the parts of each column of several values by that column. The label column gets lists."""
        for name, parts in self.joined.items():
            rows = zip(columns[name].tolist(), *(columns.pop(part).tolist() for part in parts[1:]), strict=True)
            values = [list(filter(None, row)) for row in rows]
            if fold(name) == fold(self.label or ""):
                columns[name] = Cells.of(with_lists_as_cells(values, self.request, where))
            else:
                columns[name] = Cells.of(map(VALUE_SEPARATOR.join, values))


def _hold_one_list(places: list[int], sample: list[list[str]], name: str, request: ReadRequest) -> bool:
    """Whether columns with one heading hold one list: they are adjacent, and each row fills them from the left."""
    if places[-1] - places[0] >= len(places):
        return False
    if request.schema and fold(name) in map(fold, request.schema.named("text")):
        return True
    rows = [row[places[0] : places[-1] + 1] for row in sample]
    filled = [list(map(bool, row)) for row in rows]
    are_numbers = all(number(cell) is not None for row in rows for cell in row if cell) and any(map(any, filled))
    return not are_numbers and not all(map(all, filled)) and all(row == sorted(row, reverse=True) for row in filled)
