"""Theorem 3.2: the filter for rows whose covariance is at most sigma^2 I."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.cuts import SlabCut
from robust_nb.core.loop import Finding
from robust_nb.core.rules import tails
from robust_nb.core.rules.ball import BallRule
from robust_nb.core.rules.sphere import Sphere, SphericalRule
from robust_nb.core.thresholds import theorems as limits
from robust_nb.rows import Rows


class BoundedRule(SphericalRule):
    """Top eigenvector and a cut at random. `robust_nb.filter_mean` lists the departures."""

    def __init__(self, sphere: Sphere, sigma: float | None, rng: np.random.Generator) -> None:
        super().__init__(sphere, sigma)
        self.rng = rng

    def inspect(self, kept: Mask, room: int) -> Finding:
        """Cut along the top eigenvector while its variance exceeds the bound."""
        shape = self.sphere.shape(kept)
        projections = self.sphere.project(shape.directions[: 1 if self.known else None])
        bulks = [tails.bulk(along[kept]) for along in projections]
        level = limits.clean_level(shape.count, len(shape.mean))
        if not self.known:
            widest = limits.HEAVY_TAIL_RATIO * max(spread for _, spread in bulks)
            # The bulk's spread along an eigenvector already includes the sampling noise.
            self.sigma = max(widest / np.sqrt(level), self.sphere.scale(kept))
        (centre, spread), direction = bulks[0], shape.directions[0]
        values = (projections[0] - centre) / self.sigma
        spectrum = shape.spectrum(self.sigma)
        threshold = limits.BOUNDED_SLACK * level
        cut = None
        if spectrum.leading[0] > threshold:
            limit = self._draw(np.sort(np.abs(values[kept])), spread / self.sigma, level)
            if np.isfinite(limit):
                cut = SlabCut(limit, direction / self.sigma, centre / self.sigma)
        return Finding(
            stage="filter",
            test="largest eigenvalue over sigma squared",
            statistic=spectrum.leading[0],
            threshold=threshold,
            axis="position along the eigenvector, in sigmas",
            values=values,
            cut=cut,
            two_sided=True,
            direction=direction,
            spectrum=spectrum,
        )

    def _draw(self, ordered: Array, spread: float, level: float) -> float:
        """Draw a cut with the paper's density, 2t, among those that are useful and not ruinous.

        The result is infinite if no cut of at most eps of the rows is worth making.
        """
        n = len(ordered)
        deepest = ordered[n - 1 - int(np.ceil(self.sphere.eps * n).clip(max=(n - 1) // 2))]
        enough = int(tails.variance_within(ordered).searchsorted(level, "right"))
        high = ordered[min(enough, n - 1)]
        if high < deepest:
            # Even eps of the rows would not do: the bound is too low, so spare the bulk.
            deepest = max(deepest, limits.BOUNDED_FLOOR * spread)
        low = max(deepest, min(limits.BOUNDED_FLOOR * spread, high))
        drawn = np.sqrt(self.rng.uniform(low**2, max(low, high) ** 2))
        return _clear_of_rounding(ordered, drawn, deepest)


def bounded_rules(
    rows: Rows, eps: float, sigma: float | None, rng: np.random.Generator
) -> list[BallRule | BoundedRule]:
    """Give the pruning rule and the filter of Theorem 3.2, to be run in this order."""
    sphere = Sphere(rows, eps)
    share = min(limits.MARKOV_SHARE, eps)
    reach = float(np.sqrt(rows.shape[1] / share))
    return [BallRule(sphere, sigma, reach, share), BoundedRule(sphere, sigma, rng)]


def _clear_of_rounding(ordered: Array, drawn: float, spared: float) -> float:
    """Place a limit midway between the last row that stays and the first that goes."""
    margin = 1 + limits.ZERO_SCALE
    going = ordered[(ordered >= drawn / margin) & (ordered > spared * margin)]
    if not len(going):
        return np.inf
    last = ordered[ordered < going[0] / margin].max(initial=0.0)
    return float(min(last / 2 + going[0] / 2, max(drawn, 2 * last) or np.inf))
