"""The kernel that takes cases down a tree. Classification, explanations and `Node.traverse` all use it."""

from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.jit import kernel
from .arrays import LEAF, UNKNOWN, Inputs, TreeArrays
from .growing import branch_of

EXACT = -1
"""In place of the node that a wrong edge led to: there was no wrong edge."""
SKIPPED = -2
"""`SKIPPED - n` says that the wrong edge is in one of the levels that an IGTree leaves out above node `n`."""
NO_CHILD = -1
ABSENT_TOKEN = 1
"""The branch of a case that lacks the token which a node asks about."""
unsigned = np.uint64
"""numba checks a signed index for being negative, and an unsigned one saves that check."""


class PathEnd(NamedTuple):
    """A node at which a search ends. An approximate search also follows the paths that have one wrong edge."""

    node: int
    wrong: int
    """The node that its one wrong edge led to, or EXACT, or a code below SKIPPED."""
    fraction: float
    """How much of the case came here."""


def strongest_end(tree: TreeArrays, ends: list[PathEnd], label: int) -> PathEnd | None:
    """Return the exact end that gives a class most votes, or else the approximate end that does, or None."""

    def votes(end: PathEnd) -> float:
        for entry in range(tree.starts.item(end.node), tree.starts.item(end.node + 1)):
            if tree.classes.item(entry) == label:
                return float(end.fraction * tree.counts.item(entry) / tree.support.item(end.node))
        return 0.0

    exact = [end for end in ends if end.wrong == EXACT]
    for candidates in (exact, ends):  # There are many more approximate ends, so they are counted only if need be.
        if candidates and votes(strongest := max(candidates, key=votes)):
            return strongest
    return None


class Workspace(NamedTuple):
    """The arrays of one thread's searches. A row of `waiting` or `ends` is the `node` and `wrong` of a `PathEnd`."""

    waiting: Ints
    waiting_fractions: Floats
    ends: Ints
    end_fractions: Floats
    near: Floats
    """For each class, its votes from ends behind a wrong edge."""
    has_token: Flags

    @classmethod
    def empty(cls, nodes: int, classes: int, tokens: int) -> Self:
        """A case comes to a node at most once. It can end there, and go on along a wrong edge to end there again."""
        waiting, ends = np.empty((nodes, 2), np.int64), np.empty((2 * nodes, 2), np.int64)
        return cls(waiting, np.empty(nodes), ends, np.empty(2 * nodes), np.zeros(classes), np.zeros(tokens, np.bool_))


def _work(tree: TreeArrays, inputs: Inputs, space: Workspace, root: int, approximate: bool, *rest: int) -> int:
    """A case visits at most about as many nodes as the square of its path's length, and every class."""
    start, stop = rest[-2:]
    return (stop - start) * (4 * min(len(tree.question), 500) + 2 * len(space.near))


@kernel(work=_work, _nrt=False)
def search(
    tree: TreeArrays,
    inputs: Inputs,
    space: Workspace,
    root: int,
    approximate: bool,
    scores: Floats,
    start: int,
    stop: int,
) -> int:
    """Add the votes for the cases `start:stop` to `scores`. Returns how many `ends` the last of them left."""
    end_count = 0
    for row in range(start, stop):
        for at in range(inputs.starts[row], inputs.starts[row + 1]):
            space.has_token[inputs.indices[at]] = True
        end_count = _find_ends(tree, inputs, space, root, approximate, row)
        for at in range(inputs.starts[row], inputs.starts[row + 1]):
            space.has_token[inputs.indices[at]] = False
        _vote(tree, space, end_count, approximate, scores[row])
    return end_count


