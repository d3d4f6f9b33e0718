"""Sentence embeddings from sentence-transformers: which model made them, and those of the training instances."""

import hashlib
import logging
import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...encoding.cases import Cases
from ...support.arrays import Floats, Ints
from ...support.derived import derived
from ...support.errors import KBError, NotFoundError, counted, require
from ...support.stored import Stored

PAGE_IDS = 64
STEP = 1024
_PROBE = "Turn the 2nd light off, Grüße, 電気を消して!"
_loaded: dict[str, tuple[Any, threading.Lock]] = {}
"""The models of this process, by digest. Versions share them. A tokeniser cannot serve two threads at once."""
log = logging.getLogger("kbstore.progress")


class Embedder(Stored):
    """Names one embedding model exactly: by its commit on the hub, a digest of its weights, and a sample of its work.

    The sample tells apart models that have the same weights but another tokeniser or pooling.
    """

    def __init__(self, name: str) -> None:
        folder = Path(name).expanduser()
        self.name = str(folder.resolve()) if folder.is_dir() else name
        model = _load(self.name, None)
        self.revision = None if folder.is_dir() else _commit(name)
        self.digest, self.sample = _digest(model), _encode(model, [_PROBE])[0]
        _loaded[self._key] = model, threading.Lock()

    def __str__(self) -> str:
        return f"{self.name}{f' at {self.revision}' if self.revision else ''} (weights sha256:{self.digest[:16]})"

    @property
    def dimensions(self) -> int:
        return len(self.sample)

    def embed(self, cases: Cases) -> Floats:
        """A unit vector for each case's text columns together; zeros where they are empty."""
        texts = [
            " ".join(filter(None, cells)).encode(errors="replace").decode() for cells in zip(*cases.texts, strict=True)
        ]
        distinct = sorted(set(texts) - {""}, key=lambda text: (len(text), text))
        vectors = np.zeros((len(distinct) + 1, self.dimensions), np.float16)
        model, lock = self._model()
        for start in range(0, len(distinct), STEP):
            if len(distinct) > STEP and start % (4 * STEP) == 0:
                log.info("Embedding %s: %d%%", counted(len(distinct), "text"), 100 * start // len(distinct))
            with lock:
                vectors[:-1][start : start + STEP] = _encode(model, distinct[start : start + STEP])
        places = {text: place for place, text in enumerate(distinct)}
        return vectors[[places.get(text, -1) for text in texts]]

    @property
    def _key(self) -> str:
        return self.digest + hashlib.sha256(self.sample.tobytes()).hexdigest()

    def _model(self) -> tuple[Any, threading.Lock]:
        if self._key not in _loaded:
            moved = os.environ.get("KB_SEMANTIC")
            model = _load(moved, None) if moved else _load(self.name, self.revision)
            if _digest(model) != self.digest or _encode(model, [_PROBE])[0] @ self.sample < 0.999:
                raise KBError(
                    f"This version was trained with the embedding model {self}, but {moved or self.name} now holds "
                    "another. Set KB_SEMANTIC to a folder with the right one, or train again."
                )
            _loaded[self._key] = model, threading.Lock()
        return _loaded[self._key]


class EmbeddingPage(Stored):
    """The embeddings of a run of instances, kept so that teaching embeds only what is new."""

    def __init__(self, ids: Ints, vectors: Floats) -> None:
        self.ids, self.vectors = ids, vectors

    @derived
    def singles(self) -> Floats:
        return self.vectors.astype(np.float32)


def embedded(embedder: Embedder, cases: Cases, ids: Ints, reuse: Iterable[EmbeddingPage]) -> tuple[EmbeddingPage, ...]:
    """Pages for the instances `ids`, whose cases are given. What `reuse` holds is not embedded again."""
    old = {int(page.ids[0]) // PAGE_IDS: page for page in reuse}
    known = {
        each: vector for page in old.values() for each, vector in zip(page.ids.tolist(), page.vectors, strict=True)
    }
    if len(new := np.flatnonzero(~np.isin(ids, list(known)))):
        known.update(zip(ids[new].tolist(), embedder.embed(cases.take(new)), strict=True))
    ordered, pages = np.sort(ids), []
    for run in np.split(ordered, np.flatnonzero(np.diff(ordered // PAGE_IDS)) + 1):
        page = old.get(int(run[0]) // PAGE_IDS)
        same = page is not None and np.array_equal(page.ids, run)
        pages.append(page if page and same else EmbeddingPage(run, np.stack([known[each] for each in run.tolist()])))
    return tuple(pages)


def look_up(pages: Sequence[EmbeddingPage], ids: Ints) -> Floats:
    """The embeddings of some instances."""
    places = np.concatenate([page.ids for page in pages]).searchsorted(ids)
    return np.concatenate([page.vectors for page in pages])[places]


def closest(pages: Sequence[EmbeddingPage], vectors: Floats) -> Floats:
    """For each vector, its greatest cosine with an instance."""
    best, wide = np.full(len(vectors), -1, np.float32), vectors.astype(np.float32)
    for page in pages:
        np.maximum(best, (wide @ page.singles.T).max(axis=1), out=best)
    return best


def _load(name: str, revision: str | None) -> Any:
    library, transformers = require("sentence_transformers", "semantic"), require("transformers", "semantic")
    if not Path(name).is_dir() and (Path(name).is_absolute() or name.startswith((".", "~"))):
        raise NotFoundError(f"There is no embedding model at {name}. If a trained one has moved, set KB_SEMANTIC.")
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        # A recorded commit that is in the cache needs no network.
        cached = revision is not None and _commit(name, revision) is not None
        return library.SentenceTransformer(name, revision=revision, local_files_only=cached, trust_remote_code=False)
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise KBError(f"The embedding model {name} cannot be loaded. Give a hub name or a folder. {reason}") from error
    finally:
        if bars:
            transformers.logging.enable_progress_bar()


def _commit(name: str, revision: str | None = None) -> str | None:
    """The commit that the hub's cache holds for a model."""
    repository = name if "/" in name else f"sentence-transformers/{name}"
    path = require("huggingface_hub", "semantic").try_to_load_from_cache(repository, "modules.json", revision=revision)
    return Path(path).parent.name if isinstance(path, str) else None


def _digest(model: Any) -> str:
    """BERT's pooler is left out: embeddings do not use it, and it is random where the files lack it."""
    tensors = (tensor for name, tensor in model.named_parameters() if ".pooler." not in name)
    digests = sorted(hashlib.sha256(tensor.detach().cpu().float().contiguous().numpy()).digest() for tensor in tensors)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _encode(model: Any, texts: list[str]) -> Floats:
    return np.asarray(
        model.encode(texts, batch_size=64, normalize_embeddings=True, show_progress_bar=False), np.float32
    )


def _renew_locks() -> None:
    _loaded.update({key: (model, threading.Lock()) for key, (model, _) in _loaded.items()})


os.register_at_fork(after_in_child=_renew_locks)
