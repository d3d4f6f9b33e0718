"""Text to words, in any script and with no dictionary."""

import re
import unicodedata

from .values import MISSING, fold


class _Spacing(dict[int, str]):
    """For `str.translate`: punctuation separates words, a symbol is a word, and invisible marks vanish."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        if category == "Cf" or 0xFE00 <= point <= 0xFE0F:
            character = ""
        elif category[0] in "PZ" or category in ("Cc", "Cs"):
            character = " "
        elif category[0] == "S" or category == "Cn":
            character = f" {character} "
        self[point] = character
        return character


_SPACING = _Spacing()
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def words(text: str) -> list[str]:
    """The normalised, case-folded words of a text. Unsegmented Japanese stays in runs.

    >>> words("Licht, an! ＴＶ🎉")
    ['licht', 'an', 'tv', '🎉']
    """
    if "\x1b" in text:  # Pasted from a terminal: the end of a colour code would stick to the next word.
        text = _COLOUR.sub("", text)
    return fold(text).translate(_SPACING).split()


def words_or_marks(text: str) -> list[str]:
    """The words of a whole text. One that has none, such as `:)`, is told from others by its punctuation."""
    return words(text) or ([] if text in MISSING else "".join(filter(str.isprintable, fold(text))).split())
