"""The embedding model of a version: which one it is, finding it again, and embedding cases with it."""

import hashlib
import logging
import os
import random
import re
import string
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ...encoding.cases import Cases
from ...support.arrays import Floats
from ...support.derived import derived
from ...support.errors import KBError, NotFoundError, counted, require_installed
from ...support.stored import Stored, expect, expect_array
from .encoder import Encoder
from .onnx_encoder import OnnxEncoder, find_onnx
from .torch_encoder import TorchEncoder

STEP = 1024
BYTES_A_TOKEN = 3
"""Few texts have fewer, in any script."""
NOISE_TEXTS = 32
_PROBE = "Turn the 2nd light off, Grüße, 電気を消して!"
_loaded: dict[str, Encoder] = {}
"""The models of this process, by `Embedder._key`. Versions share them."""
log = logging.getLogger("kbstore.progress")

Texts = tuple[str, ...]
"""The text cells of one case."""


def texts_of(cases: Cases) -> list[Texts]:
    return list(zip(*cases.texts, strict=True))


class Embedder(Stored):
    """Names one embedding model exactly: by its commit on the hub, a digest of its weights, and a sample of its work.

    The sample tells apart models that have the same weights but another tokeniser or pooling.
    """

    def __init__(self, name: str) -> None:
        folder = Path(name).expanduser()
        self.name = str(folder.resolve()) if folder.is_dir() else name
        encoder = _best_encoder(self.name)
        self.revision, self.onnx_file, self.digest = encoder.revision, encoder.onnx_file, encoder.digest
        self.prompt: str | None = encoder.prompt
        self.piece_bytes: int | None = encoder.most_tokens * BYTES_A_TOKEN
        """A longer text is embedded in pieces. If this is None, it is cut short."""
        self.joins_columns = False
        self.sample = encoder.encode([_PROBE], self.prompt)[0]
        self.noise: Floats | None = encoder.encode(_gibberish(), self.prompt).astype(np.float16)
        """The embeddings of some gibberish, to tell other gibberish by."""
        _loaded[self._key] = encoder

    def __str__(self) -> str:
        place = self.name + (f" at {self.revision}" if self.revision else "")
        return f"{place} ({self.onnx_file or 'weights'} sha256:{self.digest[:16]})"

    def dimensions(self, columns: int) -> int:
        """Return the size of the embedding of a case with so many text columns."""
        return len(self.sample) * (1 if self.joins_columns else columns)

    def embed(self, cases: Sequence[Texts]) -> Floats:
        """Return a float16 unit vector for each case, with a part for each column; zeros where the cells are empty."""
        if self.joins_columns:
            cases = [(" ".join(filter(None, cells)),) for cells in cases]
        distinct = sorted({text for cells in cases for text in cells if text}, key=lambda text: (len(text), text))
        vectors = np.zeros((len(distinct) + 1, len(self.sample)), np.float32)
        encoder = self._encoder()
        for start in range(0, len(distinct), STEP):
            if len(distinct) > STEP and start % (4 * STEP) == 0:
                log.info("Embedding %s: %d%%", counted(len(distinct), "text"), 100 * start // len(distinct))
            vectors[:-1][start : start + STEP] = self._whole_texts(encoder, distinct[start : start + STEP])
        places = {text: place for place, text in enumerate(distinct)}
        parts = np.array([[places.get(text, -1) for text in cells] for cells in cases])
        filled = np.count_nonzero(parts >= 0, axis=1, keepdims=True).clip(1).astype(np.float32)
        embeddings: Floats = (vectors[parts].reshape(len(cases), -1) / np.sqrt(filled)).astype(np.float16)
        return embeddings

    def is_available(self) -> bool:
        """Return whether this very model can be loaded."""
        try:
            self._encoder()
        except KBError:
            return False
        return True

    def validate(self) -> None:
        expect(isinstance(self.name, str) and isinstance(self.digest, str), "an embedding model's name and digest")
        expect(self.piece_bytes is None or self.piece_bytes > 0, "pieces of some length")
        expect_array(self.sample, np.float32, (None,), "the sample embedding")
        if self.noise is not None:
            expect_array(self.noise, np.float16, (None, len(self.sample)), "the embeddings of gibberish")

    def _whole_texts(self, encoder: Encoder, texts: list[str]) -> Floats:
        """Return the mean of the embeddings of each text's pieces, weighted by their lengths, as a unit vector."""
        split = [_pieces(text, self.piece_bytes) for text in texts]
        pieces = [piece for each in split for piece in each]
        vectors = encoder.encode(pieces, self.prompt)
        if len(pieces) == len(texts):
            return vectors
        lengths = np.array([[len(piece)] for piece in pieces], np.float32)
        ends = np.cumsum([len(each) for each in split])
        sums = np.add.reduceat(vectors * lengths, np.concatenate(([0], ends[:-1])))
        means: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        is_whole = np.diff(ends, prepend=0) == 1  # These keep their bits, so that a batch answers as one case does.
        means[is_whole] = vectors[ends[is_whole] - 1]
        return means

    @derived
    def _key(self) -> str:
        return self.digest + hashlib.sha256(self.sample.tobytes()).hexdigest()

    def _encoder(self) -> Encoder:
        if self._key not in _loaded:
            found = next(filter(self._matches, self._candidates()), None)
            if found is None:
                raise KBError(
                    f"This version was trained with the embedding model {self}, but {self.name} now holds another. "
                    "Set KB_SEMANTIC to a folder with the right one, or train again."
                )
            _loaded[self._key] = found
        return _loaded[self._key]

    def _candidates(self) -> Iterator[Encoder]:
        """Yield the models that `KB_SEMANTIC` lists, and then the one under this model's own name."""
        for place in filter(None, os.environ.get("KB_SEMANTIC", "").split(os.pathsep)):
            try:
                yield _encoder_at(place, None, self.onnx_file)
            except KBError as error:
                log.debug("%s, from KB_SEMANTIC, does not serve %s: %s", place, self.name, error)
        yield _encoder_at(self.name, self.revision, self.onnx_file)

    def _matches(self, encoder: Encoder) -> bool:
        if encoder.digest != self.digest:
            return False
        return bool(encoder.encode([_PROBE], self.prompt)[0] @ self.sample >= encoder.least_agreement)


def require_a_runtime() -> None:
    """Raise `KBError`, without importing anything, unless some extra that runs embedding models is installed."""
    if not find_spec("sentence_transformers"):
        require_installed("onnx", "onnxruntime", "tokenizers")


def _best_encoder(name: str) -> Encoder:
    """Load a model on ONNX Runtime where that is installed and the model has a file for it; otherwise on PyTorch."""
    _check_folder(name)
    require_a_runtime()
    if find_spec("onnxruntime") and find_spec("tokenizers") and (found := find_onnx(name)):
        return OnnxEncoder(name, found[0].name, found[1])
    return TorchEncoder(name, None)


def _encoder_at(name: str, revision: str | None, onnx_file: str | None) -> Encoder:
    _check_folder(name)
    return OnnxEncoder(name, revision, onnx_file) if onnx_file else TorchEncoder(name, revision)


def _check_folder(name: str) -> None:
    if not Path(name).is_dir() and (Path(name).is_absolute() or name.startswith((".", "~"))):
        raise NotFoundError(f"There is no embedding model at {name}. If a trained one has moved, set KB_SEMANTIC.")


def _pieces(text: str, most_bytes: int | None) -> list[str]:
    """Cut a text into pieces of about `most_bytes` at most, between words where it has any."""
    encoded = text.encode(errors="replace")  # A tokeniser refuses half of a surrogate pair.
    text = encoded.decode()
    if most_bytes is None or len(encoded) <= most_bytes:
        return [text]
    most = max(most_bytes * len(text) // len(encoded), 1)
    return re.findall(rf"\S.{{0,{most}}}(?:\s|$)|\S.{{0,{most}}}", text, re.DOTALL) or [text]


def _gibberish() -> list[str]:
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 7)))

    return [" ".join(word() for _ in range(1 + number % 4)) for number in range(NOISE_TEXTS)]
