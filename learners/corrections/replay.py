"""Applying a log of corrections to rows as they were given: which are forgotten, relabelled or replaced."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from ..columns.schema import KEY, Schema
from ..encoding.dataset import Rows
from ..encoding.same_case import EMPTY, Fingerprints, HashedRows, Match, instance_hashes, pair_up
from ..support.arrays import Flags, Ints, Words
from ..support.errors import InputError
from ..support.hashing import hashes
from ..tables.column import Cells
from .log import Correction, Corrections, ForgottenRows, class_hash


class Replay:
    """The result of applying corrections in their order. A lesson is there from its own correction on.

    A correction applies to the rows with its ids. One whose `uid` is in `search` was made on other rows than these,
    so it applies to the rows that its fingerprints match, and `found` has them. New data has no ids and no lessons.
    """

    def __init__(
        self,
        rows: HashedRows,
        corrections: Sequence[Correction],
        search: Collection[int] = (),
        is_lesson: Flags | None = None,
    ) -> None:
        given = rows.table.columns[rows.schema.label]
        self._rows, self._search = rows, search
        self._classes = list(dict.fromkeys([*given.values, *filter(None, (each.label for each in corrections))]))
        self._code_of = {name: code for code, name in enumerate(self._classes)}
        self._class_hashes = hashes(self._classes)
        self._given_codes = np.array([self._code_of[name] for name in given.values], np.int32)[given.codes]
        self._codes = self._given_codes.copy()
        self._is_lesson = np.zeros(len(given), bool) if is_lesson is None else is_lesson
        self._present = ~self._is_lesson
        self._position = _positions(rows.ids, corrections)
        self._taken: dict[Fingerprints, set[int]] = defaultdict(set)
        self._forgotten = np.zeros(len(given), bool)
        self._unexpected = np.zeros(len(given), bool)
        self._renamings: dict[int, dict[str, str]] = {}
        self.found: dict[int, list[int]] = {}
        """By `uid`, the positions of the rows that a correction in `search` applied to."""
        for place, correction in enumerate(corrections):
            if correction.action == "forget class":
                self._forget_classes(correction, corrections[place + 1 :])
            self._apply(correction)

    @property
    def labels(self) -> Cells:
        return Cells(self._codes, self._classes)

    @property
    def gone(self) -> Flags:
        """Which rows are forgotten, or are lessons that the log does not hold."""
        return self._forgotten | ~self._present

    @property
    def relabelled(self) -> Flags:
        relabelled: Flags = (self._codes != self._given_codes) & ~self.gone
        return relabelled

    @property
    def overruled(self) -> Flags:
        """Which relabelled rows had neither the class that was corrected nor the new one."""
        return self._unexpected & self.relabelled

    def _apply(self, correction: Correction) -> None:
        if correction.action == "learn":
            positions = self._with_ids(correction)
            for position in positions:
                self._present[position] = True
            self._follow_renamings(correction, positions)
        elif correction.action == "rename class":
            if correction.old_label and correction.label:
                self._renamings[correction.uid] = {correction.old_label: correction.label}
                self._rename(self._renamings[correction.uid], self._present)
        else:
            positions = self._find(correction) if correction.uid in self._search else self._with_ids(correction)
            if correction.label is None:
                self._forgotten[positions] = True
            else:
                self._codes[positions] = self._code_of[correction.label]
                self._follow_renamings(correction, positions)

    def _follow_renamings(self, correction: Correction, positions: list[int]) -> None:
        """Apply the class renamings in `correction.follows` to the rows that the correction labelled."""
        for uid, names in self._renamings.items() if correction.follows else ():
            if uid in correction.follows:
                self._rename(names, positions)

    def _rename(self, names: dict[str, str], rows: Flags | list[int]) -> None:
        renamed = [self._rows.schema.renamed(cell, names) for cell in self._classes]
        if new := [cell for cell in dict.fromkeys(renamed) if cell not in self._code_of]:
            self._code_of |= {cell: code for code, cell in enumerate(new, len(self._classes))}
            self._classes = [*self._classes, *new]
            self._class_hashes = hashes(self._classes)
        new_codes = np.array([self._code_of[cell] for cell in renamed], np.int32)
        self._codes[rows] = new_codes[self._codes[rows]]

    def _forget_classes(self, correction: Correction, later: Sequence[Correction]) -> None:
        """Teaching the class again lets the data's rows back in, but not the lessons that were forgotten with it."""
        taught_again = _taught_classes(later)
        for hashed in correction.classes:
            in_class = (self._class_hashes == np.uint64(hashed))[self._codes] & self._present
            self._forgotten |= in_class & self._is_lesson if hashed in taught_again else in_class

    def _with_ids(self, correction: Correction) -> list[int]:
        return [self._position[id_] for id_ in correction.ids if id_ in self._position]

    def _find(self, correction: Correction) -> list[int]:
        """Lessons are found by their id or key, and other rows by their fingerprints."""
        found = [position for position in self._with_ids(correction) if self._is_lesson[position]]
        if (fingerprints := correction.fingerprints) is not None:
            every = range(len(fingerprints.keys))
            for instance in every if correction.fingerprint is None else [correction.fingerprint]:
                match = fingerprints.match(self._rows, instance, self._is_lesson)
                chosen = self._choose(match, self._taken[fingerprints])
                self._taken[fingerprints].update(chosen)
                found += chosen
                if correction.label is not None:
                    expected = self._with_new_names({match.label, *correction.classes}, correction)
                    for position in chosen:
                        self._unexpected[position] = self._class_hash(position) not in expected
        self.found[correction.uid] = found = list(dict.fromkeys(found))
        return found

    def _with_new_names(self, classes: set[int], correction: Correction) -> set[int]:
        """Return these hashes of classes, and those of their new names by the renamings in `correction.follows`."""
        for uid, names in self._renamings.items():
            if uid in correction.follows:
                classes = classes | {class_hash(new) for old, new in names.items() if class_hash(old) in classes}
        return classes

    def _choose(self, match: Match, taken: set[int]) -> list[int]:
        """Return all the matching rows if they are certain, or else one, of the instance's old class if possible."""
        eligible = self._present[match.rows] if match.by_key else ~self._is_lesson[match.rows]
        candidates: list[int] = match.rows[eligible].tolist()
        if match.certain:
            return candidates
        free = [position for position in candidates if position not in taken and not self._forgotten[position]]
        same_class = [position for position in free if self._class_hash(position) == match.label]
        return same_class[:1] if same_class or not match.any_class else free[:1]

    def _class_hash(self, position: int) -> int:
        return int(self._class_hashes[self._codes[position]])


