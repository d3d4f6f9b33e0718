"""What every learner provides. `kbstore.checks` tests a learner against this contract."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np

from .columns.schema import FORMS, Schema
from .encoding.cases import Cases, encode_case
from .encoding.dataset import Dataset
from .encoding.features import UNSEEN, Features
from .encoding.folds import Fold
from .explanation import Explanation
from .parameters import checked_settings
from .support.arrays import Flags, Floats, Ints
from .support.derived import derived
from .support.errors import KBError, UsageError
from .support.options import option
from .support.stored import Stored, expect
from .tables.table import Case
from .tables.values import MISSING

if TYPE_CHECKING:
    from .expression import Expression

__all__ = ["Candidate", "Cost", "Explanation", "Learner", "NoParams", "Part", "Stored", "derived"]

P = TypeVar("P")
T = TypeVar("T")


@dataclass(frozen=True)
class NoParams:
    """For a learner that has no parameters."""


class Candidate(NamedTuple):
    """One setting of a learner that `auto` may try."""

    params: Mapping[str, object]
    complexity: int = 50
    """How hard its models are to read: a pruned tree is 10, rules 30, prototypes 40, neighbours 50, analogy 90.

    Of candidates that tie, `auto` takes the least complex.
    """


class Cost(NamedTuple):
    """A learner's estimated seconds on some data. They are computed from its size, so every machine agrees."""

    training: float = 0.0
    answering: float = 0.0
    """For each case."""


