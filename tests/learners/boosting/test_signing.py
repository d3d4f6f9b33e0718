"""What a risk committee asks of a scorecard: lines with enough rows, its own cuts, scaled points and a document."""

import html
import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from made_tables import drawn, records, trained

import kbstore
from kbstore.learners.boosting.binning import bin_table, round_cuts
from kbstore.learners.boosting.card_screening import BinSums, special_bins


def applicants(count, seed=0):
    """`months` has the codes −9, nearly all bad, and −8, nearly all good. `arrears` has a thin tail of rare values."""
    chance = np.random.default_rng(seed)
    months = np.where(chance.random(count) < 0.05, chance.choice([-9, -8], count), chance.integers(0, 120, count))
    age, arrears = chance.integers(18, 80, count), chance.geometric(0.55, count) - 1
    home = chance.choice(["own", "rent", "boat", "tent"], count, p=[0.5, 0.49, 0.005, 0.005])
    log_odds = -months / 60 + 0.6 * arrears - (age - 40) / 30 + 2 * ((age < 40) == (home == "own")) - 2
    log_odds = np.select([months == -9, months == -8], [3, -5], log_odds)
    age = np.where(np.arange(count) < 3, np.nan, age)
    return records({"months": months, "age": age, "arrears": arrears, "home": home, "class": drawn(log_odds, chance)})


ROWS = applicants(2500)


def card(store, rows=ROWS, params=None, **options):
    return trained(store, rows, learner="scorecard", params=params, **options)


def terms(model):
    return {term.title: term for term in model.classifier.learner.sheet().terms}


@pytest.mark.parametrize(("asked", "least"), [(0, 20), (120, 120), (0.1, 250)])
def test_every_line_has_its_least_support(store, asked, least):
    model = card(store, params={"min_support": asked})
    lines = [rule for rule in model.query("rules") if rule.literals]
    assert min(rule.support for rule in lines) >= least
    assert {"months", "arrears"} <= terms(model).keys()
    assert asked or any(len(rule.literals) == 2 for rule in lines)


def test_each_special_value_gets_a_line_of_its_own(store):
    model = card(store, params={"pairs": 0})
    lines = [rule for rule in model.query("rules") if "months" in rule.values]
    for code, sign in ((-9, 1), (-8, -1)):
        [line] = [rule for rule in lines if rule.test(ROWS[5] | {"months": code})]
        assert line.support == sum(row["months"] == code for row in ROWS)
        assert sign * line.points["yes"] > 1.5


def test_a_few_rows_of_one_of_many_classes_do_not_make_a_value_special(store):
    chance, labels = np.random.default_rng(0), np.arange(1500) % 60
    size = (labels / 2 + chance.normal(size=1500)).round()
    rows = records({"size": size, "noise": chance.integers(50, size=1500), "class": [f"c{n}" for n in labels]})
    learner = trained(store, rows, learner="scorecard", params={"pairs": 0, "rounds": 1}).classifier.learner
    training = learner._training_set(
        bin_table(learner.data),
        targets=learner.outputs.targets(learner.data),
        initial_scores=np.zeros((60, 1500), np.float32),
        folds=[],
    )
    noise = [axis.column for axis in training.axes].index("noise")
    assert not special_bins(training, noise, BinSums.of_each_axis(training)[noise], min_support=20).any()


def test_a_value_that_by_chance_has_no_row_of_a_sampled_class_is_not_special(store):
    chance = np.random.default_rng(0)
    noise, is_bad = chance.integers(200, size=4400), chance.random(4400) < 0.75
    is_bad[noise == 100] = True
    assert (noise == 100).sum() >= 20
    is_bad[(noise == 99) | (noise == 101)] = chance.random(((noise == 99) | (noise == 101)).sum()) < 0.5
    columns = {"noise": noise, "debt": chance.normal(is_bad), "w": np.where(is_bad, 1, 10)}
    rows = records(columns | {"class": np.where(is_bad, "yes", "no")})
    model = trained(store, rows, learner="scorecard", weight="w", params={"pairs": 0})
    chances = [model.classify({"noise": value, "debt": 0.5}).probability("yes") for value in (99, 100)]
    assert chances[1] == pytest.approx(chances[0], abs=0.1)


def test_a_lesson_that_changes_no_line_changes_no_importance(store):
    model = card(store, params={"pairs": 0})
    before = model.show().importance
    surest = ROWS[int(model.classify_many(ROWS).best_confidence.argmax())]
    store.learn(model.info.name, [surest], label=model.classify(surest).label)
    assert model.show().importance == pytest.approx(before, abs=0.002)


