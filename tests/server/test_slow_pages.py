"""What is slow to make does not keep a page or a queue from showing. An event stands in for the slow work."""

import threading

import pytest
from browser import chromium, visiting
from serving import eventually, serving_here
from support import EXAMPLES

import kbstore


def held_back(monkeypatch, owner, name):
    """Make a method wait until the event that this returns is set."""
    method, may_go_on = getattr(owner, name), threading.Event()

    def waiting(*args, **kwargs):
        assert may_go_on.wait(60)
        return method(*args, **kwargs)

    monkeypatch.setattr(owner, name, waiting)
    return may_go_on


@pytest.mark.parametrize(("keep", "expected"), [(True, "bedtime"), (False, "Not found")])
def test_a_slow_page_shows_its_tabs_first_and_then_its_content_or_its_error(store, monkeypatch, keep, expected):
    store.train("intents", EXAMPLES / "intents.csv")
    store.learn("intents", ["bedtime"], label="sleep")
    with serving_here(store, "kb.fs") as server:
        monkeypatch.setattr("kbstore.server.pages.streaming.WAIT_SECONDS", 0)
        may_go_on = held_back(monkeypatch, kbstore.Store, "diff")
        headers = {"Authorization": f"Bearer {server.tokens['review']}", "Accept": "text/html"}
        with server.http.stream("GET", "/diff?model=intents&old=1&new=2", headers=headers) as reply:
            parts, page = reply.iter_text(), ""
            while "Loading" not in page:
                page += next(parts)
            assert "<title>Changes · intents" in page
            assert 'aria-current="page">History' in page
            if not keep:
                store.delete("intents@1")
            may_go_on.set()
            page += "".join(parts)
    assert expected in page.partition("Loading")[2]
    assert [page.count(tag) for tag in ("<main", "</main>", "</html>", 'id="done"')] == [1, 1, 1, 1]


@pytest.mark.slow
def test_a_browser_shows_that_a_page_is_loading_until_it_has_come(store, monkeypatch):
    expect = pytest.importorskip("playwright.sync_api").expect
    store.train("intents", EXAMPLES / "intents.csv")
    with serving_here(store, "kb.fs") as server, chromium() as browser, visiting(browser, server) as page:
        may_go_on = held_back(monkeypatch, kbstore.Store, "diff")
        page.goto("/diff?model=intents&old=1&new=1", wait_until="commit")
        expect(page.locator("#waiting")).to_have_css("text-align", "center")  # The style sheet has been applied.
        expect(page.locator("#waiting")).to_be_visible()
        may_go_on.set()
        expect(page.get_by_role("heading", name="No difference")).to_be_visible()
        expect(page.locator("#waiting")).to_be_hidden()


def test_suspects_come_when_the_first_audit_ends_and_go_on_during_the_next(store, monkeypatch):
    rows = [{"size": n, "class": "big" if (n > 50) != (n in (10, 90)) else "small"} for n in range(100)]
    store.train("sizes", rows, learner="c45")
    with serving_here(store, "kb.fs") as server:
        monkeypatch.setattr("kbstore.server.review.queues.AUDIT_WAIT_SECONDS", 0)
        may_go_on = held_back(monkeypatch, kbstore.Model, "audit")

        def counts():
            return server.post("/review/next", model="sizes", queue="suspect", session="0" * 32, count=0)["counts"]

        assert (counts()["waiting"], counts()["preparing"]) == (0, True)
        may_go_on.set()
        suspects = eventually(lambda: counts()["waiting"])
        may_go_on.clear()
        store.train("sizes", [*rows, {"size": 25.5, "class": "big"}])
        assert (counts()["waiting"], counts()["preparing"]) == (suspects, False)
        may_go_on.set()
        eventually(lambda: counts()["waiting"] > suspects)
