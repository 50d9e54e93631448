"""Centred moments, and extremes, that merge without loss of precision."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.rows.base import block_height


@dataclass(frozen=True, eq=False)
class Span:
    """The least and the greatest cell of each column, or NaN where it has none."""

    low: Array
    high: Array

    @classmethod
    def of(cls, block: Array) -> "Span":
        """Summarise a block, which may have gaps or no rows."""
        return cls(np.fmin.reduce(block, initial=np.nan), np.fmax.reduce(block, initial=np.nan))

    def __add__(self, other: "Span") -> "Span":
        """Merge."""
        return Span(np.fmin(self.low, other.low), np.fmax(self.high, other.high))

    def clip(self, values: Array) -> Array:
        """Move values to the nearest point of their columns' spans."""
        return np.fmin(np.fmax(values, self.low), self.high)


@dataclass(frozen=True, eq=False)
class Moments:
    """Count, mean and centred sum of outer products of some rows.

    For weighted rows, `count` is the sum of the weights.
    """

    count: Any
    mean: Array
    scatter: Array

    @classmethod
    def of(
        cls, block: Array, chosen: Mask | None = None, weights: Array | None = None
    ) -> "Moments":
        """Summarise a block, or its `chosen` rows. There may be none."""
        rows = np.arange(len(block)) if chosen is None else np.flatnonzero(chosen)
        rows = rows if weights is None else rows[weights[rows] > 0]
        count, width = len(rows), block.shape[1]
        if not count:
            return cls(0, np.zeros(width), np.zeros((width, width)))
        # A product of fewer rows would cost little more than merging its result.
        height = max(block_height(width), 2 * width)

        def summary(start: int) -> "Moments":
            part = block[rows[start : start + height]].astype(np.float64, copy=False)
            if weights is not None:
                own = weights[rows[start : start + height]]
                mean = own.dot(part) / own.sum()
                part = (part - mean) * np.sqrt(own)[:, None]
                return cls(own.sum(), mean, part.T @ part)
            mean = np.ones(len(part)).dot(part) / len(part)
            part -= mean
            return cls(len(part), mean, part.T @ part)

        return reduce(add, map(summary, range(0, count, height)))

    @property
    def covariance(self) -> Array:
        """The unbiased sample covariance."""
        return self.scatter / max(self.count - 1, 1)

    def __add__(self, other: "Moments") -> "Moments":
        """Merge by the pairwise update of Chan, Golub and LeVeque."""
        if not (self.count and other.count):
            return other if other.count else self
        count = self.count + other.count
        share = other.count / (count or 1)
        shift = other.mean - self.mean
        scatter = np.outer(shift, shift * (self.count * share))
        scatter += self.scatter
        scatter += other.scatter
        return Moments(count, self.mean + share * shift, scatter)

    def __sub__(self, other: "Moments") -> "Moments":
        """Take some of the rows out. Digits are lost when they held most of the scatter."""
        return self + Moments(-other.count, other.mean, -other.scatter)
