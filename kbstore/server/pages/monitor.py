"""The page of `Store.monitor`, which draws on the parts of its HTML report."""

from functools import partial
from operator import attrgetter
from typing import Any, Literal

from fastapi import APIRouter, Depends, Request, Response

from ... import reports
from ...learners.support.templating import macro
from ...moments import iso_time
from ...reports import charts, monitoring
from ...versions.refs import Ref
from ..access import needs
from ..service import Service, service_of
from .browsing import current_model, model_page, tags_of
from .streaming import PageRoute
from .trends import SPANS, Traffic

router = APIRouter(dependencies=[Depends(needs("review"))], route_class=PageRoute)


@router.get("/monitor")
def monitor(request: Request, model: str, span: Literal["hour", "day", "week", "month"] = "week") -> Response:
    service, name = service_of(request), current_model(request, model).info.name
    facts: dict[str, Any] = {"logging": service.logging, "span": span, "spans": SPANS}
    facts["refs"] = [name, *(f"{name}@{tag}" for tag in tags_of(service, name))]
    if service.logging:
        kept = request.app.state.reports.get(name, ("monitor", model, span), partial(_figures, service, model, span))
        drawing = {each: macro(reports.__name__, "charts.html", each) for each in ("trend", "plot")}
        facts |= {**kept.result.result(), **drawing, "as_of": iso_time(kept.started), "monitoring": monitoring}
    return model_page(request, "monitor.html", model, **facts)


def _figures(service: Service, ref: str, span: str) -> dict[str, Any]:
    log = service.recorder.log
    traffic = Traffic(log, Ref.parse(ref).name, SPANS[span])
    report = service.store.monitor(ref, since=iso_time(traffic.start), log=log.given_location)
    traffic_charts = {
        "Mean confidence": traffic.shares(attrgetter("confidence"), report.drift.training_confidence),
        "Unseen values": traffic.shares(attrgetter("unseen"), report.drift.in_training("unseen_values")),
    }
    calibration = charts.calibration_plot(report.calibration) if report.calibration else None
    return {"report": report, "traffic": traffic, "traffic_charts": traffic_charts, "calibration": calibration}
