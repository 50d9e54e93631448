"""Gaussian densities and precisions in the user's units, worked out in standardised ones."""

import numpy as np
from scipy.linalg import rq

from robust_nb._types import Array
from robust_nb.core.mixture.components import Components, Points, normalised
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.core.prepare.preparation import Preparation, no_context
from robust_nb.core.prepare.space import Space
from robust_nb.rows import Part, as_rows

# A spread beyond 1e145 or 1e-145 is refused: its square, with the ridge, would not fit a float.
_MOST_DECADES = 145


class Density:
    """Weighted Gaussians. Features that the fit set aside are NaN in all that goes in or out.

    In a bent `space` the covariances are of the bent features, but densities are of the data.
    """

    def __init__(
        self,
        columns: Preparation,
        weights: Array,
        means: Array,
        covariances: Array,
        space: Space | None = None,
    ) -> None:
        self._space = space = space or Space.linear(columns)
        used, scale = columns.used, space.scale
        if (extreme := np.abs(np.log10(scale)) > _MOST_DECADES).any():
            raise ValueError(
                f"Column {used[extreme][0]} of X has a spread of {scale[extreme][0]:.0e}, whose "
                "square a float cannot hold. Change its units."
            )
        shapes = covariances[:, used[:, None], used] / scale / scale[:, None]
        # The same ridge as the fit's, so that constant and collinear columns have a density.
        ridge = VARIANCE_FLOOR * np.maximum(np.einsum("kii->ki", shapes), 1.0)
        shapes += ridge[:, :, None] * np.eye(len(used))
        self._columns = columns
        if space.is_bent:
            means = space.rows(columns, columns(means, no_context(len(means))))
        else:
            means = space.scaler(columns.select(means))
        self._components = Components(np.maximum(weights, np.finfo(float).tiny), means, shapes)

    @classmethod
    def single(
        cls, columns: Preparation, mean: Array, covariance: Array, space: Space | None = None
    ) -> "Density":
        """Make one Gaussian."""
        return cls(columns, np.ones(1), mean[None], covariance[None], space)

    def factors(self) -> Array:
        """Give each component's upper triangular ``W``, for which ``W @ W.T`` is its precision."""
        # The fit has the features in an order of its own, in which its factors are triangular.
        order = np.argsort(self._columns.used)
        upper = np.array([rq(factor[order], mode="r") for factor in self._factors()])
        upper *= np.sign(np.einsum("kii->ki", upper))[:, None]
        back = np.argsort(order)
        return self._columns.spread_out(upper[:, back[:, None], back], axes=2)

    def precisions(self) -> Array:
        """Give each component's inverse covariance."""
        factors = self._factors()
        return self._columns.spread_out(factors @ factors.swapaxes(1, 2), axes=2)

    def _factors(self) -> Array:
        whiteners = np.array([shape.whitener for shape in self._components.shapes])
        return whiteners / self._space.scale[:, None]

    def evaluate(self, values: Array) -> dict[str, Array]:
        """Give each row's ``log_density``, over its observed cells, and its ``probabilities``."""
        return as_rows(values).scan(self._evaluate).each

    def _evaluate(self, block: Array) -> Part:
        prepared = self._columns(block, no_context(len(block)))
        infinite, blank = prepared.infinite, prepared.blank
        rows = self._space.rows(self._columns, prepared)
        probabilities, density = normalised(self._components.log_densities(Points(rows))[0])
        density += self._space.log_slopes(prepared).sum(axis=1, where=~np.isnan(rows))
        density[infinite], density[blank] = -np.inf, np.nan
        return Part({"log_density": density, "probabilities": probabilities.T})
