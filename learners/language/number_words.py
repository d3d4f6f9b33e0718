"""Numbers in words: `two hundred and fifty`, `hundertfünfzig`, `五十より`, and `1.5k`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from text_to_num import find_numbers, text2num

from .grammar import grammar
from .literals import END, NUMERAL, START, decimals, japanese_numbers, number_span
from .spans import Span

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*|\S")
_THOUSANDS = re.compile(rf"(?<![-−–.,]){START}([0-9]+(?:[.,][0-9]+)?)[kK]{END}")
_KANJI_NUMBER = re.compile(
    rf"(?<![0-9])(?<!{NUMERAL}){NUMERAL}+(?=より|以上|以下|未満|ユーロ|ドル|[にをつ名冊点位社%]|$)"
)
"""The word that follows tells a number from a word that only begins with a numeral, such as 一覧."""


@dataclass(frozen=True)
class _Word:
    """A token as text2num takes it."""

    written: str

    def text(self) -> str:
        if self.not_a_number_part():
            return ","
        return self.written.lower().replace("fuenf", "fünf").replace("zwoelf", "zwölf")

    def nt_separated(self, previous: "_Word") -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return not self.written[0].isalpha()


def number_words(text: str, languages: Collection[str]) -> Iterator[Span]:
    """Every number in words in normalised text, except ordinals."""
    for found in _THOUSANDS.finditer(text):
        yield from number_span(*found.span(), [1000 * each for each in decimals(found[1], languages)])
    for language in languages:
        if language == "ja":
            for found in _KANJI_NUMBER.finditer(text):
                yield from number_span(*found.span(), japanese_numbers(found[0]))
        else:
            yield from _spelled_out(text, language)


def count_of(word: str, language: str) -> int | None:
    """The whole number that one word is, in digits or spelled out, or None."""
    if word.isdigit():
        return int(word)
    if language == "ja":
        return int(japanese_numbers(word)[0])
    try:
        return int(text2num(_Word(word).text(), language))
    except ValueError:
        return None


def _spelled_out(text: str, language: str) -> Iterator[Span]:
    words = list(_WORD.finditer(text))
    found = find_numbers([_Word(word[0]) for word in words], language, 0)
    # Adjacent numbers were split wrongly or mean something else: `one hundred and two hundred`, `nine fifty`.
    adjacent = {each.start for pair in pairwise(found) if pair[0].end == pair[1].start for each in pair}
    for number in found:
        start, end = words[number.start].start(), words[number.end - 1].end()
        others = grammar(language).no_number.finditer(text)
        is_other_word = any(other.start() <= start and end <= other.end() for other in others)
        if not (number.is_ordinal or is_other_word or number.start in adjacent):
            yield from number_span(start, end, [Decimal(number.text.replace(",", "."))])
