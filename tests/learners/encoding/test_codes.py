"""Held-out rows decide whether whole numbers are codes, quantities or the ids of groups."""

import numpy as np
import pytest

from kbstore.learners.columns.class_evidence import Classes
from kbstore.learners.columns.inference import infer
from kbstore.learners.tables.column import Cells
from kbstore.learners.tables.table import Table
from kbstore.learners.training.options import roles_from

ROWS = 1500
NAMES = ["depot", "device", "session", "key", "cliente", "MGR_ID", "customer_id"]


def rows_with(name, effect, values=200, seed=0):
    """Rows in which each of some random numbers adds `effect(random, values)` to the log odds, in their order."""
    random = np.random.default_rng(seed)
    numbers, which = np.sort(random.choice(900_000, values, replace=False)), random.integers(values, size=ROWS)
    late = random.logistic(size=ROWS) < effect(random, values)[which]
    return [
        {name: int(numbers[each]), "kg": random.random(), "class": "late" if is_late else "on time"}
        for each, is_late in zip(which, late, strict=True)
    ]


def own_effect(random, values):
    return random.normal(size=values)


@pytest.mark.parametrize("name", NAMES)
def test_numbers_that_each_have_an_effect_are_codes_whatever_their_name(name):
    result = infer(Table.of(rows_with(name, own_effect)), roles_from())
    assert (result.schema.kinds[name], result.schema.group) == ("nominal", None)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [lambda x: 2 * x, lambda x: 4 * x * x - 1.5, lambda x: 2 * np.sin(9 * x)])
def test_numbers_whose_order_tells_the_class_are_quantities_whatever_their_name(name, shape):
    rows = rows_with(name, lambda _, values: shape(np.linspace(-1, 1, values)))
    assert infer(Table.of(rows), roles_from()).schema.kinds[name] == "numeric"


def test_an_amount_that_is_often_zero_is_a_quantity():
    rows = rows_with("owed", lambda _, values: np.zeros(values))
    rows += [{"owed": 0, "kg": n / 7, "class": "on time"} for n in range(ROWS)]
    assert infer(Table.of(rows), roles_from()).schema.kinds["owed"] == "numeric"


def test_a_code_that_fixes_the_class_stays_an_input_with_a_warning():
    rows = rows_with("part", lambda random, values: random.choice([-9, 9], values))
    result = infer(Table.of(rows), roles_from())
    assert (result.schema.kinds["part"], result.schema.group) == ("nominal", None)
    assert "group='part'" in result.warnings[0]


@pytest.mark.parametrize("seed", range(10))
def test_codes_of_which_a_few_have_most_rows_are_codes_in_any_order(seed):
    random = np.random.default_rng(seed)
    numbers, classes = random.choice(900_000, 300, replace=False), random.integers(4, size=300)
    firms = random.choice(300, ROWS, p=(weights := 1 / np.arange(3, 303)) / weights.sum())
    rows = [{"firm": int(numbers[firm]), "kg": random.random(), "class": f"c{classes[firm]}"} for firm in firms]
    assert infer(Table.of(rows), roles_from()).schema.kinds["firm"] == "nominal"


def test_a_measurement_that_only_predicts_its_own_group_is_no_code():
    rows = [{"who": f"p{row['income']}", **row} for row in rows_with("income", own_effect)]
    assert infer(Table.of(rows), roles_from(group="who")).schema.kinds["income"] == "numeric"


def test_a_recipe_keeps_the_kind_that_it_has(store):
    rows = rows_with("depot", own_effect)
    store.train("m", rows[:40], learner="ib1")
    store.train("m", rows, learner="ib1", force=True)
    store.train("new", rows, learner="ib1")
    kinds = [store.model(name).classifier.schema.kinds["depot"] for name in ("m", "new")]
    assert kinds == ["numeric", "nominal"]


def test_the_agreement_is_the_correlation_of_a_row_with_the_others_of_its_value():
    random = np.random.default_rng(0)
    ranks = np.append(random.integers(1, 20, 200), np.zeros(50, int))
    classes = (ranks + (random.random(250) < 0.3)) % 3
    evidence = Classes(Cells.of(map(str, classes))).evidence(ranks)
    ranks, residuals = ranks[:200], np.eye(3)[classes[:200]]  # The commonest value does not count.
    residuals -= residuals.mean(axis=0)
    others = (ranks[:, None] == ranks) & ~np.eye(200, dtype=bool)
    predicted = others @ residuals / others.sum(axis=1)[:, None]
    assert evidence.agreement == pytest.approx((residuals * predicted).sum() / np.square(residuals).sum())


@pytest.mark.parametrize(
    "cells",
    [
        [f"{10100 + n % 40}" for n in range(199)] + ["010xx"],
        [f"{1000 + n % 40:05}" for n in range(199)] + ["010xx"],
        [f"{5000 + n}" for n in range(199)] + ["C17"],
    ],
)
def test_no_warning_advises_correcting_a_code_or_an_id(cells):
    rows = [{"a": cell, "x": n / 7, "class": "ab"[n % 3 == 0]} for n, cell in enumerate(cells)]
    assert infer(Table.of(rows), roles_from()).warnings == []
