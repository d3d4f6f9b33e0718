"""Giving a version another log: retracting some of its corrections, or transferring those of another version."""

import bisect
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
import numpy.typing as npt

from ..answering.classifier import Classifier
from ..answering.policy import Policy
from ..columns.names import spellings
from ..columns.schema import KEY, Schema
from ..encoding.dataset import Rows
from ..encoding.same_case import EMPTY, HashedRows, pair_up
from ..language.analyser import Names
from ..support.arrays import Flags, Ints
from ..support.errors import InputError, listing
from ..tables.column import Cells
from .log import Correction, Corrections, class_hash, corrections_numbered
from .refitting import Corrected, refit, refit_relabelled, vocabulary_of
from .replay import Replay, in_teaching_order, replaced, with_row_hashes_resolved
from .retraining import convert_rows


class Version(Protocol):
    """A classifier with the log of its corrections."""

    classifier: Classifier
    corrections: Corrections


class StoredRows(NamedTuple):
    """The rows and the policy of a version, without its learner."""

    schema: Schema
    instances: Rows
    given: Rows
    """See `Corrections.given_rows`."""
    policy: Policy | None = None

    def removed_by(self, correction: Correction) -> Rows:
        """Return the rows that a `forget` which was applied to this version removed, as they were given."""
        instances, ids = self.instances, list(correction.ids)
        if correction.action == "forget class":
            labels = instances.table.columns[self.schema.label]
            in_class = np.isin(labels.hashes(), np.array(correction.classes, np.uint64))
            ids += instances.ids[in_class].tolist()
        elif correction.row_hash is not None:
            ids += instances.ids[instances.identities(self.schema.label) == np.uint64(correction.row_hash)].tolist()
        return self.given.where(np.isin(self.given.ids, ids))


RowsOfVersion = Callable[[int | None], StoredRows | None]
"""Returns the rows of the version with a number, or None if it has been deleted."""


def retract(version: Version, uids: Collection[int], rows_of: RowsOfVersion, names: Names | None) -> Corrected:
    """Return a version as it would be without some of its corrections.

    Forgotten rows are restored from the version that they were forgotten in. Raises `InputError` if no instance would
    be left.
    """
    classifier, log = version.classifier, version.corrections
    retracted = [each for each in log if each.uid in uids]
    remaining = [each for each in log if each.uid not in uids]
    rows_of = cache(rows_of)
    forgets = [each for each in retracted if each.action in ("forget", "forget class")]
    unrestored = [each.number for each in forgets if rows_of(each.applied_to) is None]
    if any(each.label for each in retracted):  # Rows may have been forgotten only for the class that it gave them.
        forgets += [each for each in remaining if each.action == "forget class"]
    restored = _forgotten_rows(version, forgets, rows_of, names)
    for each in reversed(retracted):
        if classifier.policy and each.old_label and each.label and (before := rows_of(each.applied_to)):
            policy = classifier.policy.unmerged(each.old_label, each.label, before.policy or Policy())
            classifier = classifier.replace(policy=policy)
    corrected = revise(classifier, log, remaining, extra=restored)
    if unrestored:
        corrected.warnings.append(
            f"No version holds what {corrections_numbered(unrestored)} forgot. Rows of the data return with the "
            "next training."
        )
    relabellings = [each.number for each in retracted if each.label]
    if relabellings and log.originals is None and not restored:
        corrected.warnings.append(
            f"This version has no earlier class for {corrections_numbered(relabellings)} to restore. Relabelled "
            "rows get the data's class at the next training."
        )
    return corrected


