"""Writing answers to the log on a background thread, so that a slow, full or absent log fails no request."""

import threading
import time
from collections.abc import Callable
from typing import Any

from ..answer_log import LoggedAnswer
from ..answer_log.log import AnswerLog
from ..answer_log.records import Source
from ..learners.support.errors import NotFoundError
from ..learners.tables.table import Case
from ..model import Model
from .background import PeriodicTask

FLUSH_SECONDS = 0.05
EXPIRY_SECONDS = 3600
MAX_WAITING_CHARACTERS = 50_000_000
OVERHEAD_CHARACTERS = 1000
"""The memory that a queued answer is assumed to take besides its text."""
WRITE_DELAY_SECONDS = 2
"""An answer that is younger than this may still be in some worker's queue."""


def logged(model: Model, ref: str, case: Case, answer: dict[str, Any], source: Source = "log") -> LoggedAnswer:
    """Make the log's record from an answer's JSON. Of the case, it keeps the key and the model's columns, cleaned."""
    schema = model.classifier.schema
    first, *second = answer["ranking"][:2]
    return LoggedAnswer(
        id=LoggedAnswer.new_id(),
        time=time.time(),
        source=source,
        ref=ref,
        version=model.info.version,
        key=answer.get("kept", {}).get(schema.key) or None,
        cells=schema.record(case),
        best=first["label"],
        answered=answer["label"] is not None,
        unseen="unseen" in answer,
        confidence=first["confidence"],
        margin=abs(first["confidence"] - sum(each["confidence"] for each in second)),
    )


class Recorder:
    """Collects answers, and writes them in batches. What cannot be written is dropped and counted."""

    def __init__(self, log: AnswerLog, days: float, count_dropped: Callable[[int], object]) -> None:
        self.log, self.days, self._count_dropped = log, days, count_dropped
        self._waiting: list[LoggedAnswer] = []
        self._characters = 0
        self._lock = threading.Lock()
        self._expire_at = 0.0
        self.writer = PeriodicTask(self.flush, FLUSH_SECONDS)

    def add(self, answer: LoggedAnswer) -> bool:
        """Queue an answer. Return False if the queue is full and the answer was dropped."""
        with self._lock:
            if self._characters > MAX_WAITING_CHARACTERS:
                self._count_dropped(1)
                return False
            self._characters += OVERHEAD_CHARACTERS + sum(map(len, answer.cells.values()))
            self._waiting.append(answer)
        return True

    def flush(self) -> None:
        with self._lock:
            batch, self._waiting, self._characters = self._waiting, [], 0
        try:
            self.log.add(batch)
        except Exception:
            self._count_dropped(len(batch))
            raise
        if time.monotonic() >= self._expire_at:
            self._expire_at = time.monotonic() + EXPIRY_SECONDS
            self.log.expire(self.days)

    def find(self, answer_id: str) -> LoggedAnswer:
        """A logged answer. One that was given a moment ago, perhaps by another worker, is waited for."""
        while not (found := self.log.find([answer_id])):
            if not 0 <= time.time() - LoggedAnswer.time_of(answer_id) < WRITE_DELAY_SECONDS:
                raise NotFoundError(f"The log has no answer {answer_id!r}. It keeps them for {self.days:g} days.")
            time.sleep(FLUSH_SECONDS / 2)
        return found[0]
