import pickle

import numpy as np
import pytest

import kbstore
from kbstore.checks import TEST, TRAIN
from kbstore.learners.multilabel.heads import HEADS
from kbstore.learners.training.registry import LEARNERS

pytest.importorskip("sklearn")
pd = pytest.importorskip("pandas")

from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.utils.estimator_checks import check_estimator  # noqa: E402

from kbstore.sklearn import KBClassifier  # noqa: E402


def split(rows):
    inputs = [{name: None if cell == "" else cell for name, cell in row.items() if name != "class"} for row in rows]
    return inputs, [row["class"] for row in rows]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("learner", ["auto", *LEARNERS])
def test_every_learner_passes_the_estimator_checks(learner):
    # As with scikit-learn's own forests and SVMs, a weight of 2 is not exactly a repeated row.
    unequal = {"check_sample_weight_equivalence_on_dense_data": "Bins, folds and least supports count rows."}
    results = check_estimator(KBClassifier(learner), expected_failed_checks=unequal, on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 45
    takes_label_sets = learner in ("auto", "svm-pro", *HEADS)
    assert any("multilabel" in each["check_name"] for each in results) == takes_label_sets


@pytest.mark.parametrize("library", ["records", "pandas", "polars", "pyarrow"])
def test_tables_go_in_directly_and_answer_as_the_store_does(store, library):
    def table(rows):
        if library == "records":
            return rows
        module = pytest.importorskip(library)
        return module.Table.from_pylist(rows) if library == "pyarrow" else module.DataFrame(rows)

    store.train("m", TRAIN, learner="ib1-ig")
    expected = store.model("m").classify_many(TEST)
    (inputs, labels), (asked, _) = split(TRAIN), split(TEST)
    estimator = KBClassifier("ib1-ig").fit(table(inputs), labels)
    backwards = table([dict(reversed(row.items())) for row in asked])

    assert estimator.feature_names_in_.tolist() == ["shape", "side", "size", "text"]
    assert estimator.predict(backwards).tolist() == expected.labels
    by_name = [[dict(answer.ranking)[label] for label in ("blue", "green", "red")] for answer in expected]
    assert estimator.predict_proba(backwards).tolist() == by_name


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_sequence_of_texts_is_text(container):
    estimator = KBClassifier("bin-pro").fit(container(["light on", "music off"]), [7, 10])
    assert estimator.predict(container(["some music", "the light"])).tolist() == [10, 7]
    assert "music" in str(estimator.explain(["some music"])[0])


def test_columns_of_an_array_are_numeric_unless_told_otherwise():
    inputs, labels = np.array([[1], [1], [10]]), ["low", "low", "high"]
    assert KBClassifier("ib1").fit(inputs, labels).predict([[9]]).tolist() == ["high"]
    assert KBClassifier("ib1", nominal=[0]).fit(inputs, labels).predict([[9]]).tolist() == ["low"]
    with pytest.raises(kbstore.UsageError, match="no column '3'"):
        KBClassifier("ib1", nominal=3).fit(inputs, labels)


def test_partial_fit_adds_examples_and_classes():
    estimator = KBClassifier("ib1").partial_fit([[0.0], [1.0]], [2, 10], classes=[2, 5, 10])
    assert estimator.predict_proba([[0.9]]).tolist() == [[0, 0, 1]]
    estimator.partial_fit([[0.8], [3.0]], [5, 1])
    assert estimator.classes_.tolist() == [1, 2, 5, 10]
    assert estimator.predict([[0.1], [0.7], [1.1], [4.0]]).tolist() == [2, 5, 10, 1]


def test_it_is_saved_into_a_store_and_loaded_from_one(store, kb):
    inputs, labels = split(TRAIN)
    frame, asked = pd.DataFrame(inputs), pd.DataFrame(split(TEST)[0])
    estimator = KBClassifier("ib1", {"k": 3}).fit(frame, pd.Series(labels, name="colour"))
    change = estimator.save(store, "m", message="from a notebook")
    assert (change.model, change.label, change.params["k"]) == ("m@1", "colour", 3)

    loaded = KBClassifier.load(kbstore.open("kb.fs"), "m")
    assert np.array_equal(loaded.predict_proba(asked), estimator.predict_proba(asked))
    assert kbstore.open("kb.fs").model("m").classify_many(TEST).labels == estimator.predict(asked).tolist()
    loaded = pickle.loads(pickle.dumps(loaded)).partial_fit(asked[:1], ["black"])
    assert loaded.save(store, "m").model == "m@2"
    assert kbstore.open("kb.fs").model("m").classify(TEST[0]).label == "black"
    with kbstore.open("other.fs", create=True) as other:
        assert estimator.save(other, "m").instances == len(TRAIN)


def test_a_model_fitted_on_an_array_is_loaded_for_arrays(store):
    inputs = np.eye(12)
    KBClassifier("ib1").fit(inputs, list("abcdefghijkl")).save(store, "m")
    assert "".join(KBClassifier.load(store, "m").predict(inputs)) == "abcdefghijkl"


def test_a_grid_search_can_set_learners_and_parameters():
    inputs, labels = split(TRAIN)
    grid = [{"learner": ["ib1"], "params": [{"k": 1}, {"k": 60}]}, {"learner": ["bin-pro"]}]
    search = GridSearchCV(KBClassifier(), grid, cv=3, error_score="raise").fit(pd.DataFrame(inputs), labels)
    near, everything, _ = search.cv_results_["mean_test_score"]
    assert near > 0.8 > everything


def test_labels_that_kb_could_not_tell_apart_are_refused():
    with pytest.raises(kbstore.InputError, match="white space"):
        KBClassifier("ib1").fit([[0], [1]], ["a", "a "])


def test_a_boolean_mask_selects_columns():
    X = np.array([[0.1, 5, 1], [0.9, 6, 2], [0.2, 7, 3], [0.8, 8, 4]])
    fitted = KBClassifier("ib1", ignore=[False, False, True]).fit(X, list("abab"))
    assert list(fitted.classifier_.schema.kinds) == ["x0", "x1"]


def test_the_first_text_may_be_missing():
    fitted = KBClassifier("bin-cat").fit([None, "lamp on", "play jazz"], ["none", "light", "music"])
    assert fitted.predict([None, "play some jazz"])[1] == "music"


def test_integer_categories_are_nominal():
    X = pd.DataFrame({"store": pd.Categorical(list(range(20)) * 2), "size": np.arange(40) / 7})
    assert KBClassifier("c45").fit(X, [0, 1] * 20).classifier_.schema.kinds == {"store": "nominal", "size": "numeric"}


def test_a_model_fitted_on_an_array_reads_a_frame_by_position():
    fitted = KBClassifier("ib1").fit([[0.1, 1], [0.9, 1]], ["low", "high"])
    assert fitted.predict(pd.DataFrame({"a": [0.8], "b": [1]})).tolist() == ["high"]


def test_a_grid_sets_one_parameter_of_the_learner():
    search = GridSearchCV(KBClassifier("ib1", {"metric": "mvdm"}), {"params__k": [3]}, cv=2).fit(*split(TRAIN))
    assert search.best_estimator_.params == {"metric": "mvdm", "k": 3}
    assert search.best_estimator_.classifier_.learner.params.k == 3


def test_saving_keeps_the_corrections_of_the_version_before(store):
    store.train("m", TRAIN[:40], learner="ib1")
    store.learn("m", [TEST[0]], label="taught")
    store.forget("m", 1)
    store.policy("m", cost={"red": 3})
    assert KBClassifier("c45").fit(*split(TRAIN)).save(store, "m").instances == len(TRAIN)
    assert store.model("m").classify(TEST[0]).label == "taught"
    assert store.model("m").classifier.policy.costs == {"red": 3}
    assert store.train("m", TRAIN).reapplied == {"taught": 1, "forgotten": 1}


def test_saving_keeps_the_recipes_bins_and_the_name_of_its_weights(store):
    ages = np.random.default_rng(0).integers(18, 80, 400)
    table = pd.DataFrame({"age": ages, "w": 1 + ages % 2, "late": np.where(ages > 47, "yes", "no")})
    store.train("m", table, learner="scorecard", label="late", weight="w", bins={"age": [30, 60]})
    free = KBClassifier("scorecard").fit(table[["age"]], table["late"], sample_weight=table["w"])
    change = free.save(store, "m")
    assert "fitted again" in change.warnings[-1]
    younger, older = store.model("m").classify_many([{"age": 30}, {"age": 59}])
    assert younger.ranking == older.ranking
    recipe = store.train("m", table).recipe
    assert (recipe["bins"], recipe["weight"]) == ({"age": "30,60"}, "w")

    own = KBClassifier("scorecard", bins={"age": [48]}).fit(table[["age"]], table["late"])
    assert own.save(store, "m").recipe["bins"] == {"age": "48"}
    with pytest.raises(kbstore.UsageError, match="c45 cannot keep to bins"):
        KBClassifier("c45").fit(table[["age"]], table["late"]).save(store, "m")


@pytest.mark.parametrize("form", ["lists", "matrix", "joined"])
def test_the_score_of_several_labels_is_the_share_of_whole_sets_that_are_right(form):
    texts, lists = ["red hat", "blue hat", "red shoe", "blue shoe"], [["red", "hat"], ["hat"], ["red"], ["plain"]]
    y = {
        "lists": lists,
        "matrix": [[int(label in row) for label in ("hat", "plain", "red")] for row in lists],
        "joined": ["|".join(row) for row in lists],
    }[form]
    estimator = KBClassifier("svm-pro", multi_label="|" if form == "joined" else None).fit(texts * 5, y * 5)
    assert estimator.score(texts, y) == 1
    assert estimator.score(texts, [y[1], *y[1:]], sample_weight=[2, 1, 1, 1]) == pytest.approx(3 / 5)
    assert estimator.score(texts[1:3], y[1:3]) == 1
