"""Learners that answer from the most similar instances."""

from typing import Any

from ..contract import Learner
from .bin_cat import BinCat
from .ib1 import IB1, IB1IG

LEARNERS: list[type[Learner[Any]]] = [IB1, IB1IG, BinCat]
