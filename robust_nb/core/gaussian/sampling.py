"""The sampling errors of means, correlations and principal components.

To first order an estimate's error is a sum of one term a row, its *influence*. The sum's variance
is estimated from the terms themselves, so no law is assumed for the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from robust_nb._types import Array

# Student's quantiles are interpolated between these degrees of freedom, to three digits.
_INVERSE_FREEDOMS = np.linspace(1e-6, 1 / 2, 200)
# Autocorrelations are summed up to this share of a series, past which they are mostly noise.
_LONGEST_LAG = 0.25
# Eigenvalues closer than this share of the largest are equal.
_RESOLUTION = 1e-12
_TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class Errors:
    """Standard errors, the degrees of freedom of each, and the skew of each estimate."""

    size: Array
    freedom: Array
    skew: Array | float = 0.0

    def offsets(self, level: float) -> Array:
        """Give the interval's two ends, less the estimate, along a new first axis."""
        quantiles = stdtrit(1 / _INVERSE_FREEDOMS, (1 + level) / 2)
        reach = np.interp(1 / self.freedom, _INVERSE_FREEDOMS, quantiles)
        # Cornish and Fisher: with a long right tail, a low estimate also has a small error.
        shift = np.clip(self.skew * (2 * quantiles[0] ** 2 + 1) / 6, -reach / 2, reach / 2)
        return np.array([shift - reach, shift + reach]) * self.size


@dataclass(frozen=True, eq=False)
class Design:
    """How some rows were sampled.

    Attributes
    ----------
    shares : ndarray
        Each row's share of the weight. If the rows stand for more, their squares sum as all do.
    in_time : bool
        Whether the rows are in the order of a time, and so may resemble their neighbours.
    """

    shares: Array
    in_time: bool

    def errors(self, influence: Array, inflation: Array | float = 1.0) -> Errors:
        """Give the errors for each column of influences. `inflation` multiplies the variances."""
        centred = influence - self.shares @ influence / self.shares.sum()
        terms = centred * self.shares[:, None]
        unit = np.abs(terms).max(axis=0) + _TINY
        terms /= unit
        squares = terms**2
        second, third = squares.sum(axis=0), np.einsum("ij,ij->j", squares, terms)
        memory = 1 + 2 * autocorrelations(centred).sum(axis=0) if self.in_time else 1.0
        size, freedom = self._sized(second, np.einsum("ij,ij->j", squares, squares), memory)
        skew = third / np.maximum(second, 1) ** 1.5
        return Errors(unit * size * np.sqrt(inflation), freedom, skew)

    def correlation_errors(self, centred: Array, inflation: Array) -> Errors:
        """Give the errors of Fisher's z for all pairs, with no array over rows and pairs."""
        weights, squared = self.shares[:, None] / self.shares.sum(), self.shares[:, None] ** 2
        z = centred - weights[:, 0] @ centred
        z /= np.sqrt(weights[:, 0] @ z**2) + _TINY**0.25
        r, squares = (z * weights).T @ z, z**2
        even, odd = (squares * squared).T @ squares, (z * squares * squared).T @ z
        # The influence is z_i z_j - r (z_i^2 + z_j^2) / 2.
        own = np.diag(even)
        second = even * (1 + r**2 / 2) - r * (odd + odd.T) + r**2 * (own + own[:, None]) / 4
        fourth = (squares**2 * squared).T @ (squares**2 * squared)
        lags = autocorrelations(z) if self.in_time else z[:0]
        size, freedom = self._sized(even, fourth, 1 + 2 * lags.T @ lags)
        size *= np.sqrt(np.maximum(second, 0) / (even + _TINY) * np.outer(inflation, inflation))
        return Errors(size / np.maximum(1 - r**2, _RESOLUTION), freedom)

    def _sized(self, second: Array, fourth: Array, memory: Array | float) -> tuple[Array, Array]:
        """Give an error from the sums of its terms' powers, and Satterthwaite's freedom."""
        count = len(self.shares)
        # A few large terms make the error itself unsure, and so does memory.
        doubt = fourth / np.maximum(second**2, _TINY) - 1 / count
        freedom = 1 / (np.maximum(doubt / 2, 1 / (count - 1)) * (2 * memory - 1))
        return np.sqrt(
            second * memory * count / np.maximum(count - 2 * memory + 1, count / 2)
        ), freedom


def autocorrelations(centred: Array) -> Array:
    """Give each column's autocorrelations from lag 1 on, until they first fall to zero.

    Taking off a trend cuts them short, so they are at least those of a first-order autoregression.
    """
    count = len(centred)
    scaled = centred / (np.abs(centred).max(axis=0) + _TINY)
    power = np.abs(np.fft.rfft(scaled, 2 * count, axis=0)) ** 2
    sums = np.fft.irfft(power, axis=0)[: max(int(_LONGEST_LAG * count), 2)]
    found = sums[1:] / np.maximum(sums[0], 1)
    found *= np.logical_and.accumulate(found > 0, axis=0)
    with np.errstate(under="ignore"):
        return np.maximum(found, found[0] ** np.arange(1, len(found) + 1)[:, None])


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    """Centred `rows`, and all positive `variances` and their `axes`, largest first.

    If the columns were standardised, `relative` holds each cell's square over its column's
    variance, through which a row also moves the deviations.
    """

    rows: Array
    variances: Array
    axes: Array
    relative: Array | None

    def variance_influence(self, count: int) -> Array:
        """Give each row's influence on the logs of the leading variances."""
        axes, variances = self.axes[:, :count], self.variances[:count]
        found = (self.rows @ axes) ** 2 / np.maximum(variances, _RESOLUTION * variances[0] + _TINY)
        return found - (1 if self.relative is None else self.relative @ axes**2)

    def axis_influence(self, k: int) -> Array:
        """Give each row's influence on one axis, by first-order perturbation."""
        least = _RESOLUTION * self.variances[0] + _TINY**0.25
        axis, variance = self.axes[:, k], max(self.variances[k], least)
        pull, direct = self.rows * (self.rows @ axis)[:, None], np.zeros(1)
        if self.relative is not None:
            moved = self.relative * axis
            pull -= variance * moved
            direct = (moved - np.outer(moved @ axis, axis)) / 2
        gaps = variance - self.variances
        factors = 1 / np.where(np.abs(gaps) > least, gaps, least)
        factors[k] = 0
        # Directions outside the axes have variance zero.
        return (
            direct + pull / variance + (pull @ self.axes * (factors - 1 / variance)) @ self.axes.T
        )

    def log_bias(self, k: int, error: float, count: float) -> float:
        """Give Lawley's bias of a log variance from `count` rows: its neighbours repel it.

        Gaps within the `error` of that log count less, since they are no measure of the true ones.
        """
        ratios = np.delete(self.variances, k) / (self.variances[k] + _TINY**0.25)
        push = ratios @ ((1 - ratios) / ((1 - ratios) ** 2 + 2 * error**2 + _RESOLUTION)) / count
        return float(np.sign(push) * np.log1p(abs(push)))
