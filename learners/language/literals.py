"""Numbers, dates, quoted strings and identifiers, as each language writes them."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import NamedTuple

DATA_TYPES = ("number", "integer", "date", "string", "identifier")
Readings = dict[str, list[object]]
"""What a piece of text can stand for, by type. Two of one type are an ambiguity; none is a date that is not whole."""

DAY_ORDERS = ("day-first", "month-first")
_MOST_DIGITS = 18
"""More than this is a code rather than a quantity, and does not fit a database's integer."""

_LETTER = "[0-9A-Za-z_À-ÖØ-öø-ɏΑ-ωЁ-ё]"
"""A character of a word that is not Japanese. A class that left out the kanji instead would be slow to compile."""
_START, _END = rf"(?<!{_LETTER})", rf"(?!{_LETTER})"
_QUOTED = re.compile(
    r'(?<![0-9])"([^"]+)"|＂([^＂]+)＂|[„“]([^„“”"]+)[“”"]|「([^「」]+)」|『([^『』]+)』|«([^«»]+)»|»([^«»]+)«'
    rf"|{_START}['‘‚]((?:[^'‘’‚]|(?<=\w)['’](?={_LETTER}))+)['’‘]{_END}"
)
_MONTH_NAMES = (
    "january,januar,jänner,jan february,februar,feb march,märz,maerz,mar,mär april,apr may,mai june,juni,jun "
    "july,juli,jul august,aug september,sept,sep october,oktober,oct,okt november,nov december,dezember,dec,dez"
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(), 1) for name in names.split(",")}
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)}){_END}"
_YEAR = r"(?:\.?,?\s+(?P<y>[12][0-9]{3}))?"
_DAY = r"(?P<d>[0-9]{1,2})"
_DATES = [
    re.compile(rf"(?<![0-9][.,/-]){pattern}(?![.,/-]?[0-9])", re.IGNORECASE)
    for pattern in (
        rf"{_START}(?<!{_LETTER}-)(?P<y>[12][0-9]{{3}})([-/.])(?P<m>[0-9]{{1,2}})\2{_DAY}{_END}",
        rf"{_START}{_DAY}\.\s?(?P<m>[0-9]{{1,2}})\.\s?(?P<y>[12][0-9]{{3}}){_END}",
        rf"{_START}{_DAY}\.(?P<m>[0-9]{{1,2}})\.(?P<y>[0-9]{{2}}){_END}",
        rf"{_START}{_DAY}(?P<slash>/)(?P<m>[0-9]{{1,2}})/(?P<y>[12][0-9]{{3}}|[0-9]{{2}}){_END}",
        rf"{_START}{_DAY}(?:\.\s*|(?:st|nd|rd|th)?\s+(?:of\s+)?){_MONTH}{_YEAR}{_END}",
        rf"{_START}{_MONTH}\.?\s+(?:the\s+)?{_DAY}(?:st|nd|rd|th)?{_YEAR}{_END}",
        rf"(?<![0-9])(?:(?:令和(?P<reiwa>[0-9]{{1,2}})|(?P<y>[0-9]{{4}}))年\s*)?(?P<m>[0-9]{{1,2}})月\s*{_DAY}日",
        # Without its year. At the end of a sentence, 3.5. is a number and a full stop.
        rf"{_START}{_DAY}\.(?P<m>[0-9]{{1,2}})\.(?=\s*[?!,]|\s+(?-i:[a-zäöü]))",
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
_NUMERAL = "[〇一二三四五六七八九十百千万億兆]"
_DIGITS = r"[0-9]+(?:[.,][0-9]+)*"
_SIGN = rf"(?P<minus>(?<!{_LETTER})(?<![-−–])(?:[-−–]|minus\s+)|マイナス)?"
_UNIT = "(?:kg|mg|g|t|km|cm|mm|m|ml|l|h|min|pcs|stk|eur|usd|jpy)"
_NUMBER = re.compile(
    rf"{_SIGN}{_START}(?P<digits>(?>{_DIGITS})|(?<![\w.,)])[.,][0-9]+)"
    rf"(?:\s*(?P<scale>{'|'.join(_SCALES)}){_END}|(?={_UNIT}?{_END}))",
    re.IGNORECASE,
)
_JAPANESE_NUMBER = re.compile(
    rf"{_SIGN}{_START}(?P<digits>(?:(?>{_DIGITS})[十百千万億兆]+)+(?:{_DIGITS})?"
    rf"|(?<!{_NUMERAL}){_NUMERAL}+(?=[円個本台枚件箱人袋]|日間|時間|キロ|トン|パーセント))"
)
_WORD = re.compile(rf"{_START}(?![Nn][or]\.[0-9]){_LETTER}+(?:[-_./:@+]{_LETTER}+|(?<=[0-9]),[0-9]+)*")
_MEASURE = re.compile(_DIGITS + _UNIT, re.IGNORECASE)
_POINT = re.compile(r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]*|0?)(?:\.[0-9]+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_DIGIT = re.compile("[0-9]")


class Span(NamedTuple):
    """`text[start:end]` is a value. `kinds` are the types that become features."""

    start: int
    end: int
    kinds: list[str]
    readings: Readings


def quotations(text: str) -> tuple[str, list[Span]]:
    """The text in Unicode's normal form, and its quoted strings, which stay exactly as they were typed."""
    normal, spans, done = "", [], 0
    for found in _QUOTED.finditer(text):
        start, end = found.span(found.lastindex or 0)
        if content := text[start:end].strip():
            normal += _normal(text[done:start])
            spans.append(Span(len(normal), len(normal) + end - start, ["string"], {"string": [content]}))
            normal, done = normal + text[start:end], end
    return normal + _normal(text[done:]), spans


def literals(text: str, languages: Collection[str], day_order: str | None = None) -> Iterator[Span]:
    """Every date, number and identifier in normalised text; they may overlap. Of equal spans, the first is meant.

    `languages` are those that the text may be in, which decide what `1.250` is.
    """
    if _DIGIT.search(text):
        for pattern in _DATES:
            for found in pattern.finditer(text):
                yield Span(*found.span(), ["date"], {"date": _dates(found.groupdict(), languages, day_order)})
        for found in _NUMBER.finditer(text):
            scale = _SCALES.get((found["scale"] or "").lower(), 1)
            yield from _number(found, [each * scale for each in _decimals(found["digits"], languages)])
    if "ja" in languages:
        for found in _JAPANESE_NUMBER.finditer(text):
            yield from _number(found, _japanese_numbers(found["digits"]))
    for found in _WORD.finditer(text):
        word = found[0]
        if (_DIGIT.search(word) or "@" in word or "_" in word) and not _MEASURE.fullmatch(word):
            yield Span(*found.span(), ["identifier"], {"identifier": [word], "string": [word]})


def _normal(text: str) -> str:
    """NFKC, which left to itself would make 102 of 10², and 11⁄2 of 1½."""
    return unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¹²³⁰-⁹₀-₉¼-¾⅐-⅞①-⑳])", " ", text))


