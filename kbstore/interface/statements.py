"""What can be told from the text of an SQL template. The database, not this, keeps a query from writing."""

import re
from typing import NamedTuple

from ..learners.language.document import Entry

_INERT = (
    r"""(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`|--[^\r\n]*|/\*.*?\*/|(?<![\w$])\$(\w*)\$.*?\$\1\$"""
)
"""Strings, quoted names and comments."""
_PIECE = re.compile(rf"{_INERT}|(?<![:\w]):(?P<slot>\w+)(?P<cast>(?=::))?|(?P<end>;)", re.DOTALL)
_READS = re.compile(r"[\s(]*(select|with|values|table)\b", re.IGNORECASE)
_WRITES = re.compile(r"\b(insert|update|delete|into)\b", re.IGNORECASE)
_OWN_TRANSACTION = re.compile(r"\s*(begin|start|commit|end|rollback|set|pragma|attach|vacuum)\b", re.IGNORECASE)


class Statement(NamedTuple):
    sql: str
    """As the interface file has it."""
    template: str
    """For SQLAlchemy, which would take a colon in a string for a slot, and misread `:day::date`."""
    slots: frozenset[str]
    writes: bool
    verb: str


def statement(entry: Entry) -> Statement:
    """The one SQL statement at a place in the interface file."""
    sql = entry.text()
    code = _PIECE.sub(lambda found: found["end"] or (" ? " if found["slot"] else " "), sql).strip().removesuffix(";")
    if ";" in code or not code.strip():
        entry.refuse("must be exactly one SQL statement.")
    if _OWN_TRANSACTION.match(code):
        entry.refuse("must be a query or a change of data. kb begins and ends the transaction.")
    slots = frozenset(found["slot"] for found in _PIECE.finditer(sql) if found["slot"])
    writes = not _READS.match(code) or bool(_WRITES.search(code))
    return Statement(sql, _PIECE.sub(_escaped, sql), slots, writes, code.split()[0].lower())


def _escaped(found: re.Match[str]) -> str:
    if found["slot"]:
        return found[0] if found["cast"] is None else f"({found[0]})"
    return "" if found["end"] else found[0].replace(":", r"\:")
