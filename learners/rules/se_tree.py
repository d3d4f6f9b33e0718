"""The SE-tree (Rymon 1993) of the BIN-rules, as in Winiwarter and Kambayashi 1997."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self

import numpy as np

from ..conditions import Condition
from ..contract import Part
from ..support.arrays import Words
from ..support.derived import derived
from ..support.errors import counted
from ..support.object_graph import without_gc
from ..support.stored import expect
from ..tables.table import Case
from ..trees.node import Node, outline, picture
from .covering import BinRules
from .matching import Branch, class_sets, share_prefixes, sizes
from .rule import Rule, StoredLiteral, expect_literals


class PrefixNode(Node):
    """The literals that the rules below have in common. A case may enter any number of a node's children.

    `endings` are the rules that are complete here. `label` is the class of the best of them, or else the commonest
    among the `covered` training instances that come here, of which `wrong` are of another class.
    """

    endings: tuple[Rule, ...] = ()
    covered = wrong = 0

    def __init__(self, own: Rule, endings: tuple[Rule, ...], links: tuple[Self, ...]) -> None:
        """`own` has the node's own literals, and its class and counts."""
        self.conditions, self.label, self.covered, self.wrong = own.conditions, own.label, own.covered, own.errors
        self.endings, self.links = endings, links

    def validate(self) -> None:
        expect_literals(self.conditions)
        expect(type(self.label) is str and type(self.covered) is type(self.wrong) is int, "a class and whole counts")
        expect(all(type(child) is PrefixNode and child.conditions for child in self.links), "children with literals")

    @property
    def rules(self) -> list[Rule]:
        """The rules that are complete here."""
        return [rule.owned_by(self.owner) for rule in self.endings]

    @property
    def test(self) -> Condition | None:
        """The first of its literals, which no sibling begins with."""
        return self._as_rule().literals[0].spelled(self.owner.features) if self.conditions else None

    @property
    def phrase(self) -> str | None:
        return " and ".join(self._as_rule().premises) or None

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
        """Return the node at or below this one whose rule answers for a case; None where no rule applies."""
        tree = self.owner_as(SeTree)
        matcher = tree.matcher_for(tree.branches_below(self)) if self.depth else tree.matcher
        priorities = matcher.priorities(tree.encode(case))[0]
        rule = tree.rule_at(int(priorities[tree.scored(priorities).astype(np.float32).argmax()]))
        waiting = [self]
        while rule is not None and waiting:
            node = waiting.pop()
            if rule in node.endings:
                return node
            waiting += [node.child(n) for n, link in enumerate(node.links) if link.conditions[0] in rule.conditions]
        return None

    def mentions(self) -> Iterator[tuple[str, str]]:
        return self._as_rule().mentions()

    def signature(self) -> object:
        return self.path_hash, tuple(rule.label for rule in self.endings)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"rules": len(self.endings)}

    def _as_rule(self) -> Rule:
        """Return its own literals, class and counts as a rule."""
        return Rule(self.label, self.conditions, self.covered, self.wrong).owned_by(self.owner)


@dataclass(eq=False)
class _Draft:
    """A node while the rules are being merged. `end` counts the literals from the root to its last."""

    conditions: tuple[StoredLiteral, ...]
    end: int
    endings: list[Rule] = field(default_factory=list)
    children: list["_Draft"] = field(default_factory=list)


