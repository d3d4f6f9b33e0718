"""Sentences to SQL, on SQLite and on a real PostgreSQL."""

import json
import multiprocessing
import os
import pickle
import shutil
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from planning import INTERFACE, SENTENCES, Factory, rows_of, train_small

import kbstore
from kbstore import KBError, NotFoundError, UsageError

pytest.importorskip("rapidfuzz")
pytest.importorskip("sudachipy")


@pytest.fixture(params=["sqlite", "postgresql"])
def factory(request):
    return Factory(request.getfixturevalue("server") if request.param == "postgresql" else None)


@pytest.fixture
def model(trained, factory):
    return kbstore.open(trained).model("plan", database=factory.url)


def test_the_example_has_thirty_commands_with_ten_sentences_each():
    counts = Counter(row["class"] for row in rows_of("sentences.csv"))
    assert len(counts) >= 30
    assert min(counts.values()) >= 10


def test_trained_in_english_it_answers_in_three_languages_and_changes_nothing(model, factory):
    before, right = factory.contents(), Counter()
    for row in rows_of("questions.csv"):
        asked = model.ask(row["text"])
        assert asked.analysis.language == row["language"]
        assert asked.command == row["class"] or asked.status == "unclear"
        right[row["language"]] += asked.command == row["class"] and not asked.problems
    assert min(right[language] for language in ("en", "de", "ja")) >= 32
    assert factory.contents() == before


MATERIAL = "UPDATE materials SET {} WHERE name = '{}'"
PRODUCT = "UPDATE products SET {} WHERE name = '{}'"
EFFECTS = {
    "set_purchase_price": [MATERIAL.format(f"price = {price}", "Copper Wire") for price in (6.9, 1234.5, 7.5)],
    "raise_purchase_price": [
        MATERIAL.format("price = 21.84", "Red Lacquer"),
        MATERIAL.format("price = 6.56", "Copper Wire"),
        MATERIAL.format("price = 14.91", "Steel Tube"),
    ],
    "lower_purchase_price": [
        MATERIAL.format("price = 20.16", "Red Lacquer"),
        MATERIAL.format("price = 2.67", "Ball Bearing"),
        MATERIAL.format("price = 34.65", "Aluminium Sheet"),
    ],
    "set_sales_price": [
        PRODUCT.format("price = 225", "Scooter"),
        PRODUCT.format("price = 199.9", "Scooter"),
        PRODUCT.format("price = 160", "Hand Cart"),
    ],
    "set_material_stock": [
        MATERIAL.format("stock = 180", "Copper Wire"),
        MATERIAL.format("stock = 1200", "Steel Tube"),
        MATERIAL.format("stock = 250", "Copper Wire"),
    ],
    "receive_material": [
        MATERIAL.format("stock = 105", "Red Lacquer"),
        MATERIAL.format("stock = 2000", "Ball Bearing"),
        MATERIAL.format("stock = 580", "Rubber Tyre"),
    ],
    "withdraw_material": [
        MATERIAL.format("stock = 200", "Copper Wire"),
        MATERIAL.format("stock = 8960", "Steel Bolt"),
        MATERIAL.format("stock = 8700", "Steel Bolt"),
    ],
    "change_supplier": [
        MATERIAL.format("supplier = 'Harbour Paints'", "Red Lacquer"),
        MATERIAL.format("supplier = 'Nordstahl'", "Copper Wire"),
        MATERIAL.format("supplier = '青葉金属'", "Steel Tube"),
    ],
    "add_supplier": [f"INSERT INTO suppliers VALUES ('{name}')" for name in ("Granite Tools", "Eisen Süd", "北斗工業")],
    "add_customer": [f"INSERT INTO customers VALUES ('{name}')" for name in ("Pedal Post", "Stadtrad", "みなと運輸")],
    "delete_supplier": ["DELETE FROM suppliers WHERE name = 'Harbour Paints'"] * 3,
    "create_order": [
        f"INSERT INTO orders VALUES (7006, '{customer}', 'P-4', 12, '2027-07-01', NULL)"
        for customer in ("Velo City", "Radhaus Grün", "さくら商事")
    ],
    "cancel_order": ["DELETE FROM orders WHERE number = 7003"] * 3,
    "reschedule_order": ["UPDATE orders SET due = '2027-05-10' WHERE number = 7003"] * 3,
    "assign_order": ["UPDATE orders SET machine = 'Lathe 2' WHERE number = 7005"] * 3,
    "move_orders": ["UPDATE orders SET machine = 'Lathe 2' WHERE number IN (7003, 7004)"] * 3,
}
"""What the questions that ask for a change should do to a fresh database: in English, German and Japanese."""


