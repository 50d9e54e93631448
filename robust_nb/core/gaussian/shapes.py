"""A fitted Gaussian, dense or of low rank, and rows as it sees them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.caching import cached_property
from robust_nb.core.gaussian.gaps import Gaps, as_if_complete, has_gaps
from robust_nb.core.gaussian.gram import strips
from robust_nb.core.precision import LARGEST_CELL, VARIANCE_FLOOR
from robust_nb.rows.base import block_height

# A triangular product in panels of about this many columns skips most of the zeros.
_PANEL = 96
# From this many cells on, products take most of a fit and run in float32, provided that no
# variance inflation factor exceeds the second figure. Distances then keep four digits.
_SINGLE_CELLS = 250_000
_SINGLE_VIF = 1e3
# A mean this near the origin can be taken off after a product, at the cost of a digit.
_NEAR_ORIGIN = 10.0


@dataclass(frozen=True, eq=False)
class Gaussian(ABC):
    """The mean and shape of `count` standardised rows.

    `nugget` is a variance added to each column, for the rounding with which it was written down.
    """

    mean: Array
    count: int
    nugget: Array

    @property
    @abstractmethod
    def whitener(self) -> Array:
        """The (d, q) matrix that takes centred rows to uncorrelated coordinates."""

    @property
    @abstractmethod
    def column_variances(self) -> Array:
        """The variance of each feature, without nugget."""

    @abstractmethod
    def covariance_of(self, columns: Index) -> Array:
        """Give the covariance of some features, without nugget."""

    @abstractmethod
    def fill(self, block: Array, gaps: Gaps | None = None) -> Array:
        """Replace each gap by its expectation given the row's other cells."""

    @abstractmethod
    def pull(self, rows: "View") -> Array:
        """Multiply the centred rows by the inverse covariance."""

    @abstractmethod
    def cell_precisions(self, gaps: Gaps | None) -> Array:
        """Give each cell's inverse variance given its row's others, in a shape that broadcasts."""

    @abstractmethod
    def attribute(self, filled: Array) -> Array:
        """Split each row's squared distance among the features.

        The parts are squares of the whitening that stays closest to the features themselves,
        the symmetric one. They are never negative, and collinear features share the blame.
        """

    @property
    def constant(self) -> np.ndarray:
        """Which features do not vary."""
        return self.column_variances <= 0

    def squared_distance(self, filled: Array) -> Array:
        """Give the squared Mahalanobis distance."""
        return squared_lengths(self.whiten(filled))

    def whiten(self, filled: Array) -> Array:
        """Give the uncorrelated coordinates of complete rows."""
        return (filled - self.mean) @ self.whitener

    def view(self, block: Array, gaps: Gaps | None = None) -> "View":
        """See standardised rows, which may have gaps. Pass `gaps` if they are already known."""
        return View(self, block, gaps)

    def cell_view(self, block: Array) -> "View":
        """Give a `view` at less cost, for a caller that will ask for its cell deviations."""
        return self.view(block)


