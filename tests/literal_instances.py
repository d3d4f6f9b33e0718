"""The instance-based learners, slowly and literally. A row is a dict; `class` is its label."""

import math
import sys
from collections import Counter


def entropy(items):
    return -sum(n / len(items) * math.log2(n / len(items)) for n in Counter(items).values())


def column_weight(values, labels, weighting):
    if weighting == "none":
        return 1
    groups = {value: [c for v, c in zip(values, labels, strict=True) if v == value] for value in set(values)}
    gain = entropy(labels) - sum(len(group) / len(labels) * entropy(group) for group in groups.values())
    if weighting == "ig":
        return gain
    if weighting == "gr":
        return gain / entropy(values) if len(groups) > 1 else 0
    chi2 = 0
    for group in groups.values():
        for label, total in Counter(labels).items():
            expected = len(group) * total / len(labels)
            chi2 += (group.count(label) - expected) ** 2 / expected
    return chi2 if weighting == "chi2" else chi2 / len(labels) / max(min(len(groups), len(set(labels))) - 1, 1)


def distance_function(rows, numeric, metric, weighting):
    labels = [row["class"] for row in rows]
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "class"}
    spans, weights, profiles = {}, {}, {}
    for name, values in columns.items():
        if name in numeric:
            known = [value for value in values if value is not None]
            spans[name] = max(known) - min(known)
            values = [v if v is None else min(int((v - min(known)) * 20 / spans[name]), 19) for v in values]
        weights[name] = column_weight(values, labels, weighting)
        for value in set(values):
            group = [c for v, c in zip(values, labels, strict=True) if v == value]
            profiles[name, value] = [group.count(label) / len(group) for label in sorted(set(labels))]

    def delta(name, x, y):
        if x == y:
            return 0
        if name in numeric:
            return 1 if None in (x, y) else abs(x - y) / spans[name]
        if metric == "overlap" or (name, x) not in profiles:
            return 1
        pairs = zip(profiles[name, x], profiles[name, y], strict=True)
        if metric == "mvdm":
            return sum(abs(p - q) for p, q in pairs)
        return sum(p * math.log2(p / q) + q * math.log2(q / p) if p and q else p + q for p, q in pairs) / 2

    return lambda case, row: sum(weights[name] * delta(name, case[name], row[name]) for name in columns)


def ib1(rows, distances, k, voting):
    """The votes for a case that has these distances to the rows."""
    distances = [round(distance, 9) for distance in distances]

    def votes(k):
        nearest = sorted(set(distances))[:k]
        tally = dict.fromkeys((row["class"] for row in rows), 0)
        for d, row in zip(distances, rows, strict=True):
            if d in nearest:
                linear = (nearest[-1] - d) / (nearest[-1] - nearest[0]) if len(nearest) > 1 else 1
                inverse = 1 / (d + sys.float_info.epsilon)
                tally[row["class"]] += {"equal": 1, "inverse": inverse, "linear": linear, "exponential": math.exp(-d)}[
                    voting
                ]
        return tally

    def single_winner(tally):
        return sum(math.isclose(vote, max(tally.values()), rel_tol=1e-12) for vote in tally.values()) == 1

    first, wider = votes(k), votes(k + 1)
    return wider if not single_winner(first) and single_winner(wider) else first


def shares_and_weights(instances):
    """`instances` are (set of features, label). Returns p(f,C) and w_f."""
    classes = {label for _, label in instances}
    features = set().union(*(features for features, _ in instances))
    holders = {f: [label for has, label in instances if f in has] for f in features}
    p = {(f, c): holders[f].count(c) / len(holders[f]) for f in features for c in classes}
    return p, {f: sum(1 - 4 * p[f, c] * (1 - p[f, c]) for c in classes) / len(classes) for f in features}


def bin_cat(instances, x):
    p, w = shares_and_weights(instances)
    x, scores = x & w.keys(), {}
    for y, c in instances:
        similarity = sum(p[f, c] * w[f] for f in x & y) - sum(p[f, c] * w[f] for f in y - x)
        similarity -= sum((1 - p[f, c]) * w[f] for f in x - y)
        scores[c] = max(similarity, scores.get(c, -math.inf))
    return scores


def bin_pro(instances, x):
    p, w = shares_and_weights(instances)
    sizes = Counter(label for _, label in instances)
    return {c: sum((n if f in x else -1) * p[f, c] * w[f] for f in w) for c, n in sizes.items()}
