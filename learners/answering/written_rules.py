"""Rules that a person wrote, which decide before taught examples and the learner."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..columns.schema import Schema, is_internal
from ..conditions import COMPARISONS, NO_RULE, Condition
from ..contract import Learner, Part
from ..encoding.cases import Cases
from ..encoding.features import Features
from ..rules.rule import Rule, StoredLiteral
from ..support.arrays import Flags, Ints
from ..support.errors import InputError, suggest
from ..support.options import option
from ..support.stored import expect
from ..tables.cleaning import cleaner
from ..tables.table import Case
from ..tables.values import number

RELATIONS = ("=", "has", "is missing", *COMPARISONS)
OR = "\n"
"""Separates the alternatives in the value of an `=` or `has` condition."""


class WrittenRule(Rule):
    """A rule of a policy. Its conditions keep their values as they were written, and may list alternatives."""

    @property
    def literals(self) -> list[Condition]:
        written = [written_condition(each) for each in self.conditions]
        return [read_by(self.owner, each) for each in written] if "_v_owner" in self.__dict__ else written

    @property
    def premises(self) -> list[str]:
        return [written_condition(each).phrase for each in self.conditions]

    @property
    def text(self) -> str:
        """The rule in words, without its counts."""
        return f"if {' and '.join(self.premises)} then {self.label}"

    def divergent(self, case: Case | Part) -> list[Condition]:
        encoded = self.owner.encode(case)
        return [literal for literal in self.literals if not literal.test(encoded)[0]]

    def validate(self) -> None:
        expect(isinstance(self.label, str) and self.conditions, "a class and at least one condition")
        expect(isinstance(self.covered, int) and isinstance(self.errors, int), "whole counts")
        for each in self.conditions:
            expect(tuple(map(type, each)) == (str, str, str, bool) and each[1] in RELATIONS, "a known condition")


def written_condition(stored: StoredLiteral) -> Condition:
    """Return a stored condition of a written rule, with its values as the person wrote them."""
    column, relation, value, holds = stored
    if OR not in value:
        return Condition(column, relation, value, holds, handwritten=True)
    return Condition(column, "in" if relation == "=" else relation, tuple(value.split(OR)), holds, handwritten=True)


def testable_columns(features: Features) -> list[str]:
    """Return the columns that a rule can name."""
    return [*features.nominal, *features.numeric, *features.texts, *(n for n in features.sets if not is_internal(n))]


def read_by(learner: Learner[Any], written: Condition) -> Condition:
    """Return a written condition that can test a model's cases: its values are read as the model reads cells.

    Raises `InputError` if the model lacks the column, or its kind does not suit the condition.
    """
    column, relation, values = written.column, written.relation, written.values
    features, schema = learner.features, learner.data.schema
    if column not in testable_columns(features):
        raise InputError(f"The model has no column {column!r}.{suggest(column, testable_columns(features))}")
    if relation == "is missing":
        return written
    if relation not in COMPARISONS:
        _check_not_cleaned_away(column, values, schema)
    if column in features.numeric:
        if relation == "has":
            raise InputError(f"{column!r} holds numbers, not words. Test it with in, above or below.")
        return replace(written, read_as=tuple(_number_in(column, value, learner) for value in values))
    if relation in COMPARISONS:
        known = features.values[features.nominal.index(column)] if column in features.nominal else []
        if (bound := number(values[0])) is None or all(number(value) is None for value in known):
            raise InputError(f"{column!r} cannot be compared with {values[0]!r}. Both must be numbers.")
        return replace(written, read_as=(bound,))
    if relation != "has" and schema.kinds.get(column) == "nominal":  # The column may spell `true` as `yes`.
        return replace(written, read_as=tuple(schema.record({column: value})[column] for value in values))
    return written


def _check_not_cleaned_away(column: str, values: Sequence[str], schema: Schema) -> None:
    """Refuse a contact that cleaning replaces by its kind: it would match no case, or every contact of that kind."""
    clean = cleaner({"contacts"} & set(schema.clean), schema.kinds.get(column, ""))
    for value in values:
        if clean and clean(value) != value:
            raise InputError(
                f"With {option('clean', 'contacts')}, rules see {value!r} as {clean(value)!r}. Test something else."
            )


def _number_in(column: str, value: str, learner: Learner[Any]) -> float:
    """Return a value as the model reads a cell of that column, so that it may be an amount or a date."""
    try:
        read = float(learner.encode({column: value}).exact[0, learner.features.numeric.index(column)])
    except InputError:
        read = math.nan
    if math.isnan(read):
        raise InputError(f"{column!r} cannot be compared with {value!r}. Write a value like those in the column.")
    return read


class DecisionList:
    """Written rules, ready to run on the cases of one model. Raises `InputError` as `read_by` does."""

    def __init__(self, rules: Sequence[WrittenRule], learner: Learner[Any]) -> None:
        self.tests = [[read_by(learner, written_condition(each)) for each in rule.conditions] for rule in rules]

    def all_matches(self, cases: Cases) -> Flags:
        """Return which rules each case satisfies, as cases by rules."""
        matches = np.ones((len(cases), len(self.tests)), np.bool_)
        for rule, tests in enumerate(self.tests):
            for condition in tests:
                matches[:, rule] &= condition.test(cases)
        return matches

    def first_match(self, cases: Cases) -> Ints:
        """Return the number of the first rule that each case satisfies, or `NO_RULE`."""
        first = np.full(len(cases), NO_RULE)
        for rule, tests in enumerate(self.tests):
            matches = first == NO_RULE
            for condition in tests:
                if matches.any():
                    matches &= condition.test(cases)
            first[matches] = rule
        return first
