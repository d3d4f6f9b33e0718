"""What every storage does alike."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from BTrees.OOBTree import OOBTree
from persistent.list import PersistentList
from stores import PROCESSES, ROWS, filled, forked, in_child, teach, train, versions, words

import kbstore
from kbstore.storages import Interrupted, storage_at
from kbstore.storages.connections import translated
from kbstore.versions.catalog import FORMAT


class Trap:
    """Unpickling this makes a folder."""

    def __reduce__(self):
        return os.mkdir, (str(Path("sprung").absolute()),)


def tamper(store, change):
    with store._db.writing() as catalog:
        change(catalog.connection.root())


def test_a_store_exists_only_from_its_first_version(location):
    with kbstore.open(location, create=True) as store:
        assert store.models() == []
        with pytest.raises(kbstore.InputError):
            train(store, rows=[])
        for call in (store.pack, store.check, lambda: teach(store, "fog"), lambda: kbstore.open(location)):
            with pytest.raises(kbstore.NotFoundError, match="no store"):
                call()
        assert not any(Path().iterdir())
        train(store)
    assert versions(location) == [1]


def test_processes_that_create_a_store_at_once_all_land(location):
    start = PROCESSES.Barrier(4)

    def create(name):
        with kbstore.open(location, create=True) as store:
            start.wait()
            return train(store, name).model

    with ExitStack() as stack:
        results = [stack.enter_context(forked(create, name)) for name in "aabc"]
        assert sorted(result() for result in results) == ["a@1", "a@2", "b@1", "c@1"]
    assert [versions(location, name) for name in "abc"] == [[1, 2], [1], [1]]
    assert {path.name for path in Path().iterdir()} <= {"kb.fs"}


@pytest.mark.posix
def test_a_model_follows_another_process_and_a_child_follows_its_parent(location):
    with filled(location) as store:
        model = store.model("m")
        assert in_child(lambda: teach(store, "fog").version) == 2
        assert model.classify({"sky": "fog"}).label == "on fog"
        store.tag("m@2", "prod", protect=True)  # So that it keeps the lesson that the rollback retracts.
        store.rollback("m")
        assert in_child(lambda: (model.info.model, store.model("m@prod").info.model)) == ("m@1", "m@2")
        in_child(store.close)
        assert teach(store, "hail").version == 3


def test_threads_that_write_at_once_all_land(location):
    with filled(location) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.tag(teach(store, f"w{n}").model, f"t{n}"), range(8)))
        assert words(store) == {"sunny", "rainy", *(f"w{n}" for n in range(8))}
        assert sorted(tag for entry in store.log("m") for tag in entry.tags) == [f"t{n}" for n in range(8)]


def test_pack_keeps_the_newest_the_tagged_and_the_current_whole(location):
    with filled(location, lessons=7) as store:
        train(store, "other")
        store.tag("m@2", "prod")
        store.rollback("m", to=4)
        doomed = store.model("m@5")
        assert store.pack().deleted == []
        packed = store.pack(keep=2)
        assert packed.deleted == ["m@1", "m@3", "m@5", "m@6"]
        assert packed.size_after < packed.size_before
        assert doomed.classify({"sky": "w3"}).label == "on w3"
        assert teach(store, "fog").version == 9
    with kbstore.open(location) as store:
        assert versions(location) == [2, 4, 7, 8, 9]
        for number in (2, 4, 7, 8):
            assert words(store, f"m@{number}") == {"sunny", "rainy", *(f"w{n}" for n in range(number - 1))}
        found = store.check()
        assert (found.ok, found.models, found.versions) == (True, 2, 6)
        with pytest.raises(kbstore.UsageError, match="1 or more"):
            store.pack(keep=0)


def test_a_class_outside_the_allow_list_is_refused_without_being_run(location):
    with filled(location, lessons=1) as store:
        tamper(store, lambda root: setattr(root["models"]["m"].versions[1].classifier, "extra", Trap()))
        tamper(store, lambda root: setattr(root["models"]["m"].versions[2], "extra", Trap()))
    with kbstore.open(location) as store:
        for call in (lambda: store.model("m@1"), lambda: store.log("m"), lambda: teach(store, "fog")):
            with pytest.raises(kbstore.StoreError, match=rf"Refused to load '{os.name}\.mkdir'"):
                call()
        assert store.check().damaged == ["m@1", "m@2"]
        store.pack()
    assert not Path("sprung").exists()
    pickle.loads(pickle.dumps(Trap()))
    assert Path("sprung").exists()


@pytest.mark.posix
def test_a_conflict_is_not_resolved_by_unpickling_the_rivals_record(postgresql, tmp_path):
    """A client that does not wait its turn gets in first. (On ZEO, it is the server that resolves conflicts.)"""
    url = postgresql.new_database()
    filled(url).close()
    mine, rival = storage_at(url), storage_at(url)
    with mine.writing() as connection:
        connection.root()["models"]["mine"] = 1
        with rival.writing() as other:
            other.root()["models"]["rival"] = Trap()
            other.transaction_manager.commit()
        with pytest.raises(Interrupted), translated(url):
            connection.transaction_manager.commit()
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("models", [OOBTree, PersistentList])
def test_a_newer_format_is_refused_naming_both_numbers(location, models):
    with filled(location) as store:
        tamper(store, lambda root: root.update(kb_format=FORMAT + 1, models=models()))
    with kbstore.open(location) as store:
        stamp = store._db.storage.stamp()
        for call in (store.models, store.pack, store.check, lambda: store.train("m", ROWS, learner="ib1", fresh=True)):
            with pytest.raises(kbstore.StoreError, match=f"format {FORMAT + 1}, and this kb reads format {FORMAT}"):
                call()
        assert store._db.storage.stamp() == stamp


@pytest.mark.slow
def test_four_writers_four_readers_and_a_packer_lose_nothing(location):
    filled(location).close()
    start, done, lessons = PROCESSES.Barrier(9), PROCESSES.Event(), int(os.environ.get("KB_TEST_LESSONS", 8))

    def writer(who):
        with kbstore.open(location) as store:
            start.wait()
            return [teach(store, f"{who}{n}").version for n in range(lessons)]

    def reader():
        with kbstore.open(location) as store:
            model, seen = store.model("m"), [1]
            start.wait()
            while not done.wait(0.01):
                info, fresh = model.info, store.model("m", follow=False)
                assert info.instances == info.version + 1
                assert len(list(fresh.query("instances"))) == fresh.info.version + 1
                seen += [info.version, fresh.info.version, store.log("m")[0].version]
            assert seen == sorted(seen)
            return model.info.version

    def packer():
        with kbstore.open(location) as store:
            start.wait()
            deleted = store.pack(keep=2).deleted
            while not done.wait(0.01):
                deleted += store.pack(keep=2).deleted
            return deleted

    with ExitStack() as stack:
        writers = [stack.enter_context(forked(writer, who)) for who in "abcd"]
        readers = [stack.enter_context(forked(reader)) for _ in range(4)]
        packed = stack.enter_context(forked(packer))
        acknowledged = sorted(number for result in writers for number in result())
        done.set()
        assert acknowledged == list(range(2, 4 * lessons + 2))
        assert [result() for result in readers] == [acknowledged[-1]] * 4
        deleted = [int(ref.partition("@")[2]) for ref in packed()]
    assert deleted + versions(location) == [1, *acknowledged]
    with kbstore.open(location) as store:
        assert words(store) == {"sunny", "rainy", *(f"{who}{n}" for who in "abcd" for n in range(lessons))}
        assert store.check().ok
