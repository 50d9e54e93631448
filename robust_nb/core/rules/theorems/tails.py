"""The paper's tail test on one number a row, shared by the three theorems."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, xlogy

from robust_nb._types import Array, Mask
from robust_nb.core.rules.theorems import limits

MAX_STEPS = 50


@dataclass(frozen=True)
class Overflow:
    """A tail that holds more rows than honest data would.

    Attributes
    ----------
    limit : float
        Where the tail starts.
    gain : float
        Bad rows less good rows past the limit, as far as counts can tell.
    log_ratio : float
        The largest Poisson log-likelihood ratio of a count, at this cut or another.
    """

    limit: float
    gain: float
    log_ratio: float


def truncated_variance(limit: Array | float) -> Array:
    """Give the variance of a standard Gaussian kept within `limit` of zero."""
    return chdtr(3, np.square(limit)) / chdtr(1, np.square(limit))


def bulk(values: Array, least: float = 0.0, most: float = np.inf) -> tuple[float, float]:
    """Give the centre of the densest majority, and its deviation, between `least` and `most`.

    It starts from least trimmed squares. Unlike the median and MAD, it ignores a separate group.
    """
    ordered = np.sort(values)
    means, variances = windows(ordered, int(np.ceil(limits.BULK_START * len(ordered))))
    start = truncated_variance(limits.half_normal_quantile(limits.BULK_START))
    centre = float(means[variances.argmin()])
    scale = max(float(np.sqrt(variances.min() / start)), least)
    shrinkage = float(np.sqrt(truncated_variance(limits.BULK_WINDOW)))
    span = (0, 0)
    for _ in range(MAX_STEPS):
        reach = limits.BULK_WINDOW * min(scale, most)
        low = int(ordered.searchsorted(centre - reach, "left"))
        high = int(ordered.searchsorted(centre + reach, "right"))
        if (low, high) == span or 2 * (high - low) <= len(ordered):
            break
        span, near = (low, high), ordered[low:high] - centre
        centre, scale = centre + float(near.mean()), max(float(near.std()) / shrinkage, least)
    return centre, min(scale, most)


def windows(ordered: Array, count: int) -> tuple[Array, Array]:
    """Give the mean and variance of every run of `count` sorted values, which is over half."""
    middle = len(ordered) // 2
    offsets = ordered - ordered[middle]
    powers = np.stack([offsets, offsets**2])
    # Cumulate from the middle outwards, so that a gross value at one end spoils no other window.
    left = -np.cumsum(powers[:, :middle][:, ::-1], axis=1)[:, ::-1]
    sums = np.hstack([left, np.zeros((2, 1)), np.cumsum(powers[:, middle:], axis=1)])
    means, squares = (sums[:, count:] - sums[:, :-count]) / count
    return ordered[middle] + means, (squares - means**2).clip(0)


def counts_past(ordered: Array, cuts: Array) -> Array:
    """Count the sorted sizes that exceed each cut."""
    return (len(ordered) - ordered.searchsorted(cuts, "right")).astype(float)


def variance_within(ordered: Array) -> Array:
    """Give the mean square of the smallest one, two, three... of the sorted sizes."""
    return np.cumsum(ordered**2) / np.arange(1, len(ordered) + 1)


def find_overflow(
    ordered: Array, cuts: Array, tail: Array, needed: float, allowed: Mask | bool = True
) -> Overflow:
    """Choose among increasing `cuts`, past which honest rows have the chances `tail`.

    The paper takes any violated cut. This takes the one that gains most among those whose
    `log_ratio` exceeds `needed`. If there is none, the limit is infinite and the gain zero.
    """
    counts = counts_past(ordered, cuts)
    honest = limits.TAIL_FACTOR * len(ordered) * tail
    gain = counts - honest
    usable = allowed & (gain > 0) & (2 * counts < len(ordered))
    log_ratio = np.where(usable, xlogy(counts, counts / honest) - gain, 0.0)
    gain = np.where(log_ratio > needed, gain, -np.inf)
    if not np.isfinite(gain.max()):
        return Overflow(np.inf, 0.0, float(log_ratio.max()))
    # Every cut within an empty gap gains the same. Take the nearest, which also catches new rows of
    # the same group.
    best = int(np.argmax(gain >= gain.max() - 0.1))
    return Overflow(float(cuts[best]), float(gain[best]), float(log_ratio.max()))
