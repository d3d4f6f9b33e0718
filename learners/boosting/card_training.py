"""Training a scorecard: which terms it gets.

The main effects, one term for each column, are boosted first. Pairs are then chosen and boosted on the residuals (Lou
et al. 2013). After each stage, the terms that held-out rows speak against are dropped, and the rest are simplified.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..encoding.folds import Fold
from ..support.arrays import Floats, Ints
from ..support.threads import parallel_map
from .card import Card, Scale, Term
from .card_merging import CardLimits, simplify_terms
from .card_screening import BinSums, coarse_ranges, informative_axes, special_bins
from .card_terms import (
    DraftTerm,
    Grid,
    TermHyperparameters,
    add_terms,
    boost_terms,
    cross_validate_terms,
)
from .engine import TrainingSet
from .loss import residuals_and_hessians, row_losses, total_loss

LARGE_LOSS = 5000
"""Beside a total log loss of this size, the bias from choosing ranges and pairs on all rows is negligible."""

# A reader believes every line of a card, so noise must stay off it. These are z-scores of the fall in held-out loss.
MIN_Z_FOR_PAIRS = 0.7
"""For all the pairs together."""
MIN_Z_FOR_TERM = -1.5
"""Many weak terms add up, so one on the user's own columns stays unless it clearly does harm."""
MIN_Z_FOR_DATE_PART = 2.0
"""A weekday or a month is only kb's guess at what may matter."""

NEWTON_STEPS, SLOPE_L2 = 8, 10.0
MIN_PAIR_CUT_ATTEMPTS = 3
SEARCH_RANGES, FITTED_RANGES = 8, 32
"""Each side of a pair has at most so many ranges in the search for pairs, and so many when it is boosted."""
MAX_SEARCHED_AXES = 64
MAX_SEARCH_WORK, MIN_SEARCHED_ROWS = 30_000_000, 2000
"""The search samples the rows, so that rows times pairs times outputs stays below the first of these."""


def train_card(
    training: TrainingSet,
    prior: Floats,
    hyperparameters: TermHyperparameters,
    limits: CardLimits,
    *,
    scale: Scale,
    calibrate: bool = False,
) -> tuple[Card, list[Floats]]:
    """Return the mean of the folds' cards, and each fold's scores for its test rows.

    With `calibrate`, all scores are multiplied by the factor that makes the held-out ones true log odds.

    The card's ranges and pairs are chosen on all rows, which flatters it on a small table. There, the test rows are
    scored instead by models whose ranges are not merged, and whose pairs were chosen without them.
    """
    initial_scores = [training.initial_scores] * len(training.folds)
    main_effects = boost_terms(training, initial_scores, _main_grids(training, limits), hyperparameters)
    if limits.terms and len(main_effects) > limits.terms:
        grids = _strongest_grids(training, main_effects, limits.terms)
        main_effects = boost_terms(training, initial_scores, grids, hyperparameters)
    unbiased_scores = add_terms(training, initial_scores, main_effects)
    loss = math.inf
    if training.held_out_count:
        loss = total_loss(training.out_of_fold(unbiased_scores), training.targets, training.weights)
    is_small = loss < LARGE_LOSS
    main_effects = _validated_terms(training, main_effects, unbiased_scores)
    main_effects = simplify_terms(training, main_effects, loss, hyperparameters.min_gain, limits)
    if limits.is_tight:  # So much is merged that the points must be fitted again, and measured as they are.
        main_effects = boost_terms(training, initial_scores, [term.grid for term in main_effects], hyperparameters)
        unbiased_scores = add_terms(training, initial_scores, main_effects)
    main_scores = add_terms(training, initial_scores, main_effects)

    max_pairs = min(limits.pairs, max(limits.terms - len(main_effects), 0)) if limits.terms else limits.pairs
    pair_grids, fold_grids = _choose_pairs(
        training, training.out_of_fold(main_scores), main_effects, max_pairs, training.folds if is_small else ()
    )
    hyperparameters = hyperparameters._replace(cut_attempts=max(hyperparameters.cut_attempts, MIN_PAIR_CUT_ATTEMPTS))
    if is_small and pair_grids:
        rounds, with_pairs = cross_validate_terms(training, unbiased_scores, fold_grids, hyperparameters)
        z_score = _z_score(training, training.out_of_fold(unbiased_scores), training.out_of_fold(with_pairs))
        if z_score > MIN_Z_FOR_PAIRS:
            hyperparameters, unbiased_scores = hyperparameters._replace(max_rounds=rounds), with_pairs
        else:
            pair_grids = []
    pairs = boost_terms(training, main_scores, pair_grids, hyperparameters)
    pairs = _validated_terms(training, pairs, add_terms(training, main_scores, pairs))
    pairs = simplify_terms(training, pairs, loss, hyperparameters.min_gain, limits)
    if limits.min_support > 1:  # Merging has made the grids much coarser, and each pair can make up for the others.
        pairs = boost_terms(training, main_scores, [pair.grid for pair in pairs], hyperparameters)

    fold_scores = unbiased_scores if is_small else add_terms(training, main_scores, pairs)
    slope = _calibration_slope(training, fold_scores) if calibrate and training.held_out_count else 1.0
    card = _finished_card(training, prior, main_effects + pairs, scale, slope, limits.min_support)
    return card, [slope * scores for scores in training.test_scores(fold_scores)]


