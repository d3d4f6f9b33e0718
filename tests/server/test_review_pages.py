"""Whole tasks on the review page, in Chromium. Each ends by looking at the store."""

from pathlib import Path

import pytest
from browser import chromium, visiting
from made_tables import tagged_tickets
from serving import eventually, serving
from support import EXAMPLES

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
CASES = ["kill those lights", "is it going to pour", "wake me at dawn", "something jazzy", "too bright in here"]
CASES += [f"{text} now" for text in CASES] + [f"well {text}" for text in CASES]
PRESS_AND_READ = """key => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    return document.querySelector(".case").innerText;
}"""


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


def expect_status(page, words):
    expect(page.locator("#status")).to_contain_text(words)


def taught(server, model):
    return {it.values["text"]: it.label for it in server.store.model(model).query("instances", taught=True)}


def test_reviewing_by_keyboard(page, server, intents):
    log_answers(server, intents, CASES + CASES)
    best = server.store.model(intents).suggest(CASES, top=50)[0]
    page.goto(f"/review?model={intents}")
    assert shown(page) == CASES[best.row - 1]
    expected = {}

    def decide(label, keys):
        expected[shown(page)] = label
        page.keyboard.type(keys, delay=30)
        expect_status(page, f"Saved as {label}. Live in {intents}@{len(expected) + 1}")

    decide(choice(page, 1), "\n")
    case = shown(page)
    expected[case] = choice(page, 2)
    assert page.evaluate(PRESS_AND_READ, "2") != case
    expect_status(page, f"Saved as {expected[case]}. Live in {intents}@3")
    decide("light_on", "light on\n")
    decide("2fa_problem", "2fa_problem\n")
    decide("4 seasons", "4 seasons\n")
    assert taught(server, intents) == expected
    assert server.store.info(intents).author == "reviewer"

    undone, _ = expected.popitem()
    held_back = []
    page.route("**/review/undo", lambda route: held_back.append(route), times=1)
    for key in ("ArrowLeft", "Enter", "1"):  # The last two come before the undone case is back.
        page.keyboard.press(key)
    expect_status(page, "Undoing")
    eventually(lambda: page.wait_for_timeout(20) or held_back)[0].continue_()
    expect(page.locator(".case")).to_have_text(undone)
    page.get_by_label("Another class").fill("seasons")
    expect(page.get_by_role("option")).to_have_text(["Make the new class “seasons”"])
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    expect_status(page, "Skipped")
    assert taught(server, intents) == expected
    assert len(server.store.corrections(intents)) == 4


def test_two_people_share_prods_queue_and_a_rollback_brings_a_case_back(page, browser, server, intents):
    server.store.tag(intents, "prod")
    log_answers(server, f"{intents}@prod", CASES[:6])
    with visiting(browser, server, "admin") as other:
        for each in (page, other):
            each.goto(f"/review?model={intents}@prod")
            shown(each)
        expect(other.locator("#progress")).to_have_text("0 done, 1 waiting, 5 with others")
        theirs, mine = shown(other), shown(page)
        other.get_by_role("button", name="Skip").click()
        expect(other.get_by_role("heading", name="No case is free")).to_be_visible()
        page.keyboard.type("drama\n")
        expect_status(page, "Live in")
        other.get_by_role("button", name="Bring back 1 skipped").click()
        expect(other.locator(".case")).to_have_text(theirs)
        other.keyboard.type("comedy\n")
        expect_status(other, "Live in")
        assert taught(server, f"{intents}@prod") == {mine: "drama", theirs: "comedy"}
        server.store.rollback(f"{intents}@prod")
        other.get_by_role("button", name="Look again").click()
        expect(other.locator(".case")).to_have_text(theirs)
    assert [each.author for each in server.store.corrections(intents)] == ["reviewer"]


def test_a_lost_reply_teaches_once(page, server, intents):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    log_answers(server, intents, CASES[:1])
    page.goto(f"/review?model={intents}")
    shown(page)
    page.route("**/review/decide", lose_the_reply, times=1)
    page.keyboard.type("drama\n")
    expect_status(page, f"Live in {intents}@2")
    page.keyboard.press("ArrowLeft")
    expect_status(page, "Undone")
    assert taught(server, intents) == {}

    page.route("**/review/decide", lose_the_reply, times=4)
    page.keyboard.type("drama\n")
    expect(page.get_by_role("alert")).to_contain_text("may not have been saved")
    assert shown(page) == CASES[0]
    page.keyboard.type("comedy\n")
    expect_status(page, "Saved as comedy")
    assert [each.label for each in server.store.corrections(intents)] == ["comedy"]


def test_a_case_that_is_erased_while_it_is_shown_is_not_taught(page, server, intents):
    log_answers(server, intents, ["lights at Otter Lane"])
    page.goto(f"/review?model={intents}")
    shown(page)
    server.store.erase("Otter Lane")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no longer there")
    expect(page.locator("#work")).to_be_hidden()
    assert taught(server, intents) == {}


def test_the_queue_passes_over_cases_that_are_empty_taught_or_no_longer_fit(page, server):
    server.store.train("resized", [{"size": word, "class": word} for word in ("small", "big")], learner="ib1")
    log_answers(server, "resized", ["", "huge", "7", "8"])
    rows = [{"size": n + 0.5, "class": "big" if n > 5 else "small"} for n in range(12)]
    server.store.train("resized", rows, learner="ib1", fresh=True)
    server.learn("resized", "8", "big")
    page.goto("/review?model=resized")
    assert shown(page) == "7"
    expect(page.locator("#progress")).to_have_text("0 done, 1 waiting")


