"""Parts of a whole, of which only the ratios mean anything: shares, or counts of unequal depth.

Each row's parts are divided by the row's *size*, and then bent as logarithms. To judge cells, the
size is robust, so that one bad cell does not move the others.
"""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.robust_scale import sorted_columns, sorted_quantiles

# A part's say in its row's size halves at this many deviations: Cauchy's weights, 95% efficient.
_HALF_WEIGHT = 2.4
_STEPS = 3
# Log-ratios obey an exact relation, through which every cell would predict itself. So the size gets
# a noise, of this many times its own error. It is a fast wave over the ratios, and so is the same
# for the same row at any depth, in any batch.
_DITHER, _WAVES = 2.0, np.array([101.0, 137.0, 173.0, 211.0])


@dataclass(frozen=True, eq=False)
class Composition:
    """The `parts` among the used columns, with the usual log of each and its `spread`.

    `total` is the sum of a usual row's parts.
    """

    parts: Index
    center: Array
    spread: Array
    total: float

    def sizes(self, values: Array, dither: bool = True) -> Array:
        """Give what each cell is divided by: its row's size for a part, and 1 for the others."""
        cells = values[:, self.parts]
        seen = (cells > 0) & (cells < np.inf)
        excess = np.log(np.where(seen, cells, np.nan)) - self.center
        level = np.nan_to_num(sorted_quantiles(sorted_columns(excess.T), [0.5])[0])
        excess, precisions = np.nan_to_num(excess), seen / self.spread**2
        for _ in range(_STEPS):
            left = excess - level[:, None]
            weights = precisions / (1 + precisions * (left / _HALF_WEIGHT) ** 2)
            level += np.vecdot(weights, left) / np.maximum(weights.sum(axis=1), 1e-300)
        if dither:
            error = np.sum(self.spread**-2.0) ** -0.5
            phase = np.sqrt(np.sum((excess - level[:, None]) ** 2 * precisions, axis=1))
            level += (
                _DITHER
                * error
                * np.sqrt(2 / len(_WAVES))
                * np.sin(np.outer(phase, _WAVES)).sum(axis=1)
            )
        sizes = np.ones(values.shape)
        sizes[:, self.parts] = np.exp(np.clip(level, -700, 700))[:, None]
        return sizes

    def closed(self, values: Array) -> Array:
        """Scale the parts of each row to the usual total."""
        values, parts = values.copy(), np.maximum(values[..., self.parts], 0)
        values[..., self.parts] = parts * (self.total / parts.sum(axis=-1, keepdims=True))
        return values
