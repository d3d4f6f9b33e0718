"""`kb ask`: from a sentence to a SQL command on the application's database.

`interpreter` classifies the sentence, `binding` puts its values into the command's slots, and `objections` checks that
the command accounts for every word. Only then does `asking` run it.

Every kb command imports this module, so it imports the rest of the package only for a model that has an interface.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from ..learners.answering.classifier import Classifier
from ..learners.support.errors import InputError, require_installed
from .lookups import Lookups
from .results import MAX_ROWS, TIMEOUT_SECONDS, Asked, NameCandidate

__all__ = [
    "MAX_ROWS",
    "TIMEOUT_SECONDS",
    "Asked",
    "Lookups",
    "NameCandidate",
    "check_commands_kept",
    "read_interface",
    "unrunnable",
]


def read_interface(path: str | os.PathLike[str]) -> str:
    """The text of an interface file. Raises `InputError` if it cannot be read, and `KBError` for a missing extra."""
    from ..learners.language.interface_yaml import sections

    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"The interface file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The interface file {path} is not UTF-8. Save it in that encoding.") from None
    if sections(text)["entities"].mapping():
        require_installed("sql", "rapidfuzz", "anyascii")
    return text


def check_commands_kept(classifier: Classifier, new_names: Mapping[str, str]) -> None:
    """Raise `InputError` if a class that has a command would get a new name that the interface does not know."""
    if classifier.schema.interface is None or not new_names:
        return
    from .interface_file import parse_interface

    interface = parse_interface(classifier.schema.interface)
    for old, new in new_names.items():
        if old in interface.commands and new not in {*interface.commands, *interface.declined}:
            raise InputError(
                f"The interface has a command for {old!r} and none for {new!r}, so its questions would run nothing. "
                "Rename it in the interface and in the data, and train again."
            )


def unrunnable(classifier: Classifier, lookups: Lookups, first_id: int = 0) -> list[str]:
    """Warnings about a new version's examples, from the id `first_id` on, that would not run if they were asked."""
    if classifier.schema.interface is None:
        return []
    from .asking import warnings_about_examples

    return warnings_about_examples(classifier, lookups, first_id)
