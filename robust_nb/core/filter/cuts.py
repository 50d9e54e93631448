"""Frozen cuts: each turns a row into a number, and rejects it past a limit.

A verdict depends on nothing but the row and the stored cuts, so new rows are judged exactly
as the fitted ones were.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from robust_nb._types import Array


class Seen(Protocol):
    """Rows as a cut sees them."""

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
    """Euclidean distance from a point: the pruning step when the covariance is spherical."""

    center: Array

    def measure(self, rows: Seen) -> Array:
        """Give the distance from the centre."""
        return np.linalg.norm(rows.filled - self.center, axis=1)


@dataclass(frozen=True, eq=False)
class SlabCut(Cut):
    """Distance from a hyperplane, on either side: the cut of Theorems 3.1 and 3.2."""

    direction: Array
    offset: float

    def measure(self, rows: Seen) -> Array:
        """Give the size of the projection."""
        return np.abs(rows.filled @ self.direction - self.offset)


@dataclass(frozen=True, eq=False)
class HalfSpaceCut(SlabCut):
    """Distance from a hyperplane on one side only, which spares the honest tail opposite."""

    def measure(self, rows: Seen) -> Array:
        """Give the projection, which is negative on the spared side."""
        return rows.filled @ self.direction - self.offset


@dataclass(frozen=True, eq=False)
class QuadricCut(Cut):
    """Size of a degree-2 polynomial: the cut of Theorem 3.3."""

    center: Array
    form: Array
    offset: float

    def measure(self, rows: Seen) -> Array:
        """Give the size of the polynomial."""
        centred = rows.filled - self.center
        return np.abs(np.einsum("ij,ij->i", centred @ self.form, centred) - self.offset)
