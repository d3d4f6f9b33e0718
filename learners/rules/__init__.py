"""Rule learners."""

from typing import Any

from ..contract import Learner
from .c45_rules import C45Rules
from .covering import BinRules, Foil
from .se_tree import SeTree

LEARNERS: list[type[Learner[Any]]] = [Foil, BinRules, C45Rules, SeTree]
