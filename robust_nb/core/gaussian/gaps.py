"""Conditioning a Gaussian on the cells that each row has."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.rows.base import BLOCK_CELLS

# Rows with the same gaps get one matrix product when that saves copying this many cells.
_SHARED_CELLS = 10_000
# A product with the whole precision costs as much as gathering one in this many of its rows.
_GATHER_COST = 16
# Factoring the blocks of this many rows costs as much as finding those that are alike.
_FEW_ROWS = 40
_EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class _Batch:
    """Rows with equally many gaps: row ``rows[i]`` lacks the columns ``patterns[which[i]]``."""

    rows: Index
    patterns: Index
    which: Index


class Gaps:
    """Where some rows lack cells. Rows with the same gaps share one factorisation.

    The methods take the precision matrix and factor only its block over a row's gaps, whose
    inverse is the gaps' covariance given the other cells. That inverse is never multiplied into a
    row: under an exact relation the precision reaches 1e10, and the product would keep no digit.
    Applying its two triangular roots in turn keeps six.
    """

    def __init__(self, missing: Mask) -> None:
        self.missing = missing

    @cached_property
    def counts(self) -> Index:
        """The number of gaps in each row."""
        return np.count_nonzero(self.missing, axis=1)

    @cached_property
    def columns(self) -> dict[int, Index]:
        """The columns of the gaps, for each row that has any."""
        rows = np.flatnonzero(self.missing.any(axis=1)).tolist()
        return {row: np.flatnonzero(self.missing[row]) for row in rows}

    @cached_property
    def batches(self) -> list[_Batch]:
        """The rows that have gaps, in batches with equally many."""
        counts = self.counts
        return [
            batch
            for count in np.unique(counts[counts > 0]).tolist()
            for batch in self._batches_of(np.flatnonzero(counts == count), count)
        ]

    @cached_property
    def _gappy_columns(self) -> int:
        return int(np.count_nonzero(self.missing.any(axis=0)))

    def _batches_of(self, rows: Index, count: int) -> Iterator[_Batch]:
        width = self.missing.shape[1]
        height = max(BLOCK_CELLS // (count * width), 1)
        possible = math.comb(self._gappy_columns, count)
        if len(rows) <= min(height, _SHARED_CELLS // count**2, max(possible, _FEW_ROWS)):
            # Finding the rows with the same gaps would cost more than it saves.
            own = np.flatnonzero(self.missing[rows]) % width
            yield _Batch(rows, own.reshape(-1, count), np.arange(len(rows)))
            return
        packed = np.ascontiguousarray(np.packbits(self.missing[rows], axis=1))
        keys = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, first, which, sizes = np.unique(keys, True, True, True)
        patterns = np.nonzero(self.missing[rows[first]])[1].reshape(-1, count)
        shared = (sizes - 1) * count**2 > _SHARED_CELLS
        for i in np.flatnonzero(shared):
            yield _Batch(rows[which == i], patterns[i : i + 1], np.zeros(sizes[i], dtype=np.intp))
        rest = np.flatnonzero(~shared[which])
        for start in range(0, len(rest), height):
            part = rest[start : start + height]
            present, renumbered = np.unique(which[part], return_inverse=True)
            yield _Batch(rows[part], patterns[present], renumbered)

    def _factors(self, precision: Array) -> Iterator[tuple[_Batch, Array]]:
        """Give the upper Cholesky factor of each pattern's block."""
        for batch in self.batches:
            block = precision[batch.patterns[:, :, None], batch.patterns[:, None, :]]
            # As much as rounding can have taken, so that every block is positive definite.
            np.einsum("kii->ki", block)[:] *= 1 + block.shape[1] * _EPSILON
            yield batch, np.asarray(np.linalg.cholesky(block).mT, dtype=np.float64)

    def fill(
        self, centred: Array, precision: Array, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Put its conditional mean in each gap of centred rows.

        Also gives the scatter that this loses: the sum of the gaps' conditional covariances by
        `weights`, or zeros without them.
        """
        width = len(precision)
        filled, lost = np.where(self.missing, 0.0, centred), np.zeros(width * width)
        for batch, upper in self._factors(precision):
            root, patterns = np.linalg.inv(upper), batch.patterns
            if len(patterns) == 1:
                means = filled[batch.rows] @ (precision[:, patterns[0]] @ root[0] @ root[0].T)
            else:
                own = patterns[batch.which]
                if own.shape[1] * _GATHER_COST <= width:
                    pull = np.vecdot(precision[own], filled[batch.rows, None])
                else:
                    pull = np.take_along_axis(filled[batch.rows] @ precision, own, 1)
                roots = root[batch.which]
                means = np.einsum("nij,nj->ni", roots, np.einsum("nij,ni->nj", roots, pull))
            filled[batch.rows[:, None], patterns[batch.which]] = -means
            if weights is not None:
                spread = root @ root.mT
                spread *= np.bincount(batch.which, weights[batch.rows])[:, None, None]
                cells = patterns[:, :, None] * width + patterns[:, None, :]
                lost += np.bincount(cells.ravel(), spread.ravel(), width * width)
        return filled, lost.reshape(width, width)

    def log_dets(self, precision: Array) -> Array:
        """Give what to add to the covariance's log determinant for each row's observed cells."""
        added = np.zeros(len(self.missing))
        for batch, upper in self._factors(precision):
            added[batch.rows] = 2 * np.log(np.einsum("kii->ki", upper)).sum(axis=1)[batch.which]
        return added

    def cell_precisions(self, precision: Array) -> Array:
        """Give each cell's inverse variance, given the other cells that its row has."""
        whole = np.diag(precision)
        each = np.tile(whole, (len(self.missing), 1))
        for batch, upper in self._factors(precision):
            root = np.linalg.inv(upper)
            links = root.mT @ precision[batch.patterns]
            left = np.maximum(whole - np.einsum("kij,kij->kj", links, links), 1e-12 * whole)
            np.put_along_axis(left, batch.patterns, 1 / np.vecdot(root, root), 1)
            each[batch.rows] = left[batch.which]
        return each


def has_gaps(block: Array) -> bool:
    """Look for NaN in one pass, with no temporary array."""
    return bool(np.isnan(np.vdot(block, block)))


def observed_moments(sample: Array, missing: Mask) -> tuple[Array, Array]:
    """Give the mean and variance of the cells that each column has."""
    seen = np.maximum(np.count_nonzero(~missing, axis=0), 1)
    mean = np.nansum(sample, axis=0) / seen
    return mean, np.nansum((sample - mean) ** 2, axis=0) / np.maximum(seen - 1, 1)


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
