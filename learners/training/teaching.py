"""Changing a classifier by a few examples. The learner, its parameters and the column kinds stay."""

from collections.abc import Collection

import numpy as np

from ..answering.classifier import Classifier
from ..encoding.dataset import Rows
from ..encoding.features import Features
from ..encoding.row_hashes import hashes
from ..encoding.schema import Schema, spellings
from ..instances import InstanceBase
from ..language.analyser import Names
from ..support.errors import InputError, NotFoundError, UsageError, guess, listing, suggest
from ..tables.column import Cells
from ..tables.table import BARE, Table
from ..tables.values import fold, spell
from .fitting import refit
from .training import Outcome

MOST_WARNINGS = 5


def learn(old: Classifier, table: Table, label: str | None = None, names: Names | None = None) -> Outcome:
    """Add examples. A case identical to one of them gets its latest taught label."""
    if not table.rows:
        raise InputError(f"{table.source} has no examples to learn.")
    schema, known = old.schema, old.learner.data.rows
    vocabulary = old.vocabulary or Features(schema.replace(analyser=None), known.table)
    if label is not None:
        table = table.having({**table.columns, schema.label: Cells.filled(spell(label), table.rows)})
    warnings = _unused_columns(table, schema)
    table = vocabulary.respell(schema.align(table, labelled=True))
    for row in range(table.rows):
        if not any(table.columns[name][row] for name in schema.kinds):
            raise InputError(f"{table.where(row)} is empty, so there is nothing to learn from it.")
    rows = Rows.of(schema, schema.analyse(table, names), old.base.next_id, taught=True)
    warnings += _contradictions(rows, known, schema.label) + _new_classes(table, schema.label, vocabulary.classes)
    return Outcome(_refitted(old, old.base.added(rows)), warnings, {"learned": rows.ids.tolist()})


def forget(old: Classifier, ids: Collection[int], labels: Collection[str]) -> Outcome:
    """Remove instances by id, and whole classes."""
    if not ids and not labels:
        raise UsageError("Say what to forget: an instance id or a class.")
    rows, column = old.learner.data.rows, old.schema.label
    cells = rows.table.columns[column]
    if unknown := sorted(set(ids).difference(rows.ids.tolist())):
        raise NotFoundError(f"No instance has the id {listing(unknown)}. `kb query NAME instances` lists them.")
    for label in sorted(set(labels).difference(classes := cells.counts())):
        raise NotFoundError(f"The model has no class {label!r}.{suggest(label, classes)}")
    named = np.isin(rows.ids, list(ids))
    gone = named | np.array([value in labels for value in cells.values])[cells.codes]
    if gone.all():
        raise InputError("That would leave the model with no instances. Use `kb delete` to remove a model.")
    new = _refitted(old, old.base.without(rows.ids[gone]))
    identities = rows.identities(column)
    new.forgotten = np.concatenate([old.forgotten, identities[named & ~rows.taught]])
    new.forgotten_classes = tuple(sorted({*old.forgotten_classes, *hashes(labels).tolist()}))
    twins = rows.ids[np.isin(identities, identities[gone]) & ~gone].tolist()
    warnings = [f"Identical instances remain, with the id {listing(twins)}."] if twins else []
    return Outcome(new, warnings, {"forgotten": rows.ids[gone].tolist()})


def _refitted(old: Classifier, base: InstanceBase) -> Classifier:
    new = refit(old, base)
    new.forgotten, new.forgotten_classes = old.forgotten, old.forgotten_classes
    return new


def _contradictions(new: Rows, known: Rows, label: str) -> list[str]:
    taught = dict(zip(new.keys.tolist(), new.table.columns[label].tolist(), strict=True))
    warnings = []
    for rows in (known, new):
        labels = rows.table.columns[label]
        for row in np.flatnonzero(np.isin(rows.keys, new.keys)).tolist():
            if (winner := taught[int(rows.keys[row])]) != labels[row]:
                warnings.append(
                    f"This contradicts instance #{rows.ids[row]}, which is {labels[row]!r}. {winner!r} now answers "
                    "that case; forget the instance if it is wrong."
                )
    rest = len(warnings) - MOST_WARNINGS
    return warnings[:MOST_WARNINGS] + [f"{rest:,} more instances are contradicted."] * (rest > 0)


def _unused_columns(table: Table, schema: Schema) -> list[str]:
    """An unknown column beside an absent one may be a typing mistake, and a taught example lasts."""
    known = [*schema.kinds, *schema.label_in(table)[:1], BARE]
    unknown = [name for name in table.columns if not spellings(name, known)]
    absent = [name for name in schema.kinds if not spellings(name, table.columns) and BARE not in table.columns]
    return [f"The model has no column {listing(unknown)}, and {listing(absent)} is taught as missing."] * bool(
        unknown and absent
    )


def _new_classes(table: Table, label: str, classes: list[str]) -> list[str]:
    """A new class is allowed, but is often a typing mistake."""
    new = sorted(table.columns[label].counts().keys() - set(classes))
    if not new:
        return []
    alike = [known for known in classes if fold(known) == fold(new[0])]
    return [f"{listing(new)} is a new class.{guess(new[0], alike or classes)}"]
