"""Reading the URL of a PostgreSQL database, so that its password is kept apart from whatever is shown or stored."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

_URL = re.compile(
    r"(?P<scheme>postgres(?:ql)?)(?:\+(?P<driver>\w+))?://"
    r"(?:(?P<user>[^:@/?]*)(?::(?P<password>[^@]*))?@)?"
    r"(?P<hosts>[^@/?]*)(?P<path>/[^@?]*)?(?:\?(?P<query>[^@]*))?"
)
_SECRET_SETTINGS = ("password", "sslpassword")


@dataclass(frozen=True)
class PostgreSQLURL:
    """A URL as libpq takes it, with several hosts or a socket's folder. It may name a driver, as SQLAlchemy's do."""

    driver: str
    user: str
    hosts: str
    database: str
    without_secrets: str
    settings: dict[str, str] = field(repr=False)
    """libpq's settings: those after the `?`, and the password."""

    @classmethod
    def parse(cls, text: str) -> "PostgreSQLURL | None":
        """Return None if `text` is no such URL, or if a stray @ could make part of a password pass for the host."""
        parts = _URL.fullmatch(text)
        if parts is None or re.search(r"\?.*=", parts["password"] or ""):
            return None
        settings = {"password": unquote(parts["password"])} if parts["password"] else {}
        public_settings = []
        for setting in filter(None, (parts["query"] or "").split("&")):
            name, equals, value = map(unquote, setting.partition("="))
            if not equals:  # It may be the rest of a password that holds an &.
                return None
            settings[name] = value
            if name not in _SECRET_SETTINGS:
                public_settings.append(setting)
        user, path = parts["user"], parts["path"] or ""
        shown = f"{parts['scheme']}://{'' if user is None else user + '@'}{parts['hosts']}{path}"
        if public_settings:
            shown += "?" + "&".join(public_settings)
        return cls(parts["driver"] or "psycopg2", user or "", parts["hosts"], unquote(path[1:]), shown, settings)

    @property
    def secrets(self) -> list[str]:
        return [self.settings[name] for name in _SECRET_SETTINGS if self.settings.get(name)]

    @property
    def account(self) -> tuple[str | None, ...]:
        """The user and the server. URLs for which this is equal have the same password."""
        return self.settings.get("user", self.user), self.hosts, self.settings.get("host"), self.settings.get("port")
