"""Measuring answers against the true labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, overload

import numpy as np

from ..columns.labels import respell_labels
from ..columns.names import GIVEN_NAMES, spellings
from ..columns.schema import is_internal, require_weights, row_weights
from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError, KBError, UsageError, listing, suggest
from ..support.json_values import NOT_IN_JSON, Result
from ..support.text_table import TextTable
from ..tables.column import Cells
from ..tables.label_sets import Label
from ..tables.table import Table
from ..tables.values import spell
from .answers import Answers
from .classifier import Classifier
from .cut_offs import CutOffs, cut_offs_of
from .metrics import Curve, Point, curves, effective_sample_size, interval_text, log_loss, mean, wilson
from .performance import Performance, row_costs
from .policy import Policy
from .segments import Segment, segment_cells, segments_of

BINS = 10


class ClassScore(NamedTuple):
    """One class: its true `rows`, the `answers` that predict it, and how many are `right`. 0/0 counts as 0."""

    label: str
    rows: int
    answers: int
    right: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Separation:
    """How well the confidence in one class separates its `rows` from the rest."""

    label: str
    rows: int
    auc: float
    ks: float
    """The widest gap, at any cut-off, between the shares of this class and of the rest that are flagged."""
    gini: float
    """2 × AUC − 1."""
    average_precision: float
    lift: float
    """How many times as common the class is in the tenth of the rows with the highest confidence as in all."""
    curve: list[Point] = field(metadata=NOT_IN_JSON)


class Confusion(NamedTuple):
    """How many rows of the class `label` got a wrong `answer`. None stands for an abstention."""

    label: str
    answer: str | None
    rows: int


class Bin(NamedTuple):
    """The rows with about the same confidence: its mean, and how often their first class is the true one."""

    rows: int
    confidence: float
    accuracy: float


class Mistake(NamedTuple):
    """A wrong row. `row` counts from 0, and `place` says where it is in its source."""

    row: int
    place: str
    label: Label
    answer: Label | None
    confidence: float
    cells: dict[str, str]

    @property
    def case(self) -> str:
        """The cells on one line."""
        if len(self.cells) == 1:
            return next(iter(self.cells.values()))
        return ", ".join(f"{name}={cell}" for name, cell in self.cells.items())


class Graded(NamedTuple):
    """The answers to labelled rows, as arrays. `best` is the index of each row's first class in a list of labels."""

    best: Ints
    confidence: Floats
    abstained: Flags
    in_top3: Flags

    @classmethod
    def of(cls, answers: Answers, truth: Ints) -> Self:
        """`truth` indexes `answers.classes`; any other number is a class that the model lacks."""
        in_top3 = (answers.ranks(3) == truth[:, None]).any(axis=1)
        return cls(answers.best, answers.best_confidence, answers.abstained, in_top3)

    def right(self, truth: Ints) -> Flags:
        right: Flags = (self.best == truth) & ~self.abstained
        return right


class Mistakes(Sequence[Mistake]):
    """The wrong rows, the most confident first. Each is made when it is asked for, since there may be millions."""

    def __init__(
        self,
        table: Table,
        label: str,
        classes: Sequence[str],
        graded: Graded,
        wrong: Ints,
        as_answer: Callable[[str], Label] = str,
    ) -> None:
        self._as_answer = as_answer
        self._table, self._label, self._classes, self._graded = table, label, classes, graded
        self._rows = wrong[np.argsort(-graded.confidence[wrong], kind="stable")]

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Mistake: ...
    @overload
    def __getitem__(self, index: slice) -> list[Mistake]: ...
    def __getitem__(self, index: int | slice) -> Mistake | list[Mistake]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row, graded = int(self._rows[index]), self._graded
        cells = {name: cell for name, cell in self._table.record(row).items() if not is_internal(name)}
        answer = None if graded.abstained[row] else self._as_answer(self._classes[graded.best[row]])
        label = self._as_answer(cells.pop(self._label))
        return Mistake(row, self._table.place(row), label, answer, float(graded.confidence[row]), cells)


