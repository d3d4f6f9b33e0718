"""Durations, as reports, databases and Python write them. A model reads them as seconds."""

import math
from collections.abc import Collection

from ..support.patterns import lazy_pattern
from .dates import DAY, HOUR, MINUTE

HOURS_FIRST, MINUTES_FIRST = "h:mm", "m:ss"
"""The two meanings of `12:30`."""

_AMOUNT = r"\d{1,12}(?:[.,]\d+)?"
_UNITS = {"w|weeks?": 7 * DAY, "d|days?": DAY, "h|hrs?|hours?": HOUR, "m|mins?|minutes?": MINUTE, "s|secs?|seconds?": 1}
_IN_UNITS = lazy_pattern("(?P<sign>-?)" + "".join(rf"(?:({_AMOUNT}) ?(?:{unit}),? ?)?" for unit in _UNITS))
_ISO = lazy_pattern(rf"(-?)p(?=.)((?:{_AMOUNT}[wd])*)(?:t((?:{_AMOUNT}[hms])+))?")
_CLOCK = lazy_pattern(
    r"(?:(?P<days>-?\d{1,9}) days?,? \+?|(?P<sign>-))?"
    r"(?:(?P<dotnet_days>\d{1,8})\.(?=\d\d:\d\d:))?"
    r"(?P<first>\d{1,9}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
)


def duration_seconds(text: str, short_form: str = HOURS_FIRST) -> float | None:
    """Return the seconds that a duration lasts, or None for any other text. `short_form` decides `12:30`.

    >>> [duration_seconds(text) for text in ("33:06:28", "1 day, 0:00:01", "PT1H30M", "2h 5m", "1:30", "soon")]
    [119188.0, 86401.0, 5400.0, 7500.0, 5400.0, None]
    """
    text = text.lower()
    if clock := _CLOCK.fullmatch(text):
        seconds = int(clock["first"]) * MINUTE + int(clock["second"])
        if clock["third"] or (short_form == HOURS_FIRST and not clock["fraction"]):
            seconds = seconds * 60 + int(clock["third"] or 0)
        total = seconds + _amount(clock["fraction"]) + int(clock["days"] or clock["dotnet_days"] or 0) * DAY
        return -total if clock["sign"] else total
    if iso := _ISO.fullmatch(text):
        text = "".join(iso.groups(""))
    found = _IN_UNITS.fullmatch(text)
    if found is None or not any(amounts := found.groups()[1:]):
        return None
    total = sum(_amount(amount) * unit for amount, unit in zip(amounts, _UNITS.values(), strict=True))
    return -total if found["sign"] else total


def spell_duration(seconds: float) -> str:
    """Return a duration for a person, to the microsecond, in a form that `duration_seconds` reads.

    >>> [spell_duration(seconds) for seconds in (4140, 86401.5, -3600, 0, math.inf)]
    ['1h 9m', '1d 1.5s', '-1h', '0s', 'inf']
    """
    if not math.isfinite(seconds):
        return str(seconds)
    parts, rest = [], round(abs(seconds), 6)
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE)):
        amount, rest = divmod(rest, size)
        if amount:
            parts.append(f"{amount:.0f}{unit}")
    if rest or not parts:
        parts.append(f"{rest:.6f}".rstrip("0").rstrip(".") + "s")
    return ("-" if seconds < 0 else "") + " ".join(parts)


def short_form_among(durations: Collection[str]) -> str:
    """Return what `12:30` means in a column. Beside `1:02:03`, it is a duration that leaves out its zero hours."""
    return MINUTES_FIRST if {1, 2} <= {text.count(":") for text in durations} else HOURS_FIRST


def _amount(text: str | None) -> float:
    return float(text.replace(",", ".")) if text else 0.0
