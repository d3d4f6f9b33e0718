"""Carrying what people taught and forgot into a new training, so that a nightly run undoes none of it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..answering.classifier import Classifier
from ..encoding.dataset import Rows
from ..encoding.features import Features
from ..encoding.row_hashes import hashes, mix
from ..encoding.schema import Schema, spellings
from ..support.arrays import Ints, Words
from ..support.errors import InputError, counted, listing
from ..tables.column import Cells
from ..tables.table import Table

_ADVICE = "Train with --fresh to drop the corrections, or under another name to keep both."


class Carried(NamedTuple):
    rows: Rows
    forgotten: Words = Classifier.forgotten
    """The identities to leave out of the next training too, under the new columns."""
    next_id: int = 1
    taught: int = 0
    dropped: int = 0


def carry_over(table: Table, schema: Schema, earlier: Classifier | None, unused: Collection[str] = ()) -> Carried:
    """Drop the forgotten rows of a training table, give known rows their old ids, and add the taught ones.

    `unused` are the columns that kb itself left out this time, as ids or as empty.
    """
    rows = Rows.of(schema, schema.align(table, labelled=True))
    if earlier is None:
        return Carried(rows)
    taught, forgotten = earlier.base.taught_rows(), earlier.forgotten.copy()
    if taught is not None or len(forgotten):
        _check_columns(earlier, schema, table, unused)
    labels = rows.table.columns[schema.label]
    dropped = np.isin(hashes(labels.values), np.array(earlier.forgotten_classes, np.uint64))[labels.codes]
    if len(forgotten):
        identities = rows.identities(schema.label)
        same = earlier.schema.kinds == schema.kinds
        found = partners(identities if same else _identities_in(earlier.schema, table, labels), forgotten)
        forgotten[found[found >= 0]] = identities[found >= 0]
        dropped |= found >= 0
    if dropped.any():
        rows = rows.take(np.flatnonzero(~dropped))
    rows = rows._replace(ids=_kept_ids(rows.identities(schema.label), earlier))
    if taught is not None:
        rows = Rows.concat([rows, _recast(taught, earlier.schema, schema, rows.table)])
    if not len(rows.ids):
        raise InputError(f"All {table.rows:,} rows were forgotten earlier. {_ADVICE}")
    return Carried(rows, forgotten, earlier.base.next_id, 0 if taught is None else len(taught.ids), int(dropped.sum()))


def lost(current: Classifier | None, imported: Classifier) -> list[str]:
    """A warning where a classifier from elsewhere lacks corrections of the one that it replaces."""
    lacking = len(_corrections(current) - _corrections(imported)) if current else 0
    advice = "Later trainings will lack them too; `kb rollback` brings them back."
    return [f"This version lacks {counted(lacking, 'correction')} of the one before. {advice}"] * bool(lacking)


def _corrections(classifier: Classifier) -> set[int]:
    taught = classifier.base.taught_rows()
    examples = [] if taught is None else taught.identities(classifier.schema.label).tolist()
    return {*examples, *classifier.forgotten.tolist(), *classifier.forgotten_classes}


def _kept_ids(identities: Words, earlier: Classifier) -> Ints:
    old = earlier.base.rows()
    trained = np.flatnonzero(~old.taught)
    match = partners(identities, old.identities(earlier.schema.label)[trained])
    ids: Ints = earlier.base.next_id - 1 + np.cumsum(match < 0)
    ids[match >= 0] = old.ids[trained[match[match >= 0]]]
    return ids


def _recast(taught: Rows, old: Schema, new: Schema, trained: Table) -> Rows:
    """Taught rows under the new names, kinds and spellings."""
    columns = {name: taught.table.columns[spellings(name, old.kinds)[0]] for name in new.kinds}
    columns[new.label] = taught.table.columns[old.label]
    try:
        table = Features(new, trained).respell(taught.table.having(columns))
        return Rows.of(new, table, taught=True)._replace(ids=taught.ids)
    except InputError as error:
        raise InputError(f"A taught example no longer fits the columns: {error} {_ADVICE}") from None


def partners(these: Words, those: Words) -> Ints:
    """For each of `these` keys, the position of an equal one in `those`, or -1. Each is used once, in order."""
    if not len(those):
        return np.full(len(these), -1)
    these, those = _numbered(these), _numbered(those)
    order = np.argsort(those)
    found = order[np.minimum(np.searchsorted(those[order], these), len(those) - 1)]
    return np.where(those[found] == these, found, -1)


def _numbered(keys: Words) -> Words:
    """Make repeated keys distinct, by how many equal ones come before."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    repeats = np.empty(len(keys), np.uint64)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return keys + mix(repeats)


def _check_columns(earlier: Classifier, new: Schema, table: Table, unused: Collection[str]) -> None:
    old = earlier.schema
    gone = [name for name in old.kinds if not spellings(name, [*new.kinds, *unused])]
    added = [name for name in new.kinds if not spellings(name, old.kinds)]
    changes = [f"{listing(names)} {verb}" for names, verb in ((gone, "went"), (added, "came")) if names]
    if not spellings(old.label, [new.label]):
        familiar = table.columns[new.label].counts().keys() & earlier.learner.features.classes
        if spellings(old.label, table.columns) or not familiar:  # Otherwise the label column was merely renamed.
            changes.append(f"the label is {new.label!r} and was {old.label!r}")
    if changes:
        raise InputError(f"What was taught or forgotten no longer fits the columns: {' and '.join(changes)}. {_ADVICE}")


def _identities_in(old: Schema, table: Table, labels: Cells) -> Words:
    """The identities that the rows would have had under the old columns."""
    try:
        return Rows.of(old, table.having({**old.align(table).columns, old.label: labels})).identities(old.label)
    except InputError as error:
        raise InputError(f"What was forgotten no longer fits the columns: {error} {_ADVICE}") from None
