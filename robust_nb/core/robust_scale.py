"""Fast quantiles, and a robust centre and spread from the quartiles."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from robust_nb._types import Array, Index

# A Gaussian's interquartile range, in deviations.
GAUSSIAN_IQR = float(2 * ndtri(0.75))
# Rows turned at a time: a cache line of each then stays in the cache until it is used up.
_TRANSPOSED_ROWS = 256
# Short columns are sorted this many cells at a time, while they are still in the cache.
_SORTED_CELLS = 2**15


def quantiles(values: Array, levels: Sequence[float] | Array) -> Array:
    """Give what `np.quantile` does for finite values, several times faster at a pilot's size."""
    return sorted_quantiles(np.sort(values)[None], levels)[:, 0]


def sorted_columns(sample: Array) -> Array:
    """Give one increasing row for each column, with its gaps last."""
    ordered = np.empty(sample.shape[::-1], sample.dtype)
    width = max(_SORTED_CELLS // max(len(sample), 1), _TRANSPOSED_ROWS)
    for first in range(0, len(ordered), width):
        part, cells = ordered[first : first + width], sample[:, first : first + width]
        for start in range(0, len(sample), _TRANSPOSED_ROWS):
            span = slice(start, start + _TRANSPOSED_ROWS)
            part[:, span] = cells[span].T
        part.sort(axis=1)
    return ordered


def sorted_counts(ordered: Array) -> Index:
    """Count the cells of each of the `sorted_columns` that are not gaps."""
    counts, gappy = np.full(len(ordered), ordered.shape[1]), np.isnan(ordered[:, -1])
    counts[gappy] -= np.count_nonzero(np.isnan(ordered[gappy]), axis=1)
    return counts


def sorted_quantiles(
    ordered: Array, levels: Sequence[float] | Array, counts: Index | None = None
) -> Array:
    """Give one row a level, with that quantile of each of the `sorted_columns`.

    With `counts`, only that many of each column's smallest cells are read.
    """
    last = (sorted_counts(ordered) if counts is None else counts) - 1
    places = np.outer(levels, np.maximum(last, 0))
    below, columns = places.astype(np.intp), np.arange(len(ordered))
    low, high = ordered[columns, below], ordered[columns, np.ceil(places).astype(np.intp)]
    share = places - below
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, (1 - share) * low + share * high)


def center_and_spread(values: Array) -> tuple[float, float]:
    """Give the median, and the deviation of a Gaussian with the same quartiles."""
    center, spread = sorted_center_and_spread(np.sort(values)[None])
    return float(center[0]), float(spread[0])


def sorted_center_and_spread(ordered: Array) -> tuple[Array, Array]:
    """Give `center_and_spread` for each of the `sorted_columns`."""
    low, middle, high = sorted_quantiles(ordered, [0.25, 0.5, 0.75])
    return middle, high / GAUSSIAN_IQR - low / GAUSSIAN_IQR
