"""What a reviewer's decision does, and undoing it. A reply may be lost, so each of these can be repeated safely."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import numpy as np
from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool

from ...learners.corrections.log import Correction
from ...learners.support.errors import KBError, NotFoundError
from ...learners.tables.column import Cells
from ...learners.tables.label_sets import Label, given_label
from ...store import Store
from ..bodies import Outcome, OutcomesBody
from ..review.cases import QueueName, ReviewCase, Target
from ..service import Service

SAVING_SECONDS = 60
"""How long a case stays locked if the server dies while it saves a decision."""


class Saved(NamedTuple):
    """The version in which a decision is live, if it corrected the model, and the corrections that Undo retracts."""

    model: str | None = None
    corrections: tuple[int, ...] = ()


class OpenCase:
    """A case that one request has locked. Where a method takes `again`, an earlier try may have been saved."""

    def __init__(self, service: Service, target: Target, case: ReviewCase, author: str) -> None:
        self._service, self._target, self._case, self._author = service, target, case, author
        self._reviews = target.reviews
        self.stays_held = True
        """Whether the page keeps the case afterwards. It does unless a decision was saved."""

    async def teach(self, label: Label, *, again: bool, overrule: bool = False) -> Saved:
        """Teach the case. Raises `KBError` if it was taught another class meanwhile, unless `overrule`."""
        target, case = self._target, self._case
        self._check_not_renamed(label)
        taught = np.flatnonzero((target.rows.keys == np.uint64(case.inputs)) & target.rows.taught)
        if len(taught):
            row = int(taught[-1])
            lesson, present = self._correction_of(int(target.rows.ids[row])), self._label_of(row)
            if present == self._stored(label):
                return self._done_before(lesson, again=again)
            if not overrule:
                await self._replace(lesson, present, again=again)
        change = await self._service.correct(target.ref, case.cells, case.key, label, self._author)
        return self._done(Saved(change["model"], tuple(change["corrections"])))

    async def relabel(self, label: Label, *, again: bool) -> Saved:
        """Give a suspect another label, or confirm the one that it has. Either way, it is not suspected again."""
        target, case, stored = self._target, self._case, self._stored(label)
        assert case.instance is not None
        assert case.label is not None
        self._check_not_renamed(label)
        item, saved = self._item_as(stored), Saved()
        if self._item_as(case.label) != case.item:  # It was relabelled after it was shown.
            correction = self._correction_of(case.instance)
            if case.label == stored:
                return self._done_before(correction, again=again)
            await self._replace(correction, case.label, again=again)
        if item != case.item:
            change = await self._service.change(Store.relabel, target.ref, case.instance, to=label, author=self._author)
            saved = Saved(change["model"], tuple(change["corrections"]))
            await run_in_threadpool(self._reviews.unmark, "confirmed", [case.item])
        await run_in_threadpool(self._reviews.mark, "confirmed", [item], self._author)
        return self._done(saved)

    def check(self, label: Label, *, again: bool) -> Saved:
        """Record the outcome of the answer. Raises `KBError` if another was recorded meanwhile."""
        present = self._reviews.outcomes([self._case.id]).get(self._case.id)
        if present not in (None, self._stored(label)) and not again:
            raise KBError(f"This answer got the outcome {present} meanwhile.")
        outcome = Outcome(id=self._case.id, label=label)
        self._service.record_outcomes(OutcomesBody(model=self._target.asked, outcomes=[outcome]))
        return self._done(Saved())

    def skip(self) -> Saved:
        self._reviews.mark("skipped", [self._case.item], self._author)
        return self._done(Saved())

    async def undo(self, queue: QueueName, corrections: list[int]) -> None:
        """Take back a decision or a skip. The case stays with this page."""
        case = self._case
        await self.retract(corrections)
        await run_in_threadpool(self._reviews.unmark, "skipped", [case.item])
        if queue == "spot":
            await run_in_threadpool(self._reviews.remove_outcome, case.id)
        elif case.label is not None:
            await run_in_threadpool(self._reviews.unmark, "confirmed", [case.item, self._item_as(case.label)])

    async def retract(self, corrections: list[int]) -> None:
        if corrections:
            with suppress(NotFoundError):  # An earlier try, or someone else, has retracted it.
                name, message = self._reviews.name, "undone in review"
                await self._service.change(Store.retract, name, corrections, author=self._author, message=message)

    async def _replace(self, correction: Correction | None, label: str, *, again: bool) -> None:
        """Retract what an earlier try saved. Raises `KBError` if the correction is not that."""
        if correction is None or not again or correction.author != self._author:
            by = f" by {correction.author}" if correction and correction.author else ""
            self.stays_held = False
            raise KBError(f"This case was labelled {label}{by} meanwhile.")
        await self.retract([correction.number])

    def _check_not_renamed(self, label: Label) -> None:
        """A page that was open during a renaming offers the old name, which would become a class again."""
        for name in self._target.schema.classes_of(self._stored(label)):
            if present := self._target.renamed_classes.get(name):
                raise KBError(f"The class {name} is now called {present}. Reload the page, and choose that.")

    def _done_before(self, correction: Correction | None, *, again: bool) -> Saved:
        is_ours = again and correction is not None and correction.author == self._author
        return self._done(Saved(self._target.model.info.model, (correction.number,) if correction and is_ours else ()))

    def _done(self, saved: Saved) -> Saved:
        self.stays_held = False
        return saved

    def _correction_of(self, instance: int) -> Correction | None:
        """The latest correction of an instance."""
        return next((each for each in reversed(list(self._target.trained.corrections)) if instance in each.ids), None)

    def _label_of(self, row: int) -> str:
        return self._target.rows.table.columns[self._target.schema.label][row]

    def _stored(self, label: Label) -> str:
        return self._target.schema.label_cell(given_label(label))

    def _item_as(self, stored: str) -> str:
        """The item that this suspect is when it has a given label."""
        target = self._target
        row = target.rows.where(target.rows.ids == self._case.instance)
        return target.items(row.with_labels(target.schema.label, Cells.filled(stored, 1)))[0]


@asynccontextmanager
async def opened(
    service: Service, asked: str, queue: QueueName, case_id: str, session: str, author: str
) -> AsyncIterator[OpenCase]:
    """Lock a case against every other request, on any server, and then read it as it is.

    Raises `KBError` if another reviewer holds it, and a 503 while an earlier request of this page has it locked.
    """
    desk, saving = service.review, f"{session} saving"

    def read() -> tuple[Target, ReviewCase]:
        target = desk.target(asked)
        return target, desk.queue(target, queue).case(target, case_id)

    def lock() -> None:
        if not reviews.hold(item, saving, taking_from=session, seconds=SAVING_SECONDS):
            if reviews.holders().get(item, saving) == saving:
                raise HTTPException(503, "The last request for this case is still being saved.")
            raise KBError("Another reviewer has this case now.")

    target, case = await run_in_threadpool(read)
    reviews, item, locked = target.reviews, case.item, None
    await run_in_threadpool(lock)
    try:
        yield (locked := OpenCase(service, *await run_in_threadpool(read), author))
    finally:
        if locked is not None and locked.stays_held:
            await run_in_threadpool(reviews.hold, item, session, taking_from=saving)
        else:
            await run_in_threadpool(reviews.release, saving, item)
