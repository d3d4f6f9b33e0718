"""Rows as numbers, in the vocabulary of one model. This is what a learner sees."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import getitem, itemgetter
from typing import Self

import numpy as np

from ..columns.schema import FORMS, Schema
from ..language.analyser import Names
from ..support.arrays import Flags, Floats, Ints, Sparse, Words
from ..support.derived import derived
from ..tables.column import NumberCells
from ..tables.dates import seconds_of
from ..tables.table import Case, Table
from ..tables.typed import CellError, read_number, read_numbers
from ..tables.values import MISSING
from .features import ABSENT, UNSEEN, Features

SingleRow = tuple[Ints, Floats, Ints, dict[str, str]]
"""The codes, numbers, tokens and record of one case."""
_NO_TOKENS = Sparse.of([[]])
_NO_NUMBERS = np.empty((1, 0))


class Cases:
    """Encoded rows. The arrays are C-contiguous, and their columns are in the order that `features` lists them."""

    def __init__(
        self,
        features: Features,
        codes: Ints,
        numbers: Floats,
        tokens: Sparse,
        texts: list[list[str]],
        record: Callable[[int], dict[str, str]],
        table: Table | None = None,
    ) -> None:
        self.features = features
        self.codes = codes
        """int32, rows by nominal columns: an index into `features.values`, or ABSENT, or UNSEEN."""
        self.exact = numbers
        """float64, rows by numeric columns; NaN where missing."""
        self.numbers = numbers
        """As `exact`, but an infinity is a finite number beyond all of training's, so that arithmetic is safe."""
        if numbers.size and np.count_nonzero(infinite := np.isinf(numbers)):
            self.numbers = np.where(infinite, numbers.clip(*features.limits.T), numbers)
        self.tokens = tokens
        """Each row's known tokens, ascending, from 0 to `features.token_count`."""
        self.texts = texts
        """For each text column, its cells."""
        self.record = record
        """A row's aligned cells as text, by column name, with the parts of its dates."""
        self._table = table  # The aligned table, if they came from one.

    @classmethod
    def encode(cls, features: Features, table: Table) -> Self:
        """Encode an aligned table. Raises `InputError` for a cell of a numeric column that is no number."""
        aligned, table = table, features.expanded(table)
        codes = np.empty((table.rows, len(features.nominal)), np.int32)
        columns = [table.columns[name] for name in features.nominal]
        lookups = [
            np.array([coder[value] for value in cells.values], np.int32)
            for coder, cells in zip(features.coders, columns, strict=True)
        ]
        numbers = np.empty((table.rows, len(features.numeric)))
        numeric = [read_numbers(table, name) for name in features.numeric]
        for start in range(0, table.rows, 4096):  # A block of rows stays in the cache while its columns are written.
            block = slice(start, start + 4096)
            for column, (cells, lookup) in enumerate(zip(columns, lookups, strict=True)):
                codes[block, column] = lookup.take(cells.codes[block])
            for column, per_row in enumerate(numeric):
                numbers[block, column] = per_row[block]
        rows: list[Ints] = [np.empty(0, np.int64)]
        found = [np.empty(0, np.int32)]
        for name, known in zip(features.sets, features.token_numbers, strict=True):
            listed, of_value = table.columns[name].bags
            bags = of_value.take(table.columns[name].codes)
            tokens = np.array([known[token] for token in listed], np.int32)[bags.indices]
            rows.append(bags.owners()[tokens >= 0])
            found.append(tokens[tokens >= 0])
        texts = [table.columns[name].tolist() for name in features.texts]
        sparse = Sparse.pairs(np.concatenate(rows), np.concatenate(found), table.rows)
        return cls(
            features, codes, numbers, sparse, texts, lambda row: features.with_parts(aligned.record(row)), aligned
        )

    @classmethod
    def encode_one(cls, features: Features, record: dict[str, str]) -> Self:
        """Encode one aligned record, without the cost that `encode` has for each column."""
        record = features.with_parts(record)
        codes = np.array([list(map(getitem, features.coders, map(record.__getitem__, features.nominal)))], np.int32)
        numbers, tokens = _NO_NUMBERS, _NO_TOKENS
        if features.numeric:
            numbers = np.array([[_number(features, name, record[name]) for name in features.numeric]])
        if features.sets:
            columns = zip(features.sets, features.token_numbers, strict=True)
            found = {known[token] for name, known in columns for token in record[name].split()} - {UNSEEN}
            tokens = Sparse(np.array([0, len(found)]), np.array(sorted(found), np.int32))
        return cls(features, codes, numbers, tokens, [[record[name]] for name in features.texts], lambda _: record)

    @classmethod
    def of_single_rows(
        cls,
        features: Features,
        codes: list[Ints],
        numbers: list[Floats],
        indices: list[Ints],
        records: list[dict[str, str]],
    ) -> Self:
        """Join several cases, given a list of each part that `single_row` gave."""
        tokens = Sparse.sized(list(map(len, indices)), np.concatenate(indices))
        texts = [[record[name] for record in records] for name in features.texts]
        return cls(features, np.concatenate(codes), np.concatenate(numbers), tokens, texts, records.__getitem__)

    def single_row(self) -> SingleRow:
        """Return all that is needed to keep a case of one row."""
        return self.codes, self.exact, self.tokens.indices, self.record(0)

    def __len__(self) -> int:
        return len(self.codes)

    def cells(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Return the aligned cells of some input columns, as `record` gives those of a row."""
        if self._table is not None:
            return {name: self._table.columns[name].tolist() for name in names}
        records = list(map(self.record, range(len(self))))
        return {name: list(map(itemgetter(name), records)) for name in names}

    def characters(self) -> int:
        """Return about how much text they keep in memory."""
        if self._table is None:
            return len("".join(self.record(0).values())) * len(self.codes) if len(self.codes) else 0
        columns = [cells for cells in self._table.columns.values() if not isinstance(cells, NumberCells)]
        return sum(sum(map(len, cells.values)) for cells in columns)

    def take(self, rows: Ints) -> "Cases":
        """Return the chosen rows."""
        chosen = rows.tolist()
        texts = [[column[row] for row in chosen] for column in self.texts]
        parts = self.codes[rows], self.exact[rows], self.tokens.take(rows)

        def record(row: int) -> dict[str, str]:
            return self.record(chosen[row])

        # An explanation takes one row, and asks for its record in every line.
        return Cases(self.features, *parts, texts, cache(record) if len(chosen) == 1 else record)

    def lacks(self, column: str, rows: slice = slice(None)) -> Flags:
        """Return which `rows` have no value in a nominal, numeric or date column. An impossible date is no value."""
        features = self.features
        if column in features.numeric:
            return np.isnan(self.numbers[rows, features.numeric.index(column)])
        if column in features.nominal:
            is_absent: Flags = self.codes[rows, features.nominal.index(column)] == ABSENT
            return is_absent
        # Only the parts of this date are features, such as its weekday. They are missing together.
        return self.lacks(next(part for part in features.parts if features.source(part) == column), rows)

    def unseen(self, row: int) -> dict[str, str]:
        """Return the nominal cells of a row that training did not hold, and its impossible dates."""
        features = self.features
        names = [features.nominal[column] for column in np.flatnonzero(self.codes[row] == UNSEEN)]
        names += [name for name in features.dates if self.lacks(name, slice(row, row + 1))[0]]
        return {name: cell for name in names if name not in features.parts and (cell := self._cell(row, name))}

    def _cell(self, row: int, name: str) -> str:
        """Return one aligned input cell, without the cost of spelling a table's whole row."""
        return self.record(row)[name] if self._table is None else self._table.columns[name][row]

    def missing_cells(self, matters: Callable[[str], bool]) -> dict[int, list[str]]:
        """Return, for each row that has any, the input columns in which it has no value, in order of name.

        Only the columns for which `matters` holds are listed. An empty set is a value.
        """
        features, rows_lacking = self.features, dict[str, list[int]]()
        for names, is_missing in self._missing_by_kind():
            if not np.count_nonzero(is_missing):
                continue
            for column in np.flatnonzero(is_missing.any(axis=0)).tolist():
                if matters(name := features.source(names[column])):
                    rows_lacking[name] = np.flatnonzero(is_missing[:, column]).tolist()
        missing: dict[int, list[str]] = {}
        for name in sorted(rows_lacking):
            for row in rows_lacking[name]:
                # A date that the calendar lacks is no number either, but it was given.
                if name not in features.dates or not self._cell(row, name):
                    missing.setdefault(row, []).append(name)
        return missing

    def without_input(self) -> list[int]:
        """Return the rows that have no value in any input column."""
        if self.texts and MISSING.isdisjoint(self.texts[0]):
            return []
        if len(self.codes) == 1:  # The first cell nearly always settles it, in less time than one call of numpy.
            if self.features.nominal and self.codes.item(0) != ABSENT:
                return []
            if self.features.numeric and not math.isnan(self.numbers.item(0)):
                return []
        if any(not name.endswith(FORMS) for name in self.features.sets):
            return []
        rows = np.arange(len(self))
        for column in self.codes.T:
            rows = rows[column[rows] == ABSENT]
        for column in self.numbers.T:
            rows = rows[np.isnan(column[rows])]
        return [row for row in rows.tolist() if all(texts[row] in MISSING for texts in self.texts)]

    def _missing_by_kind(self) -> Iterator[tuple[list[str], Flags]]:
        """Yield the names of some columns, with which of their cells are missing: rows by columns."""
        features = self.features
        if features.nominal:
            yield features.nominal, self.codes == ABSENT
        if features.numeric:
            yield features.numeric, np.isnan(self.numbers)
        for name, texts in zip(features.texts, self.texts, strict=True):
            if not MISSING.isdisjoint(texts):
                yield [name], np.array([[text in MISSING] for text in texts])

    def blank(self) -> Flags:
        """Return which rows hold nothing that the model knows."""
        known: Flags = (self.tokens.sizes > 0) | (self.codes >= 0).any(axis=1) | ~np.isnan(self.numbers).all(axis=1)
        return ~known

    @derived
    def bits(self) -> Sparse:
        """Each row's binary features, ascending, numbered as `Features.feature` names them."""
        features, nominal = self.features, len(self.features.nominal)
        if not features.first_token:
            return self.tokens
        present, names = [self.codes >= 0], [self.codes + features.starts[:nominal]]
        for column, cuts in enumerate(features.thresholds):
            values = self.numbers[:, column, None]
            missing = np.isnan(values)
            present += [np.where(missing, features.medians[column], values) >= np.array(cuts), missing]
            bits = np.arange(*features.starts[nominal + column : nominal + column + 2], dtype=np.int32)
            names.append(np.broadcast_to(bits, (len(self), len(bits))))
        mask = np.hstack(present)
        table = Sparse.sized(mask.sum(axis=1), np.hstack(names)[mask])
        if not features.sets:
            return table
        rows = np.concatenate([table.owners(), self.tokens.owners()])
        return Sparse.pairs(
            rows, np.concatenate([table.indices, self.tokens.indices + features.first_token]), len(self)
        )

    @derived
    def packed(self) -> Words:
        """`bits` as a bit set for each row. It is dense, so it suits tables rather than text."""
        return self.bits.packed(self.features.count)


def encode_table(schema: Schema, features: Features, table: Table, names: Names | None = None) -> Cases:
    """Encode the user's rows for a model. `names` are those of an interface's entities. Raises `InputError`."""
    return Cases.encode(features, schema.analyse(schema.align(table), names))


def encode_case(schema: Schema, features: Features, case: Case, names: Names | None = None) -> Cases:
    """Like `encode_table`, for one case. The cells of a stored instance bring their own deep forms."""
    record = schema.record(case)
    for name in schema.analysed:
        stored = case.get(name + FORMS) if isinstance(case, dict) else None
        record[name + FORMS] = schema.forms([record[name]], names)[0] if stored is None else stored
    return Cases.encode_one(features, record)


def _number(features: Features, name: str, cell: str) -> float:
    if name in features.dates:
        return float(seconds_of([cell], features.dates[name])[0])
    try:
        return read_number(cell)
    except CellError as error:
        raise error.at("The row", cell, name, "numeric") from None
