"""Running an embedding model on ONNX Runtime, without PyTorch."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ...support.arrays import Floats
from ...support.errors import require
from ...support.threads import parallel_map
from .encoder import prompt_for, repository, unloadable

ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx", "model.onnx")
"""In order of preference. Eight-bit weights classify as well as full ones, and several times as fast."""
USUAL_TOKENS = 256
TEXTS_A_TASK = 32
_SETTINGS = ["*.json"]
_POOLINGS = ("cls", "mean")


def find_onnx(name: str) -> tuple[Path, str] | None:
    """Return the folder of a model and the ONNX file in it, downloaded if need be; None if it has none that kb runs."""
    for file in ONNX_FILES:
        folder = _folder(name, None, file)
        if (folder / file).is_file():
            return (folder, file) if _pooling(folder) in _POOLINGS and (folder / "tokenizer.json").is_file() else None
    return None


class OnnxEncoder:
    """A transformer from an ONNX file, with its tokeniser and its pooling.

    Each text is run alone, on the calling thread. Eight-bit models scale their activations for a whole batch, so a
    text's embedding would otherwise depend on its neighbours; and a fork inherits none of a thread pool's threads.
    """

    least_agreement = 0.95  # Processors round eight-bit products differently.

    def __init__(self, name: str, revision: str | None, onnx_file: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or the runtime reports to its makers as it starts.
        runtime, tokenizers = require("onnxruntime", "onnx"), require("tokenizers", "onnx")
        folder = _folder(name, revision, onnx_file)
        self.revision = None if Path(name).is_dir() else folder.name
        self.onnx_file: str | None = onnx_file
        self.pooling, self.most_tokens = _pooling(folder), _most_tokens(folder)
        declared = _settings(folder, "config_sentence_transformers.json")
        self.prompt = prompt_for(name, declared.get("prompts", {}), declared.get("default_prompt_name"))
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        try:
            with (folder / onnx_file).open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
            cut = {"max_length": self.most_tokens, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
            tokenising = _settings(folder, "tokenizer.json") | {"padding": None, "truncation": cut}
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(tokenising))
            # From tokenizers 1.0 on, only a compiled tokenizer encodes. sentence-transformers needs an older release.
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            self._session = runtime.InferenceSession(folder / onnx_file, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise unloadable(name, error) from error
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def encode(self, texts: list[str], prompt: str | None) -> Floats:
        def some(start: int) -> list[Floats]:
            return [self._pooled((prompt or "") + text) for text in texts[start : start + TEXTS_A_TASK]]

        tasks = parallel_map(some, range(0, len(texts), TEXTS_A_TASK))
        vectors = np.array([vector for task in tasks for vector in task], np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _pooled(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output: Floats = self._session.run(self._outputs, {name: given[name] for name in self._inputs})[0][0]
        if output.ndim == 1:  # The file does its own pooling.
            return output
        pooled: Floats = output[0] if self.pooling == "cls" else output.mean(axis=0)
        return pooled


def _folder(name: str, revision: str | None, onnx_file: str) -> Path:
    """Return the folder with a model's settings, and with `onnx_file` if it has that."""
    if Path(name).is_dir():
        return Path(name)
    if revision:
        # A recorded commit that is in the cache needs no network, nor the hub's client, which is slow to import.
        cache = Path(require("huggingface_hub.constants", "onnx").HF_HUB_CACHE)
        snapshot = cache / f"models--{repository(name).replace('/', '--')}" / "snapshots" / revision
        if (snapshot / onnx_file).is_file() and (snapshot / "tokenizer.json").is_file():
            return snapshot
    hub = require("huggingface_hub", "onnx")
    try:
        with require("huggingface_hub.utils", "onnx").disable_progress_bars():
            return Path(
                hub.snapshot_download(repository(name), revision=revision, allow_patterns=[*_SETTINGS, onnx_file])
            )
    except Exception as error:
        raise unloadable(name, error) from error


def _settings(folder: Path, file: str) -> Any:
    return json.loads((folder / file).read_bytes()) if (folder / file).is_file() else {}


def _pooling(folder: Path) -> str:
    """Return how a model makes one vector of its tokens' vectors; "" if it has layers that the ONNX file lacks."""
    layers = {module["type"].rpartition(".")[2] for module in _settings(folder, "modules.json")}
    if layers - {"Transformer", "Pooling", "Normalize"}:
        return ""
    settings = _settings(folder, "1_Pooling/config.json")
    modes = [key.split("_")[2] for key, is_on in settings.items() if key.startswith("pooling_mode_") and is_on]
    return str(settings.get("pooling_mode") or "+".join(modes) or "mean")


def _most_tokens(folder: Path) -> int:
    declared = _settings(folder, "sentence_bert_config.json").get("max_seq_length")
    return int(declared or min(_settings(folder, "tokenizer_config.json").get("model_max_length", 512), USUAL_TOKENS))
