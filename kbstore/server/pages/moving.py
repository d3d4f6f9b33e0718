"""Releasing and rolling back. Each page first shows the effect, and its confirmation is refused if that is outdated."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from ...learners.support.errors import InputError, KBError, NotFoundError, UsageError
from ...releasing import ReleaseRefused
from ...store import Store
from ...versions.refs import Ref, check_tag
from ..access import Admin, needs
from ..bodies import Body, RollbackBody
from ..service import Service, service_of
from .browsing import OUTDATED, model_page, pointers_after, tags_of
from .history import gained_and_lost
from .rendering import without_command_advice
from .streaming import PageRoute

router = APIRouter(dependencies=[Depends(needs("admin"))], route_class=PageRoute)
Json = dict[str, Any]
COMPARED_OUTCOMES = 2000


class UntagBody(Body):
    model: str
    tag: str


class ConfirmedRelease(UntagBody):
    previous: int | None
    """The version that the page showed the tag on."""
    compare: bool
    """Whether the page showed a comparison. Without one, the release needs `force`."""
    force: bool


class ConfirmedRollback(RollbackBody):
    seen: dict[str, int]
    """The versions that the page showed the name and the tags on."""


@router.get("/release")
def release_page(request: Request, model: str, version: int, tag: str = "") -> Response:
    service, name = service_of(request), Ref.parse(model).name
    candidate, tags = service.store.info(f"{name}@{version}"), tags_of(service, name)
    tag = _existing_spelling(tag.strip() or Ref.parse(model).tag or ("prod" if "prod" in tags else ""), tags)
    facts: Json = {"release": None, "problem": None, "is_tag": False, "gained": [], "lost": []}
    try:
        facts["is_tag"] = bool(check_tag(tag))
        if tag in tags:
            facts |= gained_and_lost(service.store, f"{name}@{tags[tag]}", candidate.model)
        if rows := _outcomes(service, name):
            facts["release"] = service.store.release(candidate.model, tag, on=rows, dry_run=True)
    except (InputError, UsageError) as error:
        facts["problem"] = without_command_advice(str(error))
    facts["retracted"] = [each for each in facts["gained"] if each.retracted]
    return model_page(request, "release.html", model, candidate=candidate, tag=tag, tags=tags, **facts)


@router.post("/release")
async def release(request: Request, body: ConfirmedRelease, token: Admin) -> Json:
    service, name = service_of(request), Ref.parse(body.model).name
    if (await run_in_threadpool(tags_of, service, name)).get(body.tag) != body.previous:
        raise KBError(OUTDATED)
    rows = await run_in_threadpool(_outcomes, service, name) if body.compare else None
    try:
        moved = await service.change(Store.release, body.model, body.tag, on=rows, force=body.force, author=token.name)
    except ReleaseRefused:
        raise KBError("It was not released, since a check now fails. Reload the page to see which.") from None
    return _for_the_page(moved)


@router.post("/untag")
async def untag(request: Request, body: UntagBody, token: Admin) -> Json:
    return await service_of(request).change(Store.untag, body.model, body.tag, author=token.name)


@router.get("/rollback")
def rollback_page(
    request: Request, model: str, to: Annotated[int | None, Query(ge=1)] = None, keep: bool = False
) -> Response:
    """The dry run is made here, where the versions are in memory, and does not queue behind the lessons."""
    store = service_of(request).store
    moves = store.moves(model)
    facts: Json = {"to": to, "keep": keep, "pointers": pointers_after(moves), "rollback": None, "problem": None}
    facts |= {"newest": max(move.version or 0 for move in moves), "gained": []}
    try:
        rollback = store.rollback(model, to=to, keep_corrections=keep, dry_run=True)
    except KBError as error:
        facts["problem"] = without_command_advice(str(error))
    else:
        facts["rollback"] = rollback
        facts["still_held"] = Counter(pointer for each in rollback.left_behind for pointer in each.live)
        if (reached := to or rollback.version or 0) <= facts["newest"]:
            target = f"{rollback.name}@{reached}"
            with suppress(KBError):  # A rollback is the way out of a damaged version.
                facts["gained"] = store.corrections(target, not_in=model)
    return model_page(request, "rollback.html", model, **facts)


@router.post("/rollback")
async def rollback(request: Request, body: ConfirmedRollback, token: Admin) -> Json:
    service = service_of(request)
    if pointers_after(await run_in_threadpool(service.store.moves, body.model)) != body.seen:
        raise KBError(OUTDATED)
    options = {"to": body.to, "keep_corrections": body.keep_corrections, "dry_run": body.dry_run}
    return _for_the_page(await service.change(Store.rollback, body.model, author=token.name, **options))


def _for_the_page(result: Json) -> Json:
    return result | {"warnings": [without_command_advice(each) for each in result["warnings"]]}


def _existing_spelling(tag: str, tags: dict[str, int]) -> str:
    """`Prod` means the tag `prod` if there is one, and no tag at all means the first."""
    if tag in tags:
        return tag
    return next((each for each in tags if tag.lower() in ("", each.lower())), tag or "prod")


def _outcomes(service: Service, name: str) -> list[dict[str, str]]:
    with suppress(NotFoundError):  # There is no log.
        log = service.recorder.log.given_location
        return service.store.export_outcomes(name, latest=COMPARED_OUTCOMES, log=log)
    return []
