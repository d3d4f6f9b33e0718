"""Replacing e-mail addresses, phone numbers and account numbers by their kind.

They are found by their shape and not validated: a number with a wrong check digit is no less private.
"""

import re

FEWEST_DIGITS, MOST_PHONE_DIGITS = 7, 12
_LETTERS = "0-9A-Za-zÀ-ԯ_"  # Latin, Greek and Cyrillic. In Japanese, no space sets an address off from its sentence.
_EMAIL = re.compile(rf"(?<![{_LETTERS}.%+'-])[{_LETTERS}.%+'-]+[@＠][{_LETTERS}-]+(?:\.[{_LETTERS}-]+)+")
_IBAN = re.compile(
    r"(?<![A-Za-z\d])(?:[A-Za-z]{2}\d\d[A-Za-z\d]{11,30}|"
    r"[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)(?![A-Za-z\d])"
)
_NUMBER = re.compile(
    r"""(?P<date_or_amount> (?<![\d.,/-]) (?:
              (?:19|20)\d\d ([-/.]) [01]?\d \2 [0-3]?\d
            | [0-3]?\d ([-/.]) [0-3]?\d \3 (?:19|20)\d\d
            | (?:19|20)\d\d \ ?-\ ? (?:19|20)\d\d
            | \d{1,3} (?:,\d{3})+ (?:\.\d\d)? | \d{1,3} (?:\.\d{3})+ ,\d\d | \d{1,7} [.,]\d\d
        ) (?![-./]?\d))
        | [+＋]? (?:\(\+?\d+\)|\d) (?: (?:\ [-/]\ |[-./\ \xa0‐‑–－])? (?:\(\d+\)|\d) )*""",
    re.VERBOSE,
)


def without_contacts(cell: str) -> str:
    """Return a cell with `[email]`, `[phone]` or `[account]` in place of each. Dates and amounts stay.

    >>> without_contacts("ann@example.org, +44 20 7946 0958, card 4111 1111 1111 1111: 1,250.00 on 2024-05-03")
    '[email], [phone], card [account]: 1,250.00 on 2024-05-03'
    """
    cell = _EMAIL.sub("[email]", cell)
    cell = _IBAN.sub(lambda found: "[account]" if _digits(found[0]) >= FEWEST_DIGITS else found[0], cell)
    return _NUMBER.sub(_replacement, cell)


def _replacement(found: re.Match[str]) -> str:
    number, digits = found[0], _digits(found[0])
    if found["date_or_amount"] or digits < FEWEST_DIGITS:
        return number
    is_dialled = number[0] in "0(０" or not number.isdecimal()
    return "[phone]" if number[0] in "+＋" or (is_dialled and digits <= MOST_PHONE_DIGITS) else "[account]"


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))
