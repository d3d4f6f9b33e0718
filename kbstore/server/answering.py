"""Answering a request for classification."""

import time
from collections.abc import Sequence
from typing import Any

from starlette.concurrency import run_in_threadpool

from ..learners.answering.answers import Answer
from ..model import Model
from .bodies import Classify
from .recorder import logged
from .service import Service

QUICK_SECONDS = 0.005
SHORT_CHARACTERS = 5000


async def answer(service: Service, asked: Classify, *, content: bool) -> list[dict[str, Any]]:
    """The answers as `kb classify --json` gives them. Explanations quote stored examples only with `content`.

    One short case is answered on the event loop, since handing it to a thread would cost more than answering it.
    """
    served = service.models.loaded(asked.model) or await run_in_threadpool(service.models.get, asked.model)
    single = len(asked.cases) == 1 and len(str(asked.cases[0])) <= SHORT_CHARACTERS

    def work() -> list[dict[str, Any]]:
        started = time.perf_counter()
        replies = _replies(service, served.model, asked, single=single, content=content)
        if single and not asked.explain:
            served.quick = time.perf_counter() - started < QUICK_SECONDS
        return replies

    if single and served.quick and not asked.explain and asked.why is None:
        return work()
    return await run_in_threadpool(work)


def _replies(service: Service, model: Model, asked: Classify, *, single: bool, content: bool) -> list[dict[str, Any]]:
    options: dict[str, Any] = {"keep": tuple(asked.keep), "probability": tuple(asked.probability)}
    answers: Sequence[Answer]
    if single:
        answers = [model.classify(asked.cases[0], min_confidence=asked.min_confidence, **options)]
        replies = [answers[0].as_dict(asked.top or None)]
    else:
        answers = batch = model.classify_many(asked.cases, min_confidence=asked.min_confidence, **options)
        replies = batch.as_dicts(asked.top or None)
    if asked.explain or asked.why is not None:
        for reply, each in zip(replies, answers, strict=True):
            reply["explanation"] = each.explain(content=content, why=asked.why).as_dict()
    if service.logging:
        for reply, case, each in zip(replies, asked.cases, answers, strict=True):
            if service.recorder.add(entry := logged(model, asked.model, case, each)):
                reply["id"] = entry.id
    name = model.info.name
    service.metrics.answers.labels(name).inc(len(replies))
    if abstained := sum(reply["label"] is None for reply in replies):
        service.metrics.abstentions.labels(name).inc(abstained)
    return replies
