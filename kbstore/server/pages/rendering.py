"""Rendering the review pages from their templates."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse

from ...learners.support.templating import templates_of
from ..logins import Login


def _when(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _rounded(text: str) -> str:
    """Shorten the computed thresholds in a text to six significant digits, or two decimals if that is more.

    >>> _rounded("0.30000000000000004 <= x < 1234567.8912345678 in v1.2.3")
    '0.3 <= x < 1234567.89 in v1.2.3'
    """

    def shorten(found: re.Match[str]) -> str:
        number = float(found[0])
        return f"{number:.2f}" if number >= 10_000 else f"{number:.6g}"

    return re.sub(r"(?<![\w.])\d+\.\d{7,}(?![\w.])", shorten, text)


def without_command_advice(message: str) -> str:
    """Drop or reword the sentences that advise a command for which there is a page.

    >>> without_command_advice("m has nowhere earlier to go. Pick a version with --to; `kb log` lists them.")
    'm has nowhere earlier to go.'
    >>> without_command_advice("It answers so until you run: kb retract m 4")
    'It answers so until you retract it again under Corrections.'
    """
    message = re.sub(r"until you run: kb retract .*", "until you retract it again under Corrections.", message)
    return re.sub(r"(?<=[.?]) [^.?]*\bkb (corrections|log|list|query|retract|rollback|tag)\b[^.]*\.?", "", message)


templates = templates_of(__package__)
templates.filters.update(when=_when, rounded=_rounded, without_command_advice=without_command_advice)


def link(request: Request, page: str = "", **query: object) -> str:
    """The path of a page, also where the application is mounted under a prefix. Empty parameters are left out."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, safe="@")
    path = f"{request.state.root}/{page}"
    return f"{path}?{given}" if given else path


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A page. Its template also gets the request's `token`, the `csrf` token, the `page`'s name and `link`."""
    token = getattr(request.state, "token", None)
    login = Login.of(request)
    shared = {
        "token": token,
        "csrf": login.csrf_token if token and login else "",
        "page": request.state.path.strip("/"),
        "link": lambda page="", **query: link(request, page, **query),
    }
    return HTMLResponse(templates.get_template(template).render(shared | values, status=status), status)
