"""References to versions: `NAME`, `NAME@3` and `NAME@prod`."""

import re
from typing import NamedTuple, Self

from ..learners.support.errors import UsageError

_NAME = re.compile(r"\w[\w.+/-]{0,199}")


class Ref(NamedTuple):
    name: str
    number: int | None = None
    tag: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a reference. Raises `UsageError` if its name or tag is not allowed."""
        name, at, which = str(text).partition("@")
        check_name(name)
        if not at:
            return cls(name)
        if which.isascii() and which.isdigit() and len(which) < 10:
            return cls(name, number=int(which))
        return cls(name, tag=check_tag(which))

    def __str__(self) -> str:
        return self.name if self.number is None and self.tag is None else f"{self.name}@{self.tag or self.number}"


def movable(text: str) -> Ref:
    """Parse `NAME` or `NAME@tag`. Raises `UsageError` for a numbered version, which cannot change."""
    ref = Ref.parse(text)
    if ref.number is not None:
        raise UsageError(f"Give {ref.name!r} alone or with a tag: the version {ref} cannot be changed.")
    return ref


def check_name(name: str) -> str:
    """Return `name`. Raises `UsageError` unless it can name a model."""
    if "@" in name:
        raise UsageError(f"Give the model's name alone, {name.partition('@')[0]!r}, with no tag or version.")
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a model. Use letters, digits and . _ - + /, and begin with no sign.")
    return name


def check_tag(tag: str) -> str:
    """Return `tag`. Raises `UsageError` unless it can be a tag."""
    if tag.isdigit():
        raise UsageError(f"The tag {tag!r} is all digits, which would read as a version number. Try 'v{tag}'.")
    if not _NAME.fullmatch(tag):
        raise UsageError(f"{tag!r} cannot be a tag. Use letters, digits and . _ - + /, and begin with no sign.")
    return tag
