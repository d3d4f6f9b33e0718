"""Authentication and roles. Programs send a token in a header. Browsers send a cookie, and need more checks."""

import asyncio
import hmac
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, Response

from ..learners.support.errors import KBError
from ..store import Store
from ..tokens import TokenInfo, Tokens, digest, session_key

COOKIE = "kb_session"
SESSION_SECONDS = 12 * 3600
LOOPBACK = frozenset({"127.0.0.1", "localhost", "::1"})
TOKEN_READ_TIMEOUT_SECONDS = 2
"""How long a request waits for the store's server, before it uses the tokens that were last read."""


class Access:
    """The store's tokens, read again whenever the store has changed, so that revoking works at once."""

    def __init__(self, store: Store, hosts: Iterable[str], *, remote: bool) -> None:
        self._store, self._remote = store, remote
        self._hosts = LOOPBACK | {_host_name(host) for host in hosts}
        self._stamp = store.stamp()
        self._tokens = Tokens(store).by_digest()
        self._reading: asyncio.Task[None] | None = None

    async def identify(self, request: Request) -> TokenInfo:
        """The token behind a request. Raises `HTTPException` if there is none, or if a browser's checks fail."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self.token_of(session_key(token.strip()))
        if (key := request.cookies.get(COOKIE)) is None:
            raise _unauthorized("Send a token in the header `Authorization: Bearer TOKEN`. `kb token add` makes one.")
        self.check_browser(request)
        sent_csrf_token = request.headers.get("x-csrf-token", "")
        if request.method != "GET" and not hmac.compare_digest(sent_csrf_token.encode(), csrf_token(key).encode()):
            raise HTTPException(403, "The page is out of date, or the request came from another site. Reload the page.")
        return await self.token_of(key)

    async def token_of(self, key: str) -> TokenInfo:
        """The token with this session key."""
        if self._remote:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._refresh_tokens(), TOKEN_READ_TIMEOUT_SECONDS)
        elif self._file_changed():
            await self._refresh_tokens()
        if (token := self._tokens.get(digest(key))) is None:
            raise _unauthorized("The token is unknown, or was revoked.")
        return token

    def check_browser(self, request: Request) -> None:
        """Refuse a host name that is not this server's, as in DNS rebinding, and a change asked by another site."""
        host = request.headers.get("host", "")
        if _host_name(host) not in self._hosts:
            advice = f"If it is this server's, start it with: --allow-host {_host_name(host)}"
            raise HTTPException(400, f"The pages are not served under the host name {host!r}. {advice}")
        origin = request.headers.get("origin")
        if request.method != "GET" and origin is not None and origin.partition("://")[2] != host:
            raise HTTPException(403, "The request came from another site.")

    def _file_changed(self) -> bool:
        try:
            return self._store.stamp() != self._stamp
        except KBError:
            return False

    async def _refresh_tokens(self) -> None:
        """Wait for a read of the tokens that began after this call did. Requests that arrive together share one."""
        if self._reading is not None and not self._reading.done():
            await asyncio.shield(self._reading)
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(asyncio.to_thread(self._read_tokens))
        await asyncio.shield(self._reading)

    def _read_tokens(self) -> None:
        with suppress(KBError):  # While the store is unreachable, answering goes on.
            stamp = self._store.stamp()
            if stamp != self._stamp:
                self._tokens = Tokens(self._store).by_digest()
                self._stamp = stamp


def csrf_token(key: str) -> str:
    """The token by which a page proves that it came from this server. Another site cannot read it."""
    return hmac.new(key.encode(), b"csrf", "sha256").hexdigest()


def start_session(request: Request, response: Response, key: str) -> None:
    """Set the session cookie. It is marked Secure except on loopback, where some browsers would not send it back."""
    is_local_http = request.url.scheme == "http" and _host_name(request.headers.get("host", "")) in LOOPBACK
    response.set_cookie(COOKIE, key, max_age=SESSION_SECONDS, secure=not is_local_http, httponly=True, samesite="lax")


def needs(role: str) -> Callable[[Request], Coroutine[Any, Any, TokenInfo]]:
    """A FastAPI dependency that gives the request's token, and refuses one with a lower role."""

    async def check(request: Request) -> TokenInfo:
        token: TokenInfo = request.state.token
        if not token.may(role):
            raise HTTPException(403, f"This needs the role {role!r}, and the token {token.name!r} has {token.role!r}.")
        return token

    return check


Reviewer = Annotated[TokenInfo, Depends(needs("review"))]
Admin = Annotated[TokenInfo, Depends(needs("admin"))]


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _unauthorized(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
