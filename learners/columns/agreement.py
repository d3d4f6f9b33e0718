"""How often rows with equal or neighbouring values share a class. This tells an id from a measurement."""

import numpy as np

from ..support.arrays import Floats, Ints

STANDARD_ERRORS = 3


def sorts_the_classes(numbers: Floats, classes: Ints) -> bool:
    """Return whether neighbours in the order of `numbers` share a class more often than by chance: a runs test."""
    ordered = classes[np.argsort(numbers, kind="stable")]
    return _exceeds(float(np.mean(ordered[1:] == ordered[:-1])), _chance(classes), len(classes))


def clustering(ranks: Ints, classes: Ints) -> float:
    """Return how well a value tells the class, from 0 to 1, where it does so as a customer's id would; otherwise 0.

    The rows of one id mostly share a class, which says nothing about the next id. A measurement that tells the class
    does so for the next value too. `ranks` numbers each row's value, in the order of the values.
    """
    shuffled = np.random.default_rng(0).permutation(len(ranks))  # The file may be sorted by class.
    order = shuffled[np.argsort(ranks[shuffled], kind="stable")]
    same_value, same_class = np.diff(ranks[order]) == 0, np.diff(classes[order]) == 0
    within, between = same_class[same_value], same_class[~same_value]
    if not len(within) or not len(between) or _has_trend(classes[order][1:][~same_value]):
        return 0.0
    chance = _chance(classes)
    if _exceeds(float(between.mean()), chance, len(between)) or not _exceeds(float(within.mean()), chance, len(within)):
        return 0.0
    halves_the_disagreement = 1 - within.mean() < (1 - max(between.mean(), chance)) / 2
    return float(within.mean()) if halves_the_disagreement else 0.0


def _has_trend(ordered: Ints) -> bool:
    """Return whether the commonest class gathers towards either end of the sequence."""
    commonest = ordered == np.bincount(ordered).argmax()
    if commonest.all():
        return False
    correlation = np.corrcoef(np.arange(len(ordered)), commonest)[0, 1]
    return bool(abs(correlation) * np.sqrt(len(ordered)) > STANDARD_ERRORS)


def _chance(classes: Ints) -> float:
    """Return the probability that two rows, drawn at random, share a class."""
    return float(np.square(np.bincount(classes) / len(classes)).sum())


def _exceeds(share: float, chance: float, pairs: int) -> bool:
    return bool(share - chance > STANDARD_ERRORS * np.sqrt(chance * (1 - chance) / pairs))
