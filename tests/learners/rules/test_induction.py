"""The rule learners against their literal versions, on seeded random data."""

import random
from math import log2

import literal_rules as literal
import pytest

import kbstore
from kbstore.learners.rules import matching

WORDS = [f"zq{a}{b}k" for a in "bcdfg" for b in "bcdfghjk"]
KINDS = {"nominal": ["a", "b", "c"], "numeric": ["x", "y"], "text": ["text"]}


def records(seed, count, values="pqr"):
    """Noisy rows with missing cells, rare words and values, and a few that contradict each other."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        row = {name: chance.choice([*values * 3, ""]) for name in "ab"}
        row["c"] = chance.choice("uv") if chance.random() < 0.95 else chance.choice("wxyz")
        row |= {name: chance.choice([*range(6), -1.5, ""]) for name in "xy"}
        words = chance.sample(WORDS[:4], 1) + chance.sample(WORDS[4:], chance.random() < 0.3)
        signs = (row["a"] == "p") + (row["x"] != "" and row["x"] > 2) + (WORDS[0] in words and row["c"] == "u")
        rows.append(row | {"text": " ".join(words), "class": "klmn"[signs if chance.random() < 0.85 else 0]})
    return rows + [row | {"class": "m"} for row in rows[:3]]


def trained(store, learner, rows, **params):
    store.train(learner, rows, learner=learner, params=params, **KINDS)
    return kbstore.open("kb.fs").model(learner)


def distinct(rows, column):
    return sorted({row[column] for row in rows} - {""})


def binary_features(rows):
    features = [(name, "=", value) for name in "abc" for value in distinct(rows, name)]
    for name in "xy":
        features += [*((name, ">=", str(cut)) for cut in distinct(rows, name)[1:]), (name, "is missing", "")]
    return features + [("text", "has", word) for word in sorted({w for row in rows for w in row["text"].split()})]


def medians_of(rows):
    known = {name: sorted(row[name] for row in rows if row[name] != "") for name in "xy"}
    return {name: values[len(values) // 2] for name, values in known.items()}


def rules_of(model):
    return [(rule.label, rule.conditions, rule.support, rule.errors) for rule in model.query("rules")]


def assert_scores(model, cases, *definition):
    answers = model.classify_many(cases)
    for case, scores in zip(cases, answers.scores.tolist(), strict=True):
        assert dict(zip(answers.classes, scores, strict=True)) == pytest.approx(literal.scores(case, *definition))


@pytest.mark.parametrize(("seed", "count"), [(0, 25), (1, 61), (2, 140)])
@pytest.mark.parametrize("learner", ["foil", "bin-rules"])
def test_separate_and_conquer_grows_the_rules_of_its_definition(store, learner, seed, count):
    rows, cases = records(seed, count), records(seed + 100, 150, values="pqrs")
    medians = medians_of(rows)
    expected = literal.separate_and_conquer(rows, binary_features(rows), medians, learner)
    for name in [learner, "se-tree"] if learner == "bin-rules" else [learner]:
        for approximate in (True, False):
            model = trained(store, name, rows, approximate=approximate)
            assert sorted(rules_of(model)) == sorted(expected)
            assert_scores(model, cases, expected, rows, medians, approximate)


@pytest.mark.parametrize("learner", ["foil", "bin-rules"])
def test_parity_is_learned_although_no_first_literal_has_a_gain(store, learner):
    rows = [{"a": a, "b": b, "class": "same" if a == b else "mixed"} for a in "pq" for b in "pq"]
    store.train("m", rows, learner=learner)
    assert store.model("m").classify_many(rows).labels == [row["class"] for row in rows]
    assert {(len(rule.literals), rule.errors) for rule in store.model("m").query("rules")} == {(2, 0)}


def leaf_paths(tree):
    """Read back from the printed tests, with the leaves in the order in which the tree grows: a level at a time."""

    def parsed(phrase):
        column, relation, value = phrase.split()
        return column, relation.replace("lacks", "has"), value, relation != "lacks"

    leaves = sorted((node for node in tree.query("nodes") if not node.children), key=lambda node: node.depth)
    return [(leaf.label, tuple(map(parsed, leaf.path))) for leaf in leaves]


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "count"), [(0, 61), (1, 100), (2, 150), (3, 150), (4, 250)])
def test_c45_rules_prunes_sifts_and_orders_as_its_definition_does(store, seed, count):
    rows, cases = records(seed, count), records(seed + 100, 150, values="pqrs")
    question = log2(5 + len({word for row in rows for word in row["text"].split()}))
    bits = {name: question + log2(len(distinct(rows, name))) for name in "abc"} | {"text": question + 1}
    bits |= {name: question + 1 + log2(len(distinct(rows, name))) / 2 for name in "xy"}
    expected, default = literal.c45_rules(leaf_paths(trained(store, "c45", rows, prune=False)), rows, bits)
    assert len(expected) > 1
    for approximate in (True, False):
        model = trained(store, "c45-rules", rows, approximate=approximate)
        assert rules_of(model) == [*expected, default]
        assert_scores(model, cases, expected, rows, {}, approximate, default)
    firsts = [next(rule[0] for rule in [*expected, default] if not literal.divergent(c, rule[1], {})) for c in cases]
    assert trained(store, "c45-rules", rows, ordered=True).classify_many(cases).labels == firsts


@pytest.mark.parametrize("learner", ["foil", "bin-rules", "c45-rules", "se-tree"])
def test_a_rule_tests_a_case_as_its_literals_read(store, learner):
    rows = records(5, 90)
    model, medians, seen = trained(store, learner, rows), medians_of(rows), set()
    for rule in model.query("rules"):
        for case in records(6, 8, values="pqs"):
            misses = literal.divergent(case, rule.conditions, medians)
            seen.add(len(misses))
            found = [(each.column, each.relation, each.value, each.holds) for each in rule.divergent(case)]
            assert (found, rule.differ(case)) == (misses, len(misses))
            assert (rule.test(case), rule.test(case, approximate=True)) == (not misses, len(misses) < 2)
    assert seen >= {0, 1, 2}


def test_se_tree_nodes_spell_each_rule_once_and_count_who_comes_there(store):
    rows = records(7, 120)
    model, medians, spelled, tests = trained(store, "se-tree", rows), medians_of(rows), [], 0
    for node in model.query("nodes"):
        path, above = [], node
        while above:
            path, above = [*above.conditions, *path], above.parent
        assert (node.support, node.errors) == literal.counted(node.label, path, rows, medians)[2:]
        assert len({child.conditions[0] for child in node.children}) == len(node.children)
        spelled += [(rule.label, sorted(path)) for rule in node.rules]
        tests += len(node.conditions)
    listed = [(label, sorted(literals)) for label, literals, _, _ in rules_of(trained(store, "bin-rules", rows))]
    assert sorted(spelled) == sorted(listed)
    assert tests < sum(len(literals) for _, literals in listed)


@pytest.mark.parametrize("approximate", [True, False])
def test_traversing_an_se_tree_ends_at_the_rule_that_answers(store, approximate):
    model = trained(store, "se-tree", records(7, 120), approximate=approximate)
    root = next(model.query("nodes"))
    for case in records(8, 60, values="pqs"):
        fired, end = model.explain(case).facts["rule"], root.traverse(case)
        assert fired in [rule.as_dict() for rule in end.rules] if fired else end is None
        if fired and end.depth > 1 and end.rules[0].test(case):
            assert end.parent.traverse(case).path == end.path


def test_threads_and_blocks_change_no_score(store, monkeypatch):
    rows, cases = records(9, 200), records(10, 400)
    monkeypatch.setenv("KB_THREADS", "1")
    expected = trained(store, "foil", rows).classify_many(cases).scores
    monkeypatch.setenv("KB_THREADS", "3")
    monkeypatch.setattr(matching, "CASES_PER_TASK", 128)
    assert (trained(store, "foil", rows).classify_many(cases).scores == expected).all()
