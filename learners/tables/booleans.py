"""The ways to write true and false."""

from collections.abc import Mapping

from .values import NO_NUMBER, loosely

_WORD_PAIRS = [("0", "1"), ("false", "true"), ("no", "yes"), ("nein", "ja"), ("falsch", "wahr"), ("いいえ", "はい")]
_LETTER_PAIRS = [("f", "t"), ("n", "y"), ("n", "j"), ("×", "○"), ("無", "有")]
_WORDS = {word: bool(truth) for pair in _WORD_PAIRS for truth, word in enumerate(pair)}
TRUTHS = _WORDS | {letter: bool(truth) for pair in _LETTER_PAIRS for truth, letter in enumerate(pair)}
MOST_SPELLINGS = 12


def truth(cell: str, *, letters: bool = True) -> bool | None:
    """Return the boolean in a cell, or None. Single letters, such as `y` and `f`, count only with `letters`.

    >>> truth("TRUE"), truth("0.0"), truth("Ja"), truth("2")
    (True, False, True, None)
    """
    return (TRUTHS if letters else _WORDS).get(loosely(cell))


def boolean_spellings(counts: Mapping[str, int]) -> tuple[str, str] | None:
    """Return a column's commonest spelling of false and of true, or None unless it holds both and no other value.

    `NA` and the like may be among them. Single letters count only as a pair, since `f` beside `n` is more likely a
    code than two ways to say no.
    """
    if len(counts) > MOST_SPELLINGS:
        return None
    spelled = set(map(loosely, counts)) - NO_NUMBER
    if not (spelled <= _WORDS.keys() or spelled in map(set, _LETTER_PAIRS)):
        return None
    commonest_last = sorted(counts, key=lambda value: (counts[value], value))
    chosen = {truth(value): value for value in commonest_last}
    return (chosen[False], chosen[True]) if False in chosen and True in chosen else None
