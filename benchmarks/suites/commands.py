"""Each command as a whole process, on a small and a large model; and the first use, when kernels compile."""

import gzip
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from ..harness import KB, Row, data_file, process

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(folder: Path) -> Iterator[Row]:
    yield Row(
        "Python importing numpy and ZODB alone",
        "s",
        process(sys.executable, "-c", "import numpy, ZODB", repeat=3).seconds,
    )
    yield Row("`kb --help`", "s", process(KB, "--help", repeat=3).seconds)
    small = EXAMPLES / "intents.csv"
    yield from _commands(folder / "small.fs", "50 texts", small, small)
    yield from _commands(
        folder / "large.fs", "CLINC150", *(data_file(f"intents/clinc150.{p}") for p in ("train", "test"))
    )
    yield from _one_row(folder)
    yield from _first_minute(folder, small)


def _one_row(folder: Path) -> Iterator[Row]:
    store, train, row = folder / "rows.fs", _adult(folder, 10_000), _adult(folder, 1)
    theirs = process(sys.executable, "-c", "import sklearn.tree", repeat=3).seconds
    for learner in ("c45", "c45-rules", "scorecard"):
        process(KB, "train", learner, train, "--learner", learner, "--store", store)
        ours = process(KB, "classify", learner, "--input", row, "--store", store, repeat=3).seconds
        yield Row(f"`kb classify` of one row, `{learner}`", "s", ours, "Importing scikit-learn's trees", theirs, 2)


def _first_minute(folder: Path, texts: Path) -> Iterator[Row]:
    for number, (what, data, goal) in enumerate(
        [
            ("50 texts", texts, None),
            ("100 rows of adult", _adult(folder, 100), 3),
            ("10,000 rows of adult", _adult(folder, 10_000), 10),
        ]
    ):
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / f"cache-{number}")):
            first = process(KB, "train", "m", data, "--store", folder / f"first-{number}.fs")
        yield Row(f"`kb train` with an empty kernel cache: {what}", "s", first.seconds, goal=goal)


def _adult(folder: Path, rows: int) -> Path:
    path = folder / f"adult-{rows}.csv"
    with gzip.open(data_file("tables/adult.train")) as lines:
        path.write_bytes(b"".join(islice(lines, rows + 1)))
    return path


def _commands(store: Path, name: str, train: Path, test: Path) -> Iterator[Row]:
    export = store.with_suffix(".kb")
    for shown, arguments in {
        "train": ["m", train],
        "classify TEXT": ["m", "turn the light off"],
        "classify TEXT --explain": ["m", "turn the light off", "--explain"],
        "classify --input": ["m", "--input", test],
        "evaluate": ["m", test],
        "learn": ["m", "--as", "weather", "any sleet about"],
        "forget": ["m", "--id", 7],
        "list": [],
        "log": ["m"],
        "show": ["m"],
        "query": ["m", "instances", "--feature", "light"],
        "diff": ["m@1", "m"],
        "tag": ["m", "prod"],
        "rollback": ["m"],
        "export": ["m", export],
        "import": [export],
        "delete": ["m@1", "--yes"],
        "check": [],
        "pack": [],
    }.items():
        yield Row(f"`kb {shown}`, {name}", "s", process(KB, shown.split()[0], *arguments, "--store", store).seconds)
