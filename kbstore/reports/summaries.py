"""Estimates, policies, evaluations and comparisons as lines and tables of text, for the terminal and for pages."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby

from ..learners.answering.answers import NO_ANSWER
from ..learners.answering.estimate import Estimate
from ..learners.answering.evaluation import Evaluation
from ..learners.answering.metrics import interval_text
from ..learners.answering.policy import Policy
from ..learners.answering.segments import Segment
from ..learners.multilabel.estimate import LabelSetEstimate
from ..learners.support.errors import counted, first_few, listing, percent
from ..learners.support.text_table import TextTable
from ..learners.tables.label_sets import label_text
from ..learners.training.selection.comparison import Comparison, LearnerResult

MAX_RANKED_COLUMNS = 10
MAX_SEGMENT_ANSWERS = 4
"""A table of segments has columns for so many answers: those whose shares differ most between the segments."""


def estimate_lines(estimate: Estimate | None) -> list[str]:
    """Return the lines that `train` and `show` print for an estimate."""
    if estimate is None:
        return []
    rows = counted(estimate.rows, "held-out row")
    if estimate.time:
        rows += f", the latest by {estimate.time}"
    if estimate.group:
        rows += f", each {estimate.group} held out whole"
    lines = [
        f"  estimated accuracy: {estimate.accuracy:.1%} (95% interval {interval_text(estimate.interval)}, from {rows})"
    ]
    if isinstance(estimate, LabelSetEstimate):
        return [
            f"  estimated F1: micro {estimate.micro_f1:.1%}, macro {estimate.macro_f1:.1%} (from {rows})",
            f"  whole set of labels right: {estimate.accuracy:.1%} (95% interval {interval_text(estimate.interval)})",
        ]
    lines += _cost_lines(estimate)
    if estimate.baseline is not None:
        lines.append(f"  baseline: {estimate.baseline:.1%}, by always answering the commonest class")
    if estimate.auc is not None:
        lines.append(f"  estimated AUC: {estimate.auc:.1%}")
    lines += [
        f"  recall of the rare class {rare.label}: {rare.recall:.1%} of {counted(rare.rows, 'held-out row')}"
        for rare in estimate.rare_classes
    ]
    return lines


def _cost_lines(estimate: Estimate) -> list[str]:
    """With no costs and no abstentions there is no line, since its figures would only repeat the accuracy."""
    cost, coverage = estimate.cost, estimate.coverage
    if cost is None or coverage is None or (coverage == 1 and math.isclose(cost + estimate.accuracy, 1)):
        return []
    precision = "" if estimate.precision is None else f"a precision of {estimate.precision:.1%} and "
    return [f"  estimated cost of a row: {cost:.3f}, at {precision}a coverage of {coverage:.1%}"]


def importance_lines(importance: Mapping[str, float]) -> list[str]:
    """Return the line that `show` prints for `column_importance`, if there are several columns to rank."""
    listed = min(sum(share >= 0.005 for share in importance.values()), MAX_RANKED_COLUMNS)
    if len(importance) < 2 or not listed:
        return []
    ranked = [f"{name} {share:.0%}" for name, share in importance.items()]
    return [f"  columns by importance: {first_few(ranked, listed)}"]


def policy_lines(policy: Policy | None) -> list[str]:
    """Return the lines that `policy` and `show` print for a policy."""
    if policy is None:
        return []
    lines = []
    for number, rule in enumerate(policy.rules, 1):
        record = f"support {rule.support:,}, contradicted by {rule.errors:,}"
        lines.append(f"  rule {number}: {rule.text} ({record})")
    lines += [f"  cost: missing {label} counts as {times:g} errors" for label, times in policy.costs.items()]
    if policy.precision is not None:
        promised = f"{100 * policy.precision:g}%"
        lines += _promise_lines(policy, promised)
        if policy.costs:
            lines.append(
                f"  promised: {promised} of all answers given are right, not of each class. Costs choose the class; "
                "a costly case that is less sure gets no answer, so have someone look at those."
            )
        if policy.rules:
            lines.append("  what a rule decides is not part of the promise")
    return lines


def _promise_lines(policy: Policy, promised: str) -> list[str]:
    """Say what is promised, and on which cases that was measured."""
    rows = f"{counted(policy.rows, 'row')} of {policy.on}" if policy.on else counted(policy.rows, "held-out row")
    if policy.threshold:
        how = f"by answering from a confidence of {policy.threshold:.3f}"
    else:
        how = "with no threshold, so nothing will be refused for a low confidence"
    lines = [
        f"  precision: at least {promised} on cases like the {rows} that it was measured on, {how}",
        f"  coverage: {policy.coverage:.1%} of those rows get an answer",
    ]
    if policy.lessons:
        lines.append(f"  {policy.lessons:,} of them are lessons, which are mostly hard cases, so the figure errs low")
    if not policy.on:
        lines.append("  cases that belong to no class were not measured, and lower it; --on FILE measures real traffic")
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
    if result.weight:
        notes.append(f"Every share and mean weighs the rows by {result.weight!r}. Counts of rows do not.")
    if result.costs:
        costs = ", ".join(f"{times:g} for {label}" for label, times in result.costs.items())
        notes.append(f"The cost of a wrong or missing answer is the policy's for the true class: {costs}, else 1.")
    if len(result.separations) == 2 and type(result) is Evaluation:
        notes.append(f"Average precision and lift are those of the rarer class, {result.separations[0].label!r}.")
    return notes


def class_table(evaluation: Evaluation, limit: int | None) -> TextTable:
    rows = [
        (
            score.label,
            f"{score.rows:,}",
            f"{score.precision:.1%}" if score.answers else "",
            f"{score.recall:.1%}" if score.rows else "",
            f"{score.f1:.1%}",
        )
        for score in evaluation.classes[:limit]
    ]
    header = "class", "rows", "precision", "recall", "F1"
    return TextTable(header, rows, title="Classes, weakest first", total=len(evaluation.classes))


def confusion_table(evaluation: Evaluation, limit: int | None) -> TextTable:
    rows = [(label, answer or NO_ANSWER, f"{count:,}") for label, answer, count in evaluation.confusions[:limit]]
    return TextTable(("class", "answer", "rows"), rows, title="Most confused", total=len(evaluation.confusions))


def error_table(evaluation: Evaluation, limit: int | None) -> TextTable:
    rows = [
        (
            error.place,
            label_text(error.label),
            label_text(error.answer, NO_ANSWER),
            f"{error.confidence:.1%}",
            error.case,
        )
        for error in evaluation.errors[:limit]
    ]
    header = "where", "class", "answer", "confidence", "case"
    return TextTable(header, rows, title="Wrong rows, most confident first", total=len(evaluation.errors))


def segment_tables(evaluation: Evaluation, limit: int | None) -> Iterator[TextTable]:
    """Yield a table for each column that the rows were divided by, of its `limit` largest segments."""
    for column, group in groupby(evaluation.segments, key=lambda segment: segment.column):
        segments = list(group)
        largest = {segment.value for segment in sorted(segments, key=lambda segment: -segment.rows)[:limit]}
        shown = _most_uneven_answers(segments)
        header = [column, "rows", "accuracy", "95% interval", "cost", "precision", "coverage"]
        header += [title for place in shown for title in (segments[0].answers[place].label, "ratio")]
        rows = [_segment_row(segment, shown) for segment in segments if segment.value in largest]
        title = f"By {column}, with each answer's share and its ratio to the highest"
        yield TextTable(header, rows, title=title, total=len(segments), is_matrix=True)


def _most_uneven_answers(segments: list[Segment]) -> list[int]:
    def spread(place: int) -> float:
        shares = [segment.answers[place].share for segment in segments]
        return max(shares) - min(shares)

    return sorted(sorted(range(len(segments[0].answers)), key=spread, reverse=True)[:MAX_SEGMENT_ANSWERS])


def _segment_row(segment: Segment, shown: list[int]) -> list[str]:
    row = [
        segment.value or "(missing)",
        f"{segment.rows:,}",
        f"{segment.accuracy:.1%}",
        interval_text(segment.interval),
    ]
    row += [f"{segment.cost:.3f}", percent(segment.precision), f"{segment.coverage:.1%}"]
    for place in shown:
        row += [f"{segment.answers[place].share:.1%}", f"{segment.answers[place].ratio:.2f}"]
    return row


def comparison_table(comparison: Comparison) -> TextTable:
    best = comparison.results[0]
    with_top3 = best.evaluation.top3_is_informative
    rows = [
        (
            each.learner,
            f"{each.accuracy:.1%}",
            interval_text(each.evaluation.interval),
            _gap_to_best(each, best),
            percent(each.evaluation.auc),
            *([f"{each.evaluation.top3:.1%}"] if with_top3 else []),
            f"{each.size:,.0f} {each.size_unit}",
            f"{each.train_seconds:,.3f}",
            f"{each.answer_seconds * 1e6:,.1f}",
        )
        for each in comparison.results
    ]
    header = ["learner", "accuracy", "95% interval", "against the best", "AUC", *(["top 3"] if with_top3 else [])]
    header += ["size", "train, s", "a row, µs"]
    return TextTable(header, rows)


def conclusions(comparison: Comparison) -> list[str]:
    """Return what to conclude from a comparison, and which learners it skipped."""
    best, *rest = comparison.results
    tied = [each.learner for each in rest if each.within_noise]
    notes = [f"Always answering the commonest class gets {comparison.baseline:.1%}."]
    if rest:
        lead = f"over {', '.join(tied)} may be noise" if tied else "over every other learner is more than noise"
        notes.insert(0, f"The lead of {best.learner} {lead} (McNemar's test at 5%, with Holm's correction).")
    return notes + [f"Skipped {name}: {reason}" for name, reason in comparison.skipped.items()]


def _gap_to_best(result: LearnerResult, best: LearnerResult) -> str:
    gap = f"{100 * (result.accuracy - best.accuracy):+.1f}"
    return "best" if result is best else f"{gap}, {'noise' if result.within_noise else 'worse'}"
