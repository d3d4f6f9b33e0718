"""A table for people to read, as aligned text or as HTML."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from .printable import printable
from .templating import templates_of

_NUMBER = re.compile(r"[-+−]?[\d.,]*%?")


@dataclass(frozen=True)
class TextTable:
    """Rows of cells under a header. None is an empty cell, and a column of numbers is aligned to the right.

    >>> print(*TextTable(["class", "rows"], [["yes", 9], ["no", 1250]]).lines(), sep="\\n")
    class  rows
    yes       9
    no     1250
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    total: int | None = None
    """How many rows there are in all, where `rows` holds only the first of them."""
    is_matrix: bool = False
    """Whether every column after the first is aligned as numbers are, whatever it holds."""

    @property
    def heading(self) -> str:
        """The title, and how many rows are shown if those are not all."""
        if self.total is not None and len(self.rows) < self.total:
            return f"{self.title} ({len(self.rows):,} of {self.total:,})"
        return self.title

    def lines(self, *, with_header: bool = True) -> list[str]:
        """Return the table as text for a terminal, with control characters written as escapes."""
        rows = [self.header, *self.rows] if with_header else self.rows
        if not rows:
            return []
        texts = [["" if cell is None else printable(cell) for cell in row] for row in rows]
        widths = [max(map(display_width, column)) for column in zip(*texts, strict=True)]
        right_aligned = self._right_aligned()
        lines = []
        for row in texts:
            cells = []
            for text, width, right in zip(row, widths, right_aligned, strict=True):
                padding = " " * (width - display_width(text))
                cells.append(padding + text if right else text + padding)
            lines.append("  ".join(cells).rstrip())
        return lines

    def html(self, *, with_caption: bool = False) -> str:
        """Return the table as HTML. Cells are escaped, except those that a template has rendered."""
        template = templates_of(__package__).get_template("table.html")
        caption = self.heading if with_caption else ""
        return template.render(table=self, caption=caption, right_aligned=self._right_aligned())

    def __html__(self) -> str:
        """Let a template write `{{ table }}`."""
        return self.html()

    def _right_aligned(self) -> list[bool]:
        columns = range(len(self.header))
        if self.is_matrix:
            return [column > 0 for column in columns]
        return [
            all(row[column] is None or _NUMBER.fullmatch(str(row[column])) for row in self.rows) for column in columns
        ]


def display_width(text: str) -> int:
    """Return how many columns of a terminal a text takes: two for a wide character, and none for a combining one.

    >>> display_width("電気"), display_width("e\\N{COMBINING ACUTE ACCENT}")
    (4, 1)
    """
    if text.isascii():
        return len(text)
    width = 0
    for character in unicodedata.normalize("NFC", text):
        if unicodedata.category(character) not in ("Mn", "Me", "Cf"):
            width += 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
    return width
