"""Dates and times, as spreadsheets, databases and people write them in English, German and Japanese.

Each is rewritten in ISO form, to the second: `2021-03-12`, `2021-03-12 08:30:00`, or `08:30:00` for a time of day.
A time with a zone is converted to UTC, so that one instant has one spelling. With `keep_zone` it stays as written,
`2021-03-12 08:30:00-07:00`, which gives both the instant and the writer's own hour and weekday.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone

import numpy as np

from ..support.arrays import Floats
from ..support.patterns import lazy_pattern
from .month_names import with_english_month
from .values import fold

DAY_FIRST, MONTH_FIRST = DAY_ORDERS = "day-first", "month-first"
YEAR_FIRST = "year-first"
DATE_ORDERS = (*DAY_ORDERS, YEAR_FIRST)
ANY_ORDER = ""
MINUTE, HOUR, DAY = 60, 3600, 86_400

_MONTH_NAMES = (
    "january,januar,jänner,jan,jän february,februar,feb march,märz,maerz,mar,mär,mrz april,apr may,mai june,juni,jun "
    "july,juli,jul august,aug september,sept,sep october,oktober,oct,okt november,nov december,dezember,dec,dez"
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(), 1) for name in names.split(",")}
"""The number of each month, by its lower-case names in English and German."""

_ERAS = {"令": 2018, "r": 2018, "平": 1988, "h": 1988, "昭": 1925, "s": 1925, "大": 1911, "t": 1911}
"""The year before the first of each Japanese era, by its initial."""
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "jst": 9}
_ZONE_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_FIRST_YEAR_OF_LAST_CENTURY = 69
"""As in POSIX, a two-digit year is from 1969 to 2068."""
_LONGEST = 80
_EPOCH, _EPOCH_IN_UTC = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_WITHOUT_ZONE = len("1970-01-01 00:00:00")

_ISO = lazy_pattern(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|\d{8}T\d{4}.*|\d{4}-W\d\d(?:-\d)?", re.ASCII)
_RESPELLINGS = [
    (lazy_pattern(pattern, re.ASCII), usual)
    for pattern, usual in (
        ("[‐–−]", "-"),
        (r"(:\d\d(?:\.\d+)? ?(?:gmt)?[+-]\d\d:?\d\d)(?: ?\(.*\)|\[.*\]| [a-z]{3,4})$", r"\1"),  # The zone's name too
        (r"^((?:19|20)\d{6})[ _-]?(\d\d)(\d\d)(\d\d)$", r"\1 \2:\3:\4"),
        (r"(?<=[-/.\d]\d\d)[ -](\d\d?)\.(\d\d)\.(\d\d)(?=\.\d|$| [ap]m)", r" \1:\2:\3"),  # Oracle and Db2
        (r"(:\d\d:\d\d):\d{3}", r"\1"),  # SQL Server
        (r"(\.\d{4},? \d\d?)\.(\d\d)$", r"\1:\2"),
        (r"(\d) uhr (\d\d)$", r"\1:\2"),
        ("時半", "時30分"),
        (r"(\d\d?:[\d:]+) ?(午前|午後)", r"\2\1"),
        (r" '(\d\d)\b", r" \1"),
    )
]
"""Rarer spellings, each with the usual one that the patterns below read."""
_DIGITS_ONLY = lazy_pattern(r"[0-9/.-]{1,10}")
"""Such a date has no weekday, no time and no rare spelling, and looking for those is most of the work."""
_SHORT_DATE = lazy_pattern(r"(?P<y>\d\d)([-/.])(\d\d?)\2(?P<d>\d\d?)(?!\d)", re.ASCII)
_NUMERIC_DATES = [
    (lazy_pattern(r"[2-6]\d{4}(?:\.\d+)?", re.ASCII), datetime(1899, 12, 30), DAY),
    (lazy_pattern(r"[12]\d{9}(?:\.\d+)?", re.ASCII), _EPOCH, 1),
    (lazy_pattern(r"[12]\d{12}", re.ASCII), _EPOCH, 0.001),
]
"""Recent dates as numbers: a spreadsheet's days, and Unix time in seconds and in milliseconds."""
_WEEKDAY = lazy_pattern(
    r"^(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|(?:mon|diens|donners|frei|sams|sonn)tag"
    r"|mittwoch|mo|di|mi|do|fr|sa|so)\b[.,]* ?(?:den |the )?| ?\([月火水木金土日]\)| ?[月火水木金土日]曜日?"
)
_CLOCK = lazy_pattern(
    r"(?:,? (?:at |um |- )?|(?<=\d)[t:_]|(?<=日)|^)(?P<before>午前|午後)? ?(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?|\.(?P<dotted>\d\d)(?= ?(?:uhr|[ap]\.?m))"
    r"|時(?:(?P<fun>\d\d?)分(?:(?P<byou>\d\d?)秒)?)?|(?= ?(?:uhr|[ap]\.?m\b)))"
    r"(?: ?(?P<after>[ap])\.?m\.?| ?uhr)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)}))?(?: ?(?P<sign>[+-])(?P<hours>[01]\d|\d):?(?P<minutes>[0-5]\d)?)?(?= |$)",
    re.ASCII,
)
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)", r"(?P<m>\d\d?)", r"(?P<y>\d{4})"
_ANY_YEAR, _RECENT_YEAR = r"(?P<y>\d{4}|\d\d)", r"(?P<y>(?:19|20)\d\d)"
_NAME = rf"(?P<m>{'|'.join(MONTHS)})\.?"
_DATES = [
    lazy_pattern(pattern, re.ASCII)
    for pattern in (
        rf"{_YEAR}(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}",
        rf"{_DAY}(?P<either>[-/]){_MONTH}(?P=either){_ANY_YEAR}",
        rf"{_DAY}(?P<either>\.) ?{_MONTH}\. ?{_ANY_YEAR}",
        rf"{_DAY}(?:st|nd|rd|th|\.)?[ /-]?(?:of )?{_NAME},?[ /-]?{_ANY_YEAR}",
        rf"{_NAME}[ /-]?{_DAY}(?:st|nd|rd|th)?(?:, ?|[ /-]){_ANY_YEAR}",
        rf"{_YEAR}[ /-]{_NAME}[ /-]{_DAY}",
        rf"{_ANY_YEAR} ?年 ?{_MONTH} ?月(?: ?{_DAY} ?日)?",
        rf"(?P<era>令和?|平成?|昭和?|大正?|[rhst]) ?(?P<y>\d\d?|元) ?年 ?{_MONTH} ?月(?: ?{_DAY} ?日)?",
        rf"(?P<era>[rhs令平昭])(?P<y>\d\d?)(?P<mark>[./]){_MONTH}(?P=mark){_DAY}",
        rf"{_RECENT_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
        rf"{_NAME},?[ /-]{_YEAR}",
        rf"{_NAME}-(?P<y>\d\d)",
        rf"{_RECENT_YEAR}[-/](?P<m>\d\d)",
        rf"{_MONTH}/{_RECENT_YEAR}",
    )
]


