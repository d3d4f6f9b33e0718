"""The review page, and the requests that its script makes."""

from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ...answer_log.reviews import Reviews
from ...learners.support.errors import UsageError
from ...readers import Reading
from ...tokens import TokenInfo
from ...versions.refs import Ref
from ..access import Reviewer, needs
from ..bodies import Body, Ids, Label
from ..review import uploads
from ..review.cases import QueueName, ReviewCase, Target
from ..service import service_of
from .browsing import model_page
from .reasons import CHOICES, Piece, reason_for
from .rendering import templates
from .review_decisions import OpenCase, opened
from .streaming import PageRoute

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=PageRoute)
Json = dict[str, Any]
Encoding = Literal["", "cp1252", "cp932", "utf-16"]
MAX_CONFIRMED_SHOWN = 100


class SessionBody(Body):
    """One open page."""

    model: str
    queue: QueueName
    session: str = Field(pattern="^[0-9a-f]{32}$")


class NextCasesBody(SessionBody):
    count: int = Field(ge=0, le=10)


class CaseBody(SessionBody):
    id: str = Field(pattern="^[0-9a-f]{32}$")


class DecisionBody(CaseBody):
    label: Label
    again: bool = False
    """Whether this page has sent a decision on the case before, which may have been saved."""


class UndoBody(CaseBody):
    corrections: Ids = Field(default_factory=list)


class Choice(NamedTuple):
    label: str
    confidence: float | None
    chosen: bool
    """Whether Enter alone accepts it."""


@router.get("/review")
def review(request: Request, model: str, queue: QueueName | None = None) -> Response:
    service, ref = service_of(request), Ref.parse(model)
    target = service.review.target(model if ref.number is None else ref.name)  # A numbered version cannot be taught.
    queue = queue or ("log" if service.logging else "upload")
    latest = service.review.log.newest(ref.name, 1) if service.logging and queue in ("log", "spot") else []
    page = model_page(
        request,
        "review.html",
        target.asked,
        queue=queue,
        last_asked=next((each.ref for each in latest if service.review.is_pointer(each.ref)), None),
        taught=target.ref,
        multi_label=target.schema.multi_label,
        logging=service.logging,
        lasting=service.review_is_lasting,
    )
    service.teacher.prepare(target.ref)
    return page


@router.post("/review/next")
def next_cases(request: Request, body: NextCasesBody, token: Reviewer) -> Json:
    target, cases, counts = service_of(request).review.take(body.model, body.queue, body.session, body.count)
    return {
        "cases": [{"id": case.id, "html": _card(target, body.queue, case)} for case in cases],
        "counts": counts._asdict(),
        "classes": target.trained.classifier.classes,
        "discardable": body.queue == "upload" and target.reviews.has_uploads(token.name),
    }


@router.post("/review/decide")
async def decide(request: Request, body: DecisionBody, token: Reviewer) -> Json:
    """Teach a case, relabel or confirm a suspect, or record a spot check's outcome."""
    async with _opened(request, body, token) as case:
        if body.queue == "spot":
            saved = await run_in_threadpool(case.check, body.label, again=body.again)
        elif body.queue == "suspect":
            saved = await case.relabel(body.label, again=body.again)
        else:
            saved = await case.teach(body.label, again=body.again)
    return saved._asdict()


@router.post("/review/teach")
async def teach(request: Request, body: DecisionBody, token: Reviewer) -> Json:
    """Teach the case of a spot check."""
    async with _opened(request, body, token) as case:
        return (await case.teach(body.label, again=body.again, overrule=True))._asdict()


@router.post("/review/skip")
async def skip(request: Request, body: CaseBody, token: Reviewer) -> Json:
    async with _opened(request, body, token) as case:
        return (await run_in_threadpool(case.skip))._asdict()


@router.post("/review/undo")
async def undo(request: Request, body: UndoBody, token: Reviewer) -> Json:
    """Take back all that was done with a case, and return it as the model now sees it."""
    async with _opened(request, body, token) as case:
        await case.undo(body.queue, body.corrections)

    def card() -> Json:
        desk = service_of(request).review
        target = desk.target(body.model)
        html = _card(target, body.queue, desk.queue(target, body.queue).case(target, body.id))
        return {"html": html, "classes": target.trained.classifier.classes}

    return await run_in_threadpool(card)


