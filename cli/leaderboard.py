"""Printing what `auto` tried."""

from kbstore.comparing import recipe_name
from kbstore.learners.answering.selection import SelectionReport, Standing
from kbstore.learners.support.errors import counted

from .output import show, show_table


def readable_lines(selection: SelectionReport | None) -> list[str]:
    """Return a line on what a model that a person can read would cost, if a less readable one was chosen."""
    if not selection or not (readable := selection.readable):
        return []
    name = recipe_name(readable.learner, readable.params)
    cost = f"accuracy {-100 * readable.accuracy:+z.1f} points, log loss {readable.log_loss:+z.3f}"
    return [f"  a model that you can read in full would cost: {cost} ({name})"]


def show_selection(selection: SelectionReport) -> None:
    """Print why `auto` chose as it did, and how the candidates fared."""
    show(f"  chosen by auto on {counted(selection.instances, 'instance')}: {selection.reason}")
    show(*readable_lines(selection))
    if skipped := selection.skipped:
        show(f"  not tried: {', '.join(f'{name} ({reason})' for name, reason in skipped.items())}")
    if len(selection.leaderboard) < 2:
        return
    rows = [_row(each, both_ways=bool(selection.undecided)) for each in selection.leaderboard]
    show("", "Leaderboard (* was chosen; compare within a round)")
    show_table(list(rows[0]), [list(row.values()) for row in rows])


def _row(standing: Standing, *, both_ways: bool) -> dict[str, object]:
    row: dict[str, object] = {"": "*" if standing.chosen else ""}
    row["learner"] = recipe_name(standing.learner, standing.params)
    if both_ways:
        row["small integers"] = "numeric" if standing.ordered else "nominal"
    row["round"] = standing.round
    if standing.log_loss is not None:
        row["log loss"] = f"{standing.log_loss:.4f}"
    sizes = {"trained on": f"{standing.trained_on:,}", "tested on": f"{standing.rows:,}"}
    return row | {"accuracy": f"{standing.accuracy:.1%}"} | sizes
