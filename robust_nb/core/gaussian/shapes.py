"""A fitted Gaussian shape, and rows as it sees them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.thresholds import filter as limits
from robust_nb.rows.base import BLOCK_CELLS

# A triangular product in panels of about this many columns skips most of the zeros.
_PANEL = 96


@dataclass(frozen=True, eq=False)
class Gaussian(ABC):
    """The mean and shape of `count` standardised rows.

    `blur` is a variance added to each column, to hide the levels of tied ones.
    """

    mean: Array
    count: int
    blur: Array

    @property
    @abstractmethod
    def whitener(self) -> Array:
        """The (d, q) matrix that takes centred rows to uncorrelated coordinates."""

    @abstractmethod
    def fill(self, block: Array) -> Array:
        """Replace each gap by its expectation given the row's other cells."""

    @abstractmethod
    def predict(self, filled: Array, gaps: Mask) -> tuple[Array, Array]:
        """Give each cell's excess over its prediction from the others, and that error's size."""

    @abstractmethod
    def attribute(self, filled: Array) -> Array:
        """Split each row's squared distance among the features.

        The parts are squares of the whitening that stays closest to the features themselves,
        the symmetric one. They are never negative, and collinear features share the blame.
        """

    @abstractmethod
    def covariance_of(self, columns: Index) -> Array:
        """Give the covariance of some features, without blur."""

    @property
    @abstractmethod
    def column_variances(self) -> Array:
        """The variance of each feature, without blur."""

    @property
    def constant(self) -> Mask:
        """The features that do not vary."""
        return self.column_variances <= 0

    def squared_distance(self, filled: Array) -> Array:
        """Give the squared Mahalanobis distance."""
        white = self.whiten(filled)
        return np.einsum("ij,ij->i", white, white).astype(np.float64, copy=False)

    def whiten(self, filled: Array) -> Array:
        """Give the uncorrelated coordinates of complete rows."""
        return (filled - self.mean) @ self.whitener

    def view(self, block: Array) -> "View":
        """See standardised rows, which may have gaps, in this gaussian."""
        return View(self, block)


