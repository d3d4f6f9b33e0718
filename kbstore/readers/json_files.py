"""JSON and JSON Lines. Numbers are kept as they were typed, as they are in CSV."""

import json
from collections.abc import Iterator
from typing import Any

from ..learners.support.errors import InputError
from ..learners.tables.table import Table
from . import limits
from .grid import row_namer
from .label_lists import flattened_tasks
from .python_data import BATCH_ROWS, records_table
from .request import ReadRequest
from .sources import Source


def _dict_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise KeyError(key)
            seen.add(key)
    return record


_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: "" if name == "NaN" else name,
    object_pairs_hook=_dict_without_repeats,
)


def read_json(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of JSON Lines or of a JSON array. The content decides which it is, not the file name."""
    lines = source.head()
    while not any(map(str.strip, lines)) and len(more := source.head(len(lines) + 1)) > len(lines) < 100:
        lines = more
    first = next(filter(None, map(str.strip, lines)), "")
    by_line = first.startswith('"') or (first.startswith("{") and first.endswith("}")) or not first
    return _read_lines(source, request) if by_line else _read_document(source, request)


def _read_lines(source: Source, request: ReadRequest) -> Iterator[Table]:
    for block in source.blocks():
        numbered = [(number, line) for number, line in block.numbered() if line and not line.isspace()]
        cases = [_parse_line(line, source, number) for number, line in numbered]
        if len(cases) == 1 and block.line == 1 and (inner := _wrapped_records(cases[0], request)):
            yield from _batches(inner, source, request)
        elif cases:
            yield records_table(cases, source.name, row_namer([number for number, _ in numbered]), request)


def _read_document(source: Source, request: ReadRequest) -> Iterator[Table]:
    text, at, cases = source.text(), 0, []
    while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
        value, at = _parse_value(text, at, source, 1)
        cases += value if isinstance(value, list) else _wrapped_records(value, request) or [value]
    return _batches(cases, source, request)


def _batches(cases: list[Any], source: Source, request: ReadRequest) -> Iterator[Table]:
    cases = flattened_tasks(cases, request)
    for start in range(0, len(cases), BATCH_ROWS):
        batch = cases[start : start + BATCH_ROWS]
        yield records_table(batch, source.name, row_namer(range(start + 1, start + 1 + len(batch)), "record"), request)


def _wrapped_records(value: Any, request: ReadRequest) -> list[Any] | None:
    """Return the records in a value such as `{"data": [{...}, {...}]}`, or None if the value is itself a row."""
    if not isinstance(value, dict) or request.known_names.intersection(value):
        return None
    lists = [each for each in value.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
    return lists[0] if len(lists) == 1 else None


def _parse_line(line: str, source: Source, number: int) -> Any:
    line = line.strip()
    value, end = _parse_value(line, 0, source, number)
    if end < len(line):
        raise InputError(f"{source.at(number)} is not JSON Lines: there is more after its first value.")
    return value


def _parse_value(text: str, at: int, source: Source, line: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        where = f"{source.at(line + error.lineno - 1)}, column {error.colno}"
        raise InputError(f"{where} is not JSON: {error.msg.removesuffix(' at')}.") from None
    except KeyError as error:
        where = source.name if "\n" in text else source.at(line)
        raise InputError(f"{where} has a record with two columns named {error}. Rename one.") from None
    except RecursionError:
        limits.check_nesting(limits.MAX_NESTING + 1, source.at(line))
        raise
