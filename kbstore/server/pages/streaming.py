"""A page that is slow to make shows its header and tabs at once, and its content follows in the same reply."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from ...learners.support.errors import KBError
from ..bodies import JsonRoute
from ..service import service_of
from .errors import error_response
from .rendering import render

WAIT_SECONDS = 0.3
"""A page that is ready within this time is sent whole, with its true status."""
KEEP_ALIVE_SECONDS = 10
"""A space is sent this often, so that a proxy does not give up."""
MAIN_START, MAIN_END = b'<main id="main">', b"</main>"


class PageRoute(JsonRoute):
    """Streams a slow page to a browser. Any other client waits for the whole reply."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            if request.method != "GET" or "text/html" not in request.headers.get("accept", ""):
                return await handler(request)
            page = asyncio.create_task(page_or_error(request))
            await asyncio.wait([page], timeout=WAIT_SECONDS)
            if page.done() or (frame := await run_in_threadpool(_frame, request)) is None:
                return await page
            unbuffered = {"X-Accel-Buffering": "no"}  # Otherwise nginx holds the frame back.
            return StreamingResponse(_in_parts(frame, page), headers=unbuffered, media_type="text/html")

        async def page_or_error(request: Request) -> Response:
            try:
                return await handler(request)
            except Exception as error:
                return error_response(request, error)

        return handle


def _frame(request: Request) -> bytes | None:
    """Return the start of the page, which loads no version. None if the request is going to fail."""
    if not request.state.token.may("review"):
        return None
    ref = request.query_params.get("model", "")
    try:
        info = None if request.state.path == "/" else service_of(request).store.info(ref)
    except KBError:
        return None
    return bytes(render(request, "waiting.html", ref=ref, info=info).body).partition(MAIN_END)[0]


async def _in_parts(frame: bytes, page: asyncio.Task[Response]) -> AsyncIterator[bytes]:
    yield frame
    while not page.done():
        await asyncio.wait([page], timeout=KEEP_ALIVE_SECONDS)
        yield b" "
    yield bytes(page.result().body).partition(MAIN_START)[2]
