"""Leaving nothing of deleted rows in PostgreSQL: neither in a table's files, nor among the planner's samples."""

import sqlalchemy as sa

SAMPLED_COLUMNS = ("name", "source", "ref")
"""The text columns that the planner needs statistics on. Any other may hold users' text."""


def stop_sampling(connection: sa.Connection, table: sa.Table) -> None:
    """Keep ANALYZE from copying users' text into `pg_stats`."""
    for column in _private_columns(table):
        connection.exec_driver_sql(f'ALTER TABLE {table.name} ALTER "{column}" SET STATISTICS 0')


def rewrite_table(connection: sa.Connection, table: sa.Table) -> list[str]:
    """Rewrite a table without its deleted rows, and drop the samples of users' text.

    Returns what remains and why, each as the end of a sentence about the database. The caller sets a lock timeout.
    """
    remains = []
    sampled = _sampled_columns(connection, table)
    try:
        with connection.begin_nested():
            if not _cluster(connection, table):
                remains.append(f"keeps deleted rows in the files of {table.name} while an older transaction is open.")
    except sa.exc.DBAPIError as error:
        also = ", and samples of them in pg_stats" if sampled else ""
        return [f"keeps deleted rows in the files of {table.name}{also}: {_reason(error)}."]
    stop_sampling(connection, table)
    if not sampled:
        return remains
    try:
        with connection.begin_nested():
            # Setting a column's type drops its statistics. ANALYZE would leave them, in an empty table for one.
            changes = ", ".join(f'ALTER "{column}" TYPE text' for column in sampled)
            connection.exec_driver_sql(f"ALTER TABLE {table.name} {changes}")
    except sa.exc.DBAPIError as error:
        return [*remains, f"keeps samples of the rows of {table.name} in pg_stats: {_reason(error)}."]
    return [
        *remains,
        f"had samples of {table.name} in pg_stats. They are deleted, but stay in the catalog's files until the "
        "database's owner runs VACUUM FULL pg_statistic.",
    ]


def _cluster(connection: sa.Connection, table: sa.Table) -> bool:
    """Rewrite the table, and return whether only live rows were copied.

    CLUSTER does what VACUUM FULL does, but within a transaction, and it fails where VACUUM would skip a table that
    another user owns. It copies the deleted rows that an open snapshot can see, and the new index counts them.
    """
    connection.exec_driver_sql(f"CLUSTER {table.name} USING {table.name}_pkey")
    copied = f"SELECT reltuples FROM pg_class WHERE oid = '{table.name}_pkey'::regclass"
    return bool(connection.exec_driver_sql(f"SELECT ({copied}) <= count(*)::real FROM {table.name}").scalar())


def _private_columns(table: sa.Table) -> list[str]:
    return [each.name for each in table.columns if isinstance(each.type, sa.Text) and each.name not in SAMPLED_COLUMNS]


def _sampled_columns(connection: sa.Connection, table: sa.Table) -> list[str]:
    query = sa.text(
        "SELECT attname FROM pg_stats WHERE tablename = :table AND schemaname = ANY(current_schemas(false))"
    )
    sampled = set(connection.execute(query, {"table": table.name}).scalars())
    return [column for column in _private_columns(table) if column in sampled]


def _reason(error: sa.exc.DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0]
