"""Matching the column names of the user's rows to those of a model."""

import difflib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..support.errors import InputError, guess, listing, suggest
from ..tables.column import Cells
from ..tables.table import BARE, Table
from ..tables.values import fold

LABEL_NAMES = ("class", "label", "intent", "target")
TEXT_NAMES = ("text", "sentence", "utterance")
WRITTEN = "\0written"
"""Added to the name of a numeric column that is to be kept, it names the copy in which `$1,200` is still that."""
GIVEN_NAMES, NAME_SEPARATOR = "\0names", "\0"
"""The column in which a record that is to be answered lists its own names, if it may have a misnamed input."""


def spellings(name: str, among: Collection[str]) -> list[str]:
    """Return the names that stand for `name`: itself, or else those that differ from it only in case and spacing."""
    if name in among:
        return [name]
    folded = fold(name.strip())
    return [other for other in among if fold(other) == folded]


def match_names(
    inputs: Collection[str], others: Collection[str], given: Collection[str], source: str, *, partial: bool
) -> dict[str, list[str]]:
    """Return, for each of a model's `inputs` that is among the `given` names, those that spell it.

    `others` are the model's further columns, such as its label. Unless `partial`, every input must be there.
    Raises `InputError`, naming `source`, for an absent column or a name that looks like a typing mistake.
    """
    if BARE in given:
        if len(inputs) > 1:
            raise InputError(f"This model has the columns {listing(inputs)}. Give each by name, not a string.")
        return {name: [BARE, *spellings(name, given)] for name in inputs}
    unknown: dict[str, list[str]] = {}
    for name in given:
        if name not in inputs and name not in others:
            unknown.setdefault(fold(name), []).append(name)
    found = {name: [name] if name in given else [] for name in inputs}
    for name, matches in found.items():
        matches += unknown.pop(fold(name), [])
    absent = [name for name, matches in found.items() if not matches]
    if absent and not partial:
        shown = [name for name in given if not name.endswith(WRITTEN)]
        hint = guess(absent[0], [name for name in shown if fold(name) in unknown], "Is it")
        if shown and not hint:
            hint = f" It has {listing(shown, most=20)}."
        raise InputError(f"{source} lacks the trained column {listing(absent)}.{hint}")
    if given and len(absent) == len(found):
        raise InputError(f"{source} has none of the model's columns.{suggest(next(iter(given)), inputs)}")
    if typo := mistyped((names[0] for names in unknown.values()), absent):
        raise InputError(f"{source} has the unknown column {typo.given!r}. Did you mean {typo.meant!r}?")
    return {name: matches for name, matches in found.items() if matches}


class Typo(NamedTuple):
    """A name that was `given`, and the column that was probably `meant`."""

    given: str
    meant: str


def mistyped(unknown: Iterable[str], absent: list[str]) -> Typo | None:
    """Return the first of the `unknown` names that looks like a typing mistake for an `absent` column."""
    for name in unknown:
        near = difflib.get_close_matches(fold(name), absent, n=1, cutoff=0.75)
        if near and _without_digits(near[0]) != _without_digits(name):
            return Typo(name, near[0])
    return None


def merged(table: Table, names: list[str]) -> Cells:
    """Return one column from its spellings, since records may each spell a key in their own way."""
    if len(names) == 1 or table.absent is None:
        return table.columns[names[0]]
    rows = zip(*(table.columns[name].tolist() for name in names), strict=True)
    return Cells.of(next(filter(None, cells), "") for cells in rows)


def as_written(table: Table, names: list[str]) -> Cells:
    """Like `merged`, but with the numbers of a kept column as the input wrote them."""
    return merged(table, [name + WRITTEN if name + WRITTEN in table.columns else name for name in names])


def _without_digits(name: str) -> str:
    """`x9` beside `x1` is another column, not a typing mistake."""
    return "".join(character for character in fold(name) if not character.isdigit())
