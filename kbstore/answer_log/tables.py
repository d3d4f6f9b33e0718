"""The tables of an answer log.

A log that lacks a table or a column gets it when it is opened. Servers of two releases may share a log, so a column
keeps its meaning, and one that is added has a default.
"""

import sqlalchemy as sa

from .records import KEY_END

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
    sa.Column("overruled", sa.Text, nullable=False, server_default=""),
    sa.Index("kb_answers_by_time", "name", "source", "time"),
    sa.Index("kb_answers_by_margin", "name", "source", "margin"),
)
"""A row for each `LoggedAnswer`. The columns are those of `Row`, in order."""

HOLDS = sa.Table(
    "kb_holds",
    TABLES,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("item", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("until", sa.Double, nullable=False),
)
"""The cases that a review page has open, and that no other page gets until then."""

MARKS = sa.Table(
    "kb_review_marks",
    TABLES,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("item", sa.Text, primary_key=True),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
)
"""Who `skipped` a case, `confirmed` a label or `uploaded` a row. `item` is a hash, or the row's id."""
SKIP_SECONDS = 86_400

OUTCOMES = sa.Table(
    "kb_outcomes",
    TABLES,
    sa.Column("answer_id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sqlite_with_rowid=False,
)
"""The class that turned out to be true for an answer, and when that became known."""

WAITING = sa.Table(
    "kb_waiting_outcomes",
    TABLES,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("time", sa.Double),
    sa.Column("recorded", sa.Double, nullable=False),
)
"""The outcomes that match no answer yet. `subject` is an answer's id, or a key as `key_prefix` writes it."""

SETTINGS = sa.Table(
    "kb_log_settings",
    TABLES,
    sa.Column("setting", sa.Text, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
)
"""The values of `AnswerLog.days`, `expired_before` and `outcomes_changed`."""

KEY_PREFIX = {
    "sqlite": f"substr(content, 1, instr(content, '{KEY_END}') - 1)",
    "postgresql": f"split_part(content, '{KEY_END}', 1)",
}
"""For each dialect, the SQL that gives an answer's `key_prefix`."""
INDEXED_KEY = {"sqlite": "{}", "postgresql": "hashtext({})"}
"""What the index holds of that. PostgreSQL limits an entry's size, and copies samples into its statistics."""


@sa.event.listens_for(OUTCOMES, "after_create")
def _index_keys(_: sa.Table, connection: sa.Connection, **__: object) -> None:
    """An index on an expression also covers the answers that an earlier version of kb wrote, or still writes."""
    key = INDEXED_KEY[connection.dialect.name].format(KEY_PREFIX[connection.dialect.name])
    connection.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS kb_answers_by_key ON kb_answers ({key})")
