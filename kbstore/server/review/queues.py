"""The order of each review queue. It is slow to find, so it is kept, and each request leaves out what is settled."""

import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...answer_log.records import Source
from ...confirmations import items_of_suspects
from ...learners.instances import Instance
from ...learners.support.arrays import Words
from ...learners.support.errors import NotFoundError
from ...learners.tables.label_sets import label_text
from .cases import GONE, Entry, ReviewCase, Target

SMALL_LOG = 5000
"""Up to this many answers, a queue is listed again as soon as one is added. Beyond it, in the background."""
LISTED = 1000
"""A listing ends once it has so many waiting cases."""
CANDIDATES, RANKED = 500, 50
"""How many of the least certain cases `suggest` ranks, and how many of them it picks."""
DEEP_ENOUGH = 80_000
"""After this many answers, a listing ends as soon as it has `RANKED` waiting cases."""
RELIST_SECONDS, AUDIT_SECONDS = 10, 300


class Listing(NamedTuple):
    """A queue's cases in order. It includes those that are settled, so that a rollback brings them back at once."""

    entries: list[Entry]
    complete: bool
    """Whether the queue has no others."""


class Queue(ABC):
    """One queue of one name or tag."""

    @abstractmethod
    def unsettled(self, target: Target, busy: Collection[str]) -> Listing:
        """Return the cases that need a decision, the first one first. The items in `busy` are held or skipped."""

    @abstractmethod
    def case(self, target: Target, case_id: str) -> ReviewCase:
        """Raises `NotFoundError` if the case has been erased, has expired, or no longer fits the model."""

    @abstractmethod
    def forget_order(self) -> None:
        """Have the next call of `unsettled` list the queue again."""


class LoggedQueue(Queue):
    """A queue of rows of the log."""

    def __init__(self, source: Source, background: ThreadPoolExecutor) -> None:
        self._source, self._background = source, background
        self._lock = threading.Lock()
        self._listing: Listing | None = None
        self._listed_at = 0.0
        self._listed_for: tuple[object, object] = None, None
        """The model's way of reading, and the state of the log."""
        self._relisting: Future[None] | None = None

    def unsettled(self, target: Target, busy: Collection[str]) -> Listing:
        reviews, reading = target.reviews, target.reading
        count = reviews.count(self._source, SMALL_LOG + 1)
        state = reading, (count, reviews.newest_time(self._source))
        has_changed = state != self._listed_for
        must_be_exact = count <= SMALL_LOG or self._source == "upload" or reading != self._listed_for[0]
        if (listing := self._listing) is not None and not (has_changed and must_be_exact):
            entries = self._without_settled(target, listing.entries)
            if any(each.item not in busy for each in entries) or (listing.complete and not has_changed):
                self._relist_if_old(target, busy, state)
                return Listing(entries, listing.complete)
        listing = self._relist(target, busy, state)
        return Listing(self._without_settled(target, listing.entries), listing.complete)

    def case(self, target: Target, case_id: str) -> ReviewCase:
        for answer in target.reviews.log.find([case_id]):
            is_ours = (answer.name, answer.source) == (target.reviews.name, self._source)
            if is_ours and (inputs := target.hashes([answer]).get(case_id)) is not None:
                return ReviewCase(case_id, answer.item, inputs, target.cells(answer), answer.key, answer)
        raise NotFoundError(GONE)

    def forget_order(self) -> None:
        self._listing = None

    def _relist_if_old(self, target: Target, busy: Collection[str], state: tuple[object, object]) -> None:
        is_under_way = self._relisting is not None and not self._relisting.done()
        if time.monotonic() - self._listed_at > RELIST_SECONDS and not is_under_way:
            self._relisting = self._background.submit(self._relist, target, busy, state)

    def _relist(self, target: Target, busy: Collection[str], state: tuple[object, object]) -> Listing:
        with self._lock:
            listing = self._list(target, busy)
            self._listing, self._listed_at, self._listed_for = listing, time.monotonic(), state
        return listing

    @abstractmethod
    def _list(self, target: Target, busy: Collection[str]) -> Listing: ...

    @abstractmethod
    def _without_settled(self, target: Target, entries: list[Entry]) -> list[Entry]: ...


class UncertainCases(LoggedQueue):
    """Logged or uploaded cases whose class the model does not have, each once, in the order of `suggest`."""

    def __init__(self, source: Source, background: ThreadPoolExecutor) -> None:
        super().__init__(source, background)
        self._hashes: dict[str, int | None] = {}
        """The hash of the inputs of each listed item; None if it is empty or does not fit the model."""
        self._hashed_for: object = None

    def _list(self, target: Target, busy: Collection[str]) -> Listing:
        """Read ever more of the least certain answers, until enough of them wait."""
        limit = SMALL_LOG
        while True:
            entries, complete = self._least_certain(target, busy, limit)
            waiting = [each for each in self._without_settled(target, entries) if each.item not in busy]
            if complete or len(waiting) >= (LISTED if limit < DEEP_ENOUGH else RANKED):
                break
            limit *= 4
        self._hashes = {each.item: each.inputs for each in entries}
        best = _suggested(target, waiting[:CANDIDATES])
        return Listing(list(dict.fromkeys([*best, *entries])), complete)

    def _least_certain(self, target: Target, busy: Collection[str], limit: int) -> tuple[list[Entry], bool]:
        """Return the cases of `limit` answers, but few more than `LISTED` that wait, and whether those are all."""
        if target.reading != self._hashed_for:
            self._hashes, self._hashed_for = {}, target.reading
        cases = target.reviews.least_certain(self._source, limit)
        by_inputs: dict[int, Entry] = {}
        waiting = 0
        for start in range(0, len(cases), LISTED):
            if waiting >= LISTED:
                return list(by_inputs.values()), False
            batch = cases[start : start + LISTED]
            new = [each for each in batch if each.item not in self._hashes]
            hashes = target.hashes(target.reviews.log.find([each.id for each in new]))
            self._hashes |= {each.item: hashes.get(each.id) for each in new}
            added = []
            for each in batch:
                if (inputs := self._hashes[each.item]) is not None and inputs not in by_inputs:
                    by_inputs[inputs] = Entry(each.id, each.item, inputs)
                    added.append(by_inputs[inputs])
            waiting += sum(each.item not in busy for each in self._without_settled(target, added))
        return list(by_inputs.values()), sum(each.answers for each in cases) < limit

    def _without_settled(self, target: Target, entries: list[Entry]) -> list[Entry]:
        return list(compress(entries, ~target.knows([each.inputs for each in entries])))


