"""The race of `auto`. Every candidate is tried on a sample, and the few that come close on the whole table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...answering.calibration import fit_temperature
from ...answering.held_out import HeldOut, held_out, trial_scores
from ...contract import Learner
from ...encoding.dataset import Dataset
from ...encoding.folds import FOLDS, Fold
from ...support.arrays import Flags, Floats, Ints
from ...support.errors import counted
from ...support.threads import parallel_map
from .ties import beats_baseline, pick, ties, within_reach
from .work import answering_handicap, sample_rows

log = logging.getLogger("kbstore.progress")
READABLE = 30
"""A person can read the whole of a model of up to this complexity."""
MOST_FINALISTS = 4
ENOUGH_ROWS = 4000
"""Where each fold costs a training, the final tries no more folds once this many rows have been held out."""
LEAST_CONFIDENCE = 1e-6


@dataclass(frozen=True, eq=False)
class Entrant:
    """One setting of a learner, on one reading of the table."""

    kind: type[Learner[Any]]
    params: Mapping[str, object]
    complexity: int
    data: Dataset
    ordered: bool
    """Whether `data` has the undecided columns as numbers, and not as nominal."""


class Trial(NamedTuple):
    """How an entrant did in one round."""

    entrant: Entrant
    round: int
    trained_on: int
    held: HeldOut
    truth: Ints
    """The class of each held-out row that counts. Copies of a record count once."""
    right: Flags
    losses: Floats
    """Their log losses, after calibration."""
    learner: Learner[Any] | None
    """In the final, the entrant trained on all rows."""

    @property
    def handicapped(self) -> Floats:
        """The losses by which it is judged: higher if it is slow to answer."""
        return self.losses * answering_handicap(self.entrant.kind, self.entrant.data)

    @property
    def baseline(self) -> float:
        """The mean log loss of answering with the class frequencies."""
        shares = np.unique(self.truth, return_counts=True)[1] / len(self.truth)
        return -float(shares @ np.log(shares))

    def cut(self, rows: int) -> "Trial":
        return self._replace(truth=self.truth[:rows], right=self.right[:rows], losses=self.losses[:rows])


class Race(NamedTuple):
    winner: Trial
    trials: list[Trial]
    """Each entrant's last trial. Those of the final come first, and within a round the lowest loss."""
    optimism: float
    """How much of the winner's held-out accuracy it owes to having been chosen on those rows."""


def race(entrants: Sequence[Entrant]) -> Race:
    """Choose among `entrants`, which come most readable first. Their table must have a split to test on."""
    data = entrants[0].data
    heats = []
    if len(entrants) > 1 and len(data) > sample_rows(data) / 2:
        heats = _heats(entrants)
        entrants = _finalists(heats, heats[0].baseline)
    log.info("Choosing a learner: %s on %s", counted(len(entrants), "candidate"), counted(len(data), "row"))
    # The learners of a large table use every core themselves.
    trials = [_final(each, 2) for each in entrants] if heats else parallel_map(lambda each: _final(each, 1), entrants)
    shared = min(len(trial.losses) for trial in trials)
    trials = [trial.cut(shared) for trial in trials]
    baseline = trials[0].baseline
    eligible = _eligible(trials, baseline)
    if not any(beats_baseline(trial.losses, baseline) for trial in eligible):
        # All tie, since calibration flattens their confidences. The smallest model has memorised the least noise.
        eligible.sort(key=lambda trial: trial.learner.size() if trial.learner else 0)
    winner = eligible[pick([trial.handicapped for trial in eligible], baseline)]
    trials += [trial for trial in heats if trial.entrant not in entrants]
    trials.sort(key=lambda trial: (-trial.round, trial.losses.mean()))
    return Race(winner, trials, _optimism(winner, eligible, baseline))


