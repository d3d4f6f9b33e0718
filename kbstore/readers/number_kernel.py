"""The kernel that takes the columns of plain numbers out of CSV, and leaves the rest for a general parser."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..learners.support.arrays import Floats, Ints
from ..learners.support.jit import inlined, kernel

Bytes = NDArray[np.uint8]

TEXT, WHOLE = 0, ord("0")
"""What a column has in place of a decimal mark, if it is text or whole numbers."""
_LINE_END, _QUOTE, _MINUS, _ZERO = map(ord, '\n"-0')
_POWERS = 10.0 ** np.arange(23)
"""The powers of ten that a double holds exactly."""
_MOST_DIGITS, _EXACT = 10**17, 2**53


@inlined
def _halves(value: float) -> tuple[float, float]:
    """Split a double into two of 26 bits each, whose products are exact (Veltkamp)."""
    scaled = 134217729.0 * value
    high = scaled - (scaled - value)
    return high, value - high


@inlined
def _quotient(digits: Any, power: float) -> float:
    """Return `digits / power`, rounded once, as `float` rounds the decimal that they stand for."""
    rounded = float(digits)
    quotient = rounded / power
    if digits < _EXACT:
        return quotient
    # The digits did not fit a double, so correct by the exact remainder. `error` is that of the product (Dekker).
    product = quotient * power
    (a, b), (c, d) = _halves(quotient), _halves(power)
    error = ((a * c - product) + a * d + b * c) + b * d
    return float(quotient + ((rounded - product) - error + (digits - np.int64(rounded))) / power)


@inlined
def _digits(data: Bytes, at: int, digits: int) -> tuple[int, int]:
    """Append the digits that start at `at`, as far as 63 bits allow. Return where they end, and the number."""
    digit = np.int64(data[np.uint64(at)]) - _ZERO
    while 0 <= digit <= 9 and digits < _MOST_DIGITS:
        digits, at = 10 * digits + int(digit), at + 1
        digit = np.int64(data[np.uint64(at)]) - _ZERO
    return at, digits


@inlined
def _number(data: Bytes, at: int, mark: int) -> tuple[int, float]:
    """Return where the plain number at `at` ends, and its value; NaN if it has no digit or is a code such as `007`."""
    negative = int(data[np.uint64(at)] == _MINUS)
    first = at + negative
    at, digits = _digits(data, first, 0)
    plain = at > first and digits < _EXACT and (at == first + 1 or data[np.uint64(first)] != _ZERO)
    decimals = 0
    if data[np.uint64(at)] == mark and mark != WHOLE:
        point = at + 1
        at, digits = _digits(data, point, digits)
        decimals = at - point
    if not plain or decimals >= len(_POWERS):
        return at, np.nan
    return at, _quotient(digits, _POWERS[decimals]) * (1 - 2 * negative) + 0.0  # Adding 0 turns -0 into 0.


@inlined
def _cell_end(data: Bytes, at: int, separator: int) -> int:
    """Return where the cell that starts at `at` ends. A line end ends it even between quotes."""
    quoted = opened = data[at] == _QUOTE
    at += int(opened)
    while data[at] != _LINE_END and (quoted or data[at] != separator):
        if quoted and data[at] == _QUOTE:
            quoted = data[at + 1] == _QUOTE
            at += int(quoted)
        at += 1
    return at


@kernel(_nrt=False)  # It allocates nothing, and counting references to `data` would take most of its time.
def take_numbers(data: Bytes, separator: int, marks: Ints, numbers: Floats, odd: Ints, rest: Bytes) -> tuple[int, int]:
    """Parse whole lines, each of which must have a cell for each of `marks`.

    A column with a decimal mark goes into its row of `numbers`, with NaN for an empty or odd cell. Each odd cell gets a
    row of `odd`: its column, row, start and end. The text columns are copied to `rest`, each followed by the
    separator. Returns the length of `rest` and the number of odd cells, or -1 if a line has another width.
    """
    at = copied = odd_cells = 0
    for row in range(numbers.shape[1]):
        for column in range(len(marks)):
            start = at
            if marks[column] == TEXT:
                at = _cell_end(data, start, separator)
                for byte in range(start, at):
                    rest[copied + byte - start] = data[byte]
                copied += at - start + 1
                rest[copied - 1] = separator
            else:
                at, value = _number(data, start, marks[column])
                if (data[at] != separator and data[at] != _LINE_END) or (np.isnan(value) and at > start):
                    at, value = _cell_end(data, start, separator), np.nan
                    odd[odd_cells, 0], odd[odd_cells, 1], odd[odd_cells, 2], odd[odd_cells, 3] = column, row, start, at
                    odd_cells += 1
                numbers[column, row] = value
            if (data[at] == _LINE_END) != (column == len(marks) - 1):
                return -1, -1
            at += 1
        rest[copied] = _LINE_END
        copied += 1
    return copied, odd_cells
