import json
import pickle
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, json_lines

from kbstore import InputError, UsageError
from kbstore.learners.answering.promise import threshold_for_precision

RULES = """\
- {when: {note: {has: [chargeback, charge back]}}, then: disputes}
- {when: {amount: {above: 10000}, country: {in: [DE, NO]}}, then: manual_review}
- when:
    amount: {at_most: 100}
    country: {not: FR}
  then: fraud
"""


def payments(count, seed=0):
    """The chance of fraud rises with the amount, to 60%."""
    chance = random.Random(seed)
    rows = [{"amount": chance.uniform(0, 1000), "country": chance.choice(["DE", "FR", "IT"])} for _ in range(count)]
    return [row | {"class": "fraud" if chance.random() < 0.6 * (row["amount"] / 1000) ** 3 else "ok"} for row in rows]


def write(path, rows):
    Path(path).write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def model(store):
    store.train("m", payments(1500), learner="svm-pro")
    return store.model("m")


@pytest.fixture
def ruled(store):
    notes = ["paid for two nights", "a gift for my aunt", "monthly rent of the flat"]
    rows = [row | {"note": notes[number % 3]} for number, row in enumerate(payments(200))]
    store.train("m", rows, learner="svm-pro", label="class", text="note")
    Path("rules.yml").write_text(RULES)
    return rows


def test_the_bound_seldom_misses_where_the_measured_precision_often_does():
    chance, misses = np.random.default_rng(0), 0
    for _ in range(200):
        confidence = chance.uniform(0.5, 1, 2000)
        cut = threshold_for_precision(confidence, chance.random(2000) < confidence, 0.9, "rows")
        misses += (cut.threshold + 1) / 2 < 0.9  # The true precision, since these confidences are calibrated.
        assert cut.answered == (confidence >= cut.threshold).sum()
    assert misses <= 14


def test_the_search_for_a_threshold_does_not_pass_by_luck_where_precision_falls_gently():
    chance, rows, misses = np.random.default_rng(0), 4000, []
    confidence, truth = np.linspace(1, 0, rows), np.linspace(0.93, 0.85, rows)
    for _ in range(300):
        with suppress(InputError):
            answered = threshold_for_precision(confidence, chance.random(rows) < truth, 0.9, "rows").answered
            misses += list(chance.binomial(answered, truth[:answered].mean(), 20) < 0.9 * answered)
    assert len(misses) > 20 * 100
    assert np.mean(misses) <= 0.12


def test_bad_luck_among_the_surest_rows_does_not_refuse_a_promise_that_all_rows_keep():
    right = (np.arange(200) % 5 > 0) | (np.arange(200) > 100)
    assert threshold_for_precision(np.linspace(1, 0.5, 200), right, 0.8, "rows") == (0, 200)


def test_the_precision_that_a_refusal_offers_is_granted():
    confidence = np.linspace(1, 0, 1000)
    right = np.random.default_rng(0).random(1000) < 0.8
    with pytest.raises(InputError, match="support at most") as refusal:
        threshold_for_precision(confidence, right, 0.95, "rows")
    offered = int(re.search(r"at most (\d+)%", str(refusal.value))[1])
    assert 65 < offered < 85 and threshold_for_precision(confidence, right, offered / 100, "rows").answered


def test_a_promise_counts_each_row_by_its_weight():
    confidence, right = np.full(2000, 0.9), np.arange(2000) % 25 > 0
    assert threshold_for_precision(confidence, right, 0.9, "rows").answered == 2000
    with pytest.raises(InputError, match="not right often enough"):
        threshold_for_precision(confidence, right, 0.9, "rows", weights=np.where(right, 1.0, 5.0))


def test_a_policy_says_what_it_was_measured_on_and_when_it_refuses_nothing(model, kb):
    said = kb("policy", "m", "--precision", 0.6).stdout
    assert "cases like the 1,500 held-out rows" in said and "nothing will be refused" in said
    assert "nothing will be refused" not in kb("policy", "m", "--precision", 0.95).stdout


def test_too_few_rows_are_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"20 rows of few\.csv are too few .* About 73 "):
        threshold_for_precision(np.full(20, 0.9), np.ones(20, bool), 0.95, "few.csv")
    assert threshold_for_precision(np.full(73, 0.9), np.ones(73, bool), 0.95, "").threshold == 0
    with pytest.raises(InputError, match="not right often enough"):
        threshold_for_precision(np.full(1000, 0.9), np.arange(1000) % 2 == 0, 0.95, "")


