"""Covariances that are safe to invert.

Correlations are shrunk towards none, which does not depend on the features' units.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian

# Rounds of weighing the rows by their distances and fitting again.
ROUNDS = 2
# The least automatic weight, times the number of rows. It keeps exact relations invertible.
LEAST_WEIGHT = 0.01
# Eigenvalues of a correlation matrix below this are rounding error.
_RESOLUTION = 1e-10


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The covariance ``loadings @ loadings.T + diag(noise)``, and the `weight` of the target."""

    loadings: Array
    noise: Array
    weight: float

    def covariance(self) -> Array:
        """Build the matrix."""
        matrix = self.loadings @ self.loadings.T
        matrix[np.diag_indices_from(matrix)] += self.noise
        return matrix


@dataclass(frozen=True, eq=False)
class _Spectrum:
    """The positive eigenvalues and the axes of the correlations of `count` rows."""

    values: Array
    axes: Array
    count: int


def shrink(
    gaussian: Gaussian,
    sample: Array,
    scale: Array,
    weight: float | Literal["auto"],
    shares: Array | None = None,
) -> Shrunk:
    """Shrink the covariance of standardised features.

    Parameters
    ----------
    gaussian : Gaussian
        The fit to all kept rows.
    sample : ndarray, shape (m, d)
        Those rows, or a sample of them, with gaps filled.
    scale : ndarray, shape (d,)
        The size of each feature's unit. Variances that are alike in the data's units are pooled.
    weight : float or "auto"
        A number multiplies every correlation by ``1 - weight`` and changes nothing else.
    shares : ndarray, shape (m,), optional
        The weights of the rows.
    """
    if shares is not None:
        sample, shares = sample[shares > 0], shares[shares > 0]
    variances = gaussian.column_variances
    varies = ~gaussian.constant & (np.ptp(sample, axis=0) > 0)
    if weight == "auto" and len(sample) > 2 and varies.any():
        part = _automatic(gaussian, sample[:, varies], varies, scale[varies], shares)
        weight = part.weight
        loadings, noise = np.zeros((len(scale), part.loadings.shape[1])), variances.copy()
        loadings[varies], noise[varies] = part.loadings, part.noise
    else:
        weight = 1.0 if weight == "auto" else weight
        loadings, noise = _factors(gaussian)
        loadings, noise = np.sqrt(1 - weight) * loadings, (1 - weight) * noise + weight * variances
    # A constant has no variance to shrink towards, so it borrows from the stillest feature.
    least = variances[varies].min() if varies.any() else 1.0
    return Shrunk(loadings, np.where(variances > 0, noise, weight * least), float(weight))


def _factors(gaussian: Gaussian) -> tuple[Array, Array]:
    if isinstance(gaussian, LowRankGaussian):
        return gaussian.loadings, gaussian.noise
    assert isinstance(gaussian, DenseGaussian)
    values, axes = np.linalg.eigh(gaussian.covariance)
    return axes * np.sqrt(np.maximum(values, 0)), np.zeros(len(values))


def _automatic(
    gaussian: Gaussian, rows: Array, varies: np.ndarray, scale: Array, shares: Array | None
) -> Shrunk:
    """Weigh the rows as Student's t would, and blend two estimates of their eigenvalues."""
    whole = isinstance(gaussian, DenseGaussian) and gaussian.count > len(rows)
    weights = shares = np.ones(len(rows)) if shares is None else shares / shares.mean()
    for remaining in reversed(range(1 if whole else ROUNDS + 1)):
        centred = (rows - weights @ rows / weights.sum()) * np.sqrt(weights)[:, None]
        spread = np.sqrt(np.sum(centred**2, axis=0) / (len(rows) - 1))
        standard = centred / spread
        spectrum = _decompose(standard)
        error = _correlation_error(standard, spectrum)
        if whole:
            block = gaussian.covariance_of(np.flatnonzero(varies))
            spread = np.sqrt(np.diag(block))
            spectrum = _positive(*np.linalg.eigh(block / spread / spread[:, None]), gaussian.count)
            error *= len(rows) / gaussian.count
        size = max(np.sum(spectrum.values**2) - len(scale), _RESOLUTION)
        weight = float(np.clip(error / size, LEAST_WEIGHT / spectrum.count, 1))
        if remaining:
            weights = shares * _row_weights(standard, spectrum, weight, weights)
    values, rest = _eigenvalues(spectrum, weight)
    variances = _pooled(spread * scale, np.var(standard**2, axis=0).mean() / spectrum.count)
    variances *= spread**2
    loadings = spectrum.axes * np.sqrt(values - rest)
    # The weights changed the overall size, and the new eigenvalues each feature's own.
    variances *= np.mean(gaussian.column_variances[varies] / variances)
    variances /= np.sum(loadings**2, axis=1) + rest
    return Shrunk(loadings * np.sqrt(variances)[:, None], rest * variances, weight)


