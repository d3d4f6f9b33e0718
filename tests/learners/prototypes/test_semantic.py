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
from kbstore.learners.prototypes.embeddings.encoders import OnnxEncoder, TorchEncoder
from kbstore.learners.prototypes.embeddings.model_files import ModelFiles
from kbstore.learners.support.object_graph import blank
from kbstore.learners.support.stored import FORMAT_KEY

ONNX = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5 = "intfloat/e5-small-v2"
QUANTIZED = "onnx/model_quantized.onnx"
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
    """The (prefix, text) of all that a kind of encoder embeds from now on."""
    seen, encode = [], kind.encode

    def spy(self, texts, prefix):
        seen.extend((prefix, text) for text in texts)
        return encode(self, texts, prefix)

    monkeypatch.setattr(kind, "encode", spy)
    return seen


def edit_json(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_bytes()) | changes))


def copy_of(name, folder, onnx_file=None):
    shutil.copytree(ModelFiles(name, onnx_file=onnx_file).folder, folder, ignore=shutil.ignore_patterns("model.onnx"))
    return folder


def embedder_of(store, name):
    return next(store.model(name).query("prototypes")).owner.embedder


def forked():
    return subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.slow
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


@pytest.mark.slow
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
    assert restart("folder").classify("play jazz").label == "play_music"  # The version stores its pooling.
    edit_json("model/tokenizer.json", normalizer=None)
    with pytest.raises(KBError, match="holds another"):
        restart("folder").classify("play jazz")
    store.train("folder", INTENTS)
    assert restart("folder").classify("play jazz").label == "play_music"


@pytest.mark.slow
def test_what_is_no_model_or_has_no_text_is_refused(store, onnx):
    Path("empty").mkdir()
    for name in ("./absent", "empty"):
        with pytest.raises(KBError, match="embedding model"):
            store.train("m", INTENTS, semantic=name)
    with pytest.raises(UsageError, match="text column"):
        store.train("m", EXAMPLES / "tennis.csv", learner="svm-pro", semantic=onnx)
    assert not store.models()


@pytest.mark.slow
def test_a_multilingual_model_answers_languages_that_training_lacks(store, torch):
    store.train("m", INTENTS, semantic=MULTILINGUAL)
    cases = {"Wird es morgen regnen?": "weather", "音楽をかけて": "play_music", "七時に起こして": "set_alarm"}
    assert store.model("m").classify_many(list(cases)).labels == list(cases.values())


@pytest.mark.slow
def test_pytorch_gets_the_prefix_and_the_threads_and_answers_after_a_fork(store, torch, monkeypatch):
    monkeypatch.setattr(embedder, "find_onnx", lambda name: None)
    seen, threads, encode = embedded_by(TorchEncoder, monkeypatch), set(), torch.SentenceTransformer.encode

    def counting(*arguments, **options):
        threads.add(sys.modules["torch"].get_num_threads())
        return encode(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(torch.SentenceTransformer, "encode", counting)
        patch.setenv("KB_THREADS", "1")
        store.train("m", INTENTS, semantic=E5)
    assert ({prefix for prefix, _ in seen}, threads) == ({"query: "}, {1})
    assert store.model("m").classify_many(GIBBERISH).labels == [None] * 3
    assert forked() == ["play_music", "play_music", "torch"]


def test_the_prefix_comes_from_the_files_and_not_from_the_name_of_the_folder(store, onnx):
    store.train("m", INTENTS, semantic=copy_of(onnx, "e5-small", QUANTIZED))
    assert (embedder_of(store, "m").prefix, embedder_of(store, "m").pooling) == ("", "mean")

    e5 = Path("embedder")
    shutil.copytree(ModelFiles(E5).folder, e5, ignore=shutil.ignore_patterns("*.safetensors", "*.onnx"))
    assert ModelFiles(str(e5)).prefix() == "query: "
    (e5 / "README.md").unlink()
    assert ModelFiles(str(e5)).prefix() is None
    (e5 / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"classification": "classify: "}}))
    assert ModelFiles(str(e5)).prefix() == "classify: "


@pytest.mark.slow
def test_what_the_files_do_not_say_is_asked_for_and_kept(store, onnx, restart, monkeypatch):
    folder = copy_of(onnx, "export", QUANTIZED)
    edit_json("export/config.json", _name_or_path="tmp/")
    with pytest.raises(UsageError, match=r"parameter pooling.*parameter prefix"):
        store.train("m", INTENTS, semantic=folder)
    with pytest.raises(UsageError, match="set the parameter prefix"):
        store.train("m", INTENTS, semantic=folder, params={"pooling": "cls"})
    assert not store.models()

    store.train("declared", INTENTS, semantic=onnx)
    store.train("m", INTENTS, semantic=folder, params={"pooling": "mean", "prefix": "none"})
    np.testing.assert_array_equal(embedder_of(store, "m").sample, embedder_of(store, "declared").sample)
    store.train("m", INTENTS, params={"pooling": "cls"})
    assert embedder_of(store, "m").sample @ embedder_of(store, "declared").sample < 0.9
    store.train("m", INTENTS, params={"prefix": "query: "})
    seen = embedded_by(OnnxEncoder, monkeypatch)
    assert restart("m").classify("play jazz").label == "play_music"
    assert {prefix for prefix, _ in seen} == {"query: "}


def test_a_parameter_that_contradicts_the_files_is_followed_with_a_warning(kb, onnx):
    assert "--unset pooling" in kb("train", "m", INTENTS, "--semantic", onnx, "--param", "pooling=cls").stderr
    assert "cls pooling" in kb("show", "m").stdout
    kb("train", "m", INTENTS, "--unset", "pooling")
    assert "mean pooling" in kb("show", "m").stdout


@pytest.mark.slow
def test_pytorch_pools_as_it_is_told(torch):
    tokens = torch.SentenceTransformer(E5).encode("play jazz", output_value="token_embeddings").numpy()
    for pooling, expected in [("cls", tokens[0]), ("mean", tokens.mean(axis=0))]:
        [found] = TorchEncoder(E5, None, pooling).encode(["play jazz"], "")
        np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-5)


def test_an_embedder_of_format_2_keeps_its_prefix_and_its_mean_pooling(onnx, monkeypatch):
    folder = copy_of(onnx, "export", QUANTIZED)
    edit_json("export/config.json", _name_or_path="tmp/")
    new = embedder.Embedder(folder, pooling="mean", prefix="query:")
    expected, state = new.embed([("play jazz",)]), new.__getstate__()
    del state["pooling"]
    state["prompt"], state[FORMAT_KEY] = state.pop("prefix"), 2
    old = blank("Embedder")
    old.__setstate__(state)
    monkeypatch.setattr(embedder, "_loaded", {})
    np.testing.assert_array_equal(old.embed([("play jazz",)]), expected)
