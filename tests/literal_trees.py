"""The four trees, written slowly and recursively from their definitions, on plain records.

A record maps a column to a str (nominal), a float (numeric), a set of words (text) or None (missing).
"""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from math import log2, sqrt
from statistics import NormalDist

CLOSE = 1e-6


@dataclass
class Tree:
    counts: Counter
    ask: object = None
    """A function from a record to the key of its branch, or to None where it cannot tell."""
    branches: dict = field(default_factory=dict)

    @property
    def total(self):
        return sum(self.counts.values())

    @property
    def errors(self):
        return self.total - max(self.counts.values())

    def size(self):
        return 1 + sum(branch.size() for branch in self.branches.values())


def counted(rows):
    """Rows are (record, label, weight)."""
    counts = Counter()
    for _, label, weight in rows:
        counts[label] += weight
    return counts


def weight_of(rows):
    return sum(weight for _, _, weight in rows)


def entropy(weights):
    total = sum(weights)
    return -sum(weight / total * log2(weight / total) for weight in weights if weight > 0)


def grouped(rows, ask):
    groups = {}
    for row in rows:
        groups.setdefault(ask(row[0]), []).append(row)
    return groups


def gain_and_split(rows, ask):
    groups = grouped(rows, ask)
    split = entropy([weight_of(group) for group in groups.values()])
    groups.pop(None, None)
    known = [row for group in groups.values() for row in group]
    after = sum(weight_of(group) * entropy(counted(group).values()) for group in groups.values())
    return (weight_of(known) * entropy(counted(known).values()) - after) / weight_of(rows), split


def divided(rows, ask):
    groups = grouped(rows, ask)
    unknown = groups.pop(None, [])
    known = sum(map(weight_of, groups.values()))
    return {
        key: group + [(record, label, weight * weight_of(group) / known) for record, label, weight in unknown]
        for key, group in sorted(groups.items())
    }


def columns_of(rows, kind):
    return sorted({name for record, _, _ in rows for name, cell in record.items() if isinstance(cell, kind)})


def values_of(rows, name):
    return sorted({record[name] for record, _, _ in rows} - {None})


def word_tests(rows):
    return [
        lambda record, name=name, word=word: word not in record[name]
        for name in columns_of(rows, set)
        for word in sorted(set().union(*(record[name] for record, _, _ in rows)))
    ]


