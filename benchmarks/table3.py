"""Table 3 of Bayoudh, Miclet and Delhay 2007, for every learner: python -m benchmarks.table3 [LEARNER]...

MONK and SPECT use UCI's split. The paper does not give its other splits, so those figures are means over ten seeded
random ones with its number of training rows, each tested on at most 700 others. Every column is nominal, and every
learner has its default parameters. `auto` is left out unless it is named.
"""

import csv
import gzip
import random
import sys
from collections.abc import Iterator
from functools import cache
from statistics import fmean
from typing import TypeVar

import numpy as np

from kbstore.learners.answering.classifier import Classifier
from kbstore.learners.columns.inference import infer
from kbstore.learners.encoding.dataset import Rows
from kbstore.learners.tables.table import Table
from kbstore.learners.training.fitting import Method, fit
from kbstore.learners.training.options import roles_from
from kbstore.learners.training.registry import LEARNERS

from .harness import DATA, data_file

T = TypeVar("T")
Records = list[dict[str, str]]

FIXED = {"MONK-1": "monks-1", "MONK-2": "monks-2", "MONK-3": "monks-3", "SPECT": "spect"}
RANDOM = {
    "Balance": ("balance-scale", 187),
    "Breast": ("breast-cancer-wisconsin", 35),
    "Hayes-Roth": ("hayes-roth", 66),
    "Mushroom": ("mushroom", 81),
}
SETS = [*FIXED, *RANDOM]
SPLITS = 10
MOST_TESTED = 700

PAPER = {
    "WAPC": (98, 100, 96, 79, 86, 96, 82, 98),
    "APC": (98, 100, 96, 58, 86, 91, 74, 97),
    "Decision Table": (100, 64, 97, 65, 67, 86, 42, 99),
    "Id3": (78, 65, 94, 71, 54, None, 71, None),
    "PART": (93, 78, 98, 81, 76, 88, 82, 94),
    "Multilayer perceptron": (100, 100, 94, 73, 89, 96, 77, 96),
    "LMT": (94, 76, 97, 77, 89, 88, 83, 94),
    "IB1": (79, 74, 83, 80, 62, 96, 56, 98),
    "IBk, k=10": (81, None, 93, 57, 82, 86, 61, 91),
    "TiMBL IB1, k=5": (73, 59, 97, 65, 78, 95, 80, 97),
}
"""Id3 cannot take missing values. IBk's figure for MONK-2 reads 7% in the copy at hand, and is left out."""


def records(name: str) -> Records:
    path = data_file(name)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def shuffled(rows: list[T], seed: int) -> list[T]:
    return random.Random(seed).sample(rows, len(rows))


@cache
def splits(name: str, count: int = SPLITS) -> list[tuple[Table, Table]]:
    """The training and test rows of each split of one of `SETS`."""
    if name in FIXED:
        return [(Table.of(records(f"paper/{FIXED[name]}.train")), Table.of(records(f"paper/{FIXED[name]}.test")))]
    file, size = RANDOM[name]
    whole = records(f"paper/{file}")
    table, orders = Table.of(whole), (np.array(shuffled(list(range(len(whole))), seed)) for seed in range(count))
    return [(table.take(order[:size]), table.take(order[size:][:MOST_TESTED])) for order in orders]


def trained(learner: str, table: Table, **params: object) -> Classifier:
    nominal = [name for name in table.columns if name != "class"]
    schema = infer(table, roles_from(label="class", nominal=nominal)).schema
    return fit(schema, Rows.of(schema, schema.align(table, labelled=True)), Method(learner, params)).classifier


def percent_right(classifier: Classifier, test: Table) -> float:
    labels = classifier.answer(classifier.encode(test)).labels
    return 100 * fmean(given == true for given, true in zip(labels, test.columns["class"].tolist(), strict=True))


def accuracy(learner: str, name: str, count: int = SPLITS) -> float:
    return fmean(percent_right(trained(learner, training), test) for training, test in splits(name, count))


def lines(learners: list[str]) -> Iterator[str]:
    yield f"| Accuracy, % | {' | '.join(SETS)} |"
    yield "|---|" + "--:|" * len(SETS)
    papers = {
        name: f"| {name}, paper | {' | '.join(str(figure or '') for figure in figures)} |"
        for name, figures in PAPER.items()
    }
    for learner in learners:
        yield f"| `{learner}` | {' | '.join(f'{accuracy(learner, name):.1f}' for name in SETS)} |"
        if learner.upper() in papers:  # WAPC, APC and IB1 go under their namesakes.
            yield papers.pop(learner.upper())
    yield from papers.values()


def main(names: list[str]) -> None:
    known = list(dict.fromkeys(["wapc", "apc", *LEARNERS]))
    if set(names) - {*known, "auto"}:
        sys.exit(f"The learners are: auto {' '.join(known)}")
    if not DATA.is_dir():
        sys.exit("Skipped: KB_DATA does not name a folder with the public data sets.")
    for line in lines(names or known):
        print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
