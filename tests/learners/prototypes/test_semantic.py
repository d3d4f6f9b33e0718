"""With two real models from the hub."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import EXAMPLES

import kbstore
from kbstore import KBError, UsageError
from kbstore.learners.prototypes.embeddings import embedder as semantic

library = pytest.importorskip("sentence_transformers")
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
INTENTS = EXAMPLES / "intents.csv"
PARAPHRASES = {"thunder and drizzle expected": "weather", "Beethoven symphony": "play_music"}


@pytest.fixture
def restart(monkeypatch):
    """Load a model as a new process would."""

    def load(name):
        monkeypatch.setattr(semantic, "_loaded", {})
        return kbstore.open().model(name)

    return load


def test_embeddings_answer_words_that_training_lacks(kb, restart):
    assert "Loading" not in kb("train", "m", INTENTS, "--semantic", ENGLISH).stderr
    model = restart("m")
    assert model.classify_many(list(PARAPHRASES)).labels == list(PARAPHRASES.values())
    assert "embedding" in next(iter(model.explain("Beethoven symphony").facts["features"]))
    assert model.classify_many(["", "xqzt vrrp glorb", "asdf qwer zxcv"]).labels == [None] * 3
    assert re.search(rf"{ENGLISH} at [0-9a-f]{{40}}", kb("show", "m").stdout)


def test_a_multilingual_model_answers_languages_that_training_lacks(store):
    store.train("m", INTENTS, semantic=MULTILINGUAL)
    cases = {"Wird es morgen regnen?": "weather", "音楽をかけて": "play_music", "七時に起こして": "set_alarm"}
    assert store.model("m").classify_many(list(cases)).labels == list(cases.values())


def test_teaching_embeds_only_the_lesson_and_forgetting_drops_it(store, monkeypatch):
    store.train("m", INTENTS, semantic=ENGLISH)
    seen, encode = [], semantic._encode
    monkeypatch.setattr(semantic, "_encode", lambda model, texts: seen.extend(texts) or encode(model, texts))
    (taught,) = kbstore.open().learn("m", ["order a pizza"], label="food").learned
    store.forget("m", taught)
    assert seen == ["order a pizza"]
    pages = next(store.model("m").query("prototypes")).owner.embeddings
    assert [each for page in pages for each in page.ids.tolist()] == list(range(1, taught))
    assert (
        store.model("m").classify("Beethoven symphony").ranking
        == store.model("m@1").classify("Beethoven symphony").ranking
    )


def test_a_folder_may_move_but_another_model_is_refused(store, restart, monkeypatch):
    model = library.SentenceTransformer(ENGLISH)
    model.save("model")
    store.train("m", INTENTS, semantic="model")
    shutil.move("model", "moved")
    with pytest.raises(KBError, match="KB_SEMANTIC"):
        restart("m").classify("play jazz")
    monkeypatch.setenv("KB_SEMANTIC", "moved")
    assert restart("m").classify("play jazz").label == "play_music"

    pooling = Path("moved/1_Pooling/config.json")
    pooling.write_text(json.dumps({"word_embedding_dimension": 384, "pooling_mode": "cls"}))
    with pytest.raises(KBError, match="holds another"):
        restart("m").classify("play jazz")

    monkeypatch.delenv("KB_SEMANTIC")
    next(model.parameters()).data[5000, 0] += 0.5
    model.save("model")
    with pytest.raises(KBError, match="holds another"):
        restart("m").classify("play jazz")


def test_what_is_no_model_or_has_no_text_is_refused(store):
    Path("empty").mkdir()
    for name in ("./absent", "empty"):
        with pytest.raises(KBError, match="embedding model"):
            store.train("m", INTENTS, semantic=name)
    with pytest.raises(UsageError, match="text column"):
        store.train("m", EXAMPLES / "tennis.csv", learner="svm-pro", semantic=ENGLISH)
    assert not store.models()
