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


class Share(NamedTuple):
    """What one or two axes add to each output for one case."""

    axes: tuple[int, ...]
    amounts: Floats
    tests: Sequence[Statement] = ()
    """What the case satisfies that makes it so."""


class Additive(Stored):
    """A sum of small functions of the bins. Its scores are `base` plus its shares."""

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
    def shares(self, bins: Ints) -> Iterable[Share]:
        """Return the shares for one case."""

    @abstractmethod
    def expression(self, output: int, features: Features) -> Expression:
        """Return an expression that equals one output."""