def _suggested(target: Target, entries: list[Entry]) -> list[Entry]:
    by_id = {each.id: each for each in entries}
    if not (answers := target.reviews.log.find(list(by_id))):
        return []
    suggestions = target.model.suggest([target.cells(answer) for answer in answers], top=RANKED)
    return [by_id[answers[each.row - 1].id] for each in suggestions]


class SpotChecks(LoggedQueue):
    """A random sample of the answers that the name or tag gave, and that have no outcome, repeats included."""

    def __init__(self, background: ThreadPoolExecutor) -> None:
        super().__init__("log", background)

    def case(self, target: Target, case_id: str) -> ReviewCase:
        """An answer is checked as it was given, even if it no longer fits the model."""
        for answer in target.reviews.log.find([case_id]):
            if (answer.ref, answer.source) == (target.asked, "log"):
                inputs = target.hashes([answer]).get(case_id, 0)
                return ReviewCase(case_id, case_id, inputs, answer.cells, answer.key, answer)
        raise NotFoundError(GONE)

    def _list(self, target: Target, busy: Collection[str]) -> Listing:
        share = min(SMALL_LOG / max(target.reviews.count("log"), 1), 1.0)
        ids = target.reviews.sample(target.asked, share)
        while share < 1 and sum(each not in busy for each in ids) < RANKED:
            share = min(10 * share, 1.0)
            ids = target.reviews.sample(target.asked, share)
        random.shuffle(ids)
        complete = share == 1 and len(ids) <= LISTED
        ids.sort(key=busy.__contains__)
        return Listing([Entry(each, each) for each in ids[:LISTED]], complete)

    def _without_settled(self, target: Target, entries: list[Entry]) -> list[Entry]:
        checked = target.reviews.outcomes([each.id for each in entries])
        return [each for each in entries if each.id not in checked]


class Suspects(Queue):
    """The instances that `audit` suspects, while they have the label that it saw and nobody has confirmed that."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: list[Entry] = []
        self._audited: Words | None = None
        """The hashes of the inputs and class of all instances, at the time of the audit."""
        self._audited_at, self._audited_version = 0.0, 0

    def unsettled(self, target: Target, busy: Collection[str]) -> Listing:
        confirmed = target.reviews.marks("confirmed")
        return Listing([each for each in self.current(target) if each.item not in confirmed], complete=True)

    def current(self, target: Target) -> list[Entry]:
        """Return the suspects that still have their label, confirmed or not."""
        identities = target.rows.identities(target.schema.label)
        with self._lock:
            if self._needs_audit(target, identities):
                self._audit(target, identities)
            entries = self._entries
        still_there = np.isin(np.array([int(each.item, 16) for each in entries], np.uint64), identities)
        return list(compress(entries, still_there))

    def case(self, target: Target, case_id: str) -> ReviewCase:
        """The id is the hashes of its inputs and of the suspected label, since a training may renumber instances."""
        inputs, item = int(case_id[:16], 16), case_id[16:]
        rows = np.flatnonzero(target.rows.keys == np.uint64(inputs))
        if not len(rows):
            raise NotFoundError(GONE)
        items = target.items(target.rows.take(rows))
        row = int(rows[items.index(item) if item in items else -1])
        instance = Instance.at(target.trained.classifier.learner, row)
        return ReviewCase(
            case_id,
            item,
            inputs,
            instance.values,
            instance.key,
            instance=instance.id,
            label=target.rows.table.columns[target.schema.label][row],
            suggested=next((each.suggested for each in self._entries if each.id == case_id), None),
        )

    def forget_order(self) -> None:
        self._audited = None

    def _needs_audit(self, target: Target, identities: Words) -> bool:
        """An audit trains the model five times, so lessons and decisions on suspects repeat it only now and then."""
        if self._audited is None:
            return True
        suspected = np.isin(target.rows.keys, np.array([each.inputs for each in self._entries], np.uint64))
        has_other_data = not np.isin(identities[target.rows.from_data & ~suspected], self._audited).all()
        is_old = time.monotonic() - self._audited_at > AUDIT_SECONDS
        return has_other_data or (is_old and target.model.info.version != self._audited_version)

    def _audit(self, target: Target, identities: Words) -> None:
        suspects = target.model.audit(top=LISTED + len(target.reviews.marks("confirmed"))).suspects
        inputs = dict(zip(target.rows.ids.tolist(), target.rows.keys.tolist(), strict=True))
        entries = [
            Entry(f"{inputs[each.id]:016x}{item}", item, inputs[each.id], label_text(each.suggested))
            for each, item in zip(suspects, items_of_suspects(target.trained.classifier, suspects), strict=True)
        ]
        self._entries = list({each.id: each for each in entries}.values())
        self._audited, self._audited_at = identities, time.monotonic()
        self._audited_version = target.model.info.version
