"""The pages on which examples are found and changed, corrections are retracted, and data is erased."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ...confirmations import items_of
from ...example_search import searched_words
from ...learners.instances import Instance
from ...learners.support.errors import KBError, NotFoundError
from ...model import Model
from ...results import CorrectionInfo
from ...store import Store
from ...versions.refs import Ref
from ..access import Admin, Reviewer, needs
from ..bodies import Body, Label
from ..service import service_of
from .browsing import OUTDATED, PAGE_ROWS, Start, current_model, model_page, paged
from .reasons import excerpt, reason_for
from .rendering import render
from .streaming import PageRoute

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=PageRoute)
Search = Annotated[str, Query(max_length=500)]
SINCE_CHOICES = {"": "At any time", "1h": "In the last hour", "1d": "In the last day", "7d": "In the last week"}
SINCE_CHOICES |= {"30d": "In the last 30 days"}


class ExampleBody(Body):
    """An example as its page showed it. A training or an import may have given its id to another since."""

    model: str
    id: int = Field(ge=1, lt=10**18)
    item: str


class RelabelExampleBody(ExampleBody):
    to: Label


class EraseBody(Body):
    model: str
    kind: Literal["phrase", "key"]
    text: str = Field(min_length=1)
    dry_run: bool


@router.get("/examples")
def examples(
    request: Request, model: str, q: Search = "", label: str = "", taught: bool = False, start: Start = 0
) -> Response:
    found, words = current_model(request, model).search(q, label=label or None, taught=taught), searched_words(q)
    page = {"rows": found[start : start + PAGE_ROWS], "start": start, "step": PAGE_ROWS, "count": len(found)}
    search = {"q": q, "label": label, "taught": taught, "excerpt": lambda cell: excerpt(cell, words)}
    return model_page(request, "examples.html", model, **search, **page)


@router.get("/example")
def example(request: Request, model: str, id: Annotated[int, Query(ge=1, lt=10**18)]) -> Response:
    answering = current_model(request, model)
    if not (found := answering.search(f"#{id}")[:1]) or found[0].id != id:
        raise NotFoundError(f"{model} has no example #{id}. It may have been removed or replaced.")
    [instance] = found
    history = [each for each in service_of(request).store.corrections(model) if _concerns(each, instance)]
    facts = {"instance": instance, "history": history, "reason": reason_for(answering, instance.values)}
    ref, shown = Ref.parse(model), {"model": model, "id": id, "item": _item(answering, id)}
    state = {"movable": ref.number is None, "protected": ref.tag in answering.info.protected_tags}
    return model_page(request, "example.html", model, shown=shown, **state, **facts)


@router.post("/example/relabel")
async def relabel(request: Request, body: RelabelExampleBody, token: Reviewer) -> dict[str, Any]:
    await run_in_threadpool(_check_unchanged, request, body)
    return await service_of(request).change(Store.relabel, body.model, body.id, to=body.to, author=token.name)


@router.post("/example/remove")
async def remove(request: Request, body: ExampleBody, token: Reviewer) -> dict[str, Any]:
    await run_in_threadpool(_check_unchanged, request, body)
    return await service_of(request).change(Store.forget, body.model, body.id, author=token.name)


@router.get("/corrections")
def corrections(request: Request, model: str, by: str = "", since: str = "", start: Start = 0) -> Response:
    recent = service_of(request).store.corrections(model, since=since or None)
    authors = sorted({each.author for each in recent if each.author}.union([by] if by else []))
    chosen = [each for each in reversed(recent) if by in ("", each.author)]
    filters = {"by": by, "authors": authors, "since": since, "since_choices": {**SINCE_CHOICES}}
    if since not in SINCE_CHOICES:
        filters["since_choices"] = SINCE_CHOICES | {since: f"Since {since}"}
    numbers = [each.number for each in chosen]
    return model_page(request, "corrections.html", model, numbers=numbers, **filters, **paged(chosen, start))


@router.post("/erase")
async def erase(request: Request, body: EraseBody, token: Admin) -> Response:
    """A phrase is erased from the whole store, and a key from one model. Neither is ever put in a URL."""
    what = {"text": body.text} if body.kind == "phrase" else {"key": body.text, "model": Ref.parse(body.model).name}
    erased = await service_of(request).change(Store.erase, dry_run=body.dry_run, author=token.name, **what)
    confirmed = body.model_dump() | {"dry_run": False}
    return render(request, "erasure.html", erased=erased, confirmed=confirmed, most=PAGE_ROWS)


def _item(model: Model, id_: int) -> str | None:
    """Return the hash of an instance's inputs and class, or None if the model has no such id."""
    rows = model.classifier.learner.data.rows
    return next(iter(items_of(rows.where(rows.ids == id_), model.classifier.schema.label)), None)


def _check_unchanged(request: Request, shown: ExampleBody) -> None:
    if _item(current_model(request, shown.model), shown.id) != shown.item:
        raise KBError(OUTDATED)


def _concerns(correction: CorrectionInfo, instance: Instance) -> bool:
    """Whether a correction is about an instance. After a lesson replaced it, only its key or cells are the same."""
    if instance.id in correction.ids or correction.values == instance.values:
        return True
    if correction.action == "rename class":
        return correction.label == instance.label
    return instance.key is not None and correction.key == instance.key
