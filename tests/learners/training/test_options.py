"""Every declared training option reaches the command line, the API, the recipe, compare and the estimator."""

import csv
import json
import random
from pathlib import Path

import pytest

import kbstore
from kbstore.learners.training.options import KEPT_OPTIONS, OPTIONS, ColumnOptions, ModelOptions, declared
from kbstore.learners.training.recipe import Recipe

VALUES = {
    "learner": "scorecard",
    "params": {"positive": "no"},
    "label": "late",
    "multi_label": "|",
    "key": "ref",
    "group": "shop",
    "time": "income",
    "weight": "children",
    "text": ["shop"],
    "nominal": ["children"],
    "numeric": ["children"],
    "ignore": ["shop"],
    "use": ["ref"],
    "date": {"opened": "day-first"},
    "monotone": {"income": "down"},
    "bins": {"income": "30,45.5"},
    "clean": ["quotes"],
}
"""A value for each option that a table can show, as a recipe's JSON gives it back."""
TEXT_VALUES = {"interface": "words.yaml", "out_of_scope": "other.csv", "unlabelled": "other.csv"}
TESTED_ELSEWHERE = {"semantic"}
"""It needs an embedding model, as `test_semantic.py` has."""
KEPT = [name for name in [*VALUES, *TEXT_VALUES] if name in KEPT_OPTIONS]


def loans():
    rng = random.Random(0)
    incomes = [round(rng.uniform(10, 90), 1) for _ in range(60)]
    return [
        {
            "ref": f"L{7000 + n}",
            "shop": rng.choice(["north", "south", "east", "west"]),
            "opened": f"{13 + n % 15}/0{1 + n % 9}/2024",
            "children": rng.randrange(4),
            "income": income,
            "late": "yes" if income < 40 else "no",
        }
        for n, income in enumerate(incomes)
    ]


def case_for(name):
    """Return the rows, and the options that include `name`, having written any file that they need."""
    if name in VALUES:
        learner = "scorecard" if name in ("params", "monotone", "bins") else "c45"
        return loans(), {"learner": learner, name: VALUES[name]}
    Path("words.yaml").write_text("lexicon:\n  parcel:\n    en: [package]\n")
    Path("other.csv").write_text("text\nsing me a song\nwhat is the weather like\n")
    topics = {"billing": "my invoice is wrong", "shipping": "where is my parcel"}
    rows = [{"text": f"{text} {n}", "queue": queue} for n in range(10) for queue, text in topics.items()]
    return rows, {"learner": "svm-pro", name: TEXT_VALUES[name]}


def as_file(rows):
    with Path("data.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return "data.csv"


def as_flags(options):
    words = []
    for name, value in options.items():
        if isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items()]
        for item in value if isinstance(value, list) else [value]:
            words += ["--param" if name == "params" else "--" + name.replace("_", "-"), item]
    return words


def split(rows):
    label = list(rows[0])[-1]
    return [{name: row[name] for name in row if name != label} for row in rows], [row[label] for row in rows]


def test_each_option_is_tested():
    assert OPTIONS.keys() == {*VALUES, *TEXT_VALUES, *TESTED_ELSEWHERE, "unset", "fresh", "force"}


def test_each_option_is_in_the_help_and_each_kept_one_has_a_place_in_the_recipe(kb):
    for command, options in ("train", OPTIONS), ("compare", declared(ColumnOptions)):
        shown = kb(command, "--help").stdout.split()
        assert {"--" + (each.flag or name.replace("_", "-")) for name, each in options.items()} <= set(shown)
    assert [name for name in KEPT_OPTIONS if Recipe().value_of(name)] == ["learner"]


