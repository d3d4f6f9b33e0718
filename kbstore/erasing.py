"""Erasing data, or a whole model, from the versions and the answer logs; and listing and lifting bans."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from . import version_control
from .answer_log import SECTION, log_locations, opened_logs
from .answer_log.records import LoggedCase
from .learners.corrections.bans import Ban, BannedInstance, Erasures
from .learners.corrections.erasing import Request, Traces
from .learners.corrections.phrase_hashes import has_words
from .learners.support.errors import KBError, StoreError, UsageError, counted, listing, log_warnings
from .learners.support.options import option
from .learners.tables.column import Cells
from .learners.tables.values import MISSING
from .results import BanInfo, Erased
from .storages import UNCHANGED, retrying
from .versions import erasure, maintenance, salvage
from .versions.catalog import Catalog
from .versions.erasure_search import Findings
from .versions.history import Act
from .versions.refs import Ref
from .versions.repository import Repository

if TYPE_CHECKING:
    from .answer_log.log import AnswerLog


@retrying
def request(repository: Repository, phrases: list[str], keys: list[str], model: str | None) -> Request:
    """Check what a caller asks to erase. Raises `UsageError` if it is empty, or if the keys' model is unclear."""
    if not (phrases or keys) or not all(phrases) or MISSING & set(keys):
        raise UsageError(f"Say what to erase: a phrase, or a key with {option('key')}. Neither may be empty.")
    if wordless := [phrase for phrase in phrases if not has_words(phrase)]:
        raise UsageError(
            f"The phrase {listing(wordless)} has only punctuation or placeholders, so it matches no stored cell. "
            "Give some words of the text, or its key."
        )
    repository.storage.require()
    with repository.reading() as catalog:
        if model is not None and model not in catalog.names():  # A second run may find it emptied by the first.
            catalog.history(model)
        key_model, key_columns = _model_with_keys(catalog, model) if keys else ("", [])
    return Request(list(dict.fromkeys(phrases)), list(dict.fromkeys(keys)), model, key_model, key_columns)


def _model_with_keys(catalog: Catalog, name: str | None) -> tuple[str, list[str]]:
    """The model that keys belong to, which is `name` or else the only one that has keys, and its key columns."""
    if name is not None and catalog.find(name) is None:
        return name, [""]  # It was deleted, and its logged answers may remain.
    keyed = {}
    for history in catalog.histories() if name is None else [catalog.history(name)]:
        if columns := {version.classifier.schema.key for version in history.versions.values()} - {None}:
            keyed[history.name] = sorted(columns)
    if not keyed:
        raise UsageError(f"{name or 'No model'} has {'no ' if name else ''}keys. Erase by a phrase instead.")
    if len(keyed) > 1:
        raise UsageError(f"The models {listing(keyed)} have keys. Name the model that this one belongs to.")
    return keyed.popitem()


@retrying
def preview(repository: Repository, request: Request) -> Erased:
    """Return what `erase` would find and delete. Nothing is changed."""
    with repository.reading() as catalog:
        findings = Findings(catalog, request)
        result = findings.summary(dry_run=True)
    with _logs(repository) as logs:
        count = sum(each.erase(partial(_matches, findings.traces), dry_run=True) for each in logs)
    return replace(result, logged_answers=count)


def erase(repository: Repository, request: Request, act: Act) -> Erased:
    """Carry a request out. Each step can be done again, so a second call finishes what a kill interrupted."""
    repository.storage.require_packable()
    counts: list[int] = []

    @retrying
    def commit() -> tuple[Erased, Traces]:
        with repository.transaction() as transaction:
            findings = Findings(transaction.catalog, request)
            result = erasure.erase(repository, transaction, findings, act)
            # After the commit, no second call could know which texts and keys to look for.
            counts.extend(each.erase(partial(_matches, findings.traces)) for each in logs)
        return result, findings.traces

    with _logs(repository) as logs:
        result, traces = commit()
        for each in logs:
            try:
                counts.append(each.erase(partial(_matches, traces)))  # What was logged in the meantime.
                remains = each.vacuum()
            except StoreError as error:
                remains = [f"{error}. So it may keep erased rows."]
            result.warnings.extend(remains)
            if remains:
                result.warnings.append(f"Once that is mended, erase the same again to clear {each.location}.")
            else:
                result.cleared_logs.append(each.location)
    log_warnings(result.warnings)
    try:
        maintenance.pack(repository)
    except KBError as error:
        done = f"Erased {counted(len(result.found), 'instance')} and {counted(sum(counts), 'logged answer')}"
        reason = str(error).removesuffix(UNCHANGED)
        raise StoreError(f"{done}, but their bytes stay in the store until `kb pack` succeeds. {reason}") from error
    return replace(result, logged_answers=sum(counts))


