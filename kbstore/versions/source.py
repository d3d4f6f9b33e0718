"""Working out where a version's data came from: its name, its size and a digest."""

import hashlib
import os
import re
from collections.abc import Collection
from functools import cache

import numpy as np

from ..learners.columns.schema import Schema
from ..learners.encoding.same_case import combined
from ..learners.support.arrays import Words
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.table import Table

_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^\s']*(?=@)")
_PASSWORD_SETTING = re.compile(r"(?i)((?:password|passwd|pwd)\s*=\s*)(?:''.*?''|'[^']*'|\"[^\"]*\"|[^\s'&;]+)")


def name_of(data: object, query: str | None, table: Table) -> str:
    """Return the query, or the names of the files, or else what messages call the `table` that was read."""
    if query is not None:
        return query
    if isinstance(data, list | tuple) and len(data) > 1 and isinstance(data[0], str | os.PathLike):
        return ", ".join(map(str, data))
    return table.source


def without_passwords(text: str) -> str:
    """Return a query or a file's name with any password replaced, such as one for a foreign database.

    >>> without_passwords("SELECT * FROM dblink('host=a password=b', 'x'), dblink('postgresql://me:b@a/c', 'x')")
    "SELECT * FROM dblink('host=a password=***', 'x'), dblink('postgresql://me:***@a/c', 'x')"
    """
    return _PASSWORD_SETTING.sub(r"\1***", _URL_PASSWORD.sub(r"\1***", text))


def digest_of(table: Table, schema: Schema, ignored: Collection[str] = ()) -> str:
    """Return a SHA-256 digest of the columns that were not `ignored`, whatever the order of the rows and columns."""
    names = [name for name in table.columns if name not in ignored]
    numeric = {name for name in schema.named("numeric") if not schema.columns[name].durations}
    columns = [_hashes(table.columns[name], is_numeric=name in numeric) for name in names]
    return hashlib.sha256(np.sort(combined(names, columns)).astype("<u8").tobytes()).hexdigest()


def _hashes(cells: Cells, *, is_numeric: bool) -> Words:
    """Hash a number by its value, since one reader gives it as text and another as a number."""
    if not is_numeric:
        return cells.hashes()
    numbers = cells.per_row if isinstance(cells, NumberCells) else cells.numbers[cells.codes]
    return np.where(np.isnan(numbers), np.inf, numbers).view(np.uint64)


@cache
def kb_version() -> str:
    from importlib.metadata import version

    return version("kbstore")
