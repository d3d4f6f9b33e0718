"""A model's history, and what changed between two of its versions."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Depends, Request, Response

from ...learners.support.errors import InputError, KBError, NotFoundError
from ...results import CorrectionInfo, Move, VersionInfo
from ...store import Store
from ...versions.refs import Ref
from ..access import needs
from ..service import Service, service_of
from .browsing import PAGE_ROWS, Start, model_page, paged, pointers_after
from .streaming import PageRoute

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=PageRoute)
COMPARED_CASES = 500


@dataclass(frozen=True)
class Entry:
    """One version. Of a deleted one, only its moves remain, which still say who did what."""

    number: int
    info: VersionInfo | None
    moves: list[Move]
    """Oldest first."""
    corrections: list[CorrectionInfo]
    before: int | None
    """The version to show its changes against: its parent, or if that is deleted, the nearest earlier one."""


@router.get("/history")
def history(request: Request, model: str, start: Start = 0) -> Response:
    store, name = service_of(request).store, Ref.parse(model).name
    moves = store.moves(name)
    by_version: dict[int, list[Move]] = defaultdict(list)
    for move in reversed(moves):
        by_version[move.version or move.previous or 0].append(move)
    existing = store.versions(name)
    page = paged(sorted(by_version.keys() - {0} | set(existing), reverse=True), start)
    made, entries = store.corrections_made(name, page["rows"]), []
    for number in page["rows"]:
        info = store.info(f"{name}@{number}") if number in made else None
        entries.append(Entry(number, info, by_version[number], made.get(number, []), _before(info, existing)))
    facts = {"pointers": pointers_after(moves), "before": _before(store.info(model), existing)}
    return model_page(request, "history.html", model, **facts, **page | {"rows": entries})


@router.get("/diff")
def diff(request: Request, model: str, old: int, new: int, learned: bool = False, start: Start = 0) -> Response:
    service, name = service_of(request), Ref.parse(model).name
    old_ref, new_ref = f"{name}@{old}", f"{name}@{new}"
    changes = gained_and_lost(service.store, old_ref, new_ref)
    corrected = [each.values for each in [*changes["gained"], *changes["lost"]] if each.values][:COMPARED_CASES]
    source, cases = _typical_cases(service, new_ref)
    cases = list({tuple(case.items()): case for case in [*corrected, *cases]}.values())
    try:
        difference = service.store.diff(old_ref, new_ref, on=cases, parts=learned)
    except (InputError, NotFoundError):  # The two versions need different columns.
        difference = service.store.diff(old_ref, new_ref, parts=learned)
    facts: dict[str, Any] = {"source": source, "compared": len(cases), "start": start, "step": PAGE_ROWS}
    facts["learned"] = learned
    return model_page(request, "diff.html", model, diff=difference, old=old, new=new, **changes, **facts)


def gained_and_lost(store: Store, old: str, new: str) -> dict[str, list[CorrectionInfo]]:
    """The corrections that are `gained` and `lost` in going from one version to another."""
    return {"gained": store.corrections(new, not_in=old), "lost": store.corrections(old, not_in=new)}


def _before(info: VersionInfo | None, existing: Sequence[int]) -> int | None:
    if info is None:
        return None
    limit = info.parent or info.version - 1
    return next((number for number in reversed(existing) if number <= limit), None)


def _typical_cases(service: Service, ref: str) -> tuple[str, list[dict[str, str]]]:
    """The latest logged cases, or if there are none, examples from all over the version; and what to call them."""
    with suppress(KBError):
        if logged := service.recorder.log.newest(Ref.parse(ref).name, COMPARED_CASES):
            return "recent traffic", [answer.cells for answer in logged]
    examples = service.models.get(ref).model.search()
    return "the examples", [each.values for each in examples[:: len(examples) // COMPARED_CASES + 1]]
