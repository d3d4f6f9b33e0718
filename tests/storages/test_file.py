"""The file store: its side files, permissions, links and locks."""

import gc
import os
import pickle
import shutil
import signal
import stat
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest
import ZODB
from stores import PROCESSES, filled, forked, in_child, teach, train, versions, words
from support import KB
from ZODB.scripts import fstest

import kbstore
from kbstore.storages.guard import sealed

STORE, INDEX, NOBODY = Path("kb.fs"), Path("kb.fs.index"), 65534


@pytest.fixture
def indexed(monkeypatch):
    """A store with an index, which a real one gets only after hundreds of records."""
    monkeypatch.setattr("kbstore.storages.index.MAX_RECENT_RECORDS", 10)
    store = filled(STORE, lessons=5)
    assert INDEX.exists()
    return store


def files(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("content", [b"", b"sky,class\nsunny,play\n", b"FS", b"FS30 is a model of car,yes\n" * 9])
def test_a_file_that_is_not_a_store_is_refused_untouched(content, kb):
    STORE.write_bytes(content)
    with pytest.raises(kbstore.StoreError, match=r"kb\.fs"):
        filled(STORE)
    for command in ("list", "pack", "check"):
        kb(command, status=1)
    assert files() == {"kb.fs": content}


@pytest.mark.posix
def test_a_folder_a_pipe_and_a_missing_folder_are_refused():
    os.mkfifo("pipe")
    for location, message in {".": "a folder", "pipe": "not a kb store", "absent/kb.fs": "no folder"}.items():
        with pytest.raises(kbstore.StoreError, match=message):
            filled(location)


def test_another_applications_database_is_refused_untouched():
    database = ZODB.DB(str(STORE))
    with database.transaction() as connection:
        connection.root.started = time.gmtime(0)
    database.close()
    before = STORE.read_bytes()
    for call in (lambda: filled(STORE), lambda: kbstore.open(STORE).pack()):
        with pytest.raises(kbstore.StoreError, match="another application"):
            call()
    assert STORE.read_bytes() == before


def test_zodbs_own_tools_read_and_write_the_file(indexed, caplog):
    for number in (7, 8):
        fstest.check(str(STORE))
        database = ZODB.DB(str(STORE))
        with database.transaction() as connection:
            version = connection.root.models["m"].versions[6]
            assert version.instances == 7
            version.message = f"before {number}"
        database.close()
        assert teach(indexed, f"x{number}").version == number
        assert kbstore.open(STORE).info("m@6").message == f"before {number}"
        indexed.pack(keep=3)
    assert indexed.check().ok
    assert not [record for record in caplog.records if record.exc_info]


@pytest.mark.posix
def test_a_store_that_is_mounted_as_one_file_is_not_packed_and_loses_no_version(indexed):
    Path("mounted.fs").touch()
    script = f"mount --bind kb.fs mounted.fs && exec {KB} pack --keep 1 --store mounted.fs"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*command, "mount --bind kb.fs mounted.fs"]).returncode:
        pytest.skip("This system lets no test mount a file")
    done = subprocess.run([*command, script], capture_output=True, text=True)
    assert done.returncode == 1 and "mounted as a single file" in done.stderr
    assert versions(STORE) == [1, 2, 3, 4, 5, 6]


@pytest.mark.posix
def test_on_macos_a_commit_asks_the_drive_to_empty_its_cache(indexed, monkeypatch):
    import fcntl

    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: asked.append(command))
    teach(indexed, "fog")
    assert asked == [51, 51]


def test_pack_leaves_no_byte_of_deleted_data_in_any_file(indexed, kb):
    taught = indexed.learn("m", [{"sky": "a secret", "class": "play"}], message="a private note")
    indexed.forget("m", taught.learned)
    shutil.copy(STORE, "kb.fs.replacing")  # As a pack that was killed leaves it.
    assert "'m@7'" in kb("pack", "--keep", 1).stdout
    assert set(files()) == {"kb.fs", "kb.fs.index"}
    assert not [name for name, content in files().items() if b"secret" in content or b"private" in content]
    assert b"w4" in STORE.read_bytes()
    assert kb("check").stdout.startswith("OK: 1 model, 1 version")


def test_teaching_after_a_pack_still_shares_what_is_stored():
    store = kbstore.open(STORE, create=True)
    store.train("m", [{"sky": f"s{n}", "class": "ab"[n % 2]} for n in range(3000)], learner="ib1", nominal="sky")
    size = store.pack().size_after
    teach(store, "fog")
    assert STORE.stat().st_size < 1.2 * size


@pytest.mark.posix
def test_the_mode_and_owner_are_kept_and_the_index_follows_them(indexed):
    STORE.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(STORE, NOBODY, NOBODY)
    wanted = STORE.stat()
    for change in (lambda: indexed.tag("m", "prod"), indexed.pack):
        change()
        for status in (STORE.stat(), INDEX.stat()):
            assert (status.st_mode, status.st_uid, status.st_gid) == (wanted.st_mode, wanted.st_uid, wanted.st_gid)


