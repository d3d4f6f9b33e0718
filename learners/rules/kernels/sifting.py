"""The kernels that choose a subset of one class's rules by description length (Quinlan 1995)."""

import math

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.jit import kernel, lowest_bit, popcount

ZERO, ONE = np.uint64(0), np.uint64(1)
THEORY_WEIGHT = 0.5
"""Columns are redundant, so one theory has many spellings, and its bits are discounted."""
SAVING = 1e-6
"""A change must save this many bits, so that rounding breaks no tie."""


@kernel
def _error_bits(total: float, errors: float, expected: float) -> float:
    """The bits to mark the `errors` among `total` instances, in a code that suits the `expected` number."""
    bits = -errors * math.log2(expected / total) if errors else 0.0
    return bits - (total - errors) * math.log2(1 - expected / total) if errors < total else bits


@kernel
def _exception_bits(instances: int, positives: int, right: int, wrong: int) -> float:
    """The larger side expects half of all errors, which favours a balance of false positives and negatives."""
    covered, missed = float(right + wrong), float(positives - right)
    half, mostly = (wrong + missed) / 2, 2 * covered > instances
    false_positives = _error_bits(covered, float(wrong), half if mostly else float(wrong))
    return false_positives + _error_bits(instances - covered, missed, missed if mostly else half)


@kernel
def _toggle(covers: Words, members: Words, rule: int, step: int, times: Ints, stakes: Ints) -> None:
    """Add a rule (`step` 1) or take it out (-1). `times` says how many chosen rules cover each instance.

    `stakes[t, member, r]` counts the instances of rule r that are covered t times, for t of 0 and 1.
    """
    for block in range(len(covers)):
        rows, first, second = covers[block, rule], ZERO, ZERO
        while rows:
            bit = lowest_bit(rows)
            rows &= rows - ONE
            others = times[64 * block + bit] + min(step, 0)
            times[64 * block + bit] += step
            first |= np.uint64(others == 0) << np.uint64(bit)
            second |= np.uint64(others == 1) << np.uint64(bit)
        for member in range(2):
            side = members[block] if member else ~members[block]
            if (first | second) & side:
                for other in range(covers.shape[1]):
                    cover = covers[block, other] & side
                    moved = popcount(cover & first)
                    stakes[0, member, other] -= step * moved
                    stakes[1, member, other] += step * (moved - popcount(cover & second))


@kernel(work=lambda covers, members, instances, costs, chosen: len(costs) * (10 * len(costs) + covers.size + instances))
def climb(covers: Words, members: Words, instances: int, costs: Floats, chosen: Ints) -> float:
    """Add to `chosen`, or drop from it, the rule that saves most bits, until none does. Returns the bits.

    `covers` is blocks of instances by rules, and `costs` the bits of each rule.
    """
    rules, positives = len(costs), 0
    times, stakes = np.zeros(64 * len(members), np.int64), np.zeros((2, 2, rules), np.int64)
    for block in range(len(members)):
        positives += popcount(members[block])
        for rule in range(rules):
            stakes[0, 0, rule] += popcount(covers[block, rule] & ~members[block])
            stakes[0, 1, rule] += popcount(covers[block, rule] & members[block])
    size, right, wrong, theory = 0, 0, 0, 0.0
    waiting = [rule for rule in range(rules) if chosen[rule]]
    for rule in waiting:
        chosen[rule] = 0
    while True:
        if len(waiting):
            best = waiting.pop()
        else:
            now = _exception_bits(instances, positives, right, wrong)
            best, least = -1, now
            # The order of the rules says nothing, which saves log2(size!) bits.
            entering, leaving = math.log2(size + 1), math.log2(max(size, 1))
            for rule in range(rules):
                inside = chosen[rule]
                step, bits = 1 - 2 * inside, now
                more_wrong, more_right = step * stakes[inside, 0, rule], step * stakes[inside, 1, rule]
                if more_wrong or more_right:
                    bits = _exception_bits(instances, positives, right + more_right, wrong + more_wrong)
                bits += step * THEORY_WEIGHT * (costs[rule] - (leaving if inside else entering))
                if bits < least - SAVING:
                    best, least = rule, bits
            if best < 0:
                return now + THEORY_WEIGHT * theory
        inside = chosen[best]
        step = 1 - 2 * inside
        wrong, right = wrong + step * stakes[inside, 0, best], right + step * stakes[inside, 1, best]
        theory += step * (costs[best] - math.log2(size + 1 - inside))
        size, chosen[best] = size + step, 1 - inside
        _toggle(covers, members, best, step, times, stakes)
