"""Converting the API's arguments to typed values. A single name may stand for a list, and a number for a name."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from .ask import read_interface
from .learners.corrections.targets import Targets
from .learners.support.errors import UsageError
from .learners.tables.label_sets import GivenLabel, given_label
from .learners.tables.values import spell_all
from .learners.training.options import ColumnOptions, Options, TrainingOptions
from .readers import Reading

Columns = str | Iterable[str]
Ids = int | str | Iterable[int | str]


class TrainArguments(TrainingOptions, Reading):
    """The keyword arguments of `Store.train`."""


class CompareArguments(ColumnOptions, Reading):
    """The keyword arguments of `compare`."""


def training_options(arguments: Mapping[str, Any], group: type) -> tuple[Options, Reading]:
    """Split keyword arguments into the training options of `group` and those for reading the data.

    The interface file is read here, since the recipe keeps its text. Raises `UsageError` for any other argument.
    """
    reading = {name: value for name, value in arguments.items() if name in Reading.__annotations__}
    options = Options.parse({name: value for name, value in arguments.items() if name not in reading}, group)
    if "interface" in options.values:
        options.values["interface"] = read_interface(options.values["interface"])
    return options, cast(Reading, reading)


def targets_from(ids: Ids, keys: Columns, classes: Columns) -> Targets:
    """Return the instances that a caller named. Raises `UsageError` for an id that is not a whole number."""
    numerals = [text.removeprefix("#") for text in spell_all(ids)]
    if wrong := [text for text in numerals if not text.isdecimal()]:
        raise UsageError(f"An instance id is a whole number, not {wrong[0]!r}.")
    return Targets(list(map(int, numerals)), spell_all(keys), spell_all(classes))


def numbers_from(numbers: Ids) -> list[int]:
    """Return the numbers of corrections. Raises `UsageError` for one that is not a whole number."""
    numerals = spell_all(numbers)
    if wrong := [text for text in numerals if not (text.isascii() and text.isdecimal() and len(text) < 10)]:
        raise UsageError(f"{wrong[0]!r} is not the number of a correction. `kb corrections` lists them.")
    return list(map(int, numerals))


def moves_from(
    ids: Ids | Mapping[int, Columns], keys: Columns, classes: Columns, to: Columns
) -> dict[GivenLabel, Targets]:
    """Return the instances to move to each class. Raises `UsageError` if a dict of ids comes with anything else."""
    if not isinstance(ids, Mapping):
        return {given_label(to): targets_from(ids, keys, classes)}
    if given_label(to) or spell_all(keys) or spell_all(classes):
        raise UsageError("Each id has its new class with it, so give no other instances and no class.")
    by_label: dict[GivenLabel, list[int]] = {}
    for id_, label in ids.items():
        by_label.setdefault(given_label(label), []).append(id_)
    return {label: targets_from(its, (), ()) for label, its in by_label.items()}
