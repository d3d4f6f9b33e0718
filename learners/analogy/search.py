"""Finding the k least dissimilar triplets for a case, and estimating what that costs.

Work is counted in steps of about a nanosecond. Kernels return to Python after each short slice of it, so that Ctrl-C
and the time limit can act.
"""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Floats, Ints, Words
from ..support.derived import derived
from ..support.threads import checkpoint, in_blocks
from . import probe, scan
from .proportions import (
    BOUND,
    COMPUTED,
    TOLERANCE,
    WORK,
    Objects,
    Tally,
    clear_triplets,
    count_votes,
    set_initial_bound,
)
from .scan import LANES

STEPS_PER_SECOND = 1e9
MAX_MEGABYTES = 1000
WORK_PER_SLICE = 0.02 * STEPS_PER_SECOND
"""The work that a kernel does before it returns to Python."""
FEW_OBJECTS = 256
"""Up to this many objects, scanning is quicker than building an index for each case."""
MAX_MISMATCHES = 6
"""With more units out of proportion than this, the blocks are too small to tell objects apart."""
GROWTH = 6
"""About how much longer a pass takes for each further unit that it allows out of proportion."""
REPORT_EVERY = 10 * STEPS_PER_SECOND

Pass = Callable[[int, int, float], int]
"""One resumable pass over the pairs (b,c).

It takes a position, a stride and a work budget, and returns the position that it reached, or -1 at the end.
"""

log = logging.getLogger("kbstore.progress")


