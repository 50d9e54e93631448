"""The one component of a wide table, and what it predicts for a row's cells."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.core.caching import cached_property
from robust_nb.core.density.shapes import Conditioned
from robust_nb.core.gaussian.gaps import has_gaps
from robust_nb.core.gaussian.gram import strips


@dataclass(frozen=True, eq=False)
class LowRankShape:
    """One component whose scatter is ``loadings @ loadings.T + diag(noise)``: no d x d matrix.

    Each column's noise is known with `noise_freedom` degrees of freedom.
    """

    mean: Array
    loadings: Array
    noise: Array
    noise_freedom: float = np.inf

    @property
    def cell_stretch(self) -> float:
        """Each column's noise already allows for the rows that its few loadings used up."""
        return 1.0

    @cached_property
    def factor_precision(self) -> Array:
        """The inverse of the factors' covariance, given a complete row."""
        white = self.loadings * self.inverse_deviations[:, None]
        return np.eye(self.loadings.shape[1]) + white.T @ white

    @cached_property
    def doubt(self) -> Array:
        """The variance that this covariance adds to each cell."""
        spread = np.linalg.inv(self.factor_precision)
        return np.einsum("jq,jq->j", self.loadings @ spread, self.loadings)

    @cached_property
    def variances(self) -> Array:
        """Of each cell, given no other."""
        return self.noise + np.einsum("jq,jq->j", self.loadings, self.loadings)

    @cached_property
    def stiffness(self) -> Array:
        """One over the variance of each cell of a complete row, given the others."""
        # A cell pulls the factors towards itself by the share doubt / noise of its excess.
        return np.maximum((1 - self.doubt / self.noise) / self.noise, 1 / self.variances)

    @cached_property
    def error_stretch(self) -> np.ndarray:
        """The factor by which that pull shrinks a cell's standard error, in single precision."""
        return (1 / np.sqrt(self.stiffness * self.noise)).astype(np.float32)

    @cached_property
    def inverse_deviations(self) -> Array:
        """Of the noise."""
        return 1 / np.sqrt(self.noise)

    @cached_property
    def log_noise(self) -> Array:
        """The log of each column's noise."""
        return np.log(self.noise)

    def condition(self, rows: Array) -> Conditioned:
        """See rows, which may have gaps.

        A row's cells predict one another only through its few factors, so the doubt about those
        is taken from a complete row, and scaled by the share of the cells that the row has.
        """
        spread, doubt, width = np.linalg.inv(self.factor_precision), self.doubt, rows.shape[1]
        excess, precisions = rows - self.mean, 1 / self.noise
        gaps = np.flatnonzero(np.isnan(excess)) if has_gaps(excess) else np.empty(0, np.intp)
        own, holes = np.divmod(gaps, width)
        excess[own, holes] = 0
        pulls = np.zeros((len(rows), len(spread)))
        for strip in strips(rows.shape):
            pulls += (excess[:, strip] * precisions[strip]) @ self.loadings[strip]
        factors, counts = pulls @ spread, np.bincount(own, minlength=len(rows))
        log_dets = np.full(len(rows), np.linalg.slogdet(self.factor_precision)[1])
        if len(gappy := np.flatnonzero(counts)):
            roots, parts = self.inverse_deviations, np.split(holes, np.cumsum(counts[gappy])[:-1])
            lost = (self.loadings[part] * roots[part, None] for part in parts)
            known = self.factor_precision - [white.T @ white for white in lost]
            factors[gappy] = np.linalg.solve(known, pulls[gappy, :, None])[..., 0]
            log_dets[gappy] = np.linalg.slogdet(known)[1]
        log_dets += self.log_noise.sum() - np.bincount(own, self.log_noise[holes], len(rows))
        squares, unpulled = np.square(factors).sum(axis=1), precisions / self.stiffness
        for strip in strips(rows.shape):
            left = excess[:, strip]
            left -= factors @ self.loadings[strip].T
            terms = np.square(left)
            if len(gaps):
                terms[np.isnan(rows[:, strip])] = 0
            squares += terms @ precisions[strip]
            left *= unpulled[strip]
        stiffness = np.broadcast_to(self.stiffness, rows.shape)
        if len(gaps):
            excess[own, holes] = excess[own, holes] / unpulled[holes] - self.mean[holes]
            variances = (
                self.noise[holes] + (width / np.maximum(width - counts, 1))[own] * doubt[holes]
            )
            stiffness = stiffness.copy()
            stiffness[own, holes] = 1 / np.minimum(variances, self.variances[holes])
        return Conditioned(squares[None], log_dets[None], excess[None], stiffness[None])
