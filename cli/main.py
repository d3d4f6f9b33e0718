"""The entry point: the commands, and how the process ends."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from kbstore import KBError, UsageError
from kbstore.learners.support.options import on_the_command_line

from . import ask, classify, diff, evaluate, inspect, maintenance, train, versions
from .options import Store
from .output import Notes, say

app = typer.Typer(
    help="A versioned database of classifiers that people can read.\n\n"
    "A REF is NAME (its current version), NAME@3 or NAME@tag.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for group in (train, classify, evaluate, ask, inspect, diff, versions, maintenance):
    app.add_typer(group.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"kb {version('kbstore')}")
        raise typer.Exit


@app.callback()
def common(
    store: Store = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print kb's version.")] = False,
) -> None:
    if store:
        os.environ["KB_STORE"] = store


def main() -> None:
    # A quarter of a short command went to looking for garbage among imported modules, mostly as the process ended.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    logging.getLogger().addHandler(logging.NullHandler())
    logger = logging.getLogger("kbstore")
    logger.addHandler(Notes())
    logger.setLevel(logging.INFO)
    try:
        try:
            with on_the_command_line():
                app(prog_name="kb")
        finally:
            sys.stdout.flush()
    except KBError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"Error: {error}")
        sys.stdout = io.StringIO()  # Python flushes once more as it exits, and would report that failure too.
        sys.exit(1)
