"""Logged answers: writing them, finding them, and holding them for one reviewer."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from .databases import database_at

Source = Literal["log", "upload"]
"""A row is an answer that was served, or a row of a file that was uploaded for review."""
Matches = Callable[[str, str | None, dict[str, str]], bool]
"""Given a logged answer's model name, key and cells, whether it is meant."""

ID_PATTERN = "^[0-9a-f]{32}$"
ROWS_A_STATEMENT = 500
_COLUMNS = "id, time, source, name, ref, version, item, content, best, answered, unseen, confidence, margin"
_SERVED_SINCE = "name = ? AND source = 'log' AND time >= ?"
_WAITING = "name = ? AND source = ? AND item NOT IN (SELECT item FROM kb_holds WHERE name = ? AND until > ?)"


@dataclass(frozen=True, slots=True)
class LoggedAnswer:
    """One answer, with the case as the model read it: its input columns alone, cleaned as the recipe says."""

    id: str
    time: float
    source: Source
    ref: str
    """What was asked for: a name, a tag or a version."""
    version: int
    key: str | None
    cells: dict[str, str]
    best: str
    """The first class, even where the model abstained."""
    answered: bool
    unseen: bool
    confidence: float
    margin: float
    """By how much the first class's confidence leads the second's."""

    @staticmethod
    def new_id() -> str:
        """An id that cannot be guessed. It begins with the time, so that the table's index grows at one end."""
        return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"

    @staticmethod
    def time_of(answer_id: str) -> float:
        """When an id was made. `answer_id` must match `ID_PATTERN`."""
        return int(answer_id[:12], 16) / 1000

    @property
    def name(self) -> str:
        return self.ref.partition("@")[0]

    @property
    def model(self) -> str:
        """The version that answered, as `intents@3`."""
        return f"{self.name}@{self.version}"

    @property
    def item(self) -> str:
        """What a reviewer holds. Equal cases share it, so that a case is reviewed once however often it was asked."""
        return hashlib.blake2b(json.dumps(self.cells, sort_keys=True).encode(), digest_size=12).hexdigest()

    def as_row(self) -> tuple[object, ...]:
        """Users' text is written as JSON, since PostgreSQL's text cannot hold a zero byte."""
        content = json.dumps([self.key, self.cells], ensure_ascii=False)
        where = self.id, self.time, self.source, self.name, self.ref, self.version
        outcome = int(self.answered), int(self.unseen), self.confidence, self.margin
        return *where, self.item, content, json.dumps(self.best), *outcome

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        answer_id, when, source, _, ref, version, _, content, best, answered, unseen, confidence, margin = row
        key, cells = json.loads(content)
        outcome = json.loads(best), bool(answered), bool(unseen), confidence, margin
        return cls(answer_id, when, source, ref, version, key, cells, *outcome)


class LoggedOutcome(NamedTuple):
    """A logged answer without its case."""

    time: float
    best: str
    answered: bool
    unseen: bool
    confidence: float
    version: int


class TrafficPeriod(NamedTuple):
    """The answers of an hour or a day: their number, and the means of what was logged."""

    start: float
    answers: int
    coverage: float
    unseen: float
    confidence: float


