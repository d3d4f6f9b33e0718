"""Finding what a request for erasure names, and making a version without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..encoding.schema import FORMS, GROUP, KEY, TIME
from ..support.arrays import Flags
from ..support.derived import derived
from ..tables.column import NumberCells
from ..tables.phrases import Phrase
from ..tables.table import Table
from ..tables.values import number
from .erasures import Bans
from .fingerprints import HashedRows
from .recipe import OutOfScope
from .targets import holding
from .teaching import refitted
from .trained import Trained


@dataclass(frozen=True)
class Request:
    """Phrases to erase from every model, and keys to erase from one."""

    phrases: Sequence[str] = ()
    keys: Sequence[str] = ()
    model: str | None = None
    """The model that the keys belong to."""

    @derived
    def _phrases(self) -> list[Phrase]:
        return [Phrase(text) for text in self.phrases]

    @derived
    def _numbers(self) -> list[float]:
        """A phone or account number may have been stored as a number."""
        numbers = (number("".join(text.split())) for text in self.phrases)
        return [each for each in numbers if each is not None]

    def mentioned_in(self, text: str) -> bool:
        """Return whether a text holds one of the phrases."""
        return any(phrase.found_in(text) for phrase in self._phrases)

    def matching(self, model: str, table: Table) -> Flags:
        """Return which stored rows of a model it names: by their key, or by a phrase in any cell, key or label."""
        found = np.zeros(table.rows, bool)
        if model == self.model and KEY in table.columns:
            found |= holding(table.columns[KEY], self.keys)
        for name, cells in table.columns.items() if self.phrases else ():
            if isinstance(cells, NumberCells) and name != TIME:
                found |= np.isin(cells.per_row, self._numbers)
            elif name not in (GROUP, TIME) and not name.endswith(FORMS):
                found |= np.array(list(map(self.mentioned_in, cells.values)), bool)[cells.codes]
        return found


def without(trained: Trained, erased: Callable[[HashedRows], Flags]) -> Trained | None:
    """Return a version without the instances and out-of-scope examples that `erased` picks; None if none is left.

    It is fitted afresh, so that nothing learned from them remains. If `erased` picks nothing, it is `trained` itself.
    """
    classifier, recipe, corrections = trained.classifier, trained.recipe, trained.corrections
    schema, rows = classifier.schema, classifier.learner.data.rows
    gone = erased(HashedRows(schema, rows.table))
    if gone.all():
        return None
    if gone.any():
        classifier = refitted(classifier, rows.take(np.flatnonzero(~gone)))
    if recipe.out_of_scope is not None and len(recipe.out_of_scope):
        table = recipe.out_of_scope.table()
        if (outside := erased(HashedRows(schema.replace(key=None), table))).any():
            left = table.take(np.flatnonzero(~outside))
            recipe = recipe.replace(out_of_scope=OutOfScope.of(left) if left.rows else None)
    if classifier is trained.classifier and recipe is trained.recipe:
        return trained
    return Trained(classifier, recipe, corrections)


def without_banned(trained: Trained, bans: Bans) -> Trained | None:
    """Return a version from elsewhere without what this store has erased; None if nothing is left."""
    return without(trained, bans.banned) if bans.erasures else trained
