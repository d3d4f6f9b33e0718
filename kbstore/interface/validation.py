"""Checking an interface at training, when its author is there to mend it."""

import logging
from typing import TYPE_CHECKING

from ..learners.encoding.inference import Roles
from ..learners.support.errors import InputError, KBError, guess, listing
from ..learners.tables.table import Table
from ..learners.training.training import schema_for
from .specification import specification

if TYPE_CHECKING:
    from .application import Application

log = logging.getLogger("kbstore")


def check_classes(interface: str, table: Table, roles: Roles) -> None:
    """The data must have text. If the file has commands at all, each class must have one."""
    commands, schema = specification(interface).commands, schema_for(table, roles)
    if not schema.named("text"):
        raise InputError(f"An interface is for sentences, but {table.source} has no text column. Name one with --text.")
    classes = table.columns[schema.label].counts().keys()
    spare = sorted(commands.keys() - classes)
    if commands and (lacking := sorted(classes - commands.keys())):
        hint = guess(lacking[0], spare, ask="Is it") or " Add one under `commands`."
        raise InputError(f"The interface file has no command for the class {listing(lacking)}.{hint}")
    if spare:
        log.warning("%s has no sentence for the command %s. `kb learn` can teach some.", table.source, listing(spare))


def check_commands(interface: str, application: "Application") -> None:
    """The database must accept each command's SQL."""
    for command in specification(interface).commands.values():
        try:
            application.check(command.statement, dict.fromkeys(command.statement.slots))
        except KBError as error:
            command.entry.refuse(f"cannot run. {error}")
