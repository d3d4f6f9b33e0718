"""From a table and a recipe to a new version, with the corrections of the version before."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..answering.policy import Policy
from ..columns.column import Column
from ..columns.inference import ORDERED, infer
from ..columns.names import spellings
from ..columns.roles import Roles
from ..columns.schema import Schema
from ..corrections.bans import Bans, describe, flags, rows_by_ban
from ..corrections.log import Corrections
from ..corrections.retraining import Reapplied, reapply
from ..encoding.dataset import Rows
from ..encoding.same_case import HashedRows
from ..language.analyser import Names
from ..support.arrays import Flags
from ..support.errors import InputError, UsageError, counted, listing
from ..support.options import option
from ..tables.table import Table
from . import data_warnings
from .fitting import Method, fit
from .label_column import check_label_column, read_label_column
from .multi_label import fit_label_sets
from .options import Options
from .policies import kept_rows
from .positive_class import class_sizes, with_positive_class
from .recipe import OutOfScope, Recipe
from .recipe_columns import check_rows, roles_for
from .refusals import check_has_learned
from .trained import NewVersion, Trained


@dataclass(frozen=True)
class Context:
    """What a training needs besides its table and its recipe."""

    name: str = "NAME"
    earlier: Trained | None = None
    """The version whose corrections and ids carry over."""
    next_id: int = 1
    bans: Bans = field(default_factory=Bans)
    force: bool = False
    """Accept far fewer rows than before, bans that take many, an unlikely label column, and a model at chance."""
    policy: Policy | None = None
    """The policy to keep, even through a fresh start."""
    out_of_scope: Callable[[Schema], Table] | None = None
    """Reads new out-of-scope examples, in place of the recipe's."""
    read: Callable[[str, Schema], Table] | None = None
    """Reads a file of which only the path was kept."""
    label_type: Callable[[str], str | None] = lambda _: None
    """Returns the type that a label column had in the caller's data frame, or None if the data was no frame."""
    names: Callable[[Roles], Names | None] = lambda _: None
    """Checks the recipe's interface against the data, and returns the names of its entities."""


def train(table: Table, recipe: Recipe, context: Context | None = None) -> NewVersion:
    """Train on `table` as `recipe` says. Raises `InputError` if the data does not fit the recipe or the corrections."""
    context = context or Context()
    earlier = context.earlier
    recipe, roles, unknown = roles_for(table, recipe)
    labels = read_label_column(table, roles, recipe, earlier and earlier.classifier)
    table, roles, recipe = labels.table, labels.roles, recipe.replace(multi_label=labels.multi_label)
    if not context.force:
        check_label_column(table, roles)
    inferred = infer(table, roles)
    schema, source = labels.applied_to(inferred.schema), inferred.table
    if not context.force:
        check_rows(source, recipe)
    names = context.names(roles)
    warnings = [*labels.warnings, *inferred.warnings]
    if earlier:
        schema = _with_first_ids(schema, earlier.classifier.schema, context.next_id)
    hashed = HashedRows(schema, schema.align(source, labelled=True), source)
    banned = context.bans.hits(hashed)
    warnings += context.bans.warnings_for(hashed)
    recipe = recipe.replace(accepted_bans=context.bans.check_breadth(banned, recipe.accepted_bans, force=context.force))
    rows, reapplied, reapplied_counts = _corrected_rows(hashed, flags(banned, source.rows), context, warnings)
    if not len(rows.ids):
        raise InputError(f"All {source.rows:,} rows of {source.source} were forgotten or erased earlier.")
    label_type = context.label_type(schema.label)
    if label_type is None and earlier:
        label_type = earlier.classifier.schema.label_type
    schema = schema.replace(label_type=label_type or "")
    if not schema.multi_label:
        counts = class_sizes(schema, rows.table)
        schema = with_positive_class(schema, counts, recipe.params.get("positive"), earlier and earlier.classifier)
    out_of_scope = _out_of_scope(recipe, schema, context, warnings)
    unlabelled = _unlabelled(recipe, schema, context, warnings)
    read = context.read
    policy_rows = kept_rows(context.policy, lambda path: read(path, schema), earlier) if read else None
    method = Method(
        learner=recipe.learner,
        params=recipe.settings,
        out_of_scope=out_of_scope,
        unlabelled=unlabelled,
        interface=recipe.interface,
        names=names,
        policy=context.policy,
        policy_on=policy_rows,
        model=context.name,
    )
    classifier, fit_warnings = (fit_label_sets if schema.multi_label else fit)(
        schema,
        rows,
        method,
        undecided=inferred.undecided,
        earlier=earlier and earlier.classifier,
        next_id=context.next_id,
    )
    if earlier and not context.force:
        check_has_learned(classifier, earlier.classifier, source.source)
    ignored = roles.named("ignore")
    left_out = {name: why for name, why in inferred.ignored.items() if not spellings(name, ignored)}
    left_out |= {name: roles[name].left_out for name in unknown if roles[name].left_out}
    new_columns = [name for name in unknown if name not in left_out]
    found = dict.fromkeys(new_columns, Column())
    for name, column in classifier.schema.columns.items():
        found[name] = Column(previous=column.read_as, trend=column.trend)
    for name, why in left_out.items():
        found[name] = Column(previous="group" if name == schema.group else None, left_out=why)
    recipe = recipe.after_training(found, labels.names or [schema.label], source.rows)
    recipe = recipe.replace(out_of_scope=None if out_of_scope is None else OutOfScope.of(out_of_scope))
    log = reapplied.log_for(schema, classifier.schema, names) if reapplied else Corrections()
    are_descriptions = not schema.multi_label and bool(classifier.learner.data.descriptions.any())
    read_before = {name for name, column in roles.columns.items() if column.previous}
    return NewVersion(
        Trained(classifier, recipe, log),
        warnings=data_warnings.about_new_columns(new_columns)
        + warnings
        + fit_warnings
        + data_warnings.about_classes(rows, schema, are_descriptions=are_descriptions),
        ignored=inferred.ignored | left_out | {name: data_warnings.unknown_column(name) for name in new_columns},
        notes={name: inferred.notes[name] for name in schema.kinds if not spellings(name, read_before)},
        unlabelled=inferred.unlabelled,
        unlabelled_texts=0 if unlabelled is None else _count_distinct(unlabelled, classifier.schema),
        reapplied=reapplied_counts,
        banned=rows_by_ban(banned),
        repeats_recipe=earlier is not None,
    )


