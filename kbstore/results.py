"""What the store's calls return. `as_dict` gives what `--json` prints."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Move:
    """A name, or one of its tags, went from one version to another. None stands for no version."""

    name: str
    time: str
    action: str
    tag: str | None
    previous: int | None
    version: int | None

    @property
    def model(self) -> str | None:
        return None if self.version is None else f"{self.name}@{self.version}"

    def as_dict(self) -> dict[str, Any]:
        return {"model": self.model, **asdict(self)}


@dataclass(frozen=True)
class VersionInfo:
    name: str
    version: int
    parent: int | None
    created: str
    action: str
    learner: str
    params: dict[str, Any]
    instances: int
    message: str
    tags: list[str]
    current: bool

    @property
    def model(self) -> str:
        """The reference that pins this version, as `intents@3`."""
        return f"{self.name}@{self.version}"

    def as_dict(self) -> dict[str, Any]:
        return {"model": self.model, **asdict(self)}


@dataclass(frozen=True)
class LogEntry(VersionInfo):
    """A version, with each move that made it live under the name or a tag, or took a tag off it."""

    moves: list[Move]


@dataclass(frozen=True)
class Change(VersionInfo):
    """The version that a `train`, `learn`, `forget` or `import` made."""

    label: str
    columns: dict[str, str]
    warnings: list[str]
    ignored: dict[str, str] = field(default_factory=dict)
    """The columns that training left out, each with the reason."""
    reapplied: dict[str, int] = field(default_factory=dict)
    """How many `taught` and `forgotten` instances training carried over."""
    estimate: dict[str, Any] | None = None
    """Where `auto` chose the learner: the `accuracy` to expect, with its 95% `interval` and the `rows` behind it."""
    learned: list[int] = field(default_factory=list)
    forgotten: list[int] = field(default_factory=list)
    still_in: list[int] = field(default_factory=list)
    """The older versions that still hold a forgotten instance."""
