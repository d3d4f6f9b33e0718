"""A server's settings, and the state that the routes of one worker share."""

import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from ..answer_log import register_log, review_file
from ..answer_log.log import AnswerLog, check_days
from ..answer_log.recorder import Recorder
from ..learners.support.errors import KBError, NotFoundError
from ..learners.support.json_values import Result
from ..learners.tables.label_sets import given_label
from ..learners.tables.table import Case, Table
from ..monitoring.drift import Drift, drift_of
from ..monitoring.outcomes import RecordedOutcomes, record
from ..store import Store
from ..versions.refs import Ref
from .access import Access
from .background import PeriodicTask
from .bodies import OutcomesBody
from .gauges import Gauges
from .metrics import Metrics
from .models import LiveModels
from .review.desk import ReviewDesk
from .teacher import LessonSettings, Teacher

QUEUE_FILE = "review.db"
EXPIRY_POLL_SECONDS = 1


@dataclass(frozen=True)
class ServerSettings:
    """How a server is set up. These are plain values, so that they can be sent to a worker."""

    store: str
    log: str | None
    log_days: float | None
    allow_hosts: tuple[str, ...]
    scratch: Path | None = None
    """The folder that the workers of `kb serve` share. None where a host mounts the application."""

    def __post_init__(self) -> None:
        check_days(self.log_days)


class Service:
    """The store, with the parts that answer from it, change it, and keep the log."""

    def __init__(self, settings: ServerSettings) -> None:
        self._cleanup = ExitStack()
        self.store = store = self._cleanup.enter_context(Store(settings.store))
        self.access = Access(store, settings.allow_hosts, remote="://" in settings.store)
        self.models, self.metrics = LiveModels(store), Metrics()
        self.teacher = Teacher(store, settings.store, own_process=settings.scratch is not None)
        self._recorder = None
        beside_store = review_file(settings.store)
        self.review_is_lasting = settings.log is not None or beside_store is not None
        """Whether review has a place that outlasts the server and that erasing reaches. Uploads need one."""
        if settings.log is None and beside_store is not None:
            log = AnswerLog(beside_store)
        elif settings.log is None:
            log = AnswerLog(str((settings.scratch or self._cleanup.enter_context(scratch_folder())) / QUEUE_FILE))
        else:
            log = AnswerLog(settings.log)
            register_log(store, log.location)  # Before anything is written to it, so that erasing reaches it.
            self._recorder = Recorder(
                log, None, settings.log_days, serving=True, count_dropped=self.metrics.unlogged.inc, bans_of=store
            )
            self._expiry = PeriodicTask(self._recorder.expire, EXPIRY_POLL_SECONDS)
        self._cleanup.callback(log.close)
        self.gauges = Gauges(store, log if self.logging else None)
        self.review = ReviewDesk(self.models, log)
        self._cleanup.callback(self.review.close)

    @property
    def logging(self) -> bool:
        return self._recorder is not None

    @property
    def recorder(self) -> Recorder:
        """Raises `NotFoundError` if answers are not logged."""
        if self._recorder is None:
            raise NotFoundError("This server keeps no answer log. Start it with: kb serve --log answers.db")
        return self._recorder

    def start(self) -> None:
        """Start the threads that are not running."""
        self.models.watcher.start()
        if self._recorder is not None:
            self._expiry.start()

    def close(self) -> None:
        """Finish the lessons under way, and write the answers that are still queued."""
        with self._cleanup:
            self.teacher.close()
            self.models.watcher.stop()
            if self._recorder is not None:
                self._expiry.stop()
                self._recorder.flush()

    def record_outcomes(self, body: OutcomesBody) -> RecordedOutcomes:
        """As `Store.outcomes`, but with the model that is in memory."""
        name = Ref.parse(body.model).name
        _, trained = self.models.get(body.model).with_content()
        schema, time_column = trained.classifier.schema, "outcome time"
        rows = [
            {
                "answer_id": each.id,
                schema.key or "key": each.key,
                schema.label: schema.label_cell(given_label(each.label)),
                time_column: each.time,
            }
            for each in body.outcomes
        ]
        self.recorder.flush()
        table = Table.of(rows, "the outcomes")
        bans = self.store.bans_for(name)
        return record(self.recorder.log, name, trained, table, bans=bans, time_column=time_column)

    def drift(self, ref: str) -> Drift:
        """The drift of a name, tag or version. A name that nobody asks stands for the reference that was asked last."""
        log, asked = self.recorder.log, Ref.parse(ref)
        if ref == asked.name and not log.newest(ref, 1, ref=ref):
            for latest in log.newest(ref, 1):
                with suppress(NotFoundError):
                    return self._drift(Ref.parse(latest.ref))
        return self._drift(asked)

    def drifts(self, names: Iterable[str]) -> list[Drift]:
        """The drift of each reference to these models that has logged answers. A log that cannot be read gives none."""
        drifts = []
        for name in names:
            with suppress(KBError):
                for ref in self.recorder.log.refs(name):
                    with suppress(NotFoundError):  # The tag or the version is gone.
                        drifts.append(self._drift(Ref.parse(ref)))
        return drifts

    def _drift(self, ref: Ref) -> Drift:
        model, trained = self.models.get(str(ref)).with_content()
        return drift_of(self.recorder.log, ref, model.info, trained, self.store.moves(ref.name))

    async def change(self, method: Callable[..., Result], *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Call a method of `Store` that commits, and return its result as JSON values."""
        return await self._once_live(self.teacher.change(method, *args, **kwargs))

    async def labelled(self, ref: str, examples: Sequence[tuple[Case, object]]) -> list[dict[str, Any]]:
        """Return cases, each with its label, as labelled rows for a model."""
        schema = (await run_in_threadpool(self.models.get, ref)).model.classifier.schema
        return [
            {**(schema.record(case) if isinstance(case, str) else case), schema.label: label}
            for case, label in examples
        ]

    async def learn(self, settings: LessonSettings, examples: Sequence[tuple[Case, object]]) -> dict[str, Any]:
        """Teach cases, each with its label."""
        rows = await self.labelled(settings.ref, examples)
        change = await self._once_live(self.teacher.learn(settings, rows))
        self.metrics.lessons(change["name"]).inc(len(rows))
        return change

    async def correct(
        self, ref: str, cells: dict[str, str], key: str | None, label: object, author: str, message: str = ""
    ) -> dict[str, Any]:
        """Teach a case from the log, under its key."""
        key_column = (await run_in_threadpool(self.models.get, ref)).model.classifier.schema.key
        case = cells if key_column is None or key is None else {**cells, key_column: key}
        return await self.learn(LessonSettings(ref, author, message), [(case, label)])

    async def _once_live(self, change: Awaitable[dict[str, Any]]) -> dict[str, Any]:
        """Wait for a change to be committed, and then for this worker to load the new version."""
        result = await change
        with suppress(KBError):  # The change is committed, so the client must get its result.
            await run_in_threadpool(self.models.refresh)
        return result


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for as long as the server runs. It never gets any text of a case."""
    owner = os.getpid()
    folder = Path(tempfile.mkdtemp(prefix="kb-serve-")).resolve()
    try:
        yield folder
    finally:
        if os.getpid() == owner:  # Forked workers share it.
            shutil.rmtree(folder, ignore_errors=True)
