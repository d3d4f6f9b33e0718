"""What an earlier kb stored opens, whole. The fixtures are never written again; see `make_fixture.py`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import kbstore
from kbstore.learners.support.store_format import FORMAT
from kbstore.learners.training.registry import LEARNERS

LAST_FROZEN = 3
since_format_2 = pytest.mark.parametrize("number", range(2, LAST_FROZEN + 1))
since_format_3 = pytest.mark.parametrize("number", range(3, LAST_FROZEN + 1))


@pytest.fixture(params=range(1, LAST_FROZEN + 1))
def number(request):
    return request.param


@pytest.fixture
def fixture(number):
    return ROOT / "tests" / "fixtures" / f"format-{number}"


@pytest.fixture
def expected(fixture):
    return json.loads(fixture.with_suffix(".json").read_text(encoding="utf-8"))


@pytest.fixture
def old(fixture):
    return kbstore.open(shutil.copy(fixture.with_suffix(".fs"), "old.fs"))


def assert_answers(model, cases, answers):
    found = model.classify_many(cases)
    assert found.labels == [label for label, _ in answers], model
    assert [each.confidence for each in found] == pytest.approx([share for _, share in answers], abs=1e-4), model


def test_every_model_of_an_old_store_gives_the_same_answers(old, expected, number):
    assert old.check().ok
    for ref, answers in expected["answers"].items():
        model = old.model(ref)
        cases = expected["texts" if list(model.show().columns) == ["text"] else "cases"]
        if ref.startswith("loans"):
            cases = expected["loans"][: len(answers)]
        cases = expected.get("own_cases", {}).get(ref, cases)
        assert_answers(model, cases, answers)
        assert model.explain(cases[1]).summary
    if number == LAST_FROZEN:
        assert {each.learner for each in old.models()} == set(LEARNERS)


def test_reading_an_old_store_changes_no_byte(old, fixture, expected):
    old.model("c45").classify_many(expected["cases"])
    old.log("ib1")
    old.export("ib1", "ib1.kb")
    assert old.check().ok
    old.close()
    assert [path.name for path in Path().glob("old.fs*")] == ["old.fs"]
    assert Path("old.fs").read_bytes() == fixture.with_suffix(".fs").read_bytes()


@pytest.mark.parametrize("number", range(1, FORMAT))
def test_the_conversions_are_imported_only_for_an_old_store(old):
    with kbstore.open("new.fs", create=True) as new:
        new.train("text", ROOT / "examples" / "intents.csv")
    script = (
        "import sys, kbstore; kbstore.open(sys.argv[1]).model('text').classify('lights on');"
        "print('kbstore.learners.older_formats' in sys.modules)"
    )

    def imports_them(path):
        return subprocess.check_output([sys.executable, "-c", script, path], text=True).strip()

    assert (imports_them("old.fs"), imports_them("new.fs")) == ("True", "False")


def test_an_old_store_keeps_its_history_and_corrections(old, expected):
    assert [move.action for move in old.moves("ib1")] == ["rollback", "rollback", "tag", "forget", "learn", "train"]
    assert old.train("ib1", expected["rows"], learner="ib1").reapplied == {"taught": 1, "forgotten": 1}
    for info in old.models():
        if "shape" in old.model(info.name).show().columns:
            assert old.learn(info.name, expected["cases"][1:2]).instances == info.instances + 1


def test_a_rollback_names_and_keeps_what_an_old_version_forgot(old, expected):
    move = old.rollback("ib1", to=1, keep_corrections=True)
    assert sorted(each.action for each in move.kept) == ["forget", "learn"]
    assert old.train("ib1", expected["rows"]).reapplied == {"taught": 1, "forgotten": 1}


def test_the_corrections_of_an_old_store_are_listed_and_can_be_retracted(old, expected):
    def instances(ref):
        return {each.id: (each.values, each.label) for each in old.model(ref).query("instances")}

    lesson, forgetting = sorted(old.corrections("ib1"), key=lambda each: each.action, reverse=True)
    assert (lesson.action, forgetting.action) == ("learn", "forget")
    assert lesson.values == instances("ib1")[lesson.ids[0]][0]
    old.retract("ib1", forgetting.number)
    assert instances("ib1") == instances("ib1@2")
    old.retract("ib1", lesson.number)
    assert instances("ib1") == instances("ib1@1")
    assert old.train("ib1", expected["rows"], learner="ib1").reapplied == {"taught": 0, "forgotten": 0}


@pytest.mark.parametrize("number", [2])
def test_an_old_renaming_is_retracted_from_the_next_training(old, expected):
    (renaming,) = [each for each in old.corrections("loans") if each.action == "rename class"]
    assert "next training" in old.retract("loans", renaming.number).warnings[0]
    old.train("loans", expected["loans"][10:])
    assert old.model("loans").show().classes.keys() == {"risky", "safe"}


def test_an_old_export_gives_the_same_answers(store, fixture, expected):
    store.import_(fixture.with_suffix(".kb"))
    assert_answers(store.model("c45"), expected["cases"], expected["answers"]["c45"])


@since_format_2
def test_an_old_store_keeps_its_recipe_erasures_policy_and_tokens(old, expected):
    rows = expected["loans"]
    old.train("loans", rows[10:])
    model = old.model("loans")
    instances = {each.key: each for each in model.query("instances")}
    assert set(instances) == {row["id"] for row in [rows[0], *rows[12:]]}
    assert {each.label for each in instances.values()} == {"risky", "sound"}
    assert "note" not in instances[rows[0]["id"]].values
    assert model.classify(rows[1] | {"income": 100}).label == "refer"
    assert [(token.name, token.role) for token in old.tokens.list()] == [("support", "review")]


@since_format_2
def test_an_old_erasure_keeps_its_key_out_of_the_outcomes_and_lets_the_others_in(old, expected):
    rows = expected["loans"]
    old.model("loans", log="answers.db").classify_many(rows)
    recorded = old.outcomes("loans", rows, log="answers.db")
    assert (recorded.matched, recorded.unmatched) == (len(rows) - 1, 0)


@since_format_2
def test_an_old_export_keeps_its_policy(store, fixture, expected):
    store.import_(fixture.with_suffix(".loans.kb"))
    assert_answers(store.model("loans"), expected["loans"][:10], expected["answers"]["loans@prod"])
    assert store.policy("loans").policy["costs"] == {"risky": 2}


@since_format_3
def test_an_old_store_keeps_its_guesses_retractions_bans_and_protected_tags(old, expected):
    def texts(ref):
        return {each.key: (each.values["text"], each.provisional) for each in old.model(ref).query("instances")}

    rows, signed = expected["tickets"][:90], old.info("tickets@signed").version
    old.train("tickets", [*rows, {"id": "T-y", "text": "near Elm Terrace", "class": "red"}])
    from_data = {row["id"]: (row["text"], False) for row in rows}
    assert texts("tickets") == from_data | {"T-0": ("lemon", False), "T-guess": ("plum", True)}
    old.retract("tickets", by="support")
    assert texts("tickets") == from_data | {"T-guess": ("plum", True)}
    old.learn("tickets@signed", ["fig"], label="red")
    assert old.info("tickets@signed").version == signed


@since_format_3
def test_an_old_export_keeps_several_labels_a_row(store, fixture, expected):
    store.import_(fixture.with_suffix(".tags.kb"))
    assert_answers(store.model("tags"), expected["own_cases"]["tags"], expected["answers"]["tags"])
    assert store.model("tags").classify("the app crashes").label == ["bug", "login"]


@since_format_3
def test_an_old_log_keeps_its_answers_and_outcomes(old, fixture, expected):
    log = shutil.copy(fixture.with_suffix(".log.db"), "answers.db")
    exported = old.export_outcomes("tickets", log=log)
    assert {row["id"]: row["class"] for row in exported} == {r["id"]: r["class"] for r in expected["tickets"][100:120]}
    report = old.monitor("tickets@prod", log=log)
    assert (report.answers, report.outcomes) == (20, 20)
