import json
import random
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

from kbstore.learners.answering.held_out import held_out


def coin_flips(count, seed=0):
    chance = random.Random(seed)
    return [{"a": chance.random(), "b": chance.random(), "class": chance.choice(["yes", "no"])} for _ in range(count)]


def noisy(count, seed=0):
    """The class follows `x`, with one label in ten flipped. `noise` says nothing."""
    chance = random.Random(seed)
    rows = [{"x": chance.random(), "noise": chance.random()} for _ in range(count)]
    return [row | {"class": "high" if (row["x"] > 0.5) != (chance.random() < 0.1) else "low"} for row in rows]


def instances(store, rows, **options):
    store.train("m", rows, learner="c45", fresh=True, force=True, **options)
    return store.model("m").classifier.learner.data


def test_copies_do_not_flatter_the_estimate(store):
    once = store.train("once", coin_flips(200), learner="ib1")
    thrice = store.train("thrice", coin_flips(200) * 3, learner="ib1")
    assert 0.38 < thrice.estimate["accuracy"] < 0.62
    assert thrice.estimate["accuracy"] == pytest.approx(once.estimate["accuracy"], abs=0.02)
    assert thrice.estimate["interval"] == pytest.approx(once.estimate["interval"], abs=0.02)
    assert any("no better than the baseline" in warning for warning in thrice.warnings)


def test_many_copies_do_not_pass_for_common_cases(store):
    assert store.train("m", coin_flips(80) * 12, learner="ib1").estimate["accuracy"] < 0.7


def test_an_oversampled_class_does_not_flatter_the_estimate(store):
    common, rare = ([row | {"class": label} for row in coin_flips(n, n)] for label, n in (("ok", 400), ("fraud", 16)))
    rows = common + random.Random(0).choices(rare, k=400)
    assert store.train("m", rows, learner="ib1").estimate["accuracy"] < 0.6


def test_a_common_case_among_single_ones_is_not_hidden(store):
    rows = coin_flips(100) + [{"a": 0.5, "b": 0.5, "class": "yes"}] * 50
    data = instances(store, rows)
    assert len(set(data.folds()[data.cases.numbers[:, 0] == 0.5])) == 5


def test_cases_that_recur_by_nature_are_not_hidden(store):
    chance = random.Random(0)
    labels = {(a, b): chance.choice("pq") for a in "abcd" for b in "vwxyz"}
    cases = chance.choices(list(labels), k=120)
    change = store.train("m", [{"a": a, "b": b, "class": labels[a, b]} for a, b in cases], learner="ib1")
    assert change.estimate["accuracy"] > 0.95


def test_a_group_shares_a_fold_and_widens_the_interval(store):
    chance = random.Random(0)
    customers = [row | {"customer": f"c{number}"} for number, row in enumerate(coin_flips(80))]
    rows = [row | {"a": row["a"] + chance.random() / 1e4} for row in customers for _ in range(4)]
    data = instances(store, rows, group="customer")
    assert all(len(set(folds)) == 1 for folds in data.folds()[np.argsort(data.rows.ids)].reshape(80, 4))
    assert set(Counter(data.folds().tolist()).values()) == {64}
    estimate = store.train("n", rows, learner="ib1", group="customer").estimate
    assert estimate["accuracy"] < 0.7
    assert estimate["interval"][1] - estimate["interval"][0] > 0.18


def test_with_a_time_the_latest_rows_are_held_out(store):
    rows = [
        {"day": str(date(2024, 1, 1) + timedelta(day)), "x": day % 2, "class": "ab"[day % 2 ^ (day >= 160)]}
        for day in range(200)
    ]
    random.Random(0).shuffle(rows)
    [split] = instances(store, rows, time="day").splits()
    assert min(rows[row]["day"] for row in split.test) > max(rows[row]["day"] for row in split.train)
    assert store.model("m").classifier.estimate.accuracy == 0
    assert store.train("n", rows, learner="c45").estimate["accuracy"] > 0.9


def test_the_order_of_the_rows_changes_no_estimate(store):
    rows = noisy(300) + noisy(40)
    shuffled = random.Random(1).sample(rows, len(rows))
    assert store.train("a", rows, learner="c45").estimate == store.train("b", shuffled, learner="c45").estimate