class Learner(Stored, Generic[P]):
    """A learning method, and what it has learned. The first line of a subclass's docstring is its help.

    After `fit`, a learner is immutable, and may be called from several threads at once.
    """

    name: ClassVar[str]
    Params: ClassVar[type] = NoParams
    votes: ClassVar[bool] = True
    """Scores are votes or counts, and confidences are their shares. Otherwise a fitted softmax gives them."""
    lazy: ClassVar[bool] = False
    """The vocabulary is derived from the instances when the model loads, so a version stores only what changed."""
    reads_forms: ClassVar[bool] = True
    """Text arrives as tokens, which are lemmas. Otherwise the learner reads `Cases.texts` itself."""
    part_kind: ClassVar[str | None] = None
    """The plural noun for the parts that its size is counted in, such as prototypes, nodes or rules."""
    other_part_kinds: ClassVar[tuple[str, ...]] = ()
    """Any further kinds that `parts` yields."""
    suits_numbers: ClassVar[bool] = True
    """It separates clusters of points about as well as scikit-learn's estimator checks expect."""
    default_for_text: ClassVar[bool] = False
    """`auto` takes it for text without comparing learners."""
    honours_monotone: ClassVar[bool] = False
    """Its scores rise or fall with the columns in `data.schema.monotone`."""
    honours_bins: ClassVar[bool] = False
    """It cuts the columns in `data.schema.bins` there, and nowhere else."""
    honours_weight: ClassVar[bool] = False
    """Each row counts as much as `data.weights` says."""

    scores_each_label: ClassVar[bool] = False
    """Each class is learned against all other rows, from `data.members`, so a row may have several labels."""
    gives_log_odds: ClassVar[bool] = False
    """With several labels a row, its scores are log odds and not margins."""

    _v_data: Dataset

    def __init__(self, given: Mapping[str, object] | None = None) -> None:
        self.settings = checked_settings(self.Params, given or {}, self.name)

    @classmethod
    def fitted(
        cls,
        data: Dataset,
        given: Mapping[str, object] | None = None,
        previous: Self | None = None,
        *,
        earlier: "Learner[Any] | None" = None,
        unlabelled: Cases | None = None,
    ) -> Self:
        """Return a learner that is trained on `data` with the parameters `given`.

        `previous` goes to `fit`, `earlier` to `reuse` if it is of this class, and `unlabelled` to `fit_unlabelled`.
        Raises `UsageError` for a parameter that is unknown or out of range.
        """
        learner = cls(given)
        learner._v_data = data
        if isinstance(earlier, cls):
            learner.reuse(earlier)
        learner.fit(previous)
        if unlabelled is not None:
            learner.fit_unlabelled(unlabelled)
        return learner

    @classmethod
    def part_kinds(cls) -> tuple[str, ...]:
        """Return every kind of part that `query` and `diff` can ask `parts` for."""
        return (cls.part_kind, *cls.other_part_kinds) if cls.part_kind else cls.other_part_kinds

    @classmethod
    def unmet_options(cls, schema: Schema) -> list[str]:
        """Return the training options that a schema has, and that this learner cannot keep to."""
        unmet = {
            "monotone": schema.monotone and not cls.honours_monotone,
            "bins": schema.bins and not cls.honours_bins,
            "weight": schema.weight and not cls.honours_weight,
        }
        return [name for name, is_unmet in unmet.items() if is_unmet]

    @classmethod
    def candidates(cls, data: Dataset) -> Iterable[Candidate]:
        """Return the settings that `auto` should compare on `data`. With none, `auto` never takes this learner."""
        return ()

    @classmethod
    def small_data_candidates(cls) -> Iterable[Candidate]:
        """Return the settings for a table too small to compare on. `auto` takes the simplest that reproduces it."""
        return ()

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        """Return the work of training on `data`, and of an answer. `auto` and `compare` leave out what is too slow."""
        return Cost()

    def validate(self) -> None:
        """Raise `ValueError` unless the stored parameters are valid. A subclass checks its own attributes too."""
        try:
            checked = checked_settings(self.Params, self.settings, self.name)
        except UsageError as error:
            raise ValueError(str(error)) from error
        expect(all(checked[name] == value for name, value in self.settings.items()), "parameters of their own types")

    def attach(self, data: Callable[[], Dataset]) -> Self:
        """Give a learner that was read from a store its instances, which are stored apart from it. Returns itself."""
        if "_v_data" not in self.__dict__:
            self._v_data = data()
        return self

    @derived
    def params(self) -> P:
        """The checked parameters."""
        params: P = self.Params(**self.settings)
        return params

    @property
    def data(self) -> Dataset:
        """The training instances. A loaded model decodes them only if they are used."""
        return self._v_data

    @derived
    def features(self) -> Features:
        """The vocabulary in which cases are encoded."""
        return self.data.features

    @property
    def temperature(self) -> float | None:
        """The temperature at which its scores are calibrated already, if they are. kb then fits none."""
        return None

    def fit(self, previous: Self | None) -> None:
        """Learn from `self.data` into attributes. `previous` was fitted on nearly the same data; leave it unchanged."""

    def reuse(self, earlier: Self) -> None:
        """Before `fit`, take cached work, such as embeddings, from the last version. It must not change the result."""

    def fit_unlabelled(self, cases: Cases) -> None:
        """After `fit`, learn more from cases that have no label. They must not be stored.

        Raises `UsageError` if the learner cannot.
        """
        raise UsageError(f"{self.name} cannot learn from unlabelled rows. Leave out {option('unlabelled')}.")

    @property
    def has_unlabelled_gain(self) -> bool:
        """Whether it holds what `fit_unlabelled` learned. Only a `fit` with it as `previous` can keep that."""
        return False

    def advice(self) -> Iterable[str]:
        """Return what `train` should tell its user about getting a better model."""
        return ()

    def scores(self, cases: Cases) -> Floats:
        """Return a matrix with a row for each case and a column for each of `features.classes`.

        Higher is better. Votes must not be negative, and a row of NaN abstains.
        """
        raise KBError(f"{self.name} does not define scores.")

    def scores_without(self, rows: Ints) -> Floats | None:
        """Return the scores of some training `rows`, given in ascending order, as if it had not been trained on them.

        Define it if that costs less than training again. With None, kb trains again without those rows.
        """
        return None

    def out_of_fold(self) -> Floats | None:
        """Return every training row's scores from a model that was fitted without its fold of `data.folds()`.

        Define it if the learner fits such models anyway. The estimate and the calibration then need no more training.
        """
        return None

    @classmethod
    def scores_of_fold(cls, data: Dataset, given: Mapping[str, object], fold: Fold) -> Floats | None:
        """Return the scores of `fold.test` by a model of `fold.train`, which together are all of `data`.

        Define it if that costs less than `fitted`. `auto` then uses it to shortlist its candidates.
        """
        return None

    def unknown_texts(self, cases: Cases) -> Flags:
        """Return, for each case and each of `features.texts`, whether the cell has text but no known word."""
        features = self.features
        unknown = np.zeros((len(cases), len(features.texts)), np.bool_)
        if not self.reads_forms:
            return unknown
        set_starts = features.starts[len(features.nominal) + len(features.numeric) :] - features.first_token
        set_of_token = np.searchsorted(set_starts, cases.tokens.indices, side="right") - 1
        rows = cases.tokens.owners()
        for column, (name, texts) in enumerate(zip(features.texts, cases.texts, strict=True)):
            unknown[:, column] = [text not in MISSING for text in texts]
            unknown[rows[set_of_token == features.sets.index(name + FORMS)], column] = False
        return unknown

    def distance(self, this: Cases, that: Cases) -> float:
        """Return the distance between two single cases.

        By default it counts the values and tokens that differ, and adds the differences of numbers, scaled by range.
        """
        differing = (this.codes != that.codes) | (this.codes == UNSEEN)
        ranges = np.array([span or np.inf for span in self.features.ranges])
        one_missing = np.isnan(this.numbers) != np.isnan(that.numbers)
        numeric = np.nansum(np.abs(this.numbers - that.numbers) / ranges) + one_missing.sum()
        return float(differing.sum() + numeric + len(np.setxor1d(this.tokens.indices, that.tokens.indices)))

    def explain(self, case: Cases, winner: int) -> Explanation:
        """Return why one case scores as it does for the class numbered `winner`.

        That is usually the best class, but `why` may ask for any. `learners.phrasing` helps to write the lines.
        """
        classes, scores = self.features.classes, self.scores(case)[0].astype(np.float32)
        leader = int(scores.argmax())
        if leader == winner:
            return Explanation(f"{classes[winner]} has the best score.")
        own, highest = scores[winner], scores[leader]
        return Explanation(f"{classes[winner]} scores {own:.3g}, and {classes[leader]} scores {highest:.3g}.")

    def reasons(self, cases: Cases, classes: Ints, count: int) -> list[list[str]]:
        """Return, for each case, up to `count` parts of its score that count most towards its class in `classes`.

        They are the `reasons` of its explanation. Raises `UsageError` if that has none, since the score is no sum.
        """
        found = []
        for row, number in enumerate(classes.tolist()):
            reasons = self.explain(cases.take(np.array([row])), number).reasons
            if reasons is None:
                raise UsageError(
                    f"A score of {self.name} is not a sum of terms, so it has no {option('reasons')} to rank. "
                    "Ask for the explanation, or train scorecard, boosted-trees or svm-pro."
                )
            found.append(reasons[:count])
        return found

    def scaled_points(self, cases: Cases) -> Ints | None:
        """Return each case's total on a scorecard whose points are scaled as lenders write them; otherwise None."""
        return None

    def column_importances(self) -> Mapping[str, float] | None:
        """Return how much each column matters, in any unit that is not negative. A column left out counts as 0.

        Define it if the model has a measure of its own. With None, kb uses its generic measure.
        """
        return None

    def score_expressions(self) -> "Sequence[Expression]":
        """Return, for each class, an expression that equals its column of `scores`, for the SQL export.

        Raises `InexpressibleError` where there is none.
        """
        from .expression import InexpressibleError

        raise InexpressibleError(f"A model of {self.name} cannot be written as SQL. A scorecard, trees and rules can.")

    def label_expression(self) -> "Expression":
        """Return an expression for the label with the best score. Define it where that is shorter than all scores.

        Raises `InexpressibleError` where there is none.
        """
        from .expression import best, single_precision

        return best([single_precision(score) for score in self.score_expressions()], self.features.classes)

    def describe(self, depth: int | None) -> Iterable[str]:
        """Return what was learned, as lines for `kb show`. `depth` limits how much; None shows all."""
        return ()

    def draw(self, style: str, depth: int | None) -> Iterable[str]:
        """Return the lines of a graph in the `style` `dot` or `mermaid`. Raises `UsageError` if there is none."""
        raise UsageError(f"{self.name} has nothing to draw. Trees and rules can be drawn.")

    def parts(self, kind: str) -> Iterable["Part"]:
        """Return the parts of one of `part_kinds()`, each `owned_by` this learner."""
        return ()

    def size(self) -> int:
        """Return the size of the model: its number of parts, or of instances if it has no parts."""
        return sum(1 for _ in self.parts(self.part_kind)) if self.part_kind else len(self.data)

    def encode(self, case: "Case | Part") -> Cases:
        """Return one case, or a stored instance, in this model's vocabulary. Raises `InputError` if it cannot be."""
        return encode_case(self.data.schema, self.features, case.as_case() if isinstance(case, Part) else case)


