"""IB1 (Aha, Kibler and Albert 1991) with the parameters of TiMBL, and IB1-IG (Daelemans and van den Bosch 1992)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..contract import Candidate, Cost, Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.errors import counted
from ..support.threads import in_blocks
from .index import MOST_PACKED_BITS, TOLERANCE, VOTINGS, Ballot, Index, Packed, Trie
from .metric import METRICS, OVERLAP, Metric
from .neighbours import neighbour, search_cost

WEIGHTINGS = ("none", "ig", "gr", "chi2", "sv")
WEIGHTING_HELP = "Column weights: information gain, gain ratio, chi-squared or shared variance."
MOST_SHOWN = 5


@dataclass(frozen=True)
class IB1Params:
    k: int = parameter(1, "How many nearest distances vote; every instance at them does.", low=1, high=10_000)
    metric: str = parameter("overlap", "The difference between two nominal values.", choices=tuple(METRICS))
    weighting: str = parameter("none", WEIGHTING_HELP, choices=WEIGHTINGS)
    voting: str = parameter("equal", "How a vote falls off with distance.", choices=tuple(VOTINGS))


class IB1(Learner[IB1Params]):
    """The nearest instances vote.

    A tied vote widens once to k + 1. If that has no single winner either, the first vote stands.
    """

    name = "ib1"
    Params: ClassVar[type] = IB1Params
    lazy = True

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        if data.features.texts:
            return []
        return [
            Candidate({}, complexity=50),
            Candidate({"k": 3, "metric": "mvdm", "weighting": "gr", "voting": "inverse"}, complexity=51),
            Candidate({"k": 5, "metric": "mvdm", "voting": "inverse"}, complexity=52),
            Candidate({"k": 11, "metric": "mvdm", "weighting": "gr", "voting": "linear"}, complexity=53),
        ]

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
    def index(self) -> Index:
        metric, features = self.metric, self.features
        plain = metric.kind == OVERLAP and metric.weighting == "none" and not features.numeric and not features.sets
        return (Packed if plain and metric.firsts[-1] <= MOST_PACKED_BITS else Trie)(self.data, metric)

    def scores(self, cases: Cases) -> Floats:
        votes = self._votes(cases, np.arange(len(cases)), self.params.k)
        if len(tied := np.flatnonzero(_leaders(votes).sum(axis=1) > 1)):
            wider = self._votes(cases, tied, self.params.k + 1)[tied]
            decided = _leaders(wider).sum(axis=1) == 1
            votes[tied[decided]] = wider[decided]
        if self.params.voting != "equal":
            # Beside the vote of an identical instance, 1/ε, single precision would lose what decides.
            votes[_leaders(votes)] *= 1 + 1e-6
        return votes

    def distance(self, this: Cases, that: Cases) -> float:
        return self.metric.distance(this, that)

    def explain(self, case: Cases, winner: int) -> Explanation:
        index, classes = self.index, self.features.classes
        ballot, votes = self._ballot(case, self.params.k)
        widened = _leaders(votes).sum() > 1
        if widened and _leaders((wider := self._ballot(case, self.params.k + 1))[1]).sum() == 1:
            ballot, ending = wider[0], " The vote was tied, so it took in one more distance."
        else:
            ending = " The vote is tied, so the larger class wins." * bool(widened)
        counts = ballot.counts[ballot.levels < np.inf]
        voters = sorted(np.argwhere(counts).tolist(), key=lambda voter: (voter[1] != winner, voter))
        lines, facts = [], []
        for level, c in sorted(voters[:1] + sorted(voters[1:])[: MOST_SHOWN - 1]):
            distance, more = round(max(float(ballot.levels[level]), 0), 6), int(counts[level, c]) - 1
            line, fact = neighbour(self, int(index.rows[ballot.witnesses[level, c]]), case)
            lines.append(f"at {distance:.4g}: {line}" + f" (and {more:,} more {classes[c]})" * bool(more))
            facts.append(fact | {"distance": distance, "count": more + 1})
        nearest = counted(int(counts.sum()), "nearest instance")
        summary = f"{classes[winner]} has {counts[:, winner].sum():,} of the {nearest}.{ending}"
        return Explanation(summary, lines, {"instances": facts})

    def describe(self, depth: int | None) -> Iterator[str]:
        if self.params.weighting == "none":
            return
        features, metric = self.features, self.metric
        yield f"Weights ({self.params.weighting}):"
        weights = list(zip(features.nominal + features.numeric, metric.weights.tolist(), strict=True))
        tokens = np.argsort(-metric.token_costs, kind="stable")[: None if depth is None else 5 * depth].tolist()
        weights += [(features.feature(features.first_token + t).phrase(), metric.token_costs[t]) for t in tokens]
        yield from (f"  {weight:.4f}  {name}" for name, weight in sorted(weights, key=lambda pair: -pair[1]))

    def _votes(self, cases: Cases, rows: Ints, k: int) -> Floats:
        index, classes, voting = self.index, len(self.features.classes), VOTINGS[self.params.voting]
        votes = np.zeros((len(cases), classes))
        block = min(max(2**25 // len(index.rows), 8), 256)
        in_blocks(
            lambda a, b: index.search(cases, rows[a:b], voting, Ballot.empty(k, classes), votes), len(rows), block
        )
        return votes

    def _ballot(self, case: Cases, k: int) -> tuple[Ballot, Floats]:
        ballot, votes = Ballot.empty(k, len(self.features.classes)), np.zeros((1, len(self.features.classes)))
        self.index.search(case, np.arange(1), VOTINGS[self.params.voting], ballot, votes)
        return ballot, votes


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
        """It comes before plain `ib1`, since its weights show which columns matter."""
        return [Candidate({}, complexity=49)]


def _leaders(votes: Floats) -> Any:
    return votes >= votes.max(axis=1, keepdims=True) - TOLERANCE
