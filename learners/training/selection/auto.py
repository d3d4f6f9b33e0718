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
from .race import READABLE, Entrant, Race, race
from .work import too_costly

FEWEST_ROWS, FEWEST_A_CLASS = 30, 3
"""With fewer, held-out rows say nothing of which learner is better."""
MOST_REPRODUCED = 500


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
    """How much of the accuracy of `held_out` is owed to having been chosen on it."""


def choose(data: Dataset, undecided: Sequence[str], params: Mapping[str, object], *, text_only: bool = False) -> Choice:
    """Choose a learner, its parameters, and the kinds of the `undecided` columns.

    `params` are for the learner of text, which is then taken with no comparison, as it is with `text_only`. Raises
    `UsageError` for parameters with a table, since they name no learner.
    """
    features, monotone = data.features, data.schema.monotone
    kinds = [kind for kind in LEARNERS.values() if kind.honours_monotone or not monotone]
    few = len(data) < max(FEWEST_ROWS, FEWEST_A_CLASS * len(features.classes)) or len(features.classes) == 1
    few = few or not data.splits()
    for_text = next((kind for kind in kinds if kind.default_for_text), None)
    if features.texts and for_text and (text_only or params or few or not (features.nominal or features.numeric)):
        for_text(params)
        return Choice(for_text, dict(params), data, Selection(f"text goes straight to {for_text.name}", len(data)))
    if params:
        raise _misplaced(params)
    entrants, skipped = ([], {}) if few else _entrants(kinds, data, undecided)
    if not entrants:
        return _simplest_that_reproduces(kinds, data, skipped)
    result = race(entrants)
    reason = "the most readable of those that tie for the lowest log loss on held-out rows"
    selection = Selection(
        reason, len(data), _leaderboard(result, undecided), undecided, skipped, _readable_alternative(result)
    )
    winner, entrant = result.winner, result.winner.entrant
    return Choice(
        entrant.kind, dict(entrant.params), entrant.data, selection, winner.learner, winner.held, result.optimism
    )


def _entrants(
    kinds: Sequence[type[Learner[Any]]], data: Dataset, undecided: Sequence[str]
) -> tuple[list[Entrant], dict[str, str]]:
    """Return the candidates of each reading of the columns, the most readable first, and why some were left out."""
    readings = {True: _read_as(data, undecided, "numeric")}
    if free := [name for name in undecided if name not in data.schema.monotone]:
        readings[False] = _read_as(readings[True], free, "nominal")
    entrants, skipped = [], {}
    for kind in kinds:
        for ordered, reading in readings.items():
            candidates = list(kind.candidates(reading))
            if candidates and (reason := too_costly(kind, reading)):
                skipped[kind.name] = reason
            else:
                entrants += [Entrant(kind, *candidate, reading, ordered) for candidate in candidates]
    entered = {each.kind.name for each in entrants}
    entrants.sort(key=lambda each: each.complexity)
    return entrants, {name: reason for name, reason in skipped.items() if name not in entered}


def _read_as(data: Dataset, columns: Sequence[str], kind: Kind) -> Dataset:
    if all(data.schema.kinds[name] == kind for name in columns):
        return data
    return Dataset(data.schema.with_settings(columns, kind=kind), data.rows)


def _simplest_that_reproduces(kinds: Sequence[type[Learner[Any]]], data: Dataset, skipped: dict[str, str]) -> Choice:
    """Take the first candidate that gives as many training rows their label as any model could, or else the best."""
    sample = data.take(data.order[:MOST_REPRODUCED])
    identities, first, counts = np.unique(sample.rows.identities(data.schema.label), True, return_counts=True)
    _, cases = np.unique(sample.rows.keys[first], return_inverse=True)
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


def _misplaced(params: Mapping[str, object]) -> UsageError:
    if "semantic" in params:
        return UsageError(
            f"{option('semantic')} needs a text column, and the data has none. Name one with {option('text')}."
        )
    names = {name.replace("-", "_") for name in params}
    takers = [option("learner", name) for name, kind in LEARNERS.items() if names <= kind().settings.keys()]
    advice = " or ".join(takers) or f"{option('learner')}; `kb learners` lists what each takes"
    return UsageError(f"On a table, auto chooses the parameters itself. To set {listing(params)}, add {advice}.")


def _leaderboard(result: Race, undecided: Sequence[str]) -> list[CandidateResult]:
    return [
        CandidateResult(
            learner=trial.entrant.kind.name,
            params=dict(trial.entrant.params),
            ordered=bool(undecided) and trial.entrant.ordered,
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
        trial for trial in result.trials if trial.round == winner.round and trial.entrant.complexity <= READABLE
    ]
    if winner.entrant.complexity <= READABLE or not readable:
        return None
    best = readable[0]
    accuracy, loss = float(winner.right.mean() - best.right.mean()), float(best.losses.mean() - winner.losses.mean())
    return ReadableAlternative(best.entrant.kind.name, dict(best.entrant.params), accuracy, loss)
