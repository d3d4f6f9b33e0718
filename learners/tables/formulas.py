"""The apostrophe that keeps a spreadsheet from running a cell as a formula: adding it, and taking it off again."""

from .values import number


def guarded(text: str) -> str:
    """Return text with an apostrophe in front if it would be a formula. A number gets none."""
    start = text.lstrip()
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) and len(start) > 1 and number(start) is None else text


def unguarded(text: str) -> str:
    """Undo `guarded`.

    >>> print(unguarded("'@ann"), unguarded("'tis"))
    @ann 'tis
    """
    return text[1:].lstrip() if text.startswith("'") and guarded(text[1:]) == text else text
