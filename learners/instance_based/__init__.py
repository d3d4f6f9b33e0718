"""Learners that answer from the most similar instances."""

from typing import Any

from ..contract import Learner

LEARNERS: list[type[Learner[Any]]] = []
