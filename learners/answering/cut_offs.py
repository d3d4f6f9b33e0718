"""For two classes: what each cut-off on the probability would do, and the predicted against the observed rates."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.text_table import TextTable
from .answers import Answers

CUT_OFFS, BANDS = 20, 10
"""A cut-off is tried at each twentieth of the rows, and rates are compared in each tenth."""


class CutOff(NamedTuple):
    """The result of flagging each row whose probability of the class is at least `probability`."""

    probability: float
    points: int | None
    """On a scaled scorecard, the same rows have at most so many points, apart from those of a rule or a lesson."""
    flagged: float
    """The share of all rows."""
    recall: float
    precision: float
    """The rate of the class among the flagged rows."""
    rate_in_rest: float
    """Its rate among the others, such as the applicants who are accepted."""


class RateBand(NamedTuple):
    """The rows with a probability from `low` to `high`: their mean probability, and how often they had the class."""

    low: float
    high: float
    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class CutOffs:
    """Both tables for the class `label`, the highest probabilities first. Equal probabilities are never parted."""

    label: str
    predicted: float
    """The mean probability of all rows."""
    observed: float
    table: list[CutOff]
    bands: list[RateBand]

    def tables(self) -> tuple[TextTable, TextTable]:
        """Return the cut-offs and the bands for people."""
        has_points = any(each.points is not None for each in self.table)
        header = ["probability from", *(["score up to"] if has_points else []), "rows flagged", f"{self.label} found"]
        header += ["rate if flagged", "rate in the rest"]
        cut_offs = []
        for probability, points, *shares in self.table:
            score = [points] if has_points else []
            cut_offs.append([f"{math.floor(probability * 1e4) / 1e4:.4f}", *score, *(f"{each:.1%}" for each in shares)])
        bands = [
            [f"{low:.3f} to {high:.3f}", f"{rows:,}", f"{predicted:.1%}", f"{observed:.1%}"]
            for low, high, rows, predicted, observed in self.bands
        ]
        bands.append(
            ["all", f"{sum(each.rows for each in self.bands):,}", f"{self.predicted:.1%}", f"{self.observed:.1%}"]
        )
        band_header = [f"probability of {self.label}", "rows", "predicted", "observed"]
        return (
            TextTable(header, cut_offs, f"Cut-offs for {self.label}", is_matrix=True),
            TextTable(band_header, bands, "Predicted against observed rates", is_matrix=True),
        )


def cut_offs_of(answers: Answers, truth: Ints, weights: Floats) -> CutOffs | None:
    """Return the tables for the positive class, or else the rarer. None unless the learner and the rows have two."""
    classes, totals = answers.cases.features.classes, np.bincount(truth, weights, minlength=2)
    if len(classes) != 2 or not totals[:2].all():
        return None
    positive = answers.classifier.schema.positive
    number = classes.index(positive) if positive in classes else int(totals[1] <= totals[0])
    order = np.argsort(-answers.confidences[:, number], kind="stable")
    probabilities, weights = answers.confidences[order, number], weights[order]
    flagged, hits = np.cumsum(weights), np.cumsum(weights * (truth[order] == number))
    # A rule or a lesson decides whatever the points are, so its row's score stands for no cut-off.
    points, is_scored = answers.points, answers.overruled < 0
    table = [
        CutOff(
            probability=float(probabilities[last]),
            points=points[order[last]] if points and is_scored[order[last]] else None,
            flagged=float(flagged[last] / flagged[-1]),
            recall=float(hits[last] / hits[-1]),
            precision=float(hits[last] / flagged[last]),
            rate_in_rest=float((hits[-1] - hits[last]) / (flagged[-1] - flagged[last])),
        )
        for last in _ends_of_parts(probabilities, flagged, CUT_OFFS)[:-1].tolist()
    ]
    bands = []
    for rows in np.split(np.arange(len(order)), _ends_of_parts(probabilities, flagged, BANDS)[:-1] + 1):
        band = RateBand(
            low=float(probabilities[rows[-1]]),
            high=float(probabilities[rows[0]]),
            rows=len(rows),
            predicted=float(np.average(probabilities[rows], weights=weights[rows])),
            observed=float(np.average(truth[order[rows]] == number, weights=weights[rows])),
        )
        bands.append(band)
    predicted = float(np.average(probabilities, weights=weights))
    return CutOffs(classes[number], predicted, observed=float(hits[-1] / flagged[-1]), table=table, bands=bands)


def _ends_of_parts(probabilities: Floats, flagged: Floats, count: int) -> Ints:
    """Return the last row of each of up to `count` parts of about equal weight. `flagged` is the running weight."""
    last_of_each_value = np.flatnonzero(np.diff(probabilities, append=-np.inf))
    levels = flagged[-1] * np.arange(1, count) / count
    ends = last_of_each_value[flagged[last_of_each_value].searchsorted(levels)]
    return np.unique(np.append(ends, len(flagged) - 1))
