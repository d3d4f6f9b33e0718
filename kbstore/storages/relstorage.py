"""RelStorage, made to keep nothing in a PostgreSQL session, so that it works behind a pooler in transaction mode.

By default it prepares statements, makes temporary tables and sets a time-out once for each connection. Changing that
takes some of its private names.
"""

from contextlib import closing
from typing import Any

from relstorage.adapters.postgresql import PostgreSQLAdapter
from relstorage.adapters.postgresql.drivers.pg8000 import PG8000Dialect
from relstorage.options import Options
from relstorage.storage import RelStorage

from .connections import refuse_to_resolve

_BEGIN_COMMIT = """
    SET LOCAL lock_timeout = '30s';
    SET LOCAL client_min_messages = warning;
    CREATE TEMP TABLE IF NOT EXISTS temp_store (
        zoid BIGINT NOT NULL PRIMARY KEY, prev_tid BIGINT NOT NULL, md5 CHAR(32), state BYTEA
    ) ON COMMIT DELETE ROWS;
    CREATE TEMP TABLE IF NOT EXISTS temp_store_replacements (LIKE temp_store INCLUDING ALL) ON COMMIT DELETE ROWS;
    CREATE TEMP TABLE IF NOT EXISTS temp_blob_chunk (
        zoid BIGINT NOT NULL, chunk_num BIGINT NOT NULL, chunk OID, PRIMARY KEY (zoid, chunk_num)
    ) ON COMMIT DELETE ROWS;
"""


class _Adapter(PostgreSQLAdapter):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.connmanager._on_store_opened = ()
        self.connmanager.begin = lambda _, cursor: cursor.execute(_BEGIN_COMMIT)

    def _select_driver(self) -> Any:
        driver = super()._select_driver()
        driver.dialect = PG8000Dialect()  # The same SQL, with no prepared statements.
        return driver

    def __str__(self) -> str:
        """RelStorage logs this, and its own version would show the part of a password that follows a space."""
        return "PostgreSQL"

    __repr__ = __str__


class _Storage(RelStorage):
    _crs_untransform_record_data = refuse_to_resolve  # The first step of its conflict resolution.


def relstorage(dsn: str) -> Any:
    """Return the ZODB storage in a database that has its tables."""
    options = _options()
    return _Storage(_Adapter(dsn, options), options=options)


def create_tables(dsn: str) -> None:
    """Make RelStorage's tables and functions, unless they exist."""
    with closing(_Adapter(dsn, _options())) as adapter:
        adapter.schema.prepare()


def _options() -> Options:
    # Versions are ordinary objects, so RelStorage need keep no history. Its cache must fit a page of instances.
    return Options(keep_history=False, create_schema=False, driver="psycopg2", cache_local_object_max=1 << 20)
