"""Erasing many phrases at once, and what the bans then add to a lesson and to a training."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import kbstore
from kbstore.readers import read

from ..harness import Row, data_file, seconds

ROWS, PHRASES = 12_000, 1_000


def run(folder: Path) -> Iterator[Row]:
    """Each text is signed by a customer of its own, and every twelfth customer is erased."""
    rows = pd.read_csv(data_file("intents/clinc150.train")).sample(ROWS, random_state=0)
    names = [f"customer{number}@example.org" for number in range(ROWS)]
    rows["text"] = [f"{text}, says {name}" for text, name in zip(rows["text"], names, strict=True)]
    for learner in "bin-cat", "svm-pro":
        with kbstore.open(folder / f"{learner}.fs", create=True) as store:
            store.train("m", rows, learner=learner)
            start = time.perf_counter()
            erased = store.erase(names[:: ROWS // PHRASES])
            elapsed = time.perf_counter() - start
            assert len(erased.found) == PHRASES
            yield Row(f"Erase {PHRASES:,} phrases from {ROWS:,} texts of `{learner}`", "s", elapsed, goal=5)
            bans, schema = store.bans_for("m"), store.model("m").classifier.schema
    for count, goal in (1, 0.002), (ROWS, 1):
        table = read(rows[:count], schema)
        elapsed = seconds(lambda table=table: bans.among_cases(schema, table))
        yield Row(f"Test {count:,} of those texts against the {PHRASES:,} bans", "s", elapsed, goal=goal)