def test_a_precision_holds_on_new_rows_without_training_again(store, model, kb):
    learned = model.show().learned
    report = json.loads(kb("policy", "m", "--precision", 0.95, "--json").stdout)
    result = model.evaluate(write("test.jsonl", payments(4000, seed=1)))
    assert report["model"] == "m@2"
    assert [line for line in model.show().learned if "has a policy" not in line] == learned
    assert result.precision >= 0.95
    assert result.coverage == pytest.approx(report["coverage"], abs=0.05)
    assert 0.3 < result.coverage < 0.8
    assert "keep a precision of 95%" in model.explain({"amount": 900, "country": "DE"}).summary
    kb("evaluate", "m", "test.jsonl", "--min-precision", 0.95, "--min-coverage", 0.3)
    assert "coverage of m@2" in kb("evaluate", "m", "test.jsonl", "--min-coverage", 0.9, status=1).stderr
    assert "precision of m@1" in kb("evaluate", "m@1", "test.jsonl", "--min-precision", 0.95, status=1).stderr


def test_a_promise_that_cannot_be_kept_changes_nothing(store, kb):
    kb("train", "m", EXAMPLES / "intents.csv")
    assert "too few" in kb("policy", "m", "--precision", 0.99, status=1).stderr
    assert store.info("m").version == 1


def test_real_traffic_sets_the_threshold_and_is_read_again_by_training(store, model):
    report = store.policy("m", precision=0.9, on=write("traffic.jsonl", payments(800, seed=2) + payments(30)))
    assert report.policy["rows"] == 800
    assert "Left out 30 rows" in report.warnings[0]
    write("traffic.jsonl", payments(900, seed=3))
    store.train("m", payments(1500))
    assert model.show().policy["rows"] == 900
    Path("traffic.jsonl").unlink()
    with pytest.raises(InputError, match=r"traffic\.jsonl.*unset='on'"):
        store.train("m", payments(1500))
    assert store.policy("m", unset="on").policy["rows"] == 1500


def test_costs_choose_the_class_and_leave_the_confidences(store, model):
    rows = payments(2000, seed=1)
    before = model.classify_many(rows)
    store.policy("m", cost={"fraud": 10})
    after = model.classify_many(rows)
    assert np.array_equal(before.confidences, after.confidences)
    assert after.labels == ["fraud" if answer.probability("fraud") > 1 / 11 else "ok" for answer in before]

    def cost(answers):
        wrong = [row["class"] for row, label in zip(rows, answers.labels, strict=True) if label != row["class"]]
        return len(wrong) + 9 * wrong.count("fraud")

    assert cost(after) < 0.6 * cost(before)
    swayed = next(new for old, new in zip(before, after, strict=True) if old.label != new.label)
    assert swayed.confidence == swayed.ranking[0].confidence < 0.5
    assert swayed.explain().facts["policy"] == "cost"


def test_the_policy_outlives_lessons_trainings_renames_and_exports(store, model, kb):
    kb("policy", "m", "--cost", "fraud=2")
    assert "promised: 90% of all answers" in kb("policy", "m", "--precision", 0.9).stdout
    policy = model.show().policy
    store.learn("m", [{"amount": 870, "country": "DE", "class": "ok"}])
    assert model.show().policy == policy
    assert model.classify({"amount": 870, "country": "DE"}).label == "ok"
    store.train("m", payments(1500, seed=5), fresh=True, learner="svm-pro")
    assert model.show().policy["costs"] == {"fraud": 2}
    assert model.show().policy["threshold"] != policy["threshold"]
    store.relabel("m", label="fraud", to="stolen")
    store.export("m", "m.kb")
    store.import_("m.kb", name="copy")
    assert store.model("copy").show().policy["costs"] == {"stolen": 2}
    assert store.diff("m@1", "m@2").settings == {"cost of fraud": (None, 2)}
    assert store.policy("m", unset=["cost", "precision"]).policy is None
    assert not store.policy("m").changed


@pytest.mark.parametrize(
    "options",
    [{"precision": 95}, {"cost": {"frod": 2}}, {"cost": "fraud=0"}, {"cost": "fraud"}, {"on": []}, {"unset": "costs"}],
)
def test_wrong_options_are_refused(store, options):
    store.train("m", payments(40), learner="c45")
    with pytest.raises(UsageError):
        store.policy("m", **options)


@pytest.mark.parametrize(
    ("case", "label", "number"),
    [
        ({"note": "A CHARGEBACK, please", "amount": 20000, "country": "DE"}, "disputes", 1),
        ({"note": "charge  back", "amount": 500, "country": "DE"}, "disputes", 1),
        ({"note": "chargebacks", "amount": 10000.5, "country": "no"}, "manual_review", 2),
        ({"note": "", "amount": 100, "country": ""}, "fraud", 3),
        ({"note": "rent", "amount": 10000, "country": "DE"}, None, None),
        ({"note": "rent", "amount": "", "country": "DE"}, None, None),
        ({"note": "rent", "amount": 5, "country": "FR"}, None, None),
    ],
)
def test_the_first_rule_that_matches_decides(store, ruled, case, label, number):
    store.learn("m", [case], label="ok")
    store.policy("m", rules="rules.yml")
    model = pickle.loads(pickle.dumps(store.model("m").pinned()))
    answer = model.classify(case, min_confidence=1)
    assert answer == model.classify_many([ruled[0], case], min_confidence=1)[1]
    assert (answer.label, answer.confidence) == (label or "ok", 1)
    assert answer.explain().facts.get("rule_number") == number
    assert next((place for place, rule in enumerate(model.query("rules"), 1) if rule.test(case)), None) == number


