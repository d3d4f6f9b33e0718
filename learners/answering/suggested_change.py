"""The smallest change to one column that alters a decision.

A learner only proposes alternatives. Each is applied to the case, which is then decided again as any other would be.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.features import Features
from ..explanation import Alternative
from ..tables.values import spell
from .decisions import Decisions
from .held_out import scores_of

_WORDING = {">=": "were raised to", "<": "were just below", "=": "were"}


class SuggestedChange(NamedTuple):
    """An alternative with the answer that it gets. These are the fields of an explanation's `change`."""

    column: str
    relation: str
    value: float | str
    label: str

    def sentence(self, features: Features) -> str:
        value = features.spell_cell(self.column, spell(self.value))
        return f"If {self.column} {_WORDING[self.relation]} {value}, the answer would be {self.label}."


def smallest_change(
    decisions: Decisions, row: int, alternatives: Sequence[Alternative], wanted: str | None
) -> SuggestedChange | None:
    """Return the first alternative that gets one row the answer `wanted` or, with None, any answer but its own.

    A change that only leads to an abstention is not suggested.
    """
    if not alternatives:
        return None
    classifier, cases = decisions.classifier, _changed_cases(decisions.cases, row, alternatives)
    changed = Decisions(classifier, cases, scores_of(classifier.learner, cases), decisions.min_confidence)
    present = None if decisions.abstained[row] else decisions.classes[decisions.best[row]]
    for alternative, label in zip(alternatives, changed.labels, strict=True):
        if label is not None and label != present and wanted in (None, label):
            return SuggestedChange(alternative.column, alternative.relation, alternative.value, label)
    return None


def _changed_cases(cases: Cases, row: int, alternatives: Sequence[Alternative]) -> Cases:
    """Return a copy of one row for each alternative, with that alternative's cell in it."""
    features, copies = cases.features, cases.take(np.full(len(alternatives), row))
    for copy, alternative in enumerate(alternatives):
        if isinstance(alternative.cell, str):
            column = features.nominal.index(alternative.column)
            copies.codes[copy, column] = features.coders[column][alternative.cell]
        else:
            copies.exact[copy, features.numeric.index(alternative.column)] = alternative.cell

    def record(copy: int) -> dict[str, str]:
        return cases.record(row) | {alternatives[copy].column: spell(alternatives[copy].cell)}

    return Cases(features, copies.codes, copies.exact, copies.tokens, copies.texts, record)