@dataclass(frozen=True, eq=False)
class DenseGaussian(Gaussian):
    """A full covariance."""

    covariance: Array

    @cached_property
    def whitener(self) -> Array:
        """The inverse of the Cholesky factor, upper triangular."""
        spread, correlation = self._correlation()
        # Not SciPy's triangular inverse: it has a BLAS of its own, whose threads stall NumPy's.
        return np.linalg.inv(np.linalg.cholesky(correlation).T) / spread[:, None]

    @cached_property
    def precision(self) -> Array:
        """The inverse covariance."""
        return self.whitener @ self.whitener.T

    @property
    def column_variances(self) -> Array:
        """The diagonal."""
        return np.diag(self.covariance)

    def covariance_of(self, columns: Index) -> Array:
        """Select a block."""
        return self.covariance[np.ix_(columns, columns)]

    def _correlation(self) -> tuple[Array, Array]:
        ridge = self.nugget + VARIANCE_FLOOR * np.maximum(self.column_variances, 1.0)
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

    @cached_property
    def _single_whitener(self) -> np.ndarray | None:
        if self.count * len(self.mean) < _SINGLE_CELLS:
            return None
        if np.max(np.diag(self.precision) * self.column_variances) > _SINGLE_VIF:
            return None
        return self.whitener.astype(np.float32)

    @cached_property
    def _single_precision(self) -> np.ndarray:
        return self.precision.astype(np.float32)

    def cell_view(self, block: Array) -> "View":
        """Take the distances and the pull from one product, where single precision allows."""
        view = self.view(block)
        if self._single_whitener is None:
            return view
        with np.errstate(over="ignore", invalid="ignore"):
            centred = np.subtract(view.filled, self.mean, out=np.empty(block.shape, np.float32))
            pull = centred @ self._single_precision
            squares = np.einsum("ij,ij->i", centred, pull).astype(np.float64)
        if np.isfinite(squares).all():
            view.squared_length, view.cell_deviations = np.maximum(squares, 0), view.scaled(pull)
        return view

    def whiten(self, filled: Array) -> Array:
        """Multiply by the triangle; in single precision where a large table can afford it."""
        if self._single_whitener is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                white = _times_triangle(filled, self.mean, self._single_whitener)
                if np.isfinite(np.vdot(white, white)):
                    return white
        return _times_triangle(filled, self.mean, self.whitener)

    def pull(self, rows: "View") -> Array:
        """Take the whitened rows back through the triangle, which is half of a full product."""
        white = rows.white
        upper = self._single_whitener if white.dtype == np.float32 else self.whitener
        assert upper is not None
        pull = np.empty(white.shape, white.dtype)
        for start, stop in _panels(len(upper)):
            np.matmul(white[:, start:], upper[start:stop, start:].T, out=pull[:, start:stop])
        return pull

    def fill(self, block: Array, gaps: Gaps | None = None) -> Array:
        """Fill from the precision matrix."""
        return self.fill_with_scatter(block, None, gaps)[0]

    def fill_with_scatter(
        self, block: Array, weights: Array | None, gaps: Gaps | None = None
    ) -> tuple[Array, Array]:
        """Also give the scatter that filling loses: the weighted sum of the gaps' covariances."""
        gaps = gaps or Gaps(np.isnan(block))
        centred, lost = gaps.fill(block - self.mean, self.precision, weights)
        # Gross rows in the fit can make a prediction larger than any cell.
        filled, cells = block.copy(), np.flatnonzero(gaps.missing)
        guesses = centred.flat[cells] + self.mean[cells % len(self.mean)]
        filled.flat[cells] = np.clip(guesses, -LARGEST_CELL, LARGEST_CELL)
        return filled, lost

    def cell_precisions(self, gaps: Gaps | None) -> Array:
        """Use the precision of each row's observed cells alone."""
        return gaps.cell_precisions(self.precision) if gaps else np.diag(self.precision)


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

    def whiten(self, filled: Array) -> Array:
        """Project on the axes."""
        return self._centred_times(filled, self.axes) / np.sqrt(self.variances)

    def _centred_times(self, filled: Array, matrix: Array, weights: Array | None = None) -> Array:
        product = np.zeros((len(filled), matrix.shape[1]))
        if weights is None and np.abs(self.mean).max() < _NEAR_ORIGIN:
            return filled @ matrix - self.mean @ matrix
        for strip in strips(filled.shape):
            centred = filled[:, strip] - self.mean[strip]
            if weights is not None:
                centred *= weights[strip]
            product += centred @ matrix[strip]
        return product

    def squared_residual(self, filled: Array, scores: Array, weights: Array | None = None) -> Array:
        """Give the weighted sum of the squares that some `scores` on the axes leave of each row."""
        squares = np.zeros(len(filled))
        for strip in strips(filled.shape):
            left = filled[:, strip] - self.mean[strip]
            left -= scores @ self.axes[strip].T
            squares += squared_lengths(left) if weights is None else left**2 @ weights[strip]
        return squares

    @property
    def whitener(self) -> Array:
        """The axes over their deviations."""
        return self.axes / np.sqrt(self.variances)

    @property
    def loadings(self) -> Array:
        """The covariance is ``loadings @ loadings.T + diag(noise)``."""
        return self.axes * np.sqrt(self.variances)

    @cached_property
    def _explained(self) -> Array:
        return np.einsum("jq,jq,q->j", self.axes, self.axes, self.variances)

    @property
    def column_variances(self) -> Array:
        """What the axes explain, plus the noise."""
        return self.noise + self._explained

    @property
    def constant(self) -> np.ndarray:
        """The features that have no part in the axes, and so only the floor for noise."""
        return np.asarray(self._explained < VARIANCE_FLOOR**2)

    def covariance_of(self, columns: Index) -> Array:
        """Build a block."""
        loadings = self.axes[columns] * np.sqrt(self.variances)
        block = loadings @ loadings.T
        block[np.diag_indices_from(block)] += self.noise[columns]
        return block

    @cached_property
    def _factor_precision(self) -> Array:
        white = self.axes / np.sqrt(self.noise)[:, None]
        roots = np.sqrt(self.variances)
        return np.eye(len(roots)) + white.T @ white * np.outer(roots, roots)

    @cached_property
    def _factor_spectrum(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self._factor_precision)
        return np.maximum(values, 1), vectors

    def _pulls(self, filled: Array) -> Array:
        return self._centred_times(filled, self.axes, 1 / self.noise) * np.sqrt(self.variances)

    def _factors(self, filled: Array) -> Array:
        values, vectors = self._factor_spectrum
        return (self._pulls(filled) @ vectors / values) @ vectors.T

    def attribute(self, filled: Array) -> Array:
        """Divide by the noise, and shrink along the axes."""
        values, vectors = self._factor_spectrum
        taken = (self._pulls(filled) @ vectors / (values + np.sqrt(values))) @ vectors.T
        white = taken * np.sqrt(self.variances) @ self.axes.T
        white += self.mean
        white -= filled
        white /= np.sqrt(self.noise)
        return np.square(white, out=white)

    def squared_distance(self, filled: Array) -> Array:
        """Give the Mahalanobis distance under the whole regularised covariance."""
        factors = self._factors(filled)
        scores = factors * np.sqrt(self.variances)
        return squared_lengths(factors) + self.squared_residual(filled, scores, 1 / self.noise)

    def fill(
        self, block: Array, gaps: Gaps | None = None, rng: np.random.Generator | None = None
    ) -> Array:
        """Fill from the factors that best explain the observed cells, or by draws from `rng`."""
        filled, roots, noise = block.copy(), np.sqrt(self.variances), np.sqrt(self.noise)
        holes = (gaps or Gaps(np.isnan(block))).columns
        for row, hole in holes.items():
            filled[row, hole] = self.mean[hole]
        pulls = self._pulls(filled)
        for row, hole in holes.items():
            white = self.axes.take(hole, axis=0)
            white /= noise[hole, None]
            values, vectors = np.linalg.eigh(
                self._factor_precision - white.T @ white * np.outer(roots, roots)
            )
            # The prior alone gives the factors a precision of 1.
            factors = pulls[row] @ vectors / (values := np.maximum(values, 1))
            if rng:
                factors += rng.standard_normal(len(values)) / np.sqrt(values)
            cells = white @ (vectors @ factors * roots)
            filled[row, hole] += noise[hole] * (
                cells + rng.standard_normal(len(hole)) if rng else cells
            )
        return filled

    def pull(self, rows: "View") -> Array:
        """Apply the precision by Woodbury's identity."""
        scores = self._factors(rows.filled) * np.sqrt(self.variances)
        return (rows.filled - self.mean - scores @ self.axes.T) / self.noise

    def cell_precisions(self, gaps: Gaps | None) -> Array:
        """Ignore the gaps: the other cells of a wide row still fix its few factors."""
        values, vectors = self._factor_spectrum
        doubt = squared_lengths(self.loadings @ (vectors / np.sqrt(values)))
        return np.maximum((1 - doubt / self.noise) / self.noise, 1 / self.column_variances)


