"""A command runs only if it accounts for the whole sentence."""

import csv

import hotel
import pytest
from planning import FOLDER, Factory, train_small

import kbstore

pytest.importorskip("rapidfuzz")
pytest.importorskip("sudachipy")


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("materials not supplied by Alpine Rubber", "not"),
        ("Materialien, die nicht von Alpine Rubber kommen", "nicht"),
        ("Alpine Rubber以外が供給する材料", "以外"),
        ("orders of Velo City last month", "last month"),
        ("Velo Cityの先月の注文", "先月"),
        ("what did copper wire cost last year", "last year"),
        ("orders of Velo City due before 3 May 2027", "Velo City"),
        ("list the suppliers in Spain", "Spain"),
        ("list the suppliers with an offer", "offer"),
        ("the 5 cheapest materials", "cheapest"),
        ("delete all customers", "delete"),
        ("change the weight of copper wire to 5", "weight"),
        ("materials over 5 pieces", "pieces"),
        ("how many materials does Nordstahl supply", "how many"),
        ("withdraw -5 copper wire", "-5"),
        ("cancel some of order 7001", "some"),
        ("tell me that order 7001 is cancelled", "tell"),
    ],
)
def test_what_the_command_would_drop_is_quoted_and_nothing_runs(planning, text, quoted):
    asked = planning.ask(text)
    assert asked.status == "unclear"
    assert quoted in asked.not_understood
    assert repr(quoted) in asked.message
    with (FOLDER / "sentences.csv").open(encoding="utf-8", newline="") as file:
        examples = {(row["class"], row["text"]) for row in csv.DictReader(file)}
    assert len(asked.nearest) == 3
    for each in asked.nearest:
        assert (each.command, each.example) in examples
        assert each.example in asked.message


@pytest.mark.parametrize(
    "text",
    [
        "who changed the purchase price of copper wire to 5",
        "did we cancel order 7001?",
        "was order 7001 cancelled",
        "cancel order 7001?",
        "can I cancel order 7001",
        "Wurde Auftrag 7001 storniert",
        "Storniert der Kunde Auftrag 7001",
        "注文7001はキャンセルしましたか",
        "注文7001をキャンセルした？",
    ],
)
def test_a_question_never_proposes_a_write(planning, text):
    asked = planning.ask(text)
    assert asked.status == "unclear"
    assert "is a question" in asked.message


@pytest.mark.parametrize(
    "text",
    [
        "could you cancel order 7001?",
        "Würden Sie bitte Auftrag 7001 stornieren?",
        "注文7001をキャンセルしていただけませんか",
        "Lieferant Harbour Paints löschen",
        'add the supplier "Why Not?"',
    ],
)
def test_a_polite_request_is_no_question(planning, text):
    assert planning.ask(text).status == "needs-execute"