def _forgotten_rows(
    version: Version, forgets: Sequence[Correction], rows_of: RowsOfVersion, names: Names | None
) -> list[Rows]:
    """Return the rows that `forgets` removed, under the version's columns, but for any that a training brought back."""
    if not forgets:
        return []
    schema, found = version.classifier.schema, []
    present = version.corrections.given_rows(version.classifier.learner.data.rows)
    seen = present.ids
    for number in dict.fromkeys(each.applied_to for each in forgets):
        if (source := rows_of(number)) is None:
            continue
        ids = np.concatenate([source.removed_by(each).ids for each in forgets if each.applied_to == number])
        rows = source.given.where(np.isin(source.given.ids, np.setdiff1d(ids, seen)))
        if len(rows.ids):
            rows = convert_rows(rows, source.schema, schema)
            newer = present.where(present.from_data & ~np.isin(present.ids, source.given.ids))
            rows = rows.where(~(rows.from_data & _is_among(schema, rows, newer)))
            found.append(rows._replace(table=schema.analyse(rows.table, names)))
            seen = np.concatenate([seen, rows.ids])
    return found


def _is_among(schema: Schema, rows: Rows, others: Rows) -> Flags:
    """Return which rows have a counterpart among `others`: by key, or else by their inputs."""
    ours, theirs = (HashedRows(schema, each.table).column(KEY) for each in (rows, others))
    found = pair_up(np.where(ours == EMPTY, rows.keys, ours), np.where(theirs == EMPTY, others.keys, theirs))
    return found >= 0


def transfer(
    corrections: Sequence[Correction], source: Version, target: Version, names: Names | None, applied_to: int | None
) -> Corrected:
    """Return `target`, which is the version `applied_to`, with some `corrections` of `source`.

    It gets no instance of `source` but the taught ones. Raises `InputError` if a lesson does not fit the columns of
    `target`, or if no instance would be left.
    """
    classifier, log, schema = target.classifier, target.corrections, target.classifier.schema
    theirs = source.classifier
    if corrections and theirs.schema.multi_label != schema.multi_label:
        raise InputError("One version has several labels a row, and the other has one.")
    other_classes = set(vocabulary_of(theirs).classes).isdisjoint(vocabulary_of(classifier).classes)
    if other_classes and not spellings(theirs.schema.label, [schema.label]):
        raise InputError(f"The corrections are about the label {theirs.schema.label!r}, and not {schema.label!r}.")
    given = log.given_rows(classifier.learner.data.rows)
    if source.corrections.forgotten_rows is not None:
        log = log.replace(forgotten_rows=log.forgotten_rows or source.corrections.forgotten_rows)
        corrections = with_row_hashes_resolved(corrections, log.forgotten_rows, HashedRows(schema, given.table))
    lessons, lost = _lessons(corrections, source, target, names)
    new_ids = {}
    if lessons is not None:
        clashing = lessons.ids[np.isin(lessons.ids, given.ids)].tolist()
        first_free = max(log.next_id(classifier.base), source.corrections.next_id(theirs.base))
        new_ids = {id_: first_free + place for place, id_ in enumerate(clashing)}
        lessons = lessons._replace(ids=np.array([new_ids.get(id_, id_) for id_ in lessons.ids.tolist()]))
    # A correction names its class as `source` does, and `target` may have renamed that class before.
    renamings = [each for each in log.missing_from(source.corrections) if each.action == "rename class"]
    merged = list(log)
    for each in corrections:
        ids = tuple(new_ids.get(id_, id_) for id_ in each.ids)
        follows = (*each.follows, *(renaming.uid for renaming in renamings if renaming.number < each.number))
        transferred = each._replace(ids=ids, applied_to=applied_to, follows=follows)
        bisect.insort(merged, transferred, key=lambda entry: entry.number)
    extra = [] if lessons is None else [lessons]
    corrected = revise(classifier, log, merged, extra=extra, search={each.uid for each in corrections})
    if lost:
        corrected.warnings.append(f"The taught example {listing(lost)} has none of that version's columns.")
    corrected.warnings.extend(_renamed_before(corrections, renamings))
    return corrected