def squared_lengths(rows: np.ndarray) -> Array:
    """Give each row's squared length."""
    return np.einsum("ij,ij->i", rows, rows).astype(np.float64, copy=False)


def _panels(width: int) -> Iterator[tuple[int, int]]:
    count = max(width // _PANEL, 1)
    return pairwise(width * i // count for i in range(count + 1))


def _times_triangle(rows: Array, mean: Array, upper: np.ndarray) -> np.ndarray:
    product, height = np.empty(rows.shape, upper.dtype), block_height(len(upper))
    for first in range(0, len(rows), height):
        block, out = rows[first : first + height], product[first : first + height]
        centred = np.subtract(block, mean, out=np.empty(block.shape, upper.dtype))
        for start, stop in _panels(len(upper)):
            np.matmul(centred[:, :stop], upper[:stop, start:stop], out=out[:, start:stop])
    return product


class View:
    """Rows as one Gaussian sees them. Each quantity is computed when first asked for."""

    def __init__(self, gaussian: Gaussian, block: Array, gaps: Gaps | None = None) -> None:
        self.gaussian = gaussian
        self.block = block
        self.gaps = gaps or (Gaps(np.isnan(block)) if has_gaps(block) else None)

    @cached_property
    def missing(self) -> Index:
        """The number of gaps in each row."""
        return self.gaps.counts if self.gaps else np.zeros(len(self.block), dtype=np.intp)

    @cached_property
    def filled(self) -> Array:
        """The rows with their gaps filled."""
        return self.gaussian.fill(self.block, self.gaps) if self.gaps else self.block

    @cached_property
    def white(self) -> Array:
        """Uncorrelated coordinates."""
        return self.gaussian.whiten(self.filled)

    @cached_property
    def squared_length(self) -> Array:
        """The squared length of `white`."""
        return squared_lengths(self.white)

    @cached_property
    def squared_distance(self) -> Array:
        """The squared Mahalanobis distance of the observed cells."""
        if isinstance(self.gaussian, DenseGaussian):
            return self.squared_length
        return self.gaussian.squared_distance(self.filled)

    @property
    def distance(self) -> Array:
        """The Mahalanobis distance, as an equally rare complete row would have it."""
        return np.sqrt(as_if_complete(self.squared_distance, self.missing, self.block.shape[1]))

    @cached_property
    def squared_radius(self) -> Array:
        """The squared length that a complete row with jittered levels would have."""
        if not isinstance(self.gaussian, DenseGaussian):
            return self.squared_length
        squares = self.squared_length + self.gaussian.nugget @ np.diag(self.gaussian.precision)
        return as_if_complete(squares, self.missing, len(self.gaussian.mean))

    @cached_property
    def squared_residual(self) -> Array:
        """The squared distance from a `LowRankGaussian`'s axes, as a complete row would have it."""
        assert isinstance(self.gaussian, LowRankGaussian)
        scores = self.white * np.sqrt(self.gaussian.variances)
        squares = self.gaussian.squared_residual(self.filled, scores)
        if not self.gaps:
            return squares
        # Filled cells leave no residual, so each row is compared with its observed cells' noise.
        noise, width = self.gaussian.noise, self.block.shape[1]
        typical = np.maximum(~self.gaps.missing @ noise, noise.min())
        relative = squares * np.maximum(width - self.missing, 1) / typical
        return as_if_complete(relative, self.missing, width) * noise.mean()

    @cached_property
    def cell_errors(self) -> Array:
        """The deviation of each cell given its row's other cells, in a shape that broadcasts."""
        return 1 / np.sqrt(self.gaussian.cell_precisions(self.gaps))

    @cached_property
    def cell_deviations(self) -> Array:
        """Each cell's excess over what its row's other cells predict, in `cell_errors`."""
        return self.scaled(self.gaussian.pull(self))

    def scaled(self, pull: Array) -> Array:
        """Turn the rows' `Gaussian.pull` into their `cell_deviations`, in place."""
        pull *= self.cell_errors.astype(pull.dtype, copy=False)
        if self.gaps:
            np.copyto(pull, 0, where=self.gaps.missing)
        return pull