class SeTree(BinRules):
    """The rules of bin-rules, merged into a prefix tree: the same answers, with fewer tests.

    Literals are sorted by how many rules have them, so that many rules begin alike.
    """

    name = "se-tree"
    part_kind = "nodes"
    other_part_kinds = ("rules",)
    root: PrefixNode | None = None
    """A small tree is stored a record a node. A large one follows from its pages of rules."""

    def fit(self, previous: Self | None) -> None:
        super().fit(previous)
        if not self.pages:
            self.root = self._built()

    def validate(self) -> None:
        super().validate()
        if self.root is None:
            return
        expect(type(self.root) is PrefixNode, "the root to be a node")
        nodes, seen = [self.root], set()
        for node in nodes:
            expect(id(node) not in seen, "each node to have one parent")
            expect(all(literal in self.tests.codes for literal in node.conditions), "nodes to test the rules' literals")
            expect(all(rule in self.rules for rule in node.endings), "nodes to end the tree's own rules")
            seen.add(id(node))
            nodes += node.links

    @derived
    def top(self) -> PrefixNode:
        """The root, stored or not."""
        return self._built() if self.root is None else self.root

    def branches(self) -> Iterator[Branch[StoredLiteral]]:
        uses = Counter(chain.from_iterable(rule.conditions for rule in self.all_rules))
        ranked = sorted(uses, key=lambda literal: (-uses[literal], literal))
        ranks = {literal: rank for rank, literal in enumerate(ranked)}
        for level, tail, rules in share_prefixes(
            sorted(map(ranks.__getitem__, rule.conditions)) for rule in self.all_rules
        ):
            yield Branch(level, tuple(map(ranked.__getitem__, tail)), rules)

    def branches_below(self, top: PrefixNode) -> Iterator[Branch[StoredLiteral]]:
        """Yield the subtree of a node, whose own literals count as satisfied."""
        numbers = {id(rule): number for number, rule in enumerate(self.all_rules)}
        waiting = [(0, top)]
        while waiting:
            level, node = waiting.pop()
            literals = () if node is top else node.conditions
            yield Branch(level, literals, [numbers[id(rule)] for rule in node.endings])
            waiting += [(level + len(literals), child) for child in node.links]

    def parts(self, kind: str) -> Iterator[Part]:
        return self.top.owned_by(self).walk() if kind == "nodes" else super().parts(kind)

    def size(self) -> int:
        return len(self._drafts())

    def describe(self, depth: int | None) -> Iterator[str]:
        merged_tests = sum(len(branch.literals) for branch in self.branches_below(self.top))
        listed_tests = sum(len(rule.conditions) for rule in self.all_rules)
        amounts = (
            counted(1 + self.top.descendants(), "node"),
            counted(len(self.all_rules), "rule"),
            counted(merged_tests, "test"),
        )
        yield f"{', '.join(amounts)} in place of {listed_tests:,}. A case enters every branch that it satisfies."
        yield from outline(self.top.owned_by(self), depth)

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        return picture(self.top.owned_by(self), style, depth)

    def _drafts(self) -> list[_Draft]:
        """Merge the branches into nodes, and return those with each parent before its children."""
        path = [_Draft((), 0)]  # From the root down to the latest node.
        for level, tail, [number] in self.branches():
            while path[-1].end > level:
                lower = path.pop()
                if (shared := level - path[-1].end) > 0:  # The rule leaves this node midway, so it is cut in two.
                    upper = _Draft(lower.conditions[:shared], level, children=[lower])
                    lower.conditions = lower.conditions[shared:]
                    path[-1].children[-1] = upper
                    path.append(upper)
            if tail:
                path[-1].children.append(_Draft(tuple(tail), level + len(tail)))
                path.append(path[-1].children[-1])
            path[-1].endings.append(self.all_rules[number])
        drafts = [path[0]]
        for draft in drafts:
            drafts += draft.children
        return drafts

    @without_gc()
    def _built(self) -> PrefixNode:
        """Return the root of new nodes, each with its class, support and errors."""
        drafts = self._drafts()
        outcomes, members = self.tests.outcomes(self.data.cases), class_sets(self.data.y)
        node_rules: dict[_Draft, Rule] = {}
        waiting = [(drafts[0], np.bitwise_or.reduce(members))]
        while waiting:
            draft, above = waiting.pop()
            cover = above & self.tests.cover(draft.conditions, outcomes) if draft.children else above
            waiting += [(child, cover) for child in draft.children]
            node_rules[draft] = self._node_rule(draft, members, cover)
        nodes: dict[_Draft, PrefixNode] = {}
        for draft in reversed(drafts):
            nodes[draft] = PrefixNode(node_rules[draft], tuple(draft.endings), tuple(map(nodes.pop, draft.children)))
        return nodes[drafts[0]]

    def _node_rule(self, draft: _Draft, members: Words, cover: Words) -> Rule:
        """Return a node's literals with its class and counts. `cover` holds the instances that come to it."""
        if draft.endings:
            best = max(draft.endings, key=lambda rule: rule.accuracy)
            return Rule(best.label, draft.conditions, best.covered, best.errors)
        counts = sizes(members & cover)
        covered = int(counts.sum())
        return Rule(self.features.classes[counts.argmax()], draft.conditions, covered, covered - int(counts.max()))
