"""The files of an embedding model: where they are, and what they say about how to run the model."""

import json
from pathlib import Path
from typing import Any

from ...support.errors import KBError, require

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""The two models that `train` recommends."""
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx", "model.onnx")
"""In order of preference. Eight-bit weights classify as well as full ones, and several times as fast."""
POOLINGS = ("mean", "cls")
"""The poolings that kb can do itself: the mean of the tokens' vectors, or the vector of the first token."""
DEFAULT_MAX_TOKENS = 256

_ENGLISH_MODEL_SOURCE = "sentence-transformers/all-MiniLM-L6-v2"
"""The model that `ENGLISH_MODEL` was exported from. It has mean pooling and no prefix, but the export lost the files
that say so."""
_E5_INSTRUCTION = 'Each input text should start with "query: "'
"""The E5 models declare their prefix only in this sentence of their model card."""


class ModelFiles:
    """A model's folder, which is either the user's own or a snapshot in the hub's cache.

    A model on the hub is downloaded if need be: its settings, its model card, and `onnx_file` if it has that.
    Raises `KBError` if that fails.
    """

    def __init__(self, name: str, revision: str | None = None, onnx_file: str | None = None) -> None:
        is_local = Path(name).is_dir()
        self.folder = Path(name) if is_local else _snapshot(name, revision, onnx_file)
        self.revision = None if is_local else self.folder.name

    def has(self, file: str) -> bool:
        return (self.folder / file).is_file()

    def read_json(self, file: str) -> Any:
        """Return the content of a file of settings, or an empty dict if the model lacks that file."""
        if not self.has(file):
            return {}
        try:
            return json.loads((self.folder / file).read_bytes())
        except ValueError as error:
            raise KBError(f"The embedding model's file {self.folder / file} is not valid JSON: {error}") from error

    def pooling(self) -> str | None:
        """Return how the model makes one vector from its tokens' vectors, or None if its files do not say.

        The model card is no evidence: the examples in an export's card may use mean pooling whatever the model needs.
        """
        settings = self.read_json(f"{self._module_folders().get('Pooling', '1_Pooling')}/config.json")
        if mode := settings.get("pooling_mode"):
            return mode if isinstance(mode, str) else "+".join(mode)
        flags = [key for key, is_on in settings.items() if key.startswith("pooling_mode_") and is_on]
        modes = [flag.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token") for flag in flags]
        if modes:
            return "+".join(modes)
        return "mean" if self._is_the_english_model() else None

    def prefix(self) -> str | None:
        """Return what the model expects before a text to classify: "" for nothing, or None if its files do not say."""
        settings = self.read_json("config_sentence_transformers.json")
        prompts = settings.get("prompts") or {}
        for name in ("classification", "Classification", settings.get("default_prompt_name"), "query"):
            if prompts.get(name):
                return str(prompts[name])
        card = (self.folder / "README.md").read_text("utf-8", "replace") if self.has("README.md") else ""
        if _E5_INSTRUCTION in card:
            return "query: "
        # Silence means "no prefix" only where a prefix would have been declared. A bare export has lost those files.
        has_original_card = bool(card) and self.has("modules.json")
        if self.has("config_sentence_transformers.json") or has_original_card or self._is_the_english_model():
            return ""
        return None

    def max_tokens(self) -> int:
        """Return how many tokens of a text the model reads."""
        if declared := self.read_json("sentence_bert_config.json").get("max_seq_length"):
            return int(declared)
        tokenizer_limit = self.read_json("tokenizer_config.json").get("model_max_length", DEFAULT_MAX_TOKENS)
        return int(min(tokenizer_limit, DEFAULT_MAX_TOKENS))

    def suits_onnx(self) -> bool:
        """Return whether kb can do all that the ONNX file leaves out, which is tokenising and pooling."""
        has_further_layers = self._module_folders().keys() - {"Transformer", "Pooling", "Normalize"}
        return self.has("tokenizer.json") and not has_further_layers and self.pooling() in (*POOLINGS, None)

    def _module_folders(self) -> dict[str, str]:
        """Return the folder of each sentence-transformers module, by the name of the module's class."""
        return {module["type"].rpartition(".")[2]: module.get("path", "") for module in self.read_json("modules.json")}

    def _is_the_english_model(self) -> bool:
        return bool(self.read_json("config.json").get("_name_or_path") == _ENGLISH_MODEL_SOURCE)


def find_onnx(name: str) -> tuple[ModelFiles, str] | None:
    """Return a model's files and the ONNX file among them, or None if it has none that kb can run."""
    for onnx_file in ONNX_FILES:
        files = ModelFiles(name, onnx_file=onnx_file)
        if files.has(onnx_file):
            return (files, onnx_file) if files.suits_onnx() else None
    return None


def hub_name(name: str) -> str:
    """Return a model's full name on the hub."""
    return name if "/" in name else f"sentence-transformers/{name}"


def loading_error(name: str, error: Exception) -> KBError:
    """Return the error to raise when a library fails to download or load a model."""
    reason = str(error).strip().partition("\n")[0]
    return KBError(f"The embedding model {name} cannot be loaded. Give a hub name or a folder. {reason}")


def _snapshot(name: str, revision: str | None, onnx_file: str | None) -> Path:
    if revision and onnx_file:
        # A recorded commit that is in the cache needs no network, nor the hub's client, which is slow to import.
        cache = Path(require("huggingface_hub.constants", "onnx").HF_HUB_CACHE)
        snapshot = cache / f"models--{hub_name(name).replace('/', '--')}" / "snapshots" / revision
        if (snapshot / onnx_file).is_file() and (snapshot / "tokenizer.json").is_file():
            return snapshot
    hub = require("huggingface_hub", "onnx")
    wanted = ["*.json", "README.md"]
    if onnx_file:
        wanted.append(onnx_file)
    try:
        with require("huggingface_hub.utils", "onnx").disable_progress_bars():
            return Path(hub.snapshot_download(hub_name(name), revision=revision, allow_patterns=wanted))
    except Exception as error:
        raise loading_error(name, error) from error
