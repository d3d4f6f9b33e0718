"""Cut and damaged files, a full disk, and kills."""

import json
import os
import random
import time
from itertools import count
from pathlib import Path

import pytest
from stores import PROCESSES, filled, forked, in_child, teach, train, versions, words

import kbstore

STORE = Path("kb.fs")


def damaged(content, at, mask):
    return content[:at] + bytes([content[at] ^ mask]) + content[at + 1 :]


def test_a_cut_anywhere_in_the_last_commit_costs_only_that_commit(caplog):
    store = filled(STORE, lessons=1)
    sound = STORE.read_bytes()
    teach(store, "lost")
    whole = STORE.read_bytes()
    for size in [*range(len(sound), len(sound) + 80), *range(len(sound), len(whole), 13), *range(-12, 0)]:
        STORE.write_bytes(whole[:size])
        assert versions(STORE) == [1, 2]
    assert store.check().ok and STORE.read_bytes() == whole[:-1]
    assert "ends with" in caplog.text
    teach(store, "fog")
    assert "Dropped an unfinished commit" in caplog.text
    assert STORE.read_bytes().startswith(sound) and b"lost" not in STORE.read_bytes()
    assert words(kbstore.open(STORE)) == {"sunny", "rainy", "w0", "fog"}


def test_a_model_that_looked_during_a_commit_sees_it_once_it_is_whole(monkeypatch):
    store, seen, sync = filled(STORE), [], os.fsync
    model = kbstore.open(STORE).model("m")
    monkeypatch.setattr(os, "fsync", lambda descriptor: (seen.append(model.info.version), sync(descriptor)))
    teach(store, "fog")
    assert seen == [1, 2]


@pytest.mark.slow
def test_a_flipped_bit_is_found_by_check_and_is_never_a_wrong_answer_or_written_over():
    def state():
        with kbstore.open(STORE) as store:
            return store.log("m"), words(store), store.model("m").classify({"sky": "w0"}).ranking

    store = filled(STORE)
    last = STORE.stat().st_size
    teach(store, "w0")
    sound, expected, dice = STORE.read_bytes(), state(), random.Random(1)
    headers = [*range(4, 70), *range(last - 8, last + 66), *range(len(sound) - 14, len(sound))]
    for at in (
        range(4, len(sound))
        if os.environ.get("KB_TEST_EVERY_BYTE")
        else headers + dice.sample(range(4, len(sound)), 150)
    ):
        STORE.write_bytes(content := damaged(sound, at, 1 << dice.randrange(8)))
        assert not kbstore.open(STORE).check().ok, at
        try:
            assert state() == expected, at
            kbstore.open(STORE).tag("m", "prod")
        except kbstore.StoreError as error:
            assert "damaged" in str(error) or "kb check" in str(error)
        assert STORE.read_bytes().startswith(content), at


def test_zeros_that_a_power_cut_leaves_are_an_unfinished_commit():
    store = filled(STORE, lessons=1)
    sound = STORE.read_bytes()
    teach(store, "lost")
    whole = STORE.read_bytes()
    for kept in [*range(len(sound), len(sound) + 80), *range(len(sound), len(whole) - 8, 97), len(whole) - 8]:
        for size in (len(whole), len(whole) + 100_000):
            STORE.write_bytes(whole[:kept].ljust(size, b"\0"))
            assert versions(STORE) == [1, 2], kept
    assert store.check().ok
    assert teach(store, "fog").version == 3
    assert words(kbstore.open(STORE)) == {"sunny", "rainy", "w0", "fog"}


def test_a_closing_length_that_is_partly_zero_is_damage():
    filled(STORE, lessons=1)
    while STORE.read_bytes().endswith(b"\0"):
        teach(kbstore.open(STORE), "fog")
    STORE.write_bytes(STORE.read_bytes()[:-1] + b"\0")
    with pytest.raises(kbstore.StoreError, match="damaged at byte"):
        versions(STORE)


def spoil(store, find):
    """Flip a bit in the record of the object that `find(history)` gives, on any storage."""
    with store._db.writing() as catalog:
        target, records = find(catalog.history("m")), catalog.connection.records
        target._p_activate()
        target._p_changed = True
        store_record = records._view.store

        def flipping(oid, serial, record, *rest):
            return store_record(oid, serial, damaged(record, len(record) - 3, 1), *rest)

        records._view = Proxy(records._view, store=flipping)


class Proxy:
    def __init__(self, target, **overrides):
        vars(self).update(overrides, target=target)

    def __getattr__(self, name):
        return getattr(self.target, name)


@pytest.mark.parametrize(
    ("find", "named", "left"),
    [
        (lambda history: history.versions[2], "m@2", ["m@3", "other@2"]),
        (lambda history: history.versions[3], "m@3", ["m@2", "other@2"]),
        (lambda history: history, "m", ["other@2"]),
        (lambda history: history.versions, "m", ["other@2"]),
        (lambda history: history.moves, "m", ["other@2"]),
    ],
)
def test_the_advice_for_a_damaged_version_or_history_works_and_other_models_go_on(location, kb, find, named, left):
    with filled(location, lessons=2) as store:
        train(store, "other")
        spoil(store, find)
    at = ["--store", location]
    assert "other" in kb("list", *at).stdout
    with kbstore.open(location) as store:
        assert store.check().damaged == [named]
        assert teach(store, "fog", "other").version == 2
        if named == "m":
            assert store.pack(keep=1).deleted == ["other@1"]
            assert store.check().damaged == ["m"]
    commands = [line.split()[1:] for line in kb("check", *at, status=1).stderr.splitlines() if line.startswith("  kb ")]
    assert len(commands) == 2
    for command in commands:
        kb(*command, *at)
    with kbstore.open(location) as store:
        assert store.check().ok
        assert [info.model for info in store.models()] == left


