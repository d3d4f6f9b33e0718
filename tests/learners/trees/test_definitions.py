"""The trees against their literal definitions, and against figures from TiMBL and Weka."""

import random

import literal_trees as literal
import pytest
from support import data_file

WORDS = ["amber", "basil", "cedar", "dune", "fern", "garlic", "hazel", "iris", "jade", "kelp"]


def made_up(seed, count, missing, *, strange=False):
    """Records whose class depends on columns of every kind, with noise."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        record = {
            name: chance.choice("pqrst"[:size] + "z" * strange) for name, size in zip("abcd", (2, 3, 5, 2), strict=True)
        }
        record |= {name: chance.randrange(-4, 9) + chance.choice([0.5, 0.75] if strange else [0.5]) for name in "mn"}
        words = {word for place, word in enumerate(WORDS) if chance.random() < 0.6 / (1 + place)}
        number = (record["a"] == "p") + (record["c"] in "qr") + (record["m"] > 2) * 2 + ("basil" in words)
        label = "uvwxy"[chance.randrange(5) if chance.random() < 0.3 else number % 5]
        record = {name: None if chance.random() < missing else cell for name, cell in record.items()}
        rows.append((record | {"text": words}, label, 1))
    return rows


def typed(record):
    return record | {"text": " ".join(sorted(record["text"]))}


def assert_same(store, rows, cases, tree, learner, **params):
    records = [typed(record) | {"class": label} for record, label, _ in rows]
    for approximate in (False, True):
        store.train(
            "m", records, learner=learner, params=params | {"approximate": approximate}, numeric=["m", "n"], force=True
        )
        answers = store.model("m").classify_many([typed(record) for record, _, _ in cases])
        for answer, (record, _, _) in zip(answers, cases, strict=True):
            found = {label: confidence for label, confidence in answer.ranking if confidence}
            assert found == pytest.approx(literal.confidences(tree, record, approximate), abs=1e-5)
    return len(list(store.model("m").query("nodes")))


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("learner", ["bs-tree", "bd-tree"])
def test_a_binary_tree_is_its_definition(store, learner, seed, missing):
    rows, cases = made_up(seed, 70, missing), made_up(99, 60, 0.1, strange=True)
    tree = literal.binary_tree(rows, dynamic=learner == "bd-tree")
    assert assert_same(store, rows, cases, tree, learner) == tree.size()


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighting", ["ig", "gr"])
def test_igtree_answers_as_the_tree_with_every_level_does(store, weighting, seed, missing):
    rows = made_up(seed, 250, missing)
    chance = random.Random(seed)  # Training rows with other words go deep, and then stray.
    cases = [
        (record | {"text": record["text"] | {*chance.sample(WORDS, chance.randrange(3))}}, 0, 0) for record, *_ in rows
    ]
    cases += made_up(99, 60, 0.1, strange=True)
    tree = literal.igtree(rows, weighting)
    assert assert_same(store, rows, cases, tree, "igtree", weighting=weighting) < tree.size()


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(("min_cases", "confidence"), [(2, 0.25), (1, 0.1), (3, None)])
def test_c45_is_its_definition(store, min_cases, confidence, missing):
    literal.RAISED.clear()
    params = {"min_cases": min_cases} | ({"confidence": confidence} if confidence else {"prune": False})
    for seed in range(4):
        rows, cases = made_up(seed, 160, missing), made_up(99, 60, 0.1, strange=True)
        tree = literal.c45(rows, min_cases, confidence)
        assert assert_same(store, rows, cases, tree, "c45", **params) == tree.size()
    assert literal.RAISED or not confidence


def test_c45_cuts_a_column_of_many_distinct_numbers_as_defined(store):
    chance = random.Random(5)
    numbers = [(chance.gauss(0, 1), chance.expovariate(1)) for _ in range(330)]
    rows = [({"m": m, "n": n, "text": {"fern"}}, "uv"[m + chance.gauss(0, 0.3) > n - 1], 1) for m, n in numbers]
    tree = literal.c45(rows[:280], 2, 0.25)
    assert assert_same(store, rows[:280], rows[280:], tree, "c45") == tree.size() > 5


@pytest.mark.parametrize("learner", ["c45", "igtree", "bd-tree"])
def test_growing_a_level_in_parts_gives_the_same_tree(store, monkeypatch, learner):
    records = [typed(record) | {"class": label} for record, label, _ in made_up(1, 300, 0.2)]
    store.train("whole", records, learner=learner)
    monkeypatch.setattr("kbstore.learners.trees.kernels.growing.MOST_AT_ONCE", 40)
    store.train("parts", records[::-1], learner=learner)
    assert store.model("parts").show().learned == store.model("whole").show().learned


def test_pruning_starts_again_with_more_room_and_gives_the_same_tree(store, monkeypatch):
    records = [typed(record) | {"class": label} for record, label, _ in made_up(1, 300, 0.2)]
    store.train("roomy", records, learner="c45")
    monkeypatch.setattr("kbstore.learners.trees.kernels.pruning.ROOM_WITH_UNKNOWNS", 1)
    store.train("tight", records, learner="c45")
    assert store.model("tight").show().learned == store.model("roomy").show().learned


def trained_on(store, table, learner):
    store.train("m", next(data_file("tables").glob(f"{table}.train.*")), learner=learner)
    return store.model("m"), store.model("m").evaluate(next(data_file("tables").glob(f"{table}.test.*")))


@pytest.mark.parametrize(("table", "right"), [("dimin", 914), ("nursery", 2417), ("splice", 594), ("kr-vs-kp", 613)])
def test_igtree_gets_as_many_rows_right_as_timbl(store, table, right):
    _, evaluation = trained_on(store, table, "igtree")
    assert round(evaluation.accuracy * evaluation.rows) == right


@pytest.mark.parametrize(
    ("table", "nodes", "percent"),
    [("nursery", 474, 96.7), ("kr-vs-kp", 49, 98.9), ("vote", 9, 95.4), ("letter", 2141, 87)],
)
def test_c45_has_the_size_and_accuracy_of_j48(store, table, nodes, percent):
    model, evaluation = trained_on(store, table, "c45")
    assert len(list(model.query("nodes"))) == nodes
    assert 100 * evaluation.accuracy == pytest.approx(percent, abs=0.5)


def test_raising_a_subtree_fills_branches_that_were_empty(store):
    kinds = ["p b0 u", "p b1 u", "p b2 v", "p b3 v", "q b4 x", "q b5 y"]
    # Two useless columns lower the average gain, so that `a` qualifies with its better ratio.
    rows = [{"a": a, "b": b, "c": c, "d": c, "class": y} for a, b, y in map(str.split, kinds) for c in "ssstt"]
    store.train("m", rows, learner="c45", params={"prune": False})
    assert next(store.model("m").query("nodes")).as_dict()["asks"] == "a"
    store.train("m", rows, learner="c45", fresh=True)
    assert store.model("m").show().learned[2:] == [f"|  b = {b}: {y} (5)" for _, b, y in map(str.split, kinds)]
