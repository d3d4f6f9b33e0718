"""Detecting whether a sentence is English, German or Japanese. Dictionaries are loaded only if cheaper tests fail."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from ..support.patterns import lazy_pattern
from .function_words import CATEGORIES
from .morphology import JAPANESE, is_known

LANGUAGES = ("en", "de", "ja")
MIN_SHARE = 0.02
"""A language with a smaller share of the training sentences is ignored, as a few stray words."""

_UMLAUT = re.compile("[äöü]")
_ENGLISH_SPELLING = lazy_pattern(r"th|sh|wh|ea|oo|ou|ow|y|c(?![hk])|(?:ing|ed|s)\b")
_GERMAN_SPELLING = lazy_pattern(r"sch|ei|ie|au|z|pf|k[aoulr]|ung|[aeiou]h[lmnr]|\b(?:ge|ver)|en\b")


def detect(words: list[str], among: Collection[str] = LANGUAGES) -> str:
    """The language of a sentence's case-folded words, among those that a model reads."""
    return detect_without_dictionary(words, among) or _detect_with_dictionaries(words)


def detect_without_dictionary(
    words: list[str], among: Collection[str], terms: Mapping[str, Collection[str]] | None = None
) -> str | None:
    """The language, if the script, function words, umlauts or a lexicon's `terms` show it. Otherwise None."""
    if "ja" in among and (len(among) == 1 or _has_japanese("".join(words))):
        return "ja"
    if "en" not in among or "de" not in among:
        return "en" if "en" in among else "de"
    english_lead = sum(word in CATEGORIES["en"] for word in words)
    english_lead -= sum(word in CATEGORIES["de"] or bool(_UMLAUT.search(word)) for word in words)
    if terms:
        english_lead += sum(word in terms["en"] for word in words) - sum(word in terms["de"] for word in words)
    if english_lead == 0:
        return None
    return "en" if english_lead > 0 else "de"


def languages_of(sentences: Iterable[list[str]]) -> set[str]:
    """The languages that training data is written in. No dictionary is loaded to find out."""
    counts = Counter(detect_without_dictionary(words, LANGUAGES) for words in sentences)
    minimum = MIN_SHARE * counts.total()
    return {language for language, count in counts.items() if language and count >= minimum} or {"en"}


def _has_japanese(text: str) -> bool:
    return not text.isascii() and bool(re.search(f"[{JAPANESE}]", text))


def _detect_with_dictionaries(words: list[str]) -> str:
    english_lead = sum(is_known(word, "en") for word in words) - sum(is_known(word, "de") for word in words)
    if not english_lead:  # Each dictionary holds many loan words and names from the other.
        text = " ".join(words)
        english_lead = len(_ENGLISH_SPELLING.findall(text)) - len(_GERMAN_SPELLING.findall(text))
    return "en" if english_lead > 0 else "de"
