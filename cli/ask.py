"""The ask command, and how `kb evaluate --commands` shows its result."""

import sys
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

import kbstore
from kbstore import UsageError
from kbstore.ask.results import MAX_ROWS, TIMEOUT_SECONDS, Asked, json_value
from kbstore.learners.support.errors import counted, shortened

from . import options as o
from .output import as_json, say, show, show_json, show_table

if TYPE_CHECKING:
    from kbstore.ask.evaluation import CommandEvaluation

app = typer.Typer()
Now = Annotated[
    str | None, typer.Option("--now", metavar="TIME", help="The date or time that `today` counts from, as in ISO 8601.")
]
TimeZone = Annotated[
    str | None,
    typer.Option("--time-zone", metavar="NAME", help="Such as Asia/Tokyo. Default: the interface's, or the system's."),
]


@app.command()
def ask(
    ref: o.Ref,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A sentence in English, German or Japanese.")],
    database: o.Database = None,
    execute: Annotated[bool, typer.Option("--execute", help="Run the command even if it writes.")] = False,
    choose: Annotated[
        list[str] | None,
        typer.Option(metavar="SLOT=NAME", help="Confirm a candidate, by its name or its value. Repeatable."),
    ] = None,
    now: Now = None,
    time_zone: TimeZone = None,
    max_rows: Annotated[int, typer.Option(metavar="N", min=0, help="The most rows to fetch; 0 is all.")] = MAX_ROWS,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="When to stop the command; 0 is never.")
    ] = TIMEOUT_SECONDS,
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
    choices = _choices(choose or [])
    with kbstore.open(store) as opened:
        model = opened.model(ref, database=database).pinned()
    ask_model = partial(
        model.ask, text, execute=execute, now=now, time_zone=time_zone, max_rows=max_rows, timeout=timeout
    )
    asked = ask_model(choose=choices)
    if asked.candidates and not json and sys.stdin.isatty() and sys.stderr.isatty() and _prompt(asked, choices):
        asked = ask_model(choose=choices)
    if json:
        show_json(asked.as_dict(top or None, explain=explain, content=True))
    else:
        _show_command(asked, top or None)
        if explain:
            _show_reasons(asked)
        _show_result(asked)
    sys.stdout.flush()
    if asked.status == "unclear":
        say(asked.message)
        if asked.candidates:
            say(f"To confirm one, add --choose {asked.candidates[0].slot}=NAME, or its value.")
        say("Nothing was run.")
        raise typer.Exit(1)
    if asked.status == "needs-execute":
        say("This command writes, so it was not run. Add --execute to run it.")
    if asked.truncated:
        say(f"Warning: There are more than these {counted(max_rows, 'row')}. --max-rows 0 gives all.")


def show_command_evaluation(result: "CommandEvaluation", limit: int | None, *, json: bool) -> None:
    """Print the counts, and at most `limit` failures."""
    if json:
        show_json(result.as_dict(limit))
        return
    show(f"{result.model} on {counted(len(result.sentences), 'sentence')} of {result.source}")
    show(f"  accuracy: {result.accuracy:.1%}", *(f"  {verdict}: {count}" for verdict, count in result.counts.items()))
    if failures := result.failures[:limit]:
        show("")
        outcomes = (" ".join(each.problems) or f"{each.command} {as_json(each.parameters)}" for each in failures)
        lines = [
            (each.row, each.verdict, shortened(each.text, 60), each.expected, shortened(outcome, 100))
            for each, outcome in zip(failures, outcomes, strict=True)
        ]
        show_table(["row", "verdict", "sentence", "expected", "result"], lines)


def _choices(items: list[str]) -> dict[str, list[object]]:
    """Parse the items of `--choose`. A slot that takes a list may be given several times."""
    choices: dict[str, list[object]] = {}
    for item in items:
        slot, equals, name = item.partition("=")
        if not equals or not slot.strip():
            raise UsageError(f"--choose takes SLOT=NAME, not {item!r}.")
        choices.setdefault(slot.strip(), []).append(name)
    return choices


def _prompt(asked: Asked, choices: dict[str, list[object]]) -> bool:
    """Let the person at the terminal add a choice for each name in doubt. Return whether they did."""
    for written, group in groupby(asked.candidates, lambda candidate: candidate.written):
        offers = dict(enumerate(group, 1))
        say(f"Which do you mean by {written!r}?")
        for number, offer in offers.items():
            say(f"  {number}. {', '.join([str(offer), *offer.other_names])}")
        reply = typer.prompt("Its number, or nothing for none", default=0, show_default=False, err=True)
        if reply not in offers:
            return False
        choices.setdefault(offers[reply].slot, []).append(offers[reply].value)
    return True


def _show_command(asked: Asked, top: int | None) -> None:
    if asked.command is not None:
        show(f"Command: {asked.command} {asked.answer.confidence:.2f}")
    if others := [each for each in asked.answer.ranking[:top] if each.label != asked.command]:
        show("Suggestions: " + ", ".join(f"{label} {confidence:.2f}" for label, confidence in others))
    if asked.sql:
        first, *rest = asked.sql.splitlines()
        show(f"SQL: {first}", *(f"     {line}" for line in rest))
        show(*(f"     :{name} = {as_json(json_value(value))}" for name, value in asked.parameters.items()))


def _show_reasons(asked: Asked) -> None:
    analysis, reason = asked.analysis, asked.answer.explain(content=True)
    show("", f"Deep form list ({analysis.language})")
    show_table(["surface", "category", "deep form"], analysis.deep_forms)
    show("", "Unknown value list")
    show_table(["surface", "type"], [(value.surface, ", ".join(value.types)) for value in analysis.unknown_values])
    show("", reason.summary, *(f"  {line}" for line in reason.lines))


def _show_result(asked: Asked) -> None:
    if asked.columns:
        show("")
        show_table(asked.columns, [list(map(json_value, row)) for row in asked.rows])
        show(f"({counted(len(asked.rows), 'row')})")
    elif asked.ran:
        show("", "Done." if asked.changed is None else f"Changed {counted(asked.changed, 'row')}.")
