"""The checks that every learner must pass. Run them on one of your own with `check_learner("its-name")`."""

import json
import random
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .learners.answering.answers import Answer
from .learners.training.registry import learner_named
from .store import Store, open

Records = list[dict[str, Any]]
Check = Callable[[Path, str], None]
CHECKS: list[Check] = []


def check_learner(learner: str) -> None:
    """Raise `AssertionError` at the first promise that the registered learner breaks."""
    for check in CHECKS:
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder) / "kb.fs", learner)


def _check(check: Check) -> Check:
    CHECKS.append(check)
    return check


def examples(count: int, seed: int) -> Records:
    """Rows with nominal, numeric and text columns, missing values and a little noise."""
    chance = random.Random(seed)
    topics = {"red": ["apple", "cherry", "brick"], "green": ["grass", "lime", "frog"], "blue": ["sky", "sea", "jeans"]}
    rows = []
    for _ in range(count):
        number, label = chance.choice(list(enumerate(topics)))
        row = {
            "shape": "abc"[number] if chance.random() < 0.8 else chance.choice("abcd"),
            "side": chance.choice(["left", "right", ""]),
            "size": round(chance.gauss(10 * number, 4), 1) if chance.random() < 0.9 else "",
            "text": " ".join([chance.choice(topics[label]), chance.choice(["big", "old", "wet"])]),
        }
        rows.append(row | {"class": label if chance.random() < 0.97 else "red"})
    return rows


TRAIN, TEST = examples(70, seed=1), examples(30, seed=2)


def _trained(path: Path, learner: str, rows: Records = TRAIN, name: str = "m") -> Store:
    store = open(path, create=True)
    store.train(name, rows, learner=learner, label="class")
    return store


def _assert_same(these: Iterable[Answer], those: Iterable[Answer]) -> None:
    for this, that in zip(these, those, strict=True):
        assert this.label == that.label, (this.ranking, that.ranking)
        theirs = dict(that.ranking)
        assert all(abs(theirs[label] - confidence) < 1e-4 for label, confidence in this.ranking), (this.ranking, theirs)


@_check
def learns_a_simple_concept(path: Path, learner: str) -> None:
    assert _trained(path, learner).model("m").evaluate(TEST).accuracy >= 0.7


@_check
def ranks_every_class_with_confidences_that_sum_to_one(path: Path, learner: str) -> None:
    for answer in _trained(path, learner).model("m").classify_many([*TEST, {"shape": "new"}, {"side": ""}]):
        confidences = [confidence for _, confidence in answer.ranking]
        assert len(confidences) == 3
        assert min(confidences) >= 0
        assert np.isclose(sum(confidences), 1)
        assert confidences == sorted(confidences, reverse=True)


@_check
def answers_the_same_after_reopening(path: Path, learner: str) -> None:
    assert _trained(path, learner).model("m").classify_many(TEST) == open(path).model("m").classify_many(TEST)


@_check
def answers_the_same_alone_or_in_a_batch(path: Path, learner: str) -> None:
    model = _trained(path, learner).model("m")
    _assert_same(map(model.classify, TEST), model.classify_many(TEST))
    assert not model.classify_many([])


@_check
def ignores_the_order_of_rows_and_columns(path: Path, learner: str) -> None:
    shuffled = [dict(reversed(row.items())) for row in random.Random(3).sample(TRAIN, len(TRAIN))]
    plain = _trained(path, learner).model("m")
    _assert_same(_trained(path, learner, shuffled, "n").model("n").classify_many(TEST), plain.classify_many(TEST))


@_check
def copes_with_one_class_one_row_and_contradictions(path: Path, learner: str) -> None:
    one_class = [row | {"class": "only"} for row in TRAIN[:9]]
    for name, rows in {"class": one_class, "row": one_class[:1]}.items():
        answer = _trained(path, learner, rows, name).model(name).classify(TRAIN[0])
        assert (answer.label, answer.confidence) == ("only", 1)
    clash = [{"a": "x", "b": "", "class": label} for label in "qpq"]
    assert _trained(path, learner, clash).model("m").classify({"a": "x"}).label == "q"


@_check
def explains_and_shows_itself(path: Path, learner: str) -> None:
    _trained(path, learner)
    model = open(path).model("m")
    for row in [*TEST[:5], {"shape": "new", "size": 3}]:
        explanation = model.explain(row)
        assert explanation.summary
        json.dumps(explanation.as_dict(), allow_nan=False)
    json.dumps(model.show().as_dict(), allow_nan=False)
    for kind in filter(None, ["instances", learner_named(learner).part_kind]):
        assert json.dumps([(part.as_dict(), str(part), *part.mentions()) for part in model.query(kind)]) != "[]"


@_check
def learns_and_forgets_as_a_fresh_training_would(path: Path, learner: str) -> None:
    extra = [TRAIN[0] | {"class": "green"}, {"shape": "e", "size": 99, "text": "ripe lemon", "class": "yellow"}]
    _trained(path, learner, [*TRAIN[:5], *TRAIN[6:], *extra], "fresh")
    _trained(path, learner).learn("m", extra)
    store = open(path)
    store.forget("m", 6)
    assert store.model("m").classify_many(extra).labels == ["green", "yellow"]
    _assert_same(open(path).model("m").classify_many(TEST), store.model("m").classify_many(TEST))
    labels = [store.model(name).classify_many(TEST).labels for name in ("m", "fresh")]
    assert labels[0] == labels[1]
