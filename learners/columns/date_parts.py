"""The features that a date column gives besides its place in time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..tables.column import Cells, NumberCells
from ..tables.dates import DAY, HOUR

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_FIRST_WEEKDAY = WEEKDAYS.index("Thursday")
"""That of 1 January 1970."""


class DatePart(NamedTuple):
    """`of` numbers the part from 0, given seconds since 1970. With `names` it is nominal, and otherwise numeric."""

    of: Callable[[Ints], Ints]
    names: tuple[str, ...]
    least_days: int
    """Dates that span fewer days do not repeat this part, so it says no more than the date itself."""

    def column(self, seconds: Floats) -> Cells:
        """Return the part of each date, missing where the date is."""
        missing = np.isnan(seconds)
        numbers = self.of(np.where(missing, 0, seconds).astype(np.int64))
        if self.names:
            return Cells(np.where(missing, len(self.names), numbers).astype(np.uint8), [*self.names, ""])
        return NumberCells(np.where(missing, np.nan, numbers))


PARTS = {
    "weekday": DatePart(lambda seconds: (seconds // DAY + _FIRST_WEEKDAY) % 7, WEEKDAYS, 7),
    "month": DatePart(lambda seconds: seconds.astype("M8[s]").astype("M8[M]").astype(np.int64) % 12, MONTH_NAMES, 180),
    "hour": DatePart(lambda seconds: seconds % DAY // HOUR, (), 0),
}


def part_name(column: str, part: str) -> str:
    """Return the name of a part's feature, such as `bought (weekday)`."""
    return f"{column} ({part})"


def useful_parts(seconds: Floats) -> tuple[str, ...]:
    """Return the parts that vary among these dates, over a long enough time."""
    known = seconds[~np.isnan(seconds)].astype(np.int64)
    if not len(known):
        return ()
    days = np.ptp(known) // DAY
    return tuple(name for name, part in PARTS.items() if days >= part.least_days and np.ptp(part.of(known)))
