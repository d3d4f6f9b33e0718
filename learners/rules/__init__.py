"""Rule learners."""

from typing import Any

from ..contract import Learner

LEARNERS: list[type[Learner[Any]]] = []
