"""`auto` in a new process with an empty kernel cache, as after installing from source."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ..harness import Row, data_file


def run(folder: Path) -> Iterator[Row]:
    program = "import kbstore; kbstore.open('kb.fs', create=True).train('m', 'rows.csv')"
    for table in ("letter", "nursery"):
        for rows, goal in ((100, 3), (10_000, 10)):
            place = folder / f"{table}-{rows}"
            place.mkdir()
            sample = pd.read_csv(data_file(f"tables/{table}.train")).sample(rows, random_state=0)
            sample.to_csv(place / "rows.csv", index=False)
            settings, start = os.environ | {"NUMBA_CACHE_DIR": str(place / "kernels")}, time.perf_counter()
            subprocess.run([sys.executable, "-c", program], cwd=place, env=settings, check=True)
            work = f"Start and train on {rows:,} rows of {table}, with an empty kernel cache"
            yield Row(work, "s", time.perf_counter() - start, goal=goal)
