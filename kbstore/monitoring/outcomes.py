"""Recording what turned out to be true, and exporting the logged cases with it as labelled rows."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from operator import attrgetter

import numpy as np

from ..answer_log import outcomes as logged
from ..answer_log import register_log
from ..answer_log.log import AnswerLog, Traffic
from ..answer_log.records import ID_PATTERN, LoggedCase, is_key_prefix, key_from, key_prefix
from ..learners.columns.labels import respell_labels
from ..learners.columns.names import as_written, spellings
from ..learners.columns.schema import Schema, unlabelled
from ..learners.corrections.bans import Bans
from ..learners.support.errors import InputError, UsageError, counted, listing, log_warnings, suggest
from ..learners.support.json_values import Result
from ..learners.support.options import option
from ..learners.tables.column import Cells
from ..learners.tables.dates import spell_date
from ..learners.tables.table import Table
from ..learners.tables.typed import CellError, day_order_of, read_date
from ..learners.tables.values import loosely
from ..learners.training.trained import Trained
from ..moments import Moment, iso_time, seconds_at
from ..readers import Data, Reading, read
from ..versions.refs import Ref
from ..versions.repository import Repository
from .logs import LogLocation, existing_log

ID_COLUMNS = ("answer_id", "id")
"""What `classify` calls an answer's id, in a table and in JSON."""
MAX_LISTED = 10
_ID = re.compile(ID_PATTERN)
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d+)?")


@dataclass(frozen=True)
class RecordedOutcomes(Result):
    """What became of each row that was given."""

    name: str
    matched: int
    """The rows that were joined to a logged answer."""
    unmatched: int
    """The rows that match no answer. They wait in the log for one."""
    skipped: int
    """The rows with no label yet, or from before `since`."""
    banned: int
    """The rows that were left out, since their key or label was erased."""
    first_unmatched: list[str]
    """The keys or ids of the first few of the unmatched rows."""
    expired_before: str | None
    """The time before which the log has deleted answers for their age, if it has."""
    since: str | None
    """The time before which rows were skipped, if one was given."""
    warnings: list[str]

    def lines(self) -> list[str]:
        """Return it as text for people."""
        lines = [f"Recorded {counted(self.matched, 'outcome')} of {self.name}."]
        if self.unmatched:
            more = ", ..." if self.unmatched > len(self.first_unmatched) else ""
            named = listing(self.first_unmatched, MAX_LISTED) + more
            lines.append(f"{counted(self.unmatched, 'outcome')} matched no answer, and will wait for one: {named}")
            if self.expired_before:
                lines.append(f"Answers from before {self.expired_before} have expired. --log-days keeps them longer.")
        if self.skipped:
            too_early = f", or from before {self.since}" if self.since else ""
            lines.append(f"Skipped {counted(self.skipped, 'row')} with no label{too_early}.")
        if self.banned:
            lines.append(f"Left out {counted(self.banned, 'row')} whose key or label was erased.")
        return lines


def read_and_record(
    repository: Repository,
    ref: Ref,
    data: Data,
    log_location: LogLocation,
    *,
    label: str | None,
    time_column: str | None,
    since: Moment | None,
    reading: Reading,
) -> RecordedOutcomes:
    """Open the log, read `data` and `record` it."""
    if since is not None and time_column is None:
        raise UsageError(
            f"To record only the outcomes since a time, name the column that has it with {option('time')}."
        )
    start, trained = None if since is None else seconds_at(since), repository.load(ref).trained
    with existing_log(repository, log_location) as log:
        register_log(repository, log.location)  # Waiting outcomes hold keys, so an erasure must reach them.
        keep = [*ID_COLUMNS, *filter(None, [label, time_column])]
        table = read(data, trained.classifier.schema, keep=keep, has_inputs=False, **reading)
        bans = repository.current_bans(ref.name)
        return record(log, ref.name, trained, table, bans=bans, label=label, time_column=time_column, since=start)


