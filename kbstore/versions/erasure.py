"""Erasing what a search found from every version, within one transaction."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..learners.corrections.bans import Bans, Erasures, Hits, describe, flags
from ..learners.corrections.erasing import Request
from ..learners.corrections.refitting import fit_from_scratch
from ..learners.encoding.same_case import HashedRows
from ..learners.support.object_graph import flatten
from ..learners.training.recipe import OutOfScope
from ..learners.training.trained import Trained
from ..results import Erased
from .erasure_search import Findings, ModelFindings
from .history import CURRENT, Act, now
from .refs import Ref
from .repository import Repository, Transaction


def erase(repository: Repository, transaction: Transaction, findings: Findings, act: Act) -> Erased:
    """Ban what was asked for and found, rebuild the versions in use without it, and delete those that held it.

    The bytes stay in the storage until it is packed.
    """
    result, catalog = findings.summary(dry_run=False), transaction.catalog
    erasures = repository.bans(catalog, "").erasures or Erasures()
    erasures, numbers = erasures.added(findings.bans(), act.author, now())
    result.bans.extend(numbers)
    for each in findings.models:
        _blank_fingerprints(each)
        _rebuild(repository, transaction, each, act, result)
        for version in each.messages:
            version.erase_message()
        each.history.delete(sorted(each.holders), act.author)
    catalog.record_erasures(erasures)
    return result


def _blank_fingerprints(findings: ModelFindings) -> None:
    versions = findings.history.versions.values() if findings.finds else ()
    stored = (correction.fingerprints for version in versions for correction in version.corrections or ())
    for fingerprints in {each._p_oid: each for each in stored if each is not None}.values():
        for find, _ in findings.finds:
            fingerprints.erase(find.rows)


def _rebuild(
    repository: Repository, transaction: Transaction, findings: ModelFindings, act: Act, result: Erased
) -> None:
    """Move each pointer off the holders. The current version is rebuilt last, so that it is the newest."""
    history, request = findings.history, findings.search.request
    pointers: dict[int, list[str]] = {number: list(tags) for number, tags in history.tags().items()}
    current = history.target() or 0
    pointers[current] = [CURRENT, *pointers.pop(current, [])]
    for number, names in pointers.items():
        trained = None
        if number in findings.holders:
            trained = _cleared(repository.read(transaction.catalog, history.versions[number]), findings)
            if trained is None:
                for tag in filter(None, names):
                    history.move(act, tag, None)
                target = None
            else:
                number = transaction.add(history, act, trained, names).number
                target = f"{history.name}@{number}"
            result.rebuilt.update({str(Ref(history.name, tag=name or None)): target for name in names})
        elif request.phrases and request.model in (None, history.name):
            trained = repository.read(transaction.catalog, history.versions[number])
        if trained is not None and _still_mentions(trained, request, history.name):
            result.warnings.append(
                f"{history.name}@{number} still has a phrase outside its instances: in a column's name, "
                "an author's, the interface or the policy. Change that, and delete the version."
            )


def _cleared(old: Trained, findings: ModelFindings) -> Trained | None:
    search = findings.search
    trained = without_erased(old, search.hits)
    if trained is None:
        return None
    corrections = list(trained.corrections)
    labels = [f"{each.label or ''}\n{each.old_label or ''}" for each in corrections]
    if named := search.request.mentions(search.model, labels):
        kept = (each for position, each in enumerate(corrections) if position not in named)
        return trained.replace(corrections=trained.corrections.rewritten(kept))
    return trained


def _still_mentions(trained: Trained, request: Request, model: str) -> bool:
    if not request.phrases:
        return False
    return bool(request.mentions(model, list({text for _, state in flatten(trained) for text in _texts(state)})))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def without_erased(trained: Trained, hits: Callable[[HashedRows], Hits]) -> Trained | None:
    """Return a version without the instances and out-of-scope examples that `hits` picks; None if none is left.

    It is fitted afresh, so that nothing learned from them remains. If `hits` picks nothing, it is `trained` itself.
    """
    classifier, recipe, corrections = trained.classifier, trained.recipe, trained.corrections
    schema, rows = classifier.schema, classifier.learner.data.rows
    gone = flags(hits(HashedRows(schema, rows.table, ids=rows.ids)), rows.table.rows)
    if gone.all():
        return None
    if gone.any():
        classifier = fit_from_scratch(classifier, rows.where(~gone))
    if recipe.out_of_scope is not None and len(recipe.out_of_scope):
        table = recipe.out_of_scope.table()
        if (outside := flags(hits(HashedRows(schema.replace(key=None), table)), table.rows)).any():
            left = table.take(np.flatnonzero(~outside))
            recipe = recipe.replace(out_of_scope=OutOfScope.of(left) if left.rows else None)
    if classifier is trained.classifier and recipe is trained.recipe:
        return trained
    return Trained(classifier, recipe, corrections)


def without_banned(trained: Trained, bans: Bans) -> tuple[Trained | None, str]:
    """Return a version from elsewhere without what this store bans, or None, and what each ban took from it."""
    taken: list[set[int]] = []

    def hits(rows: HashedRows) -> Hits:
        found = bans.hits(rows)
        taken.extend(found.values())
        return found

    return without_erased(trained, hits) if bans.erasures else trained, describe(dict(enumerate(taken)))
