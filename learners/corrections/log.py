"""The log of what people taught, forgot and relabelled. A version holds it, and later trainings apply it again."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ..columns.schema import Schema
from ..encoding.dataset import Rows
from ..encoding.same_case import EMPTY, Fingerprints
from ..instances import InstanceBase
from ..support.arrays import Words
from ..support.derived import derived
from ..support.errors import listing
from ..support.hashing import hashes
from ..support.stored import Stored, expect, expect_array

Action = Literal["learn", "forget", "forget class", "relabel", "rename class"]
PAGE_CORRECTIONS = 256
RECENT_CORRECTIONS = 8
"""So many are rewritten with each version. Then they move to the archive, which the versions in between share."""


class Correction(NamedTuple):
    """One lesson, or the forgetting or relabelling of one instance or class. It holds no cell of any instance."""

    action: Action
    author: str | None = None
    time: str | None = None
    version: int | None = None
    """The version that it first made."""
    ids: tuple[int, ...] = ()
    """The rows that it applies to in the version that holds this log: an instance, and any that this replaced."""
    classes: tuple[int, ...] = ()
    """The hash of the class that was taught, forgotten or given."""
    old_label: str | None = None
    label: str | None = None
    """The class that instances were moved to."""
    fingerprints: Fingerprints | None = None
    fingerprint: int | None = None
    """Its instance's position in `fingerprints`, which the corrections of one call share. None means all of them."""
    provisional: bool = False
    number: int = 0
    """The number that users see. Numbers count from 1 within a model, so an import may change them."""
    uid: int = 0
    """A random id, which stays the same in every version, model and store."""
    applied_to: int | None = None
    """The version that it was applied to, which still holds what it removed."""
    row_hash: int | None = None
    """Where it forgets one of the `ForgottenRows`, that row's hash."""
    follows: tuple[int, ...] = ()
    """The `uid` of each earlier class renaming that its first version lacked. Those apply to its class too."""

    def as_dict(self) -> dict[str, Any]:
        """Return it as JSON values."""
        made = {"author": self.author, "time": self.time, "version": self.version}
        return {"action": self.action, **made, "ids": list(self.ids), "label": self.label, "text": str(self)}

    def __str__(self) -> str:
        return self.phrased(self.its_ids(), self.label)

    def its_ids(self) -> str:
        """Name its case by its ids, for use where the cells are not at hand."""
        return f"the id {listing(self.ids)}" if self.ids else "an instance"

    def phrased(self, case: str, label: str | None) -> str:
        """Say what it did. `case` is a phrase that names its case, and `label` is its class if that is known."""
        as_label = f" as {label!r}" if label else ""
        return {
            "learn": f"taught {case}{as_label}" + (", provisionally" if self.provisional else ""),
            "forget": f"forgot {case}" + (f" of the class {label!r}" if label else ""),
            "forget class": f"forgot the class {label!r}" if label else "forgot a class",
            "relabel": f"relabelled {case}{as_label}",
            "rename class": f"renamed the class {self.old_label!r} to {label!r}",
        }[self.action]


class Authorship(NamedTuple):
    """Who makes corrections and when, and where in the model's history."""

    author: str
    time: str
    version: int | None = None
    applied_to: int | None = None
    first_number: int = 1

    def signed(self, corrections: Sequence[Correction]) -> list[Correction]:
        """Return the corrections with this authorship, each with the next number and a random `uid`."""
        uids = np.frombuffer(os.urandom(8 * len(corrections)), np.uint64).tolist()
        shared: dict[str, Any] = {name: getattr(self, name) for name in ("author", "time", "version", "applied_to")}
        return [
            correction._replace(**shared, number=number, uid=uid)
            for correction, number, uid in zip(corrections, itertools.count(self.first_number), uids)
        ]


def corrections_numbered(numbers: Sequence[int]) -> str:
    """Name some corrections by their numbers, for a message.

    >>> corrections_numbered([4]), corrections_numbered([4, 7])
    ('the correction 4', 'the corrections 4, 7')
    """
    return f"the {'correction' if len(numbers) == 1 else 'corrections'} {listing(numbers)}"


