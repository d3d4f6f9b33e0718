"""Finding a model's examples as a person would in a search box: by words, id, key, class or `column=value`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .learners.columns.schema import KEY
from .learners.contract import Learner
from .learners.instances import Instance
from .learners.support.arrays import Flags, Ints
from .learners.tables.label_sets import NO_LABELS, labels_of
from .learners.tables.phrases import ALPHABETIC
from .learners.tables.values import fold, loosely

_TERM = re.compile(r'(?:[^\s"]|"[^"]*")+')
_ID = re.compile(r"#?([0-9]{1,18})")


@dataclass(frozen=True)
class Matches:
    """The instances that a search found. `len` counts them, and only those that are read are built."""

    _learner: Learner[Any]
    _rows: Ints

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Instance]:
        return (Instance.at(self._learner, row) for row in self._rows.tolist())

    def __getitem__(self, part: slice) -> list[Instance]:
        return list(Matches(self._learner, self._rows[part]))


def search(learner: Learner[Any], text: str, label: str | None, *, taught: bool) -> Matches:
    """Return the instances that match `text`. One whose id or key is `text` comes first."""
    finder, text = _Finder(learner), text.strip()
    allowed = finder.rows.taught.copy() if taught else np.ones(len(finder.rows.ids), bool)
    if label is not None:
        allowed &= finder.with_label(lambda each: each == label)
    named = finder.with_id(text) | finder.with_key(text)
    found = finder.with_cell(text)  # The column's name or the value may have spaces.
    if found is None or not found.any():
        found = allowed.copy()
        for term in _terms(text):
            found &= finder.with_term(term)
    return Matches(learner, np.concatenate([np.flatnonzero(allowed & named), np.flatnonzero(allowed & found & ~named)]))


def searched_words(text: str) -> list[str]:
    """Return the words and phrases of a search that a page can mark in what was found.

    >>> searched_words('late "gift card" subject=refund')
    ['late', 'gift card', 'refund']
    """
    return [term.rpartition("=")[2] for term in _terms(text)]


def _terms(text: str) -> list[str]:
    return [term.replace('"', "") for term in _TERM.findall(text)]


class _Finder:
    """Each method returns a flag for each instance."""

    def __init__(self, learner: Learner[Any]) -> None:
        self.rows, self._schema = learner.data.rows, learner.data.schema
        self._columns = self.rows.table.columns

    def with_term(self, term: str) -> Flags:
        if (found := self.with_cell(term)) is not None:
            return found
        if term.startswith("#") and _ID.fullmatch(term):
            return self.with_id(term) | self._anywhere(term)
        return self._anywhere(term)

    def with_id(self, text: str) -> Flags:
        found = _ID.fullmatch(text)
        return np.asarray(self.rows.ids == (int(found[1]) if found else 0))

    def with_key(self, text: str) -> Flags:
        if self._schema.key is None or not text:
            return np.zeros(len(self.rows.ids), bool)
        wanted = fold(text)
        return self._columns[KEY].satisfy(lambda key: fold(key) == wanted)

    def with_label(self, test: Callable[[str], bool]) -> Flags:
        cells = self._columns[self._schema.label]
        return cells.satisfy(lambda cell: any(map(test, labels_of(cell))) if self._schema.multi_label else test(cell))

    def with_cell(self, term: str) -> Flags | None:
        """Return None unless `term` is `column=value` for a column of the model, its label or its key."""
        name, equals, value = (part.strip() for part in term.partition("="))
        if not equals:
            return None
        schema, wanted = self._schema, loosely(value)
        for column, kind in schema.kinds.items():
            if fold(column) == fold(name):
                if kind in ("text", "set") and value:
                    return self._columns[column].satisfy(_begins_a_word(value))
                if kind == "numeric":
                    return self._columns[column].holds(wanted)
                return self._columns[column].satisfy(lambda cell: loosely(cell) == wanted)
        if fold(name) in (fold(schema.label), "label", "class"):
            if schema.multi_label and not value:
                return self._columns[schema.label].holds(NO_LABELS)
            return self.with_label(lambda label: loosely(label) == wanted)
        if fold(name) in (fold(schema.key or "key"), "key"):
            return self.with_key(value)
        return self.with_id(value) if fold(name) == "id" else None

    def _anywhere(self, term: str) -> Flags:
        test = _begins_a_word(term)
        found = self.with_label(test)
        if self._schema.key is not None:
            found |= self._columns[KEY].satisfy(test)
        for column, kind in self._schema.kinds.items():
            cells = self._columns[column]
            found |= cells.holds(loosely(term)) if kind == "numeric" else cells.satisfy(test)
        return found


def _begins_a_word(term: str) -> Callable[[str], bool]:
    """Return a test of whether a cell has `term` at the start of a word or number, whatever the case and spacing."""
    words = fold(term).split() or [""]
    first = re.escape(words[0])
    if words[0][:1].isdigit():
        first += rf"(?<!\d{first})"
    elif re.match(ALPHABETIC, words[0]):
        first += rf"(?<!(?!_){ALPHABETIC}{first})"  # Looking back after the word lets `re` skip ahead to it.
    pattern = re.compile(r"[\W_]+".join([first, *map(re.escape, words[1:])]))
    return lambda cell: pattern.search(fold(cell)) is not None
