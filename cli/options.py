"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from kbstore import UsageError
from kbstore.readers import Reading

Ref = Annotated[str, typer.Argument(metavar="REF", help="NAME, NAME@3 or NAME@tag.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The model's name.")]
Movable = Annotated[str, typer.Argument(metavar="NAME[@TAG]", help="The model's name, alone or with a tag.")]
Store = Annotated[
    str | None, typer.Option("--store", metavar="PATH_OR_URL", help="The store. Default: KB_STORE, or else kb.fs.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Message = Annotated[
    str, typer.Option("--message", "-m", metavar="TEXT", help="A note for the log.", show_default=False)
]
Author = Annotated[
    str | None, typer.Option("--author", metavar="WHO", help="For the log. Default: KB_AUTHOR, or your user name.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="COL=VALUE", help="A cell of the case. Repeatable.")]
MinConfidence = Annotated[
    float | None, typer.Option("--min-confidence", metavar="P", min=0, max=1, help="Abstain below this confidence.")
]
Database = Annotated[
    str | None,
    typer.Option("--database", metavar="URL", help="For --query, and for an interface's names. Default: KB_DATABASE."),
]
Query = Annotated[str | None, typer.Option("--query", metavar="SQL", help="Read the rows of this query on --database.")]


Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether the first row names the columns.", show_default=False),
]
Encoding = Annotated[str | None, typer.Option("--encoding", metavar="NAME", help="The file's encoding, if not UTF-8.")]
InputFormat = Annotated[
    str | None, typer.Option("--input-format", metavar="FORMAT", help="The format, where the file's name does not say.")
]


def reading(
    header: bool | None,
    encoding: str | None,
    input_format: str | None,
    database: str | None = None,
    query: str | None = None,
) -> Reading:
    """Return the options for reading input as keyword arguments of the API."""
    options = Reading(header=header, encoding=encoding, input_format=input_format)
    if database is not None or query is not None:
        options["database"], options["query"] = database, query
    return options


def files(paths: list[str]) -> str | list[Path]:
    """Return the DATA arguments as the API takes them: one path or `-`, or a list of paths."""
    return paths[0] if len(paths) == 1 else [Path(path) for path in paths]


def pairs(option: str, items: list[str] | None) -> dict[str, str]:
    """Parse the `KEY=VALUE` items of a repeated option. Raises `UsageError` if a key gets two values."""
    found: dict[str, str] = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{option} takes NAME=VALUE, not {item!r}.")
        if found.setdefault(key.strip(), value) != value:
            raise UsageError(f"{option} gives {key.strip()!r} twice.")
    return found
