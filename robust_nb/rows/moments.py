"""Centred moments that merge without loss of precision."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """Count, mean and centred sum of outer products of some rows."""

    count: int
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, block: Array) -> "Moments":
        """Summarise a block, which may be empty."""
        mean = np.ones(len(block)) @ block / max(len(block), 1)
        centred = block - mean
        return cls(len(block), mean, centred.T @ centred)

    @property
    def covariance(self) -> Array:
        """The unbiased sample covariance."""
        return self.scatter / max(self.count - 1, 1)

    def __add__(self, other: "Moments") -> "Moments":
        """Merge by the pairwise update of Chan, Golub and LeVeque."""
        count = self.count + other.count
        share = other.count / max(count, 1)
        shift = other.mean - self.mean
        scatter = np.outer(shift, shift * (self.count * share))
        scatter += self.scatter
        scatter += other.scatter
        return Moments(count, self.mean + share * shift, scatter)

    def __sub__(self, other: "Moments") -> "Moments":
        """Take some of the rows out. Digits are lost when they held most of the scatter."""
        return self + Moments(-other.count, other.mean, -other.scatter)
