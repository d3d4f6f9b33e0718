"""The two rounds in which `auto` compares candidates: all on a sample, and then the best few on the whole table."""

import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...answering.calibration import fit_temperature
from ...answering.held_out import HeldOut, held_out, trial_scores
from ...answering.selection import learner_spec
from ...contract import Learner
from ...encoding.dataset import Dataset
from ...encoding.folds import FOLDS, Fold
from ...support.arrays import Flags, Floats, Ints
from ...support.errors import counted
from ...support.threads import parallel_map
from .budget import MAX_SAMPLED_CLASSES, affordable_count, sample_rows, slowness_penalty
from .ranking import Predictions, is_clearly_worse
from .significance import beats_baseline, could_catch_up, first_tie_with_best, ties

log = logging.getLogger("kbstore.progress")
READABLE = 30
"""A person can read the whole of a model of up to this complexity."""
MAX_FINALISTS = 4
ENOUGH_ROWS = 4000
"""Where each fold costs a training, the final round tries no more folds once this many rows have been held out."""


@dataclass(frozen=True, eq=False)
class Configuration:
    """A candidate setting of a learner, with the table in the column kinds that it is tried on."""

    kind: type[Learner[Any]]
    params: Mapping[str, object]
    complexity: int
    data: Dataset
    ordered: bool
    """Whether `data` has the undecided columns as numbers, and not as nominal."""


class Trial(NamedTuple):
    """The result of a candidate in one round."""

    candidate: Configuration
    round: int
    trained_on: int
    held: HeldOut
    predictions: Predictions
    """For each held-out row that counts. Copies of a record count once."""
    right: Flags
    losses: Floats
    """Their log losses, after calibration, times their weights."""
    learner: Learner[Any] | None
    """In the final round, the candidate trained on all rows."""

    @property
    def penalised_losses(self) -> Floats:
        """The losses by which it is ranked, which include the penalty for a slow learner."""
        return self.losses * slowness_penalty(self.candidate.kind, self.candidate.data)

    @property
    def baseline(self) -> float:
        """The mean log loss of answering with the class frequencies."""
        shares = np.unique(self.predictions.truth, return_counts=True)[1] / len(self.losses)
        return -float(shares @ np.log(shares))

    def first_rows(self, rows: int) -> "Trial":
        """Return the result on the first `rows` held-out rows alone."""
        confidences, truth, weights = self.predictions
        predictions = Predictions(confidences[:rows], truth[:rows], weights[:rows])
        return self._replace(predictions=predictions, right=self.right[:rows], losses=self.losses[:rows])


class Race(NamedTuple):
    """The outcome of both rounds."""

    winner: Trial
    trials: list[Trial]
    """Each candidate's last trial. Those of the final come first, and within a round the lowest loss."""
    optimism: float
    """The selection bias: how much the winner's held-out accuracy is inflated by being chosen on those rows."""


def race(candidates: Sequence[Configuration]) -> Race:
    """Choose among `candidates`, which come most readable first. Their table must have a split to test on."""
    data = candidates[0].data
    first_round: list[Trial] = []
    if _needs_first_round(candidates):
        first_round = _first_round(candidates)
        candidates = _finalists(first_round, first_round[0].baseline)
    round_number = 2 if first_round else 1
    trials = _try_each(lambda each: _final_round(each, round_number=round_number), candidates, rows=len(data))
    shared = min(len(trial.losses) for trial in trials)
    trials = [trial.first_rows(shared) for trial in trials]
    baseline = trials[0].baseline
    eligible = _eligible(trials, baseline)
    if not any(beats_baseline(trial.losses, baseline) for trial in eligible):
        # All tie, since calibration flattens their confidences. The smallest model has memorised the least noise.
        eligible.sort(key=lambda trial: trial.learner.size() if trial.learner else 0)
    else:
        eligible = _without_worse_ranking(eligible, baseline)
    winner = eligible[first_tie_with_best([trial.penalised_losses for trial in eligible], baseline)]
    trials += [trial for trial in first_round if trial.candidate not in candidates]
    trials.sort(key=lambda trial: (-trial.round, trial.losses.mean()))
    return Race(winner, trials, _optimism(winner, eligible, baseline))


