"""IB1 (Aha, Kibler and Albert 1991) with the parameters of TiMBL, and IB1-IG (Daelemans and van den Bosch 1992)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..contract import Candidate, Cost, Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.errors import counted
from ..support.threads import in_blocks
from .bit_index import MAX_PACKED_BITS, BitIndex
from .index import EQUAL, EXPONENTIAL, INVERSE, LINEAR, NearestDistances, NeighbourIndex
from .metric import METRICS, TOLERANCE, Metric
from .neighbours import Neighbour, search_cost
from .trie_index import TrieIndex

VOTINGS = {"equal": EQUAL, "inverse": INVERSE, "linear": LINEAR, "exponential": EXPONENTIAL}
WEIGHTINGS = ("none", "ig", "gr", "chi2", "sv")
WEIGHTING_HELP = "Column weights: information gain, gain ratio, chi-squared or shared variance."
MAX_SHOWN = 5
MAX_ROWS_FOR_AUTO, MANY_CLASSES = 5000, 10
"""On more rows than this, boosting wins unless there are many classes."""


@dataclass(frozen=True)
class IB1Params:
    k: int = parameter(1, "How many nearest distances vote; every instance at them does.", low=1, high=10_000)
    metric: str = parameter("overlap", "The difference between two nominal values.", choices=tuple(METRICS))
    weighting: str = parameter("none", WEIGHTING_HELP, choices=WEIGHTINGS)
    voting: str = parameter("equal", "How a vote falls off with distance.", choices=tuple(VOTINGS))


class Voters(NamedTuple):
    """The instances of one class at one distance."""

    distance: float
    label: int
    instances: int
    row: int
    """One of them, as a row of the training data."""


class IB1(Learner[IB1Params]):
    """The nearest instances vote.

    A tied vote widens once to k + 1. If that has no single winner either, the first vote stands.
    """

    name = "ib1"
    Params: ClassVar[type] = IB1Params
    lazy = True

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        features = data.features
        # With dates, held-out rows have neighbours in time, so it scores well on them and fails on later days.
        if features.texts or features.dates:
            return []
        if len(data) > MAX_ROWS_FOR_AUTO and len(features.classes) < MANY_CLASSES:
            return []
        return [Candidate({}, complexity=50), Candidate({"k": 5, "metric": "mvdm", "voting": "inverse"}, complexity=52)]

    @classmethod
    def small_data_candidates(cls) -> list[Candidate]:
        return [Candidate({}, complexity=50)]

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        return search_cost(data)

    @derived
    def metric(self) -> Metric:
        return Metric(self.data, self.params.metric, self.params.weighting)

    @derived
    def index(self) -> NeighbourIndex:
        """The quickest index that can measure with this metric."""
        features, metric = self.features, self.metric
        is_plain_overlap = self.params.metric == "overlap" and self.params.weighting == "none"
        is_nominal = not features.numeric and not features.sets
        if is_plain_overlap and is_nominal and metric.value_starts[-1] <= MAX_PACKED_BITS:
            return BitIndex(self.data, metric)
        return TrieIndex(self.data, metric)

    def scores(self, cases: Cases) -> Floats:
        votes = self._votes(cases, np.arange(len(cases)), self.params.k)
        if len(tied := np.flatnonzero(_leaders(votes).sum(axis=1) > 1)):
            wider = self._votes(cases, tied, self.params.k + 1)[tied]
            decided = _leaders(wider).sum(axis=1) == 1
            votes[tied[decided]] = wider[decided]
        if self.params.voting != "equal":
            # An identical instance votes 1/ε. Next to that, single precision would lose the winner's lead.
            votes[_leaders(votes)] *= 1 + 1e-6
        return votes

    def distance(self, this: Cases, that: Cases) -> float:
        return float(self.metric.distances(this, that)[0])

    def explain(self, case: Cases, winner: int) -> Explanation:
        voters, note = self._voters(case)
        classes, own = self.features.classes, [each for each in voters if each.label == winner]
        nearest = counted(sum(each.instances for each in voters), "nearest instance")
        summary = f"{classes[winner]} has {sum(each.instances for each in own):,} of the {nearest}.{note}"
        first = own[0] if own else self._nearest_of_class(case, winner)
        shown = sorted([first, *[each for each in voters if each is not first][: MAX_SHOWN - 1]])
        neighbours = [Neighbour(self, each.row, case) for each in shown]

        def explained(quoting: bool) -> Explanation:
            lines, facts = [], []
            for (distance, label, instances, _), neighbour in zip(shown, neighbours, strict=True):
                more = f" (and {instances - 1:,} more {classes[label]})" if instances > 1 else ""
                lines.append(f"at {distance:.4g}: {neighbour.line(quoting=quoting)}{more}")
                facts.append(neighbour.facts(quoting=quoting) | {"distance": distance, "count": instances})
            return Explanation(summary, lines, {"instances": facts})

        return Explanation.citing(explained)

    def describe(self, depth: int | None) -> Iterator[str]:
        if self.params.weighting == "none":
            return
        features, metric = self.features, self.metric
        yield f"Weights ({self.params.weighting}):"
        weights = list(zip(features.nominal + features.numeric, metric.weights.tolist(), strict=True))
        tokens = np.argsort(-metric.token_costs, kind="stable")[: None if depth is None else 5 * depth].tolist()
        for token in tokens:
            weights.append((features.feature(features.first_token + token).phrase(), metric.token_costs[token]))
        yield from (f"  {weight:.4f}  {name}" for name, weight in sorted(weights, key=lambda pair: -pair[1]))

    def _votes(self, cases: Cases, rows: Ints, k: int) -> Floats:
        """Return cases by classes, with the votes of the k nearest distances filled in for `rows`."""
        index, classes, voting = self.index, len(self.features.classes), VOTINGS[self.params.voting]
        votes = np.zeros((len(cases), classes))

        def search_block(start: int, stop: int) -> None:
            index.search(cases, rows[start:stop], voting, NearestDistances.empty(k, classes), votes)

        in_blocks(search_block, len(rows), min(max(2**25 // len(index.rows), 8), 256))
        return votes

    def _voters(self, case: Cases) -> tuple[list[Voters], str]:
        """Return the instances that voted for one case, nearest first, and a sentence on any tie."""
        nearest_k, leaders = self._search_one(case, self.params.k)
        note = ""
        if len(leaders) > 1:
            wider, wider_leaders = self._search_one(case, self.params.k + 1)
            if len(wider_leaders) == 1:
                nearest_k, note = wider, " The vote was tied, so it took in one more distance."
            else:
                note = f" The vote is tied, and goes to {self.features.classes[leaders[0]]}."
        voters = []
        for level, label in np.argwhere(nearest_k.counts[nearest_k.distances < np.inf]).tolist():
            distance, row = _rounded(nearest_k.distances[level]), int(self.index.rows[nearest_k.examples[level, label]])
            voters.append(Voters(distance, label, int(nearest_k.counts[level, label]), row))
        return voters, note

    def _search_one(self, case: Cases, k: int) -> tuple[NearestDistances, Ints]:
        """Return the k nearest distances of one case, and the classes with most votes."""
        nearest_k, votes = (
            NearestDistances.empty(k, len(self.features.classes)),
            np.zeros((1, len(self.features.classes))),
        )
        self.index.search(case, np.arange(1), VOTINGS[self.params.voting], nearest_k, votes)
        return nearest_k, np.flatnonzero(_leaders(votes))

    def _nearest_of_class(self, case: Cases, label: int) -> Voters:
        rows = self.data.order[self.data.y[self.data.order] == label]
        distances = self.metric.distances(case, self.data.cases.take(rows))
        return Voters(_rounded(distances.min()), label, 1, int(rows[distances.argmin()]))


@dataclass(frozen=True)
class IB1IGParams(IB1Params):
    weighting: str = parameter("ig", WEIGHTING_HELP, choices=WEIGHTINGS)


class IB1IG(IB1):
    """The nearest instances vote, with columns weighted by information gain."""

    name = "ib1-ig"
    Params = IB1IGParams

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        return []

    @classmethod
    def small_data_candidates(cls) -> list[Candidate]:
        """Rank it before plain `ib1`, since its weights show which columns matter."""
        return [Candidate({}, complexity=49)]


def _leaders(votes: Floats) -> Flags:
    """Return cases by classes: whether no class has more votes."""
    leaders: Flags = votes >= votes.max(axis=1, keepdims=True) - TOLERANCE
    return leaders


def _rounded(distance: float) -> float:
    """Return a distance without the rounding errors of its sum."""
    return round(max(float(distance), 0.0), 6)
