"""The kernels of C4.5rules: dropping literals from a path, and choosing rules by description length (Quinlan 1995).

A set of instances is a bit set. Dropping a literal admits the instances that fail it and no other. A path on text has
hundreds of literals, so they are the leaves of a binary heap. Each slot of the heap holds the instances that fail none
of the literals below it (`exact`), and those that fail at most one (`near`). A drop then recomputes one slot for each
level, and the top slot shows which instances are newly near.
"""

import math

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.jit import inlined, kernel, lowest_bit, popcount
from ...trees.kernels.pruning import pessimistic_errors

ZERO, ONE = np.uint64(0), np.uint64(1)
THEORY_WEIGHT = 0.5
"""Columns are redundant, so one rule set can be written in many ways, and its bits are discounted."""
MIN_SAVING = 1e-6
"""A change must save this many bits, so that rounding breaks no tie."""


@inlined
def _join(exact: Words, near: Words, slot: int) -> None:
    left, right = 2 * slot, 2 * slot + 1
    for block in range(exact.shape[1]):
        exact[slot, block] = exact[left, block] & exact[right, block]
    for block in range(exact.shape[1]):
        near[slot, block] = near[left, block] & exact[right, block] | exact[left, block] & near[right, block]


@kernel(work=lambda holds, everyone, members, codes, *_: 10 * len(codes) * (len(codes) + 4 * len(everyone)))
def drop_literals(
    holds: Words, everyone: Words, members: Words, codes: Ints, confidence: float, z: float, kept: Ints
) -> tuple[int, int]:
    """Clear `kept` for each of the literal `codes` that can go. Returns how many the rule then covers, and its errors.

    Each time, the literal goes whose loss gives the least pessimistic error rate, unless that is a rise. Of equals it
    is the first, and the last literal always stays.
    """
    size, blocks = len(codes), len(everyone)
    exact, near = np.empty((2 * size, blocks), np.uint64), np.empty((2 * size, blocks), np.uint64)
    for place in range(size):
        flip = ~ZERO if codes[place] & 1 else ZERO
        for block in range(blocks):
            exact[size + place, block] = (holds[codes[place] >> 1, block] ^ flip) & everyone[block]
            near[size + place, block] = everyone[block]
    for slot in range(size - 1, 0, -1):
        _join(exact, near, slot)
    covered, errors = 0, 0
    seen = np.empty(blocks, np.uint64)
    for block in range(blocks):
        seen[block] = exact[1, block]
        covered += popcount(seen[block])
        errors += popcount(seen[block] & ~members[block])
    admitted, admitted_errors = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for _ in range(size - 1):
        for block in range(blocks):
            newly_near = near[1, block] & ~seen[block]
            seen[block] |= newly_near
            while newly_near:  # Find the literal that one instance fails, and count all that fail it.
                bit, slot = np.uint64(lowest_bit(newly_near)), 1
                while slot < size:
                    slot = 2 * slot + (1 if exact[2 * slot, block] >> bit & ONE else 0)
                alike = newly_near & ~exact[slot, block]
                admitted[slot - size] += popcount(alike)
                admitted_errors[slot - size] += popcount(alike & ~members[block])
                newly_near ^= alike
        now = pessimistic_errors(float(covered), float(errors), confidence, z) / covered if covered else 1.0
        best, least = -1, np.inf
        for place in range(size):
            if kept[place]:
                rate, total = now, float(covered + admitted[place])
                if admitted[place]:
                    rate = pessimistic_errors(total, float(errors + admitted_errors[place]), confidence, z) / total
                if rate < least:
                    best, least = place, rate
        if least > now:
            break
        kept[best], slot = 0, size + best
        covered, errors = covered + admitted[best], errors + admitted_errors[best]
        for block in range(blocks):
            exact[slot, block] = everyone[block]
        while slot > 1:
            slot >>= 1
            _join(exact, near, slot)
    return covered, errors


@kernel
def _error_bits(total: float, errors: float, expected: float) -> float:
    """Return the bits to mark the `errors` among `total` instances, in a code that suits the `expected` number."""
    bits = -errors * math.log2(expected / total) if errors else 0.0
    return bits - (total - errors) * math.log2(1 - expected / total) if errors < total else bits


@kernel
def _exception_bits(instances: int, positives: int, true_positives: int, false_positives: int) -> float:
    """Return the bits to encode the false positives and false negatives.

    Of the covered and the uncovered instances, the larger set expects half of all errors, which favours a balance.
    """
    covered, missed = float(true_positives + false_positives), float(positives - true_positives)
    half, mostly = (false_positives + missed) / 2, 2 * covered > instances
    covered_bits = _error_bits(covered, float(false_positives), half if mostly else float(false_positives))
    return covered_bits + _error_bits(instances - covered, missed, missed if mostly else half)


@kernel
def _toggle(covers: Words, members: Words, rule: int, step: int, times: Ints, covered_counts: Ints) -> None:
    """Add a rule (`step` 1) or take it out (-1). `times` says how many chosen rules cover each instance.

    `covered_counts[t, member, r]` counts the instances of rule r that are covered t times, for t of 0 and 1.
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
                    covered_counts[0, member, other] -= step * moved
                    covered_counts[1, member, other] += step * (moved - popcount(cover & second))


@kernel(work=lambda covers, members, instances, costs, chosen: len(costs) * (10 * len(costs) + covers.size + instances))
def select_rules(covers: Words, members: Words, instances: int, costs: Floats, chosen: Ints) -> float:
    """Hill-climb: add to `chosen`, or drop from it, the rule that saves most bits, until none does. Returns the bits.

    `covers` is blocks of instances by rules, and `costs` the bits of each rule.
    """
    rules, positives = len(costs), 0
    times, covered_counts = np.zeros(64 * len(members), np.int64), np.zeros((2, 2, rules), np.int64)
    for block in range(len(members)):
        positives += popcount(members[block])
        for rule in range(rules):
            covered_counts[0, 0, rule] += popcount(covers[block, rule] & ~members[block])
            covered_counts[0, 1, rule] += popcount(covers[block, rule] & members[block])
    size, true_positives, false_positives, theory = 0, 0, 0, 0.0
    waiting = [rule for rule in range(rules) if chosen[rule]]
    for rule in waiting:
        chosen[rule] = 0
    while True:
        if len(waiting):
            best = waiting.pop()
        else:
            now = _exception_bits(instances, positives, true_positives, false_positives)
            best, least = -1, now
            # The order of the rules says nothing, which saves log2(size!) bits.
            entering, leaving = math.log2(size + 1), math.log2(max(size, 1))
            for rule in range(rules):
                inside = chosen[rule]
                step, bits = 1 - 2 * inside, now
                more_false, more_true = step * covered_counts[inside, 0, rule], step * covered_counts[inside, 1, rule]
                if more_false or more_true:
                    bits = _exception_bits(
                        instances, positives, true_positives + more_true, false_positives + more_false
                    )
                bits += step * THEORY_WEIGHT * (costs[rule] - (leaving if inside else entering))
                if bits < least - MIN_SAVING:
                    best, least = rule, bits
            if best < 0:
                return now + THEORY_WEIGHT * theory
        inside = chosen[best]
        step = 1 - 2 * inside
        false_positives, true_positives = (
            false_positives + step * covered_counts[inside, 0, best],
            true_positives + step * covered_counts[inside, 1, best],
        )
        theory += step * (costs[best] - math.log2(size + 1 - inside))
        size, chosen[best] = size + step, 1 - inside
        _toggle(covers, members, best, step, times, covered_counts)