def test_saving_rules_reports_their_support_and_the_rows_against_them(store, ruled, kb):
    covered = {id_: row for id_, row in enumerate(ruled, 1) if row["amount"] <= 100 and row["country"] != "FR"}
    reports = json.loads(kb("policy", "m", "--rules", "rules.yml", "--json").stdout)["rules"]
    assert [report["support"] for report in reports] == [0, 0, len(covered)]
    assert reports[2]["contradicting"] == [id_ for id_, row in covered.items() if row["class"] == "ok"] != []
    assert "rule 2: if amount > 10000 and country in DE, NO then manual_review" in kb("show", "m").stdout
    [answer] = json_lines(kb("classify", "m", "a chargeback", "--set", "amount=1", "--explain", "--json"))
    assert "Rule 1 of the policy" in answer["explanation"]["summary"]
    with pytest.raises(InputError, match=r"cannot keep the policy.*'country'"):
        store.train("m", ruled, ignore="country")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{when: {amuont: {above: 1}}, then: ok}", "Did you mean 'amount'"),
        ("{when: {amount: {abov: 1}}, then: ok}", "Did you mean 'above'"),
        ("{when: {amount: {above: lots}}, then: ok}", "cannot be compared with 'lots'"),
        ("{when: {amount: {has: 1}}, then: ok}", "holds numbers"),
        ("{when: {country: {above: 1}}, then: ok}", "must be numbers"),
        ("{when: {amount: {above: 9, below: 2}}, then: ok}", "No value of 'amount'"),
        ("{when: {amount: {at_least: 2, below: 2}}, then: ok}", "No value of 'amount'"),
        ("{when: {amount: 1, amount: 2}, then: ok}", "twice"),
        ("{when: {country: {in: []}}, then: ok}", "belongs here"),
        ("{when: {}, then: ok}", "at least one key"),
        ("{when: {amount: 1}, than: ok}", "Did you mean 'then'"),
        ("{when: {amount: 1}}", "both"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_line(store, ruled, rule, message):
    Path("rules.yml").write_text(f"{RULES}- {rule}\n")
    with pytest.raises(InputError, match=rf"rules\.yml, line 7: .*{message}"):
        store.policy("m", rules="rules.yml")


def test_rules_may_be_python_values_and_test_dates_and_booleans(store):
    rows = [{"day": f"2024-03-{1 + n % 28:02}", "vip": ["no", "yes"][n % 2], "class": "ab"[n % 2]} for n in range(60)]
    store.train("m", rows, learner="c45")
    store.policy("m", rules=[{"when": {"day": {"at_least": "2024-06-01"}, "vip": True}, "then": "late"}])
    cases = [{"day": day, "vip": vip} for day in ("2024-05-31", "2024-06-01") for vip in (0, 1)]
    assert store.model("m").classify_many(cases).labels == ["a", "b", "a", "late"]


@pytest.mark.parametrize("when", [{"sender": "boss@example.org"}, {"text": {"has": "030/1234567"}}])
def test_a_rule_on_a_contact_that_cleaning_replaces_is_refused(store, when):
    rows = [{"sender": f"{name}@example.org", "text": f"a note of {name}", "class": name} for name in ("ann", "bob")]
    store.train("m", rows, clean="contacts", nominal="sender", learner="svm-pro")
    with pytest.raises(InputError, match=r"rules see .* as '\[(email|phone)]'"):
        store.policy("m", rules=[{"when": when, "then": "urgent"}])


def test_a_rule_names_a_class_as_another_format_spells_it(store):
    store.train("m", [row | {"class": str(row["class"] == "ok")} for row in payments(60)], learner="c45")
    store.policy("m", rules=[{"when": {"country": "DE"}, "then": "false"}])
    assert store.model("m").classify({"amount": 1, "country": "DE"}).label == "False"


def test_the_training_rows_cannot_serve_as_traffic_and_evaluate_counts_them(store, model):
    with pytest.raises(InputError, match="trained on every row"):
        store.policy("m", precision=0.9, on=payments(100))
    assert model.evaluate(payments(30) + payments(50, seed=1)).trained_on == 30


def test_the_rows_of_a_group_prove_no_more_than_one_row_would(store):
    customers = [{"x": n % 2 + n / 1000, "class": "ab"[n % 2], "customer": n} for n in range(30)]
    rows = [row | {"x": row["x"] + visit / 1e5} for row in customers for visit in range(10)]
    store.train("m", rows, learner="c45", label="class", group="customer")
    with pytest.raises(InputError, match="300 rows of held-out data are too few"):
        store.policy("m", precision=0.95)
