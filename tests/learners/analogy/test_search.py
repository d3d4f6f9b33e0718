"""Each search gives exactly the votes of the cubic loop."""

import random

import literal_analogy as literal
import numpy as np
import pytest

from kbstore.learners.analogy import search
from kbstore.learners.columns.inference import infer
from kbstore.learners.encoding.dataset import Rows
from kbstore.learners.tables.table import Table
from kbstore.learners.training.fitting import Method, fit
from kbstore.learners.training.options import roles_from


@pytest.fixture(autouse=True)
def no_estimate(monkeypatch):
    """Cross-validation would take longer than the search, and nothing here reads its result."""
    monkeypatch.setattr("kbstore.learners.training.fitting.CHEAP_SECONDS", 0)


def problem(seed, most_rows=45):
    """Rows with duplicates, missing values and several classes, in one to three words; cases with unseen values too."""
    chance = random.Random(seed)
    values = [chance.randint(1, 5) for _ in range(chance.choice([1, 3, 5, 8, 40]))]
    missing, classes, change = chance.choice([0, 0, 0.15]), chance.randint(1, 5), chance.choice([0.08, 0.3, 1])
    numeric, text = chance.random() < 0.3, chance.random() < 0.3

    def row(missing, unseen=0):
        cells = {
            f"c{n}": ""
            if chance.random() < missing
            else f"v{chance.randrange(count + unseen) * (chance.random() < change)}"
            for n, count in enumerate(values)
        }
        if numeric:
            cells["size"] = "" if chance.random() < missing else chance.randrange(30) / 2
        if text:
            cells["text"] = " ".join(chance.sample(["red", "green", "old", "big", "wet", "cat"], 2))
        return cells

    rows = [row(missing) | {"class": f"k{chance.randrange(classes)}"} for _ in range(chance.randint(1, most_rows))]
    rows += [*chance.choices(rows, k=4), chance.choice(rows) | {"class": "k0"}]
    cases = [rows[0], row(0), row(0), row(0), row(0.2), row(0.1, unseen=1), row(1)]
    nominal = [f"c{n}" for n in range(len(values))]
    return (
        rows,
        cases,
        roles_from(label="class", text=["text"] if text else [], nominal=nominal, numeric=["size"] if numeric else []),
    )


def assert_cubic_votes(name, params, rows, cases, roles):
    inferred = infer(Table.of(rows), roles)
    instances = Rows.of(inferred.schema, inferred.schema.align(inferred.table, labelled=True))
    classifier = fit(inferred.schema, instances, Method(name, params)).classifier
    learner, encoded = classifier.learner, classifier.encode(Table.of(cases))
    objects = literal.dense(learner.data.cases)
    expected = literal.votes(objects, learner.data.y, literal.dense(encoded), params["k"], name == "wapc")
    np.testing.assert_array_equal(learner.scores(encoded), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["apc", "wapc"])
@pytest.mark.parametrize("way", ["scan", "index", "index then scan", "sliced scan", "sliced index", "fadana"])
def test_votes_equal_the_cubic_loop(name, way, monkeypatch):
    if "index" in way:
        monkeypatch.setattr(search, "FEW_OBJECTS", 0)
        monkeypatch.setattr(search, "GROWTH", search.GROWTH if way == "index then scan" else 0)
    if "sliced" in way or way == "fadana":
        monkeypatch.setattr(search, "WORK_PER_SLICE", 200.0)
    for seed in range(40):
        params = {"k": [1, 7, 100, 3000][seed % 4]}
        if way == "fadana":
            params |= {"search": "fadana", "bp": [1, 5, 60][seed % 3]}
        assert_cubic_votes(name, params, *problem(seed))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["apc", "wapc"])
def test_an_index_of_many_objects_gives_the_cubic_votes(name, monkeypatch):
    monkeypatch.setattr(search, "FEW_OBJECTS", 0)
    monkeypatch.setattr(search, "GROWTH", 0)
    chance = random.Random(0)
    rows = [{f"c{n}": chance.choice("aaabbc") for n in range(7)} | {"class": chance.choice("pqr")} for _ in range(160)]
    assert_cubic_votes(name, {"k": 100}, rows[:150], rows[150:], roles_from(label="class"))


@pytest.mark.parametrize("name", ["apc", "wapc"])
@pytest.mark.parametrize("method", ["exact", "fadana"])
def test_with_no_features_every_solvable_triplet_votes(store, name, method):
    rows = [{"a": "", "class": label} for label in "ppq"] + [{"a": "x", "class": "p"}]
    store.train("m", rows, learner=name, params={"search": method})
    store.forget("m", 4)
    classifier = store.model("m").classifier
    assert classifier.learner.scores(classifier.encode_one({"a": "x"})).tolist() == [[2**3 + 2 * 2, 1 + 2 * 2**2]]
