"""Measuring answers against the true labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..columns.labels import respell_labels
from ..columns.names import GIVEN_NAMES, spellings
from ..columns.weights import require_weights, row_weights
from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError, suggest
from ..tables.table import Table
from .answers import Answers
from .classifier import Classifier
from .cut_offs import cut_offs_of
from .evaluation import Bin, ClassScore, Confusion, Evaluation, Mistakes, Predictions, Separation
from .metrics import Curve, curves, log_loss, mean, weighted_interval
from .performance import Performance
from .policy import Policy
from .segments import segment_cells, segments_of

BINS = 10


def labelled_rows(classifier: Classifier, table: Table, weight: str | None = None) -> Table:
    """Return the rows that have a label, aligned to a model, and weighed as `weight_column` says.

    Raises `InputError` if there is none, or one lacks its weight.
    """
    if not table.rows:
        raise InputError(f"{table.source} has no rows to evaluate on.")
    schema = classifier.schema.replace(weight=weight_column(classifier, table, weight))
    labelled = schema.labelled(schema.as_data_set(table))
    if schema.weight:
        require_weights(labelled, schema.weight)
    aligned = schema.align(labelled, labelled=True)
    if GIVEN_NAMES in labelled.columns:
        aligned.columns[GIVEN_NAMES] = labelled.columns[GIVEN_NAMES]
    return aligned.having(
        aligned.columns | {schema.label: respell_labels(aligned.columns[schema.label], classifier.classes)}
    )


def weight_column(classifier: Classifier, table: Table, asked: str | None) -> str | None:
    """Return the column to weigh rows by: the one `asked` for, or else the model's if `table` has it. "" is none."""
    name = classifier.schema.weight if asked is None else asked
    if name and classifier.schema.multi_label:
        raise InputError("Rows with several labels cannot be weighted.")
    found = spellings(name, table.columns) if name else []
    if asked and not found:
        raise InputError(f"{table.source} has no column {asked!r} of weights.{suggest(asked, table.columns)}")
    return found[0] if found else None


def evaluation_of_answers(answers: Answers, rows: Table) -> Evaluation:
    """Summarise the `answers` of a model with one label a row to aligned, labelled `rows`."""
    label, policy = answers.classifier.schema.label, answers.classifier.policy
    _, truth = class_indices(rows, label, answers.classes)
    predicted = Predictions.of(answers, truth)
    evaluation = evaluation_of(answers.model, rows, label, answers.classes, predicted, answers.confidences, policy)
    return replace(
        evaluation,
        rule_class_count=len(answers.classes) - len(answers.cases.features.classes),
        cut_offs=cut_offs_of(answers, truth, row_weights(rows)),
    )


def evaluate(
    classifier: Classifier,
    table: Table,
    answer: Callable[[Table], Answers],
    weight: str | None = None,
    by: Sequence[str] = (),
    summarise: Callable[[Answers, Table], Evaluation] = evaluation_of_answers,
) -> Evaluation:
    """Measure what `answer` says of the labelled rows of `table`, in all and `by` the values of some columns.

    Raises `InputError` if there is no such row.
    """
    schema, rows = classifier.schema, labelled_rows(classifier, table, weight)
    divisions = {column: segment_cells(schema.labelled(schema.as_data_set(table)), column) for column in by}
    answers, segments = answer(rows), []
    for column, cells in divisions.items():
        segments += segments_of(column, cells, answers, rows.columns[schema.label], row_weights(rows))
    return replace(
        summarise(answers, rows),
        weight=weight_column(classifier, table, weight),
        segments=segments,
        unlabelled=table.rows - rows.rows,
        trained_on=int(classifier.learner.data.holds_copy(answers.cases).sum()),
    )


def class_indices(table: Table, label: str, known: list[str]) -> tuple[list[str], Ints]:
    """Return the `known` classes followed by the table's others, and each row's index among them."""
    labels = table.columns[label]
    classes = known + sorted(labels.counts().keys() - set(known))
    return classes, labels.indices_in(classes)


