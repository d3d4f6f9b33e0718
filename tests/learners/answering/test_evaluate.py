import json
import random
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest

from kbstore.checks import examples
from kbstore.learners.answering.metrics import wilson
from kbstore.reports.html import write_html

metrics = pytest.importorskip("sklearn.metrics")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def lights(store):
    """A model, and a file on which it has two right answers, one wrong one and one abstention."""
    rows = [{"text": "light on", "class": "on"}, {"text": "dark off", "class": "off"}]
    store.train("m", rows, learner="bin-pro")
    Path("test.csv").write_text("text,class\nlight on,on\ndark off,off\ndark,on\nzebra,on\n")
    return store.model("m")


@pytest.mark.parametrize("least", [None, 0.8])
def test_figures_equal_those_of_scikit_learn(store, least):
    chance = random.Random(0)
    rows = [row | {"class": chance.choice([row["class"]] * 5 + ["red", "pink"])} for row in examples(300, seed=5)]
    store.train("m", examples(40, seed=4), learner="bin-pro")
    result = store.model("m").evaluate(rows, min_confidence=least)
    answers = store.model("m").classify_many(rows, min_confidence=least)
    truth, given = [row["class"] for row in rows], [answer.label or "" for answer in answers]
    labels = [each.label for each in result.classes]

    assert sorted(labels) == ["blue", "green", "pink", "red"]
    assert result.unknown_classes == ["pink"]
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, given))
    assert result.abstained == given.count("") / 300
    assert (result.abstained > 0) == (least is not None)
    assert result.top3 == pytest.approx(1 - truth.count("pink") / 300)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, given, labels=labels, zero_division=0)
    assert [c.precision for c in result.classes] == pytest.approx(precision)
    assert [c.recall for c in result.classes] == pytest.approx(recall)
    assert result.macro_f1 == pytest.approx(f1.mean())
    wrong = Counter((t, g or None) for t, g in zip(truth, given, strict=True) if t != g)
    assert {(c.label, c.answer): c.rows for c in result.confusions} == wrong
    assert sorted(e.row for e in result.errors) == [row for row in range(300) if truth[row] != given[row]]
    gaps = Counter()
    for answer, label in zip(answers, truth, strict=True):
        gaps[min(int(answer.confidence * 10), 9)] += answer.confidence - (answer.ranking[0].label == label)
    assert result.ece == pytest.approx(sum(map(abs, gaps.values())) / 300)


@pytest.mark.parametrize("learner", ["c45", "svm-pro"])
def test_ranking_figures_equal_those_of_scikit_learn(store, learner):
    chance = random.Random(0)
    rows = [row | {"class": chance.choice([row["class"]] * 3 + ["red"])} for row in examples(400, seed=5)]
    store.train("m", rows[:100], learner=learner)
    result, answers = store.model("m").evaluate(rows[100:]), store.model("m").classify_many(rows[100:])
    truth = [[row["class"] == label for label in answers.classes] for row in rows[100:]]
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, answers.confidences))
    assert result.average_precision == pytest.approx(metrics.average_precision_score(truth, answers.confidences))
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, answers.confidences))
    assert result.baseline == max(map(sum, zip(*truth, strict=True))) / 300


def test_lift_is_that_of_the_rarer_of_two_classes(store):
    rows = [{"x": n, "class": "rare" if n >= 80 else "usual"} for n in range(100)]
    store.train("m", rows, learner="c45", numeric="x")
    result = store.model("m").evaluate([*rows, {"x": 1, "class": ""}])
    assert (result.lift, result.unlabelled, result.rows) == (pytest.approx(5), 1, 100)
    assert store.model("m").evaluate(rows[:80]).auc is None


