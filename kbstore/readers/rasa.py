"""Rasa's NLU data in YAML. Entity markup is reduced to its text; synonyms, regexes and look-ups are not examples."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from ..learners.support.errors import InputError
from ..learners.tables.table import Table
from . import limits
from .request import ReadRequest
from .sources import Source
from .texts import labelled_texts

log = logging.getLogger("kbstore")
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\}\s*\])")


@dataclass
class YamlValue:
    """A YAML value. A scalar stays text, so `no` is no boolean; a mapping's items are its keys and values in turn."""

    kind: str
    line: int
    text: str = ""
    items: list["YamlValue"] = field(default_factory=list)
    size: int = 32
    """Roughly its bytes, with each alias written out."""

    def get(self, key: str, source: Source) -> "YamlValue | None":
        """Return a mapping's value for `key`, or None. Raises `InputError` if the key repeats."""
        pairs = zip(self.items[::2], self.items[1::2], strict=True) if self.kind == "mapping" else ()
        found = [value for name, value in pairs if name.text == key]
        if len(found) > 1:
            raise InputError(f"{source.at(found[1].line)} gives {key!r} a second time.")
        return found[0] if found else None


def read_rasa(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the examples of every intent, as one table."""
    texts, labels, lines = [], [], []
    sections = [nlu for document in _documents(source) if (nlu := document.get("nlu", source))]
    if not sections:
        raise InputError(f"{source.name} has no `nlu:` section, so it is not Rasa's NLU data.")
    for item in (item for section in sections for item in section.items):
        intent, examples = item.get("intent", source), item.get("examples", source)
        if intent is None and any(item.get(key, source) for key in ("synonym", "regex", "lookup")):
            continue
        if intent is None:
            raise InputError(f"{source.at(item.line)} must have `intent:` and `examples:`.")
        if intent.kind != "scalar":
            raise InputError(
                f"{source.at(intent.line)} has several intents, but kb reads one for each example of a Rasa file."
            )
        found = list(_examples(examples, source)) if examples else []
        if not found:
            log.warning("%s: the intent %r has no examples, so it is skipped.", source.at(intent.line), intent.text)
        for line, text in found:
            texts.append(_ENTITY.sub(r"\1", text).strip())
            labels.append(intent.text.strip())
            lines.append(line)
    yield labelled_texts(texts, labels, lines, source, request)


def _examples(examples: YamlValue, source: Source) -> Iterator[tuple[int, str]]:
    if examples.text in ("null", "~"):
        return
    for line, text in enumerate(examples.text.split("\n"), examples.line + 1):
        if (text := text.strip()).startswith("-"):
            yield line, text[1:]
        elif text and not text.startswith("#"):
            raise InputError(f"{source.at(line)} has an example that does not start with '- '.")
    for item in examples.items:
        example = item.get("text", source) or item
        if example.kind != "scalar" or examples.kind == "mapping":
            raise InputError(f"{source.at(item.line)} is not a text. Put quotes round it, or write `examples: |`.")
        yield example.line, example.text


def _documents(source: Source) -> list[YamlValue]:
    """Return the documents, built from the parser's events so that limits stop deep nesting and aliases early."""
    text = source.text()
    open_nodes: list[tuple[YamlValue, str | None]] = [(YamlValue("sequence", 0), None)]
    anchors: dict[str | None, YamlValue] = {}
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            line, anchor = getattr(event.start_mark, "line", 0) + 1, getattr(event, "anchor", None)
            if isinstance(event, yaml.ScalarEvent):
                # Each line of a block of examples becomes a row.
                node = YamlValue(
                    "scalar", line, event.value, size=32 * (1 + event.value.count("\n")) + len(event.value)
                )
            elif isinstance(event, yaml.CollectionStartEvent):
                kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence"
                open_nodes.append((YamlValue(kind, line), anchor))
                limits.check_nesting(len(open_nodes) - 1, source.at(line))
                continue
            elif isinstance(event, yaml.CollectionEndEvent):
                node, anchor = open_nodes.pop()
            elif isinstance(event, yaml.AliasEvent):
                if anchor not in anchors:
                    raise InputError(f"{source.at(line)} has the alias *{anchor}, which stands for nothing above it.")
                node = anchors[anchor]
            else:
                continue
            anchors[anchor] = node
            parent = open_nodes[-1][0]
            parent.items.append(node)
            parent.size += node.size
            limits.check_unpacked(parent.size, len(text), f"{source.name}, with its aliases written out,")
    except yaml.MarkedYAMLError as error:
        where = source.at(error.problem_mark.line + 1) if error.problem_mark else source.name
        raise InputError(f"{where} is not YAML: {error.problem}.") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{source.name} is not YAML: {str(error).splitlines()[0]}.") from None
    return open_nodes[0][0].items
