import re
from collections import Counter

import numpy as np
import pytest
from made_tables import applicants, crossed, records, trained

from kbstore.learners.rules.rule import Rule
from kbstore.learners.trees.node import Node
from kbstore.reports.scorecard import scorecard_html

ROWS, TEST = applicants(3000, 1)[0], [*applicants(15, 2)[0], {"home": "tent"}]


def scores(model, row):
    answers = model.classify_many([row])
    return dict(zip(answers.classes, answers.scores[0].tolist(), strict=True))


@pytest.mark.parametrize(("rows", "test"), [(ROWS, TEST), (crossed(1500, 1, 3), crossed(10, 2, 3))])
def test_a_score_is_the_sum_of_the_rules_that_the_case_meets(store, rows, test):
    model = trained(store, rows, learner="scorecard")
    rules = list(model.query("rules"))
    assert all(isinstance(rule, Rule) for rule in rules)
    for row in test:
        met = [rule for rule in rules if rule.test(row)]
        for label, score in scores(model, row).items():
            assert sum(rule.points[label] for rule in met) == pytest.approx(score, abs=1e-5)


def test_a_rule_means_what_it_prints(store):
    rules = [rule for rule in trained(store, ROWS, learner="scorecard").query("rules") if len(rule.premises) == 1]
    ranges = [(rule, found) for rule in rules if (found := re.fullmatch(r"(\S+) <= income < (\S+)", rule.premises[0]))]
    assert len(ranges) > 4
    for rule, found in ranges:
        low, high = map(float, found.groups())
        assert [rule.test({"income": x}) for x in (low - 1e-9, low, high - 1e-9, high)] == [False, True, True, False]
        assert rule.support == sum(low <= row["income"] < high for row in ROWS)


def test_a_column_reads_in_about_ten_lines_and_pairs_are_limited(store):
    model = trained(store, ROWS, learner="scorecard")
    lines = Counter(tuple(literal.column for literal in rule.literals) for rule in model.query("rules"))
    assert 5 <= lines["income",] <= 12
    assert max(count for columns, count in lines.items() if len(columns) == 1) <= 12
    model = trained(store, crossed(1500, 1), learner="scorecard", params={"pairs": 1})
    assert {tuple(each.column for each in rule.literals) for rule in model.query("rules") if rule.literals[1:]} == {
        ("a", "b")
    }


def test_show_prints_the_card(store, kb):
    trained(store, ROWS, learner="scorecard")
    text = kb("show", "m").stdout
    assert re.search(r"^income +yes +rows$", text, re.MULTILINE)
    missing = re.search(r"^  missing +\+(\S+) +(\d+)$", text, re.MULTILINE)
    assert 1 < float(missing[1]) < 2
    assert int(missing[2]) == sum(row["age"] == "" for row in ROWS)


def test_the_smallest_change_changes_the_answer_and_a_smaller_one_does_not(store):
    model, checked = trained(store, ROWS, learner="scorecard"), 0
    for row in TEST:
        change = model.explain(row).facts["change"]
        if change and change["relation"] != "=":
            beyond, before = (change["value"], change["value"] - 1e-6)[:: 1 if change["relation"] == ">=" else -1]
            assert model.classify(row | {change["column"]: beyond}).label == change["label"]
            assert (
                model.classify(row | {change["column"]: before}).label == model.classify(row).label != change["label"]
            )
            checked += 1
    assert checked > 8


def test_a_change_for_a_class_gets_that_class_also_where_it_ranks_first(store):
    answers = trained(store, ROWS, learner="scorecard").classify_many(ROWS[:60], min_confidence=0.8)
    assert any(answer.label is None and answer.ranking[0].label == "yes" for answer in answers)
    for answer in answers:
        change = answer.explain(why="yes").facts["change"]
        assert change is None or change["label"] == "yes" != answer.label


def test_a_refused_case_has_no_change_and_no_reasons_for_any_class(store):
    model = trained(store, ROWS, learner="scorecard")
    misnamed = {"incomes" if name == "income" else name: cell for name, cell in ROWS[0].items()}
    for why in ("yes", "no"):
        answer = model.classify_many([ROWS[0], misnamed], reasons=3, why=why)[1]
        assert (answer.explain(why=why).summary, answer.reasons) == (f"No answer. {answer.reason}", [])


def test_the_smallest_change_can_be_to_another_value(store):
    rows = [{"plan": plan, "class": "stays" if plan == "gold" else "leaves"} for plan in ["gold", "free", "trial"] * 30]
    explanation = trained(store, rows, learner="scorecard").explain({"plan": "free"})
    assert explanation.lines[-1] == "If plan were gold, the answer would be stays."


