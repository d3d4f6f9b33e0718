import itertools
import random

import literal_instances as literal
import pytest
from support import EXAMPLES, data_file

from kbstore.learners.answering.calibration import SMALL_MODEL
from kbstore.learners.encoding.features import Features

WORDS = ["lamp", "door", "rain", "song", "clock", "bread", "train"]


def random_rows(seed, count, *, numeric=False, text=False, values="abc"):
    chance = random.Random(seed)
    rows = []
    for _ in range(count):
        row = {f"n{c}": chance.choice([*values[: 2 + c], None]) for c in range(4)}
        if numeric:
            row["size"] = chance.choice([None, *range(0, 90, 7)])
        if text:
            row["text"] = " ".join(chance.sample(WORDS, chance.randint(1, 3)))
        rows.append(row | {"class": "p" if row["n0"] == "a" and chance.random() < 0.7 else chance.choice("pqr")})
    return rows


def with_word_columns(row):
    words = {word: word in row["text"].split() for word in WORDS} if "text" in row else {}
    return {name: value for name, value in row.items() if name != "text"} | words


def feature_set(row):
    cells = {(name, value) for name, value in row.items() if name[0] == "n" and value}
    return cells | set(row.get("text", "").split())


SETTINGS = list(
    itertools.product(["overlap", "mvdm", "jeffrey"], ["none", "ig", "gr", "chi2", "sv"], [(), ("numeric", "text")])
)


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "weighting", "extras"), SETTINGS)
def test_ib1_gives_the_votes_of_the_literal_version(store, metric, weighting, extras):
    seed = SETTINGS.index((metric, weighting, extras))
    kinds = dict.fromkeys(extras, True)
    rows, cases = random_rows(seed, 90, **kinds), random_rows(seed + 100, 25, values="abcz", **kinds)
    wide = [with_word_columns(row) for row in rows]
    distance = literal.distance_function(wide, {"size"}, metric, weighting)
    distances = [[distance(case, row) for row in wide] for case in map(with_word_columns, cases)]
    for k, voting in [(1, "equal"), (3, "equal"), (4, "inverse"), (3, "linear"), (2, "exponential"), (500, "equal")]:
        params = {"k": k, "metric": metric, "weighting": weighting, "voting": voting}
        store.train("m", rows, learner="ib1", params=params, numeric=["size"] * bool(extras))
        for to_rows, answer in zip(distances, store.model("m").classify_many(cases), strict=True):
            votes = literal.ib1(wide, to_rows, k, voting)
            expected = {label: vote / sum(votes.values()) for label, vote in votes.items()}
            assert dict(answer.ranking) == pytest.approx(expected, abs=1e-5)
    first, second = itertools.islice(store.model("m").query("instances"), 2)
    assert first.distance(second) == pytest.approx(distance(wide[1], wide[0]))
    assert first.distance(cases[0]) == pytest.approx(distance(with_word_columns(cases[0]), wide[0]))


@pytest.mark.parametrize("weighting", ["none", "ig"])
def test_pruning_in_a_large_index_loses_no_neighbour(store, weighting):
    chance = random.Random(5)
    rows = [{f"c{c}": chance.choice("aabc") for c in range(24)} | {"class": chance.choice("pqr")} for _ in range(715)]
    rows, cases = rows[:700], rows[700:]
    distance = literal.distance_function(rows, (), "overlap", weighting)
    store.train("m", rows, learner="ib1", params={"weighting": weighting, "k": 2})
    for case, answer in zip(cases, store.model("m").classify_many(cases), strict=True):
        votes = literal.ib1(rows, [distance(case, row) for row in rows], 2, "equal")
        assert dict(answer.ranking) == pytest.approx({c: vote / sum(votes.values()) for c, vote in votes.items()})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("learner", "scores"), [("bin-cat", literal.bin_cat), ("bin-pro", literal.bin_pro)])
def test_binary_learners_give_the_scores_of_the_literal_version(store, learner, scores, seed):
    rows, cases = random_rows(seed, 60, text=True), random_rows(seed + 50, 15, text=True, values="abcz")
    store.train("m", rows, learner=learner)
    answers = store.model("m").classify_many(cases)
    instances = [(feature_set(row), row["class"]) for row in rows]
    for case, found in zip(cases, answers.scores.tolist(), strict=True):
        expected = scores(instances, feature_set(case))
        assert dict(zip(answers.classes, found, strict=True)) == pytest.approx(expected, abs=1e-5)


def test_a_prototype_gives_its_similarity_to_a_case(store):
    rows = random_rows(1, 40)
    store.train("m", rows, learner="bin-pro")
    expected = literal.bin_pro([(feature_set(row), row["class"]) for row in rows], feature_set(rows[0]))
    found = {each.label: each.similarity(rows[0]) for each in store.model("m").query("prototypes")}
    assert found == pytest.approx(expected)


def test_a_tie_that_widening_does_not_settle_goes_to_the_larger_class(store):
    rows = [{"a": a, "b": b, "class": label} for a, b, label in ["xxp", "xxq", "xyp", "xyq", "zzq"]]
    store.train("m", rows, learner="ib1")
    assert store.model("m").classify({"a": "x", "b": "x"}).ranking == [("q", 0.5), ("p", 0.5)]


def test_the_explanation_names_the_nearest_instance_in_the_users_terms(store):
    store.train("m", EXAMPLES / "tennis.csv", learner="ib1-ig")
    answer = store.model("m").classify({"sky": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"})
    assert answer.explain().lines == ["at 0.02922: #2 is no, the same but for temperature"]  # Quinlan's gain of 0.029
    assert "hot" not in str(answer.explain().as_dict())
    assert answer.explain(content=True).lines == ["at 0.02922: #2 is no, the same but for temperature (hot)"]
    assert answer.explain(why="yes").lines[:3] == [
        "yes has 0 of the 1 nearest instance.",
        "at 0.02922: #2 is no, the same but for temperature",
        "at 0.1811: #11 is yes, the same but for temperature, humidity",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "params", "correct"),
    [
        ("ib1", {}, [821, 2533, 501, 616]),
        ("ib1-ig", {}, [918, 2420, 577, 616]),
        ("ib1", {"metric": "mvdm", "weighting": "gr", "k": 5, "voting": "inverse"}, [916, 2544, 611, 616]),
    ],
)
def test_accuracy_is_within_half_a_point_of_timbl(store, learner, params, correct):
    for table, theirs in zip(["dimin", "nursery", "splice", "kr-vs-kp"], correct, strict=True):
        store.train(table, data_file(f"tables/{table}.train.csv"), learner=learner, params=params)
        result = store.model(table).evaluate(data_file(f"tables/{table}.test.csv"))
        assert result.accuracy == pytest.approx(theirs / result.rows, abs=0.005), table


def test_teaching_does_not_build_the_token_features(store, monkeypatch):
    # Enough rows that one more does not call for a new calibration.
    rows = [
        {"text": f"{word} number{number % 20}", "class": word[0]} for word in WORDS for number in range(SMALL_MODEL)
    ]
    store.train("m", rows, text=["text"], learner="bin-cat")
    built, build = [], Features.__init__

    def spy(self, *arguments):
        build(self, *arguments)
        built.append(self.token_count)

    monkeypatch.setattr(Features, "__init__", spy)
    store.learn("m", [WORDS[1]], label=WORDS[0][0])
    assert not any(built)
    assert store.model("m").classify(WORDS[1]).label == WORDS[0][0]
    assert any(built)
