"""Reading a model: `show` and `query`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from .learners.answering.classifier import Classifier
from .learners.answering.estimate import Estimate
from .learners.answering.importance import column_importance
from .learners.answering.policy import Policy
from .learners.answering.selection import SelectionReport
from .learners.contract import Learner, Part
from .learners.corrections.log import Correction
from .learners.corrections.targets import Targets
from .learners.instances import Instance
from .learners.support.errors import NotFoundError, UsageError, counted, first_few, guess, suggest
from .learners.support.json_values import NOT_IN_JSON
from .learners.support.printable import printable
from .learners.tables.phrases import Phrase
from .learners.tables.values import loosely, spell
from .moments import readable_time
from .results import VersionInfo
from .versions.following import Loaded

STYLES = ("dot", "mermaid")
MAX_CLASSES_LISTED = 20


@dataclass(frozen=True)
class Description(VersionInfo):
    """What `Model.show` returns. Printed, it reads as `kb show` does, and a notebook shows its `html`."""

    label: str
    columns: dict[str, str]
    classes: dict[str, int]
    """The number of instances in each class."""
    provisional: int
    """How many of the instances are provisional examples."""
    recipe: dict[str, Any]
    """The options that the next training repeats."""
    corrections: list[dict[str, Any]]
    """What people taught, forgot and relabelled, oldest first."""
    threshold: float | None
    """The score, or the lead over the second class, below which a case is out of scope."""
    threshold_measure: str
    selection: SelectionReport | None
    """Where `auto` chose the learner: why, and the leaderboard."""
    estimate: Estimate | None
    """What to expect of its decisions on new data, as of the last training or change of policy."""
    policy: Policy | None
    importance: dict[str, float]
    """Each column's share of the importance, the greatest first."""
    learned: list[str]
    """The tree, rules, prototypes or weights, as lines."""
    classifier: Classifier = field(repr=False, compare=False, metadata=NOT_IN_JSON)

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines()))

    def lines(self) -> list[str]:
        """Return the lines that `kb show` prints."""
        from .reports.description import selection_lines
        from .reports.summaries import estimate_lines, importance_lines, policy_lines

        return [
            f"{self.model}: {self.learner}, {counted(self.instances, 'instance')}, made {readable_time(self.created)}",
            *self._fact_lines(),
            *estimate_lines(self.estimate),
            *importance_lines(self.importance),
            *policy_lines(self.policy),
            *(selection_lines(self.selection) if self.selection else []),
            *(["", *self.learned] if self.learned else []),
        ]

    def html(self) -> str:
        """Return the model's document, as a page: its source, recipe, estimate and policy, and all that it learned."""
        from .reports.html import model_page
        from .reports.summaries import estimate_lines, importance_lines, policy_lines

        made = f"made: {readable_time(self.created)}" + (f" by {self.author}" if self.author else "")
        origin = [f"learner: {self.learner}, on {counted(self.instances, 'instance')}", made, *self._fact_lines()]
        if self.source.digest:
            origin.append(f"SHA-256 of the data: {self.source.digest}")
        sections = {
            "Source and recipe": origin,
            "What to expect": [*estimate_lines(self.estimate), *importance_lines(self.importance)],
            "Policy": policy_lines(self.policy) or ["It has none."],
        }
        return model_page(self.model, sections, self.classifier)

    def _repr_html_(self) -> str:
        from .reports.html import framed

        return framed(self.model, self.html())

    def _fact_lines(self) -> list[str]:
        from .reports.description import column_lines, recipe_text

        classes = first_few([f"{label} ({rows:,})" for label, rows in self.classes.items()], MAX_CLASSES_LISTED)
        parameters = [f"{name}={spell(value)}" for name, value in self.params.items() if value or value is False]
        facts = {"classes": classes, "recipe": recipe_text(self.recipe)}
        if self.corrections:
            facts["corrections"] = f"{len(self.corrections):,}"
        if self.provisional:
            facts["provisional"] = f"{self.provisional:,} of the instances"
        facts["parameters"] = " ".join(parameters)
        if self.threshold is not None:
            facts[f"out of scope below the {self.threshold_measure}"] = f"{self.threshold:.3f}"
        facts["source"] = str(self.source)
        facts["tags"] = " ".join(self.marked_tags())
        facts["message"] = self.message
        return [*column_lines(self.label, self.columns), *(f"  {name}: {text}" for name, text in facts.items() if text)]


class TaughtInstance(Instance):
    """A taught example, with the `author`, `time` and `version` of its lesson. It is a view, and is never stored."""

    author: str | None
    time: str | None
    version: int | None

    @classmethod
    def of(cls, learner: Learner[Any], row: int, lesson: Correction) -> "TaughtInstance":
        """Return the example in a row of a learner's training data."""
        instance = cls(learner.data.rows, row, learner.data.schema.label).owned_by(learner)
        instance.author, instance.time, instance.version = lesson.author, lesson.time, lesson.version
        return instance

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"author": self.author, "time": self.time, "version": self.version}


