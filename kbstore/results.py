"""What the store's calls return. `as_dict` gives what `--json` prints."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .learners.support.derived import derived
from .learners.training.corrections import Correction
from .learners.training.side_effects import SideEffect


@dataclass(frozen=True)
class Move:
    """A name, or one of its tags, went from one version to another. None stands for no version."""

    name: str
    time: str
    action: str
    tag: str | None
    previous: int | None
    version: int | None
    author: str | None

    @property
    def model(self) -> str | None:
        return None if self.version is None else f"{self.name}@{self.version}"

    def as_dict(self) -> dict[str, Any]:
        return {"model": self.model, **asdict(self)}


@dataclass(frozen=True)
class Rollback(Move):
    """The move of a rollback, with the corrections that the version it left has and the one it went to has not."""

    left_behind: list[Correction]
    kept: list[Correction]
    """With `keep_corrections` they are here instead, and `version` is a new one that has them."""

    def as_dict(self) -> dict[str, Any]:
        move = {each.name: getattr(self, each.name) for each in fields(Move)}
        lists = {"left_behind": self.left_behind, "kept": self.kept}
        return {"model": self.model, **move} | {
            name: [each.as_dict() for each in items] for name, items in lists.items()
        }


@dataclass(frozen=True)
class VersionInfo:
    """One version of a model, as the log has it. `author` is None for a version from before kb recorded one."""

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
    author: str | None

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
    """The version that a call made."""

    label: str
    columns: dict[str, str]
    warnings: list[str]
    ignored: dict[str, str] = field(default_factory=dict)
    """The columns that training left out, each with the reason."""
    notes: dict[str, str] = field(default_factory=dict)
    """For each input column whose kind training had to decide: what it decided, and how to overrule that."""
    unlabelled: int = 0
    """How many rows were left out for having no label."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """The options that the version was trained with."""
    repeats_recipe: bool = False
    """Whether training took them over from the version before."""
    reapplied: dict[str, int] = field(default_factory=dict)
    """How many rows training carried over as `taught`, left out as `forgotten` or `erased`, and `relabelled`."""
    estimate: dict[str, Any] | None = None
    """After a training: the `accuracy` to expect with its 95% `interval`, the `baseline` and the `auc`."""
    selection: dict[str, Any] | None = None
    """After a training by `auto`: why it chose this learner, and what a more readable one would cost."""
    advice: list[str] = field(default_factory=list)
    """Ways to a better model. Unlike a warning, advice does not mean that anything is wrong."""
    learned: list[int] = field(default_factory=list)
    left_out: list[int] = field(default_factory=list)
    """The given examples, counted from 0, that were not taught: they had no label, or had been erased."""
    forgotten: list[int] = field(default_factory=list)
    relabelled: list[int] = field(default_factory=list)
    still_in: list[int] = field(default_factory=list)
    """The older versions that still hold a forgotten instance."""
    also: str | None = None
    """Where a tagged version was corrected: the new current version, which got the correction too."""
    _side_effects: Callable[[], list[SideEffect]] = field(default=list, repr=False, compare=False)

    @derived
    def changed_answers(self) -> list[SideEffect]:
        """The stored examples that a lesson changed the answer to. They are worked out when first asked for."""
        return self._side_effects()

    def as_dict(self, *, changed_answers: bool = True) -> dict[str, Any]:
        """Return it as JSON values. Without `changed_answers`, those are not worked out."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if not each.name.startswith("_")}
        if changed_answers:
            values["changed_answers"] = [each.as_dict() for each in self.changed_answers]
        return {"model": self.model, **values}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "changed_answers": self.changed_answers, "_side_effects": list}


@dataclass(frozen=True)
class Found:
    """An instance that an erasure names. An out-of-scope example has no id."""

    model: str
    id: int | None
    key: str | None
    label: str | None
    values: dict[str, str]
    versions: list[int]
    """The versions that hold it."""


@dataclass(frozen=True)
class Erased:
    """What `Store.erase` found, and what it did, or in a dry run would do."""

    found: list[Found]
    deleted: list[str]
    rebuilt: dict[str, str | None] = field(default_factory=dict)
    """Each name or tag that had to move, with its new version; None where no instance was left."""
    messages: list[str] = field(default_factory=list)
    """The remaining versions whose message held a phrase."""
    logged_answers: int = 0
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = False

    def as_dict(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return asdict(self)