def date_readings(
    text: str, order: str = ANY_ORDER, *, keep_zone: bool = False, other_languages: bool = True
) -> dict[str, str] | None:
    """Return the ISO form of a date under each order of day and month that makes it one.

    The result is None for what is not written like a date, and empty for a day that the calendar lacks.
    `21/03/25` begins with its year only if `order` is `YEAR_FIRST`, and `3.4.2021` with its month only if it is
    `MONTH_FIRST`. Without `other_languages`, a month's name must be English or German.

    >>> date_readings("12. März 2021, 8:30 Uhr"), date_readings("令和3年3月12日"), date_readings("2021-02-30")
    ({'': '2021-03-12 08:30:00'}, {'': '2021-03-12'}, {})
    >>> date_readings("3/4/21")
    {'day-first': '2021-04-03', 'month-first': '2021-03-04'}
    """
    if _ISO.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return {ANY_ORDER: _iso(datetime.fromisoformat(text), keep_zone)}
    if len(text) > _LONGEST:
        return None
    for pattern, start, seconds_a_unit in _NUMERIC_DATES:
        if pattern.fullmatch(text):
            return {ANY_ORDER: _iso(start + timedelta(seconds=round(float(text) * seconds_a_unit)))}
    if _DIGITS_ONLY.fullmatch(text):
        return _written_date(text, order, keep_zone, may_have_time=False)
    text = _usual_spelling(text)
    readings = _written_date(_WEEKDAY.sub("", text), order, keep_zone)
    if readings is None and other_languages and (english := with_english_month(text)):
        return _written_date(english, order, keep_zone)
    return readings


def _written_date(text: str, order: str, keep_zone: bool, *, may_have_time: bool = True) -> dict[str, str] | None:
    if order == YEAR_FIRST and (short := _SHORT_DATE.match(text)):
        text = f"{_year(short.groupdict())}{text[2:]}"
    since_midnight: int | None = 0
    clock = _CLOCK.search(text) if may_have_time else None
    if clock:
        text, since_midnight = (text[: clock.start()] + text[clock.end() :]).strip(), _clock_seconds(clock)
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if found is None or since_midnight is None:
        return None
    parts = found.groupdict()
    day, month = int(parts.get("d") or 1), MONTHS.get(parts["m"]) or int(parts["m"])
    orders = {DAY_FIRST: (month, day), MONTH_FIRST: (day, month)} if "either" in parts else {ANY_ORDER: (month, day)}
    readings = {}
    for each, (month, day) in orders.items():
        with suppress(ValueError, OverflowError):
            zone = timezone(timedelta(seconds=_zone_seconds(clock))) if clock else None
            midnight = datetime(_year(parts), month, day, tzinfo=zone)
            readings[each] = _iso(midnight + timedelta(seconds=since_midnight), keep_zone)
    if parts.get("either") == "." and len(readings) == 2 and order != MONTH_FIRST:
        return {ANY_ORDER: readings[DAY_FIRST]}
    return readings


