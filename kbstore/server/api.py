"""The HTTP API. Each route is one call of the Python API, and its docstring is its entry in the OpenAPI page."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.concurrency import run_in_threadpool

from ..answer_log.records import ID_PATTERN
from ..moments import iso_time
from ..releasing import ReleaseRefused
from ..store import Store
from ..versions.refs import Ref
from . import bodies
from .access import Admin, Reviewer
from .answering import Answerer
from .service import service_of
from .teacher import LessonSettings

router = APIRouter(route_class=bodies.JsonRoute)
AnswerId = Annotated[str, Path(pattern=ID_PATTERN, description="The `id` that came with the answer.")]
Name = Annotated[str, Query(description="The model's name.")]
Since = Annotated[str | None, Query(description="An ISO date or time, or a span such as `7d`.")]
Json = dict[str, Any]


@router.post("/v1/classify", tags=["answer"])
async def classify(request: Request, body: bodies.ClassifyBody) -> Response:
    """Rank the classes for each case. The reply has `answers`, each as `kb classify --json` gives it.

    With an answer log, each has an `id`. Explanations quote stored examples only to the roles `review` and `admin`.
    """
    answerer: Answerer = request.app.state.answerer
    return await answerer.answer(body, request.state.token)


@router.post("/v1/explain", tags=["answer"])
async def explain(request: Request, body: bodies.ClassifyBody) -> Response:
    """Classify, and give each answer its `explanation`."""
    return await classify(request, body.model_copy(update={"explain": True}))


@router.get("/v1/models", tags=["answer"])
def models(request: Request) -> Json:
    """List the current version of each model, as `models`. Only reviewers get its message and source."""
    hidden = {} if request.state.token.may("review") else {"message": "", "source": None}
    return {"models": [info.as_dict() | hidden for info in service_of(request).store.models()]}


@router.post("/v1/learn", tags=["review"])
async def learn(request: Request, body: bodies.LearnBody, token: Reviewer) -> Json:
    """Teach examples. The reply is that of `kb learn --json`, and comes once they are committed.

    Lessons of one author that arrive together may share a version.
    """
    examples = [(each.case, each.label) for each in body.examples]
    return await service_of(request).learn(
        LessonSettings(body.model, token.name, body.message, body.changed_answers, body.provisional), examples
    )


@router.post("/v1/relabel", tags=["review"])
async def relabel(request: Request, body: bodies.RelabelBody, token: Reviewer) -> Json:
    """Give stored instances, or a whole class, another label."""
    options = body.model_dump(exclude={"model"}, exclude_none=True)
    return await service_of(request).change(Store.relabel, body.model, author=token.name, **options)


@router.post("/v1/forget", tags=["review"])
async def forget(request: Request, body: bodies.ForgetBody, token: Reviewer) -> Json:
    """Remove stored instances. Later trainings leave them out too."""
    return await service_of(request).change(Store.forget, body.model, body.ids, message=body.message, author=token.name)


@router.get("/v1/corrections", tags=["review"])
def corrections(request: Request, model: Name, _: Reviewer, by: str | None = None) -> Json:
    """List a model's `corrections`, oldest first, or with `by` those of one author."""
    return {"corrections": [each.as_dict() for each in service_of(request).store.corrections(model, by=by)]}


@router.post("/v1/retract", tags=["review"])
async def retract(request: Request, body: bodies.RetractBody, token: Reviewer) -> Json:
    """Take corrections back from a model, its unprotected tags and later trainings."""
    options = body.model_dump(exclude={"model"})
    return await service_of(request).change(Store.retract, body.model, author=token.name, **options)


@router.get("/v1/log", tags=["review"])
def log(request: Request, model: Name, _: Reviewer) -> Json:
    """List a model's `versions`, newest first, each with its author and its moves."""
    return {"versions": [entry.as_dict() for entry in service_of(request).store.log(model)]}


