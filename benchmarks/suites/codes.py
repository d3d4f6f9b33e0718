"""Whole-number codes: what a table loses if its nominal columns are given as numbers, and what its quantities lose."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kbstore
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.kinds import CODES
from kbstore.learners.columns.profile import FEW_NUMBERS
from kbstore.learners.columns.roles import Roles
from kbstore.readers import read

from ..harness import DATA, Row, data_file

HALF_A_POINT = -0.5


def run(folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs", create=True) as store:
        yield _depots(store)
        for path in sorted([*DATA.glob("business/*.train.*"), *DATA.glob("documents/*.train.*")]):
            yield from _table(store, f"{path.parent.name}/{path.name.split('.')[0]}")


def _table(store: kbstore.Store, name: str) -> Iterator[Row]:
    train, test = (
        pd.read_csv(data_file(f"{name}.{part}"), dtype=str, keep_default_na=False) for part in ("train", "test")
    )
    inferred = infer(read(train), Roles())
    codes = [column for column, note in inferred.notes.items() if CODES in note]
    nominal = [column for column in inferred.schema.named("nominal") if train[column].nunique() > FEW_NUMBERS]
    if not nominal:
        return
    usual = _auc(store, train, test)
    if codes:
        as_numbers = _auc(store, train, test, numeric=codes)
        yield Row(f"{name}: AUC with {', '.join(codes)} as codes", "%", usual, "`--numeric`", as_numbers, HALF_A_POINT)
    random = np.random.default_rng(0)
    for column in nominal:
        values = sorted({*train[column], *test[column]} - {""})
        numbers = dict(zip(values, map(str, 100_000 + random.choice(900_000, len(values), replace=False)), strict=True))
        train[column], test[column] = train[column].map(numbers), test[column].map(numbers)
    work = f"{name}: AUC with random numbers for {', '.join(nominal)}"
    yield Row(work, "%", _auc(store, train, test), "as given", usual, HALF_A_POINT)


def _depots(store: kbstore.Store) -> Row:
    """Each depot and each carrier has a delay of its own."""
    random, rows = np.random.default_rng(0), 5000
    frame = pd.DataFrame({"kg": random.gamma(4, 3, rows).round(1)})
    log_odds = (frame["kg"] - 12) / 10
    for column, count in {"depot": 600, "carrier": 150}.items():
        which = random.integers(count, size=rows)
        frame[column] = random.choice(900_000, count, replace=False)[which]
        log_odds += random.normal(size=count)[which]
    frame["class"] = np.where(random.logistic(size=rows) < log_odds, "late", "on time")
    train, test = frame[: rows // 2], frame[rows // 2 :]
    declared = _auc(store, train, test, nominal=["depot", "carrier"])
    return Row(
        "Generated depots and carriers: AUC", "%", _auc(store, train, test), "`--nominal`", declared, HALF_A_POINT
    )


def _auc(store: kbstore.Store, train: pd.DataFrame, test: pd.DataFrame, **options: Any) -> float:
    store.train("codes", train, fresh=True, **options)
    auc = store.model("codes").evaluate(test).auc
    assert auc is not None
    return 100 * auc
