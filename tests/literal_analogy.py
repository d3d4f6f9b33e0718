"""APC and WAPC as their definitions read: every one of the m³ ordered triplets, a feature at a time."""

import numba
import numpy as np


def dense(cases):
    """Rows of 0 and 1."""
    table = np.zeros((len(cases), cases.features.count), np.int8)
    table[cases.bits.owners(), cases.bits.indices] = 1
    return table


def weighting_matrix(objects, classes):
    """W[f,i,j]: the probability of the six patterns in proportion, for a and b of class i, and c and x of class j."""
    has = np.array([objects[classes == each].mean(axis=0) for each in range(classes.max() + 1)]).T
    share = 1 - has, has
    patterns = (0, 0, 0, 0), (0, 0, 1, 1), (0, 1, 0, 1), (1, 0, 1, 0), (1, 1, 0, 0), (1, 1, 1, 1)
    return sum((share[a] * share[b])[:, :, None] * (share[c] * share[x])[:, None, :] for a, b, c, x in patterns)


@numba.njit
def _every_triplet(objects, classes, weights, x):
    count = len(objects)
    dissimilarities, solutions = np.full((count, count, count), np.inf), np.zeros((count, count, count), np.int8)
    for a in range(count):
        for b in range(count):
            for c in range(count):
                if classes[a] == classes[b]:
                    solution = classes[c]
                elif classes[a] == classes[c]:
                    solution = classes[b]
                else:
                    continue
                total = 0.0
                for f in range(len(x)):
                    total += weights[f, classes[a], solution] * abs(
                        objects[a, f] - objects[b, f] - objects[c, f] + x[f]
                    )
                dissimilarities[a, b, c], solutions[a, b, c] = total, solution
    return dissimilarities, solutions


def votes(objects, classes, cases, k, weighted):
    """Cases by classes: the votes of the k least dissimilar triplets, and of all that tie with the k-th."""
    count = classes.max() + 1
    weights = weighting_matrix(objects, classes) if weighted else np.ones((objects.shape[1], count, count))
    rows = []
    for x in cases:
        dissimilarities, solutions = _every_triplet(objects, classes, np.ascontiguousarray(weights), x)
        solvable = np.sort(dissimilarities[np.isfinite(dissimilarities)])
        rows.append(np.bincount(solutions[dissimilarities <= solvable[:k][-1] + 1e-9], minlength=count))
    return np.array(rows)
