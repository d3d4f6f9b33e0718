"""The real databases that the SQL export is tested on, each with one table, `cases`."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

import pytest
import servers

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]


class Database:
    def __init__(self, driver, cursor, dialects, marker="?"):
        self.Error, self.cursor, self.dialects, self.marker = driver.Error, cursor, dialects, marker
        self.name = dialects[-1]

    def load(self, rows, types):
        """Fill `cases` with these rows, in columns of these types, numbered in the column `number`."""
        columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in types.items())
        self.cursor.execute("DROP TABLE IF EXISTS cases")
        self.cursor.execute(f"CREATE TABLE cases (number INTEGER, {columns})")
        cells = [cell for number, row in enumerate(rows) for cell in (number, *map(row.get, types))]
        marker = "CAST(? AS TEXT)" if self.name == "duckdb" else self.marker  # DuckDB wants one type in a column.
        one_row = f"({', '.join([marker] * (len(types) + 1))})"
        cells = [str(cell) if isinstance(cell, date) else cell for cell in cells]
        self.cursor.execute(f"INSERT INTO cases VALUES {', '.join([one_row] * len(rows))}", cells)

    def values(self, expression):
        """Return the value of an expression for each row, in order."""
        query = f"SELECT value FROM (SELECT number, {expression} AS value FROM cases) AS scored ORDER BY number"
        return [row["value"] for row in self.rows(query)]

    def rows(self, query):
        self.cursor.execute(query)
        names = [column[0] for column in self.cursor.description]
        return [dict(zip(names, row, strict=True)) for row in self.cursor.fetchall()]


@contextmanager
def running():
    """Yield SQLite, PostgreSQL and DuckDB. The last two are in a time zone other than UTC."""
    psycopg2, duckdb = pytest.importorskip("psycopg2"), pytest.importorskip("duckdb")
    with (
        servers.postgresql() as server,
        closing(psycopg2.connect(server.url, options="-c jit=off -c timezone=Asia/Tokyo")) as postgresql,
        closing(sqlite3.connect(":memory:")) as sqlite,
        duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as duck,
    ):
        postgresql.autocommit = True
        duck.execute("SET TimeZone = 'Asia/Tokyo'")
        yield (
            Database(sqlite3, sqlite.cursor(), ["standard", "sqlite"]),
            Database(psycopg2, postgresql.cursor(), ["standard", "postgresql"], marker="%s"),
            Database(duckdb, duck, ["duckdb"]),
        )


def exported(store, ref, **options):
    store.export(ref, "exported.sql", **options)
    return Path("exported.sql").read_text(encoding="utf-8")


def assert_same_as_answers(rows, answers, label):
    """Hold a query's rows against kb's answers. The probability is that of `label`, or for None, of the first class."""
    confidences = answers.best_confidence if label is None else answers.confidences[:, answers.classes.index(label)]
    expected = [None if row in answers.refused else confidence for row, confidence in enumerate(confidences)]
    assert [row["label"] for row in rows] == answers.labels
    assert [row["probability"] for row in rows] == pytest.approx(expected, abs=1e-6)
