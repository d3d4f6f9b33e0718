"""The parts of the manual that need a running server. `KB_PICTURES=1` takes the guide's pictures anew."""

import io
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from browser import chromium, visiting
from servers import certificate
from serving import eventually, serving
from support import EXAMPLES, KB, ROOT

import kbstore

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def bash(script):
    environment = os.environ | {"PATH": f"{Path(KB).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    return subprocess.run(["bash", "-ec", script], env=environment, stdout=subprocess.PIPE, check=True).stdout


def picture(page, name):
    if os.environ.get("KB_PICTURES"):
        from PIL import Image

        size = page.viewport_size  # In a window as tall as the page, the sticky controls cover nothing.
        page.set_viewport_size(size | {"height": page.evaluate("document.documentElement.scrollHeight")})
        taken = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        page.set_viewport_size(size)
        taken.quantize(256, Image.Quantize.MAXCOVERAGE).save(ROOT / "docs" / "pictures" / f"{name}.png", optimize=True)


def test_the_ticket_guide(monkeypatch):
    expect = pytest.importorskip("playwright.sync_api").expect
    monkeypatch.setenv("KB_AUTHOR", "ops")
    shutil.copytree(EXAMPLES, "examples")
    (train, *release, erase), (serve, ask) = blocks("guide-tickets.md", "sh"), blocks("guide-tickets.md", "bash")
    bash(train)
    with kbstore.open() as store, serving(store, "kb.fs", *serve.split()[2:], tokens=False) as server:
        server.tokens["admin"] = Path("reviewer.token").read_text().strip()

        def label():
            return json.loads(bash(ask.replace("127.0.0.1:8000", server.url)))["answers"][0]["label"]

        assert label() != "cancellations"
        with chromium() as browser, visiting(browser, server, "admin", viewport={"width": 1000, "height": 480}) as page:
            page.get_by_role("link", name="Review tickets").click()
            expect(page.locator(".case")).to_have_text("Please cancel my order")
            page.keyboard.type("cancellations\n")
            eventually(lambda: label() == "cancellations")
            with page.expect_navigation():
                page.get_by_role("link", name="Uploaded").click()
            page.get_by_label("Add cases").set_input_files("examples/new_tickets.csv")
            while "T201" not in page.locator("#card:visible").inner_text():
                skipped = page.locator(".case").inner_text()
                page.keyboard.press("ArrowRight")
                expect(page.locator(".case")).not_to_have_text(skipped)
            expect(page.locator("#status")).not_to_contain_text("Saving")
            picture(page, "review")
            page.keyboard.type("returns\n")
            expect(page.locator("#status")).to_contain_text("Live in tickets@3")
            with page.expect_navigation():
                page.get_by_role("link", name="Overview").click()
            page.get_by_label("text").fill("My parcel came, but the zip of the tent is broken")
            page.keyboard.press("Enter")
            expect(page.locator(".verdict")).to_contain_text("faults")
            picture(page, "try")
            page.get_by_role("link", name="History", exact=True).click()
            with page.expect_navigation():
                page.get_by_role("link", name="Release version 3").click()
            page.get_by_label("with no comparison").check()
            picture(page, "release")
            page.get_by_role("button", name="Release anyway").click()
            expect(page.locator("#version-3 .tag")).to_have_text("prod")
            picture(page, "history")
        bash("".join(release))
        assert len(list(store.model("tickets@prod").query("instances", key="T138"))) == 1
        bash(erase)
        assert list(store.model("tickets@prod").query("instances", key="T138")) == []
        assert label() == "cancellations"


def test_the_nginx_recipe_logs_in_and_teaches_over_tls(server, intents):
    if (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")) is None:
        pytest.skip("nginx is not installed")
    httpx, here = pytest.importorskip("httpx2"), Path.cwd()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = "{}:{}".format(*probe.getsockname())
    public, _ = certificate(here, "kb")
    [recipe] = blocks("serving.md", "nginx")
    for theirs, ours in {
        "443": address,
        "/etc/ssl": here,
        "/var/log/nginx": here,
        "http://127.0.0.1:8000": server.url,
    }.items():
        recipe = recipe.replace(theirs, str(ours))
    folders = "".join(f"{kind}_temp_path {here};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    setup = "daemon off; master_process off; pid nginx.pid; events {}"
    Path("nginx.conf").write_text(f"{setup} http {{ access_log off; {folders} {recipe} }}")
    client = httpx.Client(
        base_url=f"https://{address}", verify=ssl.create_default_context(cafile=public), trust_env=False, timeout=120
    )
    with subprocess.Popen([nginx, "-p", here, "-c", "nginx.conf", "-e", "stderr"]) as proxy, client:
        try:
            eventually(Path("nginx.pid").exists)
            login = client.get(f"/login?token={server.tokens['review']}")
            assert "Secure" in login.headers["set-cookie"]
            proof = re.search(r'data-csrf="(\w+)"', client.get(login.headers["location"]).text)[1]
            lesson = {"model": intents, "examples": [{"case": "bedtime", "label": "sleep"}]}
            reply = client.post(
                "/v1/learn", json=lesson, headers={"X-CSRF-Token": proof, "Origin": f"https://{address}"}
            )
            assert reply.json()["author"] == "reviewer"
        finally:
            proxy.terminate()
    assert "/login" in Path("kb.log").read_text()
    assert server.tokens["review"] not in Path("kb.log").read_text()
