"""The review queues: which case a reviewer gets next. A case is held for one reviewer at a time."""

import io
import math
import threading
import time
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..answer_log import LoggedAnswer
from ..answer_log.log import AnswerLog
from ..answer_log.records import Source
from ..answer_log.rows import logged_answers
from ..learners.instances import Instance
from ..learners.support.errors import InputError, KBError, NotFoundError
from ..model import Model
from ..readers import read
from ..versions.refs import Ref
from .models import LiveModels

Queue = Literal["log", "upload", "suspect"]
CANDIDATES, RANKED, SUSPECTS = 500, 50, 200
"""How many of the least certain cases `suggest` ranks, how many of its best are kept, and how many suspects."""
RANKING_SECONDS, AUDIT_SECONDS = 5, 300
OPEN_SECONDS, SKIPPED_SECONDS, DECIDED_SECONDS = 600, 86_400, 365 * 86_400
MAX_COUNTED = 1000
MAX_UPLOADED_ROWS = 50_000


@dataclass(frozen=True)
class ReviewCase:
    id: str
    """A logged answer's id, or a stored instance's."""
    item: str
    ref: str
    """What a decision teaches."""
    cells: dict[str, str]
    key: str | None
    label: str | None = None
    """For a suspect instance, the label that it has."""
    suggested: str | None = None

    @classmethod
    def of_answer(cls, answer: LoggedAnswer) -> "ReviewCase":
        """A correction goes to the tag or name that was asked, so that it is live where the mistake was."""
        ref = answer.ref if Ref.parse(answer.ref).number is None else answer.name
        return cls(answer.id, answer.item, ref, answer.cells, answer.key)


class Uploaded(NamedTuple):
    """How many rows of a file were added to the queue, and how many were left out because of an erasure."""

    rows: int
    banned: int


class QueuePlace(NamedTuple):
    """An entry of a ranking. It holds no content, so that no erased text stays in memory."""

    id: str
    item: str
    suggested: str | None = None


class Ranking(NamedTuple):
    made: float
    version: int
    places: list[QueuePlace]
    complete: bool = False
    """Whether ranking again would find no more."""


