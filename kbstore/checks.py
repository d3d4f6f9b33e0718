"""The checks that every learner must pass. Run them on one of your own with `check_learner("its-name")`."""

import json
import math
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .learners.answering.answers import Answer
from .learners.columns.date_parts import MONTH_NAMES, WEEKDAYS, part_name
from .learners.conditions import Condition
from .learners.explanation import Explanation
from .learners.support.object_graph import reachable
from .learners.training.registry import learner_named
from .store import Store, open

Record = dict[str, Any]
Check = Callable[[Path, str], None]
CHECKS: list[Check] = []


def check_learner(learner: str) -> None:
    """Run every check on the registered learner of this name.

    Raises `AssertionError` at the first promise that it breaks, and `UsageError` if there is no such learner.
    """
    for check in CHECKS:
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder) / "kb.fs", learner)


def _check(check: Check) -> Check:
    CHECKS.append(check)
    return check


def _require(condition: object, promise: str) -> None:
    """Raise `AssertionError` unless a promise is kept. Unlike `assert`, this also runs under `python -O`."""
    if not condition:
        raise AssertionError(f"A learner must {promise}.")


def examples(count: int, seed: int) -> list[Record]:
    """Return rows with nominal, numeric and text columns, missing values and a little noise."""
    rng = random.Random(seed)
    topics = {"red": ["apple", "cherry", "brick"], "green": ["grass", "lime", "frog"], "blue": ["sky", "sea", "jeans"]}
    rows = []
    for _ in range(count):
        number, label = rng.choice(list(enumerate(topics)))
        row = {
            "shape": "abc"[number] if rng.random() < 0.8 else rng.choice("abcd"),
            "side": rng.choice(["left", "right", ""]),
            "size": round(rng.gauss(10 * number, 4), 1) if rng.random() < 0.9 else "",
            "text": " ".join([rng.choice(topics[label]), rng.choice(["big", "old", "wet"])]),
        }
        rows.append(row | {"class": label if rng.random() < 0.97 else "red"})
    return rows


def loans(count: int, seed: int) -> list[Record]:
    """Return rows that are hard to explain correctly: long fractions, a skewed amount, dates and missing values."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        ratio, income, days = round(rng.random(), 9), round(rng.lognormvariate(10, 1), 2), rng.randrange(400)
        home, use = rng.choice(["own", "rent", "share"]), rng.choice(["car", "boat", "roof", "lamp"])
        risks = [0.3 < ratio < 0.7, income < 15_000, days > 250, home == "rent", use == "boat", rng.random() < 0.1]
        row = {
            "ratio": ratio,
            "income": income,
            "home": home,
            "opened": str(datetime(2021, 1, 1) + timedelta(days=days, minutes=rng.randrange(24 * 60))),
        }
        row = {name: "" if rng.random() < 0.08 else cell for name, cell in row.items()}
        label = ["safe", "safe", "watch", "risky"][min(sum(risks), 3)]
        rows.append(row | {"text": f"{rng.choice(['big', 'old', 'red'])} {use}", "class": label})
    return rows


TRAIN, TEST = examples(70, seed=1), examples(30, seed=2)
LOANS = loans(90, seed=3)
APPLICANTS = [
    *LOANS[:5],
    *loans(10, seed=4),
    {"ratio": 0, "income": 1, "home": "tent", "opened": "2020-01-01", "text": "old car"},
    {"ratio": "inf", "income": 10**9, "home": "", "opened": "2030-06-30", "text": "boat"},
    {"ratio": "", "income": "", "home": "own", "opened": "", "text": "red lamp"},
]


def holds(statement: Condition, row: Record) -> bool:
    """Return whether a statement is true of a row of `loans`, without the help of any model."""
    cell = _cells(row).get(statement.column)
    return cell is not None and statement.passes(cell)


def _cells(row: Record) -> dict[str, str | float]:
    """Return a row's cells as statements speak of them: numbers, dates as seconds, and the parts of a date."""
    cells: dict[str, str | float] = {"home": row["home"], "text": row["text"]}
    cells |= {name: "" if row[name] == "" else float(row[name]) for name in ("ratio", "income")}
    names = ["opened", *(part_name("opened", part) for part in ("weekday", "month", "hour"))]
    if not row["opened"]:
        return cells | dict.fromkeys(names, "")
    moment = datetime.fromisoformat(row["opened"]).replace(tzinfo=UTC)
    values: list[str | float] = [
        moment.timestamp(),
        WEEKDAYS[moment.weekday()],
        MONTH_NAMES[moment.month - 1],
        float(moment.hour),
    ]
    return cells | dict(zip(names, values, strict=True))


def _trained(path: Path, learner: str, rows: list[Record] = TRAIN, name: str = "m") -> Store:
    store = open(path, create=True)
    store.train(name, rows, learner=learner, label="class")
    return store


def _require_same(these: Iterable[Answer], those: Iterable[Answer], promise: str) -> None:
    for this, that in zip(these, those, strict=True):
        other_confidences = dict(that.ranking)
        close = all(abs(other_confidences[label] - confidence) < 1e-4 for label, confidence in this.ranking)
        _require(this.label == that.label and close, f"{promise}, but it gave {this.ranking} and {that.ranking}")


def _explanations(path: Path, learner: str) -> Iterator[tuple[Record, Explanation]]:
    """Yield each applicant's explanation for each class, with and without the content of instances."""
    model = _trained(path, learner, LOANS).model("m")
    for row, answer in zip(APPLICANTS, model.classify_many(APPLICANTS), strict=True):
        for label, _ in answer.ranking:
            yield row, answer.explain(why=label)
        yield row, answer.explain(content=True)


