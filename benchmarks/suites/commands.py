"""Each command as a whole process, on a small and a large model; and the first use, when kernels compile."""

import os
import sys
from collections.abc import Iterator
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
    for what, data in {"text": small, "a table, with `auto`": data_file("tables/car.train")}.items():
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / f"cache-{len(what)}")):
            first = process(KB, "train", "m", data, "--store", folder / f"first-{len(what)}.fs")
        yield Row(f"The first `kb train` on a machine: {what}", "s", first.seconds)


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
