"""Finding the versions that hold certain instances, without loading their learners."""

from collections.abc import Callable, Iterator

import numpy as np

from ..learners.columns.schema import Schema
from ..learners.corrections.log import Correction, CorrectionPage
from ..learners.encoding.dataset import Rows
from ..learners.instances import InstanceBase
from ..learners.support.arrays import Flags
from .detached import Copies
from .history import History, Version


def holders(history: History, wanted: Callable[[Schema, Rows], Flags]) -> Iterator[tuple[Version, list[Rows]]]:
    """Yield each version, oldest first, with those of its instances that are `wanted`, in runs.

    The original rows that its corrections replaced count too. Versions share most of their pages and newest instances,
    so each of those is read and tested once.
    """
    tested: dict[bytes, Rows | None] = {}
    copies = Copies()

    for version in history.versions.values():
        originals = version.corrections.originals if version.corrections else None
        schema, runs = copies.read(version.classifier.schema), []
        for base in [version.classifier.base] if originals is None else [version.classifier.base, originals]:
            pages = [page for page in base.pages if page._p_oid not in tested]
            tail = [instance for instance in base.tail if instance._p_oid not in tested]
            for page in pages:
                rows = InstanceBase(schema.label, 0, pages=[copies.read(page)]).rows()
                chosen = np.flatnonzero(wanted(schema, rows))
                tested[page._p_oid] = rows.take(chosen) if len(chosen) else None
            if tail:  # One test for all of them, since a small model has nothing but a tail.
                rows = InstanceBase(schema.label, 0, tail=map(copies.read, tail)).rows()
                for row, (instance, is_wanted) in enumerate(zip(tail, wanted(schema, rows), strict=True)):
                    tested[instance._p_oid] = rows.take(np.array([row])) if is_wanted else None
            runs += [tested[stored._p_oid] for stored in (*base.pages, *base.tail)]
        yield version, [run for run in runs if run is not None]


def corrections_held(history: History) -> Iterator[tuple[Correction, list[int]]]:
    """Yield the corrections of all versions, each with versions that hold it. A page that they share is read once."""
    pages: dict[bytes, tuple[CorrectionPage, list[int]]] = {}
    for version in history.versions.values():
        if (log := version.corrections) is not None:
            yield from ((Correction(*entry), [version.number]) for entry in log.recent)
            for page in log.archive.pages if log.archive else ():
                pages.setdefault(page._p_oid, (page, []))[1].append(version.number)
    for page, numbers in pages.values():
        yield from ((Correction(*entry), numbers) for entry in page.entries)
