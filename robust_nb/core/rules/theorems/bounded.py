"""Theorem 3.2: the filter for rows whose covariance is at most sigma^2 I."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import SlabCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.rules.theorems import limits, tails
from robust_nb.core.rules.theorems.ball import BallRule
from robust_nb.core.rules.theorems.sphere import Sphere, SphericalRule
from robust_nb.rows import Rows


class BoundedRule(SphericalRule):
    """Top eigenvector and a cut at random. `robust_nb.filter_mean` lists the departures."""

    def __init__(self, sphere: Sphere, rng: np.random.Generator) -> None:
        super().__init__(sphere)
        self.rng = rng

    def inspect(self, kept: Mask, budget: int) -> Finding:
        """Cut along the top eigenvector while its variance exceeds the bound."""
        shape = self.sphere.shape(kept)
        projections = self.sphere.project(shape.directions[: 1 if self.sphere.known else None])
        bulks = [tails.bulk(along[kept]) for along in projections]
        level = limits.clean_level(shape.count, len(shape.mean))
        if not self.sphere.known:
            widest = limits.heavy_tail_ratio(len(shape.mean)) * max(spread for _, spread in bulks)
            # The bulk's spread along an eigenvector already includes the sampling noise.
            self.sphere.sigma = max(widest / np.sqrt(level), self.sphere.scale(kept))
        along, direction = projections[0] / self.sigma, shape.directions[0]
        centre, spread = np.divide(bulks[0], self.sigma)
        spectrum = shape.spectrum(self.sigma)
        threshold = limits.BOUNDED_SLACK * level
        cut = None
        if spectrum.leading[0] > threshold:
            centre, deepest, ambiguous = self._survey(along[kept], centre, spread, level)
            threshold *= limits.AMBIGUOUS_SLACK if ambiguous else 1
            limit = self._draw(np.sort(np.abs(along[kept] - centre)), deepest, spread, level)
            cut = SlabCut(limit, direction / self.sigma, centre) if np.isfinite(limit) else None
        return Finding(
            stage="filter",
            test="largest eigenvalue over sigma squared",
            statistic=spectrum.leading[0],
            threshold=threshold,
            axis="position along the eigenvector, in sigmas",
            values=along - centre,
            cut=cut,
            two_sided=True,
            direction=direction,
            spectrum=spectrum,
        )

    def _honest(self, n: int) -> int:
        return n - min(int(np.ceil(self.sphere.eps * n)), (n - 1) // 2)

    def _survey(
        self, along: Array, centre: float, spread: float, level: float
    ) -> tuple[float, float, bool]:
        """Give the cut's centre, its least half-width, and whether the bad side is unclear."""
        if spread**2 <= level:
            return centre, 0.0, False
        # A bulk wider than the bound has absorbed a near group, or else the bound is too low.
        means, variances = tails.windows(np.sort(along), self._honest(len(along)))
        if variances.min() > level:
            return centre, limits.BOUNDED_FLOOR * spread, False
        return means[variances.argmin()], 0.0, bool(variances[[0, -1]].max() <= level)

    def _draw(self, ordered: Array, deepest: float, spread: float, level: float) -> float:
        """Draw a threshold with the paper's density, 2t, from a restricted range.

        The range runs from the cut that removes eps of the rows, or the edge of the bulk, to the
        widest cut that meets the variance bound. The result is infinite if no cut in it removes a
        row.
        """
        deepest = max(deepest, ordered[self._honest(len(ordered)) - 1])
        enough = int(tails.variance_within(ordered).searchsorted(level, "right"))
        high = ordered[min(enough, len(ordered) - 1)]
        low = max(deepest, min(limits.BOUNDED_FLOOR * spread, high))
        drawn = np.sqrt(self.rng.uniform(low**2, max(low, high) ** 2))
        return _clear_of_rounding(ordered, drawn, deepest)


def bounded_rules(
    rows: Rows, eps: float, sigma: float | None, rng: np.random.Generator
) -> list[BallRule | BoundedRule]:
    """Give the pruning rule and the filter of Theorem 3.2, to be run in this order."""
    sphere = Sphere(rows, eps, sigma)
    share = min(limits.MARKOV_SHARE, eps)
    reach = float(np.sqrt(rows.shape[1] / share))
    return [BallRule(sphere, reach, share), BoundedRule(sphere, rng)]


def _clear_of_rounding(ordered: Array, drawn: float, spared: float) -> float:
    """Place a limit midway between the last row that stays and the first that goes."""
    margin = 1 + limits.ZERO_SCALE
    going = ordered[(ordered >= drawn / margin) & (ordered > spared * margin)]
    if not len(going):
        return np.inf
    last = ordered[ordered < going[0] / margin].max(initial=0.0)
    return float(min(last / 2 + going[0] / 2, max(drawn, 2 * last) or np.inf))
