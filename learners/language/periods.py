"""From the parts of a time expression to days of the calendar."""

from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True, order=True)
class Period:
    """A run of days, from `first` to `last` inclusive."""

    first: date
    last: date

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


@dataclass(frozen=True)
class TimeExpression:
    """A parsed time expression. `last month` is the unit `month` with a shift of -1."""

    year: int | None = None
    quarter: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    unit: str | None = None
    shift: int | None = None
    """How many units from today. With no unit, its sign tells `last Friday` from `next Friday`."""
    extent: str = "whole"
    """Which part is meant: `whole`, `rolling` (the last 7 days), `point` (2 weeks ago), `to_date`, or its `first` or
    `last` day.
    """

    @property
    def is_relative(self) -> bool:
        return self.shift is not None

    @property
    def is_assumed(self) -> bool:
        """Whether the year or the week is left unsaid, so that the current one is assumed."""
        return self.year is None and self.shift is None

    @property
    def is_one_day(self) -> bool:
        one_unit = self.unit == "day" and self.extent != "rolling"
        return one_unit or self.day is not None or self.weekday is not None or self.extent in ("first", "last")

    def __str__(self) -> str:
        shift = f"{self.shift:+}" if self.shift is not None else None
        parts = self.unit, shift, self.quarter, self.month, self.day, self.weekday, self.extent
        return ":".join(str(part) for part in parts if part not in (None, "whole"))

    def completed_by(self, other: Self) -> Self:
        """Take what one end of a range leaves out from the other, as in `1 to 15 March 2027`."""
        if not self.is_assumed or self.weekday is not None or other.unit in _DAYS:
            return self
        month = self.month or (other.month if self.day else None)
        if other.unit == "month" and self.month:
            return self
        return replace(self, year=other.year, month=month, unit=other.unit, shift=other.shift)

    def point(self, today: date) -> date:
        """The day that is `shift` units from today."""
        assert self.unit is not None and self.shift is not None
        return _shifted(today, self.unit, self.shift)

    def period(self, today: date) -> Period:
        """The days that are meant. Raises `ValueError` or `OverflowError` if the calendar has no such day."""
        if self.extent == "rolling":
            other = self.point(today)
            return Period(other + timedelta(1), today) if other <= today else Period(today, other - timedelta(1))
        whole = self._whole_period(today)
        first = whole.last if self.extent == "last" else whole.first
        return Period(first, {"first": whole.first, "to_date": today}.get(self.extent, whole.last))

    def _whole_period(self, today: date) -> Period:
        base = self.point(today) if self.unit else today
        if self.weekday is not None:
            return _period_containing(self._weekday(base, self.weekday), "day")
        year, month = self.year or base.year, self.month
        if month is not None and self.shift and not self.unit and (month - today.month) * self.shift <= 0:
            year += self.shift
        if self.day is not None:
            return _period_containing(date(year, base.month if month is None else month, self.day), "day")
        if month is not None:
            return _period_containing(date(year, month, 1), "month")
        if self.quarter:
            return _period_containing(date(year, 3 * self.quarter, 1), "quarter")
        return _period_containing(base, self.unit) if self.unit else _period_containing(date(year, 1, 1), "year")

    def _weekday(self, base: date, weekday: int) -> date:
        ahead = weekday - base.weekday()
        if self.shift and not self.unit:  # Count from the nearest such day before or after today.
            ahead += 7 * (self.shift if ahead * self.shift <= 0 else self.shift - (1 if self.shift > 0 else -1))
        return base + timedelta(ahead)


def _shifted(day: date, unit: str, count: int) -> date:
    if unit in _DAYS:
        return day + timedelta(count * _DAYS[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS[unit], 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _period_containing(day: date, unit: str) -> Period:
    """The day, week, month, quarter or year that a day is in. A week begins on Monday."""
    if unit in _DAYS:
        first = day - timedelta(day.weekday() % _DAYS[unit])
    else:
        first = date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1)
    return Period(first, _shifted(first, unit, 1) - timedelta(1))