def with_constraints(
    trained: Trained,
    constraints: Mapping[str, Mapping[str, str]],
    positive: str | None,
    read: Callable[[str, Schema], Table],
    names: Names | None,
) -> Trained:
    """Fit a model again on its own instances, with options such as `{"bins": {"age": "25,60"}}` added.

    `positive` is the class that an added monotone constraint refers to. Raises `UsageError` if a column or the learner
    cannot keep to the options.
    """
    schema, base, policy = trained.classifier.schema, trained.classifier.base, trained.classifier.policy
    if schema.multi_label:
        raise UsageError(f"The recipe's {' and '.join(constraints)} cannot be added with several labels a row.")
    for constraint, values in constraints.items():
        for name, value in values.items():
            if (kind := schema.kinds[name]) not in ORDERED:
                raise UsageError(f"The recipe has {constraint} for {name!r}, but this model reads it as {kind}.")
            schema = schema.with_settings([name], options={**schema.columns[name].options, constraint: value})
    if positive is not None:
        schema = schema.replace(positive=positive)
    recipe = trained.recipe.updated(Options.parse(constraints))
    method = Method(
        learner=recipe.learner,
        params=recipe.settings,
        out_of_scope=recipe.out_of_scope.table() if recipe.out_of_scope else None,
        unlabelled=read(recipe.unlabelled, schema) if recipe.unlabelled else None,
        interface=recipe.interface,
        names=names,
        policy=policy,
        policy_on=kept_rows(policy, lambda path: read(path, schema), trained),
    )
    classifier = fit(schema, base.rows(), method, next_id=base.next_id).classifier
    return Trained(classifier, recipe, trained.corrections)


def _count_distinct(cases: Table, schema: Schema) -> int:
    """Return how many different cases a table has."""
    hashed = HashedRows(schema.replace(key=None), schema.align(cases))
    return len(set(hashed.over(hashed.inputs).tolist()))


def _with_first_ids(schema: Schema, old: Schema, next_id: int) -> Schema:
    """Set each column's `first_id`: `next_id` for one that the `old` schema lacks, and otherwise what it was."""
    columns = {}
    for name, column in schema.columns.items():
        old_names = spellings(name, old.columns)
        columns[name] = column._replace(first_id=old.columns[old_names[0]].first_id if old_names else next_id)
    return schema.replace(columns=columns)


