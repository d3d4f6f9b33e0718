"""The step from a sentence to the features that the papers' learners use."""

from collections.abc import Sequence
from typing import Protocol

from ..stored import Stored
from ..words import words
from .detection import detect, languages_of
from .morphology import tokens


class Names(Protocol):
    """Finds the names of an application's database in sentences."""


class Analyser(Stored):
    """Turns sentences into deep forms. It is stored with a version, together with the interface file, if any."""

    def __init__(self, texts: Sequence[str], interface: str | None = None) -> None:
        self.interface = interface
        self.languages = sorted(languages_of(map(words, texts)))

    def forms(self, texts: Sequence[str], names: Names | None = None) -> list[list[str]]:
        """The features of each text. None of them holds white space."""
        return [[token.deep for token in tokens(each, detect(each, self.languages))] for each in map(words, texts)]
