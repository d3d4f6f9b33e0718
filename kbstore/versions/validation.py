"""Validating a version before it is used. Kernels do not check their indices, so a bad one could crash them."""

from graphlib import TopologicalSorter
from typing import Any
from weakref import WeakSet

import numpy as np

from ..learners.answering.classifier import Classifier
from ..learners.contract import Learner
from ..learners.parameters import checked_settings
from ..learners.support.object_graph import Link, relinked, walk, without_gc
from ..learners.support.stored import Stored, expect
from ..learners.training.trained import Trained

_OWNERS = (Learner, Classifier, Trained)
"""These are validated last, in this order. A learner's checks need the instances and the schema to be valid."""
_VALIDATED = Link(-1)


@without_gc()
def validate(root: Stored, validated: "WeakSet[Stored] | None" = None) -> None:
    """Call `validate` on every object that `root` reaches, parts before their owners.

    Parts in `validated` are skipped, and those that pass are added to it. Raises `ValueError`, which names the class.
    """
    validated = WeakSet() if validated is None else validated
    objects: list[Stored] = []
    links: dict[int, list[int]] = {}
    for item, number, state in walk(
        root, lambda _, number: Link(number), lambda it: _VALIDATED if it in validated else None
    ):
        objects.append(item)
        relinked(state, links.setdefault(number, []).append)
    ordered = [objects[number] for number in TopologicalSorter(links).static_order() if number != _VALIDATED]
    parts = [item for item in ordered if not isinstance(item, _OWNERS)]
    for part in parts:
        _validate(part)
    for owner in ordered:
        if isinstance(owner, Classifier):
            _validate(owner)
    if isinstance(root, Trained):
        _validate(root)
    validated.update(parts)


def _validate(item: Stored) -> None:
    try:
        with np.errstate(all="ignore"):
            if isinstance(item, Classifier):
                expect(isinstance(item.learned, Learner), "a learner")
                _validate_learner(item.learner)
            item.validate()
    except Exception as error:  # A missing attribute, or one of the wrong type, can raise anything.
        raise ValueError(f"{type(item).__name__}: {error}") from error


def _validate_learner(learner: Learner[Any]) -> None:
    checked = checked_settings(learner.Params, learner.settings, learner.name)
    expect(checked | learner.settings == checked, "parameters of the declared types")
    learner.validate()
