import json
import random

import pandas as pd
import pytest

import kbstore


def rows(count, seed, *, wrong=0.0, rare=True):
    """Sizes above 50 are mostly `big`, and a few parcels are `fragile`. The share `wrong` of the sizes mislead."""
    chance, made = random.Random(seed), []
    for _ in range(count):
        size, wrap = chance.uniform(0, 100), "foam" if chance.random() < 0.03 else "paper"
        label = "big" if chance.gauss(size, 5) > 50 + 100 * wrong else "small"
        made.append({"size": size, "wrap": wrap, "class": "fragile" if wrap == "foam" and rare else label})
    return made


def failed(release):
    return [check.name for check in release.checks if not check.passed]


@pytest.fixture
def live(store):
    store.train("m", rows(1000, 0), learner="c45")
    store.tag("m", "prod", protect=True)
    return store


def test_an_equal_candidate_moves_a_protected_tag_and_the_log_keeps_the_figures(live):
    live.train("m", rows(1000, 1))
    test = rows(1000, 2)
    release = live.release("m", "prod", on=test + rows(1000, 0)[:30] + rows(1000, 1)[:20], author="ann")
    assert (release.released, release.rows, release.trained_on) == (True, 1000, 50)
    assert [release.old.accuracy, release.new.accuracy] == [
        live.model(f"m@{n}").evaluate(test).accuracy for n in (1, 2)
    ]
    assert live.info("m@prod").version == 2 and live.info("m@prod").protected_tags == ["prod"]
    move = live.moves("m")[0]
    assert (move.action, move.author, move.gate["forced"]) == ("release", "ann", False)
    assert move.gate["new"]["cost"] == release.new.cost
    assert live.rollback("m@prod").version == 1


def test_a_worse_candidate_is_refused_unless_forced(live, kb):
    live.train("m", rows(1000, 1, wrong=0.1))
    pd.DataFrame(rows(1000, 2)).to_csv("test.csv", index=False)
    refused = kb("release", "m", "prod", "--on", "test.csv", status=1)
    assert "m@1" in refused.stdout and "FAILED  It is clearly worse" in refused.stdout and "--force" in refused.stderr
    assert failed(live.release("m", "prod", on="test.csv", dry_run=True)) == ["loss"]
    assert live.info("m@prod").version == 1
    forced = json.loads(kb("release", "m", "prod", "--on", "test.csv", "--force", "--json").stdout)
    assert (forced["released"], forced["passed"], forced["forced"]) == (True, False, True)
    assert "FORCED past loss" in kb("log", "m").stdout


def test_the_candidates_costs_decide(live):
    live.train("m", rows(1000, 0), learner="scorecard")
    live.tag("m", "prod")
    live.policy("m", cost={"big": 5})
    release = live.release("m", "prod", on=rows(2000, 2))
    assert release.new.accuracy < release.old.accuracy and release.new.cost < release.old.cost


def test_a_lost_or_collapsed_class_is_refused(live):
    live.train("m", rows(1000, 1, rare=False), force=True)
    assert "lost_class" in failed(live.release("m", "prod", on=rows(500, 2, rare=False), dry_run=True))
    live.train("m", [*rows(1000, 1, rare=False), {"size": 3, "wrap": "paper", "class": "fragile"}])
    with pytest.raises(kbstore.ReleaseRefused, match="'fragile' from 100% to 0%") as refused:
        live.release("m", "prod", on=rows(1000, 2))
    assert "lost_class" not in failed(refused.value.release)


@pytest.mark.parametrize("name_in_test", ["fragile", "glass"])
def test_a_renamed_class_is_not_lost_under_either_name(live, name_in_test):
    live.relabel("m", label="fragile", to="glass")
    test = [row | {"class": name_in_test} if row["class"] == "fragile" else row for row in rows(1000, 2)]
    release = live.release("m", "prod", on=test)
    assert release.old == release.new and release.new.accuracy > 0.9


def test_a_forgotten_class_and_that_of_a_retracted_lesson_are_not_lost(live):
    live.learn("m", [{"size": 1, "wrap": "tin", "class": "typo"}])
    live.tag("m", "prod")
    live.retract("m", 1)
    live.forget("m", label="fragile")
    live.train("m", rows(1000, 0))
    assert live.release("m", "prod", on=rows(1000, 2)).passed


def test_too_few_rows_are_refused_and_copies_count_once(live):
    live.train("m", rows(1000, 1))
    for test in (rows(50, 2), rows(50, 2) * 10, rows(1000, 1)):
        assert failed(live.release("m", "prod", on=test, dry_run=True)) == ["rows"]


def test_a_new_tag_is_checked_only_for_the_promise_and_the_cases_that_must_pass(live):
    live.policy("m", precision=0.9)
    assert failed(live.release("m", "new", on=rows(500, 2, wrong=0.3), dry_run=True)) == ["promise"]
    cases = [{"size": 99, "wrap": "paper", "class": "big"}, {"size": 1, "wrap": "paper", "class": "big"}]
    with pytest.raises(kbstore.ReleaseRefused, match="row 2 gets 'small', not 'big'"):
        live.release("m", "new", on=rows(20, 2), must_pass=cases)
    assert live.release("m", "new", on=rows(20, 2), must_pass=cases[:1]).previous is None
    assert live.info("m@new").version == 2


def test_rows_that_the_live_version_cannot_read_need_force(live):
    live.train("m", rows(1000, 1), ignore="wrap", force=True)
    test = pd.DataFrame(rows(500, 2)).drop(columns="wrap")
    with pytest.raises(kbstore.ReleaseRefused, match="m@1 cannot answer the rows"):
        live.release("m", "prod", on=test)
    assert live.release("m", "prod", on=test, force=True).forced


def test_the_weights_of_the_rows_decide_which_version_is_worse(store):
    store.train("m", [row | {"w": 1} for row in rows(1000, 0, rare=False)], learner="c45", weight="w")
    store.tag("m", "prod")
    store.train("m", [row | {"w": 1} for row in rows(1000, 1, wrong=0.1, rare=False)])
    test = rows(3000, 2, rare=False)
    assert failed(store.release("m", "prod", on=test, dry_run=True)) == ["loss"]

    # The candidate says small more often, which pays where those rows stand for many.
    weighted = [row | {"w": 30 if row["class"] == "small" else 1} for row in test]
    release = store.release("m", "prod", on=weighted)
    for ref, figures in (("m@1", release.old), ("m@2", release.new)):
        labels = store.model(ref).classify_many(test).labels
        wrong = sum(row["w"] for row, label in zip(weighted, labels, strict=True) if label != row["class"])
        assert figures.cost == pytest.approx(wrong / sum(row["w"] for row in weighted))
    assert release.new.cost < release.old.cost


def test_releasing_the_version_that_a_tag_holds_logs_no_move(live):
    moves = live.moves("m")
    release = live.release("m", "prod", on=rows(200, 2))
    assert (release.released, release.move, live.moves("m")) == (True, None, moves)
    assert release.lines()[-1] == "m@prod is m@1 already"


def test_a_release_with_no_rows_needs_force(live, kb):
    live.train("m", rows(1000, 1))
    assert "--on FILE" in kb("release", "m", "prod", status=2).stderr
    assert "by force" in kb("release", "m", "prod", "--force").stdout
    assert live.info("m@prod").version == 2