def time_reading(text: str, *, keep_zone: bool = False) -> str | None:
    """Return the ISO form of a time of day, or None. With `keep_zone` it is the time as written, and otherwise UTC.

    >>> time_reading("8:30 PM"), time_reading("午前9時5分"), time_reading("25:00")
    ('20:30:00', '09:05:00', None)
    """
    clock = _CLOCK.fullmatch(_usual_spelling(text[:_LONGEST]))
    seconds = _clock_seconds(clock) if clock else None
    if clock is None or seconds is None:
        return None
    return spell_time((seconds if keep_zone else seconds - _zone_seconds(clock)) % DAY)


def orders_shown(readings: Iterable[dict[str, str] | None]) -> set[str]:
    """Return each order of day and month that some date proves, as `31/01/24` proves that the day is first."""
    return {order for each in readings if each and len(each) == 1 for order in each} - {ANY_ORDER}


def may_be_year_first(dates: Iterable[str]) -> bool:
    """Return whether, in dates such as `21/03/25`, the last number varies like a day and the first like a year."""
    short = [found for date in dates if (found := _SHORT_DATE.match(fold(date)))]
    years, days = ({found[part] for found in short} for part in "yd")
    return len(days) > max(2 * len(years), 6) and all(date_readings(found[0], YEAR_FIRST) for found in short)


def seconds_of(texts: Sequence[str], kind: str) -> Floats:
    """Return ISO dates as seconds since 1970, or times as seconds since midnight. Any other text gives NaN."""
    prefix = "1970-01-01 " if kind == "time" else ""
    seconds = np.full(len(texts), np.nan)
    for at, text in enumerate(texts):
        try:
            moment = datetime.fromisoformat(prefix + text)
            seconds[at] = (moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)).total_seconds()
        except (ValueError, TypeError):
            continue
    return seconds


def clock_seconds_of(dates: Sequence[str]) -> Floats:
    """Like `seconds_of`, but by the writer's clock, from which a date's hour, weekday and month are taken."""
    return seconds_of([date[:_WITHOUT_ZONE] if date[-6:-5] in ("+", "-") else date for date in dates], "date")


def spell_date(seconds: float) -> str:
    """Return the ISO form of a number of seconds since 1970, kept within the years 1 to 9999."""
    earliest, latest = ((limit - _EPOCH).total_seconds() for limit in (datetime.min, datetime.max))
    return _iso(_EPOCH + timedelta(seconds=min(max(seconds, earliest), latest - 1)))


def spell_time(seconds: float) -> str:
    """Return the ISO form of a number of seconds since midnight, kept within the day."""
    minutes, second = divmod(int(min(max(seconds, 0), DAY - 1)), MINUTE)
    return time(*divmod(minutes, 60), second).isoformat()


def _usual_spelling(text: str) -> str:
    text = " ".join(fold(text).split())
    for pattern, usual in _RESPELLINGS:
        if pattern.search(text):
            text = pattern.sub(usual, text)
    return text


def _iso(moment: datetime, keep_zone: bool = False) -> str:
    if offset := moment.utcoffset():
        in_utc = moment.astimezone(UTC)  # It raises `OverflowError` beyond the calendar.
        if keep_zone and offset.total_seconds() % MINUTE == 0:
            return moment.isoformat(" ", "seconds")
        moment = in_utc
    return moment.isoformat(" ", "seconds")[:_WITHOUT_ZONE].removesuffix(" 00:00:00")


def _year(parts: dict[str, str]) -> int:
    year = 1 if parts["y"] == "元" else int(parts["y"])
    if "era" in parts:
        return _ERAS[parts["era"][0]] + year
    if len(parts["y"]) == 2:
        return year + (1900 if year >= _FIRST_YEAR_OF_LAST_CENTURY else 2000)
    return year


def _clock_seconds(clock: re.Match[str]) -> int | None:
    """Return the seconds since midnight as written, or None if no clock shows that time."""
    hour = int(clock["hour"])
    minute = int(clock["minute"] or clock["dotted"] or clock["fun"] or 0)
    second = int(clock["second"] or clock["byou"] or 0)
    if (half := clock["before"] or clock["after"]) and hour <= 12:
        hour = hour % 12 + (12 if half in ("p", "午後") else 0)
    seconds = hour * HOUR + minute * MINUTE + second
    if minute > 59 or second > 60 or seconds > DAY:
        return None
    return seconds


def _zone_seconds(clock: re.Match[str]) -> int:
    """Return how far a time's zone is ahead of UTC."""
    offset = int(clock["hours"] or 0) * HOUR + int(clock["minutes"] or 0) * MINUTE
    return _ZONE_HOURS.get(clock["zone"], 0) * HOUR + (-offset if clock["sign"] == "-" else offset)
