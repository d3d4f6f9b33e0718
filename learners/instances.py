"""A version's training instances: immutable pages of rows, then a tail of the newest, in a record each."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .columns.schema import FORMS, KEY, ROLE_COLUMNS, is_internal
from .contract import Learner, Part
from .encoding.dataset import Rows
from .support.arrays import DTYPES, MOST_DECIMALS, Flags, Ints, pack_numbers, unpack_numbers
from .support.derived import derived
from .support.stored import Stored, expect, expect_array, reused
from .tables.column import Cells, NumberCells
from .tables.table import Case, Table
from .tables.words import read_words

PAGE_ROWS = 1024
TAIL_ROWS = 128
"""A longer tail is turned into a page. It is short so that no taught example costs more than a few kilobytes."""


class Instance(Part):
    """One training example, with its cells and an id that later versions keep."""

    def __init__(self, rows: Rows, row: int, label: str) -> None:
        self.cells = rows.table.record(row)
        self.label = self.cells.pop(label)
        self.id, self.row_hash, self.taught = int(rows.ids[row]), int(rows.keys[row]), bool(rows.taught[row])
        self.provisional = bool(rows.provisional[row])

    def validate(self) -> None:
        expect(all(type(each) is str for each in (self.label, *self.cells, *self.cells.values())), "cells of text")
        expect(type(self.id) is int and 0 < self.id < 2**63, "a positive id")
        expect(type(self.row_hash) is int and 0 <= self.row_hash < 2**64, "a 64-bit hash")
        expect(type(self.taught) is type(self.provisional) is bool, "flags for being taught and provisional")

    @classmethod
    def at(cls, learner: Learner[Any], row: int) -> "Instance":
        """Return the instance in a `row` of the training data of `learner`."""
        instance = cls(learner.data.rows, row, learner.data.schema.label)
        instance._v_owner = learner
        return instance

    @property
    def key(self) -> str | None:
        """The user's own id of the row, if the model has a key column and the row has a value in it."""
        return self.cells.get(KEY) or None

    @property
    def values(self) -> dict[str, str]:
        """The input columns."""
        return {name: cell for name, cell in self.cells.items() if not is_internal(name)}

    def distance(self, other: "Instance | Case") -> float:
        """Return the distance to an `other` instance or case: by its metric for `ib1`, otherwise by overlap."""
        return float(self.owner.distance(self.owner.encode(other), self.owner.encode(self)))

    def dissimilarity(self, b: "Instance | Case", c: "Instance | Case", d: "Instance | Case") -> int:
        """Return the unweighted analogical dissimilarity of `self : b :: c : d`, 0 where the proportion holds."""
        features = [self.owner.encode(each).bits.row(0) for each in (self, b, c, d)]
        signs = np.repeat([1, -1, -1, 1], list(map(len, features)))
        return int(np.abs(np.bincount(np.concatenate(features), signs)).sum())

    def identity(self) -> object:
        return self.id

    def as_case(self) -> Case:
        return self.cells

    def mentions(self) -> Iterator[tuple[str, str]]:
        schema = self.owner.data.schema
        for name, cell in self.cells.items():
            if name in ROLE_COLUMNS:
                continue
            kind = schema.kinds.get(name, "set")
            values = cell.split() if kind == "set" else [cell]
            if kind == "text":
                values += read_words(cell, signs_are_words=schema.reading.signs_are_words)
            yield from ((name.removesuffix(FORMS), value) for value in values)

    def as_dict(self) -> dict[str, Any]:
        key = {"key": self.key} if KEY in self.cells else {}
        origin = {"taught": self.taught, "provisional": self.provisional}
        label = self.owner.data.schema.as_answer(self.label) if "_v_owner" in self.__dict__ else self.label
        return {"id": self.id, **key, "label": label, **origin, "values": self.values}

    def __str__(self) -> str:
        values = self.values
        if len(values) == 1:
            cells = repr(*values.values())
        else:
            cells = ", ".join(f"{name}={cell or '?'}" for name, cell in values.items())
        key = f" [{self.key}]" if self.key else ""
        return f"#{self.id}{key} {cells} -> {self.label}"


