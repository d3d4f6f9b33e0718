"""The one way from a result to JSON."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

from kbstore.learners.support.json_values import NOT_IN_JSON, KeyedResult, Result, to_json


class Point(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Line:
    ends: tuple[Point, Point]
    cache: object = field(default_factory=object, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Drawing(Result):
    lines: dict[str, Line]
    notes: list[str]

    json_properties = ("size",)

    @property
    def size(self):
        return len(self.lines)


@dataclass(frozen=True, eq=False)
class Marker(KeyedResult):
    at: Point


def test_nested_values_become_plain_dicts_and_lists():
    drawing = Drawing({"base": Line((Point(0, 1), Point(2, 3)))}, ["draft"])
    base = {"ends": [{"x": 0, "y": 1}, {"x": 2, "y": 3}]}
    assert to_json([drawing]) == [{"size": 1, "lines": {"base": base}, "notes": ["draft"]}]


def test_changing_the_json_form_leaves_the_result_as_it_was():
    drawing = Drawing({}, ["draft"])
    drawing.as_dict()["notes"].append("final")
    assert drawing.notes == ["draft"]


def test_a_keyed_result_reads_as_its_json_form():
    marker = Marker(Point(1, 2))
    assert marker["at"]["y"] == marker.at.y == 2
    assert marker == {"at": {"x": 1, "y": 2}}
    assert "colour" not in marker


@pytest.mark.parametrize("value", [{1, 2}, b"bytes", object()])
def test_a_value_with_no_json_form_is_refused(value):
    with pytest.raises(TypeError, match="has no JSON form"):
        to_json({"value": value})
