"""What a command's SQL does, as far as its text shows. It is the database that keeps a query from writing."""

import re
from dataclasses import dataclass

from ..databases import sql_text
from ..learners.language.interface_yaml import Entry
from ..learners.support.derived import derived

_SLOT = re.compile(r"(?<![:\w]):\w+")
_READS = re.compile(r"[\s(]*(select|with|values|table)\b", re.IGNORECASE)
_WRITES = re.compile(r"\b(insert|update|delete|into)\b", re.IGNORECASE)
_TABLE = re.compile(r"\b(?:from|join|update|into)\s+(?:\w+\.)?(\w+)", re.IGNORECASE)
_CRITERION = re.compile(
    r"(\w+)\s*(?:[<>]=?|=|\bbetween\b|\bin\b|\bi?like\b)[\s(]*:\w|\border\s+by\s+(?:\w+\.)?(\w+)(?=[^;]*\blimit\b)",
    re.IGNORECASE,
)
_RANGE = re.compile(
    r"\bbetween\s+:(\w+)\s+and\s+:(\w+)|([\w.]+)\s*>=?\s*:(\w+)\s+and\s+\3\s*<=?\s*:(\w+)", re.IGNORECASE
)
_SUMMARISES = re.compile(r"\b(?:limit|fetch|group|except|(?:count|sum|avg|min|max)\s*\()", re.IGNORECASE)
_ROW_COUNT = re.compile(r"\b(?:limit|fetch\s+(?:first|next))[\s(]+(?:coalesce\s*\(\s*)?:(\w+)", re.IGNORECASE)


@dataclass(frozen=True)
class SqlTemplate:
    sql: str
    """As the interface file has it."""
    template: str
    """Escaped for `sqlalchemy.text`."""
    code: str
    """Without strings, quoted names and comments."""
    slots: frozenset[str]

    @derived
    def verb(self) -> str:
        return self.code.split()[0].lower()

    @derived
    def writes(self) -> bool:
        return not _READS.match(self.code) or bool(_WRITES.search(_SLOT.sub("?", self.code)))

    @derived
    def tables(self) -> list[str]:
        return _TABLE.findall(self.code)

    @derived
    def criteria(self) -> list[str]:
        """The columns that are compared with a slot, and the one that orders a query with a LIMIT."""
        return [compared or ordering for compared, ordering in _CRITERION.findall(self.code)]

    @derived
    def ranges(self) -> list[tuple[str, ...]]:
        """The pairs of slots that are a lower and an upper bound."""
        return [found[:2] if found[0] else found[3:] for found in _RANGE.findall(self.code)]

    @derived
    def row_counts(self) -> list[str]:
        """The slots that say how many rows to give."""
        return _ROW_COUNT.findall(self.code)

    @derived
    def aggregates(self) -> set[str]:
        """`count` or `sum`, if the result is one such figure and not a group of them."""
        selected, *rest = re.split(r"\bfrom\b", self.code.lower(), maxsplit=1)
        return set() if re.search(r"\bgroup\b", "".join(rest)) else set(re.findall(r"\b(count|sum)\s*\(", selected))

    @derived
    def fixed_conditions(self) -> list[str]:
        """The parts of the WHERE clause that hold no slot, such as `status = 'open'`."""
        conditions = re.split(r"\b(?:where|and|or|having)\b", self.sql, flags=re.IGNORECASE)[1:]
        return [condition for condition in conditions if not _SLOT.search(condition)]

    @derived
    def is_plain(self) -> bool:
        """Whether it only lists the rows that its slots pick, with no filter, ranking or sum of its own."""
        return not (self.writes or self.fixed_conditions or _SUMMARISES.search(self.code))

    @derived
    def has_one_bound(self) -> bool:
        """Whether it has an inequality and no range."""
        return not self.ranges and bool(re.search("[<>]|!=", self.code))

    def has_literal(self, text: str) -> bool:
        """Whether a value is written into the statement itself."""
        return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", self.sql, re.IGNORECASE))


def statement(entry: Entry) -> SqlTemplate:
    """Parse an entry of the interface file, which must be one SQL statement."""
    sql = entry.text()
    if problem := sql_text.why_not_runnable(sql):
        entry.refuse(problem)
    return SqlTemplate(
        sql=sql,
        template=sql_text.escaped_for_sqlalchemy(sql),
        code=sql_text.without_strings_and_comments(sql),
        slots=sql_text.parameter_names(sql),
    )
