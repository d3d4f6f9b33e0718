"""Make planning.db in the current folder, from database.sql."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

if Path("planning.db").exists():
    sys.exit("planning.db exists already. Delete it to start afresh.")
with closing(sqlite3.connect("planning.db")) as database:
    database.executescript(Path(__file__).with_name("database.sql").read_text(encoding="utf-8"))
