"""What the answer log holds. Making these needs no database library."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from json.encoder import encode_basestring
from typing import Any, Literal, NamedTuple, Self

from ..learners.support.forks import at_fork

Source = Literal["log", "upload"]
"""A row is an answer that was served, or a row of a file that was uploaded for review."""

ID_PATTERN = "^[0-9a-f]{32}$"
KEY_END = ', {"'
"""What follows the key in a row's `content`. A JSON string escapes its quotes, so no key has this in its middle."""
_spare_digits: list[str] = []
"""Random digits for single ids. They are drawn in bulk, since a system call gives up the GIL."""
at_fork(after_in_child=_spare_digits.clear)


def new_ids(count: int) -> list[str]:
    """Ids that cannot be guessed. They begin with the time and ascend, so that the table's index grows at one end."""
    now = f"{time.time_ns() // 1_000_000:012x}"
    if count != 1:
        return sorted(now + digits for digits in _random_digits(count))
    while True:
        try:
            return [now + _spare_digits.pop()]
        except IndexError:
            _spare_digits.extend(_random_digits(256))


def _random_digits(count: int) -> list[str]:
    return os.urandom(10 * count).hex(" ", 10).split()


def stored_label(label: str) -> str:
    """Return a class as every table of the log holds it. `label_from` reads it back."""
    return json.dumps(label)


def label_from(stored: str) -> str:
    label: str = json.loads(stored)
    return label


def key_prefix(key: str) -> str:
    """Return how the `content` of an answer with this key begins, up to `KEY_END`. It is what outcomes are joined by.

    >>> key_prefix("T-17"), key_from(key_prefix("T-17")), key_from(key_prefix("a, {"))
    ('["T-17"', 'T-17', 'a, {')
    """
    return f"[{encode_basestring(key)}".removesuffix(KEY_END)


def is_key_prefix(subject: str) -> bool:
    """Whether an outcome's subject is a `key_prefix`, and not an answer's id."""
    return subject.startswith("[")


def key_from(prefix: str) -> str:
    key: str = json.JSONDecoder().raw_decode(prefix + KEY_END, 1)[0]
    return key


def item_of(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


class Row(NamedTuple):
    """A `LoggedAnswer` as it is stored. Users' text is JSON, since PostgreSQL's text cannot hold a zero byte."""

    id: str
    time: float
    source: Source
    name: str
    ref: str
    version: int
    item: str
    content: str
    best: str
    answered: int
    unseen: int
    confidence: float
    margin: float
    overruled: str


@dataclass(frozen=True, slots=True)
class LoggedAnswer:
    """One answer, with the case as the model read it: its input columns alone, cleaned as the recipe says."""

    id: str
    time: float
    source: Source
    ref: str
    """What was asked for: a name, a tag or a version."""
    version: int
    key: str | None
    cells: dict[str, str]
    best: str
    """The top-ranked class, even where the model abstained."""
    answered: bool
    unseen: bool
    confidence: float
    margin: float
    """The confidence of the top-ranked class, minus that of the second."""
    item: str = ""
    """What a reviewer holds. Cases with the same inputs share it, so that each is reviewed once.

    It is a hash of the cells as `normal_inputs` gives them, or by default as they are.
    """
    overruled: str = ""
    """What a rule or a taught example gave: `best`, or of a set of labels, a subset. Otherwise it is empty."""

    def __post_init__(self) -> None:
        if not self.item:
            object.__setattr__(self, "item", item_of(json.dumps(self.cells, sort_keys=True)))

    @staticmethod
    def new_id() -> str:
        return new_ids(1)[0]

    @staticmethod
    def time_of(answer_id: str) -> float:
        """When an id was made. `answer_id` must match `ID_PATTERN`."""
        return int(answer_id[:12], 16) / 1000

    @property
    def name(self) -> str:
        return self.ref.partition("@")[0]

    @property
    def model(self) -> str:
        """The version that answered, as `intents@3`."""
        return f"{self.name}@{self.version}"

    def as_row(self) -> Row:
        return Row(
            id=self.id,
            time=self.time,
            source=self.source,
            name=self.name,
            ref=self.ref,
            version=self.version,
            item=self.item,
            content=json.dumps([self.key, self.cells], ensure_ascii=False),
            best=stored_label(self.best),
            answered=int(self.answered),
            unseen=int(self.unseen),
            confidence=self.confidence,
            margin=self.margin,
            overruled=self.overruled and stored_label(self.overruled),
        )

    @classmethod
    def from_row(cls, row: Any) -> Self:
        key, cells = json.loads(row.content)
        return cls(
            id=row.id,
            time=row.time,
            source=row.source,
            ref=row.ref,
            version=row.version,
            key=key,
            cells=cells,
            best=label_from(row.best),
            answered=bool(row.answered),
            unseen=bool(row.unseen),
            confidence=row.confidence,
            margin=row.margin,
            item=row.item,
            overruled=row.overruled and label_from(row.overruled),
        )


class LoggedCase(NamedTuple):
    """All that a row of the log holds of a person: what an erasure looks at."""

    name: str
    """The model's name."""
    key: str | None
    cells: dict[str, str]
    label: str


Matches = Callable[[Sequence[LoggedCase]], Sequence[bool]]
"""Given a batch of cases, it says which of them to erase."""


class AnswerSummary(NamedTuple):
    """A logged answer without its case."""

    time: float
    best: str
    answered: bool
    unseen: bool
    confidence: float
    version: int


class TrafficPeriod(NamedTuple):
    """The answers of an hour or a day: their number, and the means of what was logged."""

    start: float
    answers: int
    coverage: float
    unseen: float
    confidence: float
