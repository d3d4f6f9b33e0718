import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT

import kbstore
from kbstore.checks import TEST, TRAIN
from kbstore.learners.training.registry import LEARNERS


@pytest.fixture
def exported(store):
    store.train("tennis", EXAMPLES / "tennis.csv", learner="bin-pro")
    store.export("tennis", "m.kb")
    return Path("m.kb")


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = json.loads(members[member])
    change(content)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {member: json.dumps(content)}).items():
            archive.writestr(name, data)


def state_of(objects, kind):
    return next(state["dict"] for name, state in objects if name == kind)


def first_array(objects):
    return next(value["dict"][0] for _, state in objects for name, value in state["dict"] if name == "#arrays")


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_no_forged_export_crashes_a_process(learner):
    command = [sys.executable, ROOT / "tests" / "fuzz_import.py", learner, "--cases", "40"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ", 0 refused" not in done.stdout


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_import_answers_as_the_export_did(store, kb, learner):
    store.train("m", TRAIN, learner=learner)
    store.learn("m", TEST[:1], label="taught")
    kb("export", "m", "m.kb")
    assert "Imported copy@1" in kb("import", "m.kb", "--name", "copy", "--store", "other.fs").stdout
    ours, theirs = store.model("m"), kbstore.open("other.fs").model("copy")
    assert [a.ranking for a in theirs.classify_many(TEST)] == [a.ranking for a in ours.classify_many(TEST)]
    assert theirs.show().learned == ours.show().learned


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("objects.json", lambda objects: objects[1].__setitem__(0, "os.system"), "not one of kb's classes"),
        ("objects.json", lambda objects: objects[1][1]["dict"].append(["answer", 1]), "stores no answer"),
        ("objects.json", lambda objects: state_of(objects, "BinPro").append(["lazy", True]), "stores no lazy"),
        ("objects.json", lambda objects: first_array(objects).__setitem__(0, "_v_x"), "stores no _v_x"),
        ("objects.json", lambda objects: objects[1][1]["dict"].append(["loop", {"object": 0}]), "cycle"),
        ("objects.json", lambda objects: objects.pop(), "not a whole kb export"),
        ("manifest.json", lambda manifest: manifest.update(kb_export=99), "format 99.*format 3"),
    ],
)
def test_an_edited_export_is_refused_and_makes_no_store(exported, member, change, message):
    rewrite(exported, member, change)
    with pytest.raises(kbstore.InputError, match=message):
        kbstore.open("new.fs", create=True).import_(exported)
    assert not list(Path().glob("new.fs*"))


def test_a_damaged_export_is_refused_or_answers_the_same(store, exported):
    whole, chance, refused = exported.read_bytes(), random.Random(0), 0
    expected = [answer.ranking for answer in store.model("tennis").classify_many(EXAMPLES / "tennis.csv")]
    for _ in range(60):
        at = chance.randrange(len(whole))
        exported.write_bytes(chance.choice([whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]]))
        try:
            store.import_(exported)
        except kbstore.InputError:
            refused += 1
        assert [answer.ranking for answer in store.model("tennis").classify_many(EXAMPLES / "tennis.csv")] == expected
    assert refused > 40


def test_export_replaces_an_export_and_nothing_else(store, exported):
    store.export("tennis", exported)
    before = Path("kb.fs").read_bytes()
    with pytest.raises(kbstore.KBError, match="not a kb export"):
        store.export("tennis", "kb.fs")
    assert Path("kb.fs").read_bytes() == before


@pytest.mark.parametrize(("store_mode", "mode"), [(0o600, 0o600), (0o640, 0o640), (0o644, 0o644)])
def test_an_export_is_no_more_readable_than_the_store(store, exported, store_mode, mode):
    exported.chmod(0o666)
    Path("kb.fs").chmod(store_mode)
    umask = os.umask(0o022)
    try:
        for path in (exported, Path("new.kb")):
            store.export("tennis", path)
            assert path.stat().st_mode & 0o777 == mode
    finally:
        os.umask(umask)