def _main_grids(training: TrainingSet, limits: CardLimits) -> list[Grid]:
    """Return a grid for each axis that may get a term. Each range between fixed cuts is fitted by itself."""
    sums, grids = BinSums.of_each_axis(training), []
    for axis in informative_axes(training, sums) if limits.screens_columns else range(len(training.axes)):
        if training.is_fixed[axis] and not training.directions[:, axis].any():
            is_special = np.arange(training.bin_counts[axis]) > 0
        else:
            is_special = special_bins(training, axis, sums[axis], limits.min_support)
        grids.append(Grid.of_bins(axis, is_special))
    return grids


def _strongest_grids(training: TrainingSet, terms: Sequence[DraftTerm], count: int) -> list[Grid]:
    """Return the grids of the terms with fixed cuts, and of as many others as make `count`, by their gain."""
    ranked = sorted(terms, key=lambda term: (not training.is_fixed[term.grid.axes[0]], -term.gain()))
    return [term.grid for term in ranked[: max(count, int(training.is_fixed.sum()))]]


def _calibration_slope(training: TrainingSet, fold_scores: Sequence[Floats]) -> float:
    """Return the factor on the held-out scores that has the least loss. A penalty keeps it near 1 on few rows."""
    held_out = np.concatenate([fold.test for fold in training.folds])
    scores, targets = training.out_of_fold(fold_scores)[:, held_out], training.targets[:, held_out]
    slope = 1.0
    for _ in range(NEWTON_STEPS):
        residuals, hessians = residuals_and_hessians(slope * scores, targets, training.weights[held_out])
        gradient = (residuals * scores).sum() - SLOPE_L2 * (slope - 1)
        slope += float(np.clip(gradient / ((hessians * scores**2).sum() + SLOPE_L2), -slope / 2, slope / 2))
    return slope


def _finished_card(
    training: TrainingSet, prior: Floats, drafts: Sequence[DraftTerm], scale: Scale, slope: float, min_support: int
) -> Card:
    """Average the folds, move each term's mean into the base, and round.

    So 0 is what an average case gets from a term, and it is also given to a cell with too few rows for a line.
    """
    terms = []
    for draft in drafts:
        points = draft.points.mean(axis=2) - draft.mean_points()
        is_fixed = bool(training.is_fixed[draft.grid.axes[0]])
        is_line = draft.support >= min_support
        is_line[1:] |= is_fixed
        points[~is_line] = 0
        grid, rounded = draft.grid, np.round(points * slope * scale.factor)
        if rounded.any() or is_fixed:
            support = draft.support * is_line
            terms.append(Term(grid.axes, grid.down, grid.across, points=rounded, support=support, is_fixed=is_fixed))
    terms.sort(key=lambda term: (len(term.axes), -term.importance))
    base = prior + sum(draft.mean_points() for draft in drafts)
    return Card(training.axes, np.round(scale.offset + base * slope * scale.factor).astype(np.int64), terms, scale)


def _validated_terms(
    training: TrainingSet, terms: Sequence[DraftTerm], fold_scores: Sequence[Floats]
) -> list[DraftTerm]:
    """Return the terms that do well enough on held-out rows; all, if there are none. `fold_scores` include them all."""
    if not training.held_out_count:
        return list(terms)
    scores = training.out_of_fold(fold_scores)
    fold_of_row = np.zeros(training.row_count, np.intp)
    for number, fold in enumerate(training.folds):
        fold_of_row[fold.test] = number
    kept = []
    for term in terms:
        centred = (term.points - term.mean_points()).astype(np.float32).reshape(-1, len(training.folds), len(scores))
        without_term = scores - centred[term.grid.cells(training.bins), fold_of_row].T
        has_date_part = any(training.axes[axis].column in training.date_parts for axis in term.grid.axes)
        min_z = MIN_Z_FOR_DATE_PART if has_date_part else MIN_Z_FOR_TERM
        if training.is_fixed[term.grid.axes[0]] or _z_score(training, without_term, scores) > min_z:
            kept.append(term)
    return kept


def _z_score(training: TrainingSet, before: Floats, after: Floats) -> float:
    """Return by how many standard errors the scores `after` have a lower loss on the held-out rows than `before`."""
    held_out = np.concatenate([fold.test for fold in training.folds])
    losses_before, losses_after = (row_losses(each, training.targets, training.weights) for each in (before, after))
    gains = (losses_before - losses_after)[held_out].astype(np.float64)
    return float(gains.sum() / (np.sqrt((gains**2).sum()) + 1e-12))


