"""Applying corrections to other rows than those they were made on, so that a nightly training undoes none of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..answering.classifier import Classifier
from ..columns.names import spellings
from ..columns.schema import KEY, Schema
from ..encoding.dataset import Rows
from ..encoding.features import Features
from ..encoding.same_case import Fingerprints, HashedRows, Match, pair_up
from ..support.arrays import Flags, Ints, Words
from ..support.errors import InputError
from ..support.hashing import hashes
from ..tables.column import Cells
from ..tables.table import Table
from .log import Correction, Corrections, ForgottenRows


class Replayed(NamedTuple):
    """Rows after corrections."""

    labels: Cells
    forgotten: Flags
    relabelled: Flags
    overruled: Flags
    """The relabelled rows that had neither the class which was corrected nor the new one."""


def replay(rows: HashedRows, corrections: Iterable[Correction], lesson_ids: Ints | None = None) -> Replayed:
    """Forget and relabel rows as the corrections did, in their order. Lessons are not added here.

    Where some rows are taught examples, `lesson_ids` has their ids, by which they are found, and 0 for the others.
    """
    log = list(corrections)
    given = rows.table.columns[rows.schema.label]
    names = list(dict.fromkeys([*given.values, *filter(None, (each.label for each in log))]))
    numbers, name_hashes = {name: number for number, name in enumerate(names)}, hashes(names)
    before = np.array([numbers[name] for name in given.values], np.int32)[given.codes]
    labels, forgotten = before.copy(), np.zeros(len(before), bool)
    overruled = np.zeros(len(before), bool)
    for position, correction in enumerate(log):
        if correction.action == "rename class" and correction.old_label in numbers:
            labels[labels == numbers[correction.old_label]] = numbers[correction.label or ""]
        elif correction.action == "forget class":
            banned = set(correction.classes) - _taught_classes(log[position + 1 :])
            forgotten |= np.isin(name_hashes, np.array(sorted(banned), np.uint64))[labels]
        elif correction.action in ("forget", "relabel"):
            chosen = np.zeros(len(labels), bool) if lesson_ids is None else np.isin(lesson_ids, correction.ids)
            for match in correction.fingerprints.matches(rows) if correction.fingerprints else ():
                if lesson_ids is not None:
                    match = replace(match, rows=match.rows[lesson_ids[match.rows] == 0])
                found = _chosen(match, name_hashes[labels[match.rows]], chosen, forgotten)
                chosen[found] = True
                if correction.label is not None:
                    expected = np.array([match.label, *correction.classes], np.uint64)
                    overruled[found] = ~np.isin(name_hashes[labels[found]], expected)
            if correction.label is None:
                forgotten |= chosen
            else:
                labels[chosen] = numbers[correction.label]
    relabelled = (labels != before) & ~forgotten
    return Replayed(Cells(labels, names), forgotten, relabelled, overruled & relabelled)


def _taught_classes(corrections: Sequence[Correction]) -> set[int]:
    """Teaching a class lifts an earlier ban on it, unless those examples were forgotten again."""
    forgotten = {id_ for each in corrections if each.action == "forget" for id_ in each.ids}
    standing = (each for each in corrections if each.action in ("learn", "relabel") and not forgotten >= set(each.ids))
    return {hashed for each in standing for hashed in each.classes}


def _chosen(match: Match, labels: Words, chosen: Flags, forgotten: Flags) -> Ints:
    """The rows that are the instance: all that match if that is certain, or else one, of its old class if possible."""
    if match.certain:
        return match.rows
    free = ~chosen[match.rows] & ~forgotten[match.rows]
    same_class: Ints = match.rows[free & (labels == np.uint64(match.label))]
    if len(same_class) or not match.any_class:
        return same_class[:1]
    others: Ints = match.rows[free]
    return others[:1]


def with_row_hashes_resolved(corrections: Corrections, rows: HashedRows) -> Corrections:
    """Give fingerprints to the rows that were forgotten by row hash alone, where the training data holds them."""
    old, source = corrections.forgotten_rows, rows.source
    if old is None or source is None:
        return corrections
    try:
        columns = {**old.schema.align(source).columns, old.schema.label: rows.table.columns[rows.schema.label]}
        identities = Rows.of(old.schema, source.having(columns)).identities(old.schema.label)
    except InputError as error:
        advice = "Train once on data with the old columns, or start afresh."
        raise InputError(f"The rows that were forgotten cannot be recognised. {error} {advice}") from None
    found = pair_up(identities, old.identities)
    if (found < 0).all():
        return corrections
    fingerprints = Fingerprints.of(rows, found >= 0, np.zeros(len(found), bool))
    left = np.delete(old.identities, found[found >= 0])
    log = Corrections(forgotten_rows=ForgottenRows(old.schema, left) if len(left) else None)
    return log.added([Correction("forget", None, None, None, fingerprints=fingerprints), *corrections])


def stable_ids(rows: Rows, schema: Schema, earlier: Classifier, next_id: int) -> Ints:
    """Give each row the id that it had in `earlier`, by its key or else its cells, and new rows ids from `next_id`."""
    old = earlier.base.rows()
    old = old.take(np.flatnonzero(~old.taught))
    ours, theirs = HashedRows(schema, rows.table), HashedRows(earlier.schema, old.table)
    ways: list[tuple[Words, Words]] = []
    if schema.key and earlier.schema.key:
        ways.append((ours.column(KEY), theirs.column(KEY)))
    if shared := [name for name in ours.inputs if theirs.has(name)]:
        our_labels, their_labels = _label_hashes(ours), _label_hashes(theirs)
        ways.append((ours.over(shared) + our_labels, theirs.over(shared) + their_labels))
    match = np.full(len(rows.ids), -1)
    for these, those in ways:
        unmatched, unused = np.flatnonzero(match < 0), np.setdiff1d(np.arange(len(old.ids)), match)
        found = pair_up(these[unmatched], those[unused])
        match[unmatched[found >= 0]] = unused[found[found >= 0]]
    ids: Ints = next_id - 1 + np.cumsum(match < 0)
    ids[match >= 0] = old.ids[match[match >= 0]]
    return ids


def _label_hashes(rows: HashedRows) -> Words:
    labels = rows.table.columns[rows.schema.label]
    return hashes(labels.values)[labels.codes]


def convert_rows(lessons: Rows, old: Schema, new: Schema, vocabulary: Features) -> Rows:
    """Put taught rows under other columns, kinds and spellings, and leave out any that have no cell left.

    Raises `InputError` where a cell does not fit its column's new kind.
    """
    columns = {name: lessons.table.columns[name] for name in old.kinds if spellings(name, new.kinds)}
    columns |= {
        name: lessons.table.columns[name]
        for name, given in old.carried.items()
        if spellings(given, [new.carried.get(name, "")])
    }
    if new.key and not old.key and (was_input := spellings(new.key, old.kinds)):
        columns[KEY] = lessons.table.columns[was_input[0]]
    blank = Cells.filled("", lessons.table.rows)
    columns |= {name: blank for name in new.kinds if not spellings(name, columns)}
    columns[new.label] = lessons.table.columns[old.label]
    table = Table(columns, lessons.table.rows, "A taught example", lambda row: f"#{lessons.ids[row]}", absent="")
    table = vocabulary.respell(new.align(table, labelled=True), label=new.label)
    rows = Rows.of(new, table, taught=True)._replace(ids=lessons.ids)
    filled = np.any([~table.columns[name].holds("") for name in new.kinds], axis=0)
    return rows.take(np.flatnonzero(filled))
