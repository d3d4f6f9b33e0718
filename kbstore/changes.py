"""The calls that make versions: each reads its input, has the learners build on the right version, and commits."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from .ask import Lookups, unrunnable
from .learners.answering.policy import Policy
from .learners.columns.names import spellings
from .learners.columns.roles import Roles
from .learners.columns.schema import Schema
from .learners.corrections import teaching
from .learners.corrections.log import Authorship
from .learners.corrections.side_effects import SideEffect, side_effects
from .learners.corrections.targets import Targets
from .learners.corrections.transfer import transfer
from .learners.encoding.dataset import Rows
from .learners.support.errors import InputError, NotFoundError, StoreError, UsageError, counted
from .learners.support.options import option
from .learners.tables.table import Table
from .learners.training import training
from .learners.training.options import Options
from .learners.training.policies import kept_rows, with_policy
from .learners.training.recipe import Protections, Recipe
from .learners.training.recipe_columns import check_named_columns, with_unnamed_ignored
from .learners.training.trained import ChangeSummary, Outcome, Trained
from .readers import Data, Reading, read
from .results import Change, Rollback, VersionInfo
from .storages import Interrupted, retrying
from .versions.erasure import without_banned
from .versions.history import CURRENT, Act, now
from .versions.holders import holders
from .versions.refs import Ref
from .versions.repository import Basis, Draft, Repository

log = logging.getLogger("kbstore")
Correct = Callable[[Trained, Basis, Authorship], Outcome]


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
    rows = read_once(lambda roles: read(data, roles, **reading))
    file_reading = Reading(
        header=reading.get("header"), encoding=reading.get("encoding"), input_format=reading.get("input_format")
    )
    outside = None if out_of_scope is None else read_once(lambda schema: read(out_of_scope, schema, **file_reading))

    def make(basis: Basis) -> list[Draft]:
        earlier = None if fresh else basis.current
        stored = (earlier.recipe if earlier else Recipe()).protected(basis.protections)
        recipe = stored.updated(given)
        table = rows(recipe.roles)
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
            out_of_scope=outside,
            read=lambda path, schema: read(path, schema, encoding=reading.get("encoding")),
            names=lambda roles: lookups.check(recipe.interface, table, roles),
        )
        outcome = training.train(table, recipe, context)
        outcome.warnings.extend(unrunnable(outcome.trained.classifier, lookups))
        return [Draft(outcome, protections=outcome.trained.recipe.protections)]

    return reported(repository.change(Ref(name), act, make, needs="protections" if fresh else "any"), trained=True)


def correct(repository: Repository, ref: Ref, act: Act, apply: Correct, lookups: Lookups) -> Change:
    """Correct the version of a name or tag, and move that. The current version gets a tag's correction too."""

    def make(basis: Basis) -> list[Draft]:
        assert basis.current is not None
        authorship = Authorship(act.author, now(), basis.number)
        if basis.tagged is None or ref.tag is None:
            return [Draft(apply(basis.current, basis, authorship), [CURRENT, *filter(None, [ref.tag])])]
        live = apply(basis.tagged, basis, authorship)
        corrections = live.trained.corrections.missing_from(basis.tagged.corrections)
        names = lookups.names(basis.current.classifier.schema.interface) if live.learned else None
        try:
            return [
                Draft(live, [ref.tag]),
                Draft(basis.current.with_changes(transfer(corrections, live.trained, basis.current, names))),
            ]
        except InputError as error:
            live.warnings.append(f"Only {ref} was corrected, since this does not fit the current version. {error}")
            return [Draft(live, [ref.tag])]

    return reported(repository.change(ref, act, make, needs="current"))


def learn(
    repository: Repository, ref: Ref, act: Act, data: Data, given: teaching.Given, lookups: Lookups, reading: Reading
) -> Change:
    """Teach examples to the version of a name or tag."""
    examples = read_once(lambda schema: read(data, schema, **reading))

    def teach(old: Trained, basis: Basis, authorship: Authorship) -> Outcome:
        schema = old.classifier.schema
        names = lookups.names(schema.interface)
        corrected = teaching.learn(
            old.classifier,
            old.corrections,
            examples(schema),
            authorship,
            given=given,
            names=names,
            next_id=basis.next_id,
            bans=basis.bans,
            ignored=basis.protections.ignore,
            redact_contacts=basis.protections.contacts,
        )
        outcome = old.with_changes(corrected)
        outcome.warnings.extend(unrunnable(outcome.trained.classifier, lookups, basis.next_id))
        return outcome

    change = correct(repository, ref, act, teach, lookups)
    return replace(change, _side_effects=partial(_side_effects, repository, change))


def forget(repository: Repository, ref: Ref, act: Act, targets: Targets, *, keep_out: bool) -> Change:
    """Remove instances from the version of a name or tag, and find the other versions that still hold them."""
    before: list[Rows] = []

    def remove(old: Trained, _: Basis, authorship: Authorship) -> Outcome:
        before.append(old.classifier.learner.data.rows)
        return old.with_changes(
            teaching.forget(old.classifier, old.corrections, targets, authorship, keep_out=keep_out)
        )

    change = correct(repository, ref, act, remove, Lookups(None))
    row_hashes = before[-1].keys[np.isin(before[-1].ids, change.forgotten)]

    @retrying
    def still_in() -> list[int]:
        with repository.reading() as catalog:
            found = holders(catalog.history(ref.name), lambda _, rows: np.isin(rows.keys, row_hashes))
            return [version.number for version, runs in found if runs and version.number < change.version]

    return replace(change, still_in=still_in())


