"""The train command."""

from typing import Annotated

import typer

import kbstore
from kbstore import Change, UsageError
from kbstore.learners.support.errors import counted
from kbstore.reports.summaries import estimate_lines

from . import options as o
from .leaderboard import readable_lines
from .lines import column_lines, recipe_text, report

app = typer.Typer()
MOST_NOTES = 60


@app.command()
def train(
    name: o.Name,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="DATA", help="Labelled files, or - for standard input.")
    ] = None,
    learner: Annotated[
        str | None, typer.Option(metavar="NAME", help="`kb learners` lists them. Default: the recipe's, or auto.")
    ] = None,
    param: o.Params = None,
    message: o.Message = "",
    author: o.Author = None,
    label: o.Label = None,
    key: o.Key = None,
    text: o.Text = None,
    nominal: o.Nominal = None,
    numeric: o.Numeric = None,
    date: o.Date = None,
    ignore: o.Ignore = None,
    use: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Add a column that the recipe ignores or does not know.")
    ] = None,
    group: o.Group = None,
    time: o.Time = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=up|down", help="The score may only rise, or only fall, with this column."),
    ] = None,
    clean: o.Clean = None,
    out_of_scope: Annotated[
        str | None, typer.Option(metavar="FILE", help="Examples that belong to no class; sets when to abstain.")
    ] = None,
    unlabelled: Annotated[
        str | None, typer.Option(metavar="FILE", help="Texts without labels to learn from too. They are not stored.")
    ] = None,
    interface: Annotated[str | None, typer.Option(metavar="FILE", help="A lexicon, look-ups and SQL commands.")] = None,
    semantic: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Add sentence embeddings from a hub name or a folder.")
    ] = None,
    unset: o.Unset = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Drop the recipe and the corrections. Ignored columns stay ignored.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Accept under half of the last training's rows.")] = False,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    query: o.Query = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Train the next version of a model. It repeats the model's recipe and corrections, with these options on top.

    Example: kb train intents examples/intents.csv
    """
    if not data and query is None:
        raise UsageError("Give the data: labelled files, - for standard input, or --query SQL.")
    with kbstore.open(store, create=True) as opened:
        change = opened.train(
            name,
            o.files(data) if data else None,
            learner=learner,
            params=o.pairs("--param", param),
            message=message,
            author=author,
            label=label,
            key=key,
            group=group,
            time=time,
            text=text or (),
            nominal=nominal or (),
            numeric=numeric or (),
            date=date or (),
            ignore=ignore or (),
            use=use or (),
            monotone=monotone or (),
            clean=clean or (),
            out_of_scope=out_of_scope,
            unlabelled=unlabelled,
            interface=interface,
            semantic=semantic,
            unset=unset or (),
            fresh=fresh,
            force=force,
            **o.reading(header, encoding, input_format, database, query),
        )
    report(change, "Trained", _lines(change), json)


def _lines(change: Change) -> list[str]:
    lines = [f"  repeats the recipe: {recipe_text(change.recipe)}"] if change.repeats_recipe else []
    lines += column_lines(change.label, change.columns)
    lines += [f"    {column}: {note}" for column, note in list(change.notes.items())[:MOST_NOTES]]
    if len(change.notes) > MOST_NOTES:
        lines.append(f"    and {len(change.notes) - MOST_NOTES:,} more columns, which --json lists")
    if change.unlabelled:
        lines.append(f"  left out: {counted(change.unlabelled, 'row')} with no label")
    lines += [f"  left out: {column} ({reason})" for column, reason in change.ignored.items()]
    if any(change.reapplied.values()):
        lines.append("  reapplied: " + ", ".join(f"{count:,} {kind}" for kind, count in change.reapplied.items()))
    lines += estimate_lines(change.estimate) + readable_lines(change.selection)
    return lines + [f"  advice: {each}" for each in change.advice]
