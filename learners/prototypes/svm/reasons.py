"""Explaining `svm-pro`: what each word and column adds to a case's score, and which terms a prototype weighs most."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np

from ...conditions import Condition
from ...contract import Explanation
from ...encoding.cases import Cases
from ...encoding.features import Feature
from ...explaining.additive import (
    ColumnEffect,
    Contribution,
    additive_explanation,
    column_contributions,
    reasons_for,
    shown_contributions,
)
from ...instances import Instance
from ...phrasing import Line
from ...support.arrays import Floats, Ints, Words
from ...support.derived import derived
from ...support.errors import shortened
from .column_terms import ColumnTerms
from .ngrams import JoinedTexts, run_boundaries
from .prototypes import SvmPrototype
from .text_terms import TextTerms
from .vectorizer import Vectorizer, Vectors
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


class Word(NamedTuple):
    """A word or a phrase of a case, or a token in one of its sets, with what it adds to the score."""

    column: str
    word: str
    contribution: float
    is_common: bool = False


class Products:
    """For each term of some cases, its value times its weight in the prototype that is explained for that case.

    `shifts` has what is added to the scores of some classes. It counts with the bias.
    """

    def __init__(
        self, vectors: Vectors, prototypes: Sequence[SvmPrototype], shifts: Mapping[str, float], bias: int
    ) -> None:
        rows = np.arange(len(vectors)).repeat(np.diff(vectors.starts))
        cells = rows << 32 | vectors.indices
        order = cells.argsort()
        terms, values = vectors.indices[order], vectors.values[order]
        self._cells = np.append(cells[order], len(vectors) << 32)
        self.amounts = np.zeros(len(self._cells))
        """In order of case and term. The last is 0, and stands for any term that a case lacks."""
        self.scores = []
        for prototype, (start, stop) in zip(prototypes, pairwise(vectors.starts.tolist()), strict=True):
            amounts = self.amounts[start:stop]
            amounts[:] = prototype.at(terms[start:stop]) * values[start:stop]
            amounts[terms[start:stop] == bias] += shifts.get(prototype.label, 0.0)
            self.scores.append(float(amounts.sum()))

    def places(self, rows: Ints | int, terms: Ints) -> Ints:
        """Return where the terms of these cases are in `amounts`."""
        wanted = rows << 32 | terms.astype(np.int64)
        places = self._cells.searchsorted(wanted)
        return np.where(self._cells[places] == wanted, places, len(self._cells) - 1)


class ScoreBreakdown:
    """Divides the score of each of some cases among its words and columns."""

    def __init__(self, vectorizer: Vectorizer, vocabulary: Vocabulary, cases: Cases, products: Products) -> None:
        self.vectorizer, self.vocabulary, self.cases, self.products = vectorizer, vocabulary, cases, products

    def reasons(self) -> list[list[str]]:
        """Return the `reasons` that each case's explanation has."""
        return [reasons_for(self._contributions(row)) for row in range(len(self.cases))]

    def explanation(self, summary: str, nearest: list[tuple[Instance, float]]) -> Explanation:
        """Return the first case's explanation. It ends with the `nearest` instances and their similarities."""
        base, score = float(self._amounts(0, np.array([BIAS], np.uint64))[0]), self.products.scores[0]
        words, contributions = self._strongest_words[0], self._contributions(0)
        if self.vectorizer.texts or self.cases.features.sets:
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

    def _contributions(self, row: int) -> list[Contribution]:
        """Return what a case's strongest words, its columns and its embedding add."""
        contributions = list(map(self._word_contribution, self._strongest_words[row]))
        if self.vectorizer.columns:
            case = self.cases.take(np.array([row]))
            contributions += column_contributions(case, self._column_effects(self.vectorizer.columns, case, row))
        if len(self.vectorizer.dimension_keys):
            amount = float(self._amounts(row, self.vectorizer.dimension_keys).sum())
            contributions.append(Contribution(MEANING, amount, Line("its meaning, by the embedding")))
        return contributions

    def _amounts(self, rows: Ints | int, keys: Words) -> Floats:
        return self.products.amounts[self.products.places(rows, self.vocabulary.numbers(keys))]

    def _word_contribution(self, word: Word) -> Contribution:
        conditions = [Condition(word.column, "has", part) for part in word.word.split()]
        line = Line(f"{word.column} has {word.word}", conditions)
        name = word.word if self._has_one_column else f"{word.column}: {word.word}"
        return Contribution(name, word.contribution, line)

    @derived
    def _has_one_column(self) -> bool:
        features = self.cases.features
        return len({*map(features.source, features.nominal + features.numeric + features.sets + features.texts)}) == 1

    def _column_effects(self, columns: ColumnTerms, case: Cases, row: int) -> Iterator[ColumnEffect]:
        """Yield the effect of each term of the nominal and numeric columns, and of their pairs."""
        features = case.features
        for column in features.nominal + features.numeric:  # A column is listed even where its value has no term.
            yield ColumnEffect((features.source(column),), 0.0)
        amounts = self._amounts(row, columns.single_keys)
        for term in amounts.nonzero()[0].tolist():
            yield ColumnEffect((features.source(columns.single_terms[term].column),), amounts.item(term))
        pairs = dict(columns.pair_names(case))
        amounts = self._amounts(row, np.array(list(pairs), np.uint64))
        for members, amount in zip(pairs.values(), amounts.tolist(), strict=True):
            yield ColumnEffect(tuple(features.source(member.column) for member in members), amount)

    @derived
    def _strongest_words(self) -> list[list[Word]]:
        """For each case, the few words that weigh most."""
        found: list[list[Word]] = [[] for _ in range(len(self.cases))]
        for row, word in chain(self._tokens(), *map(self._words, self.vectorizer.texts, self.cases.texts)):
            found[row].append(word)
        return list(map(_strongest, found))

    def _tokens(self) -> Iterator[tuple[int, Word]]:
        features, rows, tokens = self.cases.features, self.cases.tokens.owners(), self.cases.tokens.indices
        amounts = self._amounts(rows, self.vectorizer.token_keys[tokens])
        for row, token, amount in zip(rows.tolist(), tokens.tolist(), amounts.tolist(), strict=True):
            feature = features.feature(features.first_token + token)
            yield row, Word(feature.column, feature.value, amount)

    def _words(self, text: TextTerms, cells: list[str]) -> Iterator[tuple[int, Word]]:
        """Yield the words and pairs of words of a text column, each after the number of its case.

        A term is credited to the words that would have it on their own, or failing those, to the pairs that would.
        """
        whole = text.split(cells)
        spans, word_count = text.spans(whole), len(whole.written.starts)
        span_rows = np.concatenate(list(map(whole.written.rows, np.split(spans.starts, [word_count]))))
        named = zip(span_rows.tolist(), whole.spelled(spans.starts, spans.stops), strict=True)
        distinct = {(row, phrase): span for span, (row, phrase) in enumerate(named) if phrase}
        if not distinct:
            return
        chosen = np.array(list(distinct.values()))
        owners, keys = text.keys(JoinedTexts([phrase for _, phrase in distinct]))
        terms = self.vocabulary.numbers(keys).astype(np.int64)
        merged = np.sort(terms if owners is None else owners << 32 | terms)
        phrases, terms = np.divmod(merged[run_boundaries(merged)[:-1]], 1 << 32)
        places, is_pair = self.products.places(span_rows[chosen][phrases], terms), (chosen >= word_count)[phrases]
        is_in_a_word = np.zeros(len(self.products.amounts), bool)
        is_in_a_word[places[~is_pair]] = True
        credited = ~(is_pair & is_in_a_word[places])
        phrases, places = phrases[credited], places[credited]
        amounts = np.bincount(phrases, self.products.amounts[places] / np.bincount(places)[places], len(chosen))
        instances = int(self.cases.features.class_counts.sum())
        frequencies = self.vocabulary.frequencies(self.vocabulary.numbers(spans.keys[chosen]), instances)
        common = set(compress(distinct, (frequencies > COMMON_WORD_FREQUENCY).tolist()))
        for (row, phrase), amount in zip(distinct, amounts.tolist(), strict=True):
            yield row, Word(text.name, phrase, amount, all((row, word) in common for word in phrase.split()))


def _strongest(words: list[Word]) -> list[Word]:
    """Return the few words that weigh most, for the class or against it. A word that is also a token counts once."""
    merged: dict[tuple[str, str], Word] = {}
    for word in words:
        token = merged.get((word.column, word.word))
        total = word._replace(contribution=token.contribution + word.contribution) if token else word
        merged[word.column, word.word] = total
    ranked = sorted(merged.values(), key=lambda word: -abs(word.contribution))
    strongest = abs(ranked[0].contribution) if ranked else 0.0
    shown = []
    for word in ranked:
        share = MIN_SHARE_IF_COMMON if word.is_common else MIN_SHARE
        if abs(word.contribution) > max(share * strongest, MIN_CONTRIBUTION):
            shown.append(word)
            if len(shown) == MAX_WORDS_SHOWN:
                break
    return shown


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
