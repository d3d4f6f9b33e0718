"""Finding a phrase in a text: as whole words, whatever the case, the spacing and the punctuation between them."""

import re

from .values import fold

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""The scripts that are written without spaces, in which a word may begin anywhere."""
_LETTER = rf"[^\W{_UNSPACED}]"
_PIECE = re.compile(rf"[\d{_UNSPACED}]|[^\W\d{_UNSPACED}]+|\S")
_SENTENCE_MARKS = " .,;:!?'\"()、。「」"


class Phrase:
    """A phrase to look for. Digits match however they are grouped, and an e-mail address matches only as a whole.

    >>> [Phrase("14 elm terrace").found_in(text) for text in ("At 14,  ELM Terrace.", "114 Elm Terrace")]
    [True, False]
    >>> [Phrase("ann@example.org").found_in(text) for text in ("<Ann@example.org>", "jo.ann@example.org")]
    [True, False]
    """

    def __init__(self, text: str) -> None:
        folded = " ".join(fold(text).split())
        pieces = _PIECE.findall(folded.strip(_SENTENCE_MARKS) or folded)
        if not pieces:
            self._pattern = re.compile("(?!)")
            return
        # Punctuation within the phrase is optional. At its ends, as in "C#", it is part of what is looked for.
        last = len(pieces) - 1
        required = [piece for place, piece in enumerate(pieces) if re.match(r"\w", piece) or place in (0, last)]
        pattern = r"\W*".join(map(re.escape, required))
        if re.match(_LETTER, pieces[0]):
            pattern = rf"(?<!{_LETTER}){pattern}"
        if re.match(_LETTER, pieces[-1]):
            pattern = rf"{pattern}(?!{_LETTER})"
        if "@" in pieces[1:-1]:
            pattern = rf"(?<!\w[.+-]){pattern}(?![.-]\w)"
        self._pattern = re.compile(pattern)

    def found_in(self, text: str) -> bool:
        """Return whether `text` holds the phrase."""
        return self._pattern.search(fold(text)) is not None
