"""Applying one version's corrections to another: a tag's to the current version, or those that a rollback keeps."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..answering.classifier import Classifier
from ..columns.names import spellings
from ..encoding.dataset import Rows
from ..encoding.same_case import HashedRows
from ..language.analyser import Names
from ..support.errors import InputError, listing
from .log import FORGOTTEN_BY_ROW_HASH, Correction, Corrections
from .refitting import Corrected, fit_from_scratch, refit
from .replay import convert_rows, replay, with_row_hashes_resolved
from .teaching import vocabulary_of, with_labels


class Version(Protocol):
    """A classifier with the log of its corrections."""

    classifier: Classifier
    corrections: Corrections


def transfer(corrections: Sequence[Correction], source: Version, target: Version, names: Names | None) -> Corrected:
    """Return `target` with some `corrections` of `source`. It gets no instance of `source` but the taught ones.

    Raises `InputError` if a lesson does not fit the columns of `target`, or if no instance would be left.
    """
    classifier, schema = target.classifier, target.classifier.schema
    rows, theirs = classifier.learner.data.rows, source.classifier
    other_classes = set(theirs.learner.features.classes).isdisjoint(classifier.learner.features.classes)
    if other_classes and not spellings(theirs.schema.label, [schema.label]):
        raise InputError(f"The corrections are about the label {theirs.schema.label!r}, and not {schema.label!r}.")
    if FORGOTTEN_BY_ROW_HASH in corrections:
        old = Corrections(forgotten_rows=source.corrections.forgotten_rows_missing_from(target.corrections))
        found = with_row_hashes_resolved(old, HashedRows(schema, rows.table, rows.table))
        corrections = [*found, *(each for each in corrections if each != FORGOTTEN_BY_ROW_HASH)]
    lesson_ids = np.where(rows.taught, rows.ids, 0)
    labels, forgotten, relabelled, _ = replay(HashedRows(schema, rows.table), corrections, lesson_ids)
    lessons, new_ids, lost = _lessons(corrections, source, target, names)
    if forgotten.all() and lessons is None:
        raise InputError("With those corrections the model would have no instances.")
    if relabelled.any():
        kept = with_labels(rows, schema, labels).take(np.flatnonzero(~forgotten))
        classifier = fit_from_scratch(
            classifier, kept if lessons is None else Rows.concat([kept, lessons]), corrections
        )
    elif forgotten.any() or lessons is not None:
        base = classifier.base.without(rows.ids[forgotten])
        classifier = refit(classifier, base if lessons is None else base.added(lessons))
    log = (each._replace(ids=tuple(new_ids.get(id_, id_) for id_ in each.ids)) for each in corrections)
    warnings = [f"The taught example {listing(lost)} has none of that version's columns."] if lost else []
    return Corrected(
        classifier,
        target.corrections.added(log),
        warnings=warnings,
        learned=[] if lessons is None else lessons.ids.tolist(),
        forgotten=rows.ids[forgotten].tolist(),
        relabelled=rows.ids[relabelled].tolist(),
    )


def _lessons(
    corrections: Sequence[Correction], source: Version, target: Version, names: Names | None
) -> tuple[Rows | None, dict[int, int], list[int]]:
    """The rows that `corrections` taught and `target` lacks, the new ids of any that clash, and those that are lost."""
    classifier, schema = target.classifier, target.classifier.schema
    taught = source.classifier.base.taught_rows()
    wanted = [id_ for each in corrections if each.action == "learn" for id_ in each.ids]
    if taught is None or not np.isin(taught.ids, wanted).any():
        return None, {}, []
    taught = taught.take(np.flatnonzero(np.isin(taught.ids, wanted)))
    lessons = convert_rows(taught, source.classifier.schema, schema, vocabulary_of(classifier))
    lost = sorted(set(taught.ids.tolist()).difference(lessons.ids.tolist()))
    if not len(lessons.ids):
        return None, {}, lost
    renames = [each for each in target.corrections.missing_from(source.corrections) if each.action == "rename class"]
    lessons = with_labels(lessons, schema, replay(HashedRows(schema, lessons.table), renames).labels)
    clashing = lessons.ids[np.isin(lessons.ids, classifier.learner.data.rows.ids)].tolist()
    first_free = max(classifier.base.next_id, source.classifier.base.next_id)
    new_ids = {id_: first_free + place for place, id_ in enumerate(clashing)}
    ids = np.array([new_ids.get(id_, id_) for id_ in lessons.ids.tolist()])
    return lessons._replace(table=schema.analyse(lessons.table, names), ids=ids), new_ids, lost
