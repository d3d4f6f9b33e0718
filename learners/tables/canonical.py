"""One text for all the ways in which files write a value."""

from .booleans import truth
from .dates import ANY_ORDER, date_readings, time_reading
from .formatted_numbers import readings
from .values import MISSING, loosely, quantity


def canonical(cell: str, day_order: str = ANY_ORDER) -> str:
    """Return a text that is the same for a cell in any file format, and whatever kind its column has.

    `day_order` settles a date such as `3/4/21`. Hashes of the result are stored, so it is part of the store's format.

    >>> [canonical(cell) for cell in ("4.0", "$1,037.50", "True", "12.03.2021", "New  York", "007", "?")]
    ['4', '1037.5', '1', '2021-03-12', 'new york', '007', '']
    """
    if cell in MISSING:
        return ""
    if quantity(cell) is not None:
        return loosely(cell)
    if (said := truth(cell, letters=False)) is not None:
        return "1" if said else "0"
    dates = date_readings(cell, day_order) or {}
    if day_order in dates:
        return dates[day_order]
    ways = {*dates.values()} or {*readings(cell).values()}
    return loosely(ways.pop()) if len(ways) == 1 else time_reading(cell) or loosely(cell)
