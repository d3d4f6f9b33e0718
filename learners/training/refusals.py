"""Trainings that must not go live: on a label column that is no set of classes, or of a model that learned nothing."""

import math

import numpy as np

from ..answering.classifier import Classifier
from ..answering.held_out import ENOUGH_ROWS, HeldOut, held_out, trial_scores
from ..columns.labels import choose_label
from ..columns.names import LABEL_NAMES
from ..columns.profile import FEW_NUMBERS, Profile
from ..columns.roles import Roles
from ..encoding.folds import Fold
from ..support.arrays import Floats, Ints
from ..support.errors import InputError, counted, listing
from ..support.options import option
from ..tables.formatted_numbers import number_readings
from ..tables.table import BARE, Table
from ..tables.values import fold

MIN_ROWS_TO_JUDGE = 50
"""In fewer rows, a column of distinct values may well be one example of each class."""
MIN_FRACTIONS = 8
"""Fewer fractional numbers than this may be grades, such as 1.5 and 2.5."""
MAX_SINGLE_SHARE = 0.2
"""If more of the rows than this have a number that no other row has, the numbers are amounts and not codes."""
MAX_LIKELY_CLASSES = 200

CLEARLY_ABOVE_CHANCE = 3.0
"""In standard errors. It is over the usual two, because the best of several learners is chosen on the same rows."""
WAS_CLEARLY_ABOVE_CHANCE = 4.0
"""More is asked of the version before, so that a weak model near the limit is not refused every other night."""
QUICK_TRIAL_ROWS = 2000


def check_label_column(table: Table, roles: Roles) -> None:
    """Raise `InputError` if the label column holds measurements, or was guessed and is no set of classes."""
    if not table.rows or BARE in table.columns:
        return
    roles = roles.resolved(table)
    label = choose_label(table, roles)
    if label is None or label in roles.named("nominal"):
        return
    column = Profile(label, table.columns[label])
    is_guessed = not (roles.label or table.label or fold(label) in LABEL_NAMES)
    if is_guessed and table.rows >= MIN_ROWS_TO_JUDGE and (content := _other_than_classes(column)):
        raise InputError(
            f"No label column was named, and {label!r}, which kb would take, is no set of classes: it holds {content}. "
            f"{_ask_for_label(table, label)} If {label!r} is right, add {option('force', True)}."
        )
    if _holds_measurements(column) and not _numbers_descriptions(column, table):
        raise InputError(
            f"The label column {label!r} holds measurements: {column.distinct:,} different numbers in "
            f"{counted(column.filled, 'row')}. kb predicts classes, not amounts, so group them into a few bands first. "
            f"{_ask_for_label(table, label)} If each number is a class, add {option('nominal', label)} or "
            f"{option('force', True)}."
        )


def _other_than_classes(column: Profile) -> str | None:
    """Say what a column holds, unless that may be classes."""
    if not column.filled:
        return "nothing"
    if column.distinct == 1:
        return "one value"
    is_numbering = column.whole_numbers is not None and column.whole_numbers[0] in (0, 1) and column.density > 0.9
    if column.distinct > FEW_NUMBERS:
        if column.holds_dates() or column.holds_times():
            return "dates or times"
        if _holds_measurements(column) or (column.numbers is not None and not is_numbering):
            return "amounts, and kb predicts classes"
    if column.holds_prose():
        return "free text"
    if 2 * column.distinct > column.filled:
        return f"{column.distinct:,} different values in {counted(column.filled, 'row')}"
    return None


def _holds_measurements(column: Profile) -> bool:
    """Return whether a column holds numbers that are too many, or too seldom repeated, to be the codes of classes."""
    if len(column.cells.values) < MIN_FRACTIONS:
        return False
    if column.numbers is None and column.share(number_readings) < 0.9:
        return False
    seldom_repeated = sum(rows == 1 for rows in column.counts.values()) > MAX_SINGLE_SHARE * column.filled
    if column.holds_fractions:
        return column.distinct > 2 * FEW_NUMBERS or (column.distinct >= MIN_FRACTIONS and seldom_repeated)
    return column.distinct > 2 * FEW_NUMBERS and seldom_repeated


