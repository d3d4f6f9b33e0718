"""Reducing HTML to the text that a reader sees."""

import re

_BLOCKS = (
    "address|article|aside|blockquote|br|caption|center|dd|details|div|dl|dt|fieldset|figcaption|figure|footer|form|"
    "h1|h2|h3|h4|h5|h6|header|hr|li|main|nav|ol|option|p|pre|section|summary|table|td|th|tr|ul"
)
_ELEMENTS = (
    f"{_BLOCKS}|a|abbr|b|base|big|body|button|cite|code|col|colgroup|del|em|font|head|html|i|iframe|img|input|ins|kbd|"
    r"label|link|mark|meta|noscript|picture|s|script|select|small|source|span|strike|strong|style|sub|sup|svg|tbody|"
    r"template|tfoot|thead|time|title|tt|u|wbr|xml|[a-z]\d?:\w+"
)
_IS_HTML = re.compile(rf"<(?:/(?:{_ELEMENTS})\s*>|br\s*/?>|!doctype html|html[\s>])|\A<(?:p|div|body)[\s>]", re.I)
_NOT_A_TAG = re.compile(rf"<(?!/?(?:{_ELEMENTS})[\s/>]|[!?])", re.I)
_NEVER_SHOWN = ["head", "script", "style", "template", "title", "svg", "xml"]
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_QUOTED = "blockquote, .gmail_quote, .gmail_signature, .moz-signature, .yahoo_quoted"
_LINE_BREAK = "\N{LINE SEPARATOR}"


def visible_text(cell: str, *, quotes: bool = True) -> str:
    r"""Return the visible text of a cell that is HTML, a line for each block. Any other cell is returned as it is.

    Without `quotes`, what mail programs mark as quoted or as a signature is dropped too, unless it is all there is.

    >>> visible_text("<style>p{color:red}</style><p>A <b>List</b><String></p>R&amp;D"), visible_text("List<String>")
    ('A List<String>\nR&D', 'List<String>')
    """
    if "<" not in cell or not _IS_HTML.search(cell):
        return cell
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(_NOT_A_TAG.sub("&lt;", cell))
    page.strip_tags(_NEVER_SHOWN)
    dropped = [node for node in page.css("body [style]") if _HIDDEN_STYLE.search(node.attributes["style"] or "")]
    for node in dropped + page.css("body [hidden]" if quotes else f"body :is([hidden], {_QUOTED})"):
        node.decompose(recursive=False)
    for node in page.css(_BLOCKS.replace("|", ",")):
        node.insert_before(_LINE_BREAK)
        node.insert_after(_LINE_BREAK)
    lines = (" ".join(line.split()) for line in page.text().split(_LINE_BREAK))
    text = "\n".join(filter(None, lines))
    return text if text or quotes else visible_text(cell)
