"""A tree as an expression, for the SQL export. Nodes are visited from the last, so children come before parents."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..conditions import Condition
from ..expression import (
    AnyOf,
    Call,
    Compare,
    Conditional,
    Expression,
    Not,
    Predicate,
    Product,
    Shared,
    Sum,
    best,
    single_precision,
)
from .searching import SearchedTree

ONE_INSTANCE = -1
"""Beside the classes, the vote of a single training instance is summed under this key."""


class Votes(NamedTuple):
    """The votes that a subtree gives each class, for a case that reaches its root."""

    exact: dict[int, Expression]
    near: dict[int, Expression]
    """The votes of the paths that have one wrong edge."""


def label_expression(tree: SearchedTree[Any]) -> Expression:
    """Return the tree as nested conditionals. Approximate search plays no part: it never changes the best class."""
    classes, by_votes = tree.features.classes, None
    if tree.splits_unknowns:
        exact = _votes(tree).exact
        by_votes = Shared(best([single_precision(exact.get(label, 0.0)) for label in range(len(classes))], classes))
    answers: dict[int, Expression] = {}
    for node in reversed(range(tree.size())):
        shares, children = _shares(tree, node), tree.arrays.children(node)
        label = classes[max(shares, key=lambda label: np.float32(shares[label]))]
        branches = [(_passes(tree, child), answers.pop(child)) for child in children]
        if by_votes and children:
            branches.append((_is_unknown(tree, children[0]), by_votes))
        branches = [(condition, answer) for condition, answer in branches if answer != label]
        answers[node] = Conditional(branches, label) if branches else label
    return answers[0]


def score_expressions(tree: SearchedTree[Any]) -> list[Expression]:
    """Return each class's votes, as the search kernel counts them."""
    votes, labels = _votes(tree), range(len(tree.features.classes))
    if not tree.params.approximate:
        return [votes.exact.get(label, 0.0) for label in labels]
    exact = [Shared(votes.exact.get(label, 0.0)) for label in labels]
    one_vote = Shared(votes.exact[ONE_INSTANCE])
    weakest = Shared(Call("least", [one_vote, *(_if_positive(own, own, one_vote) for own in exact)]))
    near = [Shared(_if_positive(exact[label], 0.0, votes.near.get(label, 0.0))) for label in labels]
    total = Shared(Sum(near))
    return [
        _if_positive(near[label], Call("divide", [Product([weakest, 0.5, near[label]]), total]), exact[label])
        for label in labels
    ]


def _if_positive(number: Shared, then: Expression, otherwise: Expression) -> Conditional:
    return Conditional([(Compare(number, ">", 0.0), then)], otherwise)


def _votes(tree: SearchedTree[Any]) -> Votes:
    """Return the root's votes. A node's are its children's, each weighted by the fraction of the case that it gets."""
    support, arities = tree.arrays.support, tree.arities()
    votes: dict[int, Votes] = {}
    for node in reversed(range(tree.size())):
        own, children = _shares(tree, node) | {ONE_INSTANCE: 1 / support.item(node)}, tree.arrays.children(node)
        if not children:
            votes[node] = Votes(dict(own), {})
            continue
        exact, near = defaultdict[int, list[Expression]](list), defaultdict[int, list[Expression]](list)
        unknown = _is_unknown(tree, children[0])
        for child in children:
            below, passes, share = votes.pop(child), _passes(tree, child), support.item(child) / support.item(node)
            exact_share = Conditional([(passes, 1.0), (unknown, share)], 0.0)
            near_share = Conditional([(AnyOf([passes, unknown]), 0.0)], share)
            for label, vote in below.exact.items():
                exact[label].append(exact_share if vote == 1.0 else Product([exact_share, vote]))
                near[label].append(near_share if vote == 1.0 else Product([near_share, vote]))
            for label, vote in below.near.items():
                near[label].append(Product([exact_share, vote]))
        if len(children) < arities[tree.arrays.question[node]]:  # For a value with no branch, the node answers.
            stops = Not(AnyOf([unknown, *(_passes(tree, child) for child in children)]))
            for label, vote in own.items():
                exact[label].append(Conditional([(stops, vote)], 0.0))
        votes[node] = Votes(_summed(exact), _summed(near))
    return votes[0]


def _summed(terms: dict[int, list[Expression]]) -> dict[int, Expression]:
    return {label: Sum(own) for label, own in terms.items()}


def _shares(tree: SearchedTree[Any], node: int) -> dict[int, float]:
    vote = 1 / tree.arrays.support.item(node)
    return {label: vote * count for label, count in tree.arrays.class_counts(node).items()}


def _passes(tree: SearchedTree[Any], node: int) -> Predicate:
    test = tree.edge(node)
    return test.with_median(tree.features) if tree.takes_medians else test


def _is_unknown(tree: SearchedTree[Any], child: int) -> Predicate:
    """Return the condition that a case cannot answer the question above a node, and so goes down every branch."""
    if not tree.splits_unknowns:
        return AnyOf([])
    features, column = tree.features, tree.edge(child).column
    if column in features.numeric:
        return Condition(column, "is missing")
    return Condition(column, "not in", tuple(features.values[features.nominal.index(column)]))
