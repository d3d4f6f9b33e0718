"""Rows from a SQL query, on real SQLite and PostgreSQL."""

import pytest
import servers
import sqlalchemy as sa
from doors import columns

from kbstore import KBError
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.roles import Roles
from kbstore.learners.columns.schema import Schema
from kbstore.readers import query, read, stream

ALL = "SELECT amount, due, vip, note, class FROM orders ORDER BY id"


@pytest.fixture(scope="module")
def postgresql():
    with servers.postgresql() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    url = "sqlite:///app.db" if request.param == "sqlite" else request.getfixturevalue("postgresql").new_database()
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg2:"))
    with engine.begin() as connection:
        run = connection.exec_driver_sql
        run("CREATE TABLE orders (id int, amount numeric(8, 2), due date, vip boolean, note text, class text)")
        run(
            "INSERT INTO orders VALUES (1, 10.5, '2024-03-01', true, 'a:b', 'x'), (2, 99, '2024-05-01', false, '', 'y')"
        )
        run("INSERT INTO orders VALUES (3, NULL, NULL, NULL, NULL, 'y')")
    engine.dispose()
    return url


def test_a_query_gives_the_kinds_and_cells_of_the_same_rows_in_a_file(database):
    inferred = infer(read(None, query=ALL, database=database), Roles())
    assert inferred.schema.kinds == {"amount": "numeric", "due": "date", "vip": "nominal", "note": "nominal"}
    cells = columns(inferred.schema.align(inferred.table))
    assert (cells["amount"], cells["due"]) == (["10.5", "99", ""], ["2024-03-01", "2024-05-01", ""])
    assert inferred.schema.record({"vip": "TRUE"})["vip"] == cells["vip"][0]


def test_the_query_is_sent_as_it_is_written(database, monkeypatch):
    monkeypatch.setenv("KB_DATABASE", database)
    assert columns(read(None, query="SELECT id, class FROM orders WHERE note LIKE '%:b'"))["id"] == ["1"]


def test_rows_come_in_batches_that_know_their_place(database, monkeypatch):
    monkeypatch.setattr(query, "BATCH_ROWS", 2)
    batches = list(stream(None, Schema.of_kinds({"amount": "numeric"}, "class"), query=ALL, database=database))
    assert [batch.rows for batch in batches] == [2, 1]
    assert batches[1].where(0) == "the query, row 3"


@pytest.mark.parametrize(
    "sql", ["DELETE FROM orders", "DELETE FROM orders RETURNING id, class", "SELECT 1; COMMIT; DELETE FROM orders"]
)
def test_a_query_cannot_write(database, sql):
    with pytest.raises(KBError):
        read(None, query=sql, database=database)
    assert read(None, query=ALL, database=database).rows == 3


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT id, id, class FROM orders", "two columns named 'id'"),
        ("SELECT id, class FROM orders WHERE id < 0", "no rows"),
        ("SELECT colour FROM orders", "colour"),
    ],
)
def test_a_bad_query_is_explained(database, sql, said):
    with pytest.raises(KBError, match=said):
        read(None, query=sql, database=database)


def test_a_query_needs_a_database_and_no_other_data():
    with pytest.raises(KBError, match="needs a database"):
        read(None, query=ALL)
    with pytest.raises(KBError, match="not both"):
        read("t.csv", query=ALL, database="app.db")
