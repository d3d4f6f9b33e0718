"""Decision trees."""

from typing import Any

from ..contract import Learner
from .c45 import C45

LEARNERS: list[type[Learner[Any]]] = [C45]
