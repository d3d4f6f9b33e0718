"""Trees as a person meets them: printed, drawn, queried, explained and walked."""

import json
import pickle
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from support import EXAMPLES

import kbstore
from kbstore.checks import TEST, TRAIN
from kbstore.learners.support.drawing import Arrow, Box, graph

TREES = ["bs-tree", "bd-tree", "igtree", "c45"]
HOSTILE = ['say "hi"', "back\\", "a\\nb\\N", "<script>x</script>", "&amp; #35;", "}]|) --> x", "`**b**` $$x$$", "上 🎉"]
WEATHER = [
    dict(zip(["sky", "wind", "play"], row.split(), strict=True))
    for row in ["sunny weak swim"] * 3 + ["sunny strong sail"] * 2 + ["rainy weak read"] * 4 + ["rainy strong read"] * 3
]


def trained(store, rows, learner, **params):
    store.train("m", rows, learner=learner, params=params, fresh=True)
    return store.model("m")


def test_c45_prints_quinlans_tennis_tree(kb):
    kb("train", "m", EXAMPLES / "tennis.csv", "--learner", "c45")
    assert kb("show", "m").stdout.split("\n\n")[-1].splitlines() == [
        "8 nodes, 5 leaves, depth 2",
        "all: yes (14, 5 wrong)",
        "|  sky = overcast: yes (4)",
        "|  sky = rain: yes (5, 2 wrong)",
        "|  |  wind = strong: no (2)",
        "|  |  wind = weak: yes (3)",
        "|  sky = sunny: no (5, 2 wrong)",
        "|  |  humidity = high: no (3)",
        "|  |  humidity = normal: yes (2)",
    ]


def test_a_depth_limit_says_how_much_it_hides(store):
    model = trained(store, WEATHER, "c45")
    assert model.show(depth=1).learned[2:] == [
        "|  sky = rainy: read (7)",
        "|  sky = sunny: swim (5, 2 wrong) ... 2 more below",
    ]
    assert "wind" in model.draw("mermaid")
    assert "wind" not in model.draw("mermaid", depth=1)


@pytest.mark.parametrize(
    ("learner", "tests"),
    [
        ("c45", ["x <= 2.5", "x > 2.5"]),
        ("bs-tree", ["x >= 4", "x < 4"]),
        ("igtree", ["x < 2.5", "2.5 <= x < 4"]),
    ],
)
def test_numeric_tests_read_in_the_users_numbers(store, learner, tests):
    rows = [{"x": x, "y": "low" if x < 3 else "high"} for x in [1, 2.5, 4, 7, 8] * 3]
    assert [node.as_dict()["test"] for node in trained(store, rows, learner).query("nodes")] == [None, *tests]


def test_query_filters_nodes_by_class_feature_and_support(store, kb):
    trained(store, WEATHER, "c45")

    def found(*options):
        return [json.loads(line) for line in kb("query", "m", "nodes", "--json", *options).stdout.splitlines()]

    assert found("--class", "sail") == [
        {"id": 3, "parent": 2, "depth": 2, "test": "wind = strong", "leaf": True}
        | {"label": "sail", "support": 2, "errors": 0, "asks": None}
    ]
    assert [row["test"] for row in found("--feature", "wind")] == ["sky = sunny", "wind = strong", "wind = weak"]
    assert [row["test"] for row in found("--feature", "wind=weak")] == ["wind = weak"]
    assert [row["support"] for row in found("--min-support", 5)] == [12, 7, 5]


def test_approximate_search_ranks_the_leaves_behind_one_wrong_edge_next(store):
    rows = WEATHER + [{"sky": "rainy", "wind": "strong", "play": "sleep"}] * 9
    case = {"sky": "sunny", "wind": "weak"}
    exact = trained(store, rows, "bd-tree", approximate=False).classify(case)
    assert exact.ranking == [("swim", 1), ("sleep", 0), ("read", 0), ("sail", 0)]
    answer = trained(store, rows, "bd-tree").classify(case)
    assert [label for label, confidence in answer.ranking if confidence] == ["swim", "read", "sail"]
    failed = {miss["label"]: miss["failed"] for miss in answer.explain().facts["near"]}
    assert failed.keys() == {"read", "sail"}
    assert failed["read"] in ("sky = rainy", "sky != sunny")
    assert failed["sail"] in ("wind = strong", "wind != weak")


def test_an_explanation_is_the_path_and_the_test_that_each_runner_up_failed(store):
    assert str(trained(store, WEATHER, "c45").explain({"sky": "sunny", "wind": "strong"})).splitlines() == [
        "The path leads to sail (2).",
        "  sky = sunny; nearly read, which needs rainy",
        "  wind = strong; nearly swim, which needs weak",
    ]


def test_another_class_is_explained_by_its_nearest_path_or_else_by_the_path_taken(store):
    case = {"sky": "sunny", "wind": "strong"}
    assert trained(store, WEATHER, "c45").classify(case).explain(why="swim").lines == [
        "But for one test, the path would lead to swim (3).",
        "sky = sunny",
        "wind = strong, but the path needs weak",
    ]
    exact = trained(store, WEATHER, "c45", approximate=False).classify(case).explain(why="swim")
    assert exact.lines == ["The path leads to sail (2), where swim has none.", "sky = sunny", "wind = strong"]


