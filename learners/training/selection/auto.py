"""The choice that `--learner auto` makes. It sees the training data alone, and depends on no clock."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...answering.evaluation import wilson
from ...encoding.dataset import Dataset
from ...support.errors import UsageError, listing
from ...tables.table import Kind
from ..registry import LEARNERS
from .halving import Candidate, Race, Split, race
from .work import analogy_seconds, width

TREE = Candidate("tree", "c45", {})
FULL_TREE = Candidate("tree", "c45", {"prune": False, "min_cases": 1})
NEAREST = Candidate("neighbours", "ib1", {})
CANDIDATES = [
    TREE,
    FULL_TREE,
    Candidate("rules", "foil", {}),
    Candidate("prototypes", "svm-pro", {"cost": 0.3}),
    Candidate("prototypes", "svm-pro", {"cost": 3.0}),
    NEAREST,
    Candidate("neighbours", "ib1", {"k": 3, "metric": "mvdm", "weighting": "gr", "voting": "inverse"}),
    Candidate("neighbours", "ib1", {"k": 5, "metric": "mvdm", "voting": "inverse"}),
    Candidate("neighbours", "ib1", {"k": 11, "metric": "mvdm", "weighting": "gr", "voting": "linear"}),
    Candidate("pairs", "svm-pro", {"pairs": True, "cost": 0.2}),
    Candidate("pairs", "svm-pro", {"pairs": True, "cost": 1.5}),
    Candidate("pairs", "svm-pro", {"pairs": True, "cost": 10.0}),
    Candidate("analogy", "wapc", {}),
]
"""For tables, the most readable first."""
BESIDE_TEXT = [Candidate("prototypes", "svm-pro", {}), Candidate("pairs", "svm-pro", {"pairs": True})]
FAITHFUL = [TREE, FULL_TREE, Candidate("neighbours", "ib1-ig", {}), NEAREST]
FEWEST_ROWS, FEWEST_A_CLASS = 30, 3
"""With fewer, held-out rows say nothing of which learner is better."""
MOST_ROWS = {"rules": 100_000, "analogy": 500}
MOST_SVM_CELLS = 12_000_000
MOST_ANALOGY_SECONDS = 0.2


class Choice(NamedTuple):
    learner: str
    params: dict[str, Any]
    kinds: dict[str, Kind]
    selection: dict[str, Any]
    """Why, with the leaderboard and the estimate of accuracy, as plain values."""


def choose(data: Dataset, undecided: Sequence[str], params: Mapping[str, object]) -> Choice:
    """Choose a learner, its parameters, and the kinds of the `undecided` columns.

    `params` are for `svm-pro`, which text goes to. With a table they are refused, since they name no learner.
    """
    schema, skipped = data.schema, dict[str, str]()
    ordered = schema.replace(kinds=schema.kinds | dict.fromkeys(undecided, "numeric"))
    others = len(schema.named("nominal") + schema.named("numeric"))
    few = len(data) < max(FEWEST_ROWS, FEWEST_A_CLASS * len(data.features.classes))
    if schema.named("text") and (params or few or (others < 2 and not undecided)):
        LEARNERS["svm-pro"](params)
        return Choice("svm-pro", dict(params), schema.kinds, _selection("text goes straight to svm-pro", data))
    if params:
        _refuse(params)
    if few or len(data.features.classes) == 1:
        reason = "too few examples to compare learners, so it is the most readable one that reproduces them"
        candidates = [_faithful(data)]
    else:
        reason = "the most readable of those that tie for the best accuracy on held-out rows"
        pool = BESIDE_TEXT if schema.named("text") else CANDIDATES
        pool = [each for each in pool if each.family != "pairs" or others > 1]
        if not schema.named("text"):
            skipped = {each.learner: why for each in pool if (why := _too_costly(each, data))}
        readings = (False, True) if undecided else (False,)
        candidates = [each._replace(ordered=r) for each in pool if each.learner not in skipped for r in readings]
    selection = _selection(reason, data) | {"undecided": sorted(undecided), "skipped": skipped}
    winner = candidates[0]
    if len(data) > 1:
        result = race(data, ordered, candidates)
        winner = result.winner.candidate
        selection |= {"estimate": estimate(int(result.verdicts.sum()), len(result.verdicts))}
        selection |= {"leaderboard": _leaderboard(result)}
    return Choice(winner.learner, dict(winner.params), (ordered if winner.ordered else schema).kinds, selection)


def estimate(right: int, rows: int) -> dict[str, Any] | None:
    return {"accuracy": right / rows, "interval": list(wilson(right, rows)), "rows": rows} if rows else None


def _selection(reason: str, data: Dataset) -> dict[str, Any]:
    return {
        "reason": reason,
        "instances": len(data),
        "estimate": None,
        "leaderboard": [],
        "undecided": [],
        "skipped": {},
    }


def _refuse(params: Mapping[str, object]) -> None:
    if "semantic" in params:
        raise UsageError("--semantic needs a text column, and the data has none. Name one with --text COL.")
    names = {name.replace("-", "_") for name in params}
    takers = [name for name, kind in LEARNERS.items() if names <= kind().settings.keys()]
    advice = f"--learner {' or '.join(takers)}" if takers else "--learner NAME; `kb learners` lists what each takes"
    raise UsageError(f"On a table, auto chooses the parameters itself. To set {listing(params)}, add {advice}.")


def _too_costly(candidate: Candidate, data: Dataset) -> str | None:
    """Why a candidate stays out: if it won, it would have to train on all of the data."""
    if len(data) > MOST_ROWS.get(candidate.family, len(data)):
        return f"over {MOST_ROWS[candidate.family]:,} rows"
    if candidate.learner == "svm-pro" and len(data) * width(data) > MOST_SVM_CELLS:
        return f"over {MOST_SVM_CELLS:,} cells"
    if analogy_seconds(candidate.learner, data, len(data)) > MOST_ANALOGY_SECONDS:
        return "its search is too slow on these columns"
    return None


def _faithful(data: Dataset) -> Candidate:
    """The first candidate that gives as many training rows their own label as any model could."""
    sample = data.take(data.order[:500])
    identities, first, counts = np.unique(sample.rows.identities(data.schema.label), True, return_counts=True)
    _, cases = np.unique(sample.rows.keys[first], return_inverse=True)
    commonest = np.zeros(len(identities), np.int64)
    np.maximum.at(commonest, cases, counts)
    split = Split.of(data.schema, sample, sample)
    return next((each for each in FAITHFUL[:-1] if split.right(each).sum() >= commonest.sum()), FAITHFUL[-1])


def _leaderboard(result: Race) -> list[dict[str, Any]]:
    return [
        {
            "learner": runner.candidate.learner,
            "params": dict(runner.candidate.params),
            "ordered": runner.candidate.ordered,
            "accuracy": runner.accuracy,
            "rows": len(runner.right),
            "trained_on": runner.trained_on,
            "round": runner.rounds,
            "chosen": runner is result.winner,
        }
        for runner in result.runners
    ]
