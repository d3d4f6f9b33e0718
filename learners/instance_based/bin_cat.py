"""BIN-CAT (Winiwarter and Kambayashi 1997): instances compared by binary features that are weighted by class."""

import numpy as np

from ..contract import Cost, Explanation, Learner, NoParams
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..statistics import sparse_strengths
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.threads import in_blocks
from .neighbours import neighbour, search_cost


class Postings:
    """For each feature and class, a run of the instances that have it. Instances are numbered class by class."""

    def __init__(self, data: Dataset) -> None:
        classes, count = len(data.features.classes), data.features.count
        self.rows = data.order[np.argsort(data.y[data.order], kind="stable")]
        self.class_starts = np.cumsum([0, *data.features.class_counts])
        holders = data.cases.bits.take(self.rows).transposed(count)
        self.holders = holders.indices.view(np.uint32)
        pairs = holders.owners() * classes + data.y[self.rows][holders.indices]
        self.run_starts = np.append(np.flatnonzero(np.diff(pairs, prepend=-1)), len(pairs))
        feature, self.run_classes = np.divmod(pairs[self.run_starts[:-1]], classes)
        self.first_runs = np.searchsorted(feature, np.arange(count + 1))
        sizes = np.diff(self.run_starts)
        self.weights, self.strengths = sparse_strengths(feature, sizes, count, classes)
        """w_f of each feature, and p(f,C)·w_f of each run."""
        self.totals = np.bincount(holders.indices, np.repeat(self.strengths, sizes), len(data)).astype(float)
        """Σ_{f in Y} p·w_f of each instance."""

    def score(self, cases: Cases, start: int, stop: int, scores: Floats) -> Floats:
        from .kernels.postings import best_by_class

        runs = self.first_runs, self.run_starts, self.run_classes, self.strengths, self.holders
        starts, indices = cases.bits
        return best_by_class(
            starts[start : stop + 1], indices, runs, self.weights, self.totals, self.class_starts, scores
        )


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
    def postings(self) -> Postings:
        return Postings(self.data)

    def scores(self, cases: Cases) -> Floats:
        postings, scores = self.postings, np.empty((len(cases), len(self.features.classes)))
        block = min(max(2**27 // (len(postings.holders) + 1), 4), 512)
        in_blocks(lambda start, stop: postings.score(cases, start, stop, scores[start:stop]), len(cases), block)
        return scores.round(9)

    def explain(self, case: Cases, winner: int) -> Explanation:
        postings, scores = self.postings, np.empty((1, len(self.features.classes)))
        similarities = postings.score(case, 0, 1, scores)
        first, last = postings.class_starts[winner : winner + 2]
        row = int(postings.rows[first + similarities[first:last].argmax()])
        line, facts = neighbour(self, row, case)
        shared = self._strongest(np.intersect1d(case.bits.row(0), self.data.cases.bits.row(row)), winner)
        lines = [line, *(f"shares {phrase} ({strength:+.2f})" for phrase, strength in shared.items())]
        summary = f"The most similar instance is {self.features.classes[winner]}, at {scores[0, winner]:.3g}."
        return Explanation(summary, lines, {"instances": [facts], "features": shared})

    def _strongest(self, bits: Ints, label: int) -> dict[str, float]:
        postings, found = self.postings, []
        for f in bits.tolist():
            first, last = postings.first_runs[f : f + 2]
            run = first + np.searchsorted(postings.run_classes[first:last], label)
            found.append((self.features.feature(f).phrase(), round(float(postings.strengths[run]), 4)))
        return dict(sorted(found, key=lambda pair: -pair[1])[:5])
