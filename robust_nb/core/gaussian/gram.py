"""Principal components of any subset of a wide table's rows, from one n x n matrix of products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.rows.pieces import PIECE_CELLS

# A narrower strip would cost more in calls than the cache saves.
_LEAST_STRIP = 256
# Centring may shrink a sum of squares this many times, which costs four digits.
_MOST_CANCELLED = 1e4
# Axes are orthogonal to ten digits while their variance is this share of the largest.
_WELL_RESOLVED = 1e-6


def strips(shape: tuple[int, ...]) -> Iterator[slice]:
    """Cut a table's columns into strips that stay in the cache, with their temporaries."""
    width = max(PIECE_CELLS // max(shape[0], 1), _LEAST_STRIP)
    return (slice(start, start + width) for start in range(0, shape[1], width))


@dataclass(frozen=True, eq=False)
class Regression:
    """Each column on q scores, in sums of squares and not yet in variances.

    Attributes
    ----------
    mean : ndarray, shape (d,)
    loadings : ndarray, shape (d, q)
    total, left : ndarray, shape (d,)
        About the mean, and about what the scores predict.
    """

    mean: Array
    loadings: Array
    total: Array
    left: Array


@dataclass(frozen=True, eq=False)
class Gram:
    """Complete rows, to be decomposed with each column multiplied by its `stretch`."""

    rows: Array
    stretch: Array | None = None

    @cached_property
    def _products(self) -> Array:
        if self.stretch is None:
            return self.rows @ self.rows.T
        products = np.zeros((len(self.rows),) * 2)
        for strip in strips(self.rows.shape):
            cells = self.rows[:, strip] * self.stretch[strip]
            products += cells @ cells.T
        return products

    def spectrum(self, chosen: Index, trust: Array | None = None) -> tuple[Array, Array]:
        """Give each component's sum of squares, largest first, and its unit scores as a column.

        The `chosen` rows are centred, and weighted by their `trust`.
        """
        trust = np.ones(len(chosen)) if trust is None else trust
        shares, roots = trust / trust.sum(), np.sqrt(trust)[:, None]
        if len(chosen) > self.rows.shape[1]:
            cells = roots * self._centred(chosen, shares)
            scores, sizes, _ = np.linalg.svd(cells, full_matrices=False)
            return sizes**2, scores
        raw = self._products[np.ix_(chosen, chosen)]
        products = raw - raw @ shares
        products -= (products @ shares)[:, None]
        if trust @ np.diag(raw) > _MOST_CANCELLED * (trust @ np.diag(products)):
            cells = self._centred(chosen, shares)
            products = cells @ cells.T
        sums, scores = np.linalg.eigh(roots * products * roots.T)
        return np.maximum(sums[::-1], 0), scores[:, ::-1]

    def _centred(self, chosen: Index, shares: Array) -> Array:
        cells = self.rows[chosen]
        cells -= shares @ cells
        return cells if self.stretch is None else np.multiply(cells, self.stretch, out=cells)

    def regression(
        self, chosen: Index, scores: Array, trust: Array | None = None, missing: Mask | None = None
    ) -> Regression:
        """Regress the columns, without their stretch, on some scores of the `spectrum`.

        The cells of the `chosen` rows that were `missing` add nothing to what is left.
        """
        width, scores = self.rows.shape[1], np.ascontiguousarray(scores)
        weighted = trust is not None and bool((trust != 1).any())
        trust = np.ones(len(chosen)) if trust is None else trust
        shares, roots = trust / trust.sum(), np.sqrt(trust)[:, None]
        anchor = np.argmin(np.einsum("iq,iq->i", scores, scores) / trust)
        (mean, total, left), loadings = np.empty((3, width)), np.empty((width, scores.shape[1]))
        for strip in strips((len(chosen), width)):
            cells = self.rows[chosen, strip]
            # Measured from one of its cells, a constant column is left with exact zeros.
            mean[strip] = cells[anchor]
            cells -= mean[strip]
            cells -= (shift := shares @ cells)
            mean[strip] += shift
            if weighted:
                cells *= roots
            own = np.matmul(cells.T, scores, out=loadings[strip])
            total[strip] = np.einsum("ij,ij->j", cells, cells)
            if missing is None:
                left[strip] = total[strip] - np.einsum("jq,jq->j", own, own)
            else:
                cells -= scores @ own.T
                cells *= ~missing[:, strip]
                left[strip] = np.einsum("ij,ij->j", cells, cells)
        return Regression(mean, loadings, total, np.maximum(left, 0))


def unit_axes(loadings: Array, sums: Array) -> Array:
    """Scale orthogonal loadings, whose squares have these `sums`, to length 1. May overwrite."""
    if len(sums) and sums[-1] > _WELL_RESOLVED * sums[0]:
        return np.multiply(loadings, 1 / np.sqrt(sums), out=loadings)
    # The axes past the rank would be scaled-up rounding errors.
    return np.ascontiguousarray(np.linalg.qr(loadings)[0])
