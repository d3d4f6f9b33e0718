"""Making a model's schema from its training data."""

from dataclasses import dataclass

import numpy as np

from ..support.errors import InputError, UsageError
from ..support.hashing import mix
from ..support.options import option
from ..tables.cleaning import cleaning_steps
from ..tables.column import NumberCells
from ..tables.contacts import without_contacts
from ..tables.dates import clock_seconds_of
from ..tables.table import BARE, Kind, Table
from ..tables.typed import read_column, read_date
from ..tables.values import loosely
from .class_evidence import Classes
from .column import Column
from .date_parts import part_name, useful_parts
from .kinds import CODES, QUANTITIES, InferredKind, check_dates, check_stray_words, day_order, infer_kind
from .labels import check_labels, choose_label, near_duplicates
from .profile import FEW_NUMBERS, FEWEST_ID_ROWS, Profile
from .roles import ORDER_OPTIONS, Roles
from .schema import Schema
from .weights import require_weights

ORDERED = ("numeric", "date", "time")
FEWEST_CODED_COLUMNS = 4
MOST_COPIES = 5
"""If rows repeat more often than this on average, the repeats are taken to be real and not copies."""


@dataclass
class Inferred:
    """A schema, the rows to train on, and what the user should know about both."""

    schema: Schema
    table: Table
    """The rows that have a label, not yet aligned."""
    unlabelled: int
    """How many rows were left out for having no label."""
    notes: dict[str, str]
    """For every column, what was done with it and how to overrule that."""
    ignored: dict[str, str]
    """The columns that were left out, each with the reason."""
    undecided: list[str]
    """Columns of few whole numbers, which nobody declared: they could be nominal or numeric."""
    warnings: list[str]


def infer(table: Table, roles: Roles) -> Inferred:
    """Make the schema for a training table, from its cells and the user's `roles`.

    Raises `InputError` if the table cannot be trained on, and `UsageError` if the roles do not fit it.
    """
    if not table.rows or not table.columns:
        raise InputError(f"{table.source} has no rows to train on.")
    if BARE in table.columns:
        raise InputError(f"{table.source} holds texts with no labels. Give each row a text and a class column.")
    roles = roles.resolved(table)
    label = choose_label(table, roles)
    assert label is not None
    for role, name in roles.mentions():
        if name == label and role not in ("label", "nominal"):
            raise UsageError(
                f"{label!r} is the label column, so {option(role)} does not apply. Name another with {option('label')}."
            )
    labelled = Schema({}, label).labelled(table)
    return _Inference(labelled, roles, label).result(table.rows - labelled.rows)


