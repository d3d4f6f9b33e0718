"""Merging the ranges of a term until it is short enough to read."""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats, Ints
from .engine import Objective
from .grids import Grid, TermDraft
from .kernels.terms import merge_order

READABLE = {1: 10, 2: 8}
"""How many ranges a term of one axis, or each side of a pair, has before a further one must earn its place."""
PRICES = (np.inf, 3e-4, 1e-4, 3e-5, 1e-5)
"""What such a range must earn, as a share of the whole loss. The highest price that costs no accuracy is taken."""
TOLERANCE = 0.01
"""A rise of the loss by this share is no loss of accuracy."""


def shortened_drafts(
    objective: Objective, drafts: Sequence[TermDraft], loss: float, least_gain: float
) -> list[TermDraft]:
    """Return the drafts with their ranges merged, less those that lower the loss by under `least_gain`.

    `loss` is the total held-out loss with the drafts as they are, or infinite if it is not known.
    """
    drafts = [draft for draft in drafts if _earns_a_place(draft, least_gain)]
    plans, needed = [_plan(objective, draft, 0) for draft in drafts], sum(map(_gain, drafts)) - TOLERANCE * loss
    for share in PRICES:
        price = max(share * loss, least_gain)
        merged = [_merged(objective, *each, price, least_gain) for each in zip(drafts, plans, strict=True)]
        if sum(map(_gain, merged)) >= needed:
            break
    return [draft for draft in merged if _earns_a_place(draft, least_gain)]


def _earns_a_place(draft: TermDraft, least_gain: float) -> bool:
    """Return whether a term is worth reading. It must still tell cases apart by each of its columns."""
    sides = [np.count_nonzero(draft.support.sum(axis=side)) for side in (1, 0)][: len(draft.grid.axes)]
    return bool(min(sides) > 1) and _gain(draft) > least_gain * len(sides) ** 2


def _gain(draft: TermDraft) -> float:
    """Return how much the loss would rise, to second order, if the term gave every case the same points."""
    points = draft.points.mean(axis=2)
    return float((draft.weights * (points - np.average(points, (0, 1), draft.weights)) ** 2).sum() / 2)


def _plan(objective: Objective, draft: TermDraft, side: int) -> tuple[Ints, Floats]:
    """Return the order in which the ranges from 1 of one side would merge, and the cost of each merge."""
    points, weights = (each.swapaxes(0, side)[1:] for each in (draft.points.mean(axis=2), draft.weights))
    count = len(points)
    merges, costs = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    points, weights = (each.reshape(count, -1).copy() for each in (points, weights))
    ordered = bool(objective.ordered[draft.grid.axes[side]])
    merge_order(points, weights, ordered, np.empty((count, count)), np.arange(count), merges, costs)
    return merges + 1, costs


def _merged(
    objective: Objective, draft: TermDraft, plan: tuple[Ints, Floats], price: float, least_gain: float
) -> TermDraft:
    sides = len(draft.grid.axes)
    for side in range(sides):
        merges, costs = _plan(objective, draft, side) if side else plan
        too_long = np.arange(len(costs) + 1, 1, -1) > READABLE[sides]
        worth_it = costs < np.where(too_long, price, least_gain) * sides**2
        ranges = np.arange(len(costs) + 2)
        for kept, joining in merges[: np.append(worth_it, False).argmin()][::-1].tolist():
            ranges[joining] = ranges[kept]
        draft = _pooled(draft, side, np.unique(ranges, return_inverse=True)[1])
    return draft


def _pooled(draft: TermDraft, side: int, ranges: Ints) -> TermDraft:
    """Return the draft in which each range of one side is replaced by its entry of `ranges`."""
    order = np.argsort(ranges, kind="stable")
    firsts = ranges[order].searchsorted(np.arange(ranges.max() + 1))

    def summed(array: Floats) -> Floats:
        return np.add.reduceat(array.take(order, axis=side), firsts, axis=side)

    weights, maps = summed(draft.weights), [draft.grid.down, draft.grid.across]
    maps[side] = ranges[maps[side]].astype(np.uint8)
    points = summed(draft.points * draft.weights[:, :, None]) / weights[:, :, None]
    return TermDraft(Grid(draft.grid.axes, *maps), points, weights, summed(draft.support))  # type: ignore[arg-type]
