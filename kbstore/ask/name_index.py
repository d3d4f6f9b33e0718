"""Finding the names of an application's entities in sentences."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..learners.language.morphology import JAPANESE, KANJI, morpheme_starts, token
from ..learners.language.spans import Readings, Span
from ..learners.support.derived import derived
from ..learners.support.errors import require_installed
from ..learners.tables.values import fold

if TYPE_CHECKING:
    from .fuzzy_names import FuzzyNames

_PIECE = re.compile(rf"[{JAPANESE}]|(?:[^\W_{JAPANESE}]|[\u0300-\u036f])+|[+#\u2600-\u27bf\U0001f000-\U0001faff]")
"""Names are compared word by word, ignoring case, spacing and punctuation. In Japanese, each character is a piece."""
_ONE_SCRIPT = re.compile(f"[{KANJI}]{{2}}|[ァ-ヺー]{{2}}|[ぁ-ゖ]{{2}}")


class EntityName(NamedTuple):
    kind: str
    """Its entity type."""
    text: str
    key: Hashable
    """The value that the SQL is given for it."""


@dataclass(frozen=True)
class FuzzyMatch:
    name: EntityName
    score: float
    """Out of 100."""


class NameIndex:
    """A snapshot of the database's names. For each entity type, `entities` has pairs of a name and its key."""

    def __init__(self, entities: Mapping[str, Iterable[tuple[str, Hashable]]]) -> None:
        self._entries: dict[str, list[EntityName]] = {}
        self._all = [EntityName(kind, text, key) for kind, pairs in entities.items() for text, key in pairs]
        for name in self._all:
            self._entries.setdefault(_key(name.text), []).append(name)
        self._entries.pop("", None)

    @derived
    def _max_pieces(self) -> dict[str, int]:
        """For each piece that begins a name, the number of pieces in the longest such name."""
        longest: dict[str, int] = {}
        for key in self._entries:
            first, length = key.partition(" ")[0], key.count(" ") + 1
            if length > longest.get(first, 0):
                longest[first] = length
        return longest

    def named(self, text: str) -> Readings:
        """The entities that have this name."""
        return self._readings(_key(text), text)

    def find(self, text: str, language: str, is_common_word: Callable[[str], bool]) -> Iterator[Span]:
        """Every name in normalised text. They may overlap.

        A name that `is_common_word`, such as `All`, counts only if it is capitalised as in the database and does not
        begin the text.
        """
        pieces = list(_PIECE.finditer(text))
        folded = [fold(piece[0]) for piece in pieces]
        lemmas = folded if language == "ja" else [token(piece, language).deep for piece in folded]
        starts: set[int] | None = None
        for first, piece in enumerate(folded):
            for last in range(first, min(first + self._max_pieces.get(piece, 1), len(pieces))):
                # Only the last word may be inflected: steel bolts.
                keys = (" ".join([*folded[first:last], form[last]]) for form in (folded, lemmas))
                if (key := next(filter(self._entries.__contains__, keys), None)) is None:
                    continue
                start, end = pieces[first].start(), pieces[last].end()
                written = text[start:end]
                if is_common_word(fold(written)) or (first == last and is_common_word(key)):
                    spelled = any(name.text == written for name in self._entries[key])
                    if not (spelled and first and written != written.lower()):
                        continue
                inner = [position for position in (start, end) if position and _ONE_SCRIPT.match(text, position - 1)]
                if inner and starts is None:
                    starts = set(morpheme_starts(text) if language == "ja" else ())
                if not set(inner) <= (starts or set()):  # 京都 is not in 東京都.
                    continue
                readings = self._readings(key, written)
                yield Span(start, end, sorted(readings), readings)

    def fuzzy_matches(self, texts: Sequence[str]) -> list[list[FuzzyMatch]]:
        """For each of some overlapping texts, the names that it may be a misspelling of, the most similar first.

        The first text must be the part that all have in common, and the last must be the longest.
        """
        index = self._fuzzy_index
        shortlist = sorted({number for text in {texts[0], texts[-1]} for number in index.shortlist(text)})
        return [
            [FuzzyMatch(self._non_numeric[number], score) for number, score in index.best_matches(text, shortlist)]
            for text in texts
        ]

    def names_of(self, kind: str, key: Hashable) -> list[str]:
        """Every name of one entity, in the order of its query's columns."""
        return self._names_by_key.get((kind, key), [])

    @derived
    def _names_by_key(self) -> dict[tuple[str, Hashable], list[str]]:
        found: dict[tuple[str, Hashable], list[str]] = {}
        for name in self._all:
            found.setdefault((name.kind, name.key), []).append(name.text)
        return found

    @derived
    def _non_numeric(self) -> list[EntityName]:
        """The names for fuzzy matching. A number that is close to an id is no sign that this id was meant."""
        return [name for name in self._all if not name.text.isdigit()]

    @derived
    def _fuzzy_index(self) -> "FuzzyNames":
        require_installed("sql", "rapidfuzz", "anyascii")
        from .fuzzy_names import FuzzyNames

        return FuzzyNames([name.text for name in self._non_numeric])

    def _readings(self, key: str, written: str) -> Readings:
        """Among names that differ only in case or punctuation, the one that is written exactly is meant."""
        entries = self._entries.get(key, [])
        readings: Readings = {}
        for kind in {name.kind for name in entries}:
            found = [name for name in entries if name.kind == kind]
            exact = [name for name in found if name.text == written]
            readings[kind] = sorted({name.key for name in exact or found}, key=str)
        return readings


def _key(name: str) -> str:
    return fold(" ".join(_PIECE.findall(unicodedata.normalize("NFKC", name))))
