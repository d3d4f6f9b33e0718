"""What a store has erased, as hashes: enough to keep it out, and not enough to read it.

A ban is for one phrase or key that somebody asked to erase, and for the instances that it found.

- A phrase is banned as whole words in texts, nominal cells, keys and labels, in one model or in all. In a numeric
  column it is banned as a whole cell, if it is a number of seven digits or more.
- In the model where an instance was found, its key is banned, and its inputs are banned for rows with no key. In
  another model, a row must have both that key and those inputs.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..columns.names import spellings
from ..columns.schema import KEY, Schema
from ..encoding.same_case import EMPTY, HashedRows, cell_hashes
from ..support.arrays import Flags, Words
from ..support.derived import derived
from ..support.errors import InputError, NotFoundError, counted, listing
from ..support.hashing import mix
from ..support.options import option
from ..support.stored import Stored, expect
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.typed import canonical
from ..tables.values import fold, quantity
from .phrase_hashes import HashedPhrase, PhraseSet
from .unnumbered_bans import UnnumberedBans

FEWEST_DIGITS = 7
"""A shorter number, such as an age, is shared by many people."""
WORD_KINDS = ("text", "nominal", "set")
MOST_ROWS, MOST_TIMES_ERASED = 10, 10
"""A phrase that takes more rows than both of these from training data is probably a common word."""
_POSSIBLE_KEYS = (r"'((?:[^']|'')*)'", r'"([^"]*)"', r"[\w.@-]+", r"[\w-]+", r"[^\W_]+")
"""How a key may stand in a query or a file's name: in quotes, or bare, with or without punctuation of its own."""

Hits = dict[int, set[int]]
"""For each banned row, the numbers of the bans that take it."""
BansByHash = dict[int, set[int]]


class BannedInstance(NamedTuple):
    """An erased instance. A key that was asked for is one with no columns."""

    model: str
    key_column: str
    """Case-folded, as `columns` are, or empty if the model had no keys."""
    key: int
    columns: tuple[str, ...] = ()
    inputs: int = EMPTY
    """The hash of its cells in `columns`."""

    @classmethod
    def of_rows(cls, model: str, rows: HashedRows) -> list["BannedInstance"]:
        key_column, columns = fold(rows.schema.key or ""), tuple(rows.inputs)
        pairs = zip(rows.column(KEY).tolist(), rows.over(columns).tolist(), strict=True)
        return [cls(model, key_column, key, columns, inputs) for key, inputs in pairs]


class Ban(NamedTuple):
    """One ban."""

    number: int
    author: str | None = None
    time: str | None = None
    model: str | None = None
    """None if it is for the whole store."""
    phrase: tuple[int, int] | None = None
    """A `HashedPhrase`."""
    as_number: int = EMPTY
    """The hash of the numeric cell that the phrase matches, if any."""
    key: int = EMPTY
    instances: tuple[tuple[Any, ...], ...] = ()
    """Each is a `BannedInstance`."""
    erased: int = 0
    """How many instances it erased."""
    unnumbered: tuple[Any, ...] | None = None
    """`UnnumberedBans`, in the one ban that stands for those."""

    @classmethod
    def of_phrase(cls, number: int, phrase: str, model: str | None) -> "Ban":
        length, hashed = HashedPhrase.of(phrase)
        return cls(number, model=model, phrase=(length, hashed), as_number=_number_hash(phrase))

    @property
    def subject(self) -> tuple[object, ...]:
        """A value that is equal for two requests to erase the same thing."""
        return self.model, self.phrase, self.as_number, self.key

    @property
    def identity(self) -> str:
        """The id under which a recipe stores it. Its number may mean another ban in a store that imports the recipe."""
        return f"{self.number} {self.time}"

    def adding(self, instances: Iterable[tuple[Any, ...]], erased: int) -> "Ban":
        """Return it with more instances."""
        distinct = dict.fromkeys([*self.instances, *map(tuple, instances)])
        return self._replace(instances=tuple(distinct), erased=self.erased + erased)


