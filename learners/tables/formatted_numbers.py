"""Numbers as spreadsheets show them: `1,5`, `1.234,50 €`, `$1,234.50`, `12%`, `(3.50)` and `3.50-`."""

import re
from decimal import Decimal

_FORMATTED = re.compile(
    r"(\()?([+−-]?)[$€£¥]?\s?([+−-]?)([0-9.,'’\s]{0,40}[0-9](?:[eE][+-]?[0-9]{1,3})?)(-?)\s?([$€£¥%]?)(?(1)\))"
)
_BODIES = {
    mark: re.compile(rf"(?:[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|[1-9]\d*|0?)(?:[{mark}]\d+)?(?:[eE].+)?")
    for mark, group in (".,", ",.")
}


def readings(text: str) -> dict[str, str]:
    """Return the plain number that `text` is, for each decimal mark with which it is one."""
    parts = _FORMATTED.fullmatch(text)
    if parts is None:
        return {}
    bracket, before, after, body, last, unit = parts.groups()
    sign = "-" if bracket or (before + after + last).strip("+") else ""
    found = {}
    for mark, pattern in _BODIES.items():
        if pattern.fullmatch(body):
            plain = sign + re.sub(rf"[^\d{mark}eE+-]", "", body).replace(mark, ".")
            found[mark] = f"{Decimal(plain).scaleb(-2):f}" if unit == "%" else plain
    return found
