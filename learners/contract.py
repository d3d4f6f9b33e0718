"""What every learner provides. `kbstore.checks` tests a learner against this contract."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Self, TypeVar

from .arrays import Floats
from .cases import Cases
from .dataset import Dataset
from .derived import derived
from .errors import KBError, UsageError
from .features import Features
from .parameters import settle
from .schema import FORMS
from .stored import Stored
from .table import Case

P = TypeVar("P")


@dataclass(frozen=True)
class NoParams:
    """For a learner that has no parameters."""


@dataclass(frozen=True)
class Explanation:
    """Why a model answered as it did: a sentence and lines for a person, and the same `facts` as JSON values."""

    summary: str
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {line}" for line in self.lines)])

    def as_dict(self) -> dict[str, Any]:
        return {"summary": self.summary, "lines": self.lines, **self.facts}


class Learner(Stored, Generic[P]):
    """A learning method, and what it has learned. The first line of a subclass's docstring is its help.

    After `fit`, a learner is immutable and is called from several threads at once.
    """

    name: ClassVar[str]
    Params: ClassVar[type] = NoParams
    votes: ClassVar[bool] = True
    """Scores are votes or counts, and confidences are their shares. Otherwise a fitted softmax gives them."""
    lazy: ClassVar[bool] = False
    """The vocabulary is derived from the instances when the model loads, so a version stores only what changed."""
    reads_forms: ClassVar[bool] = True
    """Text arrives as tokens, the deep forms. Otherwise the learner reads `Cases.texts` itself."""
    part_kind: ClassVar[str | None] = None
    """What `parts` yields: prototypes, nodes or rules."""

    _v_data: Dataset

    def __init__(self, given: Mapping[str, object] | None = None) -> None:
        self.settings = settle(self.Params, given or {}, self.name)

    @classmethod
    def fitted(cls, data: Dataset, given: Mapping[str, object] | None = None, previous: Self | None = None) -> Self:
        learner = cls(given)
        learner._v_data = data
        learner.fit(previous)
        return learner

    @derived
    def params(self) -> P:
        params: P = self.Params(**self.settings)
        return params

    @property
    def data(self) -> Dataset:
        """The training instances. A loaded model decodes them only if they are used."""
        return self._v_data

    @derived
    def features(self) -> Features:
        return self.data.features

    def fit(self, previous: Self | None) -> None:
        """Learn from `self.data` into attributes. `previous` was fitted on nearly the same data; leave it unchanged."""

    def scores(self, cases: Cases) -> Floats:
        """Cases by `features.classes`; higher is better, and votes are not negative. A row of NaN abstains."""
        raise KBError(f"{self.name} does not define scores.")

    def explain(self, case: Cases, winner: int) -> Explanation:
        """Why the class `winner` scored best for one case."""
        return Explanation(f"{self.features.classes[winner]} has the best score.")

    def describe(self, depth: int | None) -> Iterable[str]:
        """What was learned, as lines for `kb show`. `depth` limits how much; None shows all."""
        return ()

    def draw(self, style: str, depth: int | None) -> Iterable[str]:
        """What was learned, as the lines of a `dot` or `mermaid` graph."""
        raise UsageError(f"{self.name} has nothing to draw. Trees and rules can be drawn.")

    def parts(self, kind: str) -> Iterable["Part"]:
        """The prototypes, nodes or rules, each owned by this learner; none of a kind that it does not have."""
        return ()

    def size(self) -> int:
        """How many parts, or else instances, a person would have to read."""
        return sum(1 for _ in self.parts(self.part_kind)) if self.part_kind else len(self.data)

    def encode(self, case: "Case | Part") -> Cases:
        """One case, or a stored instance, in this model's vocabulary."""
        schema = self.data.schema
        cells: Any = getattr(case, "cells", None) if isinstance(case, Part) else case
        record = schema.record(cells)
        for name in schema.analysed:
            stored = isinstance(cells, dict) and name + FORMS in cells
            record[name + FORMS] = cells[name + FORMS] if stored else schema.forms([record[name]], None)[0]
        return Cases.encode_one(self.features, record)


class Part(Stored):
    """An instance, prototype, node or rule. Its methods run the kernels of the learner that it was fetched from."""

    label: str

    @property
    def owner(self) -> Any:
        if "_v_owner" not in self.__dict__:
            raise KBError(f"This {type(self).__name__} belongs to no loaded model. Fetch it with model.query().")
        return self._v_owner

    def owned_by(self, owner: Learner[Any]) -> Self:
        """A view of this part for one learner. Versions share parts, so the part itself cannot name its owner."""
        view: Self = type(self).__new__(type(self))
        view.__dict__.update(self.__dict__, _v_owner=owner)
        return view

    @property
    def support(self) -> float:
        """How many training instances stand behind it."""
        return 1

    def mentions(self) -> Iterable[tuple[str, str]]:
        """The (column, value) pairs that it tests or holds, for `kb query --feature`."""
        return ()

    def signature(self) -> object:
        """What `kb diff` compares: equal for two parts that decide alike, even if their support differs."""
        return str(self)

    def as_dict(self) -> dict[str, Any]:
        """Its row in `kb query`, as JSON values."""
        return {"label": self.label, "support": self.support}
