"""What differs between the databases that an export is tested on."""

import math
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import ClassVar

from ...learners.expression import InexpressibleError
from ...learners.support.errors import UsageError, listing, suggest

DOUBLE = "DOUBLE PRECISION"
INFINITY = 1e308
"""Stands for an infinite number, which the databases spell differently."""
MAX_NAME_BYTES = 63
"""PostgreSQL reads only this many bytes of a name."""
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def string_literal(value: str) -> str:
    """Return a string literal. Raises `InexpressibleError` for characters that SQL text cannot hold."""
    return _quoted(value, "'")


def ascii_lower(value: str) -> str:
    """Return what SQLite's LOWER does."""
    return value.translate(_ASCII_LOWER)


class Dialect:
    """SQL that SQLite and PostgreSQL both run, with equal results."""

    name: ClassVar[str] = "standard"
    name_quote: ClassVar[str] = '"'
    spaces: ClassVar[str] = "' \t\n\r\u00a0\u3000'"
    """The characters that are trimmed from a cell."""

    def column(self, name: str) -> str:
        """Return a column's name, quoted."""
        return _quoted(name, self.name_quote)

    def name_as_read(self, name: str) -> bytes:
        """Return what the database keeps of a name. It cannot tell apart columns that agree in this."""
        return ascii_lower(name).encode()[:MAX_NAME_BYTES]

    def check_names(self, names: Collection[str]) -> None:
        """Raise `InexpressibleError` if the database cannot tell two of the columns apart."""
        seen: dict[bytes, str] = {}
        for name in names:
            if (other := seen.setdefault(self.name_as_read(name), name)) != name:
                raise InexpressibleError(
                    f"In {self.name} SQL, the columns {listing([other, name])} have the same name. Rename one."
                )

    def threshold(self, value: float) -> str:
        """Return a number that the database reads to the last bit.

        SQLite rounds a decimal twice. That is harmless up to four places, since 5⁴ fits in the 11 spare bits of the
        first rounding. A longer one is written as a whole number and powers of two, which are exact.
        """
        value = max(-INFINITY, min(value, INFINITY))
        if abs(value) < 1e11 and Decimal(repr(value)) == round(Decimal(repr(value)), 4):
            return repr(value)
        fraction, exponent = math.frexp(value)
        operator, shift = ("/", 53 - exponent) if exponent < 53 else ("*", exponent - 53)
        powers = [2**62] * (shift // 62) + [2 ** (shift % 62)]
        scaled = "".join(f" {operator} {power}" for power in powers)
        return f"CAST({int(fraction * 2**53)} AS {DOUBLE}){scaled} /* {value!r} */"

    def number_in(self, cell: str, as_text: str) -> str:
        """Return the number in a cell, given the cell itself and its text.

        SQLite's text of a number drops digits. PostgreSQL's is exact, and better than widening a REAL. Only in
        SQLite is REAL the same as DOUBLE PRECISION.
        """
        is_sqlite = f"CAST(0.1 AS REAL) = CAST(0.1 AS {DOUBLE})"
        return f"CASE WHEN {is_sqlite} THEN CAST({cell} AS {DOUBLE}) ELSE CAST({as_text} AS {DOUBLE}) END"

    def greatest_or_least(self, function: str, values: Sequence[str]) -> str:
        """Return the `greatest` or the `least` of some numbers."""
        rows = ", ".join(f"({value})" for value in values)
        aggregate = "MAX" if function == "greatest" else "MIN"
        return f"(WITH kb_values(kb_value) AS (VALUES {rows}) SELECT {aggregate}(kb_value) FROM kb_values)"


class SQLiteDialect(Dialect):
    """SQLite takes a name in double quotes for a string if there is no such column, so this one uses backticks."""

    name = "sqlite"
    name_quote = "`"
    spaces = "CHAR(32, 9, 10, 13, 160, 12288)"

    def name_as_read(self, name: str) -> bytes:
        return ascii_lower(name).encode()

    def number_in(self, cell: str, as_text: str) -> str:
        return f"CAST({cell} AS {DOUBLE})"


class PostgreSQLDialect(Dialect):
    """PostgreSQL reads decimals exactly, and its quoted names are case-sensitive."""

    name = "postgresql"
    spaces = r"E' \t\n\r\u00a0\u3000'"

    def name_as_read(self, name: str) -> bytes:
        return name.encode()[:MAX_NAME_BYTES]

    def threshold(self, value: float) -> str:
        return repr(max(-INFINITY, min(value, INFINITY)))

    def number_in(self, cell: str, as_text: str) -> str:
        return f"CAST({as_text} AS {DOUBLE})"

    def greatest_or_least(self, function: str, values: Sequence[str]) -> str:
        return f"{function.upper()}({', '.join(values)})"


DIALECTS = {dialect.name: dialect for dialect in (Dialect, SQLiteDialect, PostgreSQLDialect)}


def dialect_named(name: str | None) -> Dialect:
    """Return a dialect; for None, the standard one. Raises `UsageError` for an unknown name."""
    wanted = Dialect.name if name is None else name.lower()
    wanted = {"postgres": PostgreSQLDialect.name, "ansi": Dialect.name}.get(wanted, wanted)
    if wanted not in DIALECTS:
        raise UsageError(
            f"There is no SQL dialect {name!r}. kb writes only what it is tested on.{suggest('', DIALECTS)}"
        )
    return DIALECTS[wanted]()


def _quoted(value: str, quote: str) -> str:
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in value):
        raise InexpressibleError(f"SQL cannot hold the characters of {value!r}.")
    return quote + value.replace(quote, 2 * quote) + quote
