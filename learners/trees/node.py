"""The base class of tree nodes, and how a tree of nodes is walked, printed and drawn."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self

from ..conditions import Condition
from ..contract import Part
from ..support.derived import derived
from ..support.drawing import Arrow, Box, graph
from ..tables.table import Case

DEEPEST_INDENT = 24
MOST_PATH_TESTS = 8


class Node(Part):
    """A node of a tree. A subclass holds what its learner stores, and defines `test`, `support` and `errors`.

    Nodes that come from `model.query`, `children` or `traverse` know their learner and their parent.
    """

    links: Sequence[Self] = ()
    """The children, as they are stored. A node that is a view of arrays computes them."""
    _v_parent: Self | None = None
    _v_depth = 0

    @property
    @abstractmethod
    def test(self) -> Condition | None:
        """What a case must satisfy to come here from the parent. The root has none."""

    @property
    @abstractmethod
    def errors(self) -> float:
        """How many of the training instances that come here are of another class than `label`."""

    @abstractmethod
    def traverse(self, case: "Case | Part") -> "Node | None":
        """Return the node at or below this one that answers for a case: a text, a dict of columns or an instance."""

    @property
    def phrase(self) -> str | None:
        """How the edge from the parent reads. The root has none."""
        return test.phrase if (test := self.test) else None

    @property
    def parent(self) -> Self | None:
        """The node above. The root has none."""
        return self._v_parent

    @property
    def depth(self) -> int:
        """How many edges lead here from the root."""
        return self._v_depth

    @property
    def width(self) -> int:
        """How many children it has."""
        return len(self.links)

    @property
    def children(self) -> list[Self]:
        """The nodes directly below."""
        return [self.child(place) for place in range(self.width)]

    def child(self, place: int) -> Self:
        """Return the child at `place`, counted from 0. Raises `IndexError` if there is none."""
        child = self.links[place].owned_by(self.owner)
        child.__dict__.update(_v_parent=self, _v_depth=self.depth + 1)
        return child

    @property
    def path(self) -> list[str]:
        """The tests from the root to here."""
        return self._last_tests(self.depth)

    def _last_tests(self, most: int) -> list[str]:
        phrases: list[str] = []
        node = self
        while len(phrases) < most and node.parent is not None and (phrase := node.phrase):
            phrases.append(phrase)
            node = node.parent
        return phrases[::-1]

    @derived
    def path_hash(self) -> int:
        """A hash of `path`, valid within this process. It builds on the parent's, since a path may be very long."""
        unhashed, node = [], self
        while node.parent is not None and "path_hash" not in node.__dict__:
            unhashed.append(node)
            node = node.parent
        hashed: int = node.__dict__.get("path_hash", 0)
        for node in reversed(unhashed):
            hashed = node.__dict__["path_hash"] = hash((hashed, node.phrase, node.test))
        return hashed

    def in_context(self) -> str:
        above = self.parent._last_tests(MOST_PATH_TESTS) if self.parent else []
        return " and ".join([*above, str(self)])

    def walk(self, depth: int | None = None) -> Iterator[Self]:
        """Yield this node and those below it, each before its children. `depth` is the deepest level; None is all."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            if node.depth != depth:
                waiting += reversed(node.children)

    def descendants(self) -> int:
        """Return how many nodes are below this one."""
        below = list(self.links)
        for node in below:
            below += node.links
        return len(below)

    @property
    def verdict(self) -> str:
        """The class with its support and errors: `yes (9, 2 wrong)`."""
        errors = self.errors
        wrong = f", {format_count(errors)} wrong" if round(errors, 1) else ""
        return f"{self.label} ({format_count(self.support)}{wrong})"

    def mentions(self) -> Iterator[tuple[str, str]]:
        if test := self.test:
            yield from ((test.column, value) for value in test.values)

    def signature(self) -> object:
        return self.path_hash, self.label

    def as_dict(self) -> dict[str, Any]:
        return {
            "depth": self.depth,
            "test": self.phrase,
            "leaf": not self.width,
            "label": self.label,
            "support": json_count(self.support),
            "errors": json_count(self.errors),
        }

    def __str__(self) -> str:
        return f"{self.phrase or 'all'}: {self.verdict}"

    def __repr__(self) -> str:
        return f"<Node {self if '_v_owner' in self.__dict__ else self.label}>"


def json_count(count: float) -> float:
    """Return a count for JSON. It is a fraction where instances with a missing value were shared among branches."""
    return int(count) if count == int(count) else round(count, 3)


def format_count(count: float) -> str:
    """Return a count for a person, with at most one decimal."""
    return f"{count:,.1f}".removesuffix(".0")


def outline(root: Node, depth: int | None) -> Iterator[str]:
    """Yield a line for each node down to `depth`. Far down, a number stands for the indentation."""
    for node in root.walk(depth):
        indent = "|  " * min(node.depth, DEEPEST_INDENT)
        if node.depth > DEEPEST_INDENT:
            indent += f"[{node.depth}] "
        yield " ".join([f"{indent}{node}", *_hidden(node, depth)])


def picture(root: Node, style: str, depth: int | None) -> Iterator[str]:
    """Return the tree down to `depth`, as the lines of a `dot` or `mermaid` graph."""

    def items() -> Iterator[Box | Arrow]:
        latest: dict[int, int] = {}  # At each depth, the node that was drawn last.
        for number, node in enumerate(root.walk(depth)):
            latest[node.depth] = number
            yield Box(number, [node.verdict, *_hidden(node, depth)], answers=not node.width)
            if number and (phrase := node.phrase):
                yield Arrow(latest[node.depth - 1], number, phrase)

    return graph(style, items())


def _hidden(node: Node, depth: int | None) -> list[str]:
    return [f"... {node.descendants():,} more below"] if node.depth == depth and node.width else []
