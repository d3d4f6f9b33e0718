"""Bringing a version's corrections and ids to new training data, so that a nightly training undoes none of them."""

from dataclasses import dataclass

import numpy as np

from ..answering.classifier import Classifier
from ..columns.names import spellings
from ..columns.schema import KEY, Schema
from ..encoding.dataset import Rows
from ..encoding.features import Features
from ..encoding.same_case import EMPTY, HashedRows, occurrence, pair_up
from ..language.analyser import Names
from ..support.arrays import Flags, Ints, Words
from ..support.errors import InputError
from ..tables.column import Cells
from ..tables.table import Table
from .log import Correction, Corrections
from .replay import Replay, in_teaching_order, instances_with_lessons, replaced, with_row_hashes_resolved


@dataclass(frozen=True)
class Reapplied:
    """New data after the corrections of the version before."""

    instances: Rows
    """What to train on."""
    data: Rows
    """The data's rows that are not forgotten, relabelled, and with those that a lesson replaces."""
    originals: Rows
    log: Corrections
    """Its `originals` are still those of the version before."""
    replay: Replay
    """Of all the rows of the data."""
    lost_lessons: list[int]
    """The ids of the lessons that have no cell in the new columns."""

    def log_for(self, old: Schema, fitted: Schema, names: Names | None) -> Corrections:
        """Return the new version's log. Fitting may have changed the kinds of the `old` schema, or added deep forms."""
        rows = self.originals
        if len(rows.ids):
            rows = rows if old.kinds == fitted.kinds else convert_rows(rows, old, fitted)
            rows = rows._replace(table=fitted.analyse(rows.table, names))
        return self.log.with_originals(rows, fitted.label)


def reapply(earlier: Classifier, log: Corrections, data: HashedRows, erased: Flags, next_id: int) -> Reapplied:
    """Apply the `log` of an `earlier` version to the rows of `data` that are not `erased`. New ids start at `next_id`.

    Raises `InputError` if a lesson does not fit the new columns.
    """
    schema = data.schema
    corrections = with_row_hashes_resolved(list(log), log.forgotten_rows, data)
    replay = Replay(data, corrections, search={each.uid for each in corrections})
    kept = ~erased & ~replay.gone
    given = Rows.of(schema, data.table)
    rows = given.with_labels(schema.label, replay.labels)
    if not kept.all():
        given, rows = given.where(kept), rows.where(kept)

    old = earlier.base.rows()
    if log.originals is not None:
        old = Rows.concat([old, log.replaced_rows(old)])
    ids = stable_ids(rows, schema, old.where(old.from_data), earlier.schema, next_id)
    given, rows = given._replace(ids=ids), rows._replace(ids=ids)
    id_at = np.zeros(len(kept), np.int64)
    id_at[kept] = ids
    old_lessons = old.where(~old.from_data)
    lesson_ids = set(old_lessons.ids.tolist())
    corrections = [_with_new_ids(each, id_at, replay, lesson_ids) for each in corrections]

    instances, originals, lost = rows, given.where(replay.relabelled[kept]), []
    if lesson_ids:
        lessons = _converted_lessons(in_teaching_order(old_lessons, corrections), earlier.schema, schema, rows)
        lost = sorted(lesson_ids.difference(lessons.ids.tolist()))
        outdated = _provisional_examples_in_data(schema, rows, lessons, log)
        corrections = [each for each in corrections if not (each.provisional and outdated.issuperset(each.ids))]
        lessons = lessons.where(~np.isin(lessons.ids, list(outdated)))
        everything = Rows.concat([rows, lessons])
        is_replaced = replaced(schema, everything, log)
        in_data, in_lessons = np.split(is_replaced, [len(ids)])
        instances = everything.where(~is_replaced)
        original_lessons = _original_lessons(log, earlier.schema, schema, lessons, in_lessons)
        originals = Rows.concat([given.where(replay.relabelled[kept] | in_data), original_lessons])
    new_log = log if corrections == list(log) else log.rewritten(corrections)
    return Reapplied(instances, rows, originals, new_log, replay, lost)


def _with_new_ids(correction: Correction, id_at: Ints, replay: Replay, lesson_ids: set[int]) -> Correction:
    """Make a relabelling name the rows that it now applies to. `id_at` has each row's id, or 0 if it is left out."""
    if correction.action != "relabel":
        return correction
    found = [id_ for id_ in id_at[replay.found[correction.uid]].tolist() if id_]
    ids = (*(id_ for id_ in correction.ids if id_ in lesson_ids), *found)
    return correction._replace(ids=ids) if found and ids != correction.ids else correction


