"""BIN-CAT (Winiwarter and Kambayashi 1997): instances compared by binary features that are weighted by class.

Scoring uses an inverted index. Adding and taking away the shared features turns the similarity of `BinCat` into

    Σ_{f in both} (w_f + p·w_f) − Σ_{f in Y} p·w_f − Σ_{f in X} (w_f − p·w_f)

The second sum is known for each instance and the third depends on its class alone, so only the first visits instances.
"""

from typing import NamedTuple

import numpy as np

from ..conditions import Condition
from ..contract import Cost, Explanation, Learner, NoParams
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..phrasing import Line, column_lines, explanation, feature_statement, median_remarks
from ..statistics import sparse_strengths
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.jit import kernel
from ..support.threads import in_blocks
from .neighbours import Neighbour, search_cost

MAX_SHOWN = 5


class Postings(NamedTuple):
    """An inverted index: for each feature and class, a run of the instances that have the feature.

    Instances are numbered class by class.
    """

    first_runs: Ints
    """The runs of feature `f` are `first_runs[f]:first_runs[f + 1]`, in the order of their classes."""
    run_starts: Ints
    run_classes: Ints
    weighted_shares: Floats
    """p(f,C)·w_f of each run."""
    instances: Ints
    """The instances of all runs. They are unsigned, which spares the test for a negative index."""
    weights: Floats
    """w_f of each feature."""
    totals: Floats
    """Σ_{f in Y} p·w_f of each instance."""
    class_starts: Ints


@kernel(
    work=lambda starts, indices, postings, scores: len(scores) * (2 * len(postings.totals) + len(postings.instances))
)
def best_by_class(starts: Ints, indices: Ints, postings: Postings, scores: Floats) -> Floats:
    """Fill in each class's best similarity. Returns the first two sums for each instance, for the last case."""
    first_runs, run_starts, run_classes, weighted_shares, instances, weights, totals, class_starts = postings
    sums = np.empty(len(totals))
    for case in range(len(starts) - 1):
        for row in range(len(sums)):
            sums[row] = -totals[row]
        for c in range(scores.shape[1]):
            scores[case, c] = 0
        own = 0.0
        for f in indices[starts[case] : starts[case + 1]]:
            own += weights[f]
            for run in range(first_runs[f], first_runs[f + 1]):
                scores[case, run_classes[run]] += weighted_shares[run]
                gain = weights[f] + weighted_shares[run]
                for entry in range(np.uint64(run_starts[run]), np.uint64(run_starts[run + 1])):
                    sums[instances[entry]] += gain
        for c in range(scores.shape[1]):
            best = -np.inf
            for row in range(np.uint64(class_starts[c]), np.uint64(class_starts[c + 1])):
                best = sums[row] if sums[row] > best else best
            scores[case, c] += best - own
    return sums


class BinCat(Learner[NoParams]):
    """A class scores as its most similar instance, with features weighted by class.

    For a case X and an instance Y of class C, with p = p(f,C):

        similarity = Σ_{f in both} p·w_f − Σ_{f only in Y} p·w_f − Σ_{f only in X} (1 − p)·w_f
    """

    name = "bin-cat"
    votes = False
    lazy = True

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        return search_cost(data)

    @derived
    def rows(self) -> Ints:
        """The training rows, class by class, as `postings` numbers them."""
        data = self.data
        return data.order[np.argsort(data.y[data.order], kind="stable")]

    @derived
    def postings(self) -> Postings:
        data, classes, count = self.data, len(self.features.classes), self.features.count
        instances = data.cases.bits.take(self.rows).transposed(count)
        pairs = instances.owners() * classes + data.y[self.rows][instances.indices]
        run_starts = np.append(np.flatnonzero(np.diff(pairs, prepend=-1)), len(pairs))
        run_features, run_classes = np.divmod(pairs[run_starts[:-1]], classes)
        sizes = np.diff(run_starts)
        weights, weighted_shares = sparse_strengths(run_features, sizes, count, classes)
        return Postings(
            first_runs=np.searchsorted(run_features, np.arange(count + 1)),
            run_starts=run_starts,
            run_classes=run_classes,
            weighted_shares=weighted_shares,
            instances=instances.indices.view(np.uint32),
            weights=weights,
            totals=np.bincount(instances.indices, np.repeat(weighted_shares, sizes), len(data)).astype(float),
            class_starts=np.cumsum([0, *self.features.class_counts]),
        )

    def scores(self, cases: Cases) -> Floats:
        postings, scores = self.postings, np.empty((len(cases), len(self.features.classes)))
        starts, indices = cases.bits

        def score_block(start: int, stop: int) -> None:
            best_by_class(starts[start : stop + 1], indices, postings, scores[start:stop])

        in_blocks(score_block, len(cases), min(max(2**27 // (len(postings.instances) + 1), 4), 512))
        return scores.round(9)

    def explain(self, case: Cases, winner: int) -> Explanation:
        classes, scores = self.features.classes, np.empty((1, len(self.features.classes)))
        similarities = best_by_class(*case.bits, self.postings, scores)
        first, last = self.postings.class_starts[winner : winner + 2]
        row = int(self.rows[first + similarities[first:last].argmax()])
        neighbour = Neighbour(self, row, case)
        weighted_shares = self._weighted_shares(np.intersect1d(case.bits.row(0), self.data.cases.bits.row(row)), winner)
        shared = self._shared_lines(case, weighted_shares)
        strongest = {
            test.spelled(self.features).phrase: weighted_shares[test] for test in list(weighted_shares)[:MAX_SHOWN]
        }
        summary = f"The most similar instance of {classes[winner]} scores {scores[0, winner]:.3g}."

        def explained(quoting: bool) -> Explanation:
            facts = {"instances": [neighbour.facts(quoting=quoting)], "features": strongest}
            return explanation(summary, [Line(neighbour.line(quoting=quoting)), *shared], facts)

        return Explanation.citing(explained)

    def _weighted_shares(self, shared: Ints, label: int) -> dict[Condition, float]:
        """Return p·w_f of some features that an instance of a class has, strongest first."""
        postings, weighted_shares = self.postings, {}
        for feature in shared.tolist():
            first, last = postings.first_runs[feature : feature + 2]
            run = first + np.searchsorted(postings.run_classes[first:last], label)
            test = feature_statement(self.features.feature(feature))
            weighted_shares[test] = round(float(postings.weighted_shares[run]), 4)
        return dict(sorted(weighted_shares.items(), key=lambda pair: -pair[1]))

    def _shared_lines(self, case: Cases, weighted_shares: dict[Condition, float]) -> list[Line]:
        """Return a line for each of the columns whose shared features are strongest together."""
        by_source: dict[str, list[Condition]] = {}
        for test in weighted_shares:
            by_source.setdefault(self.features.source(test.column), []).append(test)
        totals = {source: sum(map(weighted_shares.__getitem__, tests)) for source, tests in by_source.items()}
        lines = []
        for source in sorted(totals, key=lambda source: -totals[source])[:MAX_SHOWN]:
            [line] = column_lines(case, by_source[source], median_remarks(case, by_source[source]))
            lines.append(line.followed_by(f", shared with it ({totals[source]:+.2f})"))
        return lines
