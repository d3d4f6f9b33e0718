"""The warnings of a training about its columns, its classes and the lessons that it carried over."""

import shlex
from collections import Counter

import numpy as np

from ..answering.classifier import Classifier
from ..columns.schema import KEY, Schema
from ..corrections.log import class_hash
from ..corrections.retraining import Reapplied
from ..encoding.dataset import Rows
from ..support.arrays import Flags
from ..support.errors import counted, listing
from ..support.options import option
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.values import MISSING

MAX_LISTED = 5


def unknown_column(name: str) -> str:
    """Return the reason for leaving out a column that the recipe does not know."""
    return f"not in the recipe; {option('use', name)} adds it"


def about_new_columns(names: list[str]) -> list[str]:
    """Return a warning about columns that are new to the recipe."""
    if not names:
        return []
    advice = f"Decide with {option('use', names[0])} or {option('ignore', names[0])}."
    return [f"The recipe does not know the column {listing(names)}, so it was left out. {advice}"]


def about_repeated_keys(schema: Schema, table: Table) -> list[str]:
    """Return a warning if several rows have one key, unless the key is also the group."""
    if schema.key in (None, schema.group):
        return []
    repeated = [key for key, count in table.columns[KEY].counts().items() if count > 1 and key not in MISSING]
    if not repeated:
        return []
    return [
        f"The data repeats {counted(len(repeated), 'key')} in {schema.key!r}, such as {repeated[0]!r}. Such rows are "
        "told apart by their inputs, so a lesson with that key replaces only a row with the same inputs."
    ]


def about_revived_classes(model: str, label: str, reapplied: Reapplied, earlier: Classifier) -> list[str]:
    """Return warnings where the data has rows of a class whose instances had all been moved to other classes."""
    moves = {each.fingerprints for each in reapplied.log if each.action == "relabel" and each.fingerprints}
    if not moves:
        return []
    former = {hashed for fingerprints in moves for hashed in fingerprints.labels.tolist()}
    known = earlier.base.rows().table.columns[earlier.schema.label].occurring
    return [
        f"The class {name!r} is back with {counted(count, 'new row')}, although all its instances had been relabelled. "
        f"Relabel those too; this lists them: kb query {model} instances --class {shlex.quote(name)}"
        for name, count in reapplied.data.table.columns[label].counts().items()
        if name not in known and class_hash(name) in former
    ]


def about_lessons(model: str, schema: Schema, reapplied: Reapplied) -> list[str]:
    """Return warnings where the lessons disagree with the data, or no longer fit its columns."""
    warnings = []
    if lost := reapplied.lost_lessons:
        warnings.append(
            f"The taught example {listing(lost)} has no cell in the columns that are left, and was dropped."
        )
    trained, kept = reapplied.data, reapplied.instances.where(reapplied.instances.taught)
    if not len(kept.ids):
        return warnings
    labels, lessons = trained.table.columns[schema.label], kept.table.columns[schema.label]
    for name in sorted(schema.class_counts(lessons).keys() - schema.class_counts(labels).keys())[:MAX_LISTED]:
        command = f"kb relabel {model} --class {shlex.quote(name)} --as NEW"
        warnings.append(f"Only taught examples have the class {name!r}. If the data has renamed it, run: {command}")
    latest = dict(zip(kept.keys.tolist(), range(len(kept.ids)), strict=True))
    overruled: dict[int, Counter[str]] = {}
    for row in np.flatnonzero(np.isin(trained.keys, kept.keys)).tolist():
        lesson = latest[int(trained.keys[row])]
        if labels[row] != lessons[lesson]:
            overruled.setdefault(lesson, Counter())[labels[row]] += 1
    worst_first = sorted(overruled.items(), key=lambda item: (-item[1].total(), item[0]))
    corrections = reapplied.log.lessons()
    for lesson, others in worst_first[:MAX_LISTED]:
        number = corrections[int(kept.ids[lesson])].number
        warnings.append(
            f"The taught example #{kept.ids[lesson]} ({lessons[lesson]!r}) overrules {counted(others.total(), 'row')} "
            f"of the data ({listing(others)}). If the data is right, run: kb retract {model} {number}"
        )
    if len(overruled) > MAX_LISTED:
        warnings.append(f"{len(overruled) - MAX_LISTED:,} more taught examples overrule rows of the data.")
    return warnings


def about_relabelled(model: str, table: Table, label: str, corrected: Cells, overruled: Flags) -> list[str]:
    """Return warnings where the data now gives a relabelled row a third class."""
    given = table.columns[label]
    return [
        f"{table.where(row)} now has the class {given[row]!r}, but was relabelled {corrected[row]!r}, which holds. "
        f"If the data is right, relabel it again: kb relabel {model} --id N --as {shlex.quote(given[row])}"
        for row in np.flatnonzero(overruled)[:MAX_LISTED].tolist()
    ]


def about_classes(rows: Rows, schema: Schema, *, are_descriptions: bool) -> list[str]:
    """Return warnings about classes of one row, and about identical rows with different labels.

    If the rows `are_descriptions` of their classes, one row for each is what the user meant.
    """
    warnings = []
    label = schema.label
    labels = rows.table.columns[label]
    counts = schema.class_counts(labels)
    if len(counts) == 1 and not schema.multi_label:
        warnings.append(f"Every row has the class {listing(counts)}, so that will be every answer.")
    elif not are_descriptions and (single := [name for name, count in counts.items() if count == 1]):
        warnings.append(f"Only one row has the class {listing(single)}.")
    order = np.argsort(rows.keys, kind="stable")
    keys, identities = rows.keys[order], rows.identities(label)[order]
    clashes = np.flatnonzero((keys[1:] == keys[:-1]) & (identities[1:] != identities[:-1]) & ~rows.taught[order][1:])
    if len(clashes):
        first = clashes[order[clashes].argmin()]
        pair = " and ".join(f"#{rows.ids[row]} ({labels[row]!r})" for row in order[first : first + 2].tolist())
        cases = counted(len(np.unique(keys[clashes])), "case")
        warnings.append(f"Identical rows have different labels in {cases}, such as {pair}.")
    return warnings
