"""The corrections of formats 1 and 2, which had no numbers, were one for each call, and kept no original rows."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..corrections.log import Correction, Corrections, class_hash
from ..corrections.revising import RowsOfVersion
from ..encoding.dataset import Rows
from ..support.hashing import hashes
from ..tables.column import Cells


def one_by_one(log: Corrections) -> list[Correction]:
    """Return a correction for each instance or class, with the `uid` that it has in every version, and no number."""
    corrections, names, copies = [], [], Counter[int]()
    for row_hash in log.forgotten_rows.identities.tolist() if log.forgotten_rows else ():
        copies[row_hash] += 1
        corrections.append(Correction("forget", row_hash=row_hash))
        names.append(repr((row_hash, copies[row_hash])))
    for call in log:
        for place, part in enumerate(_parts(call)):
            corrections.append(part)
            if call.time is not None:
                names.append(
                    repr((call.action, call.author, call.time, call.version, call.old_label, call.label, place))
                )
            elif call.fingerprints is not None:  # Rows that format 1 forgot, and that a training in format 2 found.
                names.append(repr((place, call.fingerprints.cells[place].tolist())))
            else:
                names.append(repr((call.action, call.ids, call.classes)))
    uids = hashes(names).tolist()
    return [each._replace(uid=uid) for each, uid in zip(corrections, uids, strict=True)]


def _parts(call: Correction) -> Iterator[Correction]:
    count = 0 if call.fingerprints is None else len(call.fingerprints.keys)
    if call.action == "forget class":
        yield from (call._replace(classes=(each,)) for each in call.classes)
    elif call.ids and call.fingerprints is None:
        yield from (call._replace(ids=(id_,)) for id_ in call.ids)
    elif call.ids and count == len(call.ids):
        yield from (call._replace(ids=(id_,), fingerprint=place) for place, id_ in enumerate(call.ids))
    elif not call.ids and call.fingerprints is not None:
        yield from (call._replace(fingerprint=place) for place in range(count))
    else:  # A renaming, or a call that has lost some fingerprints, so that they no longer pair with its ids.
        yield call


def with_numbers(
    log: Corrections, corrections: Sequence[Correction], instances: Rows, label: str, rows_of: RowsOfVersion
) -> Corrections:
    """Return a log of the current format with these `corrections`, which are those of `log` with their numbers."""
    first_labels = _first_labels(corrections, instances, label, rows_of)
    numbered = Corrections(forgotten_rows=log.forgotten_rows).added(corrections)
    rows = instances.where(np.isin(instances.ids, list(first_labels)))
    labels = Cells.of(first_labels[id_] for id_ in rows.ids.tolist())
    changed = ~labels.equal(rows.table.columns[label])
    return numbered.with_originals(rows.with_labels(label, labels).where(changed), label)


def _first_labels(
    corrections: Sequence[Correction], instances: Rows, label: str, rows_of: RowsOfVersion
) -> dict[int, str]:
    """Return the class that each relabelled instance first had, as far as the older versions or its hash tell."""
    known_classes = {class_hash(name): name for name in instances.table.columns[label].values}
    first: dict[int, str] = {}
    for correction in corrections:
        if correction.label is None:
            continue
        if (before := rows_of(correction.applied_to)) is not None:
            rows = before.instances
            labels = rows.table.columns[before.schema.label]
            moved = labels.holds(correction.old_label) if correction.old_label else np.isin(rows.ids, correction.ids)
            for row in np.flatnonzero(moved).tolist():
                first.setdefault(int(rows.ids[row]), labels[row])
        elif correction.fingerprints is not None and correction.fingerprint is not None:
            old_class = int(correction.fingerprints.labels[correction.fingerprint])
            if old_class in known_classes:
                first.setdefault(correction.ids[0], known_classes[old_class])
    return first
