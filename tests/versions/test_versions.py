import pytest
from support import EXAMPLES, json_lines

import kbstore

TENNIS = EXAMPLES / "tennis.csv"


def one_class(label):
    return [{"sky": "sunny", "class": label}]


@pytest.fixture
def three(store):
    for label in ("one", "two", "three"):
        store.train("m", one_class(label), learner="ib1", message=label)
    return store


def answer(store, ref="m"):
    return store.model(ref).classify({"sky": "sunny"}).label


def test_each_training_is_a_numbered_version_that_stays_put(three):
    assert [answer(three, ref) for ref in ("m@1", "m@2", "m@3", "m")] == ["one", "two", "three", "three"]
    assert [(each.version, each.parent, each.message) for each in three.log("m")] == [
        (3, 2, "three"),
        (2, 1, "two"),
        (1, None, "one"),
    ]


def test_rolling_back_again_goes_further_back_and_destroys_nothing(three):
    assert [three.rollback("m").version, three.rollback("m").version] == [2, 1]
    with pytest.raises(kbstore.KBError, match="nowhere earlier"):
        three.rollback("m")
    assert (answer(three), answer(three, "m@3")) == ("one", "three")


def test_a_rollback_returns_to_what_was_live_not_to_the_lower_number(three):
    three.rollback("m", to=1)
    change = three.train("m", one_class("four"), learner="ib1")
    assert (change.version, change.parent) == (4, 1)
    assert [three.rollback("m").version, three.rollback("m").version] == [1, 3]


def test_a_tag_moves_and_rolls_back_by_itself(three):
    three.tag("m@1", "prod")
    three.tag("m", "prod")
    assert answer(three, "m@prod") == "three"
    three.rollback("m@prod")
    assert (answer(three, "m@prod"), answer(three)) == ("one", "three")
    three.untag("m", "prod")
    with pytest.raises(kbstore.NotFoundError, match="no tag 'prod'"):
        three.model("m@prod")


@pytest.mark.parametrize("tag", ["7", "２", "", "a b", "a@b"])
def test_a_tag_cannot_look_like_anything_else(three, tag):
    with pytest.raises(kbstore.UsageError):
        three.tag("m", tag)


def test_the_log_shows_every_move(three, kb):
    kb("tag", "m@2", "prod")
    kb("rollback", "m")
    assert [(m.action, m.tag, m.previous, m.version) for m in three.moves("m")[:3]] == [
        ("rollback", None, 3, 2),
        ("tag", "prod", None, 2),
        ("train", None, 2, 3),
    ]
    assert "m: 3 -> 2" in kb("log", "m").stdout
    second = json_lines(kb("log", "m", "--json"))[1]
    assert {"version", "parent", "created", "learner", "instances", "message", "tags"} <= second.keys()
    assert (second["tags"], [move["action"] for move in second["moves"]]) == (["prod"], ["train", "tag", "rollback"])


def test_a_tagged_version_is_not_deleted(three):
    three.tag("m@2", "prod")
    for everything in (False, True):
        with pytest.raises(kbstore.KBError, match="tagged 'prod'"):
            three.delete("m@2", all_versions=everything)
    assert len(three.log("m")) == 3


def test_deleting_the_current_version_falls_back_past_deleted_ones(three):
    assert three.delete("m@2") + three.delete("m") == ["m@2", "m@3"]
    assert answer(three) == "one"
    with pytest.raises(kbstore.NotFoundError, match="was deleted"):
        three.model("m@2")


def test_version_numbers_are_not_reused_even_after_the_whole_model_is_deleted(three):
    three.delete("m", all_versions=True)
    assert three.models() == []
    assert three.train("m", one_class("four"), learner="ib1").model == "m@4"


def test_a_mistyped_name_gets_a_suggestion_and_makes_no_file(store, kb, tmp_path):
    store.train("tennis", TENNIS, learner="ib1")
    before = set(tmp_path.iterdir())
    assert "Did you mean 'tennis'?" in kb("classify", "tenis", "--set", "sky=rain", status=1).stderr
    assert "kb.fs" in kb("classify", "tennis", "--set", "sky=rain", "--store", "kbb.fs", status=1).stderr
    assert set(tmp_path.iterdir()) == before


def test_diff_names_the_instances_and_parameters_that_changed(store, kb):
    store.train("m", TENNIS, learner="ib1")
    store.learn("m", [{"sky": "fog", "wind": "weak", "play": "no"}])
    store.forget("m", 3)
    store.train("m", TENNIS, learner="ib1", params={"k": 3})
    result = store.diff("m@1", "m")
    assert result.settings == {"k": (1, 3)}
    assert ([each["id"] for each in result.instances.added], result.instances.removed[0]["id"]) == ([15], 3)
    assert "+ #15 sky=fog" in kb("diff", "m@1", "m").stdout
    assert "do not differ" in kb("diff", "m", "m").stdout


def test_diff_on_rows_says_whether_each_change_is_for_the_better(store, kb, tmp_path):
    store.train("m", [{"a": value, "class": "p"} for value in "wxyz"], learner="ib1")
    store.learn("m", [{"a": value, "class": "q"} for value in "xyz"])
    (tmp_path / "rows.csv").write_text("a,class\nw,p\nx,q\ny,p\nz,r\n")
    result = json_lines(kb("diff", "m@1", "m@2", "--on", "rows.csv", "--json"))[0]
    assert [(a["row"], a["verdict"]) for a in result["answers"]] == [(2, "better"), (3, "worse"), (4, "still wrong")]
    assert [a.verdict for a in store.diff("m@1", "m@2", on=[{"a": "x"}]).answers] == [None]
