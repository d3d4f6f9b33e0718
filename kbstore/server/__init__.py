"""The HTTP API and the review pages, as a thin layer over the Python API. It needs the `server` extra."""

from ..learners.support.errors import require_installed

require_installed("server", "fastapi", "prometheus_client", "uvicorn")

from .app import create_app  # noqa: E402
from .running import serve  # noqa: E402

__all__ = ["create_app", "serve"]
