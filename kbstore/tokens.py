"""The tokens that let programs and people use `kb serve`. A store holds only their hashes."""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass
from typing import Any

from .learners.support.errors import NotFoundError, UsageError, suggest
from .learners.support.json_values import Result
from .moments import iso_time
from .store_settings import HasSettings

SECTION = "tokens"
ROLES = ("answer", "review", "admin")
"""Each role includes the permissions of those before it."""
MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class TokenInfo(Result):
    """A token without its secret. Its name is the author of the corrections that are made with it."""

    name: str
    role: str
    created: str

    def may(self, role: str) -> bool:
        """Return whether its role is `role` or a higher one."""
        return ROLES.index(self.role) >= ROLES.index(role)


def session_key(token: str) -> str:
    """Return the key that a browser keeps in place of the token. It does not reveal the token."""
    return hmac.new(token.encode(), b"session", "sha256").hexdigest()


def digest(key: str) -> str:
    """Return the stored hash of a session key. A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


class Tokens:
    """A store's tokens, as `Store.tokens` gives them."""

    def __init__(self, store: HasSettings) -> None:
        self._store = store

    def add(self, name: str, role: str) -> str:
        """Make a token, and return it. It cannot be shown again.

        Args:
            name: The person or program that will use it.
            role: `answer` classifies; `review` also sees examples and corrects; `admin` also tags and rolls back.

        Raises:
            UsageError: The role is unknown, or the name is unusable or taken.
        """
        if role not in ROLES:
            raise UsageError(f"There is no role {role!r}.{suggest(role, ROLES)}")
        if name != name.strip() or not name.isprintable() or not 0 < len(name) <= MAX_NAME_CHARACTERS:
            raise UsageError(f"{name!r} cannot name a token. Use 1 to {MAX_NAME_CHARACTERS} printable characters.")
        token = f"kb_{secrets.token_urlsafe(32)}"
        created = iso_time(time.time())

        def insert(tokens: dict[str, Any]) -> None:
            hashed = digest(session_key(token))
            if tokens.setdefault(name, {"role": role, "created": created, "hash": hashed})["hash"] != hashed:
                raise UsageError(f"There is already a token named {name!r}. Remove it first, or choose another name.")

        self._store.update_settings(SECTION, insert)
        return token

    def remove(self, name: str) -> None:
        """Revoke the token with this name. Servers refuse it, and its browser sessions, from their next request.

        Raises:
            NotFoundError: No token has that name.
        """

        def delete(tokens: dict[str, Any]) -> None:
            if tokens.pop(name, None) is None:
                raise NotFoundError(f"There is no token named {name!r}.{suggest(name, tokens)}")

        self._store.update_settings(SECTION, delete)

    def by_digest(self) -> dict[str, TokenInfo]:
        """Return every token under its stored hash, for a server to check requests against."""
        stored = self._store.settings(SECTION)
        return {each["hash"]: TokenInfo(name, each["role"], each["created"]) for name, each in stored.items()}

    def list(self) -> list[TokenInfo]:
        """Return every token's name, role and time of creation, sorted by name."""
        return sorted(self.by_digest().values(), key=lambda token: token.name)
