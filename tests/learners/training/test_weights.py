"""Row weights, from training to the measurements."""

import numpy as np
import pytest
from made_tables import drawn, records, trained

import kbstore

WEIGHING = ["scorecard", "boosted-trees", "svm-pro", "c45"]


def population(count, seed):
    """About a sixth are of the class yes."""
    chance = np.random.default_rng(seed)
    debt, home = chance.integers(0, 30, count), chance.choice(["own", "rent"], count)
    return records({"debt": debt, "home": home, "class": drawn(debt / 9 + (home == "rent") - 4.1, chance)})


POPULATION = population(12_000, 0)
SAMPLE = [
    {"w": 1 if row["class"] == "yes" else 10} | row
    for number, row in enumerate(POPULATION)
    if row["class"] == "yes" or number % 10 == 0
]
NEW = population(3000, 1)
RATE = np.mean([row["class"] == "yes" for row in POPULATION])


def mean_probability(model):
    return np.mean([answer.probability("yes") for answer in model.classify_many(NEW)])


@pytest.mark.parametrize("learner", WEIGHING)
def test_a_weighted_sample_gives_the_populations_rate_also_after_lessons(store, learner):
    model = trained(store, SAMPLE, learner=learner, weight="w")
    assert "w" not in model.show().columns
    assert mean_probability(model) == pytest.approx(RATE, rel=0.1)
    assert model.classifier.estimate.baseline == pytest.approx(1 - RATE, abs=0.02)
    store.learn("m", [row | {"debt": row["debt"] + 0.5} for row in NEW[:5]])
    store.forget("m", [1])
    assert mean_probability(model) == pytest.approx(RATE, rel=0.1)


@pytest.mark.parametrize("learner", WEIGHING)
def test_equal_weights_change_nothing(store, learner):
    store.train("plain", POPULATION[:300], learner=learner)
    store.train("equal", [{"w": 4} | row for row in POPULATION[:300]], learner=learner, weight="w")
    plain, equal = (store.model(name).classify_many(NEW[:50]).confidences for name in ("plain", "equal"))
    assert np.allclose(plain, equal)


def test_a_later_training_reads_the_new_weights(store):
    model = trained(store, SAMPLE, learner="scorecard", weight="w")
    store.train("m", [row | {"w": 1} for row in SAMPLE])
    store.forget("m", [1])
    assert mean_probability(model) > 2 * RATE


def test_a_learner_that_cannot_weigh_says_so_and_auto_leaves_it_out(store):
    with pytest.raises(kbstore.UsageError, match="ib1 cannot keep to"):
        store.train("m", SAMPLE[:200], learner="ib1", weight="w")
    tried = trained(store, SAMPLE[:200], weight="w").show().selection.leaderboard
    assert {"c45", "scorecard"} <= {each.learner for each in tried} <= set(WEIGHING)


@pytest.mark.parametrize("cell", ["-1", "", "heavy", "inf"])
def test_a_bad_weight_is_refused_with_its_line(store, tmp_path, cell):
    path = tmp_path / "rows.csv"
    path.write_text(f"debt,w,class\n1,1,no\n2,{cell},yes\n3,2,yes\n")
    with pytest.raises(kbstore.InputError, match="line 3"):
        store.train("m", path, weight="w")
    with pytest.raises(kbstore.InputError, match="line 3"):
        trained(store, [{"debt": 1, "class": "no"}, {"debt": 3, "class": "yes"}]).evaluate(path, weight="w")


def test_evaluating_weighted_rows_equals_evaluating_their_copies(store):
    model = trained(store, SAMPLE[:400], learner="scorecard", weight="w")
    weighted = [row | {"w": 1 + number % 4} for number, row in enumerate(NEW[:400])]
    by_weight = model.evaluate(weighted)
    by_copies = model.evaluate([row for number, row in enumerate(NEW[:400]) for _ in range(1 + number % 4)])
    assert (by_weight.weight, by_copies.weight, model.evaluate(weighted, weight="").weight) == ("w", None, None)
    for figure in ("accuracy", "cost", "baseline", "auc", "ks", "average_precision", "log_loss", "macro_f1", "ece"):
        assert getattr(by_weight, figure) == pytest.approx(getattr(by_copies, figure)), figure
    assert by_weight.cut_offs.observed == pytest.approx(by_copies.cut_offs.observed)
    assert store.diff("m@1", "m@1", on=weighted).performance.new.cost == pytest.approx(by_weight.cost)
    assert by_weight.interval[0] < by_copies.interval[0]


