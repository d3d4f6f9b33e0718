"""The stored history of a model: its versions, where its name and tags point, and every move of those."""

from collections.abc import Iterator
from datetime import UTC, datetime

from BTrees.IOBTree import IOBTree

from ..learners.answering.classifier import Classifier
from ..learners.support.errors import KBError, NotFoundError, listing, suggest
from ..learners.support.store_format import HISTORY_MODULE
from ..learners.support.stored import Stored, publish
from ..results import Move, VersionInfo
from .refs import Ref

CURRENT = ""
"""The pointer that the bare name follows. Every other pointer is a tag."""


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Numbered(IOBTree):
    """Items by number.

    Its nodes are narrow. With the usual 500 children, finding one of 10,000 versions took most of the time of opening.
    """

    max_internal_size = 32


publish(Numbered, HISTORY_MODULE)


class Version(Stored):
    """One immutable version. What a listing needs is in this record, so that the classifier stays on disk."""

    def __init__(self, number: int, parent: int | None, action: str, message: str, classifier: Classifier) -> None:
        self.number, self.parent, self.action, self.message, self.created = number, parent, action, message, _now()
        self.learner, self.params = classifier.learned.name, classifier.learned.settings
        self.instances = len(classifier.base)
        self.classifier = classifier


class History(Stored):
    """The one stored object that changes.

    A move is (time, action, pointer, from, to, undo). `undo` is the earlier move whose target a rollback returns to,
    so the moves of one pointer form a stack that a rollback pops, and the log still holds every step.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.versions = Numbered()
        self.moves = Numbered()
        self.pointers: dict[str, int] = {}
        """The latest move of each pointer."""
        self.last_version = self.last_move = 0
        self.next_id = 1
        """Beyond every instance id so far, so that none is given again after a rollback."""

    def target(self, pointer: str = CURRENT) -> int | None:
        return int(self.moves[self.pointers[pointer]][4]) if pointer in self.pointers else None

    def tags(self) -> dict[int, list[str]]:
        """The tags of each tagged version."""
        tagged: dict[int, list[str]] = {}
        for tag in sorted(self.pointers.keys() - {CURRENT}):
            tagged.setdefault(self.target(tag) or 0, []).append(tag)
        return tagged

    def resolve(self, ref: Ref) -> Version:
        number = ref.number if ref.number is not None else self.target(ref.tag or CURRENT)
        if number is None:
            known = suggest(ref.tag or "", sorted(self.pointers.keys() - {CURRENT})) or " It has no tags."
            raise NotFoundError(f"{self.name} has no tag {ref.tag!r}.{known}")
        if number not in self.versions:
            what = "was deleted" if 0 < number <= self.last_version else "does not exist"
            raise NotFoundError(f"{self.name}@{number} {what}. `kb log {self.name}` lists the versions.")
        version: Version = self.versions[number]
        return version

    def info(self, version: Version, tags: dict[int, list[str]] | None = None) -> VersionInfo:
        facts = version.parent, version.created, version.action, version.learner, dict(version.params)
        tagged = (self.tags() if tags is None else tags).get(version.number, [])
        current = version.number == self.target()
        return VersionInfo(self.name, version.number, *facts, version.instances, version.message, tagged, current)

    def log(self) -> Iterator[Move]:
        for time, action, pointer, start, end, _ in self.moves.values():
            yield Move(self.name, time, action, pointer or None, start, end)

    def add(self, action: str, message: str, classifier: Classifier) -> Version:
        self.last_version += 1
        self.next_id = max(self.next_id, classifier.base.next_id)
        version = self.versions[self.last_version] = Version(
            self.last_version, self.target(), action, message, classifier
        )
        self.move(action, CURRENT, version.number)
        return version

    def move(self, action: str, pointer: str, number: int | None, undo: int | None = None) -> Move:
        """Point the name or a tag at a version, or with None, remove it."""
        start, time = self.target(pointer), _now()
        self.last_move += 1
        self.moves[self.last_move] = (
            time,
            action,
            pointer,
            start,
            number,
            self.pointers.get(pointer, 0) if undo is None else undo,
        )
        others = {name: move for name, move in self.pointers.items() if name != pointer}
        self.pointers = others if number is None else {**others, pointer: self.last_move}
        return Move(self.name, time, action, pointer or None, start, number)

    def roll_back(self, pointer: str) -> Move:
        """Return a pointer to where it was before, passing over deleted versions."""
        if (earlier := self._before(pointer)) is None:
            ref = Ref(self.name, tag=pointer or None)
            raise KBError(f"{ref} has nowhere earlier to go. Pick a version with --to; `kb log` lists them.")
        return self.move("rollback", pointer, *earlier)

    def delete(self, numbers: list[int]) -> None:
        """Delete untagged versions. If the current one is among them, the name falls back."""
        tags = self.tags()
        for number in sorted(tags.keys() & numbers):
            untag = f"kb tag {self.name} {tags[number][0]} --remove"
            raise KBError(f"{self.name}@{number} is tagged {listing(tags[number])}. Move the tag, or run: {untag}")
        for number in numbers:
            del self.versions[number]
        if self.target() in numbers:
            newest = self.versions.maxKey() if self.versions else None
            self.move("delete", CURRENT, *(self._before(CURRENT) or (newest, 0)))

    def _before(self, pointer: str) -> tuple[int, int] | None:
        here, step = self.target(pointer), self.moves[self.pointers[pointer]][5]
        while step:
            *_, number, step = self.moves[step]
            if number != here and number in self.versions:
                return number, step
        return None
