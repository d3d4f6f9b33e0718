"""A card laid out for reading, and its lines for `kb show`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..explaining.additive import PAIR, signed
from ..support.arrays import Floats, Ints
from ..support.errors import counted, shortened
from .card import UNIT, Card, Term

LONGEST_NAME = 80
MOST_CLASSES_ACROSS = 8


class TermSheet(NamedTuple):
    """One term in the user's words."""

    columns: tuple[str, ...]
    down: list[str]
    """The ranges of the first column."""
    across: list[str]
    """The ranges of the second column, or one empty name."""
    points: Floats
    """Down, by across, by the classes of the sheet."""
    support: Ints
    importance: float
    taught: bool
    """Whether it comes from the lessons since training."""

    @property
    def title(self) -> str:
        return PAIR.join(self.columns) + (" (from lessons)" if self.taught else "")


class Sheet(NamedTuple):
    """A scorecard in the user's words. Points are log odds."""

    classes: tuple[str, ...]
    """The classes that have points. Of two classes only one has, and the other's are their negatives."""
    base: Floats
    terms: list[TermSheet]
    notes: list[str]
    """How to read it."""


def term_sheet(card: Card, term: Term, features: Features, *, taught: bool) -> TermSheet:
    """Name a term's ranges, and leave out those that have neither points nor rows."""
    cells = term.cells()
    down, across = (sorted({cell[side] for cell in cells}, key=lambda each: (each == 0, each)) for side in (0, 1))
    names = [
        [card.axes[axis].range_name(ranges == each, features) for each in shown]
        for axis, ranges, shown in zip(term.axes, (term.down, term.across), (down, across), strict=False)
    ]
    columns, shown = tuple(card.axes[axis].column for axis in term.axes), np.ix_(down, across)
    points, support = term.points[shown] / UNIT, term.support[shown]
    return TermSheet(columns, names[0], [*names, [""]][1], points, support, term.importance, taught)


def sheet_lines(sheet: Sheet, most_terms: int | None) -> Iterator[str]:
    """Yield the card as text: the first `most_terms` terms, or all."""
    yield from sheet.notes
    yield ""
    yield from _table(["", *_class_header(sheet)], [["base", *_points(sheet, sheet.base)]])
    for term in sheet.terms[:most_terms]:
        yield ""
        if len(term.columns) == 2 and len(sheet.classes) == 1:
            rows = [
                [f"  {name}", *map(signed, line)] for name, line in zip(term.down, term.points[..., 0], strict=True)
            ]
            yield term.title
            yield from _table(["", *term.across], rows)
            continue
        rows = []
        for down, across in np.ndindex(term.support.shape):
            name = PAIR.join(filter(None, [term.down[down], term.across[across]]))
            rows.append([f"  {name}", *_points(sheet, term.points[down, across]), f"{term.support[down, across]:,}"])
        yield from _table([term.title, *_class_header(sheet), "rows"], rows)
    if most_terms is not None and len(sheet.terms) > most_terms:
        yield f"... {counted(len(sheet.terms) - most_terms, 'more term')}"


def _class_header(sheet: Sheet) -> Sequence[str]:
    return sheet.classes if len(sheet.classes) <= MOST_CLASSES_ACROSS else ["most", "least"]


def _points(sheet: Sheet, points: Floats) -> list[str]:
    """Return the points of every class or, of many classes, the highest and the lowest."""
    if len(sheet.classes) <= MOST_CLASSES_ACROSS:
        return list(map(signed, points))
    return [f"{sheet.classes[place]} {signed(points[place])}" for place in (points.argmax(), points.argmin())]


def _table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    lines = [[shortened(cell, LONGEST_NAME) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