@_check
def learns_a_simple_concept(path: Path, learner: str) -> None:
    accuracy = _trained(path, learner).model("m").evaluate(TEST).accuracy
    _require(accuracy >= 0.7, f"get 70% of an easy task right, but it got {accuracy:.0%}")


@_check
def ranks_every_class_with_confidences_that_sum_to_one(path: Path, learner: str) -> None:
    for answer in _trained(path, learner).model("m").classify_many([*TEST, {"shape": "new"}, {"side": ""}]):
        confidences = [confidence for _, confidence in answer.ranking]
        valid = len(confidences) == 3 and min(confidences) >= 0 and math.isclose(sum(confidences), 1, abs_tol=1e-5)
        _require(valid, f"give each class a confidence, and 1 in all, but it gave {answer.ranking}")
        _require(confidences == sorted(confidences, reverse=True), f"rank by confidence, but it gave {answer.ranking}")


@_check
def answers_the_same_after_reopening(path: Path, learner: str) -> None:
    trained = _trained(path, learner).model("m").classify_many(TEST)
    _require(trained == open(path).model("m").classify_many(TEST), "answer the same after its store is reopened")


@_check
def answers_the_same_alone_or_in_a_batch(path: Path, learner: str) -> None:
    model = _trained(path, learner).model("m")
    _require_same(map(model.classify, TEST), model.classify_many(TEST), "answer the same alone and in a batch")
    _require(not model.classify_many([]), "give no answers to no cases")


@_check
def ignores_the_order_of_rows_and_columns(path: Path, learner: str) -> None:
    shuffled = [dict(reversed(row.items())) for row in random.Random(3).sample(TRAIN, len(TRAIN))]
    plain = _trained(path, learner).model("m").classify_many(TEST)
    mixed = _trained(path, learner, shuffled, "n").model("n").classify_many(TEST)
    _require_same(plain, mixed, "ignore the order of rows and columns")


@_check
def copes_with_one_class_one_row_and_contradictions(path: Path, learner: str) -> None:
    one_class = [row | {"class": "only"} for row in TRAIN[:9]]
    for name, rows in {"class": one_class, "row": one_class[:1]}.items():
        answer = _trained(path, learner, rows, name).model(name).classify(TRAIN[0])
        _require((answer.label, answer.confidence) == ("only", 1), f"be sure of its only class, but it gave {answer}")
    contradictory = [{"a": "x", "b": "", "class": label} for label in "qpq"]
    answer = _trained(path, learner, contradictory).model("m").classify({"a": "x"})
    _require(answer.label == "q", f"follow the majority of rows that contradict each other, but it gave {answer}")


@_check
def explains_and_shows_itself(path: Path, learner: str) -> None:
    _trained(path, learner)
    model = open(path).model("m")
    shown: list[object] = [model.show().as_dict()]
    for row in [*TEST[:5], {"shape": "new", "size": 3}]:
        explanation = model.explain(row)
        _require(explanation.summary, "give each explanation a summary")
        shown.append(explanation.as_dict())
    for kind in ("instances", *learner_named(learner).part_kinds()):
        parts = [(part.as_dict(), str(part), *part.mentions()) for part in model.query(kind)]
        _require(parts, f"have the {kind} that it declares")
        shown += parts
    try:
        json.dumps(shown, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise AssertionError(f"A learner must give its facts and parts as JSON values: {error}.") from error


@_check
def gives_reasons_that_are_true_and_add_up(path: Path, learner: str) -> None:
    """Free text is not judged: only an explanation's `statements`, and its `contributions` if it has them."""
    for row, explanation in _explanations(path, learner):
        for statement in explanation.statements:
            _require(holds(statement, row), f"state nothing false, but it stated {statement} of {row}")
        facts = explanation.facts
        if "contributions" in facts:
            total = facts.get("base", math.nan) + sum(facts["contributions"].values())
            adds_up = math.isclose(total, facts.get("score", math.nan), rel_tol=1e-5, abs_tol=1e-5)
            _require(adds_up, f"give a base and contributions that add up to the score, but it gave {facts}")


@_check
def passes_its_own_validation(path: Path, learner: str) -> None:
    _trained(path, learner).learn("m", [TRAIN[0] | {"class": "green"}])
    for version in ("m@1", "m@2"):
        for stored in reachable(open(path).model(version).classifier.learner):
            try:
                stored.validate()
            except ValueError as error:
                raise AssertionError(f"A learner must accept its own {type(stored).__name__}, but {error}.") from error


@_check
def learns_and_forgets_as_a_fresh_training_would(path: Path, learner: str) -> None:
    extra = [TRAIN[0] | {"class": "green"}, {"shape": "e", "size": 99, "text": "ripe lemon", "class": "yellow"}]
    fresh = _trained(path, learner, [*TRAIN[:5], *TRAIN[6:], *extra], "fresh").model("fresh").classify_many(TEST)
    _trained(path, learner).learn("m", extra)
    store = open(path)
    store.forget("m", 6)
    taught = store.model("m").classify_many(TEST)
    _require_same(taught, open(path).model("m").classify_many(TEST), "answer the same after a lesson is reopened")
    _require(taught.labels == fresh.labels, "give a fresh training's labels after learning and forgetting")