def class_hash(label: str) -> int:
    """Return the hash of a label, as a `Correction` holds it."""
    return int(hashes([label])[0])


@dataclass(eq=False)
class CorrectionPage(Stored):
    """Consecutive corrections, each as a plain tuple."""

    entries: tuple[tuple[Any, ...], ...]

    def validate(self) -> None:
        _validate_entries(self.entries)


@dataclass(eq=False)
class CorrectionArchive(Stored):
    """All but the latest corrections."""

    pages: tuple[CorrectionPage, ...] = ()

    def extended(self, entries: tuple[tuple[Any, ...], ...]) -> "CorrectionArchive":
        """Return an archive with more entries. It shares every full page."""
        pages = self.pages
        if pages and len(pages[-1].entries) < PAGE_CORRECTIONS:
            pages, entries = pages[:-1], pages[-1].entries + entries
        starts = range(0, len(entries), PAGE_CORRECTIONS)
        return CorrectionArchive((*pages, *(CorrectionPage(entries[s : s + PAGE_CORRECTIONS]) for s in starts)))

    def validate(self) -> None:
        expect(all(isinstance(page, CorrectionPage) for page in self.pages), "pages of corrections")


@dataclass(eq=False)
class ForgottenRows(Stored):
    """Forgotten rows with no fingerprints, only one hash of their inputs and class, under the columns of `schema`."""

    schema: Schema
    identities: Words

    def validate(self) -> None:
        expect(isinstance(self.schema, Schema), "the schema of the forgotten rows")
        expect_array(self.identities, np.uint64, (None,), "the hashes of forgotten rows")


