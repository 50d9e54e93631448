"""Densities of Gaussian components and of their heavy tails, from the observed cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture.limits import BACKGROUND_FREEDOM
from robust_nb.rows.base import BLOCK_CELLS


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows with gaps, and the forms of them that every step of EM needs again."""

    values: Array

    @cached_property
    def missing(self) -> Mask:
        """Where the gaps are."""
        return np.isnan(self.values)

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any cell is missing."""
        return bool(self.missing.any())

    @cached_property
    def zeroed(self) -> Array:
        """The values, with zero in the gaps."""
        return np.where(self.missing, 0.0, self.values) if self.has_gaps else self.values

    @cached_property
    def squares(self) -> Array:
        """The squared values, with zero in the gaps."""
        return self.zeroed**2

    @cached_property
    def log_background(self) -> Array:
        """A fixed density, heavier than any tail, so that gross rows favour no fit."""
        p = self.sum_observed(np.ones((1, self.values.shape[1])))
        return _log_student(self.squares.sum(axis=1), p, BACKGROUND_FREEDOM)

    def sum_observed(self, terms: Array) -> Array:
        """Add (k, d) terms over each row's observed cells, to a shape that broadcasts to (k, n)."""
        return terms @ ~self.missing.T if self.has_gaps else terms.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Weighted Gaussian components."""

    weights: Array
    means: Array
    covariances: Array

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Index | Mask) -> "Gaussians":
        return Gaussians(self.weights[which], self.means[which], self.covariances[which])

    @cached_property
    def variances(self) -> Array:
        """The covariances' diagonals."""
        return np.einsum("kii->ki", self.covariances)

    @cached_property
    def diagonal(self) -> bool:
        """Whether no component has correlations."""
        return bool(np.count_nonzero(self.covariances) == self.variances.size)

    @cached_property
    def tied(self) -> bool:
        """Whether all components have the same covariance."""
        return bool((self.covariances == self.covariances[:1]).all())

    @cached_property
    def whiteners(self) -> list[Array]:
        """For each component, the triangular W that gives ``residuals @ W`` unit covariance."""
        if self.tied:
            return [whitener(self.covariances[0])] * len(self)
        return [whitener(covariance) for covariance in self.covariances]

    @cached_property
    def log_dets(self) -> Array:
        """Log determinants of the covariances."""
        if self.diagonal:
            return np.log(self.variances).sum(axis=1)
        return np.array([-2 * np.log(np.diag(w)).sum() for w in self.whiteners])

    @property
    def widths(self) -> Array:
        """Each component's geometric mean deviation."""
        return np.exp(self.log_dets / (2 * self.means.shape[1]))

    @property
    def precision_diagonals(self) -> Array:
        """The diagonals of the inverse covariances."""
        if self.diagonal:
            return 1 / self.variances
        return np.array([squared_norms(w) for w in self.whiteners])


def squared_norms(rows: Array) -> Array:
    """Give each row's squared length."""
    return np.einsum("ij,ij->i", rows, rows)


def squared_distances(a: Array, b: Array) -> Array:
    """Give the squared distance from each row of `a` to each row of `b`."""
    return np.maximum(squared_norms(a)[:, None] - 2 * a @ b.T + squared_norms(b), 0)


def whitener(covariance: Array) -> Array:
    """Invert the Cholesky factor, transposed to act on rows."""
    return dtrtri(np.linalg.cholesky(covariance), lower=1)[0].T


def log_sum(terms: Array) -> Array:
    """Add exponentials down the first axis, in logs. SciPy's takes several times as long."""
    top = terms.max(axis=0)
    return top + np.log(relative_exp(terms, top).sum(axis=0))


def relative_exp(terms: Array, top: Array) -> Array:
    """Give ``exp(terms - top)``, stopping short of subnormal numbers, which are slow."""
    return np.exp(np.maximum(terms - top, -200.0))


def log_densities(cells: Cells, parts: Gaussians) -> tuple[Array, Array]:
    """Give each weighted component's Gaussian and tail log density, both of shape (k, n).

    The tail is a Cauchy density of the same centre and shape, held flat inside the Gaussian's
    shell so that it competes only for rows beyond it.
    """
    measure = _diagonal_distances if parts.diagonal else _full_distances
    squared, log_dets = measure(cells, parts)
    p = cells.sum_observed(np.ones((1, parts.means.shape[1])))
    base = np.log(parts.weights)[:, None] - log_dets / 2
    gaussian = base - p / 2 * np.log(2 * np.pi) - squared / 2
    return gaussian, base + _log_student(squared, p, 1)


def _log_student(squared: Array, p: Array, freedom: float) -> Array:
    power = (p + freedom) / 2
    constant = gammaln(power) - gammaln(freedom / 2) - p / 2 * np.log(np.pi)
    return constant - power * np.log1p(np.maximum(squared, p))


def fill_gaps(residuals: Array, white: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Put conditional means in the gaps of `residuals`, in place.

    Returns what each row's gaps add to the log determinant, and the sum over rows of the gaps'
    conditional covariances, by `weights` if given. Only the gaps' block of the precision is
    inverted, which is small when gaps are few.
    """
    n, d = residuals.shape
    missing = np.isnan(residuals)
    residuals[missing] = 0
    precision = white @ white.T
    pull = residuals @ precision
    log_dets, spread = np.zeros(n), np.zeros(d * d)
    for rows, columns in _by_gap_count(missing):
        flat = columns[:, :, None] * d + columns[:, None, :]
        block = precision.ravel()[flat]
        conditional = np.linalg.inv(block)
        at = rows[:, None], columns
        residuals[at] = -np.einsum("nij,nj->ni", conditional, pull[at])
        if weights is None:
            log_dets[rows] = np.linalg.slogdet(block)[1]
        else:
            conditional *= weights[rows, None, None]
            spread += np.bincount(flat.ravel(), conditional.ravel(), d * d)
    return log_dets, spread.reshape(d, d)


def _by_gap_count(missing: Mask) -> Iterator[tuple[Index, Index]]:
    """Yield batches of rows with equally many gaps, and the gaps' columns."""
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        height = max(1, BLOCK_CELLS // count**2)
        for start in range(0, len(rows), height):
            batch = rows[start : start + height]
            yield batch, np.nonzero(missing[batch])[1].reshape(-1, count)


def _diagonal_distances(cells: Cells, parts: Gaussians) -> tuple[Array, Array]:
    inverse = 1 / parts.variances
    squared = inverse @ cells.squares.T - 2 * (inverse * parts.means) @ cells.zeroed.T
    squared += cells.sum_observed(inverse * parts.means**2)
    return np.maximum(squared, 0), cells.sum_observed(np.log(parts.variances))


def _full_distances(cells: Cells, parts: Gaussians) -> tuple[Array, Array]:
    log_dets = parts.log_dets[:, None]
    if parts.tied and not cells.has_gaps:
        white = parts.whiteners[0]
        return squared_distances(parts.means @ white, cells.values @ white), log_dets
    squared = np.empty((len(parts), len(cells.values)))
    log_dets = log_dets + np.zeros_like(squared)
    for j, white in enumerate(parts.whiteners):
        residuals = cells.values - parts.means[j]
        if cells.has_gaps:
            log_dets[j] += fill_gaps(residuals, white)[0]
        squared[j] = squared_norms(residuals @ white)
    return squared, log_dets
