"""The form of a sentence: only a request writes, and names keep their roles."""

import pytest
from planning import Factory, train_small

pytest.importorskip("rapidfuzz")
pytest.importorskip("sudachipy")

INTERFACE = """
lexicon:
  order: {de: [Auftrag], ja: [注文]}
  parent: {de: [Mutter], ja: [親会社]}
  refer: {de: [empfehlen], ja: [紹介]}
  enrol: {en: [sign up]}
entities: {customer: SELECT name FROM customers, order: SELECT number FROM orders}
commands:
  only_one: """
CANCEL = "DELETE FROM orders WHERE number = :order"
OF_CUSTOMER = "SELECT * FROM customers WHERE name = :customer"


@pytest.mark.parametrize(
    ("command", "examples", "same", "others"),
    [
        (
            CANCEL,
            ["cancel order 7001", "void the order 7002"],
            ["Hi, please void order no. 7003", "order 7003: cancel it", "I'd like to cancel 7003"],
            [
                "order 7003 was cancelled",
                "I cancelled 7003",
                "order 7003 voided",
                "they want to cancel 7003",
                "void 7003 orders",
            ],
        ),
        (
            CANCEL,
            ["cancel order 7001"],
            ["Storniere Auftrag 7003", "Auftrag 7003 bitte stornieren", "Stornieren Sie Auftrag 7003"],
            ["Auftrag 7003 wurde storniert", "Er storniert Auftrag 7003", "Auftrag 7003 storniert"],
        ),
        (
            CANCEL,
            ["please cancel order 7001"],
            ["注文7003をキャンセル", "注文7003を取り消してください", "注文7003をキャンセルしたいです"],
            ["注文7003をキャンセルした", "注文7003はキャンセルされています", "注文7003のキャンセルを取り消して"],
        ),
        (
            CANCEL,
            ["cancel 7001", "the customer has cancelled order 7002"],
            ["the customer cancelled 7003"],
            [
                "I would cancel 7003",
                "I cancelled 7003",
                "cancel the customer of order 7003",
                "cancel orders up to 7003",
            ],
        ),
        (
            "UPDATE materials SET price = :number",
            ["set the price to 5", "it now costs 4"],
            ["it costs 3 from now on"],
            ["it costs 3", "the price now was 3"],
        ),
        (
            "DELETE FROM customers WHERE name = :customer",
            ["delete the customer Velo City"],
            ["delete Radhaus Grün"],
            ["delete Velo City's customers", "delete the customers from Velo City"],
        ),
        (
            "UPDATE customers SET name = name WHERE name = :customer",
            ["enrol Velo City"],
            ["sign Velo City up"],
            ["sign Velo City off", "Velo City signed up"],
        ),
        (
            "{sql: UPDATE customers SET name = :b WHERE name = :a, slots: {a: customer, b: customer}, ordered: true}",
            ["set the parent of Velo City to Radhaus Grün", "make Velo City belong to Radhaus Grün"],
            ["set Velo City's parent to Radhaus Grün", "Velo Cityの親会社をRadhaus Grünに変更して"],
            ["make Velo City the parent of Radhaus Grün", "set parent Velo City to Radhaus Grün"],
        ),
        (
            "{sql: 'UPDATE materials SET stock = :a, price = :b', slots: {a: number, b: number}, ordered: true}",
            ["record 5 boxes, 3 euros"],
            ["record 7 boxes, 2 euros"],
            ["record 2 euros, 7 boxes"],
        ),
        (
            "UPDATE orders SET customer = :customer",
            ["change the buyer to Velo City", "take the money from Velo City"],
            ["I would like to make Radhaus Grün the buyer", "take the money from Radhaus Grün"],
            ["change the buyer from Radhaus Grün"],
        ),
        (
            OF_CUSTOMER,
            ["who is the parent of Velo City"],
            ["Velo City's parent", "Velo Cityの親会社は？"],
            ["whose parent is Velo City", "Wessen Mutter ist Velo City?", "Velo Cityは誰の親会社ですか"],
        ),
        (
            OF_CUSTOMER,
            ["who referred Velo City"],
            ["Wer hat Velo City empfohlen?", "誰がVelo Cityを紹介しましたか"],
            ["who was referred by Velo City", "Wen hat Velo City empfohlen?", "Velo Cityが紹介したのは誰"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_same_words_in_another_form_do_not_run(store, command, examples, same, others):
    """The model has one command, so it is always certain."""
    model = train_small(store, INTERFACE + command, dict.fromkeys(examples, "only_one"), Factory().url)
    assert [text for text in [*examples, *same] if model.ask(text).status == "unclear"] == []
    assert [text for text in others if model.ask(text).status != "unclear"] == []
