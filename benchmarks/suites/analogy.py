"""apc and wapc: accuracy on the paper's data, speed against the cubic loop, and whole training sets."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

import kbstore
from kbstore.learners.tables.table import Table

from .. import cubic
from ..harness import KB, Row, process, seconds, threads
from ..models import EVERYTHING
from ..table3 import FIXED, SETS, Records, accuracy, percent_right, records, shuffled, splits, trained

REFERENCE = {
    "apc": (95.4, 99.8, 96.3, 65.2, 84.1, 92.2, 69.4, 97.6),
    "wapc": (96.5, 99.8, 95.6, 81.3, 84.2, 94.8, 81.8, 97.6),
}
"""From a separate implementation of the same definitions, on ten other random splits."""
SPLITS = 100
"""With 35 training rows, a mean of ten splits has a standard error of about a point, which is half of the margin."""
CUBIC_ROWS = 500


def run(folder: Path) -> Iterator[Row]:
    for learner, figures in REFERENCE.items():
        for name, theirs in zip(SETS, figures, strict=True):
            work, goal = (name, -1) if name in FIXED else (f"{name}, mean of {SPLITS} splits", -2)
            yield Row(f"`{learner}` on {work}", "%", accuracy(learner, name, SPLITS), "reference", theirs, goal)
    mushrooms = shuffled(records("paper/mushroom"), 0)
    large = {
        "mushroom": (mushrooms[:6500], mushrooms[6500:], 5),
        "nursery": (records("tables/nursery.train"), records("tables/nursery.test"), 30),
    }
    if EVERYTHING:
        large["connect-4"] = records("tables/connect-4.train"), records("tables/connect-4.test")[:500], 500 * 0.1
    with threads(1):
        for learner in REFERENCE:
            yield from _against_cubic(learner, "SPECT", *splits("SPECT")[0], goal=100)
            yield from _fadana(learner)
            for name, (training, test, _) in large.items():
                tables = Table.of(training[:CUBIC_ROWS]), Table.of(test[:2])
                yield from _against_cubic(learner, f"{CUBIC_ROWS} rows of {name}", *tables)
        if EVERYTHING:
            yield from _growth(*large["connect-4"][:2])
    with threads(2):
        for name, (training, test, goal) in large.items():
            yield from _whole(folder, name, training, test, goal)


def _against_cubic(name: str, work: str, training: Table, test: Table, goal: float | None = None) -> Iterator[Row]:
    classifier = trained(name, training)
    learner, cases = classifier.learner, classifier.encode(test)
    ours = seconds(lambda: learner.scores(cases), repeat=10) / test.rows
    loops = [("cubic loop", cubic.by_feature, goal)] if goal else []
    loops.append(("cubic loop on packed bits", cubic.by_word, None))
    for peer, prepare, wanted in loops:
        loop = prepare(learner, cases)
        np.testing.assert_array_equal(loop(), learner.scores(cases))
        yield Row(f"`{name}`, a case against {work}", "s", ours, peer, seconds(loop, repeat=1) / test.rows, wanted)


def _fadana(name: str) -> Iterator[Row]:
    training, test = splits("SPECT")[0]
    for params in [{"search": "fadana", "bp": bp} for bp in (1, 5, 20, 100)] + [{"search": "exact"}]:
        classifier = trained(name, training, **params)
        learner = classifier.learner
        computed = fmean(learner.search.count_dissimilarities(learner.packed(classifier.encode(test))))
        settings = " ".join(f"{key}={value}" for key, value in params.items())
        yield Row(f"`{name} {settings}`, dissimilarities a SPECT case", "", computed, "every triplet", training.rows**3)


def _growth(training: Records, test: Records) -> Iterator[Row]:
    table = Table.of(test[:100])
    for share in (256, 64, 16, 4, 1):
        classifier = trained("apc", Table.of(training[: len(training) // share]))
        percent_right(classifier, table.take(slice(2)))
        spent = seconds(lambda classifier=classifier: percent_right(classifier, table), repeat=1)
        yield Row(
            f"`apc`, a case against {len(training) // share:,} rows of connect-4, one core", "s", spent / table.rows
        )


def _whole(folder: Path, name: str, training: Records, test: Records, goal: float) -> Iterator[Row]:
    """`kb evaluate` as a process, from its start to its end."""
    path = folder / "test.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([test[0], *(row.values() for row in test)])
    for learner in REFERENCE:
        with kbstore.open(folder / "kb.fs", create=True) as store:
            store.train(learner, training, learner=learner, label="class", fresh=True, force=True)
            store.model(learner).classify(test[0])
        done = process(KB, "evaluate", learner, path, "--json", "--store", folder / "kb.fs")
        result, _ = json.JSONDecoder().raw_decode(done.output)
        work = f"`{learner}`, {len(test):,} cases against {len(training):,} rows of {name}"
        yield Row(f"{work}: time", "s", done.seconds, goal=goal)
        yield Row(f"{work}: memory", "MB", done.megabytes, goal=1000)
        yield Row(f"{work}: accuracy", "%", 100 * result["accuracy"])
