"""Literals."""

from ..conditions import Condition

Literal = Condition
