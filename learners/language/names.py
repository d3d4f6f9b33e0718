"""Finding the names of an application's entities in sentences."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from ..support.derived import derived
from ..tables.values import fold
from .literals import Readings, Span
from .morphology import JAPANESE, KANJI, morpheme_starts, token

_ATOM = re.compile(rf"[{JAPANESE}]|(?:[^\W_{JAPANESE}]|[\u0300-\u036f])+|[+#\u2600-\u27bf\U0001f000-\U0001faff]")
"""Names are compared atom by atom, so case, spacing and punctuation do not matter. Japanese has one a character."""
_ONE_SCRIPT = re.compile(f"[{KANJI}]{{2}}|[ァ-ヺー]{{2}}|[ぁ-ゖ]{{2}}")


class NameIndex:
    """The names of each entity type at one moment, as pairs of a name and the key that SQL is given for it."""

    def __init__(self, entities: Mapping[str, Iterable[tuple[str, Hashable]]]) -> None:
        self._entries: dict[str, list[tuple[str, str, Hashable]]] = {}
        for kind, pairs in entities.items():
            for name, key in pairs:
                self._entries.setdefault(_key(name), []).append((kind, name, key))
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
                    spelled = any(name == written for _, name, _ in self._entries[key])
                    if not (spelled and first and written != written.lower()):
                        continue
                inner = [place for place in (start, end) if place and _ONE_SCRIPT.match(text, place - 1)]
                if inner and starts is None:
                    starts = set(morpheme_starts(text) if language == "ja" else ())
                if not set(inner) <= (starts or set()):  # 京都 is not in 東京都.
                    continue
                readings = self._readings(key, written)
                yield Span(start, end, sorted(readings), readings)

    def _readings(self, key: str, written: str) -> Readings:
        """Among names that differ only in case or punctuation, the one that is written exactly is meant."""
        entries = self._entries.get(key, [])
        readings: Readings = {}
        for kind in {kind for kind, _, _ in entries}:
            found = [(name, key) for its, name, key in entries if its == kind]
            exact = {key for name, key in found if name == written}
            readings[kind] = sorted(exact or {key for _, key in found}, key=str)
        return readings


def _key(name: str) -> str:
    return fold(" ".join(_ATOM.findall(unicodedata.normalize("NFKC", name))))