def _number_hash(phrase: str) -> int:
    """Spaces and leading zeros do not count, since a phone number loses them when it is stored as a number."""
    spelled = canonical("".join(phrase.split()).lstrip("0"))
    if quantity(spelled) is None or sum(map(str.isdigit, spelled)) < FEWEST_DIGITS:
        return EMPTY
    return int(cell_hashes(Cells.of([spelled]))[0])


@dataclass(eq=False)
class Erasures(Stored):
    """The bans of a whole store, each as a plain tuple."""

    entries: tuple[tuple[Any, ...], ...] = ()
    last_number: int = 0
    """No number is given twice, even after its ban was lifted."""

    @derived
    def bans(self) -> dict[int, Ban]:
        """By number."""
        return {entry[0]: Ban(*entry) for entry in self.entries}

    @derived
    def index(self) -> "BanIndex":
        return BanIndex(self.bans.values())

    def added(self, new: Iterable[Ban], author: str, time: str) -> tuple["Erasures", list[int]]:
        """Return these bans with the `new` ones, and the numbers that those get. A repeated request keeps its ban."""
        by_subject, last_number, numbers = {ban.subject: ban for ban in self.bans.values()}, self.last_number, []
        for ban in new:
            if ban.subject in by_subject:
                by_subject[ban.subject] = by_subject[ban.subject].adding(ban.instances, ban.erased)
            else:
                last_number += 1
                by_subject[ban.subject] = ban._replace(number=last_number, author=author, time=time)
            numbers.append(by_subject[ban.subject].number)
        return Erasures(tuple(map(tuple, by_subject.values())), last_number), sorted(set(numbers))

    def without(self, number: int) -> "Erasures":
        """Return the other bans. Raises `NotFoundError` if none has that number."""
        if number not in self.bans:
            why = "was lifted already" if number in range(1, self.last_number + 1) else "does not exist"
            raise NotFoundError(f"Ban {number!r} {why}. `kb erase --list` lists the bans.")
        return self.replace(entries=tuple(entry for entry in self.entries if entry[0] != number))

    def validate(self) -> None:
        for ban in self.bans.values():
            expect(type(ban.number) is int and 0 < ban.number <= self.last_number, "the number of a ban")
            expect(all(len(each) == len(BannedInstance._fields) for each in ban.instances), "banned instances")


class _InstanceGroup(NamedTuple):
    """The banned instances that share a model, a key column and input columns."""

    keys: BansByHash
    inputs: BansByHash
    both: BansByHash


