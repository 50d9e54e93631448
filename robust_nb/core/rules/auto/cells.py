"""The test for bad cells: each against its row's others, with a limit for each column's tail."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cell_cut import CellCut
from robust_nb.core.gaussian.shapes import LowRankGaussian, View
from robust_nb.core.robust_scale import sorted_columns
from robust_nb.core.rules.auto.far import unpulled
from robust_nb.core.rules.auto.tails import FALSE_ALARM, TAIL_ROWS, tail_limits
from robust_nb.rows import in_pieces

# The share of the rows that Student columns may cost, all together.
CELL_LOSS = 0.005
# With fewer rows a feature than this, errors of prediction make the centre of every column look
# Gaussian. The tail is then also read from all cells together, at this quantile.
SHARED_TAIL_ROWS, SHARED_TAIL_LEVEL = 5, 0.995
# A row's noise is estimated from its other cells and this many typical ones.
STEADINESS = 4.0
# Where many cells are repaired, this share of them may be good: a bad one left in costs far more.
# It is rounded down to whole cells, so a table with a few bad cells loses no good one.
FALSE_DISCOVERY = 0.05
# Sizes are sorted in the precision of the errors, and this fits single precision.
_LARGEST_SIZE = 1e30


def cell_cut(
    view: View, fitted: Mask, among: Mask, total: int, damage: float = 0.0
) -> tuple[CellCut, Array]:
    """Give the cut for a table of `total` rows, and each row's worst cell as if the row were new.

    The tails are those of the rows `among`. `damage` is the share of cells known to be bad.
    """
    count, width = int(np.count_nonzero(fitted)), view.block.shape[1]
    spare = max(count - view.white.shape[1] - 1, 1)
    chance = max(FALSE_ALARM, np.floor(FALSE_DISCOVERY * damage * total * width)) / (total * width)
    limit = float(-stdtrit(spare, chance / 2) * count / spare)
    share = unpulled(view, fitted)
    squares, seen = view.squared_distance / share, width - view.missing
    typical = max(float(np.median((squares / np.maximum(seen, 1))[among])), 1.0)
    cut = CellCut(limit, np.ones(width), typical, STEADINESS)

    def as_if_new(errors: Array, rows: slice | Index) -> Array:
        own, left = np.square(errors, dtype=float), share[rows, None]
        own /= left
        pull = own * (fitted[rows, None] / count)
        if isinstance(view.gaussian, LowRankGaussian):
            # Here `share` knows only the axes, and not that a cell widened its column's noise.
            own /= left * np.maximum(1 - pull * left, 1 / count)
        else:
            own /= left * (1 + pull)
        noise = cut.row_noise(squares[rows], seen[rows], own)
        return np.divide(np.sqrt(own, out=own), noise, out=own)

    def seen_sizes(rows: Index) -> Array:
        sizes = as_if_new(errors[rows], rows)
        return np.where(view.gaps.missing[rows], np.nan, sizes) if view.gaps else sizes

    errors = view.cell_deviations
    sizes = in_pieces(
        lambda rows: np.minimum(seen_sizes(rows), _LARGEST_SIZE).astype(errors.dtype),
        np.flatnonzero(among)[:TAIL_ROWS],
        width=width,
    )
    allowance = tail_limits(sorted_columns(sizes), 1, CELL_LOSS / width, limit) / limit
    if count < SHARED_TAIL_ROWS * width:
        together = np.sort(sizes, axis=None)[None]
        shared = tail_limits(together, 1, CELL_LOSS / width, limit, SHARED_TAIL_LEVEL)
        allowance = np.maximum(allowance, shared / limit)
    cut = replace(cut, allowance=allowance)
    worst = cut.worst_columns(view)
    sizes = as_if_new(np.take_along_axis(errors, worst[:, None], 1), slice(None))
    return cut, sizes[:, 0] / allowance[worst]


def column_outliers(sample: Array, blur: Array, total: int) -> Mask:
    """Mark the cells that are strange in their own column, whatever the rest of their row."""
    width = sample.shape[1]
    spread = np.sqrt(1 + blur)
    least = -stdtrit(max(len(sample) // 3, 1), FALSE_ALARM / (2 * total * width))
    ordered = sorted_columns(np.abs(sample[:TAIL_ROWS]))
    ordered /= spread[:, None]
    limits = tail_limits(ordered, 1, CELL_LOSS / width, least) * spread
    return in_pieces(lambda piece: np.abs(piece) > limits, sample)
