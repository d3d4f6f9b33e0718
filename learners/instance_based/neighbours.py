"""What the instance-based learners share: their cost, and citing a stored instance beside the case."""

from typing import Any

from ..conditions import listed
from ..contract import Cost, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..instances import Instance
from ..statistics import row_width
from ..tables.values import MISSING, loosely


def search_cost(data: Dataset) -> Cost:
    """Return the cost of indexing the instances, and of a search. Numeric columns defeat most of its pruning."""
    seconds_per_instance = 3e-9 + 7e-9 * len(data.features.numeric)
    return Cost(training=1e-7 * len(data) * row_width(data), answering=seconds_per_instance * len(data))


class Neighbour:
    """The instance in one row of a learner's training data, compared with one case."""

    def __init__(self, learner: Learner[Any], row: int, case: Cases) -> None:
        self.instance, asked = Instance.at(learner, row), case.record(0)
        values = self.instance.values
        self.differences = {
            name: case.features.spell_cell(name, cell)
            for name, cell in values.items()
            if _comparable(cell) != _comparable(asked[name])
        }

    def line(self, *, quoting: bool) -> str:
        """Return its id and class, and the columns in which it differs. With `quoting`, its values there too."""
        instance = self.instance
        cited = f"#{instance.id} is {instance.label}"
        if len(instance.values) == 1:
            return str(instance) if quoting else cited
        if not self.differences:
            return f"{cited}, the same in every column"
        named = [f"{name} ({cell or '?'})" if quoting else name for name, cell in self.differences.items()]
        return f"{cited}, the same but for {listed(named)}"

    def facts(self, *, quoting: bool) -> dict[str, Any]:
        """Return what `line` says, as JSON values."""
        instance = self.instance
        cited = (
            instance.as_dict() if quoting else {"id": instance.id, "label": instance.label, "taught": instance.taught}
        )
        return cited | {"differs": list(self.differences)}


def _comparable(cell: str) -> str:
    return "" if cell in MISSING else loosely(cell)
