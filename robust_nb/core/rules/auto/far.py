"""The test for far rows: Mahalanobis distance, with a limit that follows the tail's weight."""

import numpy as np
from scipy.special import fdtri, ndtri

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import EllipsoidCut
from robust_nb.core.gaussian.fitting import residual_doubt
from robust_nb.core.gaussian.shapes import LowRankGaussian, View
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.robust_scale import center_and_spread
from robust_nb.core.rules.auto.tails import FALSE_ALARM, tail_limits

# The share of a Student population that the limit may cost.
FAR_LOSS = 0.003
# Distances from the axes are so concentrated in wide data that estimating each column's scale
# shifts new rows past any limit. The shift is this over n, in Gaussian tables up to 2,000 wide.
RESIDUAL_MARGIN = 5.0
# Keeps a row that sets the limit clear of rounding.
AXIS_MARGIN = 1e-3


def unpulled(view: View, fitted: Mask) -> Array:
    """Give the factor by which each row's squared distance shrank because the fit saw the row."""
    count = int(np.count_nonzero(fitted))
    own = view.squared_length * count / max(count - 1, 1) ** 2
    return np.where(fitted, np.clip(1 - own, 1e-12, 1), 1.0)


def far_cut(
    view: View, fitted: Mask, among: Mask, total: int, heavy_tails: bool
) -> tuple[EllipsoidCut, Array]:
    """Give the cut for a table of `total` rows, and each row's measure as if it were new.

    The `fitted` rows pulled the Gaussian towards themselves; leaving each out undoes that, so that
    one limit serves fitted, rejected and new rows alike. The tail is that of the rows `among`.
    """
    count, width = int(np.count_nonzero(fitted)), view.white.shape[1]
    share = unpulled(view, fitted)
    distance = np.sqrt(view.squared_radius / share)
    chance = FALSE_ALARM / total
    limit = hotelling_limit(count - 1, width, chance)
    # Each of two rows is infinitely far from the other, so a handful needs the tail's limit too.
    if heavy_tails or count <= width + 2:
        limit = float(tail_limits(np.sort(distance[among])[None], width, FAR_LOSS, limit)[0])
    if not isinstance(view.gaussian, LowRankGaussian):
        return EllipsoidCut(limit), distance

    stretch = np.where(fitted, share, 1 + view.squared_radius / count)
    residual = np.sqrt(view.squared_residual / np.maximum(stretch, 1 / count))
    # A row that has an axis to itself shows no residual, so the quantiles count it as a large one.
    alone = share < 0.5
    ranked = np.where(alone, residual / np.sqrt(stretch), residual)
    longest = _residual_limit(ranked[among], chance, len(view.gaussian.mean))
    longest *= residual_doubt(view, fitted)
    # Left out, such a row would take its axis with it, and leave at most its length as residual.
    length = np.linalg.norm(view.filled[alone] - view.gaussian.mean, axis=1)
    # If that is short enough, the limit must also spare the row where it lies, on its axis.
    on_axis = view.squared_radius[alone][length <= longest].max(initial=0)
    limit = max(limit, (1 + AXIS_MARGIN) * float(np.sqrt(on_axis)))
    weight = limit / longest
    measure = np.maximum(distance, weight * residual)
    measure[alone] = np.minimum(measure[alone], weight * length)
    return EllipsoidCut(limit, weight), measure


def hotelling_limit(count: int, width: int, chance: float) -> float:
    """Give the distance from a fit of `count` Gaussian rows that a new one exceeds by `chance`."""
    spare = max(count - width, 1)
    stretch = width * (count + 1) * max(count - 1, 1) / (max(count, 1) * spare)
    return float(np.sqrt(stretch / fdtri(spare, width, chance)))


def _residual_limit(residuals: Array, chance: float, width: int) -> float:
    """Treat squared residuals as scaled chi-squared, whose cube root is nearly Gaussian."""
    middle, spread = center_and_spread(residuals ** (2 / 3))
    # Independent noise in every column gives the least spread that is possible.
    spread = max(spread, middle * np.sqrt(2 / (9 * width)))
    least = (middle - ndtri(chance) * spread) ** 1.5
    limit = tail_limits(np.sort(residuals)[None], width, FAR_LOSS, least)[0]
    margin = 1 + RESIDUAL_MARGIN / len(residuals)
    return float(max(margin * limit, EXACT_RELATION * np.sqrt(width)))
