"""Classification by analogy."""

from typing import Any

from ..contract import Learner
from .apc import Apc, Wapc

LEARNERS: list[type[Learner[Any]]] = [Apc, Wapc]
