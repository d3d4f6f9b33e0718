"""The pages that show the models: their list, one model, its history, what it learned, its examples, its drift."""

from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from ...learners.answering.card import policy_notes
from ...learners.prototypes.prototype import Prototype
from ...learners.support.errors import KBError
from ...model import Model
from ...reports.scorecard import scorecard_html
from ...versions.refs import Ref
from ..access import needs
from ..bodies import Body, JsonRoute
from ..service import Service, service_of
from .reasons import reason_for
from .rendering import render
from .trends import SPANS, Traffic

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=JsonRoute)
PAGE_ROWS = 50
MAX_LINES = 2000
MAX_LISTED_VALUES = 100
Start = Annotated[int, Query(ge=0, le=10**9)]


class TrialBody(Body):
    model: str
    cells: dict[str, str]


def model_page(request: Request, template: str, ref: str, **values: Any) -> Response:
    """A page under a model's tabs. Its template also gets the `ref`, its `info`, and the `classifier`."""
    model = _model(request, ref)
    return render(request, template, ref=ref, info=model.info, classifier=model.classifier, **values)


@router.get("/")
def models(request: Request) -> Response:
    service = service_of(request)
    infos = service.store.models()
    rows = []
    for info in infos:
        row = {"info": info, "tags": _tags(service, info.name), "estimate": None}
        row["drifted"] = _drifted(service, info.name)
        with suppress(KBError):  # One model that cannot be loaded must not hide the others.
            row["estimate"] = service.models.get(info.name).model.classifier.estimate
        rows.append(row | _recent_traffic(service, info.name))
    return render(request, "models.html", rows=rows)


@router.get("/model")
def overview(request: Request, model: str) -> Response:
    service, name = service_of(request), Ref.parse(model).name
    features = _model(request, model).classifier.learner.features
    values = {
        column: known[:MAX_LISTED_VALUES] for column, known in zip(features.nominal, features.values, strict=True)
    }
    facts = {"tags": _tags(service, name), "drifted": _drifted(service, name), "known_values": values}
    return model_page(request, "overview.html", model, **facts, **_recent_traffic(service, name))


@router.post("/try")
def try_case(request: Request, body: TrialBody) -> Response:
    """A trial is not traffic, so it is neither logged nor counted."""
    return render(request, "trial.html", reason=reason_for(_model(request, body.model), body.cells))


@router.get("/history")
def history(request: Request, model: str, start: Start = 0) -> Response:
    entries = service_of(request).store.log(model)
    tags = _tags(service_of(request), model)
    return model_page(request, "history.html", model, tags=tags, **_paged(entries, start))


@router.get("/diff")
def diff(request: Request, model: str, old: int, new: int) -> Response:
    name = Ref.parse(model).name
    difference = service_of(request).store.diff(f"{name}@{old}", f"{name}@{new}")
    return model_page(request, "diff.html", model, diff=difference, page="history", most=PAGE_ROWS)


@router.get("/learned")
def learned(request: Request, model: str, depth: Annotated[int, Query(ge=1, le=1000)] = 6) -> Response:
    classifier = _model(request, model).classifier
    learner, scorecard = classifier.learner, scorecard_html(classifier)
    prototypes = [part for part in learner.parts("prototypes") if isinstance(part, Prototype)]
    lines = [] if scorecard or prototypes else list(islice(learner.describe(depth), MAX_LINES + 1))
    facts = {"lines": lines[:MAX_LINES], "cut": len(lines) > MAX_LINES, "depth": depth}
    facts["notes"] = [] if scorecard else policy_notes(classifier)
    return model_page(request, "learned.html", model, scorecard=scorecard, prototypes=prototypes, **facts)


@router.get("/examples")
def examples(
    request: Request, model: str, q: str = "", label: str = "", taught: bool = False, start: Start = 0
) -> Response:
    found = _model(request, model).query("instances", feature=q.strip() or None, label=label or None, taught=taught)
    return model_page(request, "examples.html", model, q=q, label=label, taught=taught, **_paged(found, start))


@router.get("/drift")
def drift(request: Request, model: str, span: Literal["hour", "day", "month"] = "day") -> Response:
    service = service_of(request)
    if not service.logging:
        return model_page(request, "drift.html", model, drift=None)
    report = service.drift(model)
    traffic = Traffic(service.recorder.log, Ref.parse(model).name, SPANS[span])
    abstentions = report.in_training("abstentions")
    charts = {
        "Coverage": traffic.shares(attrgetter("coverage"), None if abstentions is None else 1 - abstentions),
        "Mean confidence": traffic.shares(attrgetter("confidence"), report.training_confidence),
        "Unseen values": traffic.shares(attrgetter("unseen"), report.in_training("unseen_values")),
    }
    facts = {"traffic": traffic, "charts": charts, "span": span, "spans": SPANS}
    facts["has_answers"] = bool(service.recorder.log.newest(Ref.parse(model).name, 1))
    return model_page(request, "drift.html", model, drift=report, **facts)


def _model(request: Request, ref: str) -> Model:
    """A page shows what was committed before it was asked for, whichever worker serves it."""
    live = service_of(request).models
    with suppress(KBError):
        live.refresh()
    return live.get(ref).model


def _tags(service: Service, name: str) -> dict[str, int]:
    """Where each tag points."""
    latest = {move.tag: move.version for move in reversed(service.store.moves(name))}
    return {tag: version for tag, version in latest.items() if tag and version}


def _drifted(service: Service, name: str) -> list[str]:
    """The references to a model whose traffic has drifted."""
    return [drift.ref for drift in service.drifts([name]) if drift.alert]


def _recent_traffic(service: Service, name: str) -> dict[str, Any]:
    with suppress(KBError):
        return {"traffic": Traffic(service.recorder.log, name, SPANS["day"])}
    return {"traffic": None, "answers": service.metrics.answers_of(name)}


def _paged(items: Any, start: int) -> dict[str, Any]:
    rows = list(islice(items, start, start + PAGE_ROWS + 1))
    return {"rows": rows[:PAGE_ROWS], "start": start, "step": PAGE_ROWS, "more": len(rows) > PAGE_ROWS}
