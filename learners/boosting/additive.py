"""What a card and a forest have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..encoding.features import Features
from ..explanation import Statement
from ..expression import Expression
from ..support.arrays import Floats, Ints
from ..support.stored import Stored
from .axes import Axis


class Contribution(NamedTuple):
    """What one or two columns add to each output for one case."""

    columns: tuple[str, ...]
    amounts: list[float]
    tests: Sequence[Statement] = ()
    """The ranges that the case falls in."""


class Additive(Stored):
    """A sum of small functions of the bins. Its scores are `base` plus its contributions."""

    axes: tuple[Axis, ...]
    outputs: int

    @property
    @abstractmethod
    def base(self) -> Floats:
        """The part of each output that no axis accounts for."""

    @abstractmethod
    def scores(self, bins: Ints) -> Floats:
        """Return float64 outputs by cases."""

    @abstractmethod
    def contributions(self, bins: Ints) -> Iterable[Contribution]:
        """Return the contributions for one case."""

    @abstractmethod
    def expression(self, output: int, features: Features) -> Expression:
        """Return an expression that equals one output."""