def _dates(parts: dict[str, str | None], languages: Collection[str], day_order: str | None) -> list[object]:
    year = 2018 + int(reiwa) if (reiwa := parts.get("reiwa")) else int(parts.get("y") or 0)
    year += 2000 * (len(parts.get("y") or "") == 2)
    name = str(parts["m"]).casefold()
    month, day = int(name) if name.isdigit() else _MONTHS.get(name, 0), int(str(parts["d"]))
    orders = [(month, day)]
    if parts.get("slash") and list(languages) != ["de"] and day_order != "day-first":
        orders = [(day, month)] + orders * (day_order is None)
    dates = set()
    for order in orders:
        with suppress(ValueError):
            dates.add(date(year, *order))
    return [*sorted(dates)]


def _decimals(digits: str, languages: Collection[str]) -> list[Decimal]:
    """`1.250` is read by the language's convention. `1.234,50` and `12.5` can be read in one way only."""
    if len(_DIGIT.findall(digits)) > _MOST_DIGITS:
        return []
    spellings = {"point": digits, "comma": digits.translate(_SWAP_MARKS)}
    valid = {mark: Decimal(text.replace(",", "")) for mark, text in spellings.items() if _POINT.fullmatch(text)}
    marks = {"comma" if language == "de" else "point" for language in languages}
    return sorted({valid[mark] for mark in marks & valid.keys() or valid})


def _japanese_numbers(numeral: str) -> list[Decimal]:
    """3万5000, 1.5億, 二千五百: 十, 百 and 千 multiply one digit, and the larger units a whole group."""
    total = group = Decimal(0)
    for digits, unit in re.findall("([0-9.,]*)([十百千万億兆]|$)", numeral.translate(_KANJI_DIGITS)):
        read = _decimals(digits, ["ja"]) if digits else [Decimal(0)]
        if not read:
            return []
        scale = _KANJI_SCALES.get(unit, 1)
        if scale >= 10**4:
            total, group = total + (group + read[0] or 1) * scale, Decimal(0)
        else:
            group += (read[0] if digits or not unit else 1) * scale
    return [total + group]


def _number(found: re.Match[str], values: list[Decimal]) -> Iterator[Span]:
    values = [-value if found["minus"] else value for value in values if value < 10**_MOST_DIGITS]
    # With a decimal place, 5 is no integer to SQL, which would round :number / 100 down to 0.
    readings: Readings = {"number": [value + Decimal("0.0") for value in values]}
    if any(value == int(value) for value in values):
        # Where 1.250 may be a fraction, it stays in doubt for a slot that takes whole numbers too.
        readings["integer"] = [int(value) if value == int(value) else value for value in values]
    if found[0].isdigit():
        readings["identifier"] = [found[0]]
    if values:
        yield Span(*found.span(), ["number"], readings)
