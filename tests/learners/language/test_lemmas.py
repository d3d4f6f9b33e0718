"""Text as the papers' learners see it, with no interface."""

import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
from support import data_file

from kbstore import KBError
from kbstore.learners.language import morphology
from kbstore.learners.language.analyser import Analyser
from kbstore.learners.language.detection import detect
from kbstore.learners.tables.words import words

pytest.importorskip("sudachipy")
TRILINGUAL = ["turn off the light", "mach das Licht aus", "電気を消して"]


def forms(text):
    return Analyser(TRILINGUAL).forms([text])[0]


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("The mice were running", ["the", "mouse", "be", "run"]),
        ("Die Häuser sind groß", ["der", "haus", "sein", "gross"]),
        ("die Straßen", ["der", "strasse"]),
        ("本を読んだ", ["本", "を", "読む", "た"]),
    ],
)
def test_words_become_lemmas(text, lemmas):
    assert forms(text) == lemmas


@pytest.mark.parametrize(
    "spellings",
    [
        ["KÜCHE", "küche", "ku\u0308che"],
        ["ＴＶ　ｵﾝ", "TV オン", "tvオン"],
        ["Licht, an", "Licht an\n"],
        ["DIE STRASSEN", "die Straßen"],
        ["stop 🛑\ufe0f", "stop🛑"],
    ],
)
def test_spellings_of_one_text_have_the_same_forms(spellings):
    assert forms(spellings[0])
    assert len({tuple(forms(text)) for text in spellings}) == 1


def test_emoji_and_single_characters_are_told_apart_and_unknown_text_abstains(store):
    labels = {"🎉": "yes", "🛑": "no", "上": "up", "下": "down"}
    store.train("m", [{"text": text, "class": label} for text, label in labels.items()], learner="bin-cat")
    assert store.model("m").classify_many([*labels, "", "  ", "zebra"]).labels == [*labels.values(), None, None, None]


@pytest.mark.parametrize("text", ["あ" * 60_000, "x" * 60_000, "\ud800 a\0b", "ﷺ ㍿ İ ͺ ゛"], ids=range(4))
def test_any_text_gives_forms_without_white_space(text):
    assert all(form and form.split() == [form] for form in forms(text))
    assert forms(text)


def test_threads_may_segment_japanese_at_once():
    texts = [f"明日の{hour}時に起こしてください" for hour in range(300)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(forms, texts)) == list(map(forms, texts))


@pytest.mark.parametrize("language", ["en", "de", "ja"])
def test_detection_is_99_percent_right_on_massive(language):
    with data_file(f"intents/massive-{language}.test.csv").open(encoding="utf-8", newline="") as file:
        found = [detect(words(row["text"])) for row in csv.DictReader(file)]
    assert found.count(language) / len(found) >= 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "data", "reference"),
    [
        ("bin-cat", "banking77.train.csv", 82.1),
        ("bin-pro", "banking77.train.csv", 65.4),
        ("bin-cat", "massive-de.train.csv.gz", 76.5),
        ("bin-pro", "massive-ja.train.csv.gz", 54.0),
    ],
)
def test_accuracy_on_lemmas_is_that_of_a_separate_program(store, learner, data, reference):
    ignored = ["annotated", "lang"] if "massive" in data else []
    store.train("m", data_file(f"intents/{data}"), learner=learner, ignore=ignored)
    accuracy = store.model("m").evaluate(data_file(f"intents/{data.split('.')[0]}.test.csv")).accuracy
    assert 100 * accuracy == pytest.approx(reference, abs=0.5)


def test_a_few_foreign_sentences_add_no_language():
    english = [f"show me the item {number}" for number in range(100)]
    assert Analyser([*english, "ツ"]).languages == ["en"]
    assert Analyser([*english, *["zeig mir das"] * 5]).languages == ["de", "en"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "expected"), [("the lights", ["en"]), ("die Lichter", ["de"]), ("電気を消して", ["sudachipy"])]
)
def test_a_model_loads_only_its_own_language(store, text, expected):
    store.train("m", [{"text": text, "class": "a"}], learner="bin-pro")
    program = f"""
import sys, kbstore
from simplemma.strategies.dictionaries.dictionary_factory import CachingDictionaryFactory as Factory
opened, get = set(), Factory.get_dictionary
Factory.get_dictionary = lambda self, language: opened.add(language) or get(self, language)
kbstore.open("kb.fs").model("m").classify_many([{text!r}, "the", "und die", "zebra"])
print(*sorted(opened))
print(*[name for name in ("sudachipy", "sqlalchemy") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.split() == expected


def test_japanese_without_its_extra_says_how_to_install_it(store, monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    monkeypatch.delattr(morphology._THREAD, "segmenter", raising=False)
    morphology._japanese_dictionary.cache_clear()
    with pytest.raises(KBError, match=r"'ja' extra.*pip.* install"):
        store.train("m", [{"text": "電気を消して", "class": "off"}], learner="bin-pro")


def test_a_sign_counts_from_format_2_on():
    analyser = Analyser(["the one"])
    assert analyser.forms(["-5"]) != analyser.forms(["5"])
    assert analyser.replace(signs_are_words=False).forms(["sí -5"]) == [["sí", "5"]]


def test_another_lemmatiser_than_that_of_the_training_is_reported_once(caplog):
    analyser = Analyser(["the one"])
    analyser.forms(["the mice"])
    assert (analyser.lemmatisers, caplog.messages) == ({"en": f"simplemma {version('simplemma')}"}, [])
    older = analyser.replace(lemmatisers={"en": "simplemma 0.1"})
    older.forms(["the mice"])
    older.forms(["the mice"])
    assert ["trained with simplemma 0.1" in message for message in caplog.messages] == [True]
