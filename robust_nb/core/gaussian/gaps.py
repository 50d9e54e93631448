"""Conditioning a Gaussian on the cells that each row has."""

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


@dataclass(frozen=True, eq=False)
class _Batch:
    """Rows with equally many gaps: row ``rows[i]`` lacks the columns ``patterns[which[i]]``."""

    rows: Index
    patterns: Index
    which: Index


class Gaps:
    """Where some rows lack cells. Rows with the same gaps share one factorisation.

    The methods take the precision matrix and invert only its block over a row's gaps, which is
    the gaps' covariance given the other cells.
    """

    def __init__(self, missing: Mask) -> None:
        self.missing = missing

    @cached_property
    def counts(self) -> Index:
        """The number of gaps in each row."""
        return np.count_nonzero(self.missing, axis=1)

    @cached_property
    def _batches(self) -> list[_Batch]:
        counts = self.counts
        return [
            batch
            for count in np.unique(counts[counts > 0]).tolist()
            for batch in self._batches_of(np.flatnonzero(counts == count), count)
        ]

    def _batches_of(self, rows: Index, count: int) -> Iterator[_Batch]:
        width = self.missing.shape[1]
        height = max(BLOCK_CELLS // (count * width), 1)
        if len(rows) <= min(height, _SHARED_CELLS // count**2):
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

    def _blocks(self, precision: Array) -> Iterator[tuple[_Batch, Array]]:
        for batch in self._batches:
            yield batch, precision[batch.patterns[:, :, None], batch.patterns[:, None, :]]

    def fill(
        self, centred: Array, precision: Array, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Put its conditional mean in each gap of centred rows.

        Also gives the scatter that this loses: the sum of the gaps' conditional covariances by
        `weights`, or zeros without them.
        """
        width = len(precision)
        filled, lost = np.where(self.missing, 0.0, centred), np.zeros(width * width)
        for batch, block in self._blocks(precision):
            spread, patterns = np.linalg.inv(block), batch.patterns
            if len(patterns) == 1:
                means = filled[batch.rows] @ (precision[:, patterns[0]] @ spread[0])
            else:
                own = patterns[batch.which]
                if own.shape[1] * _GATHER_COST <= width:
                    pull = np.vecdot(precision[own], filled[batch.rows, None])
                else:
                    pull = np.take_along_axis(filled[batch.rows] @ precision, own, 1)
                means = np.einsum("nij,nj->ni", spread[batch.which], pull)
            filled[batch.rows[:, None], patterns[batch.which]] = -means
            if weights is not None:
                spread *= np.bincount(batch.which, weights[batch.rows])[:, None, None]
                cells = patterns[:, :, None] * width + patterns[:, None, :]
                lost += np.bincount(cells.ravel(), spread.ravel(), width * width)
        return filled, lost.reshape(width, width)

    def log_dets(self, precision: Array) -> Array:
        """Give what to add to the covariance's log determinant for each row's observed cells."""
        added = np.zeros(len(self.missing))
        for batch, block in self._blocks(precision):
            added[batch.rows] = np.linalg.slogdet(block)[1][batch.which]
        return added

    def cell_precisions(self, precision: Array) -> Array:
        """Give each cell's inverse variance, given the other cells that its row has."""
        whole = np.diag(precision)
        each = np.tile(whole, (len(self.missing), 1))
        for batch, block in self._blocks(precision):
            spread, links = np.linalg.inv(block), precision[batch.patterns]
            taken = np.einsum("kij,kij->kj", links, spread @ links)
            left = np.maximum(whole - taken, 1e-12 * whole)
            np.put_along_axis(left, batch.patterns, 1 / np.einsum("kii->ki", spread), 1)
            each[batch.rows] = left[batch.which]
        return each


def has_gaps(block: Array) -> bool:
    """Look for NaN in one pass, with no temporary array."""
    return bool(np.isnan(np.vdot(block, block)))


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
