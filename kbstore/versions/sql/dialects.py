"""What differs between the databases that an export is tested on.

A `cell` here is the name of a value of any type, and a `text` is SQL for a text. No method's SQL fails on any value.
"""

import math
import string
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import ClassVar

from ...learners.expression import InexpressibleError
from ...learners.support.errors import UsageError, listing, suggest
from ...learners.tables.table import Kind
from ...learners.tables.values import EXACT_INTEGERS

DOUBLE = "DOUBLE PRECISION"
INFINITY = 1e308
"""Stands for an infinite number, which the databases spell differently."""
MAX_NAME_BYTES = 63
"""PostgreSQL reads only this many bytes of a name."""
ALL_ROWS = 2**62
SPACES = " \t\n\r\u00a0\u3000"
"""The characters that are trimmed from a cell."""
NUMERAL = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?"
INFINITE_DATES = {"infinity": "9999-12-31", "-infinity": "0001-01-01"}
INFINITE_TIMESTAMPS = INFINITE_DATES | {"infinity": "9999-12-31 23:59:59"}
"""What Python's drivers, and so kb, make of them."""
COMMENT_MARKS = ("/*", "*/", "\n", "\r")
"""What could end a comment early, or make it last too long."""
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def string_literal(value: str) -> str:
    """Return a string literal. Raises `InexpressibleError` for characters that SQL text cannot hold."""
    return _quoted(value, "'")


def literal_list(values: Iterable[str]) -> str:
    """Return sorted string literals in brackets, to follow `IN`."""
    return f"({', '.join(map(string_literal, sorted(values)))})"