def binary_tree(rows, *, dynamic):
    """Each number here has at most 17 values, so that all but the least are thresholds."""
    tests = [
        lambda record, name=name, value=value: record[name] != value
        for name in columns_of(rows, str)
        for value in values_of(rows, name)
    ]
    for name in columns_of(rows, float):
        known = sorted(record[name] for record, _, _ in rows if record[name] is not None)
        median = known[len(known) // 2]
        for cut in values_of(rows, name)[1:]:
            tests.append(lambda r, name=name, cut=cut, median=median: (median if r[name] is None else r[name]) < cut)
        tests.append(lambda record, name=name: record[name] is not None)
    tests += word_tests(rows)
    classes = list(counted(rows))

    def merit(lacks, among):
        having = counted([row for row in among if not lacks(row[0])])
        shares = [Fraction(having[label], having.total()) for label in classes]
        return sum(1 - 4 * p * (1 - p) for p in shares) / len(classes), having.total()

    def grow(here):
        dividing = [test for test in tests if len(grouped(here, test)) == 2]
        if len(counted(here)) == 1 or not dividing:
            return Tree(counted(here))
        ask = max(dividing, key=lambda test: merit(test, here if dynamic else rows))
        return Tree(counted(here), ask, {key: grow(part) for key, part in divided(here, ask).items()})

    return grow(rows)


def igtree(rows, weighting):
    tests = [lambda record, name=name: record[name] or "?" for name in columns_of(rows, str)]
    for name in columns_of(rows, float):
        cuts = values_of(rows, name)[1:]
        tests.append(lambda r, name=name, cuts=cuts: -1 if r[name] is None else sum(r[name] >= cut for cut in cuts))
    overall = counted(rows)

    def weight(test):
        gain, split = gain_and_split(rows, test)
        return round(gain / split if weighting == "gr" and split else gain, 10)

    def majority(tree):
        return min(tree.counts, key=lambda label: (-tree.counts[label], -overall[label], label))

    def grow(here, left):
        tree = Tree(counted(here))
        if len(tree.counts) > 1 and left:
            below = {key: grow(part, left[1:]) for key, part in divided(here, left[0]).items()}
            tree.ask = left[0]
            tree.branches = {key: sub for key, sub in below.items() if sub.branches or majority(sub) != majority(tree)}
        return tree

    return grow(rows, sorted(tests + word_tests(rows), key=weight, reverse=True))


def c45(rows, min_cases, confidence):
    """No pruning if `confidence` is None. No column here has 0.3 values for each row."""
    seen = {name: values_of(rows, name) for name in columns_of(rows, str)}
    discrete = [lambda r, name=name: r[name] if r[name] in seen[name] else None for name in seen]
    words, classes = word_tests(rows), len(counted(rows))

    def large_branches(here, ask, least):
        return sum(key is not None and weight_of(part) > least - CLOSE for key, part in grouped(here, ask).items())

    def numeric(here, name):
        known = weight_of([row for row in here if row[0][name] is not None])
        least, values, cuts = max(min_cases, min(25, 0.1 * known / classes)), values_of(here, name), []
        for low, high in pairwise(values):
            cut = max(value for value in values_of(rows, name) if value <= (low + high) / 2)
            cuts.append(lambda record, cut=cut: None if record[name] is None else record[name] > cut)
        cuts = [(ask, *gain_and_split(here, ask)) for ask in cuts if large_branches(here, ask, least) == 2]
        if cuts:
            ask, gain, split = next(cut for cut in cuts if cut[1] > max(gain for _, gain, _ in cuts) - CLOSE)
            if (gain := gain - log2(len(cuts)) / weight_of(here)) > CLOSE:
                yield ask, gain, split

    def grow(here):
        def valid(tests):
            return [(ask, *gain_and_split(here, ask)) for ask in tests if large_branches(here, ask, min_cases) >= 2]

        leaf = Tree(counted(here))
        splits = valid(discrete) + [s for name in columns_of(rows, float) for s in numeric(here, name)] + valid(words)
        average = sum(gain for _, gain, _ in splits) / max(len(splits), 1)
        ratios = [(ask, gain / split) for ask, gain, split in splits if gain >= max(average - 1e-3, CLOSE)]
        if not ratios:
            return leaf
        ask = next(ask for ask, ratio in ratios if ratio > max(ratio for _, ratio in ratios) - CLOSE)
        tree = Tree(leaf.counts, ask, {key: grow(part) for key, part in divided(here, ask).items()})
        return tree if over_leaves(tree, lambda each: each.errors) < leaf.errors - 1e-3 else leaf

    def estimate(tree):
        return over_leaves(tree, lambda leaf: leaf.errors + added_errors(leaf.total, leaf.errors, confidence))

    def refilled(tree, here):
        if not tree.branches:
            return Tree(counted(here))
        parts = divided(here, tree.ask).items()
        below = {key: refilled(tree.branches.get(key, Tree(Counter())), part) for key, part in parts}
        return Tree(counted(here), tree.ask, below)

    def prune(tree, here):
        if not tree.branches:
            return tree
        below = {key: prune(tree.branches[key], part) for key, part in divided(here, tree.ask).items()}
        tree, leaf = Tree(tree.counts, tree.ask, below), Tree(tree.counts)
        raised = refilled(max(below.values(), key=lambda branch: round(branch.total, 6)), here)
        if estimate(leaf) <= min(estimate(tree), estimate(raised)) + 0.1:
            return leaf
        if estimate(raised) <= estimate(tree) + 0.1:
            RAISED.append(raised)
            return prune(raised, here)
        return tree

    return grow(rows) if confidence is None else prune(grow(rows), rows)


RAISED = []
"""Every subtree that was raised, so that a test can tell that its data made this happen."""


def over_leaves(tree, measure):
    return sum(over_leaves(branch, measure) for branch in tree.branches.values()) if tree.branches else measure(tree)


def added_errors(n, e, confidence):
    if e < 1:
        base = n * (1 - confidence ** (1 / n))
        return base + e * (added_errors(n, 1, confidence) - base)
    if e + 0.5 >= n:
        return max(n - e, 0)
    z, f = NormalDist().inv_cdf(1 - confidence), (e + 0.5) / n
    return n * (f + z * z / (2 * n) + z * sqrt(f / n - f * f / n + z * z / (4 * n * n))) / (1 + z * z / n) - e


def ends(tree, record, wrong=0, part=1.0):
    """Each node where a path with at most one wrong edge stops: (node, wrong edges, part of the case)."""
    key = tree.ask(record) if tree.branches else "leaf"
    if key is not None and key not in tree.branches:
        yield tree, wrong, part
    for its, branch in tree.branches.items():
        share = part * branch.total / tree.total
        if key is None:
            yield from ends(branch, record, wrong, share)
        elif its == key:
            yield from ends(branch, record, wrong, part)
        elif not wrong:
            yield from ends(branch, record, 1, share)


def confidences(tree, record, approximate):
    exact, near, one = Counter(), Counter(), 0
    for node, wrong, part in ends(tree, record):
        one += 0 if wrong else part / node.total
        for label, count in node.counts.items():
            (near if wrong else exact)[label] += part * count / node.total
    near = Counter({label: vote for label, vote in near.items() if approximate and label not in exact})
    votes = exact + Counter({label: min(one, *exact.values()) / 2 * v / near.total() for label, v in near.items()})
    return {label: vote / votes.total() for label, vote in votes.items()}
