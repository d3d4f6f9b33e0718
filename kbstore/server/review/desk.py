"""Handing out the cases of the review queues, each to one reviewer at a time."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ...answer_log.log import AnswerLog
from ...answer_log.reviews import Mark, Reviews
from ...learners.support.errors import NotFoundError, UsageError
from ...versions.refs import Ref
from ..models import LiveModels
from .cases import QueueName, ReviewCase, Target
from .queues import Queue, SpotChecks, Suspects, UncertainCases


class Counts(NamedTuple):
    """The cases of a queue that need a decision, apart from those that the asking page holds."""

    waiting: int
    held: int
    skipped: int
    complete: bool
    """If not, more cases wait than were counted."""
    preparing: bool
    """Whether the page should ask again at once."""


class ReviewDesk:
    """A `session` names one open page, so that two people who share a token do not share cases."""

    def __init__(self, models: LiveModels, log: AnswerLog) -> None:
        self._models, self.log = models, log
        self._queues: dict[tuple[str, QueueName], Queue] = {}
        self._background = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def target(self, asked: str) -> Target:
        """Return a name or tag as it is now, whichever server changed it last."""
        ref = Ref.parse(asked)
        if ref.number is not None:
            raise UsageError(f"A numbered version never changes. Review {ref.name}, or one of its tags.")
        self._models.refresh()
        is_protected = ref.tag in self._models.get(asked).model.info.protected_tags
        corrected = ref.name if is_protected else asked
        model, trained = self._models.get(corrected).with_content()
        return Target(asked, corrected, model, trained, Reviews(self.log, ref.name))

    def is_pointer(self, ref: str) -> bool:
        """Whether a reference is a model's name, or a tag that is still there."""
        try:
            return Ref.parse(ref).number is None and bool(self._models.get(ref))
        except NotFoundError:
            return False

    def queue(self, target: Target, name: QueueName) -> Queue:
        if (target.asked, name) not in self._queues:
            if name == "suspect":
                queue: Queue = Suspects()
            elif name == "spot":
                queue = SpotChecks(self._background)
            else:
                queue = UncertainCases(name, self._background)
            self._queues.setdefault((target.asked, name), queue)
        return self._queues[target.asked, name]

    def take(self, asked: str, name: QueueName, session: str, count: int) -> tuple[Target, list[ReviewCase], Counts]:
        """Hold and return the first cases that nobody holds or has skipped."""
        reviews = Reviews(self.log, Ref.parse(asked).name)
        # A hold is released only after its decision is stored. So in this order, no decided case looks free.
        holders, skipped, target = reviews.holders(), reviews.marks("skipped"), self.target(asked)
        queue, cases = self.queue(target, name), list[ReviewCase]()
        for is_last_try in (False, True):
            busy = {*holders, *skipped, *(case.item for case in cases)}
            entries, complete, preparing = queue.unsettled(target, busy)
            free = iter([each for each in entries if each.item not in busy])
            while len(cases) < count and (entry := next(free, None)):
                try:
                    case = queue.case(target, entry.id)
                except NotFoundError:  # It was erased or has expired, and so may many others have.
                    queue.forget_order()
                    if is_last_try:
                        continue
                    break
                if reviews.hold(case.item, session, taking_from=session):
                    cases.append(case)
                else:
                    holders[case.item] = ""
            else:
                break
        held = sum(not holders[each.item].startswith(session) for each in entries if each.item in holders)
        passed_over = sum(each.item in skipped for each in entries)
        return target, cases, Counts(len(list(free)), held, passed_over, complete, preparing)

    def bring_back(self, target: Target, name: QueueName) -> None:
        """Let the skipped cases of one queue come up again."""
        skipped = target.reviews.marks("skipped")
        entries = self.queue(target, name).unsettled(target, skipped).entries
        target.reviews.unmark("skipped", [each.item for each in entries if each.item in skipped])

    def confirmed(self, target: Target) -> list[tuple[ReviewCase, Mark]]:
        """Return the suspects whose label someone has confirmed, the latest first."""
        queue, marks = self.queue(target, "suspect"), target.reviews.marks("confirmed")
        assert isinstance(queue, Suspects)
        entries, _ = queue.current(target)
        found = [(queue.case(target, each.id), marks[each.item]) for each in entries if each.item in marks]
        return sorted(found, key=lambda pair: -pair[1].time)
