"""The ask command."""

import sys
from typing import Annotated

import typer

import kbstore
from kbstore.interface.asked import Asked, portable
from kbstore.learners.support.errors import counted, listing

from . import options as o
from .output import as_json, say, show, show_json, show_table

app = typer.Typer()


@app.command()
def ask(
    ref: o.Ref,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A sentence in English, German or Japanese.")],
    database: o.Database = None,
    execute: Annotated[bool, typer.Option("--execute", help="Run the command even if it writes.")] = False,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="How many commands to list; 0 lists all.")] = 3,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the deep form list, the unknown value list and the reason.")
    ] = False,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Turn a sentence into an SQL command, and run it if it only reads. If it is unclear, the status is 1.

    Example: kb ask planning "what does Steel Bolt cost" --database sqlite:///planning.db
    """
    with kbstore.open(store) as opened:
        asked = opened.model(ref, database=database).ask(text, execute=execute)
    if json:
        show_json(asked.as_dict(top or None, explain=explain))
    else:
        _show_command(asked, top or None)
        if explain:
            _show_reasons(asked)
        _show_result(asked)
    sys.stdout.flush()
    if asked.status == "unclear":
        say("\n".join([*asked.problems, "Nothing was run."]))
        raise typer.Exit(1)
    if asked.status == "needs-execute":
        say("This command writes, so it was not run. Add --execute to run it.")
    elif asked.unused:
        say(f"Warning: The command has no slot for {listing(asked.unused)}.")


def _show_command(asked: Asked, top: int | None) -> None:
    if asked.command is not None:
        show(f"Command: {asked.command} {asked.answer.confidence:.2f}")
    if others := [each for each in asked.answer.ranking[:top] if each.label != asked.command]:
        show("Suggestions: " + ", ".join(f"{label} {confidence:.2f}" for label, confidence in others))
    if asked.sql:
        first, *rest = asked.sql.splitlines()
        show(f"SQL: {first}", *(f"     {line}" for line in rest))
        show(*(f"     :{name} = {as_json(portable(value))}" for name, value in asked.parameters.items()))


def _show_reasons(asked: Asked) -> None:
    analysis, reason = asked.analysis, asked.answer.explain()
    show("", f"Deep form list ({analysis.language})")
    show_table(["surface", "category", "deep form"], analysis.deep_forms)
    show("", "Unknown value list")
    show_table(["surface", "type"], [(value.surface, ", ".join(value.types)) for value in analysis.unknown_values])
    show("", reason.summary, *(f"  {line}" for line in reason.lines))


def _show_result(asked: Asked) -> None:
    if asked.columns:
        show("")
        show_table(asked.columns, [list(map(portable, row)) for row in asked.rows])
        show(f"({counted(len(asked.rows), 'row')})")
    elif asked.ran:
        show("", "Done." if asked.changed is None else f"Changed {counted(asked.changed, 'row')}.")
