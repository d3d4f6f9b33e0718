"""The pictures of the HTML reports, as inline SVG. `page.css` colours them."""

import math
import unicodedata
from collections.abc import Sequence
from html import escape

from ..learners.answering.evaluation import Bin, Confusion, Evaluation
from ..learners.support.errors import shortened

MOST_CLASSES = 200
LONGEST_LABEL = 28
NO_ANSWER = "(no answer)"


def confusion_matrix(result: Evaluation) -> str:
    """True classes down and answers across. Of very many classes, it shows those with the most wrong rows."""
    scores = sorted(result.classes, key=lambda each: (2 * each.right - each.rows - each.answers, each.label))
    shown = {each.label: each for each in scores[:MOST_CLASSES]}
    labels = _neighbourly(sorted(shown), result.confusions)
    columns: list[str | None] = [*labels, *[None] * (result.abstained > 0)]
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
        parts += [_text(-6, middle, name, "end")] * (label is not None)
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
    """Accuracy against confidence. A dot's area grows with its rows."""
    side, most = 300, max(each.rows for each in bins)
    parts = [
        f'<path class="grid" d="{_grid(side, side, side // 5)}"/><path class="ideal" d="M0 {side}L{side} 0"/>',
        _text(side / 2, side + 40, "confidence", "middle axis"),
        _text(-52, side / 2, "accuracy", "middle axis", turned=True),
    ]
    for step in range(6):
        parts.append(_text(side * step / 5, side + 18, f"{step / 5:.0%}", "middle"))
        parts.append(_text(-10, side - side * step / 5, f"{step / 5:.0%}", "end"))
    for rows, confidence, accuracy in bins:
        dot = f'cx="{side * confidence:.1f}" cy="{side * (1 - accuracy):.1f}" r="{3 + 8 * math.sqrt(rows / most):.1f}"'
        tip = f"{rows:,} at {confidence:.1%} confidence: {accuracy:.1%} right"
        parts.append(f'<circle class="right" fill-opacity="0.7" {dot}><title>{tip}</title></circle>')
    return _svg("Calibration plot", (-64, -16, side + 86, side + 68), parts, 13)


def interval_bar(accuracy: float, interval: tuple[float, float], scale: tuple[float, float]) -> str:
    """An accuracy and its interval, on a scale that the rows of a table share."""
    low, middle, high = (160 * (x - scale[0]) / (scale[1] - scale[0]) for x in (interval[0], accuracy, interval[1]))
    parts = [f'<path class="range" d="M{low:.1f} 0H{high:.1f}"/><circle class="right" cx="{middle:.1f}" r="4"/>']
    return _svg("95% interval", (-5, -6, 170, 12), parts, 12)


def _neighbourly(labels: list[str], confusions: Sequence[Confusion]) -> list[str]:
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
    """About how many pixels a label takes."""
    ems = (1.0 if unicodedata.east_asian_width(c) in "WF" else 0.8 if c.isupper() else 0.62 for c in _short(label))
    return math.ceil(font * sum(ems))


def _grid(width: int, height: int, step: int) -> str:
    across = (f"M0 {y}H{width}" for y in range(0, height + 1, step))
    return "".join([*across, *(f"M{x} 0V{height}" for x in range(0, width + 1, step))])


def _text(x: float, y: float, text: str, style: str = "", *, turned: bool = False) -> str:
    place = f"translate({x:g} {y:g})" + " rotate(-90)" * turned
    return f'<text class="{style}" transform="{place}">{escape(text)}</text>'


def _svg(name: str, box: tuple[int, int, int, int], parts: list[str], font: int) -> str:
    size = f'viewBox="{" ".join(map(str, box))}" width="{box[2]}" height="{box[3]}" font-size="{font}"'
    return f'<svg role="img" aria-label="{name}" {size}>{"".join(parts)}</svg>'
