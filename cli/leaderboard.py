"""Printing what `auto` tried."""

from typing import Any

from kbstore.comparing import recipe_name
from kbstore.learners.support.errors import counted
from kbstore.reports.summaries import span

from .output import show, show_table


def estimate_lines(estimate: dict[str, Any] | None) -> list[str]:
    if estimate is None:
        return []
    basis = f"95% interval {span(estimate['interval'])}, from {counted(estimate['rows'], 'held-out row')}"
    return [f"  estimated accuracy: {estimate['accuracy']:.1%} ({basis})"]


def show_selection(selection: dict[str, Any]) -> None:
    """Why `auto` chose as it did, and how the candidates fared."""
    show(f"  chosen by auto on {counted(selection['instances'], 'instance')}: {selection['reason']}")
    show(*estimate_lines(selection["estimate"]))
    if skipped := selection["skipped"]:
        show(f"  not tried: {', '.join(f'{name} ({reason})' for name, reason in skipped.items())}")
    if len(selection["leaderboard"]) < 2:
        return
    both_ways = bool(selection["undecided"])
    rows = [
        [
            "*" * each["chosen"],
            recipe_name(each["learner"], each["params"]),
            *["numeric" if each["ordered"] else "nominal"] * both_ways,
            each["round"],
            f"{each['accuracy']:.1%}",
            f"{each['trained_on']:,}",
            f"{each['rows']:,}",
        ]
        for each in selection["leaderboard"]
    ]
    show("", "Leaderboard (* was chosen; compare within a round)")
    show_table(["", "learner", *["small integers"] * both_ways, "round", "accuracy", "trained on", "tested on"], rows)
