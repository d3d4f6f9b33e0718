"""What several commands print about a version: its columns, its recipe, and what `auto` tried."""

import shlex
from typing import Any

from ..learners.answering.selection import CandidateResult, SelectionReport, learner_spec
from ..learners.support.errors import counted
from ..learners.support.text_table import TextTable
from ..learners.tables.values import spell


def column_lines(label: str, columns: dict[str, str]) -> list[str]:
    """List the columns, a line for each kind."""
    by_kind: dict[str, list[str]] = {"label": [label]}
    for column, kind in columns.items():
        by_kind.setdefault(kind, []).append(column)
    return [f"  {kind}: {', '.join(names)}" for kind, names in by_kind.items()]


def recipe_text(recipe: dict[str, Any]) -> str:
    """Write a recipe as the options of `kb train`."""
    words = []
    for name, value in recipe.items():
        flag = "--param" if name == "params" else "--" + name.replace("_", "-")
        if name in ("interface", "out_of_scope"):
            ((unit, size),) = value.items()
            words.append(f"{flag} ({counted(size, unit.removesuffix('s'))} stored)")
            continue
        if isinstance(value, dict):
            value = [f"{key}={spell(setting)}".removesuffix("=") for key, setting in value.items()]
        words += [f"{flag} {shlex.quote(item)}" for item in (value if isinstance(value, list) else [value])]
    return " ".join(words)


def readable_lines(selection: SelectionReport | None) -> list[str]:
    """Return a line on what a model that a person can read would cost, if a less readable one was chosen."""
    if not selection or not (readable := selection.readable):
        return []
    name = learner_spec(readable.learner, readable.params)
    cost = f"accuracy {-100 * readable.accuracy:+z.1f} points, log loss {readable.log_loss:+z.3f}"
    return [f"  a model that you can read in full would cost: {cost} ({name})"]


def selection_lines(selection: SelectionReport) -> list[str]:
    """Return why `auto` chose as it did, and how the candidates fared."""
    lines = [f"  chosen by auto on {counted(selection.instances, 'instance')}: {selection.reason}"]
    lines += readable_lines(selection)
    if skipped := selection.skipped:
        lines.append(f"  not tried: {', '.join(f'{name} ({reason})' for name, reason in skipped.items())}")
    if len(selection.leaderboard) > 1:
        rows = [_leaderboard_row(each, with_integer_kind=bool(selection.undecided)) for each in selection.leaderboard]
        table = TextTable(list(rows[0]), [list(row.values()) for row in rows])
        lines += ["", "Leaderboard (* was chosen; compare within a round)", *table.lines()]
    return lines


def _leaderboard_row(candidate: CandidateResult, *, with_integer_kind: bool) -> dict[str, object]:
    row: dict[str, object] = {"": "*" if candidate.chosen else ""}
    row["learner"] = learner_spec(candidate.learner, candidate.params)
    if with_integer_kind:
        row["small integers"] = "numeric" if candidate.ordered else "nominal"
    row["round"] = candidate.round
    if candidate.log_loss is not None:
        row["log loss"] = f"{candidate.log_loss:.4f}"
    sizes = {"trained on": f"{candidate.trained_on:,}", "tested on": f"{candidate.rows:,}"}
    return row | {"accuracy": f"{candidate.accuracy:.1%}"} | sizes
