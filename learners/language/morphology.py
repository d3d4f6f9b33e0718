"""Words to lemmas: simplemma for English and German, SudachiPy for Japanese. Each loads when it is first used."""

import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from ..support.errors import require
from ..tables.values import fold
from .closed_words import CATEGORIES

if TYPE_CHECKING:
    from simplemma.strategies import DefaultStrategy

KANJI = "々〆〇\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
JAPANESE = f"ぁ-ゖゝゞァ-ヺー-ヾ{KANJI}"
"""The characters of Japanese words, for a regular expression's class. It is slow to compile, so not at import."""

_LONGEST_WORD = 64  # Anything longer is in no dictionary, and costs the lemmatiser's rules much time.
_RUN = f"([{JAPANESE}]{{1,4000}})"  # Sudachi refuses more than 48 kB at once.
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
    """An entry of the deep form list. `deep` is the lemma, or the lexicon's concepts with spaces between them."""

    surface: str
    category: str
    deep: str


def tokens(words: list[str], language: str) -> list[Token]:
    """Lemmatise the result of `words`, and segment it where it is Japanese."""
    if language != "ja":
        return [token(word, language) for word in words]
    found: list[Token] = []
    for word in words:
        for place, piece in enumerate(re.split(_RUN, word)):
            if place % 2:
                found += _morphemes(piece)
            elif piece:
                found.append(Token(piece, _open_category(piece), piece))
    return found


@lru_cache(1 << 17)
def token(word: str, language: str) -> Token:
    """One case-folded English or German word."""
    lemma = word
    if word.isalpha() and len(word) <= _LONGEST_WORD:
        lemma = _lemmatiser().get_lemma(_spelled(word, language), language) or word
    noun = language == "de" and lemma[0].isupper()
    category = CATEGORIES[language].get(word) or ("noun" if noun else _open_category(word))
    return Token(word, category, "_".join(fold(lemma).split()))


def is_known(word: str, language: str) -> bool:
    """Whether the English or German dictionary has a case-folded word."""
    return _listed(_spelled(word, language), language)


def morpheme_starts(text: str) -> Iterator[int]:
    """Where each morpheme begins in the Japanese parts of a text."""
    for run in re.finditer(_RUN, text):
        for morpheme in _segmenter().tokenize(run[0]):
            yield run.start() + morpheme.begin()


def pronounced(text: str) -> str:
    """A text with its Japanese words in katakana, apart. Without the `ja` extra, the text as it is."""
    if find_spec("sudachidict_core") is None:
        return text
    return re.sub(_RUN, lambda run: " ".join(each.reading_form() for each in _segmenter().tokenize(run[0])), text)


@cache
def lemmatiser_version(language: str) -> str:
    """The installed libraries that give a language's lemmas, such as `simplemma 2.0.0`."""
    if language != "ja":
        import simplemma

        return f"simplemma {simplemma.__version__}"
    from importlib.metadata import version

    _japanese_dictionary()
    return f"SudachiPy {version('SudachiPy')} with SudachiDict-core {version('SudachiDict-core')}"


def _open_category(word: str) -> str:
    return "number" if word.isdigit() else "word" if word[0].isalnum() else "symbol"


def _spelled(word: str, language: str) -> str:
    """Case folding turns ß into ss, and the dictionary knows only `Straße`."""
    if language == "de" and "ss" in word and _listed(sharp := word.replace("ss", "ß"), language):
        return sharp
    return word


def _listed(word: str, language: str) -> bool:
    has = _lemmatiser().is_dictionary_member
    return has(word, language) or has(word.capitalize(), language)


@cache
def _lemmatiser() -> "DefaultStrategy":
    from simplemma.strategies import DefaultStrategy

    # This reader starts in three fifths of the time, and `token` remembers what it has looked up.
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
    """A Sudachi tokenizer serves one thread. Its shortest units let a word be found inside a compound."""
    if not hasattr(_THREAD, "segmenter"):
        _THREAD.segmenter = _japanese_dictionary().tokenizer("A")
    return _THREAD.segmenter
