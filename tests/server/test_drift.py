import random

import pytest
from serving import eventually


def rows(count, seed, *, near_the_boundary=0.0, region="north"):
    """Sizes above 50 are mostly `big`. Those near 50 are hard to tell."""
    chance = random.Random(seed)
    sizes = [
        chance.uniform(47, 53) if chance.random() < near_the_boundary else chance.uniform(0, 100) for _ in range(count)
    ]
    return [
        {
            "size": size,
            "region": chance.choice([region, "south"]),
            "class": "big" if chance.gauss(size, 8) > 50 else "small",
        }
        for size in sizes
    ]


def alerts(model, recent, earlier=()):
    from kbstore.answer_log.rows import logged_answers
    from kbstore.monitoring.drift import judge

    def outcomes(cases):
        return logged_answers("m", model.classify_many(list(cases)))

    drift = judge("m", model.classifier, outcomes(recent), outcomes(earlier))
    return {signal.name for signal in drift.signals if signal.alert}


def test_each_kind_of_drift_raises_its_own_signal_and_usual_traffic_none(store):
    store.train("m", rows(2000, 0), learner="scorecard")
    model = store.model("m")
    assert [alerts(model, rows(1000, seed), rows(2000, seed + 10)) for seed in (1, 2, 3)] == [set()] * 3
    assert alerts(model, rows(1000, 1, near_the_boundary=0.15)) == {"low_confidence"}
    assert alerts(model, rows(1000, 1, region="west")) == {"unseen_values"}
    assert alerts(model, [row for row in rows(1000, 1) if row["size"] > 50]) == {"class_mix"}
    assert alerts(model, rows(150, 1, near_the_boundary=1, region="west")) == set()


def test_usual_traffic_is_no_drift_where_a_few_rules_give_all_the_confidences(store):
    for seed in range(12):
        store.train("m", rows(1000, seed), learner="c45-rules")
        assert alerts(store.model("m"), rows(1000, 100)) == set()


def test_columns_are_compared_with_the_population_that_weighted_rows_stand_for(store):
    from kbstore.answer_log.rows import logged_answers
    from kbstore.monitoring.drift import judge

    def population(count, seed):
        chance = random.Random(seed)
        for _ in range(count):
            if chance.random() < 0.1:
                yield {"size": chance.gauss(70, 10), "kind": chance.choice("abbb"), "age": "", "class": "bad"}
            else:
                yield {"size": chance.gauss(50, 10), "kind": chance.choice("aaab"), "age": "3.5", "class": "good"}

    def drifted(cases):
        return judge("m", model.classifier, logged_answers("m", model.classify_many(cases)), []).columns

    sample = [row for n, row in enumerate(population(4000, 0)) if row["class"] == "bad" or n % 10 == 0]
    store.train("m", [row | {"w": 1 if row["class"] == "bad" else 10} for row in sample], learner="c45", weight="w")
    model = store.model("m")
    assert drifted(list(population(1000, 1))) == []
    assert drifted(sample) == ["size", "kind", "age"]


def test_a_weighted_model_counts_a_value_over_all_its_pages_and_lessons(store):
    store.train("m", [row | {"w": 1} for row in rows(2000, 0)], learner="c45", weight="w")
    store.learn("m", rows(3, 1))
    store.train("plain", rows(2000, 0) + rows(3, 1), learner="c45")
    weighted, plain = (store.model(name).classifier.input_summary.column("region") for name in ("m", "plain"))
    assert weighted == plain


def test_a_few_heavy_rows_are_no_precise_measure_of_usual_traffic(store):
    """No heavy row has a region of its own, which for so few of them is no surprise."""
    light = [row | {"w": 1} for row in rows(2000, 0)]
    store.train("m", light + [row | {"w": 1000} for row in rows(30, 1)], learner="scorecard", weight="w")
    usual = rows(960, 2) + [row | {"region": f"r{n}"} for n, row in enumerate(rows(40, 3))]
    assert "unseen_values" not in alerts(store.model("m"), usual)


def test_with_no_estimate_the_class_mix_is_compared_with_the_weighted_one(store):
    from kbstore.answer_log.rows import logged_answers
    from kbstore.monitoring.drift import judge

    store.train(
        "m", [row | {"w": 9 if row["class"] == "big" else 1} for row in rows(600, 0)], learner="c45", weight="w"
    )
    model = store.model("m")
    drift = judge(
        "m", model.classifier.replace(stored_estimate=None), logged_answers("m", model.classify_many(rows(9, 1))), []
    )
    assert {each.label: each.training for each in drift.classes} == pytest.approx({"big": 0.9, "small": 0.1}, abs=0.02)


def test_an_alert_writes_a_duration_as_people_do(store):
    from kbstore.answer_log.rows import logged_answers
    from kbstore.monitoring.drift import judge

    store.train("m", [{"open": f"{n}:00:00", "class": "ab"[n > 50]} for n in range(100)], learner="c45")
    model = store.model("m")
    answers = logged_answers("m", model.classify_many([{"open": "240:00:00"}] * 200))
    assert "A typical one is 10d." in judge("m", model.classifier, answers, []).findings[0]


def test_a_smaller_shift_in_the_class_mix_shows_against_earlier_traffic(store):
    store.train("m", rows(2000, 0), learner="scorecard")
    shifted = [row for number, row in enumerate(rows(1500, 1)) if row["size"] > 50 or number % 2]
    assert alerts(store.model("m"), shifted) == set()
    assert alerts(store.model("m"), shifted, rows(2000, 2)) == {"class_mix"}


