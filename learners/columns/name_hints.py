"""What the name of a column says about it, in English, German and Japanese."""

import re

from ..tables.values import fold

_ID_WORDS = {"id", "uuid", "guid", "key"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "nummer", "ref"}
_ROW_WORDS = {"index", "idx", "row", "line", "seq", "serial", "record", "code"}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "postleitzahl", "コード", "郵便番号"}
_PERSON_WORDS = {
    *("customer", "cust", "client", "user", "patient", "member", "subject", "account", "employee", "student"),
    *("person", "household", "device", "session", "kunde", "kunden", "konto", "顧客", "患者", "会員"),
}
_CATEGORY_WORDS = {
    *("product", "item", "sku", "article", "category", "type", "store", "shop", "branch", "region", "merchant"),
    *("produkt", "artikel", "filiale", "商品", "店舗"),
    *("model", "part", "error", "status", "modell", "typ", "kategorie", "fehler", "品番", "型番"),
}
_MEASURE_WORDS = {
    *("score", "points", "rank", "rating", "grade", "mark", "marks", "level", "age", "year", "years", "days", "hours"),
    *("minutes", "seconds", "months", "amount", "price", "cost", "income", "salary", "value", "total", "count"),
    *("quantity", "qty", "size", "length", "width", "height", "weight", "distance", "speed", "duration", "percent"),
    *("percentage", "pct", "percentile", "temperature", "temp", "dose", "punkte", "alter", "jahr", "betrag", "preis"),
    *("menge", "anzahl", "gewicht", "点数", "得点", "年齢", "金額", "価格", "数量"),
    *("result", "ergebnis", "punktzahl", "bewertung", "wert", "prozent", "スコア", "評価", "成績"),
}
_DATE_WORDS = {"date", "datum", "datetime", "timestamp", "yyyymmdd", "日付", "日時", "年月日"}
_MOMENT_WORDS = {"at", "time", "ts", "epoch", "created", "updated", "modified", "zeit", "zeitstempel", "時刻"}
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zß-ÿ]+|[^\W\dA-Za-z_]+")
_JOINED_ENDING = re.compile(
    rf"({'|'.join(sorted(_PERSON_WORDS | _CATEGORY_WORDS))})(id|nr|no|番号)|(.+)(nummer|datum|コード|日付|日時|年月日)"
)


class NameHints:
    """What one column's name suggests. The evidence of its cells takes precedence."""

    def __init__(self, name: str) -> None:
        words = _words(name)
        last = words[-1] if words else "no"
        owner = words[:-1] if len(words) == 2 and last in _NUMBER_WORDS else words
        self.person = not _PERSON_WORDS.isdisjoint(words)
        self.id = last in _ID_WORDS or words[:1] == ["id"] or (len(owner) == 1 and self.person)
        """Like `order_id`, `customer` or `Kundennummer`."""
        self.row_number = self.id or last in _NUMBER_WORDS | _ROW_WORDS
        self.code = last in _CODE_WORDS
        self.category = not (_CATEGORY_WORDS | _CODE_WORDS).isdisjoint(words)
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
    return ["no" if word == "番号" else word for word in words]
