"""Gradient boosting as the textbook has it: on the rows themselves, with no bins, histograms or packed integers.

A row is a dict, and a missing number is None. `targets` and `scores` have a list for each row, with an entry for each
output: one for two classes, and otherwise one for each class. There are no folds, and no sampling. Each row counts as
much as its entry of `weights`, whose mean is 1.
"""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np


def probabilities(scores):
    if len(scores) == 1:
        return [1 / (1 + math.exp(-scores[0]))]
    return [math.exp(score) / sum(map(math.exp, scores)) for score in scores]


def prior(targets, weights):
    shares = [np.dot(column, weights) / sum(weights) for column in zip(*targets, strict=True)]
    if len(shares) == 1:
        return [math.log(shares[0] / (1 - shares[0]))]
    return [math.log(share) - sum(map(math.log, shares)) / len(shares) for share in shares]


def gradients(targets, weights, scores, output):
    """Return each row's residual and Hessian of the log loss, for one output."""
    predicted = [probabilities(row_scores)[output] for row_scores in scores]
    residuals = [w * (target[output] - p) for w, target, p in zip(weights, targets, predicted, strict=True)]
    return residuals, [w * p * (1 - p) for w, p in zip(weights, predicted, strict=True)]


def friedman_factor(output_count):
    return output_count / (output_count - 1) if output_count > 1 else 1


def is_numeric(rows, column):
    return not isinstance(rows[0][column], str)


def known_values(rows, column):
    return sorted({row[column] for row in rows} - {None})


# Boosted trees (Friedman 2001), grown best leaf first (Ke et al. 2017)


@dataclass
class Leaf:
    members: list[int]
    lowest: float = -4.0
    highest: float = 4.0


@dataclass
class TreeGrower:
    rows: list[dict]
    residuals: list[float]
    hessians: list[float]
    l2: float
    min_rows: int
    directions: dict[str, int]

    def sums(self, members):
        return sum(self.residuals[i] for i in members), sum(self.hessians[i] for i in members)

    def newton_step(self, members):
        residual, hessian = self.sums(members)
        return residual / (hessian + self.l2)

    def step(self, leaf):
        return min(max(self.newton_step(leaf.members), leaf.lowest), leaf.highest)

    def fall_in_loss(self, members):
        return self.newton_step(members) * self.sums(members)[0]

    def left_sides(self, members, column):
        """Yield each set of a column's values that a split may send left."""
        values = known_values([self.rows[i] for i in members], column)
        if is_numeric(self.rows, column):
            for count in range(len(values)):
                yield {None, *values[:count]}
                yield set(values[:count])
            return
        node_residual, node_hessian = self.sums(members)

        def smoothed_step(value):
            residual, hessian = self.sums([i for i in members if self.rows[i][column] == value])
            return (residual - hessian * node_residual / node_hessian) / (hessian + 2)

        values.sort(key=smoothed_step)
        for count in range(1, len(values)):
            yield set(values[:count])

    def splits(self, leaf):
        """Yield the gain, the column and the two sides of each split that is allowed."""
        if len(leaf.members) < 2 * self.min_rows:
            return
        min_hessian = self.sums(leaf.members)[1] * self.min_rows / len(leaf.members) - 1e-9
        for column in self.rows[0]:
            for values in self.left_sides(leaf.members, column):
                left = [i for i in leaf.members if self.rows[i][column] in values]
                right = [i for i in leaf.members if self.rows[i][column] not in values]
                is_large_enough = min(self.sums(left)[1], self.sums(right)[1]) >= min_hessian
                rise = self.newton_step(right) - self.newton_step(left)
                if is_large_enough and self.directions.get(column, 0) * rise >= 0:
                    gain = self.fall_in_loss(left) + self.fall_in_loss(right) - self.fall_in_loss(leaf.members)
                    yield gain, column, left, right

    def grow(self, max_leaves):
        leaves = [Leaf(list(range(len(self.rows))))]
        while len(leaves) < max_leaves:
            choices = [(*split, leaf) for leaf in leaves for split in self.splits(leaf) if split[0] > 0]
            if not choices:
                break
            _, column, left_members, right_members, parent = max(choices, key=lambda choice: choice[0])
            left, right = (Leaf(members, parent.lowest, parent.highest) for members in (left_members, right_members))
            if column in self.directions:
                lower, higher = (left, right) if self.directions[column] > 0 else (right, left)
                lower.highest = higher.lowest = (self.step(left) + self.step(right)) / 2
            leaves.remove(parent)
            leaves += [left, right]
        return leaves


