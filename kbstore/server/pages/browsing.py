"""The list of models, a model's overview and what it learned; and what every page of a model needs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from ...learners.answering.card import policy_notes
from ...learners.prototypes.prototype import Prototype
from ...learners.support.errors import KBError
from ...model import Model
from ...reports.scorecard import scorecard_html
from ...results import Move
from ...versions.refs import Ref
from ..access import needs
from ..bodies import Body
from ..service import Service, service_of
from .reasons import reason_for
from .rendering import render
from .streaming import PageRoute
from .trends import SPANS, Traffic

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=PageRoute)
PAGE_ROWS = 50
PAGE_LINES, PAGE_PROTOTYPES = 2000, 25
MAX_LISTED_VALUES = 100
DEPTHS = {"brief": 3, "usual": 6, "full": None}
OUTDATED = "The model has changed since this page was shown. Reload it to see how things stand."
Start = Annotated[int, Query(ge=0, le=10**9)]


class TrialBody(Body):
    model: str
    cells: dict[str, str]


def model_page(request: Request, template: str, ref: str, **values: Any) -> Response:
    """A page under a model's tabs. Its template also gets the `ref`, its `info`, and the `classifier`."""
    model = current_model(request, ref)
    return render(request, template, ref=ref, info=model.info, classifier=model.classifier, **values)


def current_model(request: Request, ref: str) -> Model:
    """A page shows what was committed before it was asked for, whichever worker serves it."""
    live = service_of(request).models
    with suppress(KBError):
        live.refresh()
    return live.get(ref).model


def pointers_after(moves: Sequence[Move]) -> dict[str, int]:
    """The version of a model's name, and then of each tag as `NAME@tag`, given its moves, newest first."""
    latest = {str(Ref(move.name, tag=move.tag)): move.version for move in reversed(moves)}
    return {pointer: version for pointer, version in sorted(latest.items()) if version}


def tags_of(service: Service, name: str) -> dict[str, int]:
    """The version of each tag."""
    pointers = pointers_after(service.store.moves(name))
    return {tag: version for pointer, version in pointers.items() if (tag := Ref.parse(pointer).tag)}


def paged(items: Iterable[Any], start: int, step: int = PAGE_ROWS) -> dict[str, Any]:
    """One page of `rows`, and what the `pager` macro needs."""
    rows = list(islice(items, start, start + step + 1))
    return {"rows": rows[:step], "start": start, "step": step, "more": len(rows) > step}


@router.get("/")
def models(request: Request, start: Start = 0) -> Response:
    service = service_of(request)
    page, cards = paged(service.store.models(), start), []
    for info in page["rows"]:
        card = {"info": info, "tags": tags_of(service, info.name), "estimate": None}
        with suppress(KBError):  # One model that cannot be loaded must not hide the others.
            card["estimate"] = service.models.get(info.name).model.classifier.estimate
        cards.append(card | _recent_traffic(request, info.name))
    page["rows"] = cards
    return render(request, "models.html", **page)


@router.get("/model")
def overview(request: Request, model: str) -> Response:
    name, features = Ref.parse(model).name, current_model(request, model).classifier.learner.features
    values = {
        column: known[:MAX_LISTED_VALUES] for column, known in zip(features.nominal, features.values, strict=True)
    }
    tags = tags_of(service_of(request), name)
    return model_page(request, "overview.html", model, tags=tags, known_values=values, **_recent_traffic(request, name))


@router.post("/try")
def try_case(request: Request, body: TrialBody) -> Response:
    """A trial is not traffic, so it is neither logged nor counted."""
    return render(
        request, "trial.html", is_trial=True, reason=reason_for(current_model(request, body.model), body.cells)
    )


@router.get("/learned")
def learned(
    request: Request, model: str, detail: Literal["brief", "usual", "full"] = "usual", start: Start = 0
) -> Response:
    classifier = current_model(request, model).classifier
    learner, scorecard = classifier.learner, scorecard_html(classifier)
    prototypes = [part for part in learner.parts("prototypes") if isinstance(part, Prototype)]
    if prototypes:
        page = paged(prototypes, start, PAGE_PROTOTYPES)
    else:
        page = paged([] if scorecard else learner.describe(DEPTHS[detail]), start, PAGE_LINES)
    facts = {"scorecard": scorecard, "has_prototypes": bool(prototypes), "detail": detail, "details": DEPTHS}
    notes = [] if scorecard else policy_notes(classifier)
    return model_page(request, "learned.html", model, notes=notes, **facts, **page)


def _recent_traffic(request: Request, name: str) -> dict[str, Any]:
    """The last day's `traffic` and the references that have `drifted`, or failing that, the count of `answers`."""
    service = service_of(request)
    with suppress(KBError):
        kept = request.app.state.reports.get(name, ("traffic", name), partial(_read_log, service, name))
        if kept.result.done():
            return dict(kept.result.result())
    return {"traffic": None, "drifted": [], "answers": service.metrics.answers_of(name), "logging": service.logging}


def _read_log(service: Service, name: str) -> dict[str, Any]:
    drifted = [drift.ref for drift in service.drifts([name]) if drift.alert]
    return {"traffic": Traffic(service.recorder.log, name, SPANS["day"]), "drifted": drifted}
