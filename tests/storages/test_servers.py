"""Restarts, silence, passwords and certificates."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from urllib.parse import quote

import pytest
import servers
from stores import filled, in_child, teach, train, versions

import kbstore


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
def test_a_restart_is_survived(server, caplog):
    url = server.new_database()
    with filled(url) as store:
        model = store.model("m")
        server.stop()
        server.start()
        assert teach(store, "fog").version == 2
        server.stop()
        try:
            assert model.classify({"sky": "sunny"}).label == "play"
            assert "goes on answering" in caplog.text
            with pytest.raises(kbstore.StoreError, match="Cannot reach"):
                teach(store, "lost")
        finally:
            server.start()
        in_child(lambda: teach(store, "hail").version)
        eventually(lambda: model.classify({"sky": "hail"}).label == "on hail")
    assert versions(url) == [1, 2, 3]


@pytest.mark.slow
def test_a_model_answers_while_its_server_is_silent(server, monkeypatch, caplog):
    module = "postgresql" if isinstance(server, servers.PostgreSQL) else "zeo"
    url = server.new_database()
    with filled(url) as store:
        model, pids = store.model("m"), [server.process.pid]
        if module == "postgresql":
            pids.append(store._db.storage._session._polling_connection.get_backend_pid())
            store._db.storage._dsn += " connect_timeout=1"
        with monkeypatch.context() as patch:
            for name in ("REPLY_SECONDS", "CONNECT_SECONDS"):
                patch.setattr(f"kbstore.storages.{module}.{name}", 0.2)
            try:
                for pid in pids:
                    os.kill(pid, signal.SIGSTOP)
                assert {model.classify({"sky": "sunny"}).label for _ in range(500)} == {"play"}
            finally:
                for pid in pids:
                    os.kill(pid, signal.SIGCONT)
        assert "no reply" in caplog.text
        teach(store, "fog")
        eventually(lambda: model.info.version == 2)


@pytest.mark.slow
def test_a_forked_child_that_exits_normally_leaves_its_parents_connection_alone(server):
    url = server.new_database()
    filled(url).close()
    script = """if True:
        import os, sys, kbstore
        store = kbstore.open(sys.argv[1])
        store.log("m")
        session = store._db.storage._session
        if os.fork() == 0:
            store.tag("m", "prod")
            sys.exit()
        os.wait()
        print(store.info("m").tags, store._db.storage._session is session)
    """
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script, url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("['prod'] True\n", "")


def test_a_postgresql_user_who_may_only_read_can_classify(postgresql):
    url = postgresql.new_database()
    filled(url).close()
    postgresql.execute("CREATE USER reader PASSWORD 'pw'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader", url)
    with kbstore.open(url.replace(f"kb:{postgresql.password}", "reader:pw")) as store:
        assert store.model("m").classify({"sky": "rainy"}).label == "rest"
        with pytest.raises(kbstore.StoreError, match="permission denied"):
            teach(store, "fog")


def test_a_password_is_in_no_log_or_message(postgresql, caplog):
    caplog.set_level(logging.DEBUG)
    password = "hunter2 and@hunter3/'"
    postgresql.execute(f"CREATE USER odd SUPERUSER PASSWORD $${password}$$")
    place = postgresql.new_database().partition("@")[2]
    with filled(f"postgresql://odd:{quote(password, safe='')}@{place}", lessons=1) as store:
        said = [repr(store), repr(store.pack(keep=1)), repr(store.check())]
    for url in (
        f"postgresql://odd:hunter2@{place}",
        f"postgres://odd@{place}?password=hunter2",
        f"postgresql://odd:x@hunter2@{place}",
        f"postgresql://odd:x/hunter2@{place}",
        f"postgresql://odd:hunter2%@{place}",
        f"postgresql://odd:hunter2@{place}?nonsense=1",
        f"postgresql+psycopg2://odd:hunter2@{place}",
        f"postgresql:/odd:hunter2@{place}",
        "dbname=kb password=hunter2",
        f"zeo://odd:hunter2@{place}",
        f"zeo://{place}?password=hunter2",
    ):
        with pytest.raises(kbstore.KBError) as caught:
            kbstore.open(url)
        said += traceback.format_exception(caught.value)
    assert "password authentication failed" in "".join(said)
    assert "hunter" not in "".join(said) + caplog.text


def test_a_commit_on_zeo_is_seen_even_if_the_news_of_it_comes_late(zeo, monkeypatch):
    from ZEO.asyncio.client import ClientIO

    location, deliver = zeo.new_database(), ClientIO.invalidateTransaction

    def deliver_late(client, *news):
        client.loop.call_later(0.3, deliver, client, *news)

    with filled(location) as writer, kbstore.open(location) as reader:
        model = reader.model("m")
        monkeypatch.setattr(ClientIO, "invalidateTransaction", deliver_late)
        teach(writer, "late")
        assert model.classify({"sky": "sunny"}).model == "m@2"


def test_a_zeo_url_with_a_user_is_refused_since_zeo_would_ignore_it(zeo):
    with pytest.raises(kbstore.UsageError, match="ignore a user name or password"):
        kbstore.open(zeo.url.replace("//", "//ann@"), create=True)


def test_zeo_with_tls_admits_only_the_known_certificate_and_trusts_only_the_known_server(tmp_path):
    stranger, key = servers.certificate(tmp_path, "stranger")
    with servers.zeo(tls=True) as server:
        with kbstore.open(server.url, create=True) as store:
            train(store)
        assert versions(server.url) == [1]
        for more, message in {
            f"&cert={stranger}&key={key}": "Cannot reach",
            f"&ca={stranger}": "certificate verify failed",
            "&key=absent.key": r"Cannot load .*absent\.key",
        }.items():
            with pytest.raises(kbstore.StoreError, match=message):
                kbstore.open(server.url + more)


def test_a_schema_other_than_public_and_a_writer_without_temp_are_refused_clearly(postgresql):
    url = postgresql.new_database()
    postgresql.execute("CREATE SCHEMA mine", url)
    with pytest.raises(kbstore.StoreError, match="schema 'public'"):
        filled(f"{url}?options=-csearch_path%3Dmine")
    assert postgresql.execute("SELECT FROM pg_tables WHERE schemaname IN ('mine', 'public')", url) == []
    filled(url).close()
    name = url.rpartition("/")[2]
    postgresql.execute(f"CREATE USER plain PASSWORD 'pw'; REVOKE TEMP ON DATABASE {name} FROM PUBLIC", url)
    postgresql.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO plain", url)
    postgresql.execute("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO plain", url)
    with kbstore.open(url.replace(f"kb:{postgresql.password}", "plain:pw")) as store:
        with pytest.raises(kbstore.StoreError, match="TEMP privilege"):
            teach(store, "fog")
        postgresql.execute(f"GRANT TEMP ON DATABASE {name} TO plain")
        assert teach(store, "fog").version == 2
        assert store.pack(keep=1).deleted == ["m@1"]


@pytest.mark.slow
def test_a_silent_host_is_passed_over_for_the_next(postgresql):
    with socket.create_server((servers.HOST, 0)) as silent:
        url = postgresql.new_database().replace("@", f"@{servers.HOST}:{silent.getsockname()[1]},")
        with filled(f"{url}?connect_timeout=2", lessons=1) as store:
            assert store.model("m").classify({"sky": "w0"}).label == "on w0"


def test_behind_a_pooler_no_lock_outlasts_a_write(pgbouncer, postgresql):
    with filled(pgbouncer.new_database(), lessons=2) as store:
        store.pack(keep=1)
        assert postgresql.execute("SELECT FROM pg_locks WHERE locktype = 'advisory'") == []


def test_a_model_answers_while_a_pack_holds_the_table(postgresql, caplog):
    url = postgresql.new_database()
    with filled(url) as store, closing(pytest.importorskip("psycopg2").connect(url)) as packer:
        model = store.model("m")
        packer.cursor().execute("LOCK object_state")
        assert model.classify({"sky": "sunny"}).label == "play"
    assert "goes on answering" not in caplog.text


def delete_a_secret(url):
    """Yields while the secret is stored. It lies in a long commit, and in the short record of a version."""
    with filled(url) as store:
        rows = [{"sky": f"s{number}", "class": "ab"[number % 2]} for number in range(300)]
        train(store, "doomed", [*rows, {"sky": "zz-secret", "class": "a"}], message="zz-secret")
        yield
        store.delete("doomed", all_versions=True)
        store.pack()
        assert teach(store, "fog").version == 2


def holding_the_secret(folder):
    return {path.name for path in folder.rglob("*") if path.is_file() and b"zz-secret" in path.read_bytes()}


def test_a_pack_leaves_deleted_data_in_none_of_a_zeo_servers_files():
    with servers.zeo(keep_old=True) as server:
        for _ in delete_a_secret(server.url):
            assert holding_the_secret(server.folder) == {"1.fs", "1.fs.tmp"}
        assert holding_the_secret(server.folder) == set()


def test_a_pack_leaves_deleted_data_in_none_of_postgresqls_tables(postgresql):
    url = postgresql.new_database()
    ((number,),) = postgresql.execute("SELECT oid FROM pg_database WHERE datname = current_database()", url)
    folder = postgresql.folder / "data" / "base" / str(number)
    for _ in delete_a_secret(url):
        postgresql.execute("CHECKPOINT")
        assert holding_the_secret(folder)
    postgresql.execute("CHECKPOINT")
    assert holding_the_secret(folder) == set()


def test_a_writer_that_waits_for_the_lock_holds_no_snapshot_that_would_keep_deleted_rows(postgresql):
    url = postgresql.new_database()
    snapshots = "SELECT FROM pg_stat_activity WHERE application_name = 'kb' AND backend_xmin IS NOT NULL"
    with filled(url) as store, kbstore.open(url) as rival, ThreadPoolExecutor(1) as pool:
        with store._db.storage.write_lock():
            tagging = pool.submit(rival.tag, "m", "prod")
            assert not wait([tagging], 1).done
            eventually(lambda: not postgresql.execute(snapshots))
        assert tagging.result().version == 1


def test_a_zeo_client_does_not_use_the_resolver_in_its_own_thread(zeo, monkeypatch):
    """Such a thread takes a lock of the C library as it ends, and a child that is forked just then would hang."""
    threads, resolve = set(), socket.getaddrinfo

    def noted(*arguments, **options):
        threads.add(threading.current_thread())
        return resolve(*arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", noted)
    monkeypatch.setattr(socket, "gethostbyaddr", lambda host: (noted(host, 0), [], []))
    filled(zeo.new_database().replace(servers.HOST, "localhost")).close()
    assert threads == {threading.current_thread()}
