"""What a caller wants beside each answer: input columns to carry through, some classes' confidences, and reasons."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple

from ..columns.names import spellings
from ..columns.schema import Schema, is_internal
from ..support.errors import InputError, UsageError, suggest
from ..support.options import option
from ..tables.column import Cells
from ..tables.table import BARE
from .decisions import class_number

MAX_REASONS = 100


class Extras(NamedTuple):
    """The extras of one batch of answers."""

    kept: Mapping[str, Cells] = MappingProxyType({})
    probability: Sequence[str] = ()
    pandas_input: Any = None
    """The frame or series that the rows came from, if they came from pandas."""
    reasons: int = 0
    """How many reasons to give for each row."""
    why: object = None
    """The class that the reasons are for. None is each row's answer."""

    def checked(self, classes: list[str]) -> "Extras":
        """Return them with `probability` spelled as in `classes`. Raises `UsageError` for a wrong option."""
        probability = [classes[class_number(classes, label)] for label in self.probability]
        if not isinstance(self.reasons, Integral) or not 0 <= self.reasons <= MAX_REASONS:
            raise UsageError(f"{option('reasons')} takes a whole number from 0 to {MAX_REASONS}, not {self.reasons!r}.")
        if self.why is not None and not self.reasons:
            raise UsageError("Here `why` names the class of the `reasons`. Ask for some, or call `explain` with it.")
        return self._replace(probability=probability) if probability else self


NO_EXTRAS = Extras()


def kept_columns(schema: Schema, given: Collection[str], keep: Iterable[str], source: str) -> dict[str, list[str]]:
    """Return the columns to carry through, each with its spellings among the `given` column names."""
    key, inputs, kept = schema.key, schema.kinds, {}
    if key and (names := spellings(key, given)):
        kept[key] = names
    for name in keep:
        names = spellings(name, given)
        if BARE in given and spellings(name, inputs):  # Bare strings are the cells of the only input column.
            names = [BARE, *names]
        if not names:
            known = [each for each in given if each != BARE and not is_internal(each)]
            raise InputError(f"{source} has no column {name!r} to keep.{suggest(name, known)}")
        if names not in kept.values():
            kept[name] = names
    return kept
