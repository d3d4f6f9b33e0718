import re
from pathlib import Path

import pytest
from serving import logged_in
from support import EXAMPLES, json_lines

from kbstore import NotFoundError, UsageError

HTML = {"Accept": "text/html"}
PAGES = ["/", "/model", "/review", "/history", "/diff", "/learned", "/examples", "/monitor"]
PAGES += ["/example", "/corrections"]


def test_tokens_are_added_listed_and_removed_and_only_hashes_are_stored(store, kb):
    store.train("intents", EXAMPLES / "intents.csv")
    [made] = json_lines(kb("token", "add", "help desk", "--role", "answer", "--json"))
    plain = kb("token", "add", "lead", "--role", "admin").stdout.strip()
    assert not any(token.encode() in Path("kb.fs").read_bytes() for token in (made["token"], plain))
    listed = json_lines(kb("token", "list", "--json"))
    assert [(each["name"], each["role"]) for each in listed] == [("help desk", "answer"), ("lead", "admin")]
    assert listed[0].keys() == {"name", "role", "created"}
    kb("token", "remove", "lead")
    assert [token.name for token in store.tokens.list()] == ["help desk"]
    with pytest.raises(NotFoundError, match="help desk"):
        store.tokens.remove("helpdesk")
    for name, role in [("help desk", "review"), ("new", "root"), ("", "admin"), ("a\nb", "admin")]:
        with pytest.raises(UsageError):
            store.tokens.add(name, role)


def test_everything_but_health_needs_a_token(server):
    assert server.get("/health", role=None).json() == {"status": "ok"}
    paths = server.get("/openapi.json").json()["paths"].keys() - {"/health"}
    for path in [*paths, *PAGES, "/docs", "/openapi.json", "/review/next", "/absent"]:
        for method, role in [("GET", None), ("POST", "kb_wrong")]:
            assert server.request(method, path, role=role, status=401).json()["error"]


def test_each_route_needs_the_role_that_its_tag_names(server):
    lesser = {"review": "answer", "admin": "review"}
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            if role := lesser.get(operation["tags"][0]):
                server.request(method, path, role=role, status=403, json={})
    for path in PAGES:
        server.get(path, role="answer", model="first", status=403)
    for action in ("next", "decide", "skip", "undo", "leave", "upload", "discard"):
        server.post(f"/review/{action}", role="answer", status=403)


def test_only_an_admin_previews_or_confirms_a_release_a_rollback_or_an_erasure(server):
    for path in ("/release", "/rollback"):
        server.get(path, role="review", model="first", version=1, status=403)
    for path in ("/release", "/rollback", "/untag", "/erase"):
        server.post(path, role="review", status=403)


def test_a_revoked_token_and_its_session_are_refused_at_once_by_every_worker(server):
    token = server.store.tokens.add("leaver", "review")
    session = logged_in(server, token)
    for _ in range(8):
        server.get("/v1/models", role=token)
    server.store.tokens.remove("leaver")
    for _ in range(8):
        server.get("/v1/models", role=token, status=401)
        server.request("GET", "/v1/models", role=None, headers=session, status=401)


def test_the_cookie_is_not_the_token_and_is_secure_behind_a_proxy(server):
    link = f"/login?token={server.tokens['review']}"
    cookie = server.request("GET", link, role=None, status=303, headers={"X-Forwarded-Proto": "https"}).headers[
        "set-cookie"
    ]
    server.http.cookies.clear()
    assert all(part in cookie for part in ("HttpOnly", "Secure", "SameSite=lax"))
    assert server.tokens["review"] not in cookie
    server.get("/v1/models", role=re.search(r"\.(\w+);", cookie)[1], status=401)


def test_a_browser_changes_nothing_without_the_pages_proof(server, intents):
    session, body = logged_in(server, "admin"), {"model": intents, "tag": "prod"}
    for wrong in [{"X-CSRF-Token": ""}, {"Origin": "http://other.example"}, {"Origin": "null"}]:
        server.request("POST", "/v1/tag", role=None, json=body, headers=session | wrong, status=403)
    assert server.store.info(intents).tags == []
    server.request("POST", "/v1/tag", role=None, json=body, headers=session | {"Origin": server.url})
    form = {"token": server.tokens["admin"]}
    server.request("POST", "/login", role=None, data=form, headers={"Origin": "http://other.example"}, status=403)


def test_pages_are_not_served_under_another_host_name(server):
    other = {"Host": f"other.example:{server.http.base_url.port}"}
    reply = server.request("GET", "/", role=None, headers=logged_in(server, "admin") | other | HTML, status=400)
    assert "--allow-host other.example" in reply.text
    server.request("GET", f"/login?token={server.tokens['admin']}", role=None, headers=other, status=400)
    server.request("GET", "/v1/models", headers=other)


def test_every_reply_has_a_strict_content_security_policy(server):
    for path, role, status in [("/", "review", 200), ("/", None, 401), ("/absent", "review", 404)]:
        reply = server.request("GET", path, role=role, status=status, headers=HTML)
        policy = reply.headers["content-security-policy"]
        assert reply.text.startswith("<!doctype html>")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
