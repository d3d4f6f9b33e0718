"""Writing answers to the log, finding them, and expiring and erasing them."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa

from ..databases.connections import Database, DatabaseError, PostgreSQL, SQLite
from ..databases.urls import PostgreSQLURL
from ..learners.support.errors import StoreError, UsageError
from .records import (
    AnswerSummary,
    LoggedAnswer,
    LoggedCase,
    Matches,
    Source,
    TrafficPeriod,
    is_key_prefix,
    key_from,
    label_from,
)
from .tables import ANSWERS, HOLDS, MARKS, OUTCOMES, SETTINGS, SKIP_SECONDS, TABLES, WAITING

ERASE_BATCH_ROWS = 2000


class Traffic(NamedTuple):
    """The answers that a model served: those asked of one `ref`, or given by one `version`, or else all."""

    name: str
    ref: str | None = None
    version: int | None = None

    def condition(self, since: float = 0) -> sa.ColumnElement[bool]:
        conditions = [ANSWERS.c.name == self.name, ANSWERS.c.source == "log", ANSWERS.c.time >= since]
        if self.ref is not None:
            conditions.append(ANSWERS.c.ref == self.ref)
        if self.version is not None:
            conditions.append(ANSWERS.c.version == self.version)
        return sa.and_(*conditions)


class AnswerLog:
    """The log at a path or a PostgreSQL URL. Every method raises `StoreError` if it is unreachable, full or damaged.

    A missing file is made only if `create`. A URL with no password borrows that of one of `other_urls` which has the
    same account.
    """

    def __init__(self, location: str, *, create: bool = True, other_urls: Sequence[str] = ()) -> None:
        self._database = _database_at(location, create=create, other_urls=other_urls)
        self.location = self._database.location
        """The absolute path, or the URL without its password."""
        self.dialect = self._database.dialect
        self.given_location = self.location if self.dialect == "sqlite" else location
        """What another process can open it by. It may hold a password."""

    def close(self) -> None:
        self._database.close()

    def check(self) -> None:
        """Connect, creating the tables if need be."""
        self.read(sa.select(ANSWERS.c.id).limit(1))

    def add(self, answers: Sequence[LoggedAnswer]) -> None:
        self.add_rows([answer.as_row() for answer in answers])

    def add_rows(self, rows: Sequence[Sequence[object]]) -> None:
        """Add answers, each as the values of a `Row`."""
        self.insert(ANSWERS, rows)

    def newest_times(self) -> dict[str, float | None]:
        """For each model in the log, when it last answered. That costs two steps in the index for each model."""
        query = sa.text(
            """WITH RECURSIVE names (name) AS (
                SELECT min(name) FROM kb_answers
                UNION ALL
                SELECT (SELECT min(name) FROM kb_answers WHERE name > names.name) FROM names WHERE name IS NOT NULL
            )
            SELECT name, (SELECT max(time) FROM kb_answers WHERE name = names.name AND source = 'log')
            FROM names WHERE name IS NOT NULL"""
        )
        return dict(map(tuple, self.read(query)))

    def refs(self, name: str, since: float = 0) -> list[str]:
        """The references to a model that were asked since a time: its name, tags and versions."""
        return sorted(
            row.ref for row in self.read(sa.select(ANSWERS.c.ref).distinct().where(Traffic(name).condition(since)))
        )

    def find(self, ids: Sequence[str]) -> list[LoggedAnswer]:
        """The answers with these ids, in that order. An id that the log lacks is left out."""
        if not ids:
            return []
        found = {answer.id: answer for answer in self._answers(ANSWERS.select().where(ANSWERS.c.id.in_(ids)))}
        return [found[answer_id] for answer_id in ids if answer_id in found]

    def newest(self, name: str, limit: int, *, ref: str | None = None) -> list[LoggedAnswer]:
        """A model's newest answers, newest first. With `ref`, only those that were asked of that reference."""
        query = ANSWERS.select().where(Traffic(name, ref).condition())
        return self._answers(query.order_by(ANSWERS.c.time.desc()).limit(limit))

    def oldest(self, name: str, since: float, limit: int, *, ref: str | None = None) -> list[AnswerSummary]:
        """A model's first answers after a time, without their cases."""
        columns = [ANSWERS.c[field] for field in AnswerSummary._fields]
        rows = self.read(
            sa.select(*columns).where(Traffic(name, ref).condition(since)).order_by(ANSWERS.c.time).limit(limit)
        )
        classes = {best: label_from(best) for best in {row.best for row in rows}}
        return [AnswerSummary(when, classes[best], bool(given), *rest) for when, best, given, *rest in rows]

    def periods(self, name: str, seconds: int, count: int) -> list[TrafficPeriod]:
        """A model's answers in the last `count` periods, oldest first. Periods with no answer are left out."""
        since = (time.time() // seconds - count + 1) * seconds
        # A cast rounds on PostgreSQL and truncates on SQLite, so the time is rounded down first.
        whole_seconds = sa.cast(sa.func.round(ANSWERS.c.time - 0.5), sa.BigInteger)
        period = (whole_seconds // seconds).label("period")
        means = [sa.func.avg(each) for each in (ANSWERS.c.answered, ANSWERS.c.unseen, ANSWERS.c.confidence)]
        query = sa.select(period, sa.func.count(), *means).where(Traffic(name).condition(since))
        rows = self.read(query.group_by("period").order_by("period"))
        return [TrafficPeriod(number * seconds, answers, *map(float, rest)) for number, answers, *rest in rows]

    def days(self) -> float | None:
        """How long answers are kept. None if the log does not say, and then none expire."""
        return self._setting("days")

    def keep_for(self, days: float) -> None:
        self._set("days", days)

    def expired_before(self) -> float | None:
        """The time before which answers have been deleted for their age. None if none has been."""
        return self._setting("expired_before")

    def outcomes_changed(self) -> float | None:
        """When outcomes were last joined to answers."""
        return self._setting("outcomes_changed")

    def note_outcomes_changed(self) -> None:
        self._set("outcomes_changed", time.time())

    def expire(self) -> None:
        """Delete the holds and skips that have run out, and the answers and outcomes older than the log's days."""
        now = time.time()
        self.write(
            HOLDS.delete().where(HOLDS.c.until < now),
            MARKS.delete().where(MARKS.c.kind == "skipped", MARKS.c.time < now - SKIP_SECONDS),
        )
        if (days := self.days()) is None:
            return
        cutoff = max(now - days * 86_400, 0)
        self.write(
            WAITING.delete().where(WAITING.c.recorded < cutoff),
            MARKS.delete().where(MARKS.c.kind == "uploaded", MARKS.c.time < cutoff),
        )
        is_old = sa.and_(
            ANSWERS.c.name.in_(list(self.newest_times())),
            ANSWERS.c.source.in_(get_args(Source)),
            ANSWERS.c.time < cutoff,
        )
        old_outcomes = OUTCOMES.delete().where(OUTCOMES.c.answer_id.in_(sa.select(ANSWERS.c.id).where(is_old)))
        if self.write(old_outcomes, ANSWERS.delete().where(is_old)):
            self._set("expired_before", cutoff)

    def erase(self, matches: Matches, *, dry_run: bool = False) -> int:
        """Delete the matching answers and outcomes. `dry_run` only counts. Their bytes stay until `vacuum`.

        Returns the number of answers and waiting outcomes. An answer's outcome goes with it.
        """
        self._erase_labels(matches, dry_run=dry_run)
        return self._erase_answers(matches, dry_run=dry_run) + self._erase_waiting(matches, dry_run=dry_run)

    def remove(self, ids: Sequence[str]) -> None:
        """Delete these answers and their outcomes. Their bytes stay until `vacuum`."""
        for start in range(0, len(ids), ERASE_BATCH_ROWS):
            batch = ids[start : start + ERASE_BATCH_ROWS]
            self.write(
                OUTCOMES.delete().where(OUTCOMES.c.answer_id.in_(batch)),
                ANSWERS.delete().where(ANSWERS.c.id.in_(batch)),
            )

    def remove_model(self, name: str) -> None:
        """Delete a model's answers, uploads, outcomes and review marks. Their bytes stay until `vacuum`."""
        self.write(*(each.delete().where(each.c.name == name) for each in (HOLDS, MARKS, OUTCOMES, WAITING, ANSWERS)))
        self.note_outcomes_changed()

    def _erase_labels(self, matches: Matches, *, dry_run: bool) -> None:
        rows = [] if dry_run else self.read(sa.select(OUTCOMES.c.name, OUTCOMES.c.label).distinct())
        cases = [LoggedCase(row.name, None, {}, label_from(row.label)) for row in rows]
        for row in compress(rows, matches(cases) if cases else ()):
            self.write(OUTCOMES.delete().where(OUTCOMES.c.name == row.name, OUTCOMES.c.label == row.label))

    def _erase_waiting(self, matches: Matches, *, dry_run: bool) -> int:
        count = 0
        for rows in self._batches(WAITING.select()):
            keys = [key_from(row.subject) if is_key_prefix(row.subject) else None for row in rows]
            cases = [LoggedCase(row.name, key, {}, label_from(row.label)) for row, key in zip(rows, keys, strict=True)]
            found = [row.id for row in compress(rows, matches(cases))]
            count += len(found)
            if found and not dry_run:
                self.write(WAITING.delete().where(WAITING.c.id.in_(found)))
        return count

    def _erase_answers(self, matches: Matches, *, dry_run: bool) -> int:
        count = 0
        for rows in self._batches(
            sa.select(ANSWERS.c.id, ANSWERS.c.name, ANSWERS.c.item, ANSWERS.c.content, ANSWERS.c.best)
        ):
            cases = []
            for row in rows:
                key, cells = json.loads(row.content)
                cases.append(LoggedCase(row.name, key, cells, label_from(row.best)))
            found = list(compress(rows, matches(cases)))
            count += len(found)
            if found and not dry_run:
                ids, items = [row.id for row in found], [row.item for row in found]
                self.write(
                    HOLDS.delete().where(HOLDS.c.item.in_(items)),
                    MARKS.delete().where(MARKS.c.item.in_(ids + items)),
                )
                self.remove(ids)
        return count

    def _batches(self, query: sa.Select[Any]) -> Iterator[Sequence[Any]]:
        """Yield the rows of a query in order of their `id`, a transaction for each batch."""
        id_column, last_id = query.selected_columns.id, ""
        while rows := self.read(query.where(id_column > last_id).order_by(id_column).limit(ERASE_BATCH_ROWS)):
            yield rows
            last_id = rows[-1].id

    def vacuum(self) -> list[str]:
        """Leave no bytes of deleted rows in the database. Return a sentence on each thing that remains."""
        try:
            return self._database.vacuum()
        except DatabaseError as error:
            return [f"{error}. So it keeps deleted rows in its files."]

    def insert(self, table: sa.Table, rows: Sequence[Sequence[object]], on_conflict: str = "DO NOTHING") -> None:
        with _as_store_error():
            self._database.insert_many(table, rows, on_conflict)

    def read(self, query: sa.Executable) -> Sequence[Any]:
        with _as_store_error(), self._database.transaction() as connection:
            return connection.execute(query).all()

    def write(self, *statements: sa.Executable) -> int:
        """Run the statements in one transaction, and return how many rows they changed."""
        with _as_store_error(), self._database.transaction(write=True) as connection:
            return sum(connection.execute(statement).rowcount for statement in statements)

    def _answers(self, query: sa.Executable) -> list[LoggedAnswer]:
        return [LoggedAnswer.from_row(row) for row in self.read(query)]

    def _setting(self, setting: str) -> float | None:
        rows = self.read(sa.select(SETTINGS.c.value).where(SETTINGS.c.setting == setting))
        return float(rows[0].value) if rows else None

    def _set(self, setting: str, value: float) -> None:
        self.insert(SETTINGS, [(setting, value)], on_conflict="(setting) DO UPDATE SET value = excluded.value")


def check_days(days: float | None) -> float | None:
    """Return how long a user wants answers kept. Raises `UsageError` unless that is None or positive."""
    if days is not None and not days > 0:
        raise UsageError(f"The log must be kept for more than 0 days, not {days:g}.")
    return days


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise StoreError(str(error)) from error


def _database_at(location: str, *, create: bool, other_urls: Sequence[str]) -> Database:
    if "://" not in location and "password=" not in location:
        path = Path(location).resolve()
        return SQLite(path, f"The answer log {path}", tables=TABLES, create=create)
    url = PostgreSQLURL.parse(location)
    if url is None:
        raise UsageError(
            "The answer log is a file's path, or a URL of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "Write any @ / ? & % or space within a part as %XX."
        )
    for other in map(PostgreSQLURL.parse, other_urls):
        if other is not None and other.account == url.account and "password" in other.settings:
            url = replace(url, settings={"password": other.settings["password"]} | url.settings)
    return PostgreSQL(url, f"The answer log {url.without_secrets}", tables=TABLES)
