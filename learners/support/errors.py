"""The errors that kb raises, and the phrases that they share."""

import difflib
import importlib.util
import logging
import shlex
import sys
from collections.abc import Iterable, Sequence
from types import ModuleType


class KBError(Exception):
    """The base of every error that kb raises on purpose. Its message says what is wrong and what to do."""


class InputError(KBError, ValueError):
    """The data cannot be read, or does not fit the model."""


class UsageError(KBError, ValueError):
    """The call itself is wrong: an unknown learner, a bad parameter, options that exclude each other."""


class NotFoundError(KBError, LookupError):
    """No store, model, version, tag or instance has that name."""


class StoreError(KBError):
    """The store is damaged, foreign, too new, unreachable or cannot be written."""


def first_few(texts: Sequence[str], most: int, separator: str = ", ") -> str:
    """Join the first few texts, and count the rest.

    >>> first_few(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return separator.join(texts[:most]) + rest


def listing(items: Iterable[object], most: int = 8) -> str:
    """As `first_few`, with each item quoted."""
    return first_few([repr(item) for item in items], most)


def percent(share: float | None, digits: int = 1, absent: str = "") -> str:
    """Return a share as a percentage, or `absent` for None."""
    return absent if share is None else f"{share:.{digits}%}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun: `1 row`, `1,200 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, most: int) -> str:
    """Return at most `most` characters, of which the last is an ellipsis if any were cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def guess(name: str, known: Iterable[str], ask: str = "Did you mean") -> str:
    """Return a question that names the nearest of the known names, to end a message with; "" if none is near."""
    near = difflib.get_close_matches(name, list(known), n=3)
    return f" {ask} {' or '.join(map(repr, near))}?" if near else ""


def suggest(name: str, known: Iterable[str], ask: str = "Did you mean", offer: str = "Choose from") -> str:
    """Return a sentence to end an error with: the nearest of the known names, or else a list of them."""
    names = list(known)
    return guess(name, names, ask) or (f" {offer} {listing(names, most=20)}." if names else "")


def log_warnings(warnings: Iterable[str]) -> None:
    """Log the warnings of a result, for a caller who does not look at them."""
    for warning in warnings:
        logging.getLogger("kbstore").warning("%s", warning)


def require(module: str, extra: str) -> ModuleType:
    """Import a module of an optional extra. Raises `KBError`, with the command that installs the extra, if it fails."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise _missing_extra(module, extra) from error


def require_installed(extra: str, *modules: str) -> None:
    """Raise as `require` would, without the time that the imports take. Call it before long work that needs them."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise _missing_extra(module, extra)


def _missing_extra(module: str, extra: str) -> KBError:
    """Return the error for a missing extra. Its command lists the extra's packages, since no index has kb itself."""
    from importlib.metadata import distributions

    requirements = (line.partition(";") for each in distributions(name="kbstore") for line in each.requires or ())
    wanted = dict.fromkeys(name.strip() for name, _, marker in requirements if f'extra == "{extra}"' in marker)
    has_pip = importlib.util.find_spec("pip") is not None
    install = [sys.executable, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", sys.executable]
    advice = f" Run: {shlex.join([*install, *wanted])}" if wanted else ""
    return KBError(f"This needs the '{extra}' extra, for {module}.{advice}")
