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
    "keeps_column_kinds",
)


@converts("Schema", from_format=2)
@converts("Features", from_format=2)
def _name_the_reading_settings(state: State) -> None:
    trained_in = state.pop("format")
    state["reading_settings"] = {
        **dict.fromkeys(_READING_SETTINGS, trained_in > 1),
        "max_characters": None if trained_in > 1 else 100_000,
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
