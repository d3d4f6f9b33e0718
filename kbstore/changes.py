"""The calls that make versions: each reads its input, builds on the current or tagged version, and commits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from .ask import Lookups, check_commands_kept, unrunnable
from .learners.answering.frames import label_type_in
from .learners.columns.names import spellings
from .learners.corrections import revising, teaching
from .learners.corrections.bans import Bans
from .learners.corrections.log import Authorship, corrections_numbered
from .learners.corrections.refitting import Corrected
from .learners.corrections.side_effects import SideEffect, side_effects
from .learners.corrections.targets import Targets
from .learners.encoding.dataset import Rows
from .learners.support.errors import InputError, NotFoundError, log_warnings
from .learners.tables.label_sets import GivenLabel
from .learners.tables.table import Table
from .learners.tables.values import fold
from .learners.training import training
from .learners.training.options import Options
from .learners.training.recipe import Recipe
from .learners.training.recipe_columns import check_named_columns, with_unnamed_ignored
from .learners.training.trained import ChangeSummary, NewVersion, Trained
from .readers import Data, Reading, read
from .results import Change, Source, VersionInfo
from .storages import retrying
from .versions.correction_list import ModelCorrections
from .versions.history import CURRENT, Act, now
from .versions.holders import holders
from .versions.refs import Ref
from .versions.repository import Basis, Draft, Repository
from .versions.source import digest_of, name_of, without_passwords

Correct = Callable[[Trained, Basis, Authorship], Corrected]


def train(
    repository: Repository,
    name: str,
    act: Act,
    data: Data,
    given: Options,
    *,
    lookups: Lookups,
    reading: Reading,
) -> Change:
    """Train the next version of `name` by its recipe, with the `given` options on top."""
    fresh, out_of_scope = "fresh" in given.values, given.values.get("out_of_scope")
    rows = read_once(lambda roles, keep: read(data, roles, keep=keep, **reading))
    file_reading = Reading(
        header=reading.get("header"), encoding=reading.get("encoding"), input_format=reading.get("input_format")
    )
    out_of_scope_rows = (
        None if out_of_scope is None else read_once(lambda schema: read(out_of_scope, schema, **file_reading))
    )

    def make(basis: Basis) -> list[Draft]:
        earlier, dropped = (None, []) if fresh else _without_retracted(repository, name, basis, lookups)
        stored = (earlier.recipe if earlier else Recipe()).protected(basis.protections)
        recipe = stored.updated(given)
        former_keys = [column for column in recipe.roles.named("ignore") if fold(column) in basis.bans.key_columns]
        table = rows(recipe.roles, former_keys)
        check_named_columns(table, given, stored)
        if fresh and basis.current:
            recipe = with_unnamed_ignored(recipe, basis.current.recipe, table, given)
        context = training.Context(
            name=name,
            earlier=earlier,
            next_id=basis.next_id if earlier else 1,
            bans=basis.bans,
            force="force" in given.values,
            policy=basis.current.classifier.policy if basis.current else None,
            out_of_scope=out_of_scope_rows,
            read=lambda path, schema: read(path, schema, encoding=reading.get("encoding")),
            label_type=lambda label: label_type_in(data, label),
            names=lambda roles: lookups.check(recipe.interface, table, roles),
        )
        new_version = training.train(table, recipe, context)
        new_version.warnings.extend([*dropped, *unrunnable(new_version.trained.classifier, lookups)])
        digest = digest_of(table, new_version.trained.classifier.schema, new_version.ignored)
        source = Source(
            storable_source_name(name_of(data, reading.get("query"), table), basis.bans), table.rows, digest
        )
        return [Draft(new_version, protections=new_version.trained.recipe.protections, source=source)]

    return reported(repository.change(Ref(name), act, make, needs="protections" if fresh else "any"), trained=True)


def storable_source_name(source_name: str | None, bans: Bans) -> str | None:
    """Return a query or a file's name without passwords, or None if it holds a phrase or a key that was erased."""
    if source_name is None or bans.are_named_in(source_name):
        return None
    return without_passwords(source_name)


def _without_retracted(
    repository: Repository, name: str, basis: Basis, lookups: Lookups
) -> tuple[Trained | None, list[str]]:
    """Return the current version without the retracted corrections that an import or rollback gave it, and warnings."""
    current = basis.current
    if current is None or not (held := [each.number for each in current.corrections if each.uid in basis.retracted]):
        return current, []
    names = lookups.names(current.classifier.schema.interface)
    with repository.reading() as catalog:
        corrected = revising.retract(current, basis.retracted, ModelCorrections(repository, catalog, name).rows, names)
    return current.with_changes(corrected).trained, [f"Left out what was retracted: {corrections_numbered(held)}."]


