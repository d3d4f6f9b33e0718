"""Rules that a person wrote, which decide before taught examples and the learner."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..contract import Learner, Part
from ..encoding.cases import Cases
from ..encoding.features import ABSENT, UNSEEN, Features
from ..encoding.schema import Schema, is_internal
from ..explanation import COMPARISONS
from ..rules.literals import Literal
from ..rules.rule import Rule
from ..support.arrays import Flags, Ints
from ..support.errors import InputError, suggest
from ..support.options import option
from ..support.stored import expect
from ..tables.cleaning import cleaner
from ..tables.phrases import Phrase
from ..tables.table import Case
from ..tables.values import MISSING, loosely, number

RELATIONS = ("=", "has", "is missing", *COMPARISONS)
OR = "\n"
"""Separates the alternatives in the value of an `=` or `has` condition."""
NO_RULE = -1


class WrittenRule(Rule):
    """A rule of a policy. Its conditions keep their values as they were written, and may list alternatives."""

    @property
    def premises(self) -> list[str]:
        return [premise(Literal(*each)) for each in self.conditions]

    def divergent(self, case: Case | Part) -> list[Literal]:
        encoded = self.owner.encode(case)
        return [each for each in self.literals if not CellTest(each, self.owner)(encoded)[0]]

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((each.column, value) for each in self.literals for value in each.value.split(OR))

    def validate(self) -> None:
        expect(isinstance(self.label, str) and self.conditions, "a class and at least one condition")
        expect(isinstance(self.covered, int) and isinstance(self.errors, int), "whole counts")
        for each in self.conditions:
            expect(tuple(map(type, each)) == (str, str, str, bool) and each[1] in RELATIONS, "a known condition")


def premise(literal: Literal) -> str:
    """Return a condition as a person reads it: `country in DE, AT`, `text has refund or chargeback`."""
    column, relation, values = literal.column, literal.relation, literal.value.split(OR)
    if relation == "has":
        return f"{column} has {' or '.join(values)}" if literal.holds else f"{column} lacks {' and '.join(values)}"
    if relation == "=" and len(values) > 1:
        return f"{column} {'in' if literal.holds else 'not in'} {', '.join(values)}"
    return str(literal)


def testable_columns(features: Features) -> list[str]:
    """Return the columns that a rule can name."""
    return [*features.nominal, *features.numeric, *features.texts, *(n for n in features.sets if not is_internal(n))]


class CellTest:
    """One condition, ready to run on the cases of one model. A missing cell passes `is missing` and negations alone.

    Raises `InputError` if the model lacks the column, or its kind does not suit the condition.
    """

    def __init__(self, literal: Literal, learner: Learner[Any]) -> None:
        self.literal, self.features = literal, learner.features
        column, relation, features = literal.column, literal.relation, learner.features
        if column not in testable_columns(features):
            raise InputError(f"The model has no column {column!r}.{suggest(column, testable_columns(features))}")
        self.values = [] if relation == "is missing" else literal.value.split(OR)
        schema = learner.data.schema
        if relation in ("=", "has"):
            _check_not_cleaned_away(column, self.values, schema)
        if relation == "=" and schema.kinds.get(column) == "nominal":
            self.values = [schema.record({column: value})[column] for value in self.values]  # `true` may be `yes`.
        self.numbers: list[float] = []
        if column in features.numeric:
            if relation == "has":
                raise InputError(f"{column!r} holds numbers, not words. Test it with in, above or below.")
            self.numbers = [_number_in(column, value, learner) for value in self.values]
        elif relation in COMPARISONS:
            known = features.values[features.nominal.index(column)] if column in features.nominal else []
            if (bound := number(literal.value)) is None or all(number(value) is None for value in known):
                raise InputError(f"{column!r} cannot be compared with {literal.value!r}. Both must be numbers.")
            self.numbers = [bound]
        self._phrases = [Phrase(value) for value in self.values] if relation == "has" else []
        self._spellings = set(map(loosely, self.values))
        self.passing: Flags = self._passing_values() if column in features.nominal else np.empty(0, np.bool_)
        """For a nominal column: whether each of its trained values passes, before any negation."""

    def __call__(self, cases: Cases) -> Flags:
        """Return which cases satisfy the condition."""
        column, features = self.literal.column, self.features
        if column in features.numeric:
            passed = self._of_numbers(cases)
        elif column in features.nominal:
            passed = self._of_codes(cases)
        elif column in features.texts:
            passed = np.array([self._passes(text) for text in cases.texts[features.texts.index(column)]], np.bool_)
        else:
            passed = np.array([self._passes(cases.record(row)[column]) for row in range(len(cases))], np.bool_)
        return passed if self.literal.holds else ~passed

    def _of_numbers(self, cases: Cases) -> Flags:
        numbers: Any = cases.exact[:, self.features.numeric.index(self.literal.column)]
        if self.literal.relation == "is missing":
            return np.asarray(np.isnan(numbers))
        if self.literal.relation == "=":
            return np.isin(numbers, self.numbers)
        return np.asarray(COMPARISONS[self.literal.relation](numbers, self.numbers[0]))

    def _of_codes(self, cases: Cases) -> Flags:
        codes = cases.codes[:, self.features.nominal.index(self.literal.column)]
        passed: Flags = (codes == ABSENT) & (self.literal.relation == "is missing")
        passed[codes >= 0] = self.passing[codes[codes >= 0]]
        for row in np.flatnonzero(codes == UNSEEN).tolist():
            passed[row] = self._passes(cases.record(row)[self.literal.column])
        return passed

    def _passing_values(self) -> Flags:
        column = self.features.nominal.index(self.literal.column)
        known = self.features.values[column]
        if self.literal.relation == "=":  # The coder knows which spellings stand for a value.
            return np.isin(np.arange(len(known)), [self.features.coders[column][value] for value in self.values])
        return np.array([self._passes(value) for value in known], np.bool_)

    def _passes(self, cell: str) -> bool:
        relation = self.literal.relation
        if relation == "is missing":
            return cell in MISSING
        if relation == "has":
            return any(phrase.found_in(cell) for phrase in self._phrases)
        if relation == "=":
            return loosely(cell) in self._spellings
        return (value := number(cell)) is not None and COMPARISONS[relation](value, self.numbers[0])


def _check_not_cleaned_away(column: str, values: list[str], schema: Schema) -> None:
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
    """Written rules, ready to run on the cases of one model. Raises `InputError` as `CellTest` does."""

    def __init__(self, rules: Sequence[WrittenRule], learner: Learner[Any]) -> None:
        self.tests = [[CellTest(literal, learner) for literal in rule.literals] for rule in rules]

    def first_match(self, cases: Cases) -> Ints:
        """Return the number of the first rule that each case satisfies, or `NO_RULE`."""
        first = np.full(len(cases), NO_RULE)
        for rule, tests in enumerate(self.tests):
            matches = first == NO_RULE
            for test in tests:
                if matches.any():
                    matches &= test(cases)
            first[matches] = rule
        return first
