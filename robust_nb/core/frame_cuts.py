"""Cuts that measure rows against a fitted gaussian."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.gaussian.shapes import Gaussian, View


@dataclass(frozen=True, eq=False)
class FarCut(Cut):
    """Mahalanobis distance; in a subspace gaussian, also the distance from the subspace.

    `residual_weight` brings that second distance to the scale of `limit`, and is 0 if unused.
    """

    residual_weight: float

    def measure(self, rows: View) -> Array:
        """Give the larger of the two distances."""
        if not self.residual_weight:
            return np.sqrt(rows.squared_radius)
        # Errors in the axes add to the residual of a row that lies far along them.
        residual = rows.squared_residual / (1 + rows.squared_radius / rows.gaussian.count)
        return np.sqrt(np.maximum(rows.squared_radius, self.residual_weight**2 * residual))


@dataclass(frozen=True, eq=False)
class GroupCut(Cut):
    """A mix of a row's place along one direction and its distance from that line.

    `gaussian` is the gaussian that measures the distance, when it is not the final one.
    """

    direction: Array
    offset: float
    along: float
    across: float
    middle: float
    gaussian: Gaussian | None

    def measure(self, rows: View) -> Array:
        """Give the mix in deviations of the kept rows, from their median."""
        place = rows.filled @ self.direction - self.offset
        if not self.across:
            return self.along * place - self.middle
        squares = (self.gaussian.view(rows.block) if self.gaussian else rows).squared_radius
        distance = np.sqrt(np.maximum(squares - place**2, 0))
        return self.along * place + self.across * distance - self.middle


@dataclass(frozen=True, eq=False)
class SparingCut(Cut):
    """A cut on rows too near the centre. It spares those that filling many gaps put there."""

    cut: Cut
    most_missing: int

    def measure(self, rows: View) -> Array:
        """Give 0 for rows with more than `most_missing` gaps."""
        return np.where(rows.missing > self.most_missing, 0.0, self.cut.measure(rows))


@dataclass(frozen=True, eq=False)
class RescaledCut(Cut):
    """A cut that was learnt in the user's geometry, where each column is `stretch` times wider."""

    cut: Cut
    stretch: Array

    def measure(self, rows: View) -> Array:
        """Measure the stretched rows."""
        return self.cut.measure(SimpleNamespace(filled=rows.filled * self.stretch))
