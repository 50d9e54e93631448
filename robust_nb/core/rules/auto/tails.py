"""How far out an honest row or cell may lie, given the weight of the tail that the data shows."""

from functools import lru_cache

import numpy as np
from scipy.special import fdtri

from robust_nb._types import Array, Index
from robust_nb.core.robust_scale import sorted_counts, sorted_quantiles

# The chance that a clean Gaussian table loses any row to one test.
FALSE_ALARM = 0.01
# Degrees of freedom of the heaviest honest tail. Without a bound, outliers that reach the upper
# quantile would push the limit out past themselves.
HEAVIEST_TAIL = 2.0
# Rows from which a tail is read: its ninth decile then has an error under 2%.
TAIL_ROWS = 4_000
# The tail is read first where a fifth of outliers cannot reach, then further out without them.
_LEVELS = (0.75, 0.9, 0.9)
# The log of such a quantile over the median has at most this variance over n, in Gaussian cells.
_RATIO_VARIANCE = 1.5
# Far past any honest tail. Tied columns, whose median is next to 0, stop here.
_HEAVIEST_RATIO = 3.0
_FREEDOMS = 1 / np.linspace(1e-5, 1 / HEAVIEST_TAIL, 26)


@lru_cache(maxsize=256)
def _log_ratios(width: int, level: float) -> Array:
    """Give the log of a quantile over the median of a Student distance, for each of `_FREEDOMS`."""
    return np.log(fdtri(width, _FREEDOMS, level) / fdtri(width, _FREEDOMS, 0.5)) / 2


def tail_limits(ordered: Array, width: int, loss: float, least: Array | float) -> Array:
    """Give a limit for each of the `sorted_columns` of some distances in `width` dimensions.

    It is where a Student law with the same median and upper quantile loses the share `loss`, or
    else `least`. The limit grows from below, so that detached outliers have no say in it.
    """
    counts = sorted_counts(ordered)
    for level in _LEVELS:
        middle, upper = np.where(
            counts > 0, sorted_quantiles(ordered, [0.5, level], counts), np.nan
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            seen = np.minimum(np.fmax(np.log(upper / middle), 0), _HEAVIEST_RATIO)
        seen = _pooled(seen, counts)
        reach = np.interp(seen, _log_ratios(width, level), _log_ratios(width, 1 - loss))
        limits = np.fmax(middle * np.exp(reach), least)
        counts = (ordered <= limits[:, None]).sum(axis=1, dtype=np.int32)
    return limits


def _pooled(seen: Array, counts: Index) -> Array:
    """Draw the columns' tails together, as far as chance explains their differences."""
    if len(seen) == 1:
        return seen
    noise, common = _RATIO_VARIANCE / np.maximum(counts, 1), np.median(seen)
    real = max(float(np.mean(np.minimum((seen - common) ** 2, 1) - noise)), 0.0)
    return common + (seen - common) * real / (real + noise)
