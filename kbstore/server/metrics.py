"""Prometheus counters. Workers keep their counts in `PROMETHEUS_MULTIPROC_DIR`, so any of them reports the sum."""

import os
from collections.abc import Callable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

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

    def text(self) -> bytes:
        return generate_latest(self._registry)