def test_the_page_draws_every_term_and_keeps_values_as_text(store):
    rows = [row | {"home": row["home"].replace("own", "<script>"), "<b>": row["income"]} for row in ROWS[:600]]
    classifier = trained(store, rows, learner="scorecard").classifier
    page = scorecard_html(classifier)
    assert page.count("<h2>") == len(classifier.learner.sheet().terms) > 2
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>|style", page)
    assert scorecard_html(trained(store, ROWS[:60], learner="c45").classifier) == ""


@pytest.mark.slow
def test_a_score_is_the_sum_of_the_leaves_that_the_case_reaches(store):
    model = trained(store, ROWS, learner="boosted-trees", params={"rounds": 15, "leaves": 6})
    nodes = list(model.query("nodes"))
    roots = [node for node in nodes if node.parent is None]
    assert all(isinstance(node, Node) for node in nodes)
    assert (len(roots), len(nodes)) == (16, 15 * 11 + 1)
    for row in TEST:
        assert sum(root.traverse(row).step for root in roots) == pytest.approx(scores(model, row)["yes"], abs=1e-5)
    reached = [roots[0].traverse(row) for row in ROWS]
    for leaf in (node for node in roots[0].walk() if not node.children):
        here = [row for row, node in zip(ROWS, reached, strict=True) if node.path == leaf.path]
        assert (leaf.support, leaf.errors) == (len(here), sum(row["class"] != leaf.label for row in here))


@pytest.mark.parametrize("learner", ["scorecard", "boosted-trees"])
def test_the_conditions_of_a_part_select_the_rows_that_training_counted(store, learner):
    rows = [row | {"home": ""} if n % 9 == 0 else row for n, row in enumerate(ROWS[:400])]
    model = trained(store, rows, learner=learner, params={"rounds": 10})
    cases = model.classifier.learner.data.cases

    def conditions(part):
        if isinstance(part, Rule):
            return [literal.statement for literal in part.literals]
        return [part.test, *conditions(part.parent)] if part.parent else []

    parts = [part for part in model.query("rules" if learner == "scorecard" else "nodes") if conditions(part)]
    assert len(parts) > 20
    for part in parts:
        assert np.all([condition.test(cases) for condition in conditions(part)], axis=0).sum() == part.support


def test_a_split_is_the_one_with_the_highest_gain(store):
    chance = np.random.default_rng(0)
    x = chance.integers(20, size=(3, 400))
    y = chance.random(400) < (x[1] + x[2] / 2) / 30
    rows = records({"a": x[0], "b": x[1], "c": x[2], "class": np.where(y, "yes", "no")})
    params = {"rounds": 1, "leaves": 2, "rate": 1, "row_share": 1, "column_share": 1, "cuts": 255}
    root = next(iter(trained(store, rows, learner="boosted-trees", params=params).query("nodes")))
    residuals, curvature = y - y.mean(), y.mean() * (1 - y.mean())

    def step(side):
        return residuals[side].sum() / (curvature * side.sum() + 1)

    splits = {f"{name} < {cut}": column < cut for name, column in zip("abc", x, strict=True) for cut in range(1, 20)}
    best = max(
        splits, key=lambda name: sum(step(side) * residuals[side].sum() for side in (splits[name], ~splits[name]))
    )
    assert root.children[0].test.phrase.removesuffix(" or missing") == best
    assert [child.step for child in root.children] == pytest.approx([step(splits[best]), step(~splits[best])], abs=1e-4)


@pytest.mark.parametrize(
    ("learner", "damage"),
    [
        ("boosted-trees", lambda model: model.pages[0].nodes.__setitem__((0, 1), 250)),
        ("boosted-trees", lambda model: model.pages[0].nodes.__setitem__((0, 0), 99)),
        ("boosted-trees", lambda model: model.pages[0].nodes.__setitem__((0, 2), 9)),
        ("boosted-trees", lambda model: model.pages[0].outputs.__setitem__(0, 1)),
        ("scorecard", lambda model: model.terms[0].down.__setitem__(1, 200)),
        ("scorecard", lambda model: setattr(model.terms[0], "axes", (99,))),
        ("scorecard", lambda model: setattr(model.axes[0], "cuts", np.arange(300.0))),
        ("scorecard", lambda model: setattr(model.axes[0], "column", "other")),
    ],
)
def test_validation_refuses_what_would_read_out_of_bounds(store, learner, damage):
    learned = trained(store, ROWS[:300], learner=learner).classifier.learner
    learned.validate()
    damage(learned.trained)
    with pytest.raises(ValueError):
        learned.validate()
