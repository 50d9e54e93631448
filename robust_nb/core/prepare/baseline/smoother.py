"""One term fitted to weighted rows, as smooth as the marginal likelihood says."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from robust_nb._types import Array
from robust_nb.core.prepare.baseline.terms import DEGREE, Curve, Term, sparse_rows

# Prior variances to try, over the sampling variance of the best determined coefficient: from
# no effect to the limit of double precision. They are powers of ten, and the best is refined by
# steps, the last of which changes a fit by little.
_PRIOR_LOGS, _PRIOR_STEPS = np.arange(-1.0, 15, 2), (1.0, 0.5)
# How many times larger than its bends a curve's straight part may be. A main effect is free to
# be a line. A group's own curve must earn its slope too, or small groups would not borrow.
_FREE_LINE, _EARNED_LINE = 1e3, 3.0
# A cycle that is seen this often outvotes a run of bad samples in one of its turns.
SAFE_CYCLES = 3.5
# The gain in log marginal likelihood that admits a term. Without an effect, twice the gain is
# 0 or chi-squared with one degree of freedom, so about one feature in a thousand passes. For a
# term that the user expects, about one in a hundred does.
EVIDENCE, EXPECTED_EVIDENCE = 5.0, 2.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """A term's fit to d features, in coordinates where its prior is ``variance * identity``."""

    coordinates: Array  # (d, groups, q)
    variance: Array  # (d,)
    gain: Array  # (d,), in log marginal likelihood over leaving the term out
    axes: Array  # (d, groups, q, q), of the uncertainty
    doubts: Array  # (d, groups, q), the variance along each axis


