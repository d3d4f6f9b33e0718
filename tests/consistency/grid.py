"""The versions that the consistency suite covers: every learner, under each setting, on one small table.

To cover a new setting, add a step to `SETTINGS`. To hold a new statement against the answers, write a test that takes
the fixture `version`.
"""

import csv
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from made_tables import drawn, records

import kbstore

COSTS = {"yes": 5}
RULES = [
    {"when": {"home": "rent", "income": {"at_least": 85}}, "then": "refer"},
    {"when": {"late": {"above": 3}}, "then": "yes"},
]


def loans(count, seed):
    """Return rows with a fraction, a whole number and a nominal value. About a third default."""
    chance = np.random.default_rng(seed)
    income, late = chance.uniform(0, 100, count).round(1), chance.integers(0, 5, count)
    home = chance.choice(["own", "rent", "family"], count)
    log_odds = (25 - income) / 12 + 0.7 * late - 1.5 * (home == "own")
    return records({"income": income, "late": late, "home": home, "default": drawn(log_odds, chance)})


def inputs(row):
    return {name: cell for name, cell in row.items() if name != "default"}


TRAINING, NEW_ROWS = loans(200, seed=1), loans(60, seed=2)
CASES = list(map(inputs, NEW_ROWS))
LESSONS = [row | {"default": "no" if row["default"] == "yes" else "yes"} for row in NEW_ROWS[:3]]
"""They contradict the data, so an answer shows whether a lesson decided it."""


def promise_the_most(store, name, **options):
    """Promise the highest precision that is granted, so that the learner has to abstain."""
    for precision in (0.9, 0.85, 0.8, 0.7, 0.6):
        with suppress(kbstore.InputError):
            return store.policy(name, precision=precision, **options)
    return store.policy(name, precision=0.4, **options)


def teach_with_no_policy(store, name):
    store.policy(name, unset=["rules"])
    return store.learn(name, LESSONS)


SETTINGS = {
    "plain": lambda store, name: store.train(name, TRAINING, label="default", learner=name, numeric=["late"]),
    "costs": lambda store, name: store.policy(name, cost=COSTS),
    "precision": lambda store, name: promise_the_most(store, name, unset=["cost"]),
    "rules": lambda store, name: store.policy(name, rules=RULES, unset=["precision"]),
    "lessons": teach_with_no_policy,
    "everything": lambda store, name: promise_the_most(store, name, cost=COSTS, rules=RULES),
}
"""Each step makes the next version of the model that is named after its learner."""


@dataclass
class Version:
    store: kbstore.Store
    location: Path
    ref: str
    learner: str
    setting: str

    @cached_property
    def model(self):
        return self.store.model(self.ref)

    @cached_property
    def answers(self):
        """What the Python API says of `CASES`. Every statement is held against these."""
        return self.model.classify_many(CASES)

    @property
    def costs(self):
        return COSTS if self.setting in ("costs", "everything") else {}


class Grid:
    """Makes a learner's versions when the first of them is asked for."""

    def __init__(self, store, location):
        self.store, self.location, self._versions = store, location, {}

    def version(self, learner, setting):
        if (learner, setting) not in self._versions:
            for name, step in SETTINGS.items():
                ref = step(self.store, learner).model
                self._versions[learner, name] = Version(self.store, self.location, ref, learner, name)
        return self._versions[learner, setting]


def mean_cost(labels, rows, costs):
    missed = [row["default"] for row, label in zip(rows, labels, strict=True) if label != row["default"]]
    return sum(costs.get(label, 1) for label in missed) / len(rows)


def write_csv(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