def test_review_does_not_bring_back_a_renamed_class(page, server, intents):
    log_answers(server, intents, ["kill those lights"])
    page.goto(f"/review?model={intents}")
    server.store.relabel(intents, label=choice(page, 1), to="darkness")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("now called darkness")
    page.goto(f"/review?model={intents}&queue=spot")
    shown(page)
    page.keyboard.press("Enter")
    expect_status(page, "Recorded as darkness")
    assert taught(server, intents) == {}


def test_a_spot_check_teaches_only_by_its_own_key(page, server, intents):
    log_answers(server, intents, ["lights off please"] * 2)
    page.goto(f"/review?model={intents}&queue=spot")
    shown(page)
    page.keyboard.press("Enter")
    expect_status(page, "Recorded as light_off")
    page.keyboard.type("drama\n")
    expect_status(page, "Recorded as drama")
    report = server.get("/v1/monitor", model=intents).json()
    assert (report["outcomes"], report["accuracy"], taught(server, intents)) == (2, 0.5, {})
    page.keyboard.press("+")
    expect_status(page, "Taught as drama")
    assert taught(server, intents) == {"lights off please": "drama"}
    page.keyboard.press("ArrowLeft")
    expect_status(page, "Undone")
    assert (server.get("/v1/monitor", model=intents).json()["outcomes"], taught(server, intents)) == (1, {})


def test_several_labels_are_ticked_and_then_saved(page, server):
    server.store.train("ticked", tagged_tickets(120, 0))
    text = next(row["text"] for row in tagged_tickets(9, 1) if len(row["tags"]) == 2)
    log_answers(server, "ticked", [text])
    page.goto("/review?model=ticked")
    shown(page)
    proposed = {each.get_attribute("data-label") for each in page.locator("[aria-pressed=true]").all()}
    assert proposed == set(server.store.model("ticked").classify(text).label)
    expected = sorted(proposed ^ {choice(page, 1), choice(page, 3)} | {"2fa"})
    page.keyboard.type("2fa\n13\n", delay=30)
    expect_status(page, "Live in")
    assert server.store.model("ticked").classify(text).label == expected


def test_a_suspect_label_is_mended_and_then_confirmed_instead(page, server):
    rows = [{"text": f"{word} {case}", "class": word} for word in ("refund", "password") for case in CASES]
    text = "a refund please"
    server.store.train("suspected", [*rows, {"text": text, "class": "password"}])

    def label():
        return next(server.store.model("suspected").query("instances", feature=text)).label

    page.goto("/review?model=suspected&queue=suspect")
    assert (shown(page), choice(page, 1)) == (text, "refund")
    page.keyboard.press("Enter")
    eventually(lambda: label() == "refund")
    page.keyboard.press("ArrowLeft")
    expect_status(page, "Undone")
    page.get_by_role("button", name="password keep").click()
    page.get_by_text("Confirmed labels").click()
    expect(page.get_by_text("Confirmed by reviewer")).to_be_visible()
    assert (label(), len(server.store.model("suspected").audit())) == ("password", 0)
    page.get_by_role("button", name="Review again").click()
    expect(page.locator(".case")).to_have_text(text)
    assert len(server.store.model("suspected").audit()) == 1


def test_undo_stays_in_view_under_a_case_with_many_columns(browser, server):
    rows = [{f"column {c}": f"v{n % 3}" for c in range(19)} | {"class": f"c{n % 3}"} for n in range(30)]
    server.store.train("broad", rows, learner="c45")
    log_answers(server, "broad", [rows[0] | {"column 3": "v1"}])
    with visiting(browser, server, viewport={"width": 360, "height": 640}) as page:
        page.goto("/review?model=broad")
        shown(page)
        expect(page.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)


def test_an_upload_outlasts_a_restart_of_a_server_with_no_log(browser, store):
    store.train("m", EXAMPLES / "intents.csv")
    Path("wrong.csv").write_text("size,weight\n1,2\n")
    Path("new.csv").write_text("text,customer\nkill the lamps,Zebedee\ncafé jazz,Zebedee\nhum,Zebedee\n", "cp1252")
    with serving(store, "kb.fs") as server, visiting(browser, server) as page:
        page.goto("/review?model=m")
        page.get_by_label("Add cases").set_input_files("wrong.csv")
        expect(page.get_by_role("alert")).to_contain_text("wrong.csv")
        page.get_by_label("encoding").select_option("cp1252")
        page.get_by_label("Add cases").set_input_files("new.csv")
        expect(page.locator("#progress")).to_contain_text("3 waiting")
        text = shown(page)
        server.process.kill()
        server.process.stdout.read()  # The worker shares this pipe, and outlives its supervisor by a moment.
        page.keyboard.type("drama\n")
        expect(page.get_by_role("alert")).to_contain_text("comes up again")
        with serving(store, "kb.fs", port=server.url.rpartition(":")[2], tokens=False):
            page.keyboard.press("ArrowRight")
            expect(page.locator(".case")).to_have_text(text)
            page.keyboard.type("drama\n")
            expect_status(page, "Live in m@2")
            page.once("dialog", lambda dialog: dialog.accept())
            page.get_by_role("button", name="Discard").click()
            expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert taught(server, "m") == {text: "drama"}
    assert b"Zebedee" not in b"".join(file.read_bytes() for file in Path().glob("kb.fs*"))
