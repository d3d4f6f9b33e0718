"""Answering requests for classification."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from fastapi import Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from ..learners.answering.answers import Answer
from ..learners.tables.table import Case
from ..tokens import TokenInfo
from .bodies import ClassifyBody
from .models import ServedModel
from .recorder import logged
from .service import Service

QUICK_SECONDS = 0.005
SHORT_CHARACTERS = 5000
Reply = dict[str, Any]
Waiting = list[tuple[Case, "asyncio.Future[Reply]"]]


class Answerer:
    """One short case is answered on the event loop, since handing it to a thread would cost more than answering it.

    Sentences that arrive in the same turn of the loop are answered as a batch, which costs a third as much for each.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[object, Waiting] = {}

    async def answer(self, asked: ClassifyBody, token: TokenInfo) -> Response:
        """The answers as `kb classify --json` gives them. Explanations quote stored examples only to reviewers."""
        models, cases = self._service.models, asked.cases
        served = models.loaded(asked.model) or await run_in_threadpool(models.get, asked.model)
        if asked.explained or not served.is_fast or not _is_one_short_case(cases):
            replies = await run_in_threadpool(self._replies, served, asked, cases, content=token.may("review"))
        elif isinstance(cases[0], str) and served.takes_any_text:
            replies = [await self._batched(served, asked)]
        else:
            replies = self._replies(served, asked, cases)
        return Response(to_json({"answers": replies}), media_type="application/json")

    def _batched(self, served: ServedModel, asked: ClassifyBody) -> "asyncio.Future[Reply]":
        loop, options = (
            asyncio.get_running_loop(),
            (asked.model, asked.top, asked.min_confidence, asked.keep, asked.probability),
        )
        if options not in self._waiting:
            self._waiting[options] = []
            loop.call_soon(self._answer_waiting, served, asked, options)
        future: asyncio.Future[Reply] = loop.create_future()
        self._waiting[options].append((asked.cases[0], future))
        return future

    def _answer_waiting(self, served: ServedModel, asked: ClassifyBody, options: object) -> None:
        waiting = [(case, future) for case, future in self._waiting.pop(options) if not future.cancelled()]
        try:
            replies = self._replies(served, asked, [case for case, _ in waiting])
        except Exception as error:  # No text is to blame, and they share their options.
            for _, future in waiting:
                future.set_exception(error)
        else:
            for (_, future), reply in zip(waiting, replies, strict=True):
                future.set_result(reply)

    def _replies(
        self, served: ServedModel, asked: ClassifyBody, cases: list[Case], *, content: bool = False
    ) -> list[Reply]:
        model, service = served.model, self._service
        options: dict[str, Any] = {"keep": asked.keep, "probability": asked.probability}
        top = max(asked.top, 2) if asked.top else None  # The log needs the second class.
        answers: Sequence[Answer]
        if _is_one_short_case(cases):
            started = time.thread_time()
            answers = [model.classify(cases[0], min_confidence=asked.min_confidence, **options)]
            replies = [answers[0].as_dict(top)]
            asks_a_database = model.classifier.schema.interface is not None
            served.is_fast = time.thread_time() - started < QUICK_SECONDS and not asks_a_database
        else:
            answers = batch = model.classify_many(cases, min_confidence=asked.min_confidence, **options)
            replies = batch.as_dicts(top)
        if asked.explained:
            for reply, answer in zip(replies, answers, strict=True):
                reply["explanation"] = answer.explain(content=content, why=asked.why).as_dict()
        for reply, case in zip(replies, cases, strict=True):
            if service.logging and service.recorder.add(entry := logged(model, asked.model, case, reply)):
                reply["id"] = entry.id
            if asked.top == 1:
                del reply["ranking"][1:]
        name = model.info.name
        service.metrics.answers(name).inc(len(replies))
        if abstained := sum(reply["label"] is None for reply in replies):
            service.metrics.abstentions(name).inc(abstained)
        return replies


def _is_one_short_case(cases: list[Case]) -> bool:
    return len(cases) == 1 and len(str(cases[0])) <= SHORT_CHARACTERS
