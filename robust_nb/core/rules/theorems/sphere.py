"""What the rules for a spherical covariance know about the kept rows, computed once."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtri

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.trace import Spectrum
from robust_nb.core.rules.theorems import limits
from robust_nb.core.rules.theorems.tails import MAX_STEPS
from robust_nb.rows import Moments, Part, Rows

# Removed rows are subtracted from the scatter matrix, which has seven digits. Once that has
# cancelled two of them, the matrix is summed afresh.
MAX_CANCELLATION = 100.0
# The smallest scale in use: cells of 1e100 over it still have finite squares.
TINY = 1e-50


@dataclass(frozen=True, eq=False)
class Shape:
    """Mean, ascending eigenvalues and leading eigenvectors (rows, largest first) of some rows."""

    count: int
    mean: Array
    variances: Array
    directions: Array

    def spectrum(self, sigma: float) -> Spectrum:
        """Give the eigenvalues over sigma squared."""
        level = limits.clean_level(self.count, len(self.mean))
        with np.errstate(over="ignore"):
            return Spectrum.of(np.nan_to_num(self.variances / sigma / sigma), level)


class Sphere:
    """Distances and moments that the pruning rule and the filter share.

    The Gram matrix is summed once, and each round subtracts the rows that left.
    """

    center: Array
    distances: Array

    def __init__(self, rows: Rows, eps: float, sigma: float | None) -> None:
        limits.check_spherical_size(*rows.shape)
        self.rows, self.eps, self.known = rows, eps, sigma is not None
        self.sigma = np.nan if sigma is None else float(sigma)
        self._summed: tuple[Mask, Moments, float] | None = None
        self._shaped: tuple[Mask, Shape] | None = None

    def locate(self, kept: Mask) -> None:
        """Find a robust centre from a subsample, every row's distance from it, and sigma."""
        sample = self.rows.take(subsample(kept, limits.CENTRE_SAMPLE, np.random.default_rng(0)))
        center = np.median(sample, axis=0)
        # On two-level columns the median sits at one level, so move on to a trimmed mean.
        for _ in range(3):
            offsets = sample - center
            center = center + offsets[self._near(lengths(offsets))].mean(axis=0)
        self.center = center
        self.distances = self.rows.scan(partial(_distances, center)).each["distance"]
        if not self.known:
            self.sigma = self.scale(kept)

    def scale(self, kept: Mask) -> float:
        """Estimate sigma as the root mean square, over features, of the ordinary distances."""
        distances = self.distances[kept]
        near = distances[self._near(distances)]
        freedom = max(len(near) - 1, 1) * len(self.center)
        scale = float(np.sqrt(near @ near / freedom))
        # Identical rows have no scale, and get one just above rounding.
        return scale or max(limits.ZERO_SCALE * float(np.abs(self.center).max()), TINY)

    def shape(self, kept: Mask) -> Shape:
        """Decompose the covariance of the kept rows."""
        if self._shaped is None or not np.array_equal(self._shaped[0], kept):
            n, d = self.rows.shape
            self._shaped = kept, (self._wide if n < d else self._tall)(kept)
        return self._shaped[1]

    def prepare(self, kept: Mask) -> None:
        """Sum the moments of the rows that will stay, so that gross ones need no subtracting."""
        n, d = self.rows.shape
        if n >= d:
            self.moments(kept)

    def project(self, directions: Array) -> Array:
        """Project all rows; the result has one row a direction."""
        return self.rows.scan(partial(_projections, directions.copy())).each["along"].T

    def moments(self, kept: Mask) -> Moments:
        """Give the moments of the kept rows, from earlier sums where that loses no digits."""
        if self._summed is not None:
            summed, total, peak = self._summed
            joined, left = kept & ~summed, summed & ~kept
            if not left.any():
                return total + self._sum(joined) if joined.any() else total
            if not joined.any():
                total = total - self._sum(left)
                if peak < MAX_CANCELLATION * np.trace(total.scatter):
                    self._summed = kept, total, peak
                    return total
        total = self._sum(kept)
        self._summed = kept, total, float(np.trace(total.scatter))
        return total

    def _sum(self, chosen: Mask) -> Moments:
        """Sum in one pass. The scatter only steers the cuts, so single precision is enough."""
        count, unit = int(chosen.sum()), self.distances[chosen].max() or 1.0
        sums = self.rows.scan(partial(_sums, self.center, unit), chosen).total
        shift = sums["first"] / count
        scatter = sums["second"] * unit * unit - count * np.outer(shift, shift)
        return Moments(count, self.center + shift, scatter)

    def _tall(self, kept: Mask) -> Shape:
        total = self.moments(kept)
        variances, vectors = np.linalg.eigh(total.covariance)
        leading = vectors.T[::-1][: limits.DIRECTIONS]
        return Shape(total.count, total.mean, variances.clip(0), leading)

    def _wide(self, kept: Mask) -> Shape:
        """Decompose the rows themselves, which for n < d are smaller than their covariance."""
        block = self.rows.take(np.flatnonzero(kept))
        mean = block.mean(axis=0)
        centred = block - mean
        values, vectors = np.linalg.eigh(centred @ centred.T / max(len(block) - 1, 1))
        leading = np.linalg.qr(centred.T @ vectors[:, ::-1][:, : limits.DIRECTIONS])[0].T
        return Shape(len(block), mean, np.r_[0.0, values.clip(0)], leading)

    def _near(self, distances: Array) -> Mask:
        """Take the nearest 1 - eps of the rows, and add all that are ordinary on their scale."""
        d = self.rows.shape[1]
        ratio = np.sqrt(chdtri(d, 1 - limits.SCALE_QUANTILE) / d)
        near = distances <= np.quantile(distances, 1 - self.eps, method="lower")
        for _ in range(MAX_STEPS):
            wider = near | (distances <= ratio * np.sqrt(np.mean(distances[near] ** 2)))
            if np.array_equal(wider, near):
                break
            near = wider
        return near


class SphericalRule:
    """A rule that reads a `Sphere`."""

    def __init__(self, sphere: Sphere) -> None:
        self.sphere = sphere

    @property
    def sigma(self) -> float:
        """The given scale, or else its latest estimate."""
        return self.sphere.sigma


def subsample(kept: Mask, size: int, rng: np.random.Generator) -> Index:
    """Choose the increasing positions of at most `size` kept rows."""
    positions = np.flatnonzero(kept)
    return positions if len(positions) <= size else np.sort(rng.choice(positions, size, False))


def lengths(block: Array) -> Array:
    """Give each row's Euclidean length."""
    return np.sqrt(np.vecdot(block, block))


def _distances(center: Array, block: Array) -> Part:
    return Part({"distance": lengths(block - center)})


def _projections(directions: Array, block: Array) -> Part:
    # For so few directions, matrix-vector products beat one matrix product.
    return Part({"along": np.column_stack([block @ direction for direction in directions])})


def _sums(center: Array, unit: float, block: Array, chosen: Mask) -> Part:
    if not chosen.any():
        return Part()
    offsets = (block if chosen.all() else block[chosen]) - center
    single = np.multiply(offsets, 1 / unit, out=np.empty(offsets.shape, np.float32))
    first, second = np.ones(len(offsets)) @ offsets, single.T @ single
    return Part(total={"first": first, "second": second.astype(np.float64)})
