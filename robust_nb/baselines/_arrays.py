"""Array steps that several rivals share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array, Mask

# Tall enough for a Gram product to run at full speed, and small beside any large input.
BLOCK_ROWS = 4096
# Eight float64 fill a cache line, so a strip of 16 columns is copied at nearly full speed.
STRIP_COLUMNS = 16
# A covariance of 290 MB, whose eigenvectors take about a minute.
MAX_FEATURES = 6_000


class SizeLimitError(ValueError):
    """The data has a shape that this method cannot handle in reasonable time, or at all."""


class Fit(NamedTuple):
    """An estimate without labels."""

    mean: Array
    covariance: Array | None = None
    notes: tuple[str, ...] = ()


def centred_blocks(x: Array, centre: Array) -> Iterator[tuple[slice, Array]]:
    """Yield the rows less a centre, without ever copying them all."""
    for start in range(0, len(x), BLOCK_ROWS):
        span = slice(start, start + BLOCK_ROWS)
        yield span, x[span] - centre


def squared_distances(x: Array, centre: Array) -> Array:
    """Give each row's squared Euclidean distance from a point."""
    return np.concatenate([np.vecdot(block, block) for _, block in centred_blocks(x, centre)])


def average(x: Array, weights: Array | Mask) -> Array:
    """Give the weighted mean of the rows."""
    return np.asarray(weights / weights.sum() @ x)


def moments(x: Array, weights: Array | Mask) -> tuple[Array, Array]:
    """Give the weighted mean and covariance. Weights of 0 and 1 give the unbiased covariance."""
    d = x.shape[1]
    if d > MAX_FEATURES:
        raise SizeLimitError(
            f"data has {d:,} features, and this method forms their covariance, which it does for "
            f"at most {MAX_FEATURES:,}. Pass fewer features, or use RobustReport."
        )
    mean, scatter = average(x, weights), np.zeros((d, d))
    for span, block in centred_blocks(x, mean):
        block *= np.sqrt(weights[span], dtype=float)[:, None]
        scatter += block.T @ block
    return mean, scatter / max(weights.sum() - 1, 1)


def column_medians(x: Array) -> Array:
    """Give ``np.median(x, axis=0)``, several times faster on tall data and without a full copy."""
    n, d = x.shape
    medians = []
    for start in range(0, d, STRIP_COLUMNS):
        strip = x[:, start : start + STRIP_COLUMNS].T.copy()
        strip.partition(n // 2, axis=1)
        upper = strip[:, n // 2]
        medians.append(upper.copy() if n % 2 else (strip[:, : n // 2].max(axis=1) + upper) / 2)
    return np.concatenate(medians)


def standardised(x: Array) -> tuple[Array, Array, Array]:
    """Give the rows in robust units, with the centre and the scale that undo them.

    The scale is the median of the deviations that are not zero, so ties cannot make it vanish.
    """
    centre = column_medians(x)
    centred = x - centre
    scale = np.array([np.median(c[c > 0]) if c.any() else 1.0 for c in np.abs(centred).T])
    return centred / scale, centre, scale


def subsample(x: Array, size: int, rng: Generator) -> Array:
    """Draw at most `size` rows without replacement."""
    return x if len(x) <= size else x[rng.choice(len(x), size, replace=False)]
