"""The kernel of BIN-CAT.

Adding and taking away the shared features turns the similarity into

    Σ_{f in both} (w_f + p·w_f) − Σ_{f in Y} p·w_f − Σ_{f in X} (w_f − p·w_f)

The second sum is known for each instance and the third depends on its class alone, so only the first visits instances.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel


class Postings(NamedTuple):
    """For each feature and class, a run of the instances that have it. Instances are numbered class by class."""

    first_runs: Ints
    """The runs of feature `f` are `first_runs[f]:first_runs[f + 1]`, in the order of their classes."""
    run_starts: Ints
    run_classes: Ints
    strengths: Floats
    """p(f,C)·w_f of each run."""
    holders: Ints
    """The instances of all runs. They are unsigned, which spares the test for a negative index."""
    weights: Floats
    """w_f of each feature."""
    totals: Floats
    """Σ_{f in Y} p·w_f of each instance."""
    class_starts: Ints


@kernel(work=lambda starts, indices, postings, scores: len(scores) * (2 * len(postings.totals) + len(postings.holders)))
def best_by_class(starts: Ints, indices: Ints, postings: Postings, scores: Floats) -> Floats:
    """Fill in each class's best similarity. Returns the first two sums for each instance, for the last case."""
    first_runs, run_starts, run_classes, strengths, holders, weights, totals, class_starts = postings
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
                scores[case, run_classes[run]] += strengths[run]
                gain = weights[f] + strengths[run]
                for entry in range(np.uint64(run_starts[run]), np.uint64(run_starts[run + 1])):
                    sums[holders[entry]] += gain
        for c in range(scores.shape[1]):
            best = -np.inf
            for row in range(np.uint64(class_starts[c]), np.uint64(class_starts[c + 1])):
                best = sums[row] if sums[row] > best else best
            scores[case, c] += best - own
    return sums
