"""The stored step from sentences to features."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..support.derived import derived
from ..support.store_format import FORMAT
from ..support.stored import State, Stored, expect, migration
from ..tables.words import read_words, words
from .detection import LANGUAGES, detect, languages_of
from .morphology import lemmatiser_version, tokens
from .spans import Names

if TYPE_CHECKING:
    from .sentences import SentenceReader

__all__ = ["Analyser", "Names"]
log = logging.getLogger("kbstore")


class Analyser(Stored):
    """Turns sentences into deep forms. `texts` are the training data, and `interface` is the interface file's text."""

    def __init__(self, texts: Sequence[str], interface: str | None = None) -> None:
        self.interface = interface
        self.languages = sorted(languages_of(map(words, texts)))
        """Those of the training data. Together with the lexicon's, they are the only ones that are ever loaded."""
        self.lemmatisers = {language: lemmatiser_version(language) for language in self.languages}
        """The libraries that made the stored deep forms. Format 1 did not record them."""
        self.format = FORMAT
        """The store format by whose rules words are read."""

    @migration(1)
    def _from_format_1(state: State) -> None:
        state.update(lemmatisers={}, format=1)

    def validate(self) -> None:
        expect(self.interface is None or isinstance(self.interface, str), "an interface to be text")
        expect(self.languages and set(self.languages) <= set(LANGUAGES), f"languages among {LANGUAGES}")
        expect(
            isinstance(self.lemmatisers, dict) and set(self.lemmatisers) <= set(LANGUAGES), "lemmatisers by language"
        )
        expect(self.format in range(1, FORMAT + 1), "a known format")

    @derived
    def reader(self) -> "SentenceReader":
        """For a model with an interface: the reader that gives its features."""
        return self._reader(self.format)

    @derived
    def newest_reader(self) -> "SentenceReader":
        """The reader that finds values and meanings for `ask`, whatever the format of the model."""
        return self.reader if self.format == FORMAT else self._reader(FORMAT)

    def load(self) -> None:
        """Load the libraries of the training data's languages now. Raises `KBError` if an extra is missing."""
        for language in self.languages:
            tokens(["語" if language == "ja" else "a"], language)

    def forms(self, texts: Sequence[str], names: Names | None = None) -> list[list[str]]:
        """The features of each text. None of them holds white space."""
        self.warn_of_other_lemmatisers()
        if self.interface is not None:
            return [self.reader.analyse(text, names).features for text in texts]
        return [self._lemmas(text) for text in texts]

    def warn_of_other_lemmatisers(self) -> None:
        """Log a warning, once, if the installed lemmatisers are not those of the training."""
        while self._unreported:
            log.warning("%s Some words may now be read differently. Train again to be sure.", self._unreported.pop())

    @derived
    def _unreported(self) -> set[str]:
        installed = {language: lemmatiser_version(language) for language in self.lemmatisers}
        return {
            f"The model was trained with {version}, but this is {installed[language]}."
            for language, version in self.lemmatisers.items()
            if version != installed[language]
        }

    def _lemmas(self, text: str) -> list[str]:
        found = read_words(text, self.format)
        return [token.deep for token in tokens(found, detect(found, self.languages))]

    def _reader(self, format: int) -> "SentenceReader":
        from .sentences import SentenceReader

        return SentenceReader(self.interface or "", self.languages, format)
