"""What kb says about a multi-label version, held against its answers, for every learner that takes several labels."""

import json

import numpy as np
import pytest
from made_tables import tagged_parcels

import kbstore
from kbstore.learners.multilabel.heads import HEADS

TRAINING, NEW_ROWS = tagged_parcels(250, seed=1), tagged_parcels(40, seed=2)
CASES = [{name: cell for name, cell in row.items() if name != "tags"} for row in NEW_ROWS]
RULES = [{"when": {"weight": {"above": 90}}, "then": "freight"}]


@pytest.fixture(scope="module", params=["auto", "svm-pro", *HEADS])
def tagged(request, tmp_path_factory):
    """A store with a plain version, and then one with lessons, a rule and a promise."""
    with kbstore.open(tmp_path_factory.mktemp("label_sets") / "kb.fs", create=True) as store:
        store.train("parcels", TRAINING, learner=request.param)
        store.learn("parcels", [CASES[0] | {"tags": ["new", "heavy"]}, CASES[1] | {"tags": []}])
        store.policy("parcels", rules=RULES, precision=0.6)
        yield store


@pytest.fixture(params=["parcels@1", "parcels"])
def model(tagged, request):
    return tagged.model(request.param)


def test_it_beats_giving_no_label_by_far_and_the_estimate_says_so(tagged):
    model = tagged.model("parcels@1")
    measured = model.evaluate(tagged_parcels(400, seed=3)).micro_f1
    assert measured > 0.68
    assert model.classifier.estimate.micro_f1 == pytest.approx(measured, abs=0.08)


def test_a_batch_its_json_and_single_answers_agree(model):
    answers = model.classify_many(CASES)
    assert list(answers) == [model.classify(case) for case in CASES]
    assert [each["label"] for each in answers.as_dicts(1)] == answers.labels == answers.to_pandas()["label"].tolist()
    for answer in answers:
        labels = answer.label or []
        assert labels == sorted(each["label"] for each in answer.as_dict(1)["ranking"][: len(labels)])


def test_each_label_has_its_reason_and_reaches_its_threshold(model):
    for answer in model.classify_many(CASES[:15]):
        for label in model.classifier.classes:
            facts = answer.explain(why=label).facts
            assert (facts["given"], facts["probability"]) == (label in (answer.label or []), answer.probability(label))
            assert "threshold" not in facts or facts["given"] == (facts["probability"] >= facts["threshold"])
        if answer.label:
            assert list(json.loads(json.dumps(answer.explain().as_dict()))["labels"]) == answer.label


def test_evaluate_counts_the_answers(model):
    given = [set(labels or ()) for labels in model.classify_many(CASES).labels]
    truth = [set(row["tags"]) for row in NEW_ROWS]
    hits = sum(len(each & true) for each, true in zip(given, truth, strict=True))
    assert model.evaluate(NEW_ROWS).micro_f1 == pytest.approx(2 * hits / sum(map(len, given + truth)))


def test_a_segment_with_all_rows_has_the_overall_figures(model):
    result = model.evaluate([row | {"all": "x"} for row in NEW_ROWS], by="all", min_confidence=0.4)
    [segment] = result.segments
    for figure in ("accuracy", "interval", "cost", "precision", "coverage"):
        assert getattr(segment, figure) == pytest.approx(getattr(result, figure)), figure


@pytest.mark.slow
def test_an_export_answers_alike_and_its_parts_are_stored(tagged, store):
    tagged.export("parcels", "parcels.kb")
    store.import_("parcels.kb")
    original, copy = tagged.model("parcels"), store.model("parcels")
    assert np.array_equal(copy.classify_many(CASES).confidences, original.classify_many(CASES).confidences)
    assert {"heavy", "new"} <= set(copy.classify(CASES[0]).label)
    assert store.check().problems == []
    kind = copy.classifier.learner.part_kind
    assert list(map(str, copy.query(kind))) == list(map(str, original.query(kind))) != []
    assert "fragile" in "\n".join(copy.show().learned)
    assert tagged.diff("parcels@1", "parcels").parts[kind].added
