"""Connections to SQLite and PostgreSQL, for the answer log, `--query` and `kb ask`.

`connections` imports SQLAlchemy, which is slow, so import it only where a database is about to be used.
"""
