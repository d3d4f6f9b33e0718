import json
import random
import zipfile
from pathlib import Path

import pytest
from support import EXAMPLES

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
        ("objects.json", lambda objects: objects[0][1]["dict"].append(["answer", 1]), "stores no answer"),
        ("objects.json", lambda objects: objects[1][1]["dict"].append(["loop", {"object": 0}]), "cycle"),
        ("objects.json", lambda objects: objects.pop(), "not a whole kb export"),
        ("manifest.json", lambda manifest: manifest.update(kb_export=99), "format 99.*format 2"),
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
