from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import json_lines

import kbstore

TOPICS = ("parcel", "invoice", "login")
TEXTS = [{"text": f"{topic} number {n}", "class": topic} for n in range(10) for topic in TOPICS]
KEYED = [{"id": f"T{n}"} | row for n, row in enumerate(TEXTS)]
AS_TRAINED = {row["text"]: row["class"] for row in TEXTS}


def labels(store, ref="m"):
    return {each.values["text"]: each.label for each in store.model(ref).query("instances")}


def with_key(store, key, ref="m"):
    return [(each.values["text"], each.label) for each in store.model(ref).query("instances", key=key)]


@pytest.fixture
def released(store):
    """A model whose tag is a training behind its name."""
    store.train("m", TEXTS)
    store.tag("m", "prod")
    store.train("m", TEXTS)
    return store


def test_corrections_are_listed_once_with_case_class_author_and_where_they_are_live(released, kb):
    released.learn("m@prod", ["send it back", "wrong address"], label="parcel", author="day shift")
    released.forget("m", 1, author="night shift")
    released.relabel("m", 2, to="login", author="night shift")
    released.relabel("m", label="parcel", to="shipping")
    released.forget("m", label="invoice")
    released.train("m", TEXTS)
    listed = json_lines(kb("corrections", "m", "--json"))
    assert [(each["number"], each["action"], each["label"], each["values"], each["live"]) for each in listed] == [
        (1, "learn", "parcel", {"text": "send it back"}, ["m", "m@prod"]),
        (2, "learn", "parcel", {"text": "wrong address"}, ["m", "m@prod"]),
        (3, "forget", "parcel", {"text": "parcel number 0"}, ["m"]),
        (4, "relabel", "login", {"text": "invoice number 0"}, ["m"]),
        (5, "rename class", "shipping", {}, ["m"]),
        (6, "forget class", "invoice", {}, ["m"]),
    ]
    assert [each.number for each in released.corrections("m", by="night shift")] == [3, 4]
    assert [each.number for each in released.corrections("m@prod")] == [1, 2]
    assert "relabelled 'invoice number 0' as 'login'" in kb("corrections", "m").stdout


@pytest.mark.parametrize("ref", ["m", "m@prod"])
def test_a_lesson_that_was_rolled_back_is_gone_from_every_tag_and_the_next_release(released, kb, ref):
    released.learn("m@prod", ["send it back"], label="login", author="support")
    out = kb("rollback", ref).stdout
    assert "1: taught 'send it back' as 'login' (support, " in out
    assert "m answers from m@2\nm@prod answers from m@1" in out
    released.train("m", TEXTS)
    assert labels(released) == labels(released, "m@prod") == AS_TRAINED


def test_going_forward_again_after_a_rollback_reinstates(released, kb):
    released.learn("m@prod", ["send it back"], label="login")
    kb(*kb("rollback", "m@prod").stdout.rpartition("To undo this: kb ")[2].split())
    released.train("m", TEXTS)
    assert labels(released)["send it back"] == labels(released, "m@prod")["send it back"] == "login"


def test_a_rollback_to_a_version_retracts_only_if_it_undoes_nothing_but_corrections(released):
    released.learn("m@prod", ["one"], label="login")
    released.learn("m@prod", ["two"], label="login")
    assert released.rollback("m", to=1).retracted == []
    assert len(labels(released, "m@prod")) == 32
    released.rollback("m")
    assert [each.number for each in released.rollback("m@prod", to=1).retracted] == [1, 2]
    assert labels(released) == AS_TRAINED


