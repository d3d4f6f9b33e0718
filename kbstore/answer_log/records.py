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
from ..learners.tables.label_sets import labels_of

Source = Literal["log", "upload"]
"""A row is an answer that was served, or a row of a file that was uploaded for review."""

ID_PATTERN = "^[0-9a-f]{32}$"
KEY_END = ', {"'
"""What follows the key in a row's `content`. A JSON string escapes its quotes, so no key has this in its middle."""
OVERRULED_BITS = 30
"""How many labels of one answer can be marked as overruled, in a 32-bit column."""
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


def overruled_bits(given: str, promised: str) -> int:
    """Return a bit for each label of the set `given`, in order. It is 1 if the set `promised` lacks that label."""
    covered = labels_of(promised)
    return sum(1 << place for place, label in enumerate(labels_of(given)[:OVERRULED_BITS]) if label not in covered)


def overruled_labels(given: str, bits: int) -> tuple[str, ...]:
    """Return the labels of an answer that `overruled_bits` marked."""
    return tuple(label for place, label in enumerate(labels_of(given)) if bits >> place & 1)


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
    """0 for an abstention. Otherwise the lowest bit is 1, and the bits above it are `LoggedAnswer.overruled`."""
    unseen: int
    confidence: float
    margin: float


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
    overruled: int = 0
    """A bit for each label of `best`, which is 1 if a rule or a taught example gave it. Older logs have 0."""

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
        content = json.dumps([self.key, self.cells], ensure_ascii=False)
        request = self.id, self.time, self.source, self.name, self.ref, self.version, self.item, content
        flags = int(self.answered) | self.overruled << 1, int(self.unseen)
        return Row(*request, stored_label(self.best), *flags, self.confidence, self.margin)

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
            overruled=row.answered >> 1,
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
