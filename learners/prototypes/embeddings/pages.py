"""The embeddings of a version's instances. They are stored, so that a lesson or a training embeds only new texts."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.derived import derived
from ...support.stored import Stored, expect, expect_array, reused
from .embedder import Embedder, Texts

IDS_PER_PAGE = 64
DEFAULT_MIN_COSINE = 0.45
"""Where a version stores no sample of gibberish, a text needs this cosine with some instance to be answered."""


class EmbeddingPage(Stored):
    """The embeddings of the instances in one range of ids. Versions share the pages that did not change."""

    def __init__(self, ids: Ints, vectors: Floats) -> None:
        self.ids, self.vectors = ids, vectors

    @derived
    def as_float32(self) -> Floats:
        return self.vectors.astype(np.float32)

    def validate(self) -> None:
        expect_array(self.ids, np.integer, (None,), "the ids of embeddings")
        expect_array(self.vectors, np.float16, (len(self.ids), None), "embeddings")
        expect(len(self.ids), "a page to have embeddings")


def embed_into_pages(
    embedder: Embedder, texts: list[Texts], ids: Ints, known: Mapping[Texts, Floats], reuse: Iterable[EmbeddingPage]
) -> tuple[EmbeddingPage, ...]:
    """Return the pages for the instances that have these `texts` and `ids`.

    Only the texts that are not `known` are embedded. Where a new page equals one of `reuse`, that one is returned.
    """
    if new := [each for each in dict.fromkeys(texts) if each not in known]:
        known = {**known, **dict(zip(new, embedder.embed(new), strict=True))}
    vectors = np.array([known[each] for each in texts])
    old, order = {int(page.ids[0]): page for page in reuse}, np.argsort(ids)
    runs = np.split(order, np.flatnonzero(np.diff(ids[order] // IDS_PER_PAGE)) + 1)
    return tuple(reused(old.get(int(ids[run[0]])), EmbeddingPage(ids[run], vectors[run])) for run in runs)


def embeddings_by_text(pages: Sequence[EmbeddingPage], texts: list[Texts], ids: Ints) -> dict[Texts, Floats]:
    """Return the stored embeddings of the instances that have these texts and ids, by text."""
    return dict(zip(texts, look_up(pages, ids), strict=True))


def look_up(pages: Sequence[EmbeddingPage], ids: Ints) -> Floats:
    """Return the embeddings of some instances."""
    places = np.concatenate([page.ids for page in pages]).searchsorted(ids)
    return np.concatenate([page.vectors for page in pages])[places]


def resemble_gibberish(embedder: Embedder, pages: Sequence[EmbeddingPage], embeddings: Floats) -> Flags:
    """Return for each case whether all its texts are nearer to the sample of gibberish than to any instance.

    A fixed threshold would not do, since each model's cosines have a range of their own: those of E5 start at 0.7.
    """
    size = len(embedder.sample)
    texts = _unit_vectors(embeddings, size)
    closest = np.max([(texts @ _unit_vectors(page.as_float32, size).T).max(axis=1) for page in pages], axis=0)
    if embedder.noise is None:
        threshold = DEFAULT_MIN_COSINE
    else:
        threshold = (texts @ _unit_vectors(embedder.noise, size).T).max(axis=1)
    is_gibberish: Flags = (closest <= threshold).reshape(len(embeddings), -1).all(axis=1)
    return is_gibberish


def _unit_vectors(embeddings: Floats, size: int) -> Floats:
    """Return each text column's part of each embedding, as a float32 unit vector or zeros."""
    parts = embeddings.astype(np.float32, copy=False).reshape(-1, size)
    return parts if len(parts) == len(embeddings) else parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-6)
