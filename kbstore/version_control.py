"""The calls that list, tag, delete and export versions. Those that make a version are in `changes` and `importing`."""

import os
from pathlib import Path
from typing import Any

from .learners.corrections.bans import Bans
from .learners.support.errors import UsageError, counted, log_warnings
from .learners.support.options import option
from .learners.training.recipe import Protections
from .results import LogEntry, Move, Tagged, VersionInfo
from .storages import retrying
from .versions import salvage
from .versions.catalog import Catalog
from .versions.history import Act, History, holds_retracted
from .versions.refs import Ref, check_tag
from .versions.repository import Repository


@retrying
def current_versions(repository: Repository) -> list[VersionInfo]:
    """Return the current version of each model whose history can be read."""
    if not repository.storage.exists():
        return []
    with repository.reading() as catalog:
        return salvage.of_sound_models(catalog, lambda history: history.info(history.resolve(Ref(history.name))))


@retrying
def current_numbers(repository: Repository) -> dict[str, int]:
    """As `current_versions`, but only their numbers, for which no version is read."""
    if not repository.storage.exists():
        return {}
    with repository.reading() as catalog:
        return dict(salvage.of_sound_models(catalog, lambda history: (history.name, history.target() or 0)))


@retrying
def numbers(repository: Repository, name: str) -> list[int]:
    """Return the numbers of a model's versions, oldest first."""
    with repository.reading() as catalog:
        return list(catalog.history(name).versions.keys())


@retrying
def info(repository: Repository, ref: Ref) -> VersionInfo:
    """Return the version that a reference points to, without loading it."""
    with repository.reading() as catalog:
        history, version = catalog.resolve(ref)
        return history.info(version)


@retrying
def log(repository: Repository, name: str) -> list[LogEntry]:
    """Return the versions of a model, newest first, each with its moves."""
    with repository.reading() as catalog:
        history = catalog.history(name)
        moves_by_version: dict[int | None, list[Move]] = {}
        for move in history.log():
            moves_by_version.setdefault(move.version or move.previous, []).append(move)
        tags = history.tags()
        infos = [history.info(version, tags) for version in history.versions.values()]
    return [LogEntry(**vars(each), moves=moves_by_version.get(each.version, [])) for each in reversed(infos)]


@retrying
def moves(repository: Repository, name: str) -> list[Move]:
    """Return every move of a model's name and tags, newest first."""
    with repository.reading() as catalog:
        return list(catalog.history(name).log())[::-1]


@retrying
def set_tag(repository: Repository, ref: Ref, tag: str, act: Act, protect: bool | None) -> Tagged:
    """Point a tag at a version. With `protect` None, a protected tag stays so."""
    check_tag(tag)
    with repository.writing() as catalog:
        history, version = catalog.resolve(ref)
        move = history.move(act, tag, version.number)
        if protect is not None:
            history.set_protected(tag, protect)
        warnings = warn_of_retracted(repository, catalog, history, version.number)
        return Tagged(**vars(move), protected=tag in history.protected_tags, warnings=warnings)


def warn_of_retracted(repository: Repository, catalog: Catalog, history: History, number: int) -> list[str]:
    """Log and return a warning if the version that a pointer has moved to holds retracted corrections."""
    if not (retracted := history.retracted_uids()):
        return []
    if not (held := [each for each in repository.corrections(catalog, history, number) if each.uid in retracted]):
        return []
    protected = number in map(history.target, history.protected_tags)
    warnings = [holds_retracted(history.name, f"{history.name}@{number}", held, protected=protected)]
    log_warnings(warnings)
    return warnings


@retrying
def remove_tag(repository: Repository, name: str, tag: str, act: Act) -> Move:
    """Remove a tag of a model."""
    with repository.writing() as catalog:
        history, _ = catalog.resolve(Ref(name, tag=check_tag(tag)))
        return history.move(act, tag, None)


@retrying
def delete(repository: Repository, ref: Ref, act: Act, *, all_versions: bool) -> list[str]:
    """Delete a version, or every version of its model, and return their references."""
    with repository.writing() as catalog:
        if all_versions and salvage.has_damaged_history(catalog, ref.name):
            salvage.discard(catalog, ref.name)
            return [ref.name]
        history = catalog.history(ref.name)
        numbers = list(history.versions) if all_versions else [history.number(ref)]
        was_current = history.target()
        history.delete(numbers, act.author)
        if (current := history.target()) not in (None, was_current):
            warn_of_retracted(repository, catalog, history, current or 0)
        if all_versions:
            history.protect(Protections())
        return [f"{history.name}@{number}" for number in numbers]


def export(repository: Repository, ref: Ref, path: str | os.PathLike[str], **sql_options: Any) -> VersionInfo:
    """Write a version as SQL if the file's name ends in `.sql`, and otherwise as an export file."""
    file = Path(path)
    as_sql = file.suffix.lower() == ".sql"
    if os.fspath(path) == "-":
        raise UsageError("An export cannot go to standard output. Name a file.")
    for name, value in sql_options.items():
        if value is not None and not as_sql:
            raise UsageError(f"{option(name)} is for an export to SQL, whose name ends in .sql, and not for {file}.")
    loaded, mode = repository.load(ref), repository.storage.file_mode()
    if as_sql:
        from .versions import sql_export

        sql_export.write(file, loaded.info, loaded.classifier, sql_export.SqlOptions(**sql_options), mode)
    else:
        from .versions import export_file

        export_file.write(file, loaded.info, loaded.trained, mode)
        if count := _bans_on_model(repository.current_bans(loaded.info.name)):
            left_behind = (
                f"The export lacks the {counted(count, 'ban')} on {ref.name}. Before you train it in another store, "
                "erase the same phrases and keys there, or their rows will return."
            )
            log_warnings([left_behind])
    return loaded.info


def _bans_on_model(bans: Bans) -> int:
    """Count the bans that were made for this model, or for the whole store."""
    return sum(ban.model in (None, bans.model) for ban in bans.erasures.bans.values()) if bans.erasures else 0
