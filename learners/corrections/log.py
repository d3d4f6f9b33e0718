"""The log of what people taught, forgot and relabelled. A version holds it, and later trainings apply it again."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ..columns.schema import Schema
from ..encoding.same_case import Fingerprints
from ..support.arrays import Words
from ..support.errors import counted, listing
from ..support.hashing import hashes
from ..support.stored import Stored, expect, expect_array

Action = Literal["learn", "forget", "forget class", "relabel", "rename class"]
PAGE_CORRECTIONS = 256
RECENT_CORRECTIONS = 8
"""So many are rewritten with each version. Then they move to the archive, which the versions in between share."""


class Authorship(NamedTuple):
    """Who made a correction, when, and in which version. Each is None if it was not recorded."""

    author: str | None = None
    time: str | None = None
    version: int | None = None


class Correction(NamedTuple):
    """One correction. It holds no cell of any instance."""

    action: Action
    author: str | None
    time: str | None
    version: int | None
    ids: tuple[int, ...] = ()
    """The instances that were taught, forgotten or relabelled one by one."""
    classes: tuple[int, ...] = ()
    """The hashes of the classes that were taught or forgotten."""
    old_label: str | None = None
    label: str | None = None
    """The class that instances were moved to."""
    fingerprints: Fingerprints | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """What is equal for one correction in two versions, even where its instances got other ids."""
        if self.time is None:
            return self.action, self.ids, self.classes
        return self.action, self.author, self.time, self.version, self.old_label, self.label

    def as_dict(self) -> dict[str, Any]:
        """Return it as JSON values."""
        authorship = {"author": self.author, "time": self.time, "version": self.version}
        return {"action": self.action, **authorship, "ids": list(self.ids), "label": self.label, "text": str(self)}

    def __str__(self) -> str:
        instances = listing(self.ids) if self.ids else "an instance"
        what = {
            "learn": f"taught the id {instances}",
            "forget": f"forgot the id {instances}" if self.ids else "forgot an instance",
            "forget class": f"forgot {counted(len(self.classes), 'class', 'classes')}",
            "relabel": f"relabelled the id {instances} as {self.label!r}",
            "rename class": f"renamed the class {self.old_label!r} to {self.label!r}",
        }[self.action]
        if self.time is None:
            return what
        return f"{what} ({self.author}, {self.time[:19].replace('T', ' ')}Z, version {self.version})"


FORGOTTEN_BY_ROW_HASH = Correction("forget", None, None, None)
"""Stands for one row of `Corrections.forgotten_rows`."""


def class_hashes(labels: Iterable[str]) -> tuple[int, ...]:
    """Return the distinct hashes of some labels, as a `Correction` holds them."""
    return tuple(sorted(set(hashes(labels).tolist())))


@dataclass(eq=False)
class CorrectionPage(Stored):
    """A run of corrections, each as a plain tuple."""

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

    def __iter__(self) -> Iterator[Correction]:
        pages = self.archive.pages if self.archive else ()
        return itertools.starmap(Correction, itertools.chain(*(page.entries for page in pages), self.recent))

    def added(self, corrections: Iterable[Correction]) -> "Corrections":
        """Return the log with more corrections."""
        recent = (*self.recent, *map(tuple, corrections))
        if len(recent) <= RECENT_CORRECTIONS:
            return self.replace(recent=recent)
        return self.replace(archive=(self.archive or CorrectionArchive()).extended(recent), recent=())

    def rewritten(self, corrections: Iterable[Correction]) -> "Corrections":
        """Return a log with these corrections in place of its own."""
        return Corrections(forgotten_rows=self.forgotten_rows).added(corrections)

    def missing_from(self, other: "Corrections") -> list[Correction]:
        """Return the corrections that `other` lacks."""
        theirs = {correction.identity for correction in other}
        missing = [correction for correction in self if correction.identity not in theirs]
        rows = self.forgotten_rows_missing_from(other)
        return [*(FORGOTTEN_BY_ROW_HASH for _ in (rows.identities if rows else ())), *missing]

    def forgotten_rows_missing_from(self, other: "Corrections") -> ForgottenRows | None:
        """Return the rows that were forgotten by row hash, as far as `other` has not forgotten them too."""
        ours = self.forgotten_rows
        if ours is None or other.forgotten_rows is None:
            return ours
        missing = np.setdiff1d(ours.identities, other.forgotten_rows.identities)
        return ForgottenRows(ours.schema, missing) if len(missing) else None

    def lessons(self) -> dict[int, Authorship]:
        """Return who taught each example, and when, by its id."""
        taught = (each for each in self if each.action == "learn")
        return {id_: Authorship(each.author, each.time, each.version) for each in taught for id_ in each.ids}

    def validate(self) -> None:
        expect(isinstance(self.forgotten_rows, ForgottenRows | None), "forgotten rows")
        expect(isinstance(self.archive, CorrectionArchive | None), "an archive of corrections")
        _validate_entries(self.recent)


def _validate_entries(entries: tuple[tuple[Any, ...], ...]) -> None:
    expect(isinstance(entries, tuple), "a run of corrections")
    for each in itertools.starmap(Correction, entries):
        expect(each.action in get_args(Action), "a known kind of correction")
        expect(all(type(number) is int for number in (*each.ids, *each.classes)), "whole numbers in a correction")
        texts = each.author, each.time, each.old_label, each.label
        expect(all(isinstance(text, str | None) for text in texts), "texts in a correction")
        expect(isinstance(each.version, int | None), "the version of a correction")
        expect(isinstance(each.fingerprints, Fingerprints | None), "the fingerprints of a correction")
        expect(each.label or each.action not in ("relabel", "rename class"), "the class of a relabelling")
