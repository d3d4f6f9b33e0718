import shutil

import hotel
import pytest
from planning import INTERFACE, SENTENCES, Factory
from servers import postgresql

import kbstore


@pytest.fixture(scope="session")
def server():
    with postgresql() as running:
        yield running


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A store with the models `plan` and `hotel`, beside their databases."""
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with kbstore.open(folder / "kb.fs", create=True) as store:
            assert not store.train("plan", SENTENCES, interface=INTERFACE, database=Factory().url).warnings
            assert not hotel.train(store, hotel.make_database("hotel.db")).warnings
    return folder / "kb.fs"


@pytest.fixture(scope="session")
def planning(trained):
    """Its database is shared, so nothing may be executed."""
    return kbstore.open(trained).model("plan", database=str(trained.with_name("planning.db")))


@pytest.fixture(scope="session")
def desk(trained):
    """The hotel. Its database is shared, so nothing may be executed."""
    return kbstore.open(trained).model("hotel", database=str(trained.with_name("hotel.db")))


@pytest.fixture
def own_copy(trained, monkeypatch):
    """The store and the hotel's database in the current folder, for the command line."""
    shutil.copy(trained, "kb.fs")
    monkeypatch.setenv("KB_DATABASE", hotel.make_database("hotel.db"))
