"""From format 2 to format 3.

A class that was renamed is listed in `RENAMED_CLASSES`. One that was removed with no successor is defined here, as a
subclass of `Stored`, so that its records still load.
"""

from ..support.stored import State
from .conversions import converts

RENAMED_CLASSES: dict[str, str] = {}
"""Today's name for each class that formats 1 and 2 stored under another."""

# Until format 3, a version stored the number of the format that it was trained in, and that chose how input was read.
_READING_SETTINGS = (
    "signs_are_words",
    "ignores_accents",
    "composes_accents",
    "adapts_to_text_length",
    "learns_from_class_names",
    "infers_decimal_marks",
    "question_mark_can_be_class",
)


@converts("Schema", from_format=2)
@converts("Features", from_format=2)
def _name_the_reading_settings(state: State) -> None:
    trained_in = state.pop("format")
    state["reading_settings"] = {
        **dict.fromkeys(_READING_SETTINGS, trained_in > 1),
        "max_characters": None if trained_in > 1 else 100_000,
        "keeps_zones": False,
        "cleans_cautiously": False,
    }


@converts("Analyser", from_format=2)
def _name_the_analyser_settings(state: State) -> None:
    trained_in = state.pop("format")
    state.update(signs_are_words=trained_in > 1, reads_meanings=trained_in > 1)


@converts("Embedder", from_format=2)
def _name_the_pooling_and_prefix(state: State) -> None:
    # The pooling was not stored. None means what was done then: the one in the model's files, or else the mean.
    state.update(pooling=None, prefix=state.pop("prompt"))


@converts("SvmPro", from_format=2)
def _add_the_embedding_parameters(state: State) -> None:
    state["settings"] = {**state["settings"], "pooling": "auto", "prefix": "auto"}


@converts("SvmPro", from_format=2)
def _rename_the_svm_attributes(state: State) -> None:
    state["paired_columns"] = state.pop("paired")
    state["named_classes"] = state.pop("named")
    state["stale_changes"] = state.pop("drift", 0)
    state["margin_ratio"] = state.pop("widening", 1.0)


@converts("SvmPrototype", from_format=2)
def _rename_the_svm_weights(state: State) -> None:
    state["term_gaps"] = state.pop("gaps")
    state["term_weights"] = state.pop("strengths")


@converts("TermPage", from_format=2)
def _rename_the_idf(state: State) -> None:
    state["sqrt_idf"] = state.pop("rarities")


@converts("Policy", from_format=2)
def _policy_measured_without_lessons(state: State) -> None:
    state["lessons"] = 0


@converts("Schema", from_format=2)
def _schema_without_a_positive_class_or_label_type(state: State) -> None:
    """Only a boosted model had a positive class, which it still holds."""
    state["positive"] = state["label_type"] = ""


@converts("Schema", from_format=2)
def _schema_with_a_record_for_each_column(state: State) -> None:
    """Each setting had a dict of its own, by column."""
    date_orders = state.pop("day_orders")
    by_field = {
        "options": {name: {"monotone": direction} for name, direction in state.pop("monotone").items()},
        "date_order": date_orders,
        "date_parts": state.pop("date_parts"),
        "booleans": state.pop("booleans"),
        "decimal_mark": state.pop("decimal_marks"),
        "first_id": state.pop("since"),
    }
    state["columns"] = {
        name: {"kind": kind} | {field: values[name] for field, values in by_field.items() if name in values}
        for name, kind in state.pop("kinds").items()
    }
    state["time_order"] = date_orders.get(state["time"], "")
    del state["ids"]  # The recipe has the one that matters, the inferred group.


@converts("Recipe", from_format=2)
def _recipe_with_a_record_for_each_column(state: State) -> None:
    """Each option that names columns was an attribute of its own."""
    by_option = {}
    for option in "label", "key", "group", "time":
        name = state.pop(option)
        by_option[option] = {name: ""} if name else {}
    for option in "text", "nominal", "numeric", "ignore":
        by_option[option] = dict.fromkeys(state.pop(option), "")
    for option in "date", "monotone":
        by_option[option] = state.pop(option)
    columns: dict[str, State] = {}
    for option, values in by_option.items():
        for name, value in values.items():
            columns.setdefault(name, {"options": {}})["options"][option] = value

    inputs, left_out, inferred_group = state["columns"], state.pop("left_out"), state.pop("noticed_group")
    if inferred_group:
        columns.setdefault(inferred_group, {})["previous"] = "group"
    for name, read_as in (inputs or {}).items():
        columns.setdefault(name, {})["previous"] = read_as
    for name, reason in (left_out or {}).items():
        columns.setdefault(name, {})["left_out"] = reason
    state.update(columns=columns, has_inputs=inputs is not None, ignores_unnamed=left_out is None)


@converts("Classifier", from_format=2)
def _rename_the_estimate(state: State) -> None:
    state["stored_estimate"] = state.pop("estimate")


@converts("Classifier", from_format=2)
def _add_the_input_summary(state: State) -> None:
    state["stored_input_summary"] = None


@converts("Estimate", from_format=2)
def _estimate_of_the_learner_alone(state: State) -> None:
    """It was measured before any policy. `Classifier.estimate` tells that by the missing coverage."""
    state.update(cost=None, precision=None, coverage=None, optimism=0.0, class_shares={})


@converts("Instance", from_format=2)
def _add_the_provisional_flag(state: State) -> None:
    state["provisional"] = False


@converts("Page", from_format=2)
def _add_the_provisional_flags(state: State) -> None:
    state["provisional_bits"] = state["taught_bits"] * 0


@converts("Fingerprints", from_format=2)
def _add_the_unique_key_flags(state: State) -> None:
    # A key was stored only if no other instance had it.
    state["unique_key"] = state["keys"] != 0


@converts("Erasures", from_format=2)
def _make_the_erasures_one_ban(state: State) -> None:
    """They keep their keys, texts and whole rows. Single cells took other people's rows, so those are dropped."""
    names = "keys", "key_columns", "texts", "text_columns", "cleanings", "cells", "common_cells", "unnamed_cells"
    unnumbered = tuple(state[name] for name in names)
    state.clear()
    state.update(entries=((1, None, None, None, None, 0, 0, (), 0, unnumbered),), last_number=1)


@converts("Recipe", from_format=2)
def _add_the_accepted_bans(state: State) -> None:
    state["accepted_bans"] = ()


@converts("Corrections", from_format=2)
def _mark_as_unnumbered(state: State) -> None:
    """Numbering needs the model's history, so `unnumbered_corrections` does it when a version is next changed."""
    state.update(originals=None, last_number=None)


@converts("History", from_format=2)
def _add_retractions_and_protected_tags(state: State) -> None:
    state.update(last_correction=0, retractions=None, protected_tags=())
    state.update(last_unnumbered_version=state["last_version"], older_numbers=None)


@converts("History", from_format=2)
def _add_the_rebuilt_versions(state: State) -> None:
    state["rebuilt"] = {}


@converts("Version", from_format=2)
def _add_the_source(state: State) -> None:
    state["source"] = {}
