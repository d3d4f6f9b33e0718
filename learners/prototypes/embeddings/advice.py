"""Which embedding model to suggest for some texts."""

from collections.abc import Iterable
from itertools import islice

from ...support.options import option
from ...tables.words import words

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLE = 1000
ENGLISH_SHARE = 0.25
"""Texts are taken for English if this share of them have one of `_ENGLISH_WORDS`."""
_ENGLISH_WORDS = frozenset(
    {"and", "are", "can", "from", "have", "how", "it", "my", "not", "off", "please", "that", "the", "this", "what"}
    | {"when", "where", "which", "why", "with", "you", "your"}
)
"""Common in English, and hardly words in other languages."""


def embeddings_advice(texts: Iterable[str]) -> str:
    """Return the advice to use embeddings, with a model for the language of `texts`."""
    english = [not _ENGLISH_WORDS.isdisjoint(words(text)) for text in islice(filter(None, texts), SAMPLE)]
    is_english = sum(english) >= ENGLISH_SHARE * len(english)
    extra, model = ("onnx", ENGLISH_MODEL) if is_english else ("semantic", MULTILINGUAL_MODEL)
    return (
        f"With so few examples a class, embeddings are likely to help: install kb's {extra!r} extra, and add "
        f"{option('semantic', model)}, which is for {'English' if is_english else 'many languages'}."
    )