@dataclass(frozen=True)
class Evaluation(Result):
    """How well a model answered labelled rows. Shares are from 0 to 1."""

    model: str
    source: str
    rows: int
    accuracy: float
    """An abstention counts as wrong."""
    interval: tuple[float, float]
    """The 95% interval of the accuracy."""
    cost: float
    """The mean cost of a row. A wrong or missing answer costs what the policy says for the true class, or else 1."""
    costs: dict[str, float]
    """The policy's costs."""
    top3: float
    """The share of rows whose class is among the first three of the ranking, also where the model abstains."""
    macro_f1: float
    """The mean F1 of the classes that occur as a label or as an answer."""
    abstained: float
    accuracy_when_answering: float | None
    ece: float
    """Expected calibration error: the mean gap between confidence and accuracy, over ten bins of equal width."""
    unknown_classes: list[str]
    """The labels that the model has no class for."""
    classes: list[ClassScore] = field(repr=False)
    """The weakest first."""
    confusions: list[Confusion] = field(repr=False)
    """The most frequent first."""
    calibration: list[Bin] = field(repr=False)
    errors: Sequence[Mistake] = field(repr=False, compare=False)
    baseline: float
    """The share of the commonest class among the rows: the accuracy of the best constant answer."""
    auc: float | None
    """The one-vs-rest AUC, averaged over classes. None if the rows have only one of the model's classes."""
    average_precision: float | None
    """Of the rarer class where there are two, and otherwise the mean over classes."""
    lift: float | None
    """In the top tenth of the rows; of the same classes as `average_precision`."""
    log_loss: float
    separations: list[Separation] = field(repr=False)
    """The rarest class first."""
    class_count: int = field(metadata=NOT_IN_JSON)
    """How many classes the model has."""
    unlabelled: int = 0
    """How many rows were left out because they had no label."""
    trained_on: int = 0
    """How many of the measured rows are copies of the model's instances, which inflates its figures."""
    weight: str | None = None
    """The column by which the rows were weighed. Every share and mean then allows for it, and counts of rows do not."""
    cut_offs: CutOffs | None = field(default=None, repr=False)
    """For two classes: what each cut-off would do, and the predicted against the observed rates."""
    segments: list[Segment] = field(default_factory=list, repr=False)
    """The figures for each value of each column that the rows were divided `by`."""

    json_properties = ("coverage", "precision", "ks", "gini")

    @property
    def ks(self) -> float | None:
        """For two classes, the Kolmogorov-Smirnov statistic, as `Separation` has it."""
        return self.separations[0].ks if len(self.separations) == self.class_count == 2 else None

    @property
    def gini(self) -> float | None:
        """For two classes, 2 × AUC − 1."""
        return self.separations[0].gini if len(self.separations) == self.class_count == 2 else None

    @property
    def coverage(self) -> float:
        """The share of the rows that got an answer."""
        return 1 - self.abstained

    @property
    def top3_is_informative(self) -> bool:
        """Whether the model has more than three classes. Otherwise each of them is among the first three."""
        return self.class_count > 3

    @property
    def precision(self) -> float | None:
        """The share of the given answers that are right, as `accuracy_when_answering`. None if there is none."""
        return self.accuracy_when_answering

    def require(
        self,
        *,
        min_accuracy: float | None = None,
        min_precision: float | None = None,
        min_coverage: float | None = None,
        min_auc: float | None = None,
        min_recall: Mapping[Any, float] | None = None,
    ) -> None:
        """Raise `KBError` if a figure is below its given minimum. `min_recall` has one for each of some classes.

        A model that answers nothing has a precision of 0. A figure that these rows cannot measure fails too.
        """
        gates: dict[str, tuple[float | None, float | None]] = {
            "accuracy": (self.accuracy, min_accuracy),
            "precision": (self.precision or 0.0, min_precision),
            "coverage": (self.coverage, min_coverage),
            "AUC": (self.auc, min_auc),
        }
        recalls = {score.label: score.recall for score in self.classes if score.rows}
        for given, least in (min_recall or {}).items():
            label = respell_labels(Cells.filled(spell(given), 1), list(recalls))[0]
            if not 0 <= least <= 1:
                raise UsageError(f"The least recall of {label!r} must be from 0 to 1, not {least:g}.")
            gates[f"recall of {label!r}"] = (recalls.get(label), least)
        missed = []
        for name, (measured, minimum) in gates.items():
            if minimum is not None and measured is None:
                missed.append(f"The {name} cannot be measured: the rows of {self.source} have only {listing(recalls)}.")
            elif minimum is not None and measured is not None and not round(measured, 12) >= minimum:
                missed.append(f"The {name} of {self.model} is {measured:.6g}, below the {minimum:g} required.")
        if missed:
            raise KBError(" ".join(missed))

    def as_dict(self, limit: int | None = None) -> dict[str, Any]:
        """Return it as `--json` prints it, with at most `limit` classes, confusions, errors and separations."""
        lists = {name: getattr(self, name)[:limit] for name in ("classes", "confusions", "errors", "separations")}
        return Result.as_dict(replace(self, **lists))

    def _repr_html_(self) -> str:
        """Return the main figures, and for two classes the cut-offs and the rates, as tables for a notebook."""
        table = TextTable(["figure", "value"], list(self.figures().items()), f"{self.model} on {self.source}")
        tables = [table, *(self.cut_offs.tables() if self.cut_offs else ())]
        return "\n".join(each.html(with_caption=True) for each in tables)

    def figures(self) -> dict[str, str]:
        """Return the main figures as a person reads them, by name."""
        found = {"accuracy": f"{self.accuracy:.1%}", "95% interval": interval_text(self.interval)}
        found["baseline"] = f"{self.baseline:.1%}"
        if self.costs or self.abstained:
            found["cost of a row"] = f"{self.cost:.3f}"
            if self.precision is not None:
                found["accuracy when answering"] = f"{self.precision:.1%}"
            found["coverage"] = f"{self.coverage:.1%}"
        if self.auc is not None:
            found["AUC"] = f"{self.auc:.1%}"
            if self.ks is not None:
                found |= {"Gini": f"{self.gini:.1%}", "KS": f"{self.ks:.1%}"}
            found["average precision"] = f"{self.average_precision:.1%}"
            found["lift in the top tenth"] = f"{self.lift:.1f}"
        found["log loss"] = f"{self.log_loss:.3f}"
        if self.top3_is_informative:
            found["top 3"] = f"{self.top3:.1%}"
        found["macro F1"] = f"{self.macro_f1:.1%}"
        found["calibration error"] = f"{self.ece:.1%}"
        found["abstained"] = f"{self.abstained:.1%}"
        return found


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
    graded = Graded.of(answers, truth)
    evaluation = evaluation_of(answers.model, rows, label, answers.classes, graded, answers.confidences, policy)
    return replace(evaluation, cut_offs=cut_offs_of(answers, truth, row_weights(rows)))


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
    rows, label = labelled_rows(classifier, table, weight), classifier.schema.label
    divisions = {
        column: segment_cells(classifier.schema.labelled(classifier.schema.as_data_set(table)), column) for column in by
    }
    answers = answer(rows)
    segments = []
    for column, cells in divisions.items():
        right = answers.right(rows.columns[label])
        costs = row_costs(classifier.policy, rows.columns[label], right)
        segments += segments_of(column, cells, answers, right=right, costs=costs, weights=row_weights(rows))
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
    index = {name: c for c, name in enumerate(classes)}
    return classes, np.array([index.get(value, -1) for value in labels.values])[labels.codes]