def test_an_executed_question_makes_exactly_the_change_that_it_asks_for(trained):
    factory = Factory()
    fresh, model = factory.path.read_bytes(), kbstore.open(trained).model("plan", database=factory.url)
    written = Counter()
    for row in rows_of("questions.csv"):
        factory.path.write_bytes(fresh)
        asked = model.ask(row["text"], execute=True)
        after = factory.contents()
        factory.path.write_bytes(fresh)
        if asked.ran and row["class"] in EFFECTS:
            factory.sql(EFFECTS[row["class"]][("en", "de", "ja").index(row["language"])])
            written[row["language"]] += 1
        assert after == factory.contents(), (row["text"], asked.sql, asked.parameters)
    assert min(written[language] for language in ("en", "de", "ja")) >= 14


@pytest.mark.slow
def test_every_command_of_the_example_runs(model):
    questions = {row["class"]: row["text"] for row in rows_of("sentences.csv")[::-1]}
    questions["delete_supplier"] = "delete the supplier Harbour Paints"
    questions["withdraw_material"] = "withdraw 1 M-102"
    questions["cancel_order"] = "cancel order 7003"
    for label, text in questions.items():
        asked = model.ask(text, execute=True)
        assert (asked.command, asked.status) == (label, "ran"), asked.problems


@pytest.mark.parametrize(
    "text",
    [
        "which orders are due between April 20, 2027 and 2027-05-03",
        "Welche Aufträge sind zwischen dem 20.4.2027 und dem 3.5.2027 fällig?",
        "納期が２０２７年４月２０日から２０２７年５月３日までの注文",
    ],
)
def test_a_query_returns_its_rows(model, text):
    asked = model.ask(text)
    assert asked.parameters == {"first": date(2027, 4, 20), "last": date(2027, 5, 3)}
    assert (asked.columns[0], [row[0] for row in asked.rows]) == ("number", [7002, 7003])


def test_a_write_needs_execute(model, factory):
    text, price = (
        "Ändere den Einkaufspreis von Kupferdraht auf 1.234,50",
        "SELECT price FROM materials WHERE code = 'M-106'",
    )
    asked = model.ask(text)
    assert (asked.status, asked.parameters) == ("needs-execute", {"material": "M-106", "price": Decimal("1234.5")})
    assert float(factory.sql(price)[0][0]) == 6.4
    assert model.ask(text, execute=True).changed == 1
    assert factory.sql(price) == [(1234.5,)]


@pytest.mark.parametrize(
    "text",
    [
        "move all orders from Lathe 1 to Lathe 2",
        "move to Lathe 2 all the orders from Lathe 1",
        "Verschiebe alle Aufträge auf Lathe 2 von Lathe 1",
        "Lathe 1からLathe 2へ注文を全て移して",
        "Lathe 2にLathe 1から注文を全て移して",
    ],
)
def test_markers_tell_two_values_of_one_type_apart(model, text):
    assert model.ask(text).parameters == {"source": "Lathe 1", "target": "Lathe 2"}


def test_what_is_unclear_is_said_and_nothing_runs(model, factory):
    factory.sql("INSERT INTO materials VALUES ('M-200', 'Copper Wire', NULL, NULL, 1, 1, 1, NULL)")
    before = factory.contents()
    for text, problem in {
        "set the purchase price of Unobtainium to 5": "material is missing",
        "set the purchase price of Steel Tube": "price is missing",
        "set the stock of Steel Tube to 2.5": "no whole number",
        "set the purchase price of Steel Tube to 5 or 6": "any of '5', '6'",
        "set the purchase price of Copper Wire to 5": "'Copper Wire' (M-106) or 'Copper Wire' (M-200)",
        "postpone order 7001 until 5/6/2027": "2027-05-06 or 2027-06-05",
        "postpone order 7001 until 31 February 2027": "a date that exists",
        "move all orders, Lathe 1, Lathe 2": "source is ambiguous",
        "cancel 5 of order 7001": "no slot for '5'",
        "do not cancel order 7003": "not to",
        "注文7003はキャンセルするな": "not to",
        'add supplier "Nordstahl"': "",
        "raise the purchase price of copper wire by 10 euro": "",
        "delete": "",
        "": "",
    }.items():
        asked = model.ask(text, execute=True)
        assert asked.status == "unclear", text
        assert problem in " ".join(asked.problems), text
    assert factory.contents() == before


