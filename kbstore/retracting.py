"""Listing corrections, retracting them from a name and its tags in one commit, and rolling back by the same rule."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from .ask import Lookups
from .learners.corrections import revising
from .learners.corrections.log import Correction, corrections_numbered
from .learners.corrections.refitting import Corrected
from .learners.language.analyser import Names
from .learners.support.errors import InputError, NotFoundError, StoreError, UsageError, log_warnings, suggest
from .learners.support.options import option
from .learners.training.trained import Trained
from .moments import Moment, iso_time, seconds_at
from .results import CorrectionInfo, Retraction, Rollback
from .storages import Interrupted, retrying
from .versions.correction_list import ModelCorrections
from .versions.history import CURRENT, Act, History, Version, holds_retracted
from .versions.moves import Effect, Step, Undone, net_effect
from .versions.older_numbers import corrections_of
from .versions.refs import Ref
from .versions.repository import Repository, Transaction

ByVersion = dict[int, list[Correction]]
"""Corrections, each under a version that has it."""


@retrying
def corrections(
    repository: Repository, ref: Ref, by: str | None, since: Moment | None, not_in: Ref | None
) -> list[CorrectionInfo]:
    """Return the corrections that a model's name or any of its tags has, or those of one version, oldest first."""
    if not_in is not None and not_in.name != ref.name:
        raise UsageError(f"Corrections are compared within one model, and {not_in} is not a version of {ref.name}.")
    with repository.reading() as catalog:
        model = ModelCorrections(repository, catalog, ref.name)
        number = model.history.number(ref)
        found = model.live(ref.tag) if ref.number is None else {number: list(model.log(number))}
        if not_in is not None:
            theirs = {each.uid for each in model.log(model.history.number(not_in))}
            found = {version: [each for each in some if each.uid not in theirs] for version, some in found.items()}
        return model.describe(_selected(found, (), by, since))


@retrying
def corrections_made(repository: Repository, name: str, versions: Iterable[int]) -> dict[int, list[CorrectionInfo]]:
    """Return the corrections that each version added, as its model's moves have recorded them."""
    with repository.reading() as catalog:
        model = ModelCorrections(repository, catalog, name)
        numbers: dict[int, set[int]] = {n: set() for n in versions if n in model.history.versions}
        for stored in model.history.moves.values():
            step = Step(*stored)
            if step.end in numbers and step.action in ("learn", "forget", "relabel"):
                numbers[step.end] |= net_effect([step]).added
        # Most are live, and are all looked up in one version. Only the others are looked up in their own.
        wanted, found = set[int]().union(*numbers.values()), ByVersion()
        for version in dict.fromkeys([*model.targets().values(), *numbers]):
            if wanted and (version not in numbers or numbers[version] & wanted):
                found[version] = [each for each in model.log(version) if each.number in wanted]
                wanted -= {each.number for each in found[version]}
        described = {each.number: each for each in model.describe(found)}
        return {version: [described[n] for n in sorted(some) if n in described] for version, some in numbers.items()}


@retrying
def retract(
    repository: Repository,
    name: str,
    act: Act,
    numbers: Collection[int],
    by: str | None,
    since: Moment | None,
    lookups: Lookups,
) -> Retraction:
    """Take corrections back from a model's name, its unprotected tags and later trainings."""
    if bool(numbers) == (by is not None):
        raise UsageError(f"Say which corrections to retract: either by their numbers, or with {option('by')}.")
    with repository.transaction() as transaction:
        edit = _Edit(repository, transaction, name, act, lookups)
        live = edit.model.live()
        everything = [each for some in live.values() for each in some]
        if unknown := sorted(set(numbers).difference(each.number for each in everything)):
            why = "is not live" if 0 < unknown[0] <= edit.history.numbering()[1] else "does not exist"
            if edit.history.is_retracted(unknown[0]):
                why = "was retracted already"
            raise NotFoundError(f"The correction {unknown[0]} of {name} {why}. `kb corrections {name}` lists them.")
        chosen = _selected(live, numbers, by, since)
        if not any(chosen.values()):
            authors = sorted({each.author for each in everything if each.author})
            known = "" if by is None or by in authors else suggest(by, authors)
            whose = "of those" if by is None else f"by {by!r}"
            when = "" if since is None else f" since {iso_time(seconds_at(since))}"
            raise NotFoundError(f"{name} has no correction {whose}{when}.{known}")
        retracted = [each for some in chosen.values() for each in some]
        edit.mark_retracted(retracted)
        edit.retract_everywhere(retracted)
        result = Retraction(name, edit.model.describe(chosen), edit.answers_from(), edit.warnings)
    log_warnings(result.warnings)
    return result


