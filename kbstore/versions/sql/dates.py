"""Reading a date or time in SQL, with arithmetic alone, so that no setting changes it.

Days are counted from 1 March of the year 0, in years that begin in March, so that a leap day is a year's last.
"""

from ...learners.columns.date_parts import MONTH_NAMES, WEEKDAYS
from ...learners.tables.dates import DAY, HOUR, MINUTE
from .dialects import DOUBLE, Dialect, string_literal
from .steps import Alias, Steps

DAYS_BEFORE_1970 = 719_468
DAYS_IN_400_YEARS = 146_097
FIRST_WEEKDAY = WEEKDAYS.index("Wednesday")
"""The weekday of day 0."""
SPREADSHEET_DAYS_BEFORE_1970 = 25_569
NO_FRACTIONS = 2**52
"""From here on, a double holds no fraction. So adding and subtracting it rounds half to even, as Python does."""

DIGIT, BELOW_60 = "[0-9]", "[0-5][0-9]"
DATE = f"{DIGIT * 4}-{DIGIT * 2}-{DIGIT * 2}"
CLOCK = f"[ T][0-2]{DIGIT}:{BELOW_60}"
OFFSET = f"[+-][01]{DIGIT}"


class Timestamp:
    """The text of a date or a time, read as a timestamp. A day that the calendar lacks is missing.

    It reads `2024-03-31`, with or without a time and a zone; `20240331` and `20240331143000`; a spreadsheet's days
    and Unix time; and, with `is_time`, a time of day.
    With `keep_zone`, its time of day and its parts are as written, and otherwise they are those of UTC.
    """

    def __init__(
        self, dialect: Dialect, steps: Steps, cell: Alias, text: Alias, *, is_time: bool, keep_zone: bool
    ) -> None:
        self.dialect, self.steps = dialect, steps
        iso, zone = self._checked(steps.add(self._time_as_iso(text) if is_time else self._as_iso(text), text))
        year, month, day = (steps.add(_digits(iso, *place), iso) for place in ((1, 4), (6, 2), (9, 2)))
        second = f"CASE WHEN SUBSTR({iso}, 17, 1) = ':' THEN {_digits(iso, 18, 2)} ELSE 0 END"
        clock = f"{_digits(iso, 12, 2)} * {HOUR} + {_digits(iso, 15, 2)} * {MINUTE} + {second}"
        offset = f"REPLACE({zone}, ':', '')"
        offset = f"{_digits(offset, 2, 2)} * {HOUR} + {_digits(offset, 4, 2)} * {MINUTE}"
        to_utc = f"CASE SUBSTR({zone}, 1, 1) WHEN '+' THEN -({offset}) WHEN '-' THEN {offset} ELSE 0 END"
        march_year = steps.add(f"CASE WHEN {month} > 2 THEN {year} ELSE {year} - 1 END", year, month)
        days_into_year = dialect.quotient(f"153 * {self._modulo(f'{month} + 9', 12)} + 2", 5)
        days = f"{self._days_before(march_year)} + {days_into_year} + {day} - 1"
        leap_day = f"{self._days_before(year)} - {self._days_before(march_year)} - 365"
        length = f"CASE WHEN {month} = 2 THEN 28 + {leap_day} WHEN {month} IN (4, 6, 9, 11) THEN 30 ELSE 31 END"
        exists = f"{year} > 0 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {length}"
        otherwise = "NULL" if is_time else self._from_number(cell, text)
        written = steps.add(f"CASE WHEN {exists} THEN ({days}) * {DAY} + {clock} ELSE {otherwise} END", march_year)
        self.seconds = steps.add(f"{written} + {to_utc}", written)
        self.clock_seconds = written if keep_zone else self.seconds
        self.is_unread = f"{iso} IS NULL AND {written} IS NULL"
        """Whether the text has no form that SQL reads."""

    def since_1970(self) -> Alias:
        """Return its seconds since 1970."""
        return self._number(f"{self.seconds} - {DAYS_BEFORE_1970 * DAY}")

    def since_midnight(self) -> Alias:
        """Return its seconds since midnight."""
        return self._number(self._modulo(self.clock_seconds.sql, DAY))

    def part(self, part: str) -> Alias:
        """Return its `hour`, or the name of its `weekday` or `month`, which is empty if it is missing."""
        seconds, quotient = self.clock_seconds, self.dialect.quotient
        if part == "hour":
            return self._number(self._modulo(quotient(seconds.sql, HOUR), 24))
        days = quotient(seconds.sql, DAY)
        if part == "weekday":
            return self._named(self._modulo(f"{days} + {FIRST_WEEKDAY}", 7), WEEKDAYS, seconds)
        day = self.steps.add(self._modulo(days, DAYS_IN_400_YEARS), seconds)
        leap_days = f"{quotient(day.sql, 1460)} - {quotient(day.sql, 36524)} + {quotient(day.sql, 146096)}"
        year = self.steps.add(quotient(f"{day} - ({leap_days})", 365), day)
        month = quotient(f"5 * ({day} - {self._days_before(year)}) + 2", 153)
        return self._named(month, MONTH_NAMES[2:] + MONTH_NAMES[:2], year)

    def _as_iso(self, text: Alias) -> str:
        with_hyphens = f"SUBSTR({text}, 1, 4) || '-' || SUBSTR({text}, 5, 2) || '-' || SUBSTR({text}, 7, 2)"
        clock = f"SUBSTR({text}, 9, 2) || ':' || SUBSTR({text}, 11, 2) || ':' || SUBSTR({text}, 13)"
        return (
            f"CASE WHEN SUBSTR({text}, 1, 2) NOT IN ('19', '20') THEN {text} "
            f"WHEN {self.dialect.matches(text.sql, DIGIT * 8)} THEN {with_hyphens} "
            f"WHEN {self.dialect.matches(text.sql, DIGIT * 14)} THEN {with_hyphens} || ' ' || {clock} ELSE {text} END"
        )

    def _from_number(self, cell: Alias, text: Alias) -> str:
        """Return the seconds of a date that is a number, as `date_readings` finds them, or else NULL."""
        dialect, matches = self.dialect, self.dialect.matches

        def has_digits(first: str, count: int) -> str:
            whole = first + DIGIT * (count - 1)
            ends_in_digits = f"LTRIM(SUBSTR({text}, {count + 2}), '0123456789') = ''"
            return f"{matches(text.sql, whole)} OR {matches(text.sql, f'{whole}[.]{DIGIT}*')} AND {ends_in_digits}"

        number = f"CASE WHEN {dialect.is_numeral(text.sql)} THEN {dialect.number(cell.sql, text.sql, ())} END"
        value = self.steps.add(number, text)
        forms = [
            (has_digits("[2-6]", 5), DAY, DAYS_BEFORE_1970 - SPREADSHEET_DAYS_BEFORE_1970),
            (has_digits("[12]", 10), 1, DAYS_BEFORE_1970),
            (matches(text.sql, "[12]" + DIGIT * 12), 0.001, DAYS_BEFORE_1970),
        ]
        branches = [
            f"WHEN {is_form} THEN {first_day * DAY} + "
            f"CAST({value} * {dialect.threshold(seconds_a_unit)} + {NO_FRACTIONS} - {NO_FRACTIONS} AS BIGINT)"
            for is_form, seconds_a_unit, first_day in forms
        ]
        return self.steps.add(f"CASE {' '.join(branches)} END", value).sql

    def _time_as_iso(self, text: Alias) -> str:
        return f"'1970-01-01 ' || CASE SUBSTR({text}, 2, 1) WHEN ':' THEN '0' ELSE '' END || {text}"

    def _checked(self, text: Alias) -> tuple[Alias, Alias]:
        """Return the text and its zone. Both are NULL unless all of the text has an ISO form, so no cast can fail."""
        matches = self.dialect.matches
        after_seconds = f"SUBSTR({text}, 20)"
        zone = self.steps.add(
            f"CASE WHEN {matches(f'SUBSTR({text}, 17, 5)', f':{BELOW_60}[.]{DIGIT}')} "
            f"THEN LTRIM(SUBSTR({text}, 21), '0123456789') "
            f"WHEN {matches(f'SUBSTR({text}, 17, 3)', f':{BELOW_60}')} THEN {after_seconds} "
            f"ELSE SUBSTR({text}, 17) END",
            text,
        )
        offsets = " OR ".join(matches(zone.sql, OFFSET + minutes) for minutes in ("", BELOW_60, f":{BELOW_60}"))
        # In the calendar's first and last year, an offset can lead outside it.
        has_zone = f"({zone} IN ('', 'Z') OR SUBSTR({text}, 1, 4) NOT IN ('0001', '9999') AND ({offsets}))"
        has_clock = f"{matches(text.sql, f'{DATE}{CLOCK}*')} AND SUBSTR({text}, 12, 2) < '24' AND {has_zone}"
        iso = self.steps.add(f"CASE WHEN {matches(text.sql, DATE)} OR {has_clock} THEN {text} END", zone)
        return iso, self.steps.add(f"CASE WHEN {iso} IS NOT NULL THEN {zone} END", iso)

    def _number(self, sql: str) -> Alias:
        return self.steps.add(f"CAST({sql} AS {DOUBLE})", self.seconds)

    def _named(self, number: str, names: tuple[str, ...], after: Alias) -> Alias:
        branches = " ".join(f"WHEN {place} THEN {string_literal(name)}" for place, name in enumerate(names))
        return self.steps.add(f"CASE {number} {branches} ELSE '' END", after)

    def _days_before(self, year: Alias) -> str:
        every_4, every_100, every_400 = (self.dialect.quotient(year.sql, years) for years in (4, 100, 400))
        return f"({year} * 365 + {every_4} - {every_100} + {every_400})"

    def _modulo(self, number: str, divisor: int) -> str:
        """Return the remainder without the operator `%`, which many drivers take for a parameter."""
        return f"(({number}) - {self.dialect.quotient(number, divisor)} * {divisor})"


def _digits(text: Alias | str, start: int, length: int) -> str:
    return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS BIGINT)"
