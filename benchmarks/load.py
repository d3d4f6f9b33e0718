"""Servers on loopback, and a client that sends them a counted number of requests."""

import asyncio
import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

import psutil

HOST = "127.0.0.1"
START_SECONDS = 120


class Running(NamedTuple):
    port: int
    process: psutil.Process

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def processor_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self.family())

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self.family()) / 2**20


@contextmanager
def running(command: Sequence[object], **options: Any) -> Iterator[Running]:
    """Start a server, adding `--host` and `--port` to its command, and wait until it listens."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*map(str, command), "--host", HOST, "--port", str(port)]
    server = Running(port, psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options))
    try:
        deadline = time.monotonic() + START_SECONDS
        while True:
            with suppress(ConnectionRefusedError), socket.create_connection((HOST, port)):
                break
            if server.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{arguments} did not start.")
            time.sleep(0.1)
        yield server
    finally:
        family = server.family()
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.terminate()
        psutil.wait_procs(family, 10)


class Connection:
    """One HTTP/1.1 connection. It does as little as it can, since it shares the processors with the server."""

    def __init__(self, port: int, token: str = "") -> None:
        self._port = port
        self._headers = f"Host: {HOST}:{port}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"

    async def __aenter__(self) -> Self:
        self._reader, self._writer = await asyncio.open_connection(HOST, self._port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def post(self, path: str, body: object) -> Any:
        """Return the reply's JSON. Any status but 200 ends the benchmark."""
        text = json.dumps(body)
        self._writer.write(
            f"POST {path} HTTP/1.1\r\n{self._headers}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
        )
        head = (await asyncio.wait_for(self._reader.readuntil(b"\r\n\r\n"), START_SECONDS)).lower()
        reply = await self._reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
        if head[9:12] != b"200":
            raise RuntimeError(f"{path} failed: {reply!r}")
        return json.loads(reply)


async def send(
    port: int, path: str, body: Callable[[int], object], count: int, *, token: str = "", connections: int = 8
) -> list[float]:
    """Send `body(0)` to `body(count - 1)` as fast as they are answered. Returns the seconds that each took."""
    numbers, times = iter(range(count)), []

    async def client() -> None:
        async with Connection(port, token) as connection:
            for number in numbers:
                start = time.perf_counter()
                await connection.post(path, body(number))
                times.append(time.perf_counter() - start)

    await asyncio.gather(*(client() for _ in range(connections)))
    return times
