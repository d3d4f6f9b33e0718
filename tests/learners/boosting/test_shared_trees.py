import numpy as np
import pytest
from made_tables import records, trained

import kbstore

CLASSES = 30
SHORT = {"trees": "shared", "rounds": 12}


def clusters(count, seed):
    centres = 2 * np.random.default_rng(0).normal(size=(CLASSES, 4))
    generator, labels = np.random.default_rng(seed), np.arange(count) % CLASSES
    x = (centres[labels] + generator.normal(size=(count, 4))).round(2)
    columns = {f"x{n}": column for n, column in enumerate(x.T)}
    rows = records(columns | {"side": np.where(labels % 2, "odd", "even"), "class": [f"c{n}" for n in labels]})
    distances = ((x[:, None] - centres) ** 2).sum(axis=2) + 1000 * (labels[:, None] % 2 != np.arange(CLASSES) % 2)
    return rows, (distances.argmin(axis=1) == labels).mean()


ROWS, (TEST, BEST_ACCURACY) = clusters(1200, 1)[0], clusters(600, 2)


def test_many_classes_share_their_trees_and_come_near_the_best_possible_accuracy(store):
    model = trained(store, ROWS, learner="boosted-trees")
    assert len(next(iter(model.query("nodes"))).steps) > 1
    assert model.evaluate(TEST).accuracy > BEST_ACCURACY - 0.08


def test_scores_are_the_sum_of_the_leaves_and_of_the_explanation_also_after_a_lesson(store):
    trained(store, ROWS, learner="boosted-trees", params=SHORT)
    store.learn("m", [row | {"class": "c7"} for row in TEST[60::CLASSES]])
    model = store.model("m")
    learner, batch = model.classifier.learner, model.classify_many(TEST[1:40]).scores
    assert learner.lessons is not None
    for row, scores in zip(TEST[1:4], batch, strict=False):
        totals = dict.fromkeys(learner.features.classes, 0.0)
        for root in learner.roots():
            for label, step in root.traverse(row).steps.items():
                totals[label] += step
        assert list(totals.values()) == pytest.approx(scores, abs=1e-4)
        assert model.classify_many([row]).scores[0] == pytest.approx(scores, abs=1e-5)
        facts = model.explain(row).facts
        assert facts["base"] + sum(facts["contributions"].values()) == pytest.approx(scores.max(), abs=1e-4)


def test_weights_decide_between_equal_rows(store):
    rows = [row | {"w": 1} for row in ROWS]
    rows += [row | {"class": "heavy", "w": 20} for row in ROWS if row["class"] == "c3"]
    model = trained(store, rows, learner="boosted-trees", params=SHORT | {"rounds": 80}, weight="w")
    labels = [answer.label for answer in model.classify_many([row for row in TEST if row["class"] == "c3"])]
    assert labels.count("heavy") > 15


def test_a_step_for_an_output_that_does_not_exist_is_invalid(store):
    forest = trained(store, ROWS, learner="boosted-trees", params=SHORT).classifier.learner.trained
    forest.validate()
    forest.pages[0].outputs = forest.pages[0].outputs + np.uint16(1)
    with pytest.raises(ValueError, match="outputs of the steps"):
        forest.validate()


def test_a_monotone_column_is_refused(store):
    with pytest.raises(kbstore.UsageError, match="per-class"):
        trained(store, ROWS, learner="boosted-trees", params=SHORT, monotone={"x0": "up"})
