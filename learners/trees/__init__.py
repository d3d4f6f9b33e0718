"""Decision trees."""

from typing import Any

from ..contract import Learner
from .binary import BdTree, BsTree
from .c45 import C45
from .igtree import IgTree

LEARNERS: list[type[Learner[Any]]] = [BsTree, BdTree, IgTree, C45]
