"""`kb serve`: the socket, the first token, and the workers."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Iterable
from contextlib import closing
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE

from ..answer_log.log import AnswerLog
from ..answer_log.recorder import Recorder
from ..learners.support.errors import KBError, UsageError
from ..learners.support.system import system
from ..store import Store, location_of
from .access import LOOPBACK
from .app import application
from .background import when_closed
from .metrics import SHARED_FOLDER_VARIABLE
from .service import ServerSettings, scratch_folder
from .workers import FINISH_REQUESTS_SECONDS, SHUTDOWN_SECONDS, Supervisor, TimedProtocol

logger = logging.getLogger("kbstore")
FIRST_TOKEN = "admin"


def serve(
    store: str | os.PathLike[str] | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    log: str | os.PathLike[str] | None = None,
    log_days: float | None = None,
    allow_hosts: Iterable[str] = (),
) -> None:
    """Serve the API and the pages until SIGTERM or SIGINT, and then finish the requests under way.

    It prints its address, and a login link if it made the store's first token. Workers are spawned, so a script
    must call it under `if __name__ == "__main__":`.

    Args:
        store: A path or URL. By default `KB_STORE`, or else `kb.fs`.
        host: The address to listen on.
        port: The port; 0 takes a free one.
        workers: How many processes answer. One that dies is replaced.
        log: A path or a PostgreSQL URL at which to log answers.
        log_days: How long the log keeps answers from now on. A new one keeps them for 30 days.
        allow_hosts: The host names under which the pages are served, besides `host` and those of loopback.

    Raises:
        NotFoundError: There is no store.
        KBError: The port is taken, or a worker cannot start.
    """
    if workers < 1:
        raise UsageError(f"A server needs at least one worker, not {workers}.")
    location, shown_host = location_of(store), f"[{host}]" if ":" in host else host
    with Store(location) as opened, _listen(host, port) as listener, scratch_folder() as scratch:
        log = None if log is None else os.fspath(log)
        settings = ServerSettings(location, log, log_days, (*allow_hosts, shown_host), scratch)
        if log is not None:
            with closing(Recorder(AnswerLog(log), opened, log_days, serving=True)) as recorder:
                recorder.prepare()  # It warns if the log cannot be used. The server answers all the same.
        _announce(opened, shown_host, listener.getsockname()[1])
        if host not in LOOPBACK:
            logger.warning("Tokens cross the network in the clear unless a TLS proxy is in front of this server.")
        opened.close()
        os.environ[SHARED_FOLDER_VARIABLE] = str(scratch / "metrics")
        (scratch / "metrics").mkdir()
        workers_end, supervisors_end = multiprocessing.Pipe(duplex=False)
        config = uvicorn.Config(
            partial(_worker, settings, workers_end),
            factory=True,
            workers=workers,
            loop=system.EVENT_LOOP,
            http=TimedProtocol,
            ws="none",
            log_level="warning",
            access_log=False,  # URLs can hold a login token or a search.
            server_header=False,
            timeout_graceful_shutdown=FINISH_REQUESTS_SECONDS,
            timeout_worker_healthcheck=SHUTDOWN_SECONDS,
        )
        supervisor = Supervisor(config, [listener], supervisors_end)
        supervisor.run()
        if supervisor.has_given_up:
            raise KBError("A worker could not start.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise KBError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def _announce(store: Store, host: str, port: int) -> None:
    address = f"http://{'127.0.0.1' if host in ('0.0.0.0', '[::]') else host}:{port}"
    lines = [f"Serving at {address}"]
    if not store.tokens.list():
        token = store.tokens.add(FIRST_TOKEN, "admin")
        lines.append(f"The store had no token, so here is one, named {FIRST_TOKEN}. It is shown only now. Log in at:")
        lines.append(f"  {address}/login?token={token}")
    print(*lines, sep="\n", flush=True)


def _worker(settings: ServerSettings, lifeline: object) -> FastAPI:
    when_closed(lifeline, lambda: signal.raise_signal(signal.SIGTERM))
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    os.environ.setdefault("KB_KERNELS", "compiled")  # Otherwise some later request would wait for numba to load.
    sys.setswitchinterval(0.001)  # A thread that loads a model then holds the GIL for at most 1 ms at a time.
    try:
        return application(settings)
    except KBError as error:
        logger.error("%s", error)
        sys.exit(STARTUP_FAILURE)
