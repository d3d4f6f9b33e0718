"""Checking training data against the recipe, so that no column appears or vanishes, and no rows go, unnoticed."""

from ..columns.column import KIND_OPTIONS
from ..columns.names import spellings
from ..columns.roles import Roles
from ..support.errors import InputError, UsageError, counted, guess, listing, suggest
from ..support.options import option
from ..tables.table import Table
from .options import OPTIONS, Options
from .recipe import Recipe

SPARSE = "0"
"""`Table.absent` of a sparse file, whose columns come and go with its rows."""
_ONE_COLUMN_OPTIONS = [name for name, declaration in OPTIONS.items() if declaration.takes == "column"]


def check_named_columns(table: Table, given: Options, stored: Recipe) -> None:
    """Raise `UsageError` for a column to use or ignore that the data lacks, since a typo would store the real one.

    A column that only the `stored` recipe has may still be ignored: that is how to train without it.
    """
    for name in given.roles.named("ignore", "use"):
        is_being_dropped = "ignore" in given.columns[name].options and spellings(name, stored.columns)
        if not spellings(name, table.columns) and not is_being_dropped:
            raise UsageError(f"{table.source} has no column {name!r}.{suggest(name, table.columns)}")


def roles_for(table: Table, recipe: Recipe) -> tuple[Recipe, Roles, list[str]]:
    """Return the recipe for this table, the roles to infer its schema with, and the columns new to the recipe.

    The new columns are ignored. Raises `InputError` if the table lacks a column of the recipe.
    """
    unknown: list[str] = []
    if recipe.has_inputs and table.rows and table.absent != SPARSE:
        known = {name for name, column in recipe.columns.items() if column.options or column.previous is not None}
        unknown = [name for name in table.columns if not spellings(name, known) and name not in table.unused]
        _check_present(table, recipe, unknown)
    if recipe.ignores_unnamed:
        recipe, unknown = recipe.with_option("ignore", unknown), []
    columns = dict(recipe.with_option("ignore", unknown).columns)
    for name in recipe.roles.named("ignore"):
        if not spellings(name, table.columns):
            columns[name] = columns[name].without_options("ignore")
    return recipe, Roles(columns, recipe.clean), unknown


def with_unnamed_ignored(fresh: Recipe, dropped: Recipe, table: Table, given: Options) -> Recipe:
    """Return a fresh recipe that still ignores the columns that `dropped` ignored without keeping their names.

    They are the columns that its schema lacks, if this is the same data and the user gave them no role.
    """
    is_same_data = any(spellings(name, table.columns) for name in dropped.inputs)
    if not dropped.ignores_unnamed or "ignore" in given.values.get("unset", ()) or not is_same_data:
        return fresh
    named = [*dropped.inputs, *dropped.roles.named("label")]
    named += fresh.roles.named("use", "ignore", *KIND_OPTIONS, *_ONE_COLUMN_OPTIONS)
    return fresh.with_option("ignore", [name for name in table.columns if not spellings(name, named)])


def check_rows(table: Table, recipe: Recipe) -> None:
    """Raise `InputError` if the table has under half of the rows that the recipe was last trained on."""
    if 2 * table.rows < recipe.rows:
        raise InputError(
            f"{table.source} has {counted(table.rows, 'labelled row')}, and the last training had {recipe.rows:,}. "
            f"If the data is whole, add {option('force', True)}. To add examples to the model, use learn."
        )


def _check_present(table: Table, recipe: Recipe, unknown: list[str]) -> None:
    for role in _ONE_COLUMN_OPTIONS:
        name = recipe.roles.one(role)
        if name and not spellings(name, table.columns):
            drop = "" if role == "label" else f", or do without: {option('unset', role)}"
            raise InputError(
                f"{table.source} lacks the {role} column {name!r} of the recipe.{guess(name, unknown)} Name another "
                f"with {option(role)}{drop}. For different data, start again with {option('fresh', True)}."
            )
    if absent := [name for name in recipe.inputs if not spellings(name, table.columns)]:
        new = f" It has the new {listing(unknown)}, which {option('use')} adds." if unknown else ""
        raise InputError(
            f"{table.source} lacks the column {listing(absent)} of the recipe. To train without it, add "
            f"{option('ignore', absent[0])}.{new} For different data, start again with {option('fresh', True)}."
        )
