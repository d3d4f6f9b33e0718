"""What the words of a sentence mean, in terms that the three languages share.

A meaning is one that the closed word classes name, such as `not` or `less`; or a concept of the lexicon; or a lemma.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from .analysis import SentenceTerm, Value
from .document import Entry
from .grammar import FILLER, Sense, grammar
from .lexicon import Lexicon
from .morphology import Token, is_known, token, tokens

_GRAMMATICAL = ("particle", "auxiliary", "interjection")
"""Japanese parts of speech."""
_NO_FEATURES = frozenset({"show", "do", "now", "to", "from", "origin", "destination", "roughly", "number", "details"})
_SHORTEST_PART, _LONGEST_COMPOUND = 4, 40
_NO_LEXICON = Lexicon(Entry(None))


def terms_of(forms: Sequence[Token], values: Sequence[Value], language: str, lexicon: Lexicon) -> list[SentenceTerm]:
    """The words and values of a sentence, in order. `forms` have been through the lexicon."""
    terms: list[SentenceTerm] = []
    edges = [0, *(value.place for value in values), len(forms)]
    for (start, end), value in zip(pairwise(edges), [*values, None], strict=True):
        follows_number = bool(terms and terms[-1].value and "number" in terms[-1].value.readings)
        terms += _words(forms, start, end, language, lexicon, follows_number=follows_number)
        if value:
            terms.append(SentenceTerm((), value=value))
    return terms


def join_english_particle(pieces: list[list[Token]], lexicon: Lexicon) -> None:
    """Join a verb of the lexicon that a value divides: `sign Ann up` is `sign up Ann`."""
    for piece, following in pairwise(pieces):
        if not following or following[0].surface not in grammar("en").particles:
            continue
        for place, verb in enumerate(piece):
            if len(list(lexicon.apply([verb, following[0]], "en"))) == 1:
                piece[place] = Token(verb.surface, "verb", f"{verb.deep} {following.pop(0).deep}")
                return


def join_german_particle(pieces: list[list[Token]], lexicon: Lexicon) -> None:
    """Give a German verb back the prefix that ends its sentence: `lege … an` is `anlegen`."""
    rules, ending = grammar("de"), pieces[-1]
    last = len(ending) - (2 if ending and ending[-1].surface in ("bitte", "danke") else 1)
    if last < 0 or (particle := ending[last].surface) not in rules.particles:
        return
    verbs = [
        (piece, place, particle + stem)
        for piece in pieces
        for place, word in enumerate(piece)
        if word.category in ("verb", "word", "noun")
        for stem in (word.deep, word.surface + "n", word.surface + "en")
        if stem.endswith("n")
    ]
    listed = [verb for verb in verbs if verb[2] in lexicon.words["de"] or verb[2] in rules.senses]
    for piece, place, infinitive in listed or (verb for verb in verbs if is_known(verb[2], "de")):
        piece[place] = Token(piece[place].surface, "verb", infinitive)
        del ending[last]
        return


def _words(
    forms: Sequence[Token], start: int, end: int, language: str, lexicon: Lexicon, *, follows_number: bool = False
) -> Iterator[SentenceTerm]:
    rules, first = grammar(language), start
    while start < end:
        term, phrase = _word(forms[start], start, language, lexicon), forms[start].surface
        before = forms[start - 1].surface if start > first else "0" if follows_number else ""
        if forms[start].deep not in lexicon.concepts and rules.noun.search(f"{before} {phrase}"):
            term = SentenceTerm((frozenset([forms[start].deep]),), term.tokens, is_known=False)
        for last in range(start + 1, end):
            if phrase not in rules.phrase_starts:
                break
            stem, phrase = phrase + rules.space, phrase + rules.space + forms[last].surface
            if senses := rules.senses.get(phrase) or rules.senses.get(stem + forms[last].deep):
                term = SentenceTerm(senses, range(start, last + 1), closed=senses[0] - _NO_FEATURES)
        yield term
        start = term.tokens.stop


def _word(form: Token, place: int, language: str, lexicon: Lexicon) -> SentenceTerm:
    concepts = form.deep.split() if lexicon.concepts.issuperset(form.deep.split()) else []
    own_lemma = form.deep if language == "ja" else token(form.surface, language).deep
    lemma = own_lemma if concepts else form.deep
    listed = _listed(form.surface, lemma, language) if lemma == own_lemma else ()  # Not a verb with its particle.
    if concepts and listed and form.surface not in lexicon.words[language] and language != "ja":
        # Only its lemma is in the lexicon. `Does` is not the term `done`, and `cheapest` is not `cheaper`.
        concepts = [] if any(not sense or "superlative" in sense for sense in listed) else concepts
    closed = listed or grammar(language).senses.get(lemma, ())
    if not closed and language == "ja" and form.category in _GRAMMATICAL:
        closed = (FILLER,)
    if not closed and not concepts and (opposite := _negated(form.surface, language, lexicon)):
        closed = (opposite,)

    senses = _with_concepts(concepts, closed) if concepts else closed
    features = closed[0] - _NO_FEATURES if closed else FILLER
    if not senses:
        features = _by_parts(form.surface, language, lexicon)
        senses = (frozenset([lemma]), features) if features else (frozenset([lemma]),)
    if not listed and _is_superlative(form.surface, lemma, language):
        features |= {"superlative"}
        senses = tuple(each | {"superlative"} for each in senses)
    return SentenceTerm(senses, range(place, place + 1), is_known=bool(concepts or closed), closed=features)


def _listed(word: str, lemma: str, language: str) -> tuple[Sense, ...]:
    senses = grammar(language).senses
    return senses.get(f"{word}/{lemma}") or senses.get(word, ())


def _with_concepts(concepts: list[str], closed: tuple[Sense, ...]) -> tuple[Sense, ...]:
    """A lexicon may make a content word of a filler. Where it only translates, the word keeps all its other uses."""
    meant = FILLER.union(*map(_concept, concepts))
    translates = all(name.replace("_", " ") in grammar("en").senses for name in concepts)
    return (meant, *(each for each in closed if each != meant and (translates or each - _NO_FEATURES)))


@lru_cache(4096)
def _concept(name: str) -> Sense:
    """A concept means what its English name does, so a lexicon's `below` is `less`, and its `unpaid` is `not pay`."""
    return _meaning(tokens(name.split("_"), "en"), "en", _NO_LEXICON)


