"""Choosing the members' weights, the tail and the stretch, by how well they suit unseen rows."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.density import Density, log_anything, log_student, log_sum, shares_of
from robust_nb.core.density.shortlist import Shortlist

# The tails that are tried, in degrees of freedom. The last is Gaussian.
FREEDOMS = (3.0, 4.0, 6.0, 9.0, 14.0, 24.0, 48.0, 100.0, 300.0, 1e4)
# Few rows cannot rule a heavy tail out, so the heaviest is taken whose log likelihood is within
# this much of the best: one standard error and a half.
AS_GOOD = 1.1
# A level pays this much log likelihood for each unit of 1 / freedom by which its tail is heavier
# than the whole table's. So four degrees of freedom among Gaussian levels need odds of 150 to 1.
POOLED_PULL = 20.0
# The members share this much of the weight equally, so that none is lost to chance.
SHARED_WEIGHT = 0.1
# Rows enough to tell neighbouring tails apart, and the components that hold nearly all of a row.
_ROWS, _NEAREST = 1_500, 3
_WEIGHT_STEPS, _STRETCH_STEPS = 10, 4


def calibrated(
    density: Density, sizes: list[int], rows: Array, usable: Mask, pooled: Density | None
) -> Density:
    """Calibrate on the `usable` rows. The components belong to members of the given `sizes`.

    If the rows are one level of a table, the tail is drawn towards that of the `pooled` levels.
    """
    positions = np.flatnonzero(usable)[:_ROWS]
    if density.is_low_rank:
        sums = Shortlist.of(density, rows, positions, 0)
        found, seen = sums.condition(np.arange(len(positions)), None, rows.shape[1]), sums.seen
    else:
        found = density.condition(rows[positions], positions)
        seen = np.count_nonzero(~np.isnan(rows[positions]), axis=1)
    parts = density.log_parts(found.squares, found.log_dets, seen)
    weights = np.log(np.repeat(_stacked(np.split(parts, np.cumsum(sizes)[:-1])), sizes))
    nearest = np.argsort(-parts - weights[:, None], axis=0)[:_NEAREST]
    squares, log_dets = (np.take_along_axis(v, nearest, 0) for v in (found.squares, found.log_dets))
    weights += density.log_weights
    anything = log_anything(found.squares[0], found.log_dets[0], seen)
    heights, fits = weights[nearest] - log_dets / 2, list[tuple[float, float, float]]()
    for freedom in FREEDOMS:
        likelihood, _, stretch = _fit(freedom, squares, heights, seen, anything)
        heavier = max(1 / freedom - 1 / pooled.freedom, 0) if pooled else 0
        fits.append((likelihood - POOLED_PULL * heavier, freedom, stretch))
        # Past its peak the likelihood only falls.
        if fits[-1][0] < max(fits)[0]:
            break
    best = max(fits)[0]
    _, freedom, stretch = next(fit for fit in fits if fit[0] >= best - (0 if pooled else AS_GOOD))
    return replace(density, log_weights=weights, freedom=freedom, stretch=stretch)


def _stacked(members: list[Array]) -> Array:
    """Give the weights under which the members' densities suit the rows best."""
    logs, weights = np.array([log_sum(parts) for parts in members]), np.ones(len(members))
    for _ in range(_WEIGHT_STEPS):
        weights = shares_of(logs + np.log(weights)[:, None]).mean(axis=1)
    return (1 - SHARED_WEIGHT) * weights + SHARED_WEIGHT / len(weights)


def _fit(
    freedom: float, squares: Array, heights: Array, seen: Index, anything: Array
) -> tuple[float, float, float]:
    """Give the log likelihood of a tail, the tail, and its best stretch.

    Rows that could be anything are fitted beside it, or scattered junk would make the tail heavy.
    """
    stretch, junk = max(float(np.median(squares[0] / np.maximum(seen, 1))), 1e-3), 0.01
    heights, logs = (
        heights + log_student(np.zeros(1), seen, freedom),
        np.empty((len(squares) + 1, len(seen))),
    )
    for _ in range(_STRETCH_STEPS):
        spread = 1 + squares / (stretch * freedom)
        logs[:-1] = heights - (freedom + seen) / 2 * np.log(spread)
        logs[:-1] += np.log1p(-junk) - seen / 2 * np.log(stretch)
        logs[-1] = anything + np.log(junk)
        shares = shares_of(logs)
        junk = min(max(float(shares[-1].mean()), 0.1 / len(seen)), 0.5)
        trust = shares[:-1] * (1 + seen / freedom) / spread
        stretch = max(float(np.vdot(trust, squares) / max(trust.sum(axis=0) @ seen, 1e-9)), 1e-3)
    # Rounded columns lie nearer than their nugget says, which must not narrow the others.
    return float(log_sum(logs).sum()), freedom, max(stretch, 1.0)
