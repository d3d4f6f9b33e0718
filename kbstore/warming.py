"""`kb warmup`: compiling every numba kernel in advance, as a container image is built."""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from .learners.parameters import declared
from .learners.support.errors import KBError, UsageError
from .learners.support.json_values import Result
from .learners.support.kernel_cache import portable_processors
from .learners.support.threads import parallel_map
from .learners.training.registry import FAMILIES, learner_named
from .store import Store, open

log = logging.getLogger("kbstore")
SMALL_ROWS, LARGE_ROWS = 60, 400
"""Rows to train on. Some learners change their method between the two."""
_NARROW_TABLES = (("shape", "side", "class"), ("text", "class"))


@dataclass(frozen=True)
class Warmed(Result):
    """The learners whose kernels `warmup` compiled, and the kind of processor that they serve, as LLVM names it."""

    learners: list[str]
    processor: str


def warmup() -> Warmed:
    """Compile the kernels of all of kb's learners into the cache, so that no later call waits for the compiler.

    The code serves a whole generation of processors, so it can be made while an image is built. Returns what was
    compiled. Raises `KBError` if compiling fails.
    """
    processor = portable_processors()[0]
    # numba fixes its processor as it is imported, and compiles one kernel at a time. So each family gets a process.
    settings = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", "KB_KERNELS": "compiled", "KB_THREADS": "1"}

    def run(call: str) -> None:
        command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.{call}"]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2] or f"a process ended with status {done.returncode}"
            raise KBError(f"Cannot compile the kernels: {reason}")

    log.info("Compiling kernels. This takes a minute or so.")
    families = [[learner.name for learner in family.LEARNERS] for family in FAMILIES]
    parallel_map(run, [f"exercise({names!r})" for names in families])
    return Warmed([name for names in families for name in names], processor)


def exercise(learners: list[str]) -> None:
    """Call every kernel of some learners: train and use each with every choice of parameter, on tables and texts."""
    from .checks import examples

    table = examples(LARGE_ROWS, seed=1)
    small_tables = [table[:SMALL_ROWS]]
    for columns in _NARROW_TABLES:
        small_tables.append([{name: row[name] for name in columns} for row in table[:SMALL_ROWS]])
    with tempfile.TemporaryDirectory() as folder, open(Path(folder) / "kb.fs", create=True) as store:
        for learner in learners:
            for params, rows in [({}, table), *product(_parameter_variants(learner), small_tables)]:
                with suppress(UsageError):  # Not every choice suits every kind of column.
                    _train_and_use(store, learner, params, rows)


def _parameter_variants(learner: str) -> Iterator[Mapping[str, object]]:
    yield {}
    for parameter in declared(learner_named(learner).Params):
        others = [not parameter.default] if isinstance(parameter.default, bool) else parameter.choices
        yield from ({parameter.name: value} for value in others if value != parameter.default)


def _train_and_use(store: Store, learner: str, params: Mapping[str, object], rows: list[dict[str, Any]]) -> None:
    store.train("m", rows[1:], learner=learner, params=params, label="class", fresh=True)
    store.learn("m", rows[:1])
    model = store.model("m")
    model.classify_many(rows[:SMALL_ROWS])
    model.classify(rows[1]).explain()
    model.show()
    first, second, *_ = model.query("instances")
    first.distance(second)
