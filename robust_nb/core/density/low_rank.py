"""The one component of a wide table, and what it predicts for a row's cells."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.caching import cached_property
from robust_nb.core.density.shapes import Conditioned


@dataclass(frozen=True, eq=False)
class LowRankShape:
    """One component whose scatter is ``loadings @ loadings.T + diag(noise)``: no d x d matrix."""

    mean: Array
    loadings: Array
    noise: Array

    @property
    def cell_stretch(self) -> float:
        """Each column's noise already allows for the rows that its few loadings used up."""
        return 1.0

    @cached_property
    def _weighted(self) -> Array:
        return self.loadings / self.noise[:, None]

    @cached_property
    def _factor_precision(self) -> Array:
        return np.eye(self.loadings.shape[1]) + self.loadings.T @ self._weighted

    @cached_property
    def _factor_spread(self) -> tuple[Array, Array]:
        """The factors' covariance given a complete row, and what that leaves of each cell."""
        spread = np.linalg.inv(self._factor_precision).astype(np.float64)
        return spread, np.einsum("jq,jq->j", self.loadings @ spread, self.loadings)

    def condition(self, rows: Array) -> Conditioned:
        """See rows, which may have gaps.

        A row's cells predict one another only through its few factors, so the doubt about those
        is taken from a complete row, and scaled by the share of the cells that the row has.
        """
        missing, (spread, doubt) = np.isnan(rows), self._factor_spread
        centred = np.where(missing, 0.0, rows - self.mean)
        pulls = centred @ self._weighted
        factors = pulls @ spread
        log_dets = np.full(len(rows), np.linalg.slogdet(self._factor_precision)[1])
        gappy: Index = np.flatnonzero(missing.any(axis=1))
        if len(gappy):
            holes = [np.flatnonzero(row) for row in missing[gappy]]
            known = self._factor_precision - [self.loadings[h].T @ self._weighted[h] for h in holes]
            factors[gappy] = np.linalg.solve(known, pulls[gappy, :, None])[..., 0]
            log_dets[gappy] = np.linalg.slogdet(known)[1]
        fitted = factors @ self.loadings.T
        excess = centred - fitted
        excess[missing] = 0
        squares = np.square(excess) @ (1 / self.noise) + np.square(factors).sum(axis=1)
        # A cell pulls the factors towards itself by this share of its excess.
        free = np.maximum(1 - doubt / self.noise, self.noise / self._variances)
        excess /= free
        stiffness = np.broadcast_to(free / self.noise, rows.shape)
        if len(gappy):
            np.copyto(excess, -(fitted + self.mean), where=missing)
            lacking = rows.shape[1] / np.maximum(np.count_nonzero(~missing, axis=1), 1)
            variances = np.minimum(self.noise + lacking[:, None] * doubt, self._variances)
            stiffness = np.where(missing, 1 / variances, stiffness)
        log_dets += ~missing @ np.log(self.noise)
        return Conditioned(squares[None], log_dets[None], excess[None], stiffness[None])

    @cached_property
    def _variances(self) -> Array:
        return self.noise + np.einsum("jq,jq->j", self.loadings, self.loadings)
