"""What the review queues read from the log, and the little that they store: holds, skips and confirmations.

Nothing here says that a case was taught. The queues read that from the model, so a rollback brings the case back.
"""

import time
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from .log import AnswerLog
from .records import LoggedAnswer, Source, label_from
from .tables import ANSWERS, HOLDS, MARKS, OUTCOMES, SKIP_SECONDS

MarkKind = Literal["skipped", "confirmed", "uploaded"]
HOLD_SECONDS = 600
LONGEST_HOLD_SECONDS = 3600
"""An earlier kb hid a reviewed case by holding it for a day or a year. Such a hold does not count."""


class Mark(NamedTuple):
    author: str
    time: float


class DistinctCase(NamedTuple):
    """The newest of a number of `answers` that have the same `item`."""

    id: str
    item: str
    answers: int


class Reviews:
    """One model's part of the review tables. Every method raises `StoreError` if the log cannot be used."""

    def __init__(self, log: AnswerLog, name: str) -> None:
        self.log, self.name = log, name

    def least_certain(self, source: Source, limit: int, *, of_newest: bool = False) -> list[DistinctCase]:
        """The distinct cases among `limit` answers, the least certain first.

        They are the answers with the smallest margins, or with `of_newest` the latest.
        """
        answers = sa.select(ANSWERS.c.id, ANSWERS.c.item, ANSWERS.c.margin).where(self._from(source))
        rows = answers.order_by(ANSWERS.c.time.desc() if of_newest else ANSWERS.c.margin).limit(limit).subquery()
        newest = sa.func.max(rows.c.id)
        query = sa.select(newest, rows.c.item, sa.func.count()).group_by(rows.c.item)
        return [DistinctCase(*row) for row in self.log.read(query.order_by(sa.func.min(rows.c.margin), newest))]

    def count(self, source: Source, limit: int | None = None) -> int:
        """How many answers there are, counting no further than `limit`."""
        rows = sa.select(ANSWERS.c.time).where(self._from(source)).limit(limit).subquery()
        return int(self.log.read(sa.select(sa.func.count()).select_from(rows))[0][0])

    def newest_time(self, source: Source) -> float | None:
        [(newest,)] = self.log.read(sa.select(sa.func.max(ANSWERS.c.time)).where(self._from(source)))
        return None if newest is None else float(newest)

    def sample(self, ref: str, share: float) -> list[str]:
        """Draw each answer that `ref` gave, and that has no outcome, with the probability `share`. Return their ids."""
        # SQLite's random() is a 64-bit integer, and PostgreSQL's is between 0 and 1.
        threshold = (2 * share - 1) * 2.0**63 if self.log.dialect == "sqlite" else share
        # The draw names only a column of the index that the order picks, so SQLite reads no row that it rejects.
        is_drawn = sa.func.random() + 0 * ANSWERS.c.time <= threshold
        has_outcome = sa.exists().where(OUTCOMES.c.answer_id == ANSWERS.c.id)
        conditions = self._from("log"), is_drawn, ANSWERS.c.ref == ref, ANSWERS.c.answered > 0, ~has_outcome
        return [row.id for row in self.log.read(sa.select(ANSWERS.c.id).where(*conditions).order_by(ANSWERS.c.time))]

    def outcomes(self, answer_ids: Collection[str]) -> dict[str, str]:
        """The outcome of each of these answers that has one."""
        rows = self.log.read(OUTCOMES.select().where(OUTCOMES.c.answer_id.in_(answer_ids)))
        return {row.answer_id: label_from(row.label) for row in rows}

    def remove_outcome(self, answer_id: str) -> None:
        self.log.write(OUTCOMES.delete().where(OUTCOMES.c.answer_id == answer_id))
        self.log.note_outcomes_changed()

    def holders(self) -> dict[str, str]:
        """Who holds each item that is being reviewed."""
        now = time.time()
        is_live = sa.and_(HOLDS.c.until > now, HOLDS.c.until <= now + LONGEST_HOLD_SECONDS)
        return {row.item: row.holder for row in self.log.read(HOLDS.select().where(HOLDS.c.name == self.name, is_live))}

    def hold(self, item: str, holder: str, *, taking_from: str, seconds: float = HOLD_SECONDS) -> bool:
        """Keep an item from other reviewers. Return False if anyone but `taking_from` holds it."""
        upsert = sa.text(
            """INSERT INTO kb_holds VALUES (:name, :item, :holder, :until)
            ON CONFLICT (name, item) DO UPDATE SET holder = excluded.holder, until = excluded.until
            WHERE kb_holds.until <= :now OR kb_holds.until > :latest OR kb_holds.holder = :taking_from"""
        )
        now = time.time()
        times = {"now": now, "until": now + seconds, "latest": now + LONGEST_HOLD_SECONDS}
        statement = upsert.bindparams(name=self.name, item=item, holder=holder, taking_from=taking_from, **times)
        return self.log.write(statement) > 0

    def release(self, holder: str, item: str | None = None) -> None:
        """Free one item that `holder` holds, or all of them."""
        statement = HOLDS.delete().where(HOLDS.c.name == self.name, HOLDS.c.holder == holder)
        self.log.write(statement if item is None else statement.where(HOLDS.c.item == item))

    def marks(self, kind: MarkKind) -> dict[str, Mark]:
        """The marks of one kind, by item. A skip lasts for `SKIP_SECONDS`."""
        since = time.time() - SKIP_SECONDS if kind == "skipped" else 0
        rows = self.log.read(MARKS.select().where(self._marked(kind), MARKS.c.time > since))
        return {row.item: Mark(row.author, row.time) for row in rows}

    def mark(self, kind: MarkKind, items: Collection[str], author: str) -> None:
        now = time.time()
        renew = "(name, kind, item) DO UPDATE SET author = excluded.author, time = excluded.time"
        self.log.insert(MARKS, [(self.name, kind, item, author, now) for item in items], on_conflict=renew)

    def unmark(self, kind: MarkKind, items: Collection[str]) -> None:
        self.log.write(MARKS.delete().where(self._marked(kind), MARKS.c.item.in_(items)))

    def add_uploads(self, rows: Sequence[LoggedAnswer], author: str) -> None:
        self.mark("uploaded", [row.id for row in rows], author)  # First, so that no row is ever without its owner.
        self.log.add(rows)

    def has_uploads(self, author: str) -> bool:
        """Whether `discard_uploads` would delete anything."""
        return bool(self.log.read(sa.select(ANSWERS.c.id).where(self._uploaded_by(author)).limit(1)))

    def discard_uploads(self, author: str) -> None:
        """Delete the rows that `author` uploaded, and those of an earlier kb, which recorded no owner."""
        self.log.write(
            ANSWERS.delete().where(self._uploaded_by(author)),
            MARKS.delete().where(self._marked("uploaded"), MARKS.c.author == author),
        )

    def _uploaded_by(self, author: str) -> sa.ColumnElement[bool]:
        is_anothers = sa.exists().where(
            self._marked("uploaded"), MARKS.c.item == ANSWERS.c.id, MARKS.c.author != author
        )
        return sa.and_(self._from("upload"), ~is_anothers)

    def _from(self, source: Source) -> sa.ColumnElement[bool]:
        return sa.and_(ANSWERS.c.name == self.name, ANSWERS.c.source == source)

    def _marked(self, kind: MarkKind) -> sa.ColumnElement[bool]:
        return sa.and_(MARKS.c.name == self.name, MARKS.c.kind == kind)