def test_keeping_corrections_moves_a_tag_alone(released):
    released.learn("m@prod", ["send it back"], label="login")
    move = released.rollback("m@prod", keep_corrections=True)
    assert (move.version, move.retracted, [each.live for each in move.left_behind]) == (1, [], [["m"]])


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["svm-pro", "ib1", "c45", "scorecard"])
@pytest.mark.parametrize("number", range(1, 6))
def test_any_one_correction_is_retracted_and_the_others_stay(store, learner, number):
    calls = [
        lambda name: store.learn(name, ["send it back"], label="parcel"),
        lambda name: store.forget(name, 1),
        lambda name: store.relabel(name, 2, to="parcel"),
        lambda name: store.relabel(name, label="parcel", to="shipping"),
        lambda name: store.forget(name, label="invoice"),
    ]
    for name, its_calls in (("m", calls), ("without", calls[: number - 1] + calls[number:])):
        store.train(name, TEXTS, learner=learner)
        for call in its_calls:
            call(name)
    store.train("m", TEXTS)
    before = labels(store)
    store.retract("m", number)
    assert labels(store) == labels(store, "without") != before
    assert [each.number for each in store.rollback("m").reinstated] == [number]
    assert labels(store) == before
    assert store.check().ok


def test_retracting_by_author_and_time_is_one_commit_everywhere(released, kb):
    released.learn("m@prod", ["early"], label="login", author="temp")
    since = datetime.fromisoformat(released.corrections("m")[0].time) + timedelta(milliseconds=1)
    released.learn("m@prod", ["late"], label="login", author="temp")
    released.learn("m@prod", ["good"], label="parcel", author="lead")
    (result,) = json_lines(kb("retract", "m", "--by", "temp", "--since", since.isoformat(), "--json"))
    assert [each["values"]["text"] for each in result["retracted"]] == ["late"]
    assert result["now"] == {"m": "m@10", "m@prod": "m@9"}
    assert labels(released) == labels(released, "m@prod") == AS_TRAINED | {"early": "login", "good": "parcel"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "either by their numbers"),
        ([2, "--by", "support"], 2, "either by their numbers"),
        ([1], 1, "retracted already"),
        ([2, 9], 1, "correction 9 of m does not exist"),
        (["--by", "suport"], 1, "support"),
        (["--by", "support", "--since", "2999-01-01"], 1, "no correction by 'support' since"),
        (["--by", "support", "--since", "soon"], 2, "'soon' is no"),
    ],
)
def test_a_wrong_retraction_changes_nothing(released, kb, arguments, status, message):
    released.learn("m", ["one", "two"], label="login", author="support")
    released.retract("m", 1)
    stored = Path("kb.fs").read_bytes()
    assert message in kb("retract", "m", *arguments, status=status).stderr
    assert Path("kb.fs").read_bytes() == stored


def test_a_version_that_holds_a_retracted_correction_warns_and_the_next_training_drops_it(released):
    holder = released.learn("m", ["send it back"], label="login").model
    released.export(holder, "m.kb")
    released.retract("m", 1)
    assert "correction 1, which was retracted" in released.tag(holder, "prod").warnings[0]
    assert "correction 1, which was retracted" in released.import_("m.kb").warnings[0]
    assert "send it back" in labels(released)
    released.train("m", TEXTS)
    assert labels(released) == AS_TRAINED


def test_a_forgotten_row_is_not_kept_for_a_retraction_but_returns_with_the_data(store):
    store.train("m", TEXTS)
    store.forget("m", 1)
    store.pack(keep=1)
    assert b"parcel number 0" not in Path("kb.fs").read_bytes()
    assert "next training" in store.retract("m", 1).warnings[0]
    store.train("m", TEXTS)
    assert labels(store) == AS_TRAINED


def test_retracting_a_renaming_renames_the_costs_back(store):
    store.train("m", TEXTS)
    store.policy("m", cost={"parcel": 3})
    store.relabel("m", label="parcel", to="shipping")
    store.retract("m", 1)
    assert store.policy("m").policy["costs"] == {"parcel": 3}


