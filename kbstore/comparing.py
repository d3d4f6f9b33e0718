"""Comparing learners on the user's data. It needs no store."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

from .arguments import Columns, Settings, roles_from
from .learners.answering.classifier import Classifier
from .learners.encoding.dataset import Rows
from .learners.encoding.inference import infer
from .learners.encoding.schema import Schema
from .learners.support.errors import UsageError
from .learners.tables.values import spell
from .learners.training.fitting import Method, fit
from .learners.training.recipe import Options, Recipe
from .learners.training.selection import comparison
from .readers import Data, Reading, read

log = logging.getLogger("kbstore")
Entrant = str | tuple[str, Mapping[str, object]]
"""A learner: `"c45"`, `"ib1:k=5,metric=mvdm"`, or a name with a dict of parameters."""


def compare(
    data: Data,
    *,
    test: Data | None = None,
    learners: str | Iterable[Entrant] = (),
    folds: int = 5,
    seed: int = 0,
    label: str | None = None,
    text: Columns = (),
    nominal: Columns = (),
    numeric: Columns = (),
    ignore: Columns = (),
    date: Settings = (),
    key: str | None = None,
    group: str | None = None,
    time: str | None = None,
    clean: Columns = (),
    **reading: Unpack[Reading],
) -> comparison.Comparison:
    """Measure `learners`, or else all that suit the data, by stratified cross-validation or on `test`.

    `folds` and `seed` deal the rows. The options about columns are those of `Store.train`.
    A learner that refuses the data is named in `skipped`. If all do, that is an `InputError`.
    """
    recipes = dict(map(_recipe, [learners] if isinstance(learners, str) else learners))
    roles = roles_from(label, text, nominal, numeric, ignore, date, key, group, time, clean=clean)
    table = read(data, roles, **reading)
    held_out = None if test is None else read(test, infer(table, roles).schema, **reading)
    result = comparison.compare(table, held_out, recipes, roles, folds, seed, _fit)
    for warning in result.warnings:
        log.warning("%s", warning)
    return result


def _fit(recipe: Recipe, schema: Schema, rows: Rows, undecided: Sequence[str]) -> Classifier:
    return fit(schema, rows, Method(recipe.learner, recipe.settings), undecided=undecided).classifier


def _recipe(entrant: Entrant) -> tuple[str, Recipe]:
    name, params = _parsed(entrant) if isinstance(entrant, str) else entrant
    recipe = Recipe().updated(Options(name, params))
    return recipe_name(recipe.learner, params), recipe


def recipe_name(learner: str, params: Mapping[str, object]) -> str:
    """A learner with its parameters, as `compare` takes it."""
    settings = ",".join(f"{key}={spell(value)}" for key, value in params.items())
    return f"{learner}:{settings}" if settings else learner


def _parsed(entrant: str) -> tuple[str, Mapping[str, object]]:
    name, _, rest = entrant.partition(":")
    settings = [setting.partition("=") for setting in rest.split(",") if setting]
    if not all(equals for _, equals, _ in settings):
        raise UsageError(f"Write a learner with its parameters as NAME:KEY=VALUE,KEY=VALUE, not {entrant!r}.")
    return name.strip(), {key.strip(): value for key, _, value in settings}