def _renamed_before(corrections: Sequence[Correction], renamings: Sequence[Correction]) -> Iterator[str]:
    """Warn of corrections to a whole class that has another name by then. It may have been merged, so they pass it."""
    for renaming in renamings:
        old = renaming.old_label or ""
        for each in corrections:
            forgets_it = each.action == "forget class" and class_hash(old) in each.classes
            if renaming.number < each.number and (forgets_it or each.old_label == old):
                yield (
                    f"Where the correction {renaming.number} renamed {old!r} to {renaming.label!r}, the correction "
                    f"{each.number} does not apply. If it should, make it for {renaming.label!r} too."
                )


def _lessons(
    corrections: Sequence[Correction], source: Version, target: Version, names: Names | None
) -> tuple[Rows | None, list[int]]:
    """Return the rows that `corrections` taught, under the columns of `target`, and the ids of any that do not fit."""
    schema = target.classifier.schema
    given = source.corrections.given_rows(source.classifier.learner.data.rows)
    wanted = [id_ for each in corrections if each.action == "learn" for id_ in each.ids]
    taught = given.where(np.isin(given.ids, wanted) & ~given.from_data)
    if not len(taught.ids):
        return None, []
    lessons = convert_rows(taught, source.classifier.schema, schema, vocabulary_of(target.classifier))
    lost = sorted(set(taught.ids.tolist()).difference(lessons.ids.tolist()))
    if not len(lessons.ids):
        return None, lost
    return lessons._replace(table=schema.analyse(lessons.table, names)), lost


def revise(
    classifier: Classifier,
    log: Corrections,
    corrections: Sequence[Correction],
    *,
    extra: Sequence[Rows] = (),
    search: Collection[int] = (),
    drop: Collection[int] = (),
) -> Corrected:
    """Return a classifier with `corrections` in place of its `log`.

    Both are replayed over the rows as they were given, and only the rows on which they differ are changed. So a row
    stays as it is even where the log no longer explains it, as after its original was lost with a deleted version.

    Args:
        extra: Rows that the version does not hold, and that the new corrections may let in.
        search: The `uid` of each correction whose ids belong to another version.
        drop: The ids of rows to remove in any case.
    """
    schema, instances, old = classifier.schema, classifier.learner.data.rows, list(log)
    held = log.given_rows(instances)
    if extra and schema.key:
        corrections = _extended_to(Rows.concat(list(extra)), schema, corrections)
    rows = in_teaching_order(Rows.concat([held, *extra]), [*old, *corrections])
    hashed = HashedRows(schema, rows.table, ids=rows.ids)
    before = Replay(hashed, old, is_lesson=~rows.from_data)
    after = Replay(hashed, corrections, search, is_lesson=~rows.from_data)

    is_extra, was_live = ~np.isin(rows.ids, held.ids), np.isin(rows.ids, instances.ids)
    gone = (after.gone & (is_extra | ~before.gone)) | np.isin(rows.ids, list(drop))
    held_ids = set(rows.ids[~gone].tolist()) if search else set()
    new_log = log.rewritten(_with_found_ids(each, after, rows, held_ids) for each in corrections)
    replaced_before = _replaced_among(schema, rows, ~is_extra, log)
    replaced_after = _replaced_among(schema, rows, ~gone, new_log)
    live = ~gone & np.where(is_extra | (replaced_before != replaced_after), ~replaced_after, was_live)
    if not live.any():
        raise InputError("That would leave the model with no instances. Use `kb delete` to remove a model.")

    stored = np.full(len(rows.ids), "", object)
    stored[was_live] = _texts(instances.table.columns[schema.label])[_places(rows.ids[was_live], instances)]
    replayed = _texts(after.labels)
    labels = np.where(was_live & (replayed == _texts(before.labels)), stored, replayed)
    relabelled = live & was_live & (labels != stored)
    new_rows = rows.with_labels(schema.label, Cells.of(labels.tolist()))

    if relabelled.any():
        new = refit_relabelled(classifier, new_rows.where(live), _renames(old, corrections, new_rows, schema))
    else:
        new = _with_instances(classifier, new_rows, was_live, live)
    keeps_original = ~gone & (~live | (labels != _texts(rows.table.columns[schema.label])))
    if set(rows.ids[keeps_original].tolist()) != set(log.originals.rows().ids.tolist() if log.originals else ()):
        new_log = new_log.with_originals(rows.where(keeps_original), schema.label)
    return Corrected(
        new,
        new_log,
        learned=rows.ids[is_extra & ~gone & ~rows.from_data].tolist(),
        forgotten=rows.ids[was_live & gone].tolist(),
        relabelled=rows.ids[relabelled].tolist(),
        replaced=rows.ids[was_live & ~gone & ~live].tolist(),
    )


