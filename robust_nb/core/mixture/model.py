"""The fitted mixture, and what it says about any rows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from robust_nb._types import Array
from robust_nb.core.mixture.components import FARTHEST, Components, Points, normalised
from robust_nb.core.prepare.preparation import Prepared
from robust_nb.core.prepare.repeats import NO_REPEATS, Repeats


@dataclass(frozen=True, eq=False)
class Mixture:
    """The components of the populations, and those of the contaminants, in the working space.

    Attributes
    ----------
    weights : ndarray of shape (k,)
        Shares of the populations, largest first. They sum to 1.
    means : ndarray of shape (k, d)
    covariances : ndarray of shape (k, d, d)
    contaminant_weights : ndarray of shape (c,)
        Sizes of the contaminants, relative to all populations together. There may be none.
    contaminant_means : ndarray of shape (c, d)
    contaminant_covariances : ndarray of shape (c, d, d)
    tail : float
        Share of the rows outside contaminants that the components' heavy tails explain.
    heaps : Repeats
    heap_rates : ndarray of shape (k, len(heaps))
        The chance that a population's cell lies on each heap. Such a cell is a gap in the working
        space, but it still says which population its row is from.
    """

    weights: Array
    means: Array
    covariances: Array
    contaminant_weights: Array
    contaminant_means: Array
    contaminant_covariances: Array
    tail: float
    heaps: Repeats = NO_REPEATS
    heap_rates: Array = field(default_factory=lambda: np.empty((1, 0)))

    @cached_property
    def _populations(self) -> Components:
        return Components(self.weights, self.means, self.covariances)

    def posterior(self, rows: Prepared) -> Array:
        """Give each row's probabilities over the populations, of shape (n, k)."""
        logs = self._populations.log_densities(_points(rows.working))[0]
        if len(self.heaps):
            logs += log_heap_chances(heap_marks(self.heaps, rows.values), self.heap_rates)
        return normalised(logs)[0].T

    def contaminant_odds(self, working: Array) -> Array:
        """Give the log odds that each row belongs to a contaminant and to no population.

        The populations' densities include their heavy tails. Otherwise a contaminant would win any
        row that is merely far from every population.
        """
        if not self.contaminant_weights.size:
            return np.full(len(working), -np.inf)
        points = _points(working)
        contaminants = Components(
            self.contaminant_weights, self.contaminant_means, self.contaminant_covariances
        )
        gaussian, tail = self._populations.log_densities(points)
        honest = np.vstack([gaussian + np.log1p(-self.tail), tail + np.log(self.tail)])
        return normalised(contaminants.log_densities(points)[0])[1] - normalised(honest)[1]


def heap_marks(heaps: Repeats, values: Array) -> Array:
    """Give shape (2, n, len(heaps)): 1 where a cell is on each heap, and 1 where it is off it."""
    on = heaps.hits(values)
    return np.array([on, ~on & ~np.isnan(values[:, heaps.columns])], dtype=float)


def log_heap_chances(marks: Array, rates: Array) -> Array:
    """Give the log chance of each row's `heap_marks` under each row of `rates`."""
    return np.log(rates) @ marks[0].T + np.log1p(-rates) @ marks[1].T


def _points(working: Array) -> Points:
    return Points(np.clip(working, -FARTHEST, FARTHEST))
