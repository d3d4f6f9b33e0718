"""Explaining `svm-pro`: what each word and column adds to a case's score, and which terms a prototype weighs most."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...conditions import Condition
from ...contract import Explanation
from ...encoding.cases import Cases
from ...encoding.features import Feature
from ...explaining.additive import (
    ColumnEffect,
    Contribution,
    additive_explanation,
    column_contributions,
    shown_contributions,
)
from ...instances import Instance
from ...phrasing import Line
from ...support.arrays import Floats
from ...support.errors import shortened
from .ngrams import JoinedTexts
from .text_terms import TextTerms
from .vectorizer import Vectorizer
from .vocabulary import BIAS, Vocabulary

MAX_WORDS_SHOWN = 6
MIN_SHARE, MIN_SHARE_IF_COMMON = 0.1, 0.6
"""To be shown, a word needs this share of the strongest one's contribution; a common word needs the second."""
MIN_CONTRIBUTION = 0.01
COMMON_WORD_FREQUENCY = 0.15
"""A word is common if this share of the instances have it."""
MAX_QUOTE_LENGTH = 200
OTHER_WORDS, MEANING = "(other words)", "(meaning)"

CANDIDATES_PER_TERM = 8
"""This many terms are named for each one that is wanted, since many are word pairs that a short list leaves out."""


@dataclass(frozen=True)
class Word:
    """A word or a phrase of a case, or a token in one of its sets, with what it adds to the score."""

    column: str
    word: str
    contribution: float
    is_common: bool = False


class ScoreBreakdown:
    """Divides the score of one case among its parts. `products` has, for each term, its value times its weight."""

    def __init__(self, vectorizer: Vectorizer, vocabulary: Vocabulary, case: Cases, products: Floats) -> None:
        self.vectorizer, self.vocabulary, self.case, self.products = vectorizer, vocabulary, case, products

    def explanation(self, summary: str, nearest: list[tuple[Instance, float]]) -> Explanation:
        """Return the explanation, which ends with the `nearest` instances of the class and their similarities."""
        base, score = self._sum([BIAS]), float(self.products.sum())
        words = list(self._tokens())
        for text, cells in zip(self.vectorizer.texts, self.case.texts, strict=True):
            words += self._words(text, cells)
        words = _strongest_words(words)
        contributions = [self._word_contribution(word) for word in words]
        contributions += column_contributions(self.case, self._column_effects())
        if len(self.vectorizer.dimension_keys):
            amount = self._sum(self.vectorizer.dimension_keys)
            contributions.append(Contribution(MEANING, amount, Line("its meaning, by the embedding")))
        if self.vectorizer.texts or self.case.features.sets:
            rest = score - base - sum(each.amount for each in contributions)
            contributions.append(Contribution(OTHER_WORDS, rest, line=None))
        reason = additive_explanation(summary, base=base, contributions=contributions, score=score)
        shown = shown_contributions(contributions)
        facts = reason.facts | {
            "features": {line.text: round(amount, 4) for line, amount in shown if amount > 0},
            "words": [{"column": each.column, "word": each.word, "contribution": each.contribution} for each in words],
        }

        def with_examples(quoted: bool) -> Explanation:
            lines, examples = [], []
            for instance, similarity in nearest:
                name = shortened(str(instance), MAX_QUOTE_LENGTH) if quoted else f"example #{instance.id}"
                lines.append(f"like {name} (similarity {similarity:.2f})")
                about = instance.as_dict() if quoted else {"id": instance.id, "label": instance.label}
                examples.append(about | {"similarity": round(similarity, 4)})
            return replace(reason, lines=reason.lines + lines, facts=facts | {"examples": examples})

        return Explanation.citing(with_examples)

    def _sum(self, keys: ArrayLike) -> float:
        return float(self.products[self.vocabulary.numbers(np.asarray(keys, np.uint64))].sum())

    def _word_contribution(self, word: Word) -> Contribution:
        features = self.case.features
        columns = {*map(features.source, features.nominal + features.numeric + features.sets + features.texts)}
        conditions = [Condition(word.column, "has", part) for part in word.word.split()]
        line = Line(f"{word.column} has {word.word}", conditions)
        name = word.word if len(columns) == 1 else f"{word.column}: {word.word}"
        return Contribution(name, word.contribution, line)

    def _column_effects(self) -> Iterator[ColumnEffect]:
        """Yield the effect of each term of the nominal and numeric columns, and of their pairs."""
        if self.vectorizer.columns is None:
            return
        features = self.case.features
        for column in features.nominal:  # A column is listed even where its value has no term.
            yield ColumnEffect((features.source(column),), 0.0)
        keys, members_of_terms = zip(*self.vectorizer.columns.names(self.case), strict=True)
        products = self.products[self.vocabulary.numbers(np.array(keys, np.uint64))].tolist()
        for members, product in zip(members_of_terms, products, strict=True):
            yield ColumnEffect(tuple(features.source(member.column) for member in members), product)

    def _tokens(self) -> Iterator[Word]:
        features = self.case.features
        for token in self.case.tokens.indices.tolist():
            feature = features.feature(features.first_token + token)
            yield Word(feature.column, feature.value, self._sum([self.vectorizer.token_keys[token]]))

    def _words(self, text: TextTerms, cells: list[str]) -> Iterator[Word]:
        """Yield the words and pairs of words of a text column.

        A term is credited to the words that would have it on their own, or failing those, to the pairs that would.
        """
        whole = text.split(cells)
        spans = text.spans(whole)
        spelled = {phrase: place for place, phrase in enumerate(whole.spelled(spans.starts, spans.stops)) if phrase}
        phrases, places = list(spelled), np.array(list(spelled.values()), int)
        if not phrases:
            return
        owners, keys = text.keys(JoinedTexts(phrases))
        terms = self.vocabulary.numbers(keys).astype(np.int64)
        rows, terms = np.divmod(np.unique(terms if owners is None else owners << 32 | terms), 1 << 32)
        is_pair = places >= len(whole.written.starts)
        credited = ~(is_pair[rows] & np.isin(terms, terms[~is_pair[rows]]))
        rows, terms = rows[credited], terms[credited]
        amounts = np.bincount(rows, self.products[terms] / np.bincount(terms)[terms], len(phrases))
        instances = int(self.case.features.class_counts.sum())
        are_common = (
            self.vocabulary.frequencies(self.vocabulary.numbers(spans.keys[places]), instances) > COMMON_WORD_FREQUENCY
        )
        common = {phrase for phrase, is_common in zip(phrases, are_common.tolist(), strict=True) if is_common}
        for phrase, amount in zip(phrases, amounts.tolist(), strict=True):
            yield Word(text.name, phrase, amount, common.issuperset(phrase.split()))


