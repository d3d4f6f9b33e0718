"""The deep form list and the unknown value list."""

import random
from datetime import date
from decimal import Decimal

import pytest

from kbstore.ask.name_index import NameIndex
from kbstore.learners.language.sentences import SentenceReader

pytest.importorskip("sudachipy")
LEXICON = """
lexicon:
  change: {category: verb, en: [update], de: [ändern], ja: [変更, 変える]}
  purchase: {de: [Einkauf], ja: [購入]}
  price: {en: [cost], de: [Preis], ja: [価格]}
  bill of materials: {en: [parts list], de: [Stückliste], ja: [部品表]}
  off: {en: [no], de: [aus]}
"""
READER = SentenceReader(LEXICON, ["en"])
NAMES = NameIndex(
    {
        "material": [
            (name, name) for name in ("Steel", "Steel Bolt", "Bolt 5", "鋼板", "C++", "C#", "Küchen-Öl", "All")
        ],
        "city": [("京都", 1), ("Paris", 2), ("Paris", 3), ("PARIS", 4), ('Joe\'s "Best" Town', 5)],
        "order": [("42", 42), ("PO-7", 7)],
    }
)
MAY_3 = date(2027, 5, 3)


def values(text, reader=READER):
    return [(value.types[0], *value.readings[value.types[0]]) for value in reader.analyse(text, NAMES).unknown_values]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Update purchase prices: steel bolts, 1,234.50", "en"),
        ("Einkaufspreise ändern: Steel Bolt, 1.234,50", "de"),
        ("鋼板の購入価格を１，２３４．５０に変えて", "ja"),
    ],
)
def test_three_languages_give_the_same_concepts_and_values(text, language):
    analysis = READER.analyse(text, NAMES)
    assert analysis.language == language
    assert set(filter(str.isascii, analysis.features)) == {"change", "purchase", "price", "<material>", "<number>"}
    assert analysis.unknown_values[1].readings["number"] == [Decimal("1234.5")]


def test_each_token_has_its_surface_category_and_deep_form():
    assert READER.analyse("Ändere die Stücklisten der Häuser").deep_forms == [
        ("ändere", "verb", "change"),
        ("die", "determiner", "der"),
        ("stücklisten", "noun", "bill_of_materials"),
        ("der", "determiner", "der"),
        ("häuser", "noun", "haus"),
    ]
    assert READER.analyse("部品表を見た").deep_forms[:3] == [
        ("部品表", "noun", "bill_of_materials"),
        ("を", "particle", "を"),
        ("見", "verb", "見る"),
    ]


def test_a_term_may_have_several_words_and_is_never_a_yaml_boolean():
    assert READER.analyse("no parts lists").features == ["off", "bill_of_materials", "not"]


def test_features_count_the_values_of_each_type():
    features = READER.analyse("Steel, 鋼板 and C++ on 3 May 2027", NAMES).features
    assert features == ["and", "on", "<material>", "<material>#2", "<material>#3", "<date>"]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("it is 1,250", "1250"),
        ("it is 1.250", "1.25"),
        ("es ist 1.250", "1250"),
        ("es ist 1,250", "1.25"),
        ("es ist 0.125", "0.125"),
        ("es ist 12.50.", "12.5"),
        ("it is 1.234,50 €", "1234.5"),
        ("it is -3", "-3"),
        ("it is –3", "-3"),
        ("es ist Nr.7003", "7003"),
        ("it is minus 3", "-3"),
        ("it is $.5", "0.5"),
        ("it is 50kg", "50"),
        ("it is 2.5 million", "2500000"),
        ("es sind 3 Mio. Stück", "3000000"),
        ("３万５０００円です", "35000"),
        ("1億2千万です", "120000000"),
        ("1.5万です", "15000"),
        ("二千五百三個です", "2503"),
        ("十個です", "10"),
        ("マイナス5です", "-5"),
    ],
)
def test_numbers_are_read_as_the_language_writes_them(text, number):
    assert values(text) == [("number", Decimal(number))]


def test_a_number_has_both_readings_where_nothing_tells_the_language():
    assert values("Küchen-Öl 1.250")[1] == ("number", Decimal("1.25"), 1250)


def test_a_superscript_is_not_one_more_digit():
    assert values("it is 10²") == [("number", 10), ("number", 2)]


