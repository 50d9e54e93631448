"""Finding where a projection's density has a valley, with a group of rows beyond it."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.thresholds import filter as limits

_BINS = 64
_EDGES = np.arange(_BINS + 1)
_VALLEY_WIDTHS = np.array([1, 2, 4, 8, 16, 32])
_PEAK_WIDTHS = np.array([1, 2, 4, 8, 16])
_VALLEY_ENDS = np.minimum(_EDGES + _VALLEY_WIDTHS[:, None], _BINS)
_VALLEY_MIDDLES = np.minimum(_EDGES + _VALLEY_WIDTHS[:, None] // 2, _BINS)
_PEAK_ENDS = np.minimum(_EDGES + _PEAK_WIDTHS[:, None], _BINS)


@dataclass(frozen=True)
class Valleys:
    """The best split of each projection's upper half.

    Attributes
    ----------
    strength : ndarray
        Evidence over the evidence needed, so that a split counts from 1 on.
    cut : ndarray
        Midway between the rows on either side.
    """

    strength: Array
    cut: Array


def find_valleys(ordered: Array, lowest: Array, largest: int, width: int) -> Valleys:
    """Split at most `largest` rows off projections that are sorted from their medians up.

    `lowest` is the other end of each projection, and `width` the dimension of the space in
    which they were chosen.
    """
    largest = min(largest, ordered.shape[1] - 2)
    if largest < limits.MIN_GROUP:
        return Valleys(np.zeros(len(ordered)), np.full(len(ordered), np.inf))
    upper = ordered - ordered[:, :1]
    tail = limits.TAIL_START * upper[:, upper.shape[1] // 2] + 1e-9 * upper[:, -1] + 1e-30
    dip, dip_size = _dips(upper, tail, largest)
    gap, gap_size = _gaps(upper, tail, ordered[:, 0] - lowest, largest, width)
    size = np.maximum(np.where(gap > dip, gap_size, dip_size), 1)
    rows = np.arange(len(ordered))
    return Valleys(np.maximum(dip, gap), ordered[rows, -size] / 2 + ordered[rows, -size - 1] / 2)


def _dips(upper: Array, tail: Array, largest: int) -> tuple[Array, Index]:
    """Compare each window with the fullest one beyond it; a falling density forbids a rise."""
    count = upper.shape[1]
    edges = upper[:, -1:] * (_EDGES / _BINS).astype(upper.dtype)
    below = np.array([np.searchsorted(*pair) for pair in zip(upper, edges, strict=True)])
    below[:, -1] = count

    valleys = below[:, _VALLEY_ENDS] - below[:, None]
    inside = np.maximum.accumulate(below / np.maximum(_EDGES, 1), axis=1)[:, None]
    deep = valleys < limits.VALLEY_DEPTH * inside * _VALLEY_WIDTHS[:, None]
    # Position rides in the low bits, so that one running maximum finds the fullest window.
    peaks = (below[:, _PEAK_ENDS] - below[:, None]) * 128 + (_BINS - _EDGES)
    peaks = np.maximum.accumulate(peaks[:, :, ::-1], axis=2)[:, :, ::-1]
    densest = np.max(peaks // 128 / _PEAK_WIDTHS[:, None], axis=1)[:, _VALLEY_ENDS]
    deep &= valleys <= limits.VALLEY_DEPTH * densest * _VALLEY_WIDTHS[:, None]
    deep &= count - below[:, _VALLEY_MIDDLES] <= largest
    which, width, start = np.nonzero(deep & (count - below[:, _VALLEY_ENDS] >= limits.MIN_GROUP))

    if not len(which):
        return np.zeros(len(upper)), np.ones(len(upper), dtype=np.intp)

    end = _VALLEY_ENDS[width, start]
    peak, place = np.divmod(peaks[which, :, end], 128)
    place = _BINS - place
    room = _exposure(edges, tail)
    low, low_room = valleys[which, width, start], room[which, end] - room[which, start]
    peak_room = room[which[:, None], np.minimum(place + _PEAK_WIDTHS, _BINS)]
    peak_room -= room[which[:, None], place]
    ratio = _log_ratio(peak, peak_room, low[:, None], low_room[:, None])
    ratio *= low[:, None] * _PEAK_WIDTHS <= limits.VALLEY_DEPTH * peak * (end - start)[:, None]
    evidence = np.zeros(valleys.shape)
    evidence[which, width, start] = ratio.max(axis=1, initial=0)

    evidence = evidence.reshape(len(upper), -1)
    width, start = np.unravel_index(evidence.argmax(axis=1), valleys.shape[1:])
    best, sizes = evidence.max(axis=1), np.ones(len(upper), dtype=np.intp)
    for i in np.flatnonzero(best):
        span = below[i, start[i]], below[i, _VALLEY_ENDS[width[i], start[i]]]
        sizes[i] = _thinnest(upper[i], *span, largest)
    return best / np.maximum(limits.VALLEY_EVIDENCE, np.sqrt(sizes)), sizes


def _exposure(edges: Array, tail: Array) -> Array:
    """Integrate the slowest honest density: flat up to the tail, then falling as a power."""
    ratio, power = edges.astype(np.float64) / tail[:, None], limits.SLOWEST_DECAY - 1
    return np.minimum(ratio, 1) + (1 - np.maximum(ratio, 1) ** -power) / power


def _log_ratio(peak: Array, peak_room: Array, low: Array, low_room: Array) -> Array:
    """Give the Poisson log-likelihood ratio of two windows' own rates against a common one."""
    peak_room, low_room = peak_room + 1e-12, low_room + 1e-12
    rate = np.maximum(peak + low, 1) / (peak_room + low_room)
    ratio = peak * np.log(np.maximum(peak, 1) / (rate * peak_room))
    return ratio + low * np.log(np.maximum(low, 1) / (rate * low_room))


def _thinnest(row: Array, first: int, last: int, largest: int) -> int:
    """Count the rows beyond the sparsest stretch of a valley."""
    first, last = max(first - 1, len(row) - largest - 1, 0), min(last, len(row) - 1)
    if last <= first:
        return min(len(row) - last, largest)
    reach = max((last - first) // 4, 1)
    start = first + np.argmax(row[first + reach : last + 1] - row[first : last + 1 - reach])
    return int(len(row) - 1 - start - np.argmax(np.diff(row[start : start + reach + 1])))


def _gaps(
    upper: Array, tail: Array, opposite: Array, largest: int, width: int
) -> tuple[Array, Index]:
    """Weigh each empty stretch of the tail against a power law."""
    sizes = np.arange(limits.MIN_GROUP, min(largest, limits.LARGEST_GAP_GROUP) + 1)
    outer, inner = (np.maximum(upper[:, -sizes - i], tail[:, None]) for i in (0, 1))
    evidence = sizes * limits.GAP_TAIL_INDEX * np.log(outer / inner)
    # Where the rest is symmetric, an honest tail would also have put half of these rows opposite.
    reach = opposite[:, None] / inner
    symmetric = (reach > limits.SYMMETRIC_REACH) & (reach * limits.SYMMETRIC_REACH < 1)
    strength = evidence / (limits.GAP_EVIDENCE + 2 * np.log(width))
    wide = np.where(symmetric, limits.WIDE_SYMMETRIC_GAP, limits.WIDE_GAP)
    strength = np.where(outer > wide * inner, strength, np.minimum(strength, 0.5))
    # The outermost gap that counts: rows nearer in get their own look once these are gone.
    best = np.minimum(strength, 1 + 1e-6).argmax(axis=1)
    return strength[np.arange(len(upper)), best], sizes[best]
