"""The SE-tree (Rymon 1993) of the BIN-rules, as in Winiwarter and Kambayashi 1997."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, Self

import numpy as np

from ..contract import Part
from ..support.errors import counted
from ..tables.table import Case
from ..trees.node import Node, Test, outline, picture
from .covering import BinRules
from .literals import Plain, class_sets, sizes
from .matcher import Branch, merged
from .rule import Rule, conjunction


class PrefixNode(Node):
    """A run of literals that the rules below have in common. A case may enter any number of a node's children.

    `endings` are the rules that are complete here. `label` is the class of the best of them, or else the commonest
    among the `covered` training instances that come here.
    """

    endings: tuple[Rule, ...] = ()
    covered = wrong = 0

    def __init__(self, conditions: tuple[Plain, ...]) -> None:
        self.conditions = conditions

    @property
    def rules(self) -> list[Rule]:
        return [rule.owned_by(self.owner) for rule in self.endings]

    @property
    def test(self) -> Test | None:
        return Test(conjunction(self.conditions), *next(self.mentions())) if self.conditions else None

    @property
    def support(self) -> float:
        return self.covered

    @property
    def errors(self) -> float:
        return self.wrong

    @property
    def verdict(self) -> str:
        return " or ".join(rule.conclusion for rule in self.endings) or counted(self.covered, "instance")

    def traverse(self, case: "Case | Part") -> "PrefixNode | None":
        """The node at or below this one whose rule answers for a case; None where no rule applies."""
        owner: SeTree = self.owner
        matcher = owner.matcher_for(owner.branches_below(self)) if self.depth else owner.matcher
        standings = matcher.standings(owner.encode(case))[0]
        rule = owner.rule_at(int(standings[owner.scored(standings).astype(np.float32).argmax()]))
        waiting = [self]
        while rule is not None and waiting:
            node = waiting.pop()
            if rule in node.endings:
                return node
            waiting += [node.child(n) for n, link in enumerate(node.links) if link.conditions[0] in rule.conditions]
        return None

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((column, value) for column, _, value, _ in self.conditions)

    def signature(self) -> object:
        return tuple(self.path), tuple(rule.label for rule in self.endings)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"rules": len(self.endings)}


class SeTree(BinRules):
    """The rules of bin-rules, merged into a prefix tree: the same answers, with fewer tests.

    Literals are sorted by how many rules have them, so that many rules begin alike.
    """

    name = "se-tree"
    part_kind = "nodes"
    other_part_kinds = ("rules",)

    def fit(self, previous: Self | None) -> None:
        super().fit(previous)
        uses = Counter(chain.from_iterable(rule.conditions for rule in self.rules))
        ranked = sorted(uses, key=lambda literal: (-uses[literal], literal))
        ranks = {literal: rank for rank, literal in enumerate(ranked)}
        self.root = PrefixNode(())
        path = [(0, self.root)]  # The nodes down to the latest, each with the number of literals up to its end.
        sorted_rules = (sorted(map(ranks.__getitem__, rule.conditions)) for rule in self.rules)
        for level, tail, [number] in merged(sorted_rules):
            while path[-1][0] > level:
                _, node = path.pop()
                if (start := path[-1][0]) < level:  # The rule leaves this node midway, so the node is cut in two.
                    upper = PrefixNode(node.conditions[: level - start])
                    node.conditions, upper.links = node.conditions[level - start :], (node,)
                    path[-1][1].links = (*path[-1][1].links[:-1], upper)
                    path.append((level, upper))
            if tail:
                node = PrefixNode(tuple(ranked[rank] for rank in tail))
                path[-1][1].links += (node,)
                path.append((level + len(tail), node))
            path[-1][1].endings += (self.rules[number],)
        self._count()

    def _count(self) -> None:
        """Give each node its class, support and errors."""
        holds, members = self.tests.outcomes(self.data.cases), class_sets(self.data.y)
        waiting = [(self.root, np.bitwise_or.reduce(members))]
        while waiting:
            node, above = waiting.pop()
            cover = above & self.tests.cover(node.conditions, holds) if node.links else above
            waiting += [(child, cover) for child in node.links]
            if node.endings:
                best = max(node.endings, key=lambda rule: rule.accuracy)
                node.label, node.covered, node.wrong = best.label, best.covered, best.errors
            else:
                counts = sizes(members & cover)
                node.label, node.covered = self.features.classes[counts.argmax()], int(counts.sum())
                node.wrong = node.covered - int(counts.max())

    def branches(self) -> Iterator[Branch[Plain]]:
        return self.branches_below(self.root)

    def branches_below(self, top: PrefixNode) -> Iterator[Branch[Plain]]:
        """The subtree of a node, whose own literals count as satisfied."""
        numbers = {id(rule): number for number, rule in enumerate(self.rules)}
        waiting = [(0, top)]
        while waiting:
            level, node = waiting.pop()
            literals = () if node is top else node.conditions
            yield Branch(level, literals, [numbers[id(rule)] for rule in node.endings])
            waiting += [(level + len(literals), child) for child in node.links]

    def parts(self, kind: str) -> Iterator[Part]:
        return self.root.owned_by(self).walk() if kind == "nodes" else super().parts(kind)

    def size(self) -> int:
        return 1 + self.root.descendants()

    def describe(self, depth: int | None) -> Iterator[str]:
        merged_tests = sum(len(branch.literals) for branch in self.branches())
        listed_tests = sum(len(rule.conditions) for rule in self.rules)
        amounts = counted(self.size(), "node"), counted(len(self.rules), "rule"), counted(merged_tests, "test")
        yield f"{', '.join(amounts)} in place of {listed_tests:,}. A case enters every branch that it satisfies."
        yield from outline(self.root.owned_by(self), depth)

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        return picture(self.root.owned_by(self), style, depth)
