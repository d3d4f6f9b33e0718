"""The choice that `auto` makes. It sees the training data alone, names no learner, and depends on no clock."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...answering.held_out import HeldOut, scores_of
from ...answering.selection import CandidateResult, ReadableAlternative, Selection
from ...contract import Learner
from ...encoding.dataset import Dataset
from ...support.errors import UsageError, listing
from ...support.options import option
from ...tables.table import Kind
from ..registry import LEARNERS
from .budget import can_tune, too_costly
from .race import READABLE, Configuration, Race, race

MIN_ROWS, MIN_ROWS_PER_CLASS = 30, 3
"""With fewer rows than this, held-out scores cannot show which learner is better."""
MAX_CHECKED_ROWS = 500
"""On a table too small to compare on, training accuracy is measured on at most this many rows."""


class Choice(NamedTuple):
    """A learner and its parameters, and the table with the column kinds that it should read."""

    kind: type[Learner[Any]]
    params: dict[str, Any]
    data: Dataset
    selection: Selection | None = None
    """None where the user named the learner."""
    fitted: Learner[Any] | None = None
    """The learner trained on `data`, if choosing has done that already."""
    held_out: HeldOut | None = None
    optimism: float = 0.0
    """The selection bias: how much the accuracy of `held_out` is inflated by being chosen on those rows."""


def choose(data: Dataset, undecided: Sequence[str], params: Mapping[str, object], *, text_only: bool = False) -> Choice:
    """Choose a learner, its parameters, and the kinds of the `undecided` columns.

    `params` are for the learner of text, which is then taken with no comparison, as it is with `text_only`. Raises
    `UsageError` for parameters with a table, since they name no learner.
    """
    features = data.features
    kinds = [kind for kind in LEARNERS.values() if not kind.unmet_options(data.schema)]
    too_few_rows = len(data) < max(MIN_ROWS, MIN_ROWS_PER_CLASS * len(features.classes)) or len(features.classes) == 1
    too_few_rows = too_few_rows or not data.splits()
    text_learner = next((kind for kind in kinds if kind.default_for_text), None)
    if (
        features.texts
        and text_learner
        and (text_only or params or too_few_rows or not (features.nominal or features.numeric))
    ):
        text_learner(params)
        return Choice(
            text_learner, dict(params), data, Selection(f"text goes straight to {text_learner.name}", len(data))
        )
    if params:
        raise _params_need_a_learner(params)
    candidates, skipped = ([], {}) if too_few_rows else _candidates(kinds, data, undecided)
    if not candidates:
        return _simplest_that_reproduces(kinds, data, skipped)
    result = race(candidates)
    reason = "the most readable of those that tie for the lowest log loss on held-out rows"
    selection = Selection(
        reason, len(data), _leaderboard(result, undecided), undecided, skipped, _readable_alternative(result)
    )
    winner, candidate = result.winner, result.winner.candidate
    return Choice(
        candidate.kind, dict(candidate.params), candidate.data, selection, winner.learner, winner.held, result.optimism
    )


def _candidates(
    kinds: Sequence[type[Learner[Any]]], data: Dataset, undecided: Sequence[str]
) -> tuple[list[Configuration], dict[str, str]]:
    """Return the candidates, the most readable first, and the reason for each learner that was left out.

    Each is tried with the `undecided` columns as numeric, and as nominal. If all are too costly, the cheapest stays.
    """
    tables = {True: _read_as(data, undecided, "numeric")}
    if free := [name for name in undecided if name not in data.schema.monotone and name not in data.schema.bins]:
        tables[False] = _read_as(tables[True], free, "nominal")
    candidates, costly, skipped = [], [], {}
    for kind in kinds:
        for ordered, table in tables.items():
            settings = list(kind.candidates(table))
            if len(settings) > 1 and not can_tune(kind, table):
                settings = settings[:1]
            own = [Configuration(kind, each.params, each.complexity, table, ordered) for each in settings]
            if own and (reason := too_costly(kind, table)):
                skipped[kind.name] = reason
                costly += own
            else:
                candidates += own
    if costly and not candidates:
        candidates = [min(costly, key=lambda each: each.kind.cost(each.data).training)]
    included = {each.kind.name for each in candidates}
    candidates.sort(key=lambda each: each.complexity)
    return candidates, {name: reason for name, reason in skipped.items() if name not in included}


def _read_as(data: Dataset, columns: Sequence[str], kind: Kind) -> Dataset:
    if all(data.schema.kinds[name] == kind for name in columns):
        return data
    return Dataset(data.schema.with_settings(columns, kind=kind), data.rows)


def _simplest_that_reproduces(kinds: Sequence[type[Learner[Any]]], data: Dataset, skipped: dict[str, str]) -> Choice:
    """Take the simplest candidate with the best possible training accuracy, or else the most accurate one."""
    sample = data.take(data.order[:MAX_CHECKED_ROWS])
    identities, first, counts = np.unique(sample.rows.identities(data.schema.label), True, return_counts=True)
    _, cases = np.unique(sample.rows.keys[first], return_inverse=True)
    # Rows with equal inputs get one answer, so at best those of their commonest class are right.
    commonest = np.zeros(len(identities), np.int64)
    np.maximum.at(commonest, cases, counts)
    candidates = [(kind, candidate) for kind in kinds for candidate in kind.small_data_candidates()]
    candidates.sort(key=lambda each: each[1].complexity)
    right = []
    for kind, (params, _) in candidates:
        scores = scores_of(kind.fitted(sample, params), sample.cases)
        right.append(int((~np.isnan(scores[:, 0]) & (scores.argmax(axis=1) == sample.y)).sum()))
        if right[-1] >= commonest.sum():
            break
    kind, (params, _) = candidates[int(np.argmax(right))]
    reason = "too few examples to compare learners, so it is the most readable one that reproduces them"
    return Choice(kind, dict(params), data, Selection(reason, len(data), skipped=skipped))


def _params_need_a_learner(params: Mapping[str, object]) -> UsageError:
    if "semantic" in params:
        return UsageError(
            f"{option('semantic')} needs a text column, and the data has none. Name one with {option('text')}."
        )
    names = {name.replace("-", "_") for name in params}
    learners = [option("learner", name) for name, kind in LEARNERS.items() if names <= kind().settings.keys()]
    advice = " or ".join(learners) or f"{option('learner')}; `kb learners` lists what each takes"
    return UsageError(f"On a table, auto chooses the parameters itself. To set {listing(params)}, add {advice}.")


def _leaderboard(result: Race, undecided: Sequence[str]) -> list[CandidateResult]:
    return [
        CandidateResult(
            learner=trial.candidate.kind.name,
            params=dict(trial.candidate.params),
            ordered=bool(undecided) and trial.candidate.ordered,
            accuracy=float(trial.right.mean()),
            rows=len(trial.right),
            trained_on=trial.trained_on,
            round=trial.round,
            chosen=trial is result.winner,
            log_loss=float(trial.losses.mean()),
        )
        for trial in result.trials
    ]


def _readable_alternative(result: Race) -> ReadableAlternative | None:
    winner = result.winner
    readable = [
        trial for trial in result.trials if trial.round == winner.round and trial.candidate.complexity <= READABLE
    ]
    if winner.candidate.complexity <= READABLE or not readable:
        return None
    best = readable[0]
    accuracy, loss = float(winner.right.mean() - best.right.mean()), float(best.losses.mean() - winner.losses.mean())
    return ReadableAlternative(best.candidate.kind.name, dict(best.candidate.params), accuracy, loss)
