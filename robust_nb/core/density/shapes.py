"""The centres and shapes of some components, and what each predicts for a row's cells."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.core.caching import cached_property
from robust_nb.core.gaussian.gaps import Gaps, has_gaps
from robust_nb.core.gaussian.shapes import Gaussian

# From this many fitted cells on, products take most of a fit and run in single precision, provided
# that no variance inflation factor exceeds the second figure. Distances then keep four digits.
SINGLE_CELLS, SINGLE_INFLATION = 250_000, 1e3
# No cell's precision given a row's other cells is rounded below this share of its largest.
_RESOLUTION = 1e-12


@dataclass(frozen=True, eq=False)
class Conditioned:
    """How n rows stand to k components, over the cells that each row has.

    Attributes
    ----------
    squares, log_dets : ndarray, shape (k, n)
        The squared Mahalanobis distance, and the log determinant of the scatter.
    excess, stiffness : ndarray, shape (k, n, d)
        Each cell less what the row's other cells predict, and one over the variance of that
        prediction. A gap counts as a cell of 0.
    """

    squares: Array
    log_dets: Array
    excess: Array
    stiffness: Array


@dataclass(frozen=True, eq=False)
class DenseShapes:
    """Components with full scatter matrices, fitted to `count` rows."""

    means: Array
    scatters: Array
    count: int

    @property
    def cell_stretch(self) -> float:
        """How much more the fit's error widens one cell's prediction than a whole row's distance.

        A regression of n rows on d columns shows 1 - d / n of its noise, and errs on a new row by
        the inverse of that. The stretch of the distances makes up for only one of the two.
        """
        return 1 / max(1 - (self.means.shape[1] - 1) / max(self.count, 1), 1 / 3)

    @property
    def noise_freedom(self) -> float:
        """Few columns leave the doubt about their noise to the density's own tail."""
        return np.inf

    @cached_property
    def _inverses(self) -> tuple[Array, Array]:
        spread = np.sqrt(np.einsum("kii->ki", self.scatters))
        outer = spread[:, :, None] * spread[:, None, :]
        factors = np.linalg.cholesky(self.scatters / outer)
        whiteners = np.linalg.inv(factors)
        log_dets = 2 * np.log(np.einsum("kii->ki", factors) * spread).sum(axis=1)
        return whiteners.swapaxes(1, 2) @ whiteners / outer, log_dets

    @cached_property
    def _product(self) -> np.ndarray:
        precisions = self._inverses[0]
        inflation = np.einsum("kii,kii->ki", precisions, self.scatters).max()
        large = self.count * self.means.shape[1] >= SINGLE_CELLS
        return (
            precisions.astype(np.float32) if large and inflation < SINGLE_INFLATION else precisions
        )

    def repeats(self, gaussian: Gaussian) -> bool:
        """Say whether this is one large fit, and the same as a Gaussian to single precision."""
        return self._product.dtype == np.float32 and np.array_equal(self.means, [gaussian.mean])

    def distances(self, rows: Array) -> tuple[Array, Array]:
        """Give only the `squares` of complete rows, and `log_dets` in a shape that broadcasts."""
        centred = rows - self.means[:, None]
        squares = np.einsum("knj,knj->kn", centred @ self._inverses[0], centred)
        return np.maximum(squares, 0), self._inverses[1][:, None]

    def condition(self, rows: Array) -> Conditioned:
        """See rows, which may have gaps."""
        precisions, log_dets = self._inverses
        gaps = Gaps(np.isnan(rows)) if has_gaps(rows) else None
        product = precisions if gaps else self._product
        centred = np.empty((len(precisions), *rows.shape), product.dtype)
        np.subtract(rows, self.means[:, None], out=centred)
        stiffness = np.broadcast_to(np.einsum("kii->ki", product)[:, None], centred.shape)
        log_dets = np.repeat(log_dets[:, None], len(rows), axis=1)
        if gaps:
            stiffness = stiffness.copy()
            self._fill(gaps, centred, stiffness, log_dets)
        excess = centred @ product
        squares = np.einsum("knj,knj->kn", excess, centred).astype(np.float64, copy=False)
        excess /= stiffness
        if gaps:
            np.copyto(excess, -(centred + self.means[:, None]), where=gaps.missing)
        return Conditioned(np.maximum(squares, 0), log_dets, excess, stiffness)

    def _fill(self, gaps: Gaps, centred: Array, stiffness: Array, log_dets: Array) -> None:
        """Put expectations in the gaps, and take the gaps out of the other two, all in place."""
        precisions = self._inverses[0]
        whole = np.einsum("kii->ki", precisions)[:, None]
        centred[:, gaps.missing] = 0
        pull = centred @ precisions
        for batch in gaps.batches:
            patterns, which = batch.patterns, batch.which
            # As in `Gaps`, the block's inverse is applied one triangular root at a time.
            upper = np.linalg.cholesky(precisions[:, patterns[:, :, None], patterns[:, None, :]]).mT
            root = np.linalg.inv(upper)
            cells = slice(None), batch.rows[:, None], patterns[which]
            own = root if len(patterns) == 1 else root[:, which]
            centred[cells] = -(own @ (own.mT @ pull[cells][..., None]))[..., 0]
            log_dets[:, batch.rows] += (
                2 * np.log(np.einsum("kpii->kpi", upper)).sum(axis=2)[:, which]
            )
            links = root.mT @ precisions[:, patterns]
            left = np.maximum(
                whole - np.einsum("kpij,kpij->kpj", links, links), _RESOLUTION * whole
            )
            left[:, np.arange(len(patterns))[:, None], patterns] = 1 / np.vecdot(root, root)
            stiffness[:, batch.rows] = left[:, which]