def _needs_first_round(candidates: Sequence[Configuration]) -> bool:
    """Return whether a round on a sample would save work. It would not if most of its candidates went on anyway."""
    data, kinds = candidates[0].data, [each.kind for each in candidates]
    if len(set(kinds)) == len(kinds) < MAX_FINALISTS and affordable_count(kinds, data) == len(kinds):
        return False
    return len(data) > sample_rows(data) / 2 or len(data.features.classes) > MAX_SAMPLED_CLASSES


def _try_each(run: Callable[[Configuration], Trial], candidates: Sequence[Configuration], *, rows: int) -> list[Trial]:
    """Try the candidates side by side, and report the progress."""
    numbers = itertools.count(1)

    def run_and_report(candidate: Configuration) -> Trial:
        name = learner_spec(candidate.kind.name, candidate.params)
        log.info("Choosing a learner: %s on %s (%d of %d)", name, counted(rows, "row"), next(numbers), len(candidates))
        return run(candidate)

    # The least readable take longest, so they start first. A learner's further settings come last, since they would
    # only wait while the first one compiles its kernels.
    slowest_first = candidates[::-1]
    one_of_each = {each.kind: each for each in slowest_first}.values()
    order = list(dict.fromkeys([*one_of_each, *slowest_first]))
    trials = dict(zip(order, parallel_map(run_and_report, order), strict=True))
    return [trials[each] for each in candidates]


def _first_round(candidates: Sequence[Configuration]) -> list[Trial]:
    """Train every candidate on the same sample of the first split, and test it on another."""
    data = candidates[0].data
    split, size = data.splits()[0], sample_rows(data)
    fold = Fold(*(_sample(data, rows, size) for rows in _of_few_classes(data, split)))
    rows = np.union1d(fold.train, fold.test)
    tables = {each.ordered: each.data for each in candidates}
    tables = {ordered: table.take(rows) for ordered, table in tables.items()}
    fold = Fold(rows.searchsorted(fold.train), rows.searchsorted(fold.test))

    def try_on_sample(candidate: Configuration) -> Trial:
        kind, table = candidate.kind, tables[candidate.ordered]
        scores = kind.scores_of_fold(table, candidate.params, fold)
        held = HeldOut.of(table, fold, trial_scores(kind, candidate.params, table, fold) if scores is None else scores)
        return _trial(candidate, table, held, round_number=1, trained_on=len(fold.train))

    return _try_each(try_on_sample, candidates, rows=len(fold.train))