def test_a_class_that_only_a_rule_gives_leaves_the_figures_of_two_classes(store):
    chance = random.Random(0)
    rows = [
        {"debt": n % 50, "home": chance.choice("aaab"), "class": "yes" if chance.gauss(n % 50, 9) > 35 else "no"}
        for n in range(600)
    ]
    store.train("m", rows[:300], learner="scorecard")
    store.policy("m", rules=[{"when": {"home": "b"}, "then": "refer"}])
    result = store.model("m").evaluate(rows[300:])
    chances = {"yes": [], "no": []}
    for row, answer in zip(rows[300:], store.model("m").classify_many(rows[300:]), strict=True):
        chances[row["class"]].append(answer.probability("yes"))

    def flagged(label, cut_off):
        return sum(each >= cut_off for each in chances[label]) / len(chances[label])

    assert result.ks == pytest.approx(max(flagged("yes", each) - flagged("no", each) for each in chances["yes"]))
    assert result.gini == pytest.approx(2 * result.auc - 1)
    assert [result.as_dict(limit=1)[name] for name in ("ks", "gini")] == [result.ks, result.gini]
    assert result.cut_offs.table
    assert all(each.recall == pytest.approx(flagged("yes", each.probability)) for each in result.cut_offs.table)


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (5, 5), (81, 263), (1, 1)])
def test_the_interval_is_wilsons(right, rows):
    from scipy.stats import binomtest

    assert wilson(right, rows) == pytest.approx(tuple(binomtest(right, rows).proportion_ci(method="wilson")), abs=1e-6)


def test_json_has_the_figures_and_the_wrong_rows(lights, kb):
    result = json.loads(kb("evaluate", "m", "test.csv", "--json").stdout)
    assert [result[key] for key in ("model", "rows", "accuracy", "abstained")] == ["m@1", 4, 0.5, 0.25]
    assert result["accuracy_when_answering"] == pytest.approx(2 / 3)
    assert {"top3", "macro_f1", "ece", "auc", "log_loss"} <= result.keys()
    assert (result["coverage"], result["baseline"]) == (0.75, 0.75)
    assert {e["cells"]["text"]: e["answer"] for e in result["errors"]} == {"dark": "off", "zebra": None}
    assert len(json.loads(kb("evaluate", "m", "test.csv", "--json", "--limit", 1).stdout)["errors"]) == 1


def test_text_says_when_a_list_is_cut(lights, kb):
    assert "Wrong rows, most confident first (1 of 2)" in kb("evaluate", "m", "test.csv", "--limit", 1).stdout
    assert "zebra" in kb("evaluate", "m", "test.csv").stdout


def test_min_accuracy_sets_the_status_and_still_reports(lights, kb):
    kb("evaluate", "m", "test.csv", "--min-accuracy", 0.5)
    failed = kb("evaluate", "m", "test.csv", "--min-accuracy", 0.51, "--json", "--html", "r.html", status=1)
    assert json.loads(failed.stdout)["accuracy"] == 0.5
    assert "below the 0.51" in failed.stderr
    assert "on → (no answer): 1 of 3" in Page("r.html").texts
    kb("evaluate", "m", "test.csv", "--min-accuracy", 90, status=2)


def test_the_page_is_no_more_readable_than_a_private_store(lights, kb):
    Path("kb.fs").chmod(0o600)
    kb("evaluate", "m", "test.csv", "--html", "r.html")
    assert Path("r.html").stat().st_mode & 0o777 == 0o600


def test_the_page_never_replaces_data(lights, kb):
    before = Path("kb.fs").read_bytes()
    assert "would replace" in kb("evaluate", "m", "test.csv", "--html", "kb.fs", status=2).stderr
    assert "folder" in kb("evaluate", "m", "test.csv", "--html", "absent/r.html", status=2).stderr
    assert Path("kb.fs").read_bytes() == before


def test_users_text_stays_text_in_the_page(store):
    script, image = "<script>x</script>", '"><img src=x>'
    store.train(
        "m", [{image: "a", "b": "c", "class": script}, {image: "b", "b": "d", "class": image}], learner="bin-pro"
    )
    rows = [{image: "a", "b": script, "class": image}, {image: "a", "b": "c", "class": script}]
    write_html(store.model("m").evaluate(rows), "r.html")
    page = Page("r.html")
    assert not page.tags.keys() & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    assert {script, image, f"{image}=a, b={script}"} <= set(page.texts)
    assert page.tags["svg"] == 6


def test_a_page_of_very_many_classes_shows_the_worst(store):
    rows = [{"a": f"v{n % 300}", "class": f"c{n % 300}"} for n in range(600)]
    store.train("m", rows, learner="bin-pro")
    write_html(store.model("m").evaluate([*rows, {"a": "v298", "class": "c299"}]), "r.html")
    page = Page("r.html")
    assert "c299 → c298: 1 of 3" in page.texts
    assert page.tags["rect"] == 201
