"""Weka's ARFF, dense and sparse. As in Weka, commas and spaces both separate values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..learners.support.errors import InputError, counted, suggest
from ..learners.tables.column import Cells
from ..learners.tables.dates import DAY_FIRST, MONTH_FIRST
from ..learners.tables.table import Kind, Table, columns_of
from ..learners.tables.values import fold, number
from . import limits
from .grid import check_names, row_namer
from .request import ReadRequest
from .sources import Block, Source
from .sparse import dense_columns, first_row_with_repeat

# A comment, a quoted value, a bare value, or else a brace or a quote that is left open.
_TOKEN = re.compile(r"""%.*|'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[^\s,{}%'"]+|[{}]|['"].*""")
_CLOSED = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_SPECIAL = re.compile(r"""[%'"{}]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_TYPES = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "date"}
QUESTION_MARK = "'?'"
_MEKA_LABELS = re.compile(r":.{0,200}?-C (-?\d{1,9})")


class Attribute(NamedTuple):
    """One `@attribute` line."""

    name: str
    type: str
    values: dict[str, None]
    """Those of a nominal attribute, in order."""
    day_order: str = ""
    """What the pattern of a date attribute says, where it starts with the day or the month."""

    @property
    def sparse_default(self) -> str:
        """What a sparse row means by leaving it out: zero, which for a nominal attribute is its first value."""
        return "0" if self.type == "numeric" else next(iter(self.values), "")


def read_arff(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows in batches, with the kinds that the header declares."""
    blocks = source.blocks()
    relation, attributes, rest = _read_header(blocks, source)
    check_names([each.name for each in attributes], source.name)
    label = None if request.schema or request.roles.label else _choose_label(relation, attributes, source, request)
    kinds: dict[str, Kind] = {each.name: "nominal" for each in attributes if each.type == "nominal"}
    kinds |= {each.name: "numeric" for each in attributes if each.type == "numeric"}
    orders = {each.name: each.day_order for each in attributes if each.day_order}
    sparse_rows = 0
    for block in chain([rest], blocks):
        rows, lines = _tokens(block, source)
        if not rows:
            continue
        if any(row[0] == "{" for row in rows):
            sparse_rows += len(rows)
            limits.check_dense_size(len(rows) if request.schema else sparse_rows, len(attributes), source.name)
            columns = _sparse_columns(rows, lines, attributes, source)
        else:
            for row, line in zip(rows, lines, strict=True):
                _check_width(row, len(attributes), source, line)
            columns = [cells.map(_value) for cells in columns_of(rows, len(attributes))]
        named = {each.name: cells for each, cells in zip(attributes, columns, strict=True)}
        table = Table(named, len(rows), source.name, row_namer(lines), kinds=kinds, label=label, day_orders=orders)
        for attribute in attributes:
            _check_values(table, attribute)
        yield _with_question_marks(table, request)


def _split(line: str, source: Source, at: int) -> list[str]:
    tokens: list[str] = _TOKEN.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    if tokens and tokens[-1][0] in "'\"" and not _CLOSED.fullmatch(tokens[-1]):
        raise InputError(f"{source.at(at)} opens a quote that it does not close.")
    return tokens


def _unquoted(token: str) -> str:
    if token[:1] not in ("'", '"'):
        return token
    text = token[1:-1]
    return (re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text) if "\\" in text else text).strip()


def _value(token: str) -> str:
    """Return the value of a token. A quoted `?` keeps its quotes, to tell it from a bare one, which is missing."""
    value = _unquoted(token)
    return QUESTION_MARK if value == "?" != token else value


def _with_question_marks(table: Table, request: ReadRequest) -> Table:
    """Return the table with a quoted `?` as the class `?` in the label column."""
    quoted = [name for name, cells in table.columns.items() if cells.may_hold(QUESTION_MARK)]
    columns = dict(table.columns)
    if not request.reading.question_mark_can_be_class:
        return table.having(columns | {name: _replaced(columns[name], {QUESTION_MARK: "?"}) for name in quoted})
    label = request.label(columns, table.label)
    if label not in columns:
        return table
    columns[label] = _replaced(columns[label], {QUESTION_MARK: "?", "?": ""})
    return replace(table, columns=columns, no_label=frozenset({""}))


def _replaced(cells: Cells, changes: dict[str, str]) -> Cells:
    return cells.map(lambda value: changes.get(value, value))


def _read_header(blocks: Iterator[Block], source: Source) -> tuple[str, list[Attribute], Block]:
    """Return the relation's name, the attributes, and what is left of the block in which the data starts."""
    relation, attributes = "", list[Attribute]()
    for block in blocks:
        for at, line in block.numbered():
            keyword, *rest = _split(line, source, at) or [""]
            match keyword.lower():
                case "":
                    pass
                case "@relation":
                    relation = " ".join(map(_unquoted, rest))
                case "@attribute":
                    attributes.append(_parse_attribute(rest, source.at(at)))
                    limits.check_columns(len(attributes), source.name)
                case "@data" if attributes:
                    return relation, attributes, block.after(at + 1)
                case _:
                    raise InputError(f"{source.at(at)} has {keyword[:40]!r} where ARFF has @attribute or @data.")
    raise InputError(f"{source.name} has no rows: it is empty, or has no @data line.")


def _parse_attribute(tokens: list[str], where: str) -> Attribute:
    name, kind, *rest = tokens if len(tokens) >= 2 else ["", ""]
    if kind == "{" and rest[-1:] == ["}"]:
        return Attribute(_unquoted(name), "nominal", dict.fromkeys(map(_value, rest[:-1])))
    if kind.lower() in _TYPES:
        pattern = _unquoted(rest[0]) if rest else ""
        day_order = {"d": DAY_FIRST, "M": MONTH_FIRST}.get(pattern[:1], "")
        return Attribute(_unquoted(name), _TYPES[kind.lower()], {}, day_order)
    raise InputError(f"{where} must give a name and then numeric, string, date or {{a,b}}; kb reads no other type.")


def _choose_label(relation: str, attributes: list[Attribute], source: Source, request: ReadRequest) -> str | None:
    """Return the label column when the user names none. Raises `InputError` for a file with several labels a row.

    MEKA gives the number of labels in the relation's name, and Mulan lists them in an XML file.
    """
    meka = int(found[1]) if (found := _MEKA_LABELS.search(relation[:10_000])) else 0
    binary = [each for each in attributes if list(each.values) == ["0", "1"]]
    named = sum(fold(each.name).startswith(("class", "label")) for each in binary[-2:])
    mulan = source.path and source.path.with_name(re.sub(r"(-train|-test)?\.arff.*", "", source.path.name) + ".xml")
    if abs(meka) > 1 or (attributes[-2:] == binary[-2:] and (named == 2 or (mulan and mulan.is_file()))):
        raise InputError(
            f"{source.name} is a multi-label file, and kb cannot tell which columns are its labels. "
            "Name each of them with --label. To learn just one, leave the others out with --ignore."
        )
    by_name = {each.name: each for each in attributes}
    label = attributes[0] if meka == 1 else by_name[request.label(by_name) or ""]
    if label.type in ("numeric", "date"):
        raise InputError(
            f"{source.name} has no class to learn: its attribute {label.name!r} is a "
            f"{'date' if label.type == 'date' else 'number'}. Name the label with --label."
        )
    return label.name


def _tokens(block: Block, source: Source) -> tuple[list[list[str]], list[int]]:
    plain = not _SPECIAL.search(block.text)
    rows, lines = [], []
    for at, line in block.numbered():
        if row := line.replace(",", " ").split() if plain else _split(line, source, at):
            if len(row) > 3 and row[-3] == "{" and row[-1] == "}":
                if number(row[-2]) != 1:
                    raise InputError(f"{source.at(at)} has the weight {row[-2]}, but kb counts each row once.")
                del row[-3:]
            rows.append(row)
            lines.append(at)
    return rows, lines


def _check_width(row: list[str], width: int, source: Source, line: int) -> None:
    if len(row) != width:
        raise InputError(
            f"{source.at(line)} has {counted(len(row), 'value')} for {counted(width, 'attribute')}. "
            "Write ? for a missing value, and put quotes round one that holds a space or a comma."
        )


def _sparse_columns(
    rows: list[list[str]], lines: list[int], attributes: list[Attribute], source: Source
) -> list[Cells]:
    numbers = {str(position): position for position in range(len(attributes))}
    sizes, columns, values = [], list[int](), list[str]()
    for row, line in zip(rows, lines, strict=True):
        if row[0] != "{":
            _check_width(row, len(attributes), source, line)
            columns += range(len(row))
            values += row
        elif row[-1] != "}" or len(row) % 2:
            raise InputError(f"{source.at(line)} is not a sparse row, which is {{index value, index value}}.")
        else:
            try:
                columns += map(numbers.__getitem__, row[1:-1:2])
            except KeyError as error:
                raise InputError(
                    f"{source.at(line)} has the index {error}, but the attributes go from 0 to {len(attributes) - 1}."
                ) from None
            values += row[2:-1:2]
        sizes.append(len(row) // 2 - 1 if row[0] == "{" else len(row))
    positions = np.array(columns, np.int64)
    if (twice := first_row_with_repeat(sizes, positions)) is not None:
        raise InputError(f"{source.at(lines[twice])} gives the same index twice.")
    return dense_columns(sizes, positions, Cells.of(values).map(_value), [each.sparse_default for each in attributes])


def _check_values(table: Table, attribute: Attribute) -> None:
    cells = table.columns[attribute.name]
    for value in cells.values if attribute.type == "nominal" else ():
        if value not in attribute.values and value != "?" and cells.holds(value).any():
            raise InputError(
                f"{table.where(cells.first(value))} has {value!r}, which the attribute {attribute.name!r} does not "
                f"declare.{suggest(value, attribute.values)}"
            )
