"""Reading a policy's rules from YAML: a list of `when` and `then`. Every value is taken as the text that was typed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ..learners.answering.written_rules import OR, WrittenRule, read_by, testable_columns, written_condition
from ..learners.columns.labels import respell_labels
from ..learners.columns.names import spellings
from ..learners.conditions import COMPARISONS, Condition
from ..learners.contract import Learner
from ..learners.rules.rule import StoredLiteral
from ..learners.support.errors import InputError, suggest
from ..learners.tables.column import Cells
from ..learners.tables.values import MISSING, composed, spell

Rules = str | os.PathLike[str] | Sequence[Mapping[str, Any]]
"""The path of a rules file, or the list that such a file holds."""

TESTS = {
    "is": ("=", True),
    "in": ("=", True),
    "not": ("=", False),
    "not_in": ("=", False),
    "has": ("has", True),
    "lacks": ("has", False),
    "above": (">", True),
    "below": ("<", True),
    "at_least": (">=", True),
    "at_most": ("<=", True),
    "missing": ("is missing", True),
}
"""For each key that a condition may have: the relation that it tests, and False if the key negates that."""


def read_rules(rules: Rules, learner: Learner[Any]) -> tuple[WrittenRule, ...]:
    """Return the rules of a file or a list, checked against a model's columns. Raises `InputError`, naming the line."""
    if not isinstance(rules, str | os.PathLike):
        lines = (f"- {_as_yaml(rule)}\n" for rule in rules)
        return _RulesReader("The rules", "rule", learner).rules("".join(lines))
    try:
        text = Path(rules).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"The rules file {rules} cannot be read: {error}.") from None
    return _RulesReader(os.fspath(rules), "line", learner).rules(text)


def _as_yaml(value: Any) -> str:
    """Write a Python value as one line of YAML. Each rule then has a line, so an error's line number is its rule's."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_as_yaml(key)}: {_as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | set | frozenset):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    return yaml.safe_dump(spell(value), default_style='"', width=float("inf")).strip()


def _is_empty_range(bounds: Mapping[str, float]) -> bool:
    """Return whether no number lies within the `bounds`, which are thresholds by relation, such as `{">": 5}`."""
    return any(
        not (COMPARISONS[lower](bounds[upper], bounds[lower]) and COMPARISONS[upper](bounds[lower], bounds[upper]))
        for lower in bounds.keys() & {">", ">="}
        for upper in bounds.keys() & {"<", "<="}
    )


class _RulesReader:
    """Reads and checks rules. An error names the `source`, and a place in it as `line 3` or `rule 3`, by `unit`."""

    def __init__(self, source: str, unit: str, learner: Learner[Any]) -> None:
        self.source, self.unit, self.learner = source, unit, learner

    def rules(self, text: str) -> tuple[WrittenRule, ...]:
        try:
            root = yaml.compose(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{self.source} is not valid YAML: {error}") from None
        if not isinstance(root, yaml.SequenceNode) or not root.value:
            raise InputError(
                f"{self.source} must be a list of rules, each like: - {{when: {{COL: VALUE}}, then: LABEL}}"
            )
        return tuple(map(self._rule, root.value))

    def _rule(self, node: yaml.Node) -> WrittenRule:
        parts = {key.value: value for key, value in self._entries(node, "a rule", ("when", "then"))}
        if len(parts) < 2:
            raise self._error(node, "A rule needs both `when` and `then`.")
        conditions = [
            literal
            for column, tests in self._entries(parts["when"], "`when`")
            for literal in self._conditions(column, tests)
        ]
        label = respell_labels(Cells.filled(composed(self._text(parts["then"])), 1), self.learner.features.classes)[0]
        return WrittenRule(label, tuple(conditions), 0, 0)

    def _conditions(self, name: yaml.Node, tests: yaml.Node) -> Iterator[StoredLiteral]:
        """Yield the conditions on one column. A bare value or list is short for `is:`."""
        column = (spellings(name.value, testable_columns(self.learner.features)) or [name.value])[0]
        self._check((column, "is missing", "", True), name)
        if isinstance(tests, yaml.MappingNode):
            keyed = [(key.value, value) for key, value in self._entries(tests, "a condition", TESTS)]
        else:
            keyed = [("is", tests)]
        bounds: dict[str, float] = {}
        for key, node in keyed:
            relation, holds = TESTS[key]
            if key == "missing":
                if (flag := self._text(node).lower()) not in ("true", "false"):
                    raise self._error(node, "`missing` takes true or false.")
                literal = (column, relation, "", flag == "true")
            else:
                several = isinstance(node, yaml.SequenceNode) and node.value and relation in ("=", "has")
                values = [" ".join(self._text(each).split()) for each in (node.value if several else [node])]
                literal = (column, relation, OR.join(values), holds)
            test = self._check(literal, node)
            if relation in COMPARISONS:
                bounds[relation] = test.threshold
            yield literal
        if _is_empty_range(bounds):
            raise self._error(tests, f"No value of {column!r} is in this range. For either side, write two rules.")

    def _check(self, literal: StoredLiteral, node: yaml.Node) -> Condition:
        try:
            return read_by(self.learner, written_condition(literal))
        except InputError as error:
            raise self._error(node, str(error)) from None

    def _entries(self, node: yaml.Node, what: str, known: Any = None) -> list[tuple[yaml.Node, yaml.Node]]:
        """Return a mapping's entries. Raises `InputError` if it is empty, or a key repeats or is not `known`."""
        if not isinstance(node, yaml.MappingNode) or not node.value:
            raise self._error(node, f"Write {what} as {{KEY: VALUE}}, with at least one key.")
        seen = set()
        for key, _ in node.value:
            name = self._text(key)
            if known is not None and name not in known:
                raise self._error(key, f"{what.capitalize()} has no key {name!r}.{suggest(name, known)}")
            if name in seen:
                raise self._error(key, f"{name!r} is given twice in {what}.")
            seen.add(name)
        return list(node.value)

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or node.value.strip() in MISSING:
            raise self._error(node, "One word, phrase or number belongs here.")
        return str(node.value.strip())

    def _error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {node.start_mark.line + 1}: {message}")
