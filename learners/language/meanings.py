"""What the words of a sentence mean, in names that the three languages share.

A meaning is a name from the grammar files, such as `not` or `less`; or else a concept of the lexicon; or else a lemma.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from .analysis import SentenceTerm, Value
from .grammar import FILLER, Sense, grammar, union_of
from .interface_yaml import Entry
from .lexicon import Lexicon
from .morphology import Token, is_known, token, tokens

_JAPANESE_FUNCTION_WORDS = ("particle", "auxiliary", "interjection")
"""The parts of speech that are fillers in Japanese, unless the grammar file lists the word."""
_NOT_FEATURES = frozenset({"show", "do", "now", "to", "from", "origin", "destination", "roughly", "number", "details"})
"""Meanings that are not given to the learners as features."""
_MIN_PART_LENGTH, _MAX_COMPOUND_LENGTH = 4, 40
_NO_LEXICON = Lexicon(Entry(None))


def terms_of(forms: Sequence[Token], values: Sequence[Value], language: str, lexicon: Lexicon) -> list[SentenceTerm]:
    """The words and values of a sentence, in order. The lexicon must have been applied to `forms`."""
    terms: list[SentenceTerm] = []
    edges = [0, *(value.position for value in values), len(forms)]
    for (start, end), value in zip(pairwise(edges), [*values, None], strict=True):
        follows_number = bool(terms and terms[-1].value and "number" in terms[-1].value.readings)
        terms += _word_terms(forms, start, end, language, lexicon, follows_number=follows_number)
        if value:
            terms.append(SentenceTerm((), value=value))
    return terms


def join_english_particle(pieces: list[list[Token]], lexicon: Lexicon) -> None:
    """Rejoin a phrasal verb of the lexicon that a value splits: `sign Ann up` becomes `sign up Ann`.

    `pieces` are the runs of words between the values. They are changed in place.
    """
    for piece, following in pairwise(pieces):
        if not following or following[0].surface not in grammar("en").particles:
            continue
        for position, verb in enumerate(piece):
            if len(list(lexicon.apply([verb, following[0]], "en"))) == 1:
                piece[position] = Token(verb.surface, "verb", f"{verb.deep} {following.pop(0).deep}")
                return


def join_german_particle(pieces: list[list[Token]], lexicon: Lexicon) -> None:
    """Rejoin a separable verb with the prefix that ends its sentence: `lege … an` becomes `anlegen`."""
    rules, ending = grammar("de"), pieces[-1]
    last = len(ending) - (2 if ending and ending[-1].surface in ("bitte", "danke") else 1)
    if last < 0 or (particle := ending[last].surface) not in rules.particles:
        return
    verbs = [
        (piece, position, particle + stem)
        for piece in pieces
        for position, word in enumerate(piece)
        if word.category in ("verb", "word", "noun")
        for stem in (word.deep, word.surface + "n", word.surface + "en")
        if stem.endswith("n")
    ]
    listed = [verb for verb in verbs if verb[2] in lexicon.words["de"] or verb[2] in rules.senses]
    for piece, position, infinitive in listed or (verb for verb in verbs if is_known(verb[2], "de")):
        piece[position] = Token(piece[position].surface, "verb", infinitive)
        del ending[last]
        return


def _word_terms(
    forms: Sequence[Token], start: int, end: int, language: str, lexicon: Lexicon, *, follows_number: bool = False
) -> Iterator[SentenceTerm]:
    """The terms of `forms[start:end]`, taking the longest phrase of the grammar file at each position."""
    rules, first = grammar(language), start
    while start < end:
        term, phrase = _word_term(forms[start], start, language, lexicon), forms[start].surface
        before = "0" if follows_number else ""
        if start > first:
            before = forms[start - 1].surface
        if forms[start].deep not in lexicon.concepts and rules.noun.search(f"{before} {phrase}"):
            term = SentenceTerm((frozenset([forms[start].deep]),), term.tokens, is_known=False)
        for last in range(start + 1, end):
            if phrase not in rules.phrase_starts:
                break
            stem, phrase = phrase + rules.space, phrase + rules.space + forms[last].surface
            if senses := rules.senses.get(phrase) or rules.senses.get(stem + forms[last].deep):
                term = SentenceTerm(senses, range(start, last + 1), feature_meanings=senses[0] - _NOT_FEATURES)
        yield term
        start = term.tokens.stop


def _word_term(form: Token, position: int, language: str, lexicon: Lexicon) -> SentenceTerm:
    """The term for one word: its senses from the lexicon and the grammar file, or else its lemma."""
    concepts = form.deep.split() if lexicon.concepts.issuperset(form.deep.split()) else []
    own_lemma = form.deep if language == "ja" else token(form.surface, language).deep
    lemma = own_lemma if concepts else form.deep
    listed = (
        _grammar_senses(form.surface, lemma, language) if lemma == own_lemma else ()
    )  # Not a verb with its particle.
    if concepts and listed and form.surface not in lexicon.words[language] and language != "ja":
        # Only its lemma is in the lexicon. `Does` is not the term `done`, and `cheapest` is not `cheaper`.
        concepts = [] if any(not sense or "superlative" in sense for sense in listed) else concepts
    grammatical = listed or grammar(language).senses.get(lemma, ())
    if not grammatical and language == "ja" and form.category in _JAPANESE_FUNCTION_WORDS:
        grammatical = (FILLER,)
    if not grammatical and not concepts and (opposite := _negated_sense(form.surface, language, lexicon)):
        grammatical = (opposite,)

    senses = _with_concepts(concepts, grammatical) if concepts else grammatical
    features = grammatical[0] - _NOT_FEATURES if grammatical else FILLER
    if not senses:
        features = _sense_from_parts(form.surface, language, lexicon)
        senses = (frozenset([lemma]), features) if features else (frozenset([lemma]),)
    if not listed and _is_superlative(form.surface, lemma, language):
        features |= {"superlative"}
        senses = tuple(each | {"superlative"} for each in senses)
    return SentenceTerm(
        senses, range(position, position + 1), is_known=bool(concepts or grammatical), feature_meanings=features
    )


def _grammar_senses(word: str, lemma: str, language: str) -> tuple[Sense, ...]:
    senses = grammar(language).senses
    return senses.get(f"{word}/{lemma}") or senses.get(word, ())


def _with_concepts(concepts: list[str], grammatical: tuple[Sense, ...]) -> tuple[Sense, ...]:
    """The senses of a word that is in the lexicon: that of its concepts, and then its `grammatical` ones.

    The lexicon may turn a filler into a content word, which then is no longer a filler. But if it only translates an
    English word of the grammar file, the word keeps all its other senses.
    """
    concept_sense = union_of(map(_concept_sense, concepts))
    translates = all(name.replace("_", " ") in grammar("en").senses for name in concepts)
    return (
        concept_sense,
        *(each for each in grammatical if each != concept_sense and (translates or each - _NOT_FEATURES)),
    )


@lru_cache(4096)
def _concept_sense(name: str) -> Sense:
    """A concept means what its English name does, so a lexicon's `below` is `less`, and its `unpaid` is `not pay`."""
    return _combined_sense(tokens(name.split("_"), "en"), "en", _NO_LEXICON)


