"""A tree as an expression, for the SQL export. Nodes are visited from the last, so children come before parents."""

from typing import Any

import numpy as np

from ..contract import Statement
from ..expression import (
    All,
    Condition,
    Conditional,
    Expression,
    InexpressibleError,
    Not,
    Product,
    Shared,
    Sum,
    best,
    single_precision,
    with_median,
)
from .searching import SearchedTree


def label_expression(tree: SearchedTree[Any]) -> Expression:
    """Return the tree as nested choices. Approximate search plays no part, since it never changes the best class."""
    by_votes = None
    if tree.splits_unknowns:
        votes = [single_precision(score) for score in _exact_scores(tree)]
        by_votes = Shared(best(votes, tree.features.classes))
    answers: dict[int, Expression] = {}
    for node in reversed(range(tree.size())):
        shares = _shares(tree, node)
        label = tree.features.classes[max(shares, key=lambda label: np.float32(shares[label]))]
        children = tree.packed.children(node)
        branches = [(_passes(tree, child), answers.pop(child)) for child in children]
        if by_votes and children:
            branches.append((_is_unknown(tree, children[0]), by_votes))
        branches = [(condition, answer) for condition, answer in branches if answer != label]
        answers[node] = Conditional(branches, label) if branches else label
    return answers[0]


def score_expressions(tree: SearchedTree[Any]) -> list[Expression]:
    """Return each class's votes. Raises `InexpressibleError` if the tree searches approximately."""
    if tree.params.approximate:
        raise InexpressibleError(
            "This model's answers depend on its confidences, and those of a tree with approximate search cannot be "
            "written as SQL. Train it with the parameter approximate=false."
        )
    return _exact_scores(tree)


def _exact_scores(tree: SearchedTree[Any]) -> list[Expression]:
    """Return each class's share of the votes of exact search."""
    packed = tree.packed
    scores: dict[int, dict[int, Expression]] = {}
    for node in reversed(range(tree.size())):
        shares, children = _shares(tree, node), packed.children(node)
        below = {child: scores.pop(child) for child in children}
        if not children:
            scores[node] = dict(shares)
        elif tree.splits_unknowns:
            scores[node] = _divided(tree, node, below)
        else:
            scores[node] = {
                label: Conditional([(_passes(tree, child), below[child].get(label, 0.0)) for child in children], share)
                for label, share in shares.items()
            }
    return [scores[0].get(label, 0.0) for label in range(len(tree.features.classes))]


def _divided(tree: SearchedTree[Any], node: int, below: dict[int, dict[int, Expression]]) -> dict[int, Expression]:
    """Return a node's scores as a sum over its children, each weighted by the fraction of the case that goes there."""
    support, unknown = tree.packed.support, _is_unknown(tree, next(iter(below)))
    terms: dict[int, list[Expression]] = {}
    for child, scores in below.items():
        fraction = Conditional([(_passes(tree, child), 1.0), (unknown, support.item(child) / support.item(node))], 0.0)
        for label, score in scores.items():
            terms.setdefault(label, []).append(fraction if score == 1.0 else Product([fraction, score]))
    if len(below) < tree.arities()[tree.packed.question[node]]:  # For a value with no branch, the node answers.
        stops = All([Not(unknown), *(Not(_passes(tree, child)) for child in below)])
        for label, share in _shares(tree, node).items():
            terms.setdefault(label, []).append(Conditional([(stops, share)], 0.0))
    return {label: Sum(own) for label, own in terms.items()}


def _shares(tree: SearchedTree[Any], node: int) -> dict[int, float]:
    vote = 1 / tree.packed.support.item(node)
    return {label: vote * count for label, count in tree.packed.tally(node).items()}


def _passes(tree: SearchedTree[Any], node: int) -> Condition:
    tests = tree.edge(node).tests
    return All([with_median(tree.features, test) for test in tests] if tree.takes_medians else tests)


def _is_unknown(tree: SearchedTree[Any], child: int) -> Condition:
    """Return the condition that a case cannot answer the question above a node."""
    features, column = tree.features, tree.edge(child).shown.column
    if column in features.numeric:
        return Statement(column, "is missing")
    return Statement(column, "not in", tuple(features.values[features.nominal.index(column)]))