def _decompose(standard: Array) -> _Spectrum:
    count, width = standard.shape
    if count > width:
        return _positive(*np.linalg.eigh(standard.T @ standard / (count - 1)), count)
    dual = _positive(*np.linalg.eigh(standard @ standard.T / (count - 1)), count)
    axes = standard.T @ (dual.axes / np.sqrt(dual.values * (count - 1)))
    return _Spectrum(dual.values, axes, count)


def _positive(values: Array, axes: Array, count: int) -> _Spectrum:
    real = values > _RESOLUTION
    return _Spectrum(values[real], axes[:, real], count)


def _correlation_error(standard: Array, spectrum: _Spectrum) -> float:
    """Sum the correlations' sampling variances, without building their matrix."""
    count, width = standard.shape
    squares = standard**2
    fourth = np.sum(squares.sum(axis=1) ** 2) - np.sum(squares**2)
    return float(
        count * fourth / (count - 1) ** 3 - (np.sum(spectrum.values**2) - width) / (count - 1)
    )


def _row_weights(standard: Array, spectrum: _Spectrum, weight: float, old: Array) -> Array:
    """Weigh each row by its distance from the others."""
    count, width = standard.shape
    shrunk = (1 - weight) * spectrum.values + weight
    squares = (standard @ spectrum.axes) ** 2 @ (1 / shrunk)
    squares /= old * np.maximum(1 - (1 - weight) * squares / (count - 1), 1 / count)
    squares = np.maximum(squares / max(np.median(squares), _RESOLUTION), 1 / count)
    # The log of a squared distance has a variance of about 2 / freedom more than a Gaussian's,
    # which is 2 / width, and about half as much again with estimated correlations.
    excess = max(np.var(np.log(squares)) - 3 / width, _RESOLUTION)
    # With many rows a feature the weights fade, so that skewed data gets its own covariance.
    freedom = max(2 / excess, count / width)
    return (freedom + width) / (freedom + width * squares)


def _eigenvalues(spectrum: _Spectrum, weight: float) -> tuple[Array, float]:
    """Give the shrunk eigenvalues, and the one of all other directions.

    Linear shrinkage is best when little is correlated, and never fails. Ledoit and Wolf's
    quadratic-inverse shrinkage spares strong factors, but fails with about one row a feature.
    """
    width, rank, rows = *spectrum.axes.shape, spectrum.count - 1
    inverse, ratio = 1 / spectrum.values, rank / rows
    wide = width > rank == rows
    reach = (min(ratio, rows / width) ** 2 / width) ** 0.35
    apart = 1 - inverse / inverse[:, None]
    kernel = 1 / (apart**2 + reach**2)
    real, imaginary = np.mean(apart * kernel, axis=0), np.mean(reach * kernel, axis=0)
    quadratic = spectrum.values / ((1 - ratio + ratio * real) ** 2 + (ratio * imaginary) ** 2)
    beyond = 1 / ((width / rows - 1) * inverse.mean()) if wide else 0.0
    share = (1 - weight) / 2
    factor = share * width / (quadratic.sum() + (width - rank) * beyond)
    rest = float((1 - share) * weight + factor * beyond)
    values = (1 - share) * ((1 - weight) * spectrum.values + weight) + factor * quadratic
    return np.maximum(values, rest), rest


def _pooled(deviations: Array, error: float) -> Array:
    """Give the factors that draw variances together as far as their logs' `error` explains them."""
    logs = 2 * np.log(np.maximum(deviations, np.finfo(float).tiny))
    return np.exp(min(error / max(logs.var(), _RESOLUTION), 1) * (logs.mean() - logs))
