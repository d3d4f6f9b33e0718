"""What each column is taken for."""

import random
import uuid

import pytest
from made_tables import roles_after

from kbstore import InputError, UsageError
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.roles import Roles
from kbstore.learners.columns.schema import GROUP
from kbstore.learners.tables.table import Table
from kbstore.learners.training.options import roles_from

ROWS = 200
rng = random.Random(0)
NOISE = [round(rng.random(), 3) for _ in range(ROWS)]
SHOPS = ["FUELSTOP", "STARBUCKS", "BAKEHOUSE", "STREAMBOX"]


def inferred(name, cells, copies=1, **roles):
    """The column beside a measurement, in a file that is sorted by class."""
    rows = [{name: cell, "x": NOISE[n], "class": "ab"[2 * n // len(cells)]} for n, cell in enumerate(cells)]
    return infer(Table.of(rows * copies), roles_after(**roles))


def taken_for(name, cells, **options):
    result = inferred(name, cells, **options)
    if name == result.schema.group:
        return "group"
    return "id" if result.ignored.get(name, "").startswith("an id;") else result.schema.columns[name].read_as


def each(make):
    return [make(n) for n in range(ROWS)]


COLUMNS = [
    ("n", each(lambda n: n + 1), "id"),
    ("id", each(lambda n: n or 1), "id"),
    ("a", rng.sample(range(ROWS), ROWS), "id"),
    ("Kundennummer", rng.sample(range(10**7), ROWS), "id"),
    ("a", each(lambda n: uuid.UUID(int=rng.getrandbits(128))), "id"),
    ("a", each(lambda n: f"INV-2024-{n:05}"), "id"),
    ("a", each(lambda n: f"person{n}@{rng.choice(SHOPS)}.example"), "id"),
    ("score", each(lambda n: n + 1), "numeric"),
    ("a", rng.sample(range(100), 100) + rng.sample(range(100, 200), 100), "numeric"),
    ("a", rng.sample(range(10**6), ROWS), "numeric"),
    ("a", each(lambda n: n % 7), "numeric"),
    ("a", each(lambda n: n % 50), "numeric"),
    ("lines_of_code", each(lambda n: n * n % 1999 // 7), "numeric"),
    ("a", each(lambda n: n / 3 if n % 9 else "inf"), "numeric"),
    ("customer_id", each(lambda n: n // 4), "group"),
    ("customerid", each(lambda n: f"C{n // 4}"), "group"),
    ("patient", each(lambda n: n // 10), "group"),
    ("a", each(lambda n: f"C{n % 100:05}"), "group"),
    ("a", each(lambda n: f"C{n // 4:05}"), "nominal"),
    ("store_id", each(lambda n: n % 20), "nominal"),
    ("zip", each(lambda n: 10115 + 37 * (n % 30)), "nominal"),
    ("a", each(lambda n: f"Room_Type {n % 7}"), "nominal"),
    ("a", each(lambda n: f"1.{n % 3}.{10 + n % 4}"), "nominal"),
    ("a", each(lambda n: f"{rng.choice(SHOPS)} {rng.randrange(10**5)}"), "text"),
    ("a", each(lambda n: f"{rng.choice(SHOPS)} #{rng.randrange(3)}"), "text"),
    ("a", each(lambda n: f"https://shop.example/{rng.choice(SHOPS).lower()}/{n}"), "text"),
    ("a", each(lambda n: f"{rng.choice(['ELE', 'TOY', 'GRD'])}-{n:04}"), "text"),
    ("a", each(lambda n: f"{rng.choice(['AB', 'CD', 'XY'])}{1000 + n}"), "text"),
    ("a", each(lambda n: f"2024-01-01 08:{n // 60:02}:{n % 60:02}"), "date"),
    ("a", each(lambda n: 44000 + 9 * (n * 77 % ROWS)), "numeric"),
    ("a", each(lambda n: f"{31000 + n % 15 if n else 1067:05}"), "nominal"),
    ("due date", each(lambda n: 44000 + 9 * n), "date"),
    ("order_date", each(lambda n: 20240101 + n % 28), "date"),
    ("a", each(lambda n: 20240101 + n % 28), "date"),
    ("a", each(lambda n: 20_000_000 + 1000 * (n % 50)), "numeric"),
    ("created_at", each(lambda n: 1_700_000_000 + 9000 * n), "date"),
    ("time", each(lambda n: 44000 + n % 50), "numeric"),
    ("a", each(lambda n: f"{1 + n % 28}.{1 + n % 9}.24"), "day-first"),
    ("a", each(lambda n: f"{1 + n % 2}.{1 + n % 3}.{10 + n % 5}"), "nominal"),
    ("a", each(lambda n: 5000 + 7 * n + n % 3), "id"),
    ("a", rng.sample(range(10**9, 10**10), ROWS), "id"),
    ("a", each(lambda n: uuid.UUID(int=n % 14 * 3**77)), "nominal"),
    ("a", each(lambda n: uuid.UUID(int=n % 50 * 3**77)), "group"),
    ("a", each(lambda n: f"{rng.choice(SHOPS)}*{''.join(rng.choices('KLMNPQ', k=5))}"), "text"),
    ("a", each(lambda n: f"{rng.choice(['ELE', 'TOY'])}-{''.join(rng.choices('KLMNPQ', k=5))}"), "text"),
    ("a", each(lambda n: ["1", "0", "NA"][n % 3]), "boolean"),
]


@pytest.mark.parametrize(("name", "cells", "expected"), COLUMNS, ids=[f"{n} {c[1]}"[:30] for n, c, _ in COLUMNS])
def test_a_column_is_recognised_also_where_every_row_is_copied(name, cells, expected):
    assert taken_for(name, cells) == taken_for(name, cells, copies=3) == expected


def customers(name_of, label_of, **roles):
    """Infer 80 customers with four rows each, in no order. Each has an `x` of its own that is no id."""
    rng = random.Random(1)
    own = rng.sample(range(20_000, 90_000), 80)
    rows = [{"who": name_of(n), "x": own[n], "z": rng.random(), "class": label_of(n)} for n in list(range(80)) * 4]
    return infer(Table.of(rng.sample(rows, len(rows))), roles_after(**roles)).schema


COINS = random.Random(2).choices("ab", k=80)


@pytest.mark.parametrize("name_of", [int, lambda n: 70_001 + 3 * n, lambda n: f"K{n}"])
def test_a_repeating_id_is_found_by_its_rows_sharing_a_class(name_of):
    schema = customers(name_of, COINS.__getitem__)
    assert (schema.group, list(schema.kinds)) == ("who", ["x", "z"])


def test_a_repeating_number_that_orders_the_classes_or_says_nothing_stays_an_input():
    assert "who" in customers(int, lambda n: "ab"[n > 30]).kinds
    assert customers(int, lambda n: rng.choice("ab")).group is None
    assert "who" in customers(int, COINS.__getitem__, use=["who"]).kinds


def test_dates_that_may_begin_with_the_year_are_not_guessed():
    cells = each(lambda n: f"{21 + n % 3}/{1 + n % 12:02}/{1 + n % 28:02}")
    with pytest.raises(InputError, match="year-first"):
        inferred("a", cells)
    for roles in {"date": {"a": "year-first"}}, {"previous": {"a": "year-first"}}:
        assert inferred("a", cells, **roles).schema.record({"a": "22/3/25 8:00"})["a"] == "2022-03-25 08:00:00"
    assert taken_for("a", ["/".join(cell.split("/")[::-1]) for cell in cells]) == "day-first"


def test_cleaning_contacts_leaves_out_bare_phone_numbers():
    phones = each(lambda n: 4155550000 + 7 * (n % 10))
    assert "a" in inferred("a", phones).schema.kinds
    assert "phone or account" in inferred("a", phones, clean=["contacts"]).ignored["a"]
    assert "a" in inferred("a", phones, clean=["contacts"], numeric=["a"]).schema.kinds
    assert "price" in inferred("price", phones, clean=["contacts"]).schema.kinds


def test_every_column_has_a_note_that_says_how_to_overrule_it():
    result = inferred("customer_id", each(lambda n: n // 4))
    assert list(result.notes) == ["customer_id", "x", "class"]
    assert "nominal='customer_id' keeps it" in result.notes["customer_id"]
    assert result.notes["x"].startswith("numeric")
    for roles in {"nominal": ["customer_id"]}, {"use": ["customer_id"]}:
        schema = inferred("customer_id", each(lambda n: n // 4), **roles).schema
        assert (schema.kinds["customer_id"], schema.group) == ("nominal", None)


def test_a_group_is_carried_as_a_hash_alone():
    result = inferred("who", each(lambda n: f"person{n // 4}@mail.example"))
    groups = result.schema.align(result.table, labelled=True).columns[GROUP].tolist()
    assert len(set(groups)) == ROWS // 4
    assert groups[0] == groups[3] != groups[4]
    assert "person" not in "".join(groups)


def test_the_previous_kind_holds_until_the_cells_no_longer_fit():
    counts = each(lambda n: n % 5)
    assert inferred("a", counts).undecided == ["a"]
    kept = inferred("a", counts, previous={"a": "nominal"})
    assert (kept.schema.kinds["a"], kept.undecided, kept.warnings) == ("nominal", [], [])
    assert taken_for("a", counts, previous={"a": "nominal"}, numeric=["a"]) == "numeric"
    assert taken_for("n", each(lambda n: n), previous={"n": "numeric"}) == "numeric"
    assert taken_for("a", counts, previous={"a": "boolean"}) == "numeric"
    assert taken_for("a", [""] * ROWS, previous={"a": "day-first"}) == "day-first"
    changed = inferred("a", each(lambda n: SHOPS[n % 4]), previous={"a": "numeric"})
    assert changed.schema.kinds["a"] == "nominal"
    assert "no longer fit" in changed.warnings[0]


def test_only_a_table_of_codes_keeps_few_whole_numbers_nominal():
    rows = [{**{name: rng.randrange(1, 5) for name in "pqrs"}, "class": "a"} for _ in range(40)]
    coded = infer(Table.of(rows), Roles())
    assert (set(coded.schema.kinds.values()), coded.undecided) == ({"nominal"}, list("pqrs"))
    assert set(infer(Table.of([{"t": 0.5, **row} for row in rows]), Roles()).schema.kinds.values()) == {"numeric"}


def test_spellings_of_a_boolean_are_one_value_but_letters_may_be_codes():
    result = inferred("vip", ["yes", "Yes", "yes", "TRUE", "no", "0", "no"])
    assert result.schema.align(result.table).columns["vip"].tolist() == ["yes"] * 4 + ["no"] * 3
    assert inferred("vip", ["Y", "N"]).schema.record({"vip": False})["vip"] == "N"
    assert inferred("ring", ["t", "f", "n"]).schema.columns["ring"].booleans is None


def test_rows_with_no_label_are_left_out_and_counted():
    result = infer(Table.of([{"x": "word", "y": "?"}, {"x": 1.5, "y": "a"}, {"x": 2.5}]), roles_from(label="y"))
    assert (result.unlabelled, result.table.rows, result.schema.kinds) == (2, 1, {"x": "numeric"})
    with pytest.raises(InputError, match="no label"):
        infer(Table.of([{"x": 1, "y": ""}]), Roles())


def test_monotone_needs_an_ordered_column():
    schema = inferred("vip", ["yes", "no"], monotone={"VIP": "up", "x": "down"}).schema
    assert (schema.monotone, schema.kinds["vip"]) == ({"vip": "up", "x": "down"}, "numeric")
    for monotone, said in (
        ({"a": "up"}, "numbers or dates"),
        ({"x": "sideways"}, "x=up or"),
        ({"z": "up"}, "'z'"),
    ):
        with pytest.raises(UsageError, match=said):
            inferred("a", SHOPS, monotone=monotone)
