"""The OpenAPI schema as a page."""

import json
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from .rendering import render

router = APIRouter()


class ApiParameter(NamedTuple):
    name: str
    kind: str
    default: str | None
    description: str


class Operation(NamedTuple):
    method: str
    path: str
    role: str
    description: str
    parameters: list[ApiParameter]


@router.get("/docs")
def docs(request: Request) -> Response:
    schema = request.app.openapi()
    operations = [
        Operation(method.upper(), path, each["tags"][0], each["description"], _parameters(each, schema))
        for path, methods in schema["paths"].items()
        for method, each in methods.items()
    ]
    return render(request, "docs.html", about=schema["info"], operations=operations, base=request.base_url)


def _parameters(operation: dict[str, Any], schema: dict[str, Any]) -> list[ApiParameter]:
    fields = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
    required = [each["name"] for each in operation.get("parameters", []) if each["required"]]
    if "requestBody" in operation:
        name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        body = schema["components"]["schemas"][name]
        fields, required = fields | body["properties"], required + body["required"]
    return [
        ApiParameter(
            name, _kind(it), None if name in required else json.dumps(it.get("default")), it.get("description", "")
        )
        for name, it in fields.items()
    ]


def _kind(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(_kind(each) for each in field["anyOf"] if each.get("type") != "null")
    kind: str = field.get("type", "object")
    return f"list of {_kind(field['items'])}" if kind == "array" else kind
