"""Whole tasks on a model's pages, in Chromium, each checked in the store afterwards."""

import re

import pytest
from browser import chromium, visiting
from made_tables import tagged_tickets
from serving import eventually
from support import EXAMPLES

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, server):
    with visiting(browser, server) as opened:
        opened.on("dialog", lambda dialog: dialog.accept())
        yield opened


@pytest.fixture
def owner(browser, server):
    with visiting(browser, server, "admin") as opened:
        opened.on("dialog", lambda dialog: dialog.accept())
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).click()
    page.wait_for_load_state()


def lessons(server, ref):
    return [each.values["text"] for each in server.store.model(ref).query("instances", taught=True)]


def test_logging_in_returns_to_the_page_and_a_failed_logout_says_so(browser, server):
    with visiting(browser, server, role=None) as page:
        page.goto("/history?model=first")
        for token in ("kb_wrong", server.tokens["review"]):
            page.get_by_label("Your token").fill(token)
            press(page, "Log in")
            expect(page.get_by_text("unknown, or was revoked")).to_have_count(int(token == "kb_wrong"))
        expect(page.locator("#version-1")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        page.wait_for_load_state()
        page.route("**/logout", lambda route: route.abort(), times=1)
        press(page, "Log out")
        expect(page.get_by_role("alert")).to_contain_text("still logged in")
        press(page, "Log out")
        expect(page.get_by_label("Your token")).to_be_visible()
        assert page.goto("/").status == 401


def test_a_trial_warns_of_a_mistyped_value_is_marked_when_edited_and_survives_back(page, server):
    server.store.train("tennis", EXAMPLES / "tennis.csv", learner="c45", label="play")
    page.goto("/model?model=tennis")
    page.get_by_label("sky").fill("suny")
    press(page, "Classify")
    expect(page.locator("#trial .notice").first).to_contain_text("suny")
    page.get_by_label("sky").fill("sunny")
    expect(page.locator("#try-outdated")).to_be_visible()
    press(page, "Classify")
    expect(page.locator("#try-outdated")).to_be_hidden()
    follow(page, "Learned")
    page.go_back()
    expect(page.get_by_label("sky")).to_have_value("sunny")
    expect(page.locator(".verdict")).to_be_visible()


def test_a_trial_warns_of_an_impossible_date(server):
    rows = [{"due": f"2024-{1 + n % 12:02}-15", "class": "late" if n % 12 > 5 else "early"} for n in range(24)]
    server.store.train("dated", rows, learner="c45")
    for due, is_impossible in [("2024-11-30", False), ("2024-11-31", True)]:
        shown = server.request("POST", "/try", json={"model": "dated", "cells": {"due": due}}).text
        assert (f"does not know <bdi>“{due}”" in shown.partition("<details")[0]) == is_impossible


def test_learned_shows_the_policys_rules_every_learned_rule_and_short_thresholds(server):
    rows = [{"size": n / 7, "class": f"c{n // 4}"} for n in range(120)]
    server.store.train("ruled", rows, learner="c45")
    server.store.policy("ruled", rules=[{"when": {"size": {"above": 50 / 3}}, "then": "c0"}])
    page = server.get("/learned", model="ruled", detail="full").text
    rules, learned = page.split("What c45 learned")
    assert re.search(r"If <bdi>size &gt; 16.6667</bdi>, then <strong><bdi>c0<", rules)
    assert len(set(re.findall(r"\bc\d+\b", learned))) == 30
    assert not re.search(r"\.\d{7}", page)


def test_an_example_is_found_by_its_key_relabelled_on_prod_removed_and_brought_back(page, server):
    rows = [{"ticket": f"T{n}", "text": f"{word} case {n}", "class": word} for n, word in enumerate(["a", "b"] * 30)]
    rows[7]["text"] = f"{'padding ' * 200}my zebra is lost"
    server.store.tag(server.store.train("keyed", rows, key="ticket", text="text", clean="none").model, "prod")

    def labels():
        refs = ("keyed", "keyed@prod")
        return [each.label for ref in refs for each in server.store.model(ref).query("instances", key="T7")]

    page.goto("/examples?model=keyed@prod")
    follow(page, "Next")
    expect(page.locator(".list li")).to_have_count(10)
    for words in ("lost zebra", "T7"):
        page.get_by_role("searchbox").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("#count")).to_contain_text("1 example.")
        expect(page.locator("mark")).to_have_text(["zebra", "lost"] if words != "T7" else [])
    follow(page, "T7")
    expect(page.locator(".case")).to_have_text(rows[7]["text"])
    page.get_by_label("New class").fill("zoo")
    press(page, "Relabel")
    expect(page.locator("#history")).to_contain_text("by reviewer")
    assert labels() == ["zoo", "zoo"]
    page.wait_for_load_state()
    press(page, "Remove")
    expect(page.locator("#done")).to_contain_text("was removed")
    assert labels() == []
    press(page, "Retract correction 2")
    expect(page.locator("#done")).to_have_text("Retracted correction 2.")
    assert labels() == ["zoo", "zoo"]


