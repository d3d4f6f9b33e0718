"""Replacing e-mail addresses, phone numbers and account numbers by their kind.

They are found by their shape and not validated: a number with a wrong check digit is no less private, and a phone
number seldom says its country. So a long number is replaced, unless its form or a nearby word says what else it is.
"""

import re

from ..support.patterns import lazy_pattern

FEWEST_DIGITS, MOST_PHONE_DIGITS = 7, 12
NEARBY = 40
"""This many characters before a number are searched for a word that says what it is."""

_LETTERS = "0-9A-Za-zÀ-ԯ_"  # Latin, Greek and Cyrillic. In Japanese, no space sets an address off from its sentence.
_LOCAL_PART = rf"(?<![{_LETTERS}.%+'-])[{_LETTERS}.%+'-]+|(?<![\w.])[\w.]{{1,64}}(?<![{_LETTERS}.])"
_AT = r"[@＠]|%40|\ ?(?:\(at\)|\[at\])\ ?"
_EMAIL = lazy_pattern(rf"(?:{_LOCAL_PART})(?:{_AT})[{_LETTERS}-]+(?:\.[{_LETTERS}-]+)+(?<![.\d]\d)")
_IBAN = lazy_pattern(
    r"""(?<![a-z\d]) [a-z]{2}\d\d (?:
          [a-z\d]{11,30}
        | [\ -][a-z\d]{4} (?: [\ -] (?=[a-z]{0,3}\d | [a-z]{4}[\ -]\d) [a-z\d]{4} ){1,6}
          (?: [\ -] (?=[a-z]{0,2}\d) [a-z\d]{1,3} )?
    ) (?![a-z\d])""",
    re.VERBOSE | re.IGNORECASE,
)
_DAY, _YEAR, _TIME = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d", r"[0-2]?\d[.:][0-5]\d"
_CURRENCY = r"[$€£¥￥₹円元]|(?<![a-z])(?:usd|eur|euros?|gbp|jpy|yen|chf|inr|cad|aud|dollars?|pounds?|kr)(?![a-z])"
_AREA_CODE, _SEPARATOR = r"[(（]\+?\d+(?:[-\ ]\d+)?[)）]", r"\ ?[-/‐‑–－−ー]\ ?|\.|[^\S\n]{1,2}"
_NUMBER = lazy_pattern(
    rf"""(?P<harmless> (?<![\d.,/-]) (?:
              {_YEAR} ([-/.]) [01]?\d \2 {_DAY}
            | {_DAY} ([-/.]) {_DAY} \3 (?: {_YEAR} | \d\d (?!\ \d{{3}}) )
            | {_YEAR} \ ?[-–]\ ? {_YEAR} (?!\ \d)
            | {_TIME} \ ?[-–]\ ? {_TIME}
            | (?<=:) \d\d \.\d+                                                      # seconds
            | [1-9]\d*00 \ ?[-–]\ ? [1-9]\d*00 (?!\ \d)                              # a range of round numbers
            | \d{{1,3}} (?:,\d{{3}})+ (?:\.\d\d)? | \d{{1,3}} (?:[.\ ]\d{{3}})+ ,\d\d    # amounts
            | [1-9]\d{{0,8}} [.,]\d\d | \d (?:\.\d{{3}}){{2}} | (?:0|[1-9]\d?) \.\d+ (?!\ \d)
            | [1-9]\d{{0,2}} (?: \d{{0,7}} | (?:[.\ \xa0]\d{{3}}){{1,3}} ) (?=\ ?(?:{_CURRENCY})(?!\ ?\d))
        ) (?![-./]?\d))
        | [+＋]? (?:{_AREA_CODE}|\d) (?: (?:{_SEPARATOR})? (?:{_AREA_CODE}|\d) )*""",
    re.VERBOSE | re.IGNORECASE,
)
_AFTER_CURRENCY = lazy_pattern(rf"(?<!\d)(?<!\d )(?:{_CURRENCY}) ?$", re.IGNORECASE)
_AMOUNT = lazy_pattern(r"[1-9]\d{0,2}(?:\d{0,7}|(?:[.\s]\d{3}){1,3})")
_AFTER_REFERENCE = lazy_pattern(
    r"""(?: (?<![a-z]) (?: orders? | ord | invoices? | inv | po | tickets? | tracking | version | build | isbn | sku
            | bestell(?:ung)?s? | auftrags? | rechnungs? | commande | facture | pedido | factura | ordine | fattura
            | bestelling | factuur ) | 注文 | 請求書 )
        (?: [-\ .:\#：＃] | number | nummer | n[uú]m[eé]ro | n[or°º] | id | ist? | 番号 | は )* $""",
    re.VERBOSE | re.IGNORECASE,
)
_PRIVATE_FORM = lazy_pattern(r"[+＋(].*|0\d{9,}|0\d*\D.*|.*\s.*|(?:1\D)?(?:\d{3}\D){1,2}\d{4}|[2-6](?:\D?\d){14,15}")
"""How phone and card numbers are written. They are replaced even after a word such as `order`."""


def without_contacts(cell: str) -> str:
    """Return a cell with `[email]`, `[phone]` or `[account]` in place of each. Dates, amounts and order numbers stay.

    >>> without_contacts("ann@example.org, +44 20 7946 0958, card 4111 1111 1111 1111: 1,250.00 on 2024-05-03")
    '[email], [phone], card [account]: 1,250.00 on 2024-05-03'
    """
    cell = _EMAIL.sub("[email]", cell)
    cell = _IBAN.sub(lambda found: "[account]" if _digits(found[0]) >= FEWEST_DIGITS else found[0], cell)
    return _NUMBER.sub(_replacement, cell)


def _replacement(found: re.Match[str]) -> str:
    number, digits = found[0], _digits(found[0])
    if found["harmless"] or digits < FEWEST_DIGITS:
        return number
    before = found.string[max(found.start() - NEARBY, 0) : found.start()]
    if _AFTER_CURRENCY.search(before) and _AMOUNT.fullmatch(number):
        return number
    if _AFTER_REFERENCE.search(before) and not _PRIVATE_FORM.fullmatch(number):
        return number
    is_dialled = number[0] in "0(０（" or not number.isdecimal()
    return "[phone]" if number[0] in "+＋" or (is_dialled and digits <= MOST_PHONE_DIGITS) else "[account]"


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))
