"""C4.5's `.data` or `.test` file, with its `.names` file or, as TiMBL takes it, without.

In both, `|` starts a comment, a backslash escapes the next character, and an entry may end in a period.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..learners.columns.names import LABEL_NAMES
from ..learners.support.errors import InputError, suggest
from ..learners.tables.table import Kind, Table
from .delimited import parse_in_bulk
from .grid import Grid, check_names
from .request import ReadRequest
from .sources import COMPRESSIONS, NAMES_SUFFIXES, Block, Source, opened

log = logging.getLogger("kbstore")
_ESCAPED = re.compile(r"\\([,:|.\\?])")
_FINAL_PERIOD = re.compile(r"\.(?<!,\.)[ \t]*\n")
_ATTRIBUTE = re.compile(r"[^:]+:(?:.*,|.*\S\.$|\s*(?:continuous|ignore|discrete))")
# While a line is split, each escaped character is replaced by a code point that Unicode keeps for internal use.
_PLACEHOLDERS = {mark: chr(0xFDD0 + at) for at, mark in enumerate(",:|.\\?")}
_FROM_PLACEHOLDERS = str.maketrans({placeholder: mark for mark, placeholder in _PLACEHOLDERS.items()})
_KINDS: dict[str, Kind | None] = {"continuous": "numeric", "date": None, "time": None, "timestamp": None}


NOT_APPLICABLE = "N/A"
"""C5.0's value for an attribute that does not apply to a case. Any attribute may have it."""
_WEIGHT = "case weight"
_SELECTIONS = ("attributes excluded", "attributes included")


@dataclass
class NamesFile:
    """What a names file declares."""

    columns: list[str] = field(default_factory=list)
    label: str = ""
    kinds: dict[str, Kind] = field(default_factory=dict)
    values: dict[str, set[str]] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)
    unused: dict[str, str] = field(default_factory=dict)


def has_names(source: Source) -> bool:
    """Whether a names file describes this data. Many `.names` files are only prose for people."""
    path = _names_path(source)
    try:
        return path is not None and bool(_read_names(path, source.encoding))
    except InputError as error:
        log.warning("%s So %s is read without it.", error, source.name)
        return False


