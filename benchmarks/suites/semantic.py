"""`svm-pro` with sentence embeddings. It needs the `semantic` extra, and most of its time goes to embedding."""

from collections.abc import Iterator
from pathlib import Path

import kbstore

from ..harness import Row
from .text import intents, out_of_scope

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORK = [
    ("clinc150", ENGLISH, {"clinc150": 96.2}),
    ("banking77", ENGLISH, {"banking77": 93.8}),
    ("massive-en", MULTILINGUAL, {"massive-en": None, "massive-de": 63.0, "massive-ja": 70.0}),
]


def run(folder: Path) -> Iterator[Row]:
    store = kbstore.open(folder / "kb.fs", create=True)
    for trained, semantic, goals in WORK:
        store.train(trained, intents(f"{trained}.train"), semantic=semantic)
        for tested, goal in goals.items():
            accuracy = store.model(trained).evaluate(intents(f"{tested}.test")).accuracy
            work = f"Trained on {trained} with {semantic.partition('/')[2]}: accuracy on {tested}"
            yield Row(work, "%", 100 * accuracy, goal=goal)
    yield from out_of_scope(store, None, None, ENGLISH)
