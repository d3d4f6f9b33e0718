"""The charts of the HTML reports, as points and cells. `templates/charts.html` draws them as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..learners.answering.answers import NO_ANSWER
from ..learners.answering.cut_offs import CutOffs
from ..learners.answering.evaluation import Bin, Confusion, Evaluation, Separation
from ..learners.support.errors import shortened
from ..learners.support.text_table import display_width

MAX_CLASSES = 200
MAX_CURVES = 6
MAX_LABEL_LENGTH = 28
AXIS_TITLE_PIXELS = 34
AXIS_ENDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0)


class Line(NamedTuple):
    """A line through some (x, y) points. `style` names its CSS classes."""

    points: Sequence[tuple[float, float]]
    style: str
    tooltip: str = ""


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    tooltip: str


class Plot(NamedTuple):
    """A chart whose two axes run from 0 to 1."""

    name: str
    x_title: str
    y_title: str
    lines: Sequence[Line]
    dots: Sequence[Dot] = ()
    top: float = 1.0
    """The share that the end of both axes stands for."""


class MatrixCell(NamedTuple):
    """A cell of a confusion matrix. `text` is its count, or empty where that does not fit."""

    row: int
    column: int
    opacity: float
    text: str
    tooltip: str


class ConfusionMatrix(NamedTuple):
    """True classes down, and answers across. Sizes are in pixels."""

    classes: list[str]
    answers: list[str]
    cells: list[MatrixCell]
    cell_size: int
    font_size: int
    left_margin: int
    top_margin: int
    rotate_answers: bool


DIAGONAL = Line([(0, 0), (1, 1)], "ideal")


def calibration_plot(bins: Sequence[Bin]) -> Plot:
    """Plot accuracy against confidence. A dot's area grows with its rows."""
    most_rows = max(each.rows for each in bins)
    dots = []
    for rows, confidence, accuracy in bins:
        tooltip = f"{rows:,} at {confidence:.1%} confidence: {accuracy:.1%} right"
        dots.append(Dot(confidence, accuracy, radius=3 + 8 * math.sqrt(rows / most_rows), tooltip=tooltip))
    return Plot("Calibration plot", "confidence", "accuracy", [DIAGONAL], dots)


def rate_plot(cut_offs: CutOffs) -> Plot:
    """Plot each band's observed rate against its mean probability. The axes end just above the highest of them."""
    highest = max(max(band.predicted, band.observed) for band in cut_offs.bands)
    top = next(each for each in AXIS_ENDS if each >= highest - 1e-9)
    dots = []
    for band in cut_offs.bands:
        tooltip = f"{band.rows:,} rows: {band.predicted:.1%} predicted, {band.observed:.1%} observed"
        dots.append(Dot(band.predicted / top, band.observed / top, radius=5, tooltip=tooltip))
    return Plot("Predicted against observed rates", "predicted rate", "observed rate", [DIAGONAL], dots, top)


def classes_to_plot(evaluation: Evaluation) -> list[Separation]:
    """Return the classes that get a curve: the rarer of two, or else those with the lowest average precision."""
    if len(evaluation.separations) <= 2:
        return evaluation.separations[:1]
    return sorted(evaluation.separations, key=lambda each: (each.average_precision, each.label))[:MAX_CURVES]


def roc_plot(classes: Sequence[Separation]) -> Plot:
    """Plot each class's recall against its false positive rate."""
    lines = [DIAGONAL]
    for number, each in enumerate(classes):
        points = [(point.false_positive_rate, point.recall) for point in each.curve]
        lines.append(Line([(0, 0), *points], f"curve series{number}", each.label))
    return Plot("ROC curve", "false positive rate", "recall", lines)


