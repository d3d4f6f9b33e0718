import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

ROWS = pd.DataFrame({"id": [f"c{n}x" for n in range(60)], "size": range(60), "class": ["small"] * 30 + ["big"] * 30})


@pytest.fixture
def database():
    with closing(sqlite3.connect("shop.db")) as connection:
        ROWS.to_sql("orders", connection, index=False)
    return "shop.db"


def test_a_version_records_its_data_through_lessons_and_an_export(store, kb):
    ROWS.to_csv("orders.csv", index=False)
    store.train("m", "orders.csv", key="id")
    store.learn("m", [{"id": "new", "size": 99, "class": "big"}])
    source = json.loads(kb("show", "m", "--json").stdout)["source"]
    assert (source["name"], source["rows"], source["kb_version"]) == ("orders.csv", 60, version("kbstore"))
    assert "source: orders.csv, 60 rows" in kb("show", "m").stdout
    store.export("m", "m.kb")
    assert store.import_("m.kb", name="copy").source.as_dict() == source | {"imported_from": "m@2"}


def test_the_digest_follows_the_data_and_not_its_order_or_format(store, database):
    ROWS.to_csv("orders.csv", index=False)
    digests = [
        store.train("m", "orders.csv", key="id").source.digest,
        store.train("m", ROWS.iloc[::-1]).source.digest,
        store.train("m", query="SELECT * FROM orders", database=database).source.digest,
        store.train("m", ROWS.replace({"size": {7: 7.5}})).source.digest,
    ]
    assert digests[0] == digests[1] == digests[2] != digests[3]


def test_no_password_is_stored(store, database):
    query = "SELECT * FROM orders WHERE id NOT IN ('postgresql://me:hunter2@db/x', 'host=db password=hunter2')"
    assert store.train("m", query=query, database=database, key="id").source.name.startswith("SELECT * FROM orders")
    assert b"hunter2" not in Path("kb.fs").read_bytes()


def test_an_erasure_leaves_nothing_in_the_source(store, database):
    query = "SELECT * FROM orders WHERE id <> 'c7x'"
    digest = store.train("m", ROWS, key="id").source.digest
    store.tag("m", "prod")
    store.train("m", query=query, database=database)
    store.erase("c7x")
    store.train("m", query=query, database=database)
    stored = Path("kb.fs").read_bytes()
    assert b"c7x" not in stored and digest.encode() not in stored
    assert store.info("m@prod").source.rows == 60


@pytest.mark.parametrize(
    ("key", "written"), [("c7x", "'c7x'"), ("O'Neil 7/b", "'O''Neil 7/b'"), ("70707", "70707"), ("c-7", "'%c-7%'")]
)
def test_a_later_query_that_names_an_erased_key_is_not_stored(store, database, key, written):
    query = f"SELECT * FROM orders WHERE id NOT LIKE {written}"
    for name in ("m", "other"):
        store.train(name, ROWS.replace({"id": {"c7x": key}}), key="id")
    store.erase(key=key, model="m")
    assert store.train("m", query=query, database=database).source.name is None
    assert store.train("other", query=query, database=database).source.name == query
    innocent = "SELECT * FROM orders WHERE id NOT IN ('c17x', 707070)"
    assert store.train("m", query=innocent, database=database).source.name == innocent


def test_a_later_file_that_is_named_after_an_erased_key_is_not_stored(store):
    store.train("m", ROWS, key="id")
    store.erase(key="c7x")
    ROWS.to_csv("without_c7x.csv", index=False)
    store.train("m", "without_c7x.csv")
    assert b"c7x" not in Path("kb.fs").read_bytes()
