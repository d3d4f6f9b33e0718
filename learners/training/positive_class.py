"""The positive class: the one that a scorecard's points and monotone constraints refer to. Later trainings keep it."""

from collections.abc import Mapping

import numpy as np

from ..answering.classifier import Classifier
from ..boosting.booster import Booster
from ..boosting.loss import WORDS_FOR_YES
from ..columns.schema import Schema
from ..columns.weights import row_weights
from ..support.errors import UsageError, suggest
from ..support.options import option
from ..tables.table import Table

CLEARLY_RARER = 0.8
"""One class is clearly rarer than another if it has at most this fraction of its rows."""


def class_sizes(schema: Schema, table: Table) -> dict[str, float]:
    """Return the total weight of each class among labelled rows. With no weight column, that is its number of rows."""
    labels = table.columns[schema.label]
    sizes: dict[str, float] = {}
    for label, weight in zip(labels.values, np.bincount(labels.codes, row_weights(table)).tolist(), strict=False):
        if weight:
            sizes[label] = sizes.get(label, 0) + weight
    return sizes


def with_positive_class(
    schema: Schema, counts: Mapping[str, float], asked: object, earlier: Classifier | None
) -> Schema:
    """Return the schema with its positive class: the one `asked` for, else that of the `earlier` version.

    Failing those, it is the one of two classes that means yes, or the rarest. `counts` has the size of each class.
    Raises `UsageError` if `asked` is no class, or if a monotone constraint would rest on an arbitrary choice.
    """
    if asked:
        if str(asked) not in counts:
            raise UsageError(f"The parameter positive names no class: {asked!r}.{suggest(str(asked), counts)}")
        return schema.replace(positive=str(asked))
    if len(counts) != 2 and not schema.monotone:
        return schema
    kept = positive_class_of(earlier) if earlier else None
    if earlier and kept in counts and (earlier.schema.monotone or not schema.monotone):
        return schema.replace(positive=kept)
    by_size = sorted(counts, key=lambda label: (-counts[label], label))
    meaning_yes = [label for label in by_size if label.lower() in WORDS_FOR_YES]
    if len(counts) == 2 and meaning_yes:
        return schema.replace(positive=meaning_yes[0])
    if schema.monotone and len(counts) == 2 and counts[by_size[1]] > CLEARLY_RARER * counts[by_size[0]]:
        first, second = (option("params", f"positive={label}", flag="param") for label in by_size)
        raise UsageError(
            f"{option('monotone')} must know whose chance rises or falls, but neither {by_size[0]!r} nor "
            f"{by_size[1]!r} means yes or is clearly rarer. Add {first} or {second}."
        )
    return schema.replace(positive=by_size[-1])


def positive_class_of(classifier: Classifier) -> str:
    """Return a version's positive class, or "" if it has none."""
    learner = classifier.learned
    return learner.outputs.positive if isinstance(learner, Booster) else classifier.schema.positive
