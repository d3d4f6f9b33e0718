"""One column of a table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np

from ..support.arrays import Flags, Floats, Ints, Sparse, Words
from ..support.derived import derived
from ..support.hashing import hashes
from .values import EXACT_INTEGERS, numbers, spell


def numbering() -> dict[Any, int]:
    """Return a dict that gives each new key the next number, with no call into Python."""
    return defaultdict(count().__next__)


def code_type(values: int) -> type[np.integer[Any]]:
    """Return the narrowest type that can number so many values."""
    return np.uint8 if values <= 1 << 8 else np.uint16 if values <= 1 << 16 else np.int32


class Bags(NamedTuple):
    """The tokens that each value of a set column lists, as indices into `tokens`."""

    tokens: list[str]
    of_value: Sparse


class Cells:
    """A dictionary-encoded column: row `r` holds `values[codes[r]]`, so that work is done once for each value.

    Values have no white space at either end. `values` may repeat a value, or hold one that no row uses.
    """

    def __init__(self, codes: Ints, values: Sequence[str], parts: Sequence["Cells"] = ()) -> None:
        self.codes, self.values = codes, values
        self._parts = parts  # The columns that this one was concatenated from, whose tokens may be split already.

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        """Return a column of these texts."""
        index = numbering()
        codes = np.fromiter(map(index.__getitem__, cells), np.int32)
        return cls(codes, list(index))

    @classmethod
    def filled(cls, value: str, rows: int) -> Self:
        """Return a column of `rows` times the same value."""
        return cls(np.zeros(rows, np.uint8), [value])

    @classmethod
    def concat(cls, parts: Sequence["Cells"]) -> "Cells":
        """Return the rows of several columns, end to end."""
        if (as_numbers := _concat_numbers(parts)) is not None:
            return as_numbers
        return ConcatenatedCells(parts)

    @classmethod
    def concat_compact(cls, parts: Sequence["Cells"]) -> "Cells":
        """Like `concat`, but smaller in memory: most repeated values are merged, and the codes are narrow."""
        if (as_numbers := _concat_numbers(parts)) is not None:
            return as_numbers
        values = sum(len(part.values) for part in parts)
        # Where nearly all values are distinct, removing repeats would save little.
        if values > 1 << 16 and 2 * values > sum(map(len, parts)):
            whole = cls.concat(parts)
            return cls(whole.codes, whole.values)
        index = numbering()
        renamed = [np.fromiter(map(index.__getitem__, part.values), np.int32, len(part.values)) for part in parts]
        kind = code_type(len(index))
        codes = [new.astype(kind).take(part.codes) for new, part in zip(renamed, parts, strict=True)]
        return cls(np.concatenate(codes), list(index))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes.item(row)]

    def tolist(self) -> list[str]:
        """Return each row's text."""
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def take(self, rows: Ints | slice) -> "Cells":
        """Return the chosen rows."""
        taken = Cells(self.codes[rows], self.values, [self])
        return taken.compact() if len(self.values) > 4 * len(taken) else taken

    def map(self, change: Callable[[str], str]) -> "Cells":
        """Return the column with `change` applied to each value."""
        return Cells(self.codes, list(map(change, self.values)))

    def counts(self) -> dict[str, int]:
        """Return how many rows hold each value that occurs."""
        totals: dict[str, int] = {}
        for value, rows in zip(self.values, np.bincount(self.codes).tolist(), strict=False):
            if rows:
                totals[value] = totals.get(value, 0) + rows
        return totals

    @derived
    def occurring(self) -> set[str]:
        """The values that some row holds. A concatenation reuses those of its parts, such as a store's pages."""
        if len(self._parts) > 1:
            return set().union(*(part.occurring for part in self._parts))
        return set(self.counts())

    def compact(self) -> "Cells":
        """Return the same column with each value once, in order, and none that no row uses."""
        few = len(self.values) <= 4 * len(self)
        used = np.flatnonzero(np.bincount(self.codes)) if few else np.unique(self.codes)
        spelled = [self.values[code] for code in used.tolist()]
        index = {value: code for code, value in enumerate(sorted(set(spelled)))}
        renamed = np.empty(len(self.values), np.min_scalar_type(len(index)))
        renamed[used] = [index[value] for value in spelled]
        return Cells(renamed[self.codes], list(index))

    def distinct_codes(self) -> Ints:
        """Return a number for each row, equal exactly where the cells are."""
        return np.fromiter(map(numbering().__getitem__, self.values), np.int32, len(self.values))[self.codes]

    def holds(self, value: str) -> Flags:
        """Return which rows hold `value`."""
        return np.array([each == value for each in self.values], np.bool_).take(self.codes)

    def satisfy(self, test: Callable[[str], bool]) -> Flags:
        """Return which rows pass a test. Each value is tested once."""
        return np.fromiter(map(test, self.values), np.bool_, len(self.values)).take(self.codes)

    def among(self, values: Iterable[str]) -> Flags:
        """Return which rows hold one of `values`."""
        return self.satisfy(set(values).__contains__)

    def equal(self, other: "Cells") -> Flags:
        """Return which rows hold the same text here as in `other`."""
        index = numbering()
        ours, theirs = (np.fromiter(map(index.__getitem__, each.values), np.int32) for each in (self, other))
        same: Flags = ours[self.codes] == theirs[other.codes]
        return same

    def indices_in(self, values: Sequence[str]) -> Ints:
        """Return the index in `values` of each row's text, or -1 where it is not there."""
        index = {value: place for place, value in enumerate(values)}
        return np.array([index.get(value, -1) for value in self.values], np.int32)[self.codes]

    def hashes(self) -> Words:
        """Return a hash of each row's text."""
        return hashes(self.values)[self.codes]

    def may_hold(self, value: str) -> bool:
        """A quick test that is false only if no row holds `value`."""
        return value in self.values

    def first(self, value: str) -> int:
        """Return the first row that holds `value`, for an error to name."""
        return int(np.flatnonzero(self.holds(value))[0])

    @derived
    def numbers(self) -> Floats:
        """The finite number that each of `values` spells, or NaN."""
        if len(self._parts) == 1:
            return self._parts[0].numbers
        return _finite(np.array(numbers(self.values), np.float64))

    @derived
    def bags(self) -> Bags:
        """Each value as a set of tokens, which have spaces between them."""
        if len(self._parts) == 1:
            return self._parts[0].bags
        index = numbering()
        if not self._parts:
            numbered: list[int] = []
            starts = [0]
            for value in self.values:
                numbered += map(index.__getitem__, set(value.split()))
                starts.append(len(numbered))
            return Bags(list(index), Sparse(np.array(starts, np.int64), np.array(numbered, np.int32)))
        parts = [part.bags for part in self._parts]
        renamed = [np.fromiter(map(index.__getitem__, tokens), np.int32)[rows.indices] for tokens, rows in parts]
        sizes = np.concatenate([rows.sizes for _, rows in parts])
        return Bags(list(index), Sparse.sized(sizes, np.concatenate(renamed)))


