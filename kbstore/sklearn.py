"""Every learner as a scikit-learn classifier. This needs the `sklearn` extra."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .interface import Lookups
from .learners.answering.answers import Answers
from .learners.answering.classifier import Classifier
from .learners.contract import Explanation
from .learners.encoding.inference import Roles
from .learners.language.analyser import Names
from .learners.support.arrays import Floats, Ints
from .learners.support.errors import InputError, listing, require
from .learners.tables.column import Cells
from .learners.tables.table import BARE, Table
from .learners.tables.values import spell, spell_all
from .learners.training import teaching, training
from .readers import read
from .results import Change
from .store import Store
from .versions.refs import check_name

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets, unique_labels  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data  # noqa: E402

Columns = str | int | Iterable[str | int] | None
POOR_ON_NUMBERS = ("bin-pro",)
"""Made for words, these fall short of the accuracy that scikit-learn expects on clusters of points."""


class KBClassifier(ClassifierMixin, BaseEstimator):
    """A kb learner, `auto` by default, with its `params`.

    `X` is a pandas, polars or Arrow table, a list of dicts, a list of texts, or a 2-D array. It needs no encoding and
    may have missing values. An array's columns are named `x0`, `x1` and so on, and in an array of numbers they are
    numeric. `text`, `nominal`, `numeric` and `ignore` take column names or positions.

    >>> KBClassifier("ib1").fit([[0.1], [0.9]], ["low", "high"]).predict([[0.2]]).tolist()
    ['low']
    """

    classifier_: Classifier
    classes_: NDArray[Any]

    def __init__(
        self,
        learner: str = "auto",
        params: Mapping[str, object] | None = None,
        *,
        text: Columns = None,
        nominal: Columns = None,
        numeric: Columns = None,
        ignore: Columns = None,
    ) -> None:
        self.learner, self.params = learner, params
        self.text, self.nominal, self.numeric, self.ignore = text, nominal, numeric, ignore

    @classmethod
    def load(cls, store: Store, ref: str) -> Self:
        """A fitted estimator from a version in a store. Its classes are the stored labels, which are strings."""
        classifier = store.model(ref, follow=False)._now().classifier
        schema, learner = classifier.schema, classifier.learner
        kinds: dict[str, Any] = {kind: schema.named(kind) or None for kind in ("text", "nominal", "numeric")}
        estimator = cls(learner.name, dict(learner.settings), **kinds)
        estimator.classifier_, estimator.classes_ = classifier, np.array(sorted(learner.features.classes), object)
        estimator.n_features_in_ = len(schema.kinds)
        if list(schema.kinds) != _positional(len(schema.kinds)):
            estimator.feature_names_in_ = np.array(list(schema.kinds), object)
        return estimator

    def save(self, store: Store, name: str, *, message: str = "") -> Change:
        """Commit the fitted model, as it is, as the next version of `name`."""
        check_is_fitted(self)
        return store._change(
            check_name(name), "train", message, lambda _: training.Outcome(self.classifier_), "nothing"
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Train anew."""
        recipe = training.Recipe(self.learner, self.params or {})
        recipe.check()
        table = self._table(X, reset=True)
        names = list(table.columns)
        label = y.name if isinstance(getattr(y, "name", None), str) and y.name else "class"
        while label in names:
            label += "_"
        roles = Roles.of(label, *(_named(each, names) for each in (self.text, self.nominal, self.numeric, self.ignore)))
        labelled, classes = _labelled(table, label, y)
        self.classifier_ = training.train(labelled, replace(recipe, roles=roles)).classifier
        self.classes_ = classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Teach more examples, as `kb learn` does; the first call trains. New classes are welcome at any time."""
        if hasattr(self, "classifier_"):
            table, taught = _labelled(self._table(X), self.classifier_.schema.label, y)
            known = unique_labels(self.classes_, taught)
            self.classifier_, self.classes_ = (
                teaching.learn(self.classifier_, table, None, self._names()).classifier,
                known,
            )
        else:
            self.fit(X, y)
        if classes is not None:
            self.classes_ = unique_labels(self.classes_, classes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The best class of each row, also where `kb classify` would abstain."""
        answers = self._answers(X)
        return self.classes_[self._positions(answers)[answers.best]]

    def predict_proba(self, X: Any) -> Floats:
        """The confidences, rows by `classes_`."""
        answers = self._answers(X)
        confidences = np.zeros((len(answers), len(self.classes_)))
        confidences[:, self._positions(answers)] = answers.confidences
        return confidences

    def explain(self, X: Any) -> list[Explanation]:
        """The reason for the answer to each row."""
        return [answer.explain() for answer in self._answers(X)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classifier_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.poor_score = self.learner in POOR_ON_NUMBERS
        return tags

    def _answers(self, X: Any) -> Answers:
        check_is_fitted(self)
        return self.classifier_.answer(self.classifier_.encode(self._table(X), self._names()))

    def _names(self) -> Names | None:
        return Lookups(None).names(self.classifier_.schema.interface)

    def _positions(self, answers: Answers) -> Ints:
        """Where each of the model's classes is in `classes_`."""
        index = {spell(label): position for position, label in enumerate(self.classes_)}
        return np.array([index[label] for label in answers.classes])

    def _table(self, X: Any, *, reset: bool = False) -> Table:
        """Named columns match by name, as everywhere in kb. Those of an array match by position."""
        if not _names_its_columns(X):
            array = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            validate_data(self, array, reset=reset, skip_check_array=True)
            names = list(getattr(self, "feature_names_in_", _positional(array.shape[1])))
            columns = dict(zip(names, map(_cells, array.T), strict=True))
            return Table(
                columns, len(array), "X", kinds=dict.fromkeys(names, "numeric") if array.dtype.kind in "iuf" else {}
            )
        table = read(X, Roles() if reset else self.classifier_.schema) if hasattr(X, "columns") else Table.of(X, "X")
        if reset:
            if BARE in table.columns:
                table = replace(table, columns={"text": table.columns[BARE]})
            self.n_features_in_, self.feature_names_in_ = len(table.columns), np.array(list(table.columns), object)
        return table


def _names_its_columns(X: Any) -> bool:
    """Whether it is a table with named columns, or a sequence of dicts or texts."""
    if hasattr(X, "columns"):
        return all(isinstance(name, str) for name in getattr(X, "column_names", X.columns))
    flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return flat and isinstance(next(iter(X), None), str | Mapping)


def _positional(count: int) -> list[str]:
    return [f"x{column}" for column in range(count)]


def _named(columns: Columns, names: list[str]) -> list[str]:
    chosen = [] if columns is None else [columns] if isinstance(columns, str | int) else columns
    return spell_all(names[c] if not isinstance(c, str) and -len(names) <= c < len(names) else str(c) for c in chosen)


def _cells(column: NDArray[Any]) -> Cells:
    if column.dtype == object:  # scikit-learn's contract is that an estimator which takes strings takes any object.
        return Cells.of(spell(str(cell) if isinstance(cell, dict) else cell) for cell in column)
    values, codes = np.unique(column, return_inverse=True)
    return Cells(codes, [spell(value) for value in values.tolist()])


def _labelled(table: Table, label: str, y: Any) -> tuple[Table, NDArray[Any]]:
    """The table with `y` as its label column, and the classes in `y`."""
    if y is None:
        raise InputError("KBClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
    check_classification_targets(y)
    if len(y) != table.rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {table.rows:,} and {len(y):,}.")
    classes, codes = np.unique(y, return_inverse=True)
    spelled = [spell(each) for each in classes]
    if alike := [each for each, text in zip(classes.tolist(), spelled, strict=True) if spelled.count(text) > 1]:
        raise InputError(f"The labels {listing(alike)} differ only in white space. Make them the same, or distinct.")
    return table.having({**table.columns, label: Cells(codes, spelled)}), classes
