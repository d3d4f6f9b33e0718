"""Hashed phrases, against the regular expression that a phrase in plain text is looked for with."""

import random

import pytest

from kbstore.learners.corrections.phrase_hashes import HashedPhrase, PhraseSet
from kbstore.learners.tables.phrases import Phrase

WORDS = [
    "elm",
    "Elm",
    "elms",
    "terrace",
    "14",
    "1",
    "4",
    "114",
    "a1",
    "café",
    "CAFÉ",
    "東京",
    "京",
    "कर",
    "करें",
    "c#",
    "c",
]
GAPS = [" ", " ", ", ", "-", ".  "]


def test_many_phrases_are_found_where_each_would_be_alone(monkeypatch):
    monkeypatch.setattr("kbstore.learners.corrections.phrase_hashes.TEXTS_AT_ONCE", 70)
    chance = random.Random(0)
    texts = ["".join(chance.choice(WORDS) + chance.choice(GAPS) for _ in range(n % 9)) for n in range(300)]
    plain = [word for word in WORDS if word != "c#"]
    phrases = ["c#", *(" ".join(chance.choices(plain, k=1 + n % 3)) for n in range(120))]
    phrases = [phrase for phrase in phrases if "c" not in phrase.split()]  # The expression finds "c" in "c#".
    expected = {
        (position, HashedPhrase.of(phrase))
        for phrase, pattern in zip(phrases, map(Phrase, phrases), strict=True)
        for position, text in enumerate(texts)
        if pattern.found_in(text)
    }
    assert len(expected) > 500
    assert PhraseSet(map(HashedPhrase.of, phrases)).found_in(texts) == expected


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("0170 1234567", "call 0170-123 45 67.", True),
        ("1234567", "call 01234567", False),
        ("ann@example.org", "ann@example.org.uk", False),
        ("ann@example.org", "Write to ann@example.org.", True),
        ("@ann", "ann", False),
        ("no table", "notable", False),
        ("elm", "", False),
    ],
)
def test_a_phrase_matches_only_as_a_whole(phrase, text, found):
    assert bool(PhraseSet([HashedPhrase.of(phrase)]).found_in([text])) == found
