"""A tree's answer in words: the path taken, and for a class that approximate search found, the test that failed."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ..contract import Explanation
from ..encoding.cases import Cases
from .node import rounded
from .packed import EXACT, STRAY, End, SplitNode
from .shape import UNKNOWN, Inputs

if TYPE_CHECKING:
    from .tree import Tree

RUNNERS_UP = 2
LONGEST_RUN = 6


def explained(tree: "Tree[Any]", case: Cases, winner: int) -> Explanation:
    """The path that gives `winner` most votes, and the near misses among the next classes."""
    scores, ends = tree.ends(case)
    root, inputs, classes = tree.root.owned_by(tree), tree.inputs(case), tree.features.classes
    end = tree.packed.strongest(ends, winner)
    node, label = root.descendant(end.node), classes[winner]
    steps, failed = _steps(node), _failed(root, end, inputs)
    unknown = [step for step in steps if step.parent and _branch(step.parent, inputs) == UNKNOWN]
    columns = list(dict.fromkeys(step.test.column for step in unknown if step.test))
    lines = list(_path_lines(steps))
    if failed:
        summary = f"But for the test {failed}, the path would lead to {node.verdict}."
    elif columns:
        summary = f"Of the paths that are open, {label} has {scores[winner] / scores.sum():.0%} of the votes."
        lines.append(f"{end.fraction:.0%} of the case takes this path, to {node.verdict}")
        lines += [f"{column} is unknown, so all its branches were followed" for column in columns]
    elif node.links:
        summary = f"The path ends where most are {node.verdict}."
        lines.append(f"no branch for {_stray(node, inputs, holds=True) or _unmatched(node, inputs)}")
    else:
        summary = f"The path leads to {node.verdict}." if steps else f"The tree is one leaf: {node.verdict}."
    lines += tree.assumptions(case, {test.column for step in steps if (test := step.test)})
    near = []
    others = [c for c in np.argsort(-scores, kind="stable").tolist() if c != winner and scores[c]]
    for other in others[:RUNNERS_UP]:
        if miss := _failed(root, rival := tree.packed.strongest(ends, other), inputs):
            near.append({"label": classes[other], "failed": miss, "node": rival.node})
            lines.append(f"nearly {classes[other]}: only the test {miss} failed")
    facts = {"path": node.path, "node": node.number, "support": rounded(node.support), "errors": rounded(node.errors)}
    return Explanation(summary, lines, facts | {"unknown": columns, "failed": failed, "near": near})


def _steps(node: SplitNode) -> list[SplitNode]:
    steps = []
    while node.parent is not None:
        steps.append(node)
        node = node.parent
    return steps[::-1]


def _path_lines(steps: list[SplitNode]) -> Iterator[str]:
    """A line for each test. On text a path passes thousands of absent words, so those in a row share a line."""
    tests = [test for step in steps if (test := step.test)]
    for column, group in groupby(
        tests, lambda test: test.phrase == f"{test.column} lacks {test.value}" and test.column
    ):
        run = list(group)
        if column:
            more = f" and {len(run) - LONGEST_RUN:,} more" * (len(run) > LONGEST_RUN)
            yield f"{column} lacks {', '.join(test.value for test in run[:LONGEST_RUN])}{more}"
        else:
            yield from (test.phrase for test in run)


def _failed(root: SplitNode, end: End, inputs: Inputs) -> str | None:
    if end.wrong == EXACT:
        return None
    if end.wrong <= STRAY:
        return _stray(root.descendant(STRAY - end.wrong), inputs, holds=False)
    test = root.descendant(end.wrong).test
    return test.phrase if test else None


def _branch(node: SplitNode, inputs: Inputs) -> int:
    from .kernels.dividing import branch_of

    return branch_of(*inputs, 0, node.question, node.threshold)


def _unmatched(node: SplitNode, inputs: Inputs) -> str:
    return node.answer(_branch(node, inputs)).phrase


def _stray(node: SplitNode, inputs: Inputs, *, holds: bool) -> str | None:
    """The test of the case's first feature among the levels that an IGTree leaves out above a node's question."""
    ranks, floors = node.owner.packed.ranks, node.owner.packed.floors
    questions = (inputs.indices + inputs.codes.shape[1]).tolist() if len(ranks) else []
    strays = [question for question in questions if floors[node.number] <= ranks[question] < ranks[node.question]]
    return node.owner.test(min(strays, key=ranks.item), 0.0, int(not holds)).phrase if strays else None
