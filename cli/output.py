"""Printing. Users' text stays text: it can neither steer a terminal nor become a spreadsheet formula."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from kbstore.learners.support.json_values import to_json
from kbstore.learners.support.printable import CONTROL, printable
from kbstore.learners.support.text_table import TextTable
from kbstore.learners.tables.values import escape_formula

_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False)
_NEEDS_QUOTES = re.compile('[,;"\t\r\n]')
PROGRESS_INTERVAL_SECONDS = 1.0
WIDEST_CASE = 48


def cell(value: object, *, line_breaks: bool = False) -> str:
    """Return a value as text that no spreadsheet runs: a formula gets an apostrophe in front, and a number does not.

    Control characters are escaped, except for line ends and tabs if `line_breaks`.
    """
    text = "" if value is None else str(value)
    if line_breaks:
        text = CONTROL.sub(lambda found: found[0] if found[0] in "\t\r\n" else printable(found[0]), text)
    else:
        text = printable(text)
    return escape_formula(text)


def csv_cell(value: object, *, line_breaks: bool = False) -> str:
    """Return a `cell` as it stands in a line of CSV. Spreadsheets in many countries split at semicolons too.

    >>> print(csv_cell("=1+1"), csv_cell(-5), csv_cell("off;=1+1;"), csv_cell('5" nail'))
    '=1+1 -5 "off;=1+1;" "5"" nail"
    """
    text = cell(value, line_breaks=line_breaks)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_line(values: Iterable[object], *, line_breaks: bool = False) -> str:
    """Return a line of CSV, with its line end. One empty cell is quoted, since readers skip an empty line."""
    return (",".join(csv_cell(value, line_breaks=line_breaks) for value in values) or '""') + "\n"


def show(*lines: object) -> None:
    """Print lines of a result."""
    for line in lines:
        print(printable(line))


def say(message: str) -> None:
    """Print a message on standard error."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def as_json(value: Any) -> str:
    """Return plain JSON values as one line, with no character that could steer a terminal."""
    text = _JSON.encode(value)
    return text if text.isprintable() else CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def show_json(*values: Any) -> None:
    """Print each result, or plain value, as a line of JSON."""
    for value in values:
        print(as_json(to_json(value)))


def show_result(result: Any, *lines: object, json: bool) -> None:
    """Print a result as JSON, or else its `lines` for people."""
    if json:
        show_json(result)
    else:
        show(*lines)


def show_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on a terminal, and CSV in a pipe."""
    if sys.stdout.isatty():
        show_table(header, rows)
        return
    sys.stdout.write(csv_line(header))
    sys.stdout.writelines(map(csv_line, rows))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, with_header: bool = True) -> None:
    """Print aligned columns, with those that hold numbers flush right."""
    show(*TextTable(header, list(rows)).lines(with_header=with_header))


class LogPrinter(logging.Handler):
    """Prints the library's log on standard error, with progress at most once a second, so quick work is silent."""

    def __init__(self) -> None:
        super().__init__()
        self.last_progress = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            say(f"Warning: {message}")
        elif record.name != "kbstore.progress":
            say(message)
        elif time.monotonic() - self.last_progress > PROGRESS_INTERVAL_SECONDS:
            self.last_progress = time.monotonic()
            say(message)