class Part(Stored):
    """An instance, prototype, node or rule. Its methods run the kernels of the learner that it was fetched from."""

    label: str
    _v_owner: Learner[Any]

    @property
    def owner(self) -> Learner[Any]:
        """The learner that it was fetched from. Raises `KBError` for a part that was not fetched from a model."""
        if "_v_owner" not in self.__dict__:
            raise KBError(f"This {type(self).__name__} belongs to no loaded model. Fetch it with model.query().")
        return self._v_owner

    def owner_as(self, kind: Callable[..., T]) -> T:
        """Return `owner`, typed as the class or protocol `kind` that the part's own learner is known to be."""
        return cast(T, self.owner)

    def owned_by(self, owner: Learner[Any]) -> Self:
        """Return a view of this part for one learner. Versions share parts, so a part cannot name its own owner."""
        view: Self = type(self).__new__(type(self))
        view.__dict__.update(self.__dict__, _v_owner=owner)
        view.__dict__.setdefault("_v_original", self)
        return view

    def identity(self) -> object:
        """Return a hashable key that is unique among its model's parts. Two views with the same key are equal.

        Define it for a part that is made anew each time it is fetched, rather than by `owned_by`.
        """
        return id(self.__dict__.get("_v_original", self))

    def __eq__(self, other: object) -> bool:
        owner = self.__dict__.get("_v_owner")
        if owner is None or not isinstance(other, Part) or type(other) is not type(self):
            return self is other
        return owner is other.__dict__.get("_v_owner") and self.identity() == other.identity()

    def __hash__(self) -> int:
        return hash(self.identity() if "_v_owner" in self.__dict__ else id(self))

    @property
    def support(self) -> float:
        """How many training instances it covers."""
        return 1

    def as_case(self) -> Case:
        """Return its cells, if it is an instance. Raises `UsageError` for any other part."""
        raise UsageError(f"A {type(self).__name__} is not a case. Give a text, a dict of columns or an instance.")

    def in_context(self) -> str:
        """Return its line in `kb diff`, which must make sense apart from the model's other parts."""
        return str(self)

    def mentions(self) -> Iterable[tuple[str, str]]:
        """Return the (column, value) pairs that it tests or holds, for `kb query --feature`."""
        return ()

    def signature(self) -> object:
        """Return what `kb diff` compares: equal for two parts that decide alike, even if their support differs."""
        return str(self)

    def as_dict(self) -> dict[str, Any]:
        """Return its row in `kb query`, as JSON values."""
        return {"label": self.label, "support": self.support}
