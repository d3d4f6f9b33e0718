"""Language detection, the papers' learners on lemmas, and how well and how fast `ask` answers."""

import csv
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import simplemma

import kbstore
from kbstore.learners.language.detection import detect
from kbstore.learners.tables.words import words

from ..harness import KB, Row, data_file, process, seconds

EXAMPLES = Path(__file__).parents[2] / "examples"
MANY_NAMES = 100_000
MOST_SECONDS = 0.003
QUESTIONS = {
    "that runs": "who supplies copper wire",
    "with a period": "orders due between 1 and 15 March",
    "that is refused": "materials not supplied by Alpine Rubber",
    "with a misspelt name": "who supplies coper wire",
}


def run(folder: Path) -> Iterator[Row]:
    yield from _detection()
    with kbstore.open(folder / "kb.fs", create=True) as store:
        yield from _lemmas(store)
        yield from _hotel(store, folder)
        yield from _planning(store, folder)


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


def _trained(store: kbstore.Store, name: str, database: Path) -> kbstore.Model:
    example = EXAMPLES / name
    _change(database, (example / "database.sql").read_text(encoding="utf-8"))
    store.train(name, example / "sentences.csv", interface=example / "interface.yml", database=str(database))
    return store.model(name, database=str(database))


def _hotel(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    model = _trained(store, "hotel", folder / "hotel.db")
    with (EXAMPLES / "hotel" / "questions.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for part in ("development", "held-out"):
        some = [row for row in rows if row["part"] == part]
        counts = model.evaluate_commands(some, now="2027-03-17").counts
        answerable = sum(row["class"] != "other" for row in some)
        work = f"Hotel, {len(some)} {part} questions"
        answered = 100 * (counts["right"] + counts["offered"]) / answerable
        yield Row(f"{work}: answered or offered the name, of {answerable}", "%", answered, goal=90)
        yield Row(f"{work}: wrong queries", "", counts["wrong query"], goal=len(some) // 50)
        yield Row(f"{work}: wrong writes", "", counts["wrong write"], goal=0)


def _planning(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    database, questions = folder / "planning.db", EXAMPLES / "planning" / "questions.csv"
    model = _trained(store, "planning", database)
    cautious, alone = model.evaluate_commands(questions).accuracy, model.evaluate(questions).accuracy
    yield Row("Planning questions answered", "%", 100 * cautious, "its classifier alone", 100 * alone, goal=-5)
    texts = {"en": "who supplies copper wire", "de": "Wer liefert Kupferdraht?", "ja": "銅線の仕入先はどこですか"}
    for language, text in texts.items():
        command = KB, "ask", "planning", text, "--database", database, "--store", folder / "kb.fs"
        yield Row(f"`kb ask`, start to finish, {language}", "s", process(*command, repeat=3).seconds)

    yield from _timed(model, "")
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {MANY_NAMES})"
    _change(database, f"{numbers} INSERT INTO customers SELECT 'Dealer ' || i FROM n")
    for kind in ("that runs", "with a misspelt name"):
        first = seconds(partial(model.ask, QUESTIONS[kind]), 1)
        yield Row(f"The first question {kind} after {MANY_NAMES:,} new names", "s", first)
    yield from _timed(model, f", {MANY_NAMES:,} names")


def _timed(model: kbstore.Model, condition: str) -> Iterator[Row]:
    for kind, text in QUESTIONS.items():
        yield Row(f"A question {kind}{condition}", "s", seconds(partial(model.ask, text), 50), goal=MOST_SECONDS)


def _change(database: Path, script: str) -> None:
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)
    os.utime(database, (0, 0))  # The names in a file that was written a moment ago are read at every call.
