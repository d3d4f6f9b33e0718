"""Counts and feature weights that several families of learners share.

p(f,C) is the share of class C among the instances with feature f, and w_f is the feature's weight (Winiwarter and
Kambayashi 1997).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .encoding.dataset import Dataset
from .support.arrays import Floats, Ints, Sparse


def row_width(data: Dataset) -> int:
    """Return the average number of cells in a row, for a learner's `cost`.

    A token counts as a cell, and so do every two characters of text.
    """
    features = data.features
    cells = len(features.nominal) + len(features.numeric)
    if features.sets or features.texts:
        letters = sum(len(text) for column in data.cases.texts for text in column)
        cells += (len(data.cases.tokens.indices) + letters // 2) // len(data)
    return max(cells, 1)


def feature_counts(data: Dataset) -> Ints:
    """Return a matrix of binary features by classes: how many instances of the class have the feature."""
    bits, classes = data.cases.bits, len(data.features.classes)
    return _pair_counts(bits.indices, np.repeat(data.y, bits.sizes), data.features.count, classes)


def token_tables(data: Dataset) -> Iterator[Ints]:
    """Yield each token's contingency table: a row for present and one for absent, and a column for each class.

    They come in stacks, in the order of the tokens, that are small enough to stay in the processor's cache.
    """
    count, totals = data.features.token_count, data.features.class_counts
    holders, block = data.cases.tokens.transposed(count), max(2**15 // len(totals), 1)
    for start in range(0, count, block):
        starts = holders.starts[start : start + block + 1]
        some = Sparse(starts - starts[0], holders.indices[starts[0] : starts[-1]])
        present = _pair_counts(some.owners(), data.y[some.indices], some.height, len(totals))
        yield np.stack([present, totals - present], axis=1)


def _pair_counts(rows: Ints, columns: Ints, height: int, width: int) -> Ints:
    cells = rows.astype(np.int64) * width + columns
    return np.bincount(cells, minlength=height * width).reshape(height, width)


def class_shares(counts: Ints) -> Floats:
    """Return p(f,C): the share of the instances with feature f that are in class C."""
    shares: Floats = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return shares


def feature_weights(shares: Floats) -> Floats:
    """Return w_f = (1/c) Σ_C [1 − 4·p(f,C)·(1 − p(f,C))], from the `class_shares`."""
    return weights_from_impurity((shares * (1 - shares)).sum(axis=-1), shares.shape[-1])


def sparse_strengths(features: Ints, counts: Ints, width: int, classes: int) -> tuple[Floats, Floats]:
    """Return w_f for each of `width` features, and p(f,C)·w_f for each pair (f, C) that occurs.

    `features` and `counts` have an entry for each such pair.
    """
    shares = counts / np.bincount(features, counts, width)[features]
    weights = weights_from_impurity(np.bincount(features, shares * (1 - shares), width).astype(float), classes)
    return weights, shares * weights[features]


def weights_from_impurity(impurity: Floats, classes: int) -> Floats:
    """Return w_f from Σ_C p(f,C)·(1 − p(f,C)), to which a class that lacks the feature adds nothing."""
    weights: Floats = 1 - 4 * impurity / classes
    return weights


def contingency(codes: Ints, y: Ints, classes: int) -> Ints:
    """Return the contingency table of a nominal column: values by classes. Row 0 counts the missing value."""
    return _pair_counts(codes + 1, y, int(codes.max()) + 2, classes)


def entropy(counts: Ints | Floats) -> Floats:
    """Return the entropy in bits of the counts along the last axis."""
    totals = counts.sum(axis=-1)
    bits: Floats = (_n_log_n(totals) - _n_log_n(counts).sum(axis=-1)) / np.maximum(totals, 1e-300)
    return bits


def _n_log_n(counts: Ints | Floats) -> Floats:
    """Return n·log2(n). Many small whole numbers are looked up, which is quicker than taking their logarithms."""
    if counts.dtype.kind == "i" and counts.size > 2 * (most := counts.max(initial=0)) + 64:
        return _n_log_n(np.arange(most + 1.0)).take(counts.astype(np.intp, copy=False))
    terms: Floats = np.multiply(counts, np.log2(np.where(counts > 0, counts, 1.0)))
    return terms


def column_weight(table: Ints, weighting: str) -> Floats:
    """Return TiMBL's weight of a column from its contingency `table`, or of each in a stack of such tables.

    `ig` is information gain, `gr` gain ratio, `chi2` chi-squared and `sv` shared variance.
    """
    values, classes = table.sum(axis=-1), table.sum(axis=-2)
    total = values.sum(axis=-1)
    weight: Floats
    if weighting in ("ig", "gr"):
        weight = entropy(classes) - (values * entropy(table)).sum(axis=-1) / total
        if weighting == "gr":
            weight = weight / np.where((split := entropy(values)) > 0, split, np.inf)
    else:
        expected = values[..., :, None] * (classes / total[..., None])[..., None, :]
        weight = ((table - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-1, -2))
        if weighting == "sv":
            weight = weight / (total * np.maximum(np.minimum((values > 0).sum(-1), (classes > 0).sum(-1)) - 1, 1))
    rounded: Floats = np.maximum(weight, 0).round(12)
    return rounded


def column_weights(tables: Sequence[Ints], weighting: str) -> Floats:
    """Return the `column_weight` of each table. Those of one shape are weighed together, which saves most calls."""
    weights, heights = np.empty(len(tables)), np.array([len(table) for table in tables])
    for height in np.unique(heights):
        alike = np.flatnonzero(heights == height)
        weights[alike] = column_weight(np.stack([tables[column] for column in alike.tolist()]), weighting)
    return weights
