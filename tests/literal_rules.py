"""The rule learners as their definitions read: slow, on records, and with nothing counted ahead.

A literal is (column, relation, value, sign), and a rule is (label, literals, support, errors).
"""

from collections import Counter
from math import factorial, log2, sqrt
from statistics import NormalDist


def satisfies(row, literal, medians):
    column, relation, value, sign = literal
    cell = row[column]
    match relation:
        case "=":
            holds = cell == value
        case "has":
            holds = value in cell.split()
        case "is missing":
            holds = cell == ""
        case ">=":
            holds = (medians[column] if cell == "" else cell) >= float(value)
        case "<=":
            holds = cell != "" and cell <= float(value)
        case ">":
            holds = cell != "" and cell > float(value)
    return holds == sign


def divergent(row, literals, medians):
    return [literal for literal in literals if not satisfies(row, literal, medians)]


def covered(rows, literals, medians):
    return [row for row in rows if not divergent(row, literals, medians)]


def counted(label, literals, rows, medians):
    found = covered(rows, literals, medians)
    return label, tuple(literals), len(found), sum(row["class"] != label for row in found)


def laplace(rule):
    return (rule[2] - rule[3] + 1) / (rule[2] + 2)


def by_tie_rule(rows):
    counts = Counter(row["class"] for row in rows)
    return sorted(counts, key=lambda label: (-counts[label], label))


def separate_and_conquer(rows, features, medians, learner):
    """`features` are the (column, relation, value) of the binary features, in the order of their names."""
    classes, rules = by_tie_rule(rows), []
    share, weight = {}, {}
    for f in features:
        having = [row["class"] for row in covered(rows, [(*f, True)], medians)]
        share[f] = {label: having.count(label) / max(len(having), 1) for label in classes}
        weight[f] = sum(1 - 4 * p * (1 - p) for p in share[f].values()) / len(classes)

    def gains(literal, label, positives, negatives):
        p, n = (len(covered(group, [literal], medians)) for group in (positives, negatives))
        plain = p * (len(negatives) - n)
        if learner == "foil":
            return p and p * (log2(p / (p + n)) - log2(len(positives) / (len(positives) + len(negatives)))), plain
        f = literal[:3]
        return plain * weight[f] * (share[f][label] if literal[3] else 1 - share[f][label]), plain

    candidates = [(*f, sign) for sign in (True, False) for f in features]
    for label in classes:
        left = [row for row in rows if row["class"] == label]
        while left:
            literals, positives, negatives = [], left, [row for row in rows if row["class"] != label]
            while negatives:
                own, plain = zip(*(gains(each, label, positives, negatives) for each in candidates), strict=True)
                values = [round(value, 9) for value in (own if max(own) > 1e-9 else plain)]
                if max(values) == 0:
                    break
                literals.append(candidates[values.index(max(values))])
                positives, negatives = covered(positives, literals, medians), covered(negatives, literals, medians)
            rules.append(counted(label, literals, rows, medians))
            left = [row for row in left if divergent(row, literals, medians)]
    return rules


def scores(row, rules, rows, medians, approximate, default=None):
    found = {label: count / len(rows) for label, count in Counter(each["class"] for each in rows).items()}
    for rule in rules:
        misses = len(divergent(row, rule[1], medians))
        if misses <= approximate:
            found[rule[0]] = max(found[rule[0]], 2 - misses + laplace(rule))
    if default and all(divergent(row, rule[1], medians) for rule in rules):
        found[default[0]] = 2 + laplace(default)
    return found


def pessimistic_rate(rule, confidence=0.25):
    _, _, n, errors = rule
    if errors == 0:
        return 1 - confidence ** (1 / n) if n else 1
    z, rate = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / n
    if rate >= 1:
        return 1
    return (rate + z**2 / (2 * n) + z * sqrt(rate / n - rate**2 / n + z**2 / (4 * n**2))) / (1 + z**2 / n)


def generalised(label, path, rows):
    rule = counted(label, path, rows, {})
    while len(literals := rule[1]) > 1:
        shorter = (counted(label, literals[:n] + literals[n + 1 :], rows, {}) for n in range(len(literals)))
        best = min(shorter, key=pessimistic_rate)
        if pessimistic_rate(best) > pessimistic_rate(rule):
            break
        rule = best
    return rule


def description_length(subset, label, rows, bits):
    """`bits` gives, for each column, what a literal on it costs."""

    def marking(total, errors, expected):
        return -sum(k * log2(e / total) for k, e in [(errors, expected), (total - errors, total - expected)] if k)

    fires = [any(not divergent(row, rule[1], {}) for rule in subset) for row in rows]
    outcomes = Counter(zip(fires, (row["class"] == label for row in rows), strict=True))
    yes, no, fp, fn = fires.count(True), fires.count(False), outcomes[True, False], outcomes[False, True]
    expected = ((fp + fn) / 2, fn) if yes > no else (fp, (fp + fn) / 2)
    theory = -log2(factorial(len(subset)))
    for _, literals, _, _ in subset:
        theory += sum(bits[each[0]] for each in literals) + log2(len(literals)) - log2(factorial(len(literals)))
    return round(marking(yes, fp, expected[0]) + marking(no, fn, expected[1]) + theory / 2, 7)


def sifted(rules, label, rows, bits):
    def length(subset):
        return description_length(subset, label, rows, bits)

    ends = []
    for share in (0, 0.5, 1):
        subset = [rule for n, rule in enumerate(rules) if n < share * len(rules)]
        while True:
            neighbours = [[rule for rule in rules if (rule in subset) != (rule == flipped)] for flipped in rules]
            if (best := min([subset, *neighbours], key=length)) == subset:
                break
            subset = best
        ends.append(subset)
    return min(ends, key=length)


def c45_rules(paths, rows, bits):
    """The rules in order, and the default, from the (label, literals) of each leaf of the unpruned tree."""
    classes, kept = by_tie_rule(rows), {}
    for label in classes:
        distinct = {}
        for rule in (generalised(label, path, rows) for leaf, path in paths if leaf == label):
            distinct.setdefault(frozenset(rule[1]), rule)
        kept[label] = sifted(sorted(distinct.values(), key=laplace, reverse=True), label, rows, bits)

    def fires(label, row):
        return any(not divergent(row, rule[1], {}) for rule in kept[label])

    ordered, left, waiting = [], rows, list(classes)
    while waiting:
        label = min(waiting, key=lambda c: sum(row["class"] != c and fires(c, row) for row in left))
        waiting.remove(label)
        ordered += kept[label]
        left = [row for row in left if not fires(label, row)]
    default = max(classes, key=lambda c: sum(row["class"] == c for row in left))
    return ordered, counted(default, (), left, {})
