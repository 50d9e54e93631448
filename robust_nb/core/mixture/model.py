"""The fitted mixture, and what it says about any rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture.density import Cells, Gaussians, log_densities, log_sum
from robust_nb.core.mixture.limits import FARTHEST
from robust_nb.rows.base import BLOCK_CELLS


@dataclass(frozen=True, eq=False)
class Mixture:
    """Real components, and the spare ones that hold clumps of junk.

    Attributes
    ----------
    weights : ndarray of shape (k,)
        Shares of the real components, largest first. They sum to 1.
    means : ndarray of shape (k, d)
    covariances : ndarray of shape (k, d, d)
    spare_weights : ndarray of shape (s,)
        Sizes of the clumps, relative to all real components together. There may be none.
    spare_means : ndarray of shape (s, d)
    spare_covariances : ndarray of shape (s, d, d)
    tail : float
        Share of the rows outside clumps that the components' heavy tails explain.
    """

    weights: Array
    means: Array
    covariances: Array
    spare_weights: Array
    spare_means: Array
    spare_covariances: Array
    tail: float

    @classmethod
    def of(cls, real: Gaussians, spare: Gaussians, tail: float) -> "Mixture":
        """Order the real components by weight and put them with the spare ones."""
        real = real[np.argsort(-real.weights, kind="stable")]
        return cls(
            real.weights / real.weights.sum(),
            real.means,
            real.covariances,
            spare.weights / (1 - spare.weights.sum()),
            spare.means,
            spare.covariances,
            tail,
        )

    def posterior(self, z: Array) -> Array:
        """Give each row's probabilities over the real components, of shape (n, k)."""
        real = Gaussians(self.weights, self.means, self.covariances)

        def work(cells: Cells) -> Array:
            gaussian, _ = log_densities(cells, real)
            odds = np.exp(gaussian - gaussian.max(axis=0))
            return (odds / odds.sum(axis=0)).T

        return _in_blocks(z, work)

    def clump_odds(self, z: Array) -> Array:
        """Give the log odds that each row belongs to a clump and to no real component.

        The real components count with their tails, so that a clump claims no row merely
        for being far from them.
        """
        if not self.spare_weights.size:
            return np.full(len(z), -np.inf)
        real = Gaussians(self.weights, self.means, self.covariances)
        spare = Gaussians(self.spare_weights, self.spare_means, self.spare_covariances)

        def work(cells: Cells) -> Array:
            gaussian, tail = log_densities(cells, real)
            honest = np.vstack([gaussian + np.log1p(-self.tail), tail + np.log(self.tail)])
            return log_sum(log_densities(cells, spare)[0]) - log_sum(honest)

        return _in_blocks(z, work)


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """A mixture and how it was chosen.

    Attributes
    ----------
    mixture : Mixture
    junk : ndarray of bool
        The fitted rows that lie in a clump or in a tail, within the budget.
    covariance_type : str
        ``"spherical"``, ``"diag"``, ``"tied"`` or ``"full"``.
    tried, criterion : ndarray
        The numbers of components compared, and the BIC of each on the searched rows.
    converged : bool
    notes : tuple of str
    """

    mixture: Mixture
    junk: Mask
    covariance_type: str
    tried: Index
    criterion: Array
    converged: bool
    notes: tuple[str, ...]


def _in_blocks(z: Array, work: Callable[[Cells], Array]) -> Array:
    # A quarter of the usual block, as each component makes temporaries of its own.
    height = BLOCK_CELLS // (4 * z.shape[1]) + 1
    blocks = (z[start : start + height] for start in range(0, max(len(z), 1), height))
    return np.concatenate([work(Cells(np.clip(b, -FARTHEST, FARTHEST))) for b in blocks])
