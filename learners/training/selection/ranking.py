"""Whether a candidate is clearly worse than another at ranking, or on the rare classes.

The log loss is a mean over rows, so it barely sees a class with few of them. Both measures here count each class alike.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints

MIN_AUC_GAP = 0.005
"""A smaller gap in AUC does not matter, with one row's mistake on top. A larger one must pass its standard error."""
UNDERSTATED_SHARE = 0.015
"""Held-out rows are scored by one fold's model. A more flexible rival gains more than the candidate does from the
other rows, or from averaging its folds: about this share of the pairs that it ranks wrongly."""
RARE_SHARE = 0.5
"""A class is rare with less than this share of the rows that it would have if all classes were equal."""
MIN_RARE_GAP, RARE_STANDARD_ERRORS = 0.05, 2.0
"""A gap in the rare classes' log loss counts above this share of it, and above so many standard errors."""
MIN_CONFIDENCE = 1e-6


class Predictions(NamedTuple):
    """A candidate's calibrated confidences for the held-out rows."""

    confidences: Floats
    """Rows by classes."""
    truth: Ints
    weights: Floats

    @property
    def losses(self) -> Floats:
        """Each row's log loss, before its weight."""
        of_true_class = self.confidences[np.arange(len(self.truth)), self.truth]
        losses: Floats = -np.log(np.maximum(of_true_class, MIN_CONFIDENCE))
        return losses

    @property
    def class_weights(self) -> Floats:
        return np.bincount(self.truth, self.weights, self.confidences.shape[1]).astype(np.float64)


def is_clearly_worse(candidate: Predictions, rival: Predictions) -> bool:
    """Return whether `candidate` is clearly behind a less readable `rival`, in mean AUC or on the rare classes."""
    if np.count_nonzero(candidate.class_weights) < 2:
        return False
    (auc, influences), (rival_auc, rival_influences) = mean_auc(candidate), mean_auc(rival)
    gaps = rival_influences - influences
    standard_error, one_mistake = float(np.sqrt((gaps**2).sum())), float(gaps.max())
    understated = min(UNDERSTATED_SHARE * (1 - rival_auc), MIN_AUC_GAP)
    ranks_worse = rival_auc + understated - auc > max(MIN_AUC_GAP + one_mistake, standard_error)
    return ranks_worse or _is_worse_on_rare_classes(candidate, rival)


def mean_auc(predictions: Predictions) -> tuple[float, Floats]:
    """Return the mean over the classes of the AUC against the rest, and how far each row moves it.

    The squares of those influences add up to its variance (DeLong et al. 1988). Two classes must have some weight.
    """
    confidences, truth, weights = predictions
    classes, aucs, influences = np.flatnonzero(predictions.class_weights), [], np.zeros(len(truth))
    for number in classes:
        ranks = np.unique(confidences[:, number], return_inverse=True)[1]
        own, others = weights * (truth == number), weights * (truth != number)
        own, others = own / own.sum(), others / others.sum()
        others_below, own_above = _share_below(ranks, others), 1 - _share_below(ranks, own)
        aucs.append(float((own * others_below).sum()))
        influences += own * (others_below - aucs[-1]) + others * (own_above - aucs[-1])
    return float(np.mean(aucs)), influences / len(classes)


def _share_below(ranks: Ints, shares: Floats) -> Floats:
    """Return, for each row, the sum of the `shares` of the rows of lower rank. A tie counts half."""
    at_rank = np.bincount(ranks, shares)
    below: Floats = (at_rank.cumsum() - at_rank / 2)[ranks]
    return below


def _is_worse_on_rare_classes(candidate: Predictions, rival: Predictions) -> bool:
    class_weights, truth = candidate.class_weights, candidate.truth
    is_rare = class_weights[truth] < RARE_SHARE * class_weights[class_weights > 0].mean()
    is_rare &= candidate.weights > 0
    if is_rare.sum() < 2:
        return False
    shares = candidate.weights[is_rare] / class_weights[truth[is_rare]]
    shares /= shares.sum()
    rival_losses = rival.losses[is_rare]
    gaps = candidate.losses[is_rare] - rival_losses
    gap = float((shares * gaps).sum())
    standard_error = float(np.sqrt(((shares * (gaps - gap)) ** 2).sum()))
    return gap > max(MIN_RARE_GAP * float((shares * rival_losses).sum()), RARE_STANDARD_ERRORS * standard_error)
