"""The tables of an answer log.

A log that lacks a table gets it when it is opened, but an existing table is never altered. So whatever is to be stored
beside an answer goes into a new table, and older logs go on working.
"""

import sqlalchemy as sa

TABLES = sa.MetaData()

ANSWERS = sa.Table(
    "kb_answers",
    TABLES,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("ref", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("item", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("best", sa.Text, nullable=False),
    sa.Column("answered", sa.Integer, nullable=False),
    sa.Column("unseen", sa.Integer, nullable=False),
    sa.Column("confidence", sa.Double, nullable=False),
    sa.Column("margin", sa.Double, nullable=False),
    sa.Index("kb_answers_by_time", "name", "source", "time"),
    sa.Index("kb_answers_by_margin", "name", "source", "margin"),
)
"""A row for each `LoggedAnswer`. The columns are in the order of its `as_row`."""

HOLDS = sa.Table(
    "kb_holds",
    TABLES,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("item", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("until", sa.Double, nullable=False),
)
"""The cases that are kept out of a model's review queues for a time, and for whom."""