def test_close_commands_do_not_run(store, factory):
    commands = "commands: {a: DELETE FROM orders, b: DELETE FROM parts}"
    model = train_small(store, commands, {"clear the orders": "a", "clear the parts": "b"}, factory.url)
    asked = model.ask("clear the", execute=True)
    assert asked.problems == ["The commands a (0.50) and b (0.50) are close."]
    assert [each.label for each in asked.suggestions] == ["b"]
    assert factory.sql("SELECT count(*) FROM orders") == [(5,)]


def test_values_are_bound_and_never_become_sql(model, factory):
    name = "x'); DROP TABLE parts; -- :name %s"
    asked = model.ask(f'add the supplier "{name}"', execute=True)
    assert (asked.ran, asked.sql) == (True, "INSERT INTO suppliers VALUES (:name)")
    assert (name,) in factory.sql("SELECT name FROM suppliers")
    assert factory.sql("SELECT count(*) FROM parts") == [(13,)]


def test_a_change_that_the_database_refuses_is_an_error(model, factory):
    before = factory.contents()
    for text in ("withdraw 5000 units of Steel Tube", "delete the supplier Nordstahl"):
        with pytest.raises(KBError, match=r"(?i)failed.*constraint"):
            model.ask(text, execute=True)
    assert factory.contents() == before


def test_the_database_itself_stops_a_query_that_writes(store, factory):
    model = train_small(store, "commands: {a: {sql: DELETE FROM orders, writes: false}}", {"go": "a"}, factory.url)
    with pytest.raises(KBError, match=r"read-?only.*writes: true"):
        model.ask("go", execute=True)
    assert factory.sql("SELECT count(*) FROM orders") == [(5,)]


def test_a_function_that_writes_is_stopped_in_queries_and_in_look_ups(store, server):
    factory = Factory(server)
    factory.sql("CREATE FUNCTION wipe() RETURNS text AS 'DELETE FROM orders RETURNING customer' LANGUAGE sql")
    for interface in ("commands: {a: SELECT wipe()}", "entities: {thing: SELECT wipe()}"):
        with pytest.raises(KBError, match="read-only"):
            train_small(store, interface, {"go": "a"}, factory.url).ask("go", execute=True)
    assert factory.sql("SELECT count(*) FROM orders") == [(5,)]


def test_postgresql_checks_templates_and_takes_casts_colons_and_percent_signs(store, server):
    url = Factory(server).url
    with pytest.raises(KBError, match=r"commands.a cannot run.*prise"):
        train_small(store, "commands: {a: UPDATE materials SET prise = :number}", {"go 1": "a"}, url)
    interface = "commands:\n  a: |\n    SELECT :date::text, ' :b; 5%', :number / 2; -- delete :c"
    asked = train_small(store, interface, {"go 1 2027-01-01": "a"}, url).ask("go 5 on 3 May 2027")
    assert [row[:2] for row in asked.rows] == [("2027-05-03", " :b; 5%")]
    assert asked.rows[0][2] == 2.5


def test_names_follow_the_database(model, factory):
    if not factory.server:
        os.utime(factory.path, (0, 0))  # An old file, whose names are kept.
    text = "what does Titan Works supply"
    assert not model.ask(text).ran
    factory.sql("INSERT INTO suppliers VALUES ('Titan Works')")
    assert model.ask(text).parameters == {"supplier": "Titan Works"}
    factory.sql("DELETE FROM suppliers WHERE name = 'Titan Works'")
    assert not model.ask(text).ran


def test_many_names_on_a_busy_server_are_read_again_only_for_a_write_or_an_unknown_name(trained, server, monkeypatch):
    monkeypatch.setattr("kbstore.ask.application.RECENT_SECONDS", 3600)
    factory = Factory(server)
    factory.sql("INSERT INTO suppliers SELECT 'Dealer ' || generate_series(1, 3000)")
    model = kbstore.open(trained).model("plan", database=factory.url)
    assert model.ask("what does Dealer 7 supply").ran
    factory.sql("INSERT INTO suppliers VALUES ('Titan Works')")
    assert model.ask("what does Titan Works supply").ran
    factory.sql("DELETE FROM suppliers WHERE name = 'Titan Works'")
    assert model.ask("what does Titan Works supply").ran
    assert model.ask("delete the supplier Titan Works").status == "unclear"
    assert not model.ask("what does Titan Works supply").ran


