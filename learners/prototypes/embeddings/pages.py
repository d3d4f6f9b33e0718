"""The embeddings of a version's instances. They are stored, so that a lesson or a training embeds only new texts."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.derived import derived
from ...support.stored import Stored, expect, expect_array, reused
from .embedder import Embedder, Texts

PAGE_IDS = 64
FORMAT_1_COSINE = 0.45
"""A version of format 1 has no sample of gibberish, and takes this as the least cosine with an instance."""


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


def mean_nothing(embedder: Embedder, pages: Sequence[EmbeddingPage], embeddings: Floats) -> Flags:
    """Return which cases have no text that is nearer to a text of an instance than to the model's sample of gibberish.

    A fixed cosine would not do, since each model has a scale of its own: those of E5 start at 0.7.
    """
    size = len(embedder.sample)
    texts = _units(embeddings, size)
    closest = np.max([(texts @ _units(page.singles, size).T).max(axis=1) for page in pages], axis=0)
    least = FORMAT_1_COSINE if embedder.noise is None else (texts @ _units(embedder.noise, size).T).max(axis=1)
    far: Flags = (closest <= least).reshape(len(embeddings), -1).all(axis=1)
    return far


def _units(embeddings: Floats, size: int) -> Floats:
    """Return each text column's part of each embedding, as a float32 unit vector or zeros."""
    parts = embeddings.astype(np.float32, copy=False).reshape(-1, size)
    return parts if len(parts) == len(embeddings) else parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-6)