def record(
    log: AnswerLog,
    name: str,
    trained: Trained,
    table: Table,
    *,
    bans: Bans,
    time_column: str | None,
    label: str | None = None,
    since: float | None = None,
) -> RecordedOutcomes:
    """Record each labelled row of `table` as an outcome of `name`. All rows are checked before any is written."""
    outcomes, banned, warnings = _outcomes_in(table, trained, bans, label, time_column)
    outcomes = [each for each in outcomes if since is None or each.known_at >= since]
    outcomes.sort(key=attrgetter("known_at"))  # Of two outcomes for one answer, the later one counts.
    joined, repeats = logged.record(log, name, outcomes)
    if repeats:
        warnings.append(
            f"{counted(repeats, 'answer')} got the outcome that an earlier answer for the same key already has. "
            f"If those are old outcomes that were sent again, the live figures of {name} are now wrong. Where keys are "
            f"scored repeatedly, give each outcome's time with {option('time')}, or its answer_id."
        )
    log_warnings(warnings)
    expired_before = log.expired_before()
    unmatched = [each.subject for each, is_joined in zip(outcomes, joined, strict=True) if not is_joined]
    return RecordedOutcomes(
        name=name,
        matched=sum(joined),
        unmatched=len(unmatched),
        skipped=table.rows - len(outcomes) - banned,
        banned=banned,
        first_unmatched=[key_from(each) if is_key_prefix(each) else each for each in unmatched[:MAX_LISTED]],
        expired_before=None if expired_before is None else iso_time(expired_before),
        since=None if since is None else iso_time(since),
        warnings=warnings,
    )


def export(
    repository: Repository,
    ref: Ref,
    log_location: LogLocation,
    *,
    since: Moment | None,
    until: Moment | None,
    latest: int | None,
) -> list[dict[str, str]]:
    """Return the cases whose outcome became known in a span, in the columns of the current version.

    A name gives those of its tags too. Classes stay as they were recorded, since a training applies the renamings.
    """
    start, end = 0 if since is None else seconds_at(since), math.inf if until is None else seconds_at(until)
    traffic = Traffic(ref.name, str(ref) if ref.tag else None, ref.number)
    with existing_log(repository, log_location) as log:
        trained = repository.load(Ref(ref.name)).trained
        logged.join_waiting(log, ref.name)
        rows = list(_as_rows(logged.labelled_cases(log, traffic, start, end, latest), trained.classifier.schema))
    return _with_indicators(rows, trained)


def _outcomes_in(
    table: Table, trained: Trained, bans: Bans, label: str | None, time_column: str | None
) -> tuple[list[logged.Outcome], int, list[str]]:
    """Return the outcome of each row that has a label and is not banned, the number of banned rows, and warnings."""
    if not table.rows:
        return [], 0, []
    schema, now, warnings = trained.classifier.schema, time.time(), []
    if label is None and schema.label_in(table):
        table = schema.with_label_column(table)
    label = _label_column(table, schema) if label is None else _column(table, label)
    if schema.multi_label and (empty := table.columns[label].tolist().count("")):
        warnings.append(
            f"An empty {label!r} counts as not known yet, in {counted(empty, 'row')}. Write [] where no label "
            "applies, or else the wrong labels of those cases are not counted, and the precision is too high."
        )
    table = table.take(np.flatnonzero(~unlabelled(table, label)))
    if not table.rows:
        return [], 0, warnings
    known = [*trained.classifier.classes, *trained.renamed_classes()]
    labels = respell_labels(schema.label_cells(table.columns[label]), known)
    if unknown := sorted(set(schema.class_counts(labels)).difference(known)):
        warnings.append(f"Some outcomes name a class that the model does not have: {listing(unknown)}.")
    keys = _keys(table, schema)
    banned = bans.among_outcomes(keys, labels)
    subjects = _subjects(table, schema, keys.tolist())
    times = [None] * table.rows if time_column is None else _times(table, _column(table, time_column), now)
    rows = enumerate(zip(subjects, labels.tolist(), times, strict=True))
    outcomes = [logged.Outcome(*values, recorded=now) for row, values in rows if row not in banned]
    return outcomes, len(banned), warnings


def _as_rows(cases: Iterable[tuple[float, LoggedCase]], schema: Schema) -> Iterator[dict[str, str]]:
    """Yield logged cases as labelled rows. A key's case comes once, however many references were asked about it."""
    seen: set[tuple[str, ...]] = set()
    numeric, plain = set(schema.named("numeric")), cache(loosely)  # A query may spell 0.50 what a frame spells 0.5.
    for when, case in cases:
        row = dict.fromkeys(schema.role_columns.values(), "")  # The log has these columns only if they are inputs.
        if schema.weight is not None:
            row[schema.weight] = "1"
        if schema.time is not None and schema.time_kind == "date":
            row[schema.time] = spell_date(int(when))
        row |= {column: case.cells.get(column, "") for column in schema.kinds}
        row[schema.label] = case.label
        if schema.key is not None and case.key is not None:
            row[schema.key] = case.key
            cells = (plain(cell) if name in numeric else cell for name, cell in case.cells.items())
            if (identity := (case.key, case.label, *cells)) in seen:
                continue
            seen.add(identity)
        yield row


