"""A learner's parameters are a frozen dataclass. Help, checks and documentation all come from its fields."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from .support.errors import UsageError, suggest
from .tables.values import number, spell

T = TypeVar("T")
UNLIMITED = 10**9
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class Parameter(NamedTuple):
    """One parameter. Its type is that of its default: bool, int, float or str."""

    name: str
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = UNLIMITED

    @property
    def takes(self) -> str:
        """The values that it accepts, in words."""
        if isinstance(self.default, bool):
            return "true or false"
        if isinstance(self.default, str):
            return ", ".join(self.choices) or "text"
        noun = "a whole number" if isinstance(self.default, int) else "a number"
        return f"{noun} from {spell(self.low)}" + (f" to {spell(self.high)}" if self.high < UNLIMITED else "")

    def parse(self, given: object) -> Any:
        """Return a given value, which may be text, in the parameter's type. Raises `UsageError` if it is invalid."""
        text, kind = spell(given), type(self.default)
        if kind is bool and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if kind is str and (not self.choices or text.lower() in self.choices):
            return text.lower() if self.choices else text
        value = number(text) if kind in (int, float) else None
        if value is not None and self.low <= value <= self.high and kind(value) == value:
            return kind(value)
        raise UsageError(f"The parameter {self.name} takes {self.takes}, not {text!r}.")


def parameter(default: T, help: str, **limits: Any) -> T:
    """Return a dataclass field with a `default` and a line of `help`. `limits` are `choices`, or `low` and `high`."""
    return dataclasses.field(default=default, metadata={"help": help, **limits})


def declared(params: type) -> list[Parameter]:
    """Return the parameters of a dataclass whose fields were made with `parameter`."""
    return [Parameter(field.name, field.default, **field.metadata) for field in dataclasses.fields(params)]


def checked_settings(params: type, given: Mapping[str, object], learner: str) -> dict[str, Any]:
    """Return the `given` values, parsed, with the defaults of the rest. Raises `UsageError`, naming the `learner`."""
    known = {each.name: each for each in declared(params)}
    settings = {name: each.default for name, each in known.items()}
    for typed, value in given.items():
        name = typed.replace("-", "_")
        if name not in known:
            raise UsageError(f"{learner} has no parameter {typed!r}.{suggest(name, known) or ' It takes none.'}")
        settings[name] = known[name].parse(value)
    return settings
