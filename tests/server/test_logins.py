"""Logins: how they begin, expire and end, also between servers."""

import pytest
from servers import postgresql, zeo
from serving import logged_in, serving, serving_here
from support import EXAMPLES

import kbstore

HOUR = 3600


def status_with(server, login):
    return server.http.get("/v1/models", headers=login).status_code


def test_logging_out_ends_that_login_for_every_worker_and_no_other(server):
    login, other = logged_in(server, "review"), logged_in(server, "review")
    server.request("POST", "/logout", role=None, headers=login | {"X-CSRF-Token": ""}, status=403)
    assert status_with(server, login) == 200
    server.request("POST", "/logout", role=None, headers=login, status=204)
    assert {status_with(server, login) for _ in range(8)} == {401}
    assert status_with(server, other) == 200


def test_a_login_writes_nothing_expires_after_twelve_hours_and_cannot_be_prolonged(store, clock):
    store.train("intents", EXAMPLES / "intents.csv")
    with serving_here(store, "kb.fs") as server:
        stamp = store.stamp()
        login, ended = logged_in(server, "review"), logged_in(server, "review")
        assert store.stamp() == stamp
        server.request("POST", "/logout", role=None, headers=ended, status=204)
        clock.advance(12 * HOUR - 300)
        assert (status_with(server, login), status_with(server, ended)) == (200, 401)
        clock.advance(301)
        assert status_with(server, login) == 401
        start, expires, key = login["Cookie"].split(".")
        assert status_with(server, {"Cookie": f"{start}.{int(expires) + HOUR}.{key}"}) == 401
        server.request("POST", "/logout", role=None, headers=logged_in(server, "review"), status=204)
        assert len(store.settings("ended_logins")) == 1


def test_two_servers_on_one_host_have_a_cookie_each(server, store):
    store.train("intents", EXAMPLES / "intents.csv")
    with serving_here(store, "kb.fs") as second:
        names = {logged_in(each, "review")["Cookie"].partition("=")[0] for each in (server, second)}
    assert len(names) == 2


@pytest.mark.parametrize(
    ("wanted", "role", "reached"),
    [
        ("history?model=first@prod", "review", "/history?model=first@prod"),
        ("history?model=first", "answer", "/docs"),
        ("/other.example", "review", "/"),
        ("\\other.example", "review", "/"),
    ],
)
def test_logging_in_leads_to_the_wanted_page_of_this_server(server, wanted, role, reached):
    form = {"token": server.tokens[role]}
    reply = server.request("POST", "/login", role=None, params={"wanted": wanted}, data=form, status=303)
    server.http.cookies.clear()
    assert reply.headers["location"] == reached


@pytest.mark.slow
@pytest.mark.parametrize("database", [postgresql, zeo])
def test_a_removed_token_and_its_login_are_refused_at_once_on_a_store_server(database):
    with database() as running, kbstore.open(running.url, create=True) as store:
        store.train("intents", EXAMPLES / "intents.csv")
        with serving(store, running.url) as server:
            login, ended = logged_in(server, "review"), logged_in(server, "admin")
            server.request("POST", "/logout", role=None, headers=ended, status=204)
            assert (status_with(server, login), status_with(server, ended)) == (200, 401)
            store.tokens.remove("reviewer")
            server.get("/v1/models", role="review", status=401)
            assert status_with(server, login) == 401
            server.get("/v1/models", role="admin")
