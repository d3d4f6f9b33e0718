"""Joining outcomes to logged answers, and reading the two together. An outcome is the class that proved true."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from .log import AnswerLog, Traffic
from .records import LoggedCase, is_key_prefix, item_of, label_from, stored_label
from .tables import ANSWERS, INDEXED_KEY, KEY_PREFIX, OUTCOMES, WAITING

BATCH_ROWS = 100_000
CONFIDENCE_BINS = 10
_JSON_ELEMENTS = {"sqlite": "json_each(:listed)", "postgresql": "json_array_elements_text(CAST(:listed AS json))"}
"""The strings of a JSON array, as the column `value`. One parameter can then hold any number of them."""
_REPLACE_OUTCOME = (
    "(answer_id) DO UPDATE SET label = excluded.label, time = excluded.time WHERE kb_outcomes.label <> excluded.label"
)
"""An outcome that is recorded again keeps its time, so that a job may send all that it knows every night."""


class Outcome(NamedTuple):
    subject: str
    """An answer's id, or a key as `key_prefix` writes it."""
    label: str
    time: float | None
    """When it became known, if the user said."""
    recorded: float

    @property
    def known_at(self) -> float:
        return self.recorded if self.time is None else self.time


class Tally(NamedTuple):
    """A number of answers that are alike in all that `kb monitor` reports on."""

    period: int
    """The start of the period, in seconds since 1970."""
    version: int
    best: str
    outcome: str | None
    answered: bool
    overruled: str
    """As `LoggedAnswer.overruled`."""
    confidence_bin: int
    answers: int
    total_confidence: float


class _AnsweredBefore(NamedTuple):
    """An outcome with no time, for a key that was answered more than once."""

    previous_id: str
    latest_id: str
    label: str


class Joined(NamedTuple):
    matches: list[bool]
    """Whether each outcome has an answer."""
    repeats: int
    """How many answers got an undated outcome that the previous answer for their key has. It may be an old one."""


def record(log: AnswerLog, name: str, outcomes: Iterable[Outcome]) -> Joined:
    """Join each outcome to its answers, or let it wait for one.

    Where several are for one answer, the last counts.
    """
    joined: list[bool] = []
    remaining, all_repeats = iter(outcomes), 0
    while batch := list(islice(remaining, BATCH_ROWS)):
        # Those that wait for the same answers go first, or they would replace these newer ones when they are joined.
        listed = sa.text(f"subject IN (SELECT value FROM {_JSON_ELEMENTS[log.dialect]} AS listed)")
        same_subject = listed.bindparams(listed=json.dumps([outcome.subject for outcome in batch]))
        _join_waiting(log, name, same_subject)
        matches, repeats = _join(log, name, batch)
        unmatched = {_waiting_id(name, each): each for each, found in zip(batch, matches, strict=True) if not found}
        log.insert(
            WAITING,
            [(key, name, it.subject, stored_label(it.label), it.time, it.recorded) for key, it in unmatched.items()],
            on_conflict="(id) DO UPDATE SET label = excluded.label",
        )
        joined += matches
        all_repeats += repeats
    return Joined(joined, all_repeats)


def join_waiting(log: AnswerLog, name: str) -> None:
    """Join the waiting outcomes whose answers have arrived."""
    _join_waiting(log, name, sa.true())


def count_waiting(log: AnswerLog, name: str) -> int:
    return int(log.read(sa.select(sa.func.count()).where(WAITING.c.name == name))[0][0])


def has_more_than(log: AnswerLog, name: str, answers: int) -> bool:
    """Whether a model has more than this many answers. It counts no further."""
    query = sa.select(ANSWERS.c.time).where(Traffic(name).condition())
    return bool(log.read(query.offset(answers).limit(1)))


def first_time(log: AnswerLog, traffic: Traffic, since: float) -> float | None:
    """When the first of these answers after `since` was given. None if there is none."""
    query = sa.select(ANSWERS.c.time).where(traffic.condition(since))
    found = log.read(query.order_by(ANSWERS.c.time).limit(1))
    return float(found[0].time) if found else None


def tallies(log: AnswerLog, traffic: Traffic, since: float, period_seconds: int) -> list[Tally]:
    """Count the answers since a time. The database does the counting, so memory does not grow with the log."""
    groups: list[sa.ColumnElement[Any]] = [
        _floor(log, ANSWERS.c.time / period_seconds).label("period"),
        ANSWERS.c.version,
        ANSWERS.c.best,
        OUTCOMES.c.label,
        ANSWERS.c.answered,
        ANSWERS.c.overruled,
        _floor(log, ANSWERS.c.confidence * CONFIDENCE_BINS).label("confidence_bin"),
    ]
    query = (
        sa.select(*groups, sa.func.count(), sa.func.sum(ANSWERS.c.confidence))
        .outerjoin_from(ANSWERS, OUTCOMES, OUTCOMES.c.answer_id == ANSWERS.c.id)
        .where(traffic.condition(since))
        .group_by(*(group.name for group in groups))
    )
    read_label = cache(label_from)
    return [
        Tally(
            int(period) * period_seconds,
            version,
            read_label(best),
            outcome and read_label(outcome),
            bool(answered),
            overruled and read_label(overruled),
            min(int(confidence_bin), CONFIDENCE_BINS - 1),
            *sums,
        )
        for period, version, best, outcome, answered, overruled, confidence_bin, *sums in log.read(query)
    ]