def _corrected_rows(
    hashed: HashedRows, erased: Flags, context: Context, warnings: list[str]
) -> tuple[Rows, Reapplied | None, dict[str, int]]:
    """Return the rows to train on, what the earlier version's corrections did to them, and how many each kind took."""
    schema, table, earlier = hashed.schema, hashed.table, context.earlier
    warnings += data_warnings.about_repeated_keys(schema, table)
    counts = {"taught": 0, "forgotten": 0, "erased": int(erased.sum())}
    if earlier is None:
        rows, reapplied = Rows.of(schema, table), None
        if erased.any():
            rows = rows.where(~erased)
    else:
        _check_label(earlier, schema, hashed.source or table)
        reapplied = reapply(earlier.classifier, earlier.corrections, hashed, erased, context.next_id)
        rows, replay = reapplied.instances, reapplied.replay
        warnings += data_warnings.about_relabelled(
            context.name, table, schema.label, replay.labels, replay.overruled & ~erased
        )
        warnings += data_warnings.about_lessons(context.name, schema, reapplied)
        warnings += data_warnings.about_revived_classes(context.name, schema.label, reapplied, earlier.classifier)
        counts |= {
            "taught": int(rows.taught.sum()),
            "provisional": int(rows.provisional.sum()),
            "forgotten": int((replay.gone & ~erased).sum()),
            "relabelled": int((replay.relabelled & ~erased).sum()),
        }
    return rows, reapplied, {name: count for name, count in counts.items() if count or name in ("taught", "forgotten")}


def _check_label(earlier: Trained, schema: Schema, source: Table) -> None:
    """Corrections are about one label column. It may be renamed, but not exchanged for another."""
    old = earlier.classifier.schema.label
    if earlier.classifier.schema.multi_label != schema.multi_label:
        # A lesson of one label is a set of one. No other correction can be put in the other form.
        if schema.multi_label and all(each.action in ("learn", "forget") for each in earlier.corrections):
            return
        if count := sum(1 for _ in earlier.corrections):
            raise InputError(
                f"{counted(count, 'correction')} would not apply, since they were made for "
                f"{'one label' if schema.multi_label else 'several labels'} a row. Retract them, train under another "
                f"name, or drop them with {option('fresh', True)}."
            )
    if spellings(old, [schema.label]) or not (count := sum(1 for _ in earlier.corrections)):
        return
    familiar = schema.class_counts(source.columns[schema.label]).keys() & set(
        earlier.classifier.learner.features.classes
    )
    if spellings(old, source.columns) or not familiar:
        raise InputError(
            f"The label is {schema.label!r} and was {old!r}, so {counted(count, 'correction')} would not apply. "
            f"Train under another name, or drop them with {option('fresh', True)}."
        )


def _unlabelled(recipe: Recipe, schema: Schema, context: Context, warnings: list[str]) -> Table | None:
    if not recipe.unlabelled or context.read is None:
        return None
    texts = context.read(recipe.unlabelled, schema)
    if not (banned := context.bans.among_cases(schema, texts)):
        return texts
    warnings.append(f"Left out {counted(len(banned), 'unlabelled text')} that had been erased: {describe(banned)}.")
    return texts.take(np.flatnonzero(~flags(banned, texts.rows)))


def _out_of_scope(recipe: Recipe, schema: Schema, context: Context, warnings: list[str]) -> Table | None:
    if context.out_of_scope:
        source = context.out_of_scope(schema)
    elif recipe.out_of_scope is None:
        return None
    elif not recipe.out_of_scope.columns:
        raise InputError(
            "The current version was trained with out-of-scope examples, which the kb of that time did not keep. "
            f"Give them once more with {option('out_of_scope')}, or do without: {option('unset', 'out-of-scope')}."
        )
    else:
        source = recipe.out_of_scope.table()
        shared = {name: cells for name, cells in source.columns.items() if spellings(name, schema.kinds)}
        if not shared:
            raise InputError(
                f"The stored out-of-scope examples have only {listing(source.columns)}, which the model no longer "
                f"uses. Give new ones with {option('out_of_scope')}, or do without: {option('unset', 'out-of-scope')}."
            )
        source = replace(source, columns=shared)
    table = schema.align(source)
    if banned := context.bans.hits(HashedRows(schema.replace(key=None), table, source)):
        warnings.append(f"Some out-of-scope examples were erased from this store: {describe(banned)}.")
    return table.take(np.flatnonzero(~flags(banned, table.rows)))
