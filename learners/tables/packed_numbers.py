"""Numbers in as few bytes as give them back exactly."""

import numpy as np

from ..support.arrays import Floats

PackedNumbers = tuple[str, int, bytes]
"""The dtype of the bytes, the power of ten by which to divide them, and the bytes. It is stored, so it is a tuple."""

DTYPES = ("<i1", "<i2", "<i4", "<f8")
MOST_DECIMALS = 9
_SCALES = 10.0 ** np.arange(MOST_DECIMALS + 1)[:, None]


def pack_numbers(numbers: Floats) -> PackedNumbers:
    """Pack numbers of few digits as scaled integers, of which the least stands for NaN, and others as doubles.

    >>> pack_numbers(np.array([0.5, 1.27, np.nan]))
    ('<i1', 2, b'2\\x7f\\x80')
    """
    missing = np.isnan(numbers)
    known = np.where(missing, 0, numbers)
    largest = np.abs(known).max(initial=0)
    if largest < np.iinfo(np.int32).max:
        first = known[:16]  # These rule most scales out cheaply.
        for decimals in np.flatnonzero((np.rint(first * _SCALES) / _SCALES == first).all(axis=1)).tolist():
            scaled = np.rint(known * 10**decimals)
            fitting = [dtype for dtype in DTYPES[:-1] if round(largest * 10**decimals) <= np.iinfo(dtype).max]
            if fitting and np.array_equal(scaled / 10**decimals, known):
                scaled[missing] = np.iinfo(fitting[0]).min
                return fitting[0], decimals, scaled.astype(fitting[0]).tobytes()
    return "<f8", 0, numbers.astype("<f8").tobytes()


def unpack_numbers(packed: PackedNumbers) -> Floats:
    """Return the numbers that `pack_numbers` was given."""
    dtype, decimals, data = packed
    stored = np.frombuffer(data, dtype)
    if dtype == "<f8":
        return stored
    return np.where(stored == np.iinfo(dtype).min, np.nan, stored / float(10**decimals))
