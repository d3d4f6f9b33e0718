"""A scorecard as HTML: each line with its points, rows and class rate, and each column's information value."""

import math
from typing import NamedTuple

import numpy as np

from ..learners.answering.card import card_of
from ..learners.answering.classifier import Classifier
from ..learners.boosting.card_statistics import LineCounts, information_values, line_counts
from ..learners.boosting.scorecard import Scorecard
from ..learners.boosting.sheet import Sheet, TermSheet
from ..learners.support.arrays import Ints
from ..learners.support.templating import macro
from ..learners.support.text_table import TextTable

MAX_CLASSES = 30
"""Where there are more classes, a term shows those to which it gives the most points."""
MAX_COLUMNS_WITHOUT_A_TERM = 100


class TermSection(NamedTuple):
    """What the page shows of one term."""

    title: str
    tables: list[TextTable]
    groups: dict[str, list[str]]
    unlisted_rows: int
    """How many instances are in none of its ranges."""


def scorecard_html(classifier: Classifier) -> str:
    """Return the escaped HTML that draws each term of a scorecard, for the body of a page; "" for another learner."""
    sheet, learner = card_of(classifier), classifier.learner
    if sheet is None or not isinstance(learner, Scorecard):
        return ""
    scale = max((float(np.abs(term.points).max()) for term in sheet.terms), default=0.0) or 1.0
    base = TextTable(["", *sheet.headings], [["base", *map(sheet.spell, sheet.base)]], is_matrix=True)
    singles: list[TermSection] = []
    pairs: list[TermSection] = []
    for term, counts in zip(sheet.terms, line_counts(learner), strict=True):
        is_pair = len(term.columns) == 2
        tables = _pair_tables(sheet, term, counts, scale) if is_pair else [_single_table(sheet, term, counts, scale)]
        section = TermSection(term.title, tables, term.groups, len(learner.data) - int(counts.rows.sum()))
        (pairs if is_pair else singles).append(section)
    values = _information_table(sheet, learner)
    return macro(__package__, "scorecard.html", "card")(
        sheet.notes, base, singles, pairs, values, classifier.schema.weight
    )


def _information_table(sheet: Sheet, learner: Scorecard) -> TextTable:
    values = information_values(learner)
    left_out = {each.column for each in [each for each in values if not each.has_term][MAX_COLUMNS_WITHOUT_A_TERM:]}
    rows = [
        [each.column, *(f"{value:.3f}" for value in each.values[:MAX_CLASSES]), "yes" if each.has_term else "no"]
        for each in values
        if each.column not in left_out
    ]
    headings = ["information value"] if len(sheet.classes) == 1 else sheet.classes[:MAX_CLASSES]
    return TextTable(["column", *headings, "has a term"], rows, "Information values", len(values), is_matrix=True)


def _single_table(sheet: Sheet, term: TermSheet, counts: LineCounts, scale: float) -> TextTable:
    """Return the term of one column: a bar for each range, or with several classes a shaded cell for each class."""
    shown = _classes_shown(term)
    header = ["", *(sheet.headings[number] for number in shown), "rows"]
    header += [f"rate of {sheet.classes[number]}" for number in shown]
    if len(sheet.classes) > 1:
        points = _shaded(sheet, term.points[:, 0, shown], scale)
    else:
        bar = macro(__package__, "scorecard.html", "bar")
        points = [[bar(each, scale), sheet.spell(each)] for each in term.points.ravel().tolist()]
        header.insert(1, "")
    rows = [
        [name, *points[line], f"{counts.rows[line, 0]:,}", *map(_rate, counts.rates[line, 0, shown])]
        for line, name in enumerate(term.down)
    ]
    return TextTable(header, rows, is_matrix=True)


def _pair_tables(sheet: Sheet, term: TermSheet, counts: LineCounts, scale: float) -> list[TextTable]:
    """Return the term of two columns, as a shaded grid for each class, with rates and rows under the points."""
    header = ["{} ↓  {} →".format(*term.columns), *term.across]
    cell = macro(__package__, "scorecard.html", "pair_cell")
    tables = []
    for number in _classes_shown(term):
        points = _shaded(sheet, term.points[..., number], scale)
        rows = [[name] for name in term.down]
        for down, across in np.ndindex(term.support.shape):
            rate = _rate(counts.rates[down, across, number])
            is_line = term.support[down, across] or term.points[down, across].any()
            rows[down].append(cell(points[down][across], rate, counts.rows[down, across]) if is_line else "")
        tables.append(TextTable(header, rows, sheet.classes[number], is_matrix=True))
    return tables


def _classes_shown(term: TermSheet) -> list[int]:
    largest_points = np.abs(term.points).max(axis=(0, 1))
    return sorted(np.argsort(-largest_points, kind="stable")[:MAX_CLASSES].tolist())


def _shaded(sheet: Sheet, points: Ints, scale: float) -> list[list[str]]:
    shaded = macro(__package__, "scorecard.html", "shaded")
    return [[shaded(sheet.spell(cell), cell, scale) for cell in row] for row in points.tolist()]


def _rate(share: float) -> str:
    return "" if math.isnan(share) else f"{share:.1%}"
