"""`svm-pro` with few examples and with sentence embeddings. It needs the `onnx` extra.

With KB_BENCHMARK_ALL=1 it also needs the `semantic` extra, and times PyTorch and tries a multilingual model on it.
"""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import kbstore
from kbstore.learners.prototypes.embeddings import embedder

from ..harness import KB, Row, process, seconds, threads
from .text import intents, out_of_scope

ONNX = "Xenova/all-MiniLM-L6-v2"
ON_PYTORCH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FEW = ["banking77_5shot", "clinc150_5shot", "banking77_10shot", "clinc150_10shot"]
UNLABELLED = 3000


class Speed(NamedTuple):
    start: float
    megabytes: float
    one: float
    rate: float


def run(folder: Path) -> Iterator[Row]:
    store = kbstore.open(folder / "kb.fs", create=True)
    yield from _few_examples(store, folder)
    store.train("clinc150", intents("clinc150.train"), semantic=ONNX)
    accuracy = store.model("clinc150").evaluate(intents("clinc150.test")).accuracy
    yield Row("Accuracy on clinc150 with ONNX MiniLM", "%", 100 * accuracy, goal=96.0)
    everything = bool(os.environ.get("KB_BENCHMARK_ALL"))
    with threads(1):
        ours = _speed(folder / "onnx.fs", ONNX)
        with patch.object(embedder, "find_onnx", lambda name: None):
            theirs = _speed(folder / "torch.fs", ON_PYTORCH) if everything else None
    works = [
        ("Start and answer once", "s", 10),
        ("Its memory", "MB", 4),
        ("One sentence", "s", 3),
        ("A batch", "texts/s", 3),
    ]
    for place, (work, unit, goal) in enumerate(works):
        yield (
            Row(work, unit, ours[place], "On PyTorch", theirs[place], goal) if theirs else Row(work, unit, ours[place])
        )
    if everything:
        yield from out_of_scope(store, None, None, ONNX)
        store.train("massive", intents("massive-en.train"), semantic=MULTILINGUAL)
        for tested, least in {"massive-en": None, "massive-de": 63.0, "massive-ja": 70.0}.items():
            accuracy = store.model("massive").evaluate(intents(f"{tested}.test")).accuracy
            yield Row(f"Trained on massive-en, multilingual: accuracy on {tested}", "%", 100 * accuracy, goal=least)


def _few_examples(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    for way, goal in {"no download": 76.0, "MiniLM": 86.7, "MiniLM and unlabelled texts": 88.0}.items():
        accuracies = []
        for name in FEW:
            rows = intents(f"{name}.train")
            options: dict[str, Any] = {} if way == "no download" else {"semantic": ONNX}
            if way.endswith("texts"):
                rest = intents(f"{name.partition('_')[0]}.train")
                rest = rest[~rest["text"].isin(rows["text"])].sample(UNLABELLED, random_state=0)
                options["unlabelled"] = folder / f"{name}.csv"
                rest[["text"]].to_csv(options["unlabelled"], index=False)
            store.train(name, rows, **options)
            accuracies.append(100 * store.model(name).evaluate(intents(f"{name}.test")).accuracy)
            yield Row(f"Accuracy on {name} with {way}", "%", accuracies[-1])
        yield Row(f"Their mean, with {way}", "%", statistics.mean(accuracies), goal=goal)


def _speed(path: Path, semantic: str) -> Speed:
    store, texts = kbstore.open(path, create=True), intents("clinc150.test")["text"].tolist()[::5]
    store.train("m", intents("clinc150_10shot.train"), semantic=semantic)
    model, few = store.model("m"), texts[::10]
    done = process(KB, "classify", "m", texts[0], "--store", path, repeat=2)
    one = seconds(lambda: [model.classify(text).label for text in few]) / len(few)
    return Speed(done.seconds, done.megabytes, one, len(texts) / seconds(lambda: model.classify_many(texts).labels, 2))
