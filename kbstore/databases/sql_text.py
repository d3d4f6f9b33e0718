"""Scanning a user's SQL without parsing it: its parameters, and whether it is a single statement."""

import re

_STRING_OR_COMMENT = (
    r"""(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`|--[^\r\n]*|/\*.*?\*/|(?<![\w$])\$(\w*)\$.*?\$\1\$"""
)
_TOKEN = re.compile(rf"{_STRING_OR_COMMENT}|(?<![:\w]):(?P<parameter>\w+)(?P<cast>(?=::))?|(?P<end>;)", re.DOTALL)
_TRANSACTION_CONTROL = re.compile(r"\s*(begin|start|commit|end|rollback|set|pragma|attach|vacuum)\b", re.IGNORECASE)


def why_not_runnable(sql: str) -> str | None:
    """Say how `sql` could escape the transaction that kb runs it in, as the end of a sentence. None if it cannot."""
    code = without_strings_and_comments(sql)
    if ";" in code or not code.strip():
        return "must be exactly one SQL statement."
    if _TRANSACTION_CONTROL.match(code):
        return "must be a query or a change of data. kb begins and ends the transaction."
    return None


def parameter_names(sql: str) -> frozenset[str]:
    """The names that are written as `:name`, outside strings and comments."""
    return frozenset(token["parameter"] for token in _TOKEN.finditer(sql) if token["parameter"])


def without_strings_and_comments(sql: str) -> str:
    """Replace each string, quoted name and comment by a space, and drop the final semicolon."""
    code = _TOKEN.sub(lambda token: token[0] if token["end"] or token["parameter"] else " ", sql)
    return code.strip().removesuffix(";")


def escaped_for_sqlalchemy(sql: str) -> str:
    """Prepare SQL for `sqlalchemy.text`, which takes a colon in a string for a parameter and misreads `:day::date`."""

    def escape(token: re.Match[str]) -> str:
        if token["parameter"]:
            return token[0] if token["cast"] is None else f"({token[0]})"
        return "" if token["end"] else token[0].replace(":", r"\:")

    return _TOKEN.sub(escape, sql)
