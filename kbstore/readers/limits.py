"""How much kb reads. Each limit is well above real use; past one, the input is refused before it can exhaust memory."""

from ..learners.support.errors import InputError

MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_COLUMNS = 100_000
MAX_CLASSES = 50_000
MAX_FEATURES = 20_000_000
"""Distinct nominal values and sparse features together, and the highest index in a sparse file."""
MAX_DENSE_CELLS = 100_000_000
"""Rows times columns, where the input leaves most cells out: sparse files, and records with differing keys."""
MAX_NESTING = 100
FREE_UNPACKED_BYTES = 128 << 20
MAX_UNPACKED_RATIO = 200
"""Packed data may always grow to `FREE_UNPACKED_BYTES`, and beyond that to this many times its own size."""


def check(amount: int, limit: int, unit: str, where: str, advice: str = "") -> None:
    """Raise `InputError` if the input at `where` has an `amount` above `limit`. `unit` names what is counted."""
    if amount > limit:
        raise InputError(f"{where} has more than {limit:,} {unit}, which is kb's limit. {advice}".rstrip())


def check_columns(columns: int, where: str) -> None:
    """Refuse too many columns."""
    check(columns, MAX_COLUMNS, "columns", where)


def check_dense_size(rows: int, columns: int, where: str) -> None:
    """Refuse sparse input that would be too large with all its cells filled in."""
    check_columns(columns, where)
    check(rows * columns, MAX_DENSE_CELLS, "cells once its gaps are filled", where, "Use fewer rows or columns.")


def check_nesting(depth: int, where: str) -> None:
    """Refuse too many levels of nesting."""
    check(depth, MAX_NESTING, "levels of nesting", where)


def check_unpacked(unpacked_bytes: int, packed_bytes: int, where: str) -> None:
    """Refuse compressed data that would grow too much."""
    if unpacked_bytes > max(FREE_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_bytes):
        raise InputError(
            f"{where} unpacks to more than {FREE_UNPACKED_BYTES >> 20} MB and {MAX_UNPACKED_RATIO} times its size, "
            "which is kb's limit. If it is sound, give kb the data unpacked."
        )
