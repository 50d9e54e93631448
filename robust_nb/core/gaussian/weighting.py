"""Rows of unequal weight. Only the ratios of the weights matter, as in a survey."""

import numpy as np

from robust_nb._types import Array
from robust_nb.rows import Moments


def effective_count(weights: Array) -> float:
    """Give the number of equal rows whose mean is as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def divisor(weights: Array) -> float:
    """Give what a weighted scatter is divided by to be unbiased, as for NumPy's ``aweights``."""
    return float(weights.sum() * (1 - 1 / effective_count(weights)))


def as_unweighted(moments: Moments, weights: Array | None) -> Moments:
    """Turn the weighted moments of some rows into those of as many equal rows."""
    if weights is None:
        return moments
    count = len(weights)
    return Moments(count, moments.mean, moments.scatter * ((count - 1) / divisor(weights)))


def equal_rows(rows: Array, weights: Array) -> Array:
    """Give as many rows, whose plain mean and covariance are the weighted ones of `rows`."""
    count, mean = len(rows), weights @ rows / weights.sum()
    centred = (rows - mean) * np.sqrt(weights * ((count - 1) / divisor(weights)))[:, None]
    # A reflection keeps the scatter, and this one makes the columns sum to zero.
    mirror = np.sqrt(weights / weights.sum()) + count**-0.5
    return mean + centred - np.outer(mirror, 2 * mirror @ centred / (mirror @ mirror))
