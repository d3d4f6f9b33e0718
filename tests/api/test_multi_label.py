"""Several labels a row: reading them, answering with them, and everything that a model lives through."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_tables import tagged_parcels, tagged_tickets
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from support import data_file

import kbstore
from kbstore.learners.answering.card import policy_notes
from kbstore.sklearn import KBClassifier

TICKETS, NEW_TICKETS = tagged_tickets(300, seed=1), tagged_tickets(150, seed=2)
LABELS = ["billing", "login", "shipping"]
BOTH = "my invoice is wrong and the password is rejected"


def write_csv(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_lines(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return path


def as_text(rows, write):
    return [{"text": row["text"], "tags": write(row["tags"])} for row in rows]


def as_indicators(rows):
    return [{"text": row["text"]} | {label: int(label in row["tags"]) for label in LABELS} for row in rows]


def as_parquet(rows):
    pd.DataFrame(rows).to_parquet("rows.parquet")
    return "rows.parquet"


def as_label_studio(tags):
    return json.dumps({"choices": tags}) if len(tags) > 1 else "".join(tags)


def as_postgresql_array(tags):
    return "{" + ",".join(f'"{tag}"' if tag == "login" else tag for tag in tags) + "}"


def as_fasttext(row):
    return " ".join([*(f"__label__{tag}" for tag in row["tags"]), row["text"]])


def stored_labels(store, ref="tickets"):
    return [each.as_dict()["label"] for each in store.model(ref).query("instances")]


@pytest.fixture
def tickets(store):
    store.train("tickets", TICKETS)
    return store.model("tickets")


FORMS = {
    "dicts": (lambda rows: rows, {}),
    "frame": (pd.DataFrame, {}),
    "parquet": (as_parquet, {}),
    "doccano": (
        lambda rows: write_lines(
            "rows.jsonl", (json.dumps({"text": r["text"], "label": r["tags"], "Comments": []}) for r in rows)
        ),
        {},
    ),
    "label studio": (lambda rows: write_csv("rows.csv", as_text(rows, as_label_studio)), {}),
    "pandas csv": (lambda rows: write_csv("rows.csv", as_text(rows, repr)), {}),
    "fasttext": (lambda rows: write_lines("rows.txt", map(as_fasttext, rows)), {}),
    "joined": (lambda rows: write_csv("rows.csv", as_text(rows, " # ".join)), {"multi_label": "#"}),
    "postgresql": (lambda rows: write_csv("rows.csv", as_text(rows, as_postgresql_array)), {}),
    "indicators": (lambda rows: write_csv("rows.csv", as_indicators(rows)), {"label": LABELS}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_sets_in_training_retraining_evaluating_and_teaching(store, form):
    write, options = FORMS[form]
    rows = sorted(TICKETS[:120], key=lambda row: not row["tags"])
    store.train("tickets", write(rows), **options)
    store.train("tickets", write(rows))
    assert stored_labels(store) == [row["tags"] for row in rows]
    assert store.model("tickets").classify(BOTH).label == ["billing", "login"]
    evaluation = store.model("tickets").evaluate(write(rows))
    assert (evaluation.rows, evaluation.micro_f1) == (120, 1)
    store.learn("tickets", write([{"text": "the app crashes", "tags": ["login", "shipping"]}]))
    assert store.model("tickets").classify("the app crashes").label == ["login", "shipping"]


def test_a_sparse_file_lists_its_labels_with_commas(store):
    store.train("sparse", write_lines("rows.svm", ["1,2 1:1 2:1", "1 1:1", "2 2:1"]))
    assert stored_labels(store, "sparse") == [["1", "2"], ["1"], ["2"]]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["[27]", "[8, 20]", "[ 8 27]"], [["27"], ["20", "8"], ["27", "8"]]), (["[0, 10]", "[10, 20]"],) * 2],
)
def test_numbers_in_brackets_are_lists_unless_they_may_be_intervals(store, cells, labels):
    store.train("tickets", [row | {"tags": cell} for row, cell in zip(TICKETS, cells, strict=False)])
    assert stored_labels(store) == labels


def test_a_question_mark_is_no_label_of_a_set(store, tickets):
    with pytest.raises(kbstore.InputError, match="unlabelled"):
        store.learn("tickets", [BOTH], label=["login", "?"])


def test_a_correction_to_a_tag_with_one_label_a_row_does_not_reach_a_version_with_several(store):
    store.train("tickets", [row for row in TICKETS if len(row["tags"]) == 1])
    store.tag("tickets", "prod")
    store.train("tickets", TICKETS, multi_label="list")
    assert any("Only tickets@prod" in each for each in store.relabel("tickets@prod", 1, to="bug").warnings)
    assert stored_labels(store) == [row["tags"] for row in TICKETS]


def test_label_studios_json_has_its_labels_before_its_bookkeeping(store):
    rows = [row for row in TICKETS if row["tags"]]
    bookkeeping = {"annotator": 1, "annotation_id": 7, "lead_time": 2.5}
    export = [{"text": row["text"], "topic": {"choices": row["tags"]}} | bookkeeping for row in rows]
    store.train("tickets", write_lines("export.json", [json.dumps(export)]))
    assert stored_labels(store) == [row["tags"] for row in rows]


def test_a_joined_column_is_refused_until_the_user_says_which_it_is(store):
    rows = as_text([row for row in TICKETS if row["tags"]], ",".join)
    with pytest.raises(kbstore.InputError, match=r"seems to join several labels.*multi_label"):
        store.train("tickets", rows, label="tags")
    store.train("tickets", rows, multi_label="none")
    assert store.train("tickets", rows).warnings == []
    assert store.model("tickets").classify(BOTH).label == "billing,login"


@pytest.mark.parametrize(
    ("write", "choice"), [(";#".join, ";#"), (lambda tags: f";#{';#'.join(tags)};#", ";#"), ("\n".join, "list")]
)
def test_the_refusal_of_joined_cells_names_the_option_that_splits_them(store, write, choice):
    tagged = [row | {"tags": [f"{tag} issue" for tag in row["tags"]]} for row in TICKETS if row["tags"]]
    with pytest.raises(kbstore.InputError, match=f"Add multi_label=.{choice}. to learn"):
        store.train("tickets", as_text(tagged, write))
    store.train("tickets", as_text(tagged, write), multi_label=choice)
    assert stored_labels(store) == [row["tags"] for row in tagged]


def test_a_few_joined_cells_and_those_of_an_existing_recipe_only_warn(store):
    rows = as_text([row for row in TICKETS if row["tags"]], "|".join)
    few = [row for row in rows if "|" not in row["tags"]] + [{"text": BOTH, "tags": "billing|login"}]
    assert any("seems to join" in each for each in store.train("tickets", few).warnings)
    assert any("seems to join" in each for each in store.train("tickets", rows).warnings)


def test_zero_one_columns_after_a_text_are_pointed_out(store):
    assert any("name each of them" in each for each in store.train("tickets", as_indicators(TICKETS)).warnings)


@pytest.mark.parametrize("form", ["doccano", "parquet", "pandas csv"])
def test_lists_of_one_are_single_labels_and_a_later_longer_one_is_refused(store, form):
    write = FORMS[form][0]
    store.train("tickets", write([row for row in TICKETS if len(row["tags"]) == 1]))
    store.learn("tickets", write([{"text": "the app crashes", "tags": ["login"]}]))
    assert store.model("tickets").classify("the app crashes").label == "login"
    for later in (store.train, store.learn):
        with pytest.raises(kbstore.InputError, match="multi_label"):
            later("tickets", write(TICKETS))
    store.train("tickets", write(TICKETS), multi_label="list")
    assert store.model("tickets").classify("the app crashes").label == ["login"]


def test_empty_lists_among_lists_of_one_are_left_out_with_a_warning(store):
    change = store.train("tickets", [row for row in TICKETS if len(row["tags"]) < 2])
    assert change.unlabelled == sum(not row["tags"] for row in TICKETS)
    assert any("with an empty one" in each for each in change.warnings)


def test_an_empty_cell_is_no_label_in_a_data_set_and_unlabelled_in_a_lesson(store):
    extra = [{"text": "good morning", "tags": ""}, {"text": "good night", "tags": "?"}]
    assert store.train("tickets", as_text(TICKETS, "|".join) + extra, multi_label="|").unlabelled == 1
    assert stored_labels(store)[-1] == []
    evaluation = store.model("tickets").evaluate(extra)
    assert (evaluation.rows, evaluation.unlabelled) == (1, 1)
    assert store.learn("tickets", [*extra, {"text": BOTH, "tags": "[]"}]).left_out == [0, 1]
    assert store.model("tickets").classify(BOTH).label == []


def test_the_figures_are_those_of_scikit_learn(store):
    chance = random.Random(0)
    noisy = [row | {"tags": ["login", "odd"]} if chance.random() < 0.2 else row for row in NEW_TICKETS]
    store.train("tickets", TICKETS)
    model, binarizer = store.model("tickets"), MultiLabelBinarizer(classes=[*LABELS, "odd"])
    truth = binarizer.fit_transform(row["tags"] for row in noisy)
    given = binarizer.transform(labels or [] for labels in model.classify_many(noisy).labels)
    figures = model.evaluate(noisy).as_dict()
    assert figures["micro_f1"] == pytest.approx(f1_score(truth, given, average="micro"))
    assert figures["macro_f1"] == pytest.approx(f1_score(truth, given, average="macro", zero_division=0))
    assert figures["accuracy"] == pytest.approx((truth == given).all(axis=1).mean())
    assert figures["unknown_classes"] == ["odd"]


def test_probabilities_are_calibrated_and_a_promised_precision_is_kept(store):
    store.train("parcels", tagged_parcels(2000, seed=1), learner="svm-pro")
    new = tagged_parcels(2000, seed=2)
    before = store.model("parcels").evaluate(new)
    assert before.ece < 0.04
    assert before.precision < 0.9
    store.policy("parcels", precision=0.9)
    after = store.model("parcels").evaluate(new)
    assert after.precision >= 0.9
    assert 0.2 < after.recall < before.recall


def test_a_set_is_as_often_right_as_its_confidence_says_where_every_row_has_a_label(store):
    def labelled(seed):
        chance = random.Random(seed)
        sizes = [chance.randrange(4) for _ in range(2000)]
        return [{"size": size, "tags": [f"t{(size + chance.choice([0, 0, 0, 1, 2])) % 4}"]} for size in sizes]

    store.train("m", labelled(1), label="tags", multi_label="list", learner="scorecard")
    new = labelled(2)
    answers = store.model("m").classify_many(new)
    right = np.mean([given == row["tags"] for given, row in zip(answers.labels, new, strict=True)])
    assert right == pytest.approx(0.6, abs=0.05)
    assert answers.best_confidence.mean() > 0.48  # Independent labels alone give 0.6 × 0.8 × 0.8.
    store.learn("m", [{"size": 9, "tags": []}])
    assert store.model("m").classify({"size": 9}).confidence == 1


def test_corrections_and_their_retractions_outlast_a_training(store, tickets):
    store.learn("tickets", ["the app crashes"], label=["bug", "login"])
    store.relabel("tickets", 1, to=["billing", "shipping"])
    store.relabel("tickets", label="login", to="access")
    store.forget("tickets", 2)
    assert [each.label for each in store.corrections("tickets")][:3] == [
        ["bug", "login"],
        ["billing", "shipping"],
        "access",
    ]
    for _ in range(2):
        assert tickets.classify("the app crashes").label == ["access", "bug"]
        assert tickets.classify(BOTH).label == ["access", "billing"]
        assert stored_labels(store)[0] == ["billing", "shipping"]
        store.train("tickets", TICKETS)
    assert len(list(tickets.query("instances", label="bug"))) == 1
    store.retract("tickets", [1, 2, 3, 4])
    store.train("tickets", TICKETS)
    assert stored_labels(store) == [row["tags"] for row in TICKETS]
    assert store.check().problems == []


def test_an_erased_label_leaves_no_trace(store, tickets):
    store.learn("tickets", ["zebra crossing"], label=["quagga", "login"])
    store.policy("tickets", precision=0.8)
    store.train("tickets", TICKETS)
    store.erase("quagga")
    assert b"quagga" not in Path("kb.fs").read_bytes()
    assert tickets.classify(BOTH).label == ["billing", "login"]


@pytest.mark.parametrize("learner", ["scorecard", "boosted-trees"])
def test_boosted_heads_share_one_vocabulary_through_lessons_an_erasure_and_an_export(store, learner):
    def terms(ref):
        [vocabulary] = {head.text.model.vocabulary for head in store.model(ref).classifier.learner.heads}
        return set(vocabulary.keys.tolist()) - {0}

    store.train("tickets", tagged_tickets(520, seed=1), learner=learner)  # Too many to retrain for each lesson.
    trained = terms("tickets")
    store.learn("tickets", ["quagga"], label=["billing"])
    taught = terms("tickets") - trained
    store.learn("tickets", ["my password"], label=["login", "urgent"])
    store.erase("quagga")
    assert b"quagga" not in Path("kb.fs").read_bytes()
    assert taught and not taught & terms("tickets")
    store.forget("tickets", 1)
    store.export("tickets", "tickets.kb")
    with kbstore.open("other.fs", create=True) as other:
        other.import_("tickets.kb")
        assert other.check().problems == store.check().problems == []
        answers = list(other.model("tickets").classify_many([row["text"] for row in NEW_TICKETS[:20]]))
    alone = [store.model("tickets").classify(row["text"]) for row in NEW_TICKETS[:20]]
    assert [answer.confidence for answer in answers] == [answer.confidence for answer in alone]
    assert [answer.label for answer in answers] == [row["tags"] for row in NEW_TICKETS[:20]]


def test_every_rule_that_matches_adds_its_label(store, tickets):
    rules = [
        {"when": {"text": {"has": word}}, "then": label}
        for word, label in [("wrong", "urgent"), ("password", "shipping")]
    ]
    store.policy("tickets", rules=rules)
    answer = tickets.classify(BOTH)
    assert answer.label == ["billing", "login", "shipping", "urgent"]
    assert answer.explain().facts["labels"]["shipping"]["rule_number"] == 2


def test_diff_gives_the_precision_of_single_labels_as_evaluate_does(store, tickets):
    rows = [row | {"tags": row["tags"][:1]} for row in NEW_TICKETS]
    evaluation = tickets.evaluate(rows)
    assert evaluation.precision != evaluation.accuracy_when_answering
    assert store.diff("tickets", "tickets", on=rows).performance.new.precision == pytest.approx(evaluation.precision)


def test_diff_judges_whole_sets(store, tickets):
    store.learn("tickets", [BOTH], label=[])
    (changed,) = store.diff("tickets@1", "tickets@2", on=[{"text": BOTH, "tags": ["login", "billing"]}]).answers
    assert (changed.old, changed.new, changed.truth, changed.verdict) == (
        ["billing", "login"],
        [],
        ["billing", "login"],
        "worse",
    )


def test_audit_finds_a_missing_label_and_its_sheet_mends_it(store, kb):
    wrong = next(row for row, each in enumerate(TICKETS) if len(each["tags"]) == 2)
    store.train(
        "tickets", [each | {"tags": each["tags"][:1]} if row == wrong else each for row, each in enumerate(TICKETS)]
    )
    (suspect,) = store.model("tickets").audit()
    assert (suspect.id, suspect.suggested) == (wrong + 1, TICKETS[wrong]["tags"])
    Path("audit.csv").write_text(kb("audit", "tickets").stdout)
    kb("relabel", "tickets", "--input", "audit.csv")
    assert stored_labels(store) == [row["tags"] for row in TICKETS]


def test_audit_lists_few_rows_of_a_set_with_many_labels(store):
    rows = pd.read_csv(data_file("multilabel/nlupp_banking.train.csv.gz"), dtype=str, keep_default_na=False)
    store.train("m", rows, multi_label="|")
    assert 0 < len(store.model("m").audit(top=len(rows)).suspects) < len(rows) / 10


def test_audit_finds_wrong_labels_even_where_many_are_wrong(store):
    rows = tagged_tickets(900, seed=3)
    wrong = set(range(0, len(rows), 4))
    for row in wrong:
        rows[row]["tags"] = sorted(set(rows[row]["tags"]) ^ {LABELS[row % 3]})
    store.train("m", rows)
    listed = {each.id - 1 for each in store.model("m").audit(top=len(rows))}
    assert len(listed & wrong) > 0.7 * max(len(wrong), len(listed))


def test_a_class_that_looks_like_a_list_stays_whole_with_one_label_a_row(store):
    whole = '["billing", "login"]'
    store.train("m", as_text(TICKETS, json.dumps), multi_label="none")
    store.learn("m", [BOTH], label=whole)
    answer = store.model("m", log="log.db").classify(BOTH)
    store.outcomes("m", [{"answer_id": answer.id, "tags": whole}], log="log.db")
    assert [each.label for each in store.corrections("m")] == [whole]
    assert [each.label for each in store.monitor("m", log="log.db").classes] == [whole]


def test_erase_shows_the_labels_that_it_found_as_a_list(store, tickets):
    store.learn("tickets", ["a note from Quillfeather"], label=["billing", "login"])
    assert [each.label for each in store.erase("Quillfeather", dry_run=True).found] == [["billing", "login"]]


def test_suggest_prefers_a_row_with_an_uncertain_label(tickets):
    sure = [row["text"] for row in NEW_TICKETS]
    best = tickets.suggest([*sure, "the password"], top=200)
    margins = tickets.classify_many([each.values["text"] for each in best]).margins
    assert all(isinstance(each.label, list) for each in best)
    assert margins[:10].mean() < margins[-10:].mean()


def test_outcomes_are_judged_by_set_and_by_label(store, tickets):
    model = store.model("tickets", log="log.db")
    ids = [model.classify(BOTH).id for _ in range(2)] + list(model.classify_many([BOTH] * 2).ids)
    labels = [["login", "billing"], ["billing"], "[]", ""]
    outcomes = [{"answer_id": id_, "tags": tags} for id_, tags in zip(ids, labels, strict=True)]
    assert store.outcomes("tickets", outcomes, log="log.db").matched == 3
    report = store.monitor("tickets", log="log.db").as_dict()
    assert (report["accuracy"], report["precision"]) == (pytest.approx(1 / 3), 0.5)
    assert (report["recall"], report["micro_f1"]) == (1, pytest.approx(2 / 3))
    assert {each["label"]: each["precision"] for each in report["classes"]} == pytest.approx(
        {"billing": 2 / 3, "login": 1 / 3}
    )
    assert tickets.evaluate(store.export_outcomes("tickets", log="log.db")).precision == 0.5


def test_outcomes_warn_of_an_empty_cell_but_not_of_an_empty_list(store, tickets, caplog):
    answer = store.model("tickets", log="log.db").classify(BOTH)
    store.outcomes("tickets", [{"answer_id": answer.id, "tags": "[]"}], log="log.db")
    assert "Write []" not in caplog.text
    store.outcomes("tickets", [{"answer_id": answer.id, "tags": ""}], log="log.db")
    assert "in 1 row. Write []" in caplog.text


def test_labels_that_a_rule_adds_are_no_part_of_the_promise_in_a_release(store, tickets):
    def promise():
        checks = store.release("tickets", "prod", on=NEW_TICKETS, dry_run=True).checks
        return next(each for each in checks if each.name == "promise")

    store.policy("tickets", precision=0.9)
    without_rule = promise()
    store.policy("tickets", rules=[{"when": {"text": {"missing": False}}, "then": "triage"}])
    assert without_rule.passed
    assert promise() == without_rule


def test_labels_that_a_rule_or_a_lesson_gives_are_no_part_of_the_live_precision(store, tickets):
    store.policy("tickets", precision=0.9, rules=[{"when": {"text": {"missing": False}}, "then": "escalate"}])
    store.learn("tickets", [{"text": "a taught ticket", "tags": ["billing", "login"]}])
    model = store.model("tickets", log="log.db")
    answer, taught = model.classify(BOTH), model.classify("a taught ticket")
    assert answer.label == ["billing", "escalate", "login"]
    outcomes = [{"answer_id": answer.id, "tags": ["billing"]}, {"answer_id": taught.id, "tags": "[]"}]
    store.outcomes("tickets", outcomes, log="log.db")
    assert store.monitor("tickets", log="log.db").precision == 0.5


def test_a_release_counts_the_precision_by_label_as_evaluate_does(store, tickets):
    rows = [{"text": BOTH, "tags": ["billing"]}]
    assert store.release("tickets", "prod", on=rows, dry_run=True).new.precision == 0.5
    assert tickets.evaluate(rows).precision == 0.5


def test_the_notes_on_a_policy_say_that_rules_add_labels(store, tickets):
    store.policy("tickets", rules=[{"when": {"text": {"has": "lawyer"}}, "then": "legal"}])
    notes = " ".join(policy_notes(store.model("tickets").classify_many([BOTH]).classifier))
    assert "adds its label: Rule 1: if text has lawyer then legal." in notes
    assert "highest probability" not in notes


def test_release_refuses_a_version_that_misses_a_label(store, tickets):
    store.tag("tickets", "prod")
    store.relabel("tickets", label="login", to="access")
    store.release("tickets", "prod", on=NEW_TICKETS, must_pass=[{"text": BOTH, "tags": ["access", "billing"]}])
    store.train("tickets", [row | {"tags": [tag for tag in row["tags"] if tag != "billing"]} for row in TICKETS])
    checks = store.release("tickets", "prod", on=NEW_TICKETS, dry_run=True).checks
    assert {each.name for each in checks if not each.passed} >= {"lost_class"}


@pytest.mark.parametrize(
    "attempt",
    [
        lambda store: store.train("tickets", TICKETS, learner="ib1"),
        lambda store: store.train("tickets", TICKETS, out_of_scope=["sing a song"]),
        lambda store: store.policy("tickets", cost={"billing": 5}),
        lambda store: store.forget("tickets", label="billing"),
        lambda store: store.export("tickets", "tickets.sql"),
        lambda store: kbstore.compare(TICKETS),
    ],
)
def test_what_needs_one_label_a_row_refuses(store, tickets, attempt):
    with pytest.raises(kbstore.KBError, match=r"several labels|one label a row"):
        attempt(store)
    assert store.info("tickets").version == 1


def test_the_command_line_reads_and_prints_sets(store, kb):
    path = write_csv("rows.csv", as_indicators(TICKETS))
    assert "estimated F1" in kb("train", "tickets", path, *(f"--label={label}" for label in LABELS)).stdout
    kb("learn", "tickets", "the app crashes", "--as", "login", "--as", "bug")
    (row,) = csv.DictReader(kb("classify", "tickets", BOTH, "--reasons", 1, "--explain").stdout.splitlines())
    assert json.loads(row["label"]) == ["billing", "login"]
    assert [reason.partition(":")[0] for reason in sorted(row["reason_1"].split("; "))] == ["billing", "login"]
    assert json.loads(kb("classify", "tickets", "the app crashes", "--json").stdout)["label"] == ["bug", "login"]
    assert "micro F1: 100.0%" in kb("evaluate", "tickets", path, "--html", "report.html", "--by", "labels").stdout
    assert "billing" in kb("show", "tickets", "--html", "model.html").stdout + Path("model.html").read_text()


def test_scikit_learn_gets_its_labels_back_in_the_form_that_it_gave(store):
    texts, lists = [row["text"] for row in TICKETS], [row["tags"] for row in TICKETS]
    matrix = MultiLabelBinarizer().fit_transform(lists)
    by_matrix = KBClassifier().fit(texts, matrix)
    assert by_matrix.predict([BOTH]).tolist() == [[1, 1, 0]]
    assert (by_matrix.predict_proba([BOTH]) > 0.5).tolist() == [[True, True, False]]
    assert by_matrix.partial_fit(["the app crashes"], np.array([[0, 1, 1]])).predict(["the app crashes"]).tolist() == [
        [0, 1, 1]
    ]
    by_lists = KBClassifier().fit(texts, lists).partial_fit(["the app crashes"], [["bug"]])
    by_lists.save(store, "tickets")
    for estimator in (by_lists, KBClassifier.load(store, "tickets")):
        assert estimator.predict([BOTH, "the app crashes"]).tolist() == [["billing", "login"], ["bug"]]


def test_training_again_warns_of_a_label_that_only_lessons_have_and_not_of_a_set(store):
    rows = [row for row in TICKETS[:60] if len(row["tags"]) < len(LABELS)]
    store.train("m", rows, label="tags")
    store.learn("m", ["everything is wrong"], label=LABELS)
    store.learn("m", ["the app crashes at login"], label=["bug", "login"])
    warnings = [each for each in store.train("m", rows).warnings if "Only taught" in each]
    assert [each.split(".")[0] for each in warnings] == ["Only taught examples have the class 'bug'"]


@pytest.mark.parametrize("cell", ["billing,login", "billing | login", "[billing, login]"])
def test_a_lesson_that_joins_known_labels_is_refused(store, cell):
    store.train("m", TICKETS[:60], label="tags")
    with pytest.raises(kbstore.InputError, match=r'as a list: \["billing", "login"\]'):
        store.learn("m", [{"text": BOTH, "tags": cell}])


def test_zero_one_columns_keep_their_headings_through_a_renaming_lessons_and_outcomes(store):
    store.train("m", as_indicators(TICKETS), label=LABELS)
    store.relabel("m", label="login", to="access")
    store.learn("m", as_indicators(NEW_TICKETS[:20]))
    answers = store.model("m", log="answers.db").classify_many([BOTH])
    store.outcomes("m", [{"answer_id": answers.ids[0], "labels": ["access", "billing"]}], log="answers.db")
    exported = store.export_outcomes("m", log="answers.db")
    assert exported == [{"text": BOTH, "billing": "1", "login": "1", "shipping": "0"}]
    store.train("m", as_indicators(TICKETS) + exported)
    assert sorted(store.model("m").classifier.classes) == ["access", "billing", "shipping"]
