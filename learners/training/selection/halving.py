"""Successive halving: every candidate gets a little work, and the better half gets more.

The rows are dealt into five folds, and each round tests on folds that no earlier round was tested on.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...answering.classifier import MOST_SCORES_AT_ONCE
from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.schema import Schema
from ...support.arrays import Flags, Ints
from ...support.errors import counted
from ...support.threads import parallel_map
from ..registry import LEARNERS
from .work import first_allowance, most_tested

log = logging.getLogger("kbstore.progress")
FOLDS = 5
MOST_SURVIVORS = (8, 4)
"""After each round but the last."""
GROWTH = 3
"""Each round lets a candidate train on this many times the rows of the round before."""
WIDEST_TIE = 0.005


class Candidate(NamedTuple):
    family: str
    learner: str
    params: Mapping[str, Any]
    ordered: bool = False
    """Whether it reads the undecided columns as numeric."""


@dataclass(eq=False)
class Runner:
    """A candidate in the race. `right` has a flag for each row that it answered after training on `trained_on` rows."""

    candidate: Candidate
    rounds: int = 0
    trained_on: int = 0
    right: Flags = field(default_factory=lambda: np.empty(0, bool))

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())


class Race(NamedTuple):
    winner: Runner
    runners: list[Runner]
    """Those that lasted longest first, and then the most accurate."""
    verdicts: Flags
    """Whether rows were answered rightly by the candidate that would have been chosen without them."""


class Split(NamedTuple):
    """Rows to train on, and others in their vocabulary. All candidates share the encoding."""

    data: Dataset
    cases: Cases
    truth: Ints

    @classmethod
    def of(cls, schema: Schema, taught: Dataset, tested: Dataset) -> "Split":
        data = Dataset(schema, taught.rows)
        return cls(data, Cases.encode(data.features, tested.rows.table), tested.classes_in(data.features))

    def right(self, candidate: Candidate) -> Flags:
        """Which rows the candidate gets right. The scores are rounded as a classifier rounds them."""
        learner, cases = LEARNERS[candidate.learner].fitted(self.data, candidate.params), self.cases
        pieces = -(-len(cases) * len(cases.features.classes) // MOST_SCORES_AT_ONCE)
        blocks = [cases] if pieces == 1 else map(cases.take, np.array_split(np.arange(len(cases)), pieces))
        scores = (learner.scores(block).astype(np.float32) for block in blocks)
        right: Flags = np.concatenate([np.where(np.isnan(s[:, 0]), -2, s.argmax(axis=1)) for s in scores]) == self.truth
        return right


def race(data: Dataset, ordered: Schema, candidates: Sequence[Candidate]) -> Race:
    """Choose among `candidates`, which come most readable first. `ordered` is the other reading of the columns."""
    folds, count = data.folds(FOLDS), min(FOLDS, len(data))
    whole, allowance = len(data) - len(data) // count, first_allowance(data, len(candidates))
    runners = alive = [Runner(candidate) for candidate in candidates]
    unused = list(range(count))
    for number in range(len(MOST_SURVIVORS) + 1):
        affordable = max(allowance // whole, 1)
        last = number == len(MOST_SURVIVORS) or affordable >= len(unused)
        # Two folds at most, so that enough are left for the final round, which the estimate comes from.
        mine = unused[: affordable if last else min(affordable, 2)]
        size, unused = min(allowance, whole), unused[len(mine) :]
        log.info("Choosing a learner: %s on %s", counted(len(alive), "candidate"), counted(size, "row"))
        tested = most_tested(data, allowance, (runner.candidate.learner for runner in alive))
        samples = [_sample(data, folds == fold, size, tested) for fold in mine]
        fresh = _run(alive, samples, data.schema, ordered)
        for runner, right in zip(alive, fresh, strict=True):
            runner.right = np.concatenate([runner.right, right]) if runner.trained_on == size else right
            runner.rounds, runner.trained_on = number + 1, size
        if last:
            break
        alive = _survivors(alive, min(max(-(-len(alive) // 2), 2), MOST_SURVIVORS[number]), growing=size < whole)
        allowance *= GROWTH
    table = np.array([runner.right for runner in alive])
    standing = sorted(runners, key=lambda runner: (-runner.rounds, -runner.accuracy))
    return Race(alive[pick(table)], standing, _verdicts(table, len(fresh[0])))


def pick(table: Flags) -> int:
    """The first row of candidates-by-cases that ties with the most accurate.

    A tie is a gap of at most half a point that is also within one standard error, as the cases on which just one of
    the two is right give it.
    """
    best = table[table.sum(axis=1).argmax()]
    gaps, disputed = best.sum() - table.sum(axis=1), (table != best).sum(axis=1)
    return int((gaps <= np.minimum(np.sqrt(disputed), WIDEST_TIE * len(best))).argmax())


def _sample(data: Dataset, held: Flags, taught: int, tested: int) -> tuple[Dataset, Dataset]:
    order = data.order
    return data.take(order[~held[order]][:taught]), data.take(order[held[order]][:tested])


def _run(alive: list[Runner], samples: list[tuple[Dataset, Dataset]], plain: Schema, ordered: Schema) -> list[Flags]:
    readings = {runner.candidate.ordered: ordered if runner.candidate.ordered else plain for runner in alive}
    splits = {key: [Split.of(schema, *sample) for sample in samples] for key, schema in readings.items()}
    # The least readable take longest. Starting them first keeps every core busy to the end.
    jobs = [(runner.candidate, split) for runner in alive for split in splits[runner.candidate.ordered]][::-1]
    results = parallel_map(lambda job: job[1].right(job[0]), jobs)[::-1]
    return [np.concatenate(results[first : first + len(samples)]) for first in range(0, len(jobs), len(samples))]


def _survivors(alive: list[Runner], count: int, *, growing: bool) -> list[Runner]:
    """The present choice, and the most accurate others.

    Families learn at different rates. So while the training sample is still growing, the best of each family goes
    first, unless it makes twice the errors of the leader.
    """
    ranked = sorted(alive, key=lambda runner: -runner.accuracy)
    favoured = [alive[pick(np.array([runner.right for runner in alive]))], ranked[0]]
    if growing:
        champions = {runner.candidate.family: runner for runner in reversed(ranked)}.values()
        favoured += [r for r in ranked if r in champions and 1 - r.accuracy <= 2 * (1 - ranked[0].accuracy)]
    kept = list(dict.fromkeys(favoured + ranked))[:count]
    return [runner for runner in alive if runner in kept]


def _verdicts(table: Flags, fresh: int) -> Flags:
    """The winner's own score flatters it, since it won by that score. So the choice is cross-validated too.

    Only the last `fresh` cases count: the others helped to decide who reached the final round.
    """
    cases = np.arange(table.shape[1])
    parts = np.array_split(cases[-fresh:], FOLDS)
    return np.concatenate([table[pick(np.delete(table, part, axis=1)), part] for part in parts])
