"""How much kb reads. Each limit is well above real use; past one, the input is refused before it can exhaust memory."""

from ..learners.support.errors import InputError

MOST_CELL_CHARACTERS = 1_000_000
MOST_LINE_CHARACTERS = 16_000_000
MOST_COLUMNS = 100_000
MOST_CLASSES = 50_000
MOST_FEATURES = 20_000_000
"""Distinct nominal values and sparse features together, and the highest index in a sparse file."""
MOST_IMPLIED_CELLS = 100_000_000
"""Rows times columns, where the input leaves most cells out: sparse files, and records with differing keys."""
MOST_NESTING = 100
FREE_UNPACKED_BYTES = 128 << 20
MOST_UNPACKED_RATIO = 200
"""Packed data may always grow to `FREE_UNPACKED_BYTES`, and beyond that to this many times its own size."""


def check(amount: int, most: int, things: str, where: str, advice: str = "") -> None:
    """Raise `InputError` if the input at `where` has an `amount` of `things` above `most`."""
    if amount > most:
        raise InputError(f"{where} has more than {most:,} {things}, which is kb's limit. {advice}".rstrip())


def check_columns(columns: int, where: str) -> None:
    """Refuse too many columns."""
    check(columns, MOST_COLUMNS, "columns", where)


def check_implied(rows: int, columns: int, where: str) -> None:
    """Call this before filling in the cells that an input leaves out."""
    check_columns(columns, where)
    check(rows * columns, MOST_IMPLIED_CELLS, "cells once its gaps are filled", where, "Use fewer rows or columns.")


def check_nesting(depth: int, where: str) -> None:
    """Refuse too many levels of nesting."""
    check(depth, MOST_NESTING, "levels of nesting", where)


def check_unpacked(unpacked: int, packed: int, where: str) -> None:
    """Refuse data that grows out of all proportion as it is unpacked."""
    if unpacked > max(FREE_UNPACKED_BYTES, MOST_UNPACKED_RATIO * packed):
        raise InputError(
            f"{where} unpacks to more than {FREE_UNPACKED_BYTES >> 20} MB and {MOST_UNPACKED_RATIO} times its size, "
            "which is kb's limit. If it is sound, give kb the data unpacked."
        )
