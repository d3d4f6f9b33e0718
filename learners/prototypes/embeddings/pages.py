"""The embeddings of a version's instances. They are stored, so that a lesson or a training embeds only new texts."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.derived import derived
from ...support.stored import Stored, expect, expect_array, reused
from .embedder import Embedder, Texts

PAGE_IDS = 64
FORMAT_1_COSINE = 0.45
NOISE_DEVIATIONS = 3.0


class EmbeddingPage(Stored):
    """The embeddings of a run of instances."""

    def __init__(self, ids: Ints, vectors: Floats) -> None:
        self.ids, self.vectors = ids, vectors

    @derived
    def singles(self) -> Floats:
        return self.vectors.astype(np.float32)

    def validate(self) -> None:
        expect_array(self.ids, np.integer, (None,), "the ids of embeddings")
        expect_array(self.vectors, np.float16, (len(self.ids), None), "embeddings")
        expect(len(self.ids), "a page to have embeddings")


def embedded(
    embedder: Embedder, texts: list[Texts], ids: Ints, known: Mapping[Texts, Floats], reuse: Iterable[EmbeddingPage]
) -> tuple[EmbeddingPage, ...]:
    """Return pages for the rows `ids`. Only the `texts` that are not `known` are embedded.

    A page that equals one of `reuse` is that page.
    """
    if new := [each for each in dict.fromkeys(texts) if each not in known]:
        known = {**known, **dict(zip(new, embedder.embed(new), strict=True))}
    vectors = np.array([known[each] for each in texts])
    old, order = {int(page.ids[0]): page for page in reuse}, np.argsort(ids)
    runs = np.split(order, np.flatnonzero(np.diff(ids[order] // PAGE_IDS)) + 1)
    return tuple(reused(old.get(int(ids[run[0]])), EmbeddingPage(ids[run], vectors[run])) for run in runs)


def by_text(pages: Sequence[EmbeddingPage], texts: list[Texts], ids: Ints) -> dict[Texts, Floats]:
    """Return the embeddings that `embedded` made for these texts and ids, by text."""
    return dict(zip(texts, look_up(pages, ids), strict=True))


def look_up(pages: Sequence[EmbeddingPage], ids: Ints) -> Floats:
    """Return the embeddings of some instances."""
    places = np.concatenate([page.ids for page in pages]).searchsorted(ids)
    return np.concatenate([page.vectors for page in pages])[places]


class Nearness:
    """Tells texts that mean something like an instance from those that are as far from all as gibberish is."""

    def __init__(self, embedder: Embedder, pages: Sequence[EmbeddingPage]) -> None:
        self.pages, self.size = pages, len(embedder.sample)
        self.least = FORMAT_1_COSINE
        if embedder.noise is not None:  # Each model has a scale of its own: E5's cosines start at 0.7.
            by_chance = self._closest(embedder.noise)
            self.least = float(by_chance.mean() + NOISE_DEVIATIONS * by_chance.std())

    def is_far(self, embeddings: Floats) -> Flags:
        """Return which cases have no text that is near to a text of an instance."""
        closest = self._closest(embeddings.reshape(-1, self.size)).reshape(len(embeddings), -1)
        far: Flags = closest.max(axis=1) < self.least
        return far

    def _closest(self, vectors: Floats) -> Floats:
        best, units = np.full(len(vectors), -1, np.float32), self._units(vectors.astype(np.float32))
        for page in self.pages:
            np.maximum(best, (units @ self._units(page.singles).T).max(axis=1), out=best)
        return best

    def _units(self, vectors: Floats) -> Floats:
        """Return each column's part of each embedding, as a unit vector."""
        if vectors.shape[1] == self.size == self.pages[0].vectors.shape[1]:
            return vectors
        parts = vectors.reshape(-1, self.size)
        units: Floats = parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-6)
        return units
