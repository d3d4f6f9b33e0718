"""Presenting a stored instance beside the case that it helped to answer."""

from typing import Any

from ..contract import Cost, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..instances import Instance
from ..statistics import row_width
from ..tables.values import MISSING, loosely

MOST_DIFFERENCES = 6


def search_cost(data: Dataset) -> Cost:
    """Return the cost of indexing the instances, and of a search. Numeric columns defeat most of its pruning."""
    an_instance = 3e-9 + 7e-9 * len(data.features.numeric)
    return Cost(training=1e-7 * len(data) * row_width(data), answering=an_instance * len(data))


def neighbour(learner: Learner[Any], row: int, case: Cases) -> tuple[str, dict[str, Any]]:
    """A line and its facts. A text is quoted; of a row of a table, only what differs from the case is named."""
    instance, asked = Instance.at(learner, row), case.record(0)
    values = instance.values
    differs = {name: cell for name, cell in values.items() if _plain(cell) != _plain(asked[name])}
    facts = instance.as_dict() | {"differs": list(differs)}
    if len(values) == 1:
        return str(instance), facts
    named = [f"{name} = {cell or '?'}" for name, cell in differs.items()]
    rest = f" and {len(named) - MOST_DIFFERENCES} more columns" * (len(named) > MOST_DIFFERENCES)
    how = f"the same but for {', '.join(named[:MOST_DIFFERENCES])}{rest}" if named else "the same in every column"
    return f"#{instance.id} is {instance.label}, {how}", facts


def _plain(cell: str) -> str:
    return "" if cell in MISSING else loosely(cell)
