"""The choice that `--learner auto` makes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..dataset import Dataset
from ..registry import LEARNERS
from ..table import Kind


class Choice(NamedTuple):
    learner: str
    params: dict[str, Any]
    kinds: dict[str, Kind]
    selection: dict[str, Any] | None = None
    """The leaderboard and the estimate of accuracy, as plain values."""


def choose(data: Dataset, undecided: Sequence[str], params: Mapping[str, object]) -> Choice:
    """Choose a learner, its parameters, and the kinds of the `undecided` columns, from the training data alone."""
    text = "svm-pro" if "svm-pro" in LEARNERS else "bin-cat"
    return Choice(text if data.schema.named("text") else "ib1-ig", dict(params), data.schema.kinds)
