"""The language interface: names from the application's database, and sentences to SQL commands."""

import os
from pathlib import Path
from typing import Any

from ..learners.classifier import Classifier
from ..learners.errors import UsageError
from ..learners.kinds import Roles
from ..learners.language.analyser import Names
from ..learners.table import Table

Asked = Any


class Lookups:
    """The application's database, at `url` or else `KB_DATABASE`. Nothing connects until it is needed."""

    def __init__(self, url: str | None) -> None:
        self.url = url

    def names(self, interface: str | None) -> Names | None:
        """The finder for an interface's entities. Every call on a model that reads text asks for it."""
        return None

    def check(self, interface: str | None, table: Table, roles: Roles) -> Names | None:
        """Validate an interface against the training data and the database, and return its finder."""
        return None


def read_interface(path: str | os.PathLike[str]) -> str:
    """The text of an interface file."""
    return Path(path).read_text(encoding="utf-8-sig")


def ask(classifier: Classifier, model: str, text: str, lookups: Lookups, *, execute: bool) -> Asked:
    raise UsageError(f"{model} was trained without --interface, so it has no commands.")
