"""Nearest-neighbour search for unweighted overlap on nominal columns.

A row has one bit for each of its values, so the distance between x and y is the number of columns − popcount(x & y).
"""

from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import UNSEEN
from ..support.arrays import Floats, Ints, Words
from ..support.jit import kernel, lowest_bit, popcount
from .index import NearestDistances, NeighbourIndex, SortedInstances, add_neighbour, add_votes, clear
from .metric import Metric

MAX_PACKED_BITS = 1024
"""With more nominal values than this, the trie is used instead."""
FAN_OUT = 16
"""How many children each node of the tree has."""


class BitTree(NamedTuple):
    """A tree whose leaves are the instances as bit sets. Each inner node is the union of its children."""

    groups: Words
    """Groups by words by members: first the groups of instances, and last the root."""
    level_starts: Ints
    labels: Ints
    counts: Ints
    """How many identical instances each one stands for."""


@kernel(work=lambda cells, width: 2 * cells.size)
def _pack_bits(cells: Ints, width: int) -> Words:
    """Turn bit numbers, columns by instances, into bit sets of `width` words."""
    words = np.zeros((cells.shape[1], width), np.uint64)
    for column in range(cells.shape[0]):
        for row in range(cells.shape[1]):
            words[row, cells[column, row] >> 6] |= np.uint64(1) << np.uint64(cells[column, row] & 63)
    return words


@kernel(work=lambda codes, rows, value_starts, tree, *_: len(rows) * (codes.shape[1] + 2 * tree.groups.size))
def _search_tree(
    codes: Ints, rows: Ints, value_starts: Ints, tree: BitTree, voting: int, nearest_k: NearestDistances, votes: Floats
) -> None:
    """Add the votes for some `rows` of the cases, depth first. A group's union bounds the matches of its members."""
    groups, level_starts, labels, counts = tree
    columns, width, top = codes.shape[1], groups.shape[1], len(level_starts) - 2
    flat = groups.reshape(-1)
    bits, matches = np.empty(width, np.uint64), np.empty(FAN_OUT, np.int64)
    stack = np.empty((FAN_OUT * (top + 1), 3), np.int64)
    for case in rows:
        for word in range(width):
            bits[word] = 0
        for c in range(columns):
            if codes[case, c] != UNSEEN:
                bit = value_starts[c] + codes[case, c] + 1
                bits[bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        clear(nearest_k)
        min_matches, size = 0, 1
        stack[0, 0], stack[0, 1], stack[0, 2] = top, 0, columns
        while size:
            size -= 1
            level, group, max_matches = stack[size, 0], stack[size, 1], stack[size, 2]
            if max_matches < min_matches:
                continue
            offset = np.uint64((level_starts[level] + group) * width * FAN_OUT)
            for member in range(FAN_OUT):
                matches[member] = 0
            for word in range(width):
                case_word = bits[word]
                for member in range(FAN_OUT):
                    matches[member] += popcount(case_word & flat[offset + np.uint64(member)])
                offset += np.uint64(FAN_OUT)
            passing = np.uint64(0)
            for member in range(FAN_OUT):
                passing |= np.uint64(matches[member] >= min_matches) << np.uint64(member)
            members = level_starts[level] - level_starts[level - 1] if level else len(labels)
            bottom = size
            while passing:
                member = lowest_bit(passing)
                passing &= passing - np.uint64(1)
                child, found = group * FAN_OUT + member, matches[member]
                if child >= members or found < min_matches:
                    continue
                if level == 0:
                    bound = add_neighbour(nearest_k, float(columns - found), labels[child], counts[child], child)
                    min_matches = columns - int(min(bound, columns))
                    continue
                # The most promising child stays on top of the stack.
                slot = size
                if size > bottom and stack[size - 1, 2] > found:
                    slot -= 1
                    stack[size, 0], stack[size, 1], stack[size, 2] = stack[slot, 0], stack[slot, 1], stack[slot, 2]
                stack[slot, 0], stack[slot, 1], stack[slot, 2] = level - 1, child, found
                size += 1
        add_votes(nearest_k, voting, votes[case])


class BitIndex(NeighbourIndex):
    """Searches a `BitTree`, skipping each group whose union matches the case in too few columns."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        instances = SortedInstances(data, metric)
        self.value_starts, self.rows = metric.value_starts, instances.rows
        members = _pack_bits(instances.cells, (len(instances.values) + 63) // 64)
        levels: list[Words] = []
        while not levels or len(members) > 1:
            padded = np.vstack([members, np.zeros((-len(members) % FAN_OUT, members.shape[1]), np.uint64)])
            levels.append(padded.reshape(-1, FAN_OUT, members.shape[1]).transpose(0, 2, 1))
            members = np.bitwise_or.reduce(levels[-1], axis=2)
        groups, level_starts = np.ascontiguousarray(np.concatenate(levels)), np.cumsum([0, *map(len, levels)])
        self.tree = BitTree(groups, level_starts, instances.labels, instances.counts)

    def search(self, cases: Cases, rows: Ints, voting: int, nearest_k: NearestDistances, votes: Floats) -> None:
        _search_tree(cases.codes, rows, self.value_starts, self.tree, voting, nearest_k, votes)
