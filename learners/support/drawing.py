"""Graphs as Graphviz DOT and as Mermaid. Whatever a label holds, it stays text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .errors import shortened
from .patterns import lazy_pattern
from .printable import printable

MAX_LINE_CHARACTERS = 200
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_MERMAID_SPECIAL = lazy_pattern(r"[^\w ,.=!?()/+'\x80-\U0010ffff-]|_")


class Box(NamedTuple):
    """A vertex. One that gives an answer has round corners."""

    number: int
    lines: Sequence[str]
    answers: bool = False


class Arrow(NamedTuple):
    """An edge between the boxes with these numbers."""

    source: int
    target: int
    text: str = ""


def graph(style: str, items: Iterable[Box | Arrow]) -> Iterator[str]:
    """Return the lines of a `dot` or `mermaid` graph."""
    return _dot(items) if style == "dot" else _mermaid(items)


def _dot(items: Iterable[Box | Arrow]) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        return '"' + "\\n".join(_label_line(line).translate(_DOT_ESCAPES) for line in lines) + '"'

    yield "digraph {"
    yield "  node [shape=box];"
    for item in items:
        if isinstance(item, Box):
            style = ", style=rounded" if item.answers else ""
            yield f"  n{item.number} [label={quoted(*item.lines)}{style}];"
        else:
            yield f"  n{item.source} -> n{item.target} [label={quoted(item.text)}];"
    yield "}"


def _mermaid(items: Iterable[Box | Arrow]) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        # Mermaid reads HTML, Markdown, icons and formulas even within quotes, but not in its entity codes.
        escaped = (_MERMAID_SPECIAL.sub(lambda found: f"#{ord(found[0])};", _label_line(line)) for line in lines)
        return '"' + ("<br>".join(escaped) or " ") + '"'

    yield "flowchart TD"
    for item in items:
        if isinstance(item, Box):
            left, right = "()" if item.answers else "[]"
            yield f"  n{item.number}{left}{quoted(*item.lines)}{right}"
        else:
            yield f"  n{item.source} -->{f'|{quoted(item.text)}|' if item.text else ''} n{item.target}"


def _label_line(line: str) -> str:
    return shortened(printable(line), MAX_LINE_CHARACTERS)
