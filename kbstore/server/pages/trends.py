"""A model's traffic over time, as the points of small charts."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from ...answer_log.log import AnswerLog
from ...answer_log.records import TrafficPeriod


class TrafficSpan(NamedTuple):
    title: str
    seconds: int
    periods: int
    time_format: str


SPANS = {
    "hour": TrafficSpan("Last hour", 120, 30, "%H:%M"),
    "day": TrafficSpan("Last 24 hours", 3600, 24, "%H:%M"),
    "week": TrafficSpan("Last 7 days", 6 * 3600, 28, "%d %b %H:%M"),
    "month": TrafficSpan("Last 30 days", 86_400, 30, "%d %b"),
}


class ChartPoint(NamedTuple):
    """`x` and `y` are from 0 to 1."""

    x: float
    y: float
    when: str
    value: float


@dataclass(frozen=True)
class Chart:
    points: list[ChartPoint]
    bottom: float
    top: float
    reference: float | None
    """The value in training."""

    def height(self, value: float) -> float:
        return (value - self.bottom) / (self.top - self.bottom)


class Traffic:
    """A model's logged answers in a span that ends now."""

    def __init__(self, log: AnswerLog, name: str, span: TrafficSpan) -> None:
        self.span = span
        self.periods = log.periods(name, span.seconds, span.periods)
        self.answers = sum(period.answers for period in self.periods)
        self.start = (time.time() // span.seconds - span.periods + 1) * span.seconds
        self.since = self._when(self.start)

    @property
    def coverage(self) -> float | None:
        return sum(each.coverage * each.answers for each in self.periods) / self.answers if self.answers else None

    def counts(self) -> Chart:
        top = max((period.answers for period in self.periods), default=1)
        return self._chart(lambda period: period.answers, 0, top, None)

    def shares(self, value: Callable[[TrafficPeriod], float], reference: float | None) -> Chart:
        """The axis covers the values and the reference, in steps of a tenth."""
        values = [*map(value, self.periods), *([] if reference is None else [reference])] or [0.0]
        bottom = max(int(min(values) * 10 - 0.1), 0)
        top = min(int(max(values) * 10 + 1.1), 10)
        return self._chart(value, bottom / 10, top / 10, reference)

    def _chart(
        self, value: Callable[[TrafficPeriod], float], bottom: float, top: float, reference: float | None
    ) -> Chart:
        chart = Chart([], bottom, top, reference)
        for period in self.periods:
            x = ((period.start - self.start) / self.span.seconds + 0.5) / self.span.periods
            chart.points.append(ChartPoint(x, chart.height(value(period)), self._when(period.start), value(period)))
        return chart

    def _when(self, start: float) -> str:
        return datetime.fromtimestamp(start, UTC).strftime(self.span.time_format)
