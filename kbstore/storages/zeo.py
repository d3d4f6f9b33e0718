"""A store on a ZEO server: zeo://HOST:PORT[?storage=NAME][&ca=FILE&cert=FILE&key=FILE]."""

import socket
import ssl
import time
from contextlib import AbstractContextManager, ExitStack
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from persistent.timestamp import TimeStamp
from ZEO.cache import ClientCache
from ZEO.ClientStorage import ClientStorage
from ZEO.Exceptions import ClientDisconnected
from ZODB.Connection import TransactionMetaData
from ZODB.POSException import StorageError
from ZODB.utils import z64

from ..learners.support.errors import StoreError, UsageError
from ..learners.support.forks import not_inherited
from .base import Interrupted, retrying
from .connections import refuse_to_resolve, translated
from .server import CONNECT_SECONDS, REPLY_SECONDS, Server, Session

_FILLER_BYTES = 1 << 20
_URL_FORM = "zeo://HOST:PORT, with the options storage=NAME and, for TLS, ca=FILE, cert=FILE and key=FILE"


class _Client(ClientStorage):
    tryToResolveConflict = refuse_to_resolve

    def set_server_addr(self, address: object) -> None:
        """ZEO would look the address up in the DNS, with no time limit, only to make a key for sorting storages.

        A thread that has used the resolver takes the resolver's lock as it ends, and a child forked just then hangs.
        """
        self._server_addr = str(address)


class _ZeoSession(Session):
    def __init__(self, address: tuple[str, int], host: str, name: str, tls: ssl.SSLContext | None) -> None:
        super().__init__()
        with ExitStack() as stack:
            # The cache is a temporary file, into which a child would flush its copy of the buffer as it exits.
            cache = ClientCache(None, 20 << 20)
            stack.callback(cache.close)
            stack.enter_context(not_inherited(cache.f.fileno()))
            tls_options = {"ssl": tls, "ssl_server_hostname": host} if tls else {}
            try:
                self.client = _Client(
                    address, name, cache=cache, wait_timeout=CONNECT_SECONDS, read_only_fallback=True, **tls_options
                )
            except ClientDisconnected as error:
                raise ClientDisconnected(f"the server does not offer a storage named {name!r}") from error
            stack.callback(self.client.close)
            self._resources = stack.pop_all()
        self._generation = self.client._connection_generation

    def last_commit(self) -> object:
        # A client that reconnects by itself keeps its cache, which is wrong if the server came back from a backup.
        if not self.client.is_connected() or self.client._connection_generation != self._generation:
            raise ClientDisconnected
        deadline = time.monotonic() + REPLY_SECONDS
        committed = self._call("lastTransaction", deadline)
        # The reply may arrive before that commit's invalidations do. Until then, this client would read stale data.
        while (last := self.client.lastTransaction()) < committed:
            self._call("ping", deadline)
        return last if last != z64 else None

    def _call(self, method: str, deadline: float) -> Any:
        try:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            return self.client._call(method, wait=False).result(seconds)
        except Exception as error:
            raise ClientDisconnected(f"no reply in {REPLY_SECONDS} seconds") from error

    def storage(self) -> Any:
        return self.client

    def disconnect(self) -> None:
        self._resources.close()


class Zeo(Server):
    """A store at a `zeo://` URL."""

    client_errors = (StorageError, OSError)

    def __init__(self, url: str) -> None:
        super().__init__()
        options = dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))
        if "@" in url.partition("?")[0] or options.keys() & {"user", "username", "password"}:
            raise UsageError(f"ZEO would ignore a user name or password, and let anyone in. Write {_URL_FORM}.")
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port
        except ValueError:
            host = port = None
        if not host or not port or parts.path.strip("/") or options.keys() - {"storage", "ca", "cert", "key"}:
            raise UsageError(f"The store's URL cannot be read. Write {_URL_FORM}.")
        self._address, self._name = (host, port), options.pop("storage", "1")
        self.location = f"zeo://{parts.netloc}" if self._name == "1" else f"zeo://{parts.netloc}?storage={self._name}"
        self._tls = _tls_context(**options) if options else None

    def write_lock(self) -> AbstractContextManager[object]:
        """ZEO has no lock to offer, so this excludes only other threads. The server refuses a conflicting commit."""
        return self._write_lock

    @retrying
    def _pack(self) -> None:
        with self._using_session(writing=True) as (session, last), translated(self.location):
            _overwrite_buffer(session.client)
            try:
                # A server may keep the file from before a pack as NAME.old, which it removes as the next one begins.
                for _ in range(2):
                    session.client.pack(TimeStamp(last).timeTime() + 0.001)  # The server's clock, not this host's.
            except StorageError as error:
                if "Already packing" in str(error):
                    raise Interrupted(f"{self.location} is already being packed. Try again later.") from error
                raise

    def size(self) -> int:
        with self._using_session(writing=False) as (session, _):
            return int(session.client._call("get_info")["size"])

    def _connect(self) -> Session:
        try:
            address = self._probe()
        except TimeoutError as error:
            raise ClientDisconnected("no reply. If the server uses TLS, give ca=, cert= and key=") from error
        except OSError as error:
            raise ClientDisconnected(error.strerror or str(error)) from error
        return _ZeoSession(address, self._address[0], self._name, self._tls)

    def _probe(self) -> tuple[str, int]:
        """Connect once, and return the server's numeric address.

        This raises an error that says what is wrong, where ZEO's client would retry in silence.
        """
        with ExitStack() as stack:
            connection = stack.enter_context(socket.create_connection(self._address, CONNECT_SECONDS))
            if self._tls:
                connection = stack.enter_context(self._tls.wrap_socket(connection, server_hostname=self._address[0]))
            if not connection.recv(16):
                hint = ". Does it accept this certificate?" if self._tls else ""
                raise ConnectionError(f"the server hung up{hint}")
            return connection.getpeername()[0], self._address[1]


def _overwrite_buffer(client: _Client) -> None:
    """Fill the server's NAME.tmp with zeros, by a commit that is voted for and then aborted.

    Every commit passes through that file, so erased data would stay in it until a longer commit overwrote it.
    """
    if not client.supportsUndo():  # Then the server's storage is no FileStorage.
        return
    longest = max((commit["size"] for commit in client.undoLog(0, 1 << 40)), default=0)
    filler = TransactionMetaData()
    client.tpc_begin(filler)
    try:
        for start in range(0, longest, _FILLER_BYTES):
            client.store(client.new_oid(), z64, bytes(min(_FILLER_BYTES, longest - start)), "", filler)
        client.tpc_vote(filler)
    finally:
        client.tpc_abort(filler)


def _tls_context(ca: str | None = None, cert: str | None = None, key: str | None = None) -> ssl.SSLContext:
    if not cert:
        raise UsageError(f"A ZEO server with TLS needs this client's certificate. Write {_URL_FORM}.")
    try:
        context = ssl.create_default_context(cafile=ca)
        context.load_cert_chain(cert, key, password=lambda: "")  # OpenSSL would otherwise prompt for one.
    except OSError as error:
        files = ", ".join(filter(None, (ca, cert, key)))
        raise StoreError(f"Cannot load {files} as PEM files without a passphrase: {error.strerror}.") from error
    return context
