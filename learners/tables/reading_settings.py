"""The rules by which a version reads its input."""

from typing import Any, NamedTuple


class ReadingSettings(NamedTuple):
    """A version stores these, so that a better rule never changes its answers. A new training takes the defaults."""

    signs_are_words: bool = True
    """Whether signs, operators and emoticons count as words."""
    ignores_accents: bool = True
    """Whether a word also matches one that differs from it only by accents."""
    composes_accents: bool = True
    """Whether labels and nominal cells are normalised to Unicode's composed form, NFC."""
    max_characters: int | None = None
    """`svm-pro` reads only so many characters of a text. None is no limit."""
    adapts_to_text_length: bool = True
    """Whether `svm-pro` picks each column's terms by the length of its texts. If not, all are read as sentences."""
    learns_from_class_names: bool = True
    """Whether `svm-pro` takes the name of a class with few examples as one more example."""
    infers_decimal_marks: bool = True
    """Whether currency signs and the training data help to read `1,234`. If not, the file's separator alone does."""
    question_mark_can_be_class: bool = True
    """Whether a quoted `?` in the label column of an ARFF file is a class. If not, it is a missing label."""
    keeps_zones: bool = True
    """Whether the hour, weekday and month of a time with a zone are taken as written. If not, they are UTC's."""
    cleans_cautiously: bool = True
    """Whether cleaning keeps words when in doubt. If not, an unclosed `<title>` or a closing ends the text."""


def default_reading_settings() -> dict[str, Any]:
    """Return the settings of a new training, as they are stored."""
    return ReadingSettings()._asdict()


def are_reading_settings(stored: object) -> bool:
    """Return whether a stored value has each setting, with a value of the right type."""
    if not isinstance(stored, dict) or stored.keys() != set(ReadingSettings._fields):
        return False
    return all(isinstance(stored[name], kind) for name, kind in ReadingSettings.__annotations__.items())