def test_ks_gini_and_the_cut_offs_are_those_of_the_probabilities(store):
    model = trained(store, POPULATION[:600], learner="scorecard")
    result = model.evaluate(NEW)
    chances = np.array([answer.probability("yes") for answer in model.classify_many(NEW)])
    is_yes = np.array([row["class"] == "yes" for row in NEW])
    gaps = [np.mean(chances[is_yes] >= each) - np.mean(chances[~is_yes] >= each) for each in set(chances)]
    assert result.ks == pytest.approx(max(gaps))
    assert result.gini == pytest.approx(np.sign(np.subtract.outer(chances[is_yes], chances[~is_yes])).mean())
    assert len(result.cut_offs.table) > 5
    for each in result.cut_offs.table:
        flagged = chances >= each.probability
        assert (each.precision, each.rate_in_rest) == pytest.approx((is_yes[flagged].mean(), is_yes[~flagged].mean()))
    for band in result.cut_offs.bands:
        inside = (chances >= band.low) & (chances <= band.high)
        assert band[2:] == pytest.approx((inside.sum(), chances[inside].mean(), is_yes[inside].mean()))


def test_scikit_learn_gives_weights_and_gets_importances():
    ensemble = pytest.importorskip("sklearn.ensemble")
    from kbstore.sklearn import KBClassifier

    inputs = [[row["debt"], row["home"] == "rent", 0.0] for row in SAMPLE]
    labels, weights = [row["class"] for row in SAMPLE], [row["w"] for row in SAMPLE]
    estimator = KBClassifier("scorecard").fit(inputs, labels, sample_weight=weights)
    assert np.average(estimator.predict_proba(inputs)[:, 1], weights=weights) == pytest.approx(RATE, rel=0.1)
    debt, home, constant = estimator.feature_importances_
    assert (debt > home > constant, debt + home) == (True, pytest.approx(1))
    with pytest.raises(kbstore.UsageError, match="ib1 cannot keep to"):
        KBClassifier("ib1").fit(inputs, labels, sample_weight=weights)
    bagged = ensemble.BaggingClassifier(KBClassifier("ib1"), n_estimators=2).fit(inputs[:60], labels[:60])
    assert len(bagged.predict(inputs[:3])) == 3


@pytest.mark.parametrize("seed", range(4))
def test_the_nodes_of_a_pruned_tree_hold_the_weights_of_the_rows_that_reach_them(store, seed):
    chance = np.random.default_rng(seed)
    columns = {name: chance.integers(0, 10, 600) for name in "abcd"}
    rows = records(columns | {"class": drawn((columns["a"] + columns["b"]) / 3 - 3, chance)})
    rows = [row | {"w": 1 if row["class"] == "yes" else 3} for row in rows]
    model = trained(store, rows, learner="c45", weight="w")
    weights, is_yes = [row["w"] for row in rows], [row["class"] == "yes" for row in rows]
    given = [answer.probability("yes") for answer in model.classify_many(rows)]
    assert np.average(given, weights=weights) == pytest.approx(np.average(is_yes, weights=weights), abs=0.005)
    for node in model.query("nodes"):
        for label, count in node.counts.items() if node.children else ():
            assert sum(child.counts.get(label, 0) for child in node.children) == pytest.approx(count, rel=1e-4)


def test_the_warning_of_a_weak_model_names_the_class_with_the_most_weight(store):
    noise = np.random.default_rng(0).permutation([row["debt"] for row in SAMPLE]).tolist()
    rows = [{"debt": debt, "w": row["w"], "class": row["class"]} for debt, row in zip(noise, SAMPLE, strict=True)]
    change = store.train("m", rows, learner="c45", weight="w")
    assert any("always answering 'no' gets" in warning for warning in change.warnings)


@pytest.mark.parametrize("test", [None, SAMPLE[::2]], ids=["folds", "test file"])
def test_the_baseline_of_a_comparison_is_weighted_as_its_accuracies_are(test):
    rows = test or SAMPLE
    expected = sum(row["w"] for row in rows if row["class"] == "no") / sum(row["w"] for row in rows)
    result = kbstore.compare(SAMPLE, test=test, learners="c45", label="class", weight="w")
    assert result.baseline == pytest.approx(expected)
