"""Where a store lives, and how processes share it."""

import logging
import re

from ..learners.support.errors import UsageError, require
from .base import UNCHANGED, Damage, Interrupted, Storage, retrying

__all__ = ["UNCHANGED", "Damage", "Interrupted", "Storage", "retrying", "storage_at"]

# These libraries log what they then raise. Without a handler, Python would print each error twice.
for _library in ("ZODB", "ZEO", "relstorage", "txn"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def storage_at(location: str) -> Storage:
    """Return the storage for a path or URL. Nothing is opened or made yet."""
    if (url := re.match(r"\s*([\w+.-]+)://", location)) is None:
        if re.search(r"^\s*(postgres\w*|zeo):|(^|\s)password=", location):  # As a path, it would be shown in messages.
            raise UsageError("A store on a server is given as a URL that begins with postgresql:// or zeo://.")
        from .file import File

        return File(location)
    scheme, rest = url[1].lower(), location[url.end() :].rstrip()
    if scheme in ("postgresql", "postgres"):
        require("psycopg2", "postgres")
        require("relstorage", "postgres")
        from .postgresql import PostgreSQL

        return PostgreSQL(f"postgresql://{rest}")
    if scheme == "zeo":
        require("ZEO", "zeo")
        from .zeo import Zeo

        return Zeo(f"zeo://{rest}")
    raise UsageError(f"A store cannot be at a {scheme}:// URL. Give a path, or a postgresql:// or zeo:// URL.")
