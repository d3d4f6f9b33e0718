"""Which input columns of recent traffic differ from the training data, and how.

A change is reported if it is both large enough to matter and beyond chance. The tests of all columns share one
false alarm rate, by Bonferroni's correction, so a wide table raises no more false alarms than a narrow one.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from ..learners.answering.classifier import Classifier
from ..learners.answering.column_summary import MIN_ROWS, ColumnSummary, bins_of, measurements
from ..learners.support.arrays import Floats, Ints
from ..learners.support.errors import listing, shortened
from ..learners.support.hashing import hashes
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.durations import spell_duration
from ..learners.tables.table import Kind
from ..learners.tables.typed import CellError, read_number
from ..learners.tables.values import MISSING
from .shares import Share, distance_by_chance, rose, total_variation

FALSE_ALARM_RATE = 0.01
TESTS_PER_COLUMN = 6
MIN_NEW_SHARE = 0.02
"""The least rise in the share of rows with a value that is new, or outside the range of training."""
MIN_CHANGE = 0.05
"""The least change in the share of rows that are empty, and the least rise in the share of any one number."""
MIN_DISTANCE = 0.15
"""The least distance between two distributions. Moving a normal one by 0.4 standard deviations gives this."""
NAMED_VALUES, VALUE_CHARACTERS = 3, 40

Change = Literal["missing", "new_values", "out_of_range", "repeated_value", "distribution"]


@dataclass(frozen=True)
class ColumnChange:
    """One way in which a column drifted. `training` and `recent` are the shares of rows that `message` speaks of."""

    column: str
    change: Change
    training: float
    recent: float
    message: str


def column_changes(classifier: Classifier, cases: Sequence[Mapping[str, str]]) -> list[ColumnChange]:
    """Compare cases, as the log keeps them, with the classifier's training data."""
    summary, features, schema = classifier.input_summary, classifier.learner.features, classifier.schema
    coders = dict(zip(features.nominal, features.coders, strict=True))
    alpha = FALSE_ALARM_RATE / (TESTS_PER_COLUMN * len(schema.kinds))
    changes: list[ColumnChange] = []
    for name, kind in schema.kinds.items():
        phrase = spell_duration if schema.columns[name].durations else _PHRASES.get(kind, str)
        test = _ColumnTest(name, phrase, summary.column(name), summary.rows, len(cases), alpha)
        cells = Cells.of(case.get(name, "") for case in cases)
        if kind == "nominal":
            changes += test.of_values(cells.map(coders[name].as_trained), coders[name].spelled)
        else:
            values = measurements(_as_numbers(cells) if kind == "numeric" else cells, kind)
            changes += test.of_measurements(values, moves_with_time=kind == "date" or name == schema.time)
    return changes


