"""The rivals by name. `rival` gives each its public signature."""

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array, Mask
from robust_nb.baselines import _lrv, _medians, _ransac, _tournament, _tukey
from robust_nb.baselines._arrays import Fit, average, column_medians, moments
from robust_nb.baselines._convention import rival
from robust_nb.pipeline import theorems


@rival
def sample_mean(x: Array, eps: float, rng: Generator) -> Fit:
    """Average all samples. One bad sample can move it anywhere."""
    return Fit(x.mean(axis=0))


@rival
def sample_covariance(x: Array, eps: float, rng: Generator) -> Fit:
    """Take the mean and the unbiased covariance of all samples, for up to 6,000 features."""
    return Fit(*moments(x, np.ones(len(x))))


@rival
def coordinate_median(x: Array, eps: float, rng: Generator) -> Fit:
    """Take each feature's median. Its error is O(eps sqrt(d))."""
    return Fit(column_medians(x))


@rival
def geometric_median(x: Array, eps: float, rng: Generator) -> Fit:
    """Find the point with the least sum of distances to the samples, by Weiszfeld's iteration.

    Its error is O(eps sqrt(d)).
    """
    return _medians.geometric_median(x)


@rival
def pruned_mean(x: Array, eps: float, rng: Generator) -> Fit:
    """Average the samples that `naive_prune` keeps, with an estimated scale.

    Its error is O(eps sqrt(d)).
    """
    kept, notes = _pruned(x, eps)
    return Fit(average(x, kept), notes=notes)


@rival
def pruned_covariance(x: Array, eps: float, rng: Generator) -> Fit:
    """Take the mean and covariance of the samples that `naive_prune` keeps."""
    kept, notes = _pruned(x, eps)
    return Fit(*moments(x, kept), notes)


@rival
def ransac_mean(x: Array, eps: float, rng: Generator) -> Fit:
    """Estimate the mean by RANSAC.

    Of the means of 100 random subsets, the one with the smallest ball that holds a share
    ``1 - 2 eps`` of the samples wins. The samples in that ball are averaged.
    """
    return _ransac.mean(x, eps, rng)


@rival
def ransac_covariance(x: Array, eps: float, rng: Generator) -> Fit:
    """Estimate the mean and covariance by RANSAC for the minimum-volume ellipsoid.

    The ellipsoids of 200 random subsets are scaled to hold a share ``1 - 2 eps`` of the samples,
    and the smallest wins. The samples inside its 97.5% Gaussian quantile give the estimate.
    It takes up to 300 features, and needs 4 samples a feature.
    """
    return _ransac.ellipsoid(x, eps, rng)


@rival
def lrv_mean(x: Array, eps: float, rng: Generator) -> Fit:
    """Estimate the mean as Lai, Rao and Vempala (2016) do. Its error is O(eps sqrt(log d)).

    Distant samples are damped. The weighted mean is trusted in the half of the directions with
    least variance, and the method recurses on the other half, down to a median in one dimension.
    The damping's scale is the median squared distance from the coordinate-wise median, where
    the authors add up a robust variance for each feature. It takes up to 6,000 features.
    """
    return Fit(_lrv.mean(x))


@rival
def lrv_covariance(x: Array, eps: float, rng: Generator) -> Fit:
    """Estimate the covariance as Lai, Rao and Vempala (2016) do.

    The recursion of `lrv_mean` runs on the samples' outer products, keeping the nearest share
    ``(1 - eps)^2`` at each level, which biases variances down. The authors' code takes the mean
    as zero; here it is `lrv_mean`. Negative eigenvalues are set to zero. It takes up to 100
    features and 110 million products, ``n d (d + 1) / 2``; the cost grows like d^6.
    """
    return _lrv.covariance(x, eps)


@rival
def tukey_median(x: Array, eps: float, rng: Generator) -> Fit:
    """Find a point of greatest halfspace depth. The true one has error O(eps).

    It is exact for one or two features. Above that the exact cost is O(n^(d-1)), so depth is
    measured along 500 sampled directions and the guarantee is lost. ``notes`` says which
    applies. It takes up to 100,000 samples and 50 features.
    """
    return _tukey.median(x, rng)


@rival
def tournament(x: Array, eps: float, rng: Generator) -> Fit:
    """Estimate the mean by a tournament among candidate Gaussians. Its error is O(eps).

    The candidates are spherical once each feature is scaled by its median deviation, and their
    7^d means lie on a grid around the coordinate-wise median. Each pair plays Scheffé's test,
    and the one whose worst defeat is narrowest wins. It takes up to 4 features, and
    500 million / 13^d samples: 17,500 for 4 features.
    """
    return _tournament.winner(x, eps)


def _pruned(x: Array, eps: float) -> tuple[Mask, tuple[str, ...]]:
    found = theorems.prune(x, eps, sigma=None, nu=1.0, tau=0.1)
    return ~found.rejected, found.notes
