"""Answering requests for classification."""

import asyncio
import time
from typing import Any

from fastapi import Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from ..learners.tables.table import Case
from ..tokens import TokenInfo
from .bodies import ClassifyBody
from .models import ServedModel
from .service import Service

FAST_SECONDS = 0.005
MAX_SHORT_CHARACTERS = 5000
Reply = dict[str, Any]
Waiting = list[tuple[Case, "asyncio.Future[Reply]"]]


class Answerer:
    """One short case is answered on the event loop, since handing it to a thread would cost more than answering it.

    Sentences that arrive in the same turn of the loop are answered as a batch, which costs a third as much for each.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[object, Waiting] = {}

    async def answer(self, body: ClassifyBody, token: TokenInfo) -> Response:
        """The answers as `kb classify --json` gives them. Explanations quote stored examples only to reviewers."""
        models, cases = self._service.models, body.cases
        served = models.loaded(body.model) or await run_in_threadpool(models.get, body.model)
        if body.explained or body.reasons or not served.is_fast or not _is_one_short_case(cases):
            replies = await run_in_threadpool(self._replies, served, body, cases, content=token.may("review"))
        elif isinstance(cases[0], str) and served.takes_any_text:
            replies = [await self._batched(served, body)]
        else:
            replies = self._replies(served, body, cases)
        return Response(to_json({"answers": replies}), media_type="application/json")

    def _batched(self, served: ServedModel, body: ClassifyBody) -> "asyncio.Future[Reply]":
        """Queue a sentence, to be answered with the others that have the same options in this turn of the loop."""
        loop = asyncio.get_running_loop()
        options = (body.model, body.top, body.min_confidence, body.keep, body.probability)
        if options not in self._waiting:
            self._waiting[options] = []
            loop.call_soon(self._answer_waiting, served, body, options)
        future: asyncio.Future[Reply] = loop.create_future()
        self._waiting[options].append((body.cases[0], future))
        return future

    def _answer_waiting(self, served: ServedModel, body: ClassifyBody, options: object) -> None:
        waiting = [(case, future) for case, future in self._waiting.pop(options) if not future.cancelled()]
        try:
            replies = self._replies(served, body, [case for case, _ in waiting])
        except Exception as error:  # Any text is valid and the options are equal, so each would fail alone too.
            for _, future in waiting:
                future.set_exception(error)
        else:
            for (_, future), reply in zip(waiting, replies, strict=True):
                future.set_result(reply)

    def _replies(
        self, served: ServedModel, body: ClassifyBody, cases: list[Case], *, content: bool = False
    ) -> list[Reply]:
        """Classify the cases, log and count the answers, and return them as JSON values."""
        model, service = served.model, self._service
        options: dict[str, Any] = {"keep": body.keep, "probability": body.probability}
        if body.reasons:
            options |= {"reasons": body.reasons, "why": body.why}
        top = body.top or None
        if len(cases) == 1:
            started = time.thread_time()
            answers = model.classify(cases[0], min_confidence=body.min_confidence, **options).batch
            replies = answers.as_dicts(top)
            asks_a_database = model.classifier.schema.interface is not None
            if _is_one_short_case(cases) and not body.reasons:
                served.is_fast = time.thread_time() - started < FAST_SECONDS and not asks_a_database
        else:
            answers = model.classify_many(cases, min_confidence=body.min_confidence, **options)
            replies = answers.as_dicts(top)
        if body.explained:
            for reply, answer in zip(replies, answers, strict=True):
                reply["explanation"] = answer.explain(content=content, why=body.why).as_dict()
        if service.logging:
            service.recorder.add(body.model, answers)
        for reply, answer_id in zip(replies, answers.ids, strict=False):  # Unlogged answers have none.
            reply["id"] = answer_id
        name = model.info.name
        service.metrics.answers(name).inc(len(replies))
        if abstained := sum(reply["label"] is None for reply in replies):
            service.metrics.abstentions(name).inc(abstained)
        return replies


def _is_one_short_case(cases: list[Case]) -> bool:
    return len(cases) == 1 and len(str(cases[0])) <= MAX_SHORT_CHARACTERS