def _strongest_words(words: list[Word]) -> list[Word]:
    """Return the few words that weigh most, for the class or against it. A word that is also a token counts once."""
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for word in words:
        totals[word.column, word.word] += word.contribution
    merged = {(word.column, word.word): replace(word, contribution=totals[word.column, word.word]) for word in words}
    ranked = sorted(merged.values(), key=lambda word: -abs(word.contribution))
    strongest = abs(ranked[0].contribution) if ranked else 0.0
    shown = []
    for word in ranked:
        share = MIN_SHARE_IF_COMMON if word.is_common else MIN_SHARE
        if abs(word.contribution) > max(share * strongest, MIN_CONTRIBUTION):
            shown.append(word)
    return shown[:MAX_WORDS_SHOWN]


def strongest_terms(
    vectorizer: Vectorizer, vocabulary: Vocabulary, weights: Floats, members: Cases, top: int | None
) -> list[tuple[Feature, float]]:
    """Return a class's `top` words, phrases and values with positive `weights`.

    The vocabulary holds only hashes, so the names come from the instances of the class, its `members`.
    """
    named = dict(_table_terms(vectorizer, vocabulary, weights, members))
    for text, cells in zip(vectorizer.texts, members.texts, strict=True):
        for start, stop in vectorizer.batch_bounds(members):
            texts = text.split(cells[start:stop])
            spans = text.spans(texts)
            terms, places = np.unique(vocabulary.numbers(spans.keys), return_index=True)
            best = np.argsort(-weights[terms], kind="stable")[: np.count_nonzero(weights[terms] > 0)]
            if top is not None:
                best = best[: CANDIDATES_PER_TERM * top]
            spelled = texts.spelled(spans.starts[places[best]], spans.stops[places[best]])
            for word, weight in zip(spelled, weights[terms[best]].tolist(), strict=True):
                if word:
                    named[Feature(text.name, "has", word)] = weight
    if top is not None:
        named = {feature: weight for feature, weight in named.items() if not _repeats_a_word(feature, named)}
    return sorted(named.items(), key=lambda item: (-item[1], item[0]))[:top]


def _repeats_a_word(feature: Feature, weights: dict[Feature, float]) -> bool:
    """Return whether a feature is a phrase that says no more than one of its words does."""
    words = feature.value.split() if feature.relation == "has" else []
    return len(words) > 1 and any(weights.get(feature._replace(value=word), 0) >= weights[feature] for word in words)


def _table_terms(
    vectorizer: Vectorizer, vocabulary: Vocabulary, weights: Floats, members: Cases
) -> Iterator[tuple[Feature, float]]:
    """Yield the tokens, values and pairs of the `members` that have a positive weight, with that weight."""
    features = vectorizer.features
    tokens = np.unique(members.tokens.indices).tolist()
    named: dict[int, tuple[Feature, ...]] = {
        int(vectorizer.token_keys[token]): (features.feature(features.first_token + token),) for token in tokens
    }
    if vectorizer.columns:
        named.update(vectorizer.columns.names(members))
    own = weights[vocabulary.numbers(np.array(list(named), np.uint64))].tolist()
    for parts, weight in zip(named.values(), own, strict=True):
        if weight > 0:
            first, *partners = map(features.shown, parts)
            yield first._replace(value=" and ".join([first.value, *(each.phrase() for each in partners)])), weight
