"""Dates with the names of months in other languages, from the Unicode locale data in Babel."""

import re
from functools import cache

from ..support.patterns import lazy_pattern
from .values import fold

LANGUAGES = (
    *("en", "de", "es", "fr", "it", "pt", "nl", "ca", "sv", "da", "nb", "fi"),
    *("pl", "cs", "sk", "hu", "ro", "tr", "el", "ru", "uk", "bg", "id"),
)
"""No two of these give one name to different months, as Croatian and Polish do with `listopad`."""

_WORD = r"[^\W\d_]{2,12}"
_WEEKDAY = r"(?:[^\W\d_]{2,12}(?:-feira)?\.?,? (?:den )?)?"
_LATE_WEEKDAY = r"(?:,? [^\W\d_]{4,12})?"
_YEAR_MARK = r" ?[грr]\.?(?!\w)"
_YEAR = rf"(?P<year>(?:19|20)\d\d)(?:{_YEAR_MARK})?"
_MARKED_DIGITS = lazy_pattern(rf"(\d\d?\.\d\d?\.\d{{4}}){_YEAR_MARK}(.*)")
_TIME = r"(?:,?(?: [^\W\d_]{1,4}\.?){0,2} (?P<hour>\d\d?)[:h.](?P<rest>\d\d.*))?"
_DATES = [
    lazy_pattern(pattern + _LATE_WEEKDAY + _TIME)
    for pattern in (
        rf"{_WEEKDAY}(?P<day>\d\d?)(?:er|o|\.)?[ /-](?:de |d['’])?(?P<month>{_WORD})\.?,?[ /-](?:del? )?{_YEAR}",
        rf"(?P<day>\d\d?)[ /-](?P<month>{_WORD})\.?[ /-](?P<year>\d\d)",
        rf"(?P<month>{_WORD})\.?[ /-](?:(?P<day>\d\d?),? )?(?:del? )?{_YEAR}",
        rf"{_YEAR}\.? (?P<month>{_WORD})\.? (?P<day>\d\d?)\.?",
    )
]


def with_english_month(text: str) -> str | None:
    """Return a date in lower case as it would be written in English, or None if it is in no other language.

    >>> with_english_month("lunes, 25 de enero de 2024 a las 9:30"), with_english_month("1er août 2023")
    ('25 january 2024 9:30', '1 august 2023')
    """
    if found := _MARKED_DIGITS.fullmatch(text):  # As in the Bulgarian `20.08.2023 г.`
        return "".join(found.groups())
    for pattern in _DATES:
        if (found := pattern.fullmatch(text)) and (month := _english_names().get(found["month"])):
            time = f" {found['hour']}:{found['rest']}" if found["hour"] else ""
            return f"{found['day'] or 1} {month} {found['year']}{time}"
    return None


@cache
def _english_names() -> dict[str, str]:
    from babel.dates import get_month_names

    english = get_month_names(locale="en")
    names = {}
    for language in LANGUAGES:
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    names[fold(re.sub(r"^de |^d’|\.$", "", name))] = english[number].lower()
    return names
