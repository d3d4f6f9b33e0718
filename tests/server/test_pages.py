"""The pages, in Chromium."""

from pathlib import Path

import pytest
from browser import chromium, visiting
from serving import eventually

expect = pytest.importorskip("playwright.sync_api").expect
CASES = ["kill those lights", "is it going to pour", "wake me at dawn", "something jazzy", "too bright in here"]
CASES += [f"{text} now" for text in CASES] + [f"well {text}" for text in CASES]
MARKUP = '<img src=x onerror=alert(1)><b>"bold"</b> {{ 7 * 7 }}'


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, server):
    with visiting(browser, server) as opened:
        yield opened


def log_answers(server, model, cases):
    server.get(f"/v1/answers/{server.post('/v1/classify', model=model, cases=cases)['answers'][-1]['id']}")


def shown(page):
    return page.locator(".case").inner_text()


def choice(page, number):
    return page.locator("[data-label]").nth(number - 1).get_attribute("data-label")


def taught(server, model):
    return {it.values["text"]: it.label for it in server.store.model(model).query("instances", taught=True)}


def test_logging_in_and_out(browser, server):
    with visiting(browser, server, role=None) as page:
        page.goto("/")
        for token in ("kb_wrong", server.tokens["review"]):
            page.get_by_label("Your token").fill(token)
            page.get_by_role("button", name="Log in").click()
            expect(page.get_by_text("unknown, or was revoked")).to_have_count(int(token == "kb_wrong"))
        expect(page.get_by_role("heading", name="Models")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Your token")).to_be_visible()
        assert page.goto("/").status == 401


def test_trying_a_text_marks_its_telling_words(page, intents):
    page.goto(f"/model?model={intents}")
    page.get_by_label("text").fill("Switch the lights OFF")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("light_off")
    assert "OFF" in " ".join(page.locator("mark:not(.against)").all_inner_texts())


def test_trying_a_row_shows_bars_or_the_error(page, server):
    rows = [{"income": n, "plan": "ab"[n % 2], "class": "high" if n > 60 else "low"} for n in range(0, 1200, 7)]
    server.store.train("scored", [row | {"income": row["income"] % 121} for row in rows], learner="scorecard")
    page.goto("/model?model=scored")
    page.get_by_label("income").fill("lots")
    page.get_by_role("button", name="Classify").click()
    expect(page.get_by_role("alert")).to_contain_text("lots")
    page.get_by_label("income").fill("40")
    page.get_by_role("button", name="Classify").click()
    expect(page.get_by_role("rowheader", name="income 40").first).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_reviewing_by_keyboard(page, server, intents):
    log_answers(server, intents, CASES + CASES)
    best = server.store.model(intents).suggest(CASES, top=50)[0]
    page.goto(f"/review?model={intents}")
    assert shown(page) == CASES[best.row - 1]
    expected = {}

    def decide(label, *keys):
        expected[shown(page)] = label
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#status")).to_contain_text(f"Saved as {label}. Live in")

    decide(choice(page, 1), "Enter")
    decide(choice(page, 2), "2")
    decide("light_on", *"light", "Space", *"on", "Enter")
    decide("4 seasons", "/", "4", "Space", *"seasons", "Enter")
    assert taught(server, intents) == expected
    assert server.store.info(intents).author == "reviewer"

    undone, _ = expected.popitem()
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".case")).to_have_text(undone)
    assert taught(server, intents) == expected
    page.keyboard.press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("Skipped")
    page.reload()
    expect(page.locator("#progress")).to_contain_text(f"{len(CASES) - 4} waiting")
    assert shown(page) not in [*expected, undone]


def test_two_reviewers_never_get_the_same_case(page, browser, server, intents):
    log_answers(server, intents, CASES)
    seen = []
    with visiting(browser, server) as other:
        for each in (page, other):
            each.goto(f"/review?model={intents}")
            shown(each)
        for each in (page, other):
            while each.locator("#work:visible, #empty:visible").get_attribute("id") == "work":
                seen.append(shown(each))
                each.get_by_role("button", name="Skip").click()
    assert sorted(seen) == sorted(CASES)


