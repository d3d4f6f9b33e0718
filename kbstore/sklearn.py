"""Every learner as a scikit-learn classifier. This needs the `sklearn` extra."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from types import MethodType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import importing
from .arguments import training_options
from .ask import Lookups
from .learners.answering.answers import Answers
from .learners.answering.classifier import Classifier
from .learners.answering.importance import column_importance
from .learners.columns.names import spellings
from .learners.columns.roles import ORDER_OPTIONS, Roles
from .learners.contract import Explanation
from .learners.corrections import teaching
from .learners.corrections.log import Authorship
from .learners.language.analyser import Names
from .learners.multilabel.answers import LabelSetAnswers
from .learners.multilabel.heads import HEADS
from .learners.support.arrays import Floats, Ints
from .learners.support.errors import InputError, NotFoundError, UsageError, listing, log_warnings, require, suggest
from .learners.support.options import option
from .learners.tables.table import BARE, Table
from .learners.tables.values import spell
from .learners.training import training
from .learners.training.label_column import LISTS, WHOLE_CELLS
from .learners.training.options import LearnerOptions, ModelOptions, declared
from .learners.training.positive_class import positive_class_of
from .learners.training.recipe import Recipe
from .learners.training.recipe_columns import check_named_columns
from .learners.training.registry import LEARNERS
from .learners.training.trained import Trained
from .readers import read
from .results import Change
from .store import Store
from .versions.history import Act, now
from .versions.refs import Ref, check_name

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import unique_labels  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402

from . import sklearn_data as data  # noqa: E402

_OPTIONS = {
    name: each for name, each in declared(ModelOptions).items() if name not in [*declared(LearnerOptions), "label"]
}
"""The estimator's keyword-only arguments. It has no `label`, since the labels are `y`."""


def _cannot_weigh(learner: object) -> bool:
    kind = LEARNERS.get(str(learner).lower())
    return kind is not None and not kind.honours_weight


class _HidingSampleWeight:
    """Leaves `sample_weight` out of the signature of `fit` where the estimator's learner cannot weigh rows.

    Ensembles such as `BaggingClassifier` read that signature, and resample the rows where it lacks the parameter.
    """

    def __init__(self, fit: Callable[..., Any]) -> None:
        @wraps(fit)
        def unweighted(*arguments: Any, **keywords: Any) -> Any:
            return fit(*arguments, **keywords)

        parameters = [each for each in inspect.signature(fit).parameters.values() if each.name != data.SAMPLE_WEIGHT]
        vars(unweighted)["__signature__"] = inspect.Signature(parameters)
        self.weighted, self.unweighted = fit, unweighted

    def __get__(self, estimator: "KBClassifier | None", owner: type | None = None) -> Callable[..., Any]:
        if estimator is None:
            return self.weighted
        return MethodType(self.unweighted if _cannot_weigh(estimator.learner) else self.weighted, estimator)