@router.post("/review/bring-back")
def bring_back(request: Request, body: SessionBody) -> Json:
    desk = service_of(request).review
    desk.bring_back(desk.target(body.model), body.queue)
    return {}


@router.post("/review/confirmed")
def confirmed(request: Request, body: SessionBody) -> Json:
    """List the suspects whose label was confirmed, with who did that and when."""
    desk = service_of(request).review
    found = desk.confirmed(desk.target(body.model))[:MAX_CONFIRMED_SHOWN]
    rows = [(case, mark.author, datetime.fromtimestamp(mark.time, UTC).isoformat()) for case, mark in found]
    return {"html": templates.get_template("confirmed.html").render(rows=rows)}


@router.post("/review/leave")
def leave(request: Request, body: SessionBody) -> Json:
    _reviews(request, body).release(body.session)
    return {}


async def _content(request: Request) -> bytes:
    return await request.body()


@router.post("/review/upload")
def upload(
    request: Request,
    token: Reviewer,
    content: Annotated[bytes, Depends(_content)],
    model: str,
    name: Annotated[str, Query(max_length=255)],
    encoding: Encoding = "",
    no_header: bool = False,
) -> Json:
    service = service_of(request)
    if not service.review_is_lasting:
        raise UsageError("This server keeps no answer log, so it has no place for uploads. Start it with one.")
    target = service.review.target(model)
    reading = Reading(encoding=encoding or None, header=False if no_header else None)
    bans = partial(service.store.bans_for, target.reviews.name)
    return uploads.upload(target, bans, name, content, reading, token.name)._asdict()


@router.post("/review/discard")
def discard(request: Request, body: SessionBody, token: Reviewer) -> Json:
    """Delete one's own uploads, and free the cases that this page holds."""
    reviews = _reviews(request, body)
    reviews.discard_uploads(token.name)
    reviews.release(body.session)
    return {}


def _reviews(request: Request, body: SessionBody) -> Reviews:
    return Reviews(service_of(request).review.log, Ref.parse(body.model).name)


def _opened(request: Request, body: CaseBody, token: TokenInfo) -> AbstractAsyncContextManager[OpenCase]:
    return opened(service_of(request), body.model, body.queue, body.id, body.session, token.name)


def _card(target: Target, queue: QueueName, case: ReviewCase) -> str:
    schema = target.schema
    # Only a spot check keeps a case that no longer fits the model, and that has no hash.
    cells = {name: case.cells.get(name, "") if case.inputs else "" for name in schema.kinds}
    reason = reason_for(target.model, cells)
    if queue == "spot":  # It is shown as it was asked, with no marks that would speak for an answer.
        reason = replace(reason, cells={name: [Piece(cell, 0)] if cell else [] for name, cell in case.cells.items()})
    return templates.get_template("card.html").render(
        case=case,
        queue=queue,
        target=target,
        reason=reason,
        choices=_choices(target, queue, case, cells),
        labels_of=schema.classes_of,
    )


def _choices(target: Target, queue: QueueName, case: ReviewCase, cells: dict[str, str]) -> list[Choice]:
    """The labels to offer: first those that Enter accepts, and then the likeliest others."""
    schema, answer = target.schema, target.model.classify(cells)
    confidences: dict[str, float | None] = {each.label: each.confidence for each in answer.ranking}
    if queue == "spot" and case.answer is not None:
        proposed = schema.renamed(case.answer.best, target.renamed_classes)
    else:
        proposed = case.suggested or case.label or answer.batch.guesses[0]
    if queue in ("spot", "suspect"):
        # Hide the confidences: a spot check's answer had others, and the model was trained on a suspect's own label.
        confidences = dict.fromkeys(confidences)
    chosen = schema.classes_of(proposed)
    first = list(dict.fromkeys([*chosen, *schema.classes_of(case.label or proposed)]))
    labels = list(dict.fromkeys([*first, *confidences]))[: max(CHOICES, len(first))]
    return [Choice(label, confidences.get(label), label in chosen) for label in labels]
