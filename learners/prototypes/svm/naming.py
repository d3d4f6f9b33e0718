"""The names of a prototype's strongest terms. The vocabulary holds hashes, so they come from the class's instances."""

from collections.abc import Iterator

import numpy as np

from ...encoding.cases import Cases
from ...encoding.features import Feature
from ...support.arrays import Floats
from .terms import TermReader
from .vocabulary import Vocabulary


def strongest(
    reader: TermReader, vocabulary: Vocabulary, weights: Floats, members: Cases, top: int | None
) -> list[tuple[Feature, float]]:
    """Return the `top` words, phrases and values with positive `weights` that the `members` of a class have."""
    named = dict(_table_terms(reader, vocabulary, weights, members))
    for text, cells in zip(reader.texts, members.texts, strict=True):
        for start, stop in reader.bounds(members):
            texts = text.split(cells[start:stop])
            terms, places = np.unique(vocabulary.numbers(text.word_keys(texts)), return_index=True)
            best = np.argsort(-weights[terms], kind="stable")[: np.count_nonzero(weights[terms] > 0)]
            if top is not None:
                best = best[: 4 * top]  # Some are pairs with the start or the end of a text, which have no name.
            for word, weight in zip(texts.spelled(places[best].tolist()), weights[terms[best]].tolist(), strict=True):
                if word:
                    named[Feature(text.name, "has", word)] = weight
    return sorted(named.items(), key=lambda item: (-item[1], item[0]))[:top]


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