@pytest.mark.posix
def test_a_store_that_cannot_be_written_still_answers(indexed):
    def as_a_guest(path):
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        store = kbstore.open(path)
        for call in (lambda: teach(store, "fog"), lambda: store.tag("m", "prod"), store.pack):
            with pytest.raises(kbstore.StoreError, match="Cannot write"):
                call()
        return store.model("m").classify({"sky": "w4"}).label, store.check().ok

    indexed.model("m").classify({"sky": "w4"})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(STORE, folder))
        path.chmod(0o444)
        path.parent.chmod(0o555)
        assert in_child(as_a_guest, path) == ("on w4", True)
        assert files(folder) == {"kb.fs": STORE.read_bytes()}


def test_an_index_that_names_a_class_is_not_run(indexed):
    trap = b"cos\nmkdir\n(Vsprung\ntR."
    for content in (trap, sealed(b"index", trap)):
        INDEX.write_bytes(content)
        assert versions(STORE) == [1, 2, 3, 4, 5, 6]
    assert not Path("sprung").exists()
    pickle.loads(trap)
    assert Path("sprung").exists()


def test_a_stale_or_damaged_index_changes_nothing(indexed):
    old = INDEX.read_bytes()
    indexed.pack(keep=4)
    new = INDEX.read_bytes()
    flipped = [new[:at] + bytes([new[at] ^ 1]) + new[at + 1 :] for at in range(0, len(new), 5)]
    for content in (old, b"", new[:-9], *flipped):
        INDEX.write_bytes(content)
        assert versions(STORE) == [3, 4, 5, 6]


def test_a_backup_restored_in_place_is_followed_though_ids_are_used_again(indexed):
    backup, model = STORE.read_bytes(), indexed.model("m")
    for word in ("aa", "bb", "cc"):
        teach(indexed, word)
    assert model.info.version == 9
    index = INDEX.read_bytes()
    STORE.write_bytes(backup)
    for word in ("xx", "yy", "zz"):
        teach(kbstore.open(STORE), word)
    INDEX.write_bytes(index)
    assert model.classify({"sky": "zz"}).label == "on zz"
    teach(indexed, "last")
    assert words(kbstore.open(STORE)) == {"sunny", "rainy", "w0", "w1", "w2", "w3", "w4", "xx", "yy", "zz", "last"}


@pytest.mark.posix
def test_a_symbolic_link_stays_one_and_is_followed_when_it_moves():
    Path("real").mkdir()
    STORE.symlink_to("real/a.fs")
    store = filled(STORE, lessons=1)
    model = store.model("m")
    store.pack(keep=1)
    assert STORE.is_symlink() and versions("real/a.fs") == [2]
    filled("real/b.fs", lessons=2)
    STORE.unlink()
    STORE.symlink_to("real/b.fs")
    assert model.info.version == 3


def test_a_relative_path_stays_put_when_the_folder_changes(monkeypatch, tmp_path):
    store = filled(STORE)
    monkeypatch.chdir(tmp_path.parent)
    teach(store, "fog")
    assert versions(tmp_path / STORE) == [1, 2]


def test_readers_and_writers_do_not_wait_for_each_other(indexed):
    with indexed._db.storage.write_lock():
        assert in_child(versions, STORE) == [1, 2, 3, 4, 5, 6]
    with indexed._db.reading() as catalog:
        in_child(lambda: (teach(kbstore.open(STORE), "fog").version, kbstore.open(STORE).pack(keep=1).deleted))
        assert versions(STORE) == [7]
        assert [version.instances for version in catalog.history("m").versions.values()] == [2, 3, 4, 5, 6, 7]


@pytest.mark.posix
def test_a_child_forked_during_a_commit_does_not_keep_the_lock_of_a_killed_parent():
    store, ready = filled(STORE), PROCESSES.SimpleQueue()

    def fork_while_locked():
        with store._db.storage.write_lock():
            if os.fork() == 0:
                ready.put(os.getpid())
            threading.Event().wait()

    with forked(fork_while_locked):
        orphan = ready.get()
    try:
        assert in_child(lambda: teach(store, "fog").version) == 2
    finally:
        os.kill(orphan, signal.SIGKILL)


def test_a_draft_left_by_a_killed_creation_is_replaced():
    draft = Path("kb.fs.creating")
    draft.write_bytes(b"FS30 and half a commit")
    draft.chmod(0o777)
    train(kbstore.open(STORE, create=True))
    assert list(files()) == ["kb.fs"] and not STORE.stat().st_mode & stat.S_IXUSR


@pytest.mark.posix
def test_following_many_versions_keeps_no_file_open_and_no_old_version(location):
    def held():
        while gc.collect():  # A closed connection goes in more than one round.
            pass
        kinds = [type(each).__name__ for each in gc.get_objects()]
        return len(list(Path("/dev/fd").iterdir())), kinds.count("Classifier"), kinds.count("Connection")

    def follow():
        with filled(location) as writer, kbstore.open(location) as reader:
            model, counts = reader.model("m"), []
            for number in range(2, 32):
                teach(writer, f"w{number}")
                assert model.classify({"sky": "sunny"}).model == f"m@{number}"
                if number in (6, 31):
                    counts.append(held())
            return counts

    early, late = in_child(follow)
    assert all(after <= before for before, after in zip(early, late, strict=True)), (early, late)
