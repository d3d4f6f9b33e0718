"""Finding numbers and dates in digits, quoted strings and identifiers, as each language writes them.

The features of every stored version depend on what these patterns match, so they must not change. New kinds of value
belong in `times.py` or `number_words.py`.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal

from ..tables.dates import MONTHS
from ..tables.formatted_numbers import number_readings
from .spans import Readings, Span

_MAX_DIGITS = 18
"""A longer number is a code and not a quantity, and would not fit a database's integer."""

_LETTER = "[0-9A-Za-z_À-ÖØ-öø-ɏΑ-ωЁ-ё]"
"""A word character that is not Japanese. A negated class that excluded the kanji would be slow to compile."""
START, END = rf"(?<!{_LETTER})", rf"(?!{_LETTER})"
_QUOTED = re.compile(
    r'(?<![0-9])"([^"]+)"|＂([^＂]+)＂|[„“]([^„“”"]+)[“”"]|「([^「」]+)」|『([^『』]+)』|«([^«»]+)»|»([^«»]+)«'
    rf"|{START}['‘‚]((?:[^'‘’‚]|(?<=\w)['’](?={_LETTER}))+)['’‘]{END}"
)
# These patterns give stored models their features, so reading a further name would change their answers.
_MONTH_NAMES = [name for name in MONTHS if name not in ("jän", "mrz")]
_MONTH = rf"(?P<m>{'|'.join(_MONTH_NAMES)}){END}"
_YEAR = r"(?:\.?,?\s+(?P<y>[12][0-9]{3}))?"
_DAY = r"(?P<d>[0-9]{1,2})"
_DATES = [
    re.compile(rf"(?<![0-9][.,/-]){pattern}(?![.,/-]?[0-9])", re.IGNORECASE)
    for pattern in (
        rf"{START}(?<!{_LETTER}-)(?P<y>[12][0-9]{{3}})([-/.])(?P<m>[0-9]{{1,2}})\2{_DAY}{END}",
        rf"{START}{_DAY}\.\s?(?P<m>[0-9]{{1,2}})\.\s?(?P<y>[12][0-9]{{3}}){END}",
        rf"{START}{_DAY}\.(?P<m>[0-9]{{1,2}})\.(?P<y>[0-9]{{2}}){END}",
        rf"{START}{_DAY}(?P<slash>/)(?P<m>[0-9]{{1,2}})/(?P<y>[12][0-9]{{3}}|[0-9]{{2}}){END}",
        rf"{START}{_DAY}(?:\.\s*|(?:st|nd|rd|th)?\s+(?:of\s+)?){_MONTH}{_YEAR}{END}",
        rf"{START}{_MONTH}\.?\s+(?:the\s+)?{_DAY}(?:st|nd|rd|th)?{_YEAR}{END}",
        rf"(?<![0-9])(?:(?:令和(?P<reiwa>[0-9]{{1,2}})|(?P<y>[0-9]{{4}}))年\s*)?(?P<m>[0-9]{{1,2}})月\s*{_DAY}日",
        # Without its year. At the end of a sentence, 3.5. is a number and a full stop.
        rf"{START}{_DAY}\.(?P<m>[0-9]{{1,2}})\.(?=\s*[?!,]|\s+(?-i:[a-zäöü]))",
    )
]
_KANJI_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "億": 10**8, "兆": 10**12}
_SCALES = {
    **dict.fromkeys(["dozen", "dutzend"], 12),
    **dict.fromkeys(["hundred", "hundert"], 100),
    **dict.fromkeys(["thousand", "tausend"], 10**3),
    **dict.fromkeys(["millionen", "million", "mio"], 10**6),
    **dict.fromkeys(["billion", "milliarden", "milliarde", "mrd"], 10**9),
}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
NUMERAL = "[〇一二三四五六七八九十百千万億兆]"
_DIGITS = r"[0-9]+(?:[.,][0-9]+)*"
_SIGN = rf"(?P<minus>(?<!{_LETTER})(?<![-−–])(?:[-−–]|minus\s+)|マイナス)?"
_UNIT = "(?:kg|mg|g|t|km|cm|mm|m|ml|l|h|min|pcs|stk|eur|usd|jpy)"
_NUMBER = re.compile(
    rf"{_SIGN}{START}(?P<digits>(?>{_DIGITS})|(?<![\w.,)])[.,][0-9]+)"
    rf"(?:\s*(?P<scale>{'|'.join(_SCALES)}){END}|(?={_UNIT}?{END}))",
    re.IGNORECASE,
)
_JAPANESE_NUMBER = re.compile(
    rf"{_SIGN}{START}(?P<digits>(?:(?>{_DIGITS})[十百千万億兆]+)+(?:{_DIGITS})?"
    rf"|(?<!{NUMERAL}){NUMERAL}+(?=[円個本台枚件箱人袋]|日間|時間|キロ|トン|パーセント))"
)
_WORD = re.compile(rf"{START}(?![Nn][or]\.[0-9]){_LETTER}+(?:[-_./:@+]{_LETTER}+|(?<=[0-9]),[0-9]+)*")
_MEASURE = re.compile(_DIGITS + _UNIT, re.IGNORECASE)
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class WrittenDate:
    """A day and a month at `text[start:end]`. The calendar need not have that date."""

    start: int
    end: int
    year: int | None
    orders: list[tuple[int, int]]
    """Pairs of month and day. There are two if their order is ambiguous, as in 3/4/2027."""


