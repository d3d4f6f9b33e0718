"""Finding the versions that still hold a forgotten instance."""

from typing import Any

import numpy as np

from ..learners.answering.classifier import Classifier
from ..storages import retrying
from .repository import Database


@retrying
def holders(database: Database, name: str, before: Classifier, ids: list[int], newer: int) -> list[int]:
    """The versions older than `newer` with an instance whose content is that of one of `ids` in `before`."""
    rows = before.learner.data.rows
    keys = rows.keys[np.isin(rows.ids, ids)]
    wanted = set(keys.tolist())
    seen: dict[bytes, bool] = {}

    def holds(page: Any) -> bool:
        """Versions share most pages, so each is read once, and let go again."""
        if page._p_oid not in seen:
            seen[page._p_oid] = bool(np.isin(page.keys, keys).any())
            page._p_deactivate()
        return seen[page._p_oid]

    with database.reading() as catalog:
        bases = ((n, version.classifier.base) for n, version in catalog.history(name).versions.items(max=newer - 1))
        return [n for n, base in bases if any(map(holds, base.pages)) or any(each.key in wanted for each in base.tail)]
