"""Correcting a version by a few examples. The learner, its parameters and the column kinds stay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..answering.classifier import Classifier
from ..columns.names import spellings
from ..columns.schema import KEY, Schema, unlabelled
from ..encoding.dataset import Rows
from ..encoding.features import Features
from ..encoding.same_case import Fingerprints, HashedRows
from ..language.analyser import Names
from ..support.errors import InputError, UsageError, counted, guess, listing
from ..support.options import option
from ..tables.cleaning import cleaner
from ..tables.column import Cells
from ..tables.table import BARE, Table
from ..tables.values import fold
from .bans import Bans, describe, flags
from .log import Authorship, Correction, Corrections, class_hashes
from .refitting import Corrected, fit_from_scratch, refit
from .targets import Targets, holding

MOST_WARNINGS = 5


@dataclass(frozen=True)
class Given:
    """What a caller says of the examples beside their cells: the class of all, and the key of a single one."""

    label: str | None = None
    key: str | None = None

    def applied(self, table: Table, schema: Schema) -> Table:
        """Return the table with these as columns. Raises `UsageError` where the key does not apply."""
        columns = dict(table.columns)
        if self.label is not None:
            columns[schema.label] = Cells.filled(self.label, table.rows)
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
    """Add examples, with ids from `next_id` at least. A case identical to one of them gets its latest taught label.

    Raises `InputError` for an empty example, one that does not fit the columns, or if all of them were erased.
    """
    if not table.rows:
        raise InputError(f"{table.source} has no examples to learn.")
    schema, known, vocabulary = classifier.schema, classifier.learner.data.rows, vocabulary_of(classifier)
    table = (given or Given()).applied(table, schema)
    warnings = _unused_columns(table, schema)
    source = schema.labelled(table)
    kept = ~unlabelled(table, schema.label_in(table)[0])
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
    rows = Rows.of(schema, schema.analyse(table, names), max(next_id, classifier.base.next_id), taught=True)
    labels = list(table.columns[schema.label].counts())
    warnings += _contradictions(rows, known, schema.label) + _new_classes(labels, vocabulary.classes)
    if schema.key not in (None, schema.group):
        warnings += _reused_keys(rows, known)
    correction = Correction("learn", *authorship, ids=tuple(rows.ids.tolist()), classes=class_hashes(labels))
    new = refit(classifier, classifier.base.added(rows))
    return Corrected(
        new,
        log.added([correction]),
        warnings=warnings,
        learned=list(correction.ids),
        left_out=np.flatnonzero(~kept).tolist(),
    )


def forget(
    classifier: Classifier, log: Corrections, targets: Targets, authorship: Authorship, *, keep_out: bool = True
) -> Corrected:
    """Remove instances. With `keep_out`, later trainings leave their rows out too.

    Raises `NotFoundError` for an unknown id, key or class, and `InputError` if no instance would be left.
    """
    if not targets:
        raise UsageError("Say what to forget: an instance's id or key, or a class.")
    rows, schema = classifier.learner.data.rows, classifier.schema
    named = targets.named(classifier)
    gone = named | targets.in_classes(classifier)
    if gone.all():
        raise InputError("That would leave the model with no instances. Use `kb delete` to remove a model.")
    corrections = []
    if named.any():
        fingerprints = Fingerprints.of(HashedRows(schema, rows.table), named, rows.taught) if keep_out else None
        corrections.append(
            Correction("forget", *authorship, tuple(rows.ids[named].tolist()), fingerprints=fingerprints)
        )
    if targets.classes:
        corrections.append(Correction("forget class", *authorship, classes=class_hashes(targets.classes)))
    new = refit(classifier, classifier.base.without(rows.ids[gone]))
    identities = rows.identities(schema.label)
    copies = rows.ids[np.isin(identities, identities[gone]) & ~gone].tolist()
    warnings = [f"Identical instances remain, with the id {listing(copies)}."] if copies else []
    return Corrected(new, log.added(corrections), warnings=warnings, forgotten=rows.ids[gone].tolist())


def relabel(
    classifier: Classifier, log: Corrections, moves: Mapping[str, Targets], authorship: Authorship
) -> Corrected:
    """Move instances, or whole classes, to other classes. `moves` has the instances for each new label.

    Raises `NotFoundError` for an unknown id, key or class, and `InputError` if all have their label already.
    """
    if not moves or not all([*moves.keys(), *moves.values()]):
        raise UsageError("Say what to relabel, by an instance's id or key or as a class, and give the new class.")
    rows, schema = classifier.learner.data.rows, classifier.schema
    labels, hashed = rows.table.columns[schema.label], HashedRows(schema, rows.table)
    codes, corrections, new_classes = labels.codes.astype(np.int32), [], []
    for code, (label, targets) in enumerate(moves.items(), len(labels.values)):
        others = ~labels.holds(label)
        named = targets.named(classifier) & others
        codes[named | (targets.in_classes(classifier) & others)] = code
        if named.any():
            fingerprints = Fingerprints.of(hashed, named, rows.taught)
            ids, classes = tuple(rows.ids[named].tolist()), class_hashes([label])
            corrections.append(Correction("relabel", *authorship, ids, classes, label=label, fingerprints=fingerprints))
            new_classes += _new_classes([label], classifier.learner.features.classes)
        corrections += [
            Correction("rename class", *authorship, old_label=name, label=label) for name in targets.classes
        ]
    moved = codes >= len(labels.values)
    if not moved.any():
        raise InputError(f"The class is {listing(moves)} already, so nothing was changed.")
    new = fit_from_scratch(classifier, with_labels(rows, schema, Cells(codes, [*labels.values, *moves])), corrections)
    return Corrected(new, log.added(corrections), warnings=new_classes, relabelled=rows.ids[moved].tolist())


def with_labels(rows: Rows, schema: Schema, labels: Cells) -> Rows:
    """Return the same rows with other labels."""
    return rows._replace(table=rows.table.having({**rows.table.columns, schema.label: labels}))


def vocabulary_of(classifier: Classifier) -> Features:
    """Return the classes and values of a classifier, without analysing the texts of one that stores no vocabulary."""
    schema = classifier.schema
    return classifier.vocabulary or Features(schema.replace(analyser=None), classifier.learner.data.rows.table)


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


def _reused_keys(new: Rows, known: Rows) -> list[str]:
    keys = known.table.columns[KEY]
    rows = np.flatnonzero(
        holding(keys, list(filter(None, new.table.columns[KEY].tolist()))) & ~np.isin(known.keys, new.keys)
    )
    if not len(rows):
        return []
    return [f"Instance #{known.ids[rows[0]]} has the key {keys[rows[0]]!r} too. Forget it if it is outdated."]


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
    known = [*schema.kinds, *schema.label_in(table)[:1], *schema.carried.values(), BARE]
    unknown = [name for name in table.columns if not spellings(name, known)]
    absent = [name for name in schema.kinds if not spellings(name, table.columns) and BARE not in table.columns]
    if unknown and absent:
        return [f"The model has no column {listing(unknown)}, and {listing(absent)} is taught as missing."]
    return []


def _new_classes(labels: list[str], classes: list[str]) -> list[str]:
    """A new class is allowed, but is often a typing mistake."""
    new = sorted(set(labels) - set(classes))
    if not new:
        return []
    alike = [known for known in classes if fold(known) == fold(new[0])]
    return [f"{listing(new)} is a new class.{guess(new[0], alike or classes)}"]