@dataclass(frozen=True, eq=False)
class DenseGaussian(Gaussian):
    """A full covariance."""

    covariance: Array

    @cached_property
    def whitener(self) -> Array:
        """The inverse of the Cholesky factor, upper triangular."""
        spread, correlation = self._correlation()
        return np.triu(np.linalg.inv(np.linalg.cholesky(correlation)).T) / spread[:, None]

    @property
    def column_variances(self) -> Array:
        """The diagonal."""
        return np.diag(self.covariance)

    def _correlation(self) -> tuple[Array, Array]:
        ridge = self.blur + limits.VARIANCE_FLOOR * np.maximum(self.column_variances, 1.0)
        spread = np.sqrt(self.column_variances + ridge)
        return spread, (self.covariance + np.diag(ridge)) / np.outer(spread, spread)

    @cached_property
    def _symmetric_whitener(self) -> Array:
        spread, correlation = self._correlation()
        values, vectors = np.linalg.eigh(correlation)
        return (vectors / np.sqrt(values)) @ vectors.T / spread[:, None]

    def attribute(self, filled: Array) -> Array:
        """Whiten by the inverse square root of the correlations."""
        return ((filled - self.mean) @ self._symmetric_whitener) ** 2

    def covariance_of(self, columns: Index) -> Array:
        """Select a block."""
        return self.covariance[np.ix_(columns, columns)]

    @cached_property
    def precision(self) -> Array:
        """The inverse covariance."""
        return self.whitener @ self.whitener.T

    @cached_property
    def _single_whitener(self) -> np.ndarray | None:
        large = self.count >= limits.SINGLE_ROWS and len(self.mean) >= limits.SINGLE_FEATURES
        if not large or np.max(np.diag(self.precision) * self.column_variances) > limits.SINGLE_VIF:
            return None
        return self.whitener.astype(np.float32)

    def whiten(self, filled: Array) -> Array:
        """Multiply by the triangle; in single precision where a large table can afford it."""
        if self._single_whitener is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                centred = np.subtract(filled, self.mean, out=np.empty(filled.shape, np.float32))
                white = _times_triangle(centred, self._single_whitener)
                if np.isfinite(np.vdot(white, white)):
                    return white
        return _times_triangle(filled - self.mean, self.whitener)

    def fill(self, block: Array) -> Array:
        """Fill from the precision matrix, which needs a solve only as large as the row's gaps."""
        return self.fill_with_doubt(block, None)[0]

    def fill_with_doubt(self, block: Array, weights: Array | None) -> tuple[Array, Array]:
        """Also give the scatter that filling loses: the weighted sum of the gaps' covariances."""
        width = len(self.mean)
        lost = np.zeros(width * width)
        gaps = np.isnan(block)
        counts = np.count_nonzero(gaps, axis=1)
        filled = np.where(gaps, self.mean, block)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(
                alike, min(len(alike), 1 + len(alike) * count**2 // BLOCK_CELLS)
            ):
                columns = np.nonzero(gaps[rows])[1].reshape(-1, count)
                pull = np.take_along_axis((filled[rows] - self.mean) @ self.precision, columns, 1)
                cells = columns[:, :, None] * width + columns[:, None, :]
                spread = np.linalg.inv(self.precision.ravel()[cells])
                filled[rows[:, None], columns] -= (spread @ pull[:, :, None])[:, :, 0]
                if weights is not None:
                    spread *= weights[rows, None, None]
                    lost += np.bincount(cells.ravel(), spread.ravel(), width * width)
        # Gross rows in the fit can make a prediction larger than any cell.
        np.clip(filled, -limits.LARGEST_CELL, limits.LARGEST_CELL, out=filled)
        return filled, lost.reshape(width, width)

    def predict(self, filled: Array, gaps: Mask) -> tuple[Array, Array]:
        """Use the precision of each row's observed cells alone."""
        diagonal = np.tile(np.diag(self.precision), (len(filled), 1))
        for row in np.flatnonzero(gaps.any(axis=1)):
            links = self.precision[gaps[row]]
            known = np.sum(links * np.linalg.solve(links[:, gaps[row]], links), axis=0)
            diagonal[row] = np.maximum(diagonal[row] - known, 1e-12 * diagonal[row])
        return (filled - self.mean) @ self.precision / diagonal, diagonal**-0.5


@dataclass(frozen=True, eq=False)
class LowRankGaussian(Gaussian):
    """A few principal axes, and independent noise in each column: no d x d matrix.

    Attributes
    ----------
    axes : ndarray, shape (d, q)
    variances : ndarray, shape (q,)
    noise : ndarray, shape (d,)
        The variance that the axes leave in each column.
    """

    axes: Array
    variances: Array
    noise: Array

    @cached_property
    def whitener(self) -> Array:
        """The axes over their deviations."""
        return self.axes / np.sqrt(self.variances)

    @cached_property
    def loadings(self) -> Array:
        """The covariance is ``loadings @ loadings.T + diag(noise)``."""
        return self.axes * np.sqrt(self.variances)

    @cached_property
    def column_variances(self) -> Array:
        """What the axes explain, plus the noise."""
        return self.noise + np.einsum("jk,jk->j", self.loadings, self.loadings)

    @property
    def constant(self) -> Mask:
        """The features that have no part in the axes, and so only the floor for noise."""
        return np.asarray(np.abs(self.loadings).max(axis=1) < limits.VARIANCE_FLOOR)

    def covariance_of(self, columns: Index) -> Array:
        """Build a block."""
        block = self.loadings[columns] @ self.loadings[columns].T
        block[np.diag_indices_from(block)] += self.noise[columns]
        return block

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        axes, sizes, _ = np.linalg.svd(self.loadings / np.sqrt(self.noise)[:, None], False)
        return axes, 1 - 1 / np.sqrt(1 + sizes**2)

    def attribute(self, filled: Array) -> Array:
        """Divide by the noise, then shrink along the axes."""
        axes, shrink = self._factors
        white = (filled - self.mean) / np.sqrt(self.noise)
        white -= (white @ axes * shrink) @ axes.T
        return np.square(white, out=white)

    @cached_property
    def _weighted(self) -> Array:
        return self.loadings / self.noise[:, None]

    @cached_property
    def _core(self) -> Array:
        return np.eye(len(self.variances)) + self.loadings.T @ self._weighted

    def fill(self, block: Array) -> Array:
        """Fill from the factors that best explain the observed cells."""
        gaps = np.isnan(block)
        filled = np.where(gaps, self.mean, block)
        pulls = (filled - self.mean) @ self._weighted
        for row in np.flatnonzero(gaps.any(axis=1)):
            hole: Index = np.flatnonzero(gaps[row])
            core = self._core - self.loadings[hole].T @ self._weighted[hole]
            filled[row, hole] += self.loadings[hole] @ np.linalg.lstsq(core, pulls[row])[0]
        return filled

    def predict(self, filled: Array, gaps: Mask) -> tuple[Array, Array]:
        """Apply the precision by Woodbury's identity."""
        back = np.linalg.pinv(self._core, hermitian=True) @ self._weighted.T
        centred = filled - self.mean
        diagonal = 1 / self.noise - np.einsum("jk,kj->j", self._weighted, back)
        diagonal = np.maximum(diagonal, 1 / self.column_variances)
        excess = (centred / self.noise - centred @ self._weighted @ back) / diagonal
        return excess, np.broadcast_to(diagonal**-0.5, excess.shape)

    def squared_distance(self, filled: Array) -> Array:
        """Give the Mahalanobis distance under the whole regularised covariance."""
        return self.attribute(filled).sum(axis=1)


def _times_triangle(rows: np.ndarray, upper: np.ndarray) -> np.ndarray:
    product = np.empty(rows.shape, upper.dtype)
    for start, stop in pairwise(
        np.linspace(0, len(upper), max(len(upper) // _PANEL, 1) + 1, dtype=int)
    ):
        np.matmul(rows[:, :stop], upper[:stop, start:stop], out=product[:, start:stop])
    return product


class View:
    """Rows in a gaussian. Each quantity is computed when first asked for."""

    def __init__(self, gaussian: Gaussian, block: Array) -> None:
        self.gaussian = gaussian
        self.block = block

    @cached_property
    def missing(self) -> Index:
        """The number of gaps in each row."""
        if has_gaps(self.block):
            return np.count_nonzero(np.isnan(self.block), axis=1)
        return np.zeros(len(self.block), dtype=np.intp)

    @cached_property
    def filled(self) -> Array:
        """The rows with their gaps filled."""
        return self.gaussian.fill(self.block) if self.missing.any() else self.block

    @cached_property
    def white(self) -> Array:
        """Uncorrelated coordinates."""
        return self.gaussian.whiten(self.filled)

    @cached_property
    def squared_length(self) -> Array:
        """The squared length of `white`."""
        return np.einsum("ij,ij->i", self.white, self.white).astype(np.float64, copy=False)

    @cached_property
    def squared_radius(self) -> Array:
        """The squared length that a complete row with blurred levels would have."""
        if not isinstance(self.gaussian, DenseGaussian):
            return self.squared_length
        squares = self.squared_length + self.gaussian.blur @ np.diag(self.gaussian.precision)
        return as_if_complete(squares, self.missing, len(self.gaussian.mean))

    @cached_property
    def squared_residual(self) -> Array:
        """The squared distance from a `LowRankGaussian`'s axes, as a complete row would have it."""
        assert isinstance(self.gaussian, LowRankGaussian)
        residual = self.white @ self.gaussian.loadings.T
        residual += self.gaussian.mean
        residual -= self.filled
        squares = np.einsum("ij,ij->i", residual, residual)
        if not self.missing.any():
            return squares
        # Filled cells leave no residual, so each row is compared with its observed cells' noise.
        noise, width = self.gaussian.noise, residual.shape[1]
        typical = np.maximum(~np.isnan(self.block) @ noise, noise.min())
        relative = squares * np.maximum(width - self.missing, 1) / typical
        return as_if_complete(relative, self.missing, width) * noise.mean()


def as_if_complete(squares: Array, missing: Index, width: int) -> Array:
    """Give rows with gaps the squared distance of an equally rare complete row.

    The cube root of a chi-squared variable is close to Gaussian (Wilson and Hilferty), which
    matches the quantiles in the body and stays monotone however far out a row is.
    """
    if not missing.any():
        return squares
    seen = np.maximum(width - missing, 1)
    rarity = (np.cbrt(squares / seen) - 1 + 2 / (9 * seen)) * np.sqrt(seen / width)
    return np.where(missing > 0, width * np.maximum(1 - 2 / (9 * width) + rarity, 0) ** 3, squares)


def has_gaps(block: Array) -> bool:
    """Look for NaN in one pass, with no temporary array."""
    return bool(np.isnan(np.vdot(block, block)))