class Search:
    """Fills a tally for a case. Work is counted and not timed, so a limit gives the same result on every run."""

    def __init__(self, objects: Objects, k: int, features: Features) -> None:
        self.objects, self.k, self.features = objects, k, features

    @abstractmethod
    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        """Yield the passes that a case needs. The caller finishes each before it asks for the next."""

    def empty_tally(self, explained_class: int = -1) -> Tally:
        """Return an empty tally, which keeps the best triplets of `explained_class`."""
        return Tally.empty(self.k, len(self.features.classes), explained_class)

    def search_case(self, x: Words, limit: float, explained_class: int = -1) -> Tally | None:
        """Return the tally for one case, or None if it needs more work than `limit`."""
        tally, reported, is_estimated = self.empty_tally(explained_class), 0, False
        for work in chain.from_iterable(_slices(tally, resume, 0, 1) for resume in self.passes(tally, x)):
            if work > limit:
                return None
            if not is_estimated and work > max(limit / 50, 10 * WORK_PER_SLICE):
                is_estimated = True
                if self.estimate_work(x) > 20 * limit:
                    return None
            if work // REPORT_EVERY > reported:
                reported += 1
                log.info("Still searching for one case, after about %s", duration(work / STEPS_PER_SECOND))
        return tally

    def votes(self, cases: Words, limit: float) -> Floats:
        """Return cases by classes, with NaN for a case that needs more work than `limit`."""
        votes = np.zeros((len(cases), len(self.features.classes)))

        def block(start: int, stop: int) -> None:
            for row in range(start, stop):
                if (tally := self.search_case(cases[row], limit)) is None:
                    votes[row] = np.nan
                else:
                    count_votes(tally, votes[row])

        in_blocks(block, len(cases), 1 + min(len(cases) // 64, 15))
        return votes

    def estimate_work(self, x: Words) -> float:
        """Return the work for a case, estimated from a few slices of it."""
        tally = self.empty_tally()
        for resume in self.passes(tally, x):
            tally.state[WORK] += self._sampled_work(tally, resume, WORK_PER_SLICE / 2)
        return float(tally.state[WORK])

    def _sampled_work(self, tally: Tally, resume: Pass, effort: float) -> float:
        """Estimate the work of a pass by running it on a sample of the objects b, enlarged until it takes `effort`.

        The tally keeps the bound that the sample proved.
        """
        count, (bound, before) = len(self.objects.bits), tally.state[[BOUND, WORK]]
        for power in range(max(count.bit_length() // 2 - 1, 0), -1, -1):
            stride, work = 4**power, 0.0
            clear_triplets(tally)
            tally.state[[BOUND, WORK]] = bound, 0
            for work in _slices(tally, resume, stride // 2 * count, stride):
                if work > 4 * WORK_PER_SLICE:
                    break
            if work > effort:
                break
        tally.state[WORK] = before
        return float(work * stride)

    def count_dissimilarities(self, cases: Words) -> list[int]:
        """Return how many dissimilarities the search computes for each case."""
        return [int(tally.state[COMPUTED]) for x in cases if (tally := self.search_case(x, np.inf))]


class ExactSearch(Search):
    """Probes for triplets with 0, 1, 2 ... units out of proportion, until no triplet with more could vote.

    It scans instead where there are few objects, or where the next probe would take longer than a scan.
    """

    @derived
    def units(self) -> probe.Units:
        return probe.Units(self.features, self.objects)

    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        objects, state, count = self.objects, tally.state, len(self.objects.bits)
        set_initial_bound(objects, tally, x)
        if count > FEW_OBJECTS:
            unit_bits, matched, lower_bounds = self.units.of_case(x)
            neighbourhood = probe.arrange(objects, x, unit_bits)
            for mismatches in range(MAX_MISMATCHES + 1):
                before = state[WORK]
                index = probe.build_index(objects, x, neighbourhood.order, self.units.blocks(mismatches + 1) & matched)
                state[WORK] += count * (20 + len(x)) * (mismatches + 2)
                yield partial(probe.probe, objects, tally, x, neighbourhood, index)
                if state[BOUND] + TOLERANCE < lower_bounds[mismatches + 1] or lower_bounds[mismatches + 1] == np.inf:
                    return
                clear_triplets(tally)
                if self._scans_within(GROWTH * (state[WORK] - before), x, state[BOUND]):
                    break
        yield partial(scan.scan, objects, tally, x, scan.arrange(objects, x))

    def _scans_within(self, work: float, x: Words, bound: float) -> bool:
        """Return whether a scan from this bound is likely to take less than `work`."""
        if work < len(self.objects.bits) ** 2 * (len(x) + 1) / LANES:  # A scan looks at every pair.
            return False
        trial = self.empty_tally()
        trial.state[BOUND] = bound
        resume = partial(scan.scan, self.objects, trial, x, scan.arrange(self.objects, x))
        return self._sampled_work(trial, resume, min(work / 100, WORK_PER_SLICE / 8)) < work

    def votes(self, cases: Words, limit: float) -> Floats:
        count, words = self.objects.bits.shape
        batch = int(20 * WORK_PER_SLICE // worst_case_work(count, words))
        if count > FEW_OBJECTS or not batch:
            return super().votes(cases, limit)
        votes = np.zeros((len(cases), len(self.features.classes)))

        def block(start: int, stop: int) -> None:
            checkpoint()
            scan.scan_each(self.objects, self.empty_tally(), cases[start:stop], votes[start:stop])

        in_blocks(block, len(cases), batch)
        return votes


def _slices(tally: Tally, resume: Pass, position: int, stride: int) -> Iterator[float]:
    """Run a pass, yielding the work so far after each slice."""
    while position >= 0:
        checkpoint()
        position = resume(position, stride, WORK_PER_SLICE)
        yield tally.state[WORK]


class SearchCost(NamedTuple):
    """The cost of a model, known before it is trained."""

    seconds: float
    """To answer one typical case on one core."""
    megabytes: float
    problem: str | None = None
    """Why training would refuse, and what to do; None if it would not."""


def worst_case_work(count: int, words: int) -> float:
    """Return the work of the exact search where its bounds discard nothing."""
    return float(count) ** 3 * (words + 1) / 2 + 1


def exact_worst_case(sizes: Ints, words: int, *, weighted: bool) -> SearchCost:
    """Return the most that the exact search can cost on classes of these sizes. Memory is for two threads."""
    count = int(sizes.sum())
    memory = (56 * words + 600) * count
    if weighted:
        memory += 8 * 64 * words * len(sizes)
    return SearchCost(worst_case_work(count, words) / STEPS_PER_SECOND, memory / 1e6)


def fadana_cost(sizes: Ints, words: int, bp: int, *, weighted: bool) -> SearchCost:
    """Return the cost of FADANA*, which looks up every triplet in its table and computes a share of them."""
    pairs = float(np.square(sizes, dtype=np.float64).sum())
    table = 4 * pairs * (2 + min(bp, pairs) * (len(sizes) if weighted else 1))
    work = int(sizes.sum()) * pairs * (6 + words * (6 if weighted else 1))
    return SearchCost(
        work / STEPS_PER_SECOND, table / 1e6 + exact_worst_case(sizes, words, weighted=weighted).megabytes
    )


def duration(seconds: float) -> str:
    """Return a rough time, to two figures.

    >>> duration(0.0314), duration(9000)
    ('31 ms', '2.5 hours')
    """
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{_two_figures(seconds / size)} {unit}"
    return f"{_two_figures(seconds)} s" if seconds >= 1 else f"{_two_figures(seconds * 1000)} ms"


def _two_figures(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"