def labelled_cases(
    log: AnswerLog, traffic: Traffic, since: float, until: float, latest: int | None = None
) -> Iterator[tuple[float, LoggedCase]]:
    """Yield the time and case of each answer whose outcome became known in a span, oldest first, with that label.

    With `latest`, only that many of the newest are read.
    """
    query = (
        sa.select(ANSWERS.c.time, ANSWERS.c.content, OUTCOMES.c.label)
        .join_from(ANSWERS, OUTCOMES, OUTCOMES.c.answer_id == ANSWERS.c.id)
        .where(traffic.condition(), OUTCOMES.c.time >= since, OUTCOMES.c.time < until)
    )
    if latest is None:
        rows = log.read(query.order_by(ANSWERS.c.time, ANSWERS.c.content))
    else:
        rows = log.read(query.order_by(ANSWERS.c.time.desc()).limit(latest))[::-1]
    read_label = cache(label_from)
    for when, content, label in rows:
        key, cells = json.loads(content)
        yield when, LoggedCase(traffic.name, key, cells, read_label(label))


def _join_waiting(log: AnswerLog, name: str, condition: sa.ColumnElement[bool] | sa.TextClause) -> None:
    if not log.read(sa.select(WAITING.c.id).where(WAITING.c.name == name).limit(1)):
        return
    rows = log.read(WAITING.select().where(WAITING.c.name == name, condition))
    waiting = [Outcome(row.subject, label_from(row.label), row.time, row.recorded) for row in rows]
    waiting.sort(key=attrgetter("recorded", "known_at"))
    for start in range(0, len(waiting), BATCH_ROWS):
        batch = waiting[start : start + BATCH_ROWS]
        matches = _join(log, name, batch, after_waiting=True).matches
        if done := [_waiting_id(name, each) for each, found in zip(batch, matches, strict=True) if found]:
            listed = sa.text(f"id IN (SELECT value FROM {_JSON_ELEMENTS[log.dialect]} AS listed)")
            log.write(WAITING.delete().where(listed.bindparams(listed=json.dumps(done))))


def _join(log: AnswerLog, name: str, outcomes: Sequence[Outcome], *, after_waiting: bool = False) -> Joined:
    """Store the outcomes that have an answer."""
    candidates = _candidates(log, name, {outcome.subject for outcome in outcomes})
    store_label, rows, joined = cache(stored_label), {}, []
    answered_before: list[_AnsweredBefore] = []
    for outcome in outcomes:
        answers, known_at = candidates.get(outcome.subject, ()), outcome.known_at
        if is_key_prefix(outcome.subject):
            chosen = {ref: answer_id for when, answer_id, ref in answers if when <= known_at}
            if not chosen and after_waiting and outcome.time is None:  # It came before its answer, so take the first.
                chosen = {ref: answer_id for _, answer_id, ref in reversed(answers)}
            elif outcome.time is None and len(answers) > len(chosen):
                previous = {ref: answer_id for _, answer_id, ref in answers if answer_id != chosen.get(ref)}
                answered_before += [
                    _AnsweredBefore(previous[ref], chosen[ref], store_label(outcome.label))
                    for ref in previous.keys() & chosen.keys()
                ]
        else:
            chosen = {ref: answer_id for _, answer_id, ref in answers}
        for answer_id in chosen.values():
            rows[answer_id] = (answer_id, name, store_label(outcome.label), known_at)
        joined.append(bool(chosen))
    repeats = _count_repeats(log, answered_before)
    log.insert(OUTCOMES, sorted(rows.values()), on_conflict=_REPLACE_OUTCOME)  # In key order, the index grows fastest.
    if rows:
        log.note_outcomes_changed()
    return Joined(joined, repeats)


def _count_repeats(log: AnswerLog, outcomes: Sequence[_AnsweredBefore]) -> int:
    """Count the outcomes that the previous answer already has. Only a time could tell whether they are news."""
    if not outcomes:
        return 0
    ids = [answer_id for each in outcomes for answer_id in (each.previous_id, each.latest_id)]
    listed = sa.text(f"answer_id IN (SELECT value FROM {_JSON_ELEMENTS[log.dialect]} AS listed)")
    query = sa.select(OUTCOMES.c.answer_id, OUTCOMES.c.label).where(listed.bindparams(listed=json.dumps(ids)))
    known = {row.answer_id: row.label for row in log.read(query)}
    return sum(known.get(each.previous_id) == each.label != known.get(each.latest_id) for each in outcomes)


def _candidates(log: AnswerLog, name: str, subjects: set[str]) -> dict[str, list[tuple[float, str, str]]]:
    """For each subject that has any, the time, id and reference of its answers, oldest first."""
    keys = set(filter(is_key_prefix, subjects))
    found: dict[str, list[tuple[float, str, str]]] = {}
    for wanted, subject, indexed in (
        (keys, KEY_PREFIX[log.dialect], INDEXED_KEY[log.dialect]),
        (subjects - keys, "id", "{}"),
    ):
        if not wanted:
            continue
        # The name and source are tested here, or a planner with no statistics would choose their index.
        query = sa.text(
            f"SELECT {subject}, time, id, ref, name, source FROM kb_answers WHERE {indexed.format(subject)} IN "
            f"(SELECT {indexed.format('value')} FROM {_JSON_ELEMENTS[log.dialect]} AS listed)"
        )
        rows = log.read(query.bindparams(listed=json.dumps(sorted(wanted))))
        for its_subject, when, answer_id, ref, its_name, source in rows:
            if its_name == name and source == "log":
                found.setdefault(its_subject, []).append((when, answer_id, ref))
    for answers in found.values():
        answers.sort()
    return found


def _waiting_id(name: str, outcome: Outcome) -> str:
    return item_of(f"{name} {outcome.time} {outcome.subject}")


def _floor(log: AnswerLog, number: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Round a positive number down. SQLite may lack `floor`, and its cast truncates."""
    return sa.cast(number, sa.Integer) if log.dialect == "sqlite" else sa.func.floor(number)
