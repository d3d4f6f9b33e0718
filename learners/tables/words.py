"""Text to words, in any script and with no dictionary."""

import re
import unicodedata

from .values import MISSING, fold

DROPPED = "\0"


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


class _Unmarked(dict[int, str]):
    """For `str.translate`: each character without its optional marks, or `DROPPED` if it is such a mark itself."""

    def __missing__(self, point: int) -> str:
        parts = unicodedata.normalize("NFD", chr(point))
        kept = [part for part in parts if unicodedata.combining(part) in _ESSENTIAL_MARKS]
        bare = unicodedata.normalize("NFC", "".join(kept))
        # Unicode does not decompose a letter with a stroke or a hook, but its name says what it is made from.
        if len(bare) == 1 and (letter := _LATIN_NAME.match(unicodedata.name(bare, ""))):
            bare = letter[1].lower()
        self[point] = chr(point) if len(bare) > 1 else bare or DROPPED
        return self[point]


_ESSENTIAL_MARKS = frozenset({0, 8, 9, *range(84, 133)})
"""The combining classes that nobody leaves out: letters, kana voicing, viramas, and South Asian vowels and tones."""
_LATIN_NAME = re.compile(r"LATIN SMALL LETTER (?:DOTLESS )?([A-Z])(?: WITH |$)")
_UNMARKED = _Unmarked({ord("\N{ARABIC TATWEEL}"): DROPPED, ord("\N{NKO LAJANYALAN}"): DROPPED})
_SPACING = _Spacing()
_ASCII_SPACING = bytes(ord(_SPACING[point].strip() or " ") for point in range(128)) + bytes(128)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# It begins with one set of characters, which `re` scans for several times as fast as it tries alternatives.
_SIGN = re.compile(
    r"""([-:;=().!\#%&*/@\\$+<>^`|~] (?<![a-z]\.) (?:
          (?<=[:;=]) '?-? (?:\)+|\(+|[]\[dp/\\|*]) (?![\w/\\])  # :) ;-( :d
        | (?<=[:;]) -?\)+                                       # :) before a word
        | (?<=[()]) (?<!\S.) -?[:;] (?!\S)                      # (:
        | (?<=-) _+-                                            # -_-
        | (?<=-) (?<![-a-z0-9].) (?=\ ?[$€£¥]?\.?\d)            # -5, and 7 - 5
        | (?<=-) (?<=[a-z].) (?<!\w{3}.) (?![-\w])              # A-, AB-
        | (?<=\.) (?<![\w.].) (?=\d)                            # .5
        | (?<=!) (?==)                                          # !=
        | (?<![-:;().!])                                        # a symbol, wherever it stands
    ))""",
    re.VERBOSE,
)
_ASCII_SIGN = re.compile(_SIGN.pattern.encode(), re.VERBOSE)


def words(text: str) -> list[str]:
    """Return the normalised, case-folded words of a text, without any punctuation. Japanese stays in runs.

    >>> words("Licht, an! ＴＶ🎉")
    ['licht', 'an', 'tv', '🎉']
    """
    return _folded(text).translate(_SPACING).split()


def read_words(text: str, *, signs_are_words: bool = True) -> list[str]:
    """Return the words that a model reads in a text.

    With `signs_are_words`, that includes operators and emoticons. A text with no word is read as its punctuation.

    >>> read_words("C#, at -5 :("), read_words("C#, at -5 :(", signs_are_words=False), read_words("?!")
    (['c', '#', 'at', '-', '5', ':('], ['c', 'at', '5'], ['?!'])
    """
    return spaced_words(text, signs_are_words=signs_are_words).split()


def spaced_words(text: str, *, signs_are_words: bool = True) -> str:
    """Return what `read_words` does as one string, with one or more spaces between the words."""
    folded = _folded(text)
    if not signs_are_words:
        spaced = folded.translate(_SPACING)
    elif folded.isascii():  # Bytes are translated ten times as fast.
        pieces = _ASCII_SIGN.split(folded.encode())
        pieces[::2] = [piece.translate(_ASCII_SPACING) for piece in pieces[::2]]
        spaced = b" ".join(pieces).decode()
    else:
        parts = _SIGN.split(folded.replace("−", "-").replace("–", "-").replace("œ", "oe").replace("æ", "ae"))
        parts[::2] = [part.translate(_SPACING) for part in parts[::2]]
        spaced = " ".join(parts)
    if text in MISSING:
        return ""
    return "".join(filter(str.isprintable, fold(text))) if not spaced or spaced.isspace() else spaced


def without_marks(text: str) -> str:
    """Return folded text without the accents, strokes, vowel points and elongation marks that writers may leave out.

    >>> without_marks("sí sıkıntı łódź مـرحبًا が")
    'si sikinti lodz مرحبا が'
    """
    return unmarked_in_place(text).replace(DROPPED, "")


def unmarked_in_place(text: str) -> str:
    """Like `without_marks`, but each character keeps its position: `DROPPED` stands for one that goes."""
    return text if text.isascii() else text.translate(_UNMARKED)


def _folded(text: str) -> str:
    if "\x1b" in text:  # Pasted from a terminal: the end of a colour code would stick to the next word.
        text = _COLOUR.sub("", text)
    return fold(text)