def _heats(entrants: Sequence[Entrant]) -> list[Trial]:
    """Train every entrant on the same sample of the first split, and test it on another."""
    data = entrants[0].data
    split, size = data.splits()[0], sample_rows(data)
    train, test = (_sample(data, rows, size) for rows in split)
    log.info("Choosing a learner: %s on %s", counted(len(entrants), "candidate"), counted(len(train), "row"))

    def heat(entrant: Entrant) -> Trial:
        scores = trial_scores(entrant.kind, entrant.params, entrant.data, Fold(train, test))
        return _trial(entrant, 1, len(train), HeldOut.of(data, Fold(train, test), scores), None)

    return parallel_map(heat, entrants[::-1])[::-1]  # The least readable take longest, so they start first.


def _sample(data: Dataset, rows: Ints, size: int) -> Ints:
    """Take rows at even steps through `data.order`. Equal rows are neighbours there, so its first rows would not do."""
    ranked = rows[np.argsort(data.rank[rows])]
    return np.sort(ranked[np.arange(size) * len(rows) // size]) if size < len(rows) else rows


def _final(entrant: Entrant, number: int) -> Trial:
    data = entrant.data
    learner = entrant.kind.fitted(data, entrant.params)
    return _trial(entrant, number, len(data.splits()[0].train), held_out(learner, ENOUGH_ROWS), learner)


def _trial(entrant: Entrant, number: int, trained_on: int, held: HeldOut, learner: Learner[Any] | None) -> Trial:
    data = entrant.data
    calibration, distinct = fit_temperature(held, entrant.kind.votes, len(data)), held.distinct(data)
    distinct = distinct if len(distinct) else held
    confidences = calibration.of_held_out(distinct, data.features.class_counts)
    losses = -np.log(np.maximum(confidences[np.arange(len(distinct)), distinct.truth], LEAST_CONFIDENCE))
    # No candidate can know a class that it was not trained on, so such a row favours none.
    losses[~distinct.learnable] = 0
    return Trial(entrant, number, trained_on, held, distinct.truth, distinct.right, losses, learner)


def _eligible(trials: Sequence[Trial], baseline: float) -> list[Trial]:
    """Leave out each nominal reading that is not clearly better than the same candidate's ordered reading."""

    def is_matched(trial: Trial, other: Trial) -> bool:
        same = (other.entrant.kind, other.entrant.params) == (trial.entrant.kind, trial.entrant.params)
        return same and other.entrant.ordered and ties(other.losses, trial.losses, baseline)

    return [each for each in trials if each.entrant.ordered or not any(is_matched(each, other) for other in trials)]


def _finalists(heats: Sequence[Trial], baseline: float) -> list[Entrant]:
    """Return the best setting of each learner within reach: always two, and the best that a person can read."""
    eligible = _eligible(heats, baseline)
    champions = []
    for kind in dict.fromkeys(trial.entrant.kind for trial in eligible):
        own = [trial for trial in eligible if trial.entrant.kind is kind]
        champions.append(own[pick([trial.losses for trial in own], baseline)])
    ranked = sorted(champions, key=lambda trial: trial.handicapped.mean())
    close = [trial for trial in ranked if within_reach(trial.handicapped, ranked[0].handicapped, baseline)]
    readable = [trial for trial in ranked if trial.entrant.complexity <= READABLE]
    chosen = champions[pick([trial.handicapped for trial in champions], baseline)]
    kept = list(dict.fromkeys(trial.entrant for trial in (*ranked[:2], chosen, *readable[:1], *close)))[:MOST_FINALISTS]
    return [trial.entrant for trial in heats if trial.entrant in kept]


def _optimism(winner: Trial, rivals: Sequence[Trial], baseline: float) -> float:
    """Cross-validate the choice itself: score each part of the rows by the entrant that wins on the other parts."""
    count = len(winner.right)
    if count < FOLDS:
        return 0.0
    losses, right = [trial.handicapped for trial in rivals], 0
    for part in np.array_split(np.arange(count), FOLDS):
        right += int(rivals[pick([np.delete(own, part) for own in losses], baseline)].right[part].sum())
    return max(float(winner.right.mean()) - right / count, 0.0)