def relabel(repository: Repository, ref: Ref, act: Act, moves: Mapping[str, Targets]) -> Change:
    """Move instances of the version of a name or tag to other classes."""

    def move(old: Trained, _: Basis, authorship: Authorship) -> Outcome:
        return old.with_changes(teaching.relabel(old.classifier, old.corrections, moves, authorship))

    return correct(repository, ref, act, move, Lookups(None))


def add(
    repository: Repository, name: str, act: Act, trained: Trained, *, keep_corrections: bool, origin: str = ""
) -> Change:
    """Commit a classifier from elsewhere, without whatever this store has erased.

    With `keep_corrections` it gets the current version's corrections and policy. Otherwise a warning names their loss.
    `origin` is the name that it had, under which keys may have been erased.
    """

    def make(basis: Basis) -> list[Draft]:
        _check_protected(name, trained, basis.protections)
        new, taken = without_banned(trained, replace(basis.bans, origin=origin))
        if new is None:
            raise InputError("Every instance of that model was erased from this store.")
        outcome, message = Outcome(new), None
        lacking = basis.current.corrections.missing_from(new.corrections) if basis.current else []
        if lacking and basis.current and keep_corrections:
            outcome = new.with_changes(
                transfer(lacking, basis.current, new, Lookups(None).names(new.classifier.schema.interface))
            )
        elif lacking:
            outcome.warnings.append(
                f"This version lacks {counted(len(lacking), 'correction')} of the one before. Later trainings will "
                "lack them too; `kb rollback` brings them back."
            )
        if new is not trained:
            outcome.warnings.append(f"It was fitted again without data that was erased from this store: {taken}.")
            message = ""  # It may speak of that data.
        if basis.current and (policy := basis.current.classifier.policy) and not new.classifier.policy:
            if keep_corrections:
                outcome = _with_policy(outcome, policy)
            else:
                outcome.warnings.append("This version lacks the policy of the one before. `kb policy` sets one.")
        return [Draft(outcome, protections=basis.protections.union(new.recipe.protections), message=message)]

    return reported(repository.change(Ref(name), act, make, needs="any"))


def _check_protected(name: str, trained: Trained, protections: Protections) -> None:
    schema, own = trained.classifier.schema, trained.recipe.protections
    carried_columns = [column for column in (schema.key, schema.time) if column and not spellings(column, own.ignore)]
    if exposed := [column for column in [*schema.kinds, *carried_columns] if spellings(column, protections.ignore)]:
        fault, remedy = f"stores the column {exposed[0]!r}, which {name} ignores", option("use", exposed[0])
    elif protections.contacts and not own.contacts:
        fault, remedy = f"may store contact details, which {name} redacts", option("unset", "clean")
    else:
        return
    raise InputError(f"That model {fault}. Give it another name, or first train {name} with {remedy}.")


def _with_policy(outcome: Outcome, policy: Policy) -> Outcome:
    classifier = outcome.trained.classifier
    traffic = kept_rows(policy, lambda path: read(path, classifier.schema))
    kept = with_policy(classifier, policy, traffic, Lookups(None).names(classifier.schema.interface))
    trained = outcome.trained.replace(classifier=kept.classifier)
    return replace(outcome, trained=trained, warnings=outcome.warnings + kept.warnings)


@retrying
def roll_back(
    repository: Repository, ref: Ref, act: Act, to: int | None, lookups: Lookups, *, keep_corrections: bool
) -> Rollback:
    """Move a name or tag back. With `keep_corrections`, it goes to a new version that has those left behind."""
    if ref.number is not None:
        raise UsageError(f"A version does not move. To make it current: kb rollback {ref.name} --to {ref.number}")
    with repository.transaction() as transaction:
        catalog, pointer = transaction.catalog, ref.tag or CURRENT
        history = catalog.history(ref.name)
        left = history.resolve(ref)
        if to is None:
            move = history.roll_back(act, pointer)
        else:
            move = history.move(act, pointer, history.resolve(Ref.parse(f"{ref.name}@{to}")).number)
        reached = history.resolve(ref)
        try:
            lacking = repository.corrections(catalog, left).missing_from(repository.corrections(catalog, reached))
        except StoreError as error:
            if keep_corrections or isinstance(error, Interrupted):
                raise
            log.warning("The corrections left behind cannot be listed. %s", error)
            lacking = []
        if not keep_corrections or not lacking:
            return Rollback(**vars(move), left_behind=lacking, kept=[])
        source, target = repository.read(catalog, left), repository.read(catalog, reached)
        outcome = target.with_changes(
            transfer(lacking, source, target, lookups.names(target.classifier.schema.interface))
        )
        number = transaction.add(history, act, outcome.trained, [pointer]).number
    for warning in outcome.warnings:
        log.warning("%s", warning)
    return Rollback(**vars(replace(move, version=number)), left_behind=[], kept=lacking)


def reported(made: Sequence[tuple[VersionInfo, Outcome]], *, trained: bool = False) -> Change:
    """Log the warnings of committed versions, and return the first as a `Change`."""
    (info, outcome), *others = made
    classifier = outcome.trained.classifier
    warnings = list(dict.fromkeys(warning for _, each in made for warning in each.warnings))
    for warning in warnings:
        log.warning("%s", warning)
    summary = {field.name: getattr(outcome, field.name) for field in fields(ChangeSummary)}
    summary["warnings"] = warnings
    return Change(
        **vars(info),
        **summary,
        label=classifier.schema.label,
        columns=dict(classifier.schema.kinds),
        recipe=outcome.trained.recipe.as_dict(),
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


def read_once(reader: Callable[[Any], Table]) -> Callable[[Any], Table]:
    """Keep the first table that is read: the work may be done twice, and an iterator can be read only once."""
    tables: list[Table] = []

    def first(expected: Schema | Roles) -> Table:
        if not tables:
            tables.append(reader(expected))
        return tables[0]

    return first