def evaluation_of(
    model: str,
    table: Table,
    label: str,
    known: list[str],
    predicted: Predictions,
    confidences: Floats,
    policy: Policy | None = None,
) -> Evaluation:
    """Summarise what was `predicted` for the rows of `table`. That and `confidences` index `known`, the classes."""
    classes, truth = class_indices(table, label, known)
    right, answered = predicted.right(truth), ~predicted.abstained
    weights = row_weights(table)
    performance = Performance.of(
        policy, table.columns[label], right=right, abstained=predicted.abstained, weights=weights
    )
    wrong = np.flatnonzero(~right)
    scores = _scores_of_classes(classes, truth, predicted, weights)
    separations = _separations(known, confidences, truth, weights)
    averaged = separations[:1] if len(separations) == 2 else separations
    bins, ece = calibration_bins(predicted.confidence, predicted.best == truth, weights)
    return Evaluation(
        model=model,
        source=table.source,
        rows=table.rows,
        accuracy=performance.accuracy,
        interval=weighted_interval(performance.accuracy, weights),
        cost=performance.cost,
        costs=dict(policy.costs) if policy else {},
        top3=float(np.average(predicted.in_top3, weights=weights)),
        macro_f1=sum(each.f1 for each in scores) / len(scores),
        abstained=float(np.average(predicted.abstained, weights=weights)),
        accuracy_when_answering=performance.precision,
        ece=ece,
        unknown_classes=classes[len(known) :],
        classes=scores,
        confusions=_confusions(classes, truth[wrong], np.where(answered, predicted.best, len(classes))[wrong]),
        calibration=bins,
        errors=Mistakes(table, label, classes, predicted, wrong),
        baseline=float(np.bincount(truth, weights).max() / weights.sum()),
        auc=mean([each.auc for each in separations]),
        average_precision=mean([each.average_precision for each in averaged]),
        lift=mean([each.lift for each in averaged]),
        log_loss=log_loss(confidences, truth, weights),
        separations=separations,
        class_count=len(known),
    )


def _separations(classes: list[str], confidences: Floats, truth: Ints, weights: Floats) -> list[Separation]:
    rarest_first = sorted(curves(confidences, truth, weights).items(), key=lambda each: (each[1].hits[-1], -each[0]))
    rows = np.bincount(truth).tolist()
    return [separation_of(classes[number], rows[number], curve) for number, curve in rarest_first]


def separation_of(label: str, rows: int, curve: Curve) -> Separation:
    """Return the figures of the `curve` of a class with this number of `rows`."""
    return Separation(
        label=label,
        rows=rows,
        auc=curve.auc,
        ks=curve.ks,
        gini=2 * curve.auc - 1,
        average_precision=curve.average_precision,
        lift=curve.lift,
        curve=curve.points(),
    )


def _scores_of_classes(classes: list[str], truth: Ints, predicted: Predictions, weights: Floats) -> list[ClassScore]:
    answered, right = ~predicted.abstained, predicted.right(truth)
    groups = [(truth, weights), (predicted.best[answered], weights[answered]), (truth[right], weights[right])]
    counts = np.column_stack([np.bincount(numbers, minlength=len(classes)) for numbers, _ in groups])
    sums = np.column_stack([np.bincount(numbers, own, len(classes)) for numbers, own in groups])
    return class_scores(classes, counts, sums)


def class_scores(classes: list[str], counts: Ints, weights: Floats | Ints) -> list[ClassScore]:
    """Return the scores of the classes that occur, the weakest first.

    For each class, `counts` has its true rows, its answers and its right answers, and `weights` their total weights.
    """
    scores = [
        ClassScore(label, rows, answers, hits, found / (given or 1), found / (true or 1), 2 * found / (true + given))
        for label, (rows, answers, hits), (true, given, found) in zip(
            classes, counts.tolist(), weights.tolist(), strict=True
        )
        if rows or answers
    ]
    return sorted(scores, key=lambda each: (each.f1, -each.rows, each.label))


def _confusions(classes: list[str], truth: Ints, answers: Ints) -> list[Confusion]:
    names: list[str | None] = [*classes, None]
    pairs, counts = np.unique(truth.astype(np.int64) * len(names) + answers, return_counts=True)
    found = [
        Confusion(classes[pair // len(names)], names[pair % len(names)], count)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    return sorted(found, key=lambda each: (-each.rows, each.label, each.answer or ""))


def calibration_bins(confidence: Floats, hit: Flags, weights: Floats) -> tuple[list[Bin], float]:
    """Return the bins that have rows, and the expected calibration error."""
    bin_of_row = np.minimum((confidence * BINS).astype(np.int64), BINS - 1)
    summed = (None, weights, weights * confidence, weights * hit)
    rows, totals, claimed, right = (np.bincount(bin_of_row, each) for each in summed)
    bins = [
        Bin(int(rows[each]), float(claimed[each] / totals[each]), float(right[each] / totals[each]))
        for each in np.flatnonzero(rows)
    ]
    return bins, float(np.abs(right - claimed).sum() / totals.sum())
