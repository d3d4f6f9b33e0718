"""`Model.search`."""

import pytest

ROWS = [
    ("T-4711", "My GIFT  card is late", "New York", 12.5, "refund"),
    ("T-47", "a card for the gift shop", "York", 47, "refund"),
    ("T-3", "application crashed, see T-47", "Paris", 3, "bug_report"),
    ("T-9", "cats everywhere 請求書です", "", 9, "bug_report"),
]


@pytest.fixture
def model(store):
    rows = [dict(zip(("ticket", "body", "city", "amount", "queue"), row, strict=True)) for row in ROWS]
    store.train("m", rows, learner="ib1", key="ticket", label="queue", text="body", nominal="city", numeric="amount")
    return store.model("m")


def test_a_search_finds_words_phrases_keys_classes_and_cells(model):
    expected = {
        "": {"T-4711", "T-47", "T-3", "T-9"},
        "card gift": {"T-4711", "T-47"},
        '"gift card"': {"T-4711"},
        "cat": {"T-9"},
        "求書": {"T-9"},
        "4711": {"T-4711"},
        "711": set(),
        "Ticket=t-47": {"T-47"},
        "queue=refund": {"T-4711", "T-47"},
        "report paris": {"T-3"},
        "city=new york": {"T-4711"},
        'late city="New York"': {"T-4711"},
        "city=York": {"T-47"},
        "city=": {"T-9"},
        "amount=12.50": {"T-4711"},
        'absent=( [ "': set(),
    }
    assert {text: {each.key for each in model.search(text)} for text in expected} == expected


def test_the_example_with_that_key_or_id_comes_first_and_filters_apply(model, store):
    found = model.search("t-47")
    [first] = found[:1]
    assert (len(found), first.key) == (3, "T-47")
    assert [each.key for each in model.search(f"#{first.id}")] == ["T-47"]
    assert [each.key for each in model.search("t-47", label="bug_report")] == ["T-3"]
    store.learn("m", [{"ticket": "T-5", "body": "card lost", "city": "York", "amount": 1, "queue": "refund"}])
    assert [each.key for each in model.search("card", taught=True)] == ["T-5"]
