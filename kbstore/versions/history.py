"""The stored history of a model: its versions, every move of its name and tags, and its retracted corrections."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from BTrees.IOBTree import IOBTree

from ..learners.corrections.log import Correction, Corrections
from ..learners.support.errors import KBError, NotFoundError, listing, suggest
from ..learners.support.store_format import HISTORY_MODULE
from ..learners.support.stored import Stored, publish
from ..learners.support.system import system
from ..learners.training.recipe import Protections, Recipe
from ..learners.training.trained import Trained
from ..moments import iso_time
from ..results import Move, Source, VersionInfo
from .moves import Effect, Step, Undone, net_effect
from .older_numbers import OlderNumbers
from .refs import Ref
from .source import kb_version

CURRENT = ""
"""The pointer that the bare name follows. Every other pointer is a tag."""


def now() -> str:
    """Return the time in UTC, as the log writes it."""
    return iso_time(time.time(), milliseconds=True)


def holds_retracted(name: str, what: str, corrections: Sequence[Correction], *, protected: bool = False) -> str:
    """Return the warning that a version of the model `name` holds retracted corrections."""
    numbers = sorted(each.number for each in corrections)
    until = f"the next training, or until you run: kb retract {name} {' '.join(map(str, numbers[:20]))}"
    if protected:
        until = "its protected tag is moved to another version."
    return f"{what} holds the correction {listing(numbers)}, which was retracted. It answers with that until {until}"


@dataclass(frozen=True)
class Act:
    """Who does what to a model, their message, and which corrections it makes or retracts."""

    action: str
    author: str
    message: str = ""
    effect: Effect = field(default_factory=Effect)
    gate: dict[str, Any] | None = None
    """For a release, the figures that it was judged by."""
    source: Source | None = None
    """Where the data of a new version came from. None if it is that of the version's parent."""

    @classmethod
    def by(cls, action: str, author: str | None, message: str = "") -> "Act":
        """Make one whose author is by default `KB_AUTHOR`, or else the system's name for the user."""
        author = author or os.environ.get("KB_AUTHOR") or system.user_name()
        return cls(action, str(author), str(message or ""))


class Numbered(IOBTree):
    """Items by number.

    Its nodes are narrow. With the usual 500 children, finding one of 10,000 versions took most of the time of opening.
    Its leaves are small, because every commit reads the last one and writes it again.
    """

    max_internal_size = 32
    max_leaf_size = 16


publish(Numbered, HISTORY_MODULE)


class Version(Stored):
    """One version. This record holds all that a listing shows, so that listing loads no classifier.

    The message and the source are stored only here, so that deleting the version, or an erasure, removes them.
    """

    def __init__(self, number: int, parent: int | None, act: Act, trained: Trained, stored: Trained) -> None:
        """`stored` is the connection's copy of `trained`. Its objects may be unloaded, so they are only linked to."""
        self.number, self.parent, self.created = number, parent, now()
        self.action, self.message = act.action, act.message
        self.author: str | None = act.author
        self.source = asdict(replace(act.source or Source(), kb_version=kb_version()))
        """The fields of its `Source`."""
        self.learner, self.params = trained.classifier.learned.name, trained.classifier.learned.settings
        self.instances = len(trained.classifier.base)
        self.classifier = stored.classifier
        self.recipe: Recipe | None = stored.recipe
        self.corrections: Corrections | None = stored.corrections
        """This and the recipe are None if they were not stored. `Repository.read` then works them out."""

    def erase_message(self) -> None:
        """Remove the message. Only this and `erase_from_source` ever change a version."""
        self.message = ""

    def erase_from_source(self, name: str) -> None:
        """Remove a field of the source."""
        self.source = self.source | {name: None}


