"""The server as processes: starting, stopping, and what it outlives."""

import multiprocessing
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from servers import postgresql
from serving import descendants, eventually, serving, serving_here
from support import EXAMPLES, run_kb

import kbstore

pytestmark = pytest.mark.slow


@pytest.fixture
def store(store):
    store.train("intents", EXAMPLES / "intents.csv")
    return store


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    return False


def taught(store):
    return {each.values["text"] for each in store.model("intents").query("instances", taught=True)}


def test_a_first_start_makes_a_token_and_sigterm_finishes_the_request_under_way(store):
    with serving(store, "kb.fs", tokens=False) as server:
        assert server.url.startswith("http://127.0.0.1:")
        server.process.stdout.readline()
        server.tokens["admin"] = re.fullmatch(
            rf"\s*{server.url}/login\?token=(\S+)\n", server.process.stdout.readline()
        )[1]
        assert "id" not in server.classify("intents", "lights out")
        assert "--log" in server.get("/v1/drift", model="intents", status=404).json()["error"]
        server.request("POST", "/review/upload?model=intents&name=new.txt", content="at Quarry Lane\n")
        assert store.erase("Quarry Lane", dry_run=True).logged_answers == 1
        processes = descendants(server.process.pid)

        def slowly():
            yield b'{"model": "intents", "examples": '
            server.classify("intents", "lights out")  # Once this is answered, the worker has the earlier request too.
            server.process.terminate()
            time.sleep(1.5)
            yield b'[{"case": "last words", "label": "bye"}]}'

        server.request("POST", "/v1/learn", content=slowly())
        assert server.process.wait(120) == 0
    assert taught(store) == {"last words"}
    assert store.settings("answer_logs") == {}
    eventually(lambda: not any(map(is_running, processes)))


def test_a_taken_port_or_a_missing_store_is_a_clear_error(store):
    pytest.importorskip("fastapi")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in run_kb("serve", "--port", taken.getsockname()[1], status=1).stderr
    assert store.tokens.list() == []
    assert "absent.fs" in run_kb("serve", "--port", 0, "--store", "absent.fs", status=1).stderr


def test_an_absent_or_full_log_fails_no_answer(store):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    with serving(store, "kb.fs", "--log", "later/answers.db", preexec_fn=small_files) as server:
        assert server.classify("intents", "lights off")["label"] == "light_off"
        eventually(lambda: server.metric("kb_log_dropped_total") == 1)
        server.get("/", role="review")
        with pytest.raises(kbstore.StoreError, match="--forget-log"):
            store.erase("lights off")
        Path("later").mkdir()
        server.get(f"/v1/answers/{server.classify('intents', 'lights on')['id']}")
        assert len(server.post("/v1/classify", model="intents", cases=["lights off " * 99] * 999)["answers"]) == 999
        eventually(lambda: server.metric("kb_log_dropped_total") > 1)
        assert server.classify("intents", "lights off")["label"] == "light_off"
    run_kb("serve", "--forget-log", Path("later/answers.db").resolve())
    assert store.settings("answer_logs") == {}


def test_a_killed_worker_and_a_restarted_postgresql_lose_no_acknowledged_lesson():
    with postgresql() as database, kbstore.open(database.url, create=True) as store:
        store.train("intents", EXAMPLES / "intents.csv")
        with serving(store, database.url, "--log", database.url) as server:
            acknowledged, enough_taught = set(), threading.Event()

            def teach():
                for n in range(5000):
                    if enough_taught.is_set():
                        return
                    try:
                        server.learn("intents", f"lesson {n}", "new")
                        acknowledged.add(f"lesson {n}")
                    except Exception:
                        time.sleep(0.05)

            def more_are_acknowledged():
                enough = len(acknowledged) + 3
                eventually(lambda: len(acknowledged) >= enough, 120)

            with ThreadPoolExecutor(1) as pool:
                pool.submit(teach)
                try:
                    more_are_acknowledged()
                    [worker] = filter(descendants, descendants(server.process.pid))
                    [teacher] = descendants(worker)
                    os.kill(worker, signal.SIGKILL)
                    more_are_acknowledged()
                    assert not is_running(teacher)
                    os.kill(descendants(server.process.pid)[-1], signal.SIGKILL)  # The new worker's teacher.
                    more_are_acknowledged()
                    database.stop()
                    assert server.classify("intents", "lights off")["label"] == "light_off"
                    eventually(lambda: server.get("/health").json() == {"status": "degraded"})
                    database.start()
                    more_are_acknowledged()
                finally:
                    enough_taught.set()
            assert acknowledged <= taught(store)
            server.get(f"/v1/answers/{server.classify('intents', 'at Quarry Lane')['id']}")
            assert database.password not in str(store.settings("answer_logs"))
            assert store.erase("Quarry Lane").logged_answers == 1