def quotations(text: str) -> tuple[str, list[Span]]:
    """The text in Unicode's normal form, and its quoted strings, which stay exactly as they were typed."""
    normalised, spans, copied_to = "", [], 0
    for found in _QUOTED.finditer(text):
        start, end = found.span(found.lastindex or 0)
        if content := text[start:end].strip():
            normalised += _normalised(text[copied_to:start])
            spans.append(Span(len(normalised), len(normalised) + end - start, ["string"], {"string": [content]}))
            normalised, copied_to = normalised + text[start:end], end
    return normalised + _normalised(text[copied_to:]), spans


def written_dates(text: str, languages: Collection[str], day_order: str | None) -> Iterator[WrittenDate]:
    """Every date with a day and a month in normalised text. They may overlap."""
    if not _DIGIT.search(text):
        return
    for pattern in _DATES:
        for found in pattern.finditer(text):
            parts = found.groupdict()
            name = parts["m"].casefold()
            month, day = int(name) if name.isdigit() else MONTHS.get(name, 0), int(parts["d"])
            orders = [(month, day)]
            if parts.get("slash") and list(languages) != ["de"] and day_order != "day-first":
                orders = [(day, month)] if day_order else [(day, month), (month, day)]
            yield WrittenDate(*found.span(), _year(parts), orders)


def literals(text: str, languages: Collection[str]) -> Iterator[Span]:
    """Every number and identifier in normalised text. They may overlap, and of two equal spans the first wins.

    `languages` are those that the text may be in. They decide whether `1.250` is a fraction or a whole number.
    """
    if _DIGIT.search(text):
        for found in _NUMBER.finditer(text):
            scale = _SCALES.get((found["scale"] or "").lower(), 1)
            yield from _signed(found, [each * scale for each in decimals(found["digits"], languages)])
    if "ja" in languages:
        for found in _JAPANESE_NUMBER.finditer(text):
            yield from _signed(found, japanese_numbers(found["digits"]))
    for found in _WORD.finditer(text):
        word = found[0]
        if (_DIGIT.search(word) or "@" in word or "_" in word) and not _MEASURE.fullmatch(word):
            yield Span(*found.span(), ["identifier"], {"identifier": [word], "string": [word]})


def decimals(digits: str, languages: Collection[str]) -> list[Decimal]:
    """The numbers that `digits` can be. `1.250` depends on the language, but `1.234,50` and `12.5` do not."""
    if len(_DIGIT.findall(digits)) > _MAX_DIGITS:
        return []
    by_mark = number_readings(digits)
    marks = {"," if language == "de" else "." for language in languages}
    return sorted({Decimal(by_mark[mark]) for mark in marks & by_mark.keys() or by_mark})


def japanese_numbers(numeral: str) -> list[Decimal]:
    """Read a numeral such as 3万5000 or 二千五百. 十, 百 and 千 multiply one digit, and larger units a whole group."""
    total = group = Decimal(0)
    for digits, unit in re.findall("([0-9.,]*)([十百千万億兆]|$)", numeral.translate(_KANJI_DIGITS)):
        read = decimals(digits, ["ja"]) if digits else [Decimal(0)]
        if not read:
            return []
        scale = _KANJI_SCALES.get(unit, 1)
        if scale >= 10**4:
            total, group = total + (group + read[0] or 1) * scale, Decimal(0)
        else:
            group += (read[0] if digits or not unit else 1) * scale
    return [total + group]


def number_span(start: int, end: int, values: list[Decimal], identifier: str = "") -> Iterator[Span]:
    """Yield the span of a number that can be any of `values`, unless all are too large for a database."""
    values = [value for value in values if abs(value) < 10**_MAX_DIGITS]
    # 5 is bound as 5.0, because with an integer SQL would round :number / 100 down to 0.
    found: Readings = {"number": [value + Decimal("0.0") for value in values]}
    if any(value == int(value) for value in values):
        # If 1.250 may be a fraction, it stays ambiguous even for a slot that takes whole numbers.
        found["integer"] = [int(value) if value == int(value) else value for value in values]
    if identifier:
        found["identifier"] = [identifier]
    if values:
        yield Span(start, end, ["number"], found)


def _signed(found: re.Match[str], values: list[Decimal]) -> Iterator[Span]:
    signed = [-value if found["minus"] else value for value in values]
    return number_span(*found.span(), signed, found[0] if found[0].isdigit() else "")


def _year(parts: dict[str, str]) -> int | None:
    if parts.get("reiwa"):
        return 2018 + int(parts["reiwa"])
    if not (year := parts.get("y")):
        return None
    return 2000 + int(year) if len(year) == 2 else int(year)


def _normalised(text: str) -> str:
    """Apply NFKC. A space is put in first where NFKC would turn 10² into 102, or 1½ into 11⁄2."""
    return unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¹²³⁰-⁹₀-₉¼-¾⅐-⅞①-⑳])", " ", text))
