"""Which of English, German and Japanese a sentence is in. Dictionaries are loaded only if cheaper tests fail."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from .closed_words import CATEGORIES
from .morphology import JAPANESE, is_known

LANGUAGES = ("en", "de", "ja")
LEAST_SHARE = 0.02
"""A language with fewer of the training sentences than this is taken for stray words."""

_UMLAUT = re.compile("[äöü]")
_ENGLISH_SPELLING = re.compile(r"th|sh|wh|ea|oo|ou|ow|y|c(?![hk])|(?:ing|ed|s)\b")
_GERMAN_SPELLING = re.compile(r"sch|ei|ie|au|z|pf|k[aoulr]|ung|[aeiou]h[lmnr]|\b(?:ge|ver)|en\b")


def detect(words: list[str], among: Collection[str] = LANGUAGES) -> str:
    """The language of the result of `words`, out of those that a model reads."""
    return evident(words, among) or _by_vocabulary(words)


def evident(words: list[str], among: Collection[str], terms: Mapping[str, Collection[str]] | None = None) -> str | None:
    """The language, where script, closed-class words, umlauts or a lexicon's `terms` tell it with no dictionary."""
    if "ja" in among and (len(among) == 1 or _has_japanese("".join(words))):
        return "ja"
    if "en" not in among or "de" not in among:
        return "en" if "en" in among else "de"
    lead = sum(word in CATEGORIES["en"] for word in words)
    lead -= sum(word in CATEGORIES["de"] or bool(_UMLAUT.search(word)) for word in words)
    if terms:
        lead += sum(word in terms["en"] for word in words) - sum(word in terms["de"] for word in words)
    return "en" if lead > 0 else "de" if lead < 0 else None


def languages_of(sentences: Iterable[list[str]]) -> set[str]:
    """The languages that training data is written in. No dictionary is loaded to find out."""
    counts = Counter(evident(words, LANGUAGES) for words in sentences)
    least = LEAST_SHARE * counts.total()
    return {language for language, count in counts.items() if language and count >= least} or {"en"}


def _has_japanese(text: str) -> bool:
    return not text.isascii() and bool(re.search(f"[{JAPANESE}]", text))


def _by_vocabulary(words: list[str]) -> str:
    lead = sum(is_known(word, "en") for word in words) - sum(is_known(word, "de") for word in words)
    if not lead:  # Each dictionary holds many loan words and names from the other.
        text = " ".join(words)
        lead = len(_ENGLISH_SPELLING.findall(text)) - len(_GERMAN_SPELLING.findall(text))
    return "en" if lead > 0 else "de"
