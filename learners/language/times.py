"""Finding dates and periods in a text: written out, partial, relative to today, or ranges of those.

The `time` entry of a language's file has:

- `patterns`: regular expressions in which `{name}` stands for a number, a month, or one of the `words` of that name;
- `count` and `one`: how a number of days or weeks is written, and the article that counts as 1;
- `first` and `last`, or `first_after` and `last_after`: what makes one day of a period, such as `the end of`;
- `ranges`: what stands before, between and after the two ends; an end may be a bare `day`;
- `moves`: verbs after which `12 to 15 March` is no range; `not_time`: phrases that only look like a time.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import product

from ..tables.dates import MONTHS
from ..tables.values import fold
from .grammar import grammar
from .literals import WrittenDate, written_dates
from .number_words import count_of
from .periods import Period, TimeExpression
from .spans import Readings, Span, without_overlaps

_BARE_YEAR = re.compile(r"(?<![\w.,/-])20[123][0-9](?![.,/-]?\w)", re.ASCII)
"""A number on its own is taken for a year only from 2010 to 2039. It keeps its reading as a number."""
_DASH = re.compile(r"(?<![\w./-])([0-9]{1,2}\.?)-(?=[0-9]{1,2}(?![0-9/-]))", re.ASCII)
_NEVER = "(?!)"
_EXTENTS = ("first", "last", "to_date")
"""The groups of a pattern that pick a part of the present week, month or year."""


@dataclass(frozen=True)
class _TimeMatch:
    start: int
    end: int
    expressions: list[TimeExpression]
    """There are several if the order of day and month is ambiguous."""


def times(text: str, languages: Collection[str], day_order: str | None, today: date) -> Iterator[Span]:
    """Every date and period in normalised text. They may overlap, and the longest wins."""
    text = _DASH.sub(r"\1–", text)  # A hyphen would join `1-15 March` into one word.
    written = [_from_written_date(each) for each in written_dates(text, languages, day_order)]
    for language in languages:
        rules = _time_patterns(language)
        found = {(each.start, each.end): each for each in [*rules.find(text), *written]}
        spans = [_span(each, today) for each in found.values()]
        spans = without_overlaps(spans + _bare_years(text, found, today))
        yield from rules.ranges(text, [found[span.start, span.end] for span in spans], today)
        yield from spans


def _from_written_date(written: WrittenDate) -> _TimeMatch:
    expressions = [TimeExpression(year=written.year, month=month, day=day) for month, day in written.orders]
    return _TimeMatch(written.start, written.end, expressions)


def _bare_years(text: str, found: dict[tuple[int, int], _TimeMatch], today: date) -> list[Span]:
    spans = []
    for match in _BARE_YEAR.finditer(text):
        year = found.setdefault(match.span(), _TimeMatch(*match.span(), [TimeExpression(year=int(match[0]))]))
        spans.append(replace(_span(year, today), types=["number", "period"]))
    return spans


def _periods(expressions: list[TimeExpression], today: date) -> list[Period]:
    periods = set()
    for expression in expressions:
        with suppress(ValueError, OverflowError):
            periods.add(expression.period(today))
    return sorted(periods)


def _span(found: _TimeMatch, today: date) -> Span:
    expression, periods = found.expressions[0], _periods(found.expressions, today)
    readings: Readings = {"period": [*periods]}
    if expression.is_one_day:
        readings["date"] = [period.first for period in periods]
    elif expression.extent == "point" and periods:
        readings["date"] = [expression.point(today)]
    elif expression == TimeExpression(year=expression.year):
        readings["integer"] = readings["number"] = [expression.year]
    kind = "date" if expression.is_one_day or expression.extent == "point" else "period"
    relative = str(expression) if expression.is_relative else ""
    return Span(found.start, found.end, [kind], readings, relative=relative, is_assumed=expression.is_assumed)


def _range(start: int, end: int, left: _TimeMatch, right: _TimeMatch, today: date) -> Span:
    periods: set[Period] = set()
    for one, other in product(left.expressions, right.expressions):
        ends = product(_periods([one.completed_by(other)], today), _periods([other.completed_by(one)], today))
        periods.update(Period(first.first, last.last) for first, last in ends)
    is_assumed = left.expressions[0].is_assumed and right.expressions[0].is_assumed
    return Span(start, end, ["period"], {"period": [*sorted(periods)]}, is_assumed=is_assumed)


class _TimePatterns:
    """One language's time expressions."""

    def __init__(self, language: str) -> None:
        self._language, self._data = language, grammar(language).time
        self._words: dict[str, dict[str, str]] = self._data["words"]
        number = self._data["count"] if language == "ja" else "[0-9]{1,2}"
        full_months = [
            name for name in MONTHS if len(name) > 4 or name in ("may", "mai", "june", "july", "juni", "juli")
        ]
        self._parts = {name: f"(?P<{name}>{'|'.join(words.values())})" for name, words in self._words.items()} | {
            "count": f"(?P<count>{self._data['count']})",
            "day": f"(?P<day>{number})",
            "month_number": f"(?P<month>{number})",
            "month": f"(?P<month>{'|'.join(MONTHS)})",
            "full_month": f"(?P<month>{'|'.join([*full_months, 'märz'])})",
            "year": "(?P<year>(?:19|20)[0-9]{2})",
        }
        self._start, self._end = (r"(?<![0-9])", "") if language == "ja" else (r"(?<![\w-])", r"(?![\w]|[./-][0-9])")
        self._patterns = [self._compiled(self._start + each + self._end) for each in self._data["patterns"]]

    def find(self, text: str) -> Iterator[_TimeMatch]:
        for pattern in self._patterns:
            for match in pattern.finditer(text):
                if (expression := self._expression(match.groupdict())) and not self._only_looks_like_a_time(
                    text, match
                ):
                    found = _TimeMatch(*match.span(), [expression])
                    yield found
                    yield from self._first_and_last_day(text, found)

    def ranges(self, text: str, found: list[_TimeMatch], today: date) -> Iterator[Span]:
        """Every range between two of the times `found`, or one of them and a bare day, as in `1 to 15 March`."""
        if not found:
            return
        days = [
            _TimeMatch(*match.span(), [TimeExpression(day=day)])
            for match in self._compiled(self._start + self._data["day"] + self._end).finditer(text)
            if (day := count_of(match["day"], self._language)) is not None
        ]
        dated = [each for each in found if each.expressions[0].day is not None]
        for left, right in [*product(found, found), *product(days, dated), *product(dated, days)]:
            for before, between, after in self._data["ranges"] if 0 <= right.start - left.end < 24 else ():
                opening = self._compiled(rf"{self._start}(?:{before}) ?(the )?$").search(text, 0, left.start)
                joined = self._compiled(rf" ?(?:{between}) ?(the )?").fullmatch(text, left.end, right.start)
                closing = self._compiled(after).match(text, right.end)
                moved = left in days and self._compiled(rf"\b(?:{self._data.get('moves', _NEVER)})\b").search(text)
                if joined and closing and (opening if before else not moved):
                    start = opening.start() if before and opening else left.start
                    yield _range(start, closing.end(), left, right, today)

    def _first_and_last_day(self, text: str, found: _TimeMatch) -> Iterator[_TimeMatch]:
        """Extend the match of a period by `the beginning of` or `the end of`, where the text has that."""
        if found.expressions[0].is_one_day or found.expressions[0].extent != "whole":
            return
        for extent in ("first", "last"):
            expressions = [replace(found.expressions[0], extent=extent)]
            if before := self._compiled(rf"\b{self._data.get(extent, _NEVER)}$").search(text, 0, found.start):
                yield _TimeMatch(before.start(), found.end, expressions)
            if after := self._compiled(self._data.get(f"{extent}_after", _NEVER)).match(text, found.end):
                yield _TimeMatch(found.start, after.end(), expressions)

    def _expression(self, groups: dict[str, str | None]) -> TimeExpression | None:
        """Build the expression from a pattern's groups. Return None if the word in a count's position is no number."""
        given = {name: self._value(name, word) for name, word in groups.items() if word}
        if None in given.values():
            return None
        numbers = {name: value for name, value in given.items() if isinstance(value, int)}
        unit = given.get("unit") or given.get("units")
        shift, extent, count = numbers.get("shift"), "whole", numbers.get("count", 1)
        if "offset" in numbers:
            unit, shift = "day", numbers["offset"]
        elif "back" in numbers:
            shift, extent = numbers["back"] * count, "rolling"
        elif edges := given.keys() & _EXTENTS:
            shift, extent = 0, edges.pop()
        elif unit and shift is None:
            shift = -count if "ago" in given else count
            extent = "point" if "count" in numbers and unit != "day" else "whole"
        year, quarter, month, day, weekday = map(numbers.get, ("year", "quarter", "month", "day", "weekday"))
        return TimeExpression(year, quarter, month, day, weekday, str(unit) if unit else None, shift, extent)

    def _value(self, name: str, word: str) -> int | str | None:
        if name in self._words:
            key = next(key for key, words in self._words[name].items() if self._compiled(words).fullmatch(word))
            return key if key.isalpha() else int(key)
        if name == "ago" or name in _EXTENTS:
            return word
        if name == "count" and self._compiled(self._data.get("one", _NEVER)).fullmatch(word):
            return 1
        return (MONTHS.get(fold(word)) if name == "month" else None) or count_of(word, self._language)

    def _only_looks_like_a_time(self, text: str, match: re.Match[str]) -> bool:
        phrases = self._compiled(self._data.get("not_time", _NEVER)).finditer(text)
        return any(phrase.start() <= match.start() and match.end() <= phrase.end() for phrase in phrases)

    @cache  # noqa: B019 - there is one instance for each language, and it is kept anyway.
    def _compiled(self, pattern: str) -> re.Pattern[str]:
        filled = re.sub(r"\{([a-z_]+)\}", lambda name: self._parts[name[1]], pattern)
        return re.compile(filled, re.IGNORECASE)


_time_patterns = cache(_TimePatterns)