def test_a_model_serves_threads_forks_and_pickles(model, monkeypatch, tmp_path):
    def supplier(some=model):
        return some.ask("who supplies copper wire").rows[0][1]

    def child():
        os._exit(0 if {supplier() for _ in range(20)} == {"青葉金属"} else 1)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(supplier, [model] * 20)) == {"青葉金属"}
    children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(2)]
    for each in children:
        each.start()
    assert {supplier() for _ in range(20)} == {"青葉金属"}
    for each in children:
        each.join(120)
        assert each.exitcode == 0
    monkeypatch.chdir(tmp_path.parent)
    assert supplier(pickle.loads(pickle.dumps(model.pinned()))) == "青葉金属"


def test_a_model_outlives_a_restart_of_the_server(trained, server):
    model = kbstore.open(trained).model("plan", database=Factory(server).url)
    assert model.ask("list all customers").ran
    server.stop()
    try:
        with pytest.raises(KBError, match="The database test") as failure:
            model.ask("list all customers")
    finally:
        server.start()
    assert server.password not in str(failure.value)
    assert model.ask("list all customers").ran


def test_the_password_is_never_stored_or_shown(store, server):
    url = Factory(server).url
    store.train("plan", SENTENCES, learner="bin-pro", interface=INTERFACE, database=url)
    store.learn("plan", ["sack Nordstahl"], label="delete_supplier", database=url)
    assert server.password.encode() not in Path("kb.fs").read_bytes()
    wrong = url.replace(server.password, "hunter2")
    for bad in (
        wrong,
        wrong.replace("postgresql", "nosuchsql"),
        wrong.replace("://", ":/"),
        wrong.replace("hunter2", "a@hunter2"),
        wrong.replace(":hunter2", "") + "?password=hunter2",
    ):
        with pytest.raises(KBError) as failure:
            store.model("plan", database=bad).classify("list all customers")
        assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_a_mistyped_sqlite_file_is_not_made(trained):
    with pytest.raises(NotFoundError, match=r"planing\.db does not exist"):
        kbstore.open(trained).model("plan", database="sqlite:///planing.db").ask("list all customers")
    assert not Path("planing.db").exists()


def test_a_model_without_an_interface_has_no_commands(store):
    store.train("m", [{"text": "hello", "class": "a"}], learner="bin-pro")
    with pytest.raises(UsageError, match="without an interface"):
        store.model("m").ask("hello")


def test_the_command_line(kb, trained, factory):
    shutil.copy(trained, "kb.fs")
    database = ("--database", factory.url)
    shown = kb("ask", "plan", "Wer liefert Kupferdraht?", "--explain", *database).stdout
    for part in ("supplier_of_material", "Suggestions:", ':material = "M-106"', "liefert", "Unknown value", "青葉金属"):
        assert part in shown

    facts = json.loads(kb("ask", "plan", "show order 7003", "--json", "--explain", *database).stdout)
    assert facts["rows"] == [[7003, "さくら商事", "P-4", 150, "2027-05-03", "Lathe 1"]]
    assert facts["unknown_values"] == [{"surface": "7003", "types": ["order", "number"]}]

    assert "Add --execute" in kb("ask", "plan", "cancel order 7003", *database).stderr
    assert "Changed 1 row." in kb("ask", "plan", "cancel order 7003", "--execute", *database).stdout
    assert "Nothing was run" in kb("ask", "plan", "cancel order 7003", "--execute", *database, status=1).stderr
    assert "--database URL" in kb("ask", "plan", "list all customers", status=2).stderr

    kb("ask", "plan", 'add the customer "\x1b[2Jx"', "--execute", *database)
    assert "\\x1b[2Jx" in kb("ask", "plan", "list all customers", *database).stdout


def test_a_class_is_not_renamed_away_from_its_command(trained):
    store = kbstore.open(trained)
    with pytest.raises(kbstore.InputError, match="none for 'other name'"):
        store.relabel("plan", label=rows_of("sentences.csv")[0]["class"], to="other name")