def test_a_thin_line_is_not_called_safe_where_most_of_its_rows_are_not(store):
    """`late` says nearly all. In its top range, `late_before` is true of the few rows that are a little less bad."""
    chance = np.random.default_rng(0)
    late = chance.choice([0, 1], 6000, p=[0.85, 0.15])
    late_before = np.where((late == 1) & (chance.random(6000) < 0.1), 5, chance.integers(0, 3, 6000))
    log_odds = 6 * late - 3 + 0.3 * np.minimum(late_before, 2) - 2.5 * (late_before == 5)
    rows = records({"late": late, "late_before": late_before, "class": drawn(log_odds, chance)})
    model = card(store, rows, {"pairs": 0}, numeric=["late", "late_before"])
    case = {"late": 1, "late_before": 5}
    [line] = [rule for rule in model.query("rules") if "late_before" in rule.values and rule.test(case)]
    assert line.support > 2 * np.count_nonzero(late_before == 5)


def test_terms_and_lines_keep_to_their_limits_also_after_a_lesson(store):
    model = card(store, params={"terms": 2, "lines": 3})
    store.learn("m", [ROWS[7] | {"home": "castle", "class": "yes"}])
    assert [len(term.down) <= 3 for term in terms(model).values()] == [True, True]
    assert model.evaluate(applicants(800, 1)).auc > 0.62
    with pytest.raises(kbstore.UsageError, match="lines takes 2 or more"):
        card(store, params={"lines": 1})


def test_a_wide_table_keeps_little_more_than_the_columns_that_matter(store):
    chance = np.random.default_rng(0)
    numbers = chance.integers(0, 20, (300, 1000))
    columns = {f"x{number}": each for number, each in enumerate(numbers)}
    model = card(store, records(columns | {"class": drawn((numbers[:5] - 9.5).sum(axis=0) / 7, chance)}), {"pairs": 0})
    assert {"x0", "x1", "x2", "x3", "x4"} <= terms(model).keys()
    assert len(terms(model)) <= 10


def test_an_explanation_has_the_cuts_of_the_card(store):
    model = card(store, bins={"months": "12.345,60.25"})
    assert "12.345 to < 60.25" in terms(model)["months"].down
    assert "months = 30 (>= 12.345 and < 60.25)" in str(model.explain(ROWS[5] | {"months": 30}))


@pytest.mark.parametrize("learner", ["scorecard", "boosted-trees"])
def test_the_promise_of_a_monotone_column_allows_for_a_rule_that_departs_from_it(store, learner):
    model = trained(store, ROWS[:300], learner=learner, monotone={"age": "down"})
    store.policy("m", rules=[{"when": {"age": {"above": 60}}, "then": "yes"}])
    young, old = (model.classify(ROWS[5] | {"age": age}).probability("yes") for age in (50, 70))
    assert young < old
    assert "the chance of yes never rises, except where a rule of the policy" in str(model.show())


def test_fixed_cuts_are_the_lines_through_lessons_and_later_trainings(store):
    bins = {"age": [25, 26, 60, 200], "months": "0,12.5"}
    model = trained(store, ROWS, bins=bins)
    for step in (lambda: None, lambda: store.learn("m", applicants(30, 2)), lambda: store.train("m", ROWS[:2000])):
        step()
        assert [title for title in terms(model) if "age" in title or "months" in title] in (
            ["age", "months"],
            ["months", "age"],
        )
        assert terms(model)["age"].down == ["< 25", "25", "26 to 59", "60 to 199", ">= 200"]
        assert terms(model)["months"].down == ["< 0", "0 to < 12.5", ">= 12.5"]


def test_the_points_between_fixed_cuts_are_the_log_odds_there(store):
    rows = [{"arrears": row["arrears"], "class": row["class"]} for row in ROWS]
    model = card(store, rows, {"rounds": 200}, bins="arrears=1,3")
    for low, high in ((0, 1), (1, 3), (3, 99)):
        rate = np.mean([row["class"] == "yes" for row in rows if low <= row["arrears"] < high])
        score = model.explain({"arrears": low}, why="yes").facts["score"]
        assert score == pytest.approx(math.log(rate / (1 - rate)), abs=0.03)


