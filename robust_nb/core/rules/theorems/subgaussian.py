"""Theorem 3.1: the filter for sub-Gaussian rows whose covariance is sigma^2 I."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import SlabCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.rules.theorems import limits, tails
from robust_nb.core.rules.theorems.ball import BallRule
from robust_nb.core.rules.theorems.sphere import Sphere, SphericalRule, subsample
from robust_nb.rows import Rows


class SubgaussianRule(SphericalRule):
    """Top eigenvector, tail test, cut. `robust_nb.filter_mean` lists the departures."""

    def __init__(self, sphere: Sphere, nu: float, tau: float) -> None:
        super().__init__(sphere)
        self.nu, self.tau = nu, tau

    def inspect(self, kept: Mask, budget: int) -> Finding:
        """Cut along the first eigenvector above the noise whose tail is too full."""
        shape = self.sphere.shape(kept)
        if not self.sphere.known:
            self.sphere.sigma = _estimate_sigma(self.sphere.scale(kept), shape.variances)
        spectrum = shape.spectrum(self.sigma)
        noise = limits.noise_level(shape.count, len(shape.mean), self.nu, self.tau)
        suspects = int((spectrum.leading > noise).sum())
        directions = shape.directions[: max(suspects, 1)]
        projections = self.sphere.project(directions / self.sigma)
        finding = Finding(
            stage="filter",
            test="largest eigenvalue over sigma squared",
            statistic=spectrum.leading[0],
            threshold=noise,
            axis="position along the eigenvector, in sigmas",
            values=projections[0] - directions[0] @ shape.mean / self.sigma,
            two_sided=True,
            direction=directions[0],
            spectrum=spectrum,
        )
        if not suspects:
            return finding
        overfit = np.sqrt(spectrum.clean_level)
        chosen = subsample(kept, limits.TURN_ROWS, np.random.default_rng(0))
        for start in np.eye(len(directions)):
            weights = self._turn(projections[:, chosen], start, overfit)
            along, direction = weights @ projections, weights @ directions
            centre, found = self._test(along[kept], overfit)
            if found.gain:
                cut = SlabCut(found.limit, direction / self.sigma, centre)
                return replace(finding, values=along - centre, cut=cut, direction=direction)
        # With nothing left to cut, the theorem's own threshold says whether its bound holds.
        eps = self.sphere.eps
        slack = limits.STOP_CONSTANT * self.nu * eps * np.log(1 / eps)
        return replace(finding, threshold=noise + slack)

    def _turn(self, projections: Array, weights: Array, overfit: float) -> Array:
        """Rotate an eigenvector towards the rows at its cut, among those above the noise.

        Far groups dominate the eigenvector, which would therefore cut through a near group at a
        slant.
        """
        best, gain = weights, 0.0
        for _ in range(limits.TURN_STEPS if len(weights) > 1 else 0):
            along = weights @ projections
            centre, found = self._test(along, overfit)
            if found.gain <= gain:
                break
            best, gain = weights, found.gain
            edge = np.abs(np.abs(along - centre) - found.limit) < 0.5
            offsets = projections[:, edge] - np.median(projections, axis=1, keepdims=True)
            pull = offsets @ np.sign(along[edge] - centre)
            if not pull.any():
                break
            weights = pull / np.linalg.norm(pull)
        return best

    def _test(self, along: Array, overfit: float) -> tuple[float, tails.Overflow]:
        """Test the tail at the model's scale if the rows bear it out, or else at the bulk's.

        An eigenvector is chosen for its variance, so honest rows spread up to `overfit` on it.
        """
        centre, scale = tails.bulk(along, 1.0, overfit)
        ordered = np.sort(np.abs(along - centre))
        if self._could_be_honest(ordered, scale):
            found = self._overflow(ordered, scale)
            # An estimated sigma may be wrong for this direction, which fills both tails alike.
            if self.sphere.known or _lopsided(along - centre, found.limit):
                return centre, found
        centre, scale = tails.bulk(along, 1.0)
        return centre, self._overflow(np.sort(np.abs(along - centre)), scale)

    def _could_be_honest(self, ordered: Array, scale: float) -> bool:
        """Say whether enough rows lie within one deviation for only eps of them to be bad."""
        n = len(ordered)
        expected = (1 - self.sphere.eps) * (2 * ndtr(1.0) - 1) * n
        return bool(ordered.searchsorted(scale) >= expected - limits.COUNT_ERRORS * np.sqrt(n) / 2)

    def _overflow(self, ordered: Array, scale: float) -> tails.Overflow:
        n, grid = len(ordered), limits.CUT_GRID
        cuts = grid * scale * np.sqrt(self.nu)
        counts = tails.counts_past(ordered, cuts)
        proven = counts > limits.TAIL_FACTOR * n * 2 * np.exp(-(grid**2) / 2)
        # Honest sub-Gaussian rows, such as sums of random signs, can overfill a Gaussian tail.
        # Cutting those would leave too little variance inside, so such a cut is not harmless.
        left = tails.variance_within(ordered)[(n - 1 - counts.astype(int)).clip(0)]
        harmless = left >= limits.VARIANCE_LEFT * tails.truncated_variance(cuts / self.nu)
        needed = np.log(np.log(n + 2) / self.tau)
        return tails.find_overflow(ordered, cuts, 2 * ndtr(-grid), needed, proven | harmless)


def subgaussian_rules(
    rows: Rows, eps: float, sigma: float | None, nu: float = 1.0, tau: float = 0.1
) -> list[BallRule | SubgaussianRule]:
    """Give the pruning rule and the filter of Theorem 3.1, to be run in this order."""
    sphere = Sphere(rows, eps, sigma)
    reach = limits.good_radius(*rows.shape, nu, tau)
    return [BallRule(sphere, reach, tau), SubgaussianRule(sphere, nu, tau)]


def _estimate_sigma(trimmed: float, variances: Array) -> float:
    """Raise a trimmed scale to the median eigenvalue's, where a few groups cannot move that."""
    if len(variances) <= 2 * limits.DIRECTIONS:
        return trimmed
    return float(np.clip(np.sqrt(np.median(variances)), trimmed, limits.MAX_SCALE_RISE * trimmed))


def _lopsided(values: Array, limit: float) -> bool:
    above, below = int((values > limit).sum()), int((values < -limit).sum())
    return bool(abs(above - below) > limits.COUNT_ERRORS * np.sqrt(above + below))
