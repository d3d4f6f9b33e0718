"""Making a model's schema from its training data."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..support.errors import InputError, UsageError
from ..support.options import option
from ..tables.cleaning import cleaning_steps
from ..tables.column import NumberCells
from ..tables.contacts import without_contacts
from ..tables.dates import seconds_of
from ..tables.table import BARE, Kind, Table
from ..tables.typed import read_column, read_date
from ..tables.values import loosely
from .date_parts import part_name, useful_parts
from .kinds import Verdict, check_dates, check_stray_words, day_order, judge
from .labels import check_labels, choose_label, near_duplicates
from .profile import FEW_NUMBERS, FEWEST_ID_ROWS, Profile
from .roles import Roles
from .row_hashes import mix
from .schema import Schema

ORDERED = ("numeric", "date", "time")
FEWEST_CODED_COLUMNS = 4
MOST_COPIES = 5
"""Where rows repeat more often than this on average, they are taken to recur by nature."""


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
    """The verdicts on all the columns of one table, some of which depend on each other."""

    def __init__(self, table: Table, roles: Roles, label: str) -> None:
        self.table, self.roles, self.label = table, roles, label
        self.warnings = check_labels(table, label, chosen=roles.label is not None)
        self.evidence = _without_copies(table)
        self.columns = {name: Profile(name, cells) for name, cells in self.evidence.columns.items() if name != label}
        self.left_out: dict[str, str] = {}
        self.verdicts: dict[str, Verdict] = {}
        for column in self.columns.values():
            self._judge(column)
        self._find_unnamed_group()
        self.ids = self._leave_out_ids()
        if not self.verdicts:
            raise InputError(f"{table.source} has no column to learn from besides the label {label!r}.")
        self.undecided = [name for name, verdict in self.verdicts.items() if self._could_be_codes(name, verdict)]
        if self._is_table_of_codes():
            self.undecided = [name for name, verdict in self.verdicts.items() if verdict.source == "cells"]
            self.verdicts |= dict.fromkeys(self.undecided, Verdict("nominal", "codes, as in every column"))

    def result(self, unlabelled: int) -> Inferred:
        schema = self._schema()
        settled = schema.settled
        for name, verdict in self.verdicts.items():
            self.warnings += self._warnings(self.columns[name], verdict, settled[name])
        if "contacts" in schema.clean:
            self.warnings = list(map(without_contacts, self.warnings))
        notes = {name: self._note(name, schema) for name in self.table.columns}
        return Inferred(schema, self.table, unlabelled, notes, self.left_out, self.undecided, self.warnings)

    def _judge(self, column: Profile) -> None:
        name, roles, table = column.name, self.roles, self.evidence
        if name in roles.ignore:
            self.left_out[name] = "ignored"
            return
        verdict = judge(column, table, roles, table.columns[self.label])
        wanted = verdict.source == "user" or name in roles.use
        if name in (roles.key, roles.group) and not wanted:
            return
        if name in table.unused and not wanted and verdict.source != "earlier":
            self.left_out[name] = f"{table.unused[name]}; {option(_option_for(verdict.kind), name)} keeps it"
            return
        bare_numbers = verdict.kind == "numeric" and not verdict.id_role and name not in table.decimal_marks
        if bare_numbers and not wanted and "contacts" in cleaning_steps(roles.clean) and column.may_hold_contacts():
            self.left_out[name] = f"it may hold phone or account numbers; {option('numeric', name)} keeps it"
            return
        if not column.filled:
            self.warnings.append(f"The column {name!r} is empty throughout.")
            if verdict.source == "cells" or verdict.id_role:
                self.left_out[name] = "empty"
                return
        if verdict.source == "cells" and verdict.kind == "nominal":
            self.warnings += check_stray_words(column, table)
        self.verdicts[name] = verdict

    def _find_unnamed_group(self) -> None:
        """Where no column is known to be the group, mark the one that acts most like a repeating id, if any does.

        Only one is marked, since whatever else is constant for a customer acts like the customer's id.
        """
        roles, labels = self.roles, self.evidence.columns[self.label]
        if roles.group or self._repeating_key() or any(each.id_role == "group" for each in self.verdicts.values()):
            return
        wanted = {*roles.use, roles.time, *self.table.decimal_marks}
        strengths = {
            name: self.columns[name].clustering(labels)
            for name, verdict in self.verdicts.items()
            if verdict.source == "cells" and verdict.kind in ("numeric", "nominal") and name not in wanted
        }
        if any(strengths.values()):
            name = max(sorted(strengths), key=lambda name: (strengths[name], self.columns[name].density))
            self.verdicts[name] = replace(self.verdicts[name], id_role="group")

    def _leave_out_ids(self) -> dict[str, str]:
        """Take the ids out of `verdicts`, unless they are all that there is to learn from. One may be the group."""
        ids: dict[str, str] = {name: each.id_role for name, each in self.verdicts.items() if each.id_role}
        if len(ids) == len(self.verdicts):
            return {}
        repeating = [name for name, role in ids.items() if role == "group"]
        repeating.sort(key=lambda name: (self.roles.settled.get(name) != "group", self.columns[name].distinct, name))
        ids |= dict.fromkeys(repeating if self.roles.group else repeating[1:], "id")
        for name, role in ids.items():
            what = "an id" if role == "id" else "an id that repeats, so its rows are held out together as a group"
            self.left_out[name] = f"{what}; {option(_option_for(self.verdicts.pop(name).kind), name)} keeps it"
        return ids

    def _could_be_codes(self, name: str, verdict: Verdict) -> bool:
        column = self.columns[name]
        whole = verdict.source == "cells" and verdict.kind == "numeric" and column.whole_numbers is not None
        formatted = name in self.table.decimal_marks
        return whole and not formatted and 2 < column.distinct <= FEW_NUMBERS and name != self.roles.time

    def _is_table_of_codes(self) -> bool:
        """Whether every input numbers a few categories from 1, as coded questionnaires and benchmark tables do."""
        numbers = [self.columns[name].whole_numbers for name in self.verdicts]
        coded = all(each is not None and each[0] == 1 and each[-1] <= FEW_NUMBERS for each in numbers)
        return coded and len(numbers) >= FEWEST_CODED_COLUMNS

    def _schema(self) -> Schema:
        roles, table = self.roles, self.table
        kinds = {name: verdict.kind for name, verdict in self.verdicts.items()}
        for name in roles.monotone:
            if kinds.get(name) not in ORDERED:
                raise UsageError(f"{option('monotone')} needs numbers or dates, but {name!r} holds neither.")
        time_kind = self._time_kind()
        dates = [name for name, kind in (kinds | {roles.time or "": time_kind}).items() if kind == "date"]
        day_orders = {name: order for name in dates if (order := day_order(self.columns[name], self.evidence, roles))}
        booleans = {name: pair for name, verdict in self.verdicts.items() if (pair := self._booleans(name, verdict))}
        marks = {name: mark for name, mark in table.decimal_marks.items() if mark and kinds.get(name) == "numeric"}
        group = roles.group or self._noticed_group()
        kept = {*kinds, self.label, roles.key, group, roles.time}
        return Schema(
            kinds,
            self.label,
            layout=tuple(name if name in kept else "" for name in table.columns),
            key=roles.key,
            group=group,
            time=roles.time,
            time_kind=time_kind,
            monotone=dict(roles.monotone),
            day_orders=day_orders,
            date_parts={name: self._date_parts(name, day_orders.get(name, "")) for name in dates if name in kinds},
            booleans=booleans,
            decimal_marks=marks,
            ids=self.ids,
            clean=cleaning_steps(roles.clean),
        )

    def _noticed_group(self) -> str | None:
        """Return the id that repeats. The user's key is one if several rows have the same."""
        for name, role in self.ids.items():
            if role == "group":
                return name
        return self._repeating_key()

    def _repeating_key(self) -> str | None:
        key = self.columns.get(self.roles.key or "")
        return key.name if key and FEW_NUMBERS < key.distinct < 0.95 * key.filled else None

    def _time_kind(self) -> Kind:
        if (name := self.roles.time) is None:
            return "numeric"
        column = self.columns[name]
        kind = judge(column, self.evidence, self.roles, self.evidence.columns[self.label]).kind
        if not column.filled or (kind not in ORDERED and column.numbers is None):
            raise InputError(f"{option('time')} needs dates or numbers, but the column {name!r} holds neither.")
        return kind if kind in ORDERED else "numeric"

    def _booleans(self, name: str, verdict: Verdict) -> tuple[str, str] | None:
        pair = self.columns[name].booleans
        if pair is None or verdict.kind not in ("nominal", "numeric"):
            return None
        if verdict.kind == "numeric":
            return "0", "1"
        plain = loosely(pair[0]), loosely(pair[1])
        # These two pairs are spelled in several ways by the programs that write files, rather than by people.
        return plain if verdict.source != "file" and plain in (("0", "1"), ("false", "true")) else pair

    def _date_parts(self, name: str, order: str) -> tuple[str, ...]:
        self.warnings += check_dates(self.columns[name], self.evidence, "date", order)
        cells = read_column(self.evidence, name, "date", lambda cell: read_date(cell, order))
        parts = useful_parts(seconds_of(cells.values, "date")[cells.codes])
        return tuple(part for part in parts if part_name(name, part) not in self.table.columns)

    def _warnings(self, column: Profile, verdict: Verdict, now: str) -> list[str]:
        """Return the warnings about an input column, which `Schema.settled` takes for `now`."""
        name, warnings = column.name, []
        before = self.roles.settled.get(name)
        asked = verdict.source == "user" or name in self.roles.use
        if before not in (None, now, verdict.kind) and column.filled and not asked:
            warnings.append(f"The column {name!r} was read as {before}, but its cells no longer fit: it is now {now}.")
        if verdict.kind == "time":
            warnings += check_dates(column, self.evidence, "time")
        if verdict.kind == "nominal" and now != "boolean":
            warnings += near_duplicates(name, column.counts)
        return warnings

    def _note(self, name: str, schema: Schema) -> str:
        if name == self.label:
            return "the label" if self.roles.label else f"the label; {option('label')} names another"
        uses = {"the key": schema.key, "the group": self.roles.group, "the time": schema.time}
        notes = [use for use, column in uses.items() if column == name]
        if name in self.left_out:
            notes.append(f"left out: {self.left_out[name]}")
        elif verdict := self.verdicts.get(name):
            details = list(filter(None, [verdict.evidence, schema.day_orders.get(name)]))
            if parts := schema.date_parts.get(name):
                details.append(f"with {', '.join(parts)}")
            note = f"{verdict.kind} ({', '.join(details)})" if details else verdict.kind
            if verdict.source != "user":
                note += f"; {option(self._alternative(name, verdict), name)} overrules"
            notes.append(note)
        return ", and ".join(notes)

    def _alternative(self, name: str, verdict: Verdict) -> str:
        if verdict.kind != "nominal":
            return "nominal"
        return "text" if self.columns[name].numbers is None else "numeric"


def _option_for(kind: Kind) -> str:
    return "date" if kind == "time" else kind


def _without_copies(table: Table) -> Table:
    """Return each distinct row once, so that copied records do not make an id or a text look like a category."""
    keys = np.zeros(table.rows, np.uint64)
    for cells in table.columns.values():
        words = cells.per_row.view(np.uint64) if isinstance(cells, NumberCells) else cells.distinct_codes()
        keys = mix(keys + words.astype(np.uint64))
    first = np.sort(np.unique(keys, return_index=True)[1])
    copied = FEWEST_ID_ROWS <= len(first) < table.rows <= MOST_COPIES * len(first)
    return table.take(first) if copied else table
