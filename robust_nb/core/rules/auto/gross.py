"""The test for rows so large that they would swamp any covariance."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.filter.cuts import BallCut
from robust_nb.core.gaussian.shapes import squared_lengths

# Rows this many times further from the medians than the typical row are in no covariance.
# Nearer ones cost it at most six digits.
GROSS_RATIO = 1e3


def gross_cut(sample: Array) -> tuple[BallCut, Array]:
    """Give the cut, and each row's distance from the medians over the cells that it has.

    It is NaivePrune without pairwise distances: a row far from most rows is far from the medians.
    """
    squares = squared_lengths(sample)
    if np.isnan(squares).any():
        squares = np.nansum(sample**2, axis=1)
    lengths = np.sqrt(squares)
    typical = max(float(np.median(lengths)), np.sqrt(sample.shape[1]))
    return BallCut(GROSS_RATIO * typical, np.zeros(sample.shape[1])), lengths
