"""Holding a training's data to the recipe: no column appears or vanishes, and no rows go, without a person's word."""

from dataclasses import replace

from ..encoding.column_names import spellings
from ..encoding.roles import Roles
from ..support.errors import InputError, UsageError, counted, guess, listing, suggest
from ..support.options import option
from ..tables.table import Table
from .recipe import Options, Recipe

SPARSE = "0"
"""`Table.absent` of a sparse file, whose columns come and go with its rows."""


def check_named_columns(table: Table, given: Options, known: list[str]) -> None:
    """Raise `UsageError` if a column to use or ignore is neither in the data nor `known`: a slip would leak it."""
    for name in [*given.roles.ignore, *given.use]:
        if not spellings(name, table.columns) and (name in given.use or not spellings(name, known)):
            raise UsageError(f"{table.source} has no column {name!r}.{suggest(name, table.columns)}")


def roles_for(table: Table, recipe: Recipe) -> tuple[Recipe, Roles, list[str]]:
    """Return the recipe for this table, the roles to infer its columns with, and the columns that it does not know.

    Raises `InputError` if the table lacks a column of the recipe.
    """
    unknown: list[str] = []
    if recipe.columns is not None and table.rows and table.absent != SPARSE:
        singles = recipe.label, recipe.key, recipe.group, recipe.noticed_group
        known = [*recipe.columns, *recipe.ignore, *filter(None, singles)]
        unknown = [name for name in table.columns if not spellings(name, known) and name not in table.unused]
        _check_present(table, recipe, unknown)
    if recipe.left_out is None:
        recipe, unknown = recipe.replace(ignore=(*recipe.ignore, *unknown), left_out={}), []
    ignored = [name for name in recipe.ignore if spellings(name, table.columns)]
    return recipe, replace(recipe.roles, ignore=[*ignored, *unknown]), unknown


def with_unnamed_ignored(fresh: Recipe, dropped: Recipe, table: Table, given: Options) -> Recipe:
    """Return a fresh recipe that still ignores what a format 1 version did, although that kept no names.

    They are the columns that its schema lacks, if this is the same data and the user gave them no role.
    """
    inputs = list(dropped.columns or ())
    if dropped.left_out is not None or "ignore" in given.unset or not any(spellings(n, table.columns) for n in inputs):
        return fresh
    named = [*given.use, *fresh.text, *fresh.nominal, *fresh.numeric, *fresh.date, *fresh.ignore]
    named += filter(None, [dropped.label, fresh.label, fresh.key, fresh.group, fresh.time])
    unnamed = [name for name in table.columns if not spellings(name, [*inputs, *named])]
    return fresh.replace(ignore=(*fresh.ignore, *unnamed))


def check_rows(table: Table, recipe: Recipe) -> None:
    """Raise `InputError` if the table has under half of the rows that the recipe was last trained on."""
    if 2 * table.rows < recipe.rows:
        raise InputError(
            f"{table.source} has {counted(table.rows, 'labelled row')}, and the last training had {recipe.rows:,}. "
            f"If the data is whole, add {option('force', True)}. To add examples to the model, use learn."
        )


def _check_present(table: Table, recipe: Recipe, unknown: list[str]) -> None:
    for role, name in {"label": recipe.label, "key": recipe.key, "group": recipe.group, "time": recipe.time}.items():
        if name and not spellings(name, table.columns):
            drop = "" if role == "label" else f", or do without: {option('unset', role)}"
            raise InputError(
                f"{table.source} lacks the {role} column {name!r} of the recipe.{guess(name, unknown)} Name another "
                f"with {option(role)}{drop}. For different data, start again with {option('fresh', True)}."
            )
    if absent := [name for name in recipe.columns or () if not spellings(name, table.columns)]:
        new = f" It has the new {listing(unknown)}, which {option('use')} adds." if unknown else ""
        raise InputError(
            f"{table.source} lacks the column {listing(absent)} of the recipe. To train without it, add "
            f"{option('ignore', absent[0])}.{new} For different data, start again with {option('fresh', True)}."
        )
