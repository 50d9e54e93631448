"""Classical distances from the robust ones, without a second d x d product a row."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian

# Narrower tables are whitened twice, exactly; the saving starts to matter here.
_LEAST_WIDTH = 128
# The error allowed in any row's squared distance. It only places points in a chart, and a typical
# row's error is some thirty times smaller, as the errors of its directions cancel.
_TOLERANCE = 0.04
# Beyond this inflation of a variance, the difference of squares below has too few digits.
_LARGEST_INFLATION = 1e4


@dataclass(frozen=True, eq=False)
class Shortcut:
    """In robustly whitened rows, the classical precision is `level` but along a few `axes`."""

    shift: Array
    level: float
    axes: Array
    excess: Array

    @classmethod
    def between(cls, robust: Gaussian, classical: Gaussian) -> "Shortcut | None":
        """Give the shortcut, or None where it would save little or lose digits."""
        dense = isinstance(robust, DenseGaussian) and isinstance(classical, DenseGaussian)
        if not dense or len(robust.mean) < _LEAST_WIDTH:
            return None
        everything, whitener = np.arange(len(robust.mean)), robust.whitener
        change = classical.covariance_of(everything) - robust.covariance_of(everything)
        values, axes = np.linalg.eigh(whitener.T @ change @ whitener)
        if values[-1] > _LARGEST_INFLATION:
            return None
        precisions = 1 / (1 + values)
        level = float(np.median(precisions))
        apart = np.abs(level / precisions - 1) > _TOLERANCE
        shift = (classical.mean - robust.mean) @ whitener
        return cls(shift, level, axes[:, apart], precisions[apart] - level)

    def squared_distance(self, white: Array, squares: Array) -> Array:
        """Convert whitened rows, whose squared lengths are given."""
        along = white @ np.c_[self.shift, self.axes].astype(white.dtype)
        whole = squares - 2 * along[:, 0] + self.shift @ self.shift
        apart = (along[:, 1:] - self.shift @ self.axes) ** 2 @ self.excess
        return np.maximum(self.level * whole + apart, 0)