def delete_model(repository: Repository, ref: Ref, act: Act, *, answers: bool) -> list[str]:
    """Delete every version of a model, and with `answers` all that the logs hold of it. Return the references."""
    if not answers:
        deleted = version_control.delete(repository, ref, act, all_versions=True)
        if locations := log_locations(repository.settings(SECTION), repository.given_location):
            remain = (
                f"Any answers and outcomes of {ref.name} stay in {listing(locations)}, and would count for a new model "
                f"of that name. To delete them too, repeat this with {option('answers', True)}."
            )
            log_warnings([remain])
        return deleted
    with _logs(repository) as logs:
        was_deleted = _was_deleted(repository, ref.name)
        deleted = [] if was_deleted else version_control.delete(repository, ref, act, all_versions=True)
        for each in logs:
            each.remove_model(ref.name)
            log_warnings(each.vacuum())
    return deleted


@retrying
def _was_deleted(repository: Repository, name: str) -> bool:
    with repository.reading() as catalog:
        return name in catalog.names() and not salvage.has_damaged_history(catalog, name) and not catalog.find(name)


@contextmanager
def _logs(repository: Repository) -> Iterator[list["AnswerLog"]]:
    """Connect to every log of a store, and write the answers that this process has queued for them."""
    with opened_logs(repository.settings(SECTION), repository.given_location) as logs:
        for each in logs:
            from .answer_log.recorder import flush_all  # It loads SQLAlchemy, which a store with no log does not need.

            flush_all(each.location)
        yield logs


def _matches(traces: Traces, cases: Sequence[LoggedCase]) -> list[bool]:
    """Test logged cases, as one table for each model and set of columns."""
    tables = defaultdict(list)
    for position, case in enumerate(cases):
        tables[case.name, tuple(case.cells)].append(position)
    found = [False] * len(cases)
    for (model, columns), positions in tables.items():
        rows = [cases[position] for position in positions]
        cells = {column: Cells.of(row.cells[column] for row in rows) for column in columns}
        keys, labels = Cells.of(row.key or "" for row in rows), Cells.of(row.label for row in rows)
        for row in traces.in_answers(model, cells, keys, labels):
            found[positions[row]] = True
    return found


@retrying
def bans(repository: Repository) -> list[BanInfo]:
    """Return the bans of a store, oldest first."""
    repository.storage.require()
    with repository.reading() as catalog:
        return [_info(ban) for ban in _erasures(repository, catalog).bans.values()]


@retrying
def lift(repository: Repository, number: int, *, dry_run: bool) -> BanInfo:
    """Remove a ban, and return it. Raises `NotFoundError` if there is none of that number."""
    repository.storage.require()
    with repository.reading() if dry_run else repository.writing() as catalog:
        erasures = _erasures(repository, catalog)
        others = erasures.without(number)
        if not dry_run:
            catalog.record_erasures(others)
    return _info(erasures.bans[number])


def _erasures(repository: Repository, catalog: Catalog) -> Erasures:
    return repository.bans(catalog, "").erasures or Erasures()


def _info(ban: Ban) -> BanInfo:
    instances = [BannedInstance(*each) for each in ban.instances]
    distinct = {(each.model, each.key or each.inputs) for each in instances if each.columns}
    return BanInfo(
        number=ban.number,
        author=ban.author,
        time=ban.time,
        model=ban.model,
        kind="earlier erasures" if ban.unnumbered else "phrase" if ban.phrase else "key",
        instances=dict(sorted(Counter(model for model, _ in distinct).items())),
    )
