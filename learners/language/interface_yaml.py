"""Reading the interface file's YAML, with errors that say where in the file they are."""

from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING, NoReturn

from ..support.errors import InputError, suggest
from ..tables.values import number

if TYPE_CHECKING:
    import yaml

SECTIONS = ("lexicon", "entities", "commands", "settings")
SETTINGS = ("dates", "time_zone", "confidence", "margin")


class Entry:
    """A node of the file, with its path for messages. Scalars stay strings, so `no` and `off` are not booleans."""

    def __init__(self, node: "yaml.Node | None", path: str = "") -> None:
        self.node, self.path = node, path
        self._kind: str = node.id if node else ""  # type: ignore[attr-defined]

    @property
    def is_mapping(self) -> bool:
        return self._kind == "mapping"

    @property
    def is_empty(self) -> bool:
        return self.node is None or self.node.value in ("", "~", "null", [])

    def refuse(self, problem: str) -> NoReturn:
        """Raise `InputError` with the line and the path. `problem` completes a sentence whose subject is the path."""
        line = f", line {self.node.start_mark.line + 1}" if self.node else ""
        raise InputError(f"The interface file{line}: {self.path or 'it'} {problem}")

    def mapping(self, allowed: Collection[str] | None = None) -> dict[str, "Entry"]:
        """The entries under each key. An empty entry has none."""
        if self.node is None or self.node.value == "":
            return {}
        if not self.is_mapping:
            self.refuse("must be a mapping, with a line `name: value` for each item.")
        entries: dict[str, Entry] = {}
        for key, value in self.node.value:
            key_entry = Entry(key, self.path)
            name = key_entry.text()
            if name in entries:
                key_entry.refuse(f"has {name!r} twice.")
            if allowed is not None and name not in allowed:
                key_entry.refuse(f"has the unknown key {name!r}.{suggest(name, allowed)}")
            entries[name] = Entry(value, f"{self.path}.{name}".lstrip("."))
        return entries

    def text(self, allowed: Collection[str] | None = None) -> str:
        """The entry as a string that is not empty, and is one of `allowed` if that is given."""
        text = self.node.value.strip() if self.node and isinstance(self.node.value, str) else ""
        if not text:
            self.refuse("needs one piece of text here.")
        if allowed is not None and text not in allowed:
            self.refuse(f"cannot be {text!r}.{suggest(text, allowed)}")
        return text

    def items(self) -> list["Entry"]:
        """The items of a list. A single item needs no brackets."""
        if self.node and self._kind == "sequence":
            return [Entry(node, self.path) for node in self.node.value]
        return [self]

    def boolean(self) -> bool:
        return self.text(("true", "false")) == "true"

    def fraction(self) -> float:
        fraction = number(self.text())
        if fraction is None or not 0 <= fraction <= 1:
            self.refuse("must be a number from 0 to 1.")
        return fraction


@lru_cache(16)
def sections(source: str) -> dict[str, Entry]:
    """Each of the file's sections, empty where the file leaves it out."""
    import yaml

    try:
        root = yaml.compose(source, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"The interface file is not valid YAML: {' '.join(str(error).split())}") from None
    return {name: Entry(None, name) for name in SECTIONS} | Entry(root).mapping(SECTIONS)


def settings(source: str) -> dict[str, Entry]:
    """The entries under `settings`."""
    return sections(source)["settings"].mapping(SETTINGS)
