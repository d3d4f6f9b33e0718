"""One-vs-rest: a scorecard, a tree or a rule set for each label, which tells the rows with it from the others.

`svm-pro` needs none of this, since it is one-vs-rest already.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from ..boosting.boosted_trees import BoostedTrees
from ..boosting.booster import Booster
from ..boosting.scorecard import Scorecard
from ..boosting.text_score import text_dataset
from ..contract import Cost, Explanation, Learner, Part
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..rules import LEARNERS as RULE_LEARNERS
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.errors import UsageError
from ..support.stored import expect
from ..trees import LEARNERS as TREE_LEARNERS
from .shared import HeadData, HeadTextScore, SharedTextModel

VOTE_FLOOR = 0.02
"""Added to both shares of the votes, so that a pure leaf has finite odds."""
CERTAIN = 10.0
"""The log odds of a label that every row has."""


class Heads(Learner[Any]):
    """A model of the learner `head` for each label. A score is that model's log odds of its label."""

    head: ClassVar[type[Learner[Any]]]
    votes = False
    scores_each_label = True
    gives_log_odds = True

    heads: list[Learner[Any]]
    """In the order of `features.classes`."""
    text_model: SharedTextModel | None = None
    """It scores the texts for boosted heads."""

    def __init_subclass__(cls, head: type[Learner[Any]]) -> None:
        super().__init_subclass__()
        cls.head, cls.name, cls.Params, cls.reads_forms = head, head.name, head.Params, head.reads_forms
        cls.honours_bins = head.honours_bins
        cls.part_kind, cls.other_part_kinds = head.part_kind, head.other_part_kinds

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        one, labels = cls.head.cost(HeadData(data, 0)), len(data.features.classes)
        return Cost(one.training * labels, one.answering * labels)

    def fit(self, previous: Self | None) -> None:
        before = dict(zip(previous.features.classes, previous.attached, strict=True)) if previous else {}
        if self.head.reads_forms:
            _ = self.data.cases.bits  # Computed here once, so that every head's view shares it.
        if self.features.texts and issubclass(self.head, Booster):
            self.text_model = SharedTextModel.fitted(text_dataset(self.data), None, self._text_to_update(previous))
        self.heads = [
            self.head.fitted(data, self.settings, before.get(label))
            for label, data in zip(self.features.classes, self._head_data, strict=True)
        ]

    def _text_to_update(self, previous: Self | None) -> SharedTextModel | None:
        """Return the text model of `previous`, unless one of its heads is trained afresh, as the text then is."""
        if previous is None or previous.text_model is None:
            return None
        numbers = {label: number for number, label in enumerate(self.features.classes)}
        for label, head in zip(previous.features.classes, previous.attached, strict=True):
            assert isinstance(head, Booster)
            if label not in numbers or not head.can_add_lessons(HeadData(self.data, numbers[label])):
                return None
        return previous.text_model.attached_to(previous.data)

    @derived
    def _head_data(self) -> list[HeadData]:
        return [HeadData(self.data, label, self.text_model) for label in range(len(self.features.classes))]

    @derived
    def attached(self) -> list[Learner[Any]]:
        """The heads, each joined to its view of the instances."""
        return [head.attach(_constant(data)) for head, data in zip(self.heads, self._head_data, strict=True)]

    def scores(self, cases: Cases) -> Floats:
        if self.head.reads_forms:
            _ = cases.bits
        heads = zip(self.attached, self._head_data, strict=True)
        odds = np.column_stack([_log_odds(head, head.scores(data.view(cases))) for head, data in heads])
        return np.nan_to_num(odds, nan=-CERTAIN)  # A rule set with no rule for a case does not give its label.

    def out_of_fold(self) -> Floats | None:
        odds = []
        for head in self.attached:
            if (scores := head.out_of_fold()) is None:
                return None
            odds.append(_log_odds(head, scores))
        table = np.column_stack(odds)
        table[np.isnan(table).any(axis=1)] = np.nan
        return table

    def explain(self, case: Cases, winner: int) -> Explanation:
        head = self.attached[winner]
        return head.explain(self._head_data[winner].view(case), _yes(head))

    def reasons(self, cases: Cases, classes: Ints, count: int) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in classes]
        for label in np.unique(classes).tolist():
            head, rows = self.attached[label], np.flatnonzero(classes == label)
            own = head.reasons(self._head_data[label].view(cases.take(rows)), np.full(len(rows), _yes(head)), count)
            for row, terms in zip(rows.tolist(), own, strict=True):
                found[row] = terms
        return found

    def column_importances(self) -> Mapping[str, float] | None:
        totals: dict[str, float] = {}
        for head in self.attached:
            if (own := head.column_importances()) is None:
                return None
            for name, weight in own.items():
                totals[name] = totals.get(name, 0.0) + weight
        return totals

    def describe(self, depth: int | None) -> Iterator[str]:
        for label, head in zip(self.features.classes, self.attached, strict=True):
            yield f"{label}:"
            yield from (f"  {line}" for line in head.describe(depth))

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        raise UsageError(
            "A multi-label model has a model for each label, so it is not one graph. `kb show` lists them."
        )

    def parts(self, kind: str) -> Iterator[Part]:
        for head in self.attached:
            yield from head.parts(kind)

    def size(self) -> int:
        return sum(head.size() for head in self.attached)

    def validate(self) -> None:
        super().validate()
        expect(len(self.heads) == len(self.features.classes), "a head for each label")
        expect(all(type(head) is self.head for head in self.heads), "heads of the model's learner")
        if self.features.texts and issubclass(self.head, Booster):
            if not isinstance(self.text_model, SharedTextModel):
                raise ValueError("expected a model of the text")
            expect(self.text_model.text_features.classes == self.features.classes, "a text score for each label")
            self.text_model.attached_to(self.data).validate()
        for head in self.attached:
            head.validate()


class ScorecardHead(Scorecard):
    text_score = HeadTextScore


class BoostedTreesHead(BoostedTrees):
    text_score = HeadTextScore


def _constant(data: Dataset) -> Callable[[], Dataset]:
    return lambda: data


def _yes(head: Learner[Any]) -> int:
    """Return the number of the class that stands for having the label."""
    return head.features.classes.index(head.data.schema.positive)


def _log_odds(head: Learner[Any], scores: Floats) -> Floats:
    if scores.shape[1] == 1:
        return np.full(len(scores), CERTAIN)
    if head.votes:
        scores = np.log(scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-30) + VOTE_FLOOR)
    odds: Floats = scores[:, _yes(head)] - scores[:, 1 - _yes(head)]
    return odds


def _heads_of(head: type[Learner[Any]]) -> type[Heads]:
    """Define the stored class for one learner's heads, such as `ScorecardHeads`."""
    return type(f"{head.__name__.removesuffix('Head')}Heads", (Heads,), {"__module__": __name__}, head=head)


_HEAD_LEARNERS: list[type[Learner[Any]]] = [ScorecardHead, BoostedTreesHead, *TREE_LEARNERS, *RULE_LEARNERS]
HEADS = {head.name: _heads_of(head) for head in _HEAD_LEARNERS}
"""By the learner's name."""
