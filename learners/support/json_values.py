"""The one way from a typed result to JSON, which `--json` and the HTTP API both use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import MappingProxyType
from typing import Any, ClassVar

NOT_IN_JSON = MappingProxyType({"json": False})
"""The `metadata` of a dataclass field that the JSON form leaves out."""


class Result:
    """The base of a dataclass that a call returns. Its JSON form has its `json_properties`, and then its fields.

    >>> from dataclasses import dataclass, field
    >>> @dataclass
    ... class Score(Result):
    ...     interval: tuple[int, int]
    ...     curve: list[float] = field(metadata=NOT_IN_JSON)
    ...     json_properties = ("width",)
    ...     @property
    ...     def width(self):
    ...         return self.interval[1] - self.interval[0]
    >>> Score((3, 5), [0.1, 0.2]).as_dict()
    {'width': 2, 'interval': [3, 5]}
    """

    json_properties: ClassVar[tuple[str, ...]] = ()
    """The names of the properties that the JSON form includes."""

    def as_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it, in new dicts and lists that the caller may change."""
        return _attributes_to_json(self, [*self.json_properties, *_field_names(self)])


class KeyedResult(Result, Mapping[str, Any]):
    """A result that also reads as its JSON form, so that `estimate["accuracy"]` equals `estimate.accuracy`."""

    def __getitem__(self, key: str) -> Any:
        return self.as_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict())

    def __len__(self) -> int:
        return len(self.as_dict())

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        """Test identity first. Every commit looks stored objects up in a weak dict, which compares each with itself."""
        return self is other or super().__eq__(other)

    def __hash__(self) -> int:
        """Hash by identity, since the store tracks stored objects in dicts and must keep equal ones apart."""
        return object.__hash__(self)


def to_json(value: Any) -> Any:
    """Return a value as plain dicts, lists, strings and numbers. Raises `TypeError` if it has no JSON form.

    An object with an `as_dict` method gives its own form. Any other dataclass or named tuple gives its fields.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "as_dict"):
        return value.as_dict()
    if is_dataclass(value):
        return _attributes_to_json(value, _field_names(value))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _attributes_to_json(value, value._fields)
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [to_json(item) for item in value]
    raise TypeError(f"A {type(value).__name__} has no JSON form.")


def _field_names(value: Any) -> list[str]:
    if not is_dataclass(value):
        return []
    return [field.name for field in fields(value) if field.metadata.get("json", True)]


def _attributes_to_json(value: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: to_json(getattr(value, name)) for name in names}
