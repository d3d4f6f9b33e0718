"""Finding the k least dissimilar triplets for a case, in short slices so that Ctrl-C and limits can act."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Floats, Words
from ..support.derived import derived
from ..support.threads import checkpoint, in_blocks
from .costs import SECOND, duration, worst_work
from .kernels import probe, scan
from .kernels.lanes import LANES
from .kernels.objects import Objects
from .kernels.proportions import BOUND, COMPUTED, TOLERANCE, WORK, Tally, count_votes, first_bound, restart
from .units import Units

SLICE = 0.02 * SECOND
"""The work that a kernel does before it returns to Python."""
FEW_OBJECTS = 256
"""Up to here, scanning is quicker than building an index for each case."""
MOST_FAULTS = 6
"""Beyond this, blocks are too small to tell objects apart."""
GROWTH = 6
"""About how much longer a pass takes for each further unit that it allows out of proportion."""
REPORT_EVERY = 10 * SECOND

Pass = Callable[[int, int, float], int]
"""Takes a position, a stride and an allowance of work; returns the position that it reached, or -1 at the end."""

log = logging.getLogger("kbstore.progress")


class Search:
    """A way to fill a tally. Work is counted rather than timed, so that limits give the same result on every run."""

    def __init__(self, objects: Objects, k: int, features: Features) -> None:
        self.objects, self.k, self.features = objects, k, features

    @abstractmethod
    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        """Yield the passes that a case needs. The caller finishes each before it asks for the next."""

    def tally(self, wanted: int = -1) -> Tally:
        """Return an empty tally, which remembers the best triplets of the class `wanted`."""
        return Tally.empty(self.k, len(self.features.classes), wanted)

    def case(self, x: Words, limit: float, wanted: int = -1) -> Tally | None:
        """Return the tally for one case, or None if it needs more work than `limit`."""
        tally, reported, forecast = self.tally(wanted), 0, False
        for work in chain.from_iterable(_slices(tally, resume, 0, 1) for resume in self.passes(tally, x)):
            if work > limit:
                return None
            if not forecast and work > max(limit / 50, 10 * SLICE):
                forecast = True
                if self.forecast(x) > 20 * limit:
                    return None
            if work // REPORT_EVERY > reported:
                reported += 1
                log.info("Still searching for one case, after about %s", duration(work / SECOND))
        return tally

    def votes(self, cases: Words, limit: float) -> Floats:
        """Return cases by classes, with NaN for a case that needs more work than `limit`."""
        votes = np.zeros((len(cases), len(self.features.classes)))

        def block(start: int, stop: int) -> None:
            for row in range(start, stop):
                if (tally := self.case(cases[row], limit)) is None:
                    votes[row] = np.nan
                else:
                    count_votes(tally, votes[row])

        in_blocks(block, len(cases), 1 + min(len(cases) // 64, 15))
        return votes

    def forecast(self, x: Words) -> float:
        """Return the work for a case, estimated from a few slices of it."""
        tally = self.tally()
        for resume in self.passes(tally, x):
            tally.state[WORK] += self._sampled_work(tally, resume, SLICE / 2)
        return float(tally.state[WORK])

    def _sampled_work(self, tally: Tally, resume: Pass, effort: float) -> float:
        """Estimate the work of a pass, and the bound that it leaves, from one b in many: as many as `effort` buys."""
        count, (bound, before) = len(self.objects.bits), tally.state[[BOUND, WORK]]
        for power in range(max(count.bit_length() // 2 - 1, 0), -1, -1):
            stride, work = 4**power, 0.0
            restart(tally)
            tally.state[[BOUND, WORK]] = bound, 0
            for work in _slices(tally, resume, stride // 2 * count, stride):
                if work > 4 * SLICE:
                    break
            if work > effort:
                break
        tally.state[WORK] = before
        return float(work * stride)

    def computed(self, cases: Words) -> list[int]:
        """Return how many dissimilarities the search computes for each case."""
        return [int(tally.state[COMPUTED]) for x in cases if (tally := self.case(x, np.inf))]


class Exact(Search):
    """Allow 0, 1, 2 ... units out of proportion until the k-th best triplet beats any with more; failing that, scan."""

    @derived
    def units(self) -> Units:
        return Units(self.features, self.objects)

    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        objects, state, count = self.objects, tally.state, len(self.objects.bits)
        first_bound(objects, tally, x)
        if count > FEW_OBJECTS:
            lead, matched, floors = self.units.of_case(x)
            around = probe.arrange(objects, x, lead)
            for faults in range(MOST_FAULTS + 1):
                before = state[WORK]
                index = probe.build_index(objects, x, around.order, self.units.blocks(faults + 1) & matched)
                state[WORK] += count * (20 + len(x)) * (faults + 2)
                yield partial(probe.probe, objects, tally, x, around, index)
                if state[BOUND] + TOLERANCE < floors[faults + 1] or floors[faults + 1] == np.inf:
                    return
                restart(tally)
                if self._scans_within(GROWTH * (state[WORK] - before), x, state[BOUND]):
                    break
        yield partial(scan.scan, objects, tally, x, scan.arrange(objects, x))

    def _scans_within(self, work: float, x: Words, bound: float) -> bool:
        """Return whether a scan from this bound is likely to take less than `work`."""
        if work < len(self.objects.bits) ** 2 * (len(x) + 1) / LANES:  # It looks at every pair.
            return False
        trial = self.tally()
        trial.state[BOUND] = bound
        resume = partial(scan.scan, self.objects, trial, x, scan.arrange(self.objects, x))
        return self._sampled_work(trial, resume, min(work / 100, SLICE / 8)) < work

    def votes(self, cases: Words, limit: float) -> Floats:
        count, words = self.objects.bits.shape
        batch = int(20 * SLICE // worst_work(count, words))
        if count > FEW_OBJECTS or not batch:
            return super().votes(cases, limit)
        votes = np.zeros((len(cases), len(self.features.classes)))

        def block(start: int, stop: int) -> None:
            checkpoint()
            scan.scan_each(self.objects, self.tally(), cases[start:stop], votes[start:stop])

        in_blocks(block, len(cases), batch)
        return votes


def _slices(tally: Tally, resume: Pass, position: int, stride: int) -> Iterator[float]:
    """Run a pass, yielding the work so far after each slice."""
    while position >= 0:
        checkpoint()
        position = resume(position, stride, SLICE)
        yield tally.state[WORK]
