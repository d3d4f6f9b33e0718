"""Reading an ISO date in SQL, with whole-number arithmetic alone, so that no setting of the database changes it.

Days are counted from 1 March of the year 0, in years that begin in March, so that a leap day is a year's last.
"""

from ...learners.columns.date_parts import MONTH_NAMES, WEEKDAYS
from ...learners.tables.dates import DAY, HOUR, MINUTE
from .dialects import DOUBLE, string_literal
from .steps import Alias, Steps

DAYS_BEFORE_1970 = 719_468
DAYS_IN_400_YEARS = 146_097
FIRST_WEEKDAY = WEEKDAYS.index("Wednesday")
"""The weekday of day 0."""


def is_iso(cell: str) -> str:
    """Return the condition that a text is a date such as `2024-03-31`, with or without a time and a zone."""
    shapes = "____-__-__", "____-__-__ __:__", "____-__-__T__:__"
    fits = " OR ".join(f"SUBSTR({cell}, 1, 16) LIKE '{shape}'" for shape in shapes)
    return f"(({fits}) AND LTRIM({cell}, '0123456789-+:. TZ') = '')"


class Timestamp:
    """A text that `is_iso`, or NULL, read as a timestamp in UTC. A day that the calendar lacks is missing."""

    def __init__(self, steps: Steps, iso: Alias) -> None:
        self.steps = steps
        year, month, day = (steps.add(_digits(iso, *place), iso) for place in ((1, 4), (6, 2), (9, 2)))
        zone = steps.add(f"REPLACE(LTRIM(SUBSTR({iso}, 17), '0123456789:. '), ':', '')", iso)
        second = f"CASE WHEN SUBSTR({iso}, 17, 1) = ':' THEN {_digits(iso, 18, 2)} ELSE 0 END"
        clock = f"{_digits(iso, 12, 2)} * {HOUR} + {_digits(iso, 15, 2)} * {MINUTE} + {second}"
        offset = f"{_digits(zone, 2, 2)} * {HOUR} + {_digits(zone, 4, 2)} * {MINUTE}"
        to_utc = f"CASE SUBSTR({zone}, 1, 1) WHEN '+' THEN -({offset}) WHEN '-' THEN {offset} ELSE 0 END"
        march_year = steps.add(f"CASE WHEN {month} > 2 THEN {year} ELSE {year} - 1 END", year, month)
        days = f"{_days_before(march_year)} + (153 * {_modulo(f'{month} + 9', 12)} + 2) / 5 + {day} - 1"
        leap_day = f"{_days_before(year)} - {_days_before(march_year)} - 365"
        length = f"CASE WHEN {month} = 2 THEN 28 + {leap_day} WHEN {month} IN (4, 6, 9, 11) THEN 30 ELSE 31 END"
        exists = f"{year} > 0 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {length}"
        self.seconds = steps.add(f"CASE WHEN {exists} THEN ({days}) * {DAY} + {clock} + {to_utc} END", march_year)

    def since_1970(self) -> Alias:
        """Return its seconds since 1970."""
        return self._number(f"{self.seconds} - {DAYS_BEFORE_1970 * DAY}")

    def since_midnight(self) -> Alias:
        """Return its seconds since midnight."""
        return self._number(_modulo(self.seconds.sql, DAY))

    def part(self, part: str) -> Alias:
        """Return its `hour`, or the name of its `weekday` or `month`, which is empty if it is missing."""
        if part == "hour":
            return self._number(_modulo(f"{self.seconds} / {HOUR}", 24))
        if part == "weekday":
            return self._named(_modulo(f"{self.seconds} / {DAY} + {FIRST_WEEKDAY}", 7), WEEKDAYS, self.seconds)
        day = self.steps.add(_modulo(f"{self.seconds} / {DAY}", DAYS_IN_400_YEARS), self.seconds)
        year = self.steps.add(f"({day} - {day} / 1460 + {day} / 36524 - {day} / 146096) / 365", day)
        return self._named(f"(5 * ({day} - {_days_before(year)}) + 2) / 153", MONTH_NAMES[2:] + MONTH_NAMES[:2], year)

    def _number(self, sql: str) -> Alias:
        return self.steps.add(f"CAST({sql} AS {DOUBLE})", self.seconds)

    def _named(self, number: str, names: tuple[str, ...], after: Alias) -> Alias:
        branches = " ".join(f"WHEN {place} THEN {string_literal(name)}" for place, name in enumerate(names))
        return self.steps.add(f"CASE {number} {branches} ELSE '' END", after)


def _digits(name: Alias, start: int, length: int) -> str:
    return f"CAST('0' || SUBSTR({name}, {start}, {length}) AS BIGINT)"


def _days_before(year: Alias) -> str:
    return f"({year} * 365 + {year} / 4 - {year} / 100 + {year} / 400)"


def _modulo(number: str, divisor: int) -> str:
    """Return the remainder without the operator `%`, which many drivers take for a parameter."""
    return f"(({number}) - ({number}) / {divisor} * {divisor})"
