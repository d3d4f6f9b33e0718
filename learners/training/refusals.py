"""Refusing a retraining whose model has learned nothing."""

import math

import numpy as np

from ..answering.classifier import Classifier
from ..answering.held_out import ENOUGH_ROWS, HeldOut, held_out, trial_scores
from ..encoding.folds import Fold
from ..support.arrays import Floats, Ints
from ..support.errors import InputError
from ..support.options import option

CLEARLY_ABOVE_CHANCE = 3.0
"""In standard errors. It is over the usual two, because the best of several learners is chosen on the same rows."""
WAS_CLEARLY_ABOVE_CHANCE = 4.0
"""More is asked of the version before, so that a weak model near the limit is not refused every other night."""
QUICK_TRIAL_ROWS = 2000


def check_has_learned(new: Classifier, earlier: Classifier, source: str) -> None:
    """Raise `InputError` if the held-out AUC of `new` is not clearly above chance, and that of `earlier` was.

    Lessons keep their labels whatever the data holds, and would hide a spoiled file. So its rows are judged alone too.
    """
    aucs = _fall_to_chance(new, earlier)
    if aucs is None and new.learner.data.rows.taught.any():
        aucs = _fall_to_chance_without_lessons(new, earlier)
    if aucs is not None:
        auc, earlier_auc = aucs
        raise InputError(
            f"The new model has not clearly learned anything from {source}: its held-out AUC is {auc:.1%}, where 50% "
            f"is chance and the current version has {earlier_auc:.1%}. No version was made. Check that the labels "
            f"belong to their rows. If the data is right, add {option('force', True)}."
        )


def _fall_to_chance(new: Classifier, earlier: Classifier) -> tuple[float, float] | None:
    """Return the AUCs of both models on all their rows, if only the earlier one is clearly above chance."""
    if _passes_quick_trial(new):
        return None
    held = held_out(new.learner)
    if not held.learnable.any():  # With one example of each class, nothing can be measured.
        return None
    auc, standard_errors = _auc_above_chance(new, held)
    if standard_errors >= CLEARLY_ABOVE_CHANCE:
        return None
    earlier_auc, standard_errors = _auc_above_chance(earlier, held_out(earlier.learner))
    return (auc, earlier_auc) if standard_errors >= WAS_CLEARLY_ABOVE_CHANCE else None


def _fall_to_chance_without_lessons(new: Classifier, earlier: Classifier) -> tuple[float, float] | None:
    """As `_fall_to_chance`, on the held-out rows that came from training data."""
    held = _held_out_data(new)
    auc, standard_errors = _auc_above_chance(new, held)
    if standard_errors >= CLEARLY_ABOVE_CHANCE:
        return None
    earlier_held = _held_out_data(earlier)
    if 2 * len(held) < min(len(earlier_held), ENOUGH_ROWS):  # Lessons replace their rows, and may leave too few.
        return None
    earlier_auc, standard_errors = _auc_above_chance(earlier, earlier_held)
    return (auc, earlier_auc) if standard_errors >= WAS_CLEARLY_ABOVE_CHANCE else None


def _held_out_data(classifier: Classifier) -> HeldOut:
    """Return held-out predictions for enough of the rows that are no lessons."""
    from_data = classifier.learner.data.rows.from_data
    held = held_out(classifier.learner, ENOUGH_ROWS * len(from_data) // max(int(from_data.sum()), 1))
    return held.take(from_data[held.rows])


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
