import asyncio
import json
import logging
import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import transaction
import ZODB
from serving import eventually
from support import EXAMPLES, run_kb

import kbstore

CASE = {"sky": "sunny"}


def publish(store, number):
    """Version n answers `vn`, so an answer that mixed two versions would show."""
    store.train("m", [CASE | {"class": f"v{number}"}], learner="ib1")


@pytest.mark.slow
def test_a_commit_by_another_process_shows_in_the_next_call(store):
    publish(store, 1)
    store.tag("m", "prod")
    models = [store.model(ref) for ref in ("m", "m@prod", "m@1")] + [store.model("m", follow=False)]
    run_kb("learn", "m", "--as", "v2", "--set", "sky=sunny")
    assert [model.classify(CASE).label for model in models] == ["v2", "v1", "v1", "v1"]
    run_kb("tag", "m", "prod")
    assert [model.classify(CASE).model for model in models] == ["m@2", "m@2", "m@1", "m@1"]
    run_kb("rollback", "m")  # That retracts the lesson, from the tag too.
    assert [model.classify(CASE).model for model in models] == ["m@1", "m@3", "m@1", "m@1"]
    assert models[1].classify(CASE).label == "v1"


def test_threads_share_a_model_and_never_mix_versions(store):
    publish(store, 1)
    model, done = store.model("m"), threading.Event()

    def ask(_):
        seen = []
        while not done.wait(0.001):
            seen += [(answer.model, answer.label) for answer in model.classify_many([CASE] * 3)]
        return seen

    with ThreadPoolExecutor(4) as pool:
        asking = pool.map(ask, range(4))
        try:
            for number in range(2, 20):
                publish(kbstore.open(), number)
                assert model.classify(CASE).label == f"v{number}"
        finally:
            done.set()
        assert {ref[2:] == label[1:] for seen in asking for ref, label in seen} == {True}


def test_threads_that_teach_at_once_lose_nothing(store):
    publish(store, 1)
    with ThreadPoolExecutor(4) as pool:
        changes = list(pool.map(lambda n: store.learn("m", [{"sky": f"s{n}", "class": "v1"}]), range(16)))
    assert (sorted(change.version for change in changes), store.info("m").instances) == (list(range(2, 18)), 17)


def test_a_loaded_model_answers_on_through_delete_and_pack(store, caplog):
    store.train("m", EXAMPLES / "tennis.csv", learner="ib1")
    following, pinned = kbstore.open().model("m"), kbstore.open().model("m@1")
    store.delete("m")
    store.pack()
    assert [model.classify({"sky": "overcast"}).label for model in (following, pinned)] == ["yes", "yes"]
    assert len(list(pinned.query("instances"))) == 14
    assert "m@1 goes on answering" in caplog.text


def test_a_version_that_cannot_be_loaded_leaves_the_old_one_answering(store, caplog):
    publish(store, 1)
    model = kbstore.open().model("m")
    publish(store, 2)
    whole = Path("kb.fs").read_bytes()
    Path("draft").write_bytes(whole.replace(b"Classifier", b"Classifiex"))
    Path("draft").replace("kb.fs")
    assert [model.classify(CASE).label for _ in range(5)] == ["v1"] * 5
    assert {record.levelno for record in caplog.records if "goes on answering" in record.message} == {logging.ERROR}
    Path("kb.fs").write_bytes(whole)
    assert model.classify(CASE).label == "v2"


def test_a_model_loaded_before_a_fork_follows_in_the_child(store):
    publish(store, 1)
    model = store.model("m")
    model.classify_many([CASE] * 2000)

    def child():
        publish(store, 2)
        sys.exit(set(model.classify_many([CASE] * 2000).labels) != {"v2"})

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(120)
    assert (process.exitcode, model.classify(CASE).label) == (0, "v2")


def test_it_works_from_asyncio(store):
    publish(store, 1)
    model = store.model("m")

    async def serve():
        await asyncio.to_thread(publish, store, 2)
        return [model.classify(CASE), *await asyncio.gather(*(asyncio.to_thread(model.classify, CASE) for _ in "ab"))]

    assert [answer.label for answer in asyncio.run(serve())] == ["v2"] * 3


def test_the_hosts_own_transaction_is_left_alone(store):
    host = ZODB.DB(None).open()
    host.root()["pending"] = True
    publish(store, 1)
    assert host.root()["pending"]
    transaction.abort()
    assert ("pending" in host.root(), kbstore.open().model("m").classify(CASE).label) == (False, "v1")
    host.db().close()


def test_the_library_prints_nothing():
    program = "import kbstore; s = kbstore.open(create=True); s.train('m', [{'a': 'x', 'class': 'p'}], learner='ib1')"
    program += "; m = s.model('m'); s.delete('m'); assert m.classify('x').label == 'p'"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_only_a_pinned_model_is_pickled(store):
    publish(store, 1)
    with pytest.raises(kbstore.UsageError, match="pinned"):
        pickle.dumps(store.model("m"))
    sent = pickle.dumps(store.model("m").pinned())
    Path("kb.fs").unlink()
    assert pickle.loads(sent).classify(CASE).model == "m@1"


@pytest.mark.slow
def test_the_example_service_follows_teaching_and_rollback_in_two_preloaded_workers(store):
    pytest.importorskip("fastapi")
    pytest.importorskip("gunicorn")
    store.train("intents", EXAMPLES / "intents.csv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/classify?text=kill+the+lights&explain=true"
        command = [sys.executable, "-m", "gunicorn", "service:app", "--preload", "--workers=2"]
        command += ["--worker-class=uvicorn.workers.UvicornWorker", f"--bind=fd://{listener.fileno()}"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(EXAMPLES), *sys.path]), "HOME": str(Path.cwd())}
        server = subprocess.Popen(command, pass_fds=[listener.fileno()], env=environment)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answers():
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(lambda _: json.load(direct.open(url, timeout=120)), range(40))
            return {(reply["label"], reply["model"], bool(reply["explanation"])) for reply in replies}

    try:
        assert answers() == {("light_off", "intents@1", True)}
        for number in (2, 3):
            run_kb("learn", "intents", "--as", "drama", "kill the lights")
            # While one thread of a busy worker loads the new version, the others still answer from the old one.
            eventually(lambda number=number: answers() == {("drama", f"intents@{number}", True)})
            run_kb("rollback", "intents")
            eventually(lambda: answers() == {("light_off", "intents@1", True)})
    finally:
        server.terminate()
        server.wait(60)
