"""The pictures of the HTML reports, as inline SVG. `page.css` colours them."""

import math
import unicodedata
from collections.abc import Sequence
from html import escape

from ..learners.answering.evaluation import Bin, Confusion, Evaluation, Separation
from ..learners.support.errors import shortened

MOST_CLASSES = 200
MOST_CURVES = 6
SIDE = 300
LONGEST_LABEL = 28
NO_ANSWER = "(no answer)"


def confusion_matrix(result: Evaluation) -> str:
    """Draw true classes down and answers across. Of very many classes, it shows those with the most wrong rows."""
    scores = sorted(result.classes, key=lambda each: (2 * each.right - each.rows - each.answers, each.label))
    shown = {each.label: each for each in scores[:MOST_CLASSES]}
    labels = _confused_together(sorted(shown), result.confusions)
    columns: list[str | None] = [*labels, None] if result.abstained else [*labels]
    place = {label: number for number, label in enumerate(columns)}
    side = max(min(720 // len(columns), 72), 10)
    font = min(side - 1, 14)
    upright = max(_width(label or NO_ANSWER, font) for label in columns) < side - 4
    left = max(_width(label, font) for label in labels) + 34
    top = 34 + (font if upright else max(_width(label or NO_ANSWER, font) for label in columns))
    width, height = side * len(columns), side * len(labels)
    parts = [
        _text(width / 2, 14 - top, "answer", "middle axis"),
        _text(14 - left, height / 2, "true class", "middle axis", turned=True),
        f'<path class="grid" d="{_grid(width, height, side)}"/>',
    ]
    for number, label in enumerate(columns):
        middle, name = (number + 0.5) * side, _short(label or NO_ANSWER)
        parts.append(_text(middle, -12, name, "middle") if upright else _text(middle, -6, name, turned=True))
        if label is not None:
            parts.append(_text(-6, middle, name, "end"))
    diagonal = [Confusion(each.label, each.label, each.right) for each in shown.values() if each.right]
    for label, answer, rows in diagonal + result.confusions:
        if label in place and answer in place:
            x, y, share = place[answer] * side, place[label] * side, rows / shown[label].rows
            tip = escape(f"{label} → {answer or NO_ANSWER}: {rows:,} of {shown[label].rows:,}")
            # The square root keeps one wrong row in a hundred visible.
            box = f'x="{x}" y="{y}" width="{side}" height="{side}" fill-opacity="{0.15 + 0.6 * share**0.5:.2f}"'
            parts.append(f'<g><title>{tip}</title><rect class="{"right" if label == answer else "wrong"}" {box}/>')
            if _width(str(rows), font) <= side:
                parts.append(_text(x + side / 2, y + side / 2, str(rows), "middle"))
            parts.append("</g>")
    return _svg("Confusion matrix", (-left, -top, left + width + 2, top + height + 2), parts, font)


def calibration_plot(bins: Sequence[Bin]) -> str:
    """Draw accuracy against confidence. A dot's area grows with its rows."""
    most = max(each.rows for each in bins)
    parts = [_line([(0, 0), (1, 1)], "ideal")]
    for rows, confidence, accuracy in bins:
        dot = f'cx="{SIDE * confidence:.1f}" cy="{SIDE * (1 - accuracy):.1f}" r="{3 + 8 * math.sqrt(rows / most):.1f}"'
        tip = f"{rows:,} at {confidence:.1%} confidence: {accuracy:.1%} right"
        parts.append(f'<circle class="right" fill-opacity="0.7" {dot}><title>{tip}</title></circle>')
    return _unit_square("Calibration plot", "confidence", "accuracy", parts)


def roc_plot(classes: Sequence[Separation]) -> str:
    """Draw each class's recall against its false alarms."""
    lines = [[(0.0, 0.0), *((point.false_alarms, point.recall) for point in each.curve)] for each in classes]
    parts = [_line([(0, 0), (1, 1)], "ideal"), *_series(classes, lines)]
    return _unit_square("ROC curve", "false positive rate", "recall", parts)


def precision_recall_plot(classes: Sequence[Separation]) -> str:
    """Draw each class's precision against its recall, in steps, so that the area is the average precision."""
    lines = []
    for each in classes:
        starts = [0.0, *(point.recall for point in each.curve)]
        steps = zip(starts, each.curve, strict=False)
        lines.append([(x, point.precision) for start, point in steps for x in (start, point.recall)])
    shares = [each.curve[-1].precision for each in classes]
    chance = [_line([(0, share), (1, share)], f"ideal series{number}") for number, share in enumerate(shares)]
    return _unit_square("Precision-recall curve", "recall", "precision", [*chance, *_series(classes, lines)])


def gains_plot(classes: Sequence[Separation]) -> str:
    """Draw the share of each class that is found against the share of all rows that is looked at."""
    lines = [[(0.0, 0.0), *((point.flagged, point.recall) for point in each.curve)] for each in classes]
    parts = [_line([(0, 0), (1, 1)], "ideal"), *_series(classes, lines)]
    return _unit_square("Gains chart", "share of rows taken", "share of the class found", parts)


def interval_bar(accuracy: float, interval: tuple[float, float], scale: tuple[float, float]) -> str:
    """Draw an accuracy and its interval, on a scale that the rows of a table share."""
    low, middle, high = (160 * (x - scale[0]) / (scale[1] - scale[0]) for x in (interval[0], accuracy, interval[1]))
    parts = [f'<path class="range" d="M{low:.1f} 0H{high:.1f}"/><circle class="right" cx="{middle:.1f}" r="4"/>']
    return _svg("95% interval", (-5, -6, 170, 12), parts, 12)


def _unit_square(name: str, across: str, up: str, content: list[str]) -> str:
    """Return a chart whose two axes run from 0 to 100%."""
    parts = [
        f'<path class="grid" d="{_grid(SIDE, SIDE, SIDE // 5)}"/>',
        _text(SIDE / 2, SIDE + 40, across, "middle axis"),
        _text(-52, SIDE / 2, up, "middle axis", turned=True),
    ]
    for step in range(6):
        parts.append(_text(SIDE * step / 5, SIDE + 18, f"{step / 5:.0%}", "middle"))
        parts.append(_text(-10, SIDE - SIDE * step / 5, f"{step / 5:.0%}", "end"))
    return _svg(name, (-64, -16, SIDE + 86, SIDE + 68), parts + content, 13)


def _series(classes: Sequence[Separation], lines: Sequence[Sequence[tuple[float, float]]]) -> list[str]:
    return [
        f"<g><title>{escape(each.label)}</title>{_line(line, f'curve series{number}')}</g>"
        for number, (each, line) in enumerate(zip(classes, lines, strict=True))
    ]


def _line(points: Sequence[tuple[float, float]], style: str) -> str:
    path = "L".join(f"{SIDE * x:.1f} {SIDE * (1 - y):.1f}" for x, y in points)
    return f'<path class="{style}" d="M{path}"/>'


def _confused_together(labels: list[str], confusions: Sequence[Confusion]) -> list[str]:
    """Order many classes so that those which are confused lie side by side. A few stay in their order."""
    if len(labels) <= 12:
        return labels
    groups = {label: [label] for label in labels}
    for label, answer, _ in confusions:
        if label in groups and answer in groups and groups[label] is not groups[answer]:
            joined = groups[label] + groups[answer]
            groups.update(dict.fromkeys(joined, joined))
    leaders = [group for label, group in groups.items() if group[0] == label]
    return [label for group in sorted(leaders, key=len, reverse=True) for label in group]


def _short(label: str) -> str:
    return shortened(label, LONGEST_LABEL)


def _width(label: str, font: int) -> int:
    """Return about how many pixels a label takes."""
    ems = (1.0 if unicodedata.east_asian_width(c) in "WF" else 0.8 if c.isupper() else 0.62 for c in _short(label))
    return math.ceil(font * sum(ems))


def _grid(width: int, height: int, step: int) -> str:
    across = (f"M0 {y}H{width}" for y in range(0, height + 1, step))
    return "".join([*across, *(f"M{x} 0V{height}" for x in range(0, width + 1, step))])


def _text(x: float, y: float, text: str, style: str = "", *, turned: bool = False) -> str:
    place = f"translate({x:g} {y:g})" + (" rotate(-90)" if turned else "")
    return f'<text class="{style}" transform="{place}">{escape(text)}</text>'


def _svg(name: str, box: tuple[int, int, int, int], parts: list[str], font: int) -> str:
    size = f'viewBox="{" ".join(map(str, box))}" width="{box[2]}" height="{box[3]}" font-size="{font}"'
    return f'<svg role="img" aria-label="{name}" {size}>{"".join(parts)}</svg>'