def _negated(word: str, language: str, lexicon: Lexicon) -> Sense | None:
    """`unpaid` is `not` and what `paid` means."""
    for prefix in filter(word.startswith, grammar(language).negative_prefixes):
        rest = word.removeprefix(prefix)
        if len(rest) > 1 if language == "ja" else len(rest) > 3 and is_known(rest, language):
            return _meaning(list(lexicon.apply(tokens([rest], language), language)), language, lexicon) | {"not"}
    return None


def _by_parts(word: str, language: str, lexicon: Lexicon) -> Sense:
    """What `costing` means by its stem, and `Gesamtumsatz` by its two words. Otherwise nothing."""

    def is_listed(part: str) -> bool:
        return part in lexicon.words[language] or any(grammar(language).senses.get(part, ()))

    def meaning(part: str) -> Sense:
        return _meaning(list(lexicon.apply([token(part, language)], language)), language, lexicon)

    if language == "en" and (ending := re.search(r"(?<=\w{3})(ing|ed|s)$", word)):
        stem = word[: ending.start()]
        stems = [each for each in (stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem)) if each != word]
        known = [*filter(is_listed, stems), *(each for each in stems if is_known(each, "en"))]
        return meaning(known[0]) if known else FILLER
    for cut in range(_SHORTEST_PART, len(word[:_LONGEST_COMPOUND]) - _SHORTEST_PART + 1) if language == "de" else ():
        start, head = word[:cut], word[cut:]
        for modifier in (start, start.removesuffix("s"), start.removesuffix("n"), start + "en"):
            parts = modifier, head
            if any(map(is_listed, parts)) and all(is_listed(part) or is_known(part, "de") for part in parts):
                return meaning(modifier) | meaning(head) if meaning(modifier) and meaning(head) else FILLER
    return FILLER


def _meaning(forms: list[Token], language: str, lexicon: Lexicon) -> Sense:
    return FILLER.union(*(term.senses[0] for term in _words(forms, 0, len(forms), language, lexicon)))


def _is_superlative(word: str, lemma: str, language: str) -> bool:
    """The lemmatiser drops the degree: `cheapest` and `cheaper` are both `cheap`."""
    return bool(grammar(language).superlative.search(word)) and not re.search("ste?n?$", lemma)
