"""On all three databases, the SQL export gives kb's labels and probabilities, and a scorecard's points and reasons."""

import pytest
from consistency.grid import CASES
from consistency.test_card import PrintedCard
from sql_databases import REASONS, assert_same_as_answers, exported

import kbstore
from kbstore.learners.boosting.booster import Booster

TYPES = {"income": "DOUBLE PRECISION", "late": "INTEGER", "home": "TEXT"}


@pytest.fixture(scope="module")
def databases(sql_engines):
    for database in sql_engines:
        database.load(CASES, TYPES)
    return sql_engines


def table_query(version, database, **options):
    """Return the rows of the exported query, in the order of `CASES`."""
    rows = database.rows(exported(version.store, version.ref, dialect=database.name, table="cases", **options))
    by_inputs = {tuple(row[name] for name in TYPES): row for row in rows}
    return [by_inputs[tuple(case[name] for name in TYPES)] for case in CASES]


def test_labels_and_probabilities_are_the_same_or_the_export_is_refused(version, databases):
    learner = version.model.classifier.learner
    if learner.part_kind not in ("nodes", "rules") and not isinstance(learner, Booster):
        with pytest.raises(kbstore.KBError, match="cannot be written as SQL"):
            exported(version.store, version.ref)
        return
    assert databases[0].values(exported(version.store, version.ref)) == version.answers.labels
    for database in databases:
        assert_same_as_answers(table_query(version, database, probability="yes"), version.answers, "yes")


@pytest.mark.parametrize("why", [None, "yes"])
def test_a_scorecards_query_has_the_printed_points_and_the_reasons(grid, setting, why, databases, kb):
    version = grid.version("scorecard", setting)
    card = PrintedCard(kb("show", version.ref, "--store", version.location).stdout)
    reasons = version.model.classify_many(CASES, reasons=len(REASONS), why=why).reasons
    for database in databases:
        rows = table_query(version, database, probability=why)
        assert_same_as_answers(rows, version.answers, why)
        assert [row["points"] for row in rows] == pytest.approx([card.scores(case)[0] for case in CASES])
        assert [[row[name] for name in REASONS if row[name]] for row in rows] == reasons
        if why:
            expression = exported(version.store, version.ref, dialect=database.name, probability=why)
            assert database.values(expression) == [row["probability"] for row in rows]
