"""Each language's closed word classes, from `en.yml`, `de.yml` and `ja.yml`.

Under `meanings`, a key is one or more meanings that all languages share, and its value lists the words and phrases
that have them. A phrase that is listed under several keys has several senses. The other entries are the fields of
`Grammar`.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Sense = frozenset[str]
"""The meanings that a word has together: `cheaper` is `less` and `price`. A filler has none."""

FILLER: Sense = frozenset()
_NEVER = "(?!)"


@dataclass(frozen=True)
class Grammar:
    senses: dict[str, tuple[Sense, ...]]
    """By word or phrase."""
    phrase_starts: frozenset[str]
    """Every beginning of a phrase."""
    space: str
    """What stands between words."""
    articles: frozenset[str]
    particles: frozenset[str]
    """The prefixes that German moves from a verb to the end of the sentence."""
    asks_for_subject: frozenset[str]
    precedes_subject: frozenset[str]
    """In a question, the name after one of these is the subject of the verb after it."""
    negative_prefixes: list[str]
    superlative: re.Pattern[str]
    """Its ending."""
    participle: re.Pattern[str]
    """It matches where a verb names a state, such as `shipped`."""
    question: re.Pattern[str]
    request: re.Pattern[str]
    """What makes a polite request of a sentence that has the form of a question."""
    noun: re.Pattern[str]
    """Where a listed word is a noun of its own, in the word before it, a space and itself. A number is `0`."""
    no_number: re.Pattern[str]
    """Where a number word is an article or a pronoun."""
    time: dict[str, Any]
    """For `times.py`, which describes it."""


@cache
def grammar(language: str) -> Grammar:
    import yaml

    data = yaml.load(Path(__file__).with_name(f"{language}.yml").read_text(encoding="utf-8"), yaml.CBaseLoader)
    senses: dict[str, tuple[Sense, ...]] = {}
    for meanings, phrases in data["meanings"].items():
        for phrase in _items(phrases):
            senses[phrase] = (*senses.get(phrase, ()), frozenset(meanings.split()) - {"filler"})

    def pattern(name: str, form: str = "{}") -> re.Pattern[str]:
        return re.compile(form.format(data.get(name, _NEVER)), re.IGNORECASE)

    return Grammar(
        senses,
        frozenset(phrase[:end] for phrase in senses for end in range(1, len(phrase))),
        "" if language == "ja" else " ",
        frozenset(_items(data.get("articles", ""))),
        frozenset(_items(data.get("particles", ""))),
        frozenset(_items(data.get("asks_for_subject", ""))),
        frozenset(_items(data.get("precedes_subject", ""))),
        _items(data.get("negative_prefixes", "")),
        pattern("superlative", "(?:{})$"),
        pattern("participle"),
        re.compile("|".join(data["question"])),
        pattern("request"),
        pattern("noun", "(?:{})$"),
        pattern("no_number", r"\b(?:{})\b"),
        data["time"],
    )


def _items(listed: str) -> list[str]:
    return [item.strip() for item in listed.split(",") if item.strip()]
