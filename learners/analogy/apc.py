"""APC and WAPC (Bayoudh, Miclet and Delhay 2007): classification by the least dissimilar analogies."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..contract import Candidate, Cost, Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..statistics import feature_counts
from ..support.arrays import Floats, Ints, Words
from ..support.derived import derived
from ..support.errors import KBError, UsageError, counted
from ..support.stored import expect
from .fadana import FadanaSearch
from .proportions import Objects, weight
from .reasons import explain
from .search import (
    MAX_MEGABYTES,
    STEPS_PER_SECOND,
    ExactSearch,
    Search,
    SearchCost,
    duration,
    exact_worst_case,
    fadana_cost,
    worst_case_work,
)
from .weighting import WeightingMatrix

ROWS_FOR_AUTO = range(128, 501)
"""On more rows the search is slow. On fewer, compiling it would take far longer than all the rest of `auto`."""
TRIAL_CASES = 7
"""How many held-out rows are searched to estimate the cost."""
TIME_LIMIT_FACTOR = 60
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
    estimated_at: int
    """How many instances were searched when the cost was last checked."""

    @classmethod
    def estimate(cls, data: Dataset, given: Mapping[str, object] | None = None) -> SearchCost:
        """Return what a model of `data` with the `given` parameters would cost. The same data gives the same."""
        learner = cls(given)
        learner._v_data = data
        return learner._estimate(NEGLIGIBLE_SECONDS)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        if data.features.texts and not data.features.sets:  # Texts have no features until they are analysed.
            words = {word for column in data.cases.texts for text in column for word in text.split()}
            return Cost(
                answering=worst_case_work(len(data), (data.features.count + len(words)) // 64 + 1) / STEPS_PER_SECOND
            )
        return Cost(answering=cls.estimate(data).seconds)

    def fit(self, previous: Self | None) -> None:
        size = len(self.sample)
        # Teaching must be quick, and a few examples do not change the cost.
        if previous is not None and size <= 1.1 * previous.estimated_at:
            self.estimated_at = previous.estimated_at
        elif problem := self._estimate(self.params.max_seconds).problem:
            raise KBError(problem)
        else:
            self.estimated_at = size
        if self._sampling_note and not (previous and previous._sampling_note):
            log.warning("%s", self._sampling_note)

    def validate(self) -> None:
        super().validate()
        expect(type(self.estimated_at) is int, "a number of instances")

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
    def search(self) -> Search:
        return self._search_over(self.sample)

    def scores(self, cases: Cases) -> Floats:
        votes = self.search.votes(self.packed(cases), self._work_limit)
        if dropped := int(np.isnan(votes[:, 0]).sum()):
            log.warning("%s gave no answer for %s. %s", self.name, counted(dropped, "case"), self._timeout_message)
        return votes

    def explain(self, case: Cases, winner: int) -> Explanation:
        tally = self.search.search_case(self.packed(case)[0], self._work_limit, winner)
        if tally is None:
            return Explanation(self._timeout_message)
        return explain(
            self.data, self.search.objects, tally, case, notes=[self._sampling_note] if self._sampling_note else []
        )

    def describe(self, depth: int | None) -> Iterator[str]:
        yield f"The {self.params.k:,} least dissimilar of {len(self.sample) ** 3:,} triplets vote, with their ties."
        if self._sampling_note:
            yield self._sampling_note

    def size(self) -> int:
        return len(self.sample)

    def packed(self, cases: Cases) -> Words:
        """Return the cases as packed bits, with at least one word each."""
        return cases.packed if self.features.count else np.zeros((len(cases), 1), np.uint64)

    def _impurity(self) -> Floats:
        """Return `Objects.impurity`. It has no columns here, so every weight is 1."""
        return np.empty((len(self.features.classes), 0))

    def _search_over(self, rows: Ints) -> Search:
        params, impurity = self.params, self._impurity()
        most = float(impurity.max(initial=0))
        objects = Objects.of(
            self.packed(self.data.cases.take(rows)), self.data.y[rows], rows, impurity, weight(most, most)
        )
        if params.search == "fadana":
            return FadanaSearch(objects, params.k, self.features, params.bp)
        return ExactSearch(objects, params.k, self.features)

    @property
    def _work_limit(self) -> float:
        return TIME_LIMIT_FACTOR * max(self.params.max_seconds, 0.1) * STEPS_PER_SECOND

    @property
    def _timeout_message(self) -> str:
        limit = duration(self._work_limit / STEPS_PER_SECOND)
        return (
            f"The search would take over {limit}, as it can for a case with many missing or "
            "unseen values. Fill them in, or train with max_instances or a higher max_seconds."
        )

    @property
    def _sampling_note(self) -> str:
        if not 0 < self.params.max_instances < len(self.data):
            return ""
        return f"{self.name} uses a class-balanced sample of {len(self.sample):,} of the {len(self.data):,} instances."

    def _worst_case(self, rows: Ints) -> SearchCost:
        """Return the cost of searching these rows if the bounds discarded nothing."""
        params, words = self.params, (self.features.count + 63) // 64
        _, distinct = np.unique(self.data.rows.identities(self.data.schema.label)[rows], return_index=True)
        sizes = np.bincount(self.data.y[rows[distinct]])
        if params.search == "fadana":
            return fadana_cost(sizes, words, params.bp, weighted=self.weighted)
        return exact_worst_case(sizes, words, weighted=self.weighted)

    def _is_within_limits(self, estimate: SearchCost) -> bool:
        return estimate.seconds <= self.params.max_seconds and estimate.megabytes <= MAX_MEGABYTES

    def _estimate(self, good_enough: float) -> SearchCost:
        """Return the worst-case cost if it is under `good_enough` seconds, and otherwise try a few held-out rows."""
        data, rows = self.data, self.sample
        estimate = self._worst_case(rows)
        can_try = self.params.search == "exact" and estimate.megabytes <= MAX_MEGABYTES and len(rows) > 2 * TRIAL_CASES
        if can_try and estimate.seconds > min(good_enough, self.params.max_seconds):
            trial = data.order[:TRIAL_CASES]
            search = self._search_over(np.setdiff1d(rows, trial))
            work = np.median([search.estimate_work(x) for x in self.packed(data.cases.take(trial))])
            estimate = estimate._replace(seconds=min(float(work) / STEPS_PER_SECOND, estimate.seconds))
        return (
            estimate if self._is_within_limits(estimate) else estimate._replace(problem=self._refusal_message(estimate))
        )

    def _refusal_message(self, estimate: SearchCost) -> str:
        """Say which limit the search would exceed, and which parameters would help."""
        data, params, classes = self.data, self.params, len(self.features.classes)
        needs, remedies = [], []
        if params.search == "fadana":
            remedies.append("search=exact, which gives the same answers with no table")
        for size in (digit * power for power in (1000, 100, 10) for digit in (8, 5, 3, 2, 1)):
            is_sample = classes <= size < len(self.sample)
            if is_sample and self._is_within_limits(self._worst_case(balanced_sample(data.order, data.y, size))):
                remedies.append(f"max_instances={size} for a class-balanced sample")
                break
        if estimate.seconds > params.max_seconds:
            needs.append(
                f"about {duration(estimate.seconds)} for each case (the limit is {duration(params.max_seconds)})"
            )
        if estimate.megabytes > MAX_MEGABYTES:
            needs.append(
                f"about {estimate.megabytes / 1000:,.1f} GB of memory (the limit is {MAX_MEGABYTES / 1000:g} GB)"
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
    matrix: WeightingMatrix | None = None
    """None only while the cost of a model is estimated."""

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        """Offer it for small nominal tables, where it wins on counting and parity concepts."""
        features = data.features
        suits = len(data) in ROWS_FOR_AUTO and not (features.numeric or features.texts or features.sets)
        return [Candidate({}, complexity=90)] if suits else []

    def fit(self, previous: Self | None) -> None:
        super().fit(previous)
        self.matrix = self._matrix(previous.matrix if previous else None)

    def validate(self) -> None:
        super().validate()
        matrix, features = self.matrix, self.features
        fits = matrix and (len(matrix.classes), matrix.width) == (len(features.classes), features.count)
        expect(type(matrix) is WeightingMatrix and fits, "a weight for each class and feature")

    def describe(self, depth: int | None) -> Iterator[str]:
        yield from super().describe(depth)
        yield from (self.matrix or self._matrix()).lines(self.features, depth)

    def _matrix(self, previous: WeightingMatrix | None = None) -> WeightingMatrix:
        data = self.data
        if self._sampling_note:
            data = Dataset(data.schema, data.rows.take(self.sample), self.features)
        return WeightingMatrix(feature_counts(data), np.bincount(data.y), previous)

    def _impurity(self) -> Floats:
        return (self.matrix or self._matrix()).impurity()


def balanced_sample(order: Ints, y: Ints, size: int) -> Ints:
    """Return the first rows of each class in `order`, taking one of each class in turn until there are `size`."""
    by_class = order[np.argsort(y[order], kind="stable")]
    classes = y[by_class]
    ranks = np.arange(len(order)) - np.searchsorted(classes, classes)
    return np.sort(by_class[np.argsort(ranks, kind="stable")[:size]])
