"""CSV with any usual separator, and columns with spaces between them.

The `csv` module defines what a file means. Large blocks are read in bulk, where that is sure to give the same cells.
"""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from ..learners.support.errors import InputError
from ..learners.tables.table import Table
from ..learners.tables.values import fold
from . import limits
from .grid import Grid
from .header import MAX_TITLE_ROWS, may_start_with_data
from .request import ReadRequest
from .sources import Block, Source

SEPARATORS = "\t;,|"
"""In the order that breaks a tie: a comma or a bar is more often part of a cell than a tab or a semicolon is."""
SPACES = " "
SNIFFED_RECORDS = 50
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 50_000
_BLANK_LINES = re.compile(r"(?:[ \t,;|]*+\n)*+")
SMALL_BLOCK, SMALL_FILE = 20_000, 500_000
"""Arrow does not pay for a block with fewer characters than the first, nor its import for a file below the second."""


def read_csv(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of a file whose separator is detected from its first records."""
    return _read(source, request, detect_separator(source, request))


def read_tsv(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of a file with tabs between its cells."""
    return _read(source, request, "\t")


def read_columns(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of TiMBL's column format, which has no header and no quoting."""
    return _read(source, replace(request, header=bool(request.header)), SPACES)


def split(line: str, separator: str) -> list[str]:
    """Return the cells of a single line."""
    if separator == SPACES:
        return line.split()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def detect_separator(source: Source, request: ReadRequest) -> str:
    """Return the separator that reveals known column names, or else that gives most records the same width."""
    lines = source.head()
    while not request.only_input and len(lines) < MAX_TITLE_ROWS and not _go_beyond_titles(lines, request):
        if len(more := source.head(len(lines) + 1)) == len(lines):
            break
        lines = more
    if lines and lines[0][:4].lower() == "sep=" and len(lines[0]) == 5 and lines[0][4] in SEPARATORS:
        return lines[0][4]
    lines = [line[:100_000] for line in lines if line.strip()]

    def score(separator: str) -> tuple[int, float, int]:
        rows = _records(lines, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        if not widths or (separator == SPACES and share < 0.9):
            return 0, 0, 0
        first = next(row for row in rows if len(row) > 1)
        names = request.known_names.intersection(fold(cell.strip()) for cell in first)
        stray_quotes = sum(cell.count('"') for row in rows for cell in row)
        return len(names) if widths.total() > len(rows) / 2 else 0, share, -stray_quotes

    default = "\t" if source.suffix in (".tsv", ".tab") else ","
    if request.only_input and lines and fold(lines[0].strip(' "')) == fold(request.only_input):
        return "\t" if request.schema and request.schema.named("numeric") else default  # A lone 1,5 is one number.
    spaces = "" if source.suffix in (".csv", ".tsv") or request.only_input else SPACES
    scores = {separator: score(separator) for separator in SEPARATORS + spaces}
    best = max(scores, key=scores.__getitem__)
    return best if any(scores[best]) else default


def _records(lines: list[str], separator: str) -> list[list[str]]:
    """Return the first records that end within `lines`. A quoted cell may span several."""
    if separator == SPACES:
        return [line.split() for line in lines[:SNIFFED_RECORDS]]
    reader = csv.reader((line + "\n" for line in [*lines, ""]), delimiter=separator, skipinitialspace=True)
    records: list[list[str]] = []
    with suppress(csv.Error):
        for record in islice(reader, SNIFFED_RECORDS):
            if reader.line_num <= len(lines):
                records.append(record)
    return records


def _go_beyond_titles(lines: list[str], request: ReadRequest) -> bool:
    """Whether the lines that have arrived go beyond any title."""
    separators = SEPARATORS + SPACES if may_start_with_data(request) else SEPARATORS
    return any(sum(map(bool, split(line, each))) > 1 for line in lines for each in separators)


def _read(source: Source, request: ReadRequest, separator: str) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    grid, characters_read = None, 0
    rest = Block("", 1)  # A quoted cell that the last block left open.
    for block in source.blocks():
        characters_read += len(block.text)
        block = Block(rest.text + block.text, rest.line) if rest.text else block
        limits.check(len(rest.text), limits.MAX_LINE_CHARACTERS, "characters in a row", source.at(rest.line))
        if grid is None:
            if not (request.only_input and request.header is False):
                block = block.after(block.line + _BLANK_LINES.match(block.text)[0].count("\n"))  # type: ignore[index]
            top = Block(block.text[: block.text.find("\n", SAMPLE_CHARACTERS) + 1 or None], block.line)
            sample, lines, rest = _parse_rows(top, separator, source, SAMPLE_ROWS)
            if len(sample) < MAX_TITLE_ROWS:  # The rows are long.
                sample, lines, rest = _parse_rows(block, separator, source, MAX_TITLE_ROWS)
            if not any(map(str.strip, chain.from_iterable(sample))):
                rest = block if rest.text else rest
                continue
            grid = Grid(sample, source.name, request, separator)
            block = block.after([*lines, rest.line][grid.start])
        table, rest = parse_in_bulk(block, grid, separator, characters_read), Block("", 0)
        if table is None:
            rows, lines, rest = _parse_rows(block, separator, source)
            table = grid.of_rows(rows, lines)
        yield replace(table, no_label=frozenset({""})) if separator == SPACES else table
    if rest.text.strip():
        raise InputError(f"{source.at(rest.line)} opens a quote that is never closed.")


def parse_in_bulk(block: Block, grid: Grid, separator: str, characters_read: int) -> Table | None:
    """Return the block's rows parsed by Arrow, or None if that could be wrong or would be slower."""
    if (
        separator == SPACES
        or len(block.text) < SMALL_BLOCK
        or (characters_read < SMALL_FILE and "pyarrow" not in sys.modules)
    ):
        return None
    from .bulk_csv import parse_csv

    columns = parse_csv(block.text, separator, grid.width, grid.number_columns if characters_read >= SMALL_FILE else {})
    return grid.of_columns(columns, range(block.line, block.line + len(columns[0]))) if columns else None


def _parse_rows(
    block: Block, separator: str, source: Source, max_rows: int | None = None
) -> tuple[list[list[str]], Sequence[int], Block]:
    """Return the complete rows of a block, the line that each starts on, and what is left over."""
    if separator == SPACES or '"' not in block.text:
        *lines, rest = block.text.split("\n", max_rows or -1)
        cut, end = None if separator == SPACES else separator, block.line + len(lines)
        return [line.split(cut) if line else [] for line in lines], range(block.line, end), Block(rest, end)
    lines = io.StringIO(block.text).readlines()
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    rows, starts, done = [], [], 0
    try:
        for row in islice(reader, max_rows):
            if reader.line_num > len(lines):  # It ran into the extra line, so its quote is still open.
                break
            if reader.line_num > done + 1:  # A stray quote must not swallow the rows below it.
                next(csv.reader(lines[done : reader.line_num], reader.dialect, strict=True))
                tabs = {line.count("\t") for line in lines[done : reader.line_num]}
                if separator == "\t" and len(row) > 1 and tabs == {len(row) - 1}:
                    raise csv.Error("Each of its lines is a whole row.")
            rows.append(row)
            starts.append(block.line + done)
            done = reader.line_num
    except csv.Error as error:
        where = source.at(block.line + done)
        if "field limit" in str(error):
            limit = limits.MAX_CELL_CHARACTERS
            limits.check(limit + 1, limit, "characters in a cell", where, "Is a quote left open?")
        raise InputError(
            f'{where} opens a quote that is not properly closed. In a quoted cell, write " as "".'
        ) from None
    return rows, starts, Block("".join(lines[done:]), block.line + done)
