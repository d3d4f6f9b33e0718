"""Answering a request for classification."""

import time
from collections.abc import Sequence
from typing import Any

from fastapi import Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from ..learners.answering.answers import Answer
from ..model import Model
from ..tokens import TokenInfo
from .bodies import ClassifyBody
from .recorder import logged
from .service import Service

QUICK_SECONDS = 0.005
SHORT_CHARACTERS = 5000


async def answer(service: Service, asked: ClassifyBody, token: TokenInfo) -> Response:
    """The answers as `kb classify --json` gives them. Explanations quote stored examples only to reviewers.

    One short case is answered on the event loop, since handing it to a thread would cost more than answering it.
    """
    served = service.models.loaded(asked.model) or await run_in_threadpool(service.models.get, asked.model)
    single = len(asked.cases) == 1 and len(str(asked.cases[0])) <= SHORT_CHARACTERS

    def work() -> Response:
        started = time.thread_time()
        replies = _replies(service, served.model, asked, single=single, content=token.may("review"))
        if single and not asked.explain:
            asks_a_database = served.model.classifier.schema.interface is not None
            served.quick = time.thread_time() - started < QUICK_SECONDS and not asks_a_database
        return Response(to_json({"answers": replies}), media_type="application/json")

    if single and served.quick and not asked.explain and asked.why is None:
        return work()
    return await run_in_threadpool(work)


def _replies(
    service: Service, model: Model, asked: ClassifyBody, *, single: bool, content: bool
) -> list[dict[str, Any]]:
    options: dict[str, Any] = {
        "keep": asked.keep,
        "probability": asked.probability,
        "min_confidence": asked.min_confidence,
    }
    answers: Sequence[Answer]
    if single:
        answers = [model.classify(asked.cases[0], **options)]
        replies = [answers[0].as_dict(asked.top or None)]
    else:
        answers = batch = model.classify_many(asked.cases, **options)
        replies = batch.as_dicts(asked.top or None)
    if asked.explain or asked.why is not None:
        for reply, each in zip(replies, answers, strict=True):
            reply["explanation"] = each.explain(content=content, why=asked.why).as_dict()
    if service.logging:
        for reply, case, each in zip(replies, asked.cases, answers, strict=True):
            if service.recorder.add(entry := logged(model, asked.model, case, each)):
                reply["id"] = entry.id
    name = model.info.name
    service.metrics.answers(name).inc(len(replies))
    if abstained := sum(reply["label"] is None for reply in replies):
        service.metrics.abstentions(name).inc(abstained)
    return replies
