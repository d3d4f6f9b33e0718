import itertools
import time

import pytest
from serving import serving
from support import EXAMPLES

import kbstore

_numbers = itertools.count(1)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Two workers with an answer log. Tests share it, each with models of its own."""
    folder = tmp_path_factory.mktemp("served")
    with kbstore.open(folder / "kb.fs", create=True) as store:
        store.train("first", EXAMPLES / "intents.csv")
        with serving(store, folder / "kb.fs", "--workers", 2, "--log", folder / "answers.db") as running:
            yield running


@pytest.fixture
def intents(server):
    """The name of a new text model on the shared server."""
    return server.store.train(f"intents{next(_numbers)}", EXAMPLES / "intents.csv").name


class Clock:
    def __init__(self):
        self._real_time, self._ahead = time.time, 0

    def time(self):
        return self._real_time() + self._ahead

    def advance(self, seconds):
        self._ahead += seconds


@pytest.fixture
def clock(monkeypatch):
    """Whatever expires reads `time.time`, which `advance` moves on. It reaches the servers of `serving_here`."""
    clock = Clock()
    monkeypatch.setattr(time, "time", clock.time)
    return clock
