"""The step from a sentence to its deep form list and unknown value list, and from those to features."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from ..support.derived import derived
from ..support.stored import Stored
from ..tables.words import words, words_or_marks
from .detection import detect, languages_of
from .morphology import tokens

if TYPE_CHECKING:
    from .literals import Readings, Span
    from .sentences import Reader


class Names(Protocol):
    """The names of an application's database. `names.NameIndex` is one, and says what the methods do."""

    def named(self, text: str) -> "Readings": ...

    def find(self, text: str, language: str, is_ordinary: Callable[[str], bool]) -> "Iterator[Span]": ...


class Analyser(Stored):
    """Turns sentences into deep forms. It is stored with a version, together with the interface file, if any."""

    def __init__(self, texts: Sequence[str], interface: str | None = None) -> None:
        self.interface = interface
        self.languages = sorted(languages_of(map(words, texts)))
        """Those of the training data. Together with the lexicon's, they are the only ones that are ever loaded."""

    @derived
    def reader(self) -> "Reader":
        """The whole analysis, for a model with an interface."""
        from .sentences import Reader

        return Reader(self.interface or "", self.languages)

    def load(self) -> None:
        """Load the libraries of the training data's languages now, or fail now."""
        for language in self.languages:
            tokens(["語" if language == "ja" else "a"], language)

    def forms(self, texts: Sequence[str], names: Names | None = None) -> list[list[str]]:
        """The features of each text. None of them holds white space."""
        if self.interface is not None:
            return [self.reader.analyse(text, names).features for text in texts]
        split = map(words_or_marks, texts)
        return [[token.deep for token in tokens(each, detect(each, self.languages))] for each in split]
