"""Moving each column to centre 0 and spread 1, so that no later step meets the user's units."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.core.precision import LARGEST_CELL
from robust_nb.core.robust_scale import GAUSSIAN_IQR, sorted_columns, sorted_quantiles

# A quartile is nearly tied with the median within this share of their mean distance. A lognormal
# gets there only at a sigma of 4.4.
NEARLY_TIED = 0.1
_FLOAT = np.finfo(np.float64)


@dataclass(frozen=True, eq=False)
class Scaler:
    """The map ``(cell - center) / scale``."""

    center: Array
    scale: Array

    @classmethod
    def fit(cls, ordered: Array) -> "Scaler":
        """Take the median of each of the `sorted_columns`, and the nearer quartile's distance.

        Bad cells may reach one quartile, but they reach both only if they are half of all.
        """
        low, center, high = sorted_quantiles(ordered, [0.25, 0.5, 0.75])
        with np.errstate(over="ignore"):
            half = np.minimum(center - low, high - center)
            # Where a quartile is tied with the median, or nearly, the other cells show the spread.
            tied = ~(half > NEARLY_TIED * (high / 2 - low / 2))
            offsets = np.abs(ordered[tied] - center[tied, None])
            offsets[offsets == 0] = np.nan
            half[tied] = sorted_quantiles(sorted_columns(offsets.T), [0.5])[0]
            # A constant has no spread, but its size still says how large a change is.
            center = np.nan_to_num(center)
            scale = np.where(half > 0, half * (2 / GAUSSIAN_IQR), np.abs(center) + (center == 0))
        return cls(center, np.clip(scale, _FLOAT.tiny, _FLOAT.max))

    def __call__(self, block: Array, out: Array | None = None) -> Array:
        """Standardise rows. Gaps stay NaN; huge and infinite cells are clipped."""
        with np.errstate(over="ignore"):
            scaled = np.subtract(block, self.center, out=out, order="C")
            scaled *= 1 / self.scale
            if not np.vdot(scaled, scaled) < LARGEST_CELL:
                np.clip(scaled, -LARGEST_CELL, LARGEST_CELL, out=scaled)
        return scaled

    def restore(self, scaled: Array) -> Array:
        """Undo the map."""
        with np.errstate(over="ignore"):
            return self.center + scaled * self.scale
