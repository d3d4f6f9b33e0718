"""One version as a single SQL expression that gives its label for a row of a table."""

import math
from collections.abc import Iterator
from pathlib import Path

from ..learners.answering.classifier import Classifier
from ..learners.answering.decision_expression import decision_expression
from ..learners.conditions import Condition
from ..learners.encoding.cases import Cases
from ..learners.encoding.features import ABSENT
from ..learners.expression import All, InexpressibleError, Predicate
from ..learners.support.errors import KBError, listing
from ..learners.support.files import ANYONE, write_file
from ..results import VersionInfo
from .sql.dialects import dialect_named
from .sql.writer import SqlWriter

HEADING = "/* Written by kb export:"


def write(path: Path, info: VersionInfo, classifier: Classifier, dialect: str | None, mode: int = ANYONE) -> None:
    """Write the `expression` of a version, atomically, with at most the permissions `mode`.

    Raises what `expression` does, and `KBError` if it cannot write, or if `path` is any file but an earlier export.
    """
    sql = expression(classifier, dialect)
    if path.is_file() and not _may_be_replaced(path):
        raise KBError(f"{path} exists and is not a kb export. Choose another name, or remove it first.")
    heading = f"{HEADING} the label that {info.model} gives a row, or NULL. Dialect: {dialect_named(dialect).name}. */"
    write_file(path, f"{heading}\n{sql}\n", mode)


def expression(classifier: Classifier, dialect: str | None = None) -> str:
    """Return the SQL for a classifier's label, with its policy and taught examples. It is NULL for no answer.

    `dialect` is `sqlite` or `postgresql`; None runs on both. Raises `UsageError` for another dialect, and
    `InexpressibleError` where the SQL could not give exactly the classifier's answers.
    """
    schema, features = classifier.schema, classifier.learner.features
    writer = SqlWriter(schema, features, dialect_named(dialect))
    if text_columns := schema.named("text") + schema.named("set"):
        raise InexpressibleError(
            f"The model reads the words of {listing(text_columns)}, and SQL cannot split and fold words as kb does. "
            "Export a model that is trained without text."
        )
    return writer.write(decision_expression(classifier, list(_lesson_conditions(classifier))))


def _lesson_conditions(classifier: Classifier) -> Iterator[tuple[Predicate, str]]:
    """Yield the condition of being identical to each taught example, and its label, the latest first."""
    schema, features, taught = classifier.schema, classifier.learner.features, classifier.base.taught_rows()
    if taught is None:
        return
    cases, labels = Cases.encode(features, taught.table), taught.table.columns[schema.label]
    for row in reversed(range(len(cases))):
        tests = []
        for column, values, code in zip(features.nominal, features.values, cases.codes[row].tolist(), strict=True):
            tests.append(Condition(column, "is missing") if code == ABSENT else Condition(column, "=", values[code]))
        for column, number in zip(features.numeric, cases.exact[row].tolist(), strict=True):
            tests.append(Condition(column, "is missing") if math.isnan(number) else Condition(column, "=", number))
        # A date's parts follow from the date. Columns that were added after the lesson are not compared.
        skipped = {*features.parts, *schema.added_after(int(taught.ids[row]))}
        if tests := [test for test in tests if test.column not in skipped]:
            yield All(tests), labels[row]


def _may_be_replaced(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(HEADING)) in (b"", HEADING.encode())
    except OSError:
        return False