class Smoother:
    """A term on the rows of a fit."""

    def __init__(self, term: Term, context: Array, expected: bool = False) -> None:
        self.term = term
        self.evidence = EXPECTED_EVIDENCE if expected else EVIDENCE
        self.numbers, self.heights = term.basis(context)
        self.design = term.design(context)
        line = _FREE_LINE if term.order == 1 else _EARNED_LINE
        self.root: Array = np.ones((1, 1))
        for curve in term.curves:
            self.root = np.kron(self.root, _prior_root(curve, line)).astype(np.float64)
        # Whether neighbouring rows can hold the majority over some stretch of a curve.
        self.pliable = any(
            not 0 < SAFE_CYCLES * curve.period <= np.ptp(context[:, curve.column])
            for curve in term.curves
        )

    @cached_property
    def _products(self) -> csr_array:
        """Each row's products of two basis functions: the upper triangle, its diagonal halved."""
        groups, size = self.term.shape
        one, other = np.triu_indices(self.numbers.shape[1])
        products = self.heights[:, one] * self.heights[:, other] * np.where(one == other, 0.5, 1)
        cells = self.numbers[:, one] * size + self.numbers[:, other] % size
        return sparse_rows(cells, products, groups * size * size)

    def solve(self, weighted: Array, weights: Array, freedom: float, least: Array) -> Posterior:
        """Fit each column of a target, given as ``weighted = weights * target``.

        The cells have the variance ``1 / weights``. A pliable curve gets at most `freedom`
        degrees of freedom, and the prior variance is at least `least`.
        """
        sizes, axes = self._decompose(weights)
        pulls = self._pulls(weighted, axes)
        variance, gain = self._best_prior(sizes, pulls, freedom)
        variance = np.maximum(variance, least)
        doubts = variance[:, None, None] / (1 + variance[:, None, None] * sizes)
        coordinates = (axes @ (doubts * pulls)[..., None])[..., 0]
        return Posterior(coordinates, variance, gain, axes, doubts)

    def rough_gain(self, weighted: Array, weights: Array, freedom: float) -> Array:
        """Give `solve`'s gain as if all features weighed the rows alike, which is quicker."""
        totals = np.maximum(weights.sum(axis=0), 1e-100)
        sizes, axes = self._decompose(weights @ (1 / totals[:, None]) / len(totals))
        pulls = self._pulls(weighted, axes)
        squares = pulls.reshape(len(totals), -1) ** 2 / totals[:, None]
        priors = np.logspace(-1, 14, 31) / max(sizes.max(), 1e-100)
        kept = 1 / (1 + priors[:, None, None] * sizes)
        allowed = ((1 - kept).sum(axis=2).max(axis=1) <= freedom) | (not self.pliable)
        kept = kept.reshape(len(priors), -1)
        gains = priors * (squares @ kept.T) + np.log(kept).sum(axis=1)
        return gains.max(axis=1, where=allowed, initial=0) / 2

    def _decompose(self, weights: Array) -> tuple[Array, Array]:
        gram = (self._products.T @ weights).T.reshape(weights.shape[1], *self.term.shape, -1)
        sizes, axes = np.linalg.eigh(self.root.T @ (gram + gram.mT) @ self.root)
        return np.maximum(sizes, 0), axes

    def _pulls(self, weighted: Array, axes: Array) -> Array:
        pulls = (self.design.T @ weighted).T.reshape(-1, *self.term.shape) @ self.root
        return (pulls[..., None, :] @ axes)[..., 0, :]

    def _best_prior(self, sizes: Array, pulls: Array, freedom: float) -> tuple[Array, Array]:
        sharpest = np.maximum(sizes.max(axis=(1, 2)), 1e-100)
        squares = pulls**2

        def gains(logs: Array) -> Array:
            prior = 10**logs / sharpest
            kept = 1 / (1 + prior[:, None, None] * sizes)
            gain = prior * np.einsum("...gq,...gq", squares, kept) + np.log(kept).sum(axis=(1, 2))
            if self.pliable and freedom < np.inf:
                gain -= np.where((1 - kept).sum(axis=2).max(axis=1) > freedom, np.inf, 0)
            return gain / 2

        coarse = np.array([gains(logs) for logs in _PRIOR_LOGS[:, None]])
        best, gain = _PRIOR_LOGS[coarse.argmax(axis=0)], coarse.max(axis=0)
        for step in _PRIOR_STEPS:
            for logs in (best - step, best + step):
                other = gains(logs)
                best, gain = np.where(other > gain, logs, best), np.maximum(other, gain)
        return 10**best / sharpest, gain

    def coefficients(self, coordinates: Array) -> Array:
        """Go from the prior's coordinates to the term's, of shape (n_coefficients, d)."""
        flat = (coordinates @ self.root.T).reshape(-1, self.design.shape[1])
        return np.ascontiguousarray(flat.T)

    def variances(self, posterior: Posterior) -> Array:
        """Give the fit's sampling variance, averaged over the rows under each basis function."""
        factor = self.root @ (posterior.axes * np.sqrt(posterior.doubts)[..., None, :])
        covariance = (factor @ factor.mT).reshape(len(factor), -1)
        each_row = np.maximum(2 * (self._products @ covariance.T), 0)
        mass = self.design.sum(axis=0)[:, None]
        average = self.design.T @ each_row / np.maximum(mass, 1e-100)
        return np.where(mass > 0, average, each_row.max(axis=0))


def _prior_root(curve: Curve, line: float) -> Array:
    """Give a square root of the coefficients' prior covariance: slopes take a random walk."""
    identity = np.eye(curve.size)
    if curve.closed:
        bends = np.roll(identity, 1, axis=0) - 2 * identity + np.roll(identity, -1, axis=0)
        wiggles = np.linalg.pinv(bends[1:])
        return np.column_stack([wiggles / wiggles.std(axis=0).max(), np.ones(curve.size)])
    # Coefficients that are linear in these averages of the knots make a straight line.
    sites = np.convolve(curve.padded_knots[1:-1], np.full(DEGREE, 1 / DEGREE), "valid")
    steps = np.diff(sites)
    slopes = np.diff(identity, axis=0) / steps[:, None]
    wiggles = np.linalg.pinv(np.diff(slopes, axis=0) * (steps[1:] + steps[:-1])[:, None])
    straight = np.column_stack([np.ones(curve.size), (sites - sites.mean()) / sites.std()])
    return np.column_stack(
        [wiggles * np.sqrt(curve.size) / np.linalg.norm(wiggles), line * straight]
    )
