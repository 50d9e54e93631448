"""How far from a gaussian a single row may lie."""

import numpy as np
from scipy.special import chdtri, fdtri, ndtri

from robust_nb._types import Array, Mask
from robust_nb.core.frame_cuts import FarCut
from robust_nb.core.gaussian.shapes import LowRankGaussian, View
from robust_nb.core.quantiles import quantiles
from robust_nb.core.thresholds import filter as limits

_UPPER_QUARTILE = ndtri(0.75)


def fence(view: View, fitted: Mask, tests: int, heavy_tails: bool) -> tuple[FarCut, Array]:
    """Give the cut for a table of `tests` rows, and each row's measure as if it were new.

    The `fitted` rows pulled the gaussian towards themselves; leaving each out undoes that, so that
    one limit serves fitted, rejected and new rows alike.
    """
    count, width = int(fitted.sum()), view.white.shape[1]
    own = view.squared_length * count / (count - 1) ** 2
    kept_share = np.where(fitted, np.clip(1 - own, 1e-12, 1), 1.0)
    distance = np.sqrt(view.squared_radius / kept_share)
    chance = limits.FALSE_ALARM / tests
    limit = _hotelling_limit(count - 1, width, chance)
    # A handful of rows needs the fence too: each of two is infinitely far from the other.
    if heavy_tails or count < limits.MIN_FILTER_ROWS:
        limit = _stretched(
            distance[fitted], max(limit, log_fence(distance[fitted], width)), width, chance
        )
    if not isinstance(view.gaussian, LowRankGaussian):
        return FarCut(limit, 0.0), distance

    share = np.where(fitted, kept_share, 1 + view.squared_radius / count)
    residual = np.sqrt(view.squared_residual / np.maximum(share, 1 / count))
    # A row that has an axis to itself shows no residual, so the quartiles count it as a large one,
    # and they count pruned rows too: a heavy tail must not look lighter for what it has lost.
    alone = kept_share < 0.5
    ranked = np.where(alone, residual / np.sqrt(share), residual)
    weight = limit / _residual_limit(ranked, chance, len(view.gaussian.mean))
    measure = np.maximum(distance, weight * residual)
    # Left out, such a row would take its axis with it, and leave at most its length as residual.
    length = np.linalg.norm(view.filled[alone] - view.gaussian.mean, axis=1)
    measure[alone] = np.minimum(measure[alone], weight * length)
    return FarCut(limit, weight), measure


def _hotelling_limit(count: int, width: int, chance: float) -> float:
    """Give the distance that a new Gaussian row exceeds with this chance."""
    spare = max(count - width, 1)
    stretch = width * (count + 1) * max(count - 1, 1) / (count * spare)
    return float(np.sqrt(stretch / fdtri(spare, width, chance)))


def _stretched(distances: Array, limit: float, width: int, chance: float) -> float:
    """Widen the limit, in log distance, as much as the tail inside it is wider than a Gaussian's.

    Quartiles miss a tail that turns heavy late. Growing the limit from below keeps detached
    outliers from having a say.
    """
    levels = (0.5, 1 - limits.TAIL_QUANTILE, chance)
    centre, shoulder, end = np.log([_hotelling_limit(len(distances), width, p) for p in levels])
    for _ in range(limits.STRETCH_STEPS):
        middle, tail = quantiles(distances[distances <= limit], [0.5, limits.TAIL_QUANTILE])
        if middle > 0:
            stretch = np.log(tail / middle) * (end - centre) / (shoulder - centre)
            limit = max(limit, middle * np.exp(min(stretch, np.log(limits.WIDEST_STRETCH))))
    return float(limit)


def log_fence(distances: Array, width: int) -> float:
    """Give a fence on log distance that follows the tail's weight, as the quartiles show it."""
    middle, upper = quantiles(distances, [0.5, 0.75])
    centre, end = fdtri(width, limits.HEAVIEST_TAIL, [0.5, 1 - limits.HEAVIEST_TAIL_LOSS])
    widest = np.sqrt(end / centre)
    step = min(upper / middle, widest) if middle > 0 else 1.0
    return float(middle * min(step ** (1 + limits.FENCE_STEPS), widest))


def tail_weight(distances: Array, width: int) -> float:
    """Give the step from median to upper quartile of log distance, over a Gaussian's."""
    middle, upper = quantiles(distances, [0.5, 0.75])
    centre, quartile = np.sqrt(chdtri(width, [0.5, 0.25]))
    return float(np.log(upper / middle) / np.log(quartile / centre)) if middle > 0 else 0.0


def _residual_limit(residuals: Array, chance: float, width: int) -> float:
    """Treat squared residuals as scaled chi-squared, whose cube root is nearly Gaussian."""
    low, middle, high = quantiles(residuals ** (2 / 3), [0.25, 0.5, 0.75])
    # Independent noise in every column gives the least spread that is possible.
    spread = max((high - low) / (2 * _UPPER_QUARTILE), middle * np.sqrt(2 / (9 * width)))
    gaussian = (middle - ndtri(chance) * spread) ** 1.5
    margin = 1 + limits.RESIDUAL_MARGIN / len(residuals)
    floor = limits.EXACT_RELATION * np.sqrt(width)
    return float(max(margin * max(gaussian, log_fence(residuals, 1)), floor))
