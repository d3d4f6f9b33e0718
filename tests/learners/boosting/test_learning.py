import datetime

import numpy as np
import pytest
from made_tables import applicants, chances, crossed, drawn, records, trained

import kbstore

pytestmark = pytest.mark.parametrize("learner", ["scorecard", "boosted-trees"])


def test_confidences_come_close_to_the_true_probabilities(store, learner):
    model = trained(store, applicants(4000, 1)[0], learner=learner)
    rows, log_odds = applicants(1000, 2)
    assert np.abs(chances(model, rows) - 1 / (1 + np.exp(-log_odds))).mean() < 0.05


@pytest.mark.parametrize("classes", [2, 3])
def test_it_finds_what_two_columns_say_only_together(store, learner, classes):
    model = trained(store, crossed(2000, 1, classes), learner=learner)
    assert model.evaluate(crossed(500, 2, classes)).accuracy > 0.88


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 12])
def test_thousands_of_codes_are_learned_and_the_estimate_is_honest(store, learner, classes):
    meaning = np.random.default_rng(0).integers(classes, size=1500)

    def rows(count, seed):
        chance = np.random.default_rng(seed)
        codes, other = chance.integers(len(meaning), size=(2, count))
        labels = np.where(chance.random(count) < 0.1, chance.integers(classes, size=count), meaning[codes])
        return [
            {"shop": f"s{a}", "till": f"t{b}", "class": f"k{c}"} for a, b, c in zip(codes, other, labels, strict=True)
        ]

    model = trained(store, rows(9000, 1), learner=learner, nominal=["shop", "till"])
    accuracy = model.evaluate(rows(2000, 2)).accuracy
    assert accuracy > 0.85
    assert abs(model.show().estimate["accuracy"] - accuracy) < 0.03


@pytest.mark.slow
def test_noise_in_many_columns_does_not_flatter_the_estimate(store, learner):
    estimates = []
    for seed in range(4):
        chance = np.random.default_rng(seed)
        columns = {f"x{n}": chance.random(300).round(3) for n in range(25)}
        model = trained(store, records(columns | {"class": drawn(np.zeros(300), chance)}), learner=learner)
        estimates.append(model.show().estimate["auc"])
    assert np.mean(estimates) < 0.55


def test_a_rare_class_is_found(store, learner):
    def rows(seed):
        amount, hour = np.random.default_rng(seed).uniform(0, 100, (2, 4000)).round(1)
        return records({"amount": amount, "hour": hour, "class": np.where((amount > 90) & (hour < 10), "fraud", "ok")})

    fraud = [row for row in rows(2) if row["class"] == "fraud"]
    assert trained(store, rows(1), learner=learner).evaluate(fraud).accuracy > 0.75


def test_a_weekday_is_learned_from_dates_and_explained_as_the_date(store, learner):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(900)]
    rows = [{"day": day.isoformat(), "class": "shut" if day.weekday() == 6 else "open"} for day in days]
    model = trained(store, rows[:700], learner=learner)
    assert model.evaluate(rows[700:]).accuracy == 1
    explanation = model.explain({"day": "2024-06-02"})
    assert list(explanation.facts["contributions"]) == ["day"]
    assert "2024-06-02" in explanation.lines[0]
    assert "Sunday" in explanation.lines[0]
    model = trained(store, rows[:700], learner=learner, monotone={"day": "up"})
    assert np.diff(chances(model, rows, "shut")).min() >= 0


def test_an_infinity_is_beyond_every_threshold(store, learner):
    rows = [{"ratio": "inf" if n % 5 == 0 else n / 7, "class": "yes" if n % 5 == 0 else "no"} for n in range(200)]
    model = trained(store, rows, learner=learner)
    assert model.classify_many([{"ratio": "inf"}, {"ratio": 3}, {"ratio": "-inf"}]).labels == ["yes", "no", "no"]


def test_the_tokens_of_a_sparse_file_are_inputs(store, learner, tmp_path):
    chance = np.random.default_rng(0)
    bags = [sorted(chance.choice(np.arange(1, 40), 6, replace=False).tolist()) for _ in range(500)]
    lines = [f"{int(7 in bag or 9 in bag)} {' '.join(f'{n}:1' for n in bag)}\n" for bag in bags]
    (tmp_path / "train.libsvm").write_text("".join(lines[:400]))
    (tmp_path / "test.libsvm").write_text("".join(lines[400:]))
    assert trained(store, tmp_path / "train.libsvm", learner=learner).evaluate(tmp_path / "test.libsvm").accuracy == 1


def test_text_counts_as_one_more_column(store, learner):
    def rows(seed):
        chance = np.random.default_rng(seed)
        texts = ["this is broken and I am angry", "the thing is broken again", "thanks for the help", "all is fine now"]
        said, amount = chance.integers(4, size=400), chance.uniform(0, 100, 400).round(1)
        labels = np.where((said < 2) & (amount > 40), "urgent", "later")
        return records({"text": np.array(texts)[said], "amount": amount, "class": labels})

    model = trained(store, rows(1), learner=learner)
    assert model.evaluate(rows(2)).accuracy > 0.96
    facts = model.explain({"text": "it is broken", "amount": 90}).facts
    assert min(facts["contributions"]["text"], facts["contributions"]["amount"]) > 0


@pytest.mark.parametrize("classes", [["no", "yes"], ["no", "maybe", "yes"]])
def test_a_monotone_column_is_kept_to_even_against_the_data_and_after_lessons(store, learner, classes):
    chance = np.random.default_rng(0)
    x, other = chance.uniform(0, 10, (2, 1500)).round(2)
    labels = np.where(
        drawn(x / 2 + 2 * np.sin(2 * x) + other / 5 - 5, chance) == "yes", "yes", chance.choice(classes[:-1], 1500)
    )
    rows = records({"x": x, "other": other, "class": labels})

    def rises(model):
        lines = [[{"x": x / 10, "other": other} for x in range(-5, 105)] for other in (1, 5.5, 9)]
        return np.diff([chances(model, line) for line in lines])

    options = {"learner": learner, "params": {"positive": "yes"}}
    assert rises(trained(store, rows, **options)).min() < -0.02
    model = trained(store, rows, monotone={"x": "up"}, **options)
    assert rises(model).min() > -1e-6
    assert rises(model).sum(axis=1).min() > 0.3
    store.learn("m", [{"x": 9.5 + n / 100, "other": 3, "class": "no"} for n in range(40)])
    assert rises(store.model("m")).min() > -1e-6


def test_the_positive_class_must_exist(store, learner):
    with pytest.raises(kbstore.UsageError, match="names no class: 'yse'"):
        trained(store, applicants(60, 1)[0], learner=learner, params={"positive": "yse"})


@pytest.mark.slow
def test_the_order_of_rows_and_the_threads_change_nothing(store, learner, monkeypatch):
    rows, test = crossed(1500, 1, 3), crossed(3000, 2, 3)
    monkeypatch.setenv("KB_THREADS", "1")
    first = chances(trained(store, rows, learner=learner), test, "p")
    monkeypatch.setenv("KB_THREADS", "3")
    backwards = [dict(reversed(row.items())) for row in reversed(rows)]
    assert np.array_equal(chances(trained(store, backwards, learner=learner), test, "p"), first)
