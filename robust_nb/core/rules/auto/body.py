"""The body of a population: the rows that pass the tests of their own Gaussian."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import EllipsoidCut
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.rules.auto.far import far_cut
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.tails import TAIL_ROWS

# Fitting and testing alternate until the rows stay the same, or this often.
STEPS = 4
# Rows that come back are worth no refit if they would widen the mean variance by less than this.
NEGLIGIBLE_WIDENING = 0.002
# A body is Gaussian if its coordinates' excess kurtosis averages less than this beyond one standard
# error. Of 243 real tables, none with a group in it passed.
GAUSSIAN_KURTOSIS = 0.15
# Fewer rows than this have no quartiles to speak of.
MIN_FILTER_ROWS = 6


@dataclass(frozen=True, eq=False)
class Body:
    """The `fitted` rows, all rows as their Gaussian sees them, and the limit of their distance.

    `distance` is the measure of `far` for each row as if it were new.
    """

    fitted: Mask
    view: View
    far: EllipsoidCut
    distance: Array

    @property
    def is_gaussian(self) -> bool:
        """Whether the fitted rows' coordinates have a Gaussian's fourth moments."""
        squares = np.square(self.view.white[np.flatnonzero(self.fitted)[:TAIL_ROWS]])
        excess = np.einsum("ij,ij->j", squares, squares) / len(squares) - 3
        return bool(np.mean(np.abs(excess)) < GAUSSIAN_KURTOSIS + np.sqrt(24 / len(squares)))


def fit_body(pilot: Pilot, among: Mask, start: Mask, pinned: Mask, heavy_tails: bool) -> Body:
    """Refit on the rows `among` that pass, from `start` on. The `pinned` ones are always fitted."""
    passed = start | pinned
    for _ in range(STEPS):
        fitted, view = passed, pilot.view(passed)
        far, distance = far_cut(view, fitted, among, pilot.total, heavy_tails)
        passed = among & (distance <= far.limit)
        passed |= pinned
        if _is_settled(view, fitted, passed) or 2 * passed.sum() <= max(among.sum(), 2):
            break
    return Body(fitted, view, far, distance)


def _is_settled(view: View, fitted: Mask, passed: Mask) -> bool:
    widening = np.abs(view.squared_radius[passed & ~fitted] / view.white.shape[1] - 1).sum()
    return bool(passed[fitted].all() and widening <= NEGLIGIBLE_WIDENING * fitted.sum())
