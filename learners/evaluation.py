"""Measuring answers against the true labels."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .answers import Answers
from .errors import InputError
from .table import Table


@dataclass(frozen=True)
class Evaluation:
    """Shares are from 0 to 1. An abstention counts as wrong."""

    model: str
    rows: int
    accuracy: float
    top3: float
    abstained: float

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def evaluate(answers: Answers, table: Table, label: str) -> Evaluation:
    """`table` holds the rows that were answered, with their true classes in the column `label`."""
    if not table.rows:
        raise InputError(f"{table.source} has no rows to evaluate on.")
    index, labels = {name: c for c, name in enumerate(answers.classes)}, table.columns[label]
    truth = np.array([index.get(value, -1) for value in labels.values])[labels.codes]
    right = (answers.best == truth) & ~answers.abstained
    top3 = (answers.ranks(3) == truth[:, None]).any(axis=1) & ~answers.abstained
    return Evaluation(
        answers.model, table.rows, float(right.mean()), float(top3.mean()), float(answers.abstained.mean())
    )
