"""What counts in a text: signs, marks, all of its length, and whether any of it is known."""

import pytest
from made_up_texts import documents

from kbstore.learners.tables.words import read_words, spaced_texts, without_marks


def trained(store, examples, **options):
    store.train("m", [{"text": text, "class": label} for text, label in examples.items()], **options)
    return store.model("m")


@pytest.mark.parametrize(
    "texts",
    [
        ["C", "C#", "C++"],
        ["ok", "ok :)", "ok :(", "ok ;-)", "ok <3"],
        ["to 5", "to -5", "to +5", "to .5", "to 5%", "to $5"],
        ["7 - 2", "7 + 2", "7 * 2", "7 / 2", "7 2"],
        ["a = b", "a != b", "a < b", "a <= b"],
        ["grade A", "grade A-", "grade A+", "blood AB", "blood AB-"],
        ["ok bye", "ok:)bye"],
        ["温度を5に", "温度を-5に"],
    ],
)
def test_signs_operators_and_emoticons_tell_texts_apart(store, texts):
    labels = [f"c{number}" for number in range(len(texts))]
    assert trained(store, dict(zip(texts, labels, strict=True))).classify_many(texts).labels == labels


@pytest.mark.parametrize("text", ["Lights on, now!", "(lights) on: now...", "lights - on; now?", "“lights-on” now."])
def test_sentence_punctuation_does_not_count(text):
    assert read_words(text) == ["lights", "on", "now"]


AWKWARD = [
    "(:",
    "-",
    "5",
    "A-",
    "",
    "?",
    "?!",
    "a\nb :)",
    ".5",
    "\x1b[1mRed",
    "“Café” – £5…",
    "İﬁ½",
    "e\u0301",
    "温度を-5に",
]


def test_a_text_has_the_same_words_alone_and_in_a_batch():
    assert [spaced.split() for spaced in spaced_texts(AWKWARD)] == [read_words(text) for text in AWKWARD]
    assert spaced_texts([]) == []


@pytest.mark.parametrize("text", AWKWARD[7:])
def test_a_passage_has_the_same_words_alone_and_in_a_long_text(text):
    assert read_words("Word " * 100 + text) == ["word"] * 100 + read_words(text)
    assert without_marks("word " * 100 + text) == "word " * 100 + without_marks(text)


@pytest.mark.parametrize("opening", ["The bill is wrong again", "x" * 70, "one two three" + " ," * 30 + " - 5"])
def test_a_long_lesson_decides_the_same_words_in_any_punctuation(store, opening):
    trained(store, {"my bill is wrong": "billing", "i cannot log in": "login"})
    text = opening + " and my bill is wrong" * 20
    store.learn("m", [text], label="login")
    cases = ["Hello " + text, text, "... " * 20 + text.upper().replace(" AND", ", AND"), text + " too"]
    assert sorted(store.model("m").classify_many(cases).taught) == [1, 2]


def test_a_lesson_with_a_sign_does_not_decide_the_text_without_it(store):
    trained(store, {f"set heating to {degrees}": "warm" for degrees in range(6, 20)} | {"cool down": "cold"})
    store.learn("m", ["set heating to -5"], label="cold")
    assert store.model("m").classify_many(["Set heating to −5!", "set heating to 5"]).labels == ["cold", "warm"]


@pytest.mark.parametrize("both_ways", [False, True])
def test_text_matches_with_or_without_its_marks(store, both_ways):
    pairs = {
        "sí": "si",
        "sıkıntı": "SIKINTI",
        "Łódź": "lodz",
        "được": "duoc",
        "καλημέρα": "ΚΑΛΗΜΕΡΑ",
        "ёлка": "елка",
        "مَرْحَبًا": "مرحبا",
        "شكـــرا": "شكرا",
        "שָׁלוֹם": "שלום",
        "nooooo": "no",
    }
    known, asked = (pairs.values(), pairs) if both_ways else (pairs, pairs.values())
    labels = [f"c{number}" for number in range(len(pairs))]
    answers = trained(store, dict(zip(known, labels, strict=True))).classify_many(list(asked))
    assert answers.labels == labels
    assert not any(answer.unseen for answer in answers)


def test_marks_still_tell_two_trained_words_apart(store):
    examples = {"sí": "c1", "si": "c2", "das ist schön": "c3", "das ist schon": "c4", "かき": "c5", "かぎ": "c6"}
    assert trained(store, examples).classify_many([*examples, "schön"]).labels == [*examples.values(), "c3"]


def test_the_end_of_a_very_long_text_is_read(store):
    model = trained(store, {"refund my invoice": "c1", "reset my password": "c2"})
    texts = ["my " * 40_000 + ending for ending in ("refund invoice", "reset password")]
    assert model.classify_many(texts).labels == ["c1", "c2"]


def test_documents_in_a_script_without_spaces_are_read_by_characters(store):
    subjects = {"c1": "請求書の金額が違います", "c2": "画面が表示されません"}
    model = trained(store, {f"いつもお世話になっております{text}" * 20: label for label, text in subjects.items()})
    assert model.classify_many(["請求金額", "画面表示"]).labels == ["c1", "c2"]


def test_a_text_of_which_only_boilerplate_is_known_is_flagged(store):
    shops = {"BAKEHOUSE": "food", "FRESHMART": "food", "PETROLCO": "fuel", "FUELSTOP": "fuel"}
    rows = [
        {"payee": f"{shop} card purchase {number}", "amount": number / 3, "class": label}
        for shop, label in shops.items()
        for number in range(10)
    ]
    store.train("m", rows, text="payee", learner="svm-pro")
    payees = ["ZORBLAX card purchase 7", "ZORBLAX", "PETROLCO north 991", ""]
    answers = store.model("m").classify_many([{"payee": payee, "amount": 2} for payee in payees])
    assert [answer.unseen for answer in answers] == [{"payee": payees[0]}, {"payee": payees[1]}, {}, {}]


def test_a_model_of_documents_abstains_on_gibberish(store):
    store.train("m", documents(60, 4, 1))
    assert store.model("m").classify_many(["qxzv vrrp glorb", ""]).labels == [None, None]


@pytest.mark.parametrize("heading", ["subject", "user"])
def test_a_heading_that_may_mean_a_person_does_not_make_an_id_of_sentences(store, heading):
    topics = ["my bill is wrong", "the login fails", "where is the parcel"]
    rows = [
        {heading: f"{topics[n % 3]} since day {n % 90} now", "body": f"please help with case {n}", "class": f"c{n % 3}"}
        for n in range(120)
    ]
    assert store.train("m", rows, learner="svm-pro").columns == {heading: "text", "body": "text"}