def test_an_example_is_not_changed_once_its_id_names_another(page, server):
    rows = [{"text": f"{word} case {n}", "class": word} for n, word in enumerate(["a", "b"] * 10)]
    server.store.train("refreshed", rows)
    page.goto("/example?model=refreshed&id=1")
    server.store.train("refreshed", rows[::-1], fresh=True)
    press(page, "Remove")
    expect(page.get_by_role("alert")).to_contain_text("has changed since")
    assert server.store.corrections("refreshed") == []


def test_an_example_with_several_labels_is_relabelled(page, server):
    server.store.train("sets", tagged_tickets(120, seed=1))
    page.goto("/example?model=sets&id=1")
    for box in page.get_by_role("checkbox").all():
        box.set_checked(box.get_attribute("value") == "login")
    page.get_by_label("A new label").fill("urgent")
    press(page, "Relabel")
    expect(page.locator("#label .badge")).to_have_text(["login", "urgent"])
    assert [each.id for each in server.store.model("sets").search("label=urgent")] == [1]
    for path in ("/examples", "/corrections", "/history", "/diff", "/learned", "/rollback"):
        assert "urgent" in server.get(path, model="sets", old=1, new=2).text, path
    for path in ("/model", "/monitor", "/release"):
        server.get(path, model="sets", version=1)
    server.store.relabel("sets", 1, to=[])
    assert 1 in [each.id for each in server.store.model("sets").search("label=")]


def test_one_authors_corrections_are_retracted_and_an_admin_erases_after_looking(page, owner, server, intents):
    server.store.learn(intents, ["bad one", "bad two"], label="light_on", author="mallory")
    server.store.learn(intents, ["lights at Mill Race"], label="light_on", author="ann")
    page.goto(f"/corrections?model={intents}")
    expect(page.get_by_label("Phrase or key")).to_have_count(0)
    page.get_by_label("Author").select_option("mallory")
    with page.expect_navigation():
        press(page, "Filter")
    press(page, "Retract all 2")
    expect(page.get_by_role("heading", name="No corrections match")).to_be_visible()
    assert lessons(server, intents) == ["lights at Mill Race"]

    owner.goto(f"/corrections?model={intents}")
    owner.get_by_label("Phrase or key").fill("mill race")
    press(owner, "Find")
    expect(owner.locator("#erasure")).to_contain_text("lights at Mill Race")
    assert lessons(server, intents) == ["lights at Mill Race"]
    owner.get_by_role("button", name="for good").click()
    expect(owner.locator("#erasure")).to_contain_text("Erased 1 example")
    expect(owner.locator("main")).not_to_contain_text("lights at Mill Race")
    assert lessons(server, intents) == []
    owner.goto(f"/history?model={intents}")
    expect(owner.locator("#version-3")).to_contain_text("Taught by ann")
    assert "Mill Race" not in owner.content()
    for link in owner.locator("a[href*=diff]").all():
        server.request("GET", link.get_attribute("href"))


