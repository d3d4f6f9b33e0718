"""Logging in with a token, and out again."""

import re
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ...tokens import session_key
from ..access import is_local_http
from ..logins import Login, delete_cookie
from ..service import service_of
from .rendering import link, render

router = APIRouter()
_OWN_PAGE = re.compile(r"[a-z]+(\?[!-~]*)?")
"""A page's name and query. Anything else, such as another site's address, is not followed after logging in."""


@router.get("/login")
async def follow_link(request: Request, token: str = "") -> Response:
    return await _log_in(request, token, "") if token else render(request, "login.html", message="", wanted="")


@router.post("/login")
async def submit_form(request: Request, wanted: str = "") -> Response:
    form = parse_qs((await request.body()).decode(errors="replace"))
    return await _log_in(request, form.get("token", [""])[0], wanted)


@router.post("/logout")
def log_out(request: Request) -> Response:
    if (login := Login.of(request)) is not None and "authorization" not in request.headers:
        login.end(service_of(request).store)
    response = Response(status_code=204)
    delete_cookie(request, response)
    return response


async def _log_in(request: Request, token: str, wanted: str) -> Response:
    """Go to the page that was `wanted`. The redirection also takes a link's token out of the address bar."""
    access, key = service_of(request).access, session_key(token.strip())
    access.check_browser(request)
    known = await access.token_of(key)
    if not known.may("review"):
        wanted = "docs"
    response = RedirectResponse(link(request, wanted if _OWN_PAGE.fullmatch(wanted) else ""), 303)
    Login.start(key).set_cookie(request, response, secure=not is_local_http(request))
    return response
