"""Parsing and writing points in time, as for `--since`. A time with no zone is in UTC."""

import re
import time
from datetime import UTC, date, datetime

from .learners.support.errors import UsageError

Moment = str | date | datetime
_AGO = re.compile(r"(\d+(?:\.\d+)?)([mhdw])")
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def seconds_at(moment: Moment) -> float:
    """Return the seconds since 1970 of an ISO date or time, or of a span before now, such as `12h` or `7d`.

    >>> seconds_at("1970-01-02"), seconds_at("1970-01-01T02:00+01:00")
    (86400.0, 3600.0)
    """
    text = str(moment).strip()
    if ago := _AGO.fullmatch(text):
        return time.time() - float(ago[1]) * _UNIT_SECONDS[ago[2]]
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"{text!r} is no time. Write 2024-03-31, 2024-03-31T14:30, or a span such as 12h or 7d."
        ) from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def iso_time(seconds: float, *, milliseconds: bool = False) -> str:
    """Write seconds since 1970 as kb shows a time.

    >>> iso_time(90.5), iso_time(90.5, milliseconds=True)
    ('1970-01-01T00:01:30Z', '1970-01-01T00:01:30.500Z')
    """
    text = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds" if milliseconds else "seconds")
    return text.replace("+00:00", "Z")


def readable_time(text: str) -> str:
    """Write an `iso_time` to the second, for people."""
    return text[:19].replace("T", " ") + "Z"
