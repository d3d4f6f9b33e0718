"""How a value is spelled. Every input becomes text first, so that no format can change an answer."""

import math
import re
import unicodedata
from numbers import Integral, Real

from .errors import InputError

MISSING = frozenset({"", "?"})
NO_NUMBER = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
"""What people write for a missing number. In a column that is not numeric these are ordinary values."""

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_PADDED = re.compile(r"[+-]?0\d")
_EXACT = 2**53


def spell(value: object) -> str:
    """The text of a Python value.

    >>> [spell(value) for value in (4, 4.0, " 4 ", None, float("nan"), True)]
    ['4', '4', '4', '', '', 'true']
    """
    if isinstance(value, str):
        return str(value.strip())
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if type(value).__name__ == "bool":  # numpy's as well as Python's
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        number = float(value)
        if math.isnan(number):
            return ""
        return str(int(number)) if number.is_integer() and abs(number) < _EXACT else str(value)
    if isinstance(value, list | tuple | set | dict | bytes):
        raise InputError(f"A cell holds a {type(value).__name__}, but kb takes one text or number a cell.")
    return str(value).strip()


def number(text: str) -> float | None:
    """The finite number that `text` spells, or None."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if _NUMBER.fullmatch(text) and math.isfinite(value := float(text)):
        return value + 0.0  # -0 is 0
    return None


def quantity(text: str) -> float | None:
    """Like `number`, but not for a code: digits with leading zeros, or too many for a float to tell apart."""
    value = number(text)
    return None if value is None or _PADDED.match(text) or (text.isdigit() and value >= _EXACT) else value


def fold(text: str) -> str:
    """Take away case and the differences between Unicode's ways to write one character."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def loosely(text: str) -> str:
    """What two spellings of one value have in common: `Sunny` and `sunny`, `4.0` and `4`, but not `007` and `7`."""
    value = quantity(text)
    return fold(text) if value is None else spell(value)
