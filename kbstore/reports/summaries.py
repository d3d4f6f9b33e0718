"""Evaluations and comparisons as small tables of text, which the terminal and the HTML pages both show."""

from collections.abc import Sequence
from typing import NamedTuple

from ..learners.answering.evaluation import Evaluation
from ..learners.support.errors import listing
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
        return self.title + f" ({len(self.rows):,} of {self.total:,})" * (len(self.rows) < self.total)


def span(interval: Sequence[float]) -> str:
    return f"{100 * interval[0]:.1f}-{interval[1]:.1%}"


def figures(result: Evaluation) -> dict[str, str]:
    found = {
        "accuracy": f"{result.accuracy:.1%}",
        "95% interval": span(result.interval),
        "top 3": f"{result.top3:.1%}",
        "macro F1": f"{result.macro_f1:.1%}",
        "calibration error": f"{result.ece:.1%}",
        "abstained": f"{result.abstained:.1%}",
    }
    if result.abstained and result.accuracy_when_answering is not None:
        found["accuracy when answering"] = f"{result.accuracy_when_answering:.1%}"
    return found


def caveats(result: Evaluation) -> list[str]:
    if not result.unknown_classes:
        return []
    return [f"The model has no class {listing(result.unknown_classes)}, so those rows count as wrong."]


def class_scores(result: Evaluation, limit: int | None) -> Listing:
    rows = [
        (
            c.label,
            f"{c.rows:,}",
            f"{c.precision:.1%}" * (c.answers > 0),
            f"{c.recall:.1%}" * (c.rows > 0),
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
            f"{each.evaluation.top3:.1%}",
            f"{each.size:,.0f} {each.size_unit}",
            f"{each.train_seconds:,.3f}",
            f"{each.answer_seconds * 1e6:,.1f}",
        )
        for each in comparison.results
    ]
    header = "learner", "accuracy", "95% interval", "against the best", "top 3", "size", "train, s", "a row, µs"
    return Listing("Learners", header, rows, len(rows))


def reading_of(comparison: Comparison) -> list[str]:
    """What to conclude from the standings, and who is missing from them."""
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