def test_a_date_takes_dates_as_cuts(store):
    rows = [row | {"opened": f"2024-{1 + n % 12:02}-{1 + n % 28:02}"} for n, row in enumerate(ROWS[:300])]
    model = card(store, rows, label="class", bins="opened=2024-04-01,2024-10-01")
    assert terms(model)["opened"].down == ["< 2024-04-01", "2024-04-01 to < 2024-10-01", ">= 2024-10-01"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": "age=40,30"}, "above the one before"),
        ({"bins": "age=young"}, "It has 'young'"),
        ({"bins": "age"}, "numbers with commas"),
        ({"bins": "home=1,2"}, "needs numbers or dates"),
        ({"bins": "age=30", "learner": "c45"}, "c45 cannot keep to"),
    ],
)
def test_cuts_that_cannot_be_kept_are_refused(store, options, message):
    with pytest.raises(kbstore.UsageError, match=message):
        store.train("m", ROWS[:100], **options)


def test_scaled_points_stand_for_the_odds_that_were_asked_for(store):
    model = card(store, params={"base_score": 500, "base_odds": 20, "pdo": 40})
    store.learn("m", applicants(20, 3))
    new = applicants(1500, 1)
    for answer in model.classify_many(new[:50]):
        odds = answer.probability("no") / answer.probability("yes")
        assert odds == pytest.approx(20 * 2 ** ((answer.points - 500) / 40), rel=1e-4)
    cut_offs = model.evaluate(new).cut_offs
    assert cut_offs.predicted == pytest.approx(cut_offs.observed, rel=0.1)
    points = np.array(model.classify_many(new).points)
    assert [each.flagged for each in cut_offs.table] == pytest.approx(
        [np.mean(points <= each.points) for each in cut_offs.table]
    )


def test_the_cut_offs_have_points_for_the_rows_that_no_rule_decides(store):
    card(store, params={"pdo": 20})
    rules = [{"when": {"age": {"above": 70}}, "then": "refer"}, {"when": {"arrears": {"above": 2}}, "then": "yes"}]
    store.policy("m", rules=rules)
    model, new = store.model("m"), applicants(600, 1)
    answers = model.classify_many(new)
    points, by_card, is_yes = np.array(answers.points), answers.overruled < 0, np.array(answers.labels) == "yes"
    of_the_rule, *of_the_card = model.evaluate(new).cut_offs.table
    assert (of_the_rule.probability, of_the_rule.points) == (1, None)
    assert len(of_the_card) > 10
    for each in of_the_card:
        assert each.flagged == pytest.approx(np.where(by_card, points <= each.points, is_yes).mean())


def test_scaling_needs_two_classes(store):
    with pytest.raises(kbstore.UsageError, match="two classes, and there are 4"):
        card(store, ROWS[:600], {"pdo": 20}, label="home")


def test_the_document_has_the_source_the_policy_and_each_lines_figures(store):
    rows = [{"home": row["home"], "arrears": row["arrears"], "class": row["class"]} for row in ROWS]
    model = card(store, rows, bins="arrears=2")
    store.policy("m", cost={"yes": 4})
    store.write_html("m", "m.html")
    page = Path("m.html").read_text(encoding="utf-8")
    text = " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())
    counts = np.zeros((2, 2))
    for row in rows:
        counts[int(row["arrears"] >= 2), int(row["class"] == "yes")] += 1
    shares = counts / counts.sum(axis=0)
    information = ((shares[:, 1] - shares[:, 0]) * np.log(shares[:, 1] / shares[:, 0])).sum()
    assert f"arrears {information:.3f} yes" in text
    assert re.search(rf">= 2 \S+ {counts[1].sum():,.0f} {counts[1, 1] / counts[1].sum():.1%}", text)
    for fact in ("--bins arrears=2", "missing yes counts as 4 errors", model.show().source.digest):
        assert fact in text
    assert html.unescape(re.search('srcdoc="([^"]*)"', model.show()._repr_html_())[1]) == page


def test_a_long_group_of_values_is_listed_in_full(store):
    chance = np.random.default_rng(0)
    shops = chance.integers(60, size=1200)
    names = np.array([f"the shop on street {number}" for number in shops])
    model = card(store, records({"shop": names, "class": drawn(3.0 * (shops % 2) - 1.5, chance)}), nominal="shop")
    listed = re.findall(r"street (\d+)", "\n".join(model.show().learned))
    assert sorted(map(int, listed)) == list(range(60))


@pytest.mark.parametrize("size", [1e-9, 0.01, 1, 1e6, 1e12])
def test_cuts_are_rounded_together_as_they_are_one_by_one(store, size):
    features = trained(store, ROWS[:40], learner="c45").classifier.learner.features
    chance = np.random.default_rng(0)
    ends = np.unique(size * np.concatenate([chance.normal(size=200).round(digits) for digits in (1, 2, 9)]))
    expected = [features.round_between("age", low, high) for low, high in pairwise(ends.tolist())]
    assert round_cuts(features, "age", ends[:-1], ends[1:]) == expected