class Dialect(ABC):
    """The SQL of one database. The methods that are not abstract give what most databases take."""

    name: ClassVar[str]
    name_quote: ClassVar[str] = '"'
    fence: ClassVar[str] = f" LIMIT {ALL_ROWS} OFFSET 0"
    """Ends a step. It keeps a planner from copying each value's expression to every place that uses it."""

    def quoted(self, name: str) -> str:
        """Return the name of a column or a table, quoted."""
        return _quoted(name, self.name_quote)

    def column(self, name: str) -> str:
        """Return a column of the surrounding query. It is an error if that has no such column."""
        return self.quoted(name)

    def name_as_read(self, name: str) -> bytes:
        """Return what the database keeps of a name. It cannot tell apart columns that agree in this."""
        return name.translate(_ASCII_LOWER).encode()

    def check_names(self, names: Collection[str]) -> None:
        """Raise `InexpressibleError` if the database cannot tell two of the columns apart."""
        seen: dict[bytes, str] = {}
        for name in names:
            if (other := seen.setdefault(self.name_as_read(name), name)) != name:
                raise InexpressibleError(
                    f"In {self.name} SQL, the columns {listing([other, name])} have the same name. Rename one."
                )

    def constant(self, value: float) -> str:
        """Return a finite number to compute with."""
        return repr(value)

    def threshold(self, value: float) -> str:
        """Return a number that the database reads to the last bit."""
        return self.constant(max(-INFINITY, min(value, INFINITY)))

    def quotient(self, dividend: str, divisor: int) -> str:
        """Return the division of a whole number that is not negative, without the remainder."""
        return f"({dividend}) / {divisor}"

    def greatest_or_least(self, function: str, values: Sequence[str]) -> str:
        """Return the `greatest` or the `least` of some numbers."""
        return f"{function.upper()}({', '.join(values)})"

    def lower(self, text: str) -> str:
        """Return a text with A to Z in lower case, and no other change."""
        return f"LOWER({text})"

    @abstractmethod
    def text(self, cell: str, kind: Kind) -> str:
        """Return the trimmed text that kb would read, whatever the column's collation and the session's settings.

        It is empty for NULL. It is NULL for a type that Python spells in another way than the database does.
        """

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Return whether a whole text fits a glob pattern, in which any `.` or `+` is in square brackets."""

    @abstractmethod
    def is_numeral(self, text: str) -> str:
        """Return whether a text is a `NUMERAL`."""

    @abstractmethod
    def number(self, cell: str, text: str, thresholds: Collection[float]) -> str:
        """Return the number of a cell whose text is a numeral, or NULL if it is out of range.

        `thresholds` are the numbers that it will be compared with.
        """


class SQLiteDialect(Dialect):
    """SQLite takes a name in double quotes for a string if there is no such column, so this one uses backticks."""

    name = "sqlite"
    name_quote = "`"

    def threshold(self, value: float) -> str:
        """A number that SQLite might misread is written as a whole number and powers of two, which are exact."""
        value = max(-INFINITY, min(value, INFINITY))
        if _sqlite_reads_exactly(value):
            return repr(value)
        fraction, exponent = math.frexp(value)
        operator, shift = ("/", 53 - exponent) if exponent < 53 else ("*", exponent - 53)
        powers = [2**62] * (shift // 62) + [2 ** (shift % 62)]
        scaled = "".join(f" {operator} {power}" for power in powers)
        return f"CAST({int(fraction * 2**53)} AS {DOUBLE}){scaled}"

    def greatest_or_least(self, function: str, values: Sequence[str]) -> str:
        rows = ", ".join(f"({value})" for value in values)
        aggregate = "MAX" if function == "greatest" else "MIN"
        return f"(WITH kb_values(kb_value) AS (VALUES {rows}) SELECT {aggregate}(kb_value) FROM kb_values)"

    def text(self, cell: str, kind: Kind) -> str:
        whole, spaces = f"CAST({cell} AS INTEGER)", ", ".join(str(ord(space)) for space in SPACES)
        is_whole = f"{cell} = {whole} AND ABS({cell}) < {EXACT_INTEGERS}"
        # A cast drops a fraction's last digits, and QUOTE does not. SQLite reads 9e999 as infinity.
        # A date's text only shows its form, so it must not have the exponent that QUOTE may write.
        exact = "" if kind == "date" else f"WHEN ABS({cell}) < 9e999 THEN QUOTE({cell}) "
        real = f"CASE WHEN {is_whole} THEN {whole} || '' {exact}ELSE {cell} || '' END"
        return (
            f"CASE TYPEOF({cell}) WHEN 'null' THEN '' WHEN 'real' THEN {real} WHEN 'blob' THEN NULL "
            f"ELSE CASE INSTR({cell}, CHAR(0)) WHEN 0 THEN TRIM({cell}, CHAR({spaces})) END END"
        )

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} GLOB '{pattern}'"

    def is_numeral(self, text: str) -> str:
        """To compare a text with a number, SQLite converts it only if all of it is a numeral."""
        return f"CAST({text} AS NUMERIC) = {text}"

    def number(self, cell: str, text: str, thresholds: Collection[float]) -> str:
        value = f"CAST({text} AS REAL)"
        misread = [each for each in sorted(thresholds) if math.isfinite(each) and not _sqlite_reads_exactly(each)]
        at_thresholds = "".join(
            f"WHEN {value} = CAST('{each!r}' AS REAL) THEN {self.threshold(each)} " for each in misread
        )
        return (
            f"CASE WHEN TYPEOF({cell}) = 'real' THEN {cell} {at_thresholds}WHEN ABS({value}) < 9e999 THEN {value} END"
        )


class PostgreSQLDialect(Dialect):
    """PostgreSQL reads decimals exactly, and its quoted names are case-sensitive."""

    name = "postgresql"
    FIRST_USER_TYPE = 16384
    """The types from this id on are enums and those of extensions, which a driver hands to kb as their text."""

    def name_as_read(self, name: str) -> bytes:
        return name.encode()[:MAX_NAME_BYTES]

    def text(self, cell: str, kind: Kind) -> str:
        text = f'CAST({cell} AS TEXT) COLLATE "C"'
        iso = f"TO_JSON({cell}) #>> '{{}}'"  # Unlike a cast, JSON does not follow DateStyle.
        spaces = "".join(f"\\u{ord(space):04x}" for space in SPACES)
        trimmed = f"TRIM({text}, E'{spaces}')"
        by_types = {
            "text,varchar,bpchar,name,bool,int2,int4,int8,numeric,uuid": trimmed,
            "float4,float8": _replaced(text, {"NaN": "", "Infinity": "inf", "-Infinity": "-inf"}),
        }
        if kind == "nominal":
            by_types |= {"money": trimmed, "date": _replaced(iso, INFINITE_DATES)}
            by_types["timestamp,timestamptz,time,timetz"] = _as_python_spells(f"REPLACE({iso}, 'T', ' ')")
        elif kind == "numeric":
            by_types["money"] = f"CAST(CAST(CAST({text} AS MONEY) AS NUMERIC) AS TEXT)"
        elif kind == "date":
            by_types["date"] = _replaced(iso, INFINITE_DATES)
            by_types["timestamp,timestamptz"] = _replaced(iso, INFINITE_TIMESTAMPS)
        else:
            by_types["time,timetz,interval"] = text
        its_type = f"PG_TYPEOF(COALESCE({cell}, NULL))"  # COALESCE turns a domain into its base type.
        branches = [
            f"WHEN {its_type} = ANY(CAST('{{{types}}}' AS REGTYPE[])) THEN {sql}" for types, sql in by_types.items()
        ]
        branches.append(f"WHEN CAST({its_type} AS OID) >= {self.FIRST_USER_TYPE} THEN {trimmed}")
        return f"CASE WHEN {text} IS NULL THEN '' {' '.join(branches)} END"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '^{pattern.replace('*', '.*')}$'"

    def is_numeral(self, text: str) -> str:
        return f"{text} ~ '^{NUMERAL}$'"

    def number(self, cell: str, text: str, thresholds: Collection[float]) -> str:
        """A cast raises an error beyond its type's range, so the wider NUMERIC is tried first where that may be."""
        size, value = f"ABS(CAST({text} AS NUMERIC))", f"CAST({text} AS {DOUBLE})"
        return (
            f"CASE WHEN LENGTH({text}) < 200 AND {text} !~ '[eE].*[0-9][0-9][0-9]' THEN {value} "
            f"WHEN LENGTH({text}) > 1000 OR {text} ~ '[eE].*[0-9][0-9][0-9][0-9]' THEN NULL "
            f"WHEN {size} BETWEEN 5e-324 AND 1.7976931348623157e308 THEN {value} END"
        )


