"""From format 1 to format 2.

A record of format 1 does not say which format it has, and neither does one of format 2 whose class did not change.
Both are taken for format 1. So a conversion here for any further class must leave a record of format 2 as it is.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..parameters import declared
from ..support.arrays import pack_numbers
from ..support.stored import State
from .conversions import as_if_stored, converts

if TYPE_CHECKING:
    from ..answering.classifier import Classifier
    from ..training.trained import Trained


@converts("History", from_format=1)
def _history(state: State) -> None:
    state["protected"] = ((), False)  # No ignored columns, and no redaction of contacts.


@converts("Version", from_format=1)
def _version(state: State) -> None:
    """The recipe and the corrections need the loaded classifier, so `with_recipe_and_corrections` makes them later."""
    state.update(author=None, recipe=None, corrections=None)


@converts("Classifier", from_format=1)
def _classifier(state: State) -> None:
    """The choice of `auto` was a dict, which also held the only estimate."""
    selection = state.get("selection")
    state["selection"] = _selection(selection) if selection else None
    state["estimate"] = _estimate(selection["estimate"]) if selection and selection["estimate"] else None
    state["policy"] = None


def _selection(old: dict[str, Any]) -> Any:
    fields = "learner", "params", "ordered", "accuracy", "rows", "trained_on", "round", "chosen"
    log_loss = None  # Learners were chosen by accuracy.
    state = {
        "reason": old["reason"],
        "instances": old["instances"],
        "skipped": dict(old["skipped"] or {}),
        "undecided": sorted(old["undecided"]),
        "standings": tuple((*(each[name] for name in fields), log_loss) for each in old["leaderboard"]),
        "sacrifice": None,
    }
    return as_if_stored("Selection", state, written_in=2)


def _estimate(old: dict[str, Any]) -> Any:
    state = {"accuracy": old["accuracy"], "interval": tuple(old["interval"]), "rows": old["rows"]}
    state.update(baseline=None, auc=None, rare=(), group=None, time=None)
    state.update(confidence_quantiles=np.empty(0, np.float32), score_quantiles=np.empty(0, np.float32))
    return as_if_stored("Estimate", state, written_in=2)


@converts("Calibration", from_format=1)
def _calibration(state: State) -> None:
    state.pop("held_out", None)


@converts("Schema", from_format=1)
def _schema(state: State) -> None:
    state.update(key=None, group=None, time=None, time_kind="numeric", clean=(), format=1)
    state.update(monotone={}, day_orders={}, date_parts={}, booleans={}, decimal_marks={}, ids={}, since={})


@converts("Features", from_format=1)
def _features(state: State) -> None:
    state.update(format=1, dates={}, parts={})


@converts("Analyser", from_format=1)
def _analyser(state: State) -> None:
    state.update(lemmatisers={}, format=1)


@converts("Instance", from_format=1)
def _instance(state: State) -> None:
    state["row_hash"] = state.pop("key")


@converts("Page", from_format=1)
def _page(state: State) -> None:
    ids, taught = state.pop("ids"), state.pop("taught")
    state.update(numbers={}, first_id=int(ids[0]), taught_bits=np.packbits(taught))
    state["id_steps"] = pack_numbers(np.diff(ids).astype(np.float64))


@converts("InstanceBase", from_format=1)
def _instance_base(state: State) -> None:
    state["taught_pages"] = state["pages"]


@converts("SvmPro", from_format=1)
def _svm(state: State) -> None:
    state.update(styles={}, scales=None, named=[])


@converts("SvmPrototype", from_format=1)
def _svm_prototype(state: State) -> None:
    state.update(earlier=(), prior=None)


@converts("Embedder", from_format=1)
def _embedder(state: State) -> None:
    state.update(onnx_file=None, prompt=None, piece_bytes=None, joins_columns=True, noise=None)


def with_recipe_and_corrections(classifier: "Classifier") -> "Trained":
    """Return the content of a version of format 1, which stored its classifier alone."""
    taught = classifier.base.taught_rows()
    lesson_ids = [] if taught is None else taught.ids.tolist()
    state = {
        "classifier": classifier,
        "recipe": _recipe(classifier, training_rows=len(classifier.base) - len(lesson_ids)),
        "corrections": _corrections(classifier, lesson_ids),
    }
    trained: Trained = as_if_stored("Trained", state, written_in=2)
    return trained


def _recipe(classifier: "Classifier", training_rows: int) -> Any:
    """Work out the options that would train this classifier again."""
    schema, learner = classifier.schema, classifier.learned
    defaults = {parameter.name: parameter.default for parameter in declared(learner.Params)}
    params = {name: value for name, value in learner.settings.items() if value != defaults.get(name)}
    semantic = params.pop("semantic", None)
    out_of_scope = None
    if classifier.calibration.threshold is not None:  # There were out-of-scope examples, but they were not kept.
        out_of_scope = as_if_stored("OutOfScope", {"columns": {}}, written_in=2)
    state = {
        "learner": "auto" if classifier.selection else learner.name,
        "params": {} if classifier.selection and not schema.named("text") else params,
        "label": schema.label,
        "interface": schema.interface,
        "out_of_scope": out_of_scope,
        "semantic": semantic,
        "columns": dict.fromkeys(schema.kinds, ""),  # Each kind is to be inferred again.
        "left_out": None if "" in schema.layout else {},  # The names of ignored columns were not kept.
        "rows": training_rows,
    }
    state.update(key=None, group=None, time=None, unlabelled=None, noticed_group=None)
    state.update(text=(), nominal=(), numeric=(), ignore=(), clean=(), date={}, monotone={})
    return as_if_stored("Recipe", state, written_in=2)


def _corrections(classifier: "Classifier", lesson_ids: list[int]) -> Any:
    """The classifier itself held the hashes of the forgotten classes, and of the forgotten rows with their classes."""
    class_hashes = vars(classifier).get("forgotten_classes", ())
    row_hashes = vars(classifier).get("forgotten", ())
    log = [_correction("forget class", classes=(each,)) for each in class_hashes]
    log += [_correction("learn", ids=(each,)) for each in lesson_ids]
    forgotten_rows = None
    if len(row_hashes):
        state = {"schema": classifier.schema.replace(analyser=None), "identities": row_hashes}
        forgotten_rows = as_if_stored("ForgottenRows", state, written_in=2)
    state = {"archive": None, "recent": tuple(log), "forgotten_rows": forgotten_rows}
    return as_if_stored("Corrections", state, written_in=2)


def _correction(action: str, ids: tuple[int, ...] = (), classes: tuple[int, ...] = ()) -> tuple[Any, ...]:
    """Return a correction as format 2 stored it."""
    author = time = version = fingerprints = old_label = label = None
    return action, author, time, version, ids, classes, old_label, label, fingerprints
