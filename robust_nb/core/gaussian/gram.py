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

    @cached_property
    def _squares(self) -> Array:
        return np.einsum("ij,ij->j", self.rows, self.rows)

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
        trust = np.ones(len(chosen)) if trust is None else trust
        shares, roots = trust / trust.sum(), np.sqrt(trust)[:, None]
        # Products with all the rows need no copy. They serve each column that loses few digits.
        weights, mix = np.zeros(len(self.rows)), np.zeros((len(self.rows), scores.shape[1]))
        weights[chosen] = trust
        mix[chosen] = roots * scores - np.outer(shares, roots[:, 0] @ scores)
        with np.errstate(over="ignore", invalid="ignore"):
            mean, loadings = weights @ self.rows / trust.sum(), self.rows.T @ mix
            raw, total = self._squares, self._squares - trust.sum() * mean**2
            for i in np.flatnonzero(weights != 1):
                total -= (1 - weights[i]) * np.square(self.rows[i])
            left = total - np.einsum("jq,jq->j", loadings, loadings)
            again = ~(raw <= _MOST_CANCELLED * total)
        columns = np.flatnonzero(again if missing is None else again | missing.any(axis=0))
        anchor = np.argmin(np.einsum("iq,iq->i", scores, scores) / trust)
        for strip in strips((len(chosen), len(columns))):
            own = columns[strip]
            cells = gathered(self.rows, chosen, own)
            # Measured from one of its cells, a constant column is left with exact zeros.
            mean[own] = cells[anchor]
            cells -= mean[own]
            cells -= (shift := shares @ cells)
            mean[own] += shift
            cells *= roots
            loadings[own], total[own] = cells.T @ scores, np.einsum("ij,ij->j", cells, cells)
            cells -= scores @ loadings[own].T
            if missing is not None:
                cells *= ~gathered(missing, slice(None), own)
            left[own] = np.einsum("ij,ij->j", cells, cells)
        return Regression(mean, loadings, total, np.maximum(left, 0))


def gathered(table: np.ndarray, rows: Index | slice, columns: Index) -> np.ndarray:
    """Give the cells of some rows in some increasing columns, faster than `np.ix_` does."""
    span = table[:, columns[0] : columns[-1] + 1]
    return (span if span.shape[1] == len(columns) else span[:, columns - columns[0]])[rows]


def unit_axes(loadings: Array, sums: Array) -> Array:
    """Scale orthogonal loadings, whose squares have these `sums`, to length 1. May overwrite."""
    if len(sums) and sums[-1] > _WELL_RESOLVED * sums[0]:
        return np.multiply(loadings, 1 / np.sqrt(sums), out=loadings)
    # The axes past the rank would be scaled-up rounding errors.
    return np.ascontiguousarray(np.linalg.qr(loadings)[0])