def precision_recall_plot(classes: Sequence[Separation]) -> Plot:
    """Plot each class's precision against its recall, in steps, so that the area is the average precision."""
    lines = []
    for number, each in enumerate(classes):
        prevalence = each.curve[-1].precision
        lines.append(Line([(0, prevalence), (1, prevalence)], f"ideal series{number}"))
        steps, previous_recall = [], 0.0
        for point in each.curve:
            steps += [(previous_recall, point.precision), (point.recall, point.precision)]
            previous_recall = point.recall
        lines.append(Line(steps, f"curve series{number}", each.label))
    return Plot("Precision-recall curve", "recall", "precision", lines)


def gains_plot(classes: Sequence[Separation]) -> Plot:
    """Plot the share of each class that is found against the share of all rows that is looked at."""
    lines = [DIAGONAL]
    for number, each in enumerate(classes):
        points = [(point.flagged, point.recall) for point in each.curve]
        lines.append(Line([(0, 0), *points], f"curve series{number}", each.label))
    return Plot("Gains chart", "share of rows taken", "share of the class found", lines)


def confusion_matrix(evaluation: Evaluation) -> ConfusionMatrix:
    """Lay out the confusion matrix. Of very many classes, it has those that are part of the most errors."""
    by_errors = sorted(evaluation.classes, key=lambda each: (2 * each.right - each.rows - each.answers, each.label))
    scores = {each.label: each for each in by_errors[:MAX_CLASSES]}
    classes = _confused_side_by_side(sorted(scores), evaluation.confusions)
    answers: list[str | None] = [*classes, None] if evaluation.abstained else [*classes]
    position = {label: number for number, label in enumerate(answers)}
    cell_size = max(min(720 // len(answers), 72), 10)
    font_size = min(cell_size - 1, 14)

    cells = []
    diagonal = [Confusion(each.label, each.label, each.right) for each in scores.values() if each.right]
    for label, answer, rows in diagonal + evaluation.confusions:
        if label in position and answer in position:
            class_rows = scores[label].rows
            # The square root keeps one wrong row in a hundred visible.
            opacity = 0.15 + 0.6 * math.sqrt(rows / class_rows)
            text = str(rows) if _text_pixels(str(rows), font_size) <= cell_size else ""
            tooltip = f"{label} → {answer or NO_ANSWER}: {rows:,} of {class_rows:,}"
            cells.append(MatrixCell(position[label], position[answer], opacity, text, tooltip))

    answer_names = [shortened(label or NO_ANSWER, MAX_LABEL_LENGTH) for label in answers]
    class_names = answer_names[: len(classes)]
    widest_answer = max(_text_pixels(name, font_size) for name in answer_names)
    rotate_answers = widest_answer >= cell_size - 4
    return ConfusionMatrix(
        classes=class_names,
        answers=answer_names,
        cells=cells,
        cell_size=cell_size,
        font_size=font_size,
        left_margin=AXIS_TITLE_PIXELS + max(_text_pixels(name, font_size) for name in class_names),
        top_margin=AXIS_TITLE_PIXELS + (widest_answer if rotate_answers else font_size),
        rotate_answers=rotate_answers,
    )


def _confused_side_by_side(labels: list[str], confusions: Sequence[Confusion]) -> list[str]:
    """Order many classes so that those which are confused lie side by side. A few stay in their order."""
    if len(labels) <= 12:
        return labels
    group_of = {label: [label] for label in labels}
    for label, answer, _ in confusions:
        if label in group_of and answer in group_of and group_of[label] is not group_of[answer]:
            joined = group_of[label] + group_of[answer]
            group_of.update(dict.fromkeys(joined, joined))
    groups = [group for label, group in group_of.items() if group[0] == label]
    return [label for group in sorted(groups, key=len, reverse=True) for label in group]


def _text_pixels(text: str, font_size: int) -> int:
    """Estimate the width of a text, since the browser's font is not known."""
    ems = 0.0
    for character in text:
        if display_width(character) == 2:
            ems += 1.0
        else:
            ems += 0.8 if character.isupper() else 0.62
    return math.ceil(font_size * ems)