def describe(loaded: Loaded, depth: int | None) -> Description:
    """Describe a version, and what it learned down to `depth`."""
    from .learners.answering.card import learned_lines

    classifier = loaded.classifier
    learner, schema = classifier.learner, classifier.schema
    return Description(
        **vars(loaded.info),
        label=schema.label,
        columns=dict(schema.kinds),
        classes=dict(zip(learner.features.classes, learner.features.class_counts.tolist(), strict=True)),
        provisional=int(learner.data.rows.provisional.sum()),
        recipe=loaded.trained.recipe.as_dict(),
        corrections=[correction.as_dict() for correction in loaded.trained.corrections],
        threshold=classifier.calibration.threshold,
        threshold_measure=classifier.calibration.measure,
        selection=classifier.selection.report(classifier.estimate) if classifier.selection else None,
        estimate=classifier.estimate,
        policy=classifier.policy,
        importance=column_importance(classifier),
        learned=list(learned_lines(classifier, depth)),
        classifier=classifier,
    )


def draw(learner: Learner[Any], style: str, depth: int | None) -> str:
    """Return a learner's graph. Raises `UsageError` for an unknown style, or a learner with nothing to draw."""
    if style not in STYLES:
        raise UsageError(f"There is no graph style {style!r}.{suggest(style, STYLES)}")
    return "\n".join(learner.draw(style, depth))


def query(
    loaded: Loaded,
    kind: str,
    label: str | None,
    feature: str | None,
    min_support: float,
    *,
    taught: bool,
    key: str | None,
) -> Iterator[Part]:
    """Return the instances or parts of one `kind` that pass every given filter."""
    learner = loaded.classifier.learner
    policy = loaded.classifier.policy
    policy_rules = [rule.owned_by(learner) for rule in policy.rules] if policy else []
    kinds = list(dict.fromkeys(["instances", *learner.part_kinds(), *(["rules"] if policy_rules else [])]))
    if kind not in kinds:
        raise UsageError(f"A {learner.name} model has no {kind}.{guess(kind, kinds)} It has {' and '.join(kinds)}.")
    classes = loaded.classifier.classes if kind == "rules" else learner.features.classes
    if label is not None and label not in classes:
        raise NotFoundError(f"The model has no class {label!r}.{suggest(label, classes)}")
    if (taught or key is not None) and kind != "instances":
        raise UsageError("Only instances are taught, or have a key.")
    parts = _instances(loaded, label, key, taught=taught) if kind == "instances" else learner.parts(kind)
    if kind == "rules":
        parts = chain(policy_rules, parts)
    mentions_feature = _feature_test(feature, learner.data.schema.named("text"))
    if label is not None and kind != "instances":
        parts = (part for part in parts if part.label == label)
    return (part for part in parts if part.support >= min_support and mentions_feature(part))


def _instances(loaded: Loaded, label: str | None, key: str | None, *, taught: bool) -> Iterator[Part]:
    learner = loaded.classifier.learner
    data = learner.data
    chosen = data.rows.taught.copy() if taught else np.ones(len(data), bool)
    if label is not None:
        chosen &= data.members(learner.features.classes.index(label))
    if key is not None:
        chosen &= Targets(keys=[spell(key)]).with_keys(loaded.classifier)
    rows = np.flatnonzero(chosen).tolist()
    if not taught:
        return (Instance.at(learner, row) for row in rows)
    lessons = loaded.trained.corrections.lessons()
    return (TaughtInstance.of(learner, row, lessons.get(int(data.rows.ids[row]), Correction("learn"))) for row in rows)


def _feature_test(feature: str | None, text_columns: list[str]) -> Callable[[Part], bool]:
    """Return a test of whether a part mentions `feature`: a column, a value or phrase, or `COLUMN=VALUE`."""
    if feature is None:
        return lambda _: True
    column_part, _, value_part = feature.partition("=")
    whole, named_column, named_value = (
        loosely(feature.strip()),
        loosely(column_part.strip()),
        loosely(value_part.strip()),
    )
    phrase, named_phrase = Phrase(feature), Phrase(value_part)

    def matches(column: str, value: str) -> bool:
        in_named_column = loosely(column) == named_column
        if whole in (loosely(column), loosely(value)) or (in_named_column and loosely(value) == named_value):
            return True
        if column not in text_columns and " " not in value:
            return False
        return phrase.found_in(value) or (in_named_column and named_phrase.found_in(value))

    return lambda part: any(matches(column, value) for column, value in part.mentions())
