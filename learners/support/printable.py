"""Keeping users' text from steering a terminal or breaking a picture."""

import re

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""Control characters, line separators, overrides of the writing direction, and what XML does not allow."""


def printable(text: object) -> str:
    r"""Return text with its control characters written as escapes.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))
