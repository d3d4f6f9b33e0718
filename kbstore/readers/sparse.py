"""LIBSVM and SVMlight files, and the step from sparse rows to columns, which sparse ARFF uses too.

A LIBSVM line is `label index:value ...`, where an index that is left out has the value 0. If every value is 0 or 1, the
rows become one set column, `features`. Otherwise each index is a numeric column.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from ..learners.support.arrays import Ints
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells
from ..learners.tables.label_sets import cell_of
from ..learners.tables.table import Kind, Table, without_unused_values
from ..learners.tables.values import number, spell
from . import limits
from .grid import row_namer
from .request import ReadRequest
from .sources import Block, Source

SET, LABEL = "features", "class"


def read_libsvm(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows: in batches for a model, and as one table for training."""
    # Training sees the whole file at once, since its last line may hold the first value that is not 0 or 1.
    groups = ([block] for block in source.blocks()) if request.schema else [source.blocks()]
    for blocks in groups:
        rows = _SparseLines(source, iter(blocks))
        if rows.lines:
            yield rows.table(request)


class _SparseLines:
    """The lines of a file. Each distinct `index:value` is parsed once."""

    def __init__(self, source: Source, blocks: Iterator[Block]) -> None:
        self.source = source
        self.labels: list[str] = []
        self.lines: list[int] = []
        self.sizes: list[int] = []
        self.pairs = Cells.of(chain.from_iterable(self._split(blocks)))
        indices, self.values = [], []
        for pair in self.pairs.values:
            index, colon, value = pair.partition(":")
            if not (colon and index.isascii() and index.isdigit() and number(value) is not None):
                raise InputError(f"{self._where(pair)} has {pair[:40]!r} where LIBSVM has index:number.")
            index = index.lstrip("0")[:12] or "0"
            if int(index) > limits.MAX_FEATURES:
                advice = "Number the features from 1."
                limits.check(int(index), limits.MAX_FEATURES, "features", self._where(pair), advice)
            indices.append(int(index))
            self.values.append(value)
        self.indices = np.array(indices, np.int64)[self.pairs.codes]
        if (row := first_row_with_repeat(self.sizes, self.indices)) is not None:
            raise InputError(f"{source.at(self.lines[row])} gives the same index twice.")

    def _split(self, blocks: Iterator[Block]) -> Iterator[list[str]]:
        for line_number, line in chain.from_iterable(map(Block.numbered, blocks)):
            if not (words := line.partition("#")[0].split()):
                continue
            label = "" if ":" in words[0] else words.pop(0)
            if "," in label:
                label = cell_of(filter(None, label.split(",")))
            if words and words[0].startswith("qid:"):
                del words[0]
            self.labels.append(label)
            self.lines.append(line_number)
            self.sizes.append(len(words))
            yield words

    def _where(self, pair: str) -> str:
        return self.source.at(self.lines[np.searchsorted(np.cumsum(self.sizes), self.pairs.first(pair), "right")])

    def table(self, request: ReadRequest) -> Table:
        schema = request.schema
        first_non_binary = next((at for at, value in enumerate(self.values) if number(value) not in (0, 1)), None)
        kind: Kind
        as_set = bool(schema.named("set")) if schema else first_non_binary is None
        if as_set:
            if first_non_binary is not None:
                pair = self.pairs.values[first_non_binary]
                raise InputError(f"{self._where(pair)} has {pair!r}, but the model was trained on values of 0 and 1.")
            kind, columns = "set", {request.only_input or SET: self._sets()}
        else:
            kind, columns = "numeric", self._numbers(request)
        table = Table(
            {**columns, LABEL: Cells.of(self.labels)}, len(self.lines), self.source.name, row_namer(self.lines)
        )
        return replace(table, absent="0" if kind == "numeric" else "", kinds=dict.fromkeys(columns, kind), label=LABEL)

    def _sets(self) -> Cells:
        names = [
            str(int(pair.partition(":")[0][-12:])) + " " if number(value) else ""
            for pair, value in zip(self.pairs.values, self.values, strict=True)
        ]
        listed = Cells(self.pairs.codes, names).tolist()
        return Cells.of("".join(listed[start:end]).strip() for start, end in pairwise(np.cumsum([0, *self.sizes])))

    def _numbers(self, request: ReadRequest) -> dict[str, Cells]:
        distinct_indices, columns = np.unique(self.indices, return_inverse=True)
        limits.check_dense_size(len(self.lines), len(distinct_indices), self.source.name)
        cells = dense_columns(self.sizes, columns, Cells(self.pairs.codes, self.values), ["0"] * len(distinct_indices))
        named = dict(zip(map(spell, distinct_indices.tolist()), cells, strict=True))
        if request.schema is None:
            return named
        if not all(map(str.isdigit, request.schema.kinds)):
            raise InputError(f"{self.source.name} is a LIBSVM file, but the model's columns have names, not numbers.")
        zeros = Cells.filled("0", len(self.lines))
        return {name: named.get(name, zeros) for name in request.schema.kinds}


def dense_columns(sizes: Sequence[int], columns: Ints, entries: Cells, defaults: Sequence[str]) -> list[Cells]:
    """Return whole columns from the entries of sparse rows.

    Row `r` has the next `sizes[r]` of the `entries`, and `columns` has the column of each entry. Where a row has no
    entry for column `c`, its cell is `defaults[c]`.
    """
    rows = np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(columns, kind="stable")
    ends = np.cumsum(np.bincount(columns, minlength=len(defaults))).tolist()
    dense = []
    for default, start, end in zip(defaults, [0, *ends], ends, strict=False):
        its_entries = order[start:end]
        given = without_unused_values(entries.codes[its_entries], entries.values)
        codes = np.full(len(sizes), len(given.values), np.min_scalar_type(len(given.values)))
        codes[rows[its_entries]] = given.codes
        dense.append(Cells(codes, [*given.values, default]))
    return dense


def first_row_with_repeat(sizes: Sequence[int], columns: Ints) -> int | None:
    """Return the first row that has two entries for one column, or None."""
    keys = np.sort(np.repeat(np.arange(len(sizes)), sizes) << 32 | columns)
    twice = keys[1:][keys[1:] == keys[:-1]]
    return int(twice[0] >> 32) if len(twice) else None
