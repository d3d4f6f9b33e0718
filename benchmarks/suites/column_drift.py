"""How often ordinary traffic raises a drift alert, and how often an alert names a column that broke."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kbstore
from kbstore.answer_log import LoggedAnswer
from kbstore.answer_log.rows import logged_answers
from kbstore.monitoring.drift import RECENT, judge

from ..harness import Row, data_file

TABLES = ("business/bank_marketing", "business/hotel_reservations", "business/telco_churn")
TEXTS = "intents/banking77"
RUNS, BROKEN_RUNS = 200, 10
"""A run draws its traffic from the test file. Each fault of each column gets `BROKEN_RUNS` in each situation."""
COLUMNS, WITHIN_ANSWERS, EARLIER_ANSWERS = 5, 500, 2000


def run(folder: Path, names: tuple[str, ...] = (*TABLES, TEXTS), runs: int = RUNS) -> Iterator[Row]:
    with kbstore.open(folder / "drift.fs", create=True) as store:
        for name in names:
            test = pd.read_csv(data_file(f"{name}.test"), keep_default_na=False, na_values=[""])
            store.train(name, data_file(f"{name}.train"))
            for setting in ("no policy", "a policy"):
                if setting == "a policy":
                    store.policy(name, precision=0.9, cost={test["class"].value_counts().index[-1]: 3})
                model, random = store.model(name, follow=False), np.random.default_rng(0)
                usual = logged_answers(name, model.classify_many(test))
                quiet = np.mean([not _alerts(model, usual, random) for _ in range(runs)])
                yield Row(f"Ordinary runs with no alert: {name}, {setting}", "%", 100 * float(quiet), goal=95)
                if name != TEXTS:
                    for when, named in _named(model, test, usual, random).items():
                        work = f"Runs that name a broken column {when}: {name}, {setting}"
                        yield Row(work, "%", 100 * float(np.mean(named)), goal=95)


def _drawn(answers: list[LoggedAnswer], count: int, random: np.random.Generator) -> list[LoggedAnswer]:
    return [answers[row] for row in random.integers(len(answers), size=count)]


def _alerts(model: kbstore.Model, usual: list[LoggedAnswer], random: np.random.Generator) -> bool:
    """Whether a run alerts at 500 answers, at 1,000, or at 3,000, when there is earlier traffic to compare with."""
    traffic = _drawn(usual, EARLIER_ANSWERS + RECENT, random)
    looks = [(0, WITHIN_ANSWERS), (0, RECENT), (EARLIER_ANSWERS, len(traffic))]
    return any(judge("m", model.classifier, traffic[start:end], traffic[:start]).alert for start, end in looks)


def _named(
    model: kbstore.Model, test: pd.DataFrame, usual: list[LoggedAnswer], random: np.random.Generator
) -> dict[str, list[bool]]:
    """Break each important column in each way, and see whether it is named after 500 broken answers."""
    situations = {"from the first answer": 0, "after ordinary traffic": RECENT - WITHIN_ANSWERS}
    named: dict[str, list[bool]] = {when: [] for when in situations}
    for column in list(model.show().importance)[:COLUMNS]:
        for fault in _faults(model.classifier.schema.kinds[column], random):
            broken = logged_answers("m", model.classify_many(test.assign(**{column: fault(test[column])})))
            for when, before in list(situations.items()) * BROKEN_RUNS:
                traffic = _drawn(usual, before, random) + _drawn(broken, WITHIN_ANSWERS, random)
                named[when].append(column in judge("m", model.classifier, traffic, []).columns)
    return named


def _faults(kind: str, random: np.random.Generator) -> Iterator[Callable[[pd.Series], pd.Series]]:
    yield lambda cells: cells.where(np.zeros(len(cells), bool))
    if kind == "numeric":
        yield lambda cells: pd.to_numeric(cells, errors="coerce") * 100
    new_value = {"numeric": -999, "date": "1970-01-01"}.get(kind, "something new")
    yield lambda cells: cells.astype(object).mask(random.random(len(cells)) < 0.2, new_value)
