"""A model's life as commands and as requests, on one small data set and three large ones of different kinds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .harness import data_file

EXAMPLES = Path(__file__).parents[1] / "examples"
LABEL_SEPARATOR = "|"
MAX_REQUEST_CASES = 1000


class Workload(NamedTuple):
    """Training and test rows, each with a key in the column `id` and its label in `class`."""

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    learner: str
    multi_label: bool = False

    @property
    def cases(self) -> list[dict[str, str]]:
        """The test rows without their labels."""
        return self.test.drop(columns="class").to_dict("records")

    def label(self, row: int) -> str | list[str]:
        """Return a test row's label as a request gives it."""
        cell = self.test["class"].iloc[row]
        return cell.split(LABEL_SEPARATOR) if self.multi_label else cell


def workloads() -> Iterator[Workload]:
    small = _read(EXAMPLES / "intents.csv")
    yield Workload("50 texts", _keyed(small, "A"), _keyed(small.assign(text=small["text"] + " now"), "B"), "svm-pro")
    yield Workload("11,500 German sentences", *_split("intents/massive-de", ["text", "class"]), "svm-pro")
    yield Workload("29,000 hotel bookings", *_split("business/hotel_reservations"), "scorecard")
    train, test = _split("multilabel/goemotions")
    yield Workload("10,000 comments with several labels", train[:10_000], test, "svm-pro", multi_label=True)


def _read(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    return pd.read_csv(path, usecols=columns, dtype=str, keep_default_na=False)


def _keyed(rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
    return rows.assign(id=[f"{prefix}{number}" for number in range(len(rows))])


def _split(name: str, columns: list[str] | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    train, test = (_read(data_file(f"{name}.{part}"), columns) for part in ("train", "test"))
    return _keyed(train, "A"), _keyed(test, "B")


def commands(work: Workload, folder: Path) -> dict[str, list[object]]:
    """Write the data into `folder`, and return the arguments of each command, in an order in which all succeed.

    A key begins with the command's name. The store is left to the caller, and its model is `m`.
    """
    train, test, pool, lesson = (folder / f"{name}.csv" for name in ("train", "test", "pool", "lesson"))
    work.train.to_csv(train, index=False)
    work.test.to_csv(test, index=False)
    work.test.drop(columns="class").to_csv(pool, index=False)
    work.test[:1].to_csv(lesson, index=False)
    case = [part for name, cell in work.cases[1].items() for part in ("--set", f"{name}={cell}")]
    log = ["--log", folder / "answers.db"]
    labels = ["--multi-label", LABEL_SEPARATOR] if work.multi_label else []
    some_class = work.train["class"].iloc[0].split(LABEL_SEPARATOR)[0]
    other_row = work.train[work.train["class"] != some_class].iloc[20]
    policy = ["--precision", 0.5] if work.multi_label else ["--cost", f"{some_class}=2"]
    as_sql = {"export, as SQL": ["m", folder / "m.sql"]} if work.learner == "scorecard" else {}
    return {
        "train": ["m", train, "--label", "class", "--key", "id", "--learner", work.learner, *labels],
        "tag": ["m", "prod", "--protect"],
        "classify, one case": ["m", *case],
        "classify --explain, one case": ["m", *case, "--explain"],
        "classify --input": ["m", "--input", pool],
        "classify --input --json": ["m", "--input", pool, "--json"],
        "classify --input --reasons": ["m", "--input", pool, "--reasons", 3],
        "classify --input --log": ["m", "--input", pool, *log],
        "outcomes": ["m", test, *log],
        "outcomes --export": ["m", "--export", *log],
        "monitor": ["m", *log],
        "monitor --html": ["m", *log, "--html", folder / "monitor.html"],
        "evaluate": ["m", test],
        "suggest": ["m", pool],
        "audit": ["m"],
        "learn": ["m", lesson],
        "relabel": ["m", "--key", other_row["id"], "--as", some_class],
        "forget": ["m", "--key", "A7"],
        "corrections": ["m"],
        "retract": ["m", 1],
        "policy": ["m", *policy],
        "list": [],
        "log": ["m"],
        "show": ["m"],
        "show --html": ["m", "--html", folder / "model.html"],
        "query": ["m", "instances", "--class", some_class],
        "diff": ["m@1", "m", "--on", test],
        "release": ["m", "prod", "--on", test, "--force"],
        "rollback": ["m"],
        "export": ["m", folder / "m.kb"],
        **as_sql,
        "import": [folder / "m.kb", "--name", "copy"],
        "delete": ["copy", "--all", "--yes"],
        "check": [],
        "pack": ["--keep", 1],
        "erase": ["--key", "A9", "--model", "m", "--yes"],
    }


def requests(work: Workload) -> dict[str, dict[str, Any] | None]:
    """Return the body of each request, or None for a GET, to a server whose store has been through `commands`.

    A key begins with the path.
    """
    model, cases = {"model": "m"}, work.cases[:MAX_REQUEST_CASES]
    examples = [{"case": case, "label": work.label(row)} for row, case in enumerate(cases)]
    outcomes = [{"key": case["id"], "label": work.label(row)} for row, case in enumerate(cases)]
    return {
        "/health": None,
        "/v1/models": None,
        "/v1/classify of one case": model | {"cases": cases[:1]},
        f"/v1/classify of {len(cases):,}": model | {"cases": cases},
        f"/v1/classify of {len(cases):,}, with reasons": model | {"cases": cases, "reasons": 3},
        "/v1/explain": model | {"cases": cases[:1]},
        "/v1/outcomes": model | {"outcomes": outcomes},
        "/v1/monitor?model=m": None,
        "/v1/drift?model=m": None,
        "/v1/learn the first time": model | {"examples": examples[2:3]},
        "/v1/learn": model | {"examples": examples[3:4]},
        "/v1/relabel": model | {"key": ["A30"], "to": "a new class"},
        "/v1/forget": model | {"ids": [12]},
        "/v1/corrections?model=m": None,
        "/v1/retract": model | {"by": "benchmark"},
        "/v1/log?model=m": None,
        "/v1/tag": model | {"tag": "staging"},
        "/v1/release": model | {"tag": "prod", "on": examples, "force": True},
        "/v1/rollback": model,
        "/metrics": None,
    }