def boosted_trees(rows, targets, weights, *, rounds, leaves, rate, l2, min_rows, directions):
    """Return the trees, each as a list of its leaves' rows and steps, and the scores of the rows."""
    scores, trees = [prior(targets, weights) for _ in rows], []
    outputs = range(len(targets[0]))
    for _ in range(rounds):
        at_start_of_round = [gradients(targets, weights, scores, output) for output in outputs]
        for output, (residuals, hessians) in zip(outputs, at_start_of_round, strict=True):
            hessians = [friedman_factor(len(outputs)) * hessian for hessian in hessians]
            grower = TreeGrower(rows, residuals, hessians, l2, min_rows, directions)
            trees.append([(leaf.members, rate * grower.step(leaf)) for leaf in grower.grow(leaves)])
            for members, step in trees[-1]:
                for i in members:
                    scores[i][output] += step
    return trees, scores


# The scorecard: cyclic boosting of terms (Lou et al. 2013), and Ward's merging of their ranges


class Term:
    """Points for each cell. A cell has a range of each column, and a range is a tuple of values."""

    def __init__(self, rows, columns, output_count):
        self.columns, self.ordered = columns, [is_numeric(rows, column) for column in columns]
        self.ranges = [[(value,) for value in known_values(rows, column)] for column in columns]
        """Of each column. A missing number has the further range (None,), which never merges."""
        self.points = {cell: np.zeros(output_count) for cell in self.cells()}
        self.hessians = {}

    def cells(self):
        return list(product(*([*ranges, (None,)] for ranges in self.ranges)))

    def cell_of(self, row):
        return tuple(
            next((each for each in ranges if row[column] in each), (None,))
            for column, ranges in zip(self.columns, self.ranges, strict=True)
        )

    def blocks(self, random_cuts):
        """Return each cell's block. Two random cuts divide a numeric column, and each nominal value is by itself."""
        groups = []
        for side, ranges in enumerate(self.ranges):
            cuts = [1 + int(share * (len(ranges) - 1)) for share in random_cuts[2 * side : 2 * side + 2]]
            numbers = [sum(n >= cut for cut in cuts) if self.ordered[side] else n for n in range(len(ranges))]
            groups.append(dict(zip(ranges, numbers, strict=True)))
        return {cell: tuple(group.get(each) for group, each in zip(groups, cell, strict=True)) for cell in self.cells()}

    def newton_steps(self, cells, residuals, hessians, random_cuts):
        """Return the gain of a Newton step on each block, and the step of each cell."""
        blocks = self.blocks(random_cuts)
        residual = dict.fromkeys(blocks.values(), 0.0)
        hessian = dict.fromkeys(blocks.values(), 1.0 if all(self.ordered) else 2.0)  # It begins as the L2 penalty.
        for i, cell in enumerate(cells):
            residual[blocks[cell]] += residuals[i]
            hessian[blocks[cell]] += hessians[i]
        steps = {cell: min(max(residual[block] / hessian[block], -2), 2) for cell, block in blocks.items()}
        return sum(residual[block] ** 2 / hessian[block] for block in residual), steps

    def sum_hessians(self, rows, targets, weights, scores):
        self.hessians = {cell: np.full(len(scores[0]), 1e-9) for cell in self.cells()}
        for output in range(len(scores[0])):
            hessians = np.array(gradients(targets, weights, scores, output)[1]) * friedman_factor(len(scores[0]))
            for row, hessian in zip(rows, hessians + 0.1 * hessians.mean(), strict=True):
                self.hessians[self.cell_of(row)][output] += hessian

    def pooled(self, cells):
        """Return the points that some cells would share, and the rise in the loss if they did."""
        mean = sum(self.hessians[c] * self.points[c] for c in cells) / sum(self.hessians[c] for c in cells)
        return mean, sum((self.hessians[c] * (self.points[c] - mean) ** 2).sum() for c in cells) / 2

    def facing_cells(self, side, one, other):
        """Return the pairs of cells that become one if two ranges merge."""
        return [(cell, (*cell[:side], other, *cell[side + 1 :])) for cell in self.cells() if cell[side] == one]

    def merge_ranges(self, side, max_ranges, min_gain):
        ranges = self.ranges[side]
        while len(ranges) > 1:
            pairs = self.mergeable(side)
            costs = [self.cost(side, *pair) for pair in pairs]
            if len(ranges) <= max_ranges and min(costs) >= min_gain:
                return
            self.merge(side, *pairs[costs.index(min(costs))])

    def merge_small_ranges(self, side, rows, min_support):
        ranges, cells = self.ranges[side], [row[self.columns[side]] for row in rows]
        while len(ranges) > 1:
            smallest = min(ranges, key=lambda each: sum(cell in each for cell in cells))
            if sum(cell in smallest for cell in cells) >= min_support:
                return
            pairs = [pair for pair in self.mergeable(side) if smallest in pair]
            self.merge(side, *min(pairs, key=lambda pair: self.cost(side, *pair)))

    def mergeable(self, side):
        return list(pairwise(self.ranges[side]) if self.ordered[side] else combinations(self.ranges[side], 2))

    def cost(self, side, one, other):
        return sum(self.pooled(cells)[1] for cells in self.facing_cells(side, one, other))

    def merge(self, side, one, other):
        for first, second in self.facing_cells(side, one, other):
            merged = (*first[:side], one + other, *first[side + 1 :])
            self.points[merged], _ = self.pooled([first, second])
            self.hessians[merged] = self.hessians[first] + self.hessians[second]
        self.ranges[side][self.ranges[side].index(one)] = one + other
        self.ranges[side].remove(other)


