"""A scorecard laid out for reading, with a name for each range, and its text for `kb show`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..conditions import listed
from ..encoding.features import Features
from ..explaining.additive import PAIR, signed
from ..support.arrays import Flags, Ints
from ..support.errors import counted
from ..support.text_table import TextTable
from .axes import Axis, NumberAxis, ValueAxis
from .card import HUNDREDTHS, Card, Term, unknown_last

LONGEST_NAME = 80
"""A longer group of values is printed as "group 1", and its values are listed under the term."""
MAX_CLASSES_ACROSS = 8
TERMS_PER_DEPTH = 10
"""The text has so many terms for each level of its `depth`."""


class TermSheet(NamedTuple):
    """One term in the user's words."""

    columns: tuple[str, ...]
    down: list[str]
    """The ranges of the first column."""
    across: list[str]
    """The ranges of the second column, or one empty name."""
    groups: dict[str, list[str]]
    """The values of each range that is named as a group."""
    points: Ints
    """Down, by across, by the classes of the sheet."""
    support: Ints
    taught: bool
    """Whether it comes from the lessons since training."""

    @property
    def title(self) -> str:
        return PAIR.join(self.columns) + (" (from lessons)" if self.taught else "")


class Sheet(NamedTuple):
    """A scorecard in the user's words. Points are whole, as they are stored, and `spell` writes them."""

    classes: tuple[str, ...]
    """The classes that have points. Of two classes only one has, and the other's are their negatives."""
    base: Ints
    terms: list[TermSheet]
    notes: list[str]
    """How to read it."""
    is_scaled: bool

    @property
    def headings(self) -> tuple[str, ...]:
        """What stands above each column of points."""
        return ("points",) if self.is_scaled else self.classes

    def spell(self, points: int, *, is_total: bool = False) -> str:
        """Return points as the card prints them: whole if it is scaled, and otherwise as log odds."""
        if not self.is_scaled:
            return signed(points / HUNDREDTHS.factor)
        return f"{points:d}" if is_total else f"{points:+d}"


def listed_ranges(term: Term) -> tuple[list[int], list[int]]:
    """Return the ranges down and across that have a line, in the order in which they are printed."""
    cells = term.cells()
    down, across = (sorted({cell[side] for cell in cells}, key=unknown_last) for side in (0, 1))
    return down, across


def term_sheet(card: Card, term: Term, features: Features, *, taught: bool) -> TermSheet:
    """Name a term's ranges, and leave out those that have neither points nor rows."""
    down, across = listed_ranges(term)
    first_axis, second_axis = card.axes[term.axes[0]], card.axes[term.axes[-1]]
    groups: dict[str, list[str]] = {}

    def name(axis: Axis, selected: Flags) -> str:
        text = _range_name(axis, selected, features)
        if len(text) <= LONGEST_NAME or not isinstance(axis, ValueAxis):
            return text
        text = f"group {len(groups) + 1}"
        groups[text] = [value or "missing" for value in axis.values_in(selected)]
        return text

    return TermSheet(
        columns=card.columns_of(term),
        down=[name(first_axis, term.down == number) for number in down],
        across=[name(second_axis, term.across == number) for number in across] if len(term.axes) == 2 else [""],
        groups=groups,
        points=term.points[np.ix_(down, across)],
        support=term.support[np.ix_(down, across)],
        taught=taught,
    )


def _range_name(axis: Axis, selected: Flags, features: Features) -> str:
    """Return a range as it reads under its column's name: `30 to < 45`, `own, rent` or `missing`."""
    if isinstance(axis, ValueAxis):
        if selected[0]:
            return "any new value"
        return ", ".join(value or "missing" for value in axis.values_in(selected)) or "none"
    condition = axis.condition(selected).spelled(features)
    if condition.relation != "between":
        return condition.phrase.removeprefix(f"{axis.column} ").removeprefix("is ")
    low, high = condition.values
    if isinstance(axis, NumberAxis) and axis.whole:
        last = features.spell(axis.column, condition.thresholds[1] - 1)
        return low if last == low else f"{low} to {last}"
    return f"{low} to < {high}"


def sheet_lines(sheet: Sheet, depth: int | None) -> Iterator[str]:
    """Yield the card as text: the first terms and the first values of a group, or with no `depth` all."""
    max_terms = None if depth is None else TERMS_PER_DEPTH * depth
    yield from sheet.notes
    if len(sheet.classes) > MAX_CLASSES_ACROSS:
        yield "Only the highest and the lowest points of a line are printed. A query for the rules gives them all."
    yield ""
    yield from _table(["", *_class_header(sheet)], [["base", *_points(sheet, sheet.base)]])
    for term in sheet.terms[:max_terms]:
        yield ""
        if len(term.columns) == 2 and len(sheet.classes) == 1:
            yield term.title
            yield from _pair_as_grid(sheet, term)
        else:
            yield from _term_as_list(sheet, term)
        for name, values in term.groups.items():
            yield f"  {name}: {', '.join(values) if depth is None else listed(values)}"
    if max_terms is not None and len(sheet.terms) > max_terms:
        yield f"... {counted(len(sheet.terms) - max_terms, 'more term')}"


def _pair_as_grid(sheet: Sheet, term: TermSheet) -> list[str]:
    lines = zip(term.down, term.points[..., 0], strict=True)
    rows = [[f"  {name}", *map(sheet.spell, points)] for name, points in lines]
    return _table(["", *term.across], rows)


def _term_as_list(sheet: Sheet, term: TermSheet) -> list[str]:
    rows = []
    for down, across in np.ndindex(term.support.shape):
        name = term.down[down]
        if len(term.columns) == 2:
            if not term.support[down, across] and not term.points[down, across].any():
                continue
            name += PAIR + term.across[across]
        rows.append([f"  {name}", *_points(sheet, term.points[down, across]), f"{term.support[down, across]:,}"])
    return _table([term.title, *_class_header(sheet), "rows"], rows)


def _class_header(sheet: Sheet) -> Sequence[str]:
    return sheet.headings if len(sheet.classes) <= MAX_CLASSES_ACROSS else ["most", "least"]


def _points(sheet: Sheet, points: Ints) -> list[str]:
    """Return the points of every class or, of many classes, the highest and the lowest."""
    if len(sheet.classes) <= MAX_CLASSES_ACROSS:
        return list(map(sheet.spell, points))
    return [f"{sheet.classes[each]} {sheet.spell(points[each])}" for each in (points.argmax(), points.argmin())]


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    return TextTable(header, rows, is_matrix=True).lines()