def _choose_pairs(
    training: TrainingSet, scores: Floats, main_effects: Sequence[DraftTerm], max_pairs: int, folds: Sequence[Fold]
) -> tuple[list[Grid], list[list[Grid]]]:
    """Return the pairs in whose cells the residuals of `scores` are furthest above what chance would make them.

    The second result has as many pairs for each of `folds`, chosen without its test rows. An axis that is monotone or
    has fixed cuts is in no pair.
    """
    spread = {term.grid.axes[0]: float(term.points.std()) for term in main_effects}
    unconstrained = np.flatnonzero(~training.directions.any(axis=0) & ~training.is_fixed).tolist()
    strongest_first = sorted(unconstrained, key=lambda axis: -spread.get(axis, 0))
    axes = sorted(strongest_first[:MAX_SEARCHED_AXES])
    pairs = list(combinations(axes, 2))
    if not pairs or not max_pairs:
        return [], []
    strengths = _pair_strengths(training, scores, axes, folds)
    count = min(max_pairs, np.count_nonzero(strengths[:, 0] > 0))
    best = np.argsort(-strengths, axis=0, kind="stable")[:count]
    chosen_axes = {axis for number in np.unique(best) for axis in pairs[number]}
    ranges = {axis: _coarse_ranges(training, axis, FITTED_RANGES) for axis in chosen_axes}

    def grid(first: int, second: int) -> Grid:
        return Grid((first, second), down=ranges[first], across=ranges[second])

    on_all_rows, *by_fold = ([grid(*pairs[number]) for number in numbers] for numbers in best.T.tolist())
    return on_all_rows, by_fold


def _pair_strengths(training: TrainingSet, scores: Floats, axes: list[int], folds: Sequence[Fold]) -> Floats:
    """Return a row for each pair of `axes`: its strength on all rows, and then without each fold's test rows."""
    pair_count = math.comb(len(axes), 2)
    sample_size = max(MAX_SEARCH_WORK // (pair_count * len(scores)), MIN_SEARCHED_ROWS)
    sample = slice(None, None, math.ceil(training.row_count / sample_size))
    # Rows are summed by group. Group 0 is the rows that no fold holds out, and the others are each fold's test rows.
    group_of_row, group_count = np.zeros(training.row_count, np.intp), len(folds) + 1
    for number, fold in enumerate(folds, 1):
        group_of_row[fold.test] = number
    ranges = {axis: _coarse_ranges(training, axis, SEARCH_RANGES).take(training.bins[axis, sample]) for axis in axes}
    weights = training.weights[sample]
    residuals, hessians = residuals_and_hessians(scores[:, sample], training.targets[:, sample], weights)
    # `hessians * weights` is the variance of the weighted residuals.
    gradients = np.concatenate([residuals, hessians * weights], dtype=np.float64)

    def strengths_with_later_axes(first: int) -> Floats:
        offsets = SEARCH_RANGES * (SEARCH_RANGES * group_of_row[sample] + ranges[first])
        histograms = []
        for second in axes[axes.index(first) + 1 :]:
            cells = offsets + ranges[second]
            histograms.append([np.bincount(cells, each, group_count * SEARCH_RANGES**2) for each in gradients])
        by_group = np.array(histograms, np.float32).reshape(
            len(histograms), 2, len(scores), group_count, SEARCH_RANGES, SEARCH_RANGES
        )
        of_all_rows = by_group.sum(axis=3, keepdims=True)
        without_each_fold = of_all_rows - by_group[:, :, :, 1:]
        return _excess_chi_square(np.concatenate([of_all_rows, without_each_fold], axis=3))

    return np.concatenate(parallel_map(strengths_with_later_axes, axes[:-1]))


def _excess_chi_square(histograms: Floats) -> Floats:
    """Return how far each pair's chi-square exceeds its degrees of freedom, on its grid or on a coarser one.

    `histograms` is pairs, by residual and Hessian, by outputs, by sets of rows, by ranges down, by ranges across.
    """
    excesses = []
    while histograms.shape[-1] > 1:
        residuals, hessians = histograms[:, 0], histograms[:, 1]
        excesses.append(((residuals**2 - hessians) / (hessians + 1)).sum(axis=(1, 3, 4)))
        histograms = histograms[..., ::2, :] + histograms[..., 1::2, :]
        histograms = histograms[..., ::2] + histograms[..., 1::2]
    largest: Floats = np.max(excesses, axis=0)
    return largest


def _coarse_ranges(training: TrainingSet, axis: int, max_ranges: int) -> Ints:
    bin_rows = np.bincount(training.bins[axis], minlength=training.bin_counts[axis])
    return coarse_ranges(bin_rows, max_ranges, ordered=bool(training.is_ordered[axis]))
