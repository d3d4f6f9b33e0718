"""The command that erases, and that lists and lifts the bans."""

from typing import Annotated

import typer

import kbstore
from kbstore import BanInfo, Erased, KBError, UsageError
from kbstore.learners.support.errors import counted, listing, shortened
from kbstore.learners.tables.label_sets import label_text
from kbstore.moments import readable_time

from . import options as o
from .output import say, show, show_json, show_result, show_table

app = typer.Typer()
WIDEST_TEXT = 100


@app.command()
def erase(
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="A phrase: whole words, in any case or spacing.")
    ] = None,
    keys: Annotated[
        list[str] | None, typer.Option("--key", metavar="VALUE", help="An instance, by your own id of it.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="NAME", help="Erase in this model only. Keys need it if several have keys."),
    ] = None,
    list_bans: Annotated[bool, typer.Option("--list", help="List the bans.")] = False,
    lift: Annotated[
        int | None, typer.Option("--lift", metavar="N", help="Lift a ban, so that its rows can be stored again.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be erased or lifted.")] = False,
    yes: o.Yes = False,
    author: o.Author = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Erase a phrase or a key from every version and log, and ban it: no training, rollback or import brings it back.

    Example: kb erase "14 Elm Terrace"
    """
    if model and (list_bans or lift is not None):
        raise UsageError("--model says where to erase. --list and --lift are for the bans of the whole store.")
    if list_bans + (lift is not None) + bool(texts or keys) > 1:
        raise UsageError("Give only one of these: what to erase, --list or --lift.")
    with kbstore.open(store) as opened:
        if list_bans:
            _list(opened.bans(), json=json)
            return
        if lift is not None:
            _lift(opened, lift, dry_run=dry_run, yes=yes, json=json)
            return
        if dry_run or not yes:
            result = opened.erase(texts or (), key=keys or (), model=model, dry_run=True)
        if not dry_run and not yes and (result.deleted or result.messages or result.logged_answers):
            say("\n".join(_erasure_lines(result)))
            if not typer.confirm("Erase them? This cannot be undone.", err=True):
                raise KBError("Nothing was erased.")
        if not dry_run:
            result = opened.erase(texts or (), key=keys or (), model=model, author=author)
    show_result(result, *_erasure_lines(result), json=json)


def _list(bans: list[BanInfo], *, json: bool) -> None:
    if json:
        show_json(*bans)
    elif not bans:
        show("There are no bans.")
    else:
        rows = [[ban.number, ban.time and readable_time(ban.time), ban.author, _subject(ban)] for ban in bans]
        show_table(["ban", "time", "author", "keeps out"], rows)


def _lift(store: kbstore.Store, number: int, *, dry_run: bool, yes: bool, json: bool) -> None:
    ban = store.lift(number, dry_run=True)
    origin = f", which {ban.author} made on {ban.time[:10]}," if ban.time else ""
    effect = (
        f"Lifting ban {number}{origin} lets later trainings, lessons, imports and uploads store {_subject(ban)}, "
        "unless another ban keeps them out. It restores nothing that was erased."
    )
    if not dry_run and not yes:
        say(effect)
        if not typer.confirm("Lift it?", err=True):
            raise KBError("Nothing was lifted.")
    if not dry_run:
        store.lift(number)
    if json:
        show_json(ban)
        return
    if dry_run or yes:
        show(effect)
    if not dry_run:
        show(f"Lifted ban {number}.")


def _subject(ban: BanInfo) -> str:
    if ban.kind == "earlier erasures":
        return "the keys, texts and rows of every erasure from before bans were numbered"
    rows = f"rows with its {ban.kind} in {ban.model or 'any model'}"
    found = [f"{counted(count, 'erased instance')} of {model}" for model, count in ban.instances.items()]
    return " and ".join([rows, *found])


def _erasure_lines(result: Erased) -> list[str]:
    if result.found or result.dry_run:
        lines = [f"{'Found' if result.dry_run else 'Erased'} {counted(result.instances, 'instance')}"]
        if len(result.found) > result.instances:
            lines[0] += f", stored {len(result.found):,} times"
    else:
        lines = ["No version holds such an instance"]
    for each in result.found:
        what = "out of scope" if each.id is None else f"#{each.id}"
        key = f" [{each.key}]" if each.key else ""
        cells = shortened(" ".join(", ".join(each.values.values()).split()), WIDEST_TEXT)
        lines.append(
            f"  {each.model} {what}{key}: {cells}" + ("" if each.label is None else f" -> {label_text(each.label)}")
        )
    done = "to delete" if result.dry_run else "deleted"
    if result.deleted:
        lines.append(f"  versions {done}: {listing(result.deleted)}")
    if result.messages:
        lines.append(f"  messages {done}: those of {listing(result.messages)}")
    if result.logged_answers:
        lines.append(f"  logged answers {done}: {result.logged_answers:,}")
    if result.dry_run:
        return [*lines, *result.warnings]
    for pointer, version in result.rebuilt.items():
        lines.append(f"  {pointer} is now {version}" if version else f"  {pointer} had no other instance")
    if result.rebuilt_earlier:
        lines.append(f"  rebuilt for a rollback: {listing(result.rebuilt_earlier)}")
    lines.append(f"  kept out from now on by {'ban' if len(result.bans) == 1 else 'the bans'} {listing(result.bans)}")
    lines.append("  packed the store")
    return lines + [f"  no deleted row is left in the answer log {location}" for location in result.cleared_logs]