def read_c45(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of a data file, given either it or its names file."""
    if source.path and source.suffix in NAMES_SUFFIXES:
        names = _parse_names(source)
        with opened(
            _sibling(source.path, ".data", ".data.gz") or source.path.with_suffix(".data"), source.encoding
        ) as data:
            yield from _read_data(data, names, request)
    else:
        path = _names_path(source)
        yield from _read_data(source, _read_names(path, source.encoding) if path else None, request)


def _names_path(source: Source) -> Path | None:
    if source.path is None:
        return None
    path = source.path.with_suffix("") if source.path.suffix in COMPRESSIONS else source.path
    return _sibling(path, *NAMES_SUFFIXES)


def _sibling(path: Path, *suffixes: str) -> Path | None:
    """Return the file with the same stem and one of the suffixes, if there is one."""
    return next(filter(Path.is_file, map(path.with_suffix, [*suffixes, *map(str.upper, suffixes)])), None)


def _read_names(path: Path, encoding: str | None) -> NamesFile:
    with opened(path, encoding) as source:
        return _parse_names(source)


def _hide_escapes(text: str) -> str:
    return _ESCAPED.sub(lambda match: _PLACEHOLDERS[match[1]], text)


def _restore_escapes(text: str) -> str:
    return " ".join(text.translate(_FROM_PLACEHOLDERS).split())


def _entries(source: Source) -> list[str]:
    """Return the entries of a names file, each on one line and without comments."""
    pieces: list[list[str]] = []
    ended = True
    for block in source.blocks():
        for line in block.lines():
            line = _hide_escapes(line).partition("|")[0].strip()
            if line.startswith(";") or not line:
                ended = ended or not (pieces and pieces[-1][-1].endswith((",", ":")))
                continue
            for part in re.split(r"(?<=\.)\s+(?=[^:.]{1,200}:)", line):
                if ended or ":" in part:
                    pieces.append([part])
                else:
                    pieces[-1].append(part)
                ended = part.endswith(".")
    return list(map(" ".join, pieces))


def _parse_names(source: Source) -> NamesFile:
    """The class list is the last entry before the first attribute, so prose may come before it."""
    entries = _entries(source)
    first = len(entries)
    while first and ":" in entries[first - 1]:
        first -= 1
    prose = any(":" in entry for entry in entries[: first - 1]) or not all(map(_ATTRIBUTE.match, entries[first:]))
    if prose or not 0 < first < len(entries):
        raise InputError(f"{source.name} is not a C4.5 names file, which lists the classes and then `name: values.`")
    names, selections = NamesFile(), {}
    for entry in entries[first:]:
        name, _, listed = entry.removesuffix(".").partition(":")
        name, values = (
            _restore_escapes(name),
            [_restore_escapes(value) for value in listed.strip().removeprefix("[ordered]").split(",")],
        )
        if listed.startswith("="):
            raise InputError(f"{source.name} defines {name!r} by a formula, which kb does not work out.")
        if name in _SELECTIONS:
            selections[name] = values
        else:
            _declare(names, name, values)
    classes = [_restore_escapes(value) for value in entries[first - 1].removesuffix(".").split(",")]
    if len(classes) == 1 and classes[0] in names.columns:  # C5.0 names the attribute that is the class.
        names.label = classes[0]
    elif len(classes) == 1:
        raise InputError(f"{source.name} is not a C4.5 names file, which lists two classes or more.")
    else:
        names.label = next((name for name in LABEL_NAMES if name not in names.columns), "class label")
        names.columns.append(names.label)
        names.values[names.label] = set(classes)
    included = {*selections.get("attributes included", names.columns)} - {*selections.get("attributes excluded", ())}
    names.unused |= {name: "the names file excludes it" for name in names.columns if name not in included}
    names.unused.pop(names.label, None)
    check_names(names.columns, source.name)
    return names


def _declare(names: NamesFile, name: str, values: list[str]) -> None:
    names.columns.append(name)
    if name == _WEIGHT:
        names.unused[name] = "it weighs the rows, and kb counts each row once"
    if values in (["ignore"], ["label"]):
        names.ignored.add(name)
    elif kind := _KINDS.get(values[0], "nominal") if len(values) == 1 else "nominal":
        names.kinds[name] = kind
        if kind == "nominal" and not re.fullmatch(r"discrete(?: \d+)?", values[0]):
            names.values[name] = set(values)


def _read_data(source: Source, names: NamesFile | None, request: ReadRequest) -> Iterator[Table]:
    grid, characters_read = None, 0
    if names:
        grid = Grid([names.columns], source.name, ReadRequest(None, request.roles, header=True), ",")
        grid.has_header = False
    for text, line in source.blocks():
        characters_read += len(text)
        # Without a names file, bars and backslashes are plain characters, as in TiMBL. Only a first line may be a
        # comment, as in some UCI files.
        text = re.sub(r"\|.*", "", _hide_escapes(text)) if names else re.sub(r"\A\|[^,\n]*\n", "\n", text)
        block = Block(_FINAL_PERIOD.sub("\n", text), line)
        if grid is None and block.text.isspace():
            continue
        grid = grid or Grid(
            _split(block.text.lstrip().split("\n", 200)[:-1]), source.name, replace(request, header=False), ","
        )
        table = None if '"' in text else parse_in_bulk(block, grid, ",", characters_read)
        if table is None:
            rows = _split(block.lines())
            table = grid.of_rows(rows, range(line, line + len(rows)))
        yield _apply_names_file(table, names) if names else table


def _split(lines: list[str]) -> list[list[str]]:
    return [line.split(",") if line else [] for line in lines]


def _apply_names_file(table: Table, names: NamesFile) -> Table:
    columns = {name: cells.map(_restore_escapes) for name, cells in table.columns.items() if name not in names.ignored}
    for name, declared in names.values.items():
        if undeclared := columns[name].occurring - declared - {"?", "", NOT_APPLICABLE}:
            value = min(undeclared)
            raise InputError(
                f"{table.where(columns[name].first(value))} has {value!r}, which the names file does not list for "
                f"{name!r}.{suggest(value, sorted(declared))}"
            )
    return replace(table, columns=columns, kinds=names.kinds, label=names.label, unused=names.unused)
