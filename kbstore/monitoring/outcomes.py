"""Recording what turned out to be true, and exporting the logged cases with it as labelled rows."""

import logging
import math
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..answer_log import outcomes as logged
from ..answer_log.log import AnswerLog
from ..answer_log.records import ID_PATTERN, key_prefix
from ..learners.answering.classifier import Classifier
from ..learners.columns.labels import respell_labels
from ..learners.columns.names import as_written, spellings
from ..learners.columns.schema import Schema, unlabelled
from ..learners.corrections.bans import Bans, Hits
from ..learners.support.errors import InputError, UsageError, counted, listing, suggest
from ..learners.support.json_values import Result
from ..learners.support.options import option
from ..learners.tables.column import Cells
from ..learners.tables.dates import spell_date
from ..learners.tables.table import Table
from ..learners.tables.typed import CellError, day_order_of, read_date
from ..learners.training.trained import Trained
from ..moments import iso_time, seconds_at
from ..readers import Data, Reading, read
from ..versions.refs import Ref

ID_COLUMNS = ("answer_id", "id")
"""What `classify` calls an answer's id, in a table and in JSON."""
MAX_LISTED = 10
_ID = re.compile(ID_PATTERN)
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d+)?")

logger = logging.getLogger("kbstore")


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


def record(
    log: AnswerLog,
    name: str,
    classifier: Classifier,
    data: Data,
    *,
    bans: Bans,
    label: str | None = None,
    time_column: str | None = None,
    since: float | None = None,
    reading: Reading,
) -> RecordedOutcomes:
    """Record each labelled row of `data` as an outcome of `name`. All rows are checked before any is written."""
    if since is not None and time_column is None:
        raise UsageError(
            f"To record only the outcomes since a time, name the column that has it with {option('time')}."
        )
    schema, now = classifier.schema, time.time()
    table = read(data, schema, keep=[*ID_COLUMNS, *filter(None, [label, time_column])], has_inputs=False, **reading)
    given_rows, outcomes, names = table.rows, list[logged.Outcome](), list[str]()
    banned: Hits = {}
    if table.rows:
        table = schema.with_label_column(table) if label is None and schema.label_in(table) else table
        label = _label_column(table, schema) if label is None else _column(table, label)
        if schema.multi_label and (empty := table.columns[label].tolist().count("")):
            logger.warning(
                f"An empty {label!r} counts as not known yet, in {counted(empty, 'row')}. Write [] where no label "
                "applies, or else the wrong labels of those cases are not counted, and the precision is too high."
            )
        table = table.take(np.flatnonzero(~unlabelled(table, label)))
    if table.rows and label is not None:
        labels = respell_labels(schema.label_cells(table.columns[label]), classifier.classes)
        _warn_of_unknown_classes(schema.class_counts(labels), classifier.classes)
        keys = _keys(table, schema)
        banned = bans.among_outcomes(keys, labels)
        names, subjects = _subjects(table, schema, keys.tolist())
        times = [None] * table.rows if time_column is None else _times(table, _column(table, time_column), now)
        outcomes = [logged.Outcome(*row, now) for row in zip(subjects, labels.tolist(), times, strict=True)]
    allowed = (row for row in range(len(outcomes)) if row not in banned)
    order = [row for row in allowed if since is None or outcomes[row].known_at >= since]
    order.sort(key=lambda row: outcomes[row].known_at)  # Of two outcomes for one answer, the later one counts.
    joined = logged.record(log, name, map(outcomes.__getitem__, order))
    unmatched = (names[row] for row, is_joined in zip(order, joined, strict=True) if not is_joined)
    expired_before = log.expired_before()
    return RecordedOutcomes(
        name=name,
        matched=sum(joined),
        unmatched=len(joined) - sum(joined),
        skipped=given_rows - len(joined) - len(banned),
        banned=len(banned),
        first_unmatched=list(islice(unmatched, MAX_LISTED)),
        expired_before=None if expired_before is None else iso_time(expired_before),
        since=None if since is None else iso_time(since),
    )


def labelled_rows(
    log: AnswerLog, ref: Ref, trained: Trained, since: float | None, until: float | None, latest: int | None = None
) -> Iterator[dict[str, str]]:
    """Yield the cases whose outcome became known in a span, in the columns and classes of `trained`.

    A name gives those of its tags too. A key's case comes once, however many references were asked about it.
    """
    logged.join_waiting(log, ref.name)
    schema, renamed = trained.classifier.schema, trained.renamed_classes()
    selection = logged.Selection(ref.name, str(ref) if ref.tag else None, ref.number)
    seen: set[tuple[str, ...]] = set()
    for when, case in logged.labelled_cases(log, selection, since or 0, math.inf if until is None else until, latest):
        row = dict.fromkeys(schema.role_columns.values(), "")  # The log has these columns only if they are inputs.
        if schema.weight is not None:
            row[schema.weight] = "1"
        if schema.time is not None and schema.time_kind == "date":
            row[schema.time] = spell_date(int(when))
        row |= {column: case.cells.get(column, "") for column in schema.kinds}
        row[schema.label] = schema.renamed(case.label, renamed)
        if schema.key is not None and case.key is not None:
            row[schema.key] = case.key
            if (identity := (case.key, case.label, *case.cells.values())) in seen:
                continue
            seen.add(identity)
        yield row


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


def _warn_of_unknown_classes(labels: Iterable[str], classes: list[str]) -> None:
    if unknown := sorted(set(labels).difference(classes)):
        logger.warning("Some outcomes name a class that the model does not have: %s.", listing(unknown))


def _keys(table: Table, schema: Schema) -> Cells:
    found = spellings(schema.key, table.columns) if schema.key is not None else []
    return as_written(table, found) if found else Cells.filled("", table.rows)


def _subjects(table: Table, schema: Schema, keys: list[str]) -> tuple[list[str], list[str]]:
    """Return each row's answer id or else its key: as the user wrote it, and as the log looks it up."""
    ids = _answer_ids(table, schema)
    names = [answer_id or key for answer_id, key in zip(ids, keys, strict=True)]
    if "" in names:
        needed = "'answer_id', since the model has no key" if schema.key is None else f"{schema.key!r} or 'answer_id'"
        raise InputError(f"{table.where(names.index(''))} does not say which answer it is for. It needs {needed}.")
    return names, [answer_id or key_prefix(key) for answer_id, key in zip(ids, keys, strict=True)]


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
