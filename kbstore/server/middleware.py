"""What every request passes through: the token check, the size limit, the security headers and the metrics."""

import time

from fastapi import HTTPException, Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .answering import Answerer
from .background import SharedCall
from .bodies import ClassifyBody, validated
from .pages.errors import error_response
from .service import Service

MEGABYTE = 1 << 20
MAX_BODY_BYTES = 4 * MEGABYTE
MAX_UPLOAD_BYTES = 32 * MEGABYTE
MAX_PUBLIC_BYTES = MEGABYTE
LOG_WAIT_SECONDS = 5
_CONTENT_SECURITY_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class RequestMiddleware:
    """ASGI middleware. It refuses a request before its body is read, and whether or not its route exists."""

    def __init__(self, app: ASGIApp, service: Service, answerer: Answerer) -> None:
        self._app, self._service, self._answerer = app, service, answerer
        self._has_lifespan = False
        self._logging = SharedCall(lambda: service.recorder.flush())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            self._has_lifespan |= scope["type"] == "lifespan"
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        root = scope.get("root_path", "")
        path = scope["path"].removeprefix(root)
        public = path in ("/health", "/login") or path.startswith("/static/")
        skips_routing = path == "/v1/classify" and scope["method"] == "POST"
        request = Request(scope)
        request.state.root, request.state.path = root, path
        self._service.start()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        try:
            max_bytes = MAX_PUBLIC_BYTES
            if not public:
                request.state.token = await self._service.access.identify(request)
                max_bytes = MAX_UPLOAD_BYTES if path == "/review/upload" else MAX_BODY_BYTES
            receive = _limited(receive, max_bytes)
            app = await self._classify(Request(scope, receive)) if skips_routing else self._app
            await app(scope, receive, send_with_headers)
        except Exception as error:
            if status:
                raise
            await error_response(request, error)(scope, receive, send_with_headers)
        finally:
            route = path if skips_routing else getattr(scope.get("route"), "path", "other")
            self._service.metrics.count_request(route, status, time.perf_counter() - started)
        if not self._has_lifespan and self._service.logging and path in ("/v1/classify", "/v1/explain"):
            # A mounted application is not told of its host's shutdown, but the host waits for the requests under way.
            # So this one, whose reply has been sent, lasts until its answers are in the log.
            await self._logging.wait(LOG_WAIT_SECONDS)

    async def _classify(self, request: Request) -> Response:
        """Reply to `/v1/classify` directly. FastAPI's routing and dependencies cost as much as answering a sentence."""
        return await self._answerer.answer(validated(ClassifyBody, await request.body()), request.state.token)


def _limited(receive: Receive, max_bytes: int) -> Receive:
    """Refuse a body of more than `max_bytes`. More is read and dropped, or the client would miss the reply."""
    size = 0

    async def limited() -> Message:
        nonlocal size
        while True:
            message = await receive()
            size += len(message.get("body", b""))
            if size <= max_bytes:
                return message
            if not message.get("more_body") or size > 16 * max_bytes:
                raise HTTPException(413, f"The request is larger than {max_bytes // MEGABYTE} MB. Send it in parts.")

    return limited
