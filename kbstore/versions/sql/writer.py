"""From an expression to its SQL text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from ...learners.columns.schema import Schema
from ...learners.conditions import Condition
from ...learners.encoding.features import Features
from ...learners.expression import (
    All,
    AnyOf,
    Call,
    Compare,
    Conditional,
    Expression,
    InexpressibleError,
    Joined,
    Not,
    Predicate,
    Product,
    Shared,
    Sum,
)
from .cells import RowReader
from .dialects import DOUBLE, Dialect, string_literal
from .steps import Steps

# SQLite's parser has a stack of 100 entries, which the steps and the user's own query need too.
CASE_DEPTH, BRACKET_DEPTH, CALL_DEPTH = 6, 3, 20
MAX_CASE_DEPTH, MAX_DEPTH = 30, 42
MAX_OPERANDS = 50
"""A longer sum or conjunction is bracketed in groups, since SQLite nests operators no deeper than 1,000."""


class Type(Enum):
    OTHER = auto()
    """A text, an integer, NULL or a condition."""
    DECIMAL = auto()
    """Numbers that were written out. PostgreSQL would compute with them in decimal, where kb rounds in binary."""
    DOUBLE = auto()


@dataclass(frozen=True)
class Sql:
    """A piece of SQL. It can stand as an operand, except that a condition may be a conjunction without brackets."""

    text: str
    type: Type = Type.OTHER
    depth: int = 0
    """About how many entries of a parser's stack it needs."""
    step: int = 0
    """The first step that has every name which it uses."""
    branches: tuple[tuple["Sql", "Sql"], ...] = ()
    """For a CASE, its conditions and values. The last condition is ALWAYS."""


ALWAYS, NEVER = Sql("1 = 1"), Sql("1 = 0")


class SqlWriter:
    """Writes one expression or one query over the columns of one model. A query reads the rows of `table`.

    Both raise `InexpressibleError` if no SQL is exact. Every result is NULL for a row that can get no answer.
    """

    def __init__(self, schema: Schema, features: Features, dialect: Dialect, table: str | None = None) -> None:
        self.features, self.dialect, self.steps = features, dialect, Steps(dialect, table, schema.kinds)
        self.row = RowReader(schema, features, dialect, self.steps)
        self._written: dict[Expression, Sql] = {}

    def expression(self, expression: Expression) -> str:
        """Return a scalar subquery for the value of an expression."""
        (result,) = self._results([expression])
        return f"({self.steps.select(result)})"

    def query(self, key: str | None, results: Mapping[str, Expression]) -> str:
        """Return a query for each row's `key` and the named `results`. With no key, its inputs stand for the row.

        As in `kb classify`, a column that has the name of a result gets `input_` in front.
        """
        values = dict(zip(results, self._results(list(results.values())), strict=True))
        copied = {
            f"input_{column}" if column.lower() in results else column: self.row.cell(column).sql
            for column in ([key] if key else self.row.columns)
        }
        self.dialect.check_names([*copied, *results])
        selected = [f"{value} AS {self.dialect.quoted(name)}" for name, value in (copied | values).items()]
        return self.steps.select(",\n".join(selected))

    def _results(self, expressions: Sequence[Expression]) -> list[str]:
        try:
            values = [_as_double(self._value(expression)) for expression in expressions]
        except RecursionError:
            raise InexpressibleError("This tree is too deep for one SQL expression. Try c45, which prunes.") from None
        unanswerable = Sql(f"{self.row.finish()} = 0")
        return [_case([(unanswerable, Sql("NULL")), (ALWAYS, value)]).text for value in values]

    def _value(self, expression: Expression) -> Sql:
        if expression is None:
            return Sql("NULL")
        if isinstance(expression, str):
            return Sql(string_literal(expression))
        if not isinstance(expression, Conditional | Sum | Product | Joined | Call | Shared):
            return Sql(self.dialect.constant(float(expression)), Type.DECIMAL)
        if expression not in self._written:
            value = self._compound(expression)
            needs_name = isinstance(expression, Shared) or value.depth > MAX_DEPTH
            self._written[expression] = self._named(value) if needs_name else value
        return self._written[expression]

    def _compound(self, expression: Conditional | Sum | Product | Joined | Call | Shared) -> Sql:
        match expression:
            case Conditional():
                branches = [(self._condition(test), self._value(value)) for test, value in expression.branches]
                return _case([*branches, (ALWAYS, self._value(expression.otherwise))])
            case Sum():
                return self._operation("+", expression.terms or [0.0])
            case Product():
                return self._operation("*", expression.factors or [1.0])
            case Joined():
                return self._operation("||", expression.texts)
            case Call():
                return self._call(expression)
        return self._value(expression.value)

    def _named(self, value: Sql) -> Sql:
        """Compute a value in a step of its own."""
        value = _as_double(value)
        name = self.steps.add(value.text, step=value.step)
        return Sql(name.sql, value.type, step=name.step + 1)

    def _operation(self, operator: str, operands: Sequence[Expression]) -> Sql:
        return _bracketed(operator, [self._value(operand) for operand in operands])

    def _call(self, call: Call) -> Sql:
        if call.function == "divide":
            return self._operation("/", call.arguments)
        arguments = [_as_double(self._value(argument)) for argument in call.arguments]
        texts = [argument.text for argument in arguments]
        if call.function == "integer":
            return replace(_from_parts(f"CAST({texts[0]} AS BIGINT)", arguments, BRACKET_DEPTH), type=Type.OTHER)
        if call.function in ("greatest", "least"):
            return _from_parts(self.dialect.greatest_or_least(call.function, texts), arguments, CALL_DEPTH)
        return _from_parts(f"{call.function.upper()}({', '.join(texts)})", arguments, CASE_DEPTH)

    def _condition(self, condition: Predicate) -> Sql:
        """Return the SQL of a condition. With a missing number it is NULL, which acts as false except under NOT."""
        match condition:
            case All():
                return _conjunction([self._condition(each) for each in condition.conditions])
            case AnyOf():
                alternatives = [self._condition(each) for each in condition.conditions]
                alternatives = [each for each in alternatives if each is not NEVER]
                return _bracketed("OR", alternatives) if alternatives else NEVER
            case Not():
                return _negation(self._condition(condition.condition))
            case Compare():
                left, right = self._value(condition.left), self._value(condition.right)
                compared = _from_parts(f"{left.text} {condition.relation} {right.text}", [left, right], BRACKET_DEPTH)
                return replace(compared, type=Type.OTHER)
        return self._column_test(condition)

    def _column_test(self, condition: Condition) -> Sql:
        name = self.row.value(condition.column)
        if condition.column in self.features.nominal:
            sql = condition.nominal_sql(str(name), partial(self.row.spelling, condition.column))
        else:
            sql = condition.numeric_sql(str(name), partial(self.row.threshold, condition.column))
        return Sql(sql, depth=2 * BRACKET_DEPTH if sql.startswith("(") else BRACKET_DEPTH, step=name.step + 1)


