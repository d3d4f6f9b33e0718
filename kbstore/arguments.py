"""The API's loose arguments, where one name may stand for a list and a number for a name, as typed values."""

from collections.abc import Iterable, Mapping

from .learners.encoding.roles import Roles
from .learners.support.errors import UsageError
from .learners.support.options import option
from .learners.tables.dates import DATE_ORDERS
from .learners.tables.values import spell, spell_all
from .learners.training.targets import Targets

Columns = str | Iterable[str]
Ids = int | str | Iterable[int | str]
Settings = str | Iterable[str] | Mapping[str, str | None]
"""Columns, each with a setting: as `COL=SETTING`, or in a dict."""


def roles_from(
    label: str | None = None,
    text: Columns = (),
    nominal: Columns = (),
    numeric: Columns = (),
    ignore: Columns = (),
    date: Settings = (),
    key: str | None = None,
    group: str | None = None,
    time: str | None = None,
    monotone: Settings = (),
    clean: Columns = (),
) -> Roles:
    """Return what a caller said about the columns. Raises `UsageError` for a setting that does not exist."""
    return Roles(
        label=spell(label) or None,
        text=spell_all(text),
        nominal=spell_all(nominal),
        numeric=spell_all(numeric),
        ignore=spell_all(ignore),
        dates=_settings("date", date, (*DATE_ORDERS, "")),
        key=spell(key) or None,
        group=spell(group) or None,
        time=spell(time) or None,
        monotone=_settings("monotone", monotone, ("up", "down")),
        clean=spell_all(clean),
    )


def targets_from(ids: Ids, keys: Columns, classes: Columns) -> Targets:
    """Return the instances that a caller named. Raises `UsageError` for an id that is not a whole number."""
    numerals = [text.removeprefix("#") for text in spell_all(ids)]
    if wrong := [text for text in numerals if not text.isdecimal()]:
        raise UsageError(f"An instance id is a whole number, not {wrong[0]!r}.")
    return Targets(list(map(int, numerals)), spell_all(keys), spell_all(classes))


def moves_from(ids: Ids | Mapping[int, str], keys: Columns, classes: Columns, to: str) -> dict[str, Targets]:
    """Return the instances to move to each class. Raises `UsageError` if a dict of ids comes with anything else."""
    if not isinstance(ids, Mapping):
        return {spell(to): targets_from(ids, keys, classes)}
    if spell(to) or spell_all(keys) or spell_all(classes):
        raise UsageError("Each id has its new class with it, so give no other instances and no class.")
    by_label: dict[str, list[int]] = {}
    for id_, label in ids.items():
        by_label.setdefault(spell(label), []).append(id_)
    return {label: targets_from(its, (), ()) for label, its in by_label.items()}


def _settings(name: str, given: Settings | None, allowed: tuple[str, ...]) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = [(spell(column), spell(setting)) for column, setting in given.items()]
    else:
        parts = (item.rpartition("=") if "=" in item else (item, "", "") for item in spell_all(given))
        pairs = [(column.strip(), setting.strip()) for column, _, setting in parts]
    settings: dict[str, str] = {}
    for column, setting in pairs:
        if setting not in allowed:
            choices = " or ".join(f"{column}={choice}" for choice in allowed if choice)
            raise UsageError(f"{option(name)} takes {choices}, not {setting or column!r}.")
        if settings.setdefault(column, setting) != setting:
            raise UsageError(f"{option(name)} gives the column {column!r} two settings.")
    return settings
