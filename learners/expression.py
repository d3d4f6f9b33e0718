"""A model's answer as an expression over the columns of one case. The SQL export writes it in a dialect.

A value is a number, a text such as a label, None for no answer, or one of the classes here.
A predicate is true or false, never unknown. Its leaves are `Condition`s on numeric or nominal columns.

>>> cold = Condition("degrees", "<", 5.0)
>>> answer = Conditional([(All([cold, Not(Condition("sky", "=", "sunny"))]), "stay in")], otherwise="go out")
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from .conditions import Condition
from .support.errors import UsageError

Predicate: TypeAlias = "Condition | All | AnyOf | Not | Compare"
Expression: TypeAlias = "float | str | Conditional | Sum | Product | Joined | Call | Shared | None"


class InexpressibleError(UsageError):
    """No expression gives exactly the model's answers. The message says why, and what would make one possible."""


@dataclass(frozen=True, eq=False)
class All:
    """True if every condition is, and so true if there are none."""

    conditions: Sequence[Predicate]


@dataclass(frozen=True, eq=False)
class AnyOf:
    """True if at least one condition is."""

    conditions: Sequence[Predicate]


@dataclass(frozen=True, eq=False)
class Not:
    """True if the condition is false."""

    condition: Predicate


@dataclass(frozen=True, eq=False)
class Compare:
    """A comparison of two numbers or, with `=`, of two labels. Neither side may be None."""

    left: Expression
    relation: Literal["=", "<", "<=", ">", ">="]
    right: Expression


@dataclass(frozen=True, eq=False)
class Conditional:
    """The value of the first branch whose condition is true, or else `otherwise`. They may nest to any depth."""

    branches: Sequence[tuple[Predicate, Expression]]
    otherwise: Expression


@dataclass(frozen=True, eq=False)
class Sum:
    """Numbers added in double precision."""

    terms: Sequence[Expression]


@dataclass(frozen=True, eq=False)
class Product:
    """Numbers multiplied in double precision."""

    factors: Sequence[Expression]


@dataclass(frozen=True, eq=False)
class Joined:
    """Texts, one after the other."""

    texts: Sequence[Expression]


@dataclass(frozen=True, eq=False)
class Call:
    """A function of numbers. `greatest` and `least` take any number of them; `divide` and `power` take two.

    `integer` gives a whole number the database's type for those.
    A database raises an error where numpy would give infinity or NaN, so keep the arguments in the function's domain.
    """

    function: Literal["divide", "exp", "ln", "power", "greatest", "least", "integer"]
    arguments: Sequence[Expression]


@dataclass(frozen=True, eq=False)
class Shared:
    """A value that is written and computed once, however often this object is used."""

    value: Expression


def single_precision(number: Expression) -> Shared:
    """Return a number rounded as `np.float32` rounds it, which is how a classifier compares scores.

    This is Veltkamp's splitting: with c = x·(2²⁹ + 1), c − (c − x) is the leading 24 bits of x.
    """
    exact = Shared(number)
    scaled = Product([exact, 2.0**29 + 1])
    return Shared(difference(scaled, difference(scaled, exact)))


def difference(left: Expression, right: Expression) -> Sum:
    """Return `left` minus `right`."""
    return Sum([left, Product([-1.0, right])])


def best(scores: Sequence[Shared], outcomes: Sequence[Expression]) -> Conditional:
    """Return the outcome at the position of the highest score. Of equal scores, the first wins."""
    highest = Shared(Call("greatest", scores))
    branches = [(Compare(score, ">=", highest), outcome) for score, outcome in zip(scores, outcomes, strict=True)]
    return Conditional(branches[:-1], outcomes[-1])
