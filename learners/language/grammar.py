"""Each language's function words and sentence patterns, read from `en.yml`, `de.yml` and `ja.yml`.

A *meaning* is a name that all languages share, such as `not` or `less`. Under `meanings`, each key is one or more
meanings, and its value lists the words and phrases that have them. A phrase that is listed under several keys has
several senses. The file's other entries are the fields of `Grammar`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Sense = frozenset[str]
"""One sense of a word, as the meanings that it combines: `cheaper` is `less` and `price`."""

Patterns = list[tuple[str, re.Pattern[str]]]
"""Named patterns, in order. In the file, `<name>` stands for an entry of `classes`."""

FILLER: Sense = frozenset()
"""The sense of a word that adds nothing to a command, such as `please`."""
_NEVER = "(?!)"


@dataclass(frozen=True)
class Grammar:
    senses: dict[str, tuple[Sense, ...]]
    """The senses of each listed word or phrase."""
    phrase_starts: frozenset[str]
    """Every prefix of a listed phrase, so that a search for the longest phrase can stop early."""
    space: str
    """The separator between words. Japanese has none."""
    articles: frozenset[str]
    particles: frozenset[str]
    """The parts of a verb that may stand apart from it, such as `up` and `an`."""
    abbreviations: frozenset[str]
    """Words that are fillers when a full stop and a number follow, as in `order no. 7`."""
    auxiliaries: frozenset[str]
    """The auxiliary verbs that may stand between a negation and the subject of a question."""
    negative_prefixes: list[str]
    superlative: re.Pattern[str]
    """The ending of a superlative."""
    participle: re.Pattern[str]
    """A past participle, which names a state, such as `shipped`."""
    question: re.Pattern[str]
    request: re.Pattern[str]
    """The words that turn a question into a polite request, such as `could you`."""
    noun: re.Pattern[str]
    """Matches "previous_word word" if a listed word is used there as an ordinary noun. A number is written `0`."""
    no_number: re.Pattern[str]
    """Phrases in which a number word is an article or a pronoun, such as `which one`."""
    moods: Patterns
    """Patterns for a sentence's mood. The group `verb` captures a word that might also be a noun.

    These, `roles` and `cases` are matched against a sentence's outline, which `kbstore.ask.outline` describes.
    """
    roles: Patterns
    """Patterns for the grammatical role that the first name in a match has towards the group `word`."""
    cases: Patterns
    """Patterns for the grammatical case of a value, which is written `@`."""
    time: dict[str, Any]
    """The time expressions, in the format that `times.py` describes."""


def union_of(senses: Iterable[Iterable[str]]) -> Sense:
    """All the meanings that any of `senses` has."""
    return FILLER.union(*senses)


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

    def expanded(text: str) -> str:
        def any_of(name: re.Match[str]) -> str:
            listed = "|".join(map(expanded, _items(data["classes"][name[1]])))
            return f"(?:{listed})" if language == "ja" else rf"(?:\b(?:{listed.replace(' ', '[*]? ')})\b[*]?)"

        return re.sub(r"(?<!\?P)<(\w+)>", any_of, text)

    def patterns(name: str) -> Patterns:
        return [(key, re.compile(expanded(text))) for entry in data[name] for key, text in entry.items()]

    return Grammar(
        senses=senses,
        phrase_starts=frozenset(phrase[:end] for phrase in senses for end in range(1, len(phrase))),
        space="" if language == "ja" else " ",
        articles=frozenset(_items(data.get("articles", ""))),
        particles=frozenset(_items(data.get("particles", ""))),
        abbreviations=frozenset(_items(data.get("abbreviations", ""))),
        auxiliaries=frozenset(_items(data.get("auxiliaries", ""))),
        negative_prefixes=_items(data.get("negative_prefixes", "")),
        superlative=pattern("superlative", "(?:{})$"),
        participle=pattern("participle"),
        question=re.compile("|".join(data["question"])),
        request=pattern("request"),
        noun=pattern("noun", "(?:{})$"),
        no_number=pattern("no_number", r"\b(?:{})\b"),
        moods=patterns("moods"),
        roles=patterns("roles"),
        cases=patterns("cases"),
        time=data["time"],
    )


def _items(listed: str) -> list[str]:
    return [item.strip() for item in listed.split(",") if item.strip()]
