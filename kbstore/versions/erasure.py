"""Erasing what a search found from every version, within one transaction."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..learners.corrections.bans import Bans, Erasures, Hits, describe, flags
from ..learners.corrections.erasing import Request
from ..learners.corrections.refitting import fit_from_scratch
from ..learners.encoding.same_case import HashedRows
from ..learners.instances import Instance, Page
from ..learners.support.object_graph import flatten
from ..learners.training.recipe import OutOfScope
from ..learners.training.trained import Trained
from ..results import Erased, Source
from .erasure_search import Findings, ModelFindings
from .history import CURRENT, Act, now
from .holders import corrections_held
from .refs import Ref
from .repository import Repository, Transaction

_OWN_TIME = re.compile(r"(\d+ )?\d{4}-\d\d-\d\dT[\d:.]+Z")
"""The time of a correction, or a `Ban.identity`."""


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
        for version in each.messages:
            version.erase_message()
        _clear_sources(each)
        _rebuild(repository, transaction, each, act, result)
    catalog.record_erasures(erasures)
    return result


def _clear_sources(findings: ModelFindings) -> None:
    """Remove the queries and file names that hold what is erased, and the digests of data that held it.

    Whoever has the other rows could test guesses at an erased one against such a digest.
    """
    for version in findings.sources:
        version.erase_from_source("name")
    versions = findings.history.versions
    digests = {Source(**versions[number].source).digest for number in findings.holders} - {None}
    for version in versions.values() if digests else ():
        if Source(**version.source).digest in digests:
            version.erase_from_source("digest")


def _blank_fingerprints(findings: ModelFindings) -> None:
    if not findings.finds:
        return
    stored = (correction.fingerprints for correction, _ in corrections_held(findings.history))
    for fingerprints in {each._p_oid: each for each in stored if each is not None}.values():
        for find, _ in findings.finds:
            fingerprints.erase(find.rows)


def _rebuild(
    repository: Repository, transaction: Transaction, findings: ModelFindings, act: Act, result: Erased
) -> None:
    """Rebuild the holders that are in use, delete them all, and note in `result` what moved.

    A version is in use if a pointer is on it, or would roll back to it.
    """
    history, catalog, request = findings.history, transaction.catalog, findings.search.request
    targets = {pointer: history.target(pointer) or 0 for pointer in sorted(history.pointers)}
    previous = {history.previous(pointer) or 0 for pointer in targets} - set(targets.values())
    # All are read first, since what this transaction adds cannot be read back. The current one comes last, as newest.
    in_use = {n: repository.read(catalog, history.versions[n]) for n in sorted(previous & findings.holders)}
    searched = request.phrases and request.model in (None, history.name)
    for number in sorted(set(targets.values()), key=lambda number: (number == targets[CURRENT], number)):
        if number in findings.holders or searched:
            in_use[number] = repository.read_numbered(catalog, history, number)

    for number, old in in_use.items():
        pointers = [pointer for pointer, target in targets.items() if target == number]
        trained = _cleared(old, findings) if number in findings.holders else old
        if trained is None:
            for tag in filter(None, pointers):
                history.move(act, tag, None)
            continue
        if number in findings.holders:
            new = transaction.add(history, act, trained, pointers, replaces=number)
            if not pointers:
                result.rebuilt_earlier.append(f"{history.name}@{new.number}")
        if pointers and trained.has_lost_unlabelled_gain(since=old):
            result.warnings.append(
                f"{history.name}@{history.successor(number)} lacks what was learned from the unlabelled texts. To get "
                "that back, train again."
            )
        if pointers and _still_mentions(trained, request, history.name):
            result.warnings.append(
                f"{history.name}@{history.successor(number)} still has a phrase outside its instances: in a column's "
                "name, an author's, the interface or the policy. Change that, and delete the version."
            )
    history.delete(sorted(findings.holders), act.author)
    for pointer, number in targets.items():
        if (target := history.target(pointer)) != number:
            result.rebuilt[str(Ref(history.name, tag=pointer or None))] = f"{history.name}@{target}" if target else None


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
    # The instances were searched already. Their numeric cells, and kb's own times, are text that holds no phrase.
    states = (state for name, state in flatten(trained) if name not in (Instance.stored_name, Page.stored_name))
    texts = {text for state in states for text in _texts(state) if not _OWN_TIME.fullmatch(text)}
    return bool(request.mentions(model, list(texts)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def without_erased(trained: Trained, hits: Callable[[HashedRows], Hits]) -> Trained | None:
    """Return a version without the rows that `hits` picks, wherever it holds them; None if no instance is left.

    It is fitted afresh, so that nothing learned from them remains. If `hits` picks nothing, it is `trained` itself.
    """
    classifier, recipe, corrections = trained.classifier, trained.recipe, trained.corrections
    schema, rows = classifier.schema, classifier.learner.data.rows
    gone = flags(hits(HashedRows(schema, rows.table, ids=rows.ids)), rows.table.rows)
    if gone.all():
        return None
    if gone.any():
        classifier = fit_from_scratch(classifier, rows.where(~gone))
    if corrections.originals is not None:
        originals = corrections.originals.rows()
        erased = flags(hits(HashedRows(schema, originals.table, ids=originals.ids)), originals.table.rows)
        erased |= np.isin(originals.ids, rows.ids[gone])
        if erased.any():
            corrections = corrections.with_originals(originals.where(~erased), schema.label)
    if recipe.out_of_scope is not None and len(recipe.out_of_scope):
        table = recipe.out_of_scope.table()
        if (outside := flags(hits(HashedRows(schema.replace(key=None), table)), table.rows)).any():
            left = table.take(np.flatnonzero(~outside))
            recipe = recipe.replace(out_of_scope=OutOfScope.of(left) if left.rows else None)
    if classifier is trained.classifier and recipe is trained.recipe and corrections is trained.corrections:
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
