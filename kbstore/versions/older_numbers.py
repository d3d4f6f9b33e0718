"""Numbers for the corrections of versions that were stored before corrections had any.

Reading writes nothing, so the numbers are worked out from the versions that the name and the tags point to. They are
stored just before one of those pointers first moves, and so never change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..learners.corrections.log import Correction, Corrections
from ..learners.support.errors import StoreError
from ..learners.support.stored import Stored
from ..storages import Interrupted
from .detached import Copies


@dataclass(eq=False)
class OlderNumbers(Stored):
    """The numbers that were given to the corrections of some `versions`."""

    versions: tuple[int, ...] = ()
    entries: tuple[tuple[int, int, int | None], ...] = ()
    """The `uid`, `number` and `applied_to` of each correction."""

    def extended(self, versions: Mapping[int, Any], more: Sequence[int], last_number: int) -> "OlderNumbers":
        """Return these numbers, and those after `last_number` for the other corrections of `more` of the `versions`."""
        known = {uid for uid, _, _ in self.entries}
        new: dict[int, tuple[Correction, int | None]] = {}
        for number in more:
            unknown = [
                each for each in corrections_of(versions[number]) if each.uid not in known and each.uid not in new
            ]
            undated = _undated_origins(versions, number) if any(each.time is None for each in unknown) else {}
            for each in unknown:
                new[each.uid] = each, undated.get(each.uid) if each.time is None else _origin(versions, each)
        in_order = sorted(new.values(), key=lambda pair: pair[0].time or "")
        entries = [(each.uid, number, origin) for number, (each, origin) in enumerate(in_order, last_number + 1)]
        return OlderNumbers((*self.versions, *more), (*self.entries, *entries))

    def numbered(self, log: Corrections) -> list[Correction]:
        """Return the corrections of one of the `versions`, with their numbers."""
        from ..learners.older_formats.unnumbered_corrections import one_by_one

        known = {uid: {"number": number, "applied_to": origin} for uid, number, origin in self.entries}
        return [each._replace(**known[each.uid]) for each in one_by_one(log)]  # type: ignore[arg-type]


def corrections_of(version: Any) -> list[Correction]:
    """Return a version's unnumbered corrections. A damaged version has none, so that a pointer can still leave it."""
    from ..learners.older_formats.format_1 import with_recipe_and_corrections
    from ..learners.older_formats.unnumbered_corrections import one_by_one

    try:
        if version.corrections is None:
            log = with_recipe_and_corrections(Copies().read(version.classifier)).corrections
        else:
            log = Copies().read(version.corrections)
    except Interrupted:
        raise
    except StoreError:
        return []
    return one_by_one(log) if log.last_number is None else []


def _origin(versions: Mapping[int, Any], correction: Correction) -> int | None:
    """Return the version that a correction was applied to. An imported one names a version of another history."""
    made = versions.get(correction.version or 0)
    command = {"forget class": "forget", "rename class": "relabel"}.get(correction.action, correction.action)
    return made.parent if made is not None and (made.author, made.action) == (correction.author, command) else None


def _undated_origins(versions: Mapping[int, Any], number: int) -> dict[int, int]:
    """Return, by `uid`, the version that each undated `forget` was applied to, by comparing the ancestors of one."""
    origins, version = dict[int, int](), versions[number]
    while (parent := versions.get(version.parent or 0)) is not None:
        if version.action == "forget" and version.corrections is None:
            before = {each.uid for each in corrections_of(parent)}
            origins |= {each.uid: parent.number for each in corrections_of(version) if each.uid not in before}
        version = parent
    return origins
