"""Weighted Gaussians, and their densities over the cells that each row has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.gaps import Gaps, has_gaps
from robust_nb.core.gaussian.shapes import DenseGaussian, squared_lengths

# Cells are clipped here, so that products of squares stay finite in any units.
FARTHEST = 1e12


class Points:
    """Standardised rows, with cached arrays that every step of EM derives from them."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.gaps = Gaps(np.isnan(values)) if has_gaps(values) else None
        self.zeroed = np.nan_to_num(values) if self.gaps else values

    @cached_property
    def squares(self) -> Array:
        """The squared values, with zero in the gaps."""
        return self.zeroed**2

    @cached_property
    def seen(self) -> Array:
        """The number of each row's cells, in a shape that broadcasts."""
        return self.sum_observed(np.ones((1, self.values.shape[1])))

    def sum_observed(self, terms: Array) -> Array:
        """Add (k, d) terms over each row's cells, to a shape that broadcasts to (k, n)."""
        return terms @ ~self.gaps.missing.T if self.gaps else terms.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Components:
    """Weighted Gaussians."""

    weights: Array
    means: Array
    covariances: Array

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Index | Mask) -> "Components":
        return Components(self.weights[which], self.means[which], self.covariances[which])

    @cached_property
    def shapes(self) -> list[DenseGaussian]:
        """Each component moved to the origin. Equal covariances share one factorisation."""
        if (self.covariances == self.covariances[0]).all():
            return [shape_of(self.covariances[0])] * len(self)
        return [shape_of(covariance) for covariance in self.covariances]

    @cached_property
    def variances(self) -> Array:
        """The covariances' diagonals."""
        return np.einsum("kii->ki", self.covariances)

    @cached_property
    def diagonal(self) -> bool:
        """Whether no component has correlations."""
        return bool(np.count_nonzero(self.covariances) == self.variances.size)

    @cached_property
    def log_dets(self) -> Array:
        """Log determinants of the covariances."""
        if self.diagonal:
            return np.log(self.variances).sum(axis=1)
        return np.array([-2 * np.log(shape.whitener.diagonal()).sum() for shape in self.shapes])

    @cached_property
    def widths(self) -> Array:
        """Each component's geometric mean deviation."""
        return np.exp(self.log_dets / (2 * self.means.shape[1]))

    @property
    def relative_widths(self) -> Array:
        """Each width over that of the median row's component."""
        return self.widths / weighted_median(self.widths, self.weights)

    @property
    def cell_precisions(self) -> Array:
        """The diagonals of the inverse covariances."""
        if self.diagonal:
            return 1 / self.variances
        return np.array([squared_lengths(shape.whitener) for shape in self.shapes])

    def log_densities(self, points: Points) -> tuple[Array, Array]:
        """Give each weighted component's Gaussian and tail log density, both of shape (k, n).

        The tail is a Cauchy density of the same centre and shape.
        """
        squares, log_dets = self._uncorrelated(points) if self.diagonal else self._whitened(points)
        base = np.log(self.weights)[:, None] - log_dets / 2
        gaussian = base - points.seen / 2 * np.log(2 * np.pi) - squares / 2
        return gaussian, base + log_student(squares, points.seen, 1)

    def _uncorrelated(self, points: Points) -> tuple[Array, Array]:
        inverse = 1 / self.variances
        squares = inverse @ points.squares.T - 2 * (inverse * self.means) @ points.zeroed.T
        squares += points.sum_observed(inverse * self.means**2)
        return np.maximum(squares, 0), points.sum_observed(np.log(self.variances))

    def _whitened(self, points: Points) -> tuple[Array, Array]:
        log_dets, first = self.log_dets[:, None], self.shapes[0]
        if points.gaps:
            log_dets = log_dets + [points.gaps.log_dets(shape.precision) for shape in self.shapes]
        elif first is self.shapes[-1]:
            white = points.values @ first.whitener
            return squared_distances(self.means @ first.whitener, white), log_dets
        views = (
            shape.view(points.values - mean, points.gaps)
            for mean, shape in zip(self.means, self.shapes, strict=True)
        )
        return np.array([view.squared_distance for view in views]), log_dets


def shape_of(covariance: Array) -> DenseGaussian:
    """Make a Gaussian at the origin."""
    return DenseGaussian(np.zeros(len(covariance)), 0, np.zeros(len(covariance)), covariance)


def log_student(squares: Array, seen: Array, freedom: float) -> Array:
    """Give a Student log density that is capped within the radius sqrt(d).

    Most of a Gaussian's rows lie at about that radius. Without the cap, the heavy tail would outbid
    its own Gaussian for the rows nearer the centre.
    """
    power = (seen + freedom) / 2
    constant = gammaln(power) - gammaln(freedom / 2) - seen / 2 * np.log(np.pi)
    return constant - power * np.log1p(np.maximum(squares, seen))


def normalised(logs: Array) -> tuple[Array, Array]:
    """Turn each column of log densities into probabilities, and give the log of its sum."""
    top = logs.max(axis=0)
    # Log odds are floored at -200, since smaller ones lead to slow subnormal numbers.
    odds = np.exp(np.maximum(logs - top, -200.0))
    total = odds.sum(axis=0)
    return odds / total, top + np.log(total)


def squared_distances(a: Array, b: Array) -> Array:
    """Give the squared distance from each row of `a` to each row of `b`."""
    return np.maximum(squared_lengths(a)[:, None] - 2 * a @ b.T + squared_lengths(b), 0)


def weighted_median(values: Array, weights: Array) -> float:
    """Give the least value at which half of the weight is reached."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, reached[-1] / 2)]])
