"""The gauges of `/metrics`: each model's version, and the monitor's report on each reference that has traffic.

A report reads the log, and can take seconds. So reports are kept, and made anew on a thread when a scrape finds that
what they rest on has changed.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from ..answer_log.log import AnswerLog
from ..learners.support.errors import KBError, NotFoundError
from ..monitoring.monitor import MonitorReport
from ..store import Store
from ..versions.refs import Ref

FEW_MODELS, WAIT_SECONDS = 100, 2
"""In a store with few models, a scrape waits this long for new reports. Otherwise it gets the last ones."""
REST_FACTOR = 10
"""After a refresh that took longer than a scrape waits, the next is put off for this many times as long."""

_FIGURES = {
    "answers": "Logged answers, abstentions included.",
    "outcomes": "Logged answers that have an outcome.",
    "accuracy": "The share of those with an outcome that are right.",
    "implied_accuracy": "The accuracy that the confidences imply. It is not measured.",
    "precision": "The share of the given answers with an outcome that are right.",
    "promise": "The precision that the policy promises.",
    "coverage": "The share of the cases that got an answer.",
    "cost": "The mean cost of a case with an outcome.",
    "calibration_error": "The mean gap between confidence and accuracy.",
    "alert": "1 if the promise is clearly broken, or traffic has drifted.",
}
_DESCRIPTIONS = {f"kb_monitor_{figure}": description for figure, description in _FIGURES.items()} | {
    "kb_monitor_interval": "The ends of the 95% interval of a figure.",
    "kb_monitor_class_precision": "The share of a class's answers with an outcome that are right.",
    "kb_monitor_class_recall": "The share of a class's outcomes that got it as the answer.",
    "kb_monitor_promise_broken": "1 if the precision is clearly below the promise.",
    "kb_drift_alert": "1 if recent traffic has drifted.",
    "kb_drift_signal": "1 if this is what drifted.",
    "kb_drift_column": "1 for each input column that has drifted.",
    "kb_model_version": "The current version.",
}


class Sample(NamedTuple):
    """A value of a gauge. None is left out."""

    gauge: str
    labels: dict[str, str]
    value: float | None


class Gauges:
    """`log` is None where the server keeps none."""

    def __init__(self, store: Store, log: AnswerLog | None) -> None:
        self._store, self._log = store, log
        self._lock = threading.Lock()
        self._stamp: object = None
        self._models: set[str] = set()
        self._versions_text = self._reports_text = b""
        self._reported: dict[str, tuple[object, list[Sample]]] = {}
        """For each model, the state of the store and the log that was last reported on, and the samples."""
        self._refreshing: threading.Thread | None = None
        self._rest_until = 0.0

    def text(self) -> bytes:
        """Return the gauges in Prometheus's format. Those of an unreachable store or log are left out."""
        with self._lock:
            try:
                self._read_versions()
            except KBError:
                return b""
            try:
                self._start_refresh()
            except KBError:
                return self._versions_text
        if self._refreshing is not None and len(self._models) <= FEW_MODELS:
            self._refreshing.join(WAIT_SECONDS)
        return self._versions_text + self._reports_text

    def _read_versions(self) -> None:
        if (stamp := self._store.stamp()) != self._stamp:
            numbers = self._store.version_numbers()
            self._versions_text = _text(Sample("kb_model_version", {"model": name}, n) for name, n in numbers.items())
            self._stamp, self._models = stamp, set(numbers)

    def _start_refresh(self) -> None:
        is_running = self._refreshing is not None and self._refreshing.is_alive()
        if self._log is None or is_running or time.monotonic() < self._rest_until:
            return
        shared = self._stamp, self._log.outcomes_changed(), self._log.expired_before()
        states = {name: (shared, newest) for name, newest in self._log.newest_times().items() if name in self._models}
        if states != {name: state for name, (state, _) in self._reported.items()}:
            self._refreshing = threading.Thread(target=self._refresh, args=[self._log, states], daemon=True)
            self._refreshing.start()

    def _refresh(self, log: AnswerLog, states: dict[str, object]) -> None:
        started, reported = time.monotonic(), {}
        for name, state in states.items():
            if name in self._reported and self._reported[name][0] == state:
                reported[name] = self._reported[name]
            else:
                with suppress(KBError):  # The next scrape tries again.
                    reported[name] = state, self._samples_of_model(log, name)
        self._reported = reported
        self._reports_text = _text(sample for _, samples in reported.values() for sample in samples)
        if (seconds := time.monotonic() - started) > WAIT_SECONDS:
            self._rest_until = time.monotonic() + REST_FACTOR * seconds

    def _samples_of_model(self, log: AnswerLog, name: str) -> list[Sample]:
        samples = []
        for ref in log.refs(name):
            with suppress(NotFoundError):  # The tag or the version is gone.
                samples += _samples(self._store.monitor(ref, log=log.given_location))
        return samples


def _samples(report: MonitorReport) -> list[Sample]:
    name, drift = Ref.parse(report.ref).name, report.drift
    # Only a tag or a version has `ref`. A query for `model` alone then finds the series of its tags too.
    labels = {"model": name} if report.ref == name else {"model": name, "ref": report.ref}
    samples = [Sample(f"kb_monitor_{figure}", labels, getattr(report, figure)) for figure in _FIGURES]
    for figure in ("accuracy", "precision", "coverage", "cost"):
        for end, value in zip(("low", "high"), getattr(report, f"{figure}_interval") or (), strict=False):
            samples.append(Sample("kb_monitor_interval", labels | {"figure": figure, "end": end}, value))
    for each in report.classes:
        if each.answers:  # Then it is one of the model's classes, and not just any text that was sent as an outcome.
            samples.append(Sample("kb_monitor_class_precision", labels | {"class": each.label}, each.precision))
            samples.append(Sample("kb_monitor_class_recall", labels | {"class": each.label}, each.recall))
    samples.append(Sample("kb_monitor_promise_broken", labels, report.broken_promise is not None))
    samples.append(Sample("kb_drift_alert", labels, drift.alert))
    samples += [Sample("kb_drift_signal", labels | {"signal": signal.name}, signal.alert) for signal in drift.signals]
    return samples + [Sample("kb_drift_column", labels | {"column": column}, 1) for column in drift.columns]


class _Families(dict[str, Metric]):
    def collect(self) -> Iterable[Metric]:
        return self.values()


def _text(samples: Iterable[Sample]) -> bytes:
    families = _Families()
    for gauge, labels, value in samples:
        if value is not None:
            if gauge not in families:
                families[gauge] = GaugeMetricFamily(gauge, _DESCRIPTIONS[gauge])
            families[gauge].add_sample(gauge, labels, float(value))
    return generate_latest(families)