def _numbers_descriptions(column: Profile, table: Table) -> bool:
    """Return whether the table is a list of numbered classes, each with one text that describes it."""
    others = [Profile(name, cells) for name, cells in table.columns.items() if name != column.name]
    is_list = column.whole_numbers is not None and column.distinct == table.rows
    return is_list and all(other.holds_prose() for other in others)


def _ask_for_label(table: Table, refused: str) -> str:
    """Return a sentence that names the columns which could be the label, those with the fewest values first."""
    columns = [Profile(name, cells) for name, cells in table.columns.items() if name != refused]
    likely = [
        column
        for column in columns
        if not column.holds_fractions
        and 2 * column.filled > table.rows
        and column.distinct <= MAX_LIKELY_CLASSES
        and not _other_than_classes(column)
    ]
    if not likely:
        return f"No other column looks like classes; {option('label')} names the label."
    names = [column.name for column in sorted(likely, key=lambda column: column.distinct)]
    return f"Likely label columns: {listing(names)}. Name one, as in {option('label', names[0])}."


def check_has_learned(new: Classifier, earlier: Classifier, source: str) -> None:
    """Raise `InputError` if the held-out AUC of `new` is not clearly above chance, and that of `earlier` was."""
    if _passes_quick_trial(new):
        return
    held = held_out(new.learner)
    if not held.learnable.any():  # With one example of each class, nothing can be measured.
        return
    auc, standard_errors = _auc_above_chance(new, held)
    if standard_errors >= CLEARLY_ABOVE_CHANCE:
        return
    earlier_auc, standard_errors = _auc_above_chance(earlier, held_out(earlier.learner))
    if standard_errors >= WAS_CLEARLY_ABOVE_CHANCE:
        raise InputError(
            f"The new model has not clearly learned anything from {source}: its held-out AUC is {auc:.1%}, where 50% "
            f"is chance and the current version has {earlier_auc:.1%}. No version was made. Check that the labels "
            f"belong to their rows. If the data is right, add {option('force', True)}."
        )


def _passes_quick_trial(classifier: Classifier) -> bool:
    """Return whether a model is clearly above chance by its estimate, or else when trained on a few of its rows."""
    learner, estimate = classifier.learner, classifier.estimate
    data = learner.data
    if estimate is not None:
        # The standard error of a mean is at most the mean of the standard errors.
        counts = np.maximum(data.features.class_counts * estimate.rows / len(data), 1)
        errors = np.sqrt(_chance_variance(counts, np.maximum(estimate.rows - counts, 1)))
        return bool((estimate.auc or 0) - 0.5 >= CLEARLY_ABOVE_CHANCE * errors.mean())
    for train, test in data.splits()[:1]:
        train, test = train[np.argsort(data.rank[train])], test[np.argsort(data.rank[test])]
        sample = Fold(np.sort(train[:QUICK_TRIAL_ROWS]), np.sort(test[:ENOUGH_ROWS]))
        held = HeldOut.of(data, sample, trial_scores(type(learner), learner.settings, data, sample))
        return _auc_above_chance(classifier, held)[1] >= CLEARLY_ABOVE_CHANCE
    return False


def _auc_above_chance(classifier: Classifier, held: HeldOut) -> tuple[float, float]:
    """Return the mean one-vs-rest AUC of held-out rows, and by how many standard errors it is above one half.

    Each class is weighted by the inverse of its variance, so that a class of two rows cannot hide what the others show.
    """
    data = classifier.learner.data
    held = held.distinct(data)
    held = held.take(held.learnable)
    by_class = classifier.held_out_curves(held)
    if len(by_class) < 2:
        return 0.5, 0.0
    counts = np.array([curve.hits[-1] for curve in by_class.values()])
    weights = 1 / _chance_variance(counts, len(held) - counts)
    auc = float(np.average([curve.auc for curve in by_class.values()], weights=weights))
    # The classes' AUCs are not independent: those of two classes are one and the same.
    variance = len(by_class) / (len(by_class) - 1) / weights.sum()
    return auc, (auc - 0.5) / math.sqrt(variance)


def _chance_variance(positives: Floats | Ints, negatives: Floats | Ints) -> Floats:
    """Return the variance of the AUC of a random ranking, as in the Mann-Whitney test."""
    variance: Floats = (positives + negatives + 1) / (12.0 * positives * negatives)
    return variance
