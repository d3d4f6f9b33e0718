"""The review page, and the requests that its script makes."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ...answer_log import register_log
from ...learners.answering.answers import Ranked
from ...store import Store
from ...versions.refs import Ref
from ..access import Reviewer, needs
from ..bodies import Body, Ids, JsonRoute, Value
from ..review import MAX_COUNTED, Queue, ReviewCase
from ..service import Service, service_of
from .browsing import model_page
from .reasons import reason_for
from .rendering import templates

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=JsonRoute)
Json = dict[str, Any]
Encoding = Literal["", "cp1252", "cp932", "utf-16"]


class SessionBody(Body):
    """One open page."""

    model: str
    queue: Queue
    session: str = Field(pattern="^[0-9a-f]{32}$")


class NextCasesBody(SessionBody):
    count: int = Field(ge=1, le=10)


class CaseBody(SessionBody):
    id: str = Field(pattern="^[0-9a-f]{1,32}$")


class DecisionBody(CaseBody):
    label: Value


class UndoBody(CaseBody):
    learned: Ids = Field(default_factory=list)
    """The instance that the decision taught."""
    previous: str | None = None
    """The label that the decision took from a suspect instance."""


@router.get("/review")
def review(request: Request, model: str, queue: Queue | None = None) -> Response:
    service, ref = service_of(request), Ref.parse(model)
    pointer = model if ref.number is None else ref.name  # A numbered version cannot be taught.
    queue = queue or ("log" if service.logging else "upload")
    page = model_page(request, "review.html", pointer, queue=queue, logging=service.logging, most=MAX_COUNTED)
    service.teacher.prepare(pointer)
    return page


@router.post("/review/next")
def next_cases(request: Request, body: NextCasesBody) -> Json:
    service = service_of(request)
    cases = service.review.take(body.model, body.queue, body.session, body.count)
    return {
        "cases": [{"id": case.id, "html": _card(service, case)} for case in cases],
        "waiting": service.review.count(body.model, body.queue),
        "classes": service.models.get(body.model).model.classifier.learner.features.classes,
    }


@router.post("/review/decide")
async def decide(request: Request, body: DecisionBody, token: Reviewer) -> Json:
    """Teach or relabel a case. The reply has what undoing it needs."""
    service = service_of(request)
    case = await run_in_threadpool(_held, service, body)
    if case.label is None:
        change = await service.correct(case, body.label, token.name)
        undoing = {"learned": change["learned"]}
    elif case.label != body.label:
        change = await service.change(Store.relabel, case.ref, int(case.id), to=body.label, author=token.name)
        undoing = {"previous": case.label}
    else:
        change, undoing = {"model": None}, {}
    await run_in_threadpool(service.review.close, case, body.session, skipped=False)
    return {"model": change["model"], "undoing": undoing}


@router.post("/review/skip")
def skip(request: Request, body: CaseBody) -> Json:
    service = service_of(request)
    service.review.close(service.review.case(body.model, body.queue, body.id), body.session, skipped=True)
    return {"model": None, "undoing": {}}


@router.post("/review/undo")
async def undo(request: Request, body: UndoBody, token: Reviewer) -> Json:
    service = service_of(request)
    case = await run_in_threadpool(_held, service, body)
    signed = {"author": token.name, "message": "undone in review"}
    if body.learned:
        await service.change(Store.forget, case.ref, body.learned, keep_out=False, **signed)
    elif body.previous is not None and case.label is not None:
        await service.change(Store.relabel, case.ref, int(case.id), to=body.previous, **signed)
    return {}


@router.post("/review/leave")
def leave(request: Request, body: SessionBody) -> Json:
    service_of(request).review.log.release(Ref.parse(body.model).name, body.session)
    return {}


@router.post("/review/upload")
async def upload(
    request: Request, model: str, name: Annotated[str, Query(max_length=255)], encoding: Encoding = ""
) -> Json:
    service, content = service_of(request), await request.body()
    await run_in_threadpool(register_log, service.store, service.review.log.location)
    uploaded = await run_in_threadpool(service.review.upload, model, name, content, encoding or None)
    return uploaded._asdict()


@router.post("/review/discard")
def discard(request: Request, body: SessionBody) -> Json:
    service_of(request).review.log.discard_uploads(Ref.parse(body.model).name)
    return {}


def _held(service: Service, body: CaseBody) -> ReviewCase:
    case = service.review.case(body.model, body.queue, body.id)
    service.review.hold(case, body.session)
    return case


def _card(service: Service, case: ReviewCase) -> str:
    reason = reason_for(service.models.get(case.ref).model, case.cells)
    choices: list[Ranked] | list[tuple[str, None]] = reason.choices
    if case.label is not None:  # The model has seen this instance, so its confidences would flatter the label.
        labels = [case.suggested, case.label, *(choice.label for choice in reason.choices)]
        choices = [(label, None) for label in dict.fromkeys(labels) if label is not None][: len(reason.choices)]
    return templates.get_template("card.html").render(case=case, reason=reason, choices=choices)
