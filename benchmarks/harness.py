"""Timing, and the row that a suite reports."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

DATA = Path(os.environ.get("KB_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()
KB = str(Path(sys.executable).with_name("kb"))
TABLES = ["car", "nursery", "kr-vs-kp", "splice", "soybean", "vote", "dimin", "adult", "letter", "connect-4"]


@dataclass(frozen=True)
class Row:
    """One figure. A ratio above 1 is in kb's favour; for percentages it is the difference in points.

    `unit` is `%`, a rate that ends in `/s`, or else something of which less is better.
    `goal` is the least ratio or difference wanted; with no peer, it is the bound on kb's own figure.
    """

    work: str
    unit: str
    kb: float
    peer: str = ""
    theirs: float | None = None
    goal: float | None = None

    def __str__(self) -> str:
        more_is_better = self.unit == "%" or self.unit.endswith("/s")
        if self.theirs is None:
            edge, ratio, wanted = self.kb, "", self._figure(self.goal)
        elif self.unit == "%":
            edge = self.kb - self.theirs
            ratio, wanted = f"{edge:+.1f}", f"{self.goal or 0:+g}"
        else:
            edge = self.kb / self.theirs if more_is_better else self.theirs / self.kb
            ratio, wanted = f"{edge:,.{2 if edge < 3 else 1 if edge < 30 else 0}f}×", f"{self.goal or 0:g}×"
        verdict = ""
        if self.goal is not None:
            met = edge >= self.goal if more_is_better or self.theirs is not None else edge <= self.goal
            verdict = f"{wanted} {'met' if met else '**missed**'}"
        cells = self.work, self._figure(self.kb), self.peer, self._figure(self.theirs), ratio, verdict
        return f"| {' | '.join(cells)} |"

    def _figure(self, value: float | None) -> str:
        if value is None:
            return ""
        if self.unit == "%":
            return f"{value:.1f}%"
        unit = self.unit
        if unit == "s" and value < 1:
            value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
        return (f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}").strip()


def data_file(name: str) -> Path:
    """A public data file, such as `tables/adult.train`, whether or not it is gzipped."""
    return next(DATA.glob(f"{name}.csv*"))


def seconds(work: Callable[[], object], repeat: int = 3) -> float:
    """The best time of several calls, so that the first may warm caches."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    processor_seconds: float


def process(*command: object, repeat: int = 1) -> Finished:
    """Run a command; the wall time, peak memory, output and processor time of its quickest run."""
    runs = []
    for _ in range(repeat):
        with tempfile.NamedTemporaryFile("r") as usage:
            # GNU time starts the command, because a child of this process would count this process's memory.
            timed = ["time", "--format=%M %U %S", f"--output={usage.name}", *map(str, command)]
            start = time.perf_counter()
            done = subprocess.run(timed, capture_output=True, text=True, check=False)
            elapsed = time.perf_counter() - start
            if done.returncode:
                raise RuntimeError(f"{command} failed: {done.stderr}")
            kilobytes, user, system = map(float, usage.read().split())
            runs.append(Finished(elapsed, kilobytes / 1024, done.stdout + done.stderr, user + system))
    return min(runs)


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Give kb as many threads as the peer has."""
    with patch.dict(os.environ, KB_THREADS=str(count)):
        yield
