"""Moved to `corrections.teaching`."""

from ..corrections import teaching
from ..corrections.log import Authorship
from ..language.analyser import Names
from ..tables.table import Table
from .trained import Outcome, Trained


def learn(old: Trained, table: Table, authorship: Authorship, names: Names | None) -> Outcome:
    """Teach the examples in `table`."""
    return old.with_changes(teaching.learn(old.classifier, old.corrections, table, authorship, names=names))
