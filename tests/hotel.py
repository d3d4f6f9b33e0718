"""The hotel example."""

import sqlite3
from contextlib import closing

from support import EXAMPLES

FOLDER = EXAMPLES / "hotel"
TODAY = "2027-03-17"
"""A Wednesday. The example's questions are asked on this day."""
SCRIPT = (FOLDER / "database.sql").read_text(encoding="utf-8")


def make_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SCRIPT)
    return str(path)


def train(store, database):
    return store.train("hotel", FOLDER / "sentences.csv", interface=FOLDER / "interface.yml", database=database)