def evaluation_of(
    model: str,
    table: Table,
    label: str,
    known: list[str],
    graded: Graded,
    confidences: Floats,
    policy: Policy | None = None,
) -> Evaluation:
    """Summarise the `graded` answers to the rows of `table`. They and `confidences` index `known`, the classes."""
    classes, truth = class_indices(table, label, known)
    right, answered = graded.right(truth), ~graded.abstained
    weights = row_weights(table)
    performance = Performance.of(policy, table.columns[label], right=right, abstained=graded.abstained, weights=weights)
    effective_rows = effective_sample_size(weights)
    wrong = np.flatnonzero(~right)
    scores = _class_scores(classes, truth, graded, weights)
    separations = _separations(known, confidences, truth, weights)
    averaged = separations[:1] if len(separations) == 2 else separations
    bins, ece = calibration_bins(graded.confidence, graded.best == truth, weights)
    return Evaluation(
        model=model,
        source=table.source,
        rows=table.rows,
        accuracy=performance.accuracy,
        interval=wilson(performance.accuracy * effective_rows, effective_rows),
        cost=performance.cost,
        costs=dict(policy.costs) if policy else {},
        top3=float(np.average(graded.in_top3, weights=weights)),
        macro_f1=sum(each.f1 for each in scores) / len(scores),
        abstained=float(np.average(graded.abstained, weights=weights)),
        accuracy_when_answering=performance.precision,
        ece=ece,
        unknown_classes=classes[len(known) :],
        classes=scores,
        confusions=_confusions(classes, truth[wrong], np.where(answered, graded.best, len(classes))[wrong]),
        calibration=bins,
        errors=Mistakes(table, label, classes, graded, wrong),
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


def _class_scores(classes: list[str], truth: Ints, graded: Graded, weights: Floats) -> list[ClassScore]:
    answered, right = ~graded.abstained, graded.right(truth)
    groups = [(truth, weights), (graded.best[answered], weights[answered]), (truth[right], weights[right])]
    counts = np.column_stack([np.bincount(numbers, minlength=len(classes)) for numbers, _ in groups]).tolist()
    sums = np.column_stack([np.bincount(numbers, own, len(classes)) for numbers, own in groups]).tolist()
    scores = [
        ClassScore(label, rows, answers, hits, found / (given or 1), found / (true or 1), 2 * found / (true + given))
        for label, (rows, answers, hits), (true, given, found) in zip(classes, counts, sums, strict=True)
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