@kernel(_nrt=False)
def _find_ends(tree: TreeArrays, inputs: Inputs, space: Workspace, root: int, approximate: bool, row: int) -> int:
    """Fill in the ends of one case, and return their number.

    A wrong edge, like an unknown value, passes on its branch's share of the case.
    """
    question, threshold, first, _, branch, support, _, _, _, ranks, floors = tree
    codes, numbers, starts, indices = inputs
    waiting, waiting_fractions, ends, end_fractions, _, has_token = space
    columns = codes.shape[1] + numbers.shape[1]
    waiting[0, 0], waiting[0, 1], waiting_fractions[0] = root, EXACT, 1.0
    count, end_count = 1, 0
    while count:
        count -= 1
        node, wrong, fraction = waiting[count, 0], waiting[count, 1], waiting_fractions[count]
        while node != NO_CHILD and question[unsigned(node)] != LEAF:
            asked, may_take_wrong_edge = question[unsigned(node)], approximate and wrong == EXACT
            if len(ranks):  # An IGTree leaves out the levels whose token none of the node's instances has.
                skipped, floor, level = 0, floors[node], ranks[asked]
                for at in range(starts[row], starts[row + 1]):
                    rank = ranks[unsigned(columns + np.int64(indices[unsigned(at)]))]
                    skipped += int((floor <= rank) & (rank < level))
                if skipped > (1 if may_take_wrong_edge else 0):
                    break
                if skipped:
                    ends[end_count, 0], ends[end_count, 1], end_fractions[end_count] = node, EXACT, fraction
                    end_count, wrong, may_take_wrong_edge = end_count + 1, SKIPPED - node, False
            if asked >= columns and not may_take_wrong_edge and not len(ranks):
                # Most of a path in a tree on texts is a run of absent tokens. This loop passes it quickly.
                while not has_token[unsigned(asked - columns)]:
                    last = first[unsigned(node + 1)] - 1
                    if branch[unsigned(last)] != ABSENT_TOKEN or question[unsigned(last)] < columns:
                        break
                    node, asked = last, question[unsigned(last)]
            if asked >= columns:
                taken = 0 if has_token[unsigned(asked - columns)] else ABSENT_TOKEN
            else:
                taken = branch_of(codes, numbers, starts, indices, row, asked, threshold[node])
            low, high = first[unsigned(node)], first[unsigned(node + 1)]
            # A branch has its own place, unless some before it are empty.
            match = min(low + max(taken, 0), high - 1)
            while match > low and branch[unsigned(match)] > taken:
                match -= 1
            if branch[unsigned(match)] != taken:
                match = NO_CHILD
            if taken == UNKNOWN or may_take_wrong_edge:
                for child in range(low, high):
                    if child != match:
                        waiting[count, 0], waiting[count, 1] = child, wrong if taken == UNKNOWN else child
                        waiting_fractions[count] = fraction * support[child] / support[node]
                        count += 1
            if match == NO_CHILD and taken != UNKNOWN:
                break
            node = match
        if node != NO_CHILD:
            ends[end_count, 0], ends[end_count, 1], end_fractions[end_count] = node, wrong, fraction
            end_count += 1
    return end_count


@kernel(_nrt=False)
def _vote(tree: TreeArrays, space: Workspace, end_count: int, approximate: bool, scores: Floats) -> None:
    """Add the votes of one case's ends to its `scores`.

    The classes with no exact vote share half the vote of one instance, so that they rank after all the others.
    """
    ends, near = space.ends, space.near
    one_vote = 0.0
    for end in range(end_count):
        node, is_exact = ends[end, 0], ends[end, 1] == EXACT
        vote, votes = space.end_fractions[end] / tree.support[node], scores if is_exact else near
        if is_exact:
            one_vote += vote
        for at in range(tree.starts[node], tree.starts[node + 1]):
            votes[unsigned(tree.classes[unsigned(at)])] += vote * tree.counts[unsigned(at)]
    if not approximate:
        return
    total = 0.0
    for c in range(len(near)):
        if scores[c]:
            one_vote, near[c] = min(one_vote, scores[c]), 0.0
        total += near[c]
    for c in range(len(near)):
        if near[c]:
            scores[c], near[c] = one_vote / 2 * near[c] / total, 0.0
