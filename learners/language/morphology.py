"""Words to lemmas: simplemma for English and German, SudachiPy for Japanese. Each loads when it is first used."""

import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from ..support.errors import require
from ..tables.values import fold
from .function_words import CATEGORIES

if TYPE_CHECKING:
    from simplemma.strategies import DefaultStrategy

KANJI = "々〆〇\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
JAPANESE = f"ぁ-ゖゝゞァ-ヺー-ヾ{KANJI}"
"""The characters of Japanese words, for a character class. That is slow to compile, so avoid doing it at import."""

_MAX_WORD_LENGTH = 64  # Anything longer is in no dictionary, and costs the lemmatiser's rules much time.
_CACHED_WORDS = 1 << 17
_JAPANESE_RUN = f"([{JAPANESE}]{{1,4000}})"  # Sudachi refuses more than 48 kB at once.
_PARTS_OF_SPEECH = {
    "名詞": "noun",
    "代名詞": "pronoun",
    "動詞": "verb",
    "助動詞": "auxiliary",
    "形容詞": "adjective",
    "形状詞": "adjective",
    "副詞": "adverb",
    "連体詞": "determiner",
    "接続詞": "conjunction",
    "助詞": "particle",
    "感動詞": "interjection",
    "接頭辞": "prefix",
    "接尾辞": "suffix",
}
_THREAD = threading.local()


class Token(NamedTuple):
    """A word of a sentence. `deep` is its lemma, or its concepts from the lexicon with spaces between them."""

    surface: str
    category: str
    deep: str


def tokens(words: list[str], language: str) -> list[Token]:
    """Lemmatise case-folded words. Japanese is first segmented into morphemes."""
    if language != "ja":
        return [token(word, language) for word in words]
    found: list[Token] = []
    for word in words:
        for position, piece in enumerate(re.split(_JAPANESE_RUN, word)):
            if position % 2:
                found += _morphemes(piece)
            elif piece:
                found.append(Token(piece, _default_category(piece), piece))
    return found


def lemmas(words: list[str], language: str) -> list[str]:
    """Return the `deep` form of each of the `tokens`, several times as fast."""
    if language == "ja":
        return [each.deep for each in tokens(words, language)]
    return list(map(_LEMMAS[language].__getitem__, words))


class _Lemmas(dict[str, str]):
    """The lemmas of the words that were met. A look-up takes half as long as in an `lru_cache`."""

    def __init__(self, language: str) -> None:
        self.language = language

    def __missing__(self, word: str) -> str:
        if len(self) >= _CACHED_WORDS:
            self.clear()
        lemma = self[word] = token(word, self.language).deep
        return lemma


_LEMMAS = {language: _Lemmas(language) for language in CATEGORIES}


@lru_cache(_CACHED_WORDS)
def token(word: str, language: str) -> Token:
    """Lemmatise one case-folded English or German word."""
    lemma = word
    if word.isalpha() and len(word) <= _MAX_WORD_LENGTH:
        lemma = _lemmatiser().get_lemma(_dictionary_spelling(word, language), language) or word
    noun = language == "de" and lemma[0].isupper()
    category = CATEGORIES[language].get(word) or ("noun" if noun else _default_category(word))
    return Token(word, category, "_".join(fold(lemma).split()))


def is_known(word: str, language: str) -> bool:
    """Whether the English or German dictionary has a case-folded word."""
    return _in_dictionary(_dictionary_spelling(word, language), language)


def morpheme_starts(text: str) -> Iterator[int]:
    """Where each morpheme begins in the Japanese parts of a text."""
    for run in re.finditer(_JAPANESE_RUN, text):
        for morpheme in _segmenter().tokenize(run[0]):
            yield run.start() + morpheme.begin()


def in_katakana(text: str) -> str:
    """Spell a text's Japanese words in katakana, with spaces between them. Without the `ja` extra, change nothing."""
    if find_spec("sudachidict_core") is None:
        return text
    return re.sub(
        _JAPANESE_RUN, lambda run: " ".join(each.reading_form() for each in _segmenter().tokenize(run[0])), text
    )


@cache
def lemmatiser_version(language: str) -> str:
    """The installed libraries that give a language's lemmas, such as `simplemma 2.0.0`."""
    if language != "ja":
        import simplemma

        return f"simplemma {simplemma.__version__}"
    from importlib.metadata import version

    _japanese_dictionary()
    return f"SudachiPy {version('SudachiPy')} with SudachiDict-core {version('SudachiDict-core')}"


def _default_category(word: str) -> str:
    if word.isdigit():
        return "number"
    return "word" if word[0].isalnum() else "symbol"


def _dictionary_spelling(word: str, language: str) -> str:
    """Case folding turns ß into ss, and the dictionary knows only `Straße`."""
    if language == "de" and "ss" in word and _in_dictionary(with_eszett := word.replace("ss", "ß"), language):
        return with_eszett
    return word


def _in_dictionary(word: str, language: str) -> bool:
    has = _lemmatiser().is_dictionary_member
    return has(word, language) or has(word.capitalize(), language)


@cache
def _lemmatiser() -> "DefaultStrategy":
    from simplemma.strategies import DefaultStrategy

    # The low-memory dictionary loads in three fifths of the time, and `token` caches its slower look-ups.
    return DefaultStrategy(low_memory=True)


def _morphemes(run: str) -> Iterator[Token]:
    for morpheme in _segmenter().tokenize(run):
        if surface := morpheme.surface():
            category = _PARTS_OF_SPEECH.get(morpheme.part_of_speech()[0], "word")
            yield Token(surface, category, "_".join(fold(morpheme.normalized_form()).split()))


@cache
def _japanese_dictionary() -> Any:
    require("sudachidict_core", "ja")
    return require("sudachipy", "ja").Dictionary()


def _segmenter() -> Any:
    """This thread's Sudachi tokenizer. Mode A gives the shortest units, so a word is found inside a compound."""
    if not hasattr(_THREAD, "segmenter"):
        _THREAD.segmenter = _japanese_dictionary().tokenizer("A")
    return _THREAD.segmenter
