"""Dividing the score that `svm-pro` gives a case among the case's words and columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...contract import Explanation, Statement
from ...encoding.cases import Cases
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
from .grams import Texts
from .keys import BIAS
from .terms import TermReader
from .text_terms import TextTerms
from .vocabulary import Vocabulary

MOST_WORDS = 6
LEAST_SHARE, LEAST_COMMON_SHARE = 0.1, 0.6
"""To be shown, a word needs this share of the strongest one's contribution; a common word needs the second."""
LEAST_CONTRIBUTION = 0.01
COMMON = 0.15
"""A word is common if this share of the instances have it."""
LONGEST_QUOTE = 200
OTHER_WORDS, MEANING = "(other words)", "(meaning)"


@dataclass(frozen=True)
class Word:
    """A word or a phrase of a case, or a token in one of its sets, with what it adds to the score."""

    column: str
    word: str
    contribution: float
    is_common: bool = False


class Reasons:
    """Divides the score of one case among its parts. `products` has, for each term, its value times its weight."""

    def __init__(self, reader: TermReader, vocabulary: Vocabulary, case: Cases, products: Floats) -> None:
        self.reader, self.vocabulary, self.case, self.products = reader, vocabulary, case, products

    def explanation(self, summary: str, nearest: list[tuple[Instance, float]]) -> Explanation:
        """Return the explanation, which ends with the `nearest` instances of the class and their similarities."""
        base, score = self._sum([BIAS]), float(self.products.sum())
        words = list(self._tokens())
        for text, cells in zip(self.reader.texts, self.case.texts, strict=True):
            words += self._words(text, cells)
        words = _strongest(words)
        contributions = [self._word_contribution(word) for word in words]
        contributions += column_contributions(self.case, self._column_effects())
        if len(self.reader.dimension_keys):
            amount = self._sum(self.reader.dimension_keys)
            contributions.append(Contribution(MEANING, amount, Line("its meaning, by the embedding")))
        if self.reader.texts or self.case.features.sets:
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
                name = shortened(str(instance), LONGEST_QUOTE) if quoted else f"example #{instance.id}"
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
        statements = [Statement(word.column, "has", part) for part in word.word.split()]
        line = Line(f"{word.column} has {word.word}", statements)
        name = word.word if len(columns) == 1 else f"{word.column}: {word.word}"
        return Contribution(name, word.contribution, line)

    def _column_effects(self) -> Iterator[ColumnEffect]:
        """Yield the effect of each term of the nominal and numeric columns, and of their pairs."""
        if self.reader.columns is None:
            return
        features = self.case.features
        for column in features.nominal:  # A column is listed even where its value has no term.
            yield ColumnEffect((features.source(column),), 0.0)
        keys, members_of_terms = zip(*self.reader.columns.names(self.case), strict=True)
        products = self.products[self.vocabulary.numbers(np.array(keys, np.uint64))].tolist()
        for members, product in zip(members_of_terms, products, strict=True):
            yield ColumnEffect(tuple(features.source(member.column) for member in members), product)

    def _tokens(self) -> Iterator[Word]:
        features = self.case.features
        for token in self.case.tokens.indices.tolist():
            feature = features.feature(features.first_token + token)
            yield Word(feature.column, feature.value, self._sum([self.reader.token_keys[token]]))

    def _words(self, text: TextTerms, cells: list[str]) -> Iterator[Word]:
        """Yield the words and pairs of words of a text column.

        A term is credited to the words that would have it on their own, or failing those, to the pairs that would.
        """
        whole = text.split(cells)
        spans = text.spans(whole)
        spelled = {unit: place for place, unit in enumerate(whole.spelled(spans.starts, spans.stops)) if unit}
        units, places = list(spelled), np.array(list(spelled.values()), int)
        if not units:
            return
        owners, keys = text.keys(Texts(units))
        terms = self.vocabulary.numbers(keys).astype(np.int64)
        rows, terms = np.divmod(np.unique(terms if owners is None else owners << 32 | terms), 1 << 32)
        is_pair = places >= len(whole.written.starts)
        credited = ~(is_pair[rows] & np.isin(terms, terms[~is_pair[rows]]))
        rows, terms = rows[credited], terms[credited]
        amounts = np.bincount(rows, self.products[terms] / np.bincount(terms)[terms], len(units))
        instances = int(self.case.features.class_counts.sum())
        are_common = self.vocabulary.shares(self.vocabulary.numbers(spans.keys[places]), instances) > COMMON
        common = {unit for unit, is_common in zip(units, are_common.tolist(), strict=True) if is_common}
        for unit, amount in zip(units, amounts.tolist(), strict=True):
            yield Word(text.name, unit, amount, common.issuperset(unit.split()))


def _strongest(words: list[Word]) -> list[Word]:
    """Return the few words that weigh most, for the class or against it. A word that is also a token counts once."""
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for word in words:
        totals[word.column, word.word] += word.contribution
    merged = {(word.column, word.word): replace(word, contribution=totals[word.column, word.word]) for word in words}
    ranked = sorted(merged.values(), key=lambda word: -abs(word.contribution))
    strongest = abs(ranked[0].contribution) if ranked else 0.0
    shown = []
    for word in ranked:
        share = LEAST_COMMON_SHARE if word.is_common else LEAST_SHARE
        if abs(word.contribution) > max(share * strongest, LEAST_CONTRIBUTION):
            shown.append(word)
    return shown[:MOST_WORDS]
