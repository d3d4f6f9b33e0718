"""The order of each review queue. It is slow to compute, so it is cached, and each request skips the settled cases."""

import math
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...answer_log.records import Source
from ...answer_log.reviews import DistinctCase
from ...confirmations import items_of_suspects
from ...learners.instances import Instance
from ...learners.support.arrays import Words
from ...learners.support.errors import NotFoundError
from ...learners.tables.label_sets import label_text
from ..background import in_background
from .cases import GONE, Entry, ReviewCase, Target, among

SMALL_LOG = 5000
"""Up to this many answers, a queue is listed again as soon as one is added. Beyond it, in the background."""
LISTED = 1000
"""A listing ends once it has so many waiting cases."""
CANDIDATES, RANKED = 500, 50
"""How many of the least certain cases `suggest` ranks, and how many of them it picks."""
DEEP_ENOUGH = 80_000
"""After this many answers, a listing ends as soon as it has `RANKED` waiting cases."""
RELIST_SECONDS, AUDIT_SECONDS = 10, 300
AUDIT_WAIT_SECONDS = 20
"""A request with no suspect to give waits this long for an audit. The page then asks again."""
RELISTING_SHARE = 0.05
"""At most this share of the time goes on listing a queue in the background, which slows the answers."""


class Listing(NamedTuple):
    """A queue's cases in order. It includes those that are settled, so that a rollback brings them back at once."""

    entries: list[Entry]
    complete: bool
    """Whether the queue has no others."""
    preparing: bool = False
    """Whether no case is free yet, but some are being looked for."""


class Queue(ABC):
    """One queue of one name or tag."""

    @abstractmethod
    def unsettled(self, target: Target, busy: Collection[str]) -> Listing:
        """Return the cases that need a decision, the first one first. The items in `busy` are held or skipped."""

    @abstractmethod
    def case(self, target: Target, case_id: str) -> ReviewCase:
        """Raises `NotFoundError` if the case has been erased, has expired, or no longer fits the model."""

    def forget_order(self) -> None:  # noqa: B027
        """Have the next call of `unsettled` list the queue again, if its listing can hold cases that are gone."""


class LogState(NamedTuple):
    """What a listing depends on. `answers` is counted no further than one past `SMALL_LOG`."""

    reading: object
    answers: int
    newest_time: float | None


class LoggedQueue(Queue):
    """A queue of rows of the log."""

    def __init__(self, source: Source, background: ThreadPoolExecutor) -> None:
        self._source, self._background = source, background
        self._lock = threading.Lock()
        self._kept: tuple[Listing, LogState] | None = None
        self._relist_at = 0.0
        self._relisting: Future[Listing] | None = None

    def unsettled(self, target: Target, busy: Collection[str]) -> Listing:
        """Use the kept listing if it will do, or else a quick one. List the whole queue only if neither has a case."""
        reviews, kept = target.reviews, self._kept
        state = LogState(target.reading, reviews.count(self._source, SMALL_LOG + 1), reviews.newest_time(self._source))
        may_lag = state.answers > SMALL_LOG and self._source == "log"
        if kept is not None and (kept[1] == state or (may_lag and kept[1].reading == state.reading)):
            listing = self._without_settled(target, kept[0])
            if _free(listing, busy) or (listing.complete and kept[1] == state):
                self._relist_if_due(target, busy, state)
                return listing
        if may_lag and (listing := self._list_quickly(target, busy)).entries:
            self._kept, self._relist_at = (listing, state), 0.0
            return self._without_settled(target, listing)
        return self._without_settled(target, self._relist(target, busy, state))

    def case(self, target: Target, case_id: str) -> ReviewCase:
        for answer in target.reviews.log.find([case_id]):
            is_ours = (answer.name, answer.source) == (target.reviews.name, self._source)
            if is_ours and (inputs := target.hashes([answer]).get(case_id)) is not None:
                return ReviewCase(case_id, answer.item, inputs, target.cells(answer), answer.key, answer)
        raise NotFoundError(GONE)

    def forget_order(self) -> None:
        self._kept = None

    def _relist_if_due(self, target: Target, busy: Collection[str], state: LogState) -> None:
        if time.monotonic() > self._relist_at and (self._relisting is None or self._relisting.done()):
            self._relisting = self._background.submit(self._relist, target, busy, state)

    def _relist(self, target: Target, busy: Collection[str], state: LogState) -> Listing:
        with self._lock:
            start = time.monotonic()
            listing = self._list(target, busy)
            end = time.monotonic()
            self._kept = listing, state
            self._relist_at = end + max(RELIST_SECONDS, (end - start) / RELISTING_SHARE)
        return listing

    def _list_quickly(self, target: Target, busy: Collection[str]) -> Listing:
        """Return some cases to begin with, where listing a large log is slow. It has no entries unless one is free."""
        return Listing([], complete=False)

    @abstractmethod
    def _list(self, target: Target, busy: Collection[str]) -> Listing: ...

    @abstractmethod
    def _without_settled(self, target: Target, listing: Listing) -> Listing: ...


def _free(listing: Listing, busy: Collection[str]) -> list[Entry]:
    return [each for each in listing.entries if each.item not in busy]


