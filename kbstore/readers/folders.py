"""A folder of texts: a file for each text, in a subfolder for each class."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..learners.support.errors import InputError, counted
from ..learners.tables.column import Cells
from ..learners.tables.table import Table
from .request import ReadRequest
from .sources import opened

log = logging.getLogger("kbstore")
TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".eml", ".html", ".htm")
BATCH_FILES = 1000


def read_folder(folder: Path, request: ReadRequest, encoding: str | None) -> Iterator[Table]:
    """Yield the columns `file`, `text` and `class`, in order of path. A file outside any subfolder has no class.

    Raises `InputError` if the folder holds no texts, or if it is to be trained on and has none in a subfolder.
    """
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = sorted(path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts))
    texts = [path for path in visible if path.suffix.lower() in TEXT_SUFFIXES or path.suffix[1:].isdigit()]
    if not any(request.schema or len(path.parts) > 1 for path in texts):
        raise InputError(
            f"{folder} is a folder with no subfolders of text files. Give it one for each class, or name its files."
        )
    if others := sorted(set(visible) - set(texts)):
        log.warning("%s: skipped %s of other types, such as %r.", folder, counted(len(others), "file"), str(others[0]))
    remaining = iter(texts)
    while batch := list(islice(remaining, BATCH_FILES)):
        yield _table(folder, batch, request, encoding)


def _table(folder: Path, paths: list[Path], request: ReadRequest, encoding: str | None) -> Table:
    texts = []
    for path in paths:
        with opened(folder / path, encoding) as source:
            texts.append(source.text().strip())
    names = [path.as_posix() for path in paths]
    columns = {
        "file": Cells.of(names),
        request.only_input or "text": Cells.of(texts),
        "class": Cells.of(path.parts[0].strip() if len(path.parts) > 1 else "" for path in paths),
    }
    unused = {} if request.only_input == "file" else {"file": "the file's name"}
    return Table(columns, len(paths), str(folder), lambda row: f"file {names[row]}", label="class", unused=unused)
