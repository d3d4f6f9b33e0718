"""The names of a prototype's strongest terms. The vocabulary holds hashes, so they come from the class's instances."""

from collections.abc import Iterator

import numpy as np

from ...encoding.cases import Cases
from ...encoding.features import Feature
from ...support.arrays import Floats
from .terms import TermReader
from .vocabulary import Vocabulary

SPARE = 8
"""So many terms are named for each one that is wanted, since many are pairs that a short list leaves out."""


def strongest(
    reader: TermReader, vocabulary: Vocabulary, weights: Floats, members: Cases, top: int | None
) -> list[tuple[Feature, float]]:
    """Return the `top` words, phrases and values with positive `weights` that the `members` of a class have."""
    named = dict(_table_terms(reader, vocabulary, weights, members))
    for text, cells in zip(reader.texts, members.texts, strict=True):
        for start, stop in reader.bounds(members):
            texts = text.split(cells[start:stop])
            spans = text.spans(texts)
            terms, places = np.unique(vocabulary.numbers(spans.keys), return_index=True)
            best = np.argsort(-weights[terms], kind="stable")[: np.count_nonzero(weights[terms] > 0)]
            if top is not None:
                best = best[: SPARE * top]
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
    reader: TermReader, vocabulary: Vocabulary, weights: Floats, members: Cases
) -> Iterator[tuple[Feature, float]]:
    features = reader.features
    tokens = np.unique(members.tokens.indices).tolist()
    named: dict[int, tuple[Feature, ...]] = {
        int(reader.token_keys[token]): (features.feature(features.first_token + token),) for token in tokens
    }
    if reader.columns:
        named.update(reader.columns.names(members))
    own = weights[vocabulary.numbers(np.array(list(named), np.uint64))].tolist()
    for parts, weight in zip(named.values(), own, strict=True):
        if weight > 0:
            first, *partners = map(features.shown, parts)
            yield first._replace(value=" and ".join([first.value, *(each.phrase() for each in partners)])), weight
