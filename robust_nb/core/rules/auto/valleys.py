"""Finding where a projection's density has a valley, with a group of rows beyond it."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index

# Smaller groups are left to the test for far rows.
MIN_GROUP = 3
# Log-likelihood ratio that a valley needs against a density that only falls. About 2000 windows
# are tried on 100 projections, and log(2000 * 100) is 12.2. A group of k rows needs
# sqrt(k) if that is more: a real one has it to spare, and flat densities then raise no alarm.
VALLEY_EVIDENCE = 12.0
# In a small table many windows hold the same rows, and with few features many projections are
# alike. So under this many cells beyond the median, the different tries are fewer in proportion.
# Of 1,400 Gaussian and uniform tables of 30 to 500 rows, two then lost over 7.5% of their rows.
ALL_TRIES_CELLS = 3_000
# The tail starts this many median-to-quartile steps from the median: 2 deviations in a Gaussian.
# From there on an honest density falls at least as this power of the distance. At that point the
# exponential, a lognormal with sigma 0.75 and the Cauchy all fall with a power of 1.6 or more.
TAIL_START = 3.0
SLOWEST_DECAY = 1.5
# The valley's density is at most this share of the density on either side. A 10% Gaussian group
# passes from about 4.5 deviations on; nearer in, a cut takes too many honest rows.
VALLEY_DEPTH = 0.5

_BINS = 64
_EDGES = np.arange(_BINS + 1)
_VALLEY_WIDTHS = np.array([1, 2, 4, 8, 16, 32])
_PEAK_WIDTHS = np.array([1, 2, 4, 8, 16])
_VALLEY_ENDS = np.minimum(_EDGES + _VALLEY_WIDTHS[:, None], _BINS)
_VALLEY_MIDDLES = np.minimum(_EDGES + _VALLEY_WIDTHS[:, None] // 2, _BINS)
_PEAK_ENDS = np.minimum(_EDGES + _PEAK_WIDTHS[:, None], _BINS)


@dataclass(frozen=True)
class Valleys:
    """The best valley of each projection's upper half.

    Attributes
    ----------
    strength : ndarray
        Evidence over the evidence needed, so that a split counts from 1 on.
    spans : ndarray of int, shape (n, 2)
        The positions in `ordered` between which each valley lies.
    """

    strength: Array
    ordered: Array
    spans: Index
    largest: int

    def cut(self, i: int) -> float:
        """Give the place midway between the rows on either side of a valley's sparsest stretch."""
        if not self.strength[i]:
            return np.inf
        row, (first, last) = self.ordered[i], self.spans[i]
        size = max(_thinnest(row, first, last, self.largest), 1)
        return float(row[-size] / 2 + row[-size - 1] / 2)


