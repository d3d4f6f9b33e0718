"""The instance base: sealed pages of rows, then a tail of the newest instances, one record each."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .contract import Learner, Part
from .encoding.dataset import Rows
from .encoding.schema import CARRIED, FORMS, is_internal
from .support.arrays import Flags, Ints
from .support.derived import derived
from .support.stored import Stored, reused
from .tables.column import Cells
from .tables.table import Case, Table
from .tables.words import words

PAGE_ROWS = 1024
TAIL_ROWS = 128
"""A longer tail is sealed into a page. It is short so that no taught example costs more than a few kilobytes."""


class Instance(Part):
    """One training example, with its cells as they were written and an id that later versions keep."""

    def __init__(self, rows: Rows, row: int, label: str) -> None:
        self.cells = rows.table.record(row)
        self.label = self.cells.pop(label)
        self.id, self.key, self.taught = int(rows.ids[row]), int(rows.keys[row]), bool(rows.taught[row])

    @classmethod
    def at(cls, learner: Learner[Any], row: int) -> "Instance":
        """The instance in a row of a learner's training data."""
        instance = cls(learner.data.rows, row, learner.data.schema.label)
        instance._v_owner = learner
        return instance

    @property
    def values(self) -> dict[str, str]:
        """The input columns."""
        return {name: cell for name, cell in self.cells.items() if not is_internal(name)}

    def distance(self, other: "Instance | Case") -> float:
        """The distance to another instance or case: by the model's own metric for `ib1`, otherwise by overlap."""
        return float(self.owner.distance(self.owner.encode(other), self.owner.encode(self)))

    def dissimilarity(self, b: "Instance | Case", c: "Instance | Case", d: "Instance | Case") -> int:
        """The analogical dissimilarity of `self : b :: c : d`, unweighted. It is 0 where the proportion holds."""
        features = [self.owner.encode(each).bits.row(0) for each in (self, b, c, d)]
        signs = np.repeat([1, -1, -1, 1], list(map(len, features)))
        return int(np.abs(np.bincount(np.concatenate(features), signs)).sum())

    def as_case(self) -> Case:
        return self.cells

    def mentions(self) -> Iterator[tuple[str, str]]:
        kinds = self.owner.data.schema.kinds
        for name, cell in self.cells.items():
            if name in CARRIED:
                continue
            column, kind = name.removesuffix(FORMS), kinds.get(name, "set")
            things = cell.split() if kind == "set" else [cell, *words(cell)] if kind == "text" else [cell]
            yield from ((column, thing) for thing in things)

    def as_dict(self) -> dict[str, Any]:
        return {"id": self.id, "label": self.label, "taught": self.taught, "values": self.values}

    def __str__(self) -> str:
        values = self.values
        cells = repr(*values.values()) if len(values) == 1 else ", ".join(f"{n}={v or '?'}" for n, v in values.items())
        return f"#{self.id} {cells} -> {self.label}"


class Page(Stored):
    """A run of instances in one record. It holds no value but those of its own rows."""

    def __init__(self, rows: Rows) -> None:
        self.names = list(rows.table.columns)
        columns = [cells.compact() for cells in rows.table.columns.values()]
        self.values = [list(cells.values) for cells in columns]
        self.codes = np.stack([cells.codes for cells in columns])
        self.ids, self.keys, self.taught = rows.ids.astype(np.int64), rows.keys.copy(), rows.taught.copy()

    @derived
    def rows(self) -> Rows:
        columns = dict(zip(self.names, map(Cells, self.codes, self.values), strict=True))
        return Rows(Table(columns, len(self.ids)), self.ids, self.keys, self.taught)


class InstanceBase(Stored):
    """A version's instances. A change makes a new base, which shares every page and instance that it can."""

    def __init__(self, label: str, next_id: int, pages: Iterable[Page] = (), tail: Iterable[Instance] = ()) -> None:
        self.label, self.next_id, self.pages, self.tail = label, next_id, tuple(pages), tuple(tail)

    def __len__(self) -> int:
        return sum(len(page.ids) for page in self.pages) + len(self.tail)

    def __bool__(self) -> bool:
        return True

    def rows(self) -> Rows:
        return Rows.concat(self._runs())

    def taught_rows(self) -> Rows | None:
        """The taught instances, oldest first. No other page is decoded."""
        runs = [page.rows for page in self.pages if page.taught.any()]
        runs += [self._tail_rows] if any(instance.taught for instance in self.tail) else []
        return Rows.concat([run.take(np.flatnonzero(run.taught)) for run in runs]) if runs else None

    def added(self, rows: Rows, reuse: Iterable[Page] = ()) -> "InstanceBase":
        """This base with more rows. A new page that equals one of `reuse` is that page."""
        next_id = max(self.next_id, int(rows.ids.max(initial=0)) + 1)
        pages, tail = list(self.pages), list(self.tail)
        if tail and len(tail) + len(rows.ids) >= TAIL_ROWS:
            rows, tail = Rows.concat([self._tail_rows, rows]), []
        known = {page.ids.tobytes(): page for page in reuse}
        for start in range(0, len(rows.ids), PAGE_ROWS):
            run = rows.take(slice(start, start + PAGE_ROWS))
            if len(run.ids) < TAIL_ROWS:
                tail += [Instance(run, row, self.label) for row in range(len(run.ids))]
            else:
                page = Page(run)
                old = known.get(page.ids.tobytes())
                pages.append(reused(old, page))
        return InstanceBase(self.label, next_id, pages, tail)

    def without(self, ids: Ints) -> "InstanceBase":
        pages = []
        for page in self.pages:
            keep: Flags = ~np.isin(page.ids, ids)
            if keep.any():
                pages.append(page if keep.all() else Page(page.rows.take(np.flatnonzero(keep))))
        gone = set(ids.tolist())
        return InstanceBase(self.label, self.next_id, pages, [each for each in self.tail if each.id not in gone])

    def _runs(self) -> list[Rows]:
        return [page.rows for page in self.pages] + ([self._tail_rows] if self.tail else [])

    @derived
    def _tail_rows(self) -> Rows:
        columns = {name: Cells.of(each.cells[name] for each in self.tail) for name in self.tail[0].cells}
        columns[self.label] = Cells.of(each.label for each in self.tail)
        ids, keys, taught = zip(*((each.id, each.key, each.taught) for each in self.tail), strict=True)
        return Rows(Table(columns, len(self.tail)), np.array(ids), np.array(keys, np.uint64), np.array(taught))