@pytest.mark.parametrize("trains_between", [False, True])
@pytest.mark.parametrize(("number", "left"), [(1, "parcel"), (2, "shipping")])
def test_corrections_to_a_tag_follow_the_renamings_of_the_name_while_those_last(released, trains_between, number, left):
    def classes(ref="m"):
        return {labels(released, ref)[text] for text in ("parcel number 0", "send it back", "login number 0")}

    released.relabel("m", label="parcel", to="shipping")
    released.relabel("m", label="shipping", to="post")
    released.learn("m@prod", ["send it back"], label="parcel")
    released.relabel("m@prod", 3, to="parcel")
    released.relabel("m@prod", 4, to="login")
    if trains_between:
        assert not any("relabel" in each for each in released.train("m", TEXTS).warnings)
    assert (classes(), classes("m@prod")) == ({"post"}, {"parcel"})
    released.retract("m", number)
    assert classes() == {left}
    released.train("m", TEXTS)
    assert classes() == {left}


def test_correcting_a_class_of_a_tag_warns_if_the_name_has_renamed_it(released):
    released.relabel("m", label="parcel", to="shipping")
    released.relabel("m", label="invoice", to="billing")
    assert "make it for 'shipping' too" in released.forget("m@prod", label="parcel").warnings[0]
    assert "make it for 'billing' too" in released.relabel("m@prod", label="invoice", to="money").warnings[0]
    assert released.relabel("m@prod", label="login", to="account").warnings == []
    assert set(labels(released).values()) == {"shipping", "billing", "account"}


def test_a_correction_is_reinstated_everywhere_after_older_versions_were_deleted(released):
    released.learn("m@prod", ["send it back"], label="login")
    holder = released.info("m").model
    released.retract("m", 1)
    released.train("m", TEXTS)
    released.delete(holder)
    assert released.rollback("m@prod").warnings == []
    assert labels(released)["send it back"] == labels(released, "m@prod")["send it back"] == "login"


def test_a_protected_tag_is_passed_over(released, kb):
    released.learn("m@prod", ["before signing"], label="login")
    signed = released.info("m@prod").version
    assert "protected" in kb("tag", "m@prod", "prod", "--protect").stdout
    assert "m@prod is protected" in released.learn("m@prod", ["after signing"], label="login").warnings[0]
    assert "m@prod is protected, so it keeps the correction 1 " in released.retract("m", 1).warnings[0]
    assert (released.info("m@prod").version, labels(released)) == (signed, AS_TRAINED | {"after signing": "login"})
    assert released.tag("m", "prod").protected
    kb("tag", "m", "prod", "--no-protect")
    assert released.learn("m@prod", ["free again"], label="login").tags == ["prod"]


def test_a_key_is_one_instance_through_lessons_and_trainings(store):
    store.train("m", KEYED[:20], key="id")
    store.learn("m", [row | {"class": "login"} for row in KEYED[18:22]])
    change = store.learn("m", ["reworded"], label="invoice", key="T18")
    assert (change.instances, change.replaced, with_key(store, "T18")) == (22, [21], [("reworded", "invoice")])
    newer = [row | {"text": "newer"} if row["id"] == "T18" else row for row in KEYED]
    assert store.train("m", newer).instances == 30
    store.pack(keep=1)
    assert with_key(store, "T18") == [("reworded", "invoice")]
    store.retract("m", change.corrections)
    assert with_key(store, "T18") == [("parcel number 6", "login")]
    store.retract("m", 1)
    assert with_key(store, "T18") == [("newer", "parcel")]


def test_rows_of_a_repeated_key_are_told_apart_by_their_inputs(store):
    rows = [*KEYED, {"id": "T0", "text": "second message", "class": "login"}]
    assert "repeats 1 key in 'id'" in " ".join(store.train("m", rows, key="id").warnings)
    store.learn("m", ["Second message!"], label="invoice", key="T0")
    store.learn("m", ["third message"], label="invoice", key="T0")
    store.forget("m", 1)
    store.train("m", rows)
    assert with_key(store, "T0") == [("Second message!", "invoice"), ("third message", "invoice")]


def test_forgetting_a_key_or_its_new_class_takes_the_replaced_row_too(store):
    store.train("m", KEYED, key="id")
    store.learn("m", [KEYED[0] | {"class": "login"}, KEYED[1] | {"class": "spam"}])
    store.forget("m", key="T0", label="spam")
    store.pack(keep=1)
    assert [text for text in (b"parcel number 0", b"invoice number 0") if text in Path("kb.fs").read_bytes()] == []
    assert store.train("m", KEYED).instances == 28


