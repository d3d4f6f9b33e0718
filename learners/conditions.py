"""A test on one column. Rules, tree edges, explanations, policies and the SQL export all use this one type.

>>> cold = Condition("degrees", "<", 5.0)
>>> cold.phrase, cold.negated().phrase, cold.passes(3.0)
('degrees < 5', 'degrees >= 5', True)
>>> Condition("age", "between", (30.0, 45.0), or_missing=True).phrase
'30 <= age < 45 or missing'
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .columns.schema import FORMS
from .encoding.cases import Cases
from .encoding.features import ABSENT, UNSEEN, Features
from .support.arrays import Flags
from .support.derived import derived
from .support.errors import first_few
from .tables.phrases import Phrase
from .tables.values import MISSING, loosely, number, spell

NO_RULE = -1
"""In place of the number of a rule, for a case that meets the conditions of none."""
COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NEGATIONS = {
    "=": "!=",
    "in": "not in",
    ">=": "<",
    "<=": ">",
    "between": "not between",
    "is missing": "is known",
    "has": "lacks",
}
"""Each relation is one of these keys or values."""
_OPPOSITES = NEGATIONS | {negative: positive for positive, negative in NEGATIONS.items()}
MOST_LISTED = 6

Value = str | float


@dataclass(frozen=True)
class Condition:
    """A column, a relation and a value, such as `age >= 30`, `sky in (rain, snow)` or `text has lamp`.

    `between` takes (low, high), and means low <= x < high. `in` takes a tuple, in which "" is the missing value.
    `has` takes a word, or a tuple of which one must occur. `is missing` takes nothing.

    A missing cell fails every comparison and its opposite, unless `or_missing` is set. It passes `is missing`, `!=`,
    `not in` and `lacks`. A nominal value that training did not hold passes `is known`, `!=` and `not in`.
    """

    column: str
    relation: str
    value: Value | tuple[Value, ...] = ""
    holds: bool = True
    """False reverses the relation. A rule's literals are negated in this way; `statement` removes the sign."""
    or_missing: bool = field(default=False, kw_only=True)
    """A missing number passes too."""
    read_as: tuple[Value, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    """What the model compares cells with, where `value` is spelled for a person: a date's seconds, for example."""
    handwritten: bool = field(default=False, kw_only=True, repr=False)
    """A person wrote it. So `has` searches the cell's own text, and `=` also matches values that training lacked."""

    @property
    def values(self) -> tuple[str, ...]:
        """The value or values, as text."""
        if isinstance(self.value, str):
            return (self.value,)
        return tuple(each if isinstance(each, str) else spell(each) for each in _as_tuple(self.value))

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The value or values of a test of a number."""
        return tuple(map(float, self.read_as or _as_tuple(self.value)))

    @property
    def threshold(self) -> float:
        """The one value of a comparison."""
        if isinstance(self.value, float):
            return self.value
        [threshold] = self.thresholds
        return threshold

    @property
    def statement(self) -> "Condition":
        """The same test as explanations state it: with no sign, and with the values as the model reads them."""
        value = self.value
        if self.read_as:
            value = self.read_as if isinstance(value, tuple) else self.read_as[0]
        elif self.relation in COMPARISONS and isinstance(value, str) and (threshold := number(value)) is not None:
            value = threshold
        if self.holds and value is self.value:
            return self
        relation = self._unsigned_relation
        return Condition(self.column, relation, value, or_missing=self.or_missing, handwritten=self.handwritten)

    @property
    def _unsigned_relation(self) -> str:
        return self.relation if self.holds else _OPPOSITES[self.relation]

    def negated(self) -> "Condition":
        """Return the opposite test. A missing number fails the opposite of any comparison."""
        return replace(self, relation=_OPPOSITES[self._unsigned_relation], holds=True, or_missing=False)

    @property
    def bounds(self) -> list["Condition"]:
        """The two comparisons that `between` stands for. Any other test stands for itself."""
        if self._unsigned_relation != "between":
            return [self]
        low, high = self.thresholds
        return [Condition(self.column, ">=", low), Condition(self.column, "<", high)]

    def with_median(self, features: Features) -> "Condition":
        """Return the test for a learner that compares a missing number as its column's median."""
        if self.relation not in COMPARISONS:
            return self
        return replace(self, or_missing=self.passes(features.medians[features.numeric.index(self.column)]))

    # Phrasing

    def spelled(self, features: Features) -> "Condition":
        """Return the test with its thresholds written as its column writes values, which may be dates or times."""
        if self.column not in features.numeric or self.relation in ("is missing", "is known"):
            return self
        texts = tuple(features.spell(self.column, threshold) for threshold in self.thresholds)
        return replace(self, value=texts if isinstance(self.value, tuple) else texts[0], read_as=self.thresholds)

    @derived
    def phrase(self) -> str:
        """The test for a person, with nothing rounded. Call `spelled` first if the column may hold dates."""
        column, relation, values = self.column, self._unsigned_relation, self.values
        if relation in ("is missing", "is known"):
            text = f"{column} {relation}"
        elif relation == "between":
            text = f"{values[0]} <= {column} < {values[1]}"
        elif relation == "not between":
            text = f"{column} < {values[0]} or >= {values[1]}"
        elif relation in ("has", "lacks"):
            text = f"{column} {relation} {(' or ' if relation == 'has' else ' and ').join(values)}"
        elif relation not in ("in", "not in"):
            text = f"{column} {relation} {values[0]}"
        elif self.handwritten:
            text = f"{column} {relation} {', '.join(values)}"
        else:
            text = f"{column} {relation} ({listed([value or 'missing' for value in values])})"
        return f"{text} or missing" if self.or_missing else text

    def __str__(self) -> str:
        return self.phrase

    # Testing

    def test(self, cases: Cases) -> Flags:
        """Return which of some encoded cases pass."""
        column, features = self.column, cases.features
        if column in features.numeric:
            return self._test_numbers(cases.exact[:, features.numeric.index(column)])
        if column in features.nominal:
            return self._test_codes(cases)
        if column in features.dates:  # Only its parts are features.
            cells = ["" if lacking else cases.record(row)[column] for row, lacking in enumerate(cases.lacks(column))]
        elif not self.handwritten:
            return self._test_tokens(cases)
        elif column in features.texts:
            cells = cases.texts[features.texts.index(column)]
        else:
            cells = [cases.record(row)[column] for row in range(len(cases))]
        return np.array([self.passes(cell) for cell in cells], np.bool_)

    def passes(self, cell: Value) -> bool:
        """Return whether one cell passes: a number, which is NaN if it is missing, or a text."""
        if not isinstance(cell, str):
            return bool(self._test_numbers(np.float64(cell)))
        relation = self._unsigned_relation
        if relation in ("is missing", "is known"):
            return (cell in MISSING) == (relation == "is missing")
        if relation in ("has", "lacks"):
            return any(phrase.found_in(cell) for phrase in self._phrases) == (relation == "has")
        if relation in ("=", "in", "!=", "not in"):
            return (loosely(cell) in self._loose_values) == (relation in ("=", "in"))
        value = number(cell)
        return self.passes(math.nan if value is None else value)

    def _test_numbers(self, numbers: Any) -> Flags:
        relation = self._unsigned_relation
        if relation in COMPARISONS:
            passed = COMPARISONS[relation](numbers, self.threshold)
        elif relation == "between":
            passed = (numbers >= self.thresholds[0]) & (numbers < self.thresholds[1])
        elif relation == "not between":
            passed = (numbers < self.thresholds[0]) | (numbers >= self.thresholds[1])
        elif relation in ("is missing", "is known"):
            passed = np.isnan(numbers) == (relation == "is missing")
        else:
            passed = np.isin(numbers, self.thresholds) == (relation in ("=", "in"))
        if self.or_missing:
            return np.asarray(passed | np.isnan(numbers))
        return np.asarray(passed)

    def _test_codes(self, cases: Cases) -> Flags:
        """Test a nominal column. Each distinct value is tested once."""
        place, relation = cases.features.nominal.index(self.column), self._unsigned_relation
        codes, trained = cases.codes[:, place], cases.features.values[place]
        by_code = np.zeros(len(trained) - UNSEEN, np.bool_)  # ABSENT and UNSEEN are negative, so they come last.
        is_equality = relation in ("=", "in", "!=", "not in")
        if is_equality:  # The coder knows which spellings stand for a trained value.
            by_code[[cases.features.coders[place][value] for value in self._compared_values]] = True
            by_code[UNSEEN] = False
            by_code[ABSENT] &= not self.handwritten  # A person must write `missing` to match a missing value.
            by_code ^= relation in ("!=", "not in")
        else:
            for code in set(codes.tolist()) - {UNSEEN}:
                by_code[code] = self.passes("" if code == ABSENT else trained[code])
        passed: Flags = by_code[codes]
        if self.handwritten or not is_equality:
            for row in np.flatnonzero(codes == UNSEEN).tolist():
                passed[row] = self.passes(cases.record(row)[self.column])
        return passed

    def _test_tokens(self, cases: Cases) -> Flags:
        features = cases.features
        place = [name.removesuffix(FORMS) for name in features.sets].index(self.column.removesuffix(FORMS))
        wanted = [features.token_numbers[place][word] for word in self.values]
        found = np.zeros(len(cases), np.bool_)
        found[cases.tokens.owners()[np.isin(cases.tokens.indices, wanted)]] = True
        return found if self._unsigned_relation == "has" else ~found

    @derived
    def _compared_values(self) -> tuple[str, ...]:
        return tuple(map(str, self.read_as)) or self.values

    @derived
    def _loose_values(self) -> set[str]:
        return set(map(loosely, self._compared_values))

    @derived
    def _phrases(self) -> list[Phrase]:
        return [Phrase(value) for value in self.values]

    # SQL

    def numeric_sql(self, cell: str, write_number: Callable[[float], str]) -> str:
        """Return the test in SQL, where `cell` is a number or NULL. A result of NULL stands for false."""
        relation = self._unsigned_relation
        if relation in ("is missing", "is known"):
            return f"{cell} IS NULL" if relation == "is missing" else f"{cell} IS NOT NULL"
        numbers = [write_number(threshold) for threshold in self.thresholds]
        if relation in COMPARISONS:
            alternatives = [f"{cell} {relation} {numbers[0]}"]
        elif relation == "between":
            alternatives = [f"{cell} >= {numbers[0]} AND {cell} < {numbers[1]}"]
        elif relation == "not between":
            alternatives = [f"{cell} < {numbers[0]}", f"{cell} >= {numbers[1]}"]
        else:
            alternatives = [_membership_sql(cell, numbers, among=relation in ("=", "in"))]
        if self.or_missing or relation in ("!=", "not in"):
            alternatives.append(f"{cell} IS NULL")
        return alternatives[0] if len(alternatives) == 1 else f"({' OR '.join(alternatives)})"

    def nominal_sql(self, cell: str, write_value: Callable[[str], str]) -> str:
        """Return a test of equality or of being missing in SQL, where `cell` is a text, and '' if it is missing."""
        relation = self._unsigned_relation
        if relation in ("is missing", "is known"):
            return _membership_sql(cell, ["''"], among=relation == "is missing")
        values = [write_value(value) if value else "''" for value in self._compared_values]
        # No cell is left as a question mark, so that stands in for an empty list, which SQL does not allow.
        return _membership_sql(cell, values or ["'?'"], among=relation in ("=", "in"))


def listed(values: Sequence[str]) -> str:
    """Join the first few values with commas, and count the rest."""
    return first_few(values, MOST_LISTED)


def _as_tuple(value: Value | tuple[Value, ...]) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,)


def _membership_sql(cell: str, literals: Sequence[str], *, among: bool) -> str:
    if len(literals) == 1:
        return f"{cell} {'=' if among else '<>'} {literals[0]}"
    return f"{cell} {'IN' if among else 'NOT IN'} ({', '.join(literals)})"
