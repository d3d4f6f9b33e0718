"""Class names, unlabelled texts, and the advice to use embeddings."""

from pathlib import Path

import pandas as pd
import pytest
from made_up_texts import column, learner, sentences
from support import EXAMPLES, data_file

import kbstore

FRUIT = {"ripe_apples": "crisp and red", "SourLemons": "yellow with a thick peel", "c3": "a bunch from the vine"}


def test_a_name_that_is_words_is_an_example_but_no_instance(store):
    assert store.train("m", [{"text": text, "class": label} for label, text in FRUIT.items()]).instances == 3
    store.learn("m", ["long and bent"], label="bananas")
    answers = store.model("m").classify_many(["two apples", "lemon", "banana", "c3"])
    assert answers.labels == ["ripe_apples", "SourLemons", "bananas", None]


def test_descriptions_give_no_estimate_and_no_promise_until_there_are_lessons(store, kb):
    names = {f"c{number}": f"topic {chr(97 + number // 9)}{chr(97 + number % 9)}x" for number in range(80)}
    assert store.train("m", [{"text": name, "class": name} for name in names.values()]).estimate is None
    with pytest.raises(kbstore.InputError, match="one text for each class"):
        store.policy("m", precision=0.95)
    store.learn("m", [row | {"class": names[row["class"]]} for row in sentences(400, 8, 1)])
    assert "so the figure errs low" in kb("policy", "m", "--precision", 0.9).stdout
    new_rows = [row | {"class": names[row["class"]]} for row in sentences(800, 8, 2)]
    model = store.model("m")
    assert model.classifier.policy.lessons == model.classifier.policy.rows > 300
    assert model.evaluate(new_rows).precision >= 0.9


def test_lessons_calibrate_a_model_that_learned_from_unlabelled_texts(store):
    Path("more.txt").write_text("\n".join(column(sentences(1000, 20, 3))))
    store.train("m", sentences(20, 20, 0), unlabelled="more.txt")
    store.learn("m", sentences(300, 20, 1))
    model, new_rows = store.model("m"), sentences(1000, 20, 2)
    accuracy = model.evaluate(new_rows).accuracy
    assert model.classify_many(new_rows).best_confidence.mean() == pytest.approx(accuracy, abs=0.07)
    assert model.classifier.estimate.accuracy == pytest.approx(accuracy, abs=0.1)


def test_train_recommends_embeddings_only_with_few_examples(kb):
    assert "--semantic Xenova/all-MiniLM-L6-v2" in "".join(vars(kb("train", "m", EXAMPLES / "intents.csv")).values())
    pd.DataFrame(sentences(120, 3, 1)).to_csv("many.csv", index=False)
    assert "--semantic" not in "".join(vars(kb("train", "n", "many.csv")).values())


def test_the_advice_is_no_warning_and_suits_the_language(store):
    texts = {"an": "mach das Licht an", "aus": "bitte das Licht aus"}
    change = store.train("m", [{"text": f"{text} {n}", "class": c} for c, text in texts.items() for n in range(3)])
    assert change.warnings == []
    assert "multilingual" in change.advice[0]


def test_unlabelled_texts_teach_new_words_and_are_not_stored(store):
    rows = [{"text": f"{word} {other}", "class": word[0]} for word in ("rain", "jazz") for other in ("now", "soon")]
    pairs = [("rain", "drizzle"), ("jazz", "saxophone")]
    lines = [f"{known} {new} {number}" for known, new in pairs for number in range(20)] + ["rain on Quillfeather Road"]
    Path("more.txt").write_text("\n".join(lines))
    store.train("plain", rows)
    assert store.train("m", rows, unlabelled="more.txt").unlabelled_texts == 41
    texts = ["drizzle", "saxophone", "Quillfeather"]
    assert store.model("plain").classify_many(texts).labels == [None] * 3
    assert store.model("m").classify_many(texts).labels == ["r", "j", None]
    assert b"drizzle" not in Path("kb.fs").read_bytes()

    Path("more.txt").unlink()
    store.learn("m", ["a storm"], label="r")
    store.forget("m", 1)
    assert kbstore.open().model("m").classify_many(texts).labels == ["r", "j", None]
    learner(kbstore.open()).validate()
    assert "lacks what was learned from the unlabelled texts" in " ".join(store.erase("a storm").warnings)


def test_a_banned_phrase_is_not_learned_from_unlabelled_texts(store):
    rows = [{"text": f"{word} {other}", "class": word[0]} for word in ("rain", "jazz") for other in ("now", "soon")]
    pairs = [("rain", "Quillfeather"), ("jazz", "saxophone")]
    Path("more.txt").write_text("\n".join(f"{known} {new} {number}" for known, new in pairs for number in range(20)))
    store.train("m", rows, unlabelled="more.txt")
    assert "cannot be searched" in store.erase("Quillfeather").warnings[0]
    assert store.train("m", rows).unlabelled_texts == 20
    assert store.model("m").classify_many(["Quillfeather", "saxophone"]).labels == [None, "j"]


def test_unlabelled_rows_need_a_text_column(store):
    with pytest.raises(kbstore.UsageError, match="text column"):
        store.train("m", EXAMPLES / "tennis.csv", learner="svm-pro", unlabelled=EXAMPLES / "tennis.csv")


def test_unlabelled_texts_raise_the_accuracy_and_keep_the_confidences_true(store):
    few, rest = data_file("intents/banking77_5shot.train.csv.gz"), pd.read_csv(data_file("intents/banking77.train.csv"))
    rest = rest.sample(4000, random_state=0)
    Path("more.txt").write_text("\n".join(column(rest[:3000].to_dict("records"))))
    store.train("plain", few)
    store.train("m", few, unlabelled="more.txt")
    plain, helped = (store.model(name).evaluate(rest[3000:]) for name in ("plain", "m"))
    assert helped.accuracy > plain.accuracy + 0.01
    assert helped.ece < 0.1


def test_relabelling_keeps_what_unlabelled_texts_taught_and_renaming_says_that_it_is_lost(store):
    rows = [{"text": f"{word} {other}", "class": word[0]} for word in ("rain", "jazz") for other in ("now", "soon")]
    lines = [f"{pair} {number}" for pair in ("rain drizzle", "jazz saxophone") for number in range(20)]
    Path("more.txt").write_text("\n".join(lines))
    store.train("m", [*rows, {"text": "thunder", "class": "j"}], unlabelled="more.txt")
    texts = ["drizzle", "saxophone", "thunder"]
    change = store.relabel("m", [5], to="r")
    assert (change.warnings, store.model("m").classify_many(texts).labels) == ([], ["r", "j", "r"])
    store.retract("m", change.corrections)
    assert store.model("m").classify_many(texts).labels == ["r", "j", "j"]
    assert "unlabelled texts" in store.relabel("m", label="r", to="weather").warnings[-1]
