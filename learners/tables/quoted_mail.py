"""Reducing a mail to its writer's own words. When in doubt, a line is kept."""

import re

LONGEST_HEADER = 200
LONGEST_SIGNATURE = 8
"""In lines, after the closing."""

_WROTE = r"wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu"
_ATTRIBUTION = re.compile(
    rf"(?:on|am|le|el|il|op|em) (?=.*\d).*\b(?:{_WROTE})\b.*:|.*@.*\b(?:{_WROTE}) ?:|\d{{4}}[年/-]\d.*@.*> ?[:：]", re.I
)
"""Such as `On 3 May, Ann wrote:`. Each form has a date or an address, which `the app wrote:` lacks."""
_SENT_AT = re.compile(r"@|\d:\d\d|\b(?:19|20)\d\d\b|\d[/.]\d\d?[/.]\d")
_DIVIDER = re.compile(r"[-_=]{2,}[^-_=]{0,40}[-_=]{2,}")
_FIELD = re.compile(r"\*{0,2}([^\W\d_][\w ]{0,15}?) ?[:：]\*{0,2}(.*)")
_SENDER = {"from", "von", "de", "da", "van", "差出人", "送信者"}
_SENT = {"sent", "gesendet", "envoyé", "enviado", "enviado el", "enviada em", "inviato", "verzonden", "送信日時"}
_SUBJECT = {"subject", "betreff", "objet", "asunto", "oggetto", "onderwerp", "assunto", "件名"}
_CLOSING = re.compile(
    r"(?:--|_{5,}|cheers|(?:many )?thanks|thank you|(?:all the )?best(?: wishes)?|"
    r"(?:best |kind |warm(?:est)? |with )?regards|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|"
    r"(?:mit freundlichen |viele |liebe |beste |schöne )?gr(?:ü|ue|u)(?:ß|ss)(?:en?)?|"
    r"(?:bien )?cordialement|salutations|bonne (?:réception|journée)|"
    r"(?:un )?saludos?|atentamente|cordialmente|(?:muchas )?gracias|cordiali saluti|"
    r"met vriendelijke groet(?:en)?|hartelijke groeten|bedankt|dank u|"
    r"(?:以上、?|どうぞ|何卒)*(?:よろ|宜)しくお願い(?:いたし|致し|し|申し上げ)ます)[,.!。]?",
    re.IGNORECASE,
)
_DEVICE = re.compile(
    r"(?:sent from|get|gesendet von|von meinem|envoyé (?:de|depuis)|enviado desde|inviato da|verzonden vanaf) "
    r"(?:\w+ ){0,2}(?:iphone|ipad|android|galaxy|samsung|blackberry|outlook|yahoo mail|mail for|(?:smart)?phone|mobile)"
    r"(?: (?:for |für )?\w+){0,2}\.?",
    re.IGNORECASE,
)
_CONTACT = re.compile(r"\S*(?:@|www\.|://)\S*|[^\W\d_]{1,9}\.?:|\d\S*")
_UNSPACED_SENTENCE = re.compile(r"[。？]|ます|です|ません|ください")


def own_words(mail: str) -> str:
    r"""Return a mail without quoted lines, earlier messages and its signature. A bare forward is kept whole.

    >>> own_words("It is still broken.\n\nKind regards\nAnn\n\nOn 3 May, Support wrote:\n> Have you paid?")
    'It is still broken.'
    """
    if "\n" not in mail:
        return mail
    lines = _without_earlier_mail([line.strip().replace("\xa0", " ") for line in mail.splitlines()])
    lines = [line for line in lines if not line.startswith(">") and not _DEVICE.fullmatch(line[:LONGEST_HEADER])]
    for place, line in enumerate(lines):
        if _CLOSING.fullmatch(line) and any(lines[:place]) and _is_signature(lines[place + 1 :]):
            return "\n".join(lines[:place]).strip()
    return "\n".join(lines).strip() or mail


def _without_earlier_mail(lines: list[str]) -> list[str]:
    """Drop each line that introduces a quote. Where the quote is not marked with `>`, drop all that follows too."""
    kept: list[str] = []
    place = 0
    while place < len(lines):
        if length := _attribution_length(lines[place : place + 2]):
            attribution, place = " ".join(lines[place : place + length]), place + length
            if any(line.startswith(">") for line in lines[place : place + 3]):
                continue  # An answer may follow the marked lines.
            if _SENT_AT.search(attribution):
                break
            kept.append(attribution)
        elif _starts_header_block(lines[place : place + 12]):
            while kept and (not kept[-1] or _DIVIDER.fullmatch(kept[-1])):
                kept.pop()
            break
        else:
            kept.append(lines[place])
            place += 1
    return kept


def _attribution_length(lines: list[str]) -> int:
    """Return how many of these lines are an attribution, which a mail program may have wrapped; or 0."""
    if len(lines[0]) > LONGEST_HEADER or not lines[0] or lines[0].startswith(">"):
        return 0
    if _ATTRIBUTION.fullmatch(lines[0]):
        return 1
    joined = " ".join(lines)
    is_wrapped = len(joined) <= LONGEST_HEADER and _SENT_AT.search(lines[0]) and not _ATTRIBUTION.fullmatch(lines[-1])
    return 2 if is_wrapped and _ATTRIBUTION.fullmatch(joined) else 0


def _starts_header_block(lines: list[str]) -> bool:
    """Whether Outlook's `From:`, `Sent:` and so on begin here. A journey's `From:`, `To:` and `Date:` do not count."""
    fields: dict[str, str] = {}
    for line in filter(None, lines) if lines[0] else ():
        if not (field := _FIELD.fullmatch(line)):
            break
        fields[field[1].lower()] = field[2]
    if len(fields) < 2 or (sender := next(iter(fields))) not in _SENDER:
        return False
    return "@" in fields[sender] or not (_SENT | _SUBJECT).isdisjoint(fields)


def _is_signature(after: list[str]) -> bool:
    """Whether the lines after a closing hold names, titles and addresses, and no sentence."""
    lines = list(filter(None, after))
    return len(lines) <= LONGEST_SIGNATURE and not any(map(_is_sentence, lines))


def _is_sentence(line: str) -> bool:
    """Names and titles are short, and most of their words are capitalised."""
    words = [word for word in line.split() if any(map(str.isalpha, word)) and not _CONTACT.fullmatch(word)]
    lower_case = sum(word.islower() for word in words)
    if _UNSPACED_SENTENCE.search(line) or line.endswith(("?", "!")) or len(words) > 8:
        return True
    if len(words) > 2 and line.isupper():
        return True
    return len(words) > 1 and 2 * lower_case >= len(words)