class History(Stored):
    """A model's versions, pointers and retractions. It is the only stored object of a model that changes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.versions = Numbered()
        self.moves = Numbered()
        self.pointers: dict[str, int] = {}
        """The latest step of each pointer."""
        self.last_version = self.last_move = 0
        self.next_id = 1
        """Higher than every instance id so far, so that none is used again after a rollback."""
        self.protected: tuple[Any, ...] = tuple(Protections())
        self.protected_tags: tuple[str, ...] = ()
        self.last_correction = 0
        self.retractions: Numbered | None = None
        """By the number of each retracted correction: its `uid`, and by pointer the version that it was taken from."""
        self.last_unnumbered_version = 0
        """No later version has corrections without numbers."""
        self.older_numbers: OlderNumbers | None = None
        self.rebuilt: dict[int, int] = {}
        """For each version that an erasure deleted and rebuilt, the version that now stands in its place."""

    @property
    def protections(self) -> Protections:
        """The ignored columns and redaction of the latest training, whichever version is current."""
        return Protections(*self.protected)

    def protect(self, protections: Protections) -> None:
        """Replace the protections."""
        self.protected = tuple(protections)

    def target(self, pointer: str = CURRENT) -> int | None:
        """Return the version that the name or a tag points to, if any."""
        return self._step(self.pointers[pointer]).end if pointer in self.pointers else None

    def tags(self) -> dict[int, list[str]]:
        """Return the tags of each tagged version."""
        tagged: dict[int, list[str]] = {}
        for tag in sorted(self.pointers.keys() - {CURRENT}):
            tagged.setdefault(self.target(tag) or 0, []).append(tag)
        return tagged

    def resolve(self, ref: Ref) -> Version:
        """Return the version that `ref` names. Raises `NotFoundError` if there is none."""
        version: Version = self.versions[self.number(ref)]
        return version

    def number(self, ref: Ref) -> int:
        """As `resolve`, but return the number, and leave the version unread: it may be damaged."""
        number = ref.number if ref.number is not None else self.target(ref.tag or CURRENT)
        if number is None:
            known = suggest(ref.tag or "", sorted(self.pointers.keys() - {CURRENT})) or " It has no tags."
            raise NotFoundError(f"{self.name} has no tag {ref.tag!r}.{known}")
        if number not in self.versions:
            what = "was deleted" if 0 < number <= self.last_version else "does not exist"
            raise NotFoundError(f"{self.name}@{number} {what}. `kb log {self.name}` lists the versions.")
        return number

    def info(self, version: Version, tags: dict[int, list[str]] | None = None) -> VersionInfo:
        """Describe a version. Pass `tags()` to describe many."""
        return VersionInfo(
            name=self.name,
            version=version.number,
            parent=version.parent,
            created=version.created,
            action=version.action,
            learner=version.learner,
            params=dict(version.params),
            instances=version.instances,
            message=version.message,
            tags=(self.tags() if tags is None else tags).get(version.number, []),
            current=version.number == self.target(),
            author=version.author,
            source=Source(**version.source),
            protected_tags=[tag for tag in self.protected_tags if self.target(tag) == version.number],
        )

    def log(self) -> Iterator[Move]:
        """Yield every move, oldest first, also those to versions since deleted."""
        return (self._as_move(Step(*step)) for step in self.moves.values())

    def add(self, act: Act, trained: Trained, stored: Trained, pointers: list[str], replaces: int = 0) -> Version:
        """Add a version, and move `pointers` to it. Its parent is the version that the first of them leaves.

        An erasure gives the version that it `replaces`, which is then the parent.
        """
        self._store_older_numbers()
        self.last_version += 1
        if trained.corrections.last_number is None:
            self.last_unnumbered_version = self.last_version
        self.last_correction = max(self.last_correction, trained.corrections.last_number or 0)
        self.next_id = max(self.next_id, trained.corrections.next_id(trained.classifier.base))
        parent = replaces or self.target(pointers[0])
        if act.source is None and parent is not None:
            act = replace(act, source=Source(**self.versions[parent].source))
        version = Version(self.last_version, parent, act, trained, stored)
        self.versions[version.number] = version
        if replaces:
            replaced = [replaces, *(old for old, new in self.rebuilt.items() if new == replaces)]
            self.rebuilt = self.rebuilt | dict.fromkeys(replaced, version.number)
        for pointer in pointers:
            self.move(act, pointer, version.number)
        return version

    def move(self, act: Act, pointer: str, number: int | None, undo: int | None = None, returns_to: int = 0) -> Move:
        """Point the name or a tag at a version, or with None, remove it."""
        self._store_older_numbers()
        undo = self.pointers.get(pointer, 0) if undo is None else undo
        effect = act.effect.added, act.effect.removed
        step = Step(
            now(), act.action, pointer, self.target(pointer), number, undo, act.author, effect, returns_to, act.gate
        )
        self.last_move += 1
        self.moves[self.last_move] = tuple(step)
        others = {name: move for name, move in self.pointers.items() if name != pointer}
        self.pointers = others if number is None else {**others, pointer: self.last_move}
        if number is None:
            self.set_protected(pointer, False)
        return self._as_move(step)

    def set_protected(self, tag: str, protected: bool) -> None:
        """Say whether corrections and retractions pass a tag over."""
        others = set(self.protected_tags) - {tag}
        self.protected_tags = tuple(sorted(others | {tag} if protected else others))

    def roll_back(self, act: Act, pointer: str) -> Move:
        """Return a pointer to where it was before, passing over deleted versions."""
        if (earlier := self._before(pointer)) is None:
            ref = Ref(self.name, tag=pointer or None)
            raise KBError(f"{ref} has nowhere earlier to go. Pick a version with --to; `kb log` lists them.")
        return self.move(act, pointer, *earlier)

    def previous(self, pointer: str) -> int | None:
        """Return the version that a rollback of a pointer would return to, if any."""
        earlier = self._before(pointer)
        return earlier[0] if earlier else None

    def successor(self, number: int) -> int:
        """Return a version's number, or that of the version which an erasure rebuilt from it."""
        return self.rebuilt.get(number, number)

    def merge_last_moves(self, pointer: str) -> None:
        """Make a pointer's last move count as part of the rollback before it, so that the next goes further back."""
        last = self._step(self.pointers[pointer])
        rollback = self._step(last.undo)
        self.moves[self.pointers[pointer]] = tuple(last._replace(undo=rollback.undo, returns_to=rollback.returns_to))

    def undone_by_rollback(self, pointer: str, to: int | None) -> Undone:
        """Return what undoing a pointer's last move undoes, or undoing its moves back `to` a version."""
        if to is None:
            return net_effect(itertools.islice(self._stack(pointer), 1))
        if self._step(self.pointers[pointer]).returns_to and self.retractions is not None:
            # Going forward again to the version that a rollback left asks for what it retracted.
            retracted = {n for n, (_, taken_from) in self.retractions.items() if taken_from.get(pointer) == to}
            if retracted:
                return Undone(set(), retracted, [])
        steps = list[Step]()
        for step in self._stack(pointer):
            if step.end == to:
                return net_effect(steps)
            steps.append(step)
        return net_effect([])

    def came_by(self, pointer: str, effect: Effect) -> bool:
        """Return whether a pointer's last move had this effect, and a rollback would undo just that move."""
        step, earlier = next(self._stack(pointer), None), self._before(pointer)
        return step is not None and step.effect == effect and earlier is not None and earlier[0] == step.start

    def retract(self, correction: Correction, taken_from: dict[str, int]) -> None:
        """Record that a correction is retracted, and by pointer the version that it is taken from."""
        if self.retractions is None:
            self.retractions = Numbered()
        _, earlier = self.retractions.get(correction.number, (0, {}))
        self.retractions[correction.number] = correction.uid, earlier | taken_from

    def reinstate(self, numbers: Iterable[int]) -> dict[int, dict[str, int]]:
        """End the retraction of corrections. Return, by number and pointer, the version that each was taken from."""
        retractions: Any = {} if self.retractions is None else self.retractions
        ended = {number: retractions.pop(number)[1] for number in sorted(numbers) if number in retractions}
        return {number: {pointer: self.successor(n) for pointer, n in each.items()} for number, each in ended.items()}

    def is_retracted(self, number: int) -> bool:
        """Return whether the correction with this number is retracted."""
        return self.retractions is not None and number in self.retractions

    def retracted_uids(self) -> dict[int, int]:
        """Return the number of each retracted correction, by its `uid`."""
        return {} if self.retractions is None else {uid: number for number, (uid, _) in self.retractions.items()}

    def unnumbered_targets(self) -> list[int]:
        """Return the versions that a pointer is on, and whose corrections may have no stored numbers yet."""
        if not self.last_unnumbered_version:
            return []
        targets = dict.fromkeys(self.target(pointer) or 0 for pointer in sorted(self.pointers))
        done = self.older_numbers.versions if self.older_numbers else ()
        return [n for n in targets if n <= self.last_unnumbered_version and n not in done and n in self.versions]

    def numbering(self) -> tuple[OlderNumbers, int]:
        """Return the numbers of the corrections that were stored without any, and the highest number in use."""
        known = self.older_numbers or OlderNumbers()
        if not (targets := self.unnumbered_targets()):
            return known, self.last_correction
        extended = known.extended(self.versions, targets, self.last_correction)
        return extended, self.last_correction + len(extended.entries) - len(known.entries)

    def delete(self, numbers: list[int], author: str = "") -> None:
        """Delete untagged versions. If the current one is among them, the name falls back."""
        self._store_older_numbers()
        tags = self.tags()
        if tagged := sorted(tags.keys() & numbers):
            number, names = tagged[0], tags[tagged[0]]
            untag = f"kb tag {self.name} {names[0]} --remove"
            raise KBError(f"{self.name}@{number} is tagged {listing(names)}. Move the tag, or run: {untag}")
        for number in numbers:
            del self.versions[number]
        if self.target() in numbers:
            newest = self.versions.maxKey() if self.versions else None
            self.move(Act("delete", author), CURRENT, *(self._before(CURRENT) or (newest, 0, 0)))

    def _step(self, number: int) -> Step:
        return Step(*self.moves[number])

    def _rebuilt_step(self, number: int) -> Step:
        """Return a step with its versions replaced by their `successor`, so that a rollback passes over an erasure."""
        step = self._step(number)
        return step._replace(start=step.start and self.successor(step.start), end=step.end and self.successor(step.end))

    def _as_move(self, step: Step) -> Move:
        return Move(
            self.name,
            step.time,
            step.action,
            step.pointer or None,
            step.start,
            step.end,
            step.author or None,
            gate=step.gate,
        )

    def _store_older_numbers(self) -> None:
        if self.unnumbered_targets():
            self.older_numbers, self.last_correction = self.numbering()

    def _stack(self, pointer: str) -> Iterator[Step]:
        """Yield the moves that repeated rollbacks of a pointer would undo. Moves that change nothing are skipped."""
        number = self.pointers[pointer]
        while number:
            step = self._rebuilt_step(number)
            cause = self._rebuilt_step(step.returns_to) if step.returns_to else step
            if cause.start != cause.end:
                yield cause._replace(end=step.end) if cause.effect else cause
            number = step.undo

    def _before(self, pointer: str) -> tuple[int, int, int] | None:
        """Return the version that a rollback returns to, and the `undo` and `returns_to` of that rollback's step."""
        step = latest = self._rebuilt_step(self.pointers[pointer])
        while number := step.undo:
            step = self._rebuilt_step(number)
            if step.end is not None and step.end != latest.end and step.end in self.versions:
                return step.end, step.undo, step.returns_to or number
        return None
