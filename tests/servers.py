"""Real PostgreSQL, PgBouncer and ZEO servers for tests. Each listens on loopback only, and has a folder of its own.

with postgresql() as server:
    url = server.url  # or server.new_database()
    server.stop()
    server.start()
"""

import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

HOST = "127.0.0.1"


class Server:
    """A process that can be stopped, and started again on the same port and data."""

    STOP_SIGNAL = signal.SIGINT

    def __init__(self, folder):
        self.folder, self.log = folder, folder / "log"
        with socket.create_server((HOST, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.command, self.account, self.process = [], {}, None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder, **self.account)
        deadline = time.monotonic() + 60
        while not self.answers():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def stop(self):
        """Shut down without waiting for clients to leave."""
        if self.process is not None:
            self.process.send_signal(self.STOP_SIGNAL)
            self.process.wait(60)
            self.process = None


class PostgreSQL(Server):
    """`url` names the database `postgres`, with the user `kb` and a password that the server demands."""

    def __init__(self, folder):
        super().__init__(folder)
        initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
        if initdb is None:
            pytest.skip("PostgreSQL is not installed")
        self.password, self._numbers = secrets.token_hex(8), itertools.count(1)
        self.url = self.url_of("postgres")
        (folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            import pwd

            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-D data -U kb --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([initdb, *options.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL, **self.account)
        self.command = [Path(initdb).with_name("postgres"), *f"-D data -F -h {HOST} -p {self.port} -k".split(), ""]

    def url_of(self, database):
        return f"postgresql://kb:{self.password}@{HOST}:{self.port}/{database}"

    def execute(self, sql, url=None):
        """Run SQL, in the database of `url` if one is given, and return the rows of its last statement."""
        with closing(pytest.importorskip("psycopg2").connect(url or self.url)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)

    def answers(self):
        try:
            return self.execute("SELECT 1")
        except pytest.importorskip("psycopg2").OperationalError:
            return False


class PgBouncer(Server):
    """A pooler in transaction mode, which hands each transaction the next of its connections to `database`."""

    def __init__(self, folder, database):
        super().__init__(folder)
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if program is None:
            pytest.skip("PgBouncer is not installed")
        self.database, self.account = database, database.account
        (folder / "users").write_text(f'"kb" "{database.password}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={database.port}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
            "default_pool_size = 40\nserver_idle_timeout = 2\n"
        )
        if self.account:
            os.chown(folder, self.account["user"], self.account["group"])
        self.command = [program, "pgbouncer.ini"]

    def new_database(self):
        return self.database.new_database().replace(f":{self.database.port}/", f":{self.port}/")


class ZEO(Server):
    """`url` names the first of its storages. With `tls`, each side must show the other its certificate."""

    STORAGES = 40
    # After SIGINT, runzeo is slow to end and sometimes never does. On Windows it is SIGTERM that kills.
    STOP_SIGNAL = signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL

    def __init__(self, folder, tls, keep_old):
        super().__init__(folder)
        pytest.importorskip("ZEO")
        self.url, self._numbers, ssl = f"zeo://{HOST}:{self.port}", itertools.count(2), ""
        if tls:
            (server, server_key), (client, client_key) = certificate(folder, "server"), certificate(folder, "client")
            ssl = f"<ssl>\ncertificate {server}\nkey {server_key}\nauthenticate {client}\n</ssl>\n"
            self.url += f"?ca={server}&cert={client}&key={client_key}"
        storages = "".join(
            f"<filestorage {n}>\npath {folder}/{n}.fs\npack-keep-old {keep_old}\n</filestorage>\n"
            for n in range(1, self.STORAGES + 1)
        )
        (folder / "zeo.conf").write_text(f"<zeo>\naddress {HOST}:{self.port}\n{ssl}</zeo>\n{storages}")
        self.command = [sys.executable, "-m", "ZEO.runzeo", "-C", "zeo.conf"]

    def new_database(self):
        """The URL of a storage that nobody has used."""
        return f"{self.url}{'&' if '?' in self.url else '?'}storage={next(self._numbers)}"


def certificate(folder, name):
    """Make a self-signed certificate for the loopback address; returns its path and its key's."""
    public, private = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}".split()
    command = ["openssl", *request, "-addext", f"subjectAltName=IP:{HOST}", "-out", public, "-keyout", private]
    subprocess.run(command, check=True, capture_output=True)
    return public, private


@contextmanager
def _running(kind, *options):
    # Not under pytest's own folder, which the account that runs PostgreSQL may not enter.
    with tempfile.TemporaryDirectory(prefix="kb-server-") as folder:
        server = kind(Path(folder), *options)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def postgresql():
    return _running(PostgreSQL)


def pgbouncer(database):
    return _running(PgBouncer, database)


def zeo(*, tls=False, keep_old=False):
    return _running(ZEO, tls, keep_old)