class BanIndex:
    """Bans, arranged so that the time to test a row hardly depends on how many there are."""

    def __init__(self, bans: Iterable[Ban]) -> None:
        self._by_phrase: dict[HashedPhrase, list[Ban]] = defaultdict(list)
        self._by_number: dict[int, list[Ban]] = defaultdict(list)
        self._unnumbered: dict[int, UnnumberedBans] = {}
        instances = defaultdict(list)
        for ban in bans:
            if ban.phrase:
                self._by_phrase[HashedPhrase(*ban.phrase)].append(ban)
            if ban.as_number != EMPTY:
                self._by_number[ban.as_number].append(ban)
            if ban.unnumbered:
                self._unnumbered[ban.number] = UnnumberedBans(*ban.unnumbered)
            for model, key_column, key, columns, inputs in ban.instances:
                instances[model, key_column, columns].append((key, inputs, ban.number))
        self._phrases = PhraseSet(self._by_phrase)
        self._groups = {where: _grouped(each) for where, each in instances.items()}
        self.key_columns = {key_column for _, key_column, _ in instances if key_column}
        self.key_columns.update(*(each.key_columns for each in self._unnumbered.values()))

    def hits(self, names: Sequence[str], rows: HashedRows) -> Hits:
        """Return the banned rows of the data for a model. It has two `names` if it is imported under another."""
        hits: Hits = defaultdict(set)
        for row, number in (*self._by_phrases(names, rows), *self._by_instances(names, rows)):
            hits[row].add(number)
        for number, unnumbered in self._unnumbered.items():
            for name in names:
                for row in np.flatnonzero(unnumbered.banned(name, rows)).tolist():
                    hits[row].add(number)
        return dict(hits)

    def untestable(self, model: str, rows: HashedRows) -> set[int]:
        """Return the bans on a model's keys that cannot be tested, since the rows have no keys and lack an input."""
        return {
            number
            for (owner, key_column, columns), group in self._groups.items()
            if owner == model and not rows.has(*columns) and not _keys(rows, key_column).any()
            for numbers in group.keys.values()
            for number in numbers
        }

    def in_texts(self, names: Sequence[str], texts: Sequence[str], *, are_labels: bool) -> Iterator[tuple[int, int]]:
        """Yield the position of each text that holds a phrase which is banned in a model, with the ban's number."""
        for position, phrase in self._phrases.found_in(texts, are_labels=are_labels):
            yield from ((position, ban.number) for ban in self._by_phrase[phrase] if ban.model in (None, *names))

    def _by_phrases(self, names: Sequence[str], rows: HashedRows) -> Iterator[tuple[int, int]]:
        for name, cells in _word_columns(rows) if self._phrases else ():
            by_code: BansByHash = defaultdict(set)
            for code, number in self.in_texts(names, cells.values, are_labels=name == rows.schema.label):
                by_code[code].add(number)
            yield from matching(cells.codes, by_code)
        if self._by_number:
            for name in rows.schema.named("numeric"):
                for row, cell in enumerate(rows.column(fold(name)).tolist()):
                    yield from (
                        (row, ban.number) for ban in self._by_number.get(cell, ()) if ban.model in (None, *names)
                    )

    def _by_instances(self, names: Sequence[str], rows: HashedRows) -> Iterator[tuple[int, int]]:
        for (model, key_column, columns), group in self._groups.items():
            has_columns = bool(columns) and rows.has(*columns)
            if model in names:
                keys = _keys(rows, key_column)
                yield from matching(keys, group.keys)
                keyless = (keys == EMPTY) & (rows.column(KEY) == EMPTY)
                if has_columns and keyless.any():
                    yield from matching(np.where(keyless, rows.over(columns), np.uint64(EMPTY)), group.inputs)
            elif has_columns and group.keys and (keys := _keys(rows, key_column)).any():
                yield from matching(mix(keys) + rows.over(columns), group.both)


def _grouped(instances: list[tuple[int, int, int]]) -> _InstanceGroup:
    keys, inputs, numbers = np.array(instances, np.uint64).T
    both = np.where(keys == EMPTY, keys, mix(keys) + inputs)
    group = _InstanceGroup(defaultdict(set), defaultdict(set), defaultdict(set))
    for by_hash, hashed in zip(group, (keys, inputs, both), strict=True):
        for each, number in zip(hashed.tolist(), numbers.tolist(), strict=True):
            if each != EMPTY:
                by_hash[each].add(number)
    return group


def matching(values: "np.ndarray[Any, Any]", banned: BansByHash) -> Iterator[tuple[int, int]]:
    """Yield each row whose value is banned, with the number of each ban on it."""
    for row, value in enumerate(values.tolist() if banned else ()):
        if value in banned:
            yield from ((row, number) for number in banned[value])


def _keys(rows: HashedRows, key_column: str) -> Words:
    """The keys in the column of that name, even if it is no longer the key. If it is gone, the model's keys."""
    if key_column != fold(rows.schema.key or "") and rows.has(key_column):
        return rows.as_keys(key_column)
    return rows.column(KEY)


def _word_columns(rows: HashedRows) -> Iterator[tuple[str, Cells]]:
    """The columns in which a phrase is looked for: as they would be stored, and as they were before cleaning."""
    schema = rows.schema
    inputs = [name for name, kind in schema.kinds.items() if kind in WORD_KINDS]
    for name in (*inputs, KEY, schema.label):
        if name in rows.table.columns:  # Out-of-scope examples have no label, and many models no key.
            yield name, rows.table.columns[name]
    if rows.source is None:
        return
    for name in inputs:
        for given in spellings(name, rows.source.columns):
            if (cells := rows.source.columns[given]).values != rows.table.columns[name].values:
                yield name, cells


def flags(hits: Hits, rows: int) -> Flags:
    """Return a flag for each row, which is set if the row is among the hits."""
    found = np.zeros(rows, bool)
    found[list(hits)] = True
    return found


def rows_by_ban(hits: Hits) -> dict[int, int]:
    """Return how many rows each ban takes, by its number."""
    return dict(sorted(Counter(number for numbers in hits.values() for number in numbers).items()))


