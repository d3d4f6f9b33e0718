"""Gradient boosting: one engine, and the two learners on it."""

from typing import Any

from ..contract import Learner
from .boosted_trees import BoostedTrees
from .scorecard import Scorecard

LEARNERS: list[type[Learner[Any]]] = [Scorecard, BoostedTrees]
