"""Rule learners."""

from typing import Any

from ..contract import Learner
from .covering import BinRules, Foil

LEARNERS: list[type[Learner[Any]]] = [Foil, BinRules]
