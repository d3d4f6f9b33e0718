"""The formats, and which of them a file is in. To add one, write its reader and give it a line in `FORMATS`."""

import importlib
import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..learners.support.errors import InputError, UsageError, suggest
from ..learners.tables.table import Table
from ..learners.tables.values import fold
from .delimited import SEPARATORS, split
from .request import ReadRequest
from .sources import NAMES_SUFFIXES, Source
from .texts import FASTTEXT_LABEL

log = logging.getLogger("kbstore")


class Format(NamedTuple):
    """`module.function(source, request)` yields the rows in batches. A module is imported when it is needed."""

    module: str
    function: str
    suffixes: tuple[str, ...] = ()


FORMATS = {
    "csv": Format("delimited", "read_csv", (".csv", ".tsv", ".tab", ".psv")),
    "tsv": Format("delimited", "read_tsv"),
    "json": Format("json_files", "read_json", (".json",)),
    "jsonl": Format("json_files", "read_json", (".jsonl", ".ndjson")),
    "lines": Format("texts", "read_lines"),
    "parquet": Format("arrow", "read_parquet", (".parquet", ".pq")),
    "feather": Format("arrow", "read_feather", (".feather", ".arrow", ".ipc")),
    "xlsx": Format("xlsx", "read_xlsx", (".xlsx", ".xlsm")),
    "arff": Format("arff", "read_arff", (".arff",)),
    "c45": Format("c45", "read_c45", NAMES_SUFFIXES),
    "columns": Format("delimited", "read_columns"),
    "libsvm": Format("sparse", "read_libsvm", (".libsvm", ".svm", ".svmlight")),
    "fasttext": Format("texts", "read_fasttext", (".fasttext",)),
    "rasa": Format("rasa", "read_rasa", (".yml", ".yaml")),
}
_FORMAT_ALIASES = {"text": "lines", "txt": "lines", "c4.5": "c45", "yaml": "rasa", "yml": "rasa", "svmlight": "libsvm"}
_MAGIC_BYTES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_JSON = re.compile(r'\{\s*(?:"|\}|$)|\[\s*(?:\{|\]$|$|".*[",\]]$)')
_LIBSVM = re.compile(r"(?:[^\s:]+\s+)?(?:qid:\d+\s+)?(?:\d+:[\d.eE+-]+(?:\s+|$))++(?:#.*)?")


def batches(source: Source, request: ReadRequest, name: str | None) -> Iterator[Table]:
    """Yield the rows of a source in batches. With no format `name`, its suffix or its first lines decide."""
    name = _FORMAT_ALIASES.get(name.lower(), name.lower()) if name else _detect_format(source, request)
    if name not in FORMATS:
        raise UsageError(f"There is no input format {name!r}.{suggest(name, FORMATS)}")
    module, function, _ = FORMATS[name]
    tables: Iterator[Table] = getattr(importlib.import_module(f".{module}", __package__), function)(source, request)
    return tables


def _detect_format(source: Source, request: ReadRequest) -> str:
    if source.magic() == b"\xd0\xcf\x11\xe0" or source.suffix in (".ods", ".xlsb", ".numbers", ".zip"):
        raise InputError(f"{source.name} is an archive, or a workbook that kb does not read. Save it as xlsx or CSV.")
    if source.magic() in _MAGIC_BYTES:
        return _MAGIC_BYTES[source.magic()]
    for name, each in FORMATS.items():
        if source.suffix in each.suffixes:
            return name
    if source.path and source.suffix in (".data", ".test"):
        from .c45 import has_names

        if has_names(source):
            return "c45"
    return _detect_by_content([line.strip()[:10_000] for line in source.head()], request)


def _detect_by_content(lines: list[str], request: ReadRequest) -> str:
    non_empty = [line for line in lines if line]
    first = non_empty[0] if non_empty else ""
    uncommented = [line for line in non_empty if not line.startswith(("%", "#"))][:20]
    if _JSON.match(first):
        return "json"
    if uncommented and uncommented[0].lower().startswith("@relation"):
        return "arff"
    if FASTTEXT_LABEL.search(first):
        return "fasttext"
    if uncommented and re.match(r'nlu:$|version: *"?\d', uncommented[0]) and "nlu:" in non_empty:
        return "rasa"
    expects_text = request.only_input and request.schema and request.schema.kinds[request.only_input] != "set"
    if (
        not expects_text
        and any(map(_LIBSVM.fullmatch, uncommented))
        and all(_LIBSVM.fullmatch(f"{each} 0:0") or "#" in each for each in uncommented)
    ):
        return "libsvm"
    if request.only_input:
        if request.header is None and fold(first) == fold(request.only_input):
            log.warning(
                "The first line, %r, is read as a header and gets no answer. If it is a case, pass --no-header.", first
            )
        return "csv" if request.header or (request.header is None and _is_header(first, request)) else "lines"
    if uncommented and not request.header and all(line.endswith(".") and "," in line for line in uncommented):
        return "c45"
    return "csv"


def _is_header(line: str, request: ReadRequest) -> bool:
    """Whether a first line is the header of a table rather than a sentence, such as `help, text`."""
    for separator in SEPARATORS:
        cells = [fold(cell.strip()) for cell in split(line, separator)]
        known_names = request.known_names.intersection(cells)
        if cells == [fold(request.only_input or "")] or len(known_names) > 1:
            return True
        if known_names and len(cells) > 1 and f"{separator} " not in line:
            return True
    return False
