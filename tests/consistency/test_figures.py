"""The estimate, `evaluate` and `diff` measure the decisions that the version makes."""

import json
from collections import Counter

import numpy as np
import pytest
from consistency.grid import NEW_ROWS, mean_cost, write_csv

from kbstore.learners.answering.held_out import held_out


def figures(labels, rows, costs):
    right = sum(label == row["default"] for label, row in zip(labels, rows, strict=True))
    answered = sum(label is not None for label in labels)
    shares = {"accuracy": right / len(rows), "precision": right / answered, "coverage": answered / len(rows)}
    return pytest.approx({"cost": mean_cost(labels, rows, costs), **shares})


def figures_in(result):
    return {name: result[name] for name in ("cost", "accuracy", "precision", "coverage")}


def decided_as_documented(version, row, scores):
    """Return a row's first class, the confidence in it and its label, as the manual describes a policy."""
    classifier = version.model.classifier
    if version.setting in ("rules", "everything"):
        if row["home"] == "rent" and float(row["income"]) >= 85:
            return "refer", 1.0, "refer"
        if float(row["late"]) > 3:
            return "yes", 1.0, "yes"
    features = classifier.learner.features
    confidences = classifier.calibration.with_abstentions(scores[None], features.class_counts)[0]
    best = np.argmax(confidences * [version.costs.get(label, 1) for label in features.classes])
    threshold = (classifier.policy and classifier.policy.threshold) or 0
    is_answered = confidences[best] >= threshold and not np.isnan(scores[0])
    return features.classes[best], confidences[best], features.classes[best] if is_answered else None


def test_the_estimate_and_the_drift_reference_are_of_the_decisions_for_held_out_rows(version, grid):
    # A lesson keeps the estimate, which was measured on the instances from before it.
    measured = grid.version(version.learner, "plain") if version.setting == "lessons" else version
    learner = measured.model.classifier.learner
    estimate = version.model.show().estimate
    held = held_out(learner)
    rows = [learner.data.rows.table.record(row) for row in held.rows]
    decided = (decided_as_documented(measured, row, scores) for row, scores in zip(rows, held.scores, strict=True))
    firsts, confidences, labels = zip(*decided, strict=True)
    assert figures_in(estimate) == figures(labels, rows, version.costs)
    shares = {label: count / len(rows) for label, count in Counter(firsts).items()}
    assert {label: share for label, share in estimate.class_shares.items() if share} == pytest.approx(shares)
    assert estimate.confidence_quantiles[[10, 50]] == pytest.approx(np.percentile(confidences, [10, 50]), abs=1e-6)


def test_evaluate_reports_the_cost_of_the_answers(version):
    result = version.model.evaluate(NEW_ROWS).as_dict()
    assert figures_in(result) == figures(version.answers.labels, NEW_ROWS, version.costs)


def test_diff_judges_both_versions_by_the_newer_ones_costs(version, grid):
    plain = grid.version(version.learner, "plain")
    compared = version.store.diff(plain.ref, version.ref, on=NEW_ROWS).performance.as_dict()
    assert compared["old"] == figures(plain.answers.labels, NEW_ROWS, version.costs)
    assert compared["new"] == figures(version.answers.labels, NEW_ROWS, version.costs)


def test_the_command_line_prints_those_figures(grid, kb):
    plain, costly = grid.version("scorecard", "plain"), grid.version("scorecard", "costs")
    write_csv("new.csv", NEW_ROWS)
    before, after = (mean_cost(each.answers.labels, NEW_ROWS, costly.costs) for each in (plain, costly))

    def run(*arguments):
        return kb(*arguments, "--store", grid.location).stdout

    evaluation = run("evaluate", costly.ref, "new.csv")
    assert f"cost of a row: {after:.3f}" in evaluation
    assert "top 3" not in evaluation
    assert f"estimated cost of a row: {costly.model.show().estimate.cost:.3f}" in run("show", costly.ref)
    assert run("show", costly.ref, "--depth", 0) == f"{costly.model.show(depth=None)}\n"

    counts = json.loads(run("diff", plain.ref, costly.ref, "--on", "new.csv", "--json"))
    assert counts["worse"] > counts["better"]
    assert after < before
    assert f"{costly.ref} is better than {plain.ref}" in run("diff", plain.ref, costly.ref, "--on", "new.csv")
    assert f"{plain.ref} is worse than {costly.ref}" in run("diff", costly.ref, plain.ref, "--on", "new.csv")
