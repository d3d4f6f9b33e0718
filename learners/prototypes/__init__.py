"""Learners with one prototype for each class."""

from typing import Any

from ..contract import Learner
from .bin_pro import BinPro
from .svm.svm_pro import SvmPro

LEARNERS: list[type[Learner[Any]]] = [BinPro, SvmPro]
