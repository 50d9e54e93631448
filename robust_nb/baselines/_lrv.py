"""The recursive estimators of Lai, Rao and Vempala (2016)."""

from collections.abc import Callable

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.baselines._arrays import (
    Fit,
    SizeLimitError,
    column_medians,
    moments,
    squared_distances,
)

# The covariance is a mean in d (d + 1) / 2 dimensions. These limits admit the largest experiment
# of Diakonikolas et al., 20,000 x 100, which holds 0.8 GB of products.
MAX_FEATURES = 100
MAX_PRODUCTS = 110_000_000

Weigh = Callable[[Array], Array | Mask]


def mean(x: Array) -> Array:
    """Estimate the mean of Gaussian rows, damping the distant ones."""
    return _recurse(x, _damping)


def covariance(x: Array, eps: float) -> Fit:
    """Estimate the mean of the centred rows' outer products, truncating the distant ones."""
    n, d = x.shape
    if d > MAX_FEATURES or n * d * (d + 1) // 2 > MAX_PRODUCTS:
        raise SizeLimitError(
            f"The LRV covariance takes at most {MAX_FEATURES} features and {MAX_PRODUCTS:,} "
            f"pairwise products, but data has {n} rows and {d} features. Pass less data."
        )
    centre = mean(x)
    centred = x - centre
    i, j = np.triu_indices(d)
    # Each off-diagonal entry stands for two, so lengths equal Frobenius norms.
    count = np.where(i == j, 1, np.sqrt(2))
    products = centred[:, i]
    products *= centred[:, j]
    products *= count
    matrix = np.empty((d, d))
    matrix[i, j] = matrix[j, i] = _recurse(products, lambda r: _truncation(r, eps)) / count
    # Parts estimated from different rows need not add up to a positive semidefinite whole.
    variances, axes = np.linalg.eigh(matrix)
    return Fit(centre, (axes * np.maximum(variances, 0)) @ axes.T)


def _recurse(x: Array, weigh: Weigh) -> Array:
    """Trust the weighted mean in the quieter half of the directions, and recurse on the rest."""
    d, median = x.shape[1], column_medians(x)
    if d == 1:
        return median
    centre, spread = moments(x, weigh(squared_distances(x, median)))
    loud = np.linalg.eigh(spread)[1][:, d // 2 :]
    return centre + loud @ (_recurse(x @ loud, weigh) - centre @ loud)


def _damping(squared: Array) -> Array | Mask:
    """Weigh by exp(-r^2 / s^2), where the median of r^2 estimates the covariance's trace s^2."""
    trace = np.median(squared)
    return np.exp(-squared / trace) if trace > 0 else squared == 0


def _truncation(squared: Array, eps: float) -> Mask:
    """Keep the ball that holds a share (1 - eps)^2 of the rows."""
    return np.asarray(squared <= np.quantile(squared, (1 - eps) ** 2, method="lower"))