def _with_indicators(rows: list[dict[str, str]], trained: Trained) -> list[dict[str, str]]:
    """Write the labels as the 0/1 columns that the model was trained on, if it was, and if those can hold them all."""
    schema = trained.classifier.schema
    if not (columns := schema.label_columns[1:]):
        return rows
    column_of = {new: old for old, new in trained.renamed_classes().items() if old in columns}
    column_of |= {column: column for column in columns}
    ticked = [{column_of.get(label) for label in schema.classes_of(row[schema.label])} for row in rows]
    if any(None in each for each in ticked):
        return rows
    for row, each in zip(rows, ticked, strict=True):
        del row[schema.label]
        row |= {column: str(int(column in each)) for column in columns}
    return rows


def _column(table: Table, name: str) -> str:
    if not (found := spellings(name, table.columns)):
        raise InputError(f"{table.source} has no column {name!r}.{suggest(name, table.columns)}")
    return found[0]


def _label_column(table: Table, schema: Schema) -> str:
    if not (found := schema.label_in(table)):
        raise InputError(
            f"{table.source} has no label column {schema.label!r}. It has {listing(table.columns)}. "
            f"Name the one with the outcomes with {option('label')}."
        )
    if found[0] == "label" and {"confidence", "model"} <= table.columns.keys():
        raise InputError(
            f"The column 'label' of {table.source} seems to hold the model's own answers. "
            f"Name the column with the outcomes with {option('label')}."
        )
    return found[0]


def _keys(table: Table, schema: Schema) -> Cells:
    found = spellings(schema.key, table.columns) if schema.key is not None else []
    return as_written(table, found) if found else Cells.filled("", table.rows)


def _subjects(table: Table, schema: Schema, keys: list[str]) -> list[str]:
    """Return each row's `Outcome.subject`: its answer id, or else its key."""
    ids = _answer_ids(table, schema)
    subjects = [answer_id or (key and key_prefix(key)) for answer_id, key in zip(ids, keys, strict=True)]
    if "" in subjects:
        where = table.where(subjects.index(""))
        needed = "'answer_id', since the model has no key" if schema.key is None else f"{schema.key!r} or 'answer_id'"
        raise InputError(f"{where} does not say which answer it is for. It needs {needed}.")
    return subjects


def _answer_ids(table: Table, schema: Schema) -> list[str]:
    """A column called `id` is usually the user's own, so it counts only if it is no key and holds nothing but ids."""
    if found := spellings("answer_id", table.columns):
        cells = table.columns[found[0]]
        if wrong := [value for value in cells.occurring if value and not _ID.fullmatch(value)]:
            where = table.where(cells.first(min(wrong)))
            raise InputError(f"{where} has {min(wrong)!r} as its answer_id. An answer's id has 32 hexadecimal digits.")
        return cells.tolist()
    may_hold_ids = "id" in table.columns and not spellings("id", [schema.key or ""])
    if may_hold_ids and all(_ID.fullmatch(value) for value in table.columns["id"].occurring if value):
        return table.columns["id"].tolist()
    return [""] * table.rows


def _times(table: Table, column: str, now: float) -> list[float | None]:
    """Return when each outcome became known. A blank cell gives None."""
    cells = as_written(table, [column]).compact()
    seconds: list[float | None] = []
    day_order = None
    for value in cells.values:
        try:
            last = _last_moment(value)
            if last is None:
                day_order = day_order_of(cells) if day_order is None else day_order
                last = _last_moment(iso := read_date(value, day_order))
                if iso and last is None:
                    raise CellError("The calendar has no such day.")
        except CellError as error:
            raise error.at(table.where(cells.first(value)), value, column, "date") from None
        seconds.append(last if last is None else min(last, now))
    return list(map(seconds.__getitem__, cells.codes.tolist()))


def _last_moment(text: str) -> float | None:
    """Return the end of the day or second that an ISO or Unix time names, so that it covers the answers within it."""
    rest_of_second = 0 if "." in text else 0.999_999
    if _UNIX_TIME.fullmatch(text):
        return float(text) + rest_of_second
    if text[:4].isdigit():
        with suppress(UsageError):
            return seconds_at(text) + rest_of_second + (0 if ":" in text else 86_399)
    return None
