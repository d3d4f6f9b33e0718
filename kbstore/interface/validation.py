"""Checking an interface at training, when its author is there to mend it."""

import logging
from typing import TYPE_CHECKING

from ..learners.columns.inference import infer
from ..learners.columns.roles import Roles
from ..learners.support.errors import InputError, KBError, guess, listing
from ..learners.support.options import option
from ..learners.tables.table import Table
from .specification import specification

if TYPE_CHECKING:
    from .application import Application

log = logging.getLogger("kbstore")


def check_classes(interface: str, table: Table, roles: Roles) -> None:
    """The data must have text. A class with no command is refused where it looks like a misspelt one."""
    known, schema = specification(interface), infer(table, roles).schema
    if not schema.named("text"):
        raise InputError(
            f"An interface is for sentences, but {table.source} has no text column. Name one with {option('text')}."
        )
    classes = table.columns[schema.label].counts().keys() - table.no_label
    spare = sorted(known.commands.keys() - classes)
    lacking = sorted(classes - known.commands.keys() - known.declined) if known.commands else []
    for label in lacking:
        if hint := guess(label, spare, ask="Is it"):
            raise InputError(f"The interface file has no command for the class {label!r}.{hint}")
    if lacking:
        advice = "If that is meant, list it under `commands` with no SQL."
        log.warning("The class %s has no command, so nothing runs for its sentences. %s", listing(lacking), advice)
    if spare:
        log.warning("%s has no sentence for the command %s. Teach some.", table.source, listing(spare))


def check_commands(interface: str, application: "Application") -> None:
    """The database must accept each command's SQL."""
    for command in specification(interface).commands.values():
        nulls = {name: [None] if slot.is_list else None for slot in command.slots for name in slot.parameters}
        try:
            application.check(command.statement, nulls)
        except KBError as error:
            command.entry.refuse(f"cannot run. {error}")