def test_random_numbers_survive_each_way_of_writing_them():
    chance = random.Random(0)
    for _ in range(300):
        number = Decimal(chance.randrange(10 ** chance.randrange(3, 12))).scaleb(-chance.choice([1, 2, 3]))
        english = f"{number:,f}"
        german, wide = english.translate(str.maketrans(".,", ",.")), "".join(chr(ord(c) + 0xFEE0) for c in english)
        for text in (f"it is {english}", f"es ist {german}", f"値は{wide}です"):
            assert values(text) == [("number", number)], text


@pytest.mark.parametrize(
    "text",
    [
        "on 2027-05-03",
        "on May 3, 2027.",
        "on the 3rd of may 2027",
        "am 3.5.2027",
        "am 03.05.27",
        "am 3. 5. 2027",
        "bis zum 3. Mai 2027",
        "bis zum 3/5/2027",
        "２０２７年５月３日まで",
        "令和9年5月3日まで",
        "納期は2027/5/3です",
    ],
)
def test_dates_are_read_as_the_language_writes_them(text):
    assert values(text) == [("date", MAY_3)]


def test_english_dates_with_slashes_are_ambiguous_unless_the_interface_says():
    assert values("on 5/3/2027") == [("date", date(2027, 3, 5), MAY_3)]
    assert values("on 5/13/2027") == [("date", date(2027, 5, 13))]
    assert values("on 5/3/2027", SentenceReader("settings: {dates: month-first}", ["en"])) == [("date", MAY_3)]
    assert values("on 3/5/2027", SentenceReader("settings: {dates: day-first}", ["en"])) == [("date", MAY_3)]


@pytest.mark.parametrize("text", ["am 31.2.2027", "on February 30", "2027年13月1日まで"])
def test_a_date_that_does_not_exist_has_no_value(text):
    assert values(text) == [("date",)]


@pytest.mark.parametrize("marks", ['""', "''", "“”", "„“", "「」", "『』", "»«", "‘’"])
def test_a_quoted_string_is_kept_exactly(marks):
    assert values(f"add {marks[0]}Ｏ'Neil™ Steel 5{marks[1]} now") == [("string", "Ｏ'Neil™ Steel 5")]


@pytest.mark.parametrize("text", ["don't touch the customers' orders", "the 一覧 of things", "一覧を十分に見せて"])
def test_ordinary_words_are_no_values(text):
    assert values(text) == []


@pytest.mark.parametrize("code", ["AB-12", "007", "M8", "a@b.example", "x_y", "12:30", "1" * 30])
def test_identifiers(code):
    assert values(f"show me {code}.") == values(f"{code}を見せて") == [("identifier", code)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the STEEL  bolts, please", [("material", "Steel Bolt")]),
        ("the steel's price", [("material", "Steel")]),
        ("the steelworks", []),
        ('the "steel bolt"', [("material", "Steel Bolt")]),
        ("das ku\u0308chen öl", [("material", "Küchen-Öl")]),
        ("the c# and the C++", [("material", "C#"), ("material", "C++")]),
        ("the bolt 5.5", [("number", Decimal("5.5"))]),
        ("the po-7 500", [("order", 7), ("number", 500)]),
        ("the PO-77", [("identifier", "PO-77")]),
        ("京都の鋼板在庫", [("city", 1), ("material", "鋼板")]),
        ("東京都の在庫", []),
        ("in Paris", [("city", 2, 3)]),
        ("in PARIS", [("city", 4)]),
        ('in Joe\'s "Best" Town', [("city", 5)]),
        ("All of it, show all", []),
        ("the price of All", [("material", "All")]),
    ],
)
def test_names(text, expected):
    assert values(text) == expected


def test_a_number_that_is_also_an_id_keeps_both_types():
    assert READER.analyse("42", NAMES).features == ["<order>", "<number>"]


def test_any_mixture_of_characters_is_analysed():
    pieces = [
        *"\"'「」„“.,-/%　\n\0\ud800\u0308🎉万二年月日のİ½",
        "1",
        "2027",
        "May ",
        "Steel",
        "鋼板",
        "PO-7",
        " ",
        "ſep ",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        features = READER.analyse("".join(chance.choices(pieces, k=chance.randrange(12))), NAMES).features
        assert all(feature.split() == [feature] for feature in features)
