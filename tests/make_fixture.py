"""Writes the store, exports, log and answers that later versions of kb must reproduce. Run it once for each format."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from made_tables import applicants, crossed, tagged_parcels, tagged_tickets

import kbstore
from kbstore.checks import examples, loans
from kbstore.learners.support.store_format import FORMAT
from kbstore.learners.training.registry import LEARNERS

HERE = Path(__file__).resolve().parent
EXAMPLES = Path("examples")
"""Relative, since a version records the name of its file."""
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


def train_tickets(store):
    """Make a model with a protected tag, a release, a guess, a replaced row, a retraction and a banned phrase."""
    rows = [
        {"id": f"T-{n}", "text": row["text"], "class": row["class"]} for n, row in enumerate(examples(150, seed=14))
    ]
    store.train("tickets", [*rows[:90], {"id": "T-x", "text": "ring Elm Terrace", "class": "red"}], key="id")
    store.tag("tickets", "signed", protect=True)
    store.learn("tickets", ["plum"], label="blue", key="T-guess", provisional=True, author="model")
    store.learn("tickets", ["lemon"], label="green", key=rows[0]["id"], author="support")
    mistake = store.learn("tickets", ["tomato"], label="blue", key="T-wrong", author="support")
    store.retract("tickets", *mistake.corrections)
    store.erase("elm terrace", model="tickets", author="privacy")
    store.release("tickets", "prod", on=rows[90:], force=True)
    return rows


def train_on_own_columns(store):
    """Make the models that need data of their own, and return some cases for each."""
    rows = [row | {"w": 1 + n % 3} for n, row in enumerate(applicants(400, seed=15)[0])]
    store.train("card", rows, learner="scorecard", weight="w", bins={"income": [30, 60]}, params={"pdo": 20})
    grid = crossed(200, seed=16, classes=4)
    store.train("shared", grid, learner="boosted-trees", params={"rounds": 5, "trees": "shared"})
    calls = [
        {"at": f"2024-03-{1 + n % 28:02}T{n % 24:02}:30+09:00", "took": f"{20 + n % 9}:06:00"}
        | {"class": "late" if n % 24 > 17 or n % 9 > 6 else "early"}
        for n in range(150)
    ]
    store.train("calls", calls, learner="c45")
    cases = {"card": rows, "shared": grid, "calls": calls, "tags": tagged_tickets(100, seed=17)}
    store.train("tags", cases["tags"])
    store.learn("tags", [{"text": "the app crashes", "tags": ["bug", "login"]}])
    cases["tags-text"] = cases["tags"]
    store.train("tags-text", cases["tags"], learner="boosted-trees", params={"rounds": 5})
    store.learn("tags-text", tagged_tickets(12, seed=19))  # So many corrections are archived.
    for learner in ("scorecard", "c45", "igtree", "bs-tree", "bd-tree", "foil", "bin-rules", "c45-rules", "se-tree"):
        cases[f"tags-{learner}"] = tagged_parcels(40, seed=18)
        store.train(f"tags-{learner}", cases[f"tags-{learner}"], learner=learner)
    return {name: rows[:10] for name, rows in cases.items()}


def write_log(store, tickets, path):
    """Log 20 answers with their outcomes. This notes the log's path in the store, so copy the store first."""
    store.model("tickets@prod", log=path, log_days=36500).classify_many(tickets[100:120])
    store.close()
    with kbstore.open(path.with_name("kb.fs")) as reopened:
        reopened.outcomes("tickets", tickets[100:120], log=path)


def main():
    os.chdir(HERE.parent)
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
        borrowers, tickets = train_loans(store), train_tickets(store)
        own_cases = train_on_own_columns(store)
        asked |= {"loans@prod": borrowers[:10], "tickets@signed": texts, "tickets@prod": texts, **own_cases}
        store.tokens.add("support", "review")
        store.pack()
        store.export("c45", target.with_suffix(".kb"))
        store.export("loans", target.with_suffix(".loans.kb"))
        store.export("tags", target.with_suffix(".tags.kb"))
        shutil.copy(Path(folder, "kb.fs"), target.with_suffix(".fs"))
        answers = {
            ref: [[each.label, each.confidence] for each in store.model(ref).classify_many(inputs)]
            for ref, inputs in asked.items()
        }
        write_log(store, tickets, Path(folder, "answers.db"))
        shutil.copy(Path(folder, "answers.db"), target.with_suffix(".log.db"))
    expected = {"rows": rows, "cases": cases, "texts": texts, "loans": borrowers, "tickets": tickets}
    expected |= {"own_cases": own_cases, "answers": answers}
    target.with_suffix(".json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
