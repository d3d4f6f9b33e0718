"""Authentication and roles. Programs send a token in a header. Browsers send a cookie, and need more checks."""

import hmac
import time
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from ..learners.support.errors import KBError
from ..store import Store
from ..tokens import TokenInfo, Tokens, digest, session_key
from .background import SharedCall
from .logins import ENDED_SECTION, Login

LOOPBACK = frozenset({"127.0.0.1", "localhost", "::1"})
TOKEN_READ_TIMEOUT_SECONDS = 2
"""How long a request waits for the store's server, before it uses the tokens that were last read."""


class Access:
    """The store's tokens and ended logins, read again whenever it has changed, so that revoking works at once."""

    def __init__(self, store: Store, hosts: Iterable[str], *, remote: bool) -> None:
        self._store, self._remote = store, remote
        self._hosts = LOOPBACK | {_host_name(host) for host in hosts}
        self._stamp = store.stamp()
        self._tokens = Tokens(store).by_digest()
        self._ended_logins = store.settings(ENDED_SECTION)
        self._reading = SharedCall(self._read_tokens)

    async def identify(self, request: Request) -> TokenInfo:
        """The token behind a request. Raises `HTTPException` if there is none, or if a browser's checks fail."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self.token_of(session_key(token.strip()))
        if (login := Login.of(request)) is None:
            raise _unauthorized("Send a token in the header `Authorization: Bearer TOKEN`. `kb token add` makes one.")
        self.check_browser(request)
        await self._refresh_tokens()
        tokens = self._tokens
        token_hash = login.token_hash(tokens)
        if token_hash is None or login.id in self._ended_logins or login.expires <= time.time():
            raise _unauthorized("The login has ended. Log in again.")
        sent_csrf_token = request.headers.get("x-csrf-token", "")
        if request.method != "GET" and not hmac.compare_digest(sent_csrf_token.encode(), login.csrf_token.encode()):
            raise HTTPException(403, "The page is out of date, or the request came from another site. Reload the page.")
        return tokens[token_hash]

    async def token_of(self, key: str) -> TokenInfo:
        """The token with this session key."""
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
        if self._remote:
            await self._reading.wait(TOKEN_READ_TIMEOUT_SECONDS)
        elif self._file_changed():
            await self._reading.wait(None)

    def _read_tokens(self) -> None:
        with suppress(KBError):  # While the store is unreachable, answering goes on.
            stamp = self._store.stamp()
            if stamp != self._stamp:
                self._tokens = Tokens(self._store).by_digest()
                self._ended_logins = self._store.settings(ENDED_SECTION)
                self._stamp = stamp


def is_local_http(request: Request) -> bool:
    """Whether it came to loopback without TLS. Some browsers would not send a Secure cookie there."""
    return request.url.scheme == "http" and _host_name(request.headers.get("host", "")) in LOOPBACK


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
