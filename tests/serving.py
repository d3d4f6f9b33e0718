"""A real `kb serve` for tests, on a free loopback port."""

import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import KB

ROLES = {"answer": "app", "review": "reviewer", "admin": "owner"}
"""The name of the token that is made for each role."""


class Serving:
    def __init__(self, store, location, process, tokens, url=None):
        self.store, self.location, self.process, self.tokens = store, location, process, tokens
        self.url = url or re.search(r"http://\S+", process.stdout.readline())[0]
        # No connection is kept, so that requests spread over the workers.
        self.http = pytest.importorskip("httpx2").Client(
            base_url=self.url, trust_env=False, timeout=120, headers={"Connection": "close"}
        )

    def request(self, method, path, *, role="admin", status=200, **options):
        headers = {"Authorization": f"Bearer {self.tokens.get(role, role)}"} if role else {}
        reply = self.http.request(method, path, headers=headers | options.pop("headers", {}), **options)
        assert reply.status_code == status, reply.text
        return reply

    def get(self, path, *, role="admin", status=200, **query):
        return self.request("GET", path, role=role, status=status, params=query)

    def post(self, path, *, role="admin", status=200, **body):
        return self.request("POST", path, role=role, status=status, json=body).json()

    def classify(self, model, case, **body):
        return self.post("/v1/classify", model=model, cases=[case], **body)["answers"][0]

    def learn(self, model, case, label, **body):
        return self.post("/v1/learn", model=model, examples=[{"case": case, "label": label}], **body)

    def metric(self, sample):
        """The value of a sample such as `kb_answers_total{model="m"}`, or None."""
        found = re.search(rf"^{re.escape(sample)} (\S+)$", self.get("/metrics").text, re.MULTILINE)
        return found and float(found[1])


@contextmanager
def serving(store, location, *options, tokens=True, port=0, **process_options):
    for module in ("fastapi", "httpx2"):
        pytest.importorskip(module)
    made = {role: store.tokens.add(name, role) for role, name in ROLES.items()} if tokens else {}
    command = [KB, "serve", "--store", location, "--port", port, *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **process_options) as process:
        try:
            server = Serving(store, location, process, made)
            with server.http:
                server.get("/health")
                yield server
        finally:
            process.terminate()
            process.wait(120)


@contextmanager
def serving_here(store, location, *, tokens=True, **options):
    """A server on a thread of this process, so that the `clock` fixture and patches reach it."""
    uvicorn = pytest.importorskip("uvicorn")
    from kbstore.server import create_app
    from kbstore.server.workers import TimedProtocol

    tokens = {role: store.tokens.add(name, role) for role, name in ROLES.items()} if tokens else {}
    running = uvicorn.Server(uvicorn.Config(create_app(location, **options), http=TimedProtocol, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Serving(store, location, None, tokens, f"http://127.0.0.1:{listener.getsockname()[1]}")
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            with server.http:
                yield server
        finally:
            running.should_exit = True
            thread.join()


def logged_in(server, role):
    """The headers that a browser would send after following a login link."""
    reply = server.get("/login", token=server.tokens.get(role, role), role=None, status=303)
    server.http.cookies.clear()
    cookie = {"Cookie": reply.headers["set-cookie"].partition(";")[0]}
    page = server.request("GET", "/docs", role=None, headers=cookie).text
    return cookie | {"X-CSRF-Token": re.search(r'data-csrf="(\w+)"', page)[1]}


def eventually(condition, seconds=120):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never became true."
        time.sleep(0.02)
    return value


def descendants(pid):
    """The ids of the processes that a process started, and of theirs."""
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return [each for child in children for each in (child, *descendants(child))]
