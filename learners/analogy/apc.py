"""APC and WAPC (Bayoudh, Miclet and Delhay 2007): classification by the least dissimilar analogies."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ..contract import Candidate, Cost, Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..statistics import feature_counts
from ..support.arrays import Floats, Ints, Words
from ..support.derived import derived
from ..support.errors import KBError, UsageError, counted
from .costs import MOST_MEGABYTES, SECOND, Estimate, duration, exact_ceiling, fadana_cost, worst_work
from .objects import Objects, balanced_sample
from .weighting import WeightingMatrix, weight

if TYPE_CHECKING:
    from .search import Search

MOST_ROWS_FOR_AUTO = 500
TRIAL_CASES = 7
PATIENCE = 60
"""A case may take this many times `max_seconds`. Cases far from every instance take much longer than the rest."""
NEGLIGIBLE_SECONDS = 1e-3

log = logging.getLogger("kbstore")


@dataclass(frozen=True)
class Params:
    k: int = parameter(100, "How many triplets vote. Those that tie with the last vote too.", low=1, high=10_000)
    search: str = parameter("exact", "How they are found. Both give the same votes.", choices=("exact", "fadana"))
    bp: int = parameter(20, "The base pairs of fadana. More of them compute fewer dissimilarities.", low=1, high=10_000)
    max_instances: int = parameter(0, "Search a repeatable, class-balanced sample of this many instances; 0 is all.")
    max_seconds: float = parameter(1.0, "Refuse to train if a typical case would take longer.", low=0.001)


class Apc(Learner[Params]):
    """Analogy: triplets of instances vote, where a is to b as c is to the case.

    A triplet has a solution if a and b share a class (then it is c's) or a and c do (then b's). Of all such ordered
    triplets, those with the k least AD(a,b,c,x) = Σ_f |a_f − b_f − c_f + x_f| vote, ties included.
    """

    name = "apc"
    Params = Params
    lazy = True
    weighted: ClassVar[bool] = False

    @classmethod
    def estimate(cls, data: Dataset, given: Mapping[str, object] | None = None) -> Estimate:
        """What a model of `data` would cost, without training one. The same data always gives the same estimate."""
        learner = cls(given)
        learner._v_data = data
        return learner._estimate(NEGLIGIBLE_SECONDS)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        if data.features.texts and not data.features.sets:  # Texts have no features until they are analysed.
            words = {word for column in data.cases.texts for text in column for word in text.split()}
            return Cost(answering=worst_work(len(data), (data.features.count + len(words)) // 64 + 1) / SECOND)
        return Cost(answering=cls.estimate(data).seconds)

    def fit(self, previous: Self | None) -> None:
        size = len(self.sample)
        # Teaching must be quick, and a few examples do not change the cost.
        settled = previous is not None and size <= 1.1 * previous.estimated_at
        self.estimated_at: int = previous.estimated_at if previous and settled else size
        if not settled and (problem := self._estimate(self.params.max_seconds).problem):
            raise KBError(problem)
        if self._sampling and not (previous and previous._sampling):
            log.warning("%s", self._sampling)

    @derived
    def sample(self) -> Ints:
        """The rows that are searched. Taught ones come first, or teaching would have no effect on similar cases."""
        data, size, classes = self.data, self.params.max_instances, len(self.features.classes)
        if not 0 < size < len(data):
            return np.arange(len(data))
        if size < classes:
            raise UsageError(f"max_instances={size} cannot hold every class. Make it at least {classes}.")
        return balanced_sample(data.order[np.argsort(~data.rows.taught[data.order], kind="stable")], data.y, size)

    @derived
    def search(self) -> "Search":
        return self._search_over(self.sample)

    def scores(self, cases: Cases) -> Floats:
        votes = self.search.votes(self.words(cases), self._limit)
        if dropped := int(np.isnan(votes[:, 0]).sum()):
            log.warning("%s gave no answer for %s. %s", self.name, counted(dropped, "case"), self._too_long)
        return votes

    def explain(self, case: Cases, winner: int) -> Explanation:
        from .reasons import explain

        tally = self.search.case(self.words(case)[0], self._limit, winner)
        if tally is None:
            return Explanation(self._too_long)
        reason = explain(self.data, self.search.objects, tally, case)
        return Explanation(reason.summary, reason.lines + [self._sampling] * bool(self._sampling), reason.facts)

    def describe(self, depth: int | None) -> Iterator[str]:
        yield f"The {self.params.k:,} least dissimilar of {len(self.sample) ** 3:,} triplets vote, with their ties."
        if self._sampling:
            yield self._sampling

    def size(self) -> int:
        return len(self.sample)

    def words(self, cases: Cases) -> Words:
        """The cases as the search takes them."""
        return cases.packed if self.features.count else np.zeros((len(cases), 1), np.uint64)

    def _mixing(self) -> Floats:
        return np.empty((len(self.features.classes), 0))

    def _search_over(self, rows: Ints) -> "Search":
        from .fadana import Fadana
        from .search import Exact

        params, mixing = self.params, self._mixing()
        most = float(mixing.max(initial=0))
        objects = Objects.of(
            self.words(self.data.cases.take(rows)), self.data.y[rows], rows, mixing, weight(most, most)
        )
        if params.search == "fadana":
            return Fadana(objects, params.k, self.features, params.bp)
        return Exact(objects, params.k, self.features)

    @property
    def _limit(self) -> float:
        return PATIENCE * max(self.params.max_seconds, 0.1) * SECOND

    @property
    def _too_long(self) -> str:
        return (
            f"The search would take over {duration(self._limit / SECOND)}, as it can for a case with many missing or "
            "unseen values. Fill them in, or train with max_instances or a higher max_seconds."
        )

    @property
    def _sampling(self) -> str:
        if not 0 < self.params.max_instances < len(self.data):
            return ""
        return f"{self.name} uses a class-balanced sample of {len(self.sample):,} of the {len(self.data):,} instances."

    def _ceiling(self, rows: Ints) -> Estimate:
        """The cost of these rows if bounds saved nothing, from their number alone."""
        params, words = self.params, (self.features.count + 63) // 64
        _, distinct = np.unique(self.data.rows.identities(self.data.schema.label)[rows], return_index=True)
        sizes = np.bincount(self.data.y[rows[distinct]])
        if params.search == "fadana":
            return fadana_cost(sizes, words, params.bp, weighted=self.weighted)
        return exact_ceiling(sizes, words, weighted=self.weighted)

    def _fits(self, estimate: Estimate) -> bool:
        return estimate.seconds <= self.params.max_seconds and estimate.megabytes <= MOST_MEGABYTES

    def _estimate(self, good_enough: float) -> Estimate:
        """The ceiling, if that is good enough or cannot be bettered. Otherwise search for a few held-out rows."""
        data, rows = self.data, self.sample
        estimate = self._ceiling(rows)
        can_try = self.params.search == "exact" and estimate.megabytes <= MOST_MEGABYTES and len(rows) > 2 * TRIAL_CASES
        if can_try and estimate.seconds > min(good_enough, self.params.max_seconds):
            trial = data.order[:TRIAL_CASES]
            search = self._search_over(np.setdiff1d(rows, trial))
            work = np.median([search.forecast(x) for x in self.words(data.cases.take(trial))])
            estimate = estimate._replace(seconds=min(float(work) / SECOND, estimate.seconds))
        return estimate if self._fits(estimate) else estimate._replace(problem=self._refusal(estimate))

    def _refusal(self, estimate: Estimate) -> str:
        data, params, classes = self.data, self.params, len(self.features.classes)
        needs, remedies = [], []
        if params.search == "fadana":
            remedies.append("search=exact, which gives the same answers with no table")
        for size in (digit * power for power in (1000, 100, 10) for digit in (8, 5, 3, 2, 1)):
            if classes <= size < len(self.sample) and self._fits(
                self._ceiling(balanced_sample(data.order, data.y, size))
            ):
                remedies.append(f"max_instances={size} for a class-balanced sample")
                break
        if estimate.seconds > params.max_seconds:
            needs.append(
                f"about {duration(estimate.seconds)} for each case (the limit is {duration(params.max_seconds)})"
            )
        if estimate.megabytes > MOST_MEGABYTES:
            needs.append(
                f"about {estimate.megabytes / 1000:,.1f} GB of memory (the limit is {MOST_MEGABYTES / 1000:g} GB)"
            )
        else:
            remedies.append("a higher max_seconds if you can wait")
        return (
            f"{self.name} with search={params.search} on {counted(len(self.sample), 'instance')} would need "
            f"{' and '.join(needs)}. Use {'; or '.join([*remedies, 'another learner'])}."
        )


class Wapc(Apc):
    """Analogy, with each feature weighted by how often it is in proportion between two classes.

    Feature f's term of AD is multiplied by W[f,i,j], where i is the class of a and j is the solution.
    """

    name = "wapc"
    weighted = True
    matrix: WeightingMatrix

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        return [] if data.features.texts or len(data) > MOST_ROWS_FOR_AUTO else [Candidate({}, complexity=90)]

    def fit(self, previous: Self | None) -> None:
        super().fit(previous)
        self.matrix = self._matrix(previous.matrix if previous else None)

    def describe(self, depth: int | None) -> Iterator[str]:
        yield from super().describe(depth)
        yield from self.matrix.lines(self.features, depth)

    def _matrix(self, previous: WeightingMatrix | None = None) -> WeightingMatrix:
        data = self.data
        if self._sampling:
            data = Dataset(data.schema, data.rows.take(self.sample), self.features)
        return WeightingMatrix(feature_counts(data), np.bincount(data.y), previous)

    def _mixing(self) -> Floats:
        return (self.matrix if hasattr(self, "matrix") else self._matrix()).mixing()