class StandardDialect(SQLiteDialect):
    """One file for SQLite and PostgreSQL. They share no way to read a cell safely, so it holds the SQL of each."""

    name = "standard"
    name_quote = '"'
    _sqlite, _postgresql = SQLiteDialect(), PostgreSQLDialect()

    def column(self, name: str) -> str:
        if any(mark in name for mark in COMMENT_MARKS):
            return self.quoted(name)
        return _either(self._sqlite.column(name), self._postgresql.column(name))

    def name_as_read(self, name: str) -> bytes:
        return super().name_as_read(name)[:MAX_NAME_BYTES]

    def text(self, cell: str, kind: Kind) -> str:
        return _either(super().text(cell, kind), self._postgresql.text(cell, kind))

    def matches(self, text: str, pattern: str) -> str:
        return _either(super().matches(text, pattern), self._postgresql.matches(text, pattern))

    def is_numeral(self, text: str) -> str:
        return _either(super().is_numeral(text), self._postgresql.is_numeral(text))

    def number(self, cell: str, text: str, thresholds: Collection[float]) -> str:
        return _either(super().number(cell, text, thresholds), self._postgresql.number(cell, text, thresholds))


class DuckDBDialect(Dialect):
    """In DuckDB, `/` gives a fraction, and a literal with no exponent is a decimal of limited precision."""

    name = "duckdb"
    fence = ""

    def constant(self, value: float) -> str:
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def quotient(self, dividend: str, divisor: int) -> str:
        return f"({dividend}) // {divisor}"

    def lower(self, text: str) -> str:
        return f"TRANSLATE({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"

    def text(self, cell: str, kind: Kind) -> str:
        text = f"DECODE(ENCODE(CAST({cell} AS TEXT)))"  # The way through bytes drops the column's collation.
        trimmed = f"TRIM({text}, {' || '.join(f'CHR({ord(space)})' for space in SPACES)})"
        by_types = {
            "VARCHAR|BOOLEAN|U?[A-Z]*INT|U?INTEGER|UUID|(DECIMAL|ENUM)[(].*[)]": trimmed,
            "FLOAT|DOUBLE": f"REGEXP_REPLACE({text}, '[.]0$|-?nan', '')",
            "DATE": _replaced(text, INFINITE_DATES),
        }
        if kind == "date":
            by_types["TIMESTAMP[A-Z_ ]*"] = _replaced(text, INFINITE_TIMESTAMPS)
        elif kind == "nominal":
            by_types["TIME[A-Z_ ]*"] = _as_python_spells(text)
        elif kind == "time":
            by_types["TIME|TIME WITH TIME ZONE|INTERVAL"] = text
        branches = [f"WHEN REGEXP_FULL_MATCH(TYPEOF({cell}), '{types}') THEN {sql}" for types, sql in by_types.items()]
        return f"CASE WHEN {cell} IS NULL THEN '' {' '.join(branches)} END COLLATE C"

    def matches(self, text: str, pattern: str) -> str:
        return f"REGEXP_FULL_MATCH({text}, '{pattern.replace('*', '.*')}', 's')"

    def is_numeral(self, text: str) -> str:
        return f"REGEXP_FULL_MATCH({text}, '{NUMERAL}')"

    def number(self, cell: str, text: str, thresholds: Collection[float]) -> str:
        return f"CASE WHEN ISFINITE(TRY_CAST({text} AS DOUBLE)) THEN TRY_CAST({text} AS DOUBLE) END"