def boost_terms(rows, targets, weights, initial_scores, terms, *, rounds, rate, attempts):
    """Fit the terms' points, and return the new scores. Random numbers are drawn in the engine's order."""
    random, scores = np.random.default_rng(0), [list(each) for each in initial_scores]
    outputs = range(len(targets[0]))
    best_gain_of_last_round = [20.0 for _ in outputs]
    for _ in range(rounds):
        order, random_cuts = random.permutation(len(terms)), random.random((len(outputs), len(terms), attempts, 4))
        for output in outputs:
            gains = []
            for turn, number in enumerate(order):
                term = terms[number]
                cells = [term.cell_of(row) for row in rows]
                residuals, hessians = gradients(targets, weights, scores, output)
                choices = [term.newton_steps(cells, residuals, hessians, cuts) for cuts in random_cuts[output, turn]]
                gain, steps = max(choices, key=lambda choice: choice[0])
                scaled_rate = rate * gain / (gain + best_gain_of_last_round[output])
                for cell, step in steps.items():
                    term.points[cell][output] += scaled_rate * step
                for i, cell in enumerate(cells):
                    scores[i][output] += scaled_rate * steps[cell]
                gains.append(gain)
            best_gain_of_last_round[output] = max(gains)
    return scores


def simplified(terms, rows, *, max_ranges, min_gain, min_support):
    for term in terms:
        for side in range(len(term.columns)):
            term.merge_ranges(side, max_ranges, min_gain)
        for side in range(len(term.columns)):
            term.merge_small_ranges(side, rows, min_support)
    return [term for term in terms if term.pooled(term.cells())[1] > min_gain]


def scorecard(rows, targets, weights, *, pairs, rounds, rate, min_support):
    """Return the base and, by their columns, the points that each term gives each row. A term's mean is in the base."""
    base, output_count = np.array(prior(targets, weights)), len(targets[0])
    columns = sorted(rows[0], key=lambda column: (not is_numeric(rows, column), column))
    main_effects = [Term(rows, (column,), output_count) for column in columns]
    scores = boost_terms(rows, targets, weights, [base] * len(rows), main_effects, rounds=rounds, rate=rate, attempts=1)
    for term in main_effects:
        term.sum_hessians(rows, targets, weights, scores)
    terms = simplified(main_effects, rows, max_ranges=10, min_gain=0.02, min_support=min_support)

    if pairs:
        scores = [base + sum(term.points[term.cell_of(row)] for term in terms) for row in rows]
        pair_terms = [Term(rows, pair, output_count) for pair in pairs]
        boost_terms(rows, targets, weights, scores, pair_terms, rounds=rounds, rate=rate, attempts=3)
        for term in pair_terms:
            term.sum_hessians(rows, targets, weights, scores)
        terms += simplified(pair_terms, rows, max_ranges=8, min_gain=0.08, min_support=min_support)

    points = {term.columns: np.array([term.points[term.cell_of(row)] for row in rows]) for term in terms}
    means = {columns: np.average(each, axis=0, weights=weights) for columns, each in points.items()}
    for term in terms:
        cells = [term.cell_of(row) for row in rows]
        is_on_a_line = np.array([[cells.count(cell) >= min_support] for cell in cells])
        points[term.columns] = (points[term.columns] - means[term.columns]) * is_on_a_line
    return base + sum(means.values()), points
