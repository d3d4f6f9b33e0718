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

Patterns = list[tuple[str, re.Pattern[str]]]
"""Named patterns, in order. In the file, `<name>` stands for an entry of `classes`."""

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
    """The parts of a verb that may stand apart from it, such as `up` and `an`."""
    abbreviations: frozenset[str]
    """Words that are fillers with a full stop after them: `order no. 7`."""
    auxiliaries: frozenset[str]
    """Those that may stand between a negation and the subject of a question."""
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
    moods: Patterns
    """For `outline.py`, as are the next two. The group `verb` is a word that might also be a noun."""
    roles: Patterns
    """Each is the role that the first name of a match has for the group `word`."""
    cases: Patterns
    """The value in question is `@`."""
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

    def expanded(text: str) -> str:
        def any_of(name: re.Match[str]) -> str:
            listed = "|".join(map(expanded, _items(data["classes"][name[1]])))
            return f"(?:{listed})" if language == "ja" else rf"(?:\b(?:{listed.replace(' ', '[*]? ')})\b[*]?)"

        return re.sub(r"(?<!\?P)<(\w+)>", any_of, text)

    def patterns(name: str) -> Patterns:
        return [(key, re.compile(expanded(text))) for entry in data[name] for key, text in entry.items()]

    return Grammar(
        senses,
        frozenset(phrase[:end] for phrase in senses for end in range(1, len(phrase))),
        "" if language == "ja" else " ",
        frozenset(_items(data.get("articles", ""))),
        frozenset(_items(data.get("particles", ""))),
        frozenset(_items(data.get("abbreviations", ""))),
        frozenset(_items(data.get("auxiliaries", ""))),
        _items(data.get("negative_prefixes", "")),
        pattern("superlative", "(?:{})$"),
        pattern("participle"),
        re.compile("|".join(data["question"])),
        pattern("request"),
        pattern("noun", "(?:{})$"),
        pattern("no_number", r"\b(?:{})\b"),
        patterns("moods"),
        patterns("roles"),
        patterns("cases"),
        data["time"],
    )


def _items(listed: str) -> list[str]:
    return [item.strip() for item in listed.split(",") if item.strip()]