class _Inference:
    """Infers the kinds of all the columns of one table, since some of them depend on each other."""

    def __init__(self, table: Table, roles: Roles, label: str) -> None:
        self.table, self.roles, self.label, self.clean = table, roles, label, cleaning_steps(roles.clean)
        self.key, self.group, self.time, self.weight = map(roles.one, ("key", "group", "time", "weight"))
        if self.weight:
            require_weights(table, self.weight)
        self.warnings = check_labels(table, label, chosen=roles.label is not None)
        self.deduplicated = _without_copies(table)
        cells = self.deduplicated.columns
        self.profiles = {name: Profile(name, cells[name]) for name in cells if name != label}
        repeating_key = self.key if self.key and self.profiles[self.key].repeats else None
        group = self.group or repeating_key
        self.classes = Classes(cells[label], cells[group] if group else None)
        self.left_out = dict.fromkeys(roles.named("ignore"), "ignored")
        self.inputs: dict[str, InferredKind] = {}
        for name in self.profiles:
            if name not in self.left_out:
                self._add_input(name)
        if not all(inferred.is_id for inferred in self.inputs.values()):
            self.group = self.group or self._find_group()
            for name in [name for name, inferred in self.inputs.items() if inferred.is_id]:
                self._leave_out(name, "an id")
        self.group = self.group or repeating_key

    def result(self, unlabelled: int) -> Inferred:
        undecided = self._undecided()
        schema = self._schema()
        for name, inferred in self.inputs.items():
            self.warnings += self._warnings(self.profiles[name], inferred, schema.columns[name].read_as)
        if "contacts" in schema.clean:
            self.warnings = list(map(without_contacts, self.warnings))
        notes = {name: self._note(name, schema) for name in self.table.columns}
        return Inferred(schema, self.table, unlabelled, notes, self.left_out, undecided, self.warnings)

    def _kind_of(self, name: str) -> InferredKind:
        return infer_kind(self.profiles[name], self.deduplicated, self.roles, self.classes)

    def _add_input(self, name: str) -> None:
        column, inferred = self.profiles[name], self._kind_of(name)
        wanted = inferred.source == "user" or "use" in self.roles[name].options
        if name in (self.key, self.group, self.weight) and not wanted:
            return
        self.inputs[name] = inferred
        bare_numbers = inferred.kind == "numeric" and not inferred.is_id and name not in self.table.decimal_marks
        if name in self.table.unused and not wanted and inferred.source != "earlier":
            self._leave_out(name, self.table.unused[name])
        elif bare_numbers and not wanted and "contacts" in self.clean and column.may_hold_contacts():
            self._leave_out(name, "it may hold phone or account numbers")
        elif not column.filled:
            self.warnings.append(f"The column {name!r} is empty throughout.")
            if inferred.source == "cells" or inferred.is_id:
                del self.inputs[name]
                self.left_out[name] = "empty"

    def _leave_out(self, name: str, why: str) -> None:
        kind = self.inputs.pop(name).kind
        self.left_out[name] = f"{why}; {option('date' if kind == 'time' else kind, name)} keeps it"

    def _find_group(self) -> str | None:
        """Return the id that repeats, if any. Rows that share their class and some measurement too have one."""
        inputs, candidates = [self.profiles[name] for name in self.inputs], []
        for column, inferred in zip(inputs, self.inputs.values(), strict=True):
            is_new = self.roles[column.name].previous != "group"
            has_records = inferred.may_be_group and any(map(column.determines, inputs))
            if has_records or (inferred.is_id and (column.repeats or not is_new)):
                candidates.append((is_new, not column.names_people(), -column.density, column.distinct, column.name))
        if not candidates:
            return None
        *_, group = min(candidates)
        self._leave_out(group, "an id that repeats, so its rows are held out together as a group")
        # Numbers that seemed codes may have predicted only the other rows of their own group.
        self.classes = Classes(self.deduplicated.columns[self.label], self.profiles[group].cells)
        self.inputs |= {name: self._kind_of(name) for name, each in self.inputs.items() if each.evidence == CODES}
        return group

    def _undecided(self) -> list[str]:
        """Return the columns of few whole numbers. Where all inputs count from 1, as in a survey, make them nominal."""
        free = [name for name, inferred in self.inputs.items() if inferred.source == "cells" and name != self.time]
        numbers = [self.profiles[name].whole_numbers for name in self.inputs if name != self.time]
        are_codes = all(each is not None and each[0] == 1 and each[-1] <= FEW_NUMBERS for each in numbers)
        if are_codes and len(numbers) >= FEWEST_CODED_COLUMNS:
            self.inputs |= dict.fromkeys(free, InferredKind("nominal", "codes, as in every column"))
            return free
        quantities = [name for name in free if self.inputs[name].evidence == QUANTITIES]
        return [name for name in quantities if 2 < self.profiles[name].distinct <= FEW_NUMBERS]

    def _schema(self) -> Schema:
        for role, name in self.roles.mentions():
            if role in ORDER_OPTIONS and (name not in self.inputs or self.inputs[name].kind not in ORDERED):
                raise UsageError(f"{option(role)} needs numbers or dates, but {name!r} holds neither.")
        time_kind, time_order = self._time_reading(self.time) if self.time else ("numeric", "")
        columns = {name: self._settings(name, inferred) for name, inferred in self.inputs.items()}
        if self.time in columns:
            self._decide_on_trend(self.time, columns)
        if not columns:
            raise InputError(f"{self.table.source} has no column to learn from besides the label {self.label!r}.")
        kept = {*columns, self.label, self.key, self.group, self.time, self.weight}
        return Schema(
            columns,
            self.label,
            layout=tuple(name if name in kept else "" for name in self.table.columns),
            key=self.key,
            group=self.group,
            time=self.time,
            time_kind=time_kind,
            time_order=time_order,
            weight=self.weight,
            clean=self.clean,
        )

    def _time_reading(self, name: str) -> tuple[Kind, str]:
        """Return the kind of the time column, and its order of day and month."""
        column, kind = self.profiles[name], self._kind_of(name).kind
        if not column.filled or (kind not in ORDERED and column.numbers is None):
            raise InputError(f"{option('time')} needs dates or numbers, but the column {name!r} holds neither.")
        order = day_order(column, self.deduplicated, self.roles) if kind == "date" else ""
        return kind if kind in ORDERED else "numeric", order

    def _decide_on_trend(self, name: str, columns: dict[str, Column]) -> None:
        """Keep only the time column's parts, such as its weekday: every future row is later than all training rows."""
        role, column = self.roles[name], columns[name]
        is_asked_for = role.trend or not role.options.keys().isdisjoint(("use", "numeric", *ORDER_OPTIONS))
        has_trend = is_asked_for or len(columns) == 1 or column.kind not in ORDERED
        columns[name] = column._replace(trend=has_trend)
        if not has_trend and not column.date_parts:
            del columns[name], self.inputs[name]
            self.left_out[name] = f"the time, whose trend does not carry over; {option('use', name)} keeps it"

    def _settings(self, name: str, inferred: InferredKind) -> Column:
        """Return the record by which the model will read an input column."""
        profile, column = self.profiles[name], Column(self.roles[name].options, inferred.kind)
        if inferred.kind == "numeric":
            mark, booleans = self.table.decimal_marks.get(name, ""), profile.booleans and ("0", "1")
            return column._replace(booleans=booleans, decimal_mark=mark, durations=profile.durations)
        if inferred.kind == "nominal" and (pair := profile.booleans):
            plain = loosely(pair[0]), loosely(pair[1])
            # These two pairs are spelled in several ways by the programs that write files, rather than by people.
            is_plain = inferred.source != "file" and plain in (("0", "1"), ("false", "true"))
            return column._replace(booleans=plain if is_plain else pair)
        if inferred.kind == "date":
            order = day_order(profile, self.deduplicated, self.roles)
            self.warnings += check_dates(profile, self.deduplicated, "date", order)
            cells = read_column(self.deduplicated, name, "date", lambda cell: read_date(cell, order, keep_zone=True))
            useful = useful_parts(clock_seconds_of(cells.values)[cells.codes])
            parts = tuple(part for part in useful if part_name(name, part) not in self.table.columns)
            return column._replace(date_order=order, date_parts=parts)
        return column

    def _warnings(self, column: Profile, inferred: InferredKind, now: str) -> list[str]:
        """Return the warnings about an input column, whose `Column.read_as` is `now`."""
        name, warnings = column.name, []
        before = self.roles[name].previous
        asked = inferred.source == "user" or "use" in self.roles[name].options
        if before not in (None, now, inferred.kind) and column.filled and not asked:
            warnings.append(f"The column {name!r} was read as {before}, but its cells no longer fit: it is now {now}.")
        if inferred.may_be_group and not self.group:
            warnings.append(
                f"Rows with the same {name!r} mostly share a class, so the estimate holds only for values that the "
                f"model has seen. If new cases bring new ones, as with customers, pass {option('group', name)}."
            )
        if inferred.kind == "time":
            warnings += check_dates(column, self.deduplicated, "time")
        if inferred.kind == "nominal" and inferred.source == "cells" and not inferred.is_id:
            warnings += check_stray_words(column, self.deduplicated)
        if inferred.kind == "nominal" and now != "boolean":
            warnings += near_duplicates(name, column.counts)
        return warnings

    def _note(self, name: str, schema: Schema) -> str:
        if name == self.label:
            return "the label" if self.roles.label else f"the label; {option('label')} names another"
        notes = [f"the {role}" for role in ("key", "group", "time", "weight") if role in self.roles[name].options]
        if name in self.left_out:
            notes.append(f"left out: {self.left_out[name]}")
        elif inferred := self.inputs.get(name):
            column = schema.columns[name]
            details = list(filter(None, [inferred.evidence, column.date_order]))
            if column.date_parts:
                details.append(f"{'only its' if column.trend is False else 'with'} {', '.join(column.date_parts)}")
            note = f"{inferred.kind} ({', '.join(details)})" if details else inferred.kind
            if column.trend is False:
                note += f"; {option('use', name)} adds its trend"
            elif inferred.source != "user":
                not_nominal = "text" if self.profiles[name].numbers is None else "numeric"
                note += f"; {option(not_nominal if inferred.kind == 'nominal' else 'nominal', name)} overrules"
            notes.append(note)
        return ", and ".join(notes)


def _without_copies(table: Table) -> Table:
    """Return each distinct row once, so that copied records do not make an id or a text look like a category."""
    row_hashes = np.zeros(table.rows, np.uint64)
    for cells in table.columns.values():
        codes = cells.per_row.view(np.uint64) if isinstance(cells, NumberCells) else cells.distinct_codes()
        row_hashes = mix(row_hashes + codes.astype(np.uint64))
    first = np.sort(np.unique(row_hashes, return_index=True)[1])
    copied = FEWEST_ID_ROWS <= len(first) < table.rows <= MOST_COPIES * len(first)
    return table.take(first) if copied else table
