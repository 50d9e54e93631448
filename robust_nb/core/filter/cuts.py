"""The shapes of which a boundary is made. Each turns a row into a number, and has a limit.

A verdict depends on nothing but the row and these stored numbers, so new rows are judged exactly
as the fitted ones were. The formulas are in docs/saved-format.md, and are part of the saved format.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.shapes import Gaussian, View


class Filled(Protocol):
    """All that the plainest shapes need of a `View`."""

    @property
    def filled(self) -> Array:
        """The standardised rows, with gaps filled."""


@dataclass(frozen=True, eq=False)
class Cut(ABC):
    """Rejects rows whose measure exceeds `limit`, which is positive."""

    limit: float

    @abstractmethod
    def measure(self, rows: Any) -> Array:
        """Give each row's distance from the ordinary, in the units of `limit`."""


@dataclass(frozen=True, eq=False)
class BallCut(Cut):
    """Euclidean distance from a point, after each column is multiplied by `stretch`."""

    center: Array
    stretch: Array | float = 1.0

    def measure(self, rows: Filled) -> Array:
        """Give the distance from the centre."""
        return np.linalg.norm(rows.filled * self.stretch - self.center, axis=1)


@dataclass(frozen=True, eq=False)
class SlabCut(Cut):
    """Distance from a hyperplane: on either side, or on one, which spares the tail opposite."""

    direction: Array
    offset: float
    two_sided: bool = True

    def measure(self, rows: Filled) -> Array:
        """Give the projection, or its size."""
        along = rows.filled @ self.direction - self.offset
        return np.abs(along) if self.two_sided else along


@dataclass(frozen=True, eq=False)
class QuadricCut(Cut):
    """Size of a degree-2 polynomial: the cut of Theorem 3.3.

    Filling gaps draws a row to the centre, so a cut on rows too near it spares those with more
    than `most_missing` gaps.
    """

    center: Array
    form: Array
    offset: float
    most_missing: float = np.inf

    def measure(self, rows: Any) -> Array:
        """Give the size of the polynomial."""
        centred = rows.filled - self.center
        sizes = np.abs(np.einsum("ij,ij->i", centred @ self.form, centred) - self.offset)
        if self.most_missing == np.inf:
            return sizes
        return np.where(rows.missing > self.most_missing, 0.0, sizes)


@dataclass(frozen=True, eq=False)
class ConeCut(Cut):
    """A mix of a row's place along one direction and its distance from that line.

    `gaussian` measures that distance, if it is not the boundary's own.
    """

    direction: Array
    offset: float
    along: float
    across: float
    middle: float
    gaussian: Gaussian | None = None

    def measure(self, rows: View) -> Array:
        """Give the mix in deviations of the kept rows, from their median."""
        place = rows.filled @ self.direction - self.offset
        if not self.across:
            return self.along * place - self.middle
        own = self.gaussian.view(rows.block, rows.gaps) if self.gaussian else rows
        distance = np.sqrt(np.maximum(own.squared_radius - place**2, 0))
        return self.along * place + self.across * distance - self.middle


@dataclass(frozen=True, eq=False)
class EllipsoidCut(Cut):
    """Mahalanobis distance; under a low-rank Gaussian, also the distance from its axes.

    `residual_weight` brings that second distance to the scale of `limit`, and is 0 if unused.
    """

    residual_weight: float = 0.0

    def measure(self, rows: View) -> Array:
        """Give the larger of the two distances."""
        if not self.residual_weight:
            return np.sqrt(rows.squared_radius)
        # Errors in the axes add to the residual of a row that lies far along them.
        residual = rows.squared_residual / (1 + rows.squared_radius / rows.gaussian.count)
        return np.sqrt(np.maximum(rows.squared_radius, self.residual_weight**2 * residual))


@dataclass(frozen=True, eq=False)
class RelationCut(Cut):
    """The largest breach of some exact linear relations, one to a column of `directions`.

    It measures rows in the linear space, since a transform bends such a relation. A row that lacks
    one of a relation's cells does not breach it.
    """

    directions: Array
    offsets: Array

    def measure(self, rows: Array) -> Array:
        """Give the size of the largest residual."""
        return np.abs(self.residuals(rows)).max(axis=1)

    def breaches(self, rows: Array) -> tuple[Index, Array, Array]:
        """Give the rows past the limit, with the terms and the residual of their worst relation."""
        residuals = self.residuals(rows)
        past = np.flatnonzero(np.abs(residuals).max(axis=1) > self.limit)
        worst = np.abs(residuals[past]).argmax(axis=1)
        return past, self.directions.T[worst], residuals[past, worst]

    def residuals(self, rows: Array) -> Array:
        """Give each row's residual in each relation."""
        missing = np.isnan(rows)
        residuals = np.where(missing, 0.0, rows) @ self.directions - self.offsets
        return np.where(missing @ (self.directions != 0), 0.0, residuals)
