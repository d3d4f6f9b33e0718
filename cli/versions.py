"""The commands that manage versions: tag, rollback, delete, export and import."""

from typing import Annotated

import typer

import kbstore
from kbstore import KBError, UsageError
from kbstore.results import Move, Tagged

from . import options as o
from .lines import answers_from_lines, correction_lines, report
from .output import show, show_result

app = typer.Typer()


@app.command()
def tag(
    ref: o.Ref,
    name: Annotated[str, typer.Argument(metavar="TAG", help="Any name but all digits.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take the tag off instead.")] = False,
    protect: Annotated[
        bool | None,
        typer.Option(
            "--protect/--no-protect",
            help="Whether corrections and retractions pass the tag over from now on.",
            show_default=False,
        ),
    ] = None,
    author: o.Author = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Point a tag at a version.

    Example: kb tag intents@1 prod
    """
    if remove and protect is not None:
        raise UsageError("A tag that is removed has no protection. Give --remove alone.")
    with kbstore.open(store) as opened:
        if remove:
            _show_move(opened.untag(ref, name, author=author), json)
        else:
            _show_move(opened.tag(ref, name, protect=protect, author=author), json)


@app.command()
def rollback(
    ref: Annotated[str, typer.Argument(metavar="NAME[@TAG]", help="The name or tag to move back.")],
    to: Annotated[int | None, typer.Option(metavar="N", min=1, help="Go to this version instead.")] = None,
    keep_corrections: Annotated[
        bool,
        typer.Option(
            "--keep-corrections", help="Retract nothing, and apply the later corrections to it as a new version."
        ),
    ] = False,
    author: o.Author = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Return a name or tag to where it was before. Nothing is destroyed.

    Undoing a correction retracts it from every tag too, and undoing a retraction reinstates it.

    Example: kb rollback intents
    """
    with kbstore.open(store) as opened:
        move = opened.rollback(ref, to=to, keep_corrections=keep_corrections, author=author, database=database)
    _show_move(move, json)
    if json:
        return
    lacking = [each for each in move.left_behind if not each.retracted]
    show(
        *correction_lines("Retracted", move.retracted),
        *correction_lines("Reinstated", move.reinstated),
        *correction_lines("Kept", move.kept),
        *correction_lines(f"{ref} now lacks", lacking),
        *answers_from_lines(move.now),
    )
    forward = f"kb rollback {ref} --to {move.previous}"
    if move.retracted:
        show(f"To undo this: {forward}")
    elif lacking and not keep_corrections:
        show(f"To keep those corrections: {forward} && kb rollback {ref} --to {move.version} --keep-corrections")


@app.command()
def delete(
    ref: o.Ref,
    everything: Annotated[bool, typer.Option("--all", help="Delete every version of the model.")] = False,
    answers: Annotated[
        bool, typer.Option("--answers", help="With --all: also its logged answers, outcomes and uploads.")
    ] = False,
    yes: o.Yes = False,
    author: o.Author = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Delete a version that has no tag. Its data leaves the file at the next `kb pack`.

    Example: kb delete intents@2 --yes
    """
    with kbstore.open(store) as opened:
        if answers and everything and not yes:  # The model itself may have been deleted earlier.
            if not typer.confirm(f"Delete every version, logged answer and outcome of {ref}?", err=True):
                raise KBError("Nothing was deleted.")
        elif not yes:  # With --yes nothing is read first, so that a damaged version can be deleted.
            info = opened.info(ref)
            ref = info.model  # Delete the version that was confirmed, even if the name moves meanwhile.
            if everything:
                what = f"every version of {info.name}"
            elif info.current:
                what = f"{info.model}, the current version"
            else:
                what = info.model
            if not info.tags and not typer.confirm(f"Delete {what}?", err=True):
                raise KBError("Nothing was deleted.")
        deleted = opened.delete(ref, all_versions=everything, answers=answers, author=author)
    gone = [*deleted, f"the logged answers of {ref}"] if answers else deleted
    show_result({"deleted": deleted}, f"Deleted {', '.join(gone)}", json=json)


@app.command()
def export(
    ref: o.Ref,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write.")],
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a .sql file: sqlite, postgresql or duckdb. Default: the first two."),
    ] = None,
    probability: Annotated[
        str | None, typer.Option(metavar="LABEL", help="For a .sql file: give the probability of this class.")
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For a .sql file: write a whole query for this table, with the key, label and probability, "
            "and a scorecard's points and reasons.",
        ),
    ] = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Write a version to a file that holds no pickle, or to FILE.sql as a SQL expression or query.

    Example: kb export intents@prod intents.kb
    """
    with kbstore.open(store) as opened:
        info = opened.export(ref, file, dialect=dialect, probability=probability, table=table)
    show_result(info.as_dict() | {"file": file}, f"Exported {info.model} to {file}", json=json)


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file that `kb export` wrote.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Default: the exported name.")] = None,
    author: o.Author = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Check an export, and add it as a model's next version.

    Example: kb import intents.kb --name staging
    """
    with kbstore.open(store, create=True) as opened:
        report(opened.import_(file, name=name, author=author), "Imported", [], json)


def _show_move(move: Move, json: bool) -> None:
    pointer = f"{move.name}@{move.tag}" if move.tag else move.name
    where = f"is now {move.model}" if move.model else "is removed"
    if isinstance(move, Tagged) and move.protected:
        where += ", and protected"
    was = f" (was {move.name}@{move.previous})" if move.previous else ""
    show_result(move, f"{pointer} {where}{was}", json=json)