def _from_parts(sql: str, parts: Sequence[Sql], depth: int) -> Sql:
    """Return the SQL that is made of `parts`. It is a double unless one of them is a decimal or none is a number."""
    types = {part.type for part in parts}
    kind = next((each for each in (Type.DECIMAL, Type.DOUBLE) if each in types), Type.OTHER)
    return Sql(sql, kind, depth + max(part.depth for part in parts), max(part.step for part in parts))


def _as_double(value: Sql) -> Sql:
    if value.type != Type.DECIMAL:
        return value
    return Sql(f"CAST({value.text} AS {DOUBLE})", Type.DOUBLE, value.depth + BRACKET_DEPTH, value.step)


def _bracketed(operator: str, operands: Sequence[Sql]) -> Sql:
    """Join operands from the left. If they are numbers, the first is made a double, and so all are."""
    while len(operands) > MAX_OPERANDS:
        starts = range(0, len(operands), MAX_OPERANDS)
        operands = [_bracketed(operator, operands[start : start + MAX_OPERANDS]) for start in starts]
    if len(operands) == 1:
        return operands[0]
    operands = [_as_double(operands[0]), *operands[1:]]
    joined = _from_parts(f"({f' {operator} '.join(each.text for each in operands)})", operands, BRACKET_DEPTH)
    return replace(joined, type=operands[0].type)


def _conjunction(conditions: Sequence[Sql]) -> Sql:
    conditions = [condition for condition in conditions if condition is not ALWAYS]
    if len(conditions) > MAX_OPERANDS:
        return _bracketed("AND", conditions)
    return _from_parts(" AND ".join(each.text for each in conditions), conditions, 0) if conditions else ALWAYS


def _negation(condition: Sql) -> Sql:
    return _from_parts(f"({condition.text}) IS NOT TRUE", [condition], BRACKET_DEPTH)


def _case(branches: Sequence[tuple[Sql, Sql]]) -> Sql:
    """Return a CASE. One within it that is its ELSE, or is too deep to nest, gives its branches to this one."""
    flat: list[tuple[Sql, Sql]] = []
    for condition, value in branches:
        if condition is NEVER:
            continue
        if value.branches and (condition is ALWAYS or value.depth + CASE_DEPTH > MAX_CASE_DEPTH):
            flat += [(_conjunction([condition, inner]), its_value) for inner, its_value in value.branches]
        else:
            flat.append((condition, value))
        if condition is ALWAYS:
            break
    *tested, (_, otherwise) = flat
    if not tested:
        return otherwise
    clauses = [f"WHEN {condition.text} THEN {value.text}" for condition, value in tested] + [f"ELSE {otherwise.text}"]
    gap = " " if sum(map(len, clauses)) < 100 else "\n"
    whole = _from_parts(gap.join(["CASE", *clauses, "END"]), [part for branch in flat for part in branch], CASE_DEPTH)
    return replace(whole, branches=tuple(flat))
