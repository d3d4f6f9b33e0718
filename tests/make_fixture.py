"""Writes the store, export and answers that later versions of kb must reproduce. Run it once for each store format."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import kbstore
from kbstore.checks import examples, loans
from kbstore.learners.support.store_format import FORMAT
from kbstore.learners.training.registry import LEARNERS

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
ON_ALL_ROWS = ("ib1", "svm-pro", "scorecard", "boosted-trees", "auto")
INTERFACE = """
lexicon:
  lamp: {en: [lamp, light], de: [Lampe, Licht], ja: [電気]}
"""


def train_loans(store):
    """Make a model with a recipe, each kind of correction, an erasure and a policy, and return its rows."""
    rows = [row | {"id": f"L-{number}", "note": "private"} for number, row in enumerate(loans(300, seed=13))]
    options = {"key": "id", "ignore": "note", "time": "opened", "clean": "contacts", "monotone": {"income": "down"}}
    rows = [row | {"class": "safe" if row["class"] == "safe" else "risky"} for row in rows if row["opened"]]
    store.train("loans", rows[10:], learner="scorecard", author="nightly", **options)
    store.learn("loans", rows[:1], label="risky", author="support")
    store.relabel("loans", label="safe", to="sound", author="support")
    store.forget("loans", key=rows[10]["id"], author="support")
    store.erase(key=rows[11]["id"], model="loans", author="privacy")
    rule = {"when": {"income": {"below": 5000}}, "then": "refer"}
    store.policy("loans", precision=0.6, cost={"risky": 2}, rules=[rule], author="risk")
    store.tag("loans", "prod")
    return rows


def main():
    os.environ["KB_AUTHOR"] = "fixture"
    target = HERE / "fixtures" / f"format-{FORMAT}"
    rows, cases = examples(150, seed=11), examples(10, seed=12)
    texts = ["switch the lamp off", "is it raining", "Licht an", "time for bed", "zzxq"]
    asked = {}
    with tempfile.TemporaryDirectory() as folder, kbstore.open(Path(folder, "kb.fs"), create=True) as store:
        for learner in [*LEARNERS, "auto"]:
            store.train(learner, rows if learner in ON_ALL_ROWS else rows[:40], learner=learner)
            store.learn(learner, cases[:1], label="taught")
            asked[learner] = cases
        store.forget("ib1", 3)
        store.tag("ib1@2", "prod")
        store.rollback("ib1")
        store.rollback("ib1", to=3)
        plain = [{name: cell for name, cell in row.items() if name != "text"} for row in rows]
        store.train("table", plain)
        store.train("pairs", plain, learner="svm-pro", params={"pairs": True})
        store.train("text", EXAMPLES / "intents.csv", out_of_scope=["order a pizza", "who won the match", "call home"])
        Path(folder, "interface.yaml").write_text(INTERFACE, encoding="utf-8")
        store.train("lexicon", EXAMPLES / "intents.csv", learner="bin-cat", interface=Path(folder, "interface.yaml"))
        asked |= {"ib1@prod": cases, "ib1@1": cases, "table": cases, "pairs": cases, "text": texts, "lexicon": texts}
        applicants = train_loans(store)
        asked["loans@prod"] = applicants[:10]
        store.tokens.add("support", "review")
        store.pack()
        store.export("c45", target.with_suffix(".kb"))
        store.export("loans", target.with_suffix(".loans.kb"))
        shutil.copy(Path(folder, "kb.fs"), target.with_suffix(".fs"))
        answers = {
            ref: [[each.label, each.confidence] for each in store.model(ref).classify_many(inputs)]
            for ref, inputs in asked.items()
        }
    expected = {"rows": rows, "cases": cases, "texts": texts, "loans": applicants, "answers": answers}
    target.with_suffix(".json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
