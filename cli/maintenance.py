"""The commands that look after a store: pack, check and warmup."""

from typing import Annotated

import typer

import kbstore
from kbstore import StoreError
from kbstore.learners.support.errors import counted, listing

from . import options as o
from .output import show, show_json, show_result

app = typer.Typer()
MAX_COMMANDS_LISTED = 20


@app.command()
def pack(
    keep: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="First delete all but each model's newest N versions, unless tagged or current."
        ),
    ] = None,
    keep_days: Annotated[
        float | None,
        typer.Option(
            metavar="N", min=0, help="Likewise, all but those of the last N days. With --keep, either spares one."
        ),
    ] = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Remove what only deleted versions held, and give back its space.

    Example: kb pack --keep-days 30
    """
    with kbstore.open(store) as opened:
        packed = opened.pack(keep=keep, keep_days=keep_days)
    if json:
        show_json(packed)
        return
    if packed.deleted:
        show(f"Deleted {counted(len(packed.deleted), 'version')}: {listing(packed.deleted)}")
    show(f"Packed from {packed.size_before:,} to {packed.size_after:,} bytes")


@app.command()
def check(store: o.Store = None, json: o.Json = False) -> None:
    """Read and validate every stored object, and name what is damaged. Nothing is changed.

    Example: kb check
    """
    with kbstore.open(store) as opened:
        found = opened.check()
    if json:
        show_json(found)
    elif found.ok:
        read = counted(found.models, "model"), counted(found.versions, "version"), counted(found.objects, "object")
        show(f"OK: {', '.join(read)}")
    else:
        show(*found.problems)
    if not found.ok:
        raise StoreError(
            f"The store is damaged: {counted(len(found.problems), 'problem')}.{_repair_advice(found.damaged)}"
        )


@app.command()
def warmup(json: o.Json = False) -> None:
    """Compile every kernel now, so that no later command waits. Run it while a container image is built.

    The code also serves other processors of the same architecture.

    Example: kb warmup
    """
    warmed = kbstore.warmup()
    show_result(
        warmed,
        f"The kernels of {counted(len(warmed.learners), 'learner')} are ready for {warmed.processor} processors",
        json=json,
    )


def _repair_advice(damaged: list[str]) -> str:
    if not damaged:
        return ""
    commands = [f"kb delete {ref} --yes" if "@" in ref else f"kb delete {ref} --all --yes" for ref in damaged]
    if len(commands) > MAX_COMMANDS_LISTED:
        commands[MAX_COMMANDS_LISTED:] = ["(and the others that `kb check --json` lists as damaged)"]
    return "\n  ".join([" Restore a backup, or give up what is damaged:", *commands, "kb pack"])
