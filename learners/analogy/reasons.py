"""Explaining an analogy in words: "a is to b as c is to this case"."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..conditions import listed
from ..contract import Explanation
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..support.arrays import Ints
from ..support.errors import counted
from ..support.json_values import Result
from .proportions import BOUND, COMPUTED, Objects, Tally, count_votes

MAX_TRIPLETS_SHOWN = 3
MAX_CHANGES_SHOWN = 8


@dataclass(frozen=True)
class ColumnChange(Result):
    """A column that changes from a to b, or from c to the case x, with its value in all four."""

    column: str
    a: str
    b: str
    c: str
    x: str
    in_proportion: bool

    def __str__(self) -> str:
        a, b, c, x = (value or "?" for value in (self.a, self.b, self.c, self.x))
        return f"{self.column}: {a} -> {b} {'as' if self.in_proportion else 'but'} {c} -> {x}"


class Triplet:
    """The instances a, b and c, in three rows of the training data, beside one case."""

    def __init__(self, data: Dataset, rows: Ints, dissimilarity: float, case: Cases) -> None:
        self.ids: list[int] = data.rows.ids[rows].tolist()
        self.labels = [data.features.classes[label] for label in data.y[rows]]
        self.dissimilarity = round(dissimilarity, 6)
        self.changes = _changes([*(data.cases.take(rows[place : place + 1]) for place in range(3)), case])

    def lines(self, *, quoting: bool) -> list[str]:
        """Return the analogy by ids, and the columns that change. With `quoting`, their values too."""
        a, b, c = (f"#{number} ({label})" for number, label in zip(self.ids, self.labels, strict=True))
        lines = [f"{a} is to {b} as {c} is to this case (dissimilarity {self.dissimilarity:.4g})"]
        if quoting:
            changes = sorted(self.changes, key=lambda change: change.in_proportion)
            lines += [f"  {change}" for change in changes[:MAX_CHANGES_SHOWN]]
            if rest := changes[MAX_CHANGES_SHOWN:]:
                lines.append(f"  and {counted(len(rest), 'more column')}")
            return lines
        for in_proportion, heading in ((True, "in proportion"), (False, "out of proportion")):
            if columns := [change.column for change in self.changes if change.in_proportion == in_proportion]:
                lines.append(f"  {heading}: {listed(columns)}")
        return lines

    def facts(self, *, quoting: bool) -> dict[str, Any]:
        """Return what `lines` says, as JSON values."""
        members = zip("abc", self.ids, self.labels, strict=True)
        columns = [
            change.as_dict() if quoting else {"column": change.column, "in_proportion": change.in_proportion}
            for change in self.changes
        ]
        cited = {name: {"id": number, "label": label} for name, number, label in members}
        return {**cited, "dissimilarity": self.dissimilarity, "columns": columns}


def explain(data: Dataset, objects: Objects, tally: Tally, case: Cases, notes: list[str]) -> Explanation:
    """Explain the votes for the tally's `explained_class` by its best triplets. `notes` are further lines."""
    classes, votes = data.features.classes, np.zeros(len(data.features.classes))
    count_votes(tally, votes)
    triplets = _best_triplets(data, objects, tally, case)
    computed = int(tally.state[COMPUTED])
    share = f"{int(votes[tally.explained_class]):,} of the {counted(int(votes.sum()), 'least dissimilar triplet')}"

    def explained(quoting: bool) -> Explanation:
        lines = [line for triplet in triplets for line in triplet.lines(quoting=quoting)]
        lines += [f"Computed {counted(computed, 'dissimilarity', 'dissimilarities')}.", *notes]
        facts = {
            "votes": {label: int(count) for label, count in zip(classes, votes, strict=True) if count},
            "triplets": [triplet.facts(quoting=quoting) for triplet in triplets],
            "dissimilarities": computed,
        }
        return Explanation(f"By analogy, {share} gave {classes[tally.explained_class]}.", lines, facts)

    return Explanation.citing(explained)


def _best_triplets(data: Dataset, objects: Objects, tally: Tally, case: Cases) -> list[Triplet]:
    """Return a few of the triplets that voted, each with another c, since those that share it say much the same."""
    by_c: dict[float, Triplet] = {}
    for ad, _, a, b, c in tally.best_triplets.tolist():
        voted = np.isfinite(ad) and ad <= tally.state[BOUND] + 1e-7
        if voted and c not in by_c and len(by_c) < MAX_TRIPLETS_SHOWN:
            by_c[c] = Triplet(data, objects.rows[np.array([a, b, c], np.int64)], ad, case)
    return list(by_c.values())


def _changes(four: list[Cases]) -> list[ColumnChange]:
    """Return the columns that change from a to b or from c to x, given the cases a, b, c and x."""
    features = four[0].features
    a, b, c, x = held = [set(each.bits.row(0).tolist()) for each in four]
    by_column: dict[str, list[int]] = {}
    for bit in sorted((a ^ b) | (c ^ x)):
        by_column.setdefault(features.source(features.feature(bit).column), []).append(bit)
    changes = []
    for column, bits in sorted(by_column.items()):
        if features.feature(bits[0]).relation == "has":
            values = ["{" + ", ".join(features.feature(bit).value for bit in bits if bit in own) + "}" for own in held]
        else:
            values = [features.spell_cell(column, each.record(0)[column]) for each in four]
        in_proportion = all((bit in a) + (bit in x) == (bit in b) + (bit in c) for bit in bits)
        changes.append(ColumnChange(column, values[0], values[1], values[2], values[3], in_proportion))
    return changes
