"""The engine's trees and terms, held against the literal booster."""

import literal_boosting as literal
import numpy as np
import pytest
from made_tables import records, trained

from kbstore.learners.boosting import scorecard, tree_training
from kbstore.learners.boosting.kernels.trees import sample_rows

CLASSES = [["no", "yes"], ["no", "maybe", "yes"]]


def table(classes, seed):
    """Return 300 rows in which `age`, which may be missing, and `debt` matter alone and together, and their labels."""
    chance = np.random.default_rng(seed)
    age, debt = chance.integers(14, size=(2, 300))
    home = chance.choice(["boat", "family", "own", "rent", "tent"], 300)
    is_missing = chance.random(300) < 0.1
    risk = np.where(is_missing, 1, np.sin(age / 2)) + debt / 5 + 4 * ((age > 6) == (debt > 6)) - (home == "own")
    risk += chance.logistic(size=300)
    labels = np.array(classes)[np.quantile(risk, [0.45, 0.8][: len(classes) - 1]).searchsorted(risk)].tolist()
    rows = records({"age": np.where(is_missing, np.nan, age), "debt": debt, "home": home})
    return [row | {"age": None} if row["age"] == "" else row for row in rows], labels


def row_weights(seed):
    """Return equal weights for an odd seed, and unequal ones for an even one. Their mean is 1."""
    weights = np.ones(300) if seed % 2 else np.random.default_rng(seed).uniform(0.2, 3, 300)
    return weights / weights.mean()


def trained_with_targets(store, rows, labels, weights, **options):
    """Return the model, the class of each of its outputs, and the targets for the literal booster."""
    labelled = [row | {"w": 7 * w, "class": label} for row, w, label in zip(rows, weights, labels, strict=True)]
    model = trained(store, labelled, weight="w", **options)
    scored = model.classifier.learner.outputs.scored_labels
    return model, scored, [[float(label == each) for each in scored] for label in labels]


def scores_of(model, rows, scored):
    answers = model.classify_many(rows)
    return answers.scores[:, [answers.classes.index(label) for label in scored]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classes", "monotone"), [(CLASSES[0], {}), (CLASSES[1], {}), (CLASSES[0], {"debt": "up", "age": "down"})]
)
@pytest.mark.parametrize("seed", [1, 2])
def test_each_tree_has_the_leaves_and_steps_of_the_literal_booster(store, monkeypatch, classes, monotone, seed):
    monkeypatch.setattr(tree_training, "SMALL_GRADIENT_SHARE", 1e-9)  # So that every tree sees every row.
    rows, labels = table(classes, seed)
    shared = {"rounds": 4, "leaves": 6, "rate": 0.5, "l2": 1.5}
    params = shared | {"row_share": 1, "column_share": 1, "cuts": 255}
    model, scored, targets = trained_with_targets(
        store, rows, labels, row_weights(seed), learner="boosted-trees", params=params, monotone=monotone
    )
    directions = {column: 1 if direction == "up" else -1 for column, direction in monotone.items()}
    trees, scores = literal.boosted_trees(rows, targets, row_weights(seed), **shared, min_rows=3, directions=directions)

    roots = [node for node in model.query("nodes") if node.parent is None and node.children]
    for root, tree in zip(roots, trees, strict=True):
        leaves = sorted((node.support, node.step) for node in root.walk() if not node.children)
        assert np.allclose(leaves, sorted((len(members), step) for members, step in tree), atol=1e-4)
        for members, step in tree:
            assert root.traverse(rows[members[0]]).step == pytest.approx(step, abs=1e-4)
    assert np.allclose(scores_of(model, rows, scored), scores, atol=1e-4)


@pytest.mark.parametrize("classes", CLASSES)
@pytest.mark.parametrize(("pairs", "support"), [([], 24), ([("age", "debt")], 1)])
@pytest.mark.parametrize("seed", [1, 2])
def test_each_term_gives_the_points_of_the_literal_booster(store, monkeypatch, classes, pairs, seed, support):
    monkeypatch.setattr(scorecard, "USUAL_SUPPORT", support)
    monkeypatch.setattr(scorecard, "MAX_SUPPORT_SHARE", 1)
    rows, labels = table(classes, seed)
    params = {"rounds": 25, "rate": 0.5, "pairs": len(pairs)}
    model, scored, targets = trained_with_targets(
        store, rows, labels, row_weights(seed), learner="scorecard", params=params
    )
    base, points = literal.scorecard(
        rows, targets, row_weights(seed), pairs=pairs, rounds=25, rate=0.5, min_support=support
    )

    rounding = 0.0051
    card, binner = model.classifier.learner.stages[0]
    bins = binner.bins(model.classifier.learner.data.cases)
    assert np.allclose(card.base, base, rtol=0, atol=rounding)
    assert {card.columns_of(term) for term in card.terms} == points.keys() >= {("age",), ("debt",), *pairs}
    for term in card.terms:
        assert np.allclose(term.points[term.cell_of(bins)] / 100, points[card.columns_of(term)], rtol=0, atol=rounding)
    total = base + sum(points.values())
    assert np.allclose(scores_of(model, rows, scored), total, rtol=0, atol=rounding * (len(points) + 1))


def test_rows_with_small_gradients_are_sampled_less_and_the_sums_stay_unbiased():
    chance, count, scale = np.random.default_rng(0), 40_000, 2.0**14
    residuals = chance.choice([0.01, 0.5], count, p=[0.95, 0.05]).astype(np.float32)
    hessians = residuals * (1 - residuals)
    train, uniform = np.arange(count, dtype=np.uint32), chance.random(count, np.float32)
    rows, packed = np.empty(count, np.uint32), np.empty(count, np.int64)
    size = sample_rows(train, residuals, hessians, uniform, 1.0, 0.1, scale, rows, packed)
    assert size < count / 3
    total = int(packed[rows[:size]].sum())
    assert (total >> 32) / scale == pytest.approx(residuals.sum(), rel=0.02)
    assert total % 2**32 / scale == pytest.approx(hessians.sum(), rel=0.02)
