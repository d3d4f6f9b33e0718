"""The entry point: the commands, and the exit status of each error."""

import atexit
import gc
import importlib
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
from kbstore.learners.support.system import system

from .options import Store
from .output import LogPrinter, say

TASKS: dict[str, dict[str, tuple[str, ...]]] = {
    "Train and answer": {
        "train": ("train",),
        "policy": ("policy",),
        "classify": ("classify",),
        "ask": ("ask",),
    },
    "Look at models": {
        "inspect": ("list", "log", "show", "query", "learners"),
    },
    "Measure": {
        "evaluate": ("evaluate", "compare"),
        "diff": ("diff",),
    },
    "Label and correct": {
        "corrections": ("learn", "forget", "relabel", "corrections", "retract"),
        "labelling": ("suggest", "audit"),
    },
    "Release and manage versions": {
        "release": ("release",),
        "versions": ("tag", "rollback", "delete", "export", "import"),
    },
    "Serve and monitor": {
        "serve": ("serve", "token"),
        "monitoring": ("outcomes", "monitor"),
    },
    "Maintain the store": {
        "erase": ("erase",),
        "maintenance": ("pack", "check", "warmup"),
    },
}
"""Each heading of the help, with its modules and their commands."""

MODULES = {module: names for modules in TASKS.values() for module, names in modules.items()}


class Commands(TyperGroup):
    """Imports a command's module only when it is needed, since most of a short command's time is importing."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in MODULES.values() for name in names]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under the heading of their task."""
        width = max(len(name) for name in self.list_commands(ctx))
        room = formatter.width - width - 6
        for task, modules in TASKS.items():
            names = [name for names in modules.values() for name in names]
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), self.get_command(ctx, name).get_short_help_str(room)) for name in names]
                )

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # An unknown name loads them all, so that the error can suggest the nearest.
        for module in [module for module, names in MODULES.items() if cmd_name in names] or MODULES:
            if MODULES[module][0] not in self.commands:
                group = typer.Typer(rich_markup_mode=None)
                group.add_typer(importlib.import_module(f"{__package__}.{module}").app)
                self.commands.update(typer.main.get_group(group).commands)
        return self.commands.get(cmd_name)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """Also refuse an option that takes one value and is given twice. The last would silently win."""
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
    # By default the garbage collector takes a quarter of a short command, scanning imported modules, mostly at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    logging.getLogger().addHandler(logging.NullHandler())
    logger = logging.getLogger("kbstore")
    logger.addHandler(LogPrinter())
    logger.setLevel(logging.INFO)
    try:
        try:
            with on_the_command_line():
                # On Windows, Click would expand *, ? and %NAME% even in a quoted text.
                app(prog_name="kb", windows_expand_args=False)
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
        if not system.is_broken_pipe(error):
            say(f"Error: {error}")
        sys.stdout = io.StringIO()  # Python flushes once more as it exits, and would report that failure too.
        sys.exit(1)