def test_a_release_and_a_rollback_show_their_effect_and_are_refused_once_that_is_outdated(page, owner, server, intents):
    store, prod = server.store, f"{intents}@prod"
    store.tag(intents, "prod")
    server.learn(intents, "bedtime", "sleep", role="review")
    page.goto(f"/history?model={intents}")
    expect(page.locator("#version-2")).to_contain_text("bedtime")
    expect(page.get_by_role("link", name="Release")).to_have_count(0)
    follow(page, "Changes in version 2")
    expect(page.locator("#answers")).to_contain_text("sleep")

    owner.goto(f"/history?model={intents}")
    follow(owner, "Release version 2")
    owner.get_by_label("Tag", exact=True).fill("Prod")
    expect(owner.locator("#effect")).to_have_count(0)
    with owner.expect_navigation():
        press(owner, "Show the effect")
    expect(owner.locator("#effect")).to_contain_text(f"{prod} moves from version 1 to version 2")
    expect(owner.locator("section", has_text="Corrections gained")).to_contain_text("bedtime")
    expect(owner.locator("#gate")).to_contain_text("Nothing was compared")
    expect(owner.locator("#effect form:invalid")).to_have_count(1)
    owner.get_by_label("with no comparison").check()
    press(owner, "Release anyway")
    expect(owner.locator("#version-2 .tag")).to_have_text("prod")
    expect(owner.locator("#version-2")).to_contain_text("by force, with nothing compared")

    follow(owner, "Roll back to version 1")
    expect(owner.locator("#moves")).to_contain_text(f"{prod} moves from version 2")
    expect(owner.locator("section", has_text="To be retracted")).to_contain_text("bedtime")
    assert lessons(server, prod) == ["bedtime"]
    store.tag(intents, "frozen", protect=True)
    press(owner, "Roll back")
    expect(owner.get_by_role("alert")).to_contain_text("has changed")
    owner.reload()
    expect(owner.locator("#moves")).to_contain_text("keeps 1 correction")
    press(owner, "Roll back")
    expect(owner.locator("#version-1")).to_contain_text("current")
    assert [lessons(server, ref) for ref in (intents, prod, f"{intents}@frozen")] == [[], [], ["bedtime"]]
    expect(owner.get_by_role("link", name="Roll back to version 2")).to_have_count(0)
    press(owner, "Remove the tag frozen")
    expect(owner.locator("#done")).to_contain_text("was removed")
    assert "frozen" not in store.info(f"{intents}@2").tags


def test_the_gate_compares_on_logged_outcomes_and_the_monitor_shows_them(owner, server):
    def rows(numbers, flipped=False):
        return [{"size": n / 2, "class": "big" if (n % 100 > 50) != flipped else "small"} for n in numbers]

    server.store.tag(server.store.train("sized", rows(range(0, 100, 2)), learner="c45").model, "prod")
    server.store.train("sized", rows(range(0, 100, 2), flipped=True))
    asked = rows(range(1, 100, 2))
    answers = server.post("/v1/classify", model="sized@prod", cases=asked)["answers"]
    outcomes = [{"id": answer["id"], "label": row["class"]} for answer, row in zip(answers, asked, strict=True)]
    server.post("/v1/outcomes", model="sized", outcomes=outcomes)
    eventually(lambda: server.get("/v1/monitor", model="sized@prod").json()["outcomes"] == 50)
    owner.goto("/monitor?model=sized")
    follow(owner, "See sized@prod")
    expect(owner.locator("#live")).to_contain_text("50 answers, 50 with an outcome")
    owner.goto("/release?model=sized&version=2")
    expect(owner.locator("#gate .badge.bad").first).to_be_visible()
    owner.get_by_label("although a check failed").check()
    press(owner, "Release anyway")
    expect(owner.locator("#version-2")).to_contain_text("although a check failed")
    assert server.store.moves("sized")[0].gate["forced"]