def test_the_estimate_holds_on_new_rows_and_warns_of_nothing(store):
    change = store.train("m", noisy(600), learner="c45")
    result = store.model("m").evaluate(noisy(4000, seed=1))
    assert change.estimate["interval"][0] < result.accuracy < change.estimate["interval"][1]
    assert change.estimate["auc"] == pytest.approx(result.auc, abs=0.04)
    assert change.estimate["baseline"] == max(Counter(row["class"] for row in noisy(600)).values()) / 600
    assert change.warnings == []


def test_a_rare_class_that_is_never_found_is_named(store, kb, tmp_path):
    rows = [row | {"class": "ok" if number % 40 else "fraud"} for number, row in enumerate(coin_flips(800))]
    (tmp_path / "rare.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = kb("train", "m", "rare.jsonl", "--learner", "c45")
    assert "baseline: 97.5%" in done.stdout
    assert "recall of the rare class fraud: 0.0% of 20" in done.stdout
    assert "never answers 'fraud'" in done.stderr
    assert " --cost fraud=39" in done.stderr
    assert "baseline: 97.5%" in kb("show", "m").stdout


@pytest.mark.parametrize(
    "tell",
    [
        lambda row: f"reason {int(row['b'] * 3)}" if row["class"] == "yes" else "",
        lambda row: 1 + row["b"] if row["class"] == "yes" else 0,
        lambda row: row["b"] if row["class"] == "yes" else None,
        lambda row: f"left us after {row['b']} years, by letter" if row["class"] == "yes" else "",
    ],
    ids=["nominal", "numeric", "missing", "text"],
)
def test_a_column_that_gives_the_label_away_is_named(store, tell):
    warning = store.train("m", [{"tell": tell(row)} | row for row in coin_flips(200)], learner="c45").warnings[0]
    assert "'tell' gives the label away" in warning
    assert "ignore='tell'" in warning


@pytest.mark.parametrize(("count", "rare"), [(400, 10), (20_000, 12)])
def test_a_column_that_gives_a_very_rare_class_away_is_named(store, count, rare):
    rows = [row | {"tell": place < rare, "class": place < rare} for place, row in enumerate(coin_flips(count))]
    assert "'tell' gives the label away" in store.train("m", rows, label="class", learner="c45").warnings[0]


def test_a_class_that_a_fold_lacks_is_wrong_there(store):
    instances(store, [*noisy(50), {"x": 9, "noise": 9, "class": "lone"}])
    held = held_out(store.model("m").classifier.learner)
    assert sorted(held.rows) == list(range(51))
    assert held.truth[~held.learnable].tolist() == [2]
    assert not held.right[~held.learnable].any()


def test_a_vocabulary_that_does_not_fit_the_instances_is_unsound(store):
    store.train("m", noisy(50), learner="c45")
    sound = store.model("m").classifier
    sound.validate()
    for change in ({"classes": ["high", "other"]}, {"numeric": ["noise", "y"]}):
        with pytest.raises(ValueError, match="the vocabulary"):
            sound.replace(learned=sound.learned.replace(), vocabulary=sound.vocabulary.replace(**change)).validate()


def test_a_lesson_keeps_the_estimate_and_a_relabelling_measures_again(store):
    before = store.train("m", noisy(100), learner="c45").estimate
    store.learn("m", noisy(1, seed=2))
    assert store.model("m").show().estimate == before
    store.relabel("m", label="high", to="low")
    assert store.model("m").show().estimate["accuracy"] == 1


@pytest.mark.parametrize("learner", ["c45", "ib1", "bin-pro"])
def test_columns_are_ranked_by_how_much_they_matter(store, kb, learner):
    store.train("m", [row | {"same": "k"} for row in noisy(300)], learner=learner, label="class")
    importance = store.model("m").show().importance
    assert next(iter(importance)) == "x"
    assert importance.get("same", 0) == 0
    assert sum(importance.values()) == pytest.approx(1)
    assert "columns by importance: x " in kb("show", "m").stdout


def test_a_single_group_says_why_there_is_no_estimate(store):
    change = store.train("m", [{"shop": "one"} | row for row in noisy(40)], learner="c45", group="shop")
    assert change.estimate is None
    assert "the rows are one group" in change.warnings[0]


def test_errors_that_come_in_one_run_widen_the_interval_of_an_estimate_by_time(store):
    def width(name, wrong):
        rows = [{"day": n, "x": n % 2, "class": "ab"[(n + (n in wrong)) % 2]} for n in range(1000)]
        low, high = store.train(name, rows, time="day", learner="c45").estimate["interval"]
        return high - low

    assert width("run", range(900, 920)) > 2 * width("spread", range(805, 1000, 10))
