"""Writes the store, export and answers that later versions of kb must reproduce. Run it once for each store format."""

import json
import shutil
import tempfile
from pathlib import Path

import kbstore
from kbstore.checks import examples
from kbstore.learners.support.store_format import FORMAT
from kbstore.learners.training.registry import LEARNERS

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
INTERFACE = """
lexicon:
  lamp: {en: [lamp, light], de: [Lampe, Licht], ja: [電気]}
"""


def main():
    target = HERE / "fixtures" / f"format-{FORMAT}"
    rows, cases = examples(150, seed=11), examples(10, seed=12)
    texts = ["switch the lamp off", "is it raining", "Licht an", "time for bed", "zzxq"]
    asked = {}
    with tempfile.TemporaryDirectory() as folder, kbstore.open(Path(folder, "kb.fs"), create=True) as store:
        for learner in [*LEARNERS, "auto"]:
            store.train(learner, rows if learner in ("ib1", "svm-pro", "auto") else rows[:40], learner=learner)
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
        store.pack()
        store.export("c45", target.with_suffix(".kb"))
        shutil.copy(Path(folder, "kb.fs"), target.with_suffix(".fs"))
        answers = {
            ref: [[each.label, each.confidence] for each in store.model(ref).classify_many(inputs)]
            for ref, inputs in asked.items()
        }
    expected = {"rows": rows, "cases": cases, "texts": texts, "answers": answers}
    target.with_suffix(".json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
