"""A tree's answer in words: a line for each column on the path, and the one test that other classes failed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..conditions import Condition
from ..contract import Explanation
from ..encoding.cases import Cases
from ..phrasing import (
    Line,
    Remark,
    column_lines,
    explanation,
    is_missing,
    median_remarks,
    opposite_word_tests,
    requirement,
)
from .kernels.arrays import UNKNOWN
from .kernels.growing import branches_taken
from .kernels.search import EXACT, SKIPPED, PathEnd, strongest_end
from .node import format_count, json_count
from .searching import SearchedTree, SplitNode

RUNNERS_UP = 2


def explain(tree: SearchedTree[Any], case: Cases, wanted: int) -> Explanation:
    """Explain the path that gives the class `wanted` most votes. If none gives it any, explain the best class's."""
    scores, ends = tree.search_one(case)
    classes, ranking = tree.features.classes, np.argsort(-scores, kind="stable").tolist()
    end = strongest_end(tree.arrays, ends, wanted) or strongest_end(tree.arrays, ends, ranking[0])
    assert end is not None
    path = DecisionPath(tree, case, end)
    node = SplitNode.root_of(tree).descendant(end.node)
    tests, remarks = path.tests_and_remarks()

    near = []
    runners_up = [label for label in ranking if label != wanted][:RUNNERS_UP] if end.wrong == EXACT else []
    for label in runners_up:
        rival = strongest_end(tree.arrays, ends, label)
        if rival is not None and (failed := failed_tests(tree, case, rival)):
            near.append({"label": classes[label], "failed": _failed_phrase(tree, rival, failed), "node": rival.node})
            tests += opposite_word_tests(failed)
            remarks.append(
                Remark(failed[0].column, f"; nearly {classes[label]}, which needs {requirement(case, failed)}")
            )

    lines = column_lines(case, tests, remarks)
    if path.unknown and not path.failed:
        lines.append(Line(f"{end.fraction:.0%} of the case takes this path, to {node.verdict}"))
    facts = {
        "path": node.path,
        "node": node.number,
        "support": json_count(node.support),
        "errors": json_count(node.errors),
        "unknown": path.unknown,
        "failed": _failed_phrase(tree, end, path.failed) if path.failed else None,
        "near": near,
    }
    return explanation(_summary(path, node, classes[wanted], float(scores[wanted] / scores.sum())), lines, facts)


class DecisionPath:
    """The path of one case from the root to a node at which its search ended."""

    def __init__(self, tree: SearchedTree[Any], case: Cases, end: PathEnd) -> None:
        self.tree, self.case, self.end = tree, case, end
        arrays = tree.arrays
        nodes = arrays.path(end.node)
        above = arrays.parent[nodes]
        taken = np.empty(len(nodes), np.int64)
        branches_taken(tree.inputs(case), arrays.question[above], arrays.threshold[above], taken)
        self.failed = failed_tests(tree, case, end)
        self.passed: list[Condition] = []
        self.unknown: list[str] = []
        """The columns at which the case went down every branch."""
        for node, branch in zip(nodes, taken.tolist(), strict=True):
            test = tree.edge(node).statement
            if branch == arrays.branch[node]:
                self.passed += test.bounds
            elif branch == UNKNOWN and test.column not in self.unknown:
                self.unknown.append(test.column)

    def tests_and_remarks(self) -> tuple[list[Condition], list[Remark]]:
        """Return what is true of the case on this path, and what to add about its columns."""
        tests = self.passed + opposite_word_tests(self.failed)
        remarks = []
        for column in self.unknown:
            new = "" if is_missing(self.case, column) else ", which is new"
            remarks.append(Remark(column, f"{new}, so all its branches were followed"))
        if self.tree.takes_medians:
            remarks += median_remarks(self.case, [*self.passed, *self.failed])
        if self.failed:
            remarks.append(Remark(self.failed[0].column, f", but the path needs {requirement(self.case, self.failed)}"))
        elif children := self.tree.arrays.children(self.end.node):
            word = self._unmatched_word()
            tests += word
            column = word[0].column if word else self.tree.edge(children[0]).column
            remarks.append(Remark(column, f"; no branch for {_word_or_value(word)}"))
        return tests, remarks

    def _unmatched_word(self) -> list[Condition]:
        """Where the search stopped at an inner node for a word that the case has or lacks, return that test."""
        tree, node = self.tree, self.end.node
        if skipped := _skipped_word(tree, self.case, node):
            return skipped
        return opposite_word_tests([tree.edge(tree.arrays.children(node)[0]).statement])


def failed_tests(tree: SearchedTree[Any], case: Cases, end: PathEnd) -> Sequence[Condition]:
    """Return the tests of the one wrong edge on the way to an end; none if the end is exact."""
    if end.wrong == EXACT:
        return []
    if end.wrong <= SKIPPED:
        return [test.negated() for test in _skipped_word(tree, case, SKIPPED - end.wrong)]
    return tree.edge(end.wrong).statement.bounds


def _failed_phrase(tree: SearchedTree[Any], end: PathEnd, failed: Sequence[Condition]) -> str:
    return failed[0].phrase if end.wrong <= SKIPPED else tree.edge(end.wrong).phrase


def _skipped_word(tree: SearchedTree[Any], case: Cases, node: int) -> list[Condition]:
    """Return the test for the case's first token among the levels that an IGTree leaves out above a node, if any."""
    arrays = tree.arrays
    if not len(arrays.ranks):
        return []
    first_token = len(arrays.ranks) - tree.features.token_count
    levels = range(arrays.floors[node], arrays.ranks[arrays.question[node]])
    skipped = [each for each in (case.tokens.indices + first_token).tolist() if arrays.ranks.item(each) in levels]
    return [tree.branch_test(min(skipped, key=arrays.ranks.item), 0.0, 0)] if skipped else []


def _word_or_value(word: list[Condition]) -> str:
    if not word:
        return "that"
    return str(word[0].value) if word[0].relation == "has" else f"a case without {word[0].value}"


def _summary(path: DecisionPath, node: SplitNode, label: str, share: float) -> str:
    count = node.counts.get(label, 0)
    if path.unknown and not path.failed:
        return f"Of the paths that are open, {label} has {share:.0%} of the votes."
    if path.failed:
        summary = f"But for one test, the path would lead to {node.verdict}"
    elif node.width:
        summary = f"The path ends before a leaf, at {node.verdict}"
    else:
        summary = f"The path leads to {node.verdict}" if node.number else f"The tree is one leaf: {node.verdict}"
    if node.label != label:
        summary += f", where {label} has {format_count(count) if count else 'none'}"
    return summary + "."
