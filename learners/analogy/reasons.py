"""A tally in words: "a is to b as c is to this case"."""

from typing import Any

import numpy as np

from ..contract import Explanation
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..support.arrays import Ints
from ..support.errors import counted
from .kernels.proportions import BOUND, COMPUTED, Tally, count_votes
from .objects import Objects

MOST_TRIPLETS = 3
MOST_CHANGES = 8


def explain(data: Dataset, objects: Objects, tally: Tally, case: Cases) -> Explanation:
    classes = data.features.classes
    votes = np.zeros(len(classes))
    count_votes(tally, votes)
    triplets: list[dict[str, Any]] = []
    used: set[int] = set()
    for ad, _, *members in tally.witnesses.tolist():
        # Triplets that share their c say much the same.
        if np.isfinite(ad) and ad <= tally.state[BOUND] + 1e-7 and members[2] not in used:
            used.add(members[2])
            triplets.append(_triplet(data, objects.rows[np.array(members, np.int64)], ad, case))
    del triplets[MOST_TRIPLETS:]
    total, computed = int(votes.sum()), int(tally.state[COMPUTED])
    lines = [line for triplet in triplets for line in _lines(triplet)]
    lines.append(f"Computed {counted(computed, 'dissimilarity', 'dissimilarities')}.")
    facts = {
        "votes": {label: int(count) for label, count in zip(classes, votes, strict=True) if count},
        "triplets": triplets,
        "dissimilarities": computed,
    }
    share = f"{int(votes[tally.wanted]):,} of the {counted(total, 'least dissimilar triplet')}"
    return Explanation(f"By analogy, {share} gave {classes[tally.wanted]}.", lines, facts)


def _triplet(data: Dataset, rows: Ints, ad: float, case: Cases) -> dict[str, Any]:
    features = data.features
    four = [data.cases.take(rows[n : n + 1]) for n in range(3)] + [case]
    a, b, c, x = (set(each.bits.row(0).tolist()) for each in four)
    columns: dict[str, list[int]] = {}
    for bit in sorted((a ^ b) | (c ^ x)):
        columns.setdefault(features.feature(bit).column, []).append(bit)
    changes = []
    for column, bits in sorted(columns.items()):
        if features.feature(bits[0]).relation == "has":
            words = [[features.feature(bit).value for bit in bits if bit in held] for held in (a, b, c, x)]
            values = ["{" + ", ".join(each) + "}" for each in words]
        else:
            values = [each.record(0)[column] for each in four]
        holds = all((bit in a) + (bit in x) == (bit in b) + (bit in c) for bit in bits)
        changes.append({"column": column, **dict(zip("abcx", values, strict=True)), "in_proportion": holds})
    named = [{"id": int(data.rows.ids[row]), "label": features.classes[data.y[row]]} for row in rows.tolist()]
    return {**dict(zip("abc", named, strict=True)), "dissimilarity": round(ad, 6), "columns": changes}


def _lines(triplet: dict[str, Any]) -> list[str]:
    a, b, c = (f"#{triplet[name]['id']} ({triplet[name]['label']})" for name in "abc")
    lines = [f"{a} is to {b} as {c} is to this case (dissimilarity {triplet['dissimilarity']:.4g})"]
    changes = sorted(triplet["columns"], key=lambda change: change["in_proportion"])
    for change in changes[:MOST_CHANGES]:
        a, b, c, x = (change[name] or "?" for name in "abcx")
        joint = "as" if change["in_proportion"] else "but"
        lines.append(f"  {change['column']}: {a} -> {b} {joint} {c} -> {x}")
    if rest := changes[MOST_CHANGES:]:
        lines.append(f"  and {counted(len(rest), 'more column')}")
    return lines