@dataclass(frozen=True)
class _ColumnTest:
    """The tests of one column, each at the significance level `alpha`."""

    name: str
    phrase: Callable[[float], str]
    """Writes a measurement of the column for a person."""
    trained: ColumnSummary
    training_rows: int
    recent_rows: int
    alpha: float

    def of_values(self, cells: Cells, known: Sequence[str]) -> Iterator[ColumnChange]:
        """Test a nominal column, whose `known` values are those of the model."""
        counts = Counter(cells.counts())
        yield from self._missing(sum(counts.pop(blank, 0) for blank in MISSING))
        new = Counter({value: counts.pop(value) for value in sorted(counts.keys() - set(known))})
        before, now = self._shares(self.trained.singletons, new.total())
        if rose(before, now, self.alpha, MIN_NEW_SHARE):
            examples = listing([shortened(value, VALUE_CHARACTERS) for value, _ in new.most_common()], NAMED_VALUES)
            message = f"{self.name!r} has values that training lacked in {now.value:.0%} of the cases: {examples}."
            yield ColumnChange(self.name, "new_values", before.value, now.value, message)
        elif counts and self.trained.common:
            yield from self._value_mix(counts + new, known)

    def of_measurements(self, values: Floats, *, moves_with_time: bool) -> Iterator[ColumnChange]:
        """Test any other column. One that `moves_with_time` is expected to have ever later values."""
        filled = values[~np.isnan(values)]
        yield from self._missing(len(values) - len(filled))
        if not len(filled) or not self.trained.edges:
            return
        recent = np.bincount(bins_of(filled, self.trained.edges), minlength=len(self.trained.bins))
        # These overlap, so only the first that finds something is reported. The most specific comes first.
        change = self._out_of_range(filled, recent, test_above=not moves_with_time)
        if not moves_with_time:
            change = change or self._repeated_value(filled) or self._shifted(recent)
        if change:
            yield change

    def _missing(self, missing: int) -> Iterator[ColumnChange]:
        before, now = self._shares(self.trained.missing, missing)
        is_gone = missing == self.recent_rows
        min_rise = 0.0 if is_gone else MIN_CHANGE
        if rose(before, now, self.alpha, min_rise) or rose(now, before, self.alpha, MIN_CHANGE):
            note = " It may have been renamed or dropped." if now.value > before.value + 0.25 or is_gone else ""
            yield self._change("missing", "is empty", before, now, note)

    def _value_mix(self, counts: Counter[str], known: Sequence[str]) -> Iterator[ColumnChange]:
        """Compare the shares of the commonest values, and of all the others together."""
        common = dict(self.trained.common)
        hashed = zip(known, hashes(known).tolist(), strict=True)
        trained = {value: common[value_hash] for value, value_hash in hashed if value_hash in common}
        filled = self.training_rows - self.trained.missing
        before = np.array([*trained.values(), filled - sum(trained.values())])
        now = np.array([*(counts[value] for value in trained), 0])
        now[-1] = counts.total() - now.sum()
        if total_variation(before, now) > max(MIN_DISTANCE, distance_by_chance(filled, counts.total(), self.alpha)):
            most = int(np.abs(now / now.sum() - before / filled).argmax())
            names = [*(repr(shortened(value, VALUE_CHARACTERS)) for value in trained), "one of its rarer values"]
            shares = Share.of(before[most], filled), Share.of(now[most], counts.total())
            yield self._change("distribution", f"is {names[most]}", *shares)

    def _out_of_range(self, filled: Floats, recent: Ints, *, test_above: bool) -> ColumnChange | None:
        edges, trained = self.trained.edges, self.trained.bins
        for end, side in [(-1, "above"), (0, "below")] if test_above else [(0, "below")]:
            before, now = Share.of(trained[end], sum(trained)), Share.of(recent[end], len(filled))
            if rose(before, now, self.alpha, MIN_NEW_SHARE):
                outside = filled[filled > edges[-1]] if side == "above" else filled[filled < edges[0]]
                note = f" A typical one is {self.phrase(float(np.sort(outside)[len(outside) // 2]))}."
                return self._change("out_of_range", f"is {side} {self.phrase(edges[end])}", before, now, note)
        return None

    def _repeated_value(self, filled: Floats) -> ColumnChange | None:
        """Find one value that is far commoner than its whole bin was, as a default that replaces real values is."""
        values, counts = np.unique(filled, return_counts=True)
        trained = np.array(self.trained.bins)
        in_bin = trained[bins_of(values, self.trained.edges)]
        most = int((counts / len(filled) - in_bin / trained.sum()).argmax())
        before, now = Share.of(in_bin[most], trained.sum()), Share.of(counts[most], len(filled))
        min_rise = max(MIN_CHANGE, min(before.value, MIN_DISTANCE))
        if counts[most] < MIN_ROWS or not rose(before, now, self.alpha / len(trained), min_rise):
            return None
        what = f"is exactly {self.phrase(float(values[most]))}"
        message = f"{self.name!r} {what} in {now.value:.0%} of the cases, and in up to {before.value:.0%} in training."
        return ColumnChange(self.name, "repeated_value", before.value, now.value, message)

    def _shifted(self, recent: Ints) -> ColumnChange | None:
        """The two-sample Kolmogorov-Smirnov test, at the edges of the bins."""
        trained = np.array(self.trained.bins)
        gaps = np.abs(trained.cumsum() / trained.sum() - recent.cumsum() / recent.sum())[:-1]
        last = int(gaps.argmax())
        if gaps[last] <= max(MIN_DISTANCE, distance_by_chance(trained.sum(), recent.sum(), self.alpha)):
            return None
        what = f"is {'at most' if last % 2 else 'below'} {self.phrase(self.trained.edges[last // 2])}"
        before, now = (Share.of(counts[: last + 1].sum(), counts.sum()) for counts in (trained, recent))
        return self._change("distribution", what, before, now)

    def _shares(self, in_training: int, recently: int) -> tuple[Share, Share]:
        return Share.of(in_training, self.training_rows), Share.of(recently, self.recent_rows)

    def _change(self, change: Change, what: str, before: Share, now: Share, note: str = "") -> ColumnChange:
        message = f"{self.name!r} {what} in {now.value:.0%} of the cases, and in {before.value:.0%} in training.{note}"
        return ColumnChange(self.name, change, before.value, now.value, message)


def _moment(seconds: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


_PHRASES: dict[Kind, Callable[[float], str]] = {
    "numeric": lambda value: f"{value:,.10g}",
    "text": lambda value: f"{value:,g} characters long",
    "set": lambda value: f"{value:,g} items long",
    "date": lambda value: _moment(value).date().isoformat(),
    "time": lambda value: f"{_moment(value):%H:%M}",
}


def _as_numbers(cells: Cells) -> NumberCells:
    """Read logged cells, in which a number may stand as it was written, such as `$1,200`."""
    numbers = []
    for value in cells.values:
        try:
            numbers.append(read_number(value))
        except CellError:
            numbers.append(math.nan)
    return NumberCells(np.array(numbers, np.float64)[cells.codes])
