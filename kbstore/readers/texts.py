"""Plain lines of text, and fastText's labelled lines."""

import re
from collections.abc import Iterator
from functools import partial

from ..learners.tables.column import Cells
from ..learners.tables.table import BARE, Table
from .grid import row_namer
from .label_lists import labels_as_cell
from .request import ReadRequest
from .sources import Source

FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)")


def read_lines(source: Source, _: ReadRequest) -> Iterator[Table]:
    """Yield each line as a case, even an empty one, so that the answers line up with the input."""
    for block in source.blocks():
        cells = Cells.of(map(str.strip, block.lines()))
        yield Table({BARE: cells}, len(cells), source.name, row_namer(range(block.line, block.line + len(cells))))


def labelled_texts(
    texts: list[str], labels: list[str], lines: list[int], source: Source, request: ReadRequest
) -> Table:
    """Return the table of a format that holds just texts and labels. It fits any model of one column."""
    columns = {request.only_input or "text": Cells.of(texts), "class": Cells.of(labels)}
    return Table(columns, len(texts), source.name, row_namer(lines), label="class")


def read_fasttext(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield fastText's lines as texts and labels."""
    for block in source.blocks():
        texts, labels, lines = [], [], []
        for number, line in block.numbered():
            if not line.strip():
                continue
            parts = FASTTEXT_LABEL.split(line)
            found = set(parts[1::2])
            texts.append(" ".join(filter(None, map(str.strip, parts[::2]))))
            if len(found) > 1:
                labels.append(labels_as_cell(found, request, partial(source.at, number)))
            else:
                labels.append(found.pop() if found else "")
            lines.append(number)
        yield labelled_texts(texts, labels, lines, source, request)
