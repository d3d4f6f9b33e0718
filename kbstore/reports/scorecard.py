"""A scorecard as HTML: bars for each range, and shaded grids for pairs and for several classes. It has no styles."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from ..learners.boosting.scorecard import Scorecard
from ..learners.boosting.sheet import Sheet, TermSheet
from ..learners.contract import Learner
from ..learners.explaining.additive import signed
from ..learners.support.arrays import Floats

RAISES, LOWERS = "#3b82d6", "#e2502d"
BAR_WIDTH, CELL_WIDTH, HEIGHT = 200, 52, 20
MOST_CLASSES = 30
"""Of more classes, a term shows those whose points it moves most."""


def scorecard_html(learner: Learner[Any]) -> str:
    """Return the escaped HTML that draws each term of a scorecard, for the body of a page; "" for another learner."""
    if not isinstance(learner, Scorecard):
        return ""
    sheet = learner.sheet()
    scale = max((float(np.abs(term.points).max()) for term in sheet.terms), default=1.0)
    notes = [*sheet.notes, "Blue raises a score and red lowers it. All terms share one scale."]
    base = _table(["", *sheet.classes], [("base", [_number(signed(points)) for points in sheet.base])])
    singles, pairs = (
        "".join(_term(sheet, term, scale) for term in sheet.terms if len(term.columns) == count) for count in (1, 2)
    )
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
    return f'{paragraphs}{base}<div class="beside">{singles}</div><div class="beside">{pairs}</div>'


def _term(sheet: Sheet, term: TermSheet, scale: float) -> str:
    rows = [_number(f"{count:,}") for count in term.support.sum(axis=1)]
    moved = np.sort(np.argsort(-np.abs(term.points).max(axis=(0, 1)), kind="stable")[:MOST_CLASSES])
    if len(term.columns) == 2:
        grids = [_grid(term, term.across, term.points[..., place], rows, scale) for place in moved]
        body = grids[0]
        if len(grids) > 1:
            names = (escape(sheet.classes[place]) for place in moved)
            folded = (f"<summary>{name}</summary>{grid}" for name, grid in zip(names, grids, strict=True))
            body = f"<details open>{'</details><details>'.join(folded)}</details>"
    elif len(sheet.classes) > 1:
        body = _grid(term, [sheet.classes[place] for place in moved], term.points[:, 0, moved], rows, scale)
    else:
        lines = zip(term.points.ravel().tolist(), rows, strict=True)
        cells = ([_bar(points, scale), _number(signed(points)), count] for points, count in lines)
        body = _table(["", "", sheet.classes[0], "rows"], zip(term.down, cells, strict=True))
    return f"<section><h2>{escape(term.title)}</h2>{body}</section>\n"


def _grid(term: TermSheet, header: Sequence[str], points: Floats, rows: Sequence[str], scale: float) -> str:
    lines = zip(points.tolist(), rows, strict=True)
    cells = ([*(_shaded(each, scale) for each in line), count] for line, count in lines)
    corner = "{} ↓  {} →".format(*term.columns) if len(term.columns) == 2 else ""
    return _table([corner, *header, "rows"], zip(term.down, cells, strict=True))


def _table(header: Sequence[str], lines: Iterable[tuple[str, Sequence[str]]]) -> str:
    """Return a table from plain names, and cells that are HTML already."""
    head = f"<th>{escape(header[0])}</th>" + "".join(f'<th class="number">{escape(name)}</th>' for name in header[1:])
    body = "".join(f"<tr><td>{escape(name)}</td>{''.join(cells)}</tr>\n" for name, cells in lines)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _number(content: str) -> str:
    return f'<td class="number">{content}</td>'


def _bar(points: float, scale: float) -> str:
    middle, length = BAR_WIDTH / 2, abs(points) / scale * BAR_WIDTH / 2
    box = f'x="{middle if points > 0 else middle - length:.1f}" y="3" width="{length:.1f}" height="{HEIGHT - 6}"'
    axis = f'<path d="M{middle} 0V{HEIGHT}" stroke="gray"/>'
    size = f'width="{BAR_WIDTH}" height="{HEIGHT}"'
    return f'<td><svg aria-hidden="true" {size}><rect {box} {_fill(points)}/>{axis}</svg></td>'


def _shaded(points: float, scale: float) -> str:
    size = f'width="{CELL_WIDTH}" height="{HEIGHT}"'
    # The square root keeps small points visible beside the largest.
    box = f'<rect {size} rx="3" {_fill(points)} fill-opacity="{0.8 * (abs(points) / scale) ** 0.5:.2f}"/>'
    text = '<text x="50%" y="50%" text-anchor="middle" dominant-baseline="central" fill="currentColor">'
    return _number(f"<svg {size}>{box}{text}{signed(points)}</text></svg>")


def _fill(points: float) -> str:
    return f'fill="{RAISES if points > 0 else LOWERS}"'