def correct(repository: Repository, ref: Ref, act: Act, apply: Correct, lookups: Lookups) -> Change:
    """Correct the version of a name or tag, and move that. The current version gets a tag's correction too.

    A protected tag stays where it is, and the current version alone is corrected.
    """

    def make(basis: Basis) -> list[Draft]:
        current = basis.current
        assert current is not None
        authorship = Authorship(act.author, now(), basis.number, basis.tagged_number, basis.next_correction)
        corrected = apply(basis.tagged or current, basis, authorship)
        new_version = (basis.tagged or current).with_changes(corrected)
        tags = [] if ref.tag is None or basis.tag_is_protected else [ref.tag]
        if basis.tag_is_protected:
            new_version.warnings.append(
                f"{ref} is protected, so only {ref.name} was corrected. Release that when it is ready."
            )
        if basis.tagged is None:
            return [Draft(new_version, [CURRENT, *tags])]
        examples = sorted(corrected.learned + corrected.unused)
        names = lookups.names(current.classifier.schema.interface) if examples else None
        try:
            also = revising.transfer(corrected.made, new_version.trained, current, names, basis.current_number)
        except InputError as error:
            if not tags:
                raise InputError(f"{ref} is protected, and this does not fit the current version. {error}") from None
            new_version.warnings.append(
                f"Only {ref} was corrected, since this does not fit the current version. {error}"
            )
            return [Draft(new_version, tags)]
        also = replace(also, made=corrected.made)
        if not tags:
            also = replace(also, warnings=[*new_version.warnings, *also.warnings], left_out=corrected.left_out)
            if any(each.provisional for each in corrected.made):
                also = replace(also, unused=sorted(set(examples).difference(also.learned)))
            return [Draft(current.with_changes(also))]
        return [Draft(new_version, tags), Draft(current.with_changes(also))]

    return reported(repository.change(ref, act, make, needs="current"))


def learn(
    repository: Repository, ref: Ref, act: Act, data: Data, given: teaching.Given, lookups: Lookups, reading: Reading
) -> Change:
    """Teach examples to the version of a name or tag."""
    examples = read_once(lambda schema, keep: read(data, schema, keep=keep, **reading))

    def teach(old: Trained, basis: Basis, authorship: Authorship) -> Corrected:
        schema = old.classifier.schema
        names = lookups.names(schema.interface)
        table = examples(schema, basis.bans.key_columns_beside(schema))
        if schema.multi_label and not spellings(schema.label, table.columns):
            table = old.with_present_names(table)  # A 0/1 column keeps its heading when its label is renamed.
        corrected = teaching.learn(
            old.classifier,
            old.corrections,
            table,
            authorship,
            given=given,
            names=names,
            next_id=basis.next_id,
            bans=basis.bans,
            ignored=basis.protections.ignore,
            redact_contacts=basis.protections.contacts,
        )
        corrected.warnings.extend(unrunnable(corrected.classifier, lookups, basis.next_id))
        return corrected

    change = correct(repository, ref, act, teach, lookups)
    return replace(change, _side_effects=partial(_side_effects, repository, change))


def forget(repository: Repository, ref: Ref, act: Act, targets: Targets, *, keep_out: bool) -> Change:
    """Remove instances from the version of a name or tag, and find the other versions that still hold them."""
    before: list[Rows] = []

    def remove(old: Trained, _: Basis, authorship: Authorship) -> Corrected:
        before.append(old.classifier.learner.data.rows)
        return teaching.forget(old.classifier, old.corrections, targets, authorship, keep_out=keep_out)

    change = correct(repository, ref, act, remove, Lookups(None))
    row_hashes = before[-1].keys[np.isin(before[-1].ids, change.forgotten)]

    @retrying
    def still_in() -> list[int]:
        with repository.reading() as catalog:
            found = holders(catalog.history(ref.name), lambda _, rows: np.isin(rows.keys, row_hashes))
            return [version.number for version, runs in found if runs and version.number < change.version]

    return replace(change, still_in=still_in())


def relabel(repository: Repository, ref: Ref, act: Act, moves: Mapping[GivenLabel, Targets]) -> Change:
    """Move instances of the version of a name or tag to other classes."""

    def move(old: Trained, _: Basis, authorship: Authorship) -> Corrected:
        corrected = teaching.relabel(old.classifier, old.corrections, moves, authorship)
        new_names = {each.old_label: each.label for each in corrected.made if each.old_label and each.label}
        check_commands_kept(old.classifier, new_names)
        return corrected

    return correct(repository, ref, act, move, Lookups(None))


def reported(made: Sequence[tuple[VersionInfo, NewVersion]], *, trained: bool = False) -> Change:
    """Log the warnings of committed versions, and return the first as a `Change`."""
    (info, new_version), *others = made
    classifier = new_version.trained.classifier
    warnings = list(dict.fromkeys(warning for _, each in made for warning in each.warnings))
    log_warnings(warnings)
    summary = {field.name: getattr(new_version, field.name) for field in fields(ChangeSummary)}
    summary["warnings"] = warnings
    return Change(
        **vars(info),
        **summary,
        label=classifier.schema.label,
        columns=dict(classifier.schema.kinds),
        recipe=new_version.trained.recipe.as_dict(),
        estimate=classifier.estimate if trained else None,
        selection=classifier.selection.report(classifier.estimate) if trained and classifier.selection else None,
        advice=list(classifier.learner.advice()) if trained else [],
        also=others[0][0].model if others else None,
    )


def _side_effects(repository: Repository, change: Change) -> list[SideEffect]:
    try:
        old, new = (repository.load(Ref(change.name, number)).classifier for number in (change.parent, change.version))
    except NotFoundError:  # One of the two has been deleted since.
        return []
    return side_effects(old, new, change.learned)


def read_once(reader: Callable[..., Table]) -> Callable[..., Table]:
    """Keep the first table that is read: the work may be done twice, and an iterator can be read only once."""
    tables: list[Table] = []

    def first(*arguments: Any) -> Table:
        if not tables:
            tables.append(reader(*arguments))
        return tables[0]

    return first
