"""Carrying what people taught and forgot into a new training, so that a nightly run undoes none of it."""

from typing import NamedTuple

import numpy as np

from .arrays import Ints, Words
from .classifier import Classifier
from .dataset import Rows
from .errors import InputError, listing
from .features import Features
from .keys import hashes, mix
from .schema import Schema, spellings

_ADVICE = "Train with --fresh to drop the corrections, or under another name to keep both."


class Carried(NamedTuple):
    rows: Rows
    next_id: int = 1
    taught: int = 0
    forgotten: int = 0


def carry_over(rows: Rows, schema: Schema, earlier: Classifier | None) -> Carried:
    """Drop the forgotten rows, give known rows their old ids, and add the taught ones."""
    if earlier is None:
        return Carried(rows)
    taught, given = earlier.base.taught_rows(), len(rows.ids)
    if taught is not None or len(earlier.forgotten):
        _check_columns(earlier.schema, schema)
    labels = rows.table.columns[schema.label]
    dropped = np.isin(hashes(labels.values), np.array(earlier.forgotten_classes, np.uint64))[labels.codes]
    if len(earlier.forgotten):
        dropped |= partners(_identities_in(earlier.schema, schema, rows), earlier.forgotten) >= 0
    if dropped.any():
        rows = rows.take(np.flatnonzero(~dropped))

    old = earlier.base.rows()
    trained = np.flatnonzero(~old.taught)
    match = partners(rows.identities(schema.label), old.identities(earlier.schema.label)[trained])
    ids = earlier.base.next_id - 1 + np.cumsum(match < 0)
    ids[match >= 0] = old.ids[trained[match[match >= 0]]]
    rows = rows._replace(ids=ids)
    if taught is not None:
        columns = {name: taught.table.columns[spellings(name, earlier.schema.kinds)[0]] for name in schema.kinds}
        columns[schema.label] = taught.table.columns[earlier.schema.label]
        try:
            table = Features(schema, rows.table).respell(taught.table.having(columns))
            rows = Rows.concat([rows, Rows.of(schema, table, taught=True)._replace(ids=taught.ids)])
        except InputError as error:
            raise InputError(f"A taught example no longer fits the columns: {error} {_ADVICE}") from None
    if not len(rows.ids):
        raise InputError(f"All {given:,} rows were forgotten earlier. {_ADVICE}")
    return Carried(rows, earlier.base.next_id, 0 if taught is None else len(taught.ids), int(dropped.sum()))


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


def _check_columns(old: Schema, new: Schema) -> None:
    gone = [name for name in old.kinds if not spellings(name, new.kinds)]
    added = [name for name in new.kinds if not spellings(name, old.kinds)]
    if gone or added:
        changes = [f"{listing(names)} {verb}" for names, verb in ((gone, "went"), (added, "came")) if names]
        raise InputError(f"What was taught or forgotten no longer fits the columns: {' and '.join(changes)}. {_ADVICE}")


def _identities_in(old: Schema, new: Schema, rows: Rows) -> Words:
    """The identities that the rows would have had under the old column names and kinds."""
    if old.kinds == new.kinds:
        return rows.identities(new.label)
    columns = {name: rows.table.columns[spellings(name, new.kinds)[0]] for name in old.kinds}
    table = rows.table.having({**columns, old.label: rows.table.columns[new.label]})
    try:
        return Rows.of(old, table).identities(old.label)
    except InputError as error:
        raise InputError(f"What was forgotten no longer fits the columns: {error} {_ADVICE}") from None
