"""Numbers as spreadsheets show them: `1,5`, `1.234,50 €`, `$1,234.50`, `1,200円`, `12%`, `(3.50)` and `3.50-`."""

import re
import unicodedata
from decimal import Decimal

from ..support.patterns import lazy_pattern

_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN"
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "Euro": "€", "GBP": "£", "JPY": "¥", "円": "¥", "INR": "₹"}
_FORMATTED = lazy_pattern(
    rf"(?P<open>\()?(?P<sign>[+−▲△-]?)(?P<before>(?:US|[ACR])?\$|[€£¥₹]|(?:{_CODES})(?=\s))?\s?"
    r"(?P<inner>\()?(?P<late_sign>[+−-]?)(?P<body>[0-9.,'’\s]{0,40}[0-9](?:[eE][+-]?[0-9]{1,3})?)"
    rf"(?:(?P<no_cents>[.,][-–]{{1,2}})|(?P<last_sign>-?))(?(inner)\))\s?(?P<after>[$€£¥₹円%]|Euro|{_CODES})?(?(open)\))"
)
_BODIES = {
    mark: lazy_pattern(
        rf"(?:[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|{lakhs}[1-9]\d*|0?)(?:[{mark}]\d+)?(?:[eE].+)?",
    )
    for mark, group, lakhs in ((".", ",", r"[1-9]\d?(?:,\d\d)+,\d{3}|"), (",", ".", ""))
}


def number_readings(text: str) -> dict[str, str]:
    """Return the plain number that `text` is, for each decimal mark with which it is one.

    >>> number_readings("1.200,- EUR"), number_readings("▲1,200円"), number_readings("1,200")
    ({',': '1200'}, {'.': '-1200'}, {'.': '1200', ',': '1.200'})
    """
    parts = _parts(text)
    if parts is None:
        return {}
    signs = parts["sign"] + parts["late_sign"] + (parts["last_sign"] or "")
    sign = "-" if parts["open"] or parts["inner"] or signs.strip("+") else ""
    only_mark = "." if parts["after"] == "円" else (parts["no_cents"] or "")[:1]
    found = {}
    for mark, pattern in _BODIES.items():
        if only_mark in ("", mark) and pattern.fullmatch(parts["body"]):
            plain = sign + re.sub(rf"[^\d{mark}eE+-]", "", parts["body"]).replace(mark, ".")
            found[mark] = f"{Decimal(plain).scaleb(-2):f}" if parts["after"] == "%" else plain
    return found


def currency(text: str) -> str:
    """Return the symbol, or else the code, of an amount's currency; "" for any other text.

    >>> currency("12,50 EUR"), currency("CHF 3"), currency("12%")
    ('€', 'CHF', '')
    """
    parts = _parts(text)
    written = (parts["before"] or parts["after"] or "") if parts else ""
    return "" if written == "%" else _SYMBOLS.get(written, written)


def _parts(text: str) -> re.Match[str] | None:
    return _FORMATTED.fullmatch(text.translate(_FULL_WIDTH))


_FULL_WIDTH = {ord(wide): unicodedata.normalize("NFKC", wide) for wide in "０１２３４５６７８９，．＋－（）％＄￥￡"}