def test_an_unused_provisional_example_is_not_among_those_learned(store):
    store.train("m", KEYED[:27], key="id")
    change = store.learn("m", [KEYED[0], KEYED[27]], provisional=True)
    assert (change.unused, change.learned) == ([28], [29])


@pytest.mark.parametrize("learner", ["svm-pro", "ib1", "scorecard"])
def test_a_provisional_example_helps_until_better_data_arrives(store, kb, learner):
    store.train("m", KEYED[:27], key="id", learner=learner)
    Path("guesses.csv").write_text("id,text,class\nT0,other,login\nT27,a guess,login\nT28,a second guess,login\n")
    assert "Did not use 1 provisional example" in kb("learn", "m", "guesses.csv", "--provisional").stderr
    assert (with_key(store, "T0"), store.info("m").instances) == ([("parcel number 0", "parcel")], 29)
    assert store.model("m").classifier.lessons is None
    assert store.model("m").show().provisional == 2
    change = store.train("m", KEYED[:28])
    assert (with_key(store, "T27"), change.reapplied["provisional"]) == ([("parcel number 9", "parcel")], 1)
    assert change.estimate.rows == 28
    store.model("m").audit()
    lesson = store.learn("m", ["A second guess."], label="invoice")
    assert with_key(store, "T28") == []
    store.retract("m", lesson.corrections)
    assert with_key(store, "T28") == [("a second guess", "login")]


@pytest.mark.parametrize(("label", "message"), [("?", "no label"), ("caf\udce9", "not UTF-8")])
def test_relabelling_refuses_what_cannot_be_a_class(released, label, message):
    with pytest.raises(kbstore.InputError, match=message):
        released.relabel("m", 1, to=label)


def test_relabelling_refuses_one_id_under_two_classes(released, kb):
    Path("suspects.csv").write_text("id,suggested\n1,login\n1,invoice\n")
    assert "a second class" in kb("relabel", "m", "--input", "suspects.csv", status=1).stderr


def test_training_names_a_class_that_new_rows_revive_after_a_split(store):
    store.train("m", TEXTS)
    store.relabel("m", {id_: "late" if id_ % 2 else "lost" for id_ in range(1, 31, 3)})
    assert not any("is back" in each for each in store.train("m", TEXTS).warnings)
    warnings = store.train("m", [*TEXTS, {"text": "where is my box", "class": "parcel"}]).warnings
    assert any("'parcel' is back with 1 new row" in each for each in warnings)


def test_pack_keeps_the_versions_of_the_last_days(store, kb, monkeypatch):
    for days in (9, 8, 2, 1, 0):
        then = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        monkeypatch.setattr("kbstore.versions.history.now", lambda then=then: then)
        store.train("m", TEXTS, learner="ib1")
    assert store.pack(keep=4, keep_days=3).deleted == ["m@1"]
    assert json_lines(kb("pack", "--keep-days", 3, "--json"))[0]["deleted"] == ["m@2"]


def test_the_log_shows_the_latest_moves_unless_asked_for_all(released, kb):
    for _ in range(40):
        released.tag("m", "prod")
    assert kb("log", "m").stdout.splitlines()[31:] == ["and 13 earlier; --all shows them"]
    assert len(kb("log", "m", "--all").stdout.splitlines()) == 44


def test_a_guess_that_another_replaced_outlasts_a_training_and_returns(store):
    store.train("m", KEYED, key="id")
    for label in ("login", "invoice"):
        store.learn("m", ["a guess"], label=label, key="new", provisional=True)
    store.train("m", KEYED)
    store.retract("m", 2)
    assert with_key(store, "new") == [("a guess", "login")]


