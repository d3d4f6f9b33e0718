"""A browser's login: its cookie, which expires, and the list of the logins that were ended early.

Logging in writes nothing, so it works on a store that is read-only or unreachable. The cookie holds the token's
session key, masked by an HMAC of the login's id and expiry under the token's stored hash. Whoever has only the cookie
cannot change its expiry, and whoever has only a copy of the store cannot make a cookie.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from fastapi import Request, Response

from ..store_settings import HasSettings
from ..tokens import digest

LOGIN_SECONDS = 12 * 3600
ENDED_SECTION = "ended_logins"
"""The store's setting that has the expiry of each login that was ended, by its id."""
_COOKIE = re.compile(r"([0-9a-f]{32})\.([0-9]{1,12})\.([0-9a-f]{64})")


class Login(NamedTuple):
    id: str
    expires: int
    masked_key: str

    @classmethod
    def start(cls, session_key: str) -> "Login":
        unmasked = cls(secrets.token_hex(16), int(time.time()) + LOGIN_SECONDS, session_key)
        return unmasked._replace(masked_key=unmasked._toggle_mask(digest(session_key)))

    @classmethod
    def of(cls, request: Request) -> "Login | None":
        """Return what a request's cookie claims, which is not checked yet."""
        found = _COOKIE.fullmatch(request.cookies.get(_cookie_name(request), ""))
        return None if found is None else cls(found[1], int(found[2]), found[3])

    @property
    def csrf_token(self) -> str:
        """The token by which a page proves that it came from this server. Another site cannot read it."""
        return hmac.new(self.masked_key.encode(), b"csrf", "sha256").hexdigest()

    def token_hash(self, stored_hashes: Iterable[str]) -> str | None:
        """Return the hash of the token that this login was made with, if it is one of these."""
        return next(
            (each for each in stored_hashes if hmac.compare_digest(digest(self._toggle_mask(each)), each)), None
        )

    def set_cookie(self, request: Request, response: Response, *, secure: bool) -> None:
        value = f"{self.id}.{self.expires}.{self.masked_key}"
        name, path = _cookie_name(request), _cookie_path(request)
        response.set_cookie(name, value, LOGIN_SECONDS, path=path, secure=secure, httponly=True, samesite="lax")

    def end(self, store: HasSettings) -> None:
        """Have every server of the store refuse this login. Those that have expired need no entry any more."""

        def note(ended: dict[str, Any]) -> None:
            for expired in [key for key, expires in ended.items() if expires < time.time()]:
                del ended[expired]
            ended[self.id] = self.expires

        store.update_settings(ENDED_SECTION, note)

    def _toggle_mask(self, stored_hash: str) -> str:
        mask = hmac.new(stored_hash.encode(), f"{self.id}.{self.expires}".encode(), "sha256").hexdigest()
        return f"{int(self.masked_key, 16) ^ int(mask, 16):064x}"


def delete_cookie(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie_name(request), _cookie_path(request))


def _cookie_name(request: Request) -> str:
    """Browsers send a cookie to every port of a host, so each server's has a name of its own."""
    _, _, port = request.headers.get("host", "").rpartition("]")[2].partition(":")
    address = port + _cookie_path(request)
    return f"kb_session_{hashlib.sha256(address.encode()).hexdigest()[:8]}"


def _cookie_path(request: Request) -> str:
    """The prefix under which the application is mounted. The host's other pages do not get the cookie."""
    return request.state.root or "/"