def _negated_sense(word: str, language: str, lexicon: Lexicon) -> Sense | None:
    """The sense of a word with a negative prefix: `unpaid` is `not` and whatever `paid` means. Otherwise None."""
    for prefix in filter(word.startswith, grammar(language).negative_prefixes):
        rest = word.removeprefix(prefix)
        is_word = len(rest) > 1 if language == "ja" else len(rest) > 3 and is_known(rest, language)
        if is_word:
            return _combined_sense(list(lexicon.apply(tokens([rest], language), language)), language, lexicon) | {"not"}
    return None


def _sense_from_parts(word: str, language: str, lexicon: Lexicon) -> Sense:
    """The sense of `costing` from its stem, or of `Gesamtumsatz` from its two words. Otherwise it is empty."""

    def is_listed(part: str) -> bool:
        return part in lexicon.words[language] or any(grammar(language).senses.get(part, ()))

    def meaning(part: str) -> Sense:
        return _combined_sense(list(lexicon.apply([token(part, language)], language)), language, lexicon)

    if language == "en" and (ending := re.search(r"(?<=\w{3})(ing|ed|s)$", word)):
        stem = word[: ending.start()]
        stems = [each for each in (stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem)) if each != word]
        known = [*filter(is_listed, stems), *(each for each in stems if is_known(each, "en"))]
        return meaning(known[0]) if known else FILLER
    for cut in (
        range(_MIN_PART_LENGTH, len(word[:_MAX_COMPOUND_LENGTH]) - _MIN_PART_LENGTH + 1) if language == "de" else ()
    ):
        start, head = word[:cut], word[cut:]
        for modifier in (start, start.removesuffix("s"), start.removesuffix("n"), start + "en"):
            parts = modifier, head
            if any(map(is_listed, parts)) and all(is_listed(part) or is_known(part, "de") for part in parts):
                return meaning(modifier) | meaning(head) if meaning(modifier) and meaning(head) else FILLER
    return FILLER


def _combined_sense(forms: list[Token], language: str, lexicon: Lexicon) -> Sense:
    return union_of(term.senses[0] for term in _word_terms(forms, 0, len(forms), language, lexicon))


def _is_superlative(word: str, lemma: str, language: str) -> bool:
    """This is told from the ending, since the lemma has no degree: `cheapest` and `cheaper` are both `cheap`."""
    return bool(grammar(language).superlative.search(word)) and not re.search("ste?n?$", lemma)
