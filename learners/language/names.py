"""Finding the names of an application's entities in sentences."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..support.derived import derived
from ..support.errors import require_installed
from ..tables.values import fold
from .morphology import JAPANESE, KANJI, morpheme_starts, token
from .spans import Readings, Span

if TYPE_CHECKING:
    from .near_names import NearNames

_ATOM = re.compile(rf"[{JAPANESE}]|(?:[^\W_{JAPANESE}]|[\u0300-\u036f])+|[+#\u2600-\u27bf\U0001f000-\U0001faff]")
"""Names are compared atom by atom, so case, spacing and punctuation do not matter. Japanese has one a character."""
_ONE_SCRIPT = re.compile(f"[{KANJI}]{{2}}|[ァ-ヺー]{{2}}|[ぁ-ゖ]{{2}}")


class EntityName(NamedTuple):
    kind: str
    """Its entity type."""
    text: str
    key: Hashable
    """What SQL is given for it."""


@dataclass(frozen=True)
class Resemblance:
    name: EntityName
    score: float
    """Out of 100."""


class NameIndex:
    """The names of each entity type at one moment, as pairs of a name and the key that SQL is given for it."""

    def __init__(self, entities: Mapping[str, Iterable[tuple[str, Hashable]]]) -> None:
        self._entries: dict[str, list[EntityName]] = {}
        self._all = [EntityName(kind, text, key) for kind, pairs in entities.items() for text, key in pairs]
        for name in self._all:
            self._entries.setdefault(_key(name.text), []).append(name)
        self._entries.pop("", None)

    @derived
    def _most_atoms(self) -> dict[str, int]:
        """For each atom that begins a name, the length of the longest such name."""
        most: dict[str, int] = {}
        for key in self._entries:
            first, length = key.partition(" ")[0], key.count(" ") + 1
            if length > most.get(first, 0):
                most[first] = length
        return most

    def named(self, text: str) -> Readings:
        """The entities that have this name."""
        return self._readings(_key(text), text)

    def find(self, text: str, language: str, is_ordinary: Callable[[str], bool]) -> Iterator[Span]:
        """Every name in normalised text; they may overlap.

        A name that `is_ordinary`, such as `All`, counts only with its own capitals and not at the start of the text.
        """
        atoms = list(_ATOM.finditer(text))
        folded = [fold(atom[0]) for atom in atoms]
        lemmas = folded if language == "ja" else [token(atom, language).deep for atom in folded]
        starts: set[int] | None = None
        for first, atom in enumerate(folded):
            for last in range(first, min(first + self._most_atoms.get(atom, 1), len(atoms))):
                # Only the last word may be inflected: steel bolts.
                keys = (" ".join([*folded[first:last], form[last]]) for form in (folded, lemmas))
                if (key := next(filter(self._entries.__contains__, keys), None)) is None:
                    continue
                start, end = atoms[first].start(), atoms[last].end()
                written = text[start:end]
                if is_ordinary(fold(written)) or (first == last and is_ordinary(key)):
                    spelled = any(name.text == written for name in self._entries[key])
                    if not (spelled and first and written != written.lower()):
                        continue
                inner = [place for place in (start, end) if place and _ONE_SCRIPT.match(text, place - 1)]
                if inner and starts is None:
                    starts = set(morpheme_starts(text) if language == "ja" else ())
                if not set(inner) <= (starts or set()):  # 京都 is not in 東京都.
                    continue
                readings = self._readings(key, written)
                yield Span(start, end, sorted(readings), readings)

    def resembling(self, texts: Sequence[str]) -> list[list[Resemblance]]:
        """For each of some overlapping texts, the names that it may be meant for, the most alike first.

        The first text must be the part that all have in common, and the last the longest.
        """
        near = self._near
        shortlist = sorted({number for text in {texts[0], texts[-1]} for number in near.shortlist(text)})
        return [
            [Resemblance(self._worded[number], score) for number, score in near.alike(text, shortlist)]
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
    def _worded(self) -> list[EntityName]:
        """A number that is nearly an id is no sign that the id was meant."""
        return [name for name in self._all if not name.text.isdigit()]

    @derived
    def _near(self) -> "NearNames":
        require_installed("sql", "rapidfuzz", "anyascii")
        from .near_names import NearNames

        return NearNames([name.text for name in self._worded])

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
    return fold(" ".join(_ATOM.findall(unicodedata.normalize("NFKC", name))))
