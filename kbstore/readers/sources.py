"""A file or stream as bytes, as text, or as blocks of whole lines. It is read once, from start to end."""

import codecs
import importlib
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..learners.support.errors import InputError, UsageError, guess
from . import limits

CHUNK_SIZE = 1 << 21
HEAD_LINES = 200
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
NAMES_SUFFIXES = (".names", ".c45-names")


class Block(NamedTuple):
    """Whole lines, each with its line end, and the number of the first."""

    text: str
    line: int

    def lines(self) -> list[str]:
        """Return the lines, without their ends."""
        return self.text.split("\n")[:-1]

    def after(self, line: int) -> "Block":
        """Return the part that starts at `line`."""
        return Block(self.text.split("\n", line - self.line)[-1], line)

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number."""
        return enumerate(self.lines(), self.line)


class Source:
    """An open input. From a pipe that is `live`, whatever has arrived is passed on without waiting for more."""

    def __init__(self, file: Any, name: str, path: Path | None, encoding: str | None, *, live: bool) -> None:
        self.name, self.path, self.encoding = name, path, encoding
        self._file, self._live = file, live and not (hasattr(file, "seekable") and file.seekable())
        suffixes = [suffix.lower() for suffix in Path(name).suffixes]
        self._compression = COMPRESSIONS[suffixes.pop()] if suffixes and suffixes[-1] in COMPRESSIONS else None
        self.suffix = suffixes[-1] if suffixes else ""
        self._lookahead = ""
        self._chunks = self._decoded() if self._live else _with_final_newline(self._decoded())

    def at(self, line: int) -> str:
        """Return the name of a line, for a message."""
        return f"{self.name}, line {line}"

    def magic(self) -> bytes:
        """Return the first few bytes, without consuming them."""
        return bytes(self._file.peek(4)[:4]) if hasattr(self._file, "peek") else b""

    def binary(self) -> Any:
        """Return a file that can seek, for the formats whose index is at the end."""
        if isinstance(self._file, io.TextIOBase):
            raise UsageError(f"{self.name} is open as text. Open it in binary mode, or give its path.")
        plain = self._compression is None and self._file.seekable()
        return self._file if plain else io.BytesIO(b"".join(self._decompressed()))

    def head(self, lines: int = 1) -> list[str]:
        """Return the first lines without consuming them: those that have arrived, and at least `lines` if possible."""
        while True:
            *whole, rest = self._lookahead.split("\n", max(lines, HEAD_LINES))
            enough = len(whole) >= lines or len(self._lookahead) > limits.MAX_LINE_CHARACTERS
            if enough or not (chunk := next(self._chunks, "")):
                break
            self._lookahead += chunk
        return whole if len(whole) >= lines or not rest else [*whole, rest]

    def text(self) -> str:
        """Return all the text."""
        return "".join(chain([self._lookahead], self._chunks))

    def blocks(self) -> Iterator[Block]:
        """Yield the text in blocks. Raises `InputError` for a line past the limit."""
        line, rest = 1, ""
        for chunk in chain([self._lookahead], self._chunks):
            if end := chunk.rfind("\n") + 1:
                yield Block(text := rest + chunk[:end], line)
                line, rest = line + text.count("\n"), ""
            rest += chunk[end:]
            limits.check(len(rest), limits.MAX_LINE_CHARACTERS, "characters", self.at(line))
        if rest:
            yield Block(rest + "\n", line)

    def _decoded(self) -> Iterator[str]:
        """Yield the text in chunks, none of them empty, with every line end as a line feed."""
        encoding = self.encoding or "utf-8"
        try:
            "a".encode(encoding)  # Not every codec is for text.
        except (LookupError, ValueError):
            raise UsageError(f"There is no encoding {encoding!r}. Usual ones are cp1252, utf-16 and cp932.") from None
        codec = None if isinstance(self._file, io.TextIOBase) else codecs.getincrementaldecoder(encoding)()
        decoder = io.IncrementalNewlineDecoder(codec, translate=True)
        first = True
        try:
            for raw in chain(self._decompressed(), [b"" if codec else ""]):
                chunk = decoder.decode(raw, final=not raw)
                if "\0" in chunk:
                    raise UnicodeError("it holds zero bytes")
                if first and chunk:
                    chunk, first = chunk.lstrip("\ufeff"), False
                if chunk:
                    yield chunk
        except UnicodeError as error:
            reason = str(error)
            if isinstance(error, UnicodeDecodeError):
                reason = f"see {error.object[max(error.start - 20, 0) : error.end + 10]!r}"
            raise InputError(
                f"{self.name} is not {self.encoding or 'UTF-8'} text: {reason}. Name its encoding with --encoding, "
                "such as cp1252 (Windows), utf-16 or cp932 (Japanese)."
            ) from None

    def _decompressed(self) -> Iterator[Any]:
        compression = "gzip" if self.magic().startswith(b"\x1f\x8b") else self._compression
        read = getattr(self._file, "read1" if self._live else "read", self._file.read)
        if compression is None:
            while chunk := read(CHUNK_SIZE):
                yield chunk
            return
        import lzma

        compressed, size, held_back = _CountingReader(read), 0, []
        try:
            with importlib.import_module(compression).open(compressed) as file:
                while chunk := file.read(CHUNK_SIZE):
                    size += len(chunk)
                    limits.check_unpacked(size, compressed.size, self.name)
                    held_back.append(chunk)
                    # Data that grows suspiciously is held back, so as not to parse what will then be refused.
                    if size <= limits.MAX_UNPACKED_RATIO * compressed.size:
                        yield from held_back
                        held_back.clear()
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self.name} cannot be unpacked, so it is damaged or misnamed: {error}.") from None
        yield from held_back


def _with_final_newline(chunks: Iterator[str]) -> Iterator[str]:
    """Give the last line its end, so that it is seen together with the lines above it."""
    last = ""
    for chunk in chunks:
        if last:
            yield last
        last = chunk
    if last:
        yield last if last.endswith("\n") else last + "\n"


class _CountingReader:
    """A file that knows how much of it has been read."""

    def __init__(self, read: Any) -> None:
        self._read, self.size = read, 0

    def read(self, size: int = -1) -> bytes:
        data: bytes = self._read(size)
        self.size += len(data)
        return data


@contextmanager
def opened(data: Any, encoding: str | None, *, live: bool = False) -> Iterator[Source]:
    """Open a path, `-` or a file object. Only what is opened here is closed."""
    if not isinstance(data, str | os.PathLike):
        name = getattr(data, "name", None)
        yield Source(data, name if isinstance(name, str) else "the data", None, encoding, live=live)
    elif os.fspath(data) == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed.")
        yield Source(getattr(sys.stdin, "buffer", sys.stdin), "standard input", None, encoding, live=live)
    else:
        path = Path(data)
        with ExitStack() as stack:
            try:
                file = stack.enter_context(path.open("rb"))
            except (OSError, ValueError) as error:
                raise InputError(_open_error_message(path, error)) from None
            yield Source(file, str(path), path, encoding, live=live)


def without_names_files(files: list[Any]) -> list[Any]:
    """Drop each C4.5 names file whose data file is given too, since either one gives the same rows."""
    if len(files) == 1:
        return files
    for file in files:
        if not isinstance(file, str | os.PathLike):
            raise InputError(f"A list of files holds only paths, not a {type(file).__name__}.")
    paths = set(map(Path, files))
    return [f for f in files if Path(f).suffix not in NAMES_SUFFIXES or Path(f).with_suffix(".data") not in paths]


def _open_error_message(path: Path, error: Exception) -> str:
    if isinstance(error, IsADirectoryError):
        return f"{path} is a folder. Name the files in it."
    if isinstance(error, FileNotFoundError):
        return f"There is no file {str(path)!r}.{guess(path.name, (each.name for each in path.parent.glob('*')))}"
    return f"{str(path)[:200]!r} cannot be read: {getattr(error, 'strerror', error)}."
