"""What `auto` tried, and why it chose as it did."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..support.json_values import KeyedResult
from ..support.stored import Stored, expect
from ..tables.values import spell
from .estimate import Estimate


def learner_spec(learner: str, params: Mapping[str, object]) -> str:
    """Write a learner with its parameters, as `compare` takes it.

    >>> learner_spec("ib1", {"k": 5, "metric": "mvdm"})
    'ib1:k=5,metric=mvdm'
    """
    settings = ",".join(f"{key}={spell(value)}" for key, value in params.items())
    return f"{learner}:{settings}" if settings else learner


class CandidateResult(NamedTuple):
    """How one candidate did in the last round that it reached."""

    learner: str
    params: dict[str, Any]
    ordered: bool
    """Whether it read the undecided columns as numeric."""
    accuracy: float
    rows: int
    """How many held-out rows it was tested on."""
    trained_on: int
    round: int
    chosen: bool
    log_loss: float | None = None
    """None where the learners were compared by accuracy alone."""


class ReadableAlternative(NamedTuple):
    """The best model that a person can read in full, and what it gives up against the one that was chosen."""

    learner: str
    params: dict[str, Any]
    accuracy: float
    """How much lower its accuracy was, on the same held-out rows."""
    log_loss: float
    """How much higher its log loss was."""


@dataclass(frozen=True, eq=False)
class SelectionReport(KeyedResult):
    """A `Selection` as `train` and `show` return it."""

    reason: str
    instances: int
    estimate: Estimate | None
    leaderboard: list[CandidateResult]
    undecided: list[str]
    skipped: dict[str, str]
    readable: ReadableAlternative | None


class Selection(Stored):
    """The reason for a choice made on `instances` rows, and the learners that were `skipped`, each with its reason."""

    def __init__(
        self,
        reason: str,
        instances: int,
        leaderboard: Iterable[CandidateResult] = (),
        undecided: Iterable[str] = (),
        skipped: Mapping[str, str] | None = None,
        readable: ReadableAlternative | None = None,
    ) -> None:
        self.reason, self.instances, self.skipped = reason, instances, dict(skipped or {})
        self.undecided = sorted(undecided)
        """The columns of few whole numbers that were tried both as numeric and as nominal."""
        # The leaderboard and the readable alternative are stored as plain tuples, under these names.
        self.standings = tuple(map(tuple, leaderboard))
        self.sacrifice = readable and tuple(readable)

    def validate(self) -> None:
        expect(isinstance(self.reason, str) and isinstance(self.skipped, dict), "a reason, and the skipped learners")
        expect(
            all(len(each) == len(CandidateResult._fields) for each in self.standings), "whole rows of the leaderboard"
        )
        expect(
            self.sacrifice is None or len(self.sacrifice) == len(ReadableAlternative._fields), "a readable alternative"
        )

    @property
    def leaderboard(self) -> list[CandidateResult]:
        """The candidates, ordered by the last round that they reached, and then best first."""
        return list(map(CandidateResult._make, self.standings))

    @property
    def readable(self) -> ReadableAlternative | None:
        return ReadableAlternative._make(self.sacrifice) if self.sacrifice else None

    def report(self, estimate: Estimate | None) -> SelectionReport:
        """Return the selection as the API gives it, with the `estimate` of the chosen model."""
        return SelectionReport(
            reason=self.reason,
            instances=self.instances,
            estimate=estimate,
            leaderboard=self.leaderboard,
            undecided=list(self.undecided),
            skipped=dict(self.skipped),
            readable=self.readable,
        )
