"""Large trees and rule sets are stored in pages, and a forged one is refused before a kernel runs."""

import random

import numpy as np
import pytest
from support import EXAMPLES

import kbstore
from kbstore.checks import LOANS, TRAIN, examples
from kbstore.learners.rules.rule import Rule
from kbstore.learners.support.object_graph import flatten, reachable, rebuild
from kbstore.learners.trees.node import Node

TREES, RULES = ["bs-tree", "bd-tree", "igtree", "c45"], ["foil", "bin-rules", "c45-rules", "se-tree"]
chance = random.Random(0)
NOISY = [row | {"class": chance.choice("abcdefghijkl")} for row in examples(500, seed=5)]


def records(model, kind):
    return [each for each in reachable(model.classifier.learner) if isinstance(each, kind)]


def store_as(monkeypatch, *, most_records, page):
    for module, noun in (("trees.tree", "NODE"), ("rules.rule_set", "RULE")):
        monkeypatch.setattr(f"kbstore.learners.{module}.MOST_{noun}_RECORDS", most_records)
    monkeypatch.setattr("kbstore.learners.trees.tree.PAGE_NODES", page)
    monkeypatch.setattr("kbstore.learners.rules.rule_set.PAGE_RULES", page)


def test_a_small_model_is_a_record_a_part_and_a_large_one_is_a_few_records(store):
    for learner, kind, count in (("c45", Node, 8), ("c45-rules", Rule, 6)):
        store.train(learner, EXAMPLES / "tennis.csv", learner=learner)
        assert len(records(store.model(learner), kind)) == count
    for learner in ("bd-tree", "foil", "se-tree"):
        store.train(learner, NOISY, learner=learner)
        model = kbstore.open().model(learner)
        assert model.classifier.learner.size() > 300
        assert len(records(model, object)) == 2


@pytest.mark.parametrize("learner", TREES + RULES)
def test_pages_give_the_same_answers_and_parts_as_records(store, monkeypatch, learner):
    for name, most_records in (("records", 10**6), ("pages", 0)):
        store_as(monkeypatch, most_records=most_records, page=2)
        store.train(name, NOISY[:200], learner=learner)
    plain, paged = kbstore.open().model("records"), kbstore.open().model("pages")
    assert len(plain.classifier.learner.pages) == 0
    assert len(paged.classifier.learner.pages) > 1
    np.testing.assert_array_equal(plain.classify_many(TRAIN).confidences, paged.classify_many(TRAIN).confidences)
    assert plain.show(depth=0).learned == paged.show(depth=0).learned
    assert not store.diff("records", "pages").nodes.added
    if learner in RULES:
        pairs = list(zip(plain.query("rules"), paged.query("rules"), strict=True))
        assert all(isinstance(rule, Rule) and rule.differ(TRAIN[0]) == same.differ(TRAIN[0]) for same, rule in pairs)
    if learner in [*TREES, "se-tree"]:
        same, root = next(plain.query("nodes")), next(paged.query("nodes"))
        assert isinstance(root, Node)
        assert root.descendants() == sum(1 for _ in same.walk()) - 1
        assert root.traverse(NOISY[0]).path == same.traverse(NOISY[0]).path


@pytest.mark.parametrize("most_records", [0, 10**6])
@pytest.mark.parametrize("learner", ["c45", "se-tree", "boosted-trees"])
def test_two_views_of_one_node_are_equal(store, monkeypatch, learner, most_records):
    store_as(monkeypatch, most_records=most_records, page=2)
    for name in ("m", "other"):
        store.train(name, LOANS, learner=learner)
    model = store.model("m")
    root = next(model.query("nodes"))
    assert root.children[0] == root.children[0] != root.children[1]
    assert root.children[0].parent == next(model.query("nodes")) != next(store.model("other").query("nodes"))
    assert len({*model.query("nodes"), *model.query("nodes")}) == len(list(model.query("nodes")))


def test_a_lesson_keeps_the_pages_that_it_does_not_change(store, monkeypatch):
    store_as(monkeypatch, most_records=0, page=4)
    rows = [{"v": f"v{n:02}", "class": f"c{n:02}"} for n in range(20)] * 2
    for learner in ("igtree", "foil"):
        store.train(learner, rows, learner=learner, nominal=["v"])
        store.learn(learner, [rows[0]])
        old, new = (store.model(f"{learner}@{number}").classifier.learner.pages for number in (1, 2))
        assert [page in old for page in new] == [False, True, True, True, True]


def forgeries(learner):
    """Yield copies of a learner, each with one stored number far out of range or one array cut short."""
    for place, (_, state) in enumerate(flatten(learner)):
        for name in [*state.get("#arrays", {}), *(name for name in ("question", "branch") if name in state)]:
            for change in (lambda x: x.astype(np.int64) * 0 + 10**6, lambda x: x.astype(np.int64) * 0 - 9, None):
                forged = rebuild(list(flatten(learner))).attach(lambda: learner.data)
                stored = reachable(forged)[place]
                value = getattr(stored, name)
                if isinstance(value, int) and change and (place > 1 or name == "question"):
                    setattr(stored, name, int(change(np.array(value))))
                elif isinstance(value, np.ndarray) and value.size and (value.dtype.kind != "f" or not change):
                    setattr(stored, name, change(value) if change else value[:-1])
                else:
                    continue
                yield name, forged


@pytest.mark.parametrize(
    ("learner", "most_records"),
    [("c45", 0), ("c45", 100), ("igtree", 0), ("bd-tree", 0), ("foil", 0), ("c45-rules", 0), ("wapc", 0)],
)
def test_a_forged_index_or_shape_fails_validation(store, monkeypatch, learner, most_records):
    store_as(monkeypatch, most_records=most_records, page=1000)
    store.train("m", TRAIN, learner=learner)
    refused = set()
    for name, forged in forgeries(store.model("m").classifier.learner):
        with pytest.raises(ValueError, match="expected"):
            for stored in reversed(reachable(forged)):
                stored.validate()
        refused.add(name)
    assert len(refused) >= 2


def test_a_rule_on_an_unknown_value_and_a_node_with_two_parents_fail_validation(store):
    store.train("rules", EXAMPLES / "tennis.csv", learner="foil")
    learner = store.model("rules").classifier.learner
    for literal in [("sky", "=", "foggy", True), ("moon", ">=", "1", True)]:
        with pytest.raises(ValueError, match="known columns and values"):
            learner.replace(rules=[Rule("yes", (literal,), 1, 0)]).attach(lambda: learner.data).validate()
    store.train("tree", EXAMPLES / "tennis.csv", learner="c45")
    tree = store.model("tree").classifier.learner
    root = tree.root.replace(links=tree.root.links[:1] * 2)
    with pytest.raises(ValueError, match="one parent"):
        tree.replace(root=root).attach(lambda: tree.data).validate()
