"""The checks that a candidate must pass to be released, from its answers and those of the version that it replaces.

Each refuses only on clear evidence. A gate that refused good versions by chance would soon be forced every night.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from ..learners.answering.answers import Answers
from ..learners.answering.metrics import binomial_tail, interval_text, weighted_interval
from ..learners.answering.performance import Graded, row_costs
from ..learners.answering.policy import Policy
from ..learners.corrections.replay import Replay
from ..learners.encoding.same_case import HashedRows
from ..learners.support.arrays import Flags, Floats, Words
from ..learners.support.errors import counted, first_few, listing
from ..learners.tables.table import Table
from ..learners.training.trained import Trained

LOSS_ALPHA = 0.05
"""The chance that the test of the loss refuses an equally good candidate."""
COLLAPSE_ALPHA = 0.01
"""The same for the tests of all the classes together."""
COLLAPSED_FRACTION = 0.5
"""A class has collapsed if its recall falls to this fraction of what it was, or less."""
MIN_ROWS = 100
"""Fewer independent rows could miss a loss of ten points."""
LISTED = 5

CheckName = Literal["rows", "loss", "lost_class", "collapsed_class", "promise", "must_pass"]


@dataclass(frozen=True)
class Check:
    """One condition of a release, with a sentence on what was found."""

    name: CheckName
    passed: bool
    message: str


@dataclass(frozen=True)
class ClassChanges:
    """How the candidate's classes differ from those of the version that it replaces."""

    renamed: dict[str, str] = field(default_factory=dict)
    """The classes that a correction renamed or merged, each with its new name."""
    forgotten: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """The classes that are gone although no correction asked for that."""

    @classmethod
    def between(cls, old: Trained, new: Trained, retracted: Collection[int]) -> "ClassChanges":
        """Explain each class that is gone by applying the candidate's corrections to the old version's instances.

        `retracted` has the `uid` of each retracted correction. A class that only those made is not lost either.
        """
        changes, kept = cls(), set(new.classifier.classes)
        gone = [label for label in old.classifier.learner.features.classes if label not in kept]
        if not gone:
            return changes
        schema, rows = old.classifier.schema, old.classifier.learner.data.rows
        corrections, taken_back = list(new.corrections), [each for each in old.corrections if each.uid in retracted]
        replayed = Replay(HashedRows(schema, rows.table), corrections, search={each.uid for each in corrections})
        removed = replayed.gone | np.isin(rows.ids, [id_ for each in taken_back for id_ in each.ids])
        original_names = {each.label: each.old_label for each in taken_back if each.old_label}
        for label in gone:
            remaining = np.flatnonzero(
                (schema.memberships(rows.table.columns[schema.label], [label]).sizes > 0) & ~removed
            )
            now_called = Counter(schema.class_counts(replayed.labels.take(remaining)))
            if label in original_names:
                changes.renamed[label] = original_names[label]
            elif not now_called:
                changes.forgotten.append(label)
            elif now_called.keys() <= kept:
                changes.renamed[label] = now_called.most_common(1)[0][0]
            else:
                changes.lost.append(label)
        return changes

    def check(self) -> Check:
        if self.lost:
            return Check("lost_class", False, f"It has lost the class {listing(self.lost)}.")
        return Check("lost_class", True, "No class is lost.")


class Difference(NamedTuple):
    """How much more a row costs with the candidate, on average. Below 0, the candidate is better."""

    mean: float
    standard_error: float

    @classmethod
    def of(cls, old_costs: Floats, new_costs: Floats, weights: Floats, clusters: Words) -> "Difference":
        """Pair the costs by row. Rows of one of at least two `clusters`, such as copies, count as one observation."""
        differences = new_costs - old_costs
        mean = float(np.average(differences, weights=weights))
        sums = np.bincount(np.unique(clusters, return_inverse=True)[1], weights * (differences - mean))
        variance = float((sums**2).sum()) * len(sums) / (len(sums) - 1)
        return cls(mean, math.sqrt(variance) / float(weights.sum()))

    @property
    def is_clearly_worse(self) -> bool:
        return self.mean > NormalDist().inv_cdf(1 - LOSS_ALPHA) * self.standard_error


