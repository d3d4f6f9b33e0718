"""Logging in with a token, and out again."""

from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ...tokens import session_key
from ..access import COOKIE, start_session
from ..service import service_of
from .rendering import link, render

router = APIRouter()


@router.get("/login")
async def follow_link(request: Request, token: str = "") -> Response:
    return await _log_in(request, token) if token else render(request, "login.html", message="")


@router.post("/login")
async def submit_form(request: Request) -> Response:
    form = parse_qs((await request.body()).decode(errors="replace"))
    return await _log_in(request, form.get("token", [""])[0])


@router.post("/logout")
async def log_out() -> Response:
    response = Response(status_code=204)
    response.delete_cookie(COOKIE)
    return response


async def _log_in(request: Request, token: str) -> Response:
    """The redirection takes the token out of the address bar."""
    access, key = service_of(request).access, session_key(token.strip())
    access.check_browser(request)
    known = await access.token_of(key)
    response = RedirectResponse(link(request, "" if known.may("review") else "docs"), 303)
    start_session(request, response, key)
    return response
