"""Comparing learners on the user's data. It needs no store."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

from .arguments import CompareArguments, training_options
from .learners.answering.classifier import Classifier
from .learners.answering.selection import learner_spec
from .learners.columns.inference import infer
from .learners.columns.schema import Schema
from .learners.encoding.dataset import Rows
from .learners.support.errors import UsageError, log_warnings
from .learners.training.fitting import Method, fit
from .learners.training.label_column import read_label_column
from .learners.training.options import ColumnOptions, Options
from .learners.training.recipe import Recipe
from .learners.training.recipe_columns import check_named_columns
from .learners.training.selection import comparison
from .readers import Data, read

LearnerSpec = str | tuple[str, Mapping[str, object]]
"""A learner: `"c45"`, `"ib1:k=5,metric=mvdm"`, or a name with a dict of parameters."""


def compare(
    data: Data,
    *,
    test: Data | None = None,
    learners: str | Iterable[LearnerSpec] = (),
    folds: int = 5,
    seed: int = 0,
    **arguments: Unpack[CompareArguments],
) -> comparison.Comparison:
    """Measure `learners`, or else all that suit the data, by stratified cross-validation or on `test`.

    `seed` changes how the rows are split into `folds`. The options about columns are those of `Store.train`.
    A learner that refuses the data is named in `skipped`. If all do, that is an `InputError`.
    """
    recipes = dict(map(_recipe, [learners] if isinstance(learners, str) else learners))
    options, reading = training_options(arguments, ColumnOptions)
    roles = options.roles
    table = read(data, roles, **reading)
    check_named_columns(table, options, Recipe())
    labels = read_label_column(table, roles, Recipe(multi_label=options.values.get("multi_label")), None)
    if labels.reader is not None:
        raise UsageError(
            "compare takes one label a row. With several, train each learner under its own name, and evaluate them."
        )
    table = labels.table
    held_out = None if test is None else read(test, labels.applied_to(infer(table, roles).schema), **reading)
    result = comparison.compare(table, held_out, recipes, roles, folds, seed, _fit)
    log_warnings(result.warnings)
    return result


def _fit(recipe: Recipe, schema: Schema, rows: Rows, undecided: Sequence[str]) -> Classifier:
    return fit(schema, rows, Method(recipe.learner, recipe.settings), undecided=undecided).classifier


def _recipe(spec: LearnerSpec) -> tuple[str, Recipe]:
    name, params = _parsed(spec) if isinstance(spec, str) else spec
    recipe = Recipe().updated(Options.parse({"learner": name, "params": params}))
    return learner_spec(recipe.learner, params), recipe


def _parsed(spec: str) -> tuple[str, Mapping[str, object]]:
    name, _, rest = spec.partition(":")
    settings = [setting.partition("=") for setting in rest.split(",") if setting]
    if not all(equals for _, equals, _ in settings):
        raise UsageError(f"Write a learner with its parameters as NAME:KEY=VALUE,KEY=VALUE, not {spec!r}.")
    return name.strip(), {key.strip(): value for key, _, value in settings}
