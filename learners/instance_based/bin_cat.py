"""BIN-CAT (Winiwarter and Kambayashi 1997): instances compared by binary features that are weighted by class."""

import numpy as np

from ..conditions import Condition
from ..contract import Cost, Explanation, Learner, NoParams
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..phrasing import Line, column_lines, explanation, feature_statement, median_remarks
from ..statistics import sparse_strengths
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.threads import in_blocks
from .kernels.postings import Postings, best_by_class
from .neighbours import Neighbour, search_cost

MOST_SHOWN = 5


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
        holders = data.cases.bits.take(self.rows).transposed(count)
        pairs = holders.owners() * classes + data.y[self.rows][holders.indices]
        run_starts = np.append(np.flatnonzero(np.diff(pairs, prepend=-1)), len(pairs))
        run_features, run_classes = np.divmod(pairs[run_starts[:-1]], classes)
        sizes = np.diff(run_starts)
        weights, strengths = sparse_strengths(run_features, sizes, count, classes)
        return Postings(
            first_runs=np.searchsorted(run_features, np.arange(count + 1)),
            run_starts=run_starts,
            run_classes=run_classes,
            strengths=strengths,
            holders=holders.indices.view(np.uint32),
            weights=weights,
            totals=np.bincount(holders.indices, np.repeat(strengths, sizes), len(data)).astype(float),
            class_starts=np.cumsum([0, *self.features.class_counts]),
        )

    def scores(self, cases: Cases) -> Floats:
        postings, scores = self.postings, np.empty((len(cases), len(self.features.classes)))
        starts, indices = cases.bits

        def score_block(start: int, stop: int) -> None:
            best_by_class(starts[start : stop + 1], indices, postings, scores[start:stop])

        in_blocks(score_block, len(cases), min(max(2**27 // (len(postings.holders) + 1), 4), 512))
        return scores.round(9)

    def explain(self, case: Cases, winner: int) -> Explanation:
        classes, scores = self.features.classes, np.empty((1, len(self.features.classes)))
        similarities = best_by_class(*case.bits, self.postings, scores)
        first, last = self.postings.class_starts[winner : winner + 2]
        row = int(self.rows[first + similarities[first:last].argmax()])
        neighbour = Neighbour(self, row, case)
        strengths = self._strengths(np.intersect1d(case.bits.row(0), self.data.cases.bits.row(row)), winner)
        shared = self._shared_lines(case, strengths)
        strongest = {test.spelled(self.features).phrase: strengths[test] for test in list(strengths)[:MOST_SHOWN]}
        summary = f"The most similar instance of {classes[winner]} scores {scores[0, winner]:.3g}."

        def explained(quoting: bool) -> Explanation:
            facts = {"instances": [neighbour.facts(quoting=quoting)], "features": strongest}
            return explanation(summary, [Line(neighbour.line(quoting=quoting)), *shared], facts)

        return Explanation.citing(explained)

    def _strengths(self, shared: Ints, label: int) -> dict[Condition, float]:
        """Return p·w_f of some features that an instance of a class has, strongest first."""
        postings, strengths = self.postings, {}
        for feature in shared.tolist():
            first, last = postings.first_runs[feature : feature + 2]
            run = first + np.searchsorted(postings.run_classes[first:last], label)
            strengths[feature_statement(self.features.feature(feature))] = round(float(postings.strengths[run]), 4)
        return dict(sorted(strengths.items(), key=lambda pair: -pair[1]))

    def _shared_lines(self, case: Cases, strengths: dict[Condition, float]) -> list[Line]:
        """Return a line for each of the columns whose shared features are strongest together."""
        by_source: dict[str, list[Condition]] = {}
        for test in strengths:
            by_source.setdefault(self.features.source(test.column), []).append(test)
        totals = {source: sum(map(strengths.__getitem__, tests)) for source, tests in by_source.items()}
        lines = []
        for source in sorted(totals, key=lambda source: -totals[source])[:MOST_SHOWN]:
            [line] = column_lines(case, by_source[source], median_remarks(case, by_source[source]))
            lines.append(line.followed_by(f", shared with it ({totals[source]:+.2f})"))
        return lines
