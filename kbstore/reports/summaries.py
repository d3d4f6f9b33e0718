"""Estimates, policies, evaluations and comparisons as lines and tables of text, for the terminal and for pages."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..learners.answering.evaluation import Evaluation
from ..learners.answering.metrics import span
from ..learners.support.errors import counted, listing
from ..learners.training.selection.comparison import Comparison, Result
from .charts import NO_ANSWER


class Listing(NamedTuple):
    """The first `rows` of `total`."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int

    @property
    def heading(self) -> str:
        return f"{self.title} ({len(self.rows):,} of {self.total:,})" if len(self.rows) < self.total else self.title


def estimate_lines(estimate: Mapping[str, Any] | None) -> list[str]:
    """Return the lines that `train` and `show` print for `Estimate.as_dict()`, or for no estimate."""
    if estimate is None:
        return []
    rows = counted(estimate["rows"], "held-out row")
    if estimate["time"]:
        rows += f", the latest by {estimate['time']}"
    if estimate["group"]:
        rows += f", each {estimate['group']} held out whole"
    lines = [
        f"  estimated accuracy: {estimate['accuracy']:.1%} (95% interval {span(estimate['interval'])}, from {rows})"
    ]
    if estimate["baseline"] is not None:
        lines.append(f"  baseline: {estimate['baseline']:.1%}, by always answering the commonest class")
    if estimate["auc"] is not None:
        lines.append(f"  estimated AUC: {estimate['auc']:.1%}")
    lines += [
        f"  recall of the rare class {rare['label']}: {rare['recall']:.1%} of {counted(rare['rows'], 'held-out row')}"
        for rare in estimate["rare_classes"]
    ]
    return lines


def importance_lines(importance: Mapping[str, float], most: int = 10) -> list[str]:
    """Return the line that `show` prints for `column_importance`, if there are several columns to rank."""
    ranked = [f"{name} {share:.0%}" for name, share in importance.items() if share >= 0.005][:most]
    if len(importance) < 2 or not ranked:
        return []
    rest = len(importance) - len(ranked)
    return [f"  columns by importance: {', '.join(ranked)}" + (f" and {rest:,} more" if rest else "")]


def policy_lines(policy: Mapping[str, Any] | None) -> list[str]:
    """Return the lines that `policy` and `show` print for `Policy.as_dict()`, or for no policy."""
    if policy is None:
        return []
    lines = []
    for number, rule in enumerate(policy["rules"], 1):
        record = f"support {rule['support']:,}, contradicted by {rule['errors']:,}"
        lines.append(f"  rule {number}: if {' and '.join(rule['if'])} then {rule['label']} ({record})")
    lines += [f"  cost: missing {label} counts as {times:g} errors" for label, times in policy["costs"].items()]
    if policy["precision"] is not None:
        promised = f"{100 * policy['precision']:g}%"
        rows = counted(policy["rows"], "row") + (f" of {policy['on']}" if policy["on"] else "")
        lines.append(f"  precision: at least {promised}, by answering from a confidence of {policy['threshold']:.3f}")
        lines.append(f"  coverage: {policy['coverage']:.1%} of {rows} get an answer")
        if policy["costs"]:
            lines.append(
                f"  promised: {promised} of all answers given are right, not of each class. Costs choose the class; "
                "a costly case that is less sure gets no answer, so have someone look at those."
            )
        if policy["rules"]:
            lines.append("  what a rule decides is not part of the promise")
    return lines


def caveats(result: Evaluation) -> list[str]:
    """Return what a reader must know to judge the figures."""
    notes = []
    if result.unknown_classes:
        notes.append(f"The model has no class {listing(result.unknown_classes)}, so those rows count as wrong.")
    if result.trained_on:
        notes.append(f"The model was trained on {result.trained_on:,} of these rows, so new rows may do worse.")
    if result.unlabelled:
        notes.append(f"Left out {counted(result.unlabelled, 'row')} with no label.")
    if len(result.separations) == 2:
        notes.append(f"Average precision and lift are those of the rarer class, {result.separations[0].label!r}.")
    return notes


def class_scores(result: Evaluation, limit: int | None) -> Listing:
    rows = [
        (
            c.label,
            f"{c.rows:,}",
            f"{c.precision:.1%}" if c.answers else "",
            f"{c.recall:.1%}" if c.rows else "",
            f"{c.f1:.1%}",
        )
        for c in result.classes[:limit]
    ]
    return Listing("Classes, weakest first", ("class", "rows", "precision", "recall", "F1"), rows, len(result.classes))


def confused_pairs(result: Evaluation, limit: int | None) -> Listing:
    rows = [(label, answer or NO_ANSWER, f"{count:,}") for label, answer, count in result.confusions[:limit]]
    return Listing("Most confused", ("class", "answer", "rows"), rows, len(result.confusions))


def wrong_rows(result: Evaluation, limit: int | None) -> Listing:
    rows = [(e.place, e.label, e.answer or NO_ANSWER, f"{e.confidence:.1%}", e.case) for e in result.errors[:limit]]
    header = "where", "class", "answer", "confidence", "case"
    return Listing("Wrong rows, most confident first", header, rows, len(result.errors))


def standings(comparison: Comparison) -> Listing:
    best = comparison.results[0]
    rows = [
        (
            each.learner,
            f"{each.accuracy:.1%}",
            span(each.evaluation.interval),
            _standing(each, best),
            "" if each.evaluation.auc is None else f"{each.evaluation.auc:.1%}",
            f"{each.evaluation.top3:.1%}",
            f"{each.size:,.0f} {each.size_unit}",
            f"{each.train_seconds:,.3f}",
            f"{each.answer_seconds * 1e6:,.1f}",
        )
        for each in comparison.results
    ]
    header = "learner", "accuracy", "95% interval", "against the best", "AUC", "top 3", "size", "train, s", "a row, µs"
    return Listing("Learners", header, rows, len(rows))


def reading_of(comparison: Comparison) -> list[str]:
    """Return what to conclude from the standings, and who is missing from them."""
    best, *rest = comparison.results
    level = [each.learner for each in rest if each.within_noise]
    notes = [f"Always answering the commonest class gets {comparison.baseline:.1%}."]
    if rest:
        lead = f"over {', '.join(level)} may be noise" if level else "over every other learner is more than noise"
        notes.insert(0, f"The lead of {best.learner} {lead} (McNemar's test at 5%, with Holm's correction).")
    return notes + [f"Skipped {name}: {reason}" for name, reason in comparison.skipped.items()]


def _standing(result: Result, best: Result) -> str:
    gap = f"{100 * (result.accuracy - best.accuracy):+.1f}"
    return "best" if result is best else f"{gap}, {'noise' if result.within_noise else 'worse'}"
