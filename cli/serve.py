"""The commands that serve a store over HTTP, and say who may use it."""

from typing import Annotated

import typer

import kbstore

from . import options as o
from .output import say, show, show_json, show_result, show_rows

app = typer.Typer()
tokens = typer.Typer(help="Make, list and revoke the tokens of `kb serve`.", no_args_is_help=True)
app.add_typer(tokens, name="token")
TokenName = Annotated[str, typer.Argument(metavar="NAME", help="Who uses it: the author of its corrections.")]


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="How many processes answer.")] = 1,
    log: Annotated[
        str | None,
        typer.Option(metavar="PATH_OR_URL", envvar="KB_LOG", help="Log answers in this SQLite file or on PostgreSQL."),
    ] = None,
    log_days: Annotated[
        float | None,
        typer.Option(metavar="N", help="How long the log keeps answers from now on. A new one keeps 30 days."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name under which the pages are served.")
    ] = None,
    forget_log: Annotated[
        str | None, typer.Option(metavar="PLACE", help="Tell `kb erase` that this log is gone, and do not serve.")
    ] = None,
    store: o.Store = None,
) -> None:
    """Serve an HTTP API, and pages where people review and correct the models.

    Example: kb serve --log answers.db
    """
    if forget_log is not None:
        from kbstore import answer_log

        with kbstore.open(store) as opened:
            answer_log.forget_log(opened, forget_log)
        show(f"`kb erase` no longer looks for {forget_log}")
        return
    from kbstore import server

    server.serve(store, host=host, port=port, workers=workers, log=log, log_days=log_days, allow_hosts=allow_host or ())


@tokens.command()
def add(
    name: TokenName,
    role: Annotated[
        str,
        typer.Option(
            metavar="answer|review|admin", help="Classify; also see examples and correct; also tag and roll back."
        ),
    ],
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Make a token and print it. The store keeps only its hash.

    Example: kb token add helpdesk --role answer
    """
    with kbstore.open(store) as opened:
        token = opened.tokens.add(name, role)
    if json:
        show_json({"name": name, "role": role, "token": token})
    else:
        show(token)
        say(f"This is the {role} token of {name}. It is shown only now.")


@tokens.command("list")
def list_(store: o.Store = None, json: o.Json = False) -> None:
    """List the tokens' names and roles.

    Example: kb token list
    """
    with kbstore.open(store) as opened:
        found = opened.tokens.list()
    if json:
        show_json(*found)
    else:
        show_rows(["name", "role", "created"], [(token.name, token.role, token.created) for token in found])


@tokens.command()
def remove(name: TokenName, store: o.Store = None, json: o.Json = False) -> None:
    """Revoke a token. Running servers refuse it at once.

    Example: kb token remove helpdesk
    """
    with kbstore.open(store) as opened:
        opened.tokens.remove(name)
    show_result({"removed": name}, f"Removed the token of {name}", json=json)
