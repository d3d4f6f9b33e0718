"""Language detection, the papers' learners on lemmas, and the cost of a question to the planning example."""

import csv
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import simplemma

import kbstore
from kbstore.learners.language.detection import detect
from kbstore.learners.tables.words import words

from ..harness import KB, Row, data_file, process, seconds

PLANNING = Path(__file__).parents[2] / "examples" / "planning"
MANY_NAMES = 100_000


def run(folder: Path) -> Iterator[Row]:
    yield from _detection()
    with kbstore.open(folder / "kb.fs", create=True) as store:
        yield from _lemmas(store)
        yield from _questions(store, folder)


def _detection() -> Iterator[Row]:
    for language in ("en", "de", "ja"):
        with data_file(f"intents/massive-{language}.test").open(encoding="utf-8", newline="") as file:
            texts = [row["text"] for row in csv.DictReader(file)]
        work = f"Detect the language, MASSIVE {language}"
        ours = 100 * sum(detect(words(text)) == language for text in texts) / len(texts)
        yield Row(work, "%", ours, goal=99)
        if language != "ja":
            theirs = sum(simplemma.langdetect(text, ("en", "de"))[0][0] == language for text in texts)
            yield Row(work, "%", ours, "simplemma.langdetect", 100 * theirs / len(texts))


def _lemmas(store: kbstore.Store) -> Iterator[Row]:
    for data in ("clinc150", "banking77", "massive-de", "massive-ja"):
        ignored = ["annotated", "lang"] if data.startswith("massive") else []
        for learner in ("bin-cat", "bin-pro"):
            store.train(
                name := f"{data}-{learner}", data_file(f"intents/{data}.train"), learner=learner, ignore=ignored
            )
            accuracy = store.model(name).evaluate(data_file(f"intents/{data}.test")).accuracy
            yield Row(f"`{learner}` on lemmas, {data}", "%", 100 * accuracy)


def _questions(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    database = folder / "planning.db"
    url = f"sqlite:///{database}"
    _change(database, (PLANNING / "database.sql").read_text(encoding="utf-8"))
    store.train("planning", PLANNING / "sentences.csv", interface=PLANNING / "interface.yml", database=url)
    questions = {"en": "who supplies copper wire", "de": "Wer liefert Kupferdraht?", "ja": "銅線の仕入先はどこですか"}
    for language, text in questions.items():
        command = KB, "ask", "planning", text, "--database", url, "--store", folder / "kb.fs"
        yield Row(f"`kb ask`, start to finish, {language}", "s", process(*command, repeat=3).seconds)

    model = store.model("planning", database=url)
    yield Row("One question to a loaded model", "s", seconds(lambda: model.ask(questions["en"]), 50))
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {MANY_NAMES})"
    _change(database, f"{numbers} INSERT INTO customers SELECT 'Dealer ' || i FROM n")
    yield Row(f"The first after {MANY_NAMES:,} new names", "s", seconds(lambda: model.ask(questions["en"]), 1))
    yield Row(f"One question with {MANY_NAMES:,} names", "s", seconds(lambda: model.ask(questions["en"]), 50))


def _change(database: Path, script: str) -> None:
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)
    os.utime(database, (0, 0))  # The names in a file that was written a moment ago are read at every call.