class UncertainCases(LoggedQueue):
    """Logged or uploaded cases whose class the model does not have, each once, in the order of `suggest`."""

    def _list(self, target: Target, busy: Collection[str]) -> Listing:
        """Read ever more of the least certain answers, until enough of them wait."""
        hashes: dict[str, int | None] = {}
        if (kept := self._kept) is not None and kept[1].reading == target.reading:
            hashes = {each.item: each.inputs for each in kept[0].entries}
        limit = SMALL_LOG
        while True:
            cases = target.reviews.least_certain(self._source, limit)
            entries, waiting, has_all = self._entries(target, busy, cases, hashes)
            complete = has_all and sum(each.answers for each in cases) < limit
            if complete or len(waiting) >= (LISTED if limit < DEEP_ENOUGH else RANKED):
                return Listing(list(dict.fromkeys([*_suggested(target, waiting), *entries])), complete)
            limit *= 4

    def _list_quickly(self, target: Target, busy: Collection[str]) -> Listing:
        """The newest answers. Those with the smallest margins have often been taught, and have many repeats."""
        cases = target.reviews.least_certain(self._source, LISTED, of_newest=True)
        entries, waiting, _ = self._entries(target, busy, cases, {})
        return Listing(list(dict.fromkeys([*_suggested(target, waiting), *entries])) if waiting else [], complete=False)

    def _entries(
        self, target: Target, busy: Collection[str], cases: list[DistinctCase], hashes: dict[str, int | None]
    ) -> tuple[list[Entry], list[Entry], bool]:
        """Return the entries of the cases until `LISTED` are free, those free ones, and whether no case was left.

        `hashes` has the hash of each item's inputs, or None if it cannot be reviewed. Those that it lacks are added.
        """
        by_inputs: dict[int, Entry] = {}
        waiting: list[Entry] = []
        for start in range(0, len(cases), LISTED):
            if len(waiting) >= LISTED:
                return list(by_inputs.values()), waiting, False
            batch, added = cases[start : start + LISTED], []
            new = [each for each in batch if each.item not in hashes]
            by_id = target.hashes(target.reviews.log.find([each.id for each in new]))
            hashes |= {each.item: by_id.get(each.id) for each in new}
            for each in batch:
                if (inputs := hashes[each.item]) is not None and inputs not in by_inputs:
                    by_inputs[inputs] = Entry(each.id, each.item, inputs)
                    added.append(by_inputs[inputs])
            waiting += _free(self._without_settled(target, Listing(added, complete=False)), busy)
        return list(by_inputs.values()), waiting, True

    def _without_settled(self, target: Target, listing: Listing) -> Listing:
        is_known = target.knows([each.inputs for each in listing.entries])
        return listing._replace(entries=list(compress(listing.entries, ~is_known)))


def _suggested(target: Target, entries: list[Entry]) -> list[Entry]:
    by_id = {each.id: each for each in entries[:CANDIDATES]}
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

    def _without_settled(self, target: Target, listing: Listing) -> Listing:
        checked = target.reviews.outcomes([each.id for each in listing.entries])
        return listing._replace(entries=[each for each in listing.entries if each.id not in checked])


class Audited(NamedTuple):
    """What an audit found. `identities` has the hash of the inputs and class of each instance, sorted."""

    entries: list[Entry]
    identities: Words
    version: int
    finished_at: float


class Suspects(Queue):
    """The instances that `audit` suspects, while they have the label that it saw and nobody has confirmed that.

    An audit trains the model five times. So it runs in the background, and meanwhile the last one's suspects come up.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._audited = Audited([], np.empty(0, np.uint64), version=0, finished_at=-math.inf)
        self._auditing: Future[None] | None = None

    def unsettled(self, target: Target, busy: Collection[str]) -> Listing:
        confirmed = target.reviews.marks("confirmed")
        entries, preparing = self.current(target, {*busy, *confirmed})
        return Listing([each for each in entries if each.item not in confirmed], not preparing, preparing)

    def current(self, target: Target, unwanted: Collection[str] = ()) -> tuple[list[Entry], bool]:
        """Return the suspects that still have their label, and whether to ask again for any that is not `unwanted`."""
        identities = np.sort(target.trained.classifier.learner.data.identities)
        with self._lock:
            if (self._auditing is None or self._auditing.done()) and self._needs_audit(target, identities):
                self._auditing = in_background(partial(self._audit, target, identities))
            elif self._auditing is not None and self._auditing.done():
                self._auditing = None
            auditing = self._auditing
        entries = self._still_in(identities)
        if auditing is None or any(each.item not in unwanted for each in entries):
            return entries, False
        if not wait([auditing], AUDIT_WAIT_SECONDS).done:
            return entries, True
        auditing.result()  # It raises the audit's error.
        return self._still_in(identities), False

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
            suggested=next((each.suggested for each in self._audited.entries if each.id == case_id), None),
        )

    def _still_in(self, identities: Words) -> list[Entry]:
        entries = self._audited.entries
        items = np.array([int(each.item, 16) for each in entries], np.uint64)
        return list(compress(entries, among(items, identities)))

    def _needs_audit(self, target: Target, identities: Words) -> bool:
        """Lessons and decisions on suspects repeat an audit only now and then."""
        audited = self._audited
        if audited.version != target.model.info.version and time.monotonic() - audited.finished_at > AUDIT_SECONDS:
            return True
        data = target.trained.classifier.learner.data
        is_new = data.rows.from_data & np.isin(data.identities, identities[~among(identities, audited.identities)])
        return not set(data.rows.keys[is_new].tolist()) <= {each.inputs for each in audited.entries}

    def _audit(self, target: Target, identities: Words) -> None:
        suspects = target.model.audit(top=LISTED + len(target.reviews.marks("confirmed"))).suspects
        inputs = dict(zip(target.rows.ids.tolist(), target.rows.keys.tolist(), strict=True))
        entries = [
            Entry(f"{inputs[each.id]:016x}{item}", item, inputs[each.id], label_text(each.suggested))
            for each, item in zip(suspects, items_of_suspects(target.trained.classifier, suspects), strict=True)
        ]
        distinct = list({each.id: each for each in entries}.values())
        self._audited = Audited(distinct, identities, target.model.info.version, time.monotonic())
