"""What only Windows needs: a pack that takes several renames, and files that another program keeps open."""

import os
from pathlib import Path

import pytest
from stores import filled, forked, teach, versions

import kbstore
from kbstore.learners.support import windows

STORE = Path("kb.fs")


@pytest.mark.parametrize("renames", [1, 2, 3])
def test_a_pack_that_is_killed_after_any_rename_loses_nothing(renames):
    store = filled(STORE, lessons=2)
    model = store.model("m")

    def pack_and_die():
        replace, done = windows.replace, []

        def replace_and_count(source, target):
            done.append(replace(source, target))
            if len(done) == renames:
                os._exit(9)

        windows.replace = replace_and_count
        kbstore.open(STORE).pack(keep=2)

    with forked(pack_and_die) as result:
        result.process.join()
        assert result.process.exitcode == 9
    left = sorted(Path().iterdir())
    assert STORE.exists() == (renames != 2)
    assert (versions(STORE), model.classify({"sky": "w1"}).label, store.check().ok) == ([2, 3], "on w1", True)
    assert sorted(Path().iterdir()) == left
    assert teach(store, "fog").version == model.info.version == 4
    assert list(Path().iterdir()) == [STORE]


def test_a_store_that_another_program_holds_is_not_packed_and_loses_no_version(monkeypatch):
    monkeypatch.setattr(windows, "PATIENCE_SECONDS", 0.1)
    store = filled(STORE, lessons=2)
    with STORE.open("rb"), pytest.raises(kbstore.StoreError, match="another program has it open"):
        store.pack(keep=1)
    assert versions(STORE) == [1, 2, 3] and list(Path().iterdir()) == [STORE]
    assert store.pack(keep=1).deleted == ["m@1", "m@2"]


def test_the_old_file_is_gone_once_its_last_reader_is():
    store = filled(STORE, lessons=2)
    with store._db.reading():
        kbstore.open(STORE).pack(keep=1)
    assert list(Path().iterdir()) == [STORE]
