"""Reading a model: `show` and `query`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .learners.contract import Learner, Part
from .learners.instances import Instance
from .learners.support.errors import NotFoundError, UsageError, suggest
from .learners.tables.values import loosely
from .results import VersionInfo

if TYPE_CHECKING:
    from .versions.repository import Loaded

KINDS = ("instances", "prototypes", "nodes", "rules")
STYLES = ("dot", "mermaid")


@dataclass(frozen=True)
class Description(VersionInfo):
    label: str
    columns: dict[str, str]
    classes: dict[str, int]
    """The number of instances in each class."""
    threshold: float | None
    """The score below which a case is out of scope."""
    selection: dict[str, Any] | None
    """Where `auto` chose the learner: the leaderboard and the estimate of accuracy."""
    learned: list[str]
    """The tree, rules, prototypes or weights, as lines."""


def describe(loaded: "Loaded", depth: int | None) -> Description:
    info, classifier = loaded.info, loaded.classifier
    learner, schema = classifier.learner, classifier.schema
    classes = dict(zip(learner.features.classes, learner.features.class_counts.tolist(), strict=True))
    facts = classifier.calibration.threshold, classifier.selection, list(learner.describe(depth))
    return Description(*vars(info).values(), schema.label, dict(schema.kinds), classes, *facts)  # type: ignore[call-arg]


def draw(learner: Learner[Any], style: str, depth: int | None) -> str:
    if style not in STYLES:
        raise UsageError(f"There is no graph style {style!r}.{suggest(style, STYLES)}")
    return "\n".join(learner.draw(style, depth))


def query(
    loaded: "Loaded",
    kind: str,
    label: str | None,
    feature: str | None,
    min_support: float,
    *,
    taught: bool,
    key: str | None,
) -> Iterator[Part]:
    learner = loaded.classifier.learner
    if kind not in KINDS:
        raise UsageError(f"A model has no {kind!r}.{suggest(kind, KINDS)}")
    if label is not None and label not in learner.features.classes:
        raise NotFoundError(f"The model has no class {label!r}.{suggest(label, learner.features.classes)}")
    if taught and kind != "instances":
        raise UsageError("Only instances are taught.")
    if kind not in ("instances", learner.part_kind) and next(iter(learner.parts(kind)), None) is None:
        others = f" and {learner.part_kind}" if learner.part_kind else ""
        raise UsageError(f"A {learner.name} model has no {kind}. It has instances{others}.")
    parts = _instances(learner, label, taught=taught) if kind == "instances" else learner.parts(kind)
    wanted = None if feature is None else _forms(feature)
    return (
        part
        for part in parts
        if label in (None, part.label) and part.support >= min_support and (wanted is None or _mentions(part, wanted))
    )


def _instances(learner: Learner[Any], label: str | None, *, taught: bool) -> Iterable[Part]:
    data = learner.data
    chosen = data.rows.taught.copy() if taught else np.ones(len(data), bool)
    if label is not None:
        chosen &= data.y == learner.features.classes.index(label)
    return (Instance.at(learner, row) for row in np.flatnonzero(chosen).tolist())


def _forms(feature: str) -> set[tuple[str | None, str | None]]:
    """The ways to read a filter: as a column, as a value, or as both around an equals sign."""
    column, _, value = (loosely(part.strip()) for part in feature.partition("="))
    whole = loosely(feature.strip())
    return {(whole, None), (None, whole), (column, value)}


def _mentions(part: Part, wanted: set[tuple[str | None, str | None]]) -> bool:
    pairs = ((loosely(column), loosely(value)) for column, value in part.mentions())
    return any(not wanted.isdisjoint([(column, value), (column, None), (None, value)]) for column, value in pairs)
