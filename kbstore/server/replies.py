"""The replies' part of the OpenAPI schema. It is derived from the results of the Python API, which are their JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, NotRequired, TypedDict, Union, get_args, get_origin, get_type_hints, is_typeddict

from ..learners.answering.answers import Ranked
from ..learners.corrections.side_effects import SideEffect
from ..learners.tables.label_sets import Label
from ..monitoring.drift import Drift
from ..monitoring.monitor import MonitorReport
from ..monitoring.outcomes import RecordedOutcomes
from ..releasing import Release
from ..results import Change, CorrectionInfo, LogEntry, Retraction, Rollback, Tagged, VersionInfo

Schema = dict[str, Any]
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


class Explanation(TypedDict):
    """It also has the facts that its learner gives."""

    summary: str
    lines: list[str]


class Answer(TypedDict):
    label: Label | None
    confidence: float
    ranking: list[Ranked]
    model: str
    id: NotRequired[str]
    unseen: NotRequired[dict[str, str]]
    missing: NotRequired[list[str]]
    reason: NotRequired[str]
    kept: NotRequired[dict[str, Any]]
    probabilities: NotRequired[dict[str, float]]
    points: NotRequired[float | None]
    reasons: NotRequired[list[str]]
    explanation: NotRequired[Explanation]


class Answers(TypedDict):
    answers: list[Answer]


class LoggedAnswer(TypedDict):
    id: str
    time: str
    key: str | None
    case: dict[str, str]
    label: Label | None
    confidence: float
    model: str
    explanation: Explanation
    explained_by: str


class Models(TypedDict):
    models: list[VersionInfo]


class Corrections(TypedDict):
    corrections: list[CorrectionInfo]


class Versions(TypedDict):
    versions: list[LogEntry]


class Health(TypedDict):
    status: Literal["ok", "degraded"]


class Error(TypedDict):
    error: str


REPLIES: dict[str, type] = {
    "/v1/classify": Answers,
    "/v1/explain": Answers,
    "/v1/models": Models,
    "/v1/learn": Change,
    "/v1/relabel": Change,
    "/v1/forget": Change,
    "/v1/corrections": Corrections,
    "/v1/retract": Retraction,
    "/v1/log": Versions,
    "/v1/answers/{id}": LoggedAnswer,
    "/v1/answers/{id}/correct": Change,
    "/v1/outcomes": RecordedOutcomes,
    "/v1/monitor": MonitorReport,
    "/v1/drift": Drift,
    "/v1/tag": Tagged,
    "/v1/release": Release,
    "/v1/rollback": Rollback,
    "/health": Health,
}


def describe_replies(openapi: Schema) -> None:
    """Give each operation of an OpenAPI schema the fields of its reply, and those of an error."""
    components = _Components(openapi["components"]["schemas"])
    for name in ("HTTPValidationError", "ValidationError"):
        components.schemas.pop(name, None)
    error = {"description": "An error", "content": {"application/json": {"schema": components.schema_of(Error)}}}
    for path, methods in openapi["paths"].items():
        content: Schema = {"text/plain": {"schema": {"type": "string"}}}
        if path != "/metrics":
            content = {"application/json": {"schema": components.schema_of(REPLIES[path])}}
        for operation in methods.values():
            operation["responses"] = {"200": {"description": "The result", "content": content}, "default": error}
    components.schemas["Change"]["properties"]["changed_answers"] = components.schema_of(list[SideEffect])
    # Those below the role `review` are not shown a version's source.
    listed = components.schemas["VersionInfo"]["properties"]
    listed["source"] = {"anyOf": [listed["source"], {"type": "null"}]}


@dataclass
class _Components:
    """The named schemas. It follows `to_json`, which unlike pydantic makes objects of named tuples."""

    schemas: dict[str, Schema]

    def schema_of(self, kind: Any) -> Schema:
        origin, arguments = get_origin(kind), get_args(kind)
        if kind in _SCALARS:
            return {"type": _SCALARS[kind]}
        if origin in (Union, UnionType):
            return {"anyOf": [self.schema_of(each) for each in arguments]}
        if origin is Literal:
            return {"type": "string", "enum": list(arguments)}
        if origin in (list, tuple, Sequence):
            items = [self.schema_of(each) for each in dict.fromkeys(arguments) if each is not ...]
            return {"type": "array", "items": items[0] if len(items) == 1 else {"anyOf": items}}
        if origin in (dict, Mapping):
            return {"type": "object", "additionalProperties": self.schema_of(arguments[1])}
        if is_dataclass(kind) or is_typeddict(kind) or hasattr(kind, "_fields"):
            return self._reference_to(kind)
        return {}

    def _reference_to(self, kind: Any) -> Schema:
        if kind.__name__ not in self.schemas:
            hints = _json_fields(kind)
            self.schemas[kind.__name__] = schema = {"title": kind.__name__, "type": "object"}
            schema["properties"] = {name: self.schema_of(hint) for name, hint in hints.items()}
            schema["required"] = [name for name in hints if name not in getattr(kind, "__optional_keys__", ())]
        return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _json_fields(kind: Any) -> dict[str, Any]:
    """The type of each field and property that is in the JSON form of a class."""
    hints = get_type_hints(kind)
    if not is_dataclass(kind):
        return hints
    properties = {name: getattr(kind, name).fget for name in getattr(kind, "json_properties", ())}
    of_properties = {name: get_type_hints(method)["return"] for name, method in properties.items()}
    return of_properties | {each.name: hints[each.name] for each in fields(kind) if each.metadata.get("json", True)}