def test_a_host_mounts_the_application_under_a_prefix(store):
    fastapi = pytest.importorskip("fastapi")
    from fastapi.testclient import TestClient

    from kbstore.server import create_app

    host, mounted = fastapi.FastAPI(), create_app("kb.fs", log="answers.db", allow_hosts=["shop.example"])
    host.mount("/kb", mounted)
    token = store.tokens.add("shop", "review")
    with TestClient(host, "https://shop.example") as client:
        assert client.get("/kb/health").status_code == 200
        assert client.get("/kb/v1/models").status_code == 401
        page = client.get(f"/kb/login?token={token}")
        assert "; Path=/kb;" in page.history[0].headers["set-cookie"]
        assert 'href="/kb/review?model=intents"' in page.text
        assert client.get("/kb/static/base.css").status_code == 200
        lesson = {"model": "intents", "examples": [{"case": "bedtime", "label": "sleep"}]}
        client.headers["Authorization"] = f"Bearer {token}"
        assert client.post("/kb/v1/learn", json=lesson).json()["author"] == "shop"
        reply = client.post("/kb/v1/classify", json={"model": "intents", "cases": ["bedtime"]})
        assert reply.json()["answers"][0]["label"] == "sleep"
    mounted.state.service.close()


def test_a_host_that_gets_sigterm_has_logged_every_answer(store):
    httpx = pytest.importorskip("httpx2")
    Path("host.py").write_text(
        "import fastapi, kbstore.server\n"
        "app = fastapi.FastAPI()\n"
        "app.mount('/kb', kbstore.server.create_app('kb.fs', log='answers.db'))\n"
    )
    headers = {"Authorization": f"Bearer {store.tokens.add('shop', 'answer')}"}
    command = [sys.executable, "-m", "uvicorn", "host:app", "--port", "0", "--no-access-log"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as host:
        try:
            url = next(found[0] for line in host.stderr if (found := re.search(r"http://\S+", line)))
            for _ in range(3):
                body = {"model": "intents", "cases": ["lights off"] * 1000}
                httpx.post(f"{url}/kb/v1/classify", json=body, headers=headers, trust_env=False, timeout=120)
        finally:
            host.terminate()
    assert store.monitor("intents", log="answers.db").answers == 3000


def test_a_worker_that_dies_during_a_health_check_is_replaced_without_waiting_for_its_answer(store):
    with serving(store, "kb.fs") as server:
        [worker] = eventually(lambda: list(filter(descendants, descendants(server.process.pid))))
        before = set(descendants(server.process.pid))
        os.kill(worker, signal.SIGSTOP)
        time.sleep(1)  # The supervisor asks twice a second.
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: set(descendants(server.process.pid)) - before)
        assert server.classify("intents", "lights off")["label"] == "light_off"


def test_a_worker_that_is_stuck_beyond_the_limit_is_replaced_or_at_shutdown_killed(monkeypatch):
    uvicorn = pytest.importorskip("uvicorn")
    from kbstore.server import workers

    monkeypatch.setattr(signal, "signal", lambda *_: None)  # The supervisor would take over pytest's signals.
    monkeypatch.setattr(workers, "SHUTDOWN_SECONDS", 0.1)
    config = uvicorn.Config("starlette.applications:Starlette", factory=True, log_config=None)
    config.timeout_worker_healthcheck = 0.1
    with socket.create_server(("127.0.0.1", 0)) as listener:
        supervisor = workers.Supervisor(config, [listener], multiprocessing.Pipe()[0])
        supervisor.init_processes()
        [first] = supervisor.processes
        os.kill(first.pid, signal.SIGSTOP)  # To the supervisor, this is a worker that never releases the GIL.
        supervisor.keep_subprocess_alive()
        [second] = supervisor.processes
        os.kill(second.pid, signal.SIGSTOP)
        supervisor.terminate_all()
        supervisor.join_all()
    assert second is not first
    assert (first.exitcode, second.exitcode) == (-signal.SIGKILL, -signal.SIGKILL)
    assert not supervisor.has_given_up


def test_a_half_sent_request_times_out_and_a_slow_but_steady_one_does_not(store, monkeypatch):
    pytest.importorskip("fastapi")
    with serving_here(store, "kb.fs") as server:
        server.classify("intents", "lights off")
        monkeypatch.setattr("kbstore.server.workers.REQUEST_SECONDS", 1)
        head = f"POST /v1/classify HTTP/1.1\r\nAuthorization: Bearer {server.tokens['answer']}\r\nContent-Length: 9\r\n"
        connections = [socket.create_connection(("127.0.0.1", server.http.base_url.port), 30) for _ in range(3)]
        for connection, sent in zip(connections, ["", head, head + "\r\n{"], strict=True):
            connection.sendall(sent.encode())

        def steadily():
            for _ in range(8):
                yield b" " * 60_000
                time.sleep(0.2)
            yield b'{"model": "intents", "cases": ["lights off"]}'

        server.request("POST", "/v1/classify", content=steadily())
        replies = []
        for connection in connections:
            with connection, connection.makefile("rb") as reply:
                replies.append(reply.read()[:12])
        assert replies == [b"", b"HTTP/1.1 408", b"HTTP/1.1 408"]