@pytest.mark.parametrize("name", KEPT)
def test_the_api_and_the_command_line_keep_an_option_until_it_is_unset(store, kb, name):
    rows, options = case_for(name)
    recipe = store.train("api", rows, **options).recipe
    assert recipe[name] == VALUES[name] if name in VALUES else recipe[name]
    assert json.loads(kb("train", "cli", as_file(rows), *as_flags(options), "--json").stdout)["recipe"] == recipe
    with kbstore.open("kb.fs") as reopened:
        assert reopened.train("cli", rows).recipe == recipe
    if name != "label":  # Every training has one.
        assert store.train("api", rows, unset=name).recipe.get(name) != recipe[name]


def test_an_option_that_is_not_kept_holds_for_its_own_training(store, kb):
    assert "ref" not in store.train("m", loans(), learner="c45").columns
    change = store.train("m", loans(), use="ref")
    assert "ref" in change.columns
    assert "use" not in change.recipe
    kb("train", "m", as_file(loans()[:20]), status=1)
    kb("train", "m", "data.csv", "--force", "--unset", "learner", "--nominal", "children")
    assert "nominal" not in json.loads(kb("train", "m", "data.csv", "--fresh", "--json").stdout)["recipe"]


def test_an_unknown_option_is_refused_with_the_nearest(store):
    with pytest.raises(kbstore.UsageError, match="Did you mean 'monotone'"):
        store.train("m", loans(), monotonic="income=down")
    with pytest.raises(kbstore.UsageError, match="no option 'fresh'"):
        kbstore.compare(loans(), fresh=True)


@pytest.mark.parametrize("name", [name for name in declared(ColumnOptions) if name != "multi_label"])
def test_compare_checks_each_column_option_against_the_data(kb, name):
    wrong = dict.fromkeys(["absent"], *VALUES[name].values()) if isinstance(VALUES[name], dict) else "absent"
    with pytest.raises(kbstore.UsageError, match="absent"):
        kbstore.compare(loans(), learners="c45", **{name: wrong})
    assert "absent" in kb("compare", as_file(loans()), "--learner", "c45", *as_flags({name: wrong}), status=2).stderr


def test_compare_skips_the_learners_that_cannot_keep_a_constraint():
    result = kbstore.compare(loans(), learners=["c45", "scorecard"], monotone="income=down", folds=2)
    assert ([each.learner for each in result.results], list(result.skipped)) == (["scorecard"], ["c45"])


@pytest.fixture
def estimator_class():
    pytest.importorskip("sklearn")
    from kbstore.sklearn import KBClassifier

    return KBClassifier


def test_the_estimator_has_each_option_of_a_model_as_a_parameter(estimator_class):
    assert estimator_class().get_params().keys() == declared(ModelOptions).keys() - {"label"}


@pytest.mark.parametrize("name", [name for name in KEPT if name != "label"])
def test_a_cloned_estimator_trains_with_an_option_and_saves_it(store, estimator_class, name):
    from sklearn.base import clone

    rows, options = case_for(name)
    saved = clone(estimator_class(**options)).fit(*split(rows)).save(store, "estimator")
    trained = store.train("api", rows, **options)
    assert (saved.recipe[name], saved.columns) == (trained.recipe[name], trained.columns)


def test_saving_an_estimator_keeps_the_constraints_of_the_recipe(store, estimator_class):
    store.train("m", loans(), learner="scorecard", monotone="income=up")  # Against the data, so that it shows.
    inputs, labels = split(loans())
    poor, rich = (inputs[0] | {"income": income} for income in (15, 85))
    free = estimator_class("scorecard").fit(inputs, labels)
    assert free.predict([poor, rich]).tolist() == ["yes", "no"]

    change = free.save(store, "m")
    assert change.recipe["monotone"] == {"income": "up"}
    assert "fitted again" in change.warnings[-1]
    loaded = estimator_class.load(store, "m")
    late_if_poor, late_if_rich = loaded.predict_proba([poor, rich])[:, 1]
    assert late_if_poor <= late_if_rich
    assert loaded.get_params()["monotone"] == {"income": "up"}
    with pytest.raises(kbstore.UsageError, match="c45 cannot keep to monotone"):
        estimator_class("c45").fit(inputs, labels).save(store, "m")
