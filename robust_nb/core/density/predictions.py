"""What a density predicts for cells, each from the other cells of its row."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import Density, log_student, log_sum


@dataclass(frozen=True, eq=False)
class Predictions:
    """What k components predict for some cells. All but `seen` have a first axis of length k.

    `squares`, `log_dets` and `seen` are those of each cell's row without the cell.
    """

    density: Density
    means: Array
    stiffness: Array
    squares: Array
    log_dets: Array
    seen: Index

    @cached_property
    def _log_shares(self) -> Array:
        if len(self.means) == 1:
            return np.zeros(self.means.shape)
        parts = self.density.log_parts(self.squares, self.log_dets, self.seen)
        return parts - log_sum(parts)

    @cached_property
    def _row_freedom(self) -> Array:
        return self.density.freedom + self.seen.astype(np.float64)

    @cached_property
    def _freedom(self) -> Array:
        """The doubts about the row's noise and the column's add up."""
        return 1 / (1 / self._row_freedom + 1 / self.density.folds[0].noise_freedom)

    @cached_property
    def _variances(self) -> Array:
        """A row whose other cells lie far out is noisier in this one too."""
        noise = self.density.freedom * self.density.stretch + self.squares
        return noise * (self.density.folds[0].cell_stretch / self._row_freedom) / self.stiffness

    @cached_property
    def _log_heights(self) -> Array:
        return self._log_shares - np.log(self._variances) / 2

    @cached_property
    def _log_peaks(self) -> Array:
        # Stirling's series for the peak of Student's law, good to 0.2% from two degrees on.
        return self._log_heights - np.log(2 * np.pi) / 2 - 1 / (4 * self._freedom)

    @cached_property
    def _shares(self) -> Array:
        return np.exp(np.maximum(self._log_shares, -200.0))

    @cached_property
    def expected(self) -> Array:
        """The mean of each prediction."""
        return np.einsum("k...,k...->...", self._shares, self.means)

    @cached_property
    def error(self) -> Array:
        """Its scale."""
        variances = self._variances + (self.means - self.expected) ** 2
        return np.sqrt(np.einsum("k...,k...->...", self._shares, variances))

    def log_density(self, values: Array, cells: Index | slice = slice(None)) -> Array:
        """Give the log density of one value in each of some cells."""
        freedom = self._freedom[cells]
        squares = (values - self.means[:, cells]) ** 2 / (self._variances[:, cells] * freedom)
        return log_sum(self._log_peaks[:, cells] - (freedom + 1) / 2 * np.log(1 + squares))

    def log_widened(self, values: Array, width: float, freedom: float) -> Array:
        """Give the same if each prediction were so many times as wide, and had another tail."""
        squares = ((values - self.means) / width) ** 2 / self._variances
        return log_sum(self._log_heights + log_student(squares, 1, freedom)) - np.log(width)
