"""The bodies of the API's requests."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic_core import from_json

from ..learners.support.errors import InputError
from ..learners.tables.values import MISSING, spell

MAX_CASES = 1000
MAX_OUTCOMES = 50_000
B = TypeVar("B", bound=BaseModel)


class JsonRoute(APIRoute):
    """Reads a body as JSON whatever its content type, so that `curl -d` works. Lone surrogates are refused."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            headers = [(b"content-type", b"application/json"), *request.scope["headers"]]
            return await handler(_JsonRequest({**request.scope, "headers": headers}, request.receive))

        return handle


class _JsonRequest(Request):
    async def json(self) -> Any:
        return _parsed(await self.body())


def validated(kind: type[B], body: bytes) -> B:
    """Read a body with the errors that a `JsonRoute` gives."""
    try:
        return kind.model_validate(_parsed(body))
    except ValidationError as error:
        raise RequestValidationError([{**each, "loc": ("body", *each["loc"])} for each in error.errors()]) from None


def _parsed(body: bytes) -> Any:
    try:
        return from_json(body)
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None


def _valid_case(value: Any) -> Any:
    if not isinstance(value, str | dict):
        raise ValueError("A case is a string, or an object of columns")
    return value


def _as_text(value: Any) -> str:
    if not isinstance(value, str | int | float) or spell(value) in MISSING:
        raise InputError("It must be a text or a number, and not empty")
    return spell(value)


def _as_label(value: Any) -> Any:
    return [_as_text(each) for each in value] if isinstance(value, list) else _as_text(value)


Case = Annotated[Any, AfterValidator(_valid_case), WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}]})]
Value = Annotated[Any, AfterValidator(_as_text), WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})]
Label = Annotated[
    Any,
    AfterValidator(_as_label),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "array", "items": {"type": "string"}}]}),
]
"""A class, or for a model with several labels a row, a list of them."""
Ref = Annotated[str, Field(description="NAME, NAME@3 or NAME@tag.")]
Pointer = Annotated[str, Field(description="NAME or NAME@tag.")]
Message = Annotated[str, Field(max_length=1000, description="A note for the model's log.")]
Ids = Annotated[list[int], Field(max_length=MAX_CASES, description="Instance ids.")]


class Body(BaseModel):
    """An unknown field is refused, since it may be a misspelt option."""

    model_config = ConfigDict(extra="forbid")


class ClassifyBody(Body):
    model: Ref
    cases: list[Case] = Field(max_length=MAX_CASES, description=f"Up to {MAX_CASES:,} strings or objects.")
    explain: bool = Field(False, description="Give the reason for each answer.")
    top: int = Field(3, ge=0, description="How many classes to list; 0 lists all.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Abstain below this confidence.")
    keep: tuple[str, ...] = Field((), max_length=100, description="Columns of the case to return as `kept`.")
    probability: tuple[Value, ...] = Field((), max_length=100, description="Classes to give `probabilities` for.")
    why: str | None = Field(None, description="Explain this class, in place of the answer.")
    reasons: int = Field(0, ge=0, description="How many terms that count most towards the answer, or `why`, to give.")

    @property
    def explained(self) -> bool:
        return self.explain or (self.why is not None and not self.reasons)


class Example(Body):
    case: Case
    label: Label


class LearnBody(Body):
    model: Pointer
    examples: list[Example] = Field(min_length=1, max_length=MAX_CASES, description="Each a `case` and a `label`.")
    message: Message = ""
    changed_answers: bool = Field(True, description="List the stored examples whose answer changed. It takes longer.")
    provisional: bool = Field(False, description="The labels are unsure: use them only until better data arrives.")


class Outcome(Body):
    label: Label = Field(description="The class that turned out to be true.")
    id: str | None = Field(None, validation_alias=AliasChoices("id", "answer_id"), description="The answer's `id`.")
    key: Value | None = Field(default=None, description="Or the value of the model's key column.")
    time: Value | None = Field(default=None, description="When it became known. By default, now.")


class OutcomesBody(Body):
    model: Pointer
    outcomes: list[Outcome] = Field(max_length=MAX_OUTCOMES, description="Each a `label`, with an `id` or a `key`.")


class CorrectBody(Body):
    label: Label = Field(description="The right class.")
    message: Message = ""


class RelabelBody(Body):
    model: Pointer
    to: Label = Field(description="The new class.")
    ids: Ids = []
    key: list[Value] = Field([], max_length=MAX_CASES, description="Values of the model's key column.")
    label: Value | None = Field(None, description="A whole class.")
    message: Message = ""


class ForgetBody(Body):
    model: Pointer
    ids: Ids
    message: Message = ""


class RetractBody(Body):
    model: str = Field(description="A model's name.")
    numbers: list[int] = Field([], description="Corrections, as `/v1/corrections` numbers them.")
    by: str | None = Field(None, description="In place of `numbers`, all the corrections of this author.")
    since: str | None = Field(None, description="Only those made at this time or later.")
    message: Message = ""


class TagBody(Body):
    model: Ref
    tag: str = Field(description="The tag to point at that version.")
    protect: bool | None = Field(None, description="Whether corrections and retractions pass the tag over.")


class ReleaseBody(TagBody):
    on: list[Example] = Field(min_length=1, max_length=MAX_CASES, description="Labelled cases to compare on.")
    must_pass: list[Example] = Field([], max_length=MAX_CASES, description="Cases that must all get their label.")
    force: bool = Field(False, description="Move the tag even if a check fails.")
    dry_run: bool = Field(False, description="Only compare, and move nothing.")


class RollbackBody(Body):
    model: Pointer
    to: int | None = Field(None, ge=1, description="Go to this version, in place of the one before.")
    keep_corrections: bool = Field(False, description="Retract nothing, and apply the later corrections.")
    dry_run: bool = Field(False, description="Only say what it would do.")