def test_a_lesson_never_gets_the_id_of_a_row_that_was_replaced_and_then_forgotten(store):
    store.train("m", KEYED, key="id")
    store.tag("m", "prod")
    store.learn("m", ["where is it"], label="parcel", key="late")
    store.train("m", [*KEYED, {"id": "late", "text": "where is my box", "class": "parcel"}])
    store.forget("m", key="late")
    store.learn("m@prod", ["wrong total"], label="invoice", key="new")
    assert with_key(store, "new") == [("wrong total", "invoice")]
    store.train("m", KEYED)
    assert with_key(store, "new") == [("wrong total", "invoice")]


@pytest.mark.parametrize("taught_to", ["m", "m@beta"])
def test_correcting_a_key_of_a_tag_corrects_every_form_that_the_name_has_of_it(store, taught_to):
    store.train("m", KEYED, key="id")
    store.tag("m", "beta")
    store.learn(taught_to, [{"id": key, "text": f"edited {key}", "class": "login"} for key in ("T0", "T1")])
    store.learn("m", ["so that they differ"], label="parcel")
    store.forget("m@beta", key="T0")
    store.relabel("m@beta", key="T1", to="parcel")
    for _ in range(2):
        assert (with_key(store, "T0"), with_key(store, "T1")) == ([], [("edited T1", "parcel")])
        store.train("m", KEYED)


@pytest.mark.parametrize("as_label", [str, lambda topic: [topic, "any"]])
def test_retracting_a_merge_gives_each_class_its_own_rules_again(store, as_label):
    store.train("m", [row | {"class": as_label(row["class"])} for row in TEXTS])
    store.policy("m", rules=[{"when": {"text": {"has": f"{topic}s"}}, "then": topic} for topic in TOPICS])
    store.relabel("m", label="parcel", to="invoice")
    store.learn("m", [{"text": "a later lesson", "class": as_label("login")}])
    store.retract("m", [1])
    assert tuple(rule.label for rule in store.model("m").classifier.policy.rules) == TOPICS


@pytest.mark.parametrize(("later", "costs"), [({}, {"parcel": 5, "invoice": 2}), ({"invoice": 9}, {"invoice": 9})])
def test_retracting_a_merge_restores_the_costs_unless_they_were_set_since(store, later, costs):
    store.train("m", TEXTS)
    store.policy("m", cost={"parcel": 5, "invoice": 2})
    store.relabel("m", label="parcel", to="invoice")
    if later:
        store.policy("m", cost=later)
    store.retract("m", [1])
    assert store.model("m").classifier.policy.costs == costs


@pytest.mark.parametrize("suffix", ["", "#any"])
def test_labelled_rows_may_have_a_renamed_class_under_its_old_name(store, suffix):
    lines = [f"{topic} case {n},{topic}{suffix}\n" for n in range(60) for topic in TOPICS]
    Path("data.csv").write_text("text,class\n" + "".join(lines[:60]))
    Path("on.csv").write_text("text,class\n" + "".join(lines[60:]))
    store.train("m", "data.csv", multi_label="#" if suffix else None)
    store.policy("m", precision=0.9, on="on.csv")
    store.relabel("m", label="parcel", to="shipping")
    store.policy("m", precision=0.91)
    store.train("m", "data.csv")
    assert (store.model("m").classifier.policy.coverage, store.model("m").evaluate("on.csv").accuracy) == (1, 1)


def test_an_import_warns_of_a_retracted_correction_even_if_the_model_was_deleted(store):
    store.train("m", TEXTS)
    store.learn("m", ["send it back"], label="login")
    store.export("m", "m.kb")
    store.retract("m", [1])
    store.delete("m", all_versions=True)
    assert "the correction 1, which was retracted" in store.import_("m.kb").warnings[0]


def test_a_protected_tag_with_a_retracted_correction_is_not_promised_that_a_training_mends_it(released):
    taught = released.learn("m", ["send it back"], label="login").model
    released.retract("m", [1])
    [warning] = released.tag(taught, "signed", protect=True).warnings
    assert "until its protected tag is moved" in warning


def test_a_row_that_was_relabelled_and_forgotten_returns_with_its_first_class(released):
    released.relabel("m", 1, to="login")
    released.forget("m", 1)
    assert (released.retract("m", [1, 2]).warnings, labels(released)) == ([], AS_TRAINED)
