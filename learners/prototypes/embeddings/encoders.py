"""The two ways to run an embedding model: on ONNX Runtime, and with sentence-transformers on PyTorch."""

import hashlib
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ...support.arrays import Floats
from ...support.errors import require
from ...support.forks import after_fork
from ...support.threads import parallel_map, thread_count
from .model_files import POOLINGS, ModelFiles, hub_name, loading_error

TEXTS_PER_TASK = 32


class Encoder(Protocol):
    """An embedding model in memory. Given no pooling, it takes the one that the model declares, or else the mean."""

    revision: str | None
    """The model's commit on the hub, or None for a folder."""
    onnx_file: str | None
    """The file that ONNX Runtime runs, within the model's folder, or None for sentence-transformers."""
    digest: str
    """The SHA-256 of the weights."""
    max_tokens: int
    needs_pooling: bool
    """False if the network itself returns one vector for a whole text."""
    min_cosine: float
    """The embeddings of one text on two machines agree at least this well."""

    def encode(self, texts: list[str], prefix: str | None) -> Floats:
        """Return a float32 unit vector for each text. If `prefix` is None, the library's default applies."""


class OnnxEncoder:
    """A transformer from an ONNX file, with its tokeniser and its pooling.

    Each text is run alone, on the calling thread. Eight-bit models scale their activations for a whole batch, so a
    text's embedding would otherwise depend on its neighbours; and a fork inherits none of a thread pool's threads.
    """

    min_cosine = 0.95  # Processors round eight-bit products differently.

    def __init__(self, name: str, revision: str | None, onnx_file: str, pooling: str | None) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or the runtime reports to its makers as it starts.
        runtime = require("onnxruntime", "onnx")
        tokenizers = require("tokenizers", "onnx")
        files = ModelFiles(name, revision, onnx_file)
        self.revision = files.revision
        self.onnx_file: str | None = onnx_file
        self.max_tokens = files.max_tokens()
        self._pooling = pooling or files.pooling()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        try:
            with (files.folder / onnx_file).open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
            truncation = {"max_length": self.max_tokens, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
            settings = files.read_json("tokenizer.json") | {"padding": None, "truncation": truncation}
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(settings))
            # From tokenizers 1.0 on, only a compiled tokenizer encodes. sentence-transformers needs an older release.
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            self._session = runtime.InferenceSession(files.folder / onnx_file, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise loading_error(name, error) from error
        output = self._session.get_outputs()[0]
        self.needs_pooling = len(output.shape) != 2
        self._input_names = [each.name for each in self._session.get_inputs()]
        self._output_names = [output.name]

    def encode(self, texts: list[str], prefix: str | None) -> Floats:
        def embed_from(start: int) -> list[Floats]:
            return [self._embed((prefix or "") + text) for text in texts[start : start + TEXTS_PER_TASK]]

        results = parallel_map(embed_from, range(0, len(texts), TEXTS_PER_TASK))
        vectors = np.array([vector for result in results for vector in result], np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _embed(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output: Floats = self._session.run(self._output_names, {name: inputs[name] for name in self._input_names})[0][0]
        if output.ndim == 1:  # The file does its own pooling.
            return output
        pooled: Floats = output[0] if self._pooling == "cls" else output.mean(axis=0)
        return pooled


class _TorchLock:
    """Lets one thread at a time use PyTorch: a tokeniser cannot serve two, and the number of its threads is global."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._forked_after_import = False
        after_fork(self, _TorchLock._reset)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock, and meanwhile limit PyTorch to the number of threads that kb may use."""
        torch = require("torch", "semantic")
        with self._lock:
            threads_before = torch.get_num_threads()
            # In a forked child, OpenMP would wait for ever for the threads that its parent started.
            torch.set_num_threads(1 if self._forked_after_import else min(threads_before, thread_count()))
            try:
                yield
            finally:
                torch.set_num_threads(threads_before)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._forked_after_import = "torch" in sys.modules


_torch_lock = _TorchLock()


class TorchEncoder:
    """A model that sentence-transformers loads. One that needs its own code to run is refused."""

    onnx_file: str | None = None
    min_cosine = 0.999

    def __init__(self, name: str, revision: str | None, pooling: str | None) -> None:
        library = require("sentence_transformers", "semantic")
        with _torch_lock.held():
            self._model = model = _load_sentence_transformer(library, name, revision)
            self.digest = _weights_digest(model)
        self.revision = None if Path(name).is_dir() else _cached_commit(name, revision)
        self.max_tokens = int(min(model.max_seq_length or 512, 512))
        self.needs_pooling = False
        for position, module in enumerate(list(model)):
            if type(module).__name__ != "Pooling":
                continue
            self.needs_pooling = True
            if pooling in POOLINGS:
                model[position] = type(module)(
                    module.pooling_output_dimension, pooling_mode=pooling, include_prompt=module.include_prompt
                )

    def encode(self, texts: list[str], prefix: str | None) -> Floats:
        with _torch_lock.held():
            vectors = self._model.encode(
                texts, prompt=prefix, batch_size=64, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, np.float32)


def _load_sentence_transformer(library: Any, name: str, revision: str | None) -> Any:
    logging = require("transformers", "semantic").logging
    had_progress_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        # A recorded commit that is in the cache needs no network.
        cached = revision is not None and _cached_commit(name, revision) is not None
        return library.SentenceTransformer(name, revision=revision, local_files_only=cached, trust_remote_code=False)
    except Exception as error:
        raise loading_error(name, error) from error
    finally:
        if had_progress_bars:
            logging.enable_progress_bar()


def _cached_commit(name: str, revision: str | None) -> str | None:
    """Return the commit that the hub's cache holds for a model, if any."""
    hub = require("huggingface_hub", "semantic")
    path = hub.try_to_load_from_cache(hub_name(name), "modules.json", revision=revision)
    return Path(path).parent.name if isinstance(path, str) else None


def _weights_digest(model: Any) -> str:
    """Hash the weights, except BERT's pooler: embeddings do not use it, and it is random where the files lack it."""
    tensors = (tensor for name, tensor in model.named_parameters() if ".pooler." not in name)
    digests = sorted(hashlib.sha256(tensor.detach().cpu().float().contiguous().numpy()).digest() for tensor in tensors)
    return hashlib.sha256(b"".join(digests)).hexdigest()
