"""Principal components in the user's geometry, from a fit in standardised features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtri, ndtri

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.gram import strips
from robust_nb.core.precision import LARGEST_CELL
from robust_nb.core.robust_scale import sorted_center_and_spread
from robust_nb.rows import in_pieces

# The level of the outlier map's guide lines, as in ROBPCA.
_GUIDE_LEVEL = 0.975
# Variances this far below the largest are rounding error.
_RESOLUTION = 1e-15
# Unless told otherwise, PCA keeps the fewest components that explain this share of the variance,
# as rrcov's PcaHubert does, but two for a picture and no more than the next figure.
EXPLAINED_SHARE = 0.8
MOST_COMPONENTS = 10
# Wider rows are projected a strip of columns at a time, so that many share one read of the axes.
_STRIP = 512

# A number of components, a share of the variance, those that stand out, or the default.
Wanted = int | float | Literal["auto"] | None


@dataclass(frozen=True, eq=False)
class Projection:
    """Principal axes of the rows ``(z - mean) * stretch * unit``.

    `unit` carries the size of the user's units and `stretch` only their ratios, so that nothing
    is squared outside the range of a float.

    Attributes
    ----------
    axes : ndarray, shape (d, k)
    variances : ndarray
        Of the leading axes, k or more, over ``unit ** 2``.
    total : float
        The sum of all variances, likewise.
    column_variances : ndarray or None
        Of the rows ``z``. Reports from older files lack them.
    """

    mean: Array
    stretch: Array
    unit: float
    axes: Array
    variances: Array
    total: float
    column_variances: Array | None = None

    @cached_property
    def _precisions(self) -> Array:
        variances = self.variances[: self.axes.shape[1]]
        real = variances > _RESOLUTION * variances[0]
        return real / np.where(real, variances, 1.0)

    def _scores_and_square(self, filled: Array) -> Array:
        found = np.zeros((len(filled), self.axes.shape[1] + 1))
        for strip in strips(filled.shape):
            centred, stretch = filled[:, strip] - self.mean[strip], self.stretch[strip]
            # `@` would keep other threads waiting, as it does whenever its result is small.
            found[:, :-1] += centred.dot(self.axes[strip] * stretch[:, None])
            found[:, -1] += np.square(centred, out=centred).dot(stretch**2)
        return found

    def project(self, filled: Array) -> tuple[Array, Array, Array]:
        """Give the scores, the score distances and the orthogonal distances."""
        with np.errstate(over="ignore", invalid="ignore"):
            found = in_pieces(self._scores_and_square, filled, width=min(len(self.mean), _STRIP))
            scores, inside = found[:, :-1], np.square(found[:, :-1])
            outside = found[:, -1] - inside.sum(axis=1)
            outside = np.fmax(outside, 0) * (self.axes.shape[0] > self.axes.shape[1])
            return (
                scores * self.unit,
                np.sqrt(inside @ self._precisions),
                np.sqrt(outside) * self.unit,
            )


def geometry(
    scale: Array, variances: Array, weights: Array, standardise: bool
) -> tuple[Array, float]:
    """Give the `stretch` and `unit` of a `Projection`. Weights multiply variances."""
    varies = variances > 0
    if standardise:
        stretch = np.sqrt(weights) * varies / np.sqrt(np.where(varies, variances, 1.0))
        return stretch, 1.0
    unit = float(scale[varies].max()) if varies.any() else 1.0
    with np.errstate(over="ignore"):
        return np.sqrt(weights) * np.minimum(scale / unit, LARGEST_CELL**0.5), unit


def choose_components(variances: Array, total: float, wanted: float | None) -> int:
    """Give the number of components that a number, a share or None stands for."""
    if wanted is not None and wanted >= 1:
        return int(wanted)
    needed = 1 + int(np.searchsorted(np.cumsum(variances), (wanted or EXPLAINED_SHARE) * total))
    return min(needed if wanted else min(max(needed, 2), MOST_COMPONENTS), len(variances))


def fix_signs(axes: Array) -> Array:
    """Make each axis's largest loading positive; the first, among those equal up to rounding."""
    sizes = np.abs(axes)
    largest = np.argmax(sizes >= (1 - 1e-9) * sizes.max(axis=0), axis=0)
    return axes * np.where(axes[largest, np.arange(axes.shape[1])] < 0, -1.0, 1.0)


def guide_lines(components: int, orthogonal: Array, fitted: Mask) -> tuple[float, float]:
    """Give the outlier map's cutoffs. Orthogonal distances to the power 2/3 are nearly Gaussian."""
    roots = orthogonal[fitted]
    roots **= 2 / 3
    np.nan_to_num(roots, copy=False).sort()
    (middle,), (spread,) = sorted_center_and_spread(roots[None])
    with np.errstate(over="ignore"):
        outside = np.float64(middle + ndtri(_GUIDE_LEVEL) * spread) ** 1.5
    return float(np.sqrt(chdtri(components, 1 - _GUIDE_LEVEL))), float(outside)
