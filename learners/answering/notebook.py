"""Showing results in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape


def html_table(columns: Mapping[str, Sequence[str | float | None]], caption: str) -> str:
    """Return named columns as an HTML table, in which users' text stays text."""
    head, body = _row("th", columns), "".join(_row("td", row) for row in zip(*columns.values(), strict=True))
    return f"<table><caption>{escape(caption)}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, values: Iterable[str | float | None]) -> str:
    texts = (f"{value:.3f}" if isinstance(value, float | int) else value or "" for value in values)
    return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"
