"""A class's name as one more example of it, where it has few and the name is made of words."""

import re

import numpy as np

from ...encoding.cases import Cases
from ...encoding.features import Features
from ...encoding.row_hashes import hashes
from ...support.arrays import Ints
from ...tables.column import Cells
from ...tables.table import Table
from ...tables.words import words

FEW_EXAMPLES = 20
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SAYS_NOTHING = frozenset({"class", "label", "category", "intent", "true", "false"})


def name_as_text(label: str) -> str:
    """Return the words of a label, or "" if it is a code.

    >>> [name_as_text(label) for label in ("card_not_working", "PlayMusic", "天気", "c17", "label_3", "B")]
    ['card not working', 'play music', '天気', '', '', '']
    """
    found = words(_CAMEL_CASE.sub(" ", label))
    real = [word for word in found if not any(map(str.isdigit, word)) and len(word.encode()) > 2]
    return " ".join(found) if set(real) - _SAYS_NOTHING else ""


def classes_to_name(features: Features) -> list[str]:
    """Return the classes whose names serve as examples. A name has no cell for a column that is not text."""
    if not features.reading.learns_from_class_names:
        return []
    if not features.texts or features.nominal or features.numeric or features.sets:
        return []
    counts = zip(features.classes, features.class_counts.tolist(), strict=True)
    return sorted(label for label, count in counts if count <= FEW_EXAMPLES and name_as_text(label))


def name_cases(features: Features, labels: list[str]) -> Cases:
    cells = Cells.of(map(name_as_text, labels))
    return Cases.encode(features, Table(dict.fromkeys(features.texts, cells), len(labels)))


def name_texts(features: Features, labels: list[str]) -> list[tuple[str, ...]]:
    return [(name_as_text(label),) * len(features.texts) for label in labels]


def name_ids(labels: list[str]) -> Ints:
    """Return an id for each name's example. It is negative, unlike an instance's."""
    ids: Ints = -1 - (hashes(labels) >> np.uint64(34)).astype(np.int64)
    return ids
