"""Making a model's schema from its training data."""

from dataclasses import dataclass, field, replace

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
from .kinds import CODES, InferredKind, check_dates, check_stray_words, day_order, infer_kind
from .labels import check_labels, choose_label, near_duplicates
from .profile import FEW_NUMBERS, FEWEST_ID_ROWS, Profile
from .roles import ORDER_OPTIONS, Roles
from .schema import Schema, require_weights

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
    unlabelled: int = 0
    """How many rows were left out for having no label."""
    notes: dict[str, str] = field(default_factory=dict)
    """For every column, what was done with it and how to overrule that."""
    ignored: dict[str, str] = field(default_factory=dict)
    """The columns that were left out, each with the reason."""
    undecided: list[str] = field(default_factory=list)
    """Columns of few whole numbers, which nobody declared: they could be nominal or numeric."""
    warnings: list[str] = field(default_factory=list)
    ids: dict[str, str] = field(default_factory=dict)
    """The columns that were left out for being ids, each as an `id` or as the `group`."""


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
        self.table, self.roles, self.label = table, roles, label
        self.key, self.group, self.time = roles.one("key"), roles.one("group"), roles.one("time")
        self.weight = roles.one("weight")
        if self.weight:
            require_weights(table, self.weight)
        self.warnings = check_labels(table, label, chosen=roles.label is not None)
        self.deduplicated = _without_copies(table)
        self.profiles = {
            name: Profile(name, cells) for name, cells in self.deduplicated.columns.items() if name != label
        }
        self.classes = self._classes(self.group or self._repeating_key())
        self.left_out: dict[str, str] = {}
        self.inputs: dict[str, InferredKind] = {}
        for column in self.profiles.values():
            self._infer_column(column)
        self._find_unnamed_group()
        self.ids = self._leave_out_ids()
        self._recheck_codes_within_groups()
        self.time_has_trend = self._leave_out_trend()
        if not self.inputs:
            raise InputError(f"{table.source} has no column to learn from besides the label {label!r}.")
        self.undecided = [name for name, inferred in self.inputs.items() if self._could_be_codes(name, inferred)]
        if self._is_table_of_codes():
            self.undecided = [name for name, inferred in self.inputs.items() if inferred.source == "cells"]
            self.inputs |= dict.fromkeys(self.undecided, InferredKind("nominal", "codes, as in every column"))

    def result(self, unlabelled: int) -> Inferred:
        schema = self._schema()
        for name, inferred in self.inputs.items():
            self.warnings += self._warnings(self.profiles[name], inferred, schema.columns[name].read_as)
        if "contacts" in schema.clean:
            self.warnings = list(map(without_contacts, self.warnings))
        notes = {name: self._note(name, schema) for name in self.table.columns}
        return Inferred(schema, self.table, unlabelled, notes, self.left_out, self.undecided, self.warnings, self.ids)

    def _infer_column(self, column: Profile) -> None:
        name, roles, table = column.name, self.roles, self.deduplicated
        if "ignore" in roles[name].options:
            self.left_out[name] = "ignored"
            return
        inferred = infer_kind(column, table, roles, self.classes)
        wanted = inferred.source == "user" or "use" in roles[name].options
        if name in (self.key, self.group, self.weight) and not wanted:
            return
        if name in table.unused and not wanted and inferred.source != "earlier":
            self.left_out[name] = f"{table.unused[name]}; {option(_option_for(inferred.kind), name)} keeps it"
            return
        bare_numbers = inferred.kind == "numeric" and not inferred.id_role and name not in table.decimal_marks
        if bare_numbers and not wanted and "contacts" in cleaning_steps(roles.clean) and column.may_hold_contacts():
            self.left_out[name] = f"it may hold phone or account numbers; {option('numeric', name)} keeps it"
            return
        if not column.filled:
            self.warnings.append(f"The column {name!r} is empty throughout.")
            if inferred.source == "cells" or inferred.id_role:
                self.left_out[name] = "empty"
                return
        if inferred.source == "cells" and inferred.kind == "nominal" and not inferred.id_role:
            self.warnings += check_stray_words(column, table)
        self.inputs[name] = inferred

    def _classes(self, group: str | None) -> Classes:
        columns = self.deduplicated.columns
        return Classes(columns[self.label], columns[group] if group else None)

    def _find_unnamed_group(self) -> None:
        """Where no group is known, look for a column whose rows are repeated records of one customer or the like.

        Such rows share their class and some measurement too. A column whose rows share only the class may as well be
        a product's code, so it stays an input, with a warning.
        """
        if self.group or self._repeating_key() or any(each.id_role == "group" for each in self.inputs.values()):
            return
        wanted = {*self.roles.named("use"), self.time, *self.table.decimal_marks}
        inputs = [self.profiles[name] for name in sorted(self.inputs)]
        suspects = [
            self.profiles[name]
            for name, each in sorted(self.inputs.items())
            if each.kind == "nominal" and each.source == "cells" and not each.id_role and name not in wanted
        ]
        suspects = [column for column in suspects if column.may_identify_records(self.classes)]
        if certain := [column for column in suspects if any(map(column.determines, inputs))]:
            name = max(certain, key=lambda column: (column.distinct, column.density)).name
            self.inputs[name] = replace(self.inputs[name], id_role="group")
            return
        self.warnings += [
            f"Rows with the same {column.name!r} mostly share a class, so the estimate holds only for values that the "
            f"model has seen. If new cases bring new ones, as with customers, pass {option('group', column.name)}."
            for column in suspects[:1]
        ]

    def _recheck_codes_within_groups(self) -> None:
        """Once the group is inferred, undo the codes that predicted only the other rows of their own group."""
        if self.group or "group" not in self.ids.values():
            return
        self.classes = self._classes(self._inferred_group())
        for name, inferred in self.inputs.items():
            if inferred.evidence == CODES and inferred.source == "cells":
                again = infer_kind(self.profiles[name], self.deduplicated, self.roles, self.classes)
                self.inputs[name] = replace(again, id_role=None)

    def _leave_out_ids(self) -> dict[str, str]:
        """Remove the id columns from `inputs`, unless no other column is left. Return each as `id` or `group`."""
        ids: dict[str, str] = {name: each.id_role for name, each in self.inputs.items() if each.id_role}
        if len(ids) == len(self.inputs):
            return {}
        repeating = [name for name, role in ids.items() if role == "group"]
        repeating.sort(key=lambda name: (self.roles[name].previous != "group", self.profiles[name].distinct, name))
        ids |= dict.fromkeys(repeating if self.group else repeating[1:], "id")
        for name, role in ids.items():
            what = "an id" if role == "id" else "an id that repeats, so its rows are held out together as a group"
            self.left_out[name] = f"{what}; {option(_option_for(self.inputs.pop(name).kind), name)} keeps it"
        return ids

    def _leave_out_trend(self) -> bool:
        """Return whether the time column's own value is an input. If not, only its parts, such as its weekday, stay.

        Every future row is later than all the training rows, so what a model makes of the trend does not carry over.
        """
        name = self.time
        if name is None or name not in self.inputs:
            return False
        role, kind = self.roles[name], self.inputs[name].kind
        is_asked_for = role.trend or not role.options.keys().isdisjoint(("use", "numeric", *ORDER_OPTIONS))
        if is_asked_for or len(self.inputs) == 1 or kind not in ORDERED:
            return True
        if kind != "date" or not self._date_parts(name, day_order(self.profiles[name], self.deduplicated, self.roles)):
            del self.inputs[name]
            self.left_out[name] = f"the time, whose trend does not carry over; {option('use', name)} keeps it"
        return False

    def _could_be_codes(self, name: str, inferred: InferredKind) -> bool:
        column = self.profiles[name]
        whole = inferred.source == "cells" and inferred.kind == "numeric" and column.whole_numbers is not None
        formatted = name in self.table.decimal_marks
        return whole and not formatted and 2 < column.distinct <= FEW_NUMBERS and name != self.time

    def _is_table_of_codes(self) -> bool:
        """Whether every input numbers a few categories from 1, as coded questionnaires and benchmark tables do."""
        numbers = [self.profiles[name].whole_numbers for name in self.inputs]
        coded = all(each is not None and each[0] == 1 and each[-1] <= FEW_NUMBERS for each in numbers)
        return coded and len(numbers) >= FEWEST_CODED_COLUMNS

    def _schema(self) -> Schema:
        for role, name in self.roles.mentions():
            if role in ORDER_OPTIONS and (name not in self.inputs or self.inputs[name].kind not in ORDERED):
                raise UsageError(f"{option(role)} needs numbers or dates, but {name!r} holds neither.")
        time_kind, time_order = self._time_kind(), ""
        columns = {name: self._settings(name, inferred) for name, inferred in self.inputs.items()}
        if self.time and time_kind == "date":
            time_order = day_order(self.profiles[self.time], self.deduplicated, self.roles)
        group = self.group or self._inferred_group()
        kept = {*columns, self.label, self.key, group, self.time, self.weight}
        return Schema(
            columns,
            self.label,
            layout=tuple(name if name in kept else "" for name in self.table.columns),
            key=self.key,
            group=group,
            time=self.time,
            time_kind=time_kind,
            time_order=time_order,
            weight=self.weight,
            clean=cleaning_steps(self.roles.clean),
        )

    def _settings(self, name: str, inferred: InferredKind) -> Column:
        """Return the record by which the model will read an input column."""
        column = Column(self.roles[name].options, inferred.kind, booleans=self._booleans(name, inferred))
        if name == self.time:
            column = column._replace(trend=self.time_has_trend)
        if inferred.kind == "numeric":
            mark = self.table.decimal_marks.get(name, "")
            return column._replace(decimal_mark=mark, durations=self.profiles[name].durations)
        if inferred.kind == "date":
            order = day_order(self.profiles[name], self.deduplicated, self.roles)
            return column._replace(date_order=order, date_parts=self._date_parts(name, order))
        return column

    def _inferred_group(self) -> str | None:
        """Return the column that was inferred as the group id, or else the user's key if its values repeat."""
        for name, role in self.ids.items():
            if role == "group":
                return name
        return self._repeating_key()

    def _repeating_key(self) -> str | None:
        key = self.profiles.get(self.key or "")
        return key.name if key and FEW_NUMBERS < key.distinct < 0.95 * key.filled else None

    def _time_kind(self) -> Kind:
        if (name := self.time) is None:
            return "numeric"
        column = self.profiles[name]
        kind = infer_kind(column, self.deduplicated, self.roles, self.classes).kind
        if not column.filled or (kind not in ORDERED and column.numbers is None):
            raise InputError(f"{option('time')} needs dates or numbers, but the column {name!r} holds neither.")
        return kind if kind in ORDERED else "numeric"

    def _booleans(self, name: str, inferred: InferredKind) -> tuple[str, str] | None:
        pair = self.profiles[name].booleans
        if pair is None or inferred.kind not in ("nominal", "numeric"):
            return None
        if inferred.kind == "numeric":
            return "0", "1"
        plain = loosely(pair[0]), loosely(pair[1])
        # These two pairs are spelled in several ways by the programs that write files, rather than by people.
        return plain if inferred.source != "file" and plain in (("0", "1"), ("false", "true")) else pair

    def _date_parts(self, name: str, order: str) -> tuple[str, ...]:
        self.warnings += check_dates(self.profiles[name], self.deduplicated, "date", order)
        cells = read_column(self.deduplicated, name, "date", lambda cell: read_date(cell, order, keep_zone=True))
        parts = useful_parts(clock_seconds_of(cells.values)[cells.codes])
        return tuple(part for part in parts if part_name(name, part) not in self.table.columns)

    def _warnings(self, column: Profile, inferred: InferredKind, now: str) -> list[str]:
        """Return the warnings about an input column, whose `Column.read_as` is `now`."""
        name, warnings = column.name, []
        before = self.roles[name].previous
        asked = inferred.source == "user" or "use" in self.roles[name].options
        if before not in (None, now, inferred.kind) and column.filled and not asked:
            warnings.append(f"The column {name!r} was read as {before}, but its cells no longer fit: it is now {now}.")
        if inferred.kind == "time":
            warnings += check_dates(column, self.deduplicated, "time")
        if inferred.kind == "nominal" and now != "boolean":
            warnings += near_duplicates(name, column.counts)
        return warnings

    def _note(self, name: str, schema: Schema) -> str:
        if name == self.label:
            return "the label" if self.roles.label else f"the label; {option('label')} names another"
        uses = {"the key": schema.key, "the group": self.group, "the time": schema.time, "the weight": schema.weight}
        notes = [use for use, column in uses.items() if column == name]
        if name in self.left_out:
            notes.append(f"left out: {self.left_out[name]}")
        elif inferred := self.inputs.get(name):
            details = list(filter(None, [inferred.evidence, schema.columns[name].date_order]))
            if schema.columns[name].durations:
                details.append("in seconds")
            if parts := schema.columns[name].date_parts:
                only = "only its" if schema.columns[name].trend is False else "with"
                details.append(f"{only} {', '.join(parts)}")
            note = f"{inferred.kind} ({', '.join(details)})" if details else inferred.kind
            if schema.columns[name].trend is False:
                note += f"; {option('use', name)} adds its trend"
            elif inferred.source != "user":
                note += f"; {option(self._alternative(name, inferred), name)} overrules"
            notes.append(note)
        return ", and ".join(notes)

    def _alternative(self, name: str, inferred: InferredKind) -> str:
        if inferred.kind != "nominal":
            return "nominal"
        return "text" if self.profiles[name].numbers is None else "numeric"


def _option_for(kind: Kind) -> str:
    return "date" if kind == "time" else kind


def _without_copies(table: Table) -> Table:
    """Return each distinct row once, so that copied records do not make an id or a text look like a category."""
    row_hashes = np.zeros(table.rows, np.uint64)
    for cells in table.columns.values():
        codes = cells.per_row.view(np.uint64) if isinstance(cells, NumberCells) else cells.distinct_codes()
        row_hashes = mix(row_hashes + codes.astype(np.uint64))
    first = np.sort(np.unique(row_hashes, return_index=True)[1])
    copied = FEWEST_ID_ROWS <= len(first) < table.rows <= MOST_COPIES * len(first)
    return table.take(first) if copied else table