def _extended_to(rows: Rows, schema: Schema, corrections: Sequence[Correction]) -> list[Correction]:
    """Return the corrections with the ids of those `rows` whose keys they match.

    The version did not hold these rows when the corrections were made.
    """
    hashed, extended = HashedRows(schema, rows.table), []
    keys = set(hashed.column(KEY).tolist()) - {EMPTY}
    not_yet_taught = set(rows.ids[~rows.from_data].tolist())
    for each in corrections:
        ids = each.ids
        if each.action == "learn":
            not_yet_taught.difference_update(ids)
        elif each.fingerprints and each.fingerprint is not None and each.fingerprints.keys[each.fingerprint] in keys:
            found = rows.ids[each.fingerprints.match(hashed, each.fingerprint, ~rows.from_data).rows].tolist()
            ids += tuple(id_ for id_ in found if id_ not in ids and id_ not in not_yet_taught)
        extended.append(each if ids == each.ids else each._replace(ids=ids))
    return extended


def _replaced_among(schema: Schema, rows: Rows, chosen: Flags, log: Corrections) -> Flags:
    result = np.zeros(len(chosen), bool)
    if schema.key is not None or rows.provisional.any():
        result[chosen] = replaced(schema, rows.where(chosen), log)
    return result


def _texts(cells: Cells) -> npt.NDArray[np.object_]:
    return np.array(cells.values, object)[cells.codes]


def _places(ids: Ints, rows: Rows) -> Ints:
    """Return the position of each id among `rows`."""
    order = np.argsort(rows.ids)
    return order[np.searchsorted(rows.ids, ids, sorter=order)]


def _with_instances(classifier: Classifier, rows: Rows, was_live: Flags, live: Flags) -> Classifier:
    """Refit with the `live` rows as the instances, none of which has changed its class."""
    if (live == was_live).all():
        return classifier
    added = live & ~was_live
    # Of two lessons with the same inputs, the one stored last decides, so later lessons move behind a restored one.
    added |= live & rows.taught & np.logical_or.accumulate(added & rows.taught)
    base = classifier.base.without(rows.ids[was_live & (added | ~live)])
    return refit(classifier, base.added(rows.where(added)) if added.any() else base)


def _renames(old: Sequence[Correction], new: Sequence[Correction], rows: Rows, schema: Schema) -> list[Correction]:
    """Return the renamings that the policy must follow: the new ones, and the reverse of any that were undone."""
    classes = schema.class_counts(rows.table.columns[schema.label])
    was, now = ({each.uid: each for each in log if each.action == "rename class"} for log in (old, new))
    undone = [each for uid, each in reversed(was.items()) if uid not in now and each.label not in classes]
    added = [each for uid, each in now.items() if uid not in was]
    return [*(each._replace(old_label=each.label, label=each.old_label) for each in undone), *added]


def _with_found_ids(correction: Correction, replay: Replay, rows: Rows, held_ids: set[int]) -> Correction:
    """Make a correction of another version name this version's rows, and no unrelated row that has one of its ids."""
    if correction.uid not in replay.found:
        return correction
    found = tuple(rows.ids[replay.found[correction.uid]].tolist())
    return correction._replace(ids=found or tuple(id_ for id_ in correction.ids if id_ not in held_ids))