def _selected(live: ByVersion, numbers: Collection[int], by: str | None, since: Moment | None) -> ByVersion:
    wanted, start = set(numbers), None if since is None else seconds_at(since)

    def is_selected(correction: Correction) -> bool:
        if start is not None and (correction.time is None or seconds_at(correction.time) < start):
            return False
        return correction.number in wanted if wanted else by in (None, correction.author)

    return {version: list(filter(is_selected, some)) for version, some in live.items()}


@retrying
def roll_back(
    repository: Repository,
    ref: Ref,
    act: Act,
    to: int | None,
    lookups: Lookups,
    *,
    keep_corrections: bool,
    dry_run: bool,
) -> Rollback:
    """Move a name or tag back. Undoing a correction retracts it, and undoing a retraction reinstates."""
    if ref.number is not None:
        raise UsageError(f"A version does not move. To make it current: kb rollback {ref.name} --to {ref.number}")
    with repository.transaction(dry_run=dry_run) as transaction:
        edit = _Edit(repository, transaction, ref.name, act, lookups)
        model, history, pointer = edit.model, edit.history, ref.tag or CURRENT
        left = history.number(ref)
        if to is not None:
            to = history.number(Ref.parse(f"{ref.name}@{to}"))
        undone = history.undone_by_rollback(pointer, to)
        try:
            had = list(model.log(left))
        except StoreError as error:
            if keep_corrections or isinstance(error, Interrupted):
                raise
            edit.warnings.append(f"The corrections left behind cannot be listed. {error}")
            had = []
            model.note_unreadable(left)
        made = _made_by(undone, had, history)
        retracted = [] if keep_corrections else made
        reinstated = {} if keep_corrections else history.reinstate(undone.removed)
        edit.mark_retracted(retracted)

        if to is None:
            move = history.roll_back(act, pointer)
        else:
            effect = Effect.of(added=reinstated, removed=(each.number for each in retracted))
            move = history.move(replace(act, effect=effect), pointer, to)
        reached = history.number(ref)
        edit.drop_retracted(pointer, exactly=to is not None)
        has, is_retracted = {each.uid for each in model.log(reached)}, history.retracted_uids()
        lacking = [each for each in had if each.uid not in has]
        kept = []
        if keep_corrections and not (ref.tag and to is None and made):  # The name keeps a tag's undone correction.
            kept = [each for each in lacking if each.uid not in is_retracted]
            edit.transfer(kept, left, pointer, Effect())
            lacking = [each for each in lacking if each.uid in is_retracted]
        edit.retract_everywhere(retracted, undoing=True)
        returned = edit.reinstate_everywhere(reinstated, but=pointer, fallback=reached)
        returned[reached] = [each for each in model.log(reached) if each.number in reinstated]

        result = Rollback(
            **vars(replace(move, version=history.number(ref))),
            left_behind=model.describe({left: lacking}),
            kept=model.describe({left: kept}),
            retracted=model.describe({left: retracted}),
            reinstated=list({each.number: each for each in model.describe(returned)}.values()),
            now=edit.answers_from(),
            warnings=edit.warnings,
        )
    log_warnings(result.warnings)
    return result


def _made_by(undone: Undone, corrections: list[Correction], history: History) -> list[Correction]:
    """Return those of a version's `corrections` that the undone moves made or reinstated."""
    uids = set()
    for step in undone.unnumbered:
        if step.start in history.versions and step.end in history.versions:
            before, after = (_uids(history.versions[n]) for n in (step.start, step.end))
            uids |= after - before
    return [each for each in corrections if each.number in undone.added or each.uid in uids]


def _uids(version: Version) -> set[int]:
    """Return the `uid` of a version's corrections, which may be unnumbered or, after an erasure, numbered."""
    return {each.uid for each in corrections_of(version) or version.corrections or ()}


