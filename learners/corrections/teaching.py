"""Correcting a version by a few examples. The learner, its parameters and the column kinds stay."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..answering.classifier import Classifier
from ..columns.names import spellings
from ..columns.schema import KEY, Schema
from ..encoding.dataset import Rows
from ..encoding.same_case import EMPTY, Fingerprints, HashedRows
from ..language.analyser import Names
from ..support.arrays import Flags
from ..support.errors import InputError, UsageError, counted, guess, listing
from ..support.options import option
from ..tables.cleaning import cleaner
from ..tables.column import Cells
from ..tables.label_sets import GivenLabel, cell_of
from ..tables.table import BARE, Table
from ..tables.values import MISSING, fold
from .bans import Bans, describe, flags
from .log import Authorship, Correction, Corrections, class_hash
from .refitting import Corrected, refit, refit_relabelled, vocabulary_of
from .replay import instances_with_lessons, replaced
from .revising import revise
from .targets import Targets

MOST_WARNINGS = 5


@dataclass(frozen=True)
class Given:
    """The options of `learn` that apply to its examples. `key` is allowed only for a single example."""

    label: GivenLabel | None = None
    key: str | None = None
    provisional: bool = False

    def applied(self, table: Table, schema: Schema) -> Table:
        """Return the table with these as columns. Raises `UsageError` where the key does not apply."""
        columns = dict(table.columns)
        if self.label is not None:
            columns[schema.label] = Cells.filled(
                self.label if isinstance(self.label, str) else schema.label_cell(self.label), table.rows
            )
        if self.key is not None:
            if schema.key is None or table.rows > 1:
                raise UsageError(f"{option('key')} is for one example, and a model that was trained with a key.")
            columns[schema.key] = Cells.filled(self.key, table.rows)
        return table.having(columns)


def learn(
    classifier: Classifier,
    log: Corrections,
    table: Table,
    authorship: Authorship,
    *,
    given: Given | None = None,
    names: Names | None = None,
    next_id: int = 1,
    bans: Bans | None = None,
    ignored: Sequence[str] = (),
    redact_contacts: bool = False,
) -> Corrected:
    """Add examples, with ids from `next_id` at least. Each replaces the instance that has its key.

    Raises `InputError` for an empty example, one that does not fit the columns, or if all of them were erased.
    """
    if not table.rows:
        raise InputError(f"{table.source} has no examples to learn.")
    schema, known, vocabulary = classifier.schema, classifier.learner.data.rows, vocabulary_of(classifier)
    given = given or Given()
    table = given.applied(table, schema)
    warnings = _unused_columns(table, schema)
    source = schema.labelled(table)
    kept = schema.has_label(table)
    if source.rows < table.rows:
        warnings.append(f"Left out {counted(table.rows - source.rows, 'row')} with no label.")
    table = vocabulary.respell(schema.align(source, labelled=True), label=schema.label)
    table = _without_protected_data(table, schema, ignored, redact_contacts, warnings)
    if (empty := np.all([table.columns[name].holds("") for name in schema.kinds], axis=0)).any():
        raise InputError(f"{table.where(int(empty.argmax()))} is empty, so there is nothing to learn from it.")
    if bans and (banned := bans.hits(HashedRows(schema, table, source))):
        erased = flags(banned, table.rows)
        if erased.all():
            raise InputError(f"{table.where(0)} was erased, and cannot be stored again: {describe(banned)}.")
        warnings.append(f"Left out {counted(int(erased.sum()), 'example')} that had been erased: {describe(banned)}.")
        table, kept[kept] = table.take(np.flatnonzero(~erased)), ~erased
    first_id = max(next_id, classifier.base.next_id)
    rows = Rows.of(
        schema, schema.analyse(table, names), first_id, taught=not given.provisional, provisional=given.provisional
    )
    labels = table.columns[schema.label].tolist()
    outgoing = _replaced_by(schema, log, known, rows)
    is_new = outgoing.ids >= first_id
    base = classifier.base
    if len(outgoing.ids):
        rows_in, known = rows.where(~np.isin(rows.ids, outgoing.ids)), known.where(~np.isin(known.ids, outgoing.ids))
        base, log = base.without(outgoing.ids), log.with_more_originals(outgoing, schema.label)
    else:
        rows_in = rows
    is_unused = rows.provisional & np.isin(rows.ids, outgoing.ids)
    if not given.provisional:
        warnings += _contradictions(rows_in, known, schema.label)
    elif is_unused.any():
        unused = counted(int(is_unused.sum()), "provisional example")
        warnings.append(f"Did not use {unused} whose case the model has from its data or from another example.")
    warnings += _new_classes(schema, labels, vocabulary.classes)
    base = base.added(rows_in).replace(next_id=first_id + table.rows)
    hashed = {label: (class_hash(label),) for label in set(labels)}
    corrections = authorship.signed(
        [
            Correction("learn", ids=(id_,), classes=hashed[label], provisional=given.provisional)
            for id_, label in zip(rows.ids.tolist(), labels, strict=True)
        ]
    )
    return Corrected(
        refit(classifier, base),
        log.added(corrections),
        warnings=warnings,
        made=corrections,
        learned=rows.ids[~is_unused].tolist(),
        unused=rows.ids[is_unused].tolist(),
        replaced=outgoing.ids[~is_new].tolist(),
        left_out=np.flatnonzero(~kept).tolist(),
    )


def _replaced_by(schema: Schema, log: Corrections, known: Rows, new: Rows) -> Rows:
    """Return the `known` instances that the `new` examples replace, and those of `new` that are themselves replaced."""
    keys = list(filter(None, new.table.columns[KEY].tolist())) if schema.key else []
    if not keys and not new.provisional.any() and not known.provisional.any():
        return new.take(slice(0))

    def with_their_keys(rows: Rows) -> Flags:
        return rows.table.columns[KEY].among(keys) if keys else np.zeros(len(rows.ids), bool)

    # Rows that were replaced before still show whether the data repeats a key.
    earlier = log.replaced_rows(known)
    earlier = earlier.where(with_their_keys(earlier) & earlier.from_data)
    related = known.where(with_their_keys(known) | np.isin(known.keys, new.keys))
    rows = Rows.concat([earlier, related.where(related.from_data), related.where(~related.from_data), new])
    affected = (with_their_keys(rows) | rows.provisional) & ~np.isin(rows.ids, earlier.ids)
    return rows.where(replaced(schema, rows, log) & affected)


def forget(
    classifier: Classifier, log: Corrections, targets: Targets, authorship: Authorship, *, keep_out: bool = True
) -> Corrected:
    """Remove instances. With `keep_out`, later trainings leave their rows out too.

    Raises `NotFoundError` for an unknown id, key or class, and `InputError` if no instance would be left.
    """
    if not targets:
        raise UsageError("Say what to forget: an instance's id or key, or a class.")
    rows, schema = classifier.learner.data.rows, classifier.schema
    if targets.classes and schema.multi_label:
        raise UsageError(
            "With several labels a row, a class cannot be forgotten, since its instances have other labels too. "
            "Merge it into another with relabel, or train on data without it."
        )
    named, in_classes = targets.named(classifier), targets.in_classes(classifier)
    behind, hashed = _replaced_ids(schema, log, rows), HashedRows(schema, rows.table)
    corrections = []
    if named.any():
        fingerprints = Fingerprints.of(hashed, named, ~rows.from_data) if keep_out else None
        for instance, id_ in enumerate(rows.ids[named].tolist()):
            # Without `keep_out`, forgetting a lesson by its id takes it back, so what it replaced returns.
            ids = (id_,) if not keep_out and id_ in targets.ids else (id_, *behind.get(id_, ()))
            corrections.append(
                Correction("forget", ids=ids, fingerprints=fingerprints, fingerprint=instance if keep_out else None)
            )
    for label in dict.fromkeys(targets.classes):
        # A lesson that moved an instance into the class must take the instance's row of the data with it.
        moved_in = rows.table.columns[schema.label].holds(label) & np.isin(rows.ids, list(behind))
        ids = tuple(each for id_ in rows.ids[moved_in].tolist() for each in (id_, *behind[id_]))
        fingerprints = Fingerprints.of(hashed, moved_in, ~rows.from_data) if ids else None
        corrections.append(Correction("forget class", ids=ids, classes=(class_hash(label),), fingerprints=fingerprints))
    corrections = authorship.signed(corrections)
    gone = named | in_classes
    corrected = revise(classifier, log, [*log, *corrections], drop=rows.ids[gone].tolist())
    identities = rows.identities(schema.label)
    copies = rows.ids[np.isin(identities, identities[gone]) & ~gone].tolist()
    warnings = [f"Identical instances remain, with the id {listing(copies)}."] if copies else []
    return replace(corrected, warnings=warnings, made=corrections)


def relabel(
    classifier: Classifier, log: Corrections, moves: Mapping[GivenLabel, Targets], authorship: Authorship
) -> Corrected:
    """Move instances, or whole classes, to other classes. `moves` has the instances for each new label.

    Raises `NotFoundError` for an unknown id, key or class, and `InputError` for a label that cannot be a class, an
    instance with two new classes, or if all have their label already.
    """
    if not moves or not all(moves.values()) or "" in moves:
        raise UsageError("Say what to relabel, by an instance's id or key or as a class, and give the new class.")
    rows, schema, classes = classifier.learner.data.rows, classifier.schema, vocabulary_of(classifier).classes
    labels, hashed = rows.table.columns[schema.label], HashedRows(schema, rows.table)
    behind, seen = _replaced_ids(schema, log, rows), np.zeros(len(labels), bool)
    codes, corrections, new_classes = labels.codes.astype(np.int32), [], []
    cells, new_names = [schema.label_cell(given) for given in moves], dict[str, str]()
    for code, (label, targets) in enumerate(zip(cells, moves.values(), strict=True), len(labels.values)):
        for name in set(schema.classes_of(label)).difference(classes):
            _check_class_name(name)
        named = targets.named(classifier)
        if (named & seen).any():
            raise InputError(f"The instance #{rows.ids[named & seen][0]} is given two classes. Give it one.")
        seen |= named
        named = named & ~labels.holds(label)
        codes[named] = code
        if named.any():
            fingerprints = Fingerprints.of(hashed, named, ~rows.from_data)
            each = Correction("relabel", classes=(class_hash(label),), label=label, fingerprints=fingerprints)
            for instance, id_ in enumerate(rows.ids[named].tolist()):
                corrections.append(each._replace(ids=(id_, *behind.get(id_, ())), fingerprint=instance))
            new_classes += _new_classes(schema, [label], classes)
        if targets.in_classes(classifier).any():
            if len(given := schema.classes_of(label)) != 1:
                raise UsageError(f"A class is renamed to one label, not to {label}.")
            renamed = {name: given[0] for name in targets.classes if name != given[0]}
            corrections += [Correction("rename class", old_label=old, label=new) for old, new in renamed.items()]
            new_names |= renamed
    new_labels = Cells(codes, [*labels.values, *cells]).map(lambda cell: schema.renamed(cell, new_names))
    moved = ~new_labels.equal(labels)
    if not moved.any():
        raise InputError(f"The class is {listing(cells)} already, so nothing was changed.")
    corrections = authorship.signed(corrections)
    new_rows = rows.with_labels(schema.label, new_labels)
    return Corrected(
        refit_relabelled(classifier, new_rows, corrections),
        log.added(corrections).with_more_originals(rows.where(moved), schema.label),
        warnings=new_classes,
        made=corrections,
        relabelled=rows.ids[moved].tolist(),
    )


def _check_class_name(label: str) -> None:
    if label.strip() in MISSING:
        raise InputError(f"{label!r} means that a row has no label, so it cannot be a class. To remove rows: kb forget")
    try:
        label.encode()
    except UnicodeEncodeError:
        raise InputError(f"The class {label!r} has a byte that is not UTF-8. Check the terminal's encoding.") from None


def _replaced_ids(schema: Schema, log: Corrections, instances: Rows) -> dict[int, list[int]]:
    """Return, by the id of an instance, the ids of the rows that it has replaced."""
    hidden = log.replaced_rows(instances)
    if not len(hidden.ids):
        return {}
    rows, count = Rows.concat([instances, hidden]), len(instances.ids)
    same_instance = instances_with_lessons(schema, rows, log)
    owners = dict(zip(same_instance[:count].tolist(), instances.ids.tolist(), strict=True))
    owners.pop(EMPTY, None)
    by_inputs = dict(zip(instances.keys.tolist(), instances.ids.tolist(), strict=True))
    result: dict[int, list[int]] = {}
    for id_, instance, inputs in zip(
        hidden.ids.tolist(), same_instance[count:].tolist(), hidden.keys.tolist(), strict=True
    ):
        if owner := owners.get(instance) or by_inputs.get(inputs):
            result.setdefault(owner, []).append(id_)
    return result


def _without_protected_data(
    table: Table, schema: Schema, ignored: Sequence[str], redact_contacts: bool, warnings: list[str]
) -> Table:
    """Blank the columns, and redact the contacts, that the model began to protect after this version was trained."""
    columns = dict(table.columns)
    for name, kind in schema.kinds.items():
        if spellings(name, ignored):
            columns[name] = Cells.filled("", table.rows)
        elif redact_contacts and "contacts" not in schema.clean and (redact := cleaner(["contacts"], kind)):
            columns[name] = columns[name].map(redact)
    replaced = {name: cells for name, cells in columns.items() if cells is not table.columns[name]}
    if changed := [name for name, cells in replaced.items() if cells.tolist() != table.columns[name].tolist()]:
        warnings.append(
            f"This version is from before {listing(changed)} was ignored or redacted. The lesson is stored without "
            "that data, so here it may not decide an identical case. Release a newer version."
        )
    return table.having(columns)


def _contradictions(new: Rows, known: Rows, label: str) -> list[str]:
    taught = dict(zip(new.keys.tolist(), new.table.columns[label].tolist(), strict=True))
    warnings = []
    for rows in (known, new):
        labels = rows.table.columns[label]
        for row in np.flatnonzero(np.isin(rows.keys, new.keys)).tolist():
            if (winner := taught[int(rows.keys[row])]) != labels[row]:
                warnings.append(
                    f"This contradicts instance #{rows.ids[row]}, which is {labels[row]!r}. {winner!r} now answers "
                    "that case; relabel the instance if it is wrong."
                )
    if len(warnings) > MOST_WARNINGS:
        return [*warnings[:MOST_WARNINGS], f"{len(warnings) - MOST_WARNINGS:,} more instances are contradicted."]
    return warnings


def _unused_columns(table: Table, schema: Schema) -> list[str]:
    """An unknown column beside an absent one may be a typing mistake, and a taught example lasts."""
    known = [*schema.kinds, *schema.label_in(table)[:1], *schema.label_columns, *schema.role_columns.values(), BARE]
    unknown = [name for name in table.columns if not spellings(name, known)]
    absent = [name for name in schema.kinds if not spellings(name, table.columns) and BARE not in table.columns]
    if unknown and absent:
        return [f"The model has no column {listing(unknown)}, and {listing(absent)} is taught as missing."]
    return []


def _new_classes(schema: Schema, cells: list[str], classes: list[str]) -> list[str]:
    """A new class is allowed, but is often a typing mistake. Raises `InputError` for one that joins known labels."""
    new = sorted({label for cell in cells for label in schema.classes_of(cell)}.difference(classes))
    if not new:
        return []
    if schema.multi_label:
        for label in new:
            parts = [part.strip() for part in re.split("[,;|]", label.strip("[]"))]
            if len(parts) > 1 and set(parts) <= set(classes):
                raise InputError(f"{label!r} joins several labels. Write them as a list: {cell_of(parts)}")
    alike = [known for known in classes if fold(known) == fold(new[0])]
    are_new = "is a new class" if len(new) == 1 else "are new classes"
    return [f"{listing(new)} {are_new}.{guess(new[0], alike or classes)}"]
