"""Finding where a projection's density has a valley, with a group of rows beyond it."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.thresholds import filter as limits

_BINS = 64
_VALLEY_WIDTHS = np.array([1, 2, 4, 8, 16, 32])
_PEAK_WIDTHS = np.array([1, 2, 4, 8, 16])


@dataclass(frozen=True)
class Valleys:
    """The best split of each projection's upper half.

    Attributes
    ----------
    strength : ndarray
        Evidence over the evidence needed, so that a split counts from 1 on.
    size : ndarray of int
        Rows beyond the split.
    cut : ndarray
        Midway between the rows on either side.
    """

    strength: Array
    size: Index
    cut: Array


def find_valleys(ordered: Array, largest: int) -> Valleys:
    """Split off at most `largest` rows from the top of each sorted row of `ordered`."""
    count = ordered.shape[1]
    largest = min(largest, (count - 1) // 2)
    upper = ordered[:, count // 2 :] - ordered[:, count // 2, None]
    dip, dip_size = _dips(upper, largest)
    gap, gap_size = _gaps(upper, largest)
    size = np.maximum(np.where(gap > dip, gap_size, dip_size), 1)
    rows = np.arange(len(ordered))
    cut = ordered[rows, -size] / 2 + ordered[rows, -size - 1] / 2
    return Valleys(np.maximum(dip, gap), size, cut)


def _dips(upper: Array, largest: int) -> tuple[Array, Index]:
    """Compare each window with the fullest one beyond it; a falling density forbids a rise."""
    count = upper.shape[1]
    steps = np.linspace(0, 1, _BINS + 1)
    below = np.array([np.searchsorted(row, steps * row[-1]) for row in upper], dtype=np.float32)
    below[:, -1] = count
    starts = np.arange(_BINS + 1)

    def windows(widths: Index) -> np.ndarray:
        return below[:, np.minimum(starts + widths[:, None], _BINS)] - below[:, None]

    ends = np.minimum(starts + _VALLEY_WIDTHS[:, None], _BINS)
    middles = np.minimum(starts + _VALLEY_WIDTHS[:, None] / 2, _BINS)
    beyond = (
        count
        - (below[:, np.floor(middles).astype(int)] + below[:, np.ceil(middles).astype(int)]) / 2
    )
    valley = windows(_VALLEY_WIDTHS)
    density = valley / _VALLEY_WIDTHS[:, None]
    inside = np.maximum.accumulate(below / np.maximum(starts, 1), axis=1)[:, None]
    allowed = (density < limits.VALLEY_DEPTH * inside) & (beyond <= largest)
    which, width, start = np.nonzero(allowed & (beyond >= limits.MIN_GROUP))

    peaks = np.maximum.accumulate(windows(_PEAK_WIDTHS)[:, :, ::-1], axis=2)[:, :, ::-1]
    peak = peaks[which, :, ends[width, start]]
    low, span = valley[which, width, start][:, None], _VALLEY_WIDTHS[width][:, None]
    level = (peak + low) / (_PEAK_WIDTHS + span) + 1e-9
    ratio = peak * np.log(np.maximum(peak, 1) / (level * _PEAK_WIDTHS))
    ratio += low * np.log(np.maximum(low, 1) / (level * span))
    deep = low / span <= limits.VALLEY_DEPTH * peak / _PEAK_WIDTHS
    evidence = np.zeros(valley.shape)
    evidence[which, width, start] = np.max(ratio * deep, axis=1, initial=0)

    best = evidence.reshape(len(upper), -1).argmax(axis=1)
    width, start = np.unravel_index(best, evidence.shape[1:])
    sizes = [
        _thinnest(row, row[-1] * steps[a], row[-1] * steps[b], largest)
        for row, a, b in zip(upper, start, ends[width, start], strict=True)
    ]
    return evidence.max(axis=(1, 2)) / limits.VALLEY_EVIDENCE, np.array(sizes)


def _thinnest(row: Array, low: float, high: float, largest: int) -> int:
    """Count the rows beyond the sparsest stretch of a valley."""
    first, last = np.searchsorted(row, [low, high])
    first, last = max(first - 1, len(row) - largest - 1, 0), min(last, len(row) - 1)
    if last <= first:
        return min(len(row) - last, largest)
    reach = max((last - first) // 4, 1)
    start = first + np.argmax(row[first + reach : last + 1] - row[first : last + 1 - reach])
    return int(len(row) - 1 - start - np.argmax(np.diff(row[start : start + reach + 1])))


def _gaps(upper: Array, largest: int) -> tuple[Array, Index]:
    """Weigh each empty stretch against a power-law tail."""
    if largest < limits.MIN_GROUP:
        return np.zeros(len(upper)), np.ones(len(upper), dtype=np.intp)
    # Dips find larger groups; here ties near the median would pass for gaps.
    sizes = np.arange(limits.MIN_GROUP, min(largest, int(limits.VALLEY_EVIDENCE)) + 1)
    outer, inner = upper[:, -sizes], upper[:, -sizes - 1]
    tiny = 1e-12 * upper[:, -1:] + 1e-30
    evidence = sizes * limits.GAP_TAIL_INDEX * np.log((outer + tiny) / (inner + tiny))
    strength = evidence / limits.GAP_EVIDENCE
    # The outermost gap that counts: rows nearer in get their own look once these are gone.
    best = np.minimum(strength, 1 + 1e-9).argmax(axis=1)
    return strength[np.arange(len(upper)), best], sizes[best]
