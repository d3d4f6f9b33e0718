"""What the two ways of running an embedding model have in common."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from ...support.arrays import Floats
from ...support.errors import KBError

_E5 = re.compile(r"(?<![a-z\d])e5(?![a-z\d])(?!.*instruct)", re.IGNORECASE)


class Encoder(Protocol):
    """An embedding model in memory."""

    revision: str | None
    """Its commit on the hub; None for a folder."""
    onnx_file: str | None
    """The file that ONNX Runtime runs, within the model's folder; None for sentence-transformers."""
    digest: str
    most_tokens: int
    prompt: str
    """What the model expects in front of a text that is to be classified."""
    least_agreement: float
    """The least cosine between its embeddings of one text on two machines."""

    def encode(self, texts: list[str], prompt: str | None) -> Floats:
        """Return a float32 unit vector for each text. With no `prompt`, the library's default applies."""


def prompt_for(name: str, prompts: Mapping[str, str], default: str | None) -> str:
    """Return a model's prompt for classification, from those that it declares. The E5 models declare none."""
    for key in ("classification", "Classification", default, "query"):
        if key and prompts.get(key):
            return prompts[key]
    return "query: " if _E5.search(Path(name).name) else ""


def unloadable(name: str, error: Exception) -> KBError:
    reason = str(error).strip().partition("\n")[0]
    return KBError(f"The embedding model {name} cannot be loaded. Give a hub name or a folder. {reason}")


def repository(name: str) -> str:
    """Return a model's full name on the hub."""
    return name if "/" in name else f"sentence-transformers/{name}"
