"""Prometheus metrics. Workers keep their counts in `PROMETHEUS_MULTIPROC_DIR`, so any of them reports the sum."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from ..monitoring.drift import Drift
from ..results import VersionInfo
from ..versions.refs import Ref

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """No label holds users' text: only routes, statuses and the names of models, tags and columns."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        registry: CollectorRegistry | None = self._registry
        if SHARED_FOLDER_VARIABLE in os.environ:
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
            registry = None

        def counter(name: str, description: str, *labels: str) -> Callable[..., Counter]:
            return cache(Counter(name, description, labels, registry=registry).labels)

        seconds = Histogram("kb_request_seconds", "Time to reply.", ["route"], registry=registry, buckets=_BUCKETS)
        self._seconds = cache(seconds.labels)
        self._requests = counter("kb_requests", "HTTP requests.", "route", "status")
        self.answers = counter("kb_answers", "Cases classified.", "model")
        self.abstentions = counter("kb_abstentions", "Cases given no label.", "model")
        self.lessons = counter("kb_lessons", "Examples taught.", "model")
        self.unlogged = Counter("kb_log_dropped", "Answers that could not be logged.", registry=registry)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def answers_of(self, name: str) -> int:
        """How many cases a model has classified since the server started."""
        return int(self._registry.get_sample_value("kb_answers_total", {"model": name}) or 0)

    def text(self, models: Sequence[VersionInfo], drifts: Sequence[Drift]) -> bytes:
        """The counters, and the gauges that come from the store and the log."""
        return generate_latest(self._registry) + generate_latest(_Gauges(models, drifts))


class _Gauges:
    def __init__(self, models: Sequence[VersionInfo], drifts: Sequence[Drift]) -> None:
        self._models, self._drifts = models, drifts

    def collect(self) -> Iterable[Metric]:
        versions = GaugeMetricFamily("kb_model_version", "The current version.", labels=["model"])
        for info in self._models:
            versions.add_metric([info.name], info.version)
        alerts = GaugeMetricFamily("kb_drift_alert", "1 if recent traffic has drifted.")
        signals = GaugeMetricFamily("kb_drift_signal", "1 if this is what drifted.")
        columns = GaugeMetricFamily("kb_drift_column", "1 for each input column that has drifted.")
        for drift in self._drifts:
            labels = ref_labels(drift.ref)
            alerts.add_sample(alerts.name, labels, int(drift.alert))
            for signal in drift.signals:
                signals.add_sample(signals.name, labels | {"signal": signal.name}, int(signal.alert))
            for column in drift.columns:
                columns.add_sample(columns.name, labels | {"column": column}, 1)
        return versions, alerts, signals, columns


def ref_labels(ref: str) -> dict[str, str]:
    """The labels of a reference's series. A query for `model` alone then finds those of its tags too."""
    name = Ref.parse(ref).name
    return {"model": name} if ref == name else {"model": name, "ref": ref}
