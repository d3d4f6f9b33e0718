"""What `auto` and `compare` can afford. Work is counted in nominal seconds, so that every machine decides alike."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from ...contract import Learner
from ...encoding.dataset import Dataset
from ...statistics import row_width
from ...support.options import option
from ..registry import LEARNERS

SAMPLE_CELLS = 120_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 1000, 3000
MAX_SAMPLED_CLASSES = 40
"""The first round uses the rows of at most so many classes, so that its work does not grow with their number."""
TRAINING_SECONDS, SECONDS_PER_CELL = 30.0, 3e-6
"""`auto` allows its finalists this much training together, or on a large table this much for each cell."""
MAX_TUNING_SECONDS = 0.5
"""A learner that takes longer than this on the sample is tried in its first setting alone."""
MIN_ROWS_PER_CLASS_TO_TUNE = 5
"""With fewer, a fold lacks most classes, and cannot tell one setting from another."""
QUICK_ANSWER, SLOWEST_ANSWER = 1e-4, 5e-3
SLOW_ANSWER_PENALTY = 0.02
"""For each factor of ten that an answer is slower than `QUICK_ANSWER`, its log loss counts this share more."""
TEXT_PENALTY = 0.08
"""On data with text, other learners take several times longer to teach, so their loss counts this share more."""
MAX_COMPARED_SECONDS = 60


def sample_rows(data: Dataset) -> int:
    """Return how many rows each candidate is first trained on: fewer where they are wide."""
    return min(max(SAMPLE_CELLS // row_width(data), MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)


def slowness_penalty(kind: type[Learner[Any]], data: Dataset) -> float:
    """Return the factor by which `auto` multiplies a learner's log loss for being slow to answer or to teach."""
    text_penalty = TEXT_PENALTY if data.features.texts and not kind.default_for_text else 0
    return 1 + text_penalty + SLOW_ANSWER_PENALTY * math.log10(max(kind.cost(data).answering / QUICK_ANSWER, 1))


def too_costly(kind: type[Learner[Any]], data: Dataset) -> str | None:
    """Return why `auto` leaves a learner out, if it does."""
    cost = kind.cost(data)
    if cost.answering > SLOWEST_ANSWER:
        return f"an answer would take about {cost.answering * 1000:,.0f} ms"
    if cost.training > _allowed_seconds(data):
        return f"training would take about {cost.training:,.0f} s"
    return None


def can_tune(kind: type[Learner[Any]], data: Dataset) -> bool:
    """Return whether `auto` has the rows and the time to try more than one setting of a learner."""
    if len(data) < MIN_ROWS_PER_CLASS_TO_TUNE * len(data.features.classes):
        return False
    sampled_share = min(sample_rows(data) / len(data), MAX_SAMPLED_CLASSES / len(data.features.classes), 1)
    return kind.cost(data).training * sampled_share <= MAX_TUNING_SECONDS


def affordable_count(kinds: Sequence[type[Learner[Any]]], data: Dataset) -> int:
    """Return how many of `kinds`, from the first on, `auto` can afford to train on all of `data`. It is at least 1."""
    totals = accumulate(kind.cost(data).training for kind in kinds)
    return max(sum(total <= _allowed_seconds(data) for total in totals), 1)


def _allowed_seconds(data: Dataset) -> float:
    return max(TRAINING_SECONDS, SECONDS_PER_CELL * len(data) * row_width(data))


def too_slow(learner: str, data: Dataset, cases: int) -> str | None:
    """Return why `compare` leaves a learner out unless it is named, if it does."""
    seconds = LEARNERS[learner].cost(data).answering * cases
    if seconds <= MAX_COMPARED_SECONDS:
        return None
    advice = f"Name it with {option('learner')} to try it anyway."
    return f"it would take about {seconds / 60:,.0f} min to answer {cases:,} rows. {advice}"