def test_a_pack_drops_nothing_of_a_model_whose_history_has_a_flipped_bit():
    store = filled(STORE, lessons=2)
    store.pack()
    with store._db.reading() as catalog:
        record = catalog.connection.records.load(catalog.history("m")._p_oid)[0]
    sound = STORE.read_bytes()
    for at in range(sound.index(record), sound.index(record) + len(record), 7):
        STORE.write_bytes(content := damaged(sound, at, 1 << at % 8))
        kbstore.open(STORE).pack()
        assert STORE.read_bytes() == content


def test_check_finds_an_array_of_the_wrong_shape_under_a_right_checksum(location):
    with kbstore.open(location, create=True) as store:
        train(store, rows=[{"sky": f"s{number}", "class": "ab"[number % 2]} for number in range(300)])
        train(store, fresh=True, rows=[{"sky": "fog", "class": "a"}, {"sky": "hail", "class": "b"}])
        with store._db.writing() as catalog:
            page = catalog.history("m").versions[1].classifier.base.pages[0]
            page._p_activate()
            page.keys = page.keys[:1]
    with kbstore.open(location) as store:
        found = store.check()
    assert found.damaged == ["m@1"]
    assert "m@1 is not a valid model (Page" in found.problems[0]


@pytest.mark.parametrize("tail", [bytes(4096) + b"x", b"text that somebody appended by mistake\n"])
def test_a_tail_that_is_no_commit_is_an_error_that_says_how_to_recover(tail):
    filled(STORE, lessons=1)
    sound = STORE.read_bytes()
    STORE.write_bytes(sound + tail)
    store = kbstore.open(STORE)
    for call in (store.models, store.pack, lambda: train(store, fresh=True)):
        with pytest.raises(kbstore.StoreError, match=f"damaged at byte {len(sound)}.* first {len(sound)} bytes"):
            call()
    assert STORE.read_bytes() == sound + tail


def test_check_names_the_damaged_versions_and_deleting_them_mends_the_store(kb):
    store = filled(STORE)
    teach(store, "drizzle")
    teach(store, "fog")
    store.rollback("m", to=1)
    teach(store, "hail")
    STORE.write_bytes(content := STORE.read_bytes().replace(b"drizzle", b"drazzle"))
    assert json.loads(kb("check", "--json", status=1).stdout)["damaged"] == ["m@2", "m@3"]
    assert "part of 'm@2', 'm@3'" in kb("check", status=1).stdout
    assert "checksum" in kb("pack", status=1).stderr
    assert STORE.read_bytes() == content
    assert words(kbstore.open(STORE)) == {"sunny", "rainy", "hail"}
    for ref in ("m@2", "m@3"):
        kb("delete", ref, "--yes")
    kb("pack")
    kb("check")


def with_room(size, work):
    """Do work in a process where no file can grow beyond `size` bytes, and return its error."""

    def limited():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        with pytest.raises(kbstore.StoreError) as caught:
            work()
        return str(caught.value)

    return in_child(limited)


@pytest.mark.slow
@pytest.mark.posix
def test_a_full_disk_leaves_the_store_as_it_was():
    filled("other.fs", lessons=1)
    Path("other.fs").unlink()
    for room in (0, 2, 100, 1000):
        assert "Cannot write" in with_room(room, lambda: filled(STORE))
        assert not any(Path().iterdir())
    store = filled(STORE, lessons=3)
    before = STORE.read_bytes()
    for room in (0, 10, 100, 1000):
        assert "unchanged" in with_room(len(before) + room, lambda: teach(store, "fog"))
        assert "Cannot pack" in with_room(room, store.pack)
        assert STORE.read_bytes() == before and list(Path().iterdir()) == [STORE]
    assert teach(store, "fog").version == 5


@pytest.mark.slow
def test_kills_at_random_moments_lose_no_acknowledged_version(location, monkeypatch):
    """KB_TEST_KILLS=200 makes this the long round."""
    monkeypatch.setattr("kbstore.storages.index.MAX_RECENT_RECORDS", 20)
    filled(location, lessons=1).close()
    dice, acknowledged = random.Random(5), {1: "sunny", 2: "w0"}

    def work(kind, round_, sender):
        with kbstore.open(location) as store:
            store.model("m")
            for step in count():
                sender.send(None)
                word = f"r{round_}s{step}"
                if kind == "pack":
                    store.pack()
                elif kind == "learn":
                    sender.send((teach(store, word).version, word))
                else:
                    sender.send(
                        (train(store, rows=[{"sky": word, "class": "a"}, {"sky": "x", "class": "b"}]).version, word)
                    )

    for round_ in range(int(os.environ.get("KB_TEST_KILLS", 9))):
        receiver, sender = PROCESSES.Pipe(duplex=False)
        with forked(work, ("train", "learn", "pack")[round_ % 3], round_, sender):
            # The first step shows how long one takes, so that the kill falls anywhere in the next on any machine.
            assert receiver.poll(120) and receiver.recv() is None
            started = time.monotonic()
            while receiver.poll(120) and (message := receiver.recv()):
                acknowledged.update([message])
            time.sleep(dice.uniform(0, time.monotonic() - started))
        while receiver.poll():
            acknowledged.update(filter(None, [receiver.recv()]))
        assert set(versions(location)) >= acknowledged.keys()
    with kbstore.open(location) as store:
        assert all(word in words(store, f"m@{number}") for number, word in acknowledged.items())
        assert store.check().ok
        store.pack()
    assert {path.name for path in Path().iterdir()} <= {"kb.fs", "kb.fs.index"}