def _converted_lessons(lessons: Rows, old: Schema, new: Schema, data: Rows) -> Rows:
    try:
        return convert_rows(lessons, old, new, Features(new, data.table))
    except InputError as error:
        raise InputError(f"{error} Forget that example, or keep the column's kind.") from None


def _provisional_examples_in_data(schema: Schema, data: Rows, lessons: Rows, log: Corrections) -> set[int]:
    """Return the ids of the provisional examples whose case the data now has. They are dropped for good."""
    if not lessons.provisional.any():
        return set()
    rows = Rows.concat([data, lessons.where(lessons.provisional)])
    instances = instances_with_lessons(schema, rows, log)
    same_instance = (instances != EMPTY) & np.isin(instances, instances[rows.from_data])
    return set(rows.ids[rows.provisional & (same_instance | np.isin(rows.keys, data.keys))].tolist())


def _original_lessons(log: Corrections, old: Schema, new: Schema, lessons: Rows, is_replaced: Flags) -> Rows:
    """Return the replaced and the relabelled ones of `lessons`, as they were taught."""
    if log.originals is not None:
        originals = log.originals.rows()
        if (stored := np.isin(originals.ids, lessons.ids)).any():
            others = lessons.where(is_replaced & ~np.isin(lessons.ids, originals.ids))
            return Rows.concat([convert_rows(originals.where(stored), old, new), others])
    return lessons.where(is_replaced)


def stable_ids(rows: Rows, schema: Schema, old: Rows, old_schema: Schema, next_id: int) -> Ints:
    """Give each row the id that it had among the `old` ones, by its key or else its cells, or one from `next_id`."""
    ours, theirs = HashedRows(schema, rows.table), HashedRows(old_schema, old.table)
    shared = [name for name in ours.inputs if theirs.has(name)]
    comparisons: list[tuple[Words, Words]] = []
    if shared:
        our_labels, their_labels = rows.table.columns[schema.label], old.table.columns[old_schema.label]
        comparisons.append((ours.over(shared) + our_labels.hashes(), theirs.over(shared) + their_labels.hashes()))
    if schema.key and old_schema.key:
        # Rows with no key must not pair up for that alone.
        our_keys, their_keys = ours.column(KEY), np.where(theirs.column(KEY) == EMPTY, 1, theirs.column(KEY))
        comparisons.insert(0, (our_keys, their_keys))
        if shared and occurrence(our_keys).any():
            comparisons.insert(0, (ours.over([KEY, *shared]), theirs.over([KEY, *shared])))
    match = np.full(len(rows.ids), -1)
    for these, those in comparisons:
        unmatched, unused = np.flatnonzero(match < 0), np.setdiff1d(np.arange(len(old.ids)), match)
        found = pair_up(these[unmatched], those[unused])
        match[unmatched[found >= 0]] = unused[found[found >= 0]]
    ids: Ints = next_id - 1 + np.cumsum(match < 0)
    ids[match >= 0] = old.ids[match[match >= 0]]
    return ids


def convert_rows(rows: Rows, old: Schema, new: Schema, vocabulary: Features | None = None) -> Rows:
    """Put stored rows under other columns and kinds, and leave out any that have no cell left.

    With a `vocabulary`, values and classes take its spellings. Raises `InputError` if a cell does not fit its new kind.
    """
    columns = {name: rows.table.columns[name] for name in old.kinds if spellings(name, new.kinds)}
    columns |= {
        name: rows.table.columns[name]
        for name, given in old.role_columns.items()
        if spellings(given, [new.role_columns.get(name, "")])
    }
    if new.key and not old.key and (was_input := spellings(new.key, old.kinds)):
        columns[KEY] = rows.table.columns[was_input[0]]
    blank = Cells.filled("", rows.table.rows)
    columns |= {name: blank for name in new.kinds if not spellings(name, columns)}
    columns[new.label] = rows.table.columns[old.label]
    table = Table(columns, rows.table.rows, "A taught example", lambda row: f"#{rows.ids[row]}", absent="")
    table = new.align(table, labelled=True)
    if vocabulary is not None:
        table = vocabulary.respell(table, label=new.label)
    converted = Rows.of(new, table)._replace(ids=rows.ids, taught=rows.taught, provisional=rows.provisional)
    return converted.where(np.any([~table.columns[name].holds("") for name in new.kinds], axis=0))
