"""The embedding model of a version: choosing it, finding it again, and embedding cases with it."""

import hashlib
import logging
import os
import random
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np

from ...encoding.cases import Cases
from ...support.arrays import Floats
from ...support.derived import derived
from ...support.errors import KBError, NotFoundError, UsageError, counted, require_installed
from ...support.options import option
from ...support.stored import Stored, expect, expect_array
from ...tables.words import words
from .encoders import Encoder, OnnxEncoder, TorchEncoder
from .model_files import ENGLISH_MODEL, MULTILINGUAL_MODEL, ModelFiles, find_onnx

AUTO = "auto"
"""The value of a parameter that leaves the choice to the model's own files."""
BATCH_TEXTS = 1024
BYTES_PER_TOKEN = 3
"""A low estimate for any script, so that a piece seldom has more tokens than the model reads."""
NOISE_TEXTS = 32
_SAMPLE_TEXT = "Turn the 2nd light off, Grüße, 電気を消して!"
_loaded: dict[str, Encoder] = {}
"""The models that this process has loaded, by `Embedder._key`. Versions share them."""
log = logging.getLogger("kbstore.progress")

Texts = tuple[str, ...]
"""The text cells of one case."""

LANGUAGE_SAMPLE_TEXTS = 1000
MIN_ENGLISH_SHARE = 0.25
"""Texts are taken for English if this share of them have one of `_ENGLISH_WORDS`."""
_ENGLISH_WORDS = frozenset(
    {"and", "are", "can", "from", "have", "how", "it", "my", "not", "off", "please", "that", "the", "this", "what"}
    | {"when", "where", "which", "why", "with", "you", "your"}
)
"""Words that are common in English and rare in other languages."""


def texts_of(cases: Cases) -> list[Texts]:
    return list(zip(*cases.texts, strict=True))