class Page(Stored):
    """Consecutive instances in one record. It holds only the values of its own rows, so erasing them leaves no trace.

    `names` lists the columns. Numeric ones are packed in `numbers`. The others are dictionary-encoded: in order, each
    has its distinct values in `values`, and a row of indices into those in `codes`.
    """

    def __init__(self, rows: Rows) -> None:
        columns = rows.table.columns
        self.names = list(columns)
        self.numbers = {name: pack_numbers(c.per_row) for name, c in columns.items() if isinstance(c, NumberCells)}
        texts = [cells.compact() for name, cells in columns.items() if name not in self.numbers]
        self.values = [list(cells.values) for cells in texts]
        self.codes = np.stack([cells.codes for cells in texts])
        self.keys = rows.keys.copy()
        self.first_id = int(rows.ids[0])
        self.id_steps = pack_numbers(np.diff(rows.ids).astype(np.float64))
        self.taught_bits = np.packbits(rows.taught)
        self.provisional_bits = np.packbits(rows.provisional)

    def validate(self) -> None:
        expect_array(self.keys, np.uint64, (None,), "the row hashes")
        rows = len(self.keys)
        expect(all(type(name) is str for name in self.names), "named columns")
        expect(self.numbers.keys() <= set(self.names), "numbers of the page's own columns")
        expect(len(set(self.names)) == len(self.names) == len(self.numbers) + len(self.values), "each column once")
        expect_array(self.codes, np.integer, (len(self.values), rows), "the codes")
        for codes, values in zip(self.codes, self.values, strict=True):
            expect_array(codes, np.integer, (rows,), "a column's codes", (0, len(values)))
            expect(all(type(value) is str for value in values), "values of text")
        sizes = [(self.id_steps, rows - 1), *((packed, rows) for packed in self.numbers.values())]
        for (dtype, decimals, data), size in sizes:
            expect(dtype in DTYPES and decimals in range(MOST_DECIMALS + 1), "a known way to pack numbers")
            expect(len(data) == size * np.dtype(dtype).itemsize, "a number for each row")
        expect(type(self.first_id) is int and np.isfinite(unpack_numbers(self.id_steps)).all(), "an id for each row")
        for bits in (self.taught_bits, self.provisional_bits):
            expect_array(bits, np.uint8, ((rows + 7) // 8,), "the flags for being taught and provisional")

    @derived
    def ids(self) -> Ints:
        return np.cumsum([self.first_id, *unpack_numbers(self.id_steps).astype(np.int64).tolist()])

    @derived
    def taught(self) -> Flags:
        return np.unpackbits(self.taught_bits, count=len(self.keys)).astype(np.bool_)

    @derived
    def rows(self) -> Rows:
        """The instances, decoded."""
        texts = map(Cells, self.codes, self.values)
        columns = {
            name: NumberCells(unpack_numbers(self.numbers[name])) if name in self.numbers else next(texts)
            for name in self.names
        }
        provisional = np.unpackbits(self.provisional_bits, count=len(self.keys)).astype(np.bool_)
        return Rows(Table(columns, len(self.keys)), self.ids, self.keys, self.taught, provisional)


class InstanceBase(Stored):
    """A version's instances. A change makes a new base, which shares every page and instance that it can."""

    def __init__(self, label: str, next_id: int, pages: Iterable[Page] = (), tail: Iterable[Instance] = ()) -> None:
        self.label, self.next_id, self.pages, self.tail = label, next_id, tuple(pages), tuple(tail)
        self.taught_pages = tuple(page for page in self.pages if page.taught.any())
        """The pages that may hold a taught instance, so that loading a model reads no other."""

    def validate(self) -> None:
        expect(all(isinstance(page, Page) for page in (*self.pages, *self.taught_pages)), "pages")
        expect(all(isinstance(instance, Instance) for instance in self.tail), "instances")
        columns = {frozenset(page.names) for page in self.pages}
        columns |= {frozenset([*instance.cells, self.label]) for instance in self.tail}
        expect(len(columns) == 1 and self.label in columns.pop(), "the same columns in every instance")
        expect(set(map(id, self.taught_pages)) <= set(map(id, self.pages)), "taught pages among the pages")
        expect(type(self.next_id) is int, "the next id")

    def __len__(self) -> int:
        return sum(len(page.keys) for page in self.pages) + len(self.tail)

    def __bool__(self) -> bool:
        return True

    def rows(self) -> Rows:
        """Return all the instances, in order."""
        return Rows.concat(self._chunks())

    def taught_rows(self) -> Rows | None:
        """Return the taught instances, oldest first, or None. No other page is decoded."""
        chunks = [page.rows for page in self.taught_pages if page.taught.any()]
        if any(instance.taught for instance in self.tail):
            chunks.append(self._tail_rows)
        return Rows.concat([chunk.take(np.flatnonzero(chunk.taught)) for chunk in chunks]) if chunks else None

    def added(self, rows: Rows, reuse: Iterable[Page] = ()) -> "InstanceBase":
        """Return this base with more `rows`. A new page that equals one of `reuse` is shared with it."""
        next_id = max(self.next_id, int(rows.ids.max(initial=0)) + 1)
        pages, tail = list(self.pages), list(self.tail)
        if tail and len(tail) + len(rows.ids) >= TAIL_ROWS:
            rows, tail = Rows.concat([self._tail_rows, rows]), []
        known = {page.ids.tobytes(): page for page in reuse}
        for start in range(0, len(rows.ids), PAGE_ROWS):
            chunk = rows.take(slice(start, start + PAGE_ROWS))
            if len(chunk.ids) < TAIL_ROWS:
                tail += [Instance(chunk, row, self.label) for row in range(len(chunk.ids))]
            else:
                page = Page(chunk)
                old = known.get(page.ids.tobytes())
                pages.append(reused(old, page))
        return InstanceBase(self.label, next_id, pages, tail)

    def without(self, ids: Ints) -> "InstanceBase":
        """Return this base without the instances that have these ids."""
        pages = []
        for page in self.pages:
            keep: Flags = ~np.isin(page.ids, ids)
            if keep.any():
                pages.append(page if keep.all() else Page(page.rows.take(np.flatnonzero(keep))))
        gone = set(ids.tolist())
        return InstanceBase(self.label, self.next_id, pages, [each for each in self.tail if each.id not in gone])

    def _chunks(self) -> list[Rows]:
        return [page.rows for page in self.pages] + ([self._tail_rows] if self.tail else [])

    @derived
    def _tail_rows(self) -> Rows:
        columns = {name: Cells.of(each.cells[name] for each in self.tail) for name in self.tail[0].cells}
        columns[self.label] = Cells.of(each.label for each in self.tail)
        provisional = np.array([each.provisional for each in self.tail])
        ids, keys, taught = zip(*((each.id, each.row_hash, each.taught) for each in self.tail), strict=True)
        return Rows(
            Table(columns, len(self.tail)), np.array(ids), np.array(keys, np.uint64), np.array(taught), provisional
        )
