"""Fitting the one component of a wide table, from the cells that its rows have."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.density.density import Shapes
from robust_nb.core.density.fitting import RIDGE, WIDEST
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.gaussian.fitting import principal_axes

# The columns each borrow this many rows of the typical noise, so that none collapses.
BORROWED_ROWS = 4
# The component has at most one axis for this many rows, up to the second figure. Smooth spectra
# need many.
ROWS_PER_AXIS, MOST_AXES = 3, 40
# Each refill leaves about the missing share of the last one's error. They go on until this much is
# left, or for this many steps.
FILL_ERROR, MOST_REFILLS = 0.02, 4


def low_rank_shapes(rows: Array, usable: Mask, nugget: Array, folds: int) -> list[Shapes]:
    """Give the component without each fold in turn, and last with all rows.

    Each fit fills its own gaps. Cells filled from a fit of all rows would echo the held-out ones.
    """
    fold, width = np.arange(len(rows)) % folds, len(nugget)
    rank = max(min(int(usable.sum()) // ROWS_PER_AXIS, MOST_AXES, width // 2), 1)
    seen = np.maximum(np.count_nonzero(~np.isnan(rows), axis=1), 1)
    squares = np.nansum(np.square(rows), axis=1) * width / seen
    trust = np.minimum(WIDEST * max(np.median(squares[usable]), width) / (squares + 1e-9), 1)
    chosen = [usable & (fold != i) for i in range(folds + 1)]
    return [_through_gaps(rows[own], trust[own], nugget, rank) for own in chosen]


def _through_gaps(rows: Array, trust: Array, nugget: Array, rank: int) -> LowRankShape:
    missing, width = np.isnan(rows), len(nugget)
    if len(rows) < 2 or missing.all():
        return LowRankShape(np.zeros(width), np.zeros((width, 1)), np.ones(width))
    if not missing.any():
        return _low_rank(rows, missing, trust, nugget, rank)[0]
    guesses = trust @ np.nan_to_num(rows) / np.maximum(trust @ ~missing, 1e-300)
    shape, real = _low_rank(np.where(missing, guesses, rows), missing, trust, nugget, rank)
    refills = min(int(np.ceil(np.log(FILL_ERROR) / np.log(missing.mean()))), MOST_REFILLS)
    # An axis of mere noise would fill each row with its own echo.
    for _ in range(refills if real else 0):
        filled = np.where(missing, -shape.condition(rows).excess[0], rows)
        shape = _low_rank(filled, missing, trust, nugget, rank)[0]
    return shape


def _low_rank(
    rows: Array, missing: Mask, trust: Array, nugget: Array, rank: int
) -> tuple[LowRankShape, bool]:
    """Fit some filled rows, which are overwritten. Also say whether any axis stands out."""
    count = len(rows)
    mean = trust @ rows / trust.sum()
    rows -= mean
    rows *= np.sqrt(trust)[:, None]
    variances, axes = principal_axes(rows, min(rank, count - 1))
    left = np.einsum("ij,ij", rows, rows) - (count - 1) * np.cumsum(variances)
    real = int(np.cumprod((count - 1) * variances > _noise_edge(left, missing)).sum())
    variances, axes = variances[: max(real, 1)], axes[:, : max(real, 1)]
    rows -= rows @ axes @ axes.T
    rows[missing] = 0
    seen, used = count - np.count_nonzero(missing, axis=0), 1 + len(variances)
    spare = np.maximum(seen - used, 1)
    noise = np.einsum("ij,ij->j", rows, rows) / spare
    noise += BORROWED_ROWS / (BORROWED_ROWS + spare) * np.maximum(np.median(noise) - noise, 0)
    # A column that gaps leave no cell to spare shows no noise, so it keeps its standard variance.
    noise = np.where((seen <= used) & (seen < count), np.maximum(noise, 1), noise)
    # A regression on fewer cells errs more on a new one.
    noise *= (1 + used / np.maximum(seen, used)) / (1 + used / max(count, used))
    noise += nugget + RIDGE * max(variances[0], 1)
    return LowRankShape(mean, axes * np.sqrt(variances), noise), real > 0


def _noise_edge(left: Array, missing: Mask) -> Array:
    """Give the largest sum of squares that noise alone gives an axis (Marchenko and Pastur).

    `left` is the sum of squares beyond each axis. The table counts as high and as wide as the
    column and the row of its average cell.
    """
    down, across = (np.count_nonzero(~missing, axis=axis) for axis in (0, 1))
    cells, taken = down.sum(), 1 + np.arange(len(left))
    height, width = down @ down / cells, across @ across / cells
    spare = np.maximum(height - 1 - taken, 1) * np.maximum(width - taken, 1)
    noise = left / spare * height * width / cells
    return noise * max(height - 1, 1) * (1 + np.sqrt(width / height)) ** 2