def find_valleys(ordered: Array, largest: int, width: int) -> Valleys:
    """Split at most `largest` rows off projections that are sorted from their medians up.

    The projections were chosen in `width` dimensions.
    """
    largest = min(largest, ordered.shape[1] - 2)
    if largest < MIN_GROUP:
        return Valleys(np.zeros(len(ordered)), ordered, np.zeros((len(ordered), 2), int), largest)
    upper = ordered - ordered[:, :1]
    tail = TAIL_START * upper[:, upper.shape[1] // 2] + 1e-9 * upper[:, -1] + 1e-30
    needed = VALLEY_EVIDENCE + min(np.log(upper.shape[1] * width / ALL_TRIES_CELLS), 0)
    strength, spans = _dips(upper, tail, largest, needed)
    return Valleys(strength, ordered, spans, largest)


def _dips(upper: Array, tail: Array, largest: int, needed: float) -> tuple[Array, Index]:
    """Compare each window with the fullest one beyond it; a falling density forbids a rise."""
    count = upper.shape[1]
    edges = upper[:, -1:] * (_EDGES / _BINS).astype(upper.dtype)
    below = np.array([row.searchsorted(own) for row, own in zip(upper, edges, strict=True)])
    below[:, -1] = count

    ends = below[:, _VALLEY_ENDS]
    valleys = ends - below[:, None]
    inside = np.maximum.accumulate(below / np.maximum(_EDGES, 1), axis=1)[:, None]
    deep = valleys < VALLEY_DEPTH * inside * _VALLEY_WIDTHS[:, None]
    deep &= (ends <= count - MIN_GROUP) & (below[:, _VALLEY_MIDDLES] >= count - largest)
    if not deep.any():
        return np.zeros(len(upper)), np.zeros((len(upper), 2), int)
    # Position rides in the low bits, so that one running maximum finds the fullest window.
    peaks = (below[:, _PEAK_ENDS] - below[:, None]) * 2**7 + (_BINS - _EDGES)
    peaks = np.maximum.accumulate(peaks[:, :, ::-1], axis=2)[:, :, ::-1]
    densest = np.max((peaks >> 7) / _PEAK_WIDTHS[:, None], axis=1)[:, _VALLEY_ENDS]
    deep &= valleys <= VALLEY_DEPTH * densest * _VALLEY_WIDTHS[:, None]
    which, width, start = np.nonzero(deep)
    end = _VALLEY_ENDS[width, start]
    peak, place = peaks[which, :, end] >> 7, _BINS - (peaks[which, :, end] & 127)
    exposure = _exposure(edges, tail)
    low, low_exposure = valleys[which, width, start], exposure[which, end] - exposure[which, start]
    peak_exposure = exposure[which[:, None], np.minimum(place + _PEAK_WIDTHS, _BINS)]
    peak_exposure -= exposure[which[:, None], place]
    ratio = _log_ratio(peak, peak_exposure, low[:, None], low_exposure[:, None])
    ratio *= low[:, None] * _PEAK_WIDTHS <= VALLEY_DEPTH * peak * (end - start)[:, None]
    evidence = np.zeros(valleys.shape)
    evidence[which, width, start] = ratio.max(axis=1, initial=0)

    evidence = evidence.reshape(len(upper), -1)
    width, start = np.unravel_index(evidence.argmax(axis=1), valleys.shape[1:])
    spans = np.take_along_axis(below, np.column_stack([start, _VALLEY_ENDS[width, start]]), 1)
    sizes = np.minimum(count - spans.sum(axis=1) / 2, largest)
    return evidence.max(axis=1) / np.maximum(needed, np.sqrt(sizes)), spans


def _exposure(edges: Array, tail: Array) -> Array:
    """Integrate the slowest honest density: flat up to the tail, then falling as a power."""
    ratio, power = edges.astype(np.float64) / tail[:, None], SLOWEST_DECAY - 1
    return np.minimum(ratio, 1) + (1 - np.maximum(ratio, 1) ** -power) / power


def _log_ratio(peak: Index, peak_exposure: Array, low: Array, low_exposure: Array) -> Array:
    """Give the Poisson log-likelihood ratio of two windows' own rates against a common one."""
    peak_exposure, low_exposure = peak_exposure + 1e-12, low_exposure + 1e-12
    rate = np.maximum(peak + low, 1) / (peak_exposure + low_exposure)
    ratio = peak * np.log(np.maximum(peak, 1) / (rate * peak_exposure))
    return ratio + low * np.log(np.maximum(low, 1) / (rate * low_exposure))


def _thinnest(row: Array, first: int, last: int, largest: int) -> int:
    """Count the rows beyond the sparsest stretch of a valley."""
    first, last = max(first - 1, len(row) - largest - 1, 0), min(last, len(row) - 1)
    if last <= first:
        return min(len(row) - last, largest)
    reach = max((last - first) // 4, 1)
    start = first + np.argmax(row[first + reach : last + 1] - row[first : last + 1 - reach])
    return int(len(row) - 1 - start - np.argmax(np.diff(row[start : start + reach + 1])))
