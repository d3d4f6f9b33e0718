"""With real models from the hub. Each test skips without the extra that it needs."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES

import kbstore
from kbstore import KBError, UsageError
from kbstore.learners.prototypes.embeddings import embedder
from kbstore.learners.prototypes.embeddings.onnx_encoder import OnnxEncoder
from kbstore.learners.prototypes.embeddings.torch_encoder import TorchEncoder

ONNX = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5 = "intfloat/e5-small-v2"
INTENTS = EXAMPLES / "intents.csv"
PARAPHRASES = {"thunder and drizzle expected": "weather", "Beethoven symphony": "play_music"}
GIBBERISH = ["", "xqzt vrrp glorb", "asdf qwer zxcv"]
FORKING = """
import multiprocessing, sys, kbstore
model = kbstore.open().model("m")
texts = ["Beethoven symphony number %d" % number for number in range(70)]
def answer():
    print(model.classify_many(texts).labels[0], flush=True)
answer()
child = multiprocessing.get_context("fork").Process(target=answer, daemon=True)
child.start()
child.join(60)
print(*sorted({"torch", "numba"} & set(sys.modules)))
"""


@pytest.fixture
def onnx():
    pytest.importorskip("onnxruntime")
    return ONNX


@pytest.fixture
def torch():
    return pytest.importorskip("sentence_transformers")


@pytest.fixture
def restart(monkeypatch):
    """Load a model as a new process would."""

    def load(name):
        monkeypatch.setattr(embedder, "_loaded", {})
        return kbstore.open().model(name)

    return load


def embedded_by(kind, monkeypatch):
    """The (prompt, text) of all that a kind of encoder embeds from now on."""
    seen, encode = [], kind.encode

    def spy(self, texts, prompt):
        seen.extend((prompt, text) for text in texts)
        return encode(self, texts, prompt)

    monkeypatch.setattr(kind, "encode", spy)
    return seen


def forked():
    return subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, check=True).stdout.split()


def test_embeddings_answer_words_that_training_lacks(kb, onnx, restart):
    assert "--semantic" not in kb("train", "m", INTENTS, "--semantic", onnx).stderr
    model = restart("m")
    assert model.classify_many(list(PARAPHRASES)).labels == list(PARAPHRASES.values())
    contributions = model.explain("Beethoven symphony").facts["contributions"]
    assert max(contributions, key=contributions.get) == "(meaning)"
    assert model.classify_many(GIBBERISH).labels == [None] * 3
    assert re.search(rf"{onnx} at [0-9a-f]{{40}}", kb("show", "m").stdout)
    kb("check")


def test_onnx_needs_no_pytorch_and_answers_after_a_fork(store, onnx):
    store.train("m", INTENTS, semantic=onnx)
    assert forked() == ["play_music", "play_music"]


def test_a_text_scores_the_same_alone_and_in_a_batch(store, onnx):
    store.train("m", INTENTS, semantic=onnx)
    model, texts = store.model("m"), [*PARAPHRASES, "wake me up " * 200, "x"]
    alone = [model.classify_many([text]).scores[0] for text in texts]
    np.testing.assert_array_equal(model.classify_many(texts).scores, alone)


def test_all_of_a_long_text_is_embedded(store, onnx):
    store.train("m", INTENTS, semantic=onnx)
    endings = ["Dear team, please note the following. " * 45 + f"{text}. " * 150 for text in PARAPHRASES]
    assert store.model("m").classify_many(endings).labels == list(PARAPHRASES.values())


def test_text_columns_are_embedded_apart(store, onnx):
    pets, cars = ["my dog", "a cat", "the puppy"], ["my car", "a truck", "the van"]
    rows = [{"subject": a, "body": b, "class": "c1"} for a in pets for b in cars]
    rows += [{"subject": b, "body": a, "class": "c2"} for a in pets for b in cars]
    store.train("m", rows, text=["subject", "body"], semantic=onnx)
    cases = [{"subject": "kitten", "body": "vehicle"}, {"subject": "vehicle", "body": "kitten"}, {"body": "kitten"}]
    assert store.model("m").classify_many(cases).labels == ["c1", "c2", "c2"]


def test_only_new_texts_are_embedded_and_forgetting_drops_them(store, onnx, monkeypatch):
    store.train("m", INTENTS, semantic=onnx)
    seen = embedded_by(OnnxEncoder, monkeypatch)
    (taught,) = kbstore.open().learn("m", ["order a pizza"], label="c7").learned
    store.forget("m", taught)
    pages = next(store.model("m").query("prototypes")).owner.embeddings
    assert [each for page in pages for each in page.ids.tolist() if each > 0] == list(range(1, taught))
    Path("more.csv").write_text(INTENTS.read_text() + "is it foggy,weather\n")
    kbstore.open().train("m", "more.csv")
    assert [text for _, text in seen] == ["order a pizza", "is it foggy"]


def test_kb_semantic_serves_only_the_model_that_it_fits(store, onnx, restart, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    store.train("hub", INTENTS, semantic=onnx)
    source = Path(hub.try_to_load_from_cache(onnx, "tokenizer.json")).parent
    shutil.copytree(source, "model", ignore=shutil.ignore_patterns("model.onnx"))
    Path("model/1_Pooling").mkdir()
    Path("model/1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    store.train("folder", INTENTS, semantic="model")
    shutil.move("model", "moved")
    with pytest.raises(KBError, match="KB_SEMANTIC"):
        restart("folder").classify("play jazz")
    monkeypatch.setenv("KB_SEMANTIC", "moved")
    assert [restart(name).classify("play jazz").label for name in ("folder", "hub")] == ["play_music"] * 2

    shutil.move("moved", "model")
    shutil.rmtree("model/1_Pooling")
    with pytest.raises(KBError, match="holds another"):
        restart("folder").classify("play jazz")
    store.train("folder", INTENTS)
    assert restart("folder").classify("play jazz").label == "play_music"


def test_what_is_no_model_or_has_no_text_is_refused(store, onnx):
    Path("empty").mkdir()
    for name in ("./absent", "empty"):
        with pytest.raises(KBError, match="embedding model"):
            store.train("m", INTENTS, semantic=name)
    with pytest.raises(UsageError, match="text column"):
        store.train("m", EXAMPLES / "tennis.csv", learner="svm-pro", semantic=onnx)
    assert not store.models()


def test_a_multilingual_model_answers_languages_that_training_lacks(store, torch):
    store.train("m", INTENTS, semantic=MULTILINGUAL)
    cases = {"Wird es morgen regnen?": "weather", "音楽をかけて": "play_music", "七時に起こして": "set_alarm"}
    assert store.model("m").classify_many(list(cases)).labels == list(cases.values())


def test_pytorch_gets_the_prompt_and_the_threads_and_answers_after_a_fork(store, torch, monkeypatch):
    monkeypatch.setattr(embedder, "find_onnx", lambda name: None)
    seen, threads, encode = embedded_by(TorchEncoder, monkeypatch), set(), torch.SentenceTransformer.encode

    def counting(*arguments, **options):
        threads.add(sys.modules["torch"].get_num_threads())
        return encode(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(torch.SentenceTransformer, "encode", counting)
        patch.setenv("KB_THREADS", "1")
        store.train("m", INTENTS, semantic=E5)
    assert ({prompt for prompt, _ in seen}, threads) == ({"query: "}, {1})
    assert store.model("m").classify_many(GIBBERISH).labels == [None] * 3
    assert forked() == ["play_music", "play_music", "torch"]
