"""Excel workbooks. A cell is the value that Excel last calculated, whatever format it is shown in."""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..learners.support.errors import InputError, listing
from ..learners.tables.table import Table, columns_of
from ..learners.tables.values import fold, spell
from . import limits
from .delimited import SAMPLE_ROWS
from .grid import Grid
from .header import MAX_TITLE_ROWS
from .request import ReadRequest
from .sources import CHUNK_SIZE, Source

log = logging.getLogger("kbstore")
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*+(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^<>]*+>\s*<(?:\w+:)?v>(\d{1,9})<""")
_LONG_TEXT_BYTES = 1000
_BYTES_PER_CELL = 32


def read_xlsx(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the table on one sheet of a workbook."""
    file = source.binary()
    try:
        _check_size(file, source.name)
        file.seek(0)
        rows = _chosen_sheet(CalamineWorkbook.from_filelike(file), source, request)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{source.name} is not a sound xlsx workbook: {error}.") from None
    grid = Grid([list(map(spell, row)) for row in rows[:SAMPLE_ROWS]], source.name, request, None)
    extra_columns = len(rows[0]) - grid.width
    body, numbers = rows[grid.start :], range(grid.start + 1, len(rows) + 1)
    if extra_columns:
        table = grid.of_rows([list(map(spell, row)) for row in body], numbers)
    else:
        table = grid.of_columns(columns_of(body, grid.width), numbers)
    yield table


def _chosen_sheet(book: Any, source: Source, request: ReadRequest) -> list[list[Any]]:
    """Return the rows of the first visible sheet with known column names, or else of the first with a table."""
    sheets = {}
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
            if sheet.height and sheet.width:
                sheets[each.name] = sheet
    if not sheets:
        raise InputError(f"{source.name} is empty.")

    def score(name: str) -> tuple[bool, bool]:
        sheet = sheets[name]
        cells = (cell for row in sheet.to_python(nrows=MAX_TITLE_ROWS) for cell in row if isinstance(cell, str))
        table = sheet.height > 1 and (sheet.width > 1 or request.only_input is not None)
        return table, not request.known_names.isdisjoint(fold(cell.strip()) for cell in cells)

    name = max(sheets, key=score)
    if len(sheets) > 1:
        log.warning("%s: the sheet %r is read, and not %s.", source.name, name, listing(sorted(sheets.keys() - {name})))
    sheet = sheets[name]
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # A cell merged downwards is in each of its rows.
        if top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    first = sheet.start[1]
    return [row[first:] for row in rows] if first else rows


def _check_size(file: Any, name: str) -> None:
    """Measure what calamine would allocate: the whole rectangle of a sheet, and a shared text for each use."""
    packed = file.seek(0, 2)
    with zipfile.ZipFile(file) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), packed, name)
        long_texts: dict[bytes, int] = {}
        for part in archive.infolist():
            if part.filename.lower().endswith("sharedstrings.xml"):
                texts = re.split(rb"<(?:\w+:)?si\b", archive.read(part))[1:]
                long_texts = {b"%d" % at: len(text) for at, text in enumerate(texts) if len(text) > _LONG_TEXT_BYTES}
        size = 0
        for part in archive.infolist():
            letters, bottom = set[bytes](), 0
            with archive.open(part) as xml:
                tail = b""
                while chunk := xml.read(CHUNK_SIZE):
                    chunk, tail = tail + chunk, chunk[-200:]
                    if cells := _FILLED_CELL.findall(chunk):
                        columns, rows = zip(*cells, strict=True)
                        letters.update(columns)
                        bottom = max(bottom, *map(int, set(rows)))
                    if long_texts:
                        size += sum(long_texts.get(index, 0) for index in _SHARED_TEXT.findall(chunk))
            size += _BYTES_PER_CELL * bottom * max(map(_column_number, letters), default=0)
            limits.check_unpacked(size, packed, f"{name}, with its empty and repeated cells,")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))