class Review:
    """`session` names one open page, so that two people who share a token do not share cases."""

    def __init__(self, models: LiveModels, log: AnswerLog) -> None:
        self._models, self.log = models, log
        self._rankings: dict[tuple[str, Queue], Ranking] = {}
        self._locks = {queue: threading.Lock() for queue in get_args(Queue)}

    def take(self, ref: str, queue: Queue, session: str, count: int) -> list[ReviewCase]:
        """Hold and return the most useful cases that nobody holds."""
        name, cases = Ref.parse(ref).name, []
        for place in self._free(ref, queue, count):
            try:
                case = self.case(ref, queue, place.id, place.suggested)
            except NotFoundError:
                continue
            if self.log.hold(name, case.item, session, OPEN_SECONDS):
                cases.append(case)
            if len(cases) == count:
                break
        return cases

    def count(self, ref: str, queue: Queue) -> int:
        """How many cases wait, up to `MAX_COUNTED`."""
        if queue == "suspect":
            return len(self._free(ref, queue, 0))
        return self.log.count_waiting(Ref.parse(ref).name, queue, MAX_COUNTED)

    def case(self, ref: str, queue: Queue, case_id: str, suggested: str | None = None) -> ReviewCase:
        """Raises `NotFoundError` if the case has been erased, or has expired."""
        name = Ref.parse(ref).name
        if queue != "suspect":
            if (found := self.log.find([case_id])) and found[0].name == name:
                return ReviewCase.of_answer(found[0])
        elif case_id.isdecimal():
            learner = self._models.get(name).model.classifier.learner
            if len(rows := np.flatnonzero(learner.data.rows.ids == int(case_id))):
                it = Instance.at(learner, int(rows[0]))
                return ReviewCase(case_id, _item_of(it.id), name, it.values, None, it.label, suggested)
        raise NotFoundError("That case is no longer there. It was erased or removed.")

    def hold(self, case: ReviewCase, session: str) -> None:
        """Hold a case again, also one that this session closed. Raises `KBError` if it has gone to someone else."""
        if not self.log.hold(Ref.parse(case.ref).name, case.item, session, OPEN_SECONDS, replacing=f"{session} done"):
            raise KBError("This case waited so long that another reviewer has it now.")

    def close(self, case: ReviewCase, session: str, *, skipped: bool) -> None:
        """Take a case out of the queue: for a day if it was skipped, and otherwise for good."""
        seconds = SKIPPED_SECONDS if skipped else DECIDED_SECONDS
        self.log.hold(Ref.parse(case.ref).name, case.item, f"{session} done", seconds, replacing=session)

    def upload(self, ref: str, file_name: str, content: bytes, encoding: str | None) -> Uploaded:
        """Add a file's rows to the upload queue, except those that are banned. Its name only tells its format."""
        model, file = self._models.get(ref).model, io.BytesIO(content)
        file.name = file_name
        schema, bans = model.classifier.schema, self._models.bans(model.info.name)
        table = read(file, schema, keep=bans.key_columns_beside(schema), encoding=encoding)
        if table.rows > MAX_UPLOADED_ROWS:
            raise InputError(f"{file_name} has {table.rows:,} rows. Upload at most {MAX_UPLOADED_ROWS:,} at a time.")
        rows = logged_answers(ref, model.classify_many(table), "upload")
        banned = self._models.bans(model.info.name).among_cases(schema, table)  # As they are now: reading takes time.
        rows = [each for row, each in enumerate(rows) if row not in banned and any(each.cells.values())]
        self.log.add(rows)
        self._rankings.pop((ref, "upload"), None)
        return Uploaded(rows=len(rows), banned=len(banned))

    def _free(self, ref: str, queue: Queue, wanted: int) -> list[QueuePlace]:
        """The ranked cases that nobody holds. They are ranked anew when the ranking is old or used up."""
        name = Ref.parse(ref).name
        model, held = self._models.get(name if queue == "suspect" else ref).model, self.log.held(name)
        with self._locks[queue]:
            ranking = self._rankings.get((ref, queue), Ranking(-math.inf, 0, []))
            free = [each for each in ranking.places if each.item not in held]
            age = time.monotonic() - ranking.made
            if queue == "suspect":  # An audit trains the model five times, so it is repeated only when it must be.
                outdated = ranking.version != model.info.version and age > AUDIT_SECONDS
                if not outdated and (len(free) >= wanted or ranking.complete):
                    return free
                suspects = model.audit(top=SUSPECTS + len(held))
                ranked = [QueuePlace(str(each.id), _item_of(each.id), each.suggested) for each in suspects]
                complete = len(ranked) < SUSPECTS + len(held)
            elif len(free) >= wanted and age < RANKING_SECONDS:
                return free
            else:
                ranked, complete = self._suggested(model, queue), False
            self._rankings[ref, queue] = Ranking(time.monotonic(), model.info.version, ranked, complete)
            return [each for each in ranked if each.item not in held]

    def _suggested(self, model: Model, source: Source) -> list[QueuePlace]:
        """Cases that `suggest` skips as empty or already taught are set aside, or they would block the queue."""
        name = model.info.name
        while waiting := self.log.waiting(name, source, CANDIDATES):
            try:
                chosen = _best(model, waiting)
            except InputError:  # The model's columns have changed since some of them were logged.
                chosen = _best(model, [answer for answer in waiting if _fits(model, answer)])
            if len(chosen) < RANKED:
                for item in {answer.item for answer in waiting} - {answer.item for answer in chosen}:
                    self.log.hold(name, item, "nobody", SKIPPED_SECONDS)
            if chosen:
                return [QueuePlace(answer.id, answer.item) for answer in chosen]
        return []


def _best(model: Model, answers: list[LoggedAnswer]) -> list[LoggedAnswer]:
    return [answers[each.row - 1] for each in model.suggest([answer.cells for answer in answers], top=RANKED)]


def _fits(model: Model, answer: LoggedAnswer) -> bool:
    try:
        model.classify(answer.cells)
    except InputError:
        return False
    return True


def _item_of(instance_id: int) -> str:
    return f"instance {instance_id}"
