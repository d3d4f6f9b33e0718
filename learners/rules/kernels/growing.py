"""Kernels that grow rules, by separate and conquer. A set of instances is a bit set.

A common feature is counted by popcounts, 64 instances at a time, and a rare one from the instances that have it. So
neither the time nor the memory grows with instances times features, as it would on text.
"""

import math
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.jit import inlined, kernel, lowest_bit, popcount

ZERO, ONE = np.uint64(0), np.uint64(1)
MIN_IMPROVEMENT = 1 + 1e-12
"""A gain must beat the best by this factor, so that rounding breaks no tie."""


class FeatureIndex(NamedTuple):
    """The training instances. The features are renumbered here, with the common ones first."""

    common: Words
    """Blocks of 64 instances by common features."""
    row_starts: Ints
    row_features: Ints
    """Each instance's rare features."""
    feature_starts: Ints
    feature_rows: Ints
    """Each rare feature's instances."""
    bits: Ints
    """Each feature's number in the vocabulary."""


@kernel(work=lambda starts, bits, *_: 2 * len(bits))
def index_rows(starts: Ints, bits: Ints, order: Ints, renumbered: Ints, common: Words, rare: Ints) -> Ints:
    """Write the rows, taken in `order`, to `common` and `rare`. Returns where each begins in `rare`."""
    ends, end = np.zeros(len(order) + 1, np.int64), 0
    for row in range(len(order)):
        for entry in range(starts[order[row]], starts[order[row] + 1]):
            feature = renumbered[bits[entry]]
            if feature < common.shape[1]:
                common[row >> 6, feature] |= ONE << np.uint64(row & 63)
            else:
                rare[end] = feature
                end += 1
        ends[row + 1] = end
    return ends


@kernel
def _size(rows: Words) -> int:
    size = 0
    for word in rows:
        size += popcount(word)
    return size


@kernel
def _count(index: FeatureIndex, rows: Words, sign: int, counts: Ints) -> None:
    """Add `sign` to the count of each feature of each of `rows`."""
    common, starts, features = index.common, index.row_starts, index.row_features
    sums = np.zeros(common.shape[1], np.int64)
    for block in range(len(rows)):
        word = rows[block]
        if not word:
            continue
        for feature in range(len(sums)):
            sums[feature] += popcount(common[block, feature] & word)
        while word and starts[64 * block] < starts[min(64 * block + 64, len(starts) - 1)]:
            row = 64 * block + lowest_bit(word)
            word &= word - ONE
            for entry in range(starts[row], starts[row + 1]):
                counts[features[entry]] += sign
    for feature in range(len(sums)):
        counts[feature] += sign * sums[feature]


@inlined
def _satisfying(index: FeatureIndex, feature: int, negative: int, rows: Words) -> None:
    """Write the instances that satisfy a literal to `rows`."""
    flip, common = ~ZERO if negative else ZERO, index.common
    for block in range(len(rows)):
        rows[block] = flip ^ (common[block, feature] if feature < common.shape[1] else ZERO)
    for entry in range(index.feature_starts[feature], index.feature_starts[feature + 1]):
        rows[index.feature_rows[entry] >> 6] ^= ONE << np.uint64(index.feature_rows[entry] & 63)


@kernel
def _narrow(index: FeatureIndex, rows: Words, keep: Words, size: int, counts: Ints) -> int:
    """Cut `size` rows down to those in `keep`, and update their counts from the smaller part. Returns the new size."""
    dropped = np.empty(len(rows), np.uint64)
    for block in range(len(rows)):
        dropped[block] = rows[block] & ~keep[block]
        rows[block] &= keep[block]
    kept = _size(rows)
    recount = 2 * kept < size
    if recount:
        for feature in range(len(counts)):
            counts[feature] = 0
    _count(index, rows if recount else dropped, 1 if recount else -1, counts)
    return kept


@kernel
def _best_literal(
    candidates: Ints, positive_counts: Ints, negative_counts: Ints, positives: int, negatives: int, weights: Floats
) -> int:
    """Return the best literal as 2·feature + 1 if negative; -1 where none keeps a positive and drops a negative.

    The counts are of each feature among the `positives` and the `negatives` that the rule covers so far.
    With no `weights`, the gain is FOIL's.
    """
    before = math.log2(positives / (positives + negatives))
    for fallback in range(2):
        best, most = -1, 0.0
        for negative in range(2):
            for feature in candidates:
                p = positives - positive_counts[feature] if negative else positive_counts[feature]
                n = negatives - negative_counts[feature] if negative else negative_counts[feature]
                if p == 0 or n == negatives:
                    continue
                if fallback:
                    gain = float(p * (negatives - n))
                elif len(weights):
                    gain = p * (negatives - n) * weights[negative, feature]
                elif -p * before > most and p * negatives > n * positives:  # The gain is at most that of a pure rule.
                    gain = p * (math.log2(p / (p + n)) - before)
                else:
                    continue
                if gain > most * MIN_IMPROVEMENT:
                    best, most = 2 * feature + negative, gain
        if best >= 0:
            break
    return best


def _growing_work(index: FeatureIndex, members: Words, *_: object) -> int:
    """On noisy data there is a literal for each member, and choosing one reads every feature's counts."""
    return int(np.bitwise_count(members).sum()) * len(index.bits) * (3 + len(members))


@kernel(work=_growing_work)
def grow_rules(
    index: FeatureIndex, members: Words, others: Words, own: Ints, rest: Ints, weights: Floats, by_name: Ints
) -> Ints:
    """Return the rules of one class, end to end: each is its literals as 2·bit + 1 if negative, then ~covered, ~errors.

    `own` and `rest` count the features of the class's `members` and of the `others`.
    """
    rules = [0 for _ in range(0)]
    left, left_counts, keep = members.copy(), own.copy(), members.copy()
    remaining, all_negatives = _size(members), _size(others)
    while remaining:
        covered, positive, negative = members.copy(), left.copy(), others.copy()
        positive_counts, negative_counts, candidates = left_counts.copy(), rest.copy(), by_name.copy()
        positives, negatives = remaining, all_negatives
        while negatives:
            literal = _best_literal(candidates, positive_counts, negative_counts, positives, negatives, weights)
            if literal < 0:  # The covered instances differ only in their class.
                break
            rules.append(2 * index.bits[literal >> 1] + (literal & 1))
            _satisfying(index, literal >> 1, literal & 1, keep)
            positives, negatives = (
                _narrow(index, positive, keep, positives, positive_counts),
                _narrow(index, negative, keep, negatives, negative_counts),
            )
            for block in range(len(keep)):
                covered[block] &= keep[block]
            size = 0
            for feature in candidates:
                candidates[size] = feature  # Kept only if it still divides the instances; counted without a branch.
                size += int(0 < positive_counts[feature] + negative_counts[feature] < positives + negatives)
            candidates = candidates[:size]
        for block in range(len(keep)):
            keep[block] = ~covered[block]
        rules.append(~(_size(covered) + negatives))
        rules.append(~negatives)
        remaining = _narrow(index, left, keep, remaining, left_counts)
    flat = np.empty(len(rules), np.int64)
    for at in range(len(rules)):
        flat[at] = rules[at]
    return flat
