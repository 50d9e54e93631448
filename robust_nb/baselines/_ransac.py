"""RANSAC: fit random subsets, keep the fit that most rows agree with, and refit on those."""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import chdtr, chdtri

from robust_nb._types import Array
from robust_nb.baselines._arrays import (
    Fit,
    SizeLimitError,
    average,
    moments,
    squared_distances,
    subsample,
)

TRIALS = 100
# The subset size is the largest at which a subset is clean with this chance. One of 100 trials is
# then clean with probability 1 - 0.95**100 = 99.4%.
CLEAN_CHANCE = 0.05
# Trials are judged on this many rows, which places a quantile within half a percentile.
JUDGES = 10_000
# The customary coverage of the reweighting step that follows the minimum-volume ellipsoid.
COVERAGE = 0.975
# The trials cost 200 x JUDGES x d^2 operations: about ten seconds here.
MAX_FEATURES = 300
# A feature whose variance is this well explained by the others is collinear, up to rounding.
FLAT = 1e-12


def mean(x: Array, eps: float, rng: Generator) -> Fit:
    """Find the subset mean with the smallest ball that holds most rows."""
    judges = subsample(x, JUDGES, rng)
    size = _clean_size(len(x), eps)
    trials = [subsample(x, size, rng).mean(axis=0) for _ in range(TRIALS)]
    best = min(trials, key=lambda centre: _cover(squared_distances(judges, centre), eps))
    distances = squared_distances(x, best)
    return Fit(average(x, distances <= _cover(distances, eps)))


def ellipsoid(x: Array, eps: float, rng: Generator) -> Fit:
    """Find the subset whose ellipsoid, blown up to hold most rows, has the least volume."""
    n, d = x.shape
    if d > MAX_FEATURES or n < 4 * d:
        raise SizeLimitError(
            f"The minimum-volume ellipsoid needs at most {MAX_FEATURES} features and 4 rows a "
            f"feature, but data has {n} rows and {d} features. Pass fewer features."
        )
    judges = subsample(x, JUDGES, rng)
    # Small subsets may be clean but are shapeless when d is large; the paper uses d / eps rows.
    sizes = [max(d + 1, _clean_size(n, eps)), min(math.ceil(d / eps), n // 2)] * TRIALS
    fits = [_Ellipsoid.around(subsample(x, size, rng)) for size in sizes]
    solid = [fit for fit in fits if fit is not None]
    if not solid:
        raise ValueError(
            "data has constant or collinear features, so every ellipsoid around it is flat. "
            "Drop those features."
        )
    distances = min(solid, key=lambda fit: fit.log_volume(judges, eps)).squared_distances(x)
    return _reweighted(x, distances)


class _Ellipsoid:
    def __init__(self, centre: Array, root: Array) -> None:
        self.centre, self.root = centre, root

    @classmethod
    def around(cls, rows: Array) -> "_Ellipsoid | None":
        """Fit the rows' mean and covariance, unless they lie in a plane."""
        centre = rows.mean(axis=0)
        # QR keeps the digits that forming a covariance would lose to one gross row.
        root = np.asarray(np.linalg.qr(rows - centre, mode="r"))
        flat = (np.diag(root) ** 2 <= FLAT * (root**2).sum(axis=0)) | (np.ptp(rows, axis=0) == 0)
        return None if flat.any() else cls(centre, root)

    def squared_distances(self, x: Array) -> Array:
        white = (x - self.centre) @ np.linalg.inv(self.root)
        return np.asarray(np.vecdot(white, white))

    def log_volume(self, x: Array, eps: float) -> float:
        squared_radius = max(_cover(self.squared_distances(x), eps), np.finfo(float).tiny)
        return float(np.log(np.abs(np.diag(self.root)) * np.sqrt(squared_radius)).sum())


def _reweighted(x: Array, distances: Array) -> Fit:
    """Refit on the rows inside the Gaussian quantile, and make up for the tail that it cuts."""
    d = x.shape[1]
    cutoff = chdtri(d, 1 - COVERAGE)
    centre, covariance = moments(x, distances <= np.median(distances) * cutoff / chdtri(d, 0.5))
    return Fit(centre, covariance * COVERAGE / chdtr(d + 2, cutoff))


def _clean_size(n: int, eps: float) -> int:
    return max(1, min(int(math.log(CLEAN_CHANCE) / math.log1p(-eps)), n // 2))


def _cover(distances: Array, eps: float) -> float:
    """Give the least distance that covers a share 1 - 2 eps of the rows, and at least half.

    Covering 1 - eps would need every honest row, so the most extreme one would pick the winner.
    """
    return float(np.quantile(distances, max(1 - 2 * eps, 0.5), method="lower"))
