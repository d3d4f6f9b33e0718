"""`--clean quotes` for versions without the setting `cleans_cautiously`. It must not change, or their answers would."""

import re
from collections.abc import Callable
from functools import cache

MAIL_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "ja"]
LONGEST_HEADER = 200
_SHORT_LINE = re.compile(r"[^,.!]{1,45}[,.!]?")
_ROUTE = re.compile(r"\w+: [^@\d\n]+\n\w+: [^@\d\n]+(?:\n.*)?")
"""A `From:` and a `To:` with no address or date are the writer's own words, such as a travel route."""
_CLOSING = re.compile(
    r"(?:cheers|(?:warm(?:est)? |with )?regards|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|best wishes|"
    r"(?:viele|liebe|beste|schöne) grü(?:ß|ss)e|gruß|(?:un )?saludos?|atentamente|"
    r"(?:以上、?|どうぞ|何卒)*(?:よろ|宜)しくお願い(?:いたし|致し|し|申し上げ)ます)[,.!。]?|_{10,}",
    re.IGNORECASE,
)
"""Lines that end a mail, beyond those that the library knows."""


def without_quotes(mail: str) -> str:
    r"""Return the writer's own words: no quoted line, earlier message or signature. A bare forward is kept whole.

    >>> without_quotes("It is still broken.\n\nKind regards\nAnn\n\nOn 3 May, Support wrote:\n> Have you paid?")
    'It is still broken.'
    """
    if "\n" not in mail:
        return mail
    headers, signatures = _mail_patterns()
    lines = [line.strip() for line in mail.splitlines()]
    header = _lines_matching(headers, lines, lambda line: len(line) <= LONGEST_HEADER)
    if header and not _ROUTE.fullmatch("\n".join(filter(None, lines[header.start : header.stop]))):
        rest = lines[header.stop :]
        is_marked = any(line.startswith(">") for line in [lines[header.stop - 1], *rest[:3]])
        lines = lines[: header.start] + (rest if is_marked else [])  # An answer may follow lines marked with ">".
    lines = [line for line in lines if not line.startswith(">")]
    if signature := _lines_matching(signatures, lines, _SHORT_LINE.fullmatch):
        lines = lines[: signature.start]
    closing = next((place for place, line in enumerate(lines) if place and _CLOSING.fullmatch(line)), None)
    return "\n".join(lines[:closing]).strip() or mail


def _lines_matching(pattern: re.Pattern[str], lines: list[str], eligible: Callable[[str], object]) -> range:
    """Return the lines of the first match. Only `eligible` lines count, as the patterns misfire on long ones."""
    places = [place for place, line in enumerate(lines) if line]
    outline = "\n".join(lines[place] if eligible(lines[place]) else "…" for place in places)
    if (found := pattern.search(outline)) is None:
        return range(0)
    first, last = (outline.count("\n", 0, end) for end in (found.start() + 1, found.end() - 1))
    return range(places[first], places[last] + 1)


@cache
def _mail_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What mail programs write above an earlier message, and how people begin a signature."""
    from mailparser_reply.parser import EmailMessage

    message = EmailMessage("", languages=MAIL_LANGUAGES, keep_hyphen_lists=True)
    return message.HEADER_REGEX, message.SIGNATURE_REGEX
