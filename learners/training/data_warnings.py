"""The warnings of a training about its columns, its classes and the lessons that it carried over."""

import shlex
from collections import Counter

import numpy as np

from ..encoding.dataset import Rows
from ..support.arrays import Flags
from ..support.errors import counted, listing
from ..support.options import option
from ..tables.column import Cells
from ..tables.table import Table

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


def about_lessons(model: str, label: str, trained: Rows, taught: Rows, kept: Rows) -> list[str]:
    """Return warnings about lessons that were dropped, or that disagree with the data.

    `taught` is all the lessons, and `kept` those that still fit the columns.
    """
    warnings = []
    if lost := sorted(set(taught.ids.tolist()).difference(kept.ids.tolist())):
        warnings.append(
            f"The taught example {listing(lost)} has no cell in the columns that are left, and was dropped."
        )
    labels, lessons = trained.table.columns[label], kept.table.columns[label]
    for name in sorted(lessons.counts().keys() - labels.counts().keys())[:MAX_LISTED]:
        command = f"kb relabel {model} --class {shlex.quote(name)} --as NEW"
        warnings.append(f"Only taught examples have the class {name!r}. If the data has renamed it, run: {command}")
    latest = dict(zip(kept.keys.tolist(), range(len(kept.ids)), strict=True))
    overruled: dict[int, Counter[str]] = {}
    for row in np.flatnonzero(np.isin(trained.keys, kept.keys)).tolist():
        lesson = latest[int(trained.keys[row])]
        if labels[row] != lessons[lesson]:
            overruled.setdefault(lesson, Counter())[labels[row]] += 1
    worst_first = sorted(overruled.items(), key=lambda item: (-item[1].total(), item[0]))
    for lesson, others in worst_first[:MAX_LISTED]:
        warnings.append(
            f"The taught example #{kept.ids[lesson]} ({lessons[lesson]!r}) overrules {counted(others.total(), 'row')} "
            f"of the data ({listing(others)}). If the data is right, run: kb forget {model} --id {kept.ids[lesson]}"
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


def about_classes(rows: Rows, label: str) -> list[str]:
    """Return warnings about classes of one row, and about identical rows with different labels."""
    warnings = []
    labels = rows.table.columns[label]
    counts = labels.counts()
    if len(counts) == 1:
        warnings.append(f"Every row has the class {listing(counts)}, so that will be every answer.")
    elif single := [name for name, count in counts.items() if count == 1]:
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