class Embedder(Stored):
    """Identifies one embedding model by its commit on the hub, a digest of its weights and a sample embedding.

    The sample tells apart models that have the same weights but another tokeniser or pooling.
    """

    def __init__(self, name: str, *, pooling: str = AUTO, prefix: str = AUTO) -> None:
        """Load a model by its hub name or folder. `pooling` and `prefix` are the parameters of `svm-pro`.

        Raises `UsageError` if the model's files do not settle one that is `AUTO`.
        """
        folder = Path(name).expanduser()
        self.name = str(folder.resolve()) if folder.is_dir() else name
        _check_folder(self.name)
        require_a_runtime()
        # ONNX Runtime is preferred, where it is installed and the model has a file for it.
        onnx = find_onnx(self.name) if find_spec("onnxruntime") and find_spec("tokenizers") else None
        files = onnx[0] if onnx else ModelFiles(self.name)
        self.onnx_file: str | None = onnx[1] if onnx else None
        self.pooling = _setting("pooling", given=pooling, declared=files.pooling())
        """If None, no pooling is imposed on the model; see `Encoder`."""
        self.prefix = _setting("prefix", given=_as_prefix(prefix), declared=files.prefix())
        """What is put before each text. If None, the library's default applies."""
        encoder = self._load(self.name, files.revision if onnx else None)
        self._require_settings(encoder)
        self.revision = encoder.revision
        self.digest = encoder.digest
        self.piece_bytes: int | None = encoder.max_tokens * BYTES_PER_TOKEN
        """A longer text is embedded in pieces. If this is None, it is cut short."""
        self.joins_columns = False
        """Whether a case's text columns are embedded as one text."""
        self.sample = encoder.encode([_SAMPLE_TEXT], self.prefix)[0]
        self.noise: Floats | None = encoder.encode(_gibberish(), self.prefix).astype(np.float16)
        """The embeddings of some gibberish, by which other gibberish is recognised."""
        _loaded[self._key] = encoder

    def __str__(self) -> str:
        place = self.name + (f" at {self.revision}" if self.revision else "")
        text = f"{place} ({self.onnx_file or 'weights'} sha256:{self.digest[:16]})"
        if self.pooling:
            text += f", {self.pooling} pooling"
        if self.prefix:
            text += f", prefix {self.prefix!r}"
        return text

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
        for start in range(0, len(distinct), BATCH_TEXTS):
            if len(distinct) > BATCH_TEXTS and start % (4 * BATCH_TEXTS) == 0:
                log.info("Embedding %s: %d%%", counted(len(distinct), "text"), 100 * start // len(distinct))
            batch = distinct[start : start + BATCH_TEXTS]
            vectors[start : start + len(batch)] = self._embed_in_pieces(encoder, batch)
        row_of_text = {text: row for row, text in enumerate(distinct)}  # An empty cell gets the last row, of zeros.
        parts = np.array([[row_of_text.get(text, -1) for text in cells] for cells in cases])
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
        expect(all(isinstance(each, str | None) for each in (self.pooling, self.prefix)), "a pooling and a prefix")
        expect(self.piece_bytes is None or self.piece_bytes > 0, "pieces of some length")
        expect_array(self.sample, np.float32, (None,), "the sample embedding")
        if self.noise is not None:
            expect_array(self.noise, np.float16, (None, len(self.sample)), "the embeddings of gibberish")

    def _embed_in_pieces(self, encoder: Encoder, texts: list[str]) -> Floats:
        """Return the mean of the embeddings of each text's pieces, weighted by their lengths, as a unit vector."""
        split = [_pieces(text, self.piece_bytes) for text in texts]
        pieces = [piece for each in split for piece in each]
        vectors = encoder.encode(pieces, self.prefix)
        if len(pieces) == len(texts):
            return vectors
        lengths = np.array([[len(piece)] for piece in pieces], np.float32)
        ends = np.cumsum([len(each) for each in split])
        sums = np.add.reduceat(vectors * lengths, np.concatenate(([0], ends[:-1])))
        means: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        is_whole = np.diff(ends, prepend=0) == 1  # These are not normalised again, or they would differ in a batch.
        means[is_whole] = vectors[ends[is_whole] - 1]
        return means

    @derived
    def _key(self) -> str:
        return self.digest + hashlib.sha256(self.sample.tobytes()).hexdigest()

    def _encoder(self) -> Encoder:
        """Return the loaded model. Raises `KBError` if it cannot be found, or if another has taken its place."""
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
                yield self._load(place, None)
            except KBError as error:
                log.debug("%s, from KB_SEMANTIC, cannot stand in for %s: %s", place, self.name, error)
        yield self._load(self.name, self.revision)

    def _load(self, name: str, revision: str | None) -> Encoder:
        _check_folder(name)
        if self.onnx_file:
            return OnnxEncoder(name, revision, self.onnx_file, self.pooling)
        return TorchEncoder(name, revision, self.pooling)

    def _require_settings(self, encoder: Encoder) -> None:
        """Ask for what the model's files do not say. A wrong guess would lower the accuracy and raise no error."""
        questions = []
        if self.pooling is None and encoder.needs_pooling:
            questions.append("the parameter pooling to mean or cls (BGE models need cls)")
        if self.prefix is None:
            questions.append("the parameter prefix to none, or to what comes before each text (E5 models need query:)")
        if questions:
            raise UsageError(
                f"The files of the embedding model {self.name} do not say how to run it. See its documentation, and "
                f"with {option('params', flag='param')} set {', and '.join(questions)}."
            )

    def _matches(self, encoder: Encoder) -> bool:
        """Return whether a loaded model is the one that this version was trained with."""
        if encoder.digest != self.digest:
            return False
        return bool(encoder.encode([_SAMPLE_TEXT], self.prefix)[0] @ self.sample >= encoder.min_cosine)


def require_a_runtime() -> None:
    """Raise `KBError`, without importing anything, unless some extra that runs embedding models is installed."""
    if not find_spec("sentence_transformers"):
        require_installed("onnx", "onnxruntime", "tokenizers")


def _as_prefix(parameter: str) -> str:
    """Return the text that the parameter `prefix` stands for. A parameter cannot end in a space, so one is added."""
    if parameter.lower() == AUTO:
        return AUTO
    if parameter.lower() in ("none", ""):
        return ""
    return parameter + " "


def _setting(name: str, *, given: str, declared: str | None) -> str | None:
    """Return the value that the user gave, or else the one that the model's files declare."""
    if given == AUTO:
        return declared
    if declared is not None and given != declared:
        # A recipe repeats its parameters, so this one may have been meant for the model before.
        message = "The embedding model declares the %s %r, but the parameter makes it %r. To follow the model, add %s."
        logging.getLogger("kbstore").warning(message, name, declared, given, option("unset", name))
    return given


def _check_folder(name: str) -> None:
    if not Path(name).is_dir() and (Path(name).is_absolute() or name.startswith((".", "~"))):
        raise NotFoundError(f"There is no embedding model at {name}. If a trained one has moved, set KB_SEMANTIC.")


def _pieces(text: str, max_bytes: int | None) -> list[str]:
    """Cut a text into pieces of at most about `max_bytes`, between words where it has any."""
    encoded = text.encode(errors="replace")  # A tokeniser refuses half of a surrogate pair.
    text = encoded.decode()
    if max_bytes is None or len(encoded) <= max_bytes:
        return [text]
    max_characters = max(max_bytes * len(text) // len(encoded), 1)
    return re.findall(rf"\S.{{0,{max_characters}}}(?:\s|$)|\S.{{0,{max_characters}}}", text, re.DOTALL) or [text]


def _gibberish() -> list[str]:
    """Return texts of one to four random words, always the same."""
    generator = random.Random(0)

    def word() -> str:
        return "".join(generator.choices(string.ascii_lowercase, k=generator.randint(3, 7)))

    return [" ".join(word() for _ in range(1 + number % 4)) for number in range(NOISE_TEXTS)]


def embeddings_advice(texts: Iterable[str]) -> str:
    """Return the advice to use embeddings, with a model for the language of `texts`."""
    english = [
        not _ENGLISH_WORDS.isdisjoint(words(text)) for text in islice(filter(None, texts), LANGUAGE_SAMPLE_TEXTS)
    ]
    is_english = sum(english) >= MIN_ENGLISH_SHARE * len(english)
    extra, model = ("onnx", ENGLISH_MODEL) if is_english else ("semantic", MULTILINGUAL_MODEL)
    return (
        f"With so few examples a class, embeddings are likely to help: add {option('semantic', model)}, "
        f"which is for {'English' if is_english else 'many languages'} and uses kb's {extra!r} extra."
    )