class _Edit:
    """Changes to the corrections of a model's name and tags, within one transaction."""

    def __init__(self, repository: Repository, transaction: Transaction, name: str, act: Act, lookups: Lookups) -> None:
        self.model = ModelCorrections(repository, transaction.catalog, name)
        self.history, self.warnings = self.model.history, list[str]()
        self._transaction, self._act, self._lookups = transaction, act, lookups

    def answers_from(self) -> dict[str, str]:
        """Return the version that the name and each tag answer from."""
        return {self.model.ref(pointer): f"{self.history.name}@{n}" for pointer, n in self.model.targets().items()}

    def mark_retracted(self, corrections: Sequence[Correction]) -> None:
        """Record the retraction, with the versions that it takes each correction from. No pointer moves yet."""
        if not corrections:
            return
        holders = {
            pointer: (n, {each.uid for each in self.model.log(n)}) for pointer, n in self.model.targets().items()
        }
        for each in corrections:
            self.history.retract(each, {pointer: n for pointer, (n, uids) in holders.items() if each.uid in uids})

    def retract_everywhere(self, corrections: Sequence[Correction], *, undoing: bool = False) -> None:
        """Move each unprotected pointer that has some of these corrections to a version without them.

        When `undoing` the call that made them, a pointer that has not moved since just steps back.
        """
        uids = {each.uid for each in corrections}
        pointers_at: dict[int, list[str]] = {}
        for pointer, version in self.model.targets().items() if uids else ():
            if not (held := [each.number for each in self.model.log(version) if each.uid in uids]):
                continue
            if pointer in self.history.protected_tags:
                self.warnings.append(
                    f"{self.model.ref(pointer)} is protected, so it keeps {corrections_numbered(held)} until the "
                    "tag is moved."
                )
            elif undoing and self.history.came_by(pointer, Effect.of(added=held)):
                self._step_back(pointer)
            else:
                pointers_at.setdefault(version, []).append(pointer)
        for version, pointers in reversed(pointers_at.items()):  # The name's new version is then the newest.
            held = [each.number for each in self.model.log(version) if each.uid in uids]
            self._add_without(version, uids, pointers, Effect.of(removed=held))

    def drop_retracted(self, pointer: str, *, exactly: bool = False) -> None:
        """After a rollback, take any retracted correction out of the version that a pointer has reached.

        A protected tag, and a version that was asked for `exactly`, stay as they are, with a warning.
        """
        version, retracted = self.model.targets()[pointer], self.history.retracted_uids()
        if not retracted or not (held := [each for each in self.model.log(version) if each.uid in retracted]):
            return
        name, protected = self.history.name, pointer in self.history.protected_tags
        if exactly or protected:
            self.warnings.append(holds_retracted(name, f"{name}@{version}", held, protected=protected))
        else:
            self._add_without(version, retracted, [pointer], Effect())
            self.history.merge_last_moves(pointer)

    def reinstate_everywhere(self, taken_from: dict[int, dict[str, int]], *, but: str, fallback: int) -> ByVersion:
        """Give corrections back to the other pointers that lost them. See `History.reinstate` for `taken_from`.

        If the version that one was taken from has been deleted, it comes from the version `fallback`.
        """
        in_fallback = {each.number for each in self.model.log(fallback)} if taken_from else set()
        returned: ByVersion = {}
        for pointer, version in self.model.targets().items() if taken_from else ():
            has = {each.number for each in self.model.log(version)}
            sources = {number: versions[pointer] for number, versions in taken_from.items() if pointer in versions}
            sources = {number: source for number, source in sources.items() if number not in has}
            if pointer == but or not sources:
                continue
            for number in in_fallback.intersection(sources):
                if sources[number] not in self.history.versions:
                    sources[number] = fallback
            lacks = f"{self.model.ref(pointer)} does not get {corrections_numbered(sorted(sources))} back"
            if pointer in self.history.protected_tags:
                self.warnings.append(f"{lacks}, since it is protected.")
            elif self.history.came_by(pointer, Effect.of(removed=sources)):
                self._step_back(pointer)
            elif not all(source in self.history.versions for source in sources.values()):
                self.warnings.append(f"{lacks}, since the version that had it was deleted.")
            else:
                for source in sorted(set(sources.values())):
                    some = [each for each in self.model.log(source) if sources.get(each.number) == source]
                    try:
                        self.transfer(some, source, pointer, Effect.of(added=(each.number for each in some)))
                    except InputError as error:
                        self.warnings.append(f"{lacks}. {error}")
            for source in set(sources.values()).intersection(self.history.versions.keys()):
                returned[source] = [each for each in self.model.log(source) if each.number in taken_from]
        return returned

    def transfer(self, corrections: Sequence[Correction], source: int, pointer: str, effect: Effect) -> None:
        """Move a pointer to a new version that also has these corrections of the version `source`."""
        if corrections:
            version = self.model.targets()[pointer]
            target = self.model.trained(version)
            corrected = revising.transfer(corrections, self.model.trained(source), target, self._names(target), version)
            self._add(target, corrected, [pointer], replace(self._act, effect=effect))

    def _step_back(self, pointer: str) -> None:
        self.history.roll_back(self._act, pointer)
        self.drop_retracted(pointer)

    def _add_without(self, version: int, uids: Collection[int], pointers: list[str], effect: Effect) -> None:
        old = self.model.trained(version)
        corrected = revising.retract(old, uids, self.model.rows, self._names(old))
        self._add(old, corrected, pointers, replace(self._act, action="retract", effect=effect))

    def _add(self, old: Trained, corrected: Corrected, pointers: list[str], act: Act) -> None:
        new = old.with_changes(corrected).trained
        self.model.note_new(self._transaction.add(self.history, act, new, pointers).number, new)
        self.warnings += [each for each in corrected.warnings if each not in self.warnings]

    def _names(self, trained: Trained) -> Names | None:
        return self._lookups.names(trained.classifier.schema.interface)
