"""The ASGI application."""

import atexit
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from ..store import location_of
from . import api
from .answering import Answerer
from .middleware import RequestMiddleware
from .pages import browsing, errors, examples, history, login, monitor, moving, reference, reviewing
from .pages.kept import KeptReports
from .replies import describe_replies
from .service import ServerSettings, Service


def create_app(
    store: str | os.PathLike[str] | None = None,
    *,
    log: str | os.PathLike[str] | None = None,
    log_days: float | None = None,
    allow_hosts: Iterable[str] = (),
) -> FastAPI:
    """Return the API and the pages as an application that a host can run or mount. It makes no token.

    Args:
        store: A path or URL. By default `KB_STORE`, or else `kb.fs`.
        log: A path or a PostgreSQL URL at which to log answers.
        log_days: How long the log keeps answers from now on. A new one keeps them for 30 days.
        allow_hosts: The host names under which the pages are served, besides those of loopback.

    Raises:
        NotFoundError: There is no store.
    """
    app = application(
        ServerSettings(location_of(store), None if log is None else os.fspath(log), log_days, (*allow_hosts,))
    )
    atexit.register(app.state.service.close)  # A mounted application is not told of its host's shutdown.
    return app


def application(settings: ServerSettings) -> FastAPI:
    service = Service(settings)
    reports = KeptReports(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        service.teacher.prepare()
        yield
        reports.close()
        service.close()

    handlers: dict[Any, Any] = {HTTPException: errors.handle, RequestValidationError: errors.handle}
    app = FastAPI(
        title="kb",
        version=version("kbstore"),
        description="Send `Authorization: Bearer TOKEN`. A route's tag is the least role that may call it. "
        'An error is `{"error": MESSAGE}`.',
        docs_url=None,  # FastAPI's own pages load scripts from another host.
        redoc_url=None,
        exception_handlers=handlers,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,  # A generated client names its methods by these.
    )
    app.state.service, app.state.answerer, app.state.reports = service, Answerer(service), reports
    app.add_middleware(RequestMiddleware, service=service, answerer=app.state.answerer)
    app.include_router(api.router)
    for pages in (login, browsing, examples, history, moving, monitor, reviewing, reference):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(f"{__package__}.pages", "static")]))
    _amend(app.openapi())
    return app


def _amend(schema: dict[str, Any]) -> None:
    """Amend the OpenAPI schema, which FastAPI keeps, with the token that the middleware needs and with the replies."""
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
    describe_replies(schema)
