"""The kernel that takes cases down a tree. Classification, explanations and `Node.traverse` all use it."""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .dividing import branch_of
from .packed import EXACT, SKIPPED, PackedTree
from .shape import LEAF, UNKNOWN, Inputs


def _work(tree: PackedTree, inputs: Inputs, root: int, approximate: bool, scores: Floats, start: int, stop: int) -> int:
    """A case visits about as many nodes as the square of its path's length, and every class."""
    return (stop - start) * (4 * min(len(tree.question), 500) + 2 * int(scores.shape[1]))


@kernel(work=_work)
def search(
    tree: PackedTree, inputs: Inputs, root: int, approximate: bool, scores: Floats, start: int, stop: int
) -> tuple[Ints, Floats]:
    """Add the votes for the cases `start:stop` to `scores`, and return where the search ended for the last of them.

    An end is a row of: the node that answers, and EXACT or else the node that the one wrong edge led to. It comes with
    the fraction of the case that got there. A wrong edge, like an unknown value, passes on the branch's share.
    """
    question, threshold, first, _, branch, support, tally_starts, classes, counts, ranks, floors = tree
    codes, numbers, starts, indices = inputs
    features = codes.shape[1] + numbers.shape[1]
    # A case comes to a node at most once. It can end there, and go on along a wrong edge to end there again.
    waiting, parts = np.empty((len(question), 2), np.int64), np.empty(len(question))
    ends, fractions = np.empty((2 * len(question), 2), np.int64), np.empty(2 * len(question))
    near, ended = np.zeros(scores.shape[1]), 0
    for row in range(start, stop):
        waiting[0, 0], waiting[0, 1], parts[0], count, ended = root, EXACT, 1.0, 1, 0
        while count:
            count -= 1
            node, wrong, fraction = waiting[count, 0], waiting[count, 1], parts[count]
            while question[node] != LEAF:
                if len(ranks):  # An IGTree leaves out the levels whose feature none of the node's instances has.
                    strays = 0
                    for at in range(starts[row], starts[row + 1]):
                        strays += floors[node] <= ranks[features + indices[at]] < ranks[question[node]]
                    if strays > (approximate and wrong == EXACT):
                        break
                    if strays:
                        ends[ended, 0], ends[ended, 1], fractions[ended] = node, EXACT, fraction
                        ended, wrong = ended + 1, SKIPPED - node
                taken = branch_of(codes, numbers, starts, indices, row, question[node], threshold[node])
                low, high = first[node], first[node + 1]
                # A branch has its own place, unless some before it are empty.
                match = min(low + max(taken, 0), high - 1)
                while match > low and branch[match] > taken:
                    match -= 1
                if branch[match] != taken:
                    match = -1
                if taken == UNKNOWN or (approximate and wrong == EXACT):
                    for child in range(low, high):
                        if child != match:
                            waiting[count, 0], waiting[count, 1] = child, wrong if taken == UNKNOWN else child
                            parts[count] = fraction * support[child] / support[node]
                            count += 1
                if taken == UNKNOWN:
                    node = -1
                if match < 0:
                    break
                node = match
            if node >= 0:
                ends[ended, 0], ends[ended, 1], fractions[ended] = node, wrong, fraction
                ended += 1

        one = 0.0  # The vote of one training instance.
        for end in range(ended):
            node, vote = ends[end, 0], fractions[end] / support[ends[end, 0]]
            if ends[end, 1] == EXACT:
                one += vote
                for at in range(tally_starts[node], tally_starts[node + 1]):
                    scores[row, classes[at]] += vote * counts[at]
            else:
                for at in range(tally_starts[node], tally_starts[node + 1]):
                    near[classes[at]] += vote * counts[at]
        if approximate:  # The classes with no exact vote share half a vote, so that they rank after all the others.
            total = 0.0
            for c in range(len(near)):
                if scores[row, c]:
                    one, near[c] = min(one, scores[row, c]), 0.0
                total += near[c]
            for c in range(len(near)):
                if near[c]:
                    scores[row, c], near[c] = one / 2 * near[c] / total, 0.0
    return ends[:ended], fractions[:ended]
