"""Reducing HTML to the text that a reader sees."""

import re
from collections.abc import Iterator
from typing import Any

from ..support.patterns import lazy_pattern

_BLOCKS = (
    "address|article|aside|blockquote|br|caption|center|dd|details|div|dl|dt|fieldset|figcaption|figure|footer|form|"
    "h1|h2|h3|h4|h5|h6|header|hr|li|main|nav|ol|option|p|pre|section|summary|table|td|th|tr|ul"
)
_ELEMENTS = (
    f"{_BLOCKS}|a|abbr|b|base|big|body|button|cite|code|col|colgroup|del|em|font|head|html|i|iframe|img|input|ins|kbd|"
    r"label|link|mark|meta|noscript|picture|s|script|select|small|source|span|strike|strong|style|sub|sup|svg|tbody|"
    r"template|tfoot|thead|time|title|tt|u|wbr|xml|[a-z]\d?:\w+"
)
_HTML_TAG = lazy_pattern(rf"<(?:/(?:{_ELEMENTS})\s*>|br\s*/?>|!doctype html|html[\s>])", re.I)
_HTML_START = lazy_pattern(rf"<(?:(?:p|div|body)[\s>]|(?:{_ELEMENTS})\s+\w+=)", re.I)
_CODE = lazy_pattern(r"```.*?```|`[^`\n]*`", re.S)
_OPENING = lazy_pattern(r"<(?![!?])/?([\w:-]*)(\s+[\w:-]+=[\"'])?")
_ELEMENT, _CLOSING = lazy_pattern(_ELEMENTS, re.I), lazy_pattern(r"</([\w:-]+)\s*>")
_TAG_END = lazy_pattern(r"""(?:[^<>"']|"[^"]{0,100000}"|'[^']{0,100000}'|["'])*+>""")
"""The rest of a tag. In `a <b and c<br>`, the first `<` has none."""
_NEVER_SHOWN = ["head", "script", "style", "template", "title", "svg", "xml"]
_ZERO = r"\s*:\s*0(?:px)?\s*(?:[;!]|$)"
_HIDING = lazy_pattern(rf"display\s*:\s*none|visibility\s*:\s*hidden|opacity{_ZERO}|max-height{_ZERO}", re.I)
_HIDING_PROPERTY = lazy_pattern(rf"(?<![\w-])(?:{_HIDING.pattern})", re.I)
"""Unlike `_HIDING`, it does not match the end of `fill-opacity:0` or `backface-visibility:hidden`."""
_SWALLOWING = {*_NEVER_SHOWN, "iframe", "noscript", "select", "textarea", "xmp", "plaintext", "noembed", "noframes"}
"""Elements that would take all the text after them, if they are never closed."""
_NO_SIZE = lazy_pattern(f"font-size{_ZERO}", re.I)
_CLASS_OR_ID = lazy_pattern(r"(?:[a-z]+)?[.#][a-z][\w-]*", re.I | re.A)
_QUOTED = "blockquote, .gmail_quote, .gmail_signature, .moz-signature, .yahoo_quoted"
_LINE_BREAK = "\N{LINE SEPARATOR}"


def visible_text(cell: str, *, quotes: bool = True, cautious: bool = True) -> str:
    r"""Return the visible text of a cell that is HTML, a line for each block. Any other cell is returned as it is.

    Without `quotes`, what mail programs mark as quoted or as a signature is dropped too, unless it is all there is.
    Without `cautious`, the rules are those of versions that lack the setting `cleans_cautiously`.

    >>> visible_text("<style>p{color:red}</style><p>A <b>List</b><String></p>R&amp;D"), visible_text("List<String>")
    ('A List<String>\nR&D', 'List<String>')
    """
    if "<" not in cell or not _is_html(_CODE.sub("", cell)):
        return cell
    from selectolax.lexbor import LexborHTMLParser

    hiding = _HIDING_PROPERTY if cautious else _HIDING
    page = LexborHTMLParser(_with_tags_only(cell, cautious))
    hidden = ["[hidden]", *(selector for sheet in page.css("style") for selector in _hidden_by(sheet.text(), hiding))]
    page.strip_tags(_NEVER_SHOWN)
    dropped = [node for node in page.css("body [style]") if _is_hidden(node, hiding)]
    for node in dropped + page.css(f"body :is({', '.join(hidden if quotes else [*hidden, _QUOTED])})"):
        node.decompose(recursive=False)
    for node in page.css(_BLOCKS.replace("|", ",")):
        node.insert_before(_LINE_BREAK)
        node.insert_after(_LINE_BREAK)
    lines = (" ".join(line.split()) for line in page.text().split(_LINE_BREAK))
    text = "\n".join(filter(None, lines))
    return text if text or quotes else visible_text(cell, cautious=cautious)


def _is_html(text: str) -> bool:
    return bool(_HTML_START.match(text) or _HTML_TAG.search(text))


def _with_tags_only(html: str, cautious: bool) -> str:
    """Escape each `<` that begins no tag. A tag has a known name, or attributes, or is closed somewhere."""
    closed = set(_CLOSING.findall(html))
    is_document = "<body" in html.lower()  # There, `</head>` may be left out.
    unclosed = _SWALLOWING - {name.lower() for name in closed} - ({"head"} if is_document else set())

    def escaped(found: re.Match[str]) -> str:
        name, has_attributes = found[1], found[1][:1].isalpha() and found[2]
        if cautious and (name.lower() in unclosed or not _TAG_END.match(html, found.end(1))):
            return f"&lt;{found[0][1:]}"
        is_known = _ELEMENT.fullmatch(name) or name in closed
        ends_there = html[found.end(1) : found.end(1) + 1].strip() in ("", "/", ">")
        return found[0] if has_attributes or (is_known and ends_there) else f"&lt;{found[0][1:]}"

    if cautious and "-->" not in html:
        html = html.replace("<!--", "&lt;!--")
    return _OPENING.sub(escaped, html)


def _is_hidden(node: Any, hiding: re.Pattern[str]) -> bool:
    """A size of zero hides only an element's own text: layouts set it on a container, and undo it inside."""
    style = node.attributes["style"] or ""
    return bool(hiding.search(style) or (_NO_SIZE.search(style) and next(node.iter(), None) is None))


def _hidden_by(sheet: str, hiding: re.Pattern[str]) -> Iterator[str]:
    """Yield the classes and ids that a style sheet hides, before any rule that depends on the screen."""
    for rule in sheet.partition("@media")[0].split("}"):
        selectors, _, style = rule.partition("{")
        if hiding.search(style):
            yield from filter(_CLASS_OR_ID.fullmatch, map(str.strip, selectors.split(",")))
