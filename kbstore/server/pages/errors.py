"""Errors as replies: a page for a browser, and otherwise JSON with the message that the command line would print."""

import logging
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ...learners.support.errors import InputError, KBError, NotFoundError, StoreError, UsageError
from .rendering import render, without_command_advice

log = logging.getLogger("kbstore")
_STATUS = {InputError: 400, UsageError: 400, NotFoundError: 404, StoreError: 503, KBError: 409}
MAX_VALIDATION_ERRORS = 3


def error_response(request: Request, error: Exception) -> Response:
    """The reply for any exception. One that kb did not raise on purpose is logged, and not shown."""
    status, message = _status_and_message(error)
    if "authorization" not in request.headers:
        message = without_command_advice(message)
    headers = error.headers if isinstance(error, HTTPException) else None
    if "text/html" not in request.headers.get("accept", "") or request.state.path.startswith("/v1/"):
        return JSONResponse({"error": message}, status, headers)
    if status == 401 and request.state.path == "/login":
        return render(request, "login.html", status, message=message, wanted=request.query_params.get("wanted", ""))
    if status == 401:
        wanted = f"{request.state.path}?{request.url.query}".strip("/?")
        return render(request, "login.html", status, message="", wanted=wanted)
    return render(request, "error.html", status=status, message=message)


async def handle(request: Request, error: Exception) -> Response:
    """`error_response`, for the errors to which FastAPI would otherwise give its own reply."""
    return error_response(request, error)


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 400, " ".join(map(_validation_message, error.errors()[:MAX_VALIDATION_ERRORS]))
    if isinstance(error, ClientDisconnect):
        return 400, "The request was cut short."
    for kind, status in _STATUS.items():
        if isinstance(error, kind):
            return status, str(error)
    log.error("A request failed.", exc_info=error)
    return 500, "The server failed. Its log says why."


def _validation_message(error: dict[str, Any]) -> str:
    where = ".".join(map(str, error["loc"][1:])) or "The body"
    return f"{where}: {error['msg'].removeprefix('Value error, ')}."
