"""The production-planning example, and small interfaces over its database."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

from support import EXAMPLES

FOLDER = EXAMPLES / "planning"
SENTENCES, INTERFACE = FOLDER / "sentences.csv", FOLDER / "interface.yml"
SCRIPT = (FOLDER / "database.sql").read_text(encoding="utf-8")


def rows_of(name):
    with (FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Factory:
    """A fresh copy of the example's database, on a PostgreSQL server or else in `planning.db`."""

    def __init__(self, server=None):
        self.server = server
        if server:
            self.url = server.new_database()
            server.execute(SCRIPT, self.url)
        else:
            self.path, self.url = Path("planning.db").resolve(), "sqlite:///planning.db"
            with closing(sqlite3.connect(self.path)) as connection:
                connection.executescript(SCRIPT)

    def sql(self, statement):
        """Run SQL with the database's own driver."""
        if self.server:
            return self.server.execute(statement, self.url)
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement).fetchall()

    def contents(self):
        tables = ("suppliers", "customers", "materials", "products", "orders")
        return [self.sql(f"SELECT * FROM {table} ORDER BY 1") for table in tables]


def train_small(store, interface, sentences, database, learner="ib1"):
    """Train `small` on the text of an interface file, and a dict from each sentence to its class."""
    Path("small.yml").write_text(interface, encoding="utf-8")
    rows = [{"text": text, "class": label} for text, label in sentences.items()]
    store.train("small", rows, learner=learner, interface="small.yml", database=database)
    return store.model("small", database=database)
