"""The kernel that drops literals from the paths of a tree. A set of instances is a bit set.

Dropping a literal admits the instances that fail it and no other. A path on text has hundreds of literals, so they
are the leaves of a binary heap, whose every slot knows who fails none of the literals below it (`exact`) and who fails
at most one (`near`). A drop then recomputes one slot a level, and the top slot shows who is newly near.
"""

import numpy as np

from ...support.arrays import Ints, Words
from ...support.jit import inlined, kernel, lowest_bit, popcount
from ...trees.kernels.pruning import pessimistic_errors

ZERO, ONE = np.uint64(0), np.uint64(1)


@inlined
def _join(exact: Words, near: Words, slot: int) -> None:
    left, right = 2 * slot, 2 * slot + 1
    for block in range(exact.shape[1]):
        exact[slot, block] = exact[left, block] & exact[right, block]
    for block in range(exact.shape[1]):
        near[slot, block] = near[left, block] & exact[right, block] | exact[left, block] & near[right, block]


@kernel(work=lambda holds, everyone, members, codes, *_: 10 * len(codes) * (len(codes) + 4 * len(everyone)))
def generalise(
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
    admits, wrongs = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for _ in range(size - 1):
        for block in range(blocks):
            fresh = near[1, block] & ~seen[block]
            seen[block] |= fresh
            while fresh:  # Find the literal that one of them fails, and count all who fail the same.
                bit, slot = np.uint64(lowest_bit(fresh)), 1
                while slot < size:
                    slot = 2 * slot + (1 if exact[2 * slot, block] >> bit & ONE else 0)
                alike = fresh & ~exact[slot, block]
                admits[slot - size] += popcount(alike)
                wrongs[slot - size] += popcount(alike & ~members[block])
                fresh ^= alike
        now = pessimistic_errors(float(covered), float(errors), confidence, z) / covered if covered else 1.0
        best, least = -1, np.inf
        for place in range(size):
            if kept[place]:
                rate, total = now, float(covered + admits[place])
                if admits[place]:
                    rate = pessimistic_errors(total, float(errors + wrongs[place]), confidence, z) / total
                if rate < least:
                    best, least = place, rate
        if least > now:
            break
        kept[best], slot = 0, size + best
        covered, errors = covered + admits[best], errors + wrongs[best]
        for block in range(blocks):
            exact[slot, block] = everyone[block]
        while slot > 1:
            slot >>= 1
            _join(exact, near, slot)
    return covered, errors
