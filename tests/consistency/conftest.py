import pytest
from consistency.grid import SETTINGS, Grid
from support import slow_except

import kbstore
from kbstore.learners.training.registry import LEARNERS


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    location = tmp_path_factory.mktemp("consistency") / "kb.fs"
    with kbstore.open(location, create=True) as store:
        yield Grid(store, location)


@pytest.fixture(params=list(LEARNERS))
def learner(request):
    return request.param


@pytest.fixture(params=slow_except(SETTINGS, "plain", "everything"))
def setting(request):
    return request.param


@pytest.fixture
def version(grid, learner, setting):
    """Each version of the grid in turn. Tests share them, so none may change the store."""
    return grid.version(learner, setting)
