"""What the store's calls return. `as_dict` gives what `--json` prints."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .learners.answering.estimate import Estimate
from .learners.answering.selection import SelectionReport
from .learners.corrections.side_effects import SideEffect
from .learners.support.derived import derived
from .learners.support.json_values import NOT_IN_JSON, Result, to_json
from .learners.tables.label_sets import Label
from .learners.training.trained import ChangeSummary
from .moments import readable_time


@dataclass(frozen=True)
class Move(Result):
    """A name, or one of its tags, went from one version to another. None stands for no version."""

    name: str
    time: str
    action: str
    tag: str | None
    previous: int | None
    version: int | None
    author: str | None
    gate: dict[str, Any] | None = field(default=None, kw_only=True, hash=False)
    """For a release: the `rows`, the `old` and `new` figures, their `difference`, what `failed`, and `forced`."""

    json_properties = ("model",)

    @property
    def model(self) -> str | None:
        return None if self.version is None else f"{self.name}@{self.version}"


@dataclass(frozen=True)
class Tagged(Move):
    """The move of a tag, and whether that is now protected."""

    protected: bool
    warnings: list[str]


@dataclass(frozen=True)
class CorrectionInfo(Result):
    """One lesson, or the forgetting or relabelling of one instance or class."""

    number: int
    action: str
    """`learn`, `forget`, `relabel`, `forget class` or `rename class`."""
    author: str | None
    time: str | None
    label: Label | None
    """The class that was taught or given, or that was forgotten."""
    values: dict[str, str]
    """The inputs of its case. It is empty for a whole class, and where no version holds the case any more."""
    key: str | None
    old_label: str | None
    provisional: bool
    ids: list[int]
    version: int | None
    """The version that it first made."""
    live: list[str]
    """The name and the tags that have it, as `NAME` and `NAME@tag`."""
    retracted: bool
    text: str
    """What it did, in words."""

    def __str__(self) -> str:
        made = f" ({self.author}, {readable_time(self.time)})" if self.time else ""
        return f"{self.number}: {self.text}{made}"


@dataclass(frozen=True)
class Retraction(Result):
    """What `Store.retract` took back."""

    name: str
    retracted: list[CorrectionInfo]
    now: dict[str, str]
    """The version that the name and each tag now answer from, as in `{"intents@prod": "intents@7"}`."""
    warnings: list[str]


@dataclass(frozen=True)
class Rollback(Move):
    """The move of a rollback. `left_behind` are the corrections of the previous version that this version lacks."""

    left_behind: list[CorrectionInfo]
    kept: list[CorrectionInfo]
    """With `keep_corrections`, those corrections are listed here instead, and `version` is a new one that has them."""
    retracted: list[CorrectionInfo]
    """The corrections that the undone move had made. They are gone from the other tags and later trainings too."""
    reinstated: list[CorrectionInfo]
    """The corrections that the undone move had retracted."""
    now: dict[str, str]
    """The version that the name and each tag now answer from."""
    warnings: list[str]


@dataclass(frozen=True)
class Source(Result):
    """Where a version came from. One that a correction or a policy made has the data of the training before it.

    A field is None if an older kb did not record it, or an erasure removed it.
    """

    name: str | None = None
    """The name of the file, or the query, that it was trained on."""
    rows: int | None = None
    """How many rows that had."""
    digest: str | None = None
    """A SHA-256 digest of those rows, which does not depend on their order."""
    kb_version: str | None = None
    """The version of kb that made this version."""
    imported_from: str | None = None
    """The reference that an import was exported from, as `intents@3`."""

    def __str__(self) -> str:
        facts = [
            self.name and " ".join(self.name.split()),
            self.rows and f"{self.rows:,} rows",
            self.digest and f"digest {self.digest[:12]}",
            self.imported_from and f"imported from {self.imported_from}",
            self.kb_version and f"kb {self.kb_version}",
        ]
        return ", ".join(str(fact) for fact in facts if fact)


@dataclass(frozen=True)
class VersionInfo(Result):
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
    protected_tags: list[str]
    source: Source

    json_properties = ("model",)

    @property
    def model(self) -> str:
        """The reference that pins this version, as `intents@3`."""
        return f"{self.name}@{self.version}"

    def marked_tags(self) -> list[str]:
        """Return its tags for people, with a mark on those that are protected."""
        return [f"{tag} (protected)" if tag in self.protected_tags else tag for tag in self.tags]


@dataclass(frozen=True)
class LogEntry(VersionInfo):
    """A version, with each move that made it live under the name or a tag, or took a tag off it."""

    moves: list[Move]


@dataclass(frozen=True)
class Change(VersionInfo, ChangeSummary):
    """The version that a call made, and how."""

    label: str
    columns: dict[str, str]
    recipe: dict[str, Any] = field(default_factory=dict)
    """The options that the version was trained with, by name."""
    estimate: Estimate | None = None
    """After a training: the `accuracy` to expect with its 95% `interval`, the `baseline` and the `auc`."""
    selection: SelectionReport | None = None
    """After a training by `auto`: why it chose this learner, and what a more readable one would cost."""
    advice: list[str] = field(default_factory=list)
    """Ways to a better model. Unlike a warning, advice does not mean that anything is wrong."""
    still_in: list[int] = field(default_factory=list)
    """The older versions that still hold a forgotten instance."""
    also: str | None = None
    """Where a tagged version was corrected: the new current version, which got the correction too."""
    _side_effects: Callable[[], list[SideEffect]] = field(default=list, repr=False, compare=False, metadata=NOT_IN_JSON)

    @derived
    def changed_answers(self) -> list[SideEffect]:
        """The stored examples whose answer a lesson changed. They are computed on first use."""
        return self._side_effects()

    def as_dict(self, *, changed_answers: bool = True) -> dict[str, Any]:
        """Return it as `--json` prints it. With `changed_answers=False`, those are neither computed nor included."""
        values = super().as_dict()
        if changed_answers:
            values["changed_answers"] = to_json(self.changed_answers)
        return values

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "changed_answers": self.changed_answers, "_side_effects": list}


@dataclass(frozen=True)
class Found(Result):
    """An instance that an erasure names. An out-of-scope example has no id."""

    model: str
    id: int | None
    key: str | None
    label: Label | None
    values: dict[str, str]
    versions: list[int]
    """The versions that hold it."""


@dataclass(frozen=True)
class Erased(Result):
    """What `Store.erase` found, and what it did, or in a dry run would do."""

    found: list[Found]
    deleted: list[str]
    rebuilt: dict[str, str | None] = field(default_factory=dict)
    """Each name or tag that had to move, with its new version; None where no instance was left."""
    messages: list[str] = field(default_factory=list)
    """The remaining versions whose message held a phrase, or an erased instance's key or text."""
    rebuilt_earlier: list[str] = field(default_factory=list)
    """The new versions that no name or tag is on, but that one would roll back to."""
    logged_answers: int = 0
    bans: list[int] = field(default_factory=list)
    """The numbers of the bans that keep it out. A phrase or key that was banned already keeps its number."""
    cleared_logs: list[str] = field(default_factory=list)
    """The answer logs that keep no bytes of deleted rows. For any other, `warnings` says what remains."""
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = False

    json_properties = ("instances",)

    @property
    def instances(self) -> int:
        """How many instances `found` has, as a ban counts them: those with one key, or the same inputs, are one."""
        return len({(each.model, each.key or tuple(each.values.items())) for each in self.found})


@dataclass(frozen=True)
class BanInfo(Result):
    """A ban. What it bans is stored as hashes, and cannot be shown."""

    number: int
    author: str | None
    time: str | None
    model: str | None
    """None if it is for the whole store."""
    kind: str
    """`phrase`, `key`, or `earlier erasures` for all those from before bans were numbered."""
    instances: dict[str, int]
    """How many erased instances of each model it keeps out too."""