def describe(hits: Hits) -> str:
    """Say how many rows each ban takes.

    >>> describe({0: {1}, 4: {1, 3}})
    'ban 1 took 2 rows, ban 3 took 1 row'
    """
    return ", ".join(f"ban {number} took {counted(rows, 'row')}" for number, rows in rows_by_ban(hits).items())


@dataclass(frozen=True)
class Bans:
    """A store's bans, as they apply to one of its models."""

    model: str = ""
    erasures: Erasures | None = None
    origin: str = ""
    """For an import: the name that the model was exported under."""

    @property
    def key_columns(self) -> set[str]:
        """The folded names of the columns in which keys are banned. They must be read even where they are ignored."""
        return self.erasures.index.key_columns if self.erasures else set()

    def key_columns_beside(self, schema: Schema) -> list[str]:
        """Return those of the `key_columns` that a model does not read anyway."""
        return sorted(
            self.key_columns.difference(map(fold, [*schema.kinds, schema.label, *schema.role_columns.values()]))
        )

    def hits(self, rows: HashedRows) -> Hits:
        """Return the banned rows."""
        if self.erasures is None:
            return {}
        return self.erasures.index.hits([self.model, self.origin or self.model], rows)

    def warnings_for(self, rows: HashedRows) -> list[str]:
        """Return a warning if an instance that was erased by its key could be among the rows unnoticed."""
        if self.erasures is None:
            return []
        numbers = [
            n for n in sorted(self.erasures.index.untestable(self.model, rows)) if not self.erasures.bans[n].phrase
        ]
        warning = (
            f"Ban {listing(numbers)} cannot recognise what it erased, since this data has neither the key nor all the "
            "columns of that time. If those rows are in it, they are stored again: train with the key column."
        )
        return [warning] if numbers else []

    def among_cases(self, schema: Schema, cases: Table) -> Hits:
        """Return the banned rows of a table as it was read, which has no labels."""
        if self.erasures is None:
            return {}
        keys = spellings(schema.key, cases.columns) if schema.key else []
        columns = schema.align(cases).columns | {KEY: cases.columns[keys[0]] if keys else Cells.filled("", cases.rows)}
        return self.hits(HashedRows(schema, cases.having(columns), cases))

    def among_outcomes(self, keys: Cells, labels: Cells) -> Hits:
        """Return the outcomes that have a banned key, or a banned phrase in their key or label."""
        if self.erasures is None:
            return {}
        table = Table({KEY: keys, "class": labels}, len(keys))
        return self.hits(HashedRows(Schema.of_kinds({}, "class", key=KEY), table))

    def are_named_in(self, text: str) -> bool:
        """Return whether a query or a file's name holds a phrase or a key that is banned in the model."""
        if self.erasures is None:
            return False
        parts = {part.replace("''", "'").strip() for pattern in _POSSIBLE_KEYS for part in re.findall(pattern, text)}
        keys = Cells.of([text, *parts])
        table = Table({KEY: keys, "text": Cells.filled("", len(keys))}, len(keys))
        return bool(self.hits(HashedRows(Schema.of_kinds({"text": "text"}, "class", key=KEY), table)))

    def check_breadth(self, hits: Hits, accepted: Sequence[str], *, force: bool) -> tuple[str, ...]:
        """Refuse training data from which a phrase takes far more rows than it erased, by raising `InputError`.

        `accepted` has the `Ban.identity` of the bans that may do so. It is returned, with those that `force` adds.
        """
        for number, rows in rows_by_ban(hits).items():
            assert self.erasures is not None
            ban = self.erasures.bans[number]
            if not ban.phrase or rows <= max(MOST_ROWS, MOST_TIMES_ERASED * ban.erased) or ban.identity in accepted:
                continue
            if not force:
                raise InputError(
                    f"Ban {number} would take {rows:,} rows of this data, but its phrase erased only "
                    f"{counted(ban.erased, 'instance')}, so it may be a common word. Train without those rows with "
                    f"{option('force', True)}, or let them in: kb erase --lift {number}"
                )
            accepted = (*accepted, ban.identity)
        return tuple(accepted)
