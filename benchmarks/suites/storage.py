"""A store with 10,000 versions beside one with ten, and the memory and open files of a process that follows it."""

import gc
import mmap
import multiprocessing
import random
import statistics
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import kbstore

from ..harness import KB, Row, process, seconds

VERSIONS, CHANGES, CALLS = 10_000, 1_000, 100_000
Record = dict[str, Any]


def run(folder: Path) -> Iterator[Row]:
    dice = random.Random(0)  # Narrow, random rows: the less the learner has to do, the more the storage shows.
    records = [
        {name: dice.choice("abcdefghijklmnop") for name in ("u", "v", "w", "x", "y", "class")} for _ in range(22_000)
    ]
    first, lessons, later = records[:5000], records[5000 : 4999 + VERSIONS], records[20_000:]
    many, few = paths = folder / "many.fs", folder / "few.fs"
    _fill(many, first, lessons, 1)
    _fill(few, first, lessons, len(lessons) // 9)
    stores = {path: kbstore.open(path) for path in paths}
    models = {path: store.model("m") for path, store in stores.items()}
    work: dict[str, Callable[[Path, int], object]] = {
        "Open it and find the current version": lambda path, _: kbstore.open(path).info("m"),
        "Open it and load the model": lambda path, _: kbstore.open(path).model("m"),
        "Classify one row": lambda path, n: models[path].classify(later[n]).label,
        "Teach one row": lambda path, n: stores[path].learn("m", [later[n]]),
    }
    for name, call in work.items():
        times: dict[Path, list[float]] = {many: [], few: []}
        for n in range(101):
            for path in paths:  # In alternation, so that both meet the same noise.
                start = time.perf_counter()
                call(path, n)
                times[path].append(time.perf_counter() - start)
        ours, theirs = map(statistics.median, times.values())
        yield Row(f"{name}, with {VERSIONS:,} versions", "s", ours, "Ten versions, same instances", theirs, 0.5)
    ours, theirs = (process(KB, "list", "--store", path, repeat=3).seconds for path in paths)
    yield Row(f"`kb list`, with {VERSIONS:,} versions", "s", ours, "Ten versions", theirs, 0.5)
    yield Row("Check them all", "s", seconds(stores[many].check, 1))
    yield Row("Pack, keeping them all", "s", seconds(stores[many].pack, 1))
    yield from _flatness(folder / "live.fs", first[:1000], later)


def _fill(path: Path, first: list[Record], lessons: list[Record], step: int) -> None:
    store = kbstore.open(path, create=True)
    store.train("m", first, learner="ib1-ig")
    for start in range(0, len(lessons), step):
        store.learn("m", lessons[start : start + step])


def _flatness(path: Path, first: list[Record], lessons: list[Record]) -> Iterator[Row]:
    """Both processes are measured after 200 changes, when their caches are warm, and again 1,000 changes later."""
    store = kbstore.open(path, create=True)
    store.train("m", first, learner="ib1-ig")
    ours, theirs = multiprocessing.Pipe()
    follower = multiprocessing.get_context("spawn").Process(target=_follow, args=(path, theirs))
    follower.start()
    held = []
    for number, lesson in enumerate(lessons[: 200 + CHANGES], 1):
        change = store.learn("m", [lesson])
        ours.send(lesson)
        assert ours.recv() == change.model
        if number in (200, 200 + CHANGES):
            gc.collect()
            held.append([_held(Path("/proc", each)) for each in (str(follower.pid), "self")])
    ours.send(None)
    follower.join()
    spans = f"{CALLS:,} calls and {CHANGES:,} version changes", f"teaching {CHANGES:,} times"
    for span, before, after in zip(spans, *held, strict=True):
        yield Row(f"Growth of memory over {span}", "MB", (after[0] - before[0]) / 1e6, goal=5)
        yield Row(f"Growth of open files over {span}", "", after[1] - before[1], goal=0)


def _held(entry: Path) -> tuple[int, int]:
    """A process's resident bytes and open files."""
    return int((entry / "statm").read_text().split()[1]) * mmap.PAGESIZE, len(list((entry / "fd").iterdir()))


def _follow(path: Path, pipe: Connection) -> None:
    model = kbstore.open(path).model("m")
    while case := pipe.recv():
        answers = {model.classify(case).model for _ in range(CALLS // CHANGES)}
        pipe.send(*answers)
