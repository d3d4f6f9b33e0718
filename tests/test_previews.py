"""What a change of version would gain or lose, seen before it is made."""

from dataclasses import replace

import pytest
from support import EXAMPLES


@pytest.fixture
def store(store):
    store.train("m", EXAMPLES / "intents.csv")
    store.tag("m", "prod")
    store.learn("m", ["bedtime"], label="sleep")
    store.learn("m@prod", ["lights out"], label="light_on")
    return store


def texts(corrections):
    return [each.values["text"] for each in corrections]


@pytest.mark.parametrize("options", [{}, {"to": 1}, {"to": 1, "keep_corrections": True}])
def test_a_dry_run_of_a_rollback_changes_nothing_and_foretells_the_real_one(store, options):
    stamp = store.stamp()
    foretold = store.rollback("m", dry_run=True, **options)
    assert store.stamp() == stamp
    done = store.rollback("m", **options)
    assert replace(foretold, time=done.time) == done
    assert store.check().ok


def test_the_corrections_that_one_version_has_and_another_lacks(store):
    assert texts(store.corrections("m@2", not_in="m@prod")) == ["bedtime"]
    assert texts(store.corrections("m@prod", not_in="m@2")) == ["lights out"]
    assert store.corrections("m", since="2999-01-01") == []


def test_each_version_names_the_corrections_that_it_added_even_once_they_are_retracted(store):
    store.retract("m", [1])
    made = store.corrections_made("m", [1, 2, 3, 4, 99])
    assert {n: texts(some) for n, some in made.items()} == {1: [], 2: ["bedtime"], 3: ["lights out"], 4: ["lights out"]}
    assert made[2][0].retracted
