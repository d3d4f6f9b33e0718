"""A model's corrections as people see them: with their cases and classes, and where each is live."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..learners.columns.schema import KEY, Schema
from ..learners.corrections.log import Correction, Corrections, class_hash
from ..learners.corrections.revising import StoredRows
from ..learners.encoding.dataset import Rows
from ..learners.support.errors import shortened
from ..learners.support.object_graph import without_gc
from ..learners.tables.label_sets import labels_of
from ..learners.training.trained import Trained
from ..results import CorrectionInfo
from .catalog import Catalog
from .history import History
from .refs import Ref
from .repository import Repository

WIDEST_CASE = 80


class _Case(NamedTuple):
    values: dict[str, str]
    key: str | None
    label: str

    def __str__(self) -> str:
        if len(self.values) == 1:
            text = repr(shortened("".join(self.values.values()), WIDEST_CASE))
        else:
            text = shortened(", ".join(f"{name}={cell or '?'}" for name, cell in self.values.items()), WIDEST_CASE)
        return f"[{self.key}] {text}" if self.key else text


class ModelCorrections:
    """The corrections of one model, as one connection sees them. Each version's log is read once."""

    def __init__(self, repository: Repository, catalog: Catalog, name: str) -> None:
        self.history: History = catalog.history(name)
        self._repository, self._catalog = repository, catalog
        self._logs: dict[int, Corrections] = {}
        self._uncommitted: dict[int, Trained] = {}

    def targets(self) -> dict[str, int]:
        """Return the version of each pointer: the name first, and then the tags."""
        return {pointer: self.history.target(pointer) or 0 for pointer in sorted(self.history.pointers)}

    def ref(self, pointer: str) -> str:
        """Return a pointer as `NAME` or `NAME@tag`."""
        return str(Ref(self.history.name, tag=pointer or None))

    def log(self, version: int) -> Corrections:
        """Return the log of a version that a pointer is on, or has been on."""
        if version not in self._logs:
            self._logs[version] = self._repository.corrections(self._catalog, self.history, version)
        return self._logs[version]

    def trained(self, version: int) -> Trained:
        """Return the content of such a version."""
        return self._uncommitted.get(version) or self._repository.read_numbered(self._catalog, self.history, version)

    def rows(self, version: int | None) -> StoredRows | None:
        """Return the rows of any version, or None if it has been deleted."""
        return self._repository.rows(self._catalog, self.history, version, self.log)

    def note_new(self, version: int, trained: Trained) -> None:
        """Take note of a version that this transaction has added, which cannot be read back before the commit."""
        self._uncommitted[version], self._logs[version] = trained, trained.corrections

    def note_unreadable(self, version: int) -> None:
        """Treat a damaged version as having no corrections, so that a pointer can leave it."""
        self._logs[version] = Corrections()

    def live(self, pointer: str | None = None) -> dict[int, list[Correction]]:
        """Return each correction that the name or a tag has, or that one `pointer` has, under a version with it."""
        seen: set[int] = set()
        by_version: dict[int, list[Correction]] = {}
        for each_pointer, version in self.targets().items():
            if pointer in (None, each_pointer) and version not in by_version:
                by_version[version] = [each for each in self.log(version) if each.uid not in seen]
                seen.update(each.uid for each in by_version[version])
        return by_version

    @without_gc()
    def describe(self, by_version: dict[int, list[Correction]]) -> list[CorrectionInfo]:
        """Describe corrections, oldest first. Each is listed under a committed version that has it."""
        if not any(by_version.values()):
            return []
        holders = {self.ref(pointer): {each.uid for each in self.log(n)} for pointer, n in self.targets().items()}
        retracted, described = self.history.retracted_uids(), []
        for version, corrections in by_version.items():
            if not corrections:
                continue
            cases, classes = self._cases(version, corrections)
            multi_label = self.history.versions[version].classifier.schema.multi_label
            for each in corrections:
                case = cases.get(each.ids[0]) if each.ids and each.action != "forget class" else None
                label: str | None
                if case is not None:
                    label, words = each.label or case.label, str(case)
                else:
                    label = each.label or (classes.get(each.classes[0]) if len(each.classes) == 1 else None)
                    words = each.its_ids()
                is_set = multi_label and each.action != "rename class"
                described.append(
                    CorrectionInfo(
                        number=each.number,
                        action=each.action,
                        author=each.author,
                        time=each.time,
                        label=list(labels_of(label)) if label and is_set else label,
                        values=case.values if case else {},
                        key=case.key if case else None,
                        old_label=each.old_label,
                        provisional=each.provisional,
                        ids=list(each.ids),
                        version=each.version,
                        live=[ref for ref, uids in holders.items() if each.uid in uids],
                        retracted=each.uid in retracted,
                        text=each.phrased(words, label),
                    )
                )
        return sorted(described, key=lambda each: each.number)

    def _cases(self, version: int, corrections: Sequence[Correction]) -> tuple[dict[int, _Case], dict[int, str]]:
        """Return the rows that corrections name by id, and classes by hash. Forgotten ones are in older versions."""
        wanted_ids = {each.ids[0] for each in corrections if each.ids}
        wanted_classes = {each.classes[0] for each in corrections if each.action == "forget class"}
        cases: dict[int, _Case] = {}
        classes: dict[int, str] = {}

        def look_in(number: int | None) -> None:
            if (stored := self.rows(number)) is not None:
                found = stored.given.where(np.isin(stored.given.ids, list(wanted_ids)))
                cases.update(_as_cases(found, stored.schema))
                wanted_ids.difference_update(found.ids.tolist())
                labels = stored.instances.table.columns[stored.schema.label].occurring if wanted_classes else ()
                classes.update((class_hash(label), label) for label in labels)
                wanted_classes.difference_update(classes)

        look_in(version)
        tried: set[int | None] = {None}
        for each in self.log(version) if wanted_ids or wanted_classes else ():
            for_a_class = each.action == "forget class" and (wanted_ids or wanted_classes.intersection(each.classes))
            for_an_id = each.action == "forget" and wanted_ids.intersection(each.ids)
            if (for_a_class or for_an_id) and each.applied_to not in tried:
                tried.add(each.applied_to)
                look_in(each.applied_to)
        return cases, classes


def _as_cases(rows: Rows, schema: Schema) -> dict[int, _Case]:
    columns, names = rows.table.columns, list(schema.kinds)
    cells = zip(*(columns[name].tolist() for name in names), strict=True)
    keys = columns[KEY].tolist() if schema.key else [""] * len(rows.ids)
    return {
        id_: _Case(dict(zip(names, values, strict=True)), key or None, label)
        for id_, values, key, label in zip(rows.ids.tolist(), cells, keys, columns[schema.label].tolist(), strict=True)
    }
