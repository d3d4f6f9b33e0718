"""Two parts of uvicorn, amended so that neither a dead worker nor a half-sent request can hold the server up."""

import asyncio
import socket
import time
from typing import Any

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

SHUTDOWN_SECONDS = 60
"""A worker that is still running this long after SIGTERM is killed."""
FINISH_REQUESTS_SECONDS = 55
"""The rest of that time is for writing the log and closing the store."""
REQUEST_SECONDS, MIN_BYTES_PER_SECOND = 20, 50_000
"""A request has this long to arrive, and a second more for each so many bytes of its body."""

_TIMEOUT_BODY = b'{"error":"The request did not arrive in time."}'
_TIMEOUT_REPLY = (
    b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%b" % (len(_TIMEOUT_BODY), _TIMEOUT_BODY)
)


class Supervisor(Multiprocess):
    """Starts the workers, replaces one that dies, and stops them within `SHUTDOWN_SECONDS`.

    `lifeline` is a pipe whose other end each worker watches. They stop when it is closed, whether by `terminate_all`
    or by this process's death. A signal would not do, since Windows cannot send one to a single process.
    """

    def __init__(self, config: Config, sockets: list[socket.socket], lifeline: Any) -> None:
        super().__init__(config, sockets)
        self._lifeline = lifeline
        self.has_given_up = False
        """Whether it stopped because a worker could not start."""

    def terminate_all(self) -> None:
        self._lifeline.close()

    def keep_subprocess_alive(self) -> None:
        # uvicorn keeps a copy of the worker's end of the pipe. While that is open, a worker that dies during a health
        # check looks like one that is slow to answer it.
        for worker in self.processes:
            worker.child_conn.close()
        if not self.should_exit.is_set():
            super().keep_subprocess_alive()
            self.has_given_up = self.should_exit.is_set()

    def join_all(self) -> None:
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for worker in self.processes:
            worker.process.join(max(deadline - time.monotonic(), 0))
            if worker.exitcode is None:
                worker.kill()
        super().join_all()


class TimedProtocol(HttpToolsProtocol):
    """An HTTP connection that is closed if a request does not arrive in time. uvicorn only times out idle ones."""

    _timer: asyncio.TimerHandle | None = None
    _has_begun = _is_shutting_down = False
    _new_body_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        self._start_timer()  # Even a blank line stops uvicorn's timer for idle connections.
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._has_begun = True
        self._start_timer()
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._new_body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._stop_timer()
        super().on_message_complete()
        if self.cycle.response_complete:  # It was refused before its body arrived, and the connection is now idle.
            self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        self._is_shutting_down = True
        super().shutdown()

    def _start_timer(self) -> None:
        if self._timer is None:
            self._timer = self.loop.call_later(REQUEST_SECONDS, self._time_is_up)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._has_begun, self._new_body_bytes = None, False, 0

    def _time_is_up(self) -> None:
        earned_seconds = min(self._new_body_bytes / MIN_BYTES_PER_SECOND, REQUEST_SECONDS)
        cycle = self.cycle
        is_replying = cycle is not None and not cycle.response_complete and not cycle.more_body
        if is_replying:  # To an earlier request, during which uvicorn may read no further.
            self._timer = self.loop.call_later(REQUEST_SECONDS, self._time_is_up)
        elif earned_seconds and not self._is_shutting_down:
            self._new_body_bytes = 0
            self._timer = self.loop.call_later(earned_seconds, self._time_is_up)
        else:
            if self._has_begun:
                self.transport.write(_TIMEOUT_REPLY)
            self.transport.close()
