"""Gradient boosting: two learners on one engine.

| Job | Both | `scorecard` | `boosted-trees` |
|---|---|---|---|
| The learner | `booster`, `text_score` | `scorecard`, `alternatives`, `card_reasons` | `boosted_trees` |
| The stored model | `axes` | `card`, shown by `sheet` and `card_statistics` | `forest`, `shared_forest` |
| Training | `binning`, `loss`, `engine` | `card_training`, `card_terms` | `tree_training`, `shared_training` |
| Choosing its lines | | `card_screening`, `card_merging` | |
"""

from typing import Any

from ..contract import Learner
from .boosted_trees import BoostedTrees
from .scorecard import Scorecard

LEARNERS: list[type[Learner[Any]]] = [Scorecard, BoostedTrees]
