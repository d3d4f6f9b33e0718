"""The report on a name or tag in use: its live accuracy, its drift, and whether either needs attention."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from .. import version_control
from ..answer_log import outcomes
from ..answer_log.log import AnswerLog, Traffic
from ..learners.answering.evaluation import Bin
from ..learners.answering.policy import Policy
from ..learners.columns.schema import Schema
from ..learners.support.errors import KBError
from ..moments import Moment, iso_time, seconds_at
from ..results import Move
from ..storages import retrying
from ..versions.following import Loaded
from ..versions.refs import Ref
from ..versions.repository import Repository
from .drift import Drift, drift_of, versions_with_same_origin
from .live_accuracy import (
    ClassFigures,
    Figures,
    PeriodFigures,
    VersionFigures,
    broken_promise,
    calibration,
    class_figures,
    grouped,
)
from .logs import LogLocation, existing_log

PERIOD_SECONDS = {"hour": 3600, "day": 86_400, "week": 7 * 86_400}
MAX_PERIODS = 62
"""The shortest period is used of which the answers span at most this many."""


@dataclass(frozen=True)
class MonitorReport(Figures):
    """How the answers that were asked of a reference fared: in all, over time, by version and by class."""

    ref: str
    model: str
    """The version that answers now, as `intents@3`. Every cost is by its policy."""
    multi_label: bool
    """Whether it gives several labels a row. The accuracy is then the share of the sets that are exactly right."""
    since: str | None
    """When the first of the answers was given."""
    promise: float | None
    """The precision that this version promises."""
    broken_promise: str | None
    """What shows that the promise is clearly broken, if it is."""
    period: str
    """`hour`, `day` or `week`."""
    periods: list[PeriodFigures]
    versions: list[VersionFigures]
    classes: list[ClassFigures]
    calibration: list[Bin]
    calibration_error: float | None
    """The mean gap between confidence and accuracy over the bins of `calibration`, weighted by their rows."""
    waiting: int
    """How many of the model's outcomes match no answer yet."""
    drift: Drift
    other_refs: list[str]
    """If this reference has no answers: those of the model that have."""

    json_properties = ("alert", "alerts", "columns")

    @property
    def alert(self) -> bool:
        """Whether the promise is clearly broken, or the traffic has drifted."""
        return self.broken_promise is not None or self.drift.alert

    @property
    def alerts(self) -> list[str]:
        """A sentence on each cause of the alert."""
        return [*filter(None, [self.broken_promise]), *self.drift.findings]

    @property
    def columns(self) -> list[str]:
        """The input columns that have drifted."""
        return self.drift.columns


def monitor(repository: Repository, ref: Ref, log_location: LogLocation, since: Moment | None) -> MonitorReport:
    """Report on the answers that were asked of `ref` since a time. Drift is always that of the latest answers."""
    start = 0 if since is None else seconds_at(since)
    with existing_log(repository, log_location) as log:
        return _report(repository, log, ref, start)


def _report(repository: Repository, log: AnswerLog, ref: Ref, since: float) -> MonitorReport:
    loaded = repository.load(ref)
    schema = loaded.classifier.schema
    traffic = Traffic(ref.name, str(ref) if ref.number is None else None, ref.number)
    outcomes.join_waiting(log, ref.name)
    first = outcomes.first_time(log, traffic, since)
    span = 0 if first is None else time.time() - first
    period = next((name for name, seconds in PERIOD_SECONDS.items() if span <= MAX_PERIODS * seconds), "week")
    tallies = [] if first is None else outcomes.tallies(log, traffic, since, PERIOD_SECONDS[period])
    # An answer from before a class was renamed must not be wrong by an outcome from after it.
    if renamed := _present_names(repository, loaded, tallies):
        tallies = [_with_new_names(each, schema, renamed) for each in tallies]
    current, policy = loaded.info.version, loaded.classifier.policy or Policy()
    moves = version_control.moves(repository, ref.name)
    promises = _promises(repository, ref.name, {each.version for each in tallies}, moves) | {current: policy.precision}
    bins = calibration(tallies)
    gaps = sum(each.rows * abs(each.confidence - each.accuracy) for each in bins)
    return MonitorReport.of(
        tallies,
        schema,
        policy,
        ref=str(ref),
        model=loaded.ref,
        multi_label=schema.multi_label,
        since=None if first is None else iso_time(first),
        promise=policy.precision,
        broken_promise=broken_promise(tallies, schema, promises, current),
        period=period,
        periods=[
            PeriodFigures.of(group, schema, policy, start=iso_time(start))
            for start, group in grouped(tallies, lambda each: each.period).items()
        ],
        versions=[
            VersionFigures.of(group, schema, policy, version=number, promise=promises.get(number))
            for number, group in grouped(tallies, lambda each: each.version).items()
        ],
        classes=class_figures(tallies, schema),
        calibration=bins,
        calibration_error=gaps / sum(each.rows for each in bins) if bins else None,
        waiting=outcomes.count_waiting(log, ref.name),
        drift=drift_of(log, ref, loaded.info, loaded.trained, moves),
        other_refs=[] if tallies else log.refs(ref.name, since),
    )


def _present_names(repository: Repository, loaded: Loaded, tallies: list[outcomes.Tally]) -> dict[str, str]:
    """Return the version's own name for each class that has another in the answers or outcomes.

    That is an old name, one from a renaming that was undone, or a new one that a tag has not got yet.
    """
    classifier, names = loaded.classifier, loaded.trained.renamed_classes()
    known = {*classifier.classes, *names}

    def is_unknown(label: str | None) -> bool:
        return label is not None and not known.issuperset(classifier.schema.classes_of(label))

    others = []
    if any(is_unknown(each.outcome) for each in tallies):
        others.append(Ref(loaded.info.name))
    if versions := [each.version for each in tallies if is_unknown(each.best)]:
        others.append(Ref(loaded.info.name, max(versions)))
    for other in others:
        with suppress(KBError):  # That version may be deleted or damaged.
            theirs = repository.load(other).trained.renamed_classes()
            names |= {new: old for old, new in theirs.items() if new not in known and old in classifier.classes}
    return names


def _with_new_names(tally: outcomes.Tally, schema: Schema, renamed: dict[str, str]) -> outcomes.Tally:
    outcome = tally.outcome and schema.renamed(tally.outcome, renamed)
    overruled = tally.overruled and schema.renamed(tally.overruled, renamed)
    return tally._replace(best=schema.renamed(tally.best, renamed), outcome=outcome, overruled=overruled)


@retrying
def _promises(repository: Repository, name: str, versions: set[int], moves: Sequence[Move]) -> dict[int, float | None]:
    """Return the precision that each of these versions promises. No learner is loaded.

    A deleted version had the promise of any other that has its policy from the same change. With none, it is left out.
    """
    promises: dict[int, float | None] = {}
    with repository.reading() as catalog:
        history = catalog.history(name)
        stored = history.versions
        for number in versions:
            if number in promises:
                continue
            alike = {number} if number in stored else versions_with_same_origin(number, moves, ("policy", "import"))
            if kept := [each for each in map(history.successor, sorted(alike)) if each in stored]:
                policy = stored[kept[0]].classifier.policy
                promises |= dict.fromkeys(alike, None if policy is None else policy.precision)
    return promises
