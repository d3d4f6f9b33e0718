"""Naming an option in a message, as its reader would write it: a keyword in Python, a flag on the command line."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

_command_line = False


@contextmanager
def on_the_command_line() -> Iterator[None]:
    """Make `option` write flags, in every thread of the process."""
    global _command_line
    _command_line = True
    try:
        yield
    finally:
        _command_line = False


def option(name: str, value: object = None, *, flag: str = "") -> str:
    """Write an option, with a value if one is given. `flag` is its name on the command line, where that differs.

    >>> option("out_of_scope"), option("ignore", "email"), option("force", True)
    ('out_of_scope=', "ignore='email'", 'force=True')
    >>> with on_the_command_line():
    ...     option("out_of_scope"), option("ignore", "e mail"), option("force", True)
    ('--out-of-scope', "--ignore 'e mail'", '--force')
    """
    if not _command_line:
        return f"{name}=" if value is None else f"{name}={value!r}"
    written = "--" + (flag or name.replace("_", "-"))
    return written if value is None or value is True else f"{written} {shlex.quote(str(value))}"
