"""The pages, in Chromium."""

import pytest
from browser import chromium, visiting

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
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


def test_trying_a_text_marks_its_telling_words(page, intents):
    page.goto(f"/model?model={intents}")
    page.get_by_label("text").fill("Switch the lights OFF")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("light_off")
    assert "OFF" in " ".join(page.locator("mark:not(.against)").all_inner_texts())


def test_an_examples_duration_is_shown_in_hours_and_minutes(page, server):
    rows = [{"spent": f"{1 + n}h 9m", "plan": "ab"[n % 2], "class": "slow" if n > 9 else "quick"} for n in range(20)]
    server.store.train("timed", rows, learner="c45")
    page.goto("/examples?model=timed")
    expect(page.get_by_role("cell", name="1h 9m", exact=True)).to_be_visible()
    page.goto("/example?model=timed&id=1")
    assert "1h 9m" in shown(page)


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


def test_every_page_keeps_text_as_text_names_its_controls_and_fits_a_phone(browser, server):
    rows = [{MARKUP: f"{MARKUP} {'long' * 40} {n}", "class": f"{MARKUP}{n % 2}"} for n in range(6)]
    server.store.train("markup", rows, text=MARKUP, clean="none", message=MARKUP)
    server.learn("markup", MARKUP, MARKUP)
    log_answers(server, "markup", [f"{MARKUP} again"])
    pages = ["", "docs", "absent", "diff?old=1&new=2&model=markup", f"examples?model=markup&label={MARKUP}x"]
    pages += [
        f"{name}?model=markup"
        for name in ("history", "learned", "examples", "monitor", "corrections", "review", "model")
    ]
    pages += [f"{name}&model=markup" for name in ("example?id=7", "release?version=2", "rollback?to=1", "examples?q=b")]
    unnamed = """() => [...document.querySelectorAll('a, button, input:not([type=hidden]), select, textarea')]
        .filter(it => !(it.ariaLabel || it.labels?.length || it.textContent.trim())).length"""
    with visiting(browser, server, "admin", viewport={"width": 360, "height": 700}) as page:
        for path in pages:
            assert page.goto(f"/{path}").status == (404 if path == "absent" else 200), path
            if path.startswith("model"):
                page.get_by_role("textbox").fill(MARKUP)
                page.keyboard.press("Enter")
                expect(page.locator(".verdict")).to_contain_text(MARKUP)
            elif path.startswith("review"):
                assert shown(page) == f"{MARKUP} again"
            assert page.locator("main img, main b").count() == 0, path
            assert page.evaluate(unnamed) == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