def test_a_decision_that_cannot_be_saved_comes_up_again(page, server, intents):
    log_answers(server, intents, CASES[:1])
    page.goto(f"/review?model={intents}")
    shown(page)
    page.route("**/review/decide", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    assert shown(page) == CASES[0]
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert list(eventually(lambda: taught(server, intents))) == CASES[:1]


def test_a_case_that_is_erased_while_it_is_shown_is_not_taught(page, server, intents):
    log_answers(server, intents, ["lights at Mill Race"])
    page.goto(f"/review?model={intents}")
    shown(page)
    server.store.erase("Mill Race")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no longer there")
    expect(page.locator("#work")).to_be_hidden()
    assert taught(server, intents) == {}


def test_the_queue_passes_over_cases_that_are_empty_taught_or_no_longer_fit(page, server):
    server.store.train("changed", [{"size": word, "class": word} for word in ("small", "big")], learner="ib1")
    log_answers(server, "changed", ["", "huge", "7", "8"])
    rows = [{"size": n + 0.5, "class": "big" if n > 5 else "small"} for n in range(12)]
    server.store.train("changed", rows, learner="ib1", fresh=True)
    server.learn("changed", "8", "big")
    page.goto("/review?model=changed")
    assert shown(page) == "7"
    expect(page.locator("#progress")).to_have_text("0 done, 1 waiting")


def test_uploading_a_file_to_review(page, server, intents):
    Path("wrong.csv").write_text("size,weight\n1,2\n")
    Path("new.csv").write_text("text,customer\nkill the lamps please,Zebedee\ncafé jazz,Zebedee\n", "cp1252")
    page.goto(f"/review?model={intents}&queue=upload")
    page.get_by_label("Add cases").set_input_files("wrong.csv")
    expect(page.get_by_role("alert")).to_contain_text("wrong.csv")
    page.get_by_label("encoding").select_option("cp1252")
    page.get_by_label("Add cases").set_input_files("new.csv")
    expect(page.locator("#progress")).to_contain_text("2 waiting")
    text = shown(page)
    page.keyboard.press("Enter")
    assert list(eventually(lambda: taught(server, intents))) == [text]
    assert server.store.erase("Zebedee", dry_run=True).logged_answers == 0
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()


def test_a_suspect_label_is_mended_and_the_mending_undone(page, server):
    rows = [{"text": f"{word} {case}", "class": word} for word in ("refund", "password") for case in CASES]
    text = "a refund please"
    server.store.train("noisy", [*rows, {"text": text, "class": "password"}])

    def label():
        return next(server.store.model("noisy").query("instances", feature=text)).label

    page.goto("/review?model=noisy&queue=suspect")
    assert (shown(page), choice(page, 1)) == (text, "refund")
    page.keyboard.press("Enter")
    eventually(lambda: label() == "refund")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#status")).to_have_text("Undone.")
    assert label() == "password"


def test_history_compares_releases_and_rolls_back_after_asking(page, browser, server, intents):
    server.learn(intents, "bedtime", "sleep", role="review")
    page.goto(f"/history?model={intents}")
    expect(page.locator("#version-2")).to_contain_text("Taught by reviewer")
    expect(page.get_by_role("button", name="Release")).to_have_count(0)
    page.get_by_role("link", name="Changes in version 2").click()
    expect(page.get_by_text("'bedtime' -> sleep")).to_be_visible()
    with visiting(browser, server, "admin") as owner:
        owner.goto(f"/history?model={intents}")
        for button in ("Cancel", "Release"):
            assert server.store.info(intents).tags == []
            owner.get_by_role("button", name="Release version 2").click()
            owner.get_by_role("dialog").get_by_role("button", name=button).click()
        expect(owner.locator("#version-2 .tag")).to_have_text("prod")
        owner.get_by_role("button", name="Roll back to version 1").click()
        owner.get_by_role("dialog").get_by_role("button", name="Roll back").click()
        expect(owner.locator("#version-1")).to_contain_text("current")
    # Undoing the lesson retracts it from the tag too, which takes a new version.
    assert (server.store.info(intents).version, server.store.info(f"{intents}@prod").version) == (1, 3)
    assert server.store.corrections(intents) == []


def test_searching_the_examples(page, server, intents):
    server.learn(intents, "lights at 14 Elm Terrace", "light_on")
    page.goto(f"/examples?model={intents}")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".list li")).to_have_count(1)
    for words, rows in [("elm terrace", 1), ("terrace elm", 0)]:
        page.get_by_role("searchbox").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator(".list li")).to_have_count(rows)


def test_every_page_keeps_text_as_text_names_its_controls_and_fits_a_phone(browser, server):
    rows = [{MARKUP: f"{MARKUP} {'long' * 40} {n}", "class": f"{MARKUP}{n % 2}"} for n in range(6)]
    server.store.train("markup", rows, text=MARKUP, clean="none", message=MARKUP)
    server.learn("markup", MARKUP, MARKUP)
    log_answers(server, "markup", [f"{MARKUP} again"])
    pages = ["", "docs", "absent", "diff?old=1&new=2&model=markup", f"examples?model=markup&label={MARKUP}x"]
    pages += [f"{name}?model=markup" for name in ("history", "learned", "examples", "drift", "review", "model")]
    unnamed = """() => [...document.querySelectorAll('a, button, input:not([type=hidden]), select, textarea')]
        .filter(it => !(it.ariaLabel || it.labels?.length || it.textContent.trim())).length"""
    with visiting(browser, server, "admin", viewport={"width": 360, "height": 700}) as page:
        for path in pages:
            assert page.goto(f"/{path}").status < 500
            if path.startswith("model"):
                page.get_by_role("textbox").fill(MARKUP)
                page.keyboard.press("Enter")
                expect(page.locator(".verdict")).to_contain_text(MARKUP)
            elif path.startswith("review"):
                assert shown(page) == f"{MARKUP} again"
            assert page.locator("main img, main b").count() == 0, path
            assert page.evaluate(unnamed) == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
