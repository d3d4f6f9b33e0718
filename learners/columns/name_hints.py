"""What the name of a column suggests, where its cells leave the choice open."""

import re

from ..tables.values import fold

_ID_WORDS = {"id", "uuid", "guid"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "nummer", "ref", "key", "index", "row", "serial", "番号"}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "postleitzahl", "コード", "郵便番号"}
_PERSON_WORDS = {
    *("customer", "cust", "client", "user", "patient", "member", "subject", "account", "employee", "student"),
    *("person", "household", "kunde", "kunden", "konto", "顧客", "患者", "会員"),
}
_MEASURE_WORDS = {
    *("score", "points", "rank", "age", "year", "days", "amount", "price", "cost", "income", "salary", "value"),
    *("total", "count", "size", "punkte", "jahr", "betrag", "preis", "点数", "金額", "価格"),
}
_DATE_WORDS = {"date", "datum", "datetime", "timestamp", "yyyymmdd", "日付", "日時", "年月日"}
_MOMENT_WORDS = {"at", "time", "ts", "epoch", "created", "updated", "modified", "zeit", "zeitstempel", "時刻"}
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zß-ÿ]+|[^\W\dA-Za-z_]+")
_JOINED_ENDING = re.compile(
    rf"({'|'.join(sorted(_PERSON_WORDS))})(id|nr|no|番号)|(.+)(nummer|datum|コード|日付|日時|年月日)"
)


class NameHints:
    """What one column's name suggests. The evidence of its cells takes precedence."""

    def __init__(self, name: str) -> None:
        words = _words(name)
        last = words[-1] if words else "no"
        is_numbered = last in _ID_WORDS | _NUMBER_WORDS or words[:1] == ["id"]
        self.person = not _PERSON_WORDS.isdisjoint(words) and (is_numbered or len(words) == 1)
        """Like `customer`, `patient_id` or `Kundennummer`, and unlike `customer_age`."""
        self.id = last in _ID_WORDS or words[:1] == ["id"] or self.person
        self.code = last in _CODE_WORDS
        self.row_number = self.id or self.code or is_numbered
        self.measure = not _MEASURE_WORDS.isdisjoint(words)
        self.date = not _DATE_WORDS.isdisjoint(words) and "to" not in words  # Not `sales to date`.
        self.moment = last in _MOMENT_WORDS
        """Like `created_at`. A name such as `time` may as well be that of a duration."""


def _words(name: str) -> list[str]:
    """Return the words of a name, from `customerID`, `customer_id` and `customerid` alike."""
    words: list[str] = []
    for word in map(fold, _NAME_WORD.findall(name)):
        joined = _JOINED_ENDING.fullmatch(word)
        words += filter(None, joined.groups()) if joined else [word]
    return words
