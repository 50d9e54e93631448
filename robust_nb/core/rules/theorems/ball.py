"""NaivePrune as a rule of the loop: one ball around a robust centre."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import BallCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.rules.theorems import limits
from robust_nb.core.rules.theorems.sphere import Sphere, SphericalRule


class BallRule(SphericalRule):
    """Prune rows that lie further from the centre than any honest row would.

    The paper compares all pairs of rows. A ball gives the same bound on the diameter in one
    pass, and is a cut that can be applied to new rows.

    Parameters
    ----------
    sphere : Sphere
    reach : float
        The radius over sigma.
    tau : float
        The accepted chance of pruning an honest row.
    """

    def __init__(self, sphere: Sphere, reach: float, tau: float) -> None:
        super().__init__(sphere)
        self.reach, self.tau = reach, tau
        self.cut: BallCut | None = None

    def inspect(self, kept: Mask, budget: int) -> Finding:
        """Fix the ball on the first look, and compare the furthest kept row with it."""
        sphere = self.sphere
        if self.cut is None:
            sphere.locate(kept)
            radius = max(self.reach * self.sigma, fence(sphere.distances[kept], self.tau))
            self.cut = BallCut(radius, sphere.center)
            sphere.prepare(kept & (sphere.distances <= radius))
        return Finding(
            stage="prune",
            reason=Reason.GROSS,
            test="largest distance from the centre",
            statistic=sphere.distances[kept].max(),
            threshold=self.cut.limit,
            axis="distance from the centre, in the data's units",
            values=sphere.distances,
            cut=self.cut,
            spectrum=sphere.shape(kept).spectrum(self.sigma),
        )


def fence(distances: Array, tau: float) -> float:
    """Give a radius from the distances alone, which spares honest rows when sigma is wrong."""
    middle = np.median(distances)
    spread = np.median(np.abs(distances - middle)) / limits.half_normal_quantile(0.5)
    width = limits.FENCE_FACTOR * limits.deviation(len(distances), tau) * spread
    # Rows of random signs all lie at one distance. The margin stops rounding from rejecting some.
    return float((middle + width) * (1 + limits.ZERO_SCALE))
