"""Kernels that test rules on 64 cases at a time, a case to a bit."""

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.jit import inlined, kernel, lowest_bit

ZERO, ONE = np.uint64(0), np.uint64(1)


@inlined
def present(count: int, block: int) -> np.uint64:
    """The bits of a block that stand for one of `count` cases."""
    return ~ZERO >> np.uint64(max(64 * block + 64 - count, 0))


@kernel(
    work=lambda codes, numbers, _, tokens, starts, of_bit, intervals, *__: (
        codes.size + len(tokens) + 5 * len(codes) * len(intervals)
    )
)
def outcomes(
    codes: Ints,
    numbers: Floats,
    token_starts: Ints,
    tokens: Ints,
    starts: Ints,
    of_bit: Ints,
    intervals: Floats,
    first_token: int,
    tests: int,
) -> Words:
    """See `CompiledTests.outcomes`. A spare last row takes the features that no literal tests, which saves a branch."""
    holds = np.zeros((tests + 1, (len(codes) + 63) // 64), np.uint64)
    for row in range(len(codes)):
        block, bit = row >> 6, ONE << np.uint64(row & 63)
        for column in range(codes.shape[1]):
            if codes[row, column] >= 0:
                holds[of_bit[starts[column] + codes[row, column]], block] |= bit
        for entry in range(token_starts[row], token_starts[row + 1]):
            holds[of_bit[first_token + tokens[entry]], block] |= bit
    for block in range(holds.shape[1]):
        for n in range(len(intervals)):
            column, low, high, missing = int(intervals[n, 1]), intervals[n, 2], intervals[n, 3], intervals[n, 4] > 0
            word = ZERO
            for row in range(64 * block, min(64 * block + 64, len(codes))):
                x = numbers[row, column]
                word |= np.uint64((x >= low) & (x <= high) | (x != x) & missing) << np.uint64(row & 63)
            holds[int(intervals[n, 0]), block] = word
    return holds


@kernel(work=lambda holds, steps, depth, rules, approximate, best: 2 * holds.shape[1] * len(steps) + rules * len(best))
def best_rules(holds: Words, steps: Ints, depth: int, rules: int, approximate: bool, best: Ints) -> None:
    """Raise `best[case, class]` to the priority of the class's best rule that the case meets. See `Matcher`."""
    blocks = holds.shape[1]
    exact = np.empty((depth + 1, blocks), np.uint64)
    near = np.empty((depth + 1, blocks), np.uint64)
    for block in range(blocks):
        exact[0, block] = near[0, block] = present(len(best), block)
    if blocks == 1:  # With a constant, the compiler drops the loops over blocks, which would slow a single case.
        _walk(holds, 1, steps, rules, approximate, exact, near, best)
    else:
        _walk(holds, blocks, steps, rules, approximate, exact, near, best)


@inlined
def _walk(
    holds: Words, blocks: int, steps: Ints, rules: int, approximate: bool, exact: Words, near: Words, best: Ints
) -> None:
    """Past a literal, `exact` keeps the cases that satisfy it, and `near` also keeps those that were exact so far."""
    met, at = near if approximate else exact, 0
    while at < len(steps):
        level, code, target = steps[at, 0], steps[at, 1], steps[at, 2]
        at += 1
        if code >= 0:
            test, flip, alive = code >> 1, ~ZERO if code & 1 else ZERO, ZERO
            if approximate:
                for block in range(blocks):
                    cases = near[level, block] & (holds[test, block] ^ flip) | exact[level, block]
                    near[level + 1, block] = cases
                    alive |= cases
            for block in range(blocks):
                cases = exact[level, block] & (holds[test, block] ^ flip)
                exact[level + 1, block] = cases
                alive |= cases
            if not alive:
                at = int(target)
            continue
        for block in range(blocks):
            cases = met[level, block]
            while cases:
                bit = lowest_bit(cases)
                cases &= cases - ONE
                priority = target + (rules if exact[level, block] >> np.uint64(bit) & ONE else 0)
                best[64 * block + bit, ~code] = max(best[64 * block + bit, ~code], priority)