@pytest.mark.parametrize(
    ("sql", "examples", "same", "others"),
    [
        (
            "SELECT * FROM materials WHERE price < :number",
            ["materials under 5", "which materials cost less than 7 euros"],
            ["materials cheaper than 9", "materials below 9"],
            ["materials over 9", "materials for at least 9", "materials that cost 9", "materials not under 9"],
        ),
        (
            "SELECT * FROM customers LIMIT 5",
            ["the best customers", "top 5 customers"],
            ["our top customers", "the five best customers"],
            ["the worst customers", "customers", "top 3 customers", "the second best customer"],
        ),
        (
            "SELECT * FROM materials ORDER BY stock LIMIT 1",
            ["the lightest material", "which material is lightest"],
            ["show the lightest material"],
            ["light materials", "lighter materials", "the heaviest material"],
        ),
        (
            "SELECT SUM(quantity) FROM orders WHERE due >= date('now', 'start of month')",
            ["revenue this month", "sales of the current month"],
            ["total sales this month"],
            ["revenue last month", "revenue", "revenue this year", "average revenue this month"],
        ),
        (
            "SELECT * FROM orders WHERE machine IS NULL",
            ["orders that are not shipped", "open orders", "outstanding shipments"],
            ["unshipped orders", "which orders haven't been shipped"],
            ["shipped orders", "orders that are not open", "all orders", "shipments", "orders not unshipped"],
        ),
        (
            "SELECT * FROM orders WHERE machine IS NULL",
            ["cancelled orders", "which orders were cancelled"],
            ["list the cancelled orders"],
            ["cancel the orders", "orders to be cancelled"],
        ),
        (
            "SELECT * FROM orders WHERE customer = :customer",
            ["deliveries to Velo City", "what is sent to Velo City"],
            ["deliveries for Velo City"],
            ["deliveries from Velo City"],
        ),
        (
            "SELECT * FROM customers WHERE name = :customer",
            ["who does Velo City follow", "the leader of Velo City"],
            ["whom does Velo City follow"],
            ["who follows Velo City"],
        ),
        (
            "UPDATE materials SET price = :number",
            ["set the price to 5", "lower the price to 4"],
            ["lower the price to 3", "change the price to 3 euros"],
            ["lower the price by 3", "lower the price 3", "set the price to 3%", "check the price is 3"],
        ),
        (
            "UPDATE orders SET machine = NULL WHERE number = :order",
            ["check in order 7001", "order 7002 has arrived"],
            ["check in 7003"],
            ["order 7003", "show order 7003", "order 7003 has not arrived", "order 7003 will be arriving"],
        ),
        (
            "SELECT * FROM orders WHERE machine IS NULL",
            ["current orders", "what has to be ordered"],
            ["show the current orders"],
            ["orders"],
        ),
        (
            "UPDATE orders SET due = :date WHERE number = :order",
            ["move order 7001 to 3 May 2027", "order 7002 is moved to 4 May 2027"],
            ["move 7003 to 5 May 2027"],
            ["move order 7003 from 5 May 2027", "move order 7003 to after 5 May 2027"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_command_for_one_of_a_pair_does_not_run_for_the_other(store, sql, examples, same, others):
    """The model has one command, so it is always certain."""
    interface = f"""
entities: {{customer: SELECT name FROM customers, order: SELECT number FROM orders}}
commands: {{only_one: "{sql}"}}
"""
    model = train_small(store, interface, dict.fromkeys(examples, "only_one"), Factory().url)
    assert [text for text in [*examples, *same] if model.ask(text).status == "unclear"] == []
    assert [text for text in others if model.ask(text).status != "unclear"] == []


def test_a_new_wording_is_cured_by_teaching_it_once(own_copy):
    with kbstore.open("kb.fs") as store:
        model = store.model("hotel")
        assert model.ask("what is the damage for the Lake Cabin").not_understood == ["damage"]
        assert not store.learn("hotel", ["what is the damage for the Lake Cabin"], label="room_rates").warnings
        assert model.ask("what is the damage for the Lake Cabin").rows == [("Lake Cabin", 130)]
        assert model.ask("the damage for the Tower Suite, please").rows == [("Tower Suite", 310)]


def test_teaching_cannot_make_a_question_write_or_drop_a_value(own_copy):
    lessons = {
        "was booking 5007 cancelled?": "cancel_booking",
        "bookings of Anna Becker in Munich": "bookings_of_guest",
    }
    with kbstore.open("kb.fs") as store:
        for text, label in lessons.items():
            [warning] = store.learn("hotel", [text], label=label).warnings
            assert f"{text!r}, cannot run" in warning
            assert store.model("hotel").ask(text, execute=True).status == "unclear"


def test_a_name_that_left_the_database_is_no_word_of_the_examples(store):
    factory = Factory()
    interface = "entities: {s: SELECT name FROM suppliers}\ncommands: {a: SELECT :s}"
    train_small(store, interface, {"rate Harbour Paints": "a", "rate Harbour Paints now": "a"}, factory.url)
    factory.sql("DELETE FROM suppliers WHERE name = 'Harbour Paints'")
    model = kbstore.open("kb.fs").model("small", database=factory.url)
    assert model.ask("rate Nordstahl").rows == [("Nordstahl",)]
    assert model.ask("rate Nordstahl paints").not_understood == ["paints"]


def test_the_hotels_questions_meet_the_targets(desk):
    counts = desk.evaluate_commands(hotel.FOLDER / "questions.csv", now=hotel.TODAY).counts
    total, answered = sum(counts.values()), counts["right"] + counts["offered"]
    assert total >= 150
    assert counts["wrong write"] == 0
    assert counts["wrong query"] <= 0.02 * total
    assert answered >= 0.9 * (answered + counts["unclear"])


def test_caution_costs_the_planning_example_at_most_one_answer_in_twenty(planning):
    counts = planning.evaluate_commands(FOLDER / "questions.csv").counts
    assert counts["right"] >= 0.95 * sum(counts.values())