def _positions(ids: Ints | None, corrections: Sequence[Correction]) -> dict[int, int]:
    """Return the position of each row that a correction names, by its id."""
    if ids is None:
        return {}
    named = np.flatnonzero(np.isin(ids, [id_ for each in corrections for id_ in each.ids]))
    return dict(zip(ids[named].tolist(), named.tolist(), strict=True))


def _taught_classes(corrections: Sequence[Correction]) -> set[int]:
    """Return the hashes of the classes given to instances that still exist. Provisional ones do not count."""
    forgotten = {id_ for each in corrections if each.action == "forget" for id_ in each.ids}
    giving = (each for each in corrections if each.action in ("learn", "relabel") and not each.provisional)
    return {hashed for each in giving if not forgotten.issuperset(each.ids) for hashed in each.classes}


def replaced(schema: Schema, rows: Rows, log: Corrections) -> Flags:
    """Return which rows another one replaces. The data's rows must come first, and then the lessons, oldest first.

    A lesson replaces whatever came before it for the same instance. A provisional example gives way to any other kind
    of row for the same instance or the same inputs, and to a later provisional example of its own instance.
    """
    instances = instances_with_lessons(schema, rows, log)
    has_key = instances != EMPTY
    result: Flags = has_key & _has_later(instances, rows.taught)
    if rows.provisional.any():
        certain = ~rows.provisional
        gives_way = np.isin(rows.keys, rows.keys[certain & ~result])
        gives_way |= has_key & np.isin(instances, instances[certain])
        gives_way |= _has_later(np.where(has_key, instances, rows.keys), rows.provisional)
        result |= rows.provisional & gives_way
    return result


def instances_with_lessons(schema: Schema, rows: Rows, log: Corrections) -> Words:
    """Return `instance_hashes` for the rows that share a key with a lesson, and `EMPTY` for the others."""
    instances = np.full(len(rows.ids), EMPTY, np.uint64)
    if schema.key is not None:
        keys = rows.table.columns[KEY]
        chosen = keys.among(keys.take(np.flatnonzero(~rows.from_data)).tolist())
        some = rows.where(chosen)
        instances[chosen] = instance_hashes(schema, some.table, some.keys, some.from_data, log.repeated_keys)
    return instances


def _has_later(values: Words, among: Flags) -> Flags:
    """Return which rows have the same value as a later one of the rows `among`."""
    distinct, groups = np.unique(values, return_inverse=True)
    last = np.full(len(distinct), -1)
    np.maximum.at(last, groups[among], np.flatnonzero(among))
    has_later: Flags = np.arange(len(values)) < last[groups]
    return has_later


def in_teaching_order(rows: Rows, corrections: Sequence[Correction]) -> Rows:
    """Return the data's rows in their order, and then the lessons by the numbers of their corrections."""
    numbers = {id_: each.number for each in corrections if each.action == "learn" for id_ in each.ids}
    rank = np.full(len(rows.ids), -1)
    rank[~rows.from_data] = [numbers.get(id_, 0) for id_ in rows.ids[~rows.from_data].tolist()]
    return rows.take(np.argsort(rank, kind="stable"))


def with_row_hashes_resolved(
    corrections: Sequence[Correction], forgotten: ForgottenRows | None, rows: HashedRows
) -> list[Correction]:
    """Give fingerprints to the corrections that forgot a row by its hash alone, where `rows` hold that row."""
    resolved = list(corrections)
    places = [place for place, each in enumerate(resolved) if each.row_hash is not None and not each.fingerprints]
    if forgotten is None or not places:
        return resolved
    schema, source = forgotten.schema, rows.source or rows.table
    try:
        columns = {**schema.align(source).columns, schema.label: rows.table.columns[rows.schema.label]}
        row_hashes = Rows.of(schema, source.having(columns)).identities(schema.label)
    except InputError as error:
        advice = "Train once on data with the old columns, or start afresh."
        raise InputError(f"The rows that were forgotten cannot be recognised. {error} {advice}") from None
    found = pair_up(row_hashes, np.array([resolved[place].row_hash for place in places], np.uint64))
    fingerprints = Fingerprints.of(rows, found >= 0, np.zeros(len(found), bool))
    for instance, which in enumerate(found[found >= 0].tolist()):
        resolved[places[which]] = resolved[places[which]]._replace(fingerprints=fingerprints, fingerprint=instance)
    return resolved
