"""The step from a sentence to the features that the papers' learners use."""

from collections.abc import Sequence
from typing import Protocol

from ..stored import Stored
from ..words import words


class Names(Protocol):
    """Finds the names of an application's database in sentences."""


class Analyser(Stored):
    """Turns sentences into deep forms. It is stored with a version, together with the interface file, if any."""

    def __init__(self, texts: Sequence[str], interface: str | None = None) -> None:
        self.interface = interface

    def forms(self, texts: Sequence[str], names: Names | None = None) -> list[list[str]]:
        """The features of each text. None of them holds white space."""
        return [words(text) for text in texts]
