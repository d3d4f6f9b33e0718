"""Running an embedding model with sentence-transformers, on PyTorch."""

import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...support.arrays import Floats
from ...support.errors import require
from ...support.forks import after_fork
from ...support.threads import thread_count
from .encoder import prompt_for, repository, unloadable


class _Turns:
    """Lets one thread at a time use PyTorch: a tokeniser cannot serve two, and the number of its threads is global."""

    def __init__(self) -> None:
        self.lock, self.lost_its_threads = threading.Lock(), False
        after_fork(self, _Turns._renew)

    @contextmanager
    def taken(self) -> Iterator[None]:
        torch = require("torch", "semantic")
        with self.lock:
            before = torch.get_num_threads()
            torch.set_num_threads(1 if self.lost_its_threads else min(before, thread_count()))
            try:
                yield
            finally:
                torch.set_num_threads(before)

    def _renew(self) -> None:
        """In a forked child, OpenMP would wait for ever for the threads that its parent started."""
        self.lock, self.lost_its_threads = threading.Lock(), "torch" in sys.modules


_turns = _Turns()


class TorchEncoder:
    """A model that sentence-transformers loads. One that needs its own code to run is refused."""

    onnx_file: str | None = None
    least_agreement = 0.999

    def __init__(self, name: str, revision: str | None) -> None:
        library = require("sentence_transformers", "semantic")
        with _turns.taken():
            self._model = model = _loaded(library, name, revision)
            self.digest = _digest(model)
        self.revision = None if Path(name).is_dir() else _commit(name, revision)
        self.most_tokens = int(min(model.max_seq_length or 512, 512))
        self.prompt = prompt_for(name, model.prompts, model.default_prompt_name)

    def encode(self, texts: list[str], prompt: str | None) -> Floats:
        with _turns.taken():
            vectors = self._model.encode(
                texts, prompt=prompt, batch_size=64, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, np.float32)


def _loaded(library: Any, name: str, revision: str | None) -> Any:
    logging = require("transformers", "semantic").logging
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        # A recorded commit that is in the cache needs no network.
        cached = revision is not None and _commit(name, revision) is not None
        return library.SentenceTransformer(name, revision=revision, local_files_only=cached, trust_remote_code=False)
    except Exception as error:
        raise unloadable(name, error) from error
    finally:
        if bars:
            logging.enable_progress_bar()


def _commit(name: str, revision: str | None) -> str | None:
    """Return the commit that the hub's cache holds for a model."""
    hub = require("huggingface_hub", "semantic")
    path = hub.try_to_load_from_cache(repository(name), "modules.json", revision=revision)
    return Path(path).parent.name if isinstance(path, str) else None


def _digest(model: Any) -> str:
    """BERT's pooler is left out: embeddings do not use it, and it is random where the files lack it."""
    tensors = (tensor for name, tensor in model.named_parameters() if ".pooler." not in name)
    digests = sorted(hashlib.sha256(tensor.detach().cpu().float().contiguous().numpy()).digest() for tensor in tensors)
    return hashlib.sha256(b"".join(digests)).hexdigest()