def check_rows(clusters: Words) -> Check:
    """Check that there are enough independent rows to compare two versions on."""
    rows, independent = len(clusters), len(np.unique(clusters))
    found = f"{counted(rows, 'row')} that neither version was trained on"
    if independent < rows:
        found += f", {independent:,} of them independent"
    if independent < MIN_ROWS:
        return Check("rows", False, f"There are too few rows to tell: {found}. Give at least {MIN_ROWS}.")
    return Check("rows", True, f"They were compared on {found}.")


def check_loss(old: Graded, new: Graded, policy: Policy | None, clusters: Words) -> tuple[Check, Difference]:
    """Run a one-sided paired test of the policy's loss."""
    old_costs, new_costs = (row_costs(policy, new.truth, each.right) for each in (old, new))
    difference = Difference.of(old_costs, new_costs, new.weights, clusters)
    verdict = "It is clearly worse" if difference.is_clearly_worse else "It is not clearly worse"
    figures = f"its cost for a row differs by {difference.mean:+.4f}, with a standard error of "
    message = f"{verdict}: {figures}{difference.standard_error:.4f}."
    return Check("loss", not difference.is_clearly_worse, message), difference


def check_recalls(old: Graded, new: Graded) -> Check:
    """Find the classes whose recall has collapsed, by an exact sign test. The mean loss would hide a rare one."""
    old, new = old.true_labels(), new.true_labels()
    truth = new.truth.compact()

    def by_class(rows: Flags) -> list[int]:
        return list(np.bincount(truth.codes[rows], minlength=len(truth.values)).tolist())

    before, after = by_class(old.right), by_class(new.right)
    worse, better = by_class(old.right & ~new.right), by_class(new.right & ~old.right)
    rows, alpha = np.bincount(truth.codes), COLLAPSE_ALPHA / max(len(truth.values), 1)
    collapsed = [
        f"{label!r} from {before[c] / rows[c]:.0%} to {after[c] / rows[c]:.0%}"
        for c, label in enumerate(truth.values)
        if after[c] <= COLLAPSED_FRACTION * before[c] and binomial_tail(worse[c], worse[c] + better[c], 0.5) < alpha
    ]
    if collapsed:
        return Check(
            "collapsed_class", False, f"The recall of a class has collapsed: {first_few(collapsed, LISTED, '; ')}."
        )
    return Check("collapsed_class", True, "No class's recall has collapsed.")


def check_promise(promised: float, graded: Graded) -> Check:
    """Check that the 95% interval of the precision reaches the promise."""
    answered = graded.given_labels()
    promise = f"its promise of {100 * promised:g}%"
    if not len(answered.right):
        return Check("promise", True, f"It answers no new row, so {promise} could not be tested.")
    precision = float(np.average(answered.right, weights=answered.weights))
    interval = weighted_interval(precision, answered.weights)
    kept = interval[1] >= promised
    verdict = "does not clearly miss" if kept else "clearly misses"
    measured = f"{precision:.1%} ({interval_text(interval)})"
    return Check("promise", kept, f"Its precision of {measured} {verdict} {promise}.")


def check_must_pass(table: Table, answers: Answers, graded: Graded) -> Check:
    """Check that every row of `table` gets its label. An abstention fails."""
    wrong = np.flatnonzero(~graded.right).tolist()
    if not wrong:
        return Check("must_pass", True, f"It is right on the {counted(table.rows, 'case')} that must pass.")
    failures = []
    for row in wrong:
        given = "no answer" if answers.abstained[row] else repr(answers.guesses[row])
        failures.append(f"{table.place(row)} gets {given}, not {graded.truth[row]!r}")
    summary = f"It fails {len(wrong):,} of the {counted(table.rows, 'case')} that must pass"
    return Check("must_pass", False, f"{summary}: {first_few(failures, LISTED, '; ')}.")
