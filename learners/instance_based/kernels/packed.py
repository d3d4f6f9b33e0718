"""The search of `index.BitIndex`. With a bit for each value, overlap distance = columns − popcount(x & y)."""

from typing import NamedTuple

import numpy as np

from ...encoding.features import UNSEEN
from ...support.arrays import Floats, Ints, Words
from ...support.jit import kernel, lowest_bit, popcount
from .ballot import Ballot, admit, clear, vote

FAN = 16
"""The members of a group."""


class BitTree(NamedTuple):
    """Instances as bit sets, in groups of FAN, and those groups in groups, each with the union of its members."""

    groups: Words
    """Groups by words by members: first the groups of instances, and last the root."""
    level_starts: Ints
    labels: Ints
    counts: Ints
    """How many identical instances each one stands for."""


@kernel(work=lambda cells, width: 2 * cells.size)
def pack(cells: Ints, width: int) -> Words:
    """Turn bit numbers, columns by instances, into bit sets of `width` words."""
    words = np.zeros((cells.shape[1], width), np.uint64)
    for column in range(cells.shape[0]):
        for row in range(cells.shape[1]):
            words[row, cells[column, row] >> 6] |= np.uint64(1) << np.uint64(cells[column, row] & 63)
    return words


@kernel(work=lambda codes, rows, firsts, tree, *_: len(rows) * (codes.shape[1] + 2 * tree.groups.size))
def search(codes: Ints, rows: Ints, firsts: Ints, tree: BitTree, voting: int, ballot: Ballot, votes: Floats) -> None:
    """Add the votes for some `rows` of the cases, depth first. A group's union bounds the matches of its members."""
    groups, level_starts, labels, counts = tree
    columns, width, top = codes.shape[1], groups.shape[1], len(level_starts) - 2
    flat = groups.reshape(-1)
    bits, matches = np.empty(width, np.uint64), np.empty(FAN, np.int64)
    stack = np.empty((FAN * (top + 1), 3), np.int64)
    for case in rows:
        for word in range(width):
            bits[word] = 0
        for c in range(columns):
            if codes[case, c] != UNSEEN:
                bit = firsts[c] + codes[case, c] + 1
                bits[bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        clear(ballot)
        needed, size = 0, 1
        stack[0, 0], stack[0, 1], stack[0, 2] = top, 0, columns
        while size:
            size -= 1
            level, group, most = stack[size, 0], stack[size, 1], stack[size, 2]
            if most < needed:
                continue
            at = np.uint64((level_starts[level] + group) * width * FAN)
            for member in range(FAN):
                matches[member] = 0
            for word in range(width):
                own = bits[word]
                for member in range(FAN):
                    matches[member] += popcount(own & flat[at + np.uint64(member)])
                at += np.uint64(FAN)
            passing = np.uint64(0)
            for member in range(FAN):
                passing |= np.uint64(matches[member] >= needed) << np.uint64(member)
            members = level_starts[level] - level_starts[level - 1] if level else len(labels)
            bottom = size
            while passing:
                member = lowest_bit(passing)
                passing &= passing - np.uint64(1)
                child, found = group * FAN + member, matches[member]
                if child >= members or found < needed:
                    continue
                if level == 0:
                    bound = admit(ballot, float(columns - found), labels[child], counts[child], child)
                    needed = columns - int(min(bound, columns))
                    continue
                # The most promising child stays on top of the stack.
                slot = size
                if size > bottom and stack[size - 1, 2] > found:
                    slot -= 1
                    stack[size, 0], stack[size, 1], stack[size, 2] = stack[slot, 0], stack[slot, 1], stack[slot, 2]
                stack[slot, 0], stack[slot, 1], stack[slot, 2] = level - 1, child, found
                size += 1
        vote(ballot, voting, votes[case])
