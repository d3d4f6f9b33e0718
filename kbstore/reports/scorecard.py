"""A scorecard as HTML: bars for each range, and shaded grids for pairs and for several classes."""

import numpy as np

from ..learners.answering.card import card_of
from ..learners.answering.classifier import Classifier
from ..learners.boosting.sheet import Sheet, TermSheet
from ..learners.support.arrays import Ints
from ..learners.support.templating import macro
from ..learners.support.text_table import TextTable

MAX_CLASSES = 30
"""Where there are more classes, a term shows those to which it gives the most points."""


def scorecard_html(classifier: Classifier) -> str:
    """Return the escaped HTML that draws each term of a scorecard, for the body of a page; "" for another learner."""
    sheet = card_of(classifier)
    if sheet is None:
        return ""
    scale = max((float(np.abs(term.points).max()) for term in sheet.terms), default=1.0)
    base = TextTable(["", *sheet.headings], [["base", *map(sheet.spell, sheet.base)]], is_matrix=True)
    singles = [(term.title, [_single_table(sheet, term, scale)]) for term in sheet.terms if len(term.columns) == 1]
    pairs = [(term.title, _pair_tables(sheet, term, scale)) for term in sheet.terms if len(term.columns) == 2]
    return macro(__package__, "scorecard.html", "card")(sheet.notes, base, singles, pairs)


def _single_table(sheet: Sheet, term: TermSheet, scale: float) -> TextTable:
    """Return the term of one column: a bar for each range, or with several classes a shaded cell for each class."""
    if len(sheet.classes) > 1:
        shown = _classes_shown(term)
        header = ["", *(sheet.classes[number] for number in shown), "rows"]
        return TextTable(header, _shaded_rows(sheet, term, term.points[:, 0, shown], scale), is_matrix=True)
    bar = macro(__package__, "scorecard.html", "bar")
    rows = [
        [name, bar(points, scale), sheet.spell(points), f"{support:,}"]
        for name, points, support in zip(term.down, term.points.ravel().tolist(), term.support.ravel(), strict=True)
    ]
    return TextTable(["", "", sheet.headings[0], "rows"], rows, is_matrix=True)


def _pair_tables(sheet: Sheet, term: TermSheet, scale: float) -> list[TextTable]:
    """Return the term of two columns, as a shaded grid for each class."""
    down, across = term.columns
    header = [f"{down} ↓  {across} →", *term.across, "rows"]
    return [
        TextTable(
            header, _shaded_rows(sheet, term, term.points[..., number], scale), sheet.headings[number], is_matrix=True
        )
        for number in _classes_shown(term)
    ]


def _classes_shown(term: TermSheet) -> list[int]:
    largest_points = np.abs(term.points).max(axis=(0, 1))
    return sorted(np.argsort(-largest_points, kind="stable")[:MAX_CLASSES].tolist())


def _shaded_rows(sheet: Sheet, term: TermSheet, points: Ints, scale: float) -> list[list[str]]:
    shaded = macro(__package__, "scorecard.html", "shaded")
    return [
        [name, *(shaded(sheet.spell(cell), cell, scale) for cell in row), f"{support:,}"]
        for name, row, support in zip(term.down, points.tolist(), term.support.sum(axis=1), strict=True)
    ]
