"""Whether the estimate that training prints holds on the test file, and whether copies of the rows move it.

The copies are tried on the tables of up to 10,000 rows; with `KB_BENCHMARK_ALL=1`, on all.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import kbstore

from ..harness import DATA, Row, data_file

MOST_ROWS_TO_COPY = 10_000


def run(folder: Path) -> Iterator[Row]:
    names = sorted(path.name.split(".")[0] for path in DATA.glob("business/*.train.*"))
    agreeing, moves = 0, []
    with kbstore.open(folder / "kb.fs", create=True) as store:
        for name in names:
            train, test = (_text_frame(f"business/{name}.{part}") for part in ("train", "test"))
            time = "date" if name == "occupancy" else None
            estimate = store.train(name, train, time=time).estimate
            assert estimate is not None
            result = store.model(name).evaluate(_without_repeats(test, train))
            low, high = estimate["interval"]
            agrees = low <= result.interval[1] and result.interval[0] <= high
            agreeing += agrees
            work = f"Estimate on {name}; the intervals {'overlap' if agrees else 'are apart'}"
            yield Row(work, "%", 100 * estimate["accuracy"], "the test file", 100 * result.accuracy)
            if len(train) <= MOST_ROWS_TO_COPY or os.environ.get("KB_BENCHMARK_ALL"):
                copied = store.train(f"{name}-copied", pd.concat([train] * 3, ignore_index=True), time=time).estimate
                assert copied is not None
                moves.append(100 * abs(copied["accuracy"] - estimate["accuracy"]))
    yield Row(f"Estimates of the {len(names)} that disagree with the test file", "", len(names) - agreeing, goal=2)
    yield Row(f"Largest move of {len(moves)} estimates with each row three times", "points", max(moves), goal=2)


def _text_frame(name: str) -> pd.DataFrame:
    return pd.read_csv(data_file(name), dtype=str, keep_default_na=False)


def _without_repeats(test: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """Return the test rows whose inputs no training row has."""
    tested, trained = (pd.MultiIndex.from_frame(frame.drop(columns="class")) for frame in (test, train))
    return test[~tested.isin(trained)]