class AnswerLog:
    """The log at a path or a PostgreSQL URL. Every method raises `StoreError` if it cannot be reached."""

    def __init__(self, location: str, *, create: bool = True, other_urls: Sequence[str] = ()) -> None:
        self._database = database_at(location, create=create, other_urls=other_urls)
        self._execute = self._database.execute
        self.place = self._database.place
        """Where it is, with no password."""

    def close(self) -> None:
        self._database.close()

    def check(self) -> None:
        """Connect, creating the tables if need be."""
        self._execute("SELECT 1 FROM kb_answers LIMIT 1")

    def add(self, answers: Sequence[LoggedAnswer]) -> None:
        for start in range(0, len(answers), ROWS_A_STATEMENT):
            rows = [answer.as_row() for answer in answers[start : start + ROWS_A_STATEMENT]]
            places = ", ".join([_placeholders(rows[0])] * len(rows))
            values = [value for row in rows for value in row]
            self._execute(f"INSERT INTO kb_answers ({_COLUMNS}) VALUES {places} ON CONFLICT DO NOTHING", values)

    def find(self, ids: Sequence[str]) -> list[LoggedAnswer]:
        """Those of the answers that the log holds, in the order of `ids`."""
        if not ids:
            return []
        rows = self._execute(f"SELECT {_COLUMNS} FROM kb_answers WHERE id IN {_placeholders(ids)}", ids)
        found = {answer.id: answer for answer in map(LoggedAnswer.from_row, rows)}
        return [found[each] for each in ids if each in found]

    def newest(self, name: str, most: int) -> list[LoggedAnswer]:
        """A model's newest answers, newest first."""
        sql = f"SELECT {_COLUMNS} FROM kb_answers WHERE {_SERVED_SINCE} ORDER BY time DESC LIMIT ?"
        return list(map(LoggedAnswer.from_row, self._execute(sql, (name, 0, most))))

    def oldest(self, name: str, since: float, most: int) -> list[LoggedOutcome]:
        """The outcomes of a model's first answers after a time."""
        sql = f"SELECT {', '.join(LoggedOutcome._fields)} FROM kb_answers WHERE {_SERVED_SINCE} ORDER BY time LIMIT ?"
        rows = self._execute(sql, (name, since, most))
        classes = {best: json.loads(best) for best in {row[1] for row in rows}}
        return [LoggedOutcome(when, classes[best], *rest) for when, best, *rest in rows]

    def periods(self, name: str, seconds: int, count: int) -> list[TrafficPeriod]:
        """A model's answers in the last `count` periods, oldest first. Periods with no answer are left out."""
        since = (time.time() // seconds - count + 1) * seconds
        # PostgreSQL rounds where SQLite truncates, so the time is rounded first.
        number = f"CAST(ROUND(time - 0.5) AS BIGINT) / {seconds:d}"
        means = "AVG(answered), AVG(unseen), AVG(confidence)"
        sql = f"SELECT {number}, COUNT(*), {means} FROM kb_answers WHERE {_SERVED_SINCE} GROUP BY 1 ORDER BY 1"
        return [
            TrafficPeriod(n * seconds, size, *map(float, rest)) for n, size, *rest in self._execute(sql, (name, since))
        ]

    def waiting(self, name: str, source: Source, most: int) -> list[LoggedAnswer]:
        """The least certain cases that nobody holds, each once."""
        sql = f"SELECT {_COLUMNS} FROM kb_answers WHERE {_WAITING} ORDER BY margin LIMIT ?"
        answers = map(LoggedAnswer.from_row, self._execute(sql, (name, source, name, time.time(), most)))
        return list({answer.item: answer for answer in answers}.values())

    def count_waiting(self, name: str, source: Source, most: int) -> int:
        """How many cases nobody holds, counting no further than `most`."""
        sql = f"SELECT COUNT(*) FROM (SELECT DISTINCT item FROM kb_answers WHERE {_WAITING} LIMIT ?) AS items"
        return int(self._execute(sql, (name, source, name, time.time(), most))[0][0])

    def held(self, name: str) -> set[str]:
        """The items that are being reviewed, or were lately skipped or decided."""
        rows = self._execute("SELECT item FROM kb_holds WHERE name = ? AND until > ?", (name, time.time()))
        return {item for (item,) in rows}

    def hold(self, name: str, item: str, holder: str, seconds: float, *, replacing: str | None = None) -> bool:
        """Keep an item from other reviewers, unless another holds it than `holder` or `replacing`. Says if it did."""
        now = time.time()
        sql = """INSERT INTO kb_holds VALUES (?, ?, ?, ?) ON CONFLICT (name, item)
            DO UPDATE SET holder = excluded.holder, until = excluded.until
            WHERE kb_holds.until <= ? OR kb_holds.holder IN (?, ?) RETURNING item"""
        return bool(self._execute(sql, (name, item, holder, now + seconds, now, holder, replacing)))

    def release(self, name: str, holder: str) -> None:
        """Free all that `holder` holds."""
        self._execute("DELETE FROM kb_holds WHERE name = ? AND holder = ?", (name, holder))

    def discard_uploads(self, name: str) -> None:
        self._execute("DELETE FROM kb_answers WHERE name = ? AND source = 'upload'", (name,))

    def expire(self, days: float) -> None:
        """Delete what is older than `days`."""
        self._execute("DELETE FROM kb_answers WHERE time < ?", (time.time() - days * 86_400,))
        self._execute("DELETE FROM kb_holds WHERE until < ?", (time.time(),))

    def erase(self, matches: Matches, *, dry_run: bool = False) -> int:
        """Remove the matching rows, leaving none of their bytes, and return their number. `dry_run` only counts."""
        count, last = 0, ""
        page = "SELECT id, name, item, content FROM kb_answers WHERE id > ? ORDER BY id LIMIT ?"
        while rows := self._execute(page, (last, ROWS_A_STATEMENT)):
            last = rows[-1][0]
            found = {each: item for each, name, item, content in rows if matches(name, *json.loads(content))}
            count += len(found)
            if found and not dry_run:
                places = _placeholders(list(found))
                self._execute(f"DELETE FROM kb_holds WHERE item IN {places}", list(found.values()))
                self._execute(f"DELETE FROM kb_answers WHERE id IN {places}", list(found))
        if not dry_run:  # Also with no match: expired rows, or an erasure that failed, may have left bytes.
            self._database.scrub()
        return count


def _placeholders(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"
