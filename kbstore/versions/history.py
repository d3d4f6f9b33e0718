"""The stored history of a model: its versions, where its name and tags point, and every move of those."""

import getpass
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from BTrees.IOBTree import IOBTree

from ..learners.corrections.log import Corrections
from ..learners.support.errors import KBError, NotFoundError, listing, suggest
from ..learners.support.store_format import HISTORY_MODULE
from ..learners.support.stored import Stored, publish
from ..learners.training.recipe import Protections, Recipe
from ..learners.training.trained import Trained
from ..results import Move, VersionInfo
from .refs import Ref

CURRENT = ""
"""The pointer that the bare name follows. Every other pointer is a tag."""


def now() -> str:
    """Return the time in UTC, as the log writes it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Act:
    """Who does what to a model, and their note on it."""

    action: str
    author: str
    message: str = ""

    @classmethod
    def by(cls, action: str, author: str | None, message: str = "") -> "Act":
        """Make one whose author is by default `KB_AUTHOR`, or else the system's name for the user."""
        author = author or os.environ.get("KB_AUTHOR")
        if not author:
            try:
                author = getpass.getuser()
            except (KeyError, OSError):  # A container may run as a user who has no name.
                author = f"uid {os.getuid()}"
        return cls(action, str(author), str(message or ""))


class Numbered(IOBTree):
    """Items by number.

    Its nodes are narrow. With the usual 500 children, finding one of 10,000 versions took most of the time of opening.
    """

    max_internal_size = 32


publish(Numbered, HISTORY_MODULE)


class Version(Stored):
    """One version. What a listing needs is in this record, so that the classifier stays on disk.

    The message is in no other record, so that deleting the version, or an erasure, removes it.
    """

    def __init__(self, number: int, parent: int | None, act: Act, summary: Trained, content: Trained) -> None:
        """`content` is `summary` as the connection will store it, where its objects may not be loaded."""
        self.number, self.parent, self.created = number, parent, now()
        self.action, self.message = act.action, act.message
        self.author: str | None = act.author
        self.learner, self.params = summary.classifier.learned.name, summary.classifier.learned.settings
        self.instances = len(summary.classifier.base)
        self.classifier = content.classifier
        self.recipe: Recipe | None = content.recipe
        self.corrections: Corrections | None = content.corrections
        """This and the recipe are None if they were not stored. `Repository.read` then works them out."""

    def erase_message(self) -> None:
        """Remove the message. Nothing else in a version ever changes."""
        self.message = ""


class Step(NamedTuple):
    """A move as it is stored, in a plain tuple."""

    time: str
    action: str
    pointer: str
    start: int | None
    end: int | None
    undo: int
    """The earlier step whose end a rollback returns to. So a pointer's steps form a stack, and the log keeps all."""
    author: str | None = None


class History(Stored):
    """The one stored object of a model that changes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.versions = Numbered()
        self.moves = Numbered()
        self.pointers: dict[str, int] = {}
        """The latest step of each pointer."""
        self.last_version = self.last_move = 0
        self.next_id = 1
        """Beyond every instance id so far, so that none is given again after a rollback."""
        self.protected: tuple[Any, ...] = tuple(Protections())

    @property
    def protections(self) -> Protections:
        """Those of the latest training, whichever version is current."""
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
        )

    def log(self) -> Iterator[Move]:
        """Yield every move, oldest first, also those to versions since deleted."""
        return (self._as_move(Step(*step)) for step in self.moves.values())

    def add(self, act: Act, summary: Trained, content: Trained, pointers: list[str]) -> Version:
        """Add a version, and move `pointers` to it. Its parent is the version that the first of them leaves."""
        self.last_version += 1
        self.next_id = max(self.next_id, summary.classifier.base.next_id)
        version = Version(self.last_version, self.target(pointers[0]), act, summary, content)
        self.versions[version.number] = version
        for pointer in pointers:
            self.move(act, pointer, version.number)
        return version

    def move(self, act: Act, pointer: str, number: int | None, undo: int | None = None) -> Move:
        """Point the name or a tag at a version, or with None, remove it."""
        undo = self.pointers.get(pointer, 0) if undo is None else undo
        step = Step(now(), act.action, pointer, self.target(pointer), number, undo, act.author)
        self.last_move += 1
        self.moves[self.last_move] = tuple(step)
        others = {name: move for name, move in self.pointers.items() if name != pointer}
        self.pointers = others if number is None else {**others, pointer: self.last_move}
        return self._as_move(step)

    def roll_back(self, act: Act, pointer: str) -> Move:
        """Return a pointer to where it was before, passing over deleted versions."""
        if (earlier := self._before(pointer)) is None:
            ref = Ref(self.name, tag=pointer or None)
            raise KBError(f"{ref} has nowhere earlier to go. Pick a version with --to; `kb log` lists them.")
        return self.move(act, pointer, *earlier)

    def delete(self, numbers: list[int], author: str = "") -> None:
        """Delete untagged versions. If the current one is among them, the name falls back."""
        tags = self.tags()
        if tagged := sorted(tags.keys() & numbers):
            number, names = tagged[0], tags[tagged[0]]
            untag = f"kb tag {self.name} {names[0]} --remove"
            raise KBError(f"{self.name}@{number} is tagged {listing(names)}. Move the tag, or run: {untag}")
        for number in numbers:
            del self.versions[number]
        if self.target() in numbers:
            newest = self.versions.maxKey() if self.versions else None
            self.move(Act("delete", author), CURRENT, *(self._before(CURRENT) or (newest, 0)))

    def _step(self, number: int) -> Step:
        return Step(*self.moves[number])

    def _as_move(self, step: Step) -> Move:
        return Move(self.name, step.time, step.action, step.pointer or None, step.start, step.end, step.author or None)

    def _before(self, pointer: str) -> tuple[int, int] | None:
        """The version that a rollback returns to, and the step for the rollback after that."""
        step = latest = self._step(self.pointers[pointer])
        while step.undo:
            step = self._step(step.undo)
            if step.end is not None and step.end != latest.end and step.end in self.versions:
                return step.end, step.undo
        return None
