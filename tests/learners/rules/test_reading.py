"""Rules as a user meets them: shown, drawn, queried, explained and compared."""

import json
import subprocess
from xml.etree import ElementTree

import pytest
from support import EXAMPLES, data_file

import kbstore

LEARNERS = ["foil", "bin-rules", "c45-rules", "se-tree"]
TENNIS = EXAMPLES / "tennis.csv"


def test_show_prints_quinlans_rules_for_tennis(kb):
    kb("train", "m", TENNIS, "--learner", "c45-rules")
    assert kb("show", "m").stdout.splitlines()[-6:] == [
        "if sky = sunny and humidity = high then no (support 3, 0 errors)",
        "if sky = rain and wind = strong then no (support 2, 0 errors)",
        "if sky = overcast then yes (support 4, 0 errors)",
        "if sky = rain and wind = weak then yes (support 3, 0 errors)",
        "if humidity = normal then yes (support 7, 1 error)",
        "otherwise yes (support 0, 0 errors)",
    ]
    assert kb("show", "m", "--depth", 1).stdout.splitlines()[-3:] == [
        "if sky = overcast then yes (support 4, 0 errors)",
        "... 2 more rules for yes",
        "otherwise yes (support 0, 0 errors)",
    ]


def test_query_filters_rules_by_class_feature_and_support(kb):
    kb("train", "m", TENNIS, "--learner", "c45-rules")

    def found(*filters):
        return [json.loads(line)["if"] for line in kb("query", "m", "rules", "--json", *filters).stdout.splitlines()]

    assert found("--class", "no", "--feature", "wind") == [["sky = rain", "wind = strong"]]
    assert found("--feature", "sky=overcast") == [["sky = overcast"]]
    assert found("--min-support", 5) == [["humidity = normal"]]


@pytest.fixture
def corners():
    return [{"a": "p", "b": "p", "class": "pp"}] * 3 + [
        {"a": "p", "b": "q", "class": "pq"},
        *[{"a": "q", "b": b, "class": "q"} for b in "pqpq"],
    ]


def test_an_explanation_gives_the_rule_that_fired_or_the_one_test_that_failed(store, corners):
    store.train("m", corners, learner="foil")
    exact = store.model("m").explain({"a": "p", "b": "p"})
    assert (exact.summary, exact.lines) == ("It satisfies a rule for pp (support 3, 0 errors).", ["a = p", "b = p"])
    assert (exact.facts["approximate"], exact.facts["failed"]) == (False, None)
    near = store.model("m").explain({"a": "", "b": "q"})
    assert (near.facts["approximate"], near.facts["failed"]) == (True, "a = q")
    assert near.summary.endswith("one test fails.")
    assert near.lines == ["a is missing, but the rule needs q"]


@pytest.mark.parametrize("approximate", [True, False])
def test_another_class_is_explained_by_its_nearest_rule(store, corners, approximate):
    store.train("m", corners, learner="foil", params={"approximate": approximate})
    assert store.model("m").classify({"a": "p", "b": "q"}).explain(why="pp").lines == [
        "It satisfies no rule for pp. In the nearest (support 3, 0 errors), one test fails.",
        "a = p",
        "b = q, but the rule needs p",
    ]


def test_class_frequencies_answer_where_no_rule_applies(store, corners):
    store.train("m", corners, learner="foil", params={"approximate": False})
    answer = store.model("m").classify({"a": "", "b": "q"})
    assert [label for label, _ in answer.ranking] == ["q", "pp", "pq"]
    assert answer.explain().summary == "No rule applies, and q is the most frequent class."


def test_an_explanation_says_how_a_missing_number_was_read(store):
    rows = [{"n": n + 0.5, "k": "a", "class": "high" if n > 2 else "low"} for n in range(9)]
    for learner in ("foil", "c45-rules"):
        store.train(learner, rows, learner=learner, numeric=["n"])
    assert store.model("foil").explain({"k": "a"}).lines == ["n is missing, so it counts as its median, 4.5"]
    assert store.model("c45-rules").explain({"k": "a"}).summary.endswith("is the default class.")


@pytest.mark.parametrize("learner", LEARNERS)
def test_graphviz_draws_odd_values_as_they_were_written(store, learner):
    odd = ['say "hi" \\N', "<b>&amp;</b>"]
    store.train("m", [{"v": value, "class": f"{value}!"} for value in odd * 9], learner=learner, nominal=["v"])
    model = store.model("m")
    svg = subprocess.run(["dot", "-Tsvg"], input=model.draw("dot"), capture_output=True, text=True, check=True).stdout
    texts = [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]
    for value in odd:
        assert f"v = {value}" in texts
        assert any(text.startswith(f"{value}!") for text in texts)
    assert model.draw("mermaid").count("-->") == model.draw("dot").count("->") > 1
    assert "<b>" not in model.draw("mermaid")


def test_a_new_version_shares_the_rules_that_did_not_change(store):
    store.train("m", TENNIS, learner="foil")
    store.learn("m", [{"sky": "overcast", "temperature": "hot", "humidity": "high", "wind": "strong", "play": "yes"}])
    reader = kbstore.open("kb.fs")
    old, new = (next(reader.model(f"m@{number}").query("rules")).owner.rules for number in (1, 2))
    assert {str(rule) for rule in new if rule in old} == set(map(str, old)) & set(map(str, new)) != set()
    assert [str(rules[0]) for rules in (old, new)] == [
        f"if sky = overcast then yes (support {support}, 0 errors)" for support in (4, 5)
    ]
    assert old[0].signature() == new[0].signature() != new[1].signature()


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_class_and_a_value_for_each_of_many_rows(store, learner):
    rows = [{"v": f"v{n}", "class": f"c{n}"} for n in range(1500)]
    store.train("m", rows, learner=learner, nominal=["v"], params={"min_cases": 1} if learner == "c45-rules" else {})
    model = kbstore.open("kb.fs").model("m")
    assert model.evaluate(rows).accuracy == 1
    assert len(model.show().learned) > 1500


@pytest.mark.parametrize(
    ("learner", "table", "reference"),
    [
        ("foil", "dimin", 96.0),
        ("foil", "kr-vs-kp", 99.4),
        ("foil", "car", 95.1),
        ("bin-rules", "dimin", 93.1),
        ("bin-rules", "kr-vs-kp", 97.0),
        ("bin-rules", "car", 96.8),
    ],
)
def test_accuracy_is_that_of_an_independent_program(store, learner, table, reference):
    store.train("m", data_file(f"tables/{table}.train.csv"), learner=learner, params={"approximate": False})
    accuracy = store.model("m").evaluate(data_file(f"tables/{table}.test.csv")).accuracy
    assert 100 * accuracy == pytest.approx(reference, abs=1)