DIALECTS: dict[str, Dialect] = {
    dialect.name: dialect for dialect in (StandardDialect(), SQLiteDialect(), PostgreSQLDialect(), DuckDBDialect())
}


def dialect_named(name: str | None) -> Dialect:
    """Return a dialect; for None, the standard one. Raises `UsageError` for an unknown name."""
    wanted = StandardDialect.name if name is None else name.lower()
    wanted = {"postgres": PostgreSQLDialect.name, "ansi": StandardDialect.name}.get(wanted, wanted)
    if wanted not in DIALECTS:
        raise UsageError(
            f"There is no SQL dialect {name!r}. kb writes only what it is tested on.{suggest('', DIALECTS)}"
        )
    return DIALECTS[wanted]


def _either(sqlite: str, postgresql: str) -> str:
    """Return SQL of which each database reads its own part, and takes the other for a comment.

    PostgreSQL nests comments, so its comment lasts to the second `*/`. SQLite's ends at the first, and it then skips
    what follows `--`. So neither part may hold any of `COMMENT_MARKS`.
    """
    return f"(/* SQLite /* */ {sqlite} -- PostgreSQL */ {postgresql}\n    )"


def _sqlite_reads_exactly(value: float) -> bool:
    """SQLite rounds a decimal twice. That is harmless up to four places, since 5⁴ fits in the first's 11 spare bits."""
    return abs(value) < 1e11 and Decimal(repr(value)) == round(Decimal(repr(value)), 4)


def _as_python_spells(moment: str) -> str:
    """Return the ISO text of a timestamp or a time as `spell` writes it. It is NULL with a fraction of a second."""
    two = "[0-9][0-9]"
    whole_seconds = f"^({two}{two}-{two}-{two} )?([01][0-9]|2[0-3]):{two}:{two}"
    return (
        f"CASE WHEN {moment} ~ '{whole_seconds}$' THEN REPLACE({moment}, ' 00:00:00', '') "
        f"WHEN {moment} ~ '{whole_seconds}[+-]{two}$' THEN {moment} || ':00' "
        f"WHEN {moment} ~ '{whole_seconds}[+-]{two}:{two}$' THEN {moment} END"
    )


def _replaced(text: str, replacements: dict[str, str]) -> str:
    branches = " ".join(f"WHEN '{old}' THEN '{new}'" for old, new in replacements.items())
    return f"CASE {text} {branches} ELSE {text} END"


def _quoted(value: str, quote: str) -> str:
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in value):
        raise InexpressibleError(f"SQL cannot hold the characters of {value!r}.")
    return quote + value.replace(quote, 2 * quote) + quote