def test_a_new_topic_is_found_by_its_words_and_one_repeated_text_is_no_topic(store):
    def texts(count, seed):
        chance = random.Random(seed)
        labels = chance.choices(["refund", "login", "parcel"], k=count)
        return [
            {"text": f"w{chance.randrange(40)} {label} w{chance.randrange(40)}", "class": label} for label in labels
        ]

    store.train("m", texts(1000, 0), text="text")
    usual, model = texts(985, 1), store.model("m")
    assert "new_topics" in alerts(model, usual + [{"text": f"w{n} voucher"} for n in range(15)])
    assert "new_topics" not in alerts(model, usual + [{"text": "w1 voucher"}] * 15)


def drift_alert(server, labels, answers):
    """The gauge, in the first scrape that covers so many answers. A busy worker gives its last report for a while."""

    def scrape():
        text = server.get("/metrics").text
        return f"kb_monitor_answers{{{labels}}} {answers}.0\n" in text and text

    return float(eventually(scrape).split(f"kb_drift_alert{{{labels}}} ")[1].split()[0])


def test_the_alert_is_a_metric_and_a_new_training_clears_it(server):
    server.store.train("sizes", rows(2000, 0), learner="scorecard")
    for seed, region, alert in [(1, "north", 0), (2, "north", 0), (3, "west", 1)]:
        server.post("/v1/classify", model="sizes", cases=rows(1000, seed, region=region))
        assert drift_alert(server, 'model="sizes"', answers=1000 * seed) == alert
    unseen = next(it for it in server.get("/v1/drift", model="sizes").json()["signals"] if it["alert"])
    assert (unseen["name"], unseen["earlier"], unseen["recent"]) == ("unseen_values", 0, pytest.approx(0.5, abs=0.05))
    assert "Traffic has drifted" in server.get("/monitor", model="sizes").text
    server.store.train("sizes", rows(2000, 4, region="west"))
    eventually(lambda: server.metric('kb_drift_alert{model="sizes"}') == 0)


@pytest.mark.parametrize(
    "policy",
    [
        {"cost": {"big": 200}},
        {"cost": {"big": 5}, "precision": 0.95},
        {"rules": [{"when": {"region": "south"}, "then": "refer"}]},
    ],
)
def test_a_policy_raises_no_alert_on_usual_traffic(store, policy):
    store.train("m", rows(2000, 0), learner="scorecard")
    store.policy("m", **policy)
    assert [alerts(store.model("m"), rows(1000, seed)) for seed in (1, 2, 3)] == [set()] * 3


@pytest.mark.parametrize(
    ("change", "column", "finding"),
    [
        (lambda row: row | {"size": row["size"] * 100}, "size", "'size' is above"),
        (lambda row: row | {"size": row["size"] * 0.7}, "size", "'size' is "),
        (lambda row: row | {"size": 37.5} if row["size"] % 1 < 0.2 else row, "size", "'size' is exactly 37.5"),
        (lambda row: row | {"size": None}, "size", "'size' is empty in 100%"),
        (lambda row: row | {"region": "west"} if row["size"] % 1 < 0.2 else row, "region", "'west'"),
        (lambda row: row | {"region": "south"}, "region", "'north' in 0% of the cases"),
    ],
)
def test_an_alert_names_the_column_and_what_changed(store, change, column, finding):
    from kbstore.answer_log.rows import logged_answers
    from kbstore.monitoring.drift import judge

    store.train("m", rows(1000, 0), learner="c45")
    model = store.model("m")
    answers = logged_answers("m", model.classify_many([change(row) for row in rows(500, 1)]))
    drift = judge("m", model.classifier, answers, [])
    assert drift.columns == [column] and finding in drift.findings[0]
    older = model.classifier.replace(stored_input_summary=None)
    assert judge("m", older, answers, []).column_changes == drift.column_changes


@pytest.mark.slow
def test_a_tag_is_judged_apart_and_its_alert_outlasts_an_erasure_and_a_deletion(server):
    store = server.store
    store.train("apart", rows(1000, 0), learner="c45")
    store.tag("apart", "prod")
    for ref, cases in [("apart@prod", rows(500, 1, region="west")), ("apart", rows(1, 2))]:
        answers = server.post("/v1/classify", model=ref, cases=cases)["answers"]
        server.get(f"/v1/answers/{answers[-1]['id']}")
    store.learn("apart@prod", [{"size": 1, "region": "south", "class": "small"}])
    store.learn("apart@prod", [{"size": 2, "region": "atlantis", "class": "small"}])
    store.delete("apart@2")
    store.erase("atlantis")
    answered = []

    def is_live():
        answered.append(server.classify("apart@prod", rows(1, 3)[0]))
        return answered[-1]["model"] == store.info("apart@prod").model

    eventually(is_live)
    assert server.get("/v1/drift", model="apart@prod").json()["columns"] == ["region"]
    assert drift_alert(server, 'model="apart",ref="apart@prod"', answers=500 + len(answered)) == 1
    assert drift_alert(server, 'model="apart"', answers=1) == 0
    store.train("apart", rows(1000, 4))
    assert "Mean confidence" in server.get("/monitor", model="apart").text


def test_calibrating_a_model_of_descriptions_is_no_drift(store):
    from made_up_texts import sentences

    examples = sentences(500, 10, 0)
    store.train("m", list({row["class"]: row for row in examples}.values()))
    for lessons in (examples[:30], examples[30:40]):
        store.model("m", log="answers.db").classify_many(examples[40:])
        store.learn("m", lessons)
    assert not store.monitor("m", log="answers.db").drift.alert