def _of_few_classes(data: Dataset, split: Fold) -> Fold:
    """Keep the rows of at most `MAX_SAMPLED_CLASSES` classes that are on both sides, large and small alike."""
    classes = np.intersect1d(data.y[split.train], data.y[split.test])
    if len(data.features.classes) <= MAX_SAMPLED_CLASSES or len(classes) < 2:
        return split
    kept = classes[np.arange(MAX_SAMPLED_CLASSES) * len(classes) // MAX_SAMPLED_CLASSES]
    return Fold(*(rows[np.isin(data.y[rows], kept)] for rows in split))


def _sample(data: Dataset, rows: Ints, size: int) -> Ints:
    """Take rows at even steps through `data.order`. Equal rows are neighbours there, so its first rows would not do."""
    ranked = rows[np.argsort(data.rank[rows])]
    return np.sort(ranked[np.arange(size) * len(rows) // size]) if size < len(rows) else rows


def _final_round(candidate: Configuration, round_number: int) -> Trial:
    data = candidate.data
    learner = candidate.kind.fitted(data, candidate.params)
    # A learner that scores its own folds has left some out only if they are costly.
    held = held_out(learner, ENOUGH_ROWS) if learner.out_of_fold() is None else held_out(learner)
    trained_on = len(data.splits()[0].train)
    return _trial(candidate, data, held, round_number=round_number, trained_on=trained_on)._replace(learner=learner)


def _trial(candidate: Configuration, data: Dataset, held: HeldOut, *, round_number: int, trained_on: int) -> Trial:
    calibration, distinct = fit_temperature(held, candidate.kind.votes, len(data)), held.distinct(data)
    distinct = distinct if len(distinct) else held
    confidences = calibration.of_held_out(distinct, data.features.class_counts)
    # No candidate can know a class that it was not trained on, so such a row favours none.
    predictions = Predictions(confidences, distinct.truth, distinct.weights * distinct.learnable)
    losses = predictions.losses * predictions.weights
    return Trial(candidate, round_number, trained_on, held, predictions, distinct.right, losses, learner=None)


def _without_worse_ranking(trials: Sequence[Trial], baseline: float) -> list[Trial]:
    """Leave out each trial that would win, but ranks clearly worse than a less readable one that ties in log loss."""
    trials = list(trials)
    while True:
        losses = [trial.penalised_losses for trial in trials]
        best = min(losses, key=np.mean)
        first, *rivals = (index for index, each in enumerate(losses) if ties(each, best, baseline))
        if not any(is_clearly_worse(trials[first].predictions, trials[rival].predictions) for rival in rivals):
            return trials
        del trials[first]


def _eligible(trials: Sequence[Trial], baseline: float) -> list[Trial]:
    """Leave out each trial with the undecided columns as nominal, unless that is clearly better than as numbers."""

    def is_matched(trial: Trial, other: Trial) -> bool:
        same = (other.candidate.kind, other.candidate.params) == (trial.candidate.kind, trial.candidate.params)
        return same and other.candidate.ordered and ties(other.losses, trial.losses, baseline)

    return [each for each in trials if each.candidate.ordered or not any(is_matched(each, other) for other in trials)]


def _finalists(first_round: Sequence[Trial], baseline: float) -> list[Configuration]:
    """Return the best setting of each learner that could catch up, always with the best two and a readable one."""
    eligible = _eligible(first_round, baseline)
    best_of_each_learner = []
    for kind in dict.fromkeys(trial.candidate.kind for trial in eligible):
        own = [trial for trial in eligible if trial.candidate.kind is kind]
        best_of_each_learner.append(own[first_tie_with_best([trial.losses for trial in own], baseline)])
    ranked = sorted(best_of_each_learner, key=lambda trial: trial.penalised_losses.mean())
    close = [trial for trial in ranked if could_catch_up(trial.penalised_losses, ranked[0].penalised_losses, baseline)]
    readable = [trial for trial in ranked if trial.candidate.complexity <= READABLE]
    chosen = best_of_each_learner[
        first_tie_with_best([trial.penalised_losses for trial in best_of_each_learner], baseline)
    ]
    kept = list(dict.fromkeys(trial.candidate for trial in (*ranked[:2], chosen, *readable[:1], *close)))
    kept = kept[: min(MAX_FINALISTS, affordable_count([each.kind for each in kept], kept[0].data))]
    return [trial.candidate for trial in first_round if trial.candidate in kept]


def _optimism(winner: Trial, trials: Sequence[Trial], baseline: float) -> float:
    """Cross-validate the choice itself: score each part of the rows by the candidate that wins on the other parts."""
    count = len(winner.right)
    if count < FOLDS:
        return 0.0
    losses, right = [trial.penalised_losses for trial in trials], 0
    for part in np.array_split(np.arange(count), FOLDS):
        right += int(trials[first_tie_with_best([np.delete(own, part) for own in losses], baseline)].right[part].sum())
    return max(float(winner.right.mean()) - right / count, 0.0)