@pytest.mark.parametrize("learner", ["c45", "bd-tree"])
def test_the_tests_of_one_column_merge_into_a_line_with_the_cases_value(store, learner):
    rows = [{"x": n / 7 + 0.000123, "y": "mid" if 4 <= n < 8 else "out"} for n in range(12)] * 3
    explanation = trained(store, rows, learner, approximate=False).explain({"x": 0.8123456})
    bounds = "> 0.429 and <= 1" if learner == "c45" else ">= 0.572 and < 1.14"
    assert explanation.lines == [f"x = 0.8123456 ({bounds})"]
    assert len(explanation.statements) == 3


def test_dates_read_as_dates(store):
    rows = [{"day": f"2024-03-{day:02}", "y": "early" if day < 4 else "late"} for day in range(1, 7)] * 3
    model = trained(store, rows, "c45")
    assert model.show().learned[2] == "|  day <= 2024-03-03: early (9)"
    line = "day = 2024-03-20 (> 2024-03-03); nearly early, which needs no later than 2024-03-03"
    assert model.explain({"day": "20 March 2024"}).lines == [line]


@pytest.mark.parametrize("sky", ["", "foggy"])
def test_c45_shares_a_case_with_an_unknown_value_among_the_branches(store, sky):
    answer = trained(store, WEATHER, "c45", approximate=False).classify({"sky": sky, "wind": "weak"})
    assert dict(answer.ranking) == pytest.approx({"read": 7 / 12, "swim": 5 / 12, "sail": 0})
    assert answer.explain().facts["unknown"] == ["sky"]


def test_a_binary_tree_says_when_it_took_the_median(store):
    rows = [{"x": x + 0.5, "side": "ab"[x % 2], "y": "low" if x < 3 else "high"} for x in range(9)]
    [line] = trained(store, rows, "bd-tree", approximate=False).explain({"x": "", "side": "a"}).lines
    assert line == "x is missing, so it counts as its median, 4.5"


def test_igtree_names_the_value_or_word_that_no_branch_takes(store):
    assert "wind is missing; no branch for that" in trained(store, WEATHER, "igtree").explain({"sky": "sunny"}).lines
    texts = {"lamp": ["a"] * 6, "lamp red": ["b"], "fan": ["c"] * 9, "fan oven": ["d"] * 3}
    model = trained(store, [{"text": text, "y": y} for text, labels in texts.items() for y in labels], "igtree")
    assert model.classify("lamp red").label == "b"
    answer = model.classify("lamp red oven")
    assert answer.label == "a"
    assert "; no branch for oven" in answer.explain().lines[0]


@pytest.mark.parametrize("learner", TREES)
def test_traverse_finds_the_node_that_classification_answers_from(store, learner):
    trained(store, TRAIN, learner)
    model = kbstore.open().model("m")
    root = next(model.query("nodes"))
    complete = [row for row in TEST if "" not in row.values()]
    for row in complete:
        node, answer = root.traverse(row), model.classify(row)
        assert (node.label, node.path) == (answer.label, answer.explain().facts["path"])
        assert (node.parent or root).traverse(row).number == node.number
    assert len({root.traverse(row).number for row in complete}) > 1
    instance = next(model.query("instances"))
    assert root.traverse(instance).number == root.traverse(TRAIN[0]).number


@pytest.mark.parametrize("learner", ["bs-tree", "bd-tree", "c45"])
def test_a_nodes_children_share_out_its_instances(store, learner):
    nodes = list(trained(store, TRAIN, learner).query("nodes"))
    assert nodes[0].counts == {label: sum(row["class"] == label for row in TRAIN) for label in ("red", "green", "blue")}
    for node in nodes:
        assert not node.children or sum(child.support for child in node.children) == pytest.approx(node.support)
        assert node.errors == pytest.approx(node.support - node.counts[node.label], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("learner", TREES)
def test_a_tree_that_is_1500_deep_is_stored_reopened_printed_and_pickled(store, kb, learner):
    rows = [{"things": f"f{number}x", "class": f"c{number}"} for number in range(1500)]
    params = {"min_cases": 1, "prune": False} if learner == "c45" else {}
    store.train("m", rows, learner=learner, params=params, text="things")
    model = pickle.loads(pickle.dumps(kbstore.open().model("m").pinned()))
    assert model.classify_many(rows).labels == [row["class"] for row in rows]
    assert len(model.explain(rows[999]).lines) < 6
    printed = kb("show", "m", "--depth", 0).stdout.split("\n\n")[-1].splitlines()
    assert printed[0].endswith("depth 1,499")
    assert len(printed) == 1 + model.draw().count("->") + 1
    assert max(map(len, printed)) < 150


def test_graphviz_shows_every_label_as_it_was_written(store):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    rows = [{'c"l\\': text, "y": text} for text in [*HOSTILE, "bell\a\x1b[0m\nline"]] * 2
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=trained(store, rows, "c45").draw().encode(), capture_output=True, check=True
    )
    shown = {each.text for each in ElementTree.fromstring(svg.stdout).iter("{http://www.w3.org/2000/svg}text")}
    for text in [*HOSTILE, r"bell\x07\x1b[0m\nline"]:
        assert {f"{text} (2)", f'c"l\\ = {text}'} <= shown


@pytest.mark.parametrize("text", HOSTILE)
def test_mermaid_gets_markup_only_as_entity_codes(text):
    _, box, arrow = graph("mermaid", [Box(0, [text]), Arrow(0, 0, text)])
    for coded in re.fullmatch(r'  n0\["(.*)"\]', box)[1], re.fullmatch(r'  n0 -->\|"(.*)"\| n0', arrow)[1]:
        assert not set(re.sub(r"#\d+;", "", coded)) & set('"<>&#;`*$|[]{}\\%:')
        assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), coded) == text
