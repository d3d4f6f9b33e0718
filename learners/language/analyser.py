"""The part of a stored model that turns sentences into features."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..support.derived import derived
from ..support.stored import Stored, expect
from ..tables.words import spaced_texts, words
from .detection import LANGUAGES, detect, languages_of
from .morphology import lemmas, lemmatiser_version, tokens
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
        """The languages of the training data. Only these and the lexicon's are ever loaded."""
        self.lemmatisers = {language: lemmatiser_version(language) for language in self.languages}
        """The libraries that made the stored deep forms. It is empty if they were not recorded."""
        self.signs_are_words = True
        """Whether signs, operators and emoticons count as words, where there is no interface."""
        self.reads_meanings = True
        """Whether relative dates, periods, number words and meanings give features, where there is an interface."""

    def validate(self) -> None:
        expect(self.interface is None or isinstance(self.interface, str), "an interface to be text")
        expect(self.languages and set(self.languages) <= set(LANGUAGES), f"languages among {LANGUAGES}")
        expect(
            isinstance(self.lemmatisers, dict) and set(self.lemmatisers) <= set(LANGUAGES), "lemmatisers by language"
        )
        expect(type(self.signs_are_words) is type(self.reads_meanings) is bool, "settings that are true or false")

    @derived
    def reader(self) -> "SentenceReader":
        """The reader that gives the features of a model with an interface."""
        return self._reader(reads_meanings=self.reads_meanings)

    @derived
    def reader_with_meanings(self) -> "SentenceReader":
        """The reader that finds values and meanings for `ask`, even if the model's features have none."""
        return self.reader if self.reads_meanings else self._reader(reads_meanings=True)

    def load(self) -> None:
        """Load the libraries of the training data's languages now. Raises `KBError` if an extra is missing."""
        for language in self.languages:
            tokens(["語" if language == "ja" else "a"], language)

    def forms(self, texts: Sequence[str], names: Names | None = None) -> list[list[str]]:
        """The features of each text. No feature contains white space."""
        self.warn_of_other_lemmatisers()
        if self.interface is not None:
            return [self.reader.analyse(text, names).features for text in texts]
        sentences = map(str.split, spaced_texts(texts, signs_are_words=self.signs_are_words))
        if len(self.languages) == 1:
            return [lemmas(found, self.languages[0]) for found in sentences]
        return [lemmas(found, detect(found, self.languages)) for found in sentences]

    def warn_of_other_lemmatisers(self) -> None:
        """Log a warning, once, if the installed lemmatisers are not those of the training."""
        while self._pending_warnings:
            log.warning(
                "%s Some words may now be read differently. Train again to be sure.", self._pending_warnings.pop()
            )

    @derived
    def _pending_warnings(self) -> set[str]:
        installed = {language: lemmatiser_version(language) for language in self.lemmatisers}
        return {
            f"The model was trained with {version}, but this is {installed[language]}."
            for language, version in self.lemmatisers.items()
            if version != installed[language]
        }

    def _reader(self, *, reads_meanings: bool) -> "SentenceReader":
        from .sentences import SentenceReader

        return SentenceReader(self.interface or "", self.languages, reads_meanings=reads_meanings)
