"""What training refuses, and what a version keeps."""

from pathlib import Path

import pytest
from planning import INTERFACE, SENTENCES, Factory, rows_of, train_small

import kbstore
from kbstore import InputError, UsageError
from kbstore.learners.training.registry import LEARNERS

pytest.importorskip("rapidfuzz")
PAIR = {"show the price": "price", "show the stock": "stock"}
GOOD = "commands:\n  stock: SELECT 1\n  price: "


@pytest.mark.parametrize(
    ("interface", "message"),
    [
        ("lexicon: [", "not valid YAML"),
        ("just words", "must be a mapping"),
        ("lexikon: {}", "line 1.*Did you mean 'lexicon'"),
        ("lexicon:\n  price: {fr: [prix]}", "line 2: lexicon.price has the unknown key 'fr'"),
        ("lexicon:\n  price:\n  price:", "line 3.*'price' twice"),
        ("lexicon: {price: {de: ['?']}}", "has no word"),
        ("entities: {date: SELECT 1}", "needs another name"),
        ("entities: {thing: DELETE FROM orders}", "must be a query"),
        ("entities: {thing: SELECT nmae FROM machines}", "entity 'thing'.*no such column"),
        ("settings: {margin: 7}", "from 0 to 1"),
        ("settings: {dates: british}", "day-first"),
        ("commands: {stock: SELECT 1, prise: SELECT 1}", "no command for the class 'price'. Is it 'prise'"),
        (GOOD + "SELECT 1; DELETE FROM orders", "line 3.*exactly one SQL statement"),
        (GOOD + "SELECT E'\\''; DELETE FROM orders --'", "exactly one SQL statement"),
        (GOOD + "COMMIT", "begins and ends the transaction"),
        (GOOD + "SELECT :amount", "slot :amount, but no type"),
        (GOOD + "{sql: 'SELECT :a', slots: {a: numbr}}", "Did you mean 'number'"),
        (GOOD + "{sql: SELECT 1, slots: {a: number}}", "is not in the SQL"),
        (GOOD + "{sql: 'SELECT :a, :b', slots: {a: date, b: date}}", "marker"),
        (GOOD + "{sql: 'SELECT :a', slots: {a: {type: date, marker: to}}}", "no concept"),
        (GOOD + "{sql: 'SELECT :a', slots: {a: period}}", "written :a_start and :a_end"),
        (GOOD + "{sql: 'SELECT :a', slots: {a: {type: date, list: true, optional: true}}}", "cannot be optional"),
        ("settings: {time_zone: Europe/Berln}", "Did you mean 'Europe/Berlin'"),
        (GOOD + "{slots: {}}", "has no `sql`"),
        (GOOD + "SELECT * FROM ordres", "commands.price cannot run.*no such table"),
    ],
)
def test_a_faulty_interface_is_refused_and_nothing_is_stored(store, interface, message):
    with pytest.raises(kbstore.KBError, match=message):
        train_small(store, interface, PAIR, Factory().url)
    assert not Path("kb.fs").exists()


def test_an_unreadable_file_or_data_without_text_is_refused(store):
    Path("latin.yml").write_bytes("lexicon: {size: {de: Größe}}".encode("latin-1"))
    for path, message in (
        ("absent.yml", "absent.yml cannot be read"),
        ("latin.yml", "not UTF-8"),
        (INTERFACE, "no text"),
    ):
        with pytest.raises(InputError, match=message):
            store.train("m", [{"sky": "sunny", "class": "yes"}], interface=path)


def test_a_command_with_no_sentence_warns_and_can_be_taught(store, caplog):
    url = Factory().url
    model = train_small(store, GOOD + "SELECT 2\n  later: SELECT 3", PAIR, url)
    assert "no sentence for the command 'later'" in caplog.text
    store.learn("small", [{"text": "come later", "class": "later"}, {"text": "dance", "class": "dance"}])
    assert model.ask("come later").rows == [(3,)]
    assert "no command for it" in model.ask("dance").problems[0]


@pytest.mark.parametrize(("listed", "warns"), [("\n  chat:", False), ("", True)])
def test_a_class_may_have_no_command(store, caplog, listed, warns):
    model = train_small(store, GOOD + "SELECT 2" + listed, PAIR | {"good night": "chat"}, Factory().url)
    assert ("'chat' has no command" in caplog.text) == warns
    assert model.ask("good night").status == "unclear"


def test_training_reports_the_sentences_that_cannot_run(store, caplog):
    interface = "entities: {s: SELECT name FROM suppliers}\ncommands: {a: SELECT :s}"
    sentences = dict.fromkeys(["rate Nordstahl", "rate Nobody Ltd", "rate Nordstahl 5"], "a")
    train_small(store, interface, sentences, Factory().url)
    assert [message for message in caplog.messages if "cannot run" in message] == [
        "The example #2, 'rate Nobody Ltd', cannot run. The slot s is missing: the sentence gives it no s that is in "
        "the database.",
        "The example #3, 'rate Nordstahl 5', cannot run. The command has no slot for '5'.",
    ]


def test_a_rollback_restores_the_interface(store):
    url = Factory().url
    model = train_small(store, GOOD + "SELECT 'old'", PAIR, url)
    train_small(store, GOOD + "SELECT 'new'", PAIR, url)
    Path("small.yml").unlink()
    assert model.ask("show the price").rows == [("new",)]
    store.rollback("small")
    assert model.ask("show the price").rows == [("old",)]


def test_a_lexicon_alone_needs_no_database(store):
    model = train_small(store, "lexicon: {price: {de: Preis}, stock: {de: Bestand}}", PAIR, None)
    assert model.classify_many(["Zeige den Preis", "Zeige die Bestände"]).labels == ["price", "stock"]
    with pytest.raises(UsageError, match="has no commands"):
        model.ask("show the price")


def test_instances_keep_their_entity_types_without_the_database(store):
    factory = Factory()
    store.train("plan", SENTENCES, learner="bin-cat", interface=INTERFACE, database=factory.url)
    store.learn("plan", ["ditch Harbour Paints"], label="delete_supplier", database=factory.url)
    factory.path.unlink()
    store.forget("plan", 1)
    found = kbstore.open("kb.fs").model("plan").query("instances", feature="<supplier>", taught=True)
    assert [instance.label for instance in found] == ["delete_supplier"]


def test_sentences_are_refused_without_the_database_rather_than_misread(store, monkeypatch):
    url = Factory().url
    store.train("plan", SENTENCES, learner="bin-cat", interface=INTERFACE, database=url)
    with pytest.raises(UsageError, match="database='URL', or set KB_DATABASE"):
        store.model("plan").classify("what does the scooter cost")
    monkeypatch.setenv("KB_DATABASE", url)
    assert store.model("plan").classify("what does the scooter cost").label == "sales_price"


@pytest.mark.parametrize("learner", sorted(LEARNERS.keys() - {"scorecard", "boosted-trees"}))
def test_every_learner_tells_unseen_names_apart_by_their_type(store, learner):
    """But for the boosted ones, which are for tables, and learn nothing from twenty rows."""
    rows = [row for row in rows_of("sentences.csv") if row["class"] in ("material_stock", "product_stock")]
    url = Factory().url
    store.train("plan", rows, learner=learner, interface=INTERFACE, database=url)
    answers = store.model("plan", database=url).classify_many(["stock of Copper Wire", "Bestand vom Roller"])
    assert answers.labels == ["material_stock", "product_stock"]
