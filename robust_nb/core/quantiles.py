"""Quantiles of one vector."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from robust_nb._types import Array


def quantiles(values: Array, levels: Sequence[float] | Array) -> Array:
    """Give what `np.quantile` does for finite values, several times faster at a pilot's size."""
    places = np.asarray(levels) * (len(values) - 1)
    return np.interp(places, np.arange(len(values)), np.sort(values))


def center_and_spread(values: Array) -> tuple[float, float]:
    """Give the median, and half the range that one deviation spans in a Gaussian."""
    low, middle, high = quantiles(values, ndtr([-1.0, 0.0, 1.0]))
    return float(middle), float(high - low) / 2
