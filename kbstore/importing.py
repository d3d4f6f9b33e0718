"""Committing a classifier that was trained elsewhere: an export that is imported, or a saved `KBClassifier`."""

from dataclasses import replace
from pathlib import Path

from .ask import Lookups
from .changes import reported, storable_source_name
from .learners.answering.policy import Policy
from .learners.columns.names import spellings
from .learners.corrections import revising
from .learners.corrections.log import Corrections
from .learners.encoding.same_case import HashedRows
from .learners.support.errors import InputError, counted
from .learners.support.options import option
from .learners.training.policies import kept_rows, with_policy
from .learners.training.recipe import Protections
from .learners.training.trained import NewVersion, Trained
from .readers import read
from .results import Change, Source
from .versions import export_file
from .versions.correction_list import ModelCorrections
from .versions.erasure import without_banned
from .versions.history import Act, holds_retracted
from .versions.refs import Ref, check_name
from .versions.repository import Basis, Draft, Repository
from .versions.source import digest_of


def import_file(repository: Repository, path: Path, name: str | None, author: str | None) -> Change:
    """Check an export, and commit it as the next version of `name`, or else of the model that it came from."""
    manifest, trained = export_file.read(path)
    origin = manifest["name"]
    act = Act.by("import", author, ": ".join(filter(None, [f"from {manifest['model']}", manifest["message"]])))
    name = check_name(origin if name is None else name)
    return add(repository, name, act, trained, keep_corrections=False, origin=origin, source=manifest["source"])


def add(
    repository: Repository,
    name: str,
    act: Act,
    trained: Trained,
    *,
    keep_corrections: bool,
    origin: str = "",
    source: Source | None = None,
) -> Change:
    """Commit a classifier from elsewhere, without whatever this store has erased.

    With `keep_corrections` it gets the current version's corrections and policy. Otherwise a warning names their loss.
    `origin` is the name that it had, under which keys may have been erased. `source` is by default its instances.
    """
    rows = trained.classifier.learner.data.rows.table
    given = source or Source(rows=rows.rows, digest=digest_of(rows, trained.classifier.schema))

    def make(basis: Basis) -> list[Draft]:
        _check_protected(name, trained, basis.protections)
        new, taken = without_banned(trained, replace(basis.bans, origin=origin))
        if new is None:
            raise InputError("Every instance of that model was erased from this store.")
        was_banned = new is not trained
        new = new.replace(corrections=_renumbered(repository, name, basis, new))
        new_version, message = NewVersion(new), None
        lacking = basis.current.corrections.missing_from(new.corrections) if basis.current else []
        lacking = [each for each in lacking if each.uid not in basis.retracted]
        if lacking and basis.current and keep_corrections:
            new_version = new.with_changes(
                revising.transfer(
                    lacking, basis.current, new, Lookups(None).names(new.classifier.schema.interface), None
                )
            )
        elif lacking:
            new_version.warnings.append(
                f"This version lacks {counted(len(lacking), 'correction')} of the one before. Later trainings will "
                "lack them too; `kb rollback` brings them back."
            )
        new_version.warnings.extend(basis.bans.warnings_for(HashedRows(trained.classifier.schema, rows)))
        if held := [each for each in new.corrections if each.uid in basis.retracted]:
            new_version.warnings.append(holds_retracted(name, "This version", held))
        if was_banned:
            new_version.warnings.append(f"It was fitted again without data that was erased from this store: {taken}.")
            message = ""  # The export's message may quote that data.
        if basis.current and (policy := basis.current.classifier.policy) and not new.classifier.policy:
            if keep_corrections:
                new_version = _with_policy(new_version, policy)
            else:
                new_version.warnings.append("This version lacks the policy of the one before. `kb policy` sets one.")
        kept = replace(given, name=storable_source_name(given.name, replace(basis.bans, origin=origin)))
        if was_banned:
            kept = replace(kept, name=None, digest=None)
        return [
            Draft(
                new_version, protections=basis.protections.union(new.recipe.protections), message=message, source=kept
            )
        ]

    return reported(repository.change(Ref(name), act, make, needs="any"))


def _renumbered(repository: Repository, name: str, basis: Basis, trained: Trained) -> Corrections:
    """Return the log of a version from elsewhere, with the numbers that its corrections have in this model."""
    log, classifier = trained.corrections, trained.classifier
    if log.last_number is None:
        from .learners.older_formats.unnumbered_corrections import one_by_one, with_numbers

        log = with_numbers(log, one_by_one(log), classifier.base.rows(), classifier.schema.label, lambda _: None)
    known = {}
    if basis.current is not None:
        with repository.reading() as catalog:
            known = {
                each.uid: each for some in ModelCorrections(repository, catalog, name).live().values() for each in some
            }
    corrections, next_number = [], basis.next_correction
    for each in log:
        if each.uid in known:
            corrections.append(each._replace(number=known[each.uid].number, applied_to=known[each.uid].applied_to))
        elif each.uid in basis.retracted:
            corrections.append(each._replace(number=basis.retracted[each.uid], applied_to=None))
        else:
            corrections.append(each._replace(number=max(each.number, next_number), applied_to=None))
            next_number = corrections[-1].number + 1
    return log.rewritten(corrections)


def _check_protected(name: str, trained: Trained, protections: Protections) -> None:
    schema, own = trained.classifier.schema, trained.recipe.protections
    key_and_time = [
        column for column in (schema.key, schema.time, schema.weight) if column and not spellings(column, own.ignore)
    ]
    if exposed := [column for column in [*schema.kinds, *key_and_time] if spellings(column, protections.ignore)]:
        fault, remedy = f"stores the column {exposed[0]!r}, which {name} ignores", option("use", exposed[0])
    elif protections.contacts and not own.contacts:
        fault, remedy = f"may store contact details, which {name} redacts", option("unset", "clean")
    else:
        return
    raise InputError(f"That model {fault}. Give it another name, or first train {name} with {remedy}.")


def _with_policy(new_version: NewVersion, policy: Policy) -> NewVersion:
    classifier = new_version.trained.classifier
    policy_rows = kept_rows(policy, lambda path: read(path, classifier.schema), new_version.trained)
    kept = with_policy(classifier, policy, policy_rows, Lookups(None).names(classifier.schema.interface))
    trained = new_version.trained.replace(classifier=kept.classifier)
    return replace(new_version, trained=trained, warnings=new_version.warnings + kept.warnings)
