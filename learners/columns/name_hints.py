"""What the name of a column suggests, where its cells and held-out rows leave the choice open."""

import re

from ..support.patterns import lazy_pattern
from ..tables.values import fold

_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-zß-ÿ]+|[^\W\dA-Za-z_]+")
_NUMBER = "id|uuid|guid|no|nr|num|number|nummer|ref|key|index|row|serial|番号"
_PERSON = "cust|customer|client|user|patient|member|subject|account|employee|student|person|kunden?|顧客|患者|会員"


class NameHints:
    """What one column's name suggests. It is read as lower-case words, so `customerID` is `customer id`."""

    def __init__(self, name: str) -> None:
        words = " ".join(map(fold, _WORD.findall(name)))

        def has(pattern: str) -> bool:
            return re.search(pattern, words) is not None

        self.person = has(rf"^({_PERSON})$|\b({_PERSON}) ?({_NUMBER})$")
        """Like `customer`, `patient_id` or `Kundennummer`, and unlike `customer_age`."""
        self.id = self.person or has(r"^id\b|\b(id|uuid|guid)$")
        self.code = self.id or (has(r"\b(code|zip|zipcode|postcode|plz)$|コード$|郵便番号") and not has(" of "))
        self.row_number = self.code or not words or has(rf"\b({_NUMBER})$|nummer$")
        self.amount = has(r"\b(score|rank|year|amount|price|cost|income|salary|total|betrag|preis)\b|金額|価格")
        self.date = has(r"\b(date|datetime|timestamp)\b|datum\b|日付|日時|年月日") and not has(r"\bto date")
        self.moment = has(r"\b(at|time|ts|epoch|created|updated|modified|zeit|zeitstempel|時刻)$")
        """Like `created_at`. A name such as `time` may as well be that of a duration."""