class KBClassifier(ClassifierMixin, BaseEstimator):
    """A kb learner, `auto` by default, with its `params`.

    `X` is a pandas, polars or Arrow table, a list of dicts, a list of texts, or a 2-D array. It needs no encoding and
    may have missing values. An array's columns are named `x0`, `x1` and so on, and in an array of numbers they are
    numeric. The other arguments are the options of `Store.train`, such as `nominal`, `group` and `monotone`. Those
    that name columns also take positions, and those that take several columns take a mask.

    >>> KBClassifier("ib1").fit([[0.1], [0.9]], ["low", "high"]).predict([[0.2]]).tolist()
    ['low']
    """

    trained_: Trained
    classes_: NDArray[Any]
    _y_is_matrix = False

    def __init__(self, learner: str = "auto", params: Mapping[str, object] | None = None, **options: Any) -> None:
        if unknown := sorted(options.keys() - _OPTIONS.keys()):
            raise TypeError(f"KBClassifier has no option {unknown[0]!r}.{suggest(unknown[0], _OPTIONS)}")
        self.learner, self.params = learner, params
        for name in _OPTIONS:
            setattr(self, name, options.get(name))

    # scikit-learn reads an estimator's parameters from the signature of its constructor.
    vars(__init__)["__signature__"] = inspect.Signature(
        [
            *list(inspect.signature(__init__).parameters.values())[:-1],
            *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _OPTIONS),
        ]
    )

    @property
    def classifier_(self) -> Classifier:
        return self.trained_.classifier

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the importance that `kb show` lists, in the order of `X`. They sum to 1, or are 0.

        Raises `AttributeError` where there are too many columns to measure it.
        """
        check_is_fitted(self)
        importance = column_importance(self.classifier_)
        if not importance:
            raise AttributeError(f"With so many columns, {self.classifier_.learner.name} has no feature_importances_.")
        names = getattr(self, "feature_names_in_", data.positional_names(self.n_features_in_))
        return np.array([importance.get(name, 0.0) for name in names])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments; with `deep`, each given learner parameter too, as `params__NAME`."""
        nested = (
            {f"params__{name}": value for name, value in self.params.items()}
            if deep and isinstance(self.params, Mapping)
            else {}
        )
        return {**super().get_params(deep), **nested}

    def set_params(self, **changed: Any) -> Self:
        """Set the constructor's arguments. `params__k=5` sets one parameter of the learner."""
        nested = {
            name.removeprefix("params__"): changed.pop(name) for name in list(changed) if name.startswith("params__")
        }
        super().set_params(**changed)
        if nested:
            self.params = {**(self.params or {}), **nested}
        return self

    @classmethod
    def load(cls, store: Store, ref: str) -> Self:
        """Return a fitted estimator from a version in a store. Its classes are the stored labels, which are strings."""
        trained = store._db.load(Ref.parse(ref)).trained
        schema, learner = trained.classifier.schema, trained.classifier.learner
        options: dict[str, Any] = {kind: schema.named(kind) or None for kind in ("text", "nominal", "numeric")}
        options["date"] = {name: schema.columns[name].date_order for name in schema.named("date")} or None
        options["monotone"] = schema.monotone or None
        options["bins"] = {name: schema.columns[name].options["bins"] for name in schema.bins} or None
        options["clean"] = list(trained.recipe.clean) or None
        estimator = cls(learner.name, dict(learner.settings), **options)
        estimator.trained_, estimator.classes_ = trained, np.array(sorted(trained.classifier.classes), object)
        estimator.n_features_in_ = len(schema.kinds)
        if list(schema.kinds) != data.positional_names(len(schema.kinds)):
            estimator.feature_names_in_ = np.array(list(schema.kinds), object)
        return estimator

    def save(self, store: Store, name: str, *, message: str = "") -> Change:
        """Commit the fitted model as the next version of `name`, with the current version's corrections applied.

        If the recipe of `name` has `monotone` or `bins` that the estimator lacks, the version is fitted again with
        them, and a warning says so. Raises `UsageError` if the learner cannot keep to them.
        """
        check_is_fitted(self)
        trained, warnings = self.trained_, []
        if lacking := self._lacking_constraints(store, check_name(name)):
            positive = positive_class_of(store._db.load(Ref(name)).classifier) if "monotone" in lacking else None
            trained = training.with_constraints(trained, lacking, positive, read, self._names())
            options = " and ".join(option(constraint, values) for constraint, values in lacking.items())
            warnings.append(f"It was fitted again, since the recipe of {name} has {options}.")
        change = importing.add(store._db, name, Act.by("train", None, message), trained, keep_corrections=True)
        log_warnings(warnings)
        return replace(change, warnings=[*change.warnings, *warnings])

    @_HidingSampleWeight
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train anew. Raises `UsageError` for a `sample_weight` if the learner cannot weigh rows."""
        table = self._table(X, reset=True)
        names = list(table.columns)
        label = data.unused_name(y.name if isinstance(getattr(y, "name", None), str) and y.name else "class", names)
        arguments = {name: data.with_column_names(_OPTIONS[name], getattr(self, name), names) for name in _OPTIONS}
        arguments |= {"learner": self.learner, "params": self.params, "label": label}
        if sample_weight is not None:
            if _cannot_weigh(self.learner):
                able = listing(name for name, kind in LEARNERS.items() if kind.honours_weight)
                raise UsageError(f"{self.learner} cannot keep to a sample_weight. These learners can: {able}.")
            if arguments["weight"]:
                raise InputError(f"Give sample_weight, or the column weight={arguments['weight']!r}, but not both.")
            arguments["weight"] = data.weight_name(sample_weight, [*names, label])
            table = data.with_weights(table, arguments["weight"], sample_weight)
        options, _ = training_options(arguments, ModelOptions)
        sets = data.label_sets_in(y)
        recipe = Recipe(multi_label=WHOLE_CELLS if sets is None else LISTS).updated(options)
        labelled, classes = data.with_labels(table, label, y, sets)
        check_named_columns(labelled, options, Recipe())
        out_of_scope = options.values.get("out_of_scope")
        context = training.Context(
            force=True,  # scikit-learn has checked that `y` holds classes.
            out_of_scope=None if out_of_scope is None else lambda schema: read(out_of_scope, schema),
            read=read,
            names=lambda roles: Lookups(None).check(recipe.interface, labelled, roles),
        )
        trained = training.train(labelled, recipe, context).trained
        if sets is None and not arguments["multi_label"]:  # `y` had classes, but a later training may well have lists.
            trained = trained.replace(recipe=trained.recipe.replace(multi_label=None))
        self.trained_ = trained
        self.classes_, self._y_is_matrix = classes, sets is not None and sets.is_matrix
        if sets is None and self.classifier_.schema.multi_label:
            self.classes_ = np.array(sorted(self.classifier_.classes), object)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Teach more examples, as `kb learn` does; the first call trains. New classes are welcome at any time."""
        if hasattr(self, "trained_"):
            schema = self.classifier_.schema
            sets = data.label_sets_in(y, self.classes_) if schema.multi_label else None
            table, taught = data.with_labels(self._table(X), schema.label, y, sets)
            if sample_weight is not None:
                if not self.classifier_.schema.weight:
                    raise InputError("The estimator was fitted with no sample_weight, so a later row can have none.")
                table = data.with_weights(table, self.classifier_.schema.weight, sample_weight)
            if schema.multi_label:
                new = schema.class_counts(schema.label_cells(table.columns[schema.label])).keys() - set(
                    map(spell, self.classes_)
                )
                known = np.append(self.classes_, np.array(sorted(new), object)) if new else self.classes_
            else:
                known = unique_labels(self.classes_, taught)
            authorship = Authorship(
                Act.by("learn", None).author, now(), first_number=(self.trained_.corrections.last_number or 0) + 1
            )
            old = self.trained_
            corrected = teaching.learn(old.classifier, old.corrections, table, authorship, names=self._names())
            self.trained_ = old.with_changes(corrected).trained
            self.classes_ = known
        else:
            self.fit(X, y, sample_weight)
        if classes is not None:
            self.classes_ = unique_labels(self.classes_, classes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the best class of each row, also where `kb classify` would abstain.

        With several labels a row, return them as `y` had them: a matrix of zeros and ones, or a list for each row.
        """
        answers = self._answers(X)
        if isinstance(answers, LabelSetAnswers):
            chosen = np.zeros((len(answers), len(self.classes_)), np.bool_)
            chosen[:, self._positions(answers)] = answers.chosen
            return data.in_form_of_y(chosen, self.classes_, is_matrix=self._y_is_matrix)
        return self.classes_[self._positions(answers)[answers.best]]

    def predict_proba(self, X: Any) -> Floats:
        """Return the confidences, rows by `classes_`."""
        answers = self._answers(X)
        confidences = np.zeros((len(answers), len(self.classes_)))
        confidences[:, self._positions(answers)] = answers.confidences
        return confidences

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`. With several labels a row, a row is right if its whole set is."""
        check_is_fitted(self)
        schema = self.classifier_.schema
        if not schema.multi_label:
            return float(super().score(X, y, sample_weight))
        table, _ = data.with_labels(self._table(X), schema.label, y, data.label_sets_in(y, self.classes_))
        truth = schema.label_cells(table.columns[schema.label])
        return float(np.average(self._answers(X).guesses.equal(truth), weights=sample_weight))

    def explain(self, X: Any) -> list[Explanation]:
        """Return the reason for the answer to each row."""
        return [answer.explain() for answer in self._answers(X)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trained_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        kind = LEARNERS.get(self.learner)
        tags.classifier_tags.poor_score = kind is not None and not kind.suits_numbers
        tags.classifier_tags.multi_label = kind is None or kind.scores_each_label or kind.name in HEADS
        return tags

    def _lacking_constraints(self, store: Store, name: str) -> dict[str, dict[str, str]]:
        """Return the `monotone` and `bins` in the recipe of `name`, for those inputs that lack them here."""
        try:
            recipe = store._db.load(Ref(name)).trained.recipe
        except NotFoundError:
            return {}
        columns = self.classifier_.schema.columns
        lacking: dict[str, dict[str, str]] = {}
        for constraint in ORDER_OPTIONS:
            for written, value in recipe.value_of(constraint).items():
                for column in spellings(written, columns):
                    if constraint not in columns[column].options:
                        lacking.setdefault(constraint, {})[column] = value
        return lacking

    def _answers(self, X: Any) -> Answers:
        check_is_fitted(self)
        return self.classifier_.answer(self.classifier_.encode(self._table(X), self._names()))

    def _names(self) -> Names | None:
        return Lookups(None).names(self.classifier_.schema.interface)

    def _positions(self, answers: Answers) -> Ints:
        """Return where each of the model's classes is in `classes_`."""
        index = {spell(label): position for position, label in enumerate(self.classes_)}
        return np.array([index[label] for label in answers.classes])

    def _table(self, X: Any, *, reset: bool = False) -> Table:
        """Named columns match by name, as everywhere in kb. Those of an array match by position."""
        by_position = not reset and not hasattr(self, "feature_names_in_") and hasattr(X, "columns")
        if by_position or not data.names_its_columns(X):
            array = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            validate_data(self, array, reset=reset, skip_check_array=True)
            names = list(getattr(self, "feature_names_in_", data.positional_names(array.shape[1])))
            columns = dict(zip(names, map(data.cells_of, array.T), strict=True))
            return Table(
                columns, len(array), "X", kinds=dict.fromkeys(names, "numeric") if array.dtype.kind in "iuf" else {}
            )
        table = read(X, Roles() if reset else self.classifier_.schema) if hasattr(X, "columns") else Table.of(X, "X")
        if reset:
            if BARE in table.columns:
                table = replace(table, columns={"text": table.columns[BARE]})
            self.n_features_in_, self.feature_names_in_ = len(table.columns), np.array(list(table.columns), object)
            return replace(table, kinds={**table.kinds, **dict.fromkeys(data.categorical_columns(X), "nominal")})
        return table
