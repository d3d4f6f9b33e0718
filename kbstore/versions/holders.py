"""Finding the versions that hold certain instances, without loading their learners."""

from collections.abc import Callable, Iterator
from typing import Any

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

    def hits(version: Version, stored: Any, *, is_page: bool) -> Rows | None:
        if stored._p_oid not in tested:
            part, schema = [copies.read(stored)], copies.read(version.classifier.schema)
            alone = InstanceBase(schema.label, 0, pages=part) if is_page else InstanceBase(schema.label, 0, tail=part)
            rows = alone.rows()
            chosen = np.flatnonzero(wanted(schema, rows))
            tested[stored._p_oid] = rows.take(chosen) if len(chosen) else None
        return tested[stored._p_oid]

    for version in history.versions.values():
        originals = version.corrections.originals if version.corrections else None
        runs = []
        for base in [version.classifier.base] if originals is None else [version.classifier.base, originals]:
            runs += [hits(version, page, is_page=True) for page in base.pages]
            runs += [hits(version, instance, is_page=False) for instance in base.tail]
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