@router.get("/v1/answers/{id}", tags=["review"])
def logged_answer(request: Request, id: AnswerId, _: Reviewer) -> Json:
    """Look up a logged answer, with its `case` and the `explanation` of the version that gave it.

    If that version has been deleted, the current one explains its own answer. `explained_by` names it.
    """
    service = service_of(request)
    entry = service.recorder.find(id)
    answer = service.models.get_or_current(entry.model).classify(entry.cells)
    return {
        "id": id,
        "time": iso_time(entry.time, milliseconds=True),
        "key": entry.key,
        "case": entry.cells,
        "label": answer.batch.classifier.schema.as_answer(entry.best) if entry.answered else None,
        "confidence": entry.confidence,
        "model": entry.model,
        "explanation": answer.explain(content=True).as_dict(),
        "explained_by": answer.model,
    }


@router.post("/v1/answers/{id}/correct", tags=["review"])
async def correct(request: Request, id: AnswerId, body: bodies.CorrectBody, token: Reviewer) -> Json:
    """Teach a logged answer's case its right label, under the name or tag that was asked."""
    service = service_of(request)
    answer = await run_in_threadpool(service.recorder.find, id)
    ref = answer.ref if Ref.parse(answer.ref).number is None else answer.name
    return await service.correct(ref, answer.cells, answer.key, body.label, token.name, body.message)


@router.post("/v1/outcomes", tags=["review"])
def outcomes(request: Request, body: bodies.OutcomesBody, _: Reviewer) -> Json:
    """Record what turned out to be true for logged answers. It teaches nothing.

    The reply is that of `kb outcomes --json`, with the numbers that were `matched` and `unmatched`.
    """
    return service_of(request).record_outcomes(body).as_dict()


@router.get("/v1/monitor", tags=["review"])
def monitor(request: Request, model: Name, _: Reviewer, since: Since = None) -> Json:
    """Report the live accuracy and drift of a name or tag, as `kb monitor --json` does."""
    service = service_of(request)
    return service.store.monitor(model, since=since, log=service.recorder.log.given_location).as_dict()


@router.get("/v1/drift", tags=["review"])
def drift(request: Request, model: Name, _: Reviewer) -> Json:
    """Compare the latest logged answers of a name or tag with its training.

    `alert` says whether they have drifted, `columns` names the inputs that did, and `findings` says what changed.
    """
    return service_of(request).drift(model).as_dict()


@router.post("/v1/tag", tags=["admin"])
async def tag(request: Request, body: bodies.TagBody, token: Admin) -> Json:
    """Point a tag at a version."""
    return await service_of(request).change(Store.tag, body.model, body.tag, protect=body.protect, author=token.name)


@router.post("/v1/release", tags=["admin"])
async def release(request: Request, body: bodies.ReleaseBody, token: Admin) -> Response:
    """Move a tag to a version, unless that is clearly worse than what the tag holds.

    The reply is that of `kb release --json`. A refusal has the status 409, and an `error` too.
    """
    service = service_of(request)
    on, must_pass = [
        await service.labelled(body.model, [(each.case, each.label) for each in examples])
        for examples in (body.on, body.must_pass)
    ]
    options = {"on": on, "must_pass": must_pass or None, "force": body.force, "dry_run": body.dry_run}
    try:
        return JSONResponse(await service.change(Store.release, body.model, body.tag, author=token.name, **options))
    except ReleaseRefused as refused:
        return JSONResponse({"error": str(refused), **refused.release.as_dict()}, 409)


@router.post("/v1/rollback", tags=["admin"])
async def rollback(request: Request, body: bodies.RollbackBody, token: Admin) -> Json:
    """Return a name or tag to where it was before. Undoing a correction retracts it everywhere."""
    options = body.model_dump(exclude={"model"})
    return await service_of(request).change(Store.rollback, body.model, author=token.name, **options)


@router.get("/metrics", tags=["answer"], response_class=Response)
def metrics(request: Request) -> Response:
    """Report to Prometheus, for all the workers together."""
    service = service_of(request)
    return Response(service.metrics.text() + service.gauges.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/health", tags=["public"], openapi_extra={"security": []})
async def health(request: Request) -> Json:
    """Say that the server is up. `status` is `ok`, or `degraded` while loaded models answer without the store."""
    return {"status": "degraded" if service_of(request).models.watcher.failing else "ok"}
