"""Text as users bring it."""

import csv
import io
import json
import os
import pty
import subprocess

import pytest
from doors import labels, write
from support import EXAMPLES, KB

import kbstore

TEXTS = "text,class / stop,halt / Licht an,on / Küche,kitchen / TV オン,tv / 🎉,yes / 🛑,no / 上,up / 下,down"


@pytest.fixture(params=["bin-pro", "svm-pro"])
def model(door, request):
    door.train(write("t.csv", TEXTS), learner=request.param)
    return door


def test_a_text_with_nothing_known_abstains_and_keeps_its_row(model):
    assert labels([model.ask(""), model.ask("  "), model.ask("жжж")]) == [None] * 3
    assert labels(model.classify(write("ask.csv", 'text / "" / stop / жжж'))) == [None, "halt", None]


def test_each_record_has_one_result_in_order(model):
    assert labels(model.classify(write("ask.txt", "stop /  / Licht, an"))) == ["halt", None, "on"]
    assert labels(model.classify(write("ask.csv", 'id,text / 1,"Licht / an" / 2,stop'))) == ["on", "halt"]
    assert labels(model.classify(write("ask.csv", "Requests / text / stop"))) == ["halt"]


def test_spellings_of_one_text_get_one_answer(model):
    assert labels([model.ask("stop\n"), model.ask("Licht, an")]) == ["halt", "on"]
    for same in (["küche", "KÜCHE", "ku\u0308che"], ["TV オン", "ＴＶ　ｵﾝ"]):
        first, *others = [model.ask(text) for text in same]
        assert first["label"] in ("kitchen", "tv")
        assert all(other == first for other in others)


def test_single_symbols_are_told_apart(model):
    assert labels([model.ask(text) for text in "🎉🛑上下"]) == ["yes", "no", "up", "down"]


@pytest.mark.parametrize("examples", ["|\n    - no\n    - off", "\n    - no\n    - text: off"])
def test_yaml_words_are_not_booleans(door, examples):
    content = f"nlu:\n- intent: no\n  examples: {examples}\n- intent: on\n  examples: |\n    - yes\n"
    door.train(write("nlu.yml", content), learner="bin-pro")
    assert labels([door.ask("off"), door.ask("no"), door.ask("yes")]) == ["no", "no", "on"]


@pytest.mark.parametrize("first", ["[bold]stop", "{stop}", '"stop', "stop, text", "stop 1:1", "- stop", "@stop"])
def test_a_line_of_text_is_not_taken_for_another_format(door, first):
    door.train(write("t.csv", TEXTS), learner="bin-pro")
    assert labels(door.classify(write("ask.txt", first + " / Küche"))) == ["halt", "kitchen"]


def test_plain_sentences_serve_as_out_of_scope_examples(door):
    outside = write("outside.txt", "stop the world, I want out / what is the time")
    assert door.train(EXAMPLES / "intents.csv", learner="bin-pro", out_of_scope=outside).instances == 50


HOSTILE = ["[bold]x[/bold]", "\x1b[2Jx", "<script>x</script>", 'it\'s "x"', "=1+1", "-1"]
WORDS = ["apple", "bread", "cheese", "dates", "eggs", "figs"]


@pytest.fixture
def hostile():
    rows = [json.dumps({"text": word, "class": label}) for word, label in zip(WORDS, HOSTILE, strict=True)]
    return write("t.jsonl", "\n".join(rows))


def test_hostile_labels_are_verbatim_in_json(door, hostile):
    door.train(hostile, learner="bin-pro")
    assert labels(door.classify(hostile)) == HOSTILE


def test_hostile_labels_stay_text_in_a_spreadsheet(kb, hostile):
    kb("train", "m", hostile, "--learner", "bin-pro")
    cells = [row["label"] for row in csv.DictReader(io.StringIO(kb("classify", "m", *WORDS).stdout))]
    assert "\x1b" not in cells[1]
    assert cells[4] == "'=1+1"
    assert [cells[at] for at in (0, 2, 3, 5)] == [HOSTILE[at] for at in (0, 2, 3, 5)]


def test_hostile_labels_stay_text_on_a_terminal(store, hostile):
    store.train("m", hostile, learner="bin-pro")
    screen, terminal = pty.openpty()
    subprocess.run([KB, "classify", "m", *WORDS[:2], "--top", "1"], stdout=terminal, check=True, timeout=300)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "[bold]x[/bold]" in shown
    assert "\x1b[2J" not in shown
    assert "[2Jx" in shown


def test_hostile_labels_stay_text_in_a_graph(store, hostile):
    store.train("m", hostile, learner="bd-tree")
    graph = kbstore.open().model("m").draw("dot")
    assert "\x1b" not in graph
    assert '"x"' not in graph.replace('\\"', "")
    assert "it's" in graph or "it&#" in graph
