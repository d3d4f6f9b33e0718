"""How often the gate refuses a candidate that is three points worse, and one that is as good, on 2,000 rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kbstore

from ..harness import Row, data_file

DATA_SETS = ("business/bank_marketing", "business/hotel_reservations", "business/telco_churn", "intents/banking77")
RUNS, TEST_ROWS, WORSE_BY = 200, 2000, 0.03


def run(folder: Path, names: tuple[str, ...] = DATA_SETS, runs: int = RUNS) -> Iterator[Row]:
    """The two versions are trained on separate thirds of the data, and the last third is the population of test rows.

    Rows that only one of them gets right are drawn more or less often, so that the true difference is known exactly.
    """
    with kbstore.open(folder / "release.fs", create=True) as store:
        for name in names:
            data = pd.concat([pd.read_csv(data_file(f"{name}.{part}")) for part in ("train", "test")])
            data = data.drop_duplicates(data.columns.drop("class")).sample(frac=1, random_state=0)
            old, new, test = data[0::3], data[1::3], data[2::3]
            store.train(name, old)
            store.tag(name, "prod")
            store.train(name, new)
            old_right, new_right = (_right(store.model(ref), test) for ref in (f"{name}@prod", name))
            random = np.random.default_rng(0)
            for worse_by in (WORSE_BY, 0.0):
                chances = _chances(old_right, new_right, worse_by)
                samples = (_sample(test, chances, random) for _ in range(runs))
                passed = 100 * np.mean([store.release(name, "prod", on=rows, dry_run=True).passed for rows in samples])
                if worse_by:
                    yield Row(f"Runs that refuse a candidate three points worse: {name}", "%", 100 - passed, goal=90)
                else:
                    yield Row(f"Runs that release an equally good one: {name}", "%", float(passed), goal=90)


def _right(model: kbstore.Model, test: pd.DataFrame) -> np.ndarray:
    right = np.ones(len(test), bool)
    right[[mistake.row for mistake in model.evaluate(test).errors]] = False
    return right


def _chances(old_right: np.ndarray, new_right: np.ndarray, worse_by: float) -> np.ndarray:
    """Each row's chance of being drawn. The share of rows on which the versions disagree stays as it was measured."""
    lost, gained = old_right & ~new_right, new_right & ~old_right
    disagreement = max((lost | gained).mean(), worse_by)
    chances = np.full(len(lost), (1 - disagreement) / (~lost & ~gained).sum())
    chances[lost] = (disagreement + worse_by) / 2 / lost.sum()
    chances[gained] = (disagreement - worse_by) / 2 / gained.sum()
    return chances


def _sample(test: pd.DataFrame, chances: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """Draw with replacement. A row that is drawn again stands for another case, so it must not look like a copy."""
    rows = test.iloc[random.choice(len(test), TEST_ROWS, p=chances)].reset_index(drop=True)
    repeat = rows.groupby(list(rows.columns), dropna=False).cumcount()
    if "text" in rows:
        return rows.assign(text=rows["text"] + repeat.map(lambda count: f" zq{count}" if count else ""))
    column = rows.drop(columns="class").select_dtypes("number").nunique().idxmax()
    return rows.assign(**{column: rows[column] + 1e-7 * repeat})
