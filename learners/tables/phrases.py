"""Finding a phrase in a text: as whole words, whatever the case, the spacing and the punctuation between them."""

import re

from .values import fold

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""The scripts that are written without spaces, in which a word may begin anywhere."""
_MARKS = "\u0300-\u036f\u0900-\u0963\u0970-\u0dff"
"""Combining accents, and the South Asian scripts, whose vowel signs are no letters to `re`."""
ALPHABETIC = rf"(?:[^\W\d{UNSPACED}]|[{_MARKS}])"
LETTER = rf"(?:[^\W{UNSPACED}]|[{_MARKS}])"
_GAP = rf"[^\w{_MARKS}]"
_PIECE = rf"[\d{UNSPACED}]|{ALPHABETIC}+(?:[#+]+(?!\w))?|\S"  # Compiled on first use, since that is slow.
_BETWEEN_WORDS = rf"(?<={ALPHABETIC}) (?={ALPHABETIC})"
_SENTENCE_MARKS = " .,;:!?'\"()、。「」"


class Phrase:
    """A phrase to look for. Digits match however they are grouped, and an e-mail address matches only as a whole.

    >>> [Phrase("14 elm terrace").found_in(text) for text in ("At 14,  ELM Terrace.", "114 Elm Terrace")]
    [True, False]
    >>> [Phrase("ann@example.org").found_in(text) for text in ("<Ann@example.org>", "jo.ann@example.org")]
    [True, False]
    >>> [Phrase("no table").found_in(text) for text in ("No-table", "notable")]
    [True, False]
    >>> Phrase("कर").found_in("करें"), Phrase("काम").found_in("कम"), Phrase("C# code").found_in("C code")
    (False, False, False)
    """

    def __init__(self, text: str) -> None:
        folded = " ".join(fold(text).split())
        phrase = folded.strip(_SENTENCE_MARKS) or folded
        pieces = re.findall(_PIECE, phrase)
        if not pieces:
            self._pattern = re.compile("(?!)")
            return
        pattern = f"{_GAP}+".join(map(_pattern_of, re.split(_BETWEEN_WORDS, phrase)))
        if re.match(LETTER, pieces[0]):
            pattern = rf"(?<!{LETTER}){pattern}"
        if re.match(LETTER, pieces[-1]):
            pattern = rf"{pattern}(?!{LETTER})"
        if "@" in pieces[1:-1]:
            pattern = rf"(?<!\w[.+-]){pattern}(?![.-]\w)"
        self._pattern = re.compile(pattern)

    def found_in(self, text: str) -> bool:
        """Return whether `text` holds the phrase."""
        return self._pattern.search(fold(text)) is not None


def _pattern_of(part: str) -> str:
    """Punctuation within a part of a phrase is optional. At its ends, as in "C#", it is part of what is looked for."""
    pieces = re.findall(_PIECE, part)
    required = [piece for place, piece in enumerate(pieces) if re.match(r"\w", piece) or place in (0, len(pieces) - 1)]
    return f"{_GAP}*".join(map(re.escape, required))
