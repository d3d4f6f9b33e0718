"""Text to words, in any script and with no dictionary."""

import re
import unicodedata
from collections.abc import Sequence

from ..support.patterns import lazy_pattern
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
_LATIN_NAME = lazy_pattern(r"LATIN SMALL LETTER (?:DOTLESS )?([A-Z])(?: WITH |$)")
_UNMARKED = _Unmarked({ord("\N{ARABIC TATWEEL}"): DROPPED, ord("\N{NKO LAJANYALAN}"): DROPPED})
_SPACING = _Spacing()
_ASCII = bytes(range(128))
_SPACING_BEYOND_ASCII = _Spacing({point: chr(point) for point in _ASCII})
_ASCII_SPACING = bytes(ord(_SPACING[point].strip() or " ") for point in _ASCII) + bytes(range(128, 256))
_FOLDED_ALONE = frozenset(map(chr, [*range(0x80, 0x300), *range(0x2000, 0x20D0)]))
"""Latin letters, punctuation and currency signs. None of them combines with the character before it."""
_COLOUR = lazy_pattern(r"\x1b\[[\d;]*m")
_FACE = r"'?-? (?:\)+|\(+|[]\[dp/\\|*]) (?![\w/\\])"
# Each alternative begins with a literal, so that `re` skips all other characters, and then tries few alternatives.
_SIGNS = rf"""(
      \. (?=\d) (?<![\w.].)                           # .5
    | :  (?: {_FACE} | -?\)+ )                        # :) :d, and :) before a word
    | ;  (?: {_FACE} | -?\)+ )                        # ;-(
    | =  (?: {_FACE} )?                               # =), or else the symbol
    | \( (?=[-:;]) (?<!\S.) -?[:;] (?!\S)             # (:
    | \) (?=[-:;]) (?<!\S.) -?[:;] (?!\S)             # ):
    | -  (?: _+-                                      # -_-
           | (?=\ ?[$€£¥]?\.?\d) (?<![-a-z0-9].)      # -5, and 7 - 5
           | (?![-\w]) (?<=[a-z].) (?<!\w{{3}}.) )    # A-, AB-
    | !  (?==)                                        # !=
    | \# | % | & | \* | / | @ | \\ | \$ | \+ | < | > | \^ | ` | \| | ~
)"""
_SIGN, _ASCII_SIGN = lazy_pattern(_SIGNS, re.VERBOSE), re.compile(_SIGNS.encode(), re.VERBOSE)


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
    elif folded.isascii():
        spaced = _spaced_signs(_ASCII_SIGN.split(folded.encode())).decode()
    else:
        parts = _SIGN.split(folded.replace("−", "-").replace("–", "-").replace("œ", "oe").replace("æ", "ae"))
        pieces = [part.encode(errors="surrogatepass") for part in parts]
        spaced = _translated(_spaced_signs(pieces).decode(errors="surrogatepass"), _SPACING_BEYOND_ASCII)
    if text in MISSING:
        return ""
    return "".join(filter(str.isprintable, fold(text))) if not spaced or spaced.isspace() else spaced


def spaced_texts(texts: Sequence[str], *, signs_are_words: bool = True) -> list[str]:
    """Return the words of each text as `spaced_words` does. Those in plain ASCII are read together, which is faster."""
    if len(texts) == 1 or not signs_are_words:
        return [spaced_words(text, signs_are_words=signs_are_words) for text in texts]
    plain = [text if text.isascii() and "\x1b" not in text else "" for text in texts]
    joined = "\n\xff\n".join(plain).encode("latin-1").lower()
    spaced = _spaced_signs(_ASCII_SIGN.split(joined)).decode("latin-1").split("\xff")
    return [each.strip() or spaced_words(text) for text, each in zip(texts, spaced, strict=False)]


def without_marks(text: str) -> str:
    """Return folded text without the accents, strokes, vowel points and elongation marks that writers may leave out.

    >>> without_marks("sí sıkıntı łódź مـرحبًا が")
    'si sikinti lodz مرحبا が'
    """
    return unmarked_in_place(text).replace(DROPPED, "")


def unmarked_in_place(text: str) -> str:
    """Like `without_marks`, but each character keeps its position: `DROPPED` stands for one that goes."""
    return text if text.isascii() else _translated(text, _UNMARKED)


def _spaced_signs(pieces: list[bytes]) -> bytes:
    """Join the pieces of a text that was split at its signs, with spaces for all other ASCII punctuation.

    They are in UTF-8, because bytes are translated many times as fast as strings.
    """
    pieces[::2] = [piece.translate(_ASCII_SPACING) for piece in pieces[::2]]
    return b" ".join(pieces)


def _few_beyond_ascii(text: str) -> set[str] | None:
    """Return the other characters of a long text that is nearly all ASCII, or None for any other text.

    Most English articles are such texts, through a curly quote or a dash. To replace those few characters one by one is
    ten times as fast as to look up every character.
    """
    if len(text) < 200:
        return None
    rest = text.encode(errors="surrogatepass").translate(None, _ASCII)
    if len(rest) > len(text) // 5:
        return None
    others = set(rest.decode(errors="surrogatepass"))
    return others if len(others) <= 64 else None


def _translated(text: str, table: dict[int, str]) -> str:
    """Like `str.translate`, for a table that changes neither ASCII nor its own output."""
    if (others := _few_beyond_ascii(text)) is None:
        return text.translate(table)
    for character in others:
        text = text.replace(character, table[ord(character)])
    return text


def _folded(text: str) -> str:
    if "\x1b" in text:  # Pasted from a terminal: the end of a colour code would stick to the next word.
        text = _COLOUR.sub("", text)
    if text.isascii() or (others := _few_beyond_ascii(text)) is None or not others <= _FOLDED_ALONE:
        return fold(text)
    text = text.encode().lower().decode()
    for character in others:
        text = text.replace(character, fold(character))
    return text