@dataclass(eq=False)
class Corrections(Stored):
    """A version's corrections, oldest first. The taught examples themselves are among its instances."""

    archive: CorrectionArchive | None = None
    recent: tuple[tuple[Any, ...], ...] = ()
    forgotten_rows: ForgottenRows | None = None
    originals: InstanceBase | None = None
    """The rows that a correction replaced or relabelled, as they were given, so that a retraction can restore them.

    A forgotten row is not kept here. It must leave the store when the older versions do.
    """
    last_number: int | None = 0
    """The highest number that it has held. None for a log that was stored before corrections had numbers."""

    def __iter__(self) -> Iterator[Correction]:
        pages = self.archive.pages if self.archive else ()
        return itertools.starmap(Correction, itertools.chain(*(page.entries for page in pages), self.recent))

    def added(self, corrections: Iterable[Correction]) -> "Corrections":
        """Return the log with more corrections."""
        new = list(corrections)
        recent, last_number = (*self.recent, *map(tuple, new)), self.last_number
        if last_number is not None:
            last_number = max([last_number, *(each.number for each in new)])
        if len(recent) <= RECENT_CORRECTIONS:
            return self.replace(recent=recent, last_number=last_number)
        archive = (self.archive or CorrectionArchive()).extended(recent)
        return self.replace(archive=archive, recent=(), last_number=last_number)

    def rewritten(self, corrections: Iterable[Correction]) -> "Corrections":
        """Return a log with these corrections in place of its own. It shares the pages that they leave unchanged."""
        new, pages, start = list(corrections), list[CorrectionPage](), 0
        position = {each.uid: place for place, each in enumerate(new) if each.number}
        for page in self.archive.pages if self.archive else ():
            uids = (entry[_UID] for entry in reversed(page.entries) if len(entry) > _UID)
            end = next((position[uid] + 1 for uid in uids if uid in position), start)
            if entries := tuple(map(tuple, new[start:end])):
                pages.append(page if entries == page.entries else CorrectionPage(entries))
                start = end
        archive = CorrectionArchive(tuple(pages)) if pages else None
        last_number = None if self.last_number is None else max((each.number for each in new), default=0)
        return self.replace(archive=archive, recent=(), last_number=last_number).added(new[start:])

    def missing_from(self, other: "Corrections") -> list[Correction]:
        """Return the corrections that `other` lacks. Both logs must be numbered."""
        theirs = {correction.uid for correction in other}
        return [correction for correction in self if correction.uid not in theirs]

    def lessons(self) -> dict[int, Correction]:
        """Return the correction that taught each example, by the example's id."""
        return {id_: each for each in self if each.action == "learn" for id_ in each.ids}

    @derived
    def repeated_keys(self) -> Words:
        """The hashes of the keys that a forgotten instance shared. The data repeats them, though the rest may not."""
        pages = self.archive.pages if self.archive else ()
        entries = itertools.chain(*(page.entries for page in pages), self.recent)
        forgotten = {entry[_FINGERPRINTS] for entry in entries if entry[0] == "forget"} - {None}
        keys = np.concatenate([np.empty(0, np.uint64), *(each.keys[~each.unique_key] for each in forgotten)])
        repeated: Words = keys[keys != EMPTY]
        return repeated

    def next_id(self, instances: InstanceBase) -> int:
        """Return the first id that no row of a version has had. Rows that a lesson replaces have ids too."""
        return max(instances.next_id, 0 if self.originals is None else self.originals.next_id)

    def given_rows(self, instances: Rows) -> Rows:
        """Return a version's `instances` as they were given: with their first classes, and with the replaced rows."""
        if self.originals is None:
            return instances
        originals = self.originals.rows()
        return Rows.concat([instances.where(~np.isin(instances.ids, originals.ids)), originals])

    def replaced_rows(self, instances: Rows) -> Rows:
        """Return the rows that are not among a version's `instances` because another row has replaced them."""
        if self.originals is None:
            return instances.take(slice(0))
        originals = self.originals.rows()
        return originals.where(~np.isin(originals.ids, instances.ids))

    def with_originals(self, rows: Rows, label: str) -> "Corrections":
        """Return the log with these `originals` in place of its own."""
        if not len(rows.ids):
            return self.replace(originals=None)
        reuse = self.originals.pages if self.originals else ()
        return self.replace(originals=InstanceBase(label, 0).added(rows, reuse=reuse))

    def with_more_originals(self, rows: Rows, label: str) -> "Corrections":
        """Return the log with these rows among its `originals`, unless an earlier form of them is there."""
        if self.originals is not None and len(rows.ids):
            rows = rows.where(~np.isin(rows.ids, self.originals.rows().ids))
        if not len(rows.ids):
            return self
        return self.replace(originals=(self.originals or InstanceBase(label, 0)).added(rows))

    def validate(self) -> None:
        expect(isinstance(self.forgotten_rows, ForgottenRows | None), "forgotten rows")
        expect(isinstance(self.archive, CorrectionArchive | None), "an archive of corrections")
        expect(isinstance(self.originals, InstanceBase | None), "the original rows")
        expect(isinstance(self.last_number, int | None), "the number of the last correction")
        _validate_entries(self.recent)


_UID, _FINGERPRINTS = map(Correction._fields.index, ("uid", "fingerprints"))


def _validate_entries(entries: tuple[tuple[Any, ...], ...]) -> None:
    expect(isinstance(entries, tuple), "a run of corrections")
    for each in itertools.starmap(Correction, entries):
        expect(each.action in get_args(Action), "a known kind of correction")
        numbers = *each.ids, *each.classes, *each.follows, each.number, each.uid, each.row_hash or 0
        expect(all(type(number) is int for number in numbers), "whole numbers in a correction")
        texts = each.author, each.time, each.old_label, each.label
        expect(all(isinstance(text, str | None) for text in texts), "texts in a correction")
        expect(isinstance(each.version, int | None) and isinstance(each.applied_to, int | None), "its versions")
        expect(isinstance(each.fingerprints, Fingerprints | None), "the fingerprints of a correction")
        if each.fingerprint is not None:
            expect(each.fingerprints and each.fingerprint in range(len(each.fingerprints.keys)), "its fingerprint")
        expect(type(each.provisional) is bool, "a flag for being provisional")
        expect(each.label or each.action not in ("relabel", "rename class"), "the class of a relabelling")
