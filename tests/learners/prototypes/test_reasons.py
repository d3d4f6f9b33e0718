"""The explanations of `svm-pro` and `bin-pro`."""

import random

import pytest
from support import EXAMPLES

INTENTS = EXAMPLES / "intents.csv"
TOPICS = {"c1": ["invoice", "refund", "charge"], "c2": ["password", "login", "locked"]}


def tickets(count):
    chance, rows = random.Random(0), []
    for row in range(count):
        label = f"c{row % 2 + 1}"
        words = chance.choices(["for", "from", "the", "a"], k=60) + [f"w{chance.randrange(500)}" for _ in range(90)]
        words += chance.choices(TOPICS[label], k=3)
        text = " ".join(chance.sample(words, len(words)))
        rows.append({"text": text, "plan": chance.choice("abcd"), "age": chance.uniform(18, 80), "class": label})
    return rows


@pytest.mark.parametrize("pairs", [False, True])
def test_base_and_contributions_add_up_to_the_score_of_any_class(store, pairs):
    rows = tickets(60)
    store.train("m", rows[1:], learner="svm-pro", params={"pairs": pairs})
    model = store.model("m")
    answers = model.classify_many(rows[:1])
    for label, score in zip(answers.classes, answers.scores[0], strict=True):
        facts = model.explain(rows[0], why=label).facts
        assert facts["base"] + sum(facts["contributions"].values()) == pytest.approx(facts["score"])
        assert facts["score"] == pytest.approx(score, abs=1e-5)
        assert {"plan", "age", "(other words)"} <= facts["contributions"].keys()
        assert ("age × plan" in facts["contributions"]) == pairs


def test_it_shows_the_telling_words_of_a_long_text(store):
    rows = tickets(220)
    store.train("m", rows[20:], learner="svm-pro")
    for row in rows[:20]:
        words = [each["word"] for each in store.model("m").explain(row).facts["words"]]
        assert words[0] in TOPICS[row["class"]]
        assert not {"for", "from", "the", "a"} & set(words)


def test_a_word_is_credited_with_its_pieces_and_a_phrase_with_its_own_weight(store):
    store.train("m", INTENTS)
    contributions = store.model("m").explain("wether forcast").facts["contributions"]
    assert min(contributions["wether"], contributions["forcast"]) > 0.05
    store.train("n", [{"text": "new york", "class": "c1"}, {"text": "york new", "class": "c2"}])
    assert store.model("n").explain("new york").facts["words"][0]["word"] == "new york"


@pytest.mark.parametrize("learner", ["svm-pro", "bin-pro"])
def test_a_number_has_one_line_with_the_cases_own_value(store, learner):
    rows = [{"income": 500.5 * step, "class": "good" if step > 50 else "bad"} for step in range(1, 101)]
    store.train("m", rows, learner=learner)
    for income in (500.5, 40000):
        lines = [line for line in store.model("m").explain({"income": income}).lines if "income" in line]
        assert all(line.startswith(f"income = {income} ") for line in lines)
        assert len(lines) == 1 or (learner, income) == ("bin-pro", 500.5)  # It reaches no threshold.


def test_the_nearest_examples_are_quoted_only_on_request(store):
    store.train("m", INTENTS)
    cited, quoted = (store.model("m").explain("kill the lights", content=content) for content in (False, True))
    same = quoted.facts["examples"][0]
    assert (same["values"]["text"], same["similarity"]) == ("kill the lights", pytest.approx(1, abs=1e-3))
    assert cited.facts["examples"][0] == {key: same[key] for key in ("id", "label", "similarity")}


@pytest.mark.parametrize("pairs", [False, True])
def test_the_reasons_of_a_batch_are_those_of_each_explanation(store, pairs):
    rows = tickets(60)
    store.train("m", rows[10:], learner="svm-pro", params={"pairs": pairs})
    cases = [*rows[:10], rows[0] | {"text": ""}, rows[1] | {"text": "refund"}]
    model = store.model("m")
    reasons = [answer.reasons for answer in model.classify_many(cases, reasons=4)]
    assert reasons == [model.explain(case).reasons[:4] for case in cases]
    assert "text has refund" in reasons[-1]