class ConcatenatedCells(Cells):
    """Columns end to end. They are copied only when `values` or `codes` is read, which teaching often avoids."""

    def __init__(self, parts: Sequence[Cells]) -> None:
        self._parts = tuple(parts)

    @derived
    def codes(self) -> Ints:
        offsets = np.cumsum([0] + [len(part.values) for part in self._parts])
        codes: Ints = np.concatenate([part.codes for part in self._parts], dtype=np.int32)
        codes += np.repeat(offsets[:-1].astype(np.int32), [len(part) for part in self._parts])
        return codes

    @derived
    def values(self) -> Sequence[str]:
        return list(chain.from_iterable(part.values for part in self._parts))


class NumberCells(Cells):
    """A column of numbers, NaN where missing. They become text only when `values` or `codes` is read."""

    def __init__(self, per_row: Floats) -> None:
        self.per_row, self._parts = per_row, ()

    @classmethod
    def of_array(cls, array: Ints | Floats) -> Cells:
        """Return a column from an array of any numeric type. Integers too large for a float become text."""
        if array.dtype.kind in "iu" and max(-int(array.min(initial=0)), int(array.max(initial=0))) >= EXACT_INTEGERS:
            return Cells.of(map(str, array.tolist()))
        if array.dtype.kind == "f" and array.itemsize < 8:  # As a double, a single-precision 0.1 is 0.10000000149.
            distinct, codes = np.unique(array, return_inverse=True)
            array = distinct.astype(str).astype(np.float64)[codes]
        return cls(np.add(array, 0.0, dtype=np.float64))  # Adding 0 turns -0 into 0.

    @derived
    def _distinct(self) -> tuple[Floats, Ints]:
        distinct, codes = np.unique(self.per_row, return_inverse=True)
        return distinct, codes.astype(code_type(len(distinct)))

    @derived
    def codes(self) -> Ints:
        return self._distinct[1]

    @derived
    def values(self) -> Sequence[str]:
        return list(map(spell, self._distinct[0].tolist()))

    @derived
    def numbers(self) -> Floats:
        return _finite(self._distinct[0])

    def __len__(self) -> int:
        return len(self.per_row)

    def __getitem__(self, row: int) -> str:
        return spell(self.per_row.item(row))

    def take(self, rows: Ints | slice) -> Cells:
        return NumberCells(self.per_row[rows])

    def holds(self, value: str) -> Flags:
        if not value:
            return np.isnan(self.per_row)
        exact = _exact_number(value)
        return np.zeros(len(self), np.bool_) if exact is None else self.per_row == exact

    def may_hold(self, value: str) -> bool:
        return bool(self.holds(value).any())


def _exact_number(text: str) -> float | None:
    """Return the number of which `text` is the exact spelling, NaN for an empty text, and otherwise None."""
    try:
        value = float(text or "nan")
    except ValueError:
        return None
    return value if spell(value) == text else None


def _concat_numbers(parts: Sequence[Cells]) -> NumberCells | None:
    """Join the parts as numbers, if some are `NumberCells` and the others would lose nothing as numbers."""
    if not any(isinstance(part, NumberCells) for part in parts):
        return None
    arrays = []
    for part in parts:
        if isinstance(part, NumberCells):
            arrays.append(part.per_row)
        elif None in (exact := list(map(_exact_number, part.values))):
            return None
        else:
            arrays.append(np.array(exact, np.float64)[part.codes])
    return NumberCells(np.concatenate(arrays))


def _finite(values: Floats) -> Floats:
    return np.where(np.isinf(values), np.nan, values + 0.0)  # Adding 0 turns -0 into 0.
