"""The entry point: the commands, and how the process ends."""

import atexit
import gc
import io
import logging
import os
import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kbstore import KBError, UsageError
from kbstore.learners.support.options import on_the_command_line

from . import (
    ask,
    classify,
    corrections,
    diff,
    evaluate,
    inspect,
    labelling,
    maintenance,
    policy,
    serve,
    train,
    versions,
)
from .options import Store
from .output import Notes, say


class Commands(TyperGroup):
    """Refuses an option that takes one value and is given twice. The last would silently win."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            _, _, given = command.make_parser(typer.Context(command, ctx, name)).parse_args(list(arguments))
            for parameter, count in Counter(given).items():
                if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                    raise UsageError(f"{parameter.opts[0]} is given {count} times, and takes one value.")
        return name, command, arguments


app = typer.Typer(
    cls=Commands,
    help="A versioned database of classifiers that people can read.\n\n"
    "A REF is NAME (its current version), NAME@3 or NAME@tag.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for group in (
    train,
    corrections,
    policy,
    classify,
    evaluate,
    labelling,
    ask,
    inspect,
    diff,
    versions,
    maintenance,
    serve,
):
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
    except MemoryError:
        say("Error: kb ran out of memory, and stored nothing. Use fewer rows or columns, or set KB_THREADS=1.")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"Error: {error}")
        sys.stdout = io.StringIO()  # Python flushes once more as it exits, and would report that failure too.
        sys.exit(1)
