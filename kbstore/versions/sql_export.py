"""One version as SQL: an expression for a row's label or probability, or a query that scores a whole table."""

import logging
from pathlib import Path
from typing import NamedTuple

from ..learners.answering.card_expressions import card_columns
from ..learners.answering.classifier import Classifier
from ..learners.answering.decision_expression import DecisionExpressions
from ..learners.answering.decisions import class_number
from ..learners.expression import InexpressibleError
from ..learners.support.errors import KBError, UsageError, listing
from ..learners.support.files import ANYONE, write_file
from ..results import VersionInfo
from .sql.dialects import dialect_named
from .sql.writer import SqlWriter

HEADING = "/* Written by kb export:"

logger = logging.getLogger("kbstore")


class SqlOptions(NamedTuple):
    """What to write, as `Store.export` describes it."""

    dialect: str | None = None
    probability: object = None
    table: str | None = None


def write(path: Path, info: VersionInfo, classifier: Classifier, options: SqlOptions, mode: int = ANYONE) -> None:
    """Write the `sql` of a version, atomically, with at most the permissions `mode`.

    Raises what `sql` does, and `KBError` if it cannot write, or if `path` is any file but an earlier export.
    """
    text = sql(classifier, options)
    if path.is_file() and not _may_be_replaced(path):
        raise KBError(f"{path} exists and is not a kb export. Choose another name, or remove it first.")
    content = "label" if options.probability is None else "probability"
    content = f"the {content if options.table is None else 'answer'} that {info.model} gives a row, or NULL"
    write_file(path, f"{HEADING} {content}. Dialect: {dialect_named(options.dialect).name}. */\n{text}\n", mode)
    if durations := classifier.learner.features.durations:
        logger.warning(
            f"The SQL needs {listing(durations)} as a number of seconds. A row gets NULL if the model tests a "
            "duration that is a text, such as 1:30:00, or an interval."
        )


def sql(classifier: Classifier, options: SqlOptions) -> str:
    """Return the SQL for a classifier's answers, with its policy and taught examples.

    Raises `UsageError` for an unknown dialect or class, and `InexpressibleError` where the SQL could not be exact.
    """
    schema, dialect = classifier.schema, dialect_named(options.dialect)
    if schema.multi_label:
        raise InexpressibleError(
            "A model with several labels a row cannot be written as SQL. Train one for each label."
        )
    if text_columns := schema.named("text") + schema.named("set"):
        raise InexpressibleError(
            f"The model reads the words of {listing(text_columns)}, and SQL cannot split and fold words as kb does. "
            "Export a model that is trained without text."
        )
    if options.table is not None and not all(options.table.split(".")):
        raise UsageError(f"{options.table!r} is not the name of a table. Write it as NAME or SCHEMA.NAME.")
    asked = None
    if options.probability is not None:
        asked = classifier.classes[class_number(classifier.classes, options.probability)]
    writer = SqlWriter(schema, classifier.learner.features, dialect, options.table)
    decisions = DecisionExpressions(classifier)
    if options.table is None:
        return writer.expression(decisions.label(alone=True) if asked is None else decisions.confidence(asked))
    results = {"label": decisions.label(alone=False), "probability": decisions.confidence(asked)}
    return writer.query(schema.key, results | card_columns(decisions, asked))


def _may_be_replaced(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(HEADING)) in (b"", HEADING.encode())
    except OSError:
        return False
