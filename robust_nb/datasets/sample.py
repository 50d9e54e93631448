"""Samples that carry their truth."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robust_nb._types import Array, Index, Mask

# Each draw contributes a value in [0, 1], so the standard error is at most 0.5 / sqrt(draws).
VARIATION_DRAWS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Contaminated rows, and the distribution that the honest ones came from.

    Attributes
    ----------
    data : ndarray, shape (n, d)
    planted : ndarray of bool, shape (n,)
        True for the rows that the attack put in.
    mean : ndarray, shape (d,)
    covariance : ndarray, shape (d, d)
        The true moments of the honest distribution.
    """

    data: Array
    planted: Mask
    mean: Array
    covariance: Array

    def __repr__(self) -> str:
        n, d = self.data.shape
        return f"<Sample: {n} rows, {d} features, {self.planted.sum()} planted>"

    @cached_property
    def oracle(self) -> tuple[Array, Array]:
        """The mean and covariance that someone who is told the planted rows would compute."""
        honest = self.data[~self.planted]
        mean = honest.mean(axis=0)
        honest -= mean
        return mean, honest.T @ honest / (len(honest) - 1)

    def mean_error(self, mean: ArrayLike) -> float:
        """Give the Mahalanobis distance of an estimate from the true mean."""
        return float(np.linalg.norm(self._whitened_mean(mean)))

    def covariance_error(self, covariance: ArrayLike) -> float:
        """Give the paper's error of an estimate C of the true S: ``||I - S^-1/2 C S^-1/2||_F``."""
        white = self._whitened_covariance(covariance)
        return float(np.linalg.norm(white - np.eye(len(white))))

    def ratios(self, mean: ArrayLike, covariance: ArrayLike) -> tuple[float, float]:
        """Give the errors of a mean and a covariance, each over that of the `oracle`."""
        best_mean, best_covariance = self.oracle
        return (
            self.mean_error(mean) / self.mean_error(best_mean),
            self.covariance_error(covariance) / self.covariance_error(best_covariance),
        )

    def total_variation(self, mean: ArrayLike, covariance: ArrayLike | None = None) -> float:
        """Estimate the paper's goal: the total-variation distance from the true Gaussian.

        It is the average of ``max(0, 1 - q / p)`` over fixed draws from the true density p, where
        q is the density of N(mean, covariance). Its standard error is at most 0.005. If the honest
        rows are not Gaussian, p is the Gaussian with their mean and covariance. With no
        `covariance` the true one is taken, and the result is exact.
        """
        if covariance is None:
            return math.erf(self.mean_error(mean) / math.sqrt(8))
        variances, axes = np.linalg.eigh(self._whitened_covariance(covariance))
        if variances[0] <= 0:  # A flat Gaussian shares no mass with a solid one.
            return 1.0
        shift = self._whitened_mean(mean) @ axes
        z = np.random.default_rng(0).standard_normal((VARIATION_DRAWS, len(shift)))
        with np.errstate(over="ignore"):  # An infinite distance rightly gives q = 0.
            log_ratio = (z**2 - (z - shift) ** 2 / variances - np.log(variances)).sum(axis=1) / 2
        return float(np.abs(np.expm1(np.minimum(log_ratio, 0))).mean())

    @cached_property
    def _whitener(self) -> Array:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self.covariance)), dtype=float)

    def _whitened_mean(self, mean: ArrayLike) -> Array:
        return self._whitener @ (_shaped("mean", mean, self.mean.shape) - self.mean)

    def _whitened_covariance(self, covariance: ArrayLike) -> Array:
        matrix = _shaped("covariance", covariance, self.covariance.shape)
        return self._whitener @ matrix @ self._whitener.T


@dataclass(frozen=True, eq=False)
class MixtureSample:
    """Rows from several Gaussians of identity covariance, with planted rows among them.

    Attributes
    ----------
    data : ndarray, shape (n, d)
    labels : ndarray of int, shape (n,)
        Each row's component, or -1 for a planted row.
    means : ndarray, shape (k, d)
        The true centres.
    """

    data: Array = field(repr=False)
    labels: Index
    means: Array = field(repr=False)

    @property
    def planted(self) -> Mask:
        """True for the rows that the attack put in."""
        return self.labels < 0


def _shaped(name: str, estimate: Any, shape: tuple[int, ...]) -> Array:
    values = np.asarray(estimate, dtype=float)
    if values.shape != shape:
        raise ValueError(
            f"{name} has shape {values.shape}, but this sample's has shape {shape}. "
            "Pass an estimate made from this sample's data."
        )
    return values
