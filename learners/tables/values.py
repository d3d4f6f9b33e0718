"""Single values: their text, the number that a text stands for, and normal forms for comparing texts."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from numbers import Integral, Real
from typing import Any

from ..support.errors import InputError

MISSING = frozenset({"", "?"})
_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!")
_NULLS = ("na", "<na>", "nan", "nat", "null", "none", "\\n", "0000-00-00", "0000-00-00 00:00:00")
NO_NUMBER = frozenset({*MISSING, "n/a", "n.a.", "k.a.", "k. a.", "-", "–", "—", "－", *_NULLS, *_SHEET_ERRORS})
"""What people, databases and spreadsheets write for a missing number or date. Elsewhere these are values."""

INFINITIES = {sign + name: float(sign + "inf") for sign in ("", "+", "-") for name in ("inf", "infinity", "∞")}
EXACT_INTEGERS = 2**53
"""Below this, a float holds every whole number."""

ONE_VALUE = "kb takes one text or number a cell, and a list only in the label column"

_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d+,\d+", re.ASCII)
_NUMERALS = re.compile(r"[0-9.eE+?-]*")
_AS_NAN = dict.fromkeys(MISSING, "nan")
_PADDED = re.compile(r"[+-]?0\d")
_PADDED_WORD, _LONG_WORD = re.compile(" " + _PADDED.pattern), re.compile(r" \d{16}")
_STRAIGHT = str.maketrans("‘’“”–", "''\"\"-", "\u200b\ufeff")


def spell(value: object) -> str:
    """Return the text of a Python value. Raises `InputError` for a list, a dict or another collection.

    >>> [spell(value) for value in (4, 4.0, " 4 ", None, float("nan"), True)]
    ['4', '4', '4', '', '', 'true']
    """
    if isinstance(value, str):
        return str(value.strip())
    if type(value) is float:  # Tests against the abstract types below are slow.
        return _spell_real(value, value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if type(value).__name__ == "bool":  # numpy's as well as Python's
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        return _spell_real(value, float(value))
    if isinstance(value, Collection) and getattr(value, "ndim", None) != 0:
        raise InputError(f"A cell holds a value of the type {type(value).__name__}, but {ONE_VALUE}.")
    if isinstance(value, datetime):  # A spreadsheet or a data frame holds a date as its midnight.
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()


def _spell_real(value: object, number: float) -> str:
    if math.isnan(number):
        return ""
    return str(int(number)) if number.is_integer() and abs(number) < EXACT_INTEGERS else str(value)


def spell_all(given: Any) -> list[str]:
    """Return one name or several as texts: a data frame's columns and a model's labels may be numbers."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [] if given is None else list(map(spell, given if several else [given]))


def number(text: str) -> float | None:
    """Return the finite number that `text` spells, or None. A comma is a decimal mark unless it may mark thousands.

    >>> [number(text) for text in ("1e3", "1,5", "1,500", "inf")]
    [1000.0, 1.5, None, None]
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if not _NUMBER.fullmatch(text):
        return number(text.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else None
    value = float(text) + 0.0  # -0 is 0
    return value if math.isfinite(value) else None


def numbers(texts: Sequence[str]) -> list[float | None]:
    """Return `number` of each text, where None may also come as NaN or infinity. It is quick for plain numerals."""
    if _NUMERALS.fullmatch("".join(texts)):  # On texts of only these characters, `float` agrees with `number`.
        with suppress(ValueError):
            return list(map(float, map(_AS_NAN.get, texts, texts)))
    return list(map(number, texts))


def quantity(text: str) -> float | None:
    """Like `number`, but None for what looks like a code: leading zeros, a comma, or more digits than a float holds."""
    value = number(text)
    if value is None or "," in text or _PADDED.match(text) or (value >= EXACT_INTEGERS and text.isdigit()):
        return None
    return value


def are_plain(texts: Collection[str]) -> bool:
    """Return True only if `quantity` equals `number` for all the texts. It is quick, so False proves nothing."""
    joined = " ".join(["", *texts])
    return not ("," in joined or _PADDED_WORD.search(joined) or _LONG_WORD.search(joined)) and joined.isascii()


def composed(text: str) -> str:
    """Return the text in Unicode's composed form, in which `é` is one character."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Return the text without case, and without the differences between Unicode's ways to write a character."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def loosely(text: str) -> str:
    """Return a normal form that is equal for `Sunny` and `sunny`, `4.0` and `4`, but not `007` and `7`."""
    value = quantity(text)
    return " ".join(fold(text).translate(_STRAIGHT).split()) if value is None else spell(value)


def escape_formula(text: str) -> str:
    """Return text with an apostrophe in front if a spreadsheet would run it as a formula. A number gets none."""
    start = text.lstrip()
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) and len(start) > 1 and number(start) is None else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`.

    >>> print(unescape_formula("'@ann"), unescape_formula("'tis"))
    @ann 'tis
    """
    return text[1:].lstrip() if text.startswith("'") and escape_formula(text[1:]) == text else text
